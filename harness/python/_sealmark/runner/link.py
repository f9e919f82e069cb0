"""The student side's ends of the pipes."""

from __future__ import annotations

import sys
from marshal import loads
from os import read, write

from ..protocol import PREFIX, STATEMENT
from ..wire.layout import BUILTINS

# The student's code, or a suite's test, may replace any built-in.
__builtins__ = BUILTINS
TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_REQUESTS, _ANSWERS = 3, 4
_OUTPUTS = (sys.stdout, sys.stderr)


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
    for stream in (sys.stdout, *_OUTPUTS):
        try:
            stream.flush()
        except Exception:  # The student closed or replaced it.
            pass
    data = (len(payload) + 1).to_bytes(PREFIX, "big") + kind + payload
    sent = write(_ANSWERS, data)
    while sent < len(data):
        sent += write(_ANSWERS, memoryview(data)[sent:])


def announce_statement(path: str, line: int) -> None:
    """Waits until the host has started the clock for this statement of a notebook."""
    send(STATEMENT, f"{line} {path}".encode())
    receive()
