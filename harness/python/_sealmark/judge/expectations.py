"""Holds what a call did against what its case expects."""

from __future__ import annotations

from typing import Any

from .. import wire
from . import compare, left_files
from .answers import Raised
from .bundle import expression
from .checkers import Checker, Same
from .failure import Failure
from .host import from_base64
from .scenario import Scenario, Step
from .show import cut, show
from .spec import Check
from .values import from_plan

_CHARS_IN_A_MESSAGE = 200


class Observed:
    """What one call did."""

    def __init__(self, value: object = None, arguments: object = None, raised: Raised | None = None) -> None:
        self.value = value
        self.arguments = arguments
        self.raised = raised
        self.stdout = ""

    def unexpected_error(self, step: Step) -> Raised | None:
        """A program may end with `exit()`."""
        if self.raised and step.is_script and self.raised.event == "called_exit":
            return None
        return self.raised


def check(scenario: Scenario, step: Step, observed: Observed) -> None:
    """Raises a `Failure` for the first expectation that does not hold."""
    expect = step.expect
    if "error" in expect:
        _check_error(expect["error"], observed)
    elif error := observed.unexpected_error(step):
        raise error

    expected, same = _expected_value(scenario, step)
    expected_stdout = expect.get("stdout")
    # A call that was to raise has no value for a checker.
    checker_spec = expect.get("check") if step.is_script or "error" not in expect else None
    only_stdout_is_given = expected is compare.MISSING and expected_stdout is not None
    # A script has no value, and a built-in checker with no value to expect can only mean the output.
    judges_output = step.is_script or (only_stdout_is_given and _compares(checker_spec))
    if judges_output and only_stdout_is_given:
        expected = expected_stdout
    elif expected_stdout is not None and observed.stdout != expected_stdout:
        raise _mismatch("the output ", expected_stdout, observed.stdout, as_text=True)
    _check_effects(scenario, step, observed)

    # The checker is last, as it alone may give a share, and a share needs all else to hold.
    result = observed.stdout if judges_output else observed.value
    checker = Checker(scenario, step, checker_spec) if checker_spec else None
    is_compared_plainly = expected is not compare.MISSING and not (checker and checker.takes_expected)
    if is_compared_plainly and not same(result, expected):
        raise _mismatch("the output " if judges_output else "", expected, result, as_text=judges_output)
    if checker:
        checker.run(result, expected, same, observed.stdout)


def _compares(checker_spec: Check | None) -> bool:
    """Whether it is a built-in checker that needs an expected value."""
    return checker_spec is not None and checker_spec["kind"] == "builtin" and checker_spec["name"] != "sorted"


def _check_error(name: str, observed: Observed) -> None:
    raised = observed.raised
    if not raised:
        actual = show(observed.value)
        message = f"expected {name} to be raised, but the call returned {cut(actual, _CHARS_IN_A_MESSAGE)}"
        failure = Failure("said_no", "student_call", message)
        failure.detail.update({"expected": name, "actual": actual})
        raise failure
    if raised.is_a(name):
        return
    if raised.event == "raised":
        raised.detail.update({"message": f"expected {name}, got {raised.summary}", "expected": name})
    raise raised


def _check_effects(scenario: Scenario, step: Step, observed: Observed) -> None:
    if "args" in step.expect:
        arguments = scenario.resolve(step.expect["args"])
        if not compare.matches(observed.arguments, arguments):
            raise _mismatch("the arguments to end up as ", arguments, observed.arguments)
    for path, text in step.expect.get("files", {}).items():
        left = left_files.read_text(scenario.folder, path)
        if left != text.replace("\r\n", "\n"):
            raise _mismatch(f"{path} to hold ", text, left, as_text=True)


def _expected_value(scenario: Scenario, step: Step) -> tuple[Any, Same]:
    """The expected value, or `MISSING`, and the way to compare with it."""
    expect = step.expect
    if "value" in expect:
        return from_plan(expect["value"]), compare.matches
    if "answer" in expect:
        return wire.decode(from_base64(expect["answer"]["wire"]), scenario.bundle.shared), compare.equal
    if "expr" not in expect:
        return compare.MISSING, compare.equal
    if not scenario.has_teacher_code:  # So it is a literal.
        return eval(expression(expect["expr"]), {}), compare.equal

    read_before = scenario.students_values_read
    names = scenario.names_for(step, expect["expr"])
    after_student = scenario.students_values_read > read_before
    what = "the expected value's expression"
    value = scenario.run_teacher_code(
        lambda: scenario.bundle.evaluate(expect["expr"], names), "teacher_bundle", what, after_student
    )
    return value, compare.equal


def _mismatch(what: str, expected: object, actual: object, as_text: bool = False) -> Failure:
    message = f"expected {what}{show(expected, _CHARS_IN_A_MESSAGE)}, got {show(actual, _CHARS_IN_A_MESSAGE)}"
    failure = Failure("said_no", "student_call", message)
    if as_text and isinstance(expected, str) and isinstance(actual, str):
        failure.detail.update({"expected": cut(expected), "actual": cut(actual)})
    else:
        failure.detail.update({"expected": show(expected), "actual": show(actual)})
    return failure
