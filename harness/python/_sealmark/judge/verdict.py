"""How a case fails."""

from __future__ import annotations

from .host import Json


class Failure(BaseException):
    """A case did not pass. `cause` and the keys of `detail` are those of the host's verdict frame.

    It is no `Exception`, so that a teacher's `except Exception` cannot turn it into something else.
    """

    def __init__(self, cause: str, message: str, **detail: Json) -> None:
        super().__init__(message)
        self.cause = cause
        self.detail = {"message": message, **detail}


class Stopped(Failure):
    """The student side is gone, so no later call of the unit can run."""


class Unready(BaseException):
    """The student side ended before any student code had run, so it is nobody's verdict."""
