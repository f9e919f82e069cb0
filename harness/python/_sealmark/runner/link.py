"""The student side's ends of the pipes."""

from __future__ import annotations

import os
import sys
from marshal import loads
from os import read, write

from ..protocol import PREFIX, STATEMENT
from ..wire.layout import BUILTINS
from .errors import exit_status

# The student's code, or a suite's test, may replace any built-in.
__builtins__ = BUILTINS
TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_REQUESTS, _ANSWERS = 3, 4
_OUTPUTS = (sys.stdout, sys.stderr)
_is_forked = False


def receive() -> tuple[str, dict[str, Any]]:
    """The next request's name and fields. Raises `EOFError` when there are no more."""
    data = read(_REQUESTS, 2048)
    # The prefix is written with the start of the body, and no second request comes before the answer.
    missing = int.from_bytes(data[:PREFIX], "big") + PREFIX - len(data)
    parts = [data[PREFIX:]]
    while missing > 0:
        data = read(_REQUESTS, min(missing, 1 << 16))
        if not data:
            raise EOFError
        missing -= len(data)
        parts.append(data)
    request: tuple[str, dict[str, Any]] = loads(b"".join(parts))
    return request


def send(kind: bytes, payload: bytes = b"") -> None:
    """Answers, after all that was printed, so that the host can tell which call printed it."""
    end_if_forked(None)
    _flush()
    data = (len(payload) + 1).to_bytes(PREFIX, "big") + kind + payload
    sent = write(_ANSWERS, data)
    while sent < len(data):
        sent += write(_ANSWERS, memoryview(data)[sent:])


def announce_statement(path: str, line: int) -> None:
    """Waits until the host has started the clock for this statement of a notebook."""
    send(STATEMENT, f"{line} {path}".encode())
    receive()


def _flush() -> None:
    for stream in (sys.stdout, *_OUTPUTS):
        try:
            stream.flush()
        except Exception:  # The student closed or replaced it.
            pass


def make_requests_stdin() -> None:
    """An empty pipe takes the place of the one for requests, so that the side waits to be ended after its answer."""
    os.dup2(_REQUESTS, 0)
    empty, _ = os.pipe()
    os.dup2(empty, _REQUESTS, inheritable=False)
    os.close(empty)


def keep_from_children() -> None:
    """Only this process speaks to the host. Its pipes must close when it ends, whatever it has started."""
    for descriptor in (_REQUESTS, _ANSWERS):
        os.set_inheritable(descriptor, False)
    if sys.platform != "win32":  # check.pyz has this module there.
        os.register_at_fork(after_in_child=_leave_to_parent)


def _leave_to_parent() -> None:
    global _is_forked
    if not _is_forked:
        _is_forked = True
        os.closerange(_REQUESTS, _ANSWERS + 1)


def end_if_forked(error: BaseException | None) -> None:
    """A child of the student's `fork` that comes back to the harness has reached the end of its program."""
    if _is_forked:
        status = exit_status(error) if error else 0
        _flush()
        os._exit(status)
