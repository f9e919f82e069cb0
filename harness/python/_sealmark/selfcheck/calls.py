"""Runs a case or a scenario: its setup, then each case's call, as `harness/src/job/calls.rs` does."""

from __future__ import annotations

from typing import Any, NamedTuple

from .. import protocol
from ..judge.failure import Failure, Origin
from ..judge.host import from_base64, to_base64
from ..judge.requests import ComposedStep, Holders
from ..judge.show import cut
from .contents import PlanUnit, calls_of
from .job import Job
from .result import TEXT_CHARS, Result
from .unit import TEACHER_CODE_SECONDS, RunningUnit, StatementStopped, request, show_output

LEAST_LOAD_SECONDS = 2.0


class _Step(NamedTuple):
    position: int
    call: dict[str, Any]
    composed: ComposedStep

    @property
    def statement(self) -> str:
        """As a student would type it. How the teacher's function is called may give an answer away."""
        shown = {"teacher": "...  # made by the test", "script": "# the file is run as a program"}
        expression = shown.get(self.call["target"]["kind"], self.composed["shown"])
        return f"{self.call['id']} = {expression}" if "id" in self.call else expression


def run(job: Job, spec: PlanUnit) -> list[Result]:
    while True:
        try:
            with RunningUnit(job, spec) as unit:
                return _Scenario(unit).run()
        except StatementStopped:
            continue


class _Scenario:
    def __init__(self, unit: RunningUnit) -> None:
        self._unit = unit
        self._job = unit.job
        self._holders: Holders = {}
        self._is_loaded = False
        self._load_failure: Failure | None = None
        self._printed = (b"", b"")
        """What the present step has printed, as far as the judge was shown it."""

    def run(self) -> list[Result]:
        spec = self._unit.spec
        setup = spec.get("setup", [])
        calls = calls_of(spec)
        steps = list(map(_Step, range(len(calls)), calls, self._unit.ask_judge("compose_steps")))
        obstacle = None
        try:
            self._set_up(steps[: len(setup)])
        except Failure as failure:
            obstacle = failure
        results: list[Result] = []
        for case, step in zip(spec["cases"], steps[len(setup) :], strict=True):
            result = self._run_case(case, step, obstacle)
            results.append(result)
            if result.has_failed and not result.never_started and result.cause != "dependency":
                result.steps_before = [earlier.statement for earlier in steps[: step.position]]
            if self._unit.has_lost_a_side:
                break
        return results + not_run(spec, len(results))

    def _set_up(self, setup: list[_Step]) -> None:
        """A failure here is that of every case."""
        if self._unit.spec.get("teacher_code"):
            self._unit.start_teacher_code()
        self._unit.start_student_side("student", self._unit.spec["name"])
        for step in setup:
            if step.call["target"]["kind"] == "teacher":
                seconds = max(step.call["timeout"], TEACHER_CODE_SECONDS)
                self._unit.ask_judge("run_teacher_step", seconds, step=step.position, holders=self._holders)
                if "id" in step.call:
                    self._holders[step.call["id"]] = "teacher"
                continue
            message = self._make_ready(step, "student_setup")
            try:
                self._call(step, message)
            except Failure as failure:
                failure.detail["message"] = f"in the setup call {step.composed['shown']}: {failure.detail['message']}"
                raise
            self._take_output()

    def _run_case(self, case: dict[str, Any], step: _Step, failure: Failure | None) -> Result:
        if failure is None:
            try:
                self._call(step, self._make_ready(step, "student_call"))
            except Failure as raised:
                failure = raised
        result = self._job.result(self._unit.spec, case, failure)
        if failure:
            result.detail["call"] = step.composed["shown"]
            if "stdin" in step.call:
                result.detail["stdin"] = cut(step.call["stdin"], TEXT_CHARS)
        show_output(result, *self._take_output())
        return result

    def _make_ready(self, step: _Step, activity: Origin) -> bytes:
        """Does all that comes before a step's call, and returns its request."""
        needs_module = step.call["target"]["kind"] != "script"
        if failure := self._job.syntax_failure(self._job.graded_file) or (needs_module and self._load_failure):
            raise failure
        self._unit.activity = activity
        for name in step.composed["needs"]:
            self._provide(name)
        message = step.composed["request"] or self._unit.ask_judge("compose_call", step=step.position)
        if needs_module and not self._is_loaded:
            self._load()
            self._unit.activity = activity
        return from_base64(message)

    def _provide(self, name: str) -> None:
        """Makes sure that the student side holds the result with this id."""
        if name not in self._holders:
            message = f"this step needs {name}, which an earlier step did not produce"
            raise Failure("missing_result", self._unit.activity, message)
        if self._holders[name] == "teacher":
            self._run_errand(self._unit.ask_judge("hand_over", id=name))
            self._holders[name] = "both"

    def _run_errand(self, message: str) -> None:
        answer = self._unit.ask_student(from_base64(message), self._job.item["timeout"] + TEACHER_CODE_SECONDS)
        self._unit.expect_done("bookkeeping", answer)

    def _load(self) -> None:
        self._is_loaded = True
        self._unit.activity = "student_load"
        seconds = max(self._job.item["timeout"], LEAST_LOAD_SECONDS)
        try:
            self._unit.expect_done("load", self._unit.ask_student(request("load"), seconds, self._job.graded_file))
        except Failure as failure:
            self._load_failure = failure
            raise
        self._take_output()

    def _call(self, step: _Step, message: bytes) -> None:
        ruling = self._send_call(step, message, is_retry=False)
        if ruling != "passed":
            if ruling["retry"]["alias"]:
                self._run_errand(ruling["retry"]["alias"])
            self._send_call(step, from_base64(ruling["retry"]["request"]), is_retry=True)

    def _send_call(self, step: _Step, message: bytes, is_retry: bool) -> Any:
        answer = self._unit.ask_student(message, step.call["timeout"])
        # A step that returns has a result for later steps, even if it is the wrong one.
        if "id" in step.call and answer[:1] in (protocol.DONE, protocol.VALUE):
            self._holders[step.call["id"]] = "student"
        self._printed = self._take_output()
        fields = {"answer": to_base64(answer), "stdout": to_base64(self._printed[0]), "is_retry": is_retry}
        return self._unit.ask_judge("judge", TEACHER_CODE_SECONDS, step=step.position, holders=self._holders, **fields)

    def _take_output(self) -> tuple[bytes, bytes]:
        stdout, stderr = self._unit.take_output()
        earlier_stdout, earlier_stderr = self._printed
        self._printed = (b"", b"")
        return earlier_stdout + stdout, earlier_stderr + stderr


def not_run(spec: PlanUnit, reached: int) -> list[Result]:
    """The results of the cases after the one at which the unit had to end."""
    message = f'not run, because "{spec["cases"][reached - 1]["name"]}" could not finish'
    return [Result(case, "not_run", {"message": message}) for case in spec["cases"][reached:]]
