"""Answers the host's requests while a case or a scenario runs."""

from __future__ import annotations

import os

from .. import protocol
from . import answers, compose, expectations, reference
from .bundle import describe
from .expectations import Observed
from .failure import Failure, garbled
from .host import from_base64
from .requests import Explain, Judge, Retry, Ruling, RunTeacherStep
from .scenario import Scenario, Step
from .show import cut


def load_modules(scenario: Scenario, request: object) -> None:
    if paths := scenario.bundle.module_paths():
        with scenario.host.timing("teacher_bundle", "importing the teacher's modules"):
            for path in paths:
                try:
                    scenario.bundle.load(path)
                except (Exception, SystemExit) as error:
                    raise Failure("raised", "teacher_bundle", f"{path} did not import: {describe(error)}") from None
    os.chdir(scenario.folder)


def run_teacher_step(scenario: Scenario, request: RunTeacherStep) -> None:
    scenario.holders = request["holders"]
    call = scenario.steps[request["step"]].call
    name = call["target"]["name"]
    read_before = scenario.students_values_read
    args = scenario.resolve(call.get("args", []))
    kwargs = scenario.resolve(call.get("kwargs", {}))
    after_student = scenario.students_values_read > read_before
    value = scenario.run_teacher_code(
        lambda: scenario.bundle[name](*args, **kwargs), "teacher_setup", f"the teacher's {name}", after_student
    )
    if "id" in call:
        scenario.made[call["id"]] = value
        if after_student:
            scenario.made_from_students.add(call["id"])


def explain(scenario: Scenario, request: Explain) -> None:
    answer = from_base64(request["answer"])
    if request["answered"] == "load":
        _explain_load(scenario, answer)
        return
    try:
        answers.read(answer, protocol.DONE, "student_call", scenario.bundle.shared)
    except answers.Raised as raised:
        if request["answered"] != "prepare":
            raise
        message = f"the prelude or a shared module failed: {raised.summary}"
        raise Failure("raised", "teacher_bundle", message) from None


def _explain_load(scenario: Scenario, answer: bytes) -> None:
    try:
        stepped_over = answers.read(answer, protocol.VALUE, "student_load", scenario.bundle.shared)
    except answers.Absent:
        raise answers.misfit() from None
    except Failure as failure:
        raise answers.while_loading(scenario.graded_file, failure) from None
    if not answers.has_shape(stepped_over, answers.STEPPED_OVER_SHAPE):
        raise answers.misfit()
    answers.note_stepped_over(scenario.host, stepped_over)


def judge(scenario: Scenario, request: Judge) -> Ruling:
    scenario.holders = request["holders"]
    step = scenario.steps[request["step"]]
    answer = from_base64(request["answer"])
    stdout = from_base64(request["stdout"])
    scenario.hear(answer)
    scenario.hear(stdout)
    try:
        observed = _observe(scenario, step, answer)
    except answers.Absent as absent:
        return {"retry": _retry(scenario, step, absent, request["is_retry"])}
    observed.stdout = stdout.decode(errors="backslashreplace")

    if not step.case:
        if observed.raised:
            raise observed.raised
    elif scenario.subject["purpose"] == "reference":
        return {"answers": reference.answers_from(scenario, step, observed)}
    else:
        expectations.check(scenario, step, observed)
    return "passed"


def _observe(scenario: Scenario, step: Step, answer: bytes) -> Observed:
    wanted = compose.wanted(scenario, step)
    try:
        value = answers.read(answer, wanted.due, step.origin, scenario.bundle.shared)
    except answers.Raised as raised:
        if raised.arguments is not None and not wanted.arguments:
            raise answers.misfit() from None
        return Observed(raised=raised, arguments=raised.arguments)
    if not wanted.arguments:
        return Observed(value=value)
    if not answers.has_shape(value, (object, object)):
        raise answers.misfit()
    return Observed(value=value[0], arguments=value[1])


def _retry(scenario: Scenario, step: Step, absent: answers.Absent, is_retry: bool) -> Retry:
    """The same call, on the one function whose name differs only in case or underscores."""
    target = step.call["target"]
    is_expression = target["kind"] == "expression"
    wanted_name = scenario.item.get("function") if is_expression else target.get("name")
    is_wanted = absent.name == wanted_name and target["kind"] != "attribute"
    lookalike = absent.lookalike() if is_wanted else None
    if is_retry and (lookalike or not is_expression):
        raise garbled("it keeps denying that it has what it listed")
    if not lookalike:
        if "object" in target:
            absent.detail["message"] = f"{target['object']} has no {target['kind']} {cut(absent.name, 200)}"
        else:
            absent.detail["message"] = f"{scenario.graded_file} does not define {cut(absent.name, 200)}"
        raise absent

    scenario.host.note(f"{lookalike} was used for {absent.name}")
    if is_expression:
        return {"alias": compose.alias_request(absent.name, lookalike), "request": compose.call_request(scenario, step)}
    return {"alias": None, "request": compose.call_request(scenario, step, lookalike)}
