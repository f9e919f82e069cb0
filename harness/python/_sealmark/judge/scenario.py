"""One unit as the teacher side knows it: its steps, and the names that teacher code can use in them."""

from __future__ import annotations

import marshal
import os
from collections.abc import Callable
from typing import Any, NamedTuple

from .. import protocol
from . import answers
from .bundle import Bundle, describe, expression, names_in
from .failure import Detail, Event, Failure, Origin, Territory, garbled, is_teachers_mistake
from .heard import Heard
from .host import Host
from .requests import Holders, Subject
from .spec import Call, Case, Expect, PlanValue
from .values import from_plan, parse_time

YIELDS = 10_000
"""How much of an iterator is read, where the case does not say how much it expects."""


class Step(NamedTuple):
    """A setup call, or a case's."""

    position: int
    call: Call
    case: Case | None

    @property
    def expect(self) -> Expect:
        return self.case.get("expect", {}) if self.case else {}

    @property
    def is_script(self) -> bool:
        return self.call["target"]["kind"] == "script"

    @property
    def origin(self) -> Origin:
        return "student_call" if self.case else "student_setup"


class Scenario:
    """A lone case is a scenario of one step. A suite's test, or a request about a whole item, has none."""

    def __init__(self, host: Host, subject: Subject) -> None:
        self.host = host
        self.subject = subject
        self.item = subject["item"]
        self.folder = subject["folder"]
        """The unit's working folder."""
        self.bundle = Bundle(subject["bundle"], self.item)
        self.steps: list[Step] = []
        self.has_teacher_code = False
        if unit := subject["unit"]:
            self.has_teacher_code = unit.get("teacher_code", False)
            for call in unit.get("setup", ()):
                self.steps.append(Step(len(self.steps), call, None))
            for case in unit["cases"]:
                if "call" in case:
                    self.steps.append(Step(len(self.steps), case["call"], case))
        self.holders: Holders = {}
        """As of the host's last request."""
        self.made: dict[str, Any] = {}
        """What the teacher's setup functions returned, by id."""
        self.made_from_students: set[str] = set()
        """The ids among those whose functions were given something of the student's."""
        self.students_values_read = 0
        """How often `lookup` has given something that came from the student's code."""
        self._heard = Heard()
        self._guards_bundle = False
        self._ids = self.ids_before(len(self.steps))

    @property
    def graded_file(self) -> str:
        return self.item["files"][0]

    @property
    def territory(self) -> Territory:
        staged = [*self.item["files"], *self.subject["sources"], *self.item.get("data_files", ())]
        return Territory(self.bundle.folder, self.folder, staged, self._heard.has)

    def hear(self, message: bytes) -> None:
        """Takes note of an answer or an output of the student's, before teacher code gets it."""
        if not self.has_teacher_code:
            return
        self._heard.add(message)
        # The guard slows the whole process, and no path leads into the bundle without its name.
        if not self._guards_bundle and os.fsencode(os.path.basename(self.bundle.folder)) in message:
            self._guards_bundle = True
            self._heard.keep_out_of(self.bundle.folder, self.folder)

    def run_teacher_code(
        self, code: Callable[[], Any], origin: Origin, what: str, after_student: bool, shown: Detail | None = None
    ) -> Any:
        """Calls `code` on the teacher's clock. However it fails, the failure has `shown` and calls it `what`."""
        event: Event
        with self.host.timing(origin, what, after_student, shown):
            try:
                return code()
            except SystemExit:
                event = "called_exit"
                message = f"{what} called exit()"
            except BaseException as error:
                event = "mistake" if is_teachers_mistake(error, self.territory) else "raised"
                message = f"{what} raised {describe(error)}"
                if origin == "checker" and isinstance(error, AssertionError) and error.args:
                    message = describe(error).partition(": ")[2]
        failure = Failure(event, origin, message, after_student=after_student)
        failure.detail.update(shown or {})
        raise failure

    def ids_before(self, position: int) -> set[str]:
        return {step.call["id"] for step in self.steps[:position] if "id" in step.call}

    def knows(self, name: str) -> bool:
        return name in self._ids or self.bundle.has(name)

    def lookup(self, name: str) -> Any:
        """A var, an export or an id, for teacher code. A student's value is read as it is now."""
        holder = self.holders.get(name)
        if holder == "student" or name in self.made_from_students:
            self.students_values_read += 1
        if holder == "student":
            return self._fetch(name)
        if holder:
            return self.made[name]
        if self.bundle.has(name):
            return self.bundle[name]
        raise Failure(
            "missing_result", "student_call", f"this step needs {name}, which an earlier step did not produce"
        )

    def _fetch(self, name: str) -> Any:
        answer = self.host.fetch(marshal.dumps(("fetch", {"name": name, "yields": YIELDS})))
        if answer is None:
            raise garbled("it gave no answer")
        self.hear(answer)
        return answers.read(answer, protocol.VALUE, "student_call", self.bundle.shared)

    def resolve(self, value: PlanValue) -> Any:
        """A value of the plan for teacher code, with each `$name` looked up."""
        return from_plan(value, lambda tag, text: parse_time(text) if tag == "$time" else self.lookup(text))

    def parameters(self, step: Step) -> dict[str, Any]:
        """A generated case's arguments by name."""
        names = step.expect.get("parameters")
        if not names:
            return {}
        return dict(zip(names, self.resolve(step.call.get("args", [])), strict=False))

    def names_for(self, step: Step, code: str) -> dict[str, Any]:
        """The parameters and ids that a teacher's expression uses, and `args` unless that name is taken."""
        used = names_in(expression(code))
        names = {}
        if "args" in used:
            names["args"] = self.resolve(step.call.get("args", []))
        names.update({name: self.lookup(name) for name in used if self.knows(name)})
        names.update(self.parameters(step))
        return names
