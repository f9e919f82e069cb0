"""The `check` key: built-in checkers, patterns, expressions, teacher functions and scripts."""

from __future__ import annotations

import json
import numbers
import re
from collections.abc import Callable
from itertools import pairwise
from types import FunctionType
from typing import TYPE_CHECKING, Any, NamedTuple

from . import compare, introspect, left_files, script_input
from .bundle import expression, names_in
from .failure import Detail, Event, Failure
from .scenario import Scenario, Step
from .show import cut, show
from .spec import Check

if TYPE_CHECKING:
    from inspect import Parameter

Same = Callable[[object, object], bool]
ALWAYS_GIVEN = ("result", "expected", "stdout", "source")
_MAX_SEARCHED_CHARS = 1 << 20


class Signature(NamedTuple):
    """How a teacher's function is called as a checker. Its first parameter gets the result."""

    second_is_expected: bool
    by_name: list[Parameter]


def signature(function: Callable[..., Any], knows: Callable[[str], bool]) -> Signature:
    import inspect  # It is slow to import, and the resident judge never needs it.

    parameters = list(inspect.signature(function).parameters.values())
    if parameters and parameters[0].kind == parameters[0].VAR_POSITIONAL:
        return Signature(True, [])
    others = [other for other in parameters[1:] if other.kind not in (other.VAR_POSITIONAL, other.VAR_KEYWORD)]
    if not others:
        return Signature(False, [])
    second, *rest = others
    if second.kind == second.KEYWORD_ONLY or any(other.name == "expected" for other in rest):
        return Signature(False, others)
    has_own_value = second.name in ("stdout", "source") or knows(second.name) or second.default is not second.empty
    if second.name == "expected" or not has_own_value:
        return Signature(True, rest)
    return Signature(False, others)


class Checker:
    def __init__(self, scenario: Scenario, step: Step, spec: Check) -> None:
        self._scenario = scenario
        self._step = step
        self._spec = spec
        self._kind = spec["kind"]
        self._name = cut(spec.get("name") or spec.get("path") or spec.get("code") or spec["pattern"], 200)
        self._shown: Detail = {}
        """What any failure of this checker's shows."""
        self.takes_expected = self._kind in ("builtin", "python")
        """It replaces the plain comparison."""
        if self._kind == "expr":
            self.takes_expected = "expected" in names_in(expression(spec["code"]))
        elif self._kind == "rhai":
            self.takes_expected = bool(re.search(r"\bexpected\b", spec["code"]))
        elif self._kind == "function":
            self._parameters = scenario.parameters(step)
            self._signature = signature(scenario.bundle[spec["name"]], self._knows)
            is_named = any(parameter.name == "expected" for parameter in self._signature.by_name)
            self.takes_expected = self._signature.second_is_expected or is_named

    def _knows(self, name: str) -> bool:
        return name in self._parameters or self._scenario.knows(name)

    def _failure(self, event: Event, message: str, after_student: bool = True) -> Failure:
        failure = Failure(event, "checker", message, after_student=after_student)
        failure.detail.update(self._shown)
        return failure

    def run(self, result: object, expected: object, same: Same, stdout: str) -> None:
        """Raises a `Failure` unless the checker accepts."""
        # Shown first, as a checker may change what it is given.
        is_output = result is stdout
        self._shown["actual"] = cut(stdout) if is_output else show(result)
        if expected is not compare.MISSING:
            self._shown["expected"] = cut(expected) if is_output and isinstance(expected, str) else show(expected)
        if self._kind == "builtin":
            if refusal := compare.builtin(self._name, result, expected, self._spec.get("tolerance"), same):
                raise self._failure("said_no", cut(refusal))
            return

        self._shown["checker"] = self._name
        given = {
            "result": result,
            "expected": None if expected is compare.MISSING else expected,
            "stdout": stdout,
            "source": self._scenario.subject["sources"].get(self._scenario.graded_file, ""),
        }
        verdict = self._ask_script(given) if self._kind in ("python", "rhai") else self._ask_code(given)
        self._accept(verdict)

    def _ask_code(self, given: dict[str, Any]) -> object:
        # A student's values are fetched outside the checker's time and its `try`: how that ends is the student's.
        check = self._bind(given)
        return self._scenario.run_teacher_code(check, "checker", f"the checker {self._name}", True, self._shown)

    def _bind(self, given: dict[str, Any]) -> Callable[[], object]:
        bundle = self._scenario.bundle
        if self._kind == "regex":
            text = _text_to_search(given["result"], given["stdout"])
            refusal = f"{show(text, 200)} does not match the pattern {self._name}"
            return lambda: (bool(re.search(self._spec["pattern"], text)), refusal)
        if self._kind == "expr":
            names = self._scenario.names_for(self._step, self._spec["code"]) | given
            return lambda: _as_verdict(bundle.evaluate(self._spec["code"], names))

        known = self._parameters | given
        keywords = {}
        for parameter in self._signature.by_name:
            if parameter.name in known:
                keywords[parameter.name] = known[parameter.name]
            elif self._scenario.knows(parameter.name):
                keywords[parameter.name] = self._scenario.lookup(parameter.name)
        positional = [given["result"]]
        if self._signature.second_is_expected:
            positional.append(given["expected"])
        return lambda: _without_array(bundle[self._spec["name"]](*positional, **keywords), given["expected"])

    def _ask_script(self, given: dict[str, Any]) -> object:
        assert self._step.case
        expected_files = self._step.expect.get("files", {})
        context = {
            "case": self._step.case["name"],
            "args": self._step.call.get("args", []),
            "stdin": self._step.call.get("stdin"),
            "vars": self._scenario.bundle.variables,
            "stdout": given["stdout"],
            "source": given["source"],
            "files": {path: left_files.read_text(self._scenario.folder, path) for path in expected_files},
        }
        try:
            stdin = script_input.as_json({"result": given["result"], "expected": given["expected"], "context": context})
        except script_input.TooLarge:
            raise self._failure("raised", "the value is too large, too deep or cyclic for the checker's JSON") from None
        if self._kind == "rhai":
            outcome = self._scenario.host.run_rhai(self._spec["code"], stdin)
        else:
            outcome = self._scenario.host.run_script(self._spec["path"], stdin)
        if failed := outcome.get("failed"):
            message = f"the checker {self._name} {cut(failed['how'], 1000)}"
            raise self._failure(failed["event"], message, failed["after_student"])
        try:
            verdict = json.loads(outcome["printed"])
            return verdict["pass"], verdict.get("message") or ""
        except (ValueError, TypeError, KeyError):
            printed = show(outcome["printed"], 200)
            message = f'the checker {self._name} printed {printed}, not {{"pass": ...}}'
            raise self._failure("no_verdict", message) from None

    def _accept(self, verdict: Any) -> None:
        is_pair = isinstance(verdict, tuple | list) and len(verdict) == 2
        score, message = verdict if is_pair else (verdict, None)
        share = _as_share(score)
        if share is None or not isinstance(message, str | None):
            returned = f"the checker {self._name} returned {show(verdict, 200)}"
            # Such as what `return result and result[0] == 1` makes of None.
            if not _is_true(score) and self._can_say_yes():
                raise self._failure("raised", message if message and isinstance(message, str) else returned)
            raise self._failure("no_verdict", f"{returned}, not a bool, a (bool, message) pair or a share from 0 to 1")
        if share == 1:
            return
        if not message:
            how = "partly" if share else "not"
            message = f"{cut(self._shown['actual'], 200)} was {how} accepted by {self._name}"
        failure = self._failure("said_no", cut(message))
        if share:
            failure.detail["share"] = share
        raise failure

    def _can_say_yes(self) -> bool:
        """A function with no `return` gives None for the right answer too."""
        return self._kind != "function" or _may_return_value(self._scenario.bundle[self._spec["name"]])


