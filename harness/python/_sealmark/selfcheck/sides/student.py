"""The student side for cases, scenarios and Python programs."""

from __future__ import annotations

from ... import protocol
from ...runner import errors, link, stdin
from ...runner.session import Session
from . import clock
from .serving import serve

WAITING = b"W"
"""Not yet the answer: the program waits for input. The next request has a line for it, or none to end its input."""


class _Session(Session):
    def play(self, args: list[str], text: str | None) -> tuple[bytes, bytes]:
        """Runs the graded file as a program on this input, or with None on lines that it asks for one by one."""
        if text is None:
            vars(stdin.source)["fetch"] = _Keyboard().fetch
        stdin.give(text)
        try:
            self._run_program(args)
        except SystemExit as error:
            return protocol.EXITED, bytes([errors.exit_status(error)])
        return protocol.EXITED, bytes([0])


class _Keyboard:
    def __init__(self) -> None:
        self._has_ended = False

    def fetch(self, size: int) -> bytes:
        """A typed line is shorter than any buffer."""
        if self._has_ended:
            return b""
        link.send(WAITING)
        line: str | None = link.receive()[1]["line"]
        self._has_ended = line is None
        return b"" if line is None else f"{line}\n".encode()


def main(own_folder: str) -> None:
    clock.start(own_folder)
    serve(_Session)
