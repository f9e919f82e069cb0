"""Standard input: a real descriptor 0 for each call, and a way out of code that keeps asking for more.

Beginners often write this, which never ends once the input has:

    while True:
        try:
            n = int(input())
            break
        except:
            print("try again")

No exception gets past that `except:`. So after enough reads at the end of the input, *unwinding* starts: a trace
function raises `Starved` again at each next line of the student's, until it reaches the harness.
"""

from __future__ import annotations

import builtins
import io
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import FrameType
    from typing import Any

    from _typeshed import TraceFunction

# Honest code reads past the end a few times. Only a loop that swallows the error gets this far.
# It is under the recursion limit, so that asking again by recursion is told from endless recursion.
_MAX_READS_PAST_END = 400
_MAX_READS_WHILE_LOADING = 3
# Writing more than this to a pipe could block, as nothing reads it until the call starts.
_SMALLEST_PIPE_BYTES = 4096
# Windows cannot remove a file that is open, but with this flag does so when it is closed.
_REMOVE_ON_CLOSE = getattr(os, "O_TEMPORARY", 0)
_read = os.read


class Starved(BaseException):
    """Raised from a read of stdin while the file is loading, or in a loop that ignores the end of the input."""

    def __del__(self) -> None:
        # A bare `except:` has just swallowed this. Raising again at the next line, which is outside that `try`,
        # gets out of any nest of retry loops, one level at a time.
        if source.unwinding:
            _starve_at_next_line(sys._getframe(1))


def _starve_at_next_line(frame: FrameType | None) -> None:
    """Makes `frame` and its callers, up to this package's own code, raise `Starved` when they start another line."""
    while frame is not None and frame.f_globals.get("__package__") != __package__:
        frame.f_trace = _trace_and_starve
        frame = frame.f_back
    # A frame's `f_trace` is called only while there is a global trace function. Python drops that when one raises.
    sys.settrace(lambda *_: None)


def _trace_and_starve(frame: FrameType, event: str, argument: object) -> TraceFunction:
    if event == "line" and source.unwinding:
        raise Starved
    return _trace_and_starve


class _RawStdin(io.RawIOBase):
    """Descriptor 0, as the raw stream under `sys.stdin`. It sees every read, and counts those that get nothing."""

    name = "<stdin>"
    # The top level of a student's module is running. It gets no input: every read raises `Starved`.
    loading = False
    # The code has asked too often, and `Starved` is on its way out to the harness.
    unwinding = False
    # How many reads have met the end of the input.
    ends = 0
    # The line that the innermost module's top level had reached at the last read while loading.
    top_level_line = 0
    # The host types each line only when it is asked for, and has to see the prompt first.
    is_typed = False
    # What has happened since the last call began.
    was_read = False
    was_closed = False

    def readable(self) -> bool:
        return True

    def fileno(self) -> int:
        return 0

    def close(self) -> None:
        """Stays open: the next call has input of its own."""
        self.was_closed = True

    def fetch(self, size: int) -> bytes:
        return _read(0, size)

    def readinto(self, buffer: Any) -> int:
        self.was_read = True
        if self.is_typed and sys.__stdout__ and not sys.__stdout__.closed:
            sys.__stdout__.flush()
        if not self.loading:
            data = self.fetch(len(buffer))
            if data:
                buffer[: len(data)] = data
                return len(data)

        self.ends += 1
        if self.loading:
            self.top_level_line = _top_level_line(sys._getframe(1))
            self.unwinding = self.ends > _MAX_READS_WHILE_LOADING
        else:
            self.unwinding = self.ends > _MAX_READS_PAST_END
        if self.unwinding:
            # `Starved.__del__` is not enough: a handler that asks again by calling its own function keeps hold of it.
            _starve_at_next_line(sys._getframe(1))
        if self.loading or self.unwinding:
            raise Starved
        return 0

    def settle(self) -> None:
        """Ends any unwinding and starts the count again. Call it once `Starved` has reached the harness."""
        if self.unwinding:
            self.unwinding = False
            sys.settrace(None)
        self.ends = 0


def _top_level_line(frame: FrameType) -> int:
    while frame.f_back is not None and frame.f_code.co_name != "<module>":
        frame = frame.f_back
    return frame.f_lineno


source = _RawStdin()
# What `install` last made `sys.stdin`.
_text_stream: io.TextIOWrapper
_last_call_had_input = False


def install() -> None:
    """Makes `sys.stdin` a new stream over `source`."""
    global _text_stream
    _text_stream = io.TextIOWrapper(io.BufferedReader(source), encoding="utf-8", errors="surrogateescape")
    sys.stdin = sys.__stdin__ = _text_stream  # type: ignore[misc]


def act_as_terminal() -> None:
    """Has what is printed come out by each line's end, and before each read."""
    source.is_typed = True
    sys.stdout.reconfigure(line_buffering=True)  # type: ignore[union-attr]


def give(text: str | None) -> None:
    """Makes `text` all that the next call can read. The stream object stays, as a module may have bound its methods."""
    global _last_call_had_input
    if source.was_closed:
        source.was_closed = False
        if _text_stream_is_closed():
            install()

    if _last_call_had_input:
        # What that call left unread is dropped, from the descriptor and then from the stream's buffers.
        _last_call_had_input = False
        _replace_descriptor(b"")
        if source.was_read:
            source.settle()
            _text_stream.read()

    if text:
        _last_call_had_input = True
        _replace_descriptor(text.encode())
    if source.was_read:
        source.was_read = False
        source.settle()


def _text_stream_is_closed() -> bool:
    """Whether the stream's buffer was closed or detached. Its `closed` does not say, as that asks `source`."""
    try:
        _text_stream.buffer.read(0)
    except (ValueError, AttributeError):
        return True
    return False


def _replace_descriptor(data: bytes) -> None:
    """Makes descriptor 0 give `data` and then end, also to code that does not go through `sys.stdin`."""
    if len(data) <= _SMALLEST_PIPE_BYTES:
        read_end, write_end = os.pipe()
    else:
        path = f"{os.environ.get('TMPDIR', '.')}/.stdin"
        write_end = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC | _REMOVE_ON_CLOSE, 0o600)
        read_end = os.open(path, os.O_RDONLY | _REMOVE_ON_CLOSE)
        if not _REMOVE_ON_CLOSE:
            os.unlink(path)
    with io.BufferedWriter(io.FileIO(write_end, "w")) as file:
        file.write(data)
    # It is 0 already if the student's code closed that.
    if read_end != 0:
        os.dup2(read_end, 0)
        os.close(read_end)


class OpenWhileLoading:
    """`open`, except that `open(0)` and `open("/dev/stdin")` read through `source`, so that they too raise `Starved`.

    It is an object rather than a function so that, like the real `open`, it does not become a method in a class.
    As a context it is the built-in `open`, unless the student's code or a suite's test has put its own in place.
    """

    def __init__(self) -> None:
        self._open = io.open

    def __enter__(self) -> None:
        if vars(builtins).get("open") is self._open:
            vars(builtins)["open"] = self

    def __exit__(self, *error: object) -> None:
        if vars(builtins).get("open") is self:
            vars(builtins)["open"] = self._open

    def __call__(self, file: Any, mode: str = "r", *args: Any, **kwargs: Any) -> Any:
        is_stdin = type(file) in (int, str) and file in (0, "/dev/stdin")
        if not is_stdin or mode not in ("r", "rt", "rb"):
            return self._open(file, mode, *args, **kwargs)
        binary = io.BufferedReader(source)
        return binary if mode == "rb" else io.TextIOWrapper(binary, encoding="utf-8")
