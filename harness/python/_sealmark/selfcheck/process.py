"""A side as a process: starting it, talking to it, timing it and ending it, by means that every system has."""

from __future__ import annotations

import contextlib
import json
import os
import queue
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

from ..judge.failure import Event, StackEntry
from ..paths import with_slashes
from ..protocol import PREFIX
from .sides import clock

OUTPUT_BYTES = 16 << 20
POLL_SECONDS = 0.05
_SECONDS_TO_TELL_STACK = 1.0
# A side that gets this much is working on a busy machine, and not waiting.
_LEAST_SHARE_OF_A_CORE = 0.05
# The working folder is the unit's, so it must not come first on the path.
_START = "import sys; sys.path[0] = sys.argv[1]; from _sealmark.selfcheck.sides.{} import main; main(sys.argv[2])"
# Those of `harness/src/context/policies.rs` that change what code does.
_ENVIRONMENT = {
    "PYTHONHASHSEED": "0",
    "PYTHONUTF8": "1",
    "PYTHONIOENCODING": "utf-8",
    "MPLBACKEND": "Agg",
    "OPENBLAS_NUM_THREADS": "1",
    "OMP_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
}
_PYTHON_SETTINGS = ("PYTHONOPTIMIZE", "PYTHONWARNINGS", "PYTHONINSPECT", "PYTHONSAFEPATH", "PYTHONDONTWRITEBYTECODE")
_BAD_MEMORY = (
    "with a segmentation fault (SIGSEGV): it used memory that is not its own. Look for a null or unset pointer, a "
    "missing & in scanf, an index out of range, or a recursion that never ends"
)
_BAD_ARITHMETIC = "with an arithmetic error (SIGFPE): look for a division or a remainder by zero"
_CRASHES = {-11: _BAD_MEMORY, 0xC0000005: _BAD_MEMORY, -8: _BAD_ARITHMETIC, 0xC0000094: _BAD_ARITHMETIC}


class Stopped(Exception):
    """The process has passed a limit or died, and is gone."""

    def __init__(self, event: Event, message: str) -> None:
        super().__init__(message)
        self.event = event
        self.message = message
        self.stack: list[StackEntry] = []

    @staticmethod
    def by_waiting(seconds: float) -> Stopped:
        return Stopped("timeout", f"was still waiting or sleeping after {seconds:g} s")

    @staticmethod
    def by_printing() -> Stopped:
        return Stopped("too_much_output", f"printed more than {OUTPUT_BYTES >> 20} MiB")


def wall_seconds(cpu_seconds: float) -> float:
    return 2 * cpu_seconds + 3


def environment() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name not in _PYTHON_SETTINGS} | _ENVIRONMENT


def as_printed(content: bytes) -> bytes:
    """What the same code prints where it is graded."""
    return content.replace(b"\r\n", b"\n") if os.name == "nt" else content


class Side:
    """`entry` is a module of `sides`, whose `clock` describes the files in the side's own folder."""

    def __init__(self, entry: str, runtime: Path, folder: Path) -> None:
        self._own_folder = Path(tempfile.mkdtemp(dir=runtime.parent))
        self._taken = {clock.STDOUT: 0, clock.STDERR: 0}
        for name in (clock.STDOUT, clock.CPU):
            (self._own_folder / name).touch()
        with open(self._own_folder / clock.STDERR, "ab") as stderr:
            self._process = subprocess.Popen(
                [sys.executable, "-c", _START.format(entry), str(runtime), str(self._own_folder)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=stderr,
                cwd=folder,
                env=environment() | {"TMPDIR": with_slashes(str(folder))},
            )
        self.has_ended = False
        self.output_bytes = OUTPUT_BYTES
        self._messages: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        threading.Thread(target=self._read_messages, daemon=True).start()

    def _read_messages(self) -> None:
        assert self._process.stdout
        with self._process.stdout as pipe:
            while prefix := pipe.read(PREFIX):
                self._messages.put(pipe.read(int.from_bytes(prefix, "big")))
        self._messages.put(None)

    def send(self, body: bytes) -> None:
        assert self._process.stdin
        with contextlib.suppress(OSError, ValueError):  # It has died, as `receive` will find.
            self._process.stdin.write(len(body).to_bytes(PREFIX, "big") + body)
            self._process.stdin.flush()

    def receive(self, cpu_seconds: float) -> bytes:
        """Raises `Stopped` if no message comes within this much of the side's CPU time."""
        cpu_before = self._cpu_used()
        start = time.monotonic()
        while True:
            try:
                message = self._messages.get(timeout=POLL_SECONDS)
            except queue.Empty:
                self._check_output()
                cpu = self._cpu_used() - cpu_before
                elapsed = time.monotonic() - start
                if cpu > cpu_seconds + clock.TICK_SECONDS:
                    raise self._stop(Stopped("timeout", f"took more than {cpu_seconds:g} s of CPU time")) from None
                if elapsed > wall_seconds(cpu_seconds) and cpu < _LEAST_SHARE_OF_A_CORE * elapsed:
                    raise self._stop(Stopped.by_waiting(wall_seconds(cpu_seconds))) from None
                continue
            if message is None:
                raise self._death()
            self._check_output()
            return message

    def _cpu_used(self) -> float:
        try:
            return float((self._own_folder / clock.CPU).read_bytes())
        except ValueError:  # Its clock has yet to tick.
            return 0

    def _check_output(self) -> None:
        if sum((self._own_folder / name).stat().st_size for name in self._taken) > self.output_bytes:
            raise self._stop(Stopped.by_printing())

    def _stop(self, stopped: Stopped) -> Stopped:
        (self._own_folder / clock.STOP).touch()
        with contextlib.suppress(subprocess.TimeoutExpired, OSError, ValueError):
            self._process.wait(_SECONDS_TO_TELL_STACK)
            stopped.stack = json.loads((self._own_folder / clock.STACK).read_bytes())
        self.end()
        return stopped

    def _death(self) -> Stopped:
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(_SECONDS_TO_TELL_STACK)
        self.end()
        status = self._process.returncode
        if message := crash_of(status):
            return Stopped("signalled", message)
        return Stopped("called_exit", f"the program ended its process (status {status}) instead of finishing")

    def take_output(self) -> tuple[bytes, bytes]:
        """What it has written to stdout and to stderr since this was last called."""
        return self._take(clock.STDOUT), self._take(clock.STDERR)

    def _take(self, name: str) -> bytes:
        with open(self._own_folder / name, "rb") as file:
            file.seek(self._taken[name])
            content = file.read(self.output_bytes)
        self._taken[name] += len(content)
        return as_printed(content)

    def end(self) -> None:
        assert self._process.stdin
        self.has_ended = True
        # On Windows, a virtual environment's python.exe is only the parent of the real one.
        (self._own_folder / clock.STOP).touch()
        self._process.kill()
        self._process.wait()
        with contextlib.suppress(OSError):
            self._process.stdin.close()


def crash_of(status: int) -> str | None:
    """How a process crashed, if it did. A signal's number is negated, and Windows has codes from 0xC0000000."""
    if 0 <= status < 0xC0000000:
        return None
    return f"the program crashed {_CRASHES.get(status, f'(status {status})')}"
