"""How one case went."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ..judge.failure import Event, Failure, Origin
from .contents import IN_PART

TEXT_CHARS = 4000
NOT_THE_STUDENTS = "not_checked"
"""Stands for every cause that is the teacher's or the machine's."""

_STUDENTS_ORIGINS = ("student_load", "student_setup", "student_call", "submission")
_STUDENTS_CAUSES = {
    "said_no": "wrong",
    "raised": "raised",
    "syntax_error": "syntax",
    "undefined": "no_target",
    "input_exhausted": "input",
    "called_exit": "exited",
    "signalled": "killed",
    "timeout": "timeout",
    "out_of_memory": "memory",
    "too_much_output": "output",
    "cannot_cross": "unserialisable",
    "garbled": "protocol",
    "no_verdict": "protocol",
    "missing_result": "dependency",
    "mistake": NOT_THE_STUDENTS,
}
_BEFORE_THE_CALL = ("syntax", "load", "setup", "no_file", "no_target", NOT_THE_STUDENTS)
_PROVOKED = ("raised", "timeout", "signalled", "out_of_memory", "too_much_output")


class TraceLine(NamedTuple):
    """One of the student's own lines."""

    place: str
    """Such as `lab.py, line 3`."""
    text: str
    function: str = ""
    repeats: int = 0


@dataclass
class Result:
    case: dict[str, Any]
    """From the plan."""
    cause: str | None = None
    """None for a pass, `skipped`, or one of a record's causes."""
    detail: dict[str, Any] = field(default_factory=dict)
    """With the keys of a record's."""
    trace: list[TraceLine] = field(default_factory=list)
    steps_before: list[str] = field(default_factory=list)
    kind: str = "calls"
    """That of its unit."""

    @property
    def title(self) -> str:
        return f"{self.case['name']} (its visible part)" if self.case.get(IN_PART) else str(self.case["name"])

    @property
    def has_failed(self) -> bool:
        return self.cause not in (None, "skipped")

    @property
    def never_started(self) -> bool:
        """The failure came before the case's own call, so it says nothing about that call."""
        calls_into_file = "call" in self.case and self.case["call"]["target"]["kind"] != "script"
        stopped_in_loading = calls_into_file and bool(self.trace) and not self.trace[0].function
        return self.cause in _BEFORE_THE_CALL or stopped_in_loading


def cause_of(event: Event, origin: Origin, after_student: bool) -> str:
    """As `blame` in `formats/src/blame.rs`."""
    if origin == "student_load" and event in ("raised", "input_exhausted", "called_exit", "cannot_cross", "undefined"):
        return "load"
    if origin == "student_setup" and event in ("raised", "input_exhausted"):
        return "setup"
    if origin in _STUDENTS_ORIGINS:
        return _STUDENTS_CAUSES[event]
    if origin in ("checker", "suite_test") and event == "said_no":
        return "wrong"
    if origin == "suite_test" and after_student and event in ("undefined", "timeout"):
        return _STUDENTS_CAUSES[event]
    if after_student and event in _PROVOKED:
        return "setup" if origin == "teacher_setup" else "rejected"
    return NOT_THE_STUDENTS


def read_failure(reported: dict[str, Any]) -> Failure:
    """Undoes `judge.host.as_reported`."""
    fact = reported["fact"]
    stack = [(frame["path"], frame["line"], frame["function"], frame["repeats"]) for frame in reported["stack"]]
    failure = Failure(
        fact["event"], fact["origin"], "", after_student=fact["after_student"], stack=stack, locate=reported["locate"]
    )
    failure.detail.update(reported["detail"])
    return failure
