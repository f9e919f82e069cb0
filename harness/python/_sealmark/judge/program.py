"""Holds a whole program's run against what its case expects, whatever its language."""

from __future__ import annotations

from collections.abc import Sequence

from .. import protocol
from . import answers, compare, dialogue, expectations, reference
from .expectations import Observed
from .failure import Failure
from .host import from_base64
from .requests import Base64, Ending, JudgeProgram, Ruling
from .scenario import Scenario, Step
from .show import cut
from .spec import Check, Expect, ExpectedStatus, Turn

# What Python ends with after an exception.
_STATUS_OF_EXCEPTION = 1
# The built-in checkers that judge stderr as they do stdout.
_TEXT_CHECKERS = ("exact", "text", "tokens", "contains")


class _End:
    """How the program ended."""

    def __init__(self, scenario: Scenario, ending: Ending) -> None:
        self.is_waiting = ending == "waiting"
        self.status: int | None = None
        self.raised: answers.Raised | None = None
        if ending == "waiting":
            return
        self.status = ending.get("exited", _STATUS_OF_EXCEPTION)
        if "answer" not in ending:
            return
        try:
            answers.read(from_base64(ending["answer"]), protocol.DONE, "student_call", scenario.bundle.shared)
        except answers.Raised as raised:
            self.raised = raised
        except answers.Absent:
            pass
        if not self.raised or self.raised.event == "called_exit":
            raise answers.misfit()


def judge(scenario: Scenario, request: JudgeProgram) -> Ruling:
    step = _with_files(scenario.steps[request["step"]], request)
    end = _End(scenario, request["ending"])
    outputs = [_text(output) for output in request["outputs"]]
    if step.call.get("ignore_prompts"):
        readings = dialogue.without_prompts(outputs, end.is_waiting)
        outputs = next((each for each in readings if _is_expected_output("".join(each), step.expect)), readings[0])
    stderr = _text(request["stderr"])

    observed = Observed(raised=end.raised)
    observed.stdout = "".join(outputs)
    scenario.hear(observed.stdout.encode())
    if end.raised:
        stderr += f"Traceback (most recent call last):\n{end.raised.summary}\n"
        # An exception is a way of ending only for a case that names the status which it gives.
        if end.raised.event == "raised" and "error" not in step.expect and _is_expected(end.status, step.expect):
            observed.raised = None
    if scenario.subject["purpose"] == "reference":
        return {"answers": reference.answers_from(scenario, step, observed)}
    if observed.raised and "error" not in step.expect:
        raise observed.raised

    try:
        _check_dialogue(scenario, step.call.get("dialogue", ()), outputs, end)
        _check_status(step.expect, end)
        _check_stderr(step.expect, stderr)
        expectations.check(scenario, _without_stderr(step), observed)
    except Failure as failure:
        if failure.event == "said_no" and end.status and "status" not in step.expect:
            failure.detail["message"] += f" (the program ended with status {end.status})"
        raise
    return "passed"


def _text(data: Base64) -> str:
    return from_base64(data).decode(errors="backslashreplace")


def _with_files(step: Step, request: JudgeProgram) -> Step:
    """The step as if its input and its answer were written in the spec."""
    call = step.call.copy()
    if request["stdin"] is not None:
        call["stdin"] = _text(request["stdin"])
    expect = step.expect.copy()
    if request["expected_stdout"] is not None:
        expect["stdout"] = _text(request["expected_stdout"])
    return _expecting(step._replace(call=call), expect)


def _expecting(step: Step, expect: Expect) -> Step:
    assert step.case
    return step._replace(case={"name": step.case["name"], "expect": expect})


def _check_dialogue(scenario: Scenario, turns: Sequence[Turn], outputs: list[str], end: _End) -> None:
    if not turns:
        return
    # A teacher's pattern may take any time on what a student printed.
    with scenario.host.timing("checker", "the dialogue's pattern", True):
        mismatch = dialogue.find_mismatch(turns, outputs, end.is_waiting)
    if mismatch:
        raise Failure("input_exhausted" if mismatch.wanted_more_input else "said_no", "student_call", mismatch.message)


def _is_expected(status: int | None, expect: Expect) -> bool:
    expected = expect.get("status")
    if expected is None or status is None:
        return False
    return status != 0 if expected == "nonzero" else status == expected["exactly"]


def _check_status(expect: Expect, end: _End) -> None:
    if "status" not in expect or _is_expected(end.status, expect):
        return
    wanted = f"expected the program to end with {_in_words(expect['status'])}"
    if end.is_waiting:
        raise Failure("input_exhausted", "student_call", f"{wanted}, but it asked for more input")
    raise Failure("said_no", "student_call", f"{wanted}, but it ended with status {end.status}")


def _in_words(status: ExpectedStatus) -> str:
    return "a status other than 0" if status == "nonzero" else f"status {status['exactly']}"


def _text_checker(expect: Expect) -> Check | None:
    check = expect.get("check")
    return check if check and check["kind"] == "builtin" and check["name"] in _TEXT_CHECKERS else None


def _text_refusal(actual: str, expected: str, expect: Expect) -> str | None:
    check = _text_checker(expect) or {"kind": "builtin", "name": "exact"}
    return compare.builtin(check["name"], actual, expected, check.get("tolerance"), compare.equal)


def _is_expected_output(stdout: str, expect: Expect) -> bool:
    return "stdout" in expect and not _text_refusal(stdout, expect["stdout"], expect)


def _check_stderr(expect: Expect, stderr: str) -> None:
    if "stderr" not in expect:
        return
    if refusal := _text_refusal(stderr, expect["stderr"], expect):
        failure = Failure("said_no", "student_call", f"on stderr: {cut(refusal)}")
        failure.detail.update({"expected": cut(expect["stderr"]), "actual": cut(stderr)})
        raise failure


def _without_stderr(step: Step) -> Step:
    """A checker that had only stderr to compare has done its work."""
    expect = step.expect.copy()
    if _text_checker(expect) and not any(key in expect for key in ("stdout", "value", "expr")):
        del expect["check"]
    return _expecting(step, expect)
