"""The pipes to the student side, which the host lends to a test.

The host keeps the clocks and the limits, and ends either process. This tells it what it cannot see for itself: how
much has crossed, which side is at work, and what the student's code has printed.
"""

from __future__ import annotations

import select
from collections.abc import Callable
from marshal import dumps
from os import read, write
from time import monotonic_ns
from typing import NoReturn

from ... import protocol
from ...judge import answers
from ...judge.failure import Failure, garbled
from ...judge.host import Host
from ...judge.show import cut
from ...protocol import PREFIX
from ...wire.layout import BUILTINS

__builtins__ = BUILTINS

EndTest = Callable[[Failure], NoReturn]
"""Gives the verdict at once and ends this process, so that no `except` in the test can swallow it."""

_READ_BYTES = 1 << 16
# The host hears of a wait for the student side once it has lasted this long, and of crossings in batches this large.
_QUICK_MILLISECONDS = 10
_BATCH_MESSAGES = 32
_BATCH_BYTES = 1 << 16


class Channel:
    def __init__(self, host: Host, answer_bytes: int, end: EndTest, on_first_use: Callable[[], None]) -> None:
        self._host = host
        self._end = end
        self._on_first_use = on_first_use
        self._requests, self._answers, self._stdout, self._stderr = host.descriptors
        self.max_message_bytes = answer_bytes
        self.used = False
        """Whether any message has crossed. A failure before that cannot be the student's doing."""
        self._unsent = memoryview(b"")
        self._received = bytearray()
        self._printed = {self._stdout: bytearray(), self._stderr: bytearray()}
        self._untold_messages = 0
        self._untold_bytes = 0
        self._untold_wait_nanos = 0
        self._host_knows_of_wait = False
        self._poll = select.poll()
        # The answers are polled first, so a poll that finds an answer also finds what was printed before it.
        for descriptor in (self._answers, self._stdout, self._stderr):
            self._poll.register(descriptor, select.POLLIN)

    def mark_used(self) -> None:
        if not self.used:
            self.used = True
            self._on_first_use()

    def exchange(self, message: bytes) -> bytes:
        """Sends a message, and returns the student side's next. Ends the test if none comes."""
        self.mark_used()
        self._untold_messages += 1
        self._untold_bytes += len(message)
        if self._untold_messages >= _BATCH_MESSAGES or self._untold_bytes >= _BATCH_BYTES:
            self._tell_host(waiting=False)
        self._send(dumps(("converse", {"message": message})))
        answer = self._receive()
        while answer[:1] == protocol.STATEMENT:
            self._host.statement(answer[: protocol.MAX_TEXT])
            self._send(dumps(("go_on", {})))
            answer = self._receive()
        if self._host_knows_of_wait:
            self._tell_host(waiting=False)

        kind, payload = answer[:1], answer[1:]
        if kind == protocol.UNSERIALISABLE:
            self._end(Failure("cannot_cross", "student_call", cut(payload, protocol.MAX_TEXT)))
        if kind != protocol.VALUE:
            self._end(answers.misfit())
        return payload

    def take_output(self) -> tuple[bytes, bytes]:
        """What was written to stdout and to stderr since this was last called."""
        stdout, stderr = self._printed.values()
        output = bytes(stdout), bytes(stderr)
        stdout.clear()
        stderr.clear()
        return output

    def _tell_host(self, waiting: bool) -> None:
        self._host.progress(self._untold_messages, self._untold_bytes, self._untold_wait_nanos // 1000, waiting)
        self._untold_wait_nanos = 0
        self._untold_messages = 0
        self._untold_bytes = 0
        self._host_knows_of_wait = waiting

    def _send(self, body: bytes) -> None:
        self._unsent = memoryview(len(body).to_bytes(PREFIX, "big") + body)
        self._write_more()
        if self._unsent:
            self._poll.register(self._requests, select.POLLOUT)

    def _write_more(self) -> None:
        try:
            self._unsent = self._unsent[write(self._requests, self._unsent) :]
        except BlockingIOError:
            pass
        except BrokenPipeError:
            self._host.hung_up()

    def _receive(self) -> bytes:
        """Waits for the next answer, and for all that was printed before it."""
        is_printing = False
        while (end := self._end_of_answer()) is None:
            is_printing = self._wait()
        while is_printing:
            is_printing = self._read_output(self._poll.poll(0))
        if len(self._received) > end or self._unsent:
            self._end(garbled("it sent something that nobody had asked for"))
        answer = bytes(self._received[PREFIX:])
        self._received.clear()
        return answer

    def _end_of_answer(self) -> int | None:
        """None until a whole answer has arrived."""
        if len(self._received) < PREFIX:
            return None
        length = int.from_bytes(self._received[:PREFIX], "big")
        if not 0 < length <= 1 + self.max_message_bytes:
            self._end(garbled("it announced an answer of an impossible size"))
        return PREFIX + length if len(self._received) >= PREFIX + length else None

    def _wait(self) -> bool:
        """Moves what is ready through the pipes, and says whether anything was printed."""
        if self._host_knows_of_wait:
            ready = self._poll.poll()
        else:
            started = monotonic_ns()
            ready = self._poll.poll(_QUICK_MILLISECONDS)
            self._untold_wait_nanos += monotonic_ns() - started
        was_printed = self._read_output(ready)
        has_answer = False
        for descriptor, _ in ready:
            if descriptor == self._requests:
                self._write_more()
                if not self._unsent:
                    self._poll.unregister(descriptor)
            elif descriptor == self._answers:
                self._received += read(descriptor, _READ_BYTES) or self._host.hung_up()
                has_answer = self._end_of_answer() is not None
        if not has_answer and not self._host_knows_of_wait:
            self._tell_host(waiting=True)
        return was_printed

    def _read_output(self, ready: list[tuple[int, int]]) -> bool:
        chunks = {}
        for descriptor, _ in ready:
            if descriptor in self._printed:
                if data := read(descriptor, _READ_BYTES):
                    chunks[descriptor] = data
                    self._printed[descriptor] += data
                else:
                    self._poll.unregister(descriptor)
        if chunks:
            self._host.printed(chunks.get(self._stdout, b""), chunks.get(self._stderr, b""))
        return bool(chunks)