def _may_return_value(function: object) -> bool:
    import dis  # Only a checker that gave no verdict needs it.

    if not isinstance(function, FunctionType):
        return True
    for before, step in pairwise(dis.get_instructions(function)):
        gives_none = before.opname == "LOAD_CONST" and before.argval is None and not step.is_jump_target
        if step.opname == "RETURN_VALUE" and not gives_none:
            return True
        if step.opname == "RETURN_CONST" and step.argval is not None:
            return True
    return False


def _is_true(value: object) -> bool:
    try:
        return bool(value)
    except Exception:  # It is an array, which is no verdict either way.
        return True


def _without_array(verdict: Any, expected: object) -> object:
    """`result == expected` is an array if the student's value is one. It then counts as it would in an `assert`."""
    if _is_array_or_table(expected):
        return verdict
    if type(verdict) is tuple and len(verdict) == 2 and _is_array_or_table(verdict[0]):
        return bool(verdict[0]), verdict[1]
    return bool(verdict) if _is_array_or_table(verdict) else verdict


def _is_array_or_table(value: object) -> bool:
    return introspect.is_array(value) or introspect.is_table(value)


def _text_to_search(result: object, stdout: str) -> str:
    if result is None:
        return stdout
    return result if isinstance(result, str) else show(result, _MAX_SEARCHED_CHARS)


def _as_share(score: Any) -> float | None:
    is_numpy_bool = type(score).__module__ == "numpy" and type(score).__name__.startswith("bool")
    if (isinstance(score, numbers.Real) or is_numpy_bool) and 0 <= score <= 1:
        return float(score)
    return None


def _as_verdict(value: object) -> object:
    """An expression is a condition, so any value counts as true or false, but for a share or a pair."""
    is_pair = type(value) is tuple and len(value) == 2 and isinstance(value[1], str)
    return value if is_pair or isinstance(value, float) else bool(value)
