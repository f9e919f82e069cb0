"""The pipe to the student side during a test: it carries messages, keeps the time budget, and collects output."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple, NoReturn

from ... import protocol
from ...judge.show import cut
from ...judge.student import Budget, Student
from ...judge.verdict import Failure, Unready
from ...wire.layout import BUILTINS

__builtins__ = BUILTINS

EndTest = Callable[[Failure | Unready], NoReturn]
"""Gives the verdict at once and ends this process, so that no `except` in the test can swallow it."""

# What a message costs the student side. That is sealmark's doing, so it is added to the budget.
_SECONDS_PER_MESSAGE = 100e-6
_SECONDS_PER_BYTE = 50e-9
_LEAST_LOAD_SECONDS = 2
_KEPT_OUTPUT_BYTES = 1 << 16


class PausedBudget(NamedTuple):
    budget: Budget
    cpu_when_paused: float


class Channel:
    def __init__(self, student: Student, seconds: float, end: EndTest) -> None:
        self._student = student
        self._end = end
        self._budget = Budget(student, seconds)
        self.max_message_bytes = student.answer_bytes
        self.used = False
        """Whether any message has crossed. A failure before that cannot be the student's doing."""
        self.printed = (bytearray(), bytearray())
        """The start of what the student's code has written to stdout and to stderr."""

    def exchange(self, message: bytes) -> bytes:
        """Sends a message, and returns the student side's next. Ends the test if none comes."""
        self.used = True
        allowance = _SECONDS_PER_MESSAGE + _SECONDS_PER_BYTE * len(message)
        self._budget.cpu_deadline += allowance
        self._budget.wall_left += 2 * allowance
        try:
            kind, payload = self._student.ask(("converse", message), self._budget)
            if kind not in (protocol.VALUE, protocol.UNSERIALISABLE):
                self._student.refuse("its answer did not fit the question")
        except (Failure, Unready) as stop:
            self._end(stop)
        if kind == protocol.UNSERIALISABLE:
            self._end(Failure("unserialisable", cut(payload, protocol.MAX_TEXT)))
        return payload

    def take_output(self) -> tuple[bytes, bytes]:
        """What was written to stdout and to stderr since this was last called."""
        output = self._student.take_output()
        if any(output):
            for kept, data in zip(self.printed, output, strict=True):
                room = max(_KEPT_OUTPUT_BYTES - len(kept), 0)
                kept += data[:room]
        return output

    def begin_load(self, path: str | None) -> PausedBudget:
        """Loading a file has a budget of its own, and takes nothing from the test's. Pass the result to `end_load`."""
        paused = PausedBudget(self._budget, self._student.cpu)
        seconds = max(self._budget.seconds, _LEAST_LOAD_SECONDS)
        self._budget = Budget(self._student, seconds, f"loading {path} ")
        return paused

    def end_load(self, paused: PausedBudget) -> None:
        self._budget = paused.budget
        self._budget.cpu_deadline += self._student.cpu - paused.cpu_when_paused
