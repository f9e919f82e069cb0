"""Standard input: a real descriptor 0 for each call, and a way out of code that keeps asking for more."""

from __future__ import annotations

import builtins
import io
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import FrameType
    from typing import Any

# Honest code reads past the end a few times. Only a loop that swallows the error gets this far.
# It is under the recursion limit, so that asking again by recursion is told from endless recursion.
_PATIENCE = 400
_PATIENCE_WHILE_LOADING = 3
_FITS_ANY_PIPE = 4096
_open = io.open


class Starved(BaseException):
    """Raised from a read of stdin while the file is loading, or in a loop that ignores the end of the input."""

    def __del__(self) -> None:
        # A bare `except:` has just swallowed this. Raising again at the next line, which is outside that `try`,
        # gets out of any nest of retry loops, one level at a time.
        if source.unwinding:
            _interrupt(sys._getframe(1))


def _interrupt(frame: FrameType | None) -> None:
    while frame and frame.f_globals.get("__package__") != __package__:
        frame.f_trace = _raise_at_next_line
        frame = frame.f_back
    sys.settrace(lambda *_: None)


def _raise_at_next_line(frame: FrameType, event: str, argument: object) -> Any:
    if event == "line" and source.unwinding:
        raise Starved
    return _raise_at_next_line


class _Source(io.RawIOBase):
    name = "<stdin>"
    loading = False
    unwinding = False
    used = False
    shut = False
    """A stream over this has been closed since the last call began."""
    ends = 0
    """How many reads have met the end of the input."""
    top_line = 0
    """The line that the innermost module's top level had reached at the last read while loading."""

    def readable(self) -> bool:
        return True

    def fileno(self) -> int:
        return 0

    def close(self) -> None:
        """Stays open: the next call has input of its own."""
        self.shut = True

    def readinto(self, buffer: Any) -> int:
        self.used = True
        if not self.loading and (count := os.readv(0, [buffer])):
            return count
        self.ends += 1
        self.unwinding = self.ends > (_PATIENCE_WHILE_LOADING if self.loading else _PATIENCE)
        if self.loading:
            frame = sys._getframe(1)
            while frame.f_back and frame.f_code.co_name != "<module>":
                frame = frame.f_back
            self.top_line = frame.f_lineno
        if self.unwinding:
            # A handler that asks again by calling its own function never lets go of the exception.
            _interrupt(sys._getframe(1))
        if self.loading or self.unwinding:
            raise Starved
        return 0

    def settle(self) -> None:
        """Ends the unwinding, once `Starved` has reached the harness."""
        if self.unwinding:
            self.unwinding = False
            sys.settrace(None)
        self.ends = 0


source = _Source()
_stream: io.TextIOWrapper
_given = False


def install() -> None:
    global _stream
    _stream = io.TextIOWrapper(io.BufferedReader(source), encoding="utf-8", errors="surrogateescape")
    sys.stdin = sys.__stdin__ = _stream  # type: ignore[misc]


def _is_broken() -> bool:
    """Whether the stream's buffer was closed. Its `closed` does not say, as that asks `source`."""
    try:
        _stream.buffer.read(0)
    except (ValueError, AttributeError):
        return True
    return False


class _Opener:
    """`open`, but stdin under its other names is read through `source` too. Like `open`, it never becomes a method."""

    def __call__(self, file: Any, mode: str = "r", *args: Any, **kwargs: Any) -> Any:
        if type(file) not in (int, str) or file not in (0, "/dev/stdin") or mode not in ("r", "rt", "rb"):
            return _open(file, mode, *args, **kwargs)
        binary = io.BufferedReader(source)
        return binary if mode == "rb" else io.TextIOWrapper(binary, encoding="utf-8")


open_while_loading = _Opener()


def replace_open(old: object, new: object) -> bool:
    """Does nothing where the student's code or a suite's test has put its own `open` in place."""
    if found := vars(builtins).get("open") is old:
        vars(builtins)["open"] = new
    return found


def give(text: str | None) -> None:
    """Makes `text` all that the next call can read. The stream object stays, as a module may have bound its methods."""
    global _given
    if source.shut:
        source.shut = False
        if _is_broken():
            install()
    if _given:
        _given = False
        _put(b"")
        if source.used:
            source.settle()
            _stream.read()
    if text:
        _given = True
        _put(text.encode())
    if source.used:
        source.used = False
        source.settle()


def _put(data: bytes) -> None:
    if len(data) <= _FITS_ANY_PIPE:
        reading, writing = os.pipe()
    else:
        path = f"{os.environ.get('TMPDIR', '.')}/.stdin"
        writing = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600)
        reading = os.open(path, os.O_RDONLY)
        os.unlink(path)
    with io.BufferedWriter(io.FileIO(writing, "w")) as file:
        file.write(data)
    if reading != 0:
        os.dup2(reading, 0)
        os.close(reading)
