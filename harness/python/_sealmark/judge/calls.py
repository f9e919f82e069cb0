"""Runs a case or a scenario: its setup, then each call."""

from __future__ import annotations

import marshal
from typing import Any

from .. import protocol, wire
from . import answers, reading
from .bundle import describe, expression, timed
from .host import Json
from .judge import Outcome, judge, right_answer, wanted
from .show import cut, show
from .student import Budget
from .unit import Unit
from .values import from_plan, parse_time
from .verdict import Failure, Stopped

YIELDS = 10_000
_NOTHING_WANTED = (0, False, False)
_AS_EXPECTED = object()


class Calls(Unit):
    def run(self) -> None:
        self.kept: set[str] = set()
        """The ids whose values are on the student side."""
        self.made: dict[str, Any] = {}
        """The values that teacher's setup functions made, by id."""
        self._ids = {call.get("id") for call in (*self.spec.get("setup", ()), *(c["call"] for c in self.spec["cases"]))}
        blocked = self._set_up()
        for index, case in enumerate(self.spec["cases"]):
            if not self.report(index, *self._run_case(case, blocked)):
                return

    def _set_up(self) -> Failure | None:
        """What keeps every case from running, if anything does."""
        try:
            self.prepare()
            for call in self.spec.get("setup", ()):
                self._run_setup(call)
        except Failure as failure:
            return failure
        return None

    def _run_setup(self, call: Json) -> None:
        if call["target"]["kind"] == "teacher":
            return self._run_teacher_function(call)
        try:
            self._call(call, _NOTHING_WANTED)
        except Failure as failure:
            if failure is self._load_failure:
                raise
            failure.detail["message"] = f"in the setup call {call_text(call)}: {failure.detail['message']}"
            if not isinstance(failure, Stopped) and failure.cause in ("raised", "input"):
                failure.cause = "setup"
            raise
        self.student.take_output()
        return None

    def _run_teacher_function(self, call: Json) -> None:
        name = call["target"]["name"]
        args, kwargs = self.resolve(call.get("args", [])), self.resolve(call.get("kwargs", {}))
        with timed("setup", f"the teacher's {name}", max(call["timeout"], 10), by_teacher=True):
            try:
                value = self.bundle[name](*args, **kwargs)
            except (Exception, SystemExit) as error:
                raise Failure("setup", f"the teacher's {name} raised {describe(error)}", by_teacher=True) from None
        if "id" in call:
            self.made[call["id"]] = value
            self.kept.discard(call["id"])

    def _run_case(self, case: Json, blocked: Failure | None) -> tuple[Json, Json]:
        call, outcome = case["call"], Outcome()
        try:
            if blocked:
                raise blocked
            self._observe(case, outcome)
            if outcome.value is not _AS_EXPECTED:
                self.conclude(case, outcome)
            finding: Json = "passed"
            detail = {}
        except Failure as failure:
            finding = {"failed": failure.cause}
            detail = {"call": call_text(call), **failure.detail}
            if "stdin" in call:
                detail["stdin"] = cut(call["stdin"])
        for key, printed, later in zip(("stdout", "stderr"), outcome.printed, self.student.take_output(), strict=True):
            if printed or later:
                detail[key] = cut(printed + later, 1000 if finding == "passed" else 4000)
        return finding, detail

    def _observe(self, case: Json, outcome: Outcome) -> None:
        call = case["call"]
        wants = self.wanted(case)
        try:
            value = self._call(call, wants, self.right_answer(case))
            if wants[1] and not answers.has_shape(value, (object, object)):
                self.student.refuse("its answer did not fit the question")
            outcome.value, outcome.arguments = value if wants[1] else (value, None)
        except answers.Raised as raised:
            if raised is self._load_failure:
                raise
            outcome.raised, outcome.arguments = raised, raised.arguments
        outcome.printed = self.student.take_output()

    def wanted(self, case: Json) -> tuple[int, bool, bool]:
        return wanted(case, YIELDS)

    def right_answer(self, case: Json) -> bytes | None:
        return right_answer(self, case)

    def conclude(self, case: Json, outcome: Outcome) -> None:
        judge(self, case, outcome)

    def _call(self, call: Json, wants: tuple[int, bool, bool], right: bytes | None = None) -> Any:
        target = self._target(call["target"])
        arguments = self._arguments(call)
        for _ in range(2):
            request = ("call", target, arguments, call.get("stdin"), call.get("id"), wants)
            try:
                due = protocol.VALUE if wants[0] or wants[1] else protocol.DONE
                answer = self.student.ask(request, Budget(self.student, call["timeout"]))
                value = _AS_EXPECTED if wants[0] and answer == (due, right) else self._accept(answer, due)
            except answers.Absent as absent:
                target = self._retarget(target, absent)
                continue
            except answers.Raised as raised:
                if raised.arguments is not None and not wants[1]:
                    self.student.refuse("its answer did not fit the question")
                raise
            if "id" in call:
                self.kept.add(call["id"])
                self.made.pop(call["id"], None)
            return value
        return self.student.refuse("it keeps denying that it has what it listed")

    def _target(self, target: Json) -> tuple[Any, ...]:
        kind = target["kind"]
        if kind == "script":
            reading.check_syntax(self.job["reading"], self.sources, self.path)
            return (kind,)
        self.load()
        if kind == "function":
            return kind, target["name"]
        if kind == "expression":
            code = expression(target["code"])
            for name in self._ids.intersection(code.co_names):
                if name in self.made or name not in self.kept and self._is_earlier(name, target):
                    self._require(name)
            return kind, marshal.dumps(code)
        self._require(target["object"])
        return kind, target["name"], target["object"]

    def _is_earlier(self, name: str, target: Json) -> bool:
        for case in self.spec["cases"]:
            if case["call"]["target"] is target:
                break
            if case["call"].get("id") == name:
                return True
        return False

    def _retarget(self, target: tuple[Any, ...], absent: answers.Absent) -> tuple[Any, ...]:
        """The same call on the one function whose name differs only in case or underscores."""
        kind = target[0]
        named = self.item.get("function") if kind == "expression" else target[1] if kind != "script" else None
        other = absent.lookalike() if absent.name == named and kind != "attribute" else None
        if not other:
            owner = f"{target[2]} has no {kind}" if len(target) > 2 else f"{self.path} does not define"
            absent.detail["message"] = f"{owner} {cut(absent.name, 200)}"
            raise absent
        self.note(f"{other} was used for {named}")
        if kind != "expression":
            return kind, other, *target[2:]
        self.ask(("alias", named, other), Budget(self.student, self.item["timeout"]))
        return target

    def _arguments(self, call: Json) -> tuple[list[Any], dict[str, Any], dict[str, bytes] | None]:
        """The arguments with a 1-tuple for each named value, and the values that the student side lacks."""
        named: dict[str, bytes] = {}
        places = []

        def place_for(tag: str, name: str) -> tuple[str]:
            if tag == "$time":
                named[name] = wire.encode(parse_time(name))
            elif name in self.made or name in self.kept or not self.bundle.has(name):
                self._require(name)
            else:
                named[name] = self._encode(name, self.bundle[name])
            places.append(name)
            return (name,)

        args, kwargs = from_plan(call.get("args", []), place_for), from_plan(call.get("kwargs", {}), place_for)
        return args, kwargs, named if places else None

    def _encode(self, name: str, value: object) -> bytes:
        try:
            encoded = wire.encode(value, self.bundle.shared)
        except wire.Unserialisable as error:
            raise Failure("test", f"${name} cannot be handed to the student's code: {error}") from None
        # What a setup function returns is not known before grading, when every other such path is refused.
        if name in self.made and self.bundle.folder.encode() in encoded:
            for problem in self.bundle.leaks(value):
                raise Failure("test", f"${name} {problem}")
        return encoded

    def _require(self, name: str) -> None:
        """Makes sure that the student side has the value with this id."""
        if name in self.kept:
            return
        if name not in self.made:
            raise Failure("dependency", f"this step needs {name}, which an earlier step did not produce")
        self.ask(("keep", name, self._encode(name, self.made[name])), Budget(self.student, self.item["timeout"] + 10))
        self.kept.add(name)

    def knows(self, name: str) -> bool:
        return name in self._ids or self.bundle.has(name)

    def resolve(self, value: Json) -> Any:
        """A value of the plan for teacher code, with each `$name` looked up."""
        return from_plan(value, lambda tag, text: parse_time(text) if tag == "$time" else self.lookup(text))

    def lookup(self, name: str) -> Any:
        """A var, an export or an id, for teacher code. A student's value is read as it is now."""
        if name in self.made:
            return self.made[name]
        if name not in self.kept and self.bundle.has(name):
            return self.bundle[name]
        self._require(name)
        return self.ask(("fetch", name, YIELDS), Budget(self.student, self.item["timeout"]), protocol.VALUE)


def call_text(call: Json) -> str:
    """The call as a student would type it."""
    target = call["target"]
    if target["kind"] in ("expression", "script"):
        return cut(target.get("code", "run the file as a program"), 500)
    name = ".".join(filter(None, (target.get("object"), target["name"])))
    if target["kind"] == "attribute":
        return name

    def shown(value: Json) -> str:
        return str(value["$ref"]) if type(value) is dict and [*value] == ["$ref"] else show(from_plan(value), 300)

    kwargs = call.get("kwargs", {})
    words = [*map(shown, call.get("args", ())), *(f"{key}={shown(value)}" for key, value in kwargs.items())]
    return cut(f"{name}({', '.join(words)})", 1000)
