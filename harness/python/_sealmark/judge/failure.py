"""How a case fails: as a fact, from which the host works out the cause. `formats/src/blame.rs` defines the words."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal, TypedDict

Event = Literal[
    "said_no",
    "raised",
    "syntax_error",
    "undefined",
    "input_exhausted",
    "called_exit",
    "out_of_memory",
    "cannot_cross",
    "garbled",
    "no_verdict",
    "missing_result",
]
Origin = Literal[
    "student_load",
    "student_setup",
    "student_call",
    "submission",
    "teacher_bundle",
    "teacher_setup",
    "checker",
    "suite_test",
]
StackEntry = tuple[str, int, str, int]
"""A path, a line, a function, and how many more times that line came up in a recursion."""


class Detail(TypedDict, total=False):
    """What helps a person understand a verdict."""

    message: str
    share: float
    call: str
    expected: str
    actual: str
    checker: str


class Failure(BaseException):
    """A case did not pass. It is no `Exception`, so that a teacher's `except Exception` cannot swallow it."""

    def __init__(
        self,
        event: Event,
        origin: Origin,
        message: str,
        *,
        after_student: bool = False,
        stack: Sequence[StackEntry] = (),
        locate: bool = False,
    ) -> None:
        super().__init__(message)
        self.event = event
        self.origin = origin
        self.after_student = after_student
        """The code that failed is the teacher's, and had received something from the student's."""
        self.detail: Detail = {"message": message}
        self.stack = stack
        """The student's lines that an error came through, outermost first."""
        self.locate = locate
        """The host is to end the message with the place where `stack` ends."""


def garbled(how: str) -> Failure:
    """The student side said something that its request cannot have produced. The host ends it."""
    return Failure("garbled", "student_call", f"the program interfered with the grader: {how}")
