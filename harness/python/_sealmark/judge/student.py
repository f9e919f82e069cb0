"""The student side as the teacher side sees it: a process that may lie, flood, hang or die at any moment."""

from __future__ import annotations

import select
import sys
from collections.abc import Mapping
from marshal import dumps
from os import read, write
from time import clock_gettime, monotonic
from types import ModuleType
from typing import Any, NoReturn

from .. import wire
from ..protocol import PREFIX
from ..wire.layout import BUILTINS
from .host import Host, Json
from .trace import Sources
from .verdict import Stopped, Unready

# A suite's test may patch any built-in, and anything in a library.
__builtins__ = BUILTINS
_CHUNK = 1 << 16
# With several threads, CPU time can pass faster than the clock on the wall.
_LONGEST_WAIT = 0.05


class Budget:
    """CPU seconds for the student side from now on, and the wall-clock backstop that goes with them."""

    def __init__(self, student: Student, seconds: float, doing: str = "") -> None:
        self.seconds = seconds
        self.doing = doing
        self.cpu_deadline = student.cpu + seconds
        self.backstop = self.wall_left = 2 * seconds + 3


class Student:
    def __init__(self, host: Host, side: Json, descriptors: list[int], sources: Sources) -> None:
        self._host = host
        self._clock: int = side["clock"]
        self._sources = sources
        self._requests, self._answers, stdout, stderr = descriptors
        self.answer_bytes: int = side["answer_bytes"]
        self.address_bytes: int = side["address_bytes"]
        self._output_left = self._output_bytes = side["output_bytes"]
        self._printed = {stdout: bytearray(), stderr: bytearray()}
        self._received = bytearray()
        self._unsent = memoryview(b"")
        self._queued = 0.0
        self._poll = select.poll()
        for descriptor in descriptors[1:]:
            self._poll.register(descriptor, select.POLLIN)
        self._sent = 0
        self.cpu = 0.0
        """The student side's CPU time, as of its last answer."""
        self._read_clock()
        self.opening: tuple[Any, ...] = ()
        """A request that needs no answer, and takes the first one that does as its last element."""
        self.stopped: Stopped | None = None

    def _read_clock(self) -> None:
        try:
            self.cpu = clock_gettime(self._clock)
        except OSError:  # It is gone, which the next read will show.
            pass

    def watch(self) -> None:
        """Has the host read the idle share, and hold the process to its limits from now on."""
        self._host.ask("watch")

    def ask(self, request: tuple[Any, ...], budget: Budget) -> tuple[bytes, bytes]:
        """Sends one request, and returns the kind and payload of its one answer."""
        self.send(request)
        answer = self.receive(budget)
        if self._received or self._unsent:
            self.refuse("it sent something that nobody had asked for")
        return answer

    def send(self, request: tuple[Any, ...]) -> None:
        if self.stopped:
            raise self.stopped
        if self.opening:
            request, self.opening = (*self.opening, request), ()
        body = dumps(request)
        self._unsent = memoryview(len(body).to_bytes(PREFIX, "big") + body)
        self._write()
        if self._unsent:
            self._poll.register(self._requests, select.POLLOUT)

    def _write(self) -> None:
        try:
            written = write(self._requests, self._unsent)
            self._unsent = self._unsent[written:]
            self._sent += written
        except BlockingIOError:
            pass
        except BrokenPipeError:
            self.stop(None, "")

    def receive(self, budget: Budget) -> tuple[bytes, bytes]:
        """Waits for the next answer, and for all that was printed before it."""
        received = self._received
        printing = False
        while True:
            if len(received) >= PREFIX:
                end = PREFIX + int.from_bytes(received[:PREFIX], "big")
                if not PREFIX < end <= PREFIX + 1 + self.answer_bytes:
                    self.refuse("it announced an answer of an impossible size")
                if len(received) >= end:
                    break
            printing = self._wait(budget)
        # The answers' pipe is polled first, so a poll that found the answer also found what was printed before it.
        while printing:
            printing = self._pump(0, answers=False)
        answer = bytes(received[PREFIX : PREFIX + 1]), bytes(received[PREFIX + 1 : end])
        del received[:end]
        return answer

    def _wait(self, budget: Budget) -> bool:
        started = monotonic()
        printed = self._pump(min(max(budget.cpu_deadline - self.cpu, 0) + 0.001, _LONGEST_WAIT), answers=True)
        self._read_clock()
        if self.cpu > budget.cpu_deadline:
            self.stop("timeout", f"{budget.doing}took more than {budget.seconds:g} s of CPU time")
        # A wait that took far longer than it asked for means that the whole run was suspended.
        budget.wall_left -= min(monotonic() - started, 10 * _LONGEST_WAIT)
        if budget.wall_left < 0:
            # Time in the queue for a core is the machine's doing, so it is given back.
            queued = self._host.ask("queued")
            budget.wall_left += queued - self._queued
            self._queued = queued
            if budget.wall_left < 0 and not self._poll.poll(0):
                self.stop("timeout", f"{budget.doing}was still waiting or sleeping after {budget.backstop:g} s")
        return printed

    def _pump(self, seconds: float, answers: bool) -> bool:
        """Moves what is ready through the pipes, and says whether there was any output."""
        printed = False
        for descriptor, _ in self._poll.poll(seconds * 1000):
            if descriptor in self._printed:
                printed |= self._read_output(descriptor)
            elif not answers:
                continue
            elif descriptor == self._requests:
                self._write()
                if not self._unsent:
                    self._poll.unregister(descriptor)
            elif data := read(descriptor, _CHUNK):
                self._received += data
            else:
                self.stop(None, "")
        if self._output_left < 0 and not self.stopped:
            self.stop("output", f"printed more than {self._output_bytes >> 20} MiB")
        return printed

    def _read_output(self, descriptor: int) -> bool:
        data = read(descriptor, _CHUNK)
        if not data:
            self._poll.unregister(descriptor)
        self._printed[descriptor] += data
        self._output_left -= len(data)
        return bool(data)

    def take_output(self) -> tuple[bytes, bytes]:
        """What was written to stdout and stderr since this was last called."""
        stdout, stderr = self._printed.values()
        taken = bytes(stdout), bytes(stderr)
        del stdout[:], stderr[:]
        return taken

    def decode(self, payload: bytes, shared: Mapping[str, ModuleType]) -> Any:
        try:
            return wire.decode(payload, shared)
        except wire.Malformed:
            self.refuse("its answer was garbled")

    def refuse(self, why: str) -> NoReturn:
        self.stop("protocol", f"the program interfered with the grader: {why}")

    def _read_nothing(self) -> bool:
        """Whether all that was sent is still in the pipe, so that the process never had the submission."""
        import fcntl
        import termios

        return int.from_bytes(fcntl.ioctl(self._requests, termios.FIONREAD, bytes(4)), sys.byteorder) == self._sent

    def stop(self, cause: str | None, message: str) -> NoReturn:
        """Ends the student side. Without a cause it has ended itself, and the host knows how."""
        ending = self._host.ask({"stop": {"gone": cause is None}})
        if ending:
            cause, message = ending["cause"], ending["message"]
        self.stopped = Stopped(cause or "exited", message)
        for _ in range(4):
            self._pump(0, answers=False)
        stderr = list(self._printed.values())[1]
        if self._read_nothing():
            raise Unready(stderr[-1000:].decode(errors="replace").strip() or message)
        trace = self._sources.take_dump(stderr)
        if cause == "protocol":  # Where it had got to by then is chance.
            trace = []
        if cause in ("timeout", "memory", "killed") and any(line.get("repeats", 0) > 20 for line in trace):
            message += ", deep in a recursion that may never end"
        self.stopped.detail.update(message=message, trace=trace)
        raise self.stopped
