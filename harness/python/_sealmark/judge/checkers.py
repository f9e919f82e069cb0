"""The `check` key: built-in checkers, patterns, expressions, teacher functions and scripts."""

from __future__ import annotations

import json
import numbers
import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from .. import wire
from . import compare
from .bundle import describe, expression, names_in, timed
from .host import Json
from .judge import given_names, parameters
from .show import cut, show
from .verdict import Failure

if TYPE_CHECKING:
    from inspect import Parameter

    from .calls import Calls
    from .judge import Same

ALWAYS_GIVEN = ("result", "expected", "stdout", "source")
_MAX_JSON_PARTS = 2_000_000
_MAX_JSON_DEPTH = 100
_MAX_JSON_BYTES = 32 << 20


def signature(function: Callable[..., Any], knows: Callable[[str], bool]) -> tuple[bool, list[Parameter]]:
    """Whether a checker's second parameter is the expected value, and its parameters that are filled by name."""
    import inspect

    listed = list(inspect.signature(function).parameters.values())
    if listed and listed[0].kind == listed[0].VAR_POSITIONAL:
        return True, []
    named = [p for p in listed[1:] if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
    if named and named[0].kind != named[0].KEYWORD_ONLY and not any(p.name == "expected" for p in named[1:]):
        second = named[0]
        by_name = second.name in ("stdout", "source") or knows(second.name) or second.default is not second.empty
        if second.name == "expected" or not by_name:
            return True, named[1:]
    return False, named


class Checker:
    def __init__(self, unit: Calls, case: Json, check: Json) -> None:
        self._unit = unit
        self._case = case
        self._check = check
        self._kind: str = check["kind"]
        self._name: str = cut(check.get("name") or check.get("path") or check.get("code") or check["pattern"], 200)
        self.takes_expected = self._kind in ("builtin", "python")
        """It replaces the plain comparison."""
        if self._kind == "expr":
            self.takes_expected = "expected" in names_in(expression(check["code"]))
        elif self._kind == "function":
            self._parameters = parameters(unit, case)
            self._second, self._by_name = signature(unit.bundle[check["name"]], self._knows)
            self.takes_expected = self._second or any(p.name == "expected" for p in self._by_name)

    def _knows(self, name: str) -> bool:
        return name in self._parameters or self._unit.knows(name)

    def run(self, result: object, expected: object, same: Same, stdout: str) -> None:
        """Raises a `Failure` unless the checker accepts."""
        # Shown first, as a checker may change what it is given.
        shown = {"actual": cut(result) if result is stdout else show(result)}
        if expected is not compare.MISSING:
            shown["expected"] = cut(expected) if result is stdout and isinstance(expected, str) else show(expected)
        try:
            if self._kind == "builtin":
                if refusal := compare.builtin(self._name, result, expected, self._check.get("tolerance"), same):
                    raise Failure("wrong", cut(refusal))
                return
            given = {
                "result": result,
                "expected": None if expected is compare.MISSING else expected,
                "stdout": stdout,
                "source": self._unit.sources.text(self._unit.path),
            }
            self._accept(self._ask(given), shown["actual"])
        except Failure as failure:
            if failure.cause in ("wrong", "rejected", "checker"):
                failure.detail.update(shown, **({} if self._kind == "builtin" else {"checker": self._name}))
            raise

    def _ask(self, given: dict[str, Any]) -> object:
        if self._kind == "python":
            return self._ask_script(given)
        # A student's values are fetched outside the checker's timer and its `try`: how that ends is the student's.
        check = self._bind(given)
        with timed("checker", f"the checker {self._name}"):
            try:
                return check()
            except SystemExit:
                raise Failure("checker", f"the checker {self._name} called exit()") from None
            except Exception as error:
                said = isinstance(error, AssertionError) and error.args
                message = describe(error).partition(": ")[2] if said else f"the checker raised {describe(error)}"
                raise Failure("rejected", message) from None

    def _bind(self, given: dict[str, Any]) -> Callable[[], object]:
        unit, check, result = self._unit, self._check, given["result"]
        if self._kind == "regex":
            text = given["stdout"] if result is None else result if isinstance(result, str) else show(result, 1 << 20)
            refusal = f"{show(text, 200)} does not match the pattern {self._name}"
            return lambda: (bool(re.search(check["pattern"], text)), refusal)
        if self._kind == "expr":
            names = given_names(unit, self._case, check["code"]) | given
            return lambda: _as_verdict(unit.bundle.evaluate(check["code"], names))
        known = self._parameters | given
        names = {
            p.name: known[p.name] if p.name in known else unit.lookup(p.name)
            for p in self._by_name
            if p.name in known or unit.knows(p.name)
        }
        positional = (result, given["expected"]) if self._second else (result,)
        return lambda: unit.bundle[check["name"]](*positional, **names)

    def _ask_script(self, given: dict[str, Any]) -> object:
        call = self._case["call"]
        context = {
            "case": self._case["name"],
            "args": call.get("args", []),
            "stdin": call.get("stdin"),
            "vars": self._unit.bundle.variables,
            "stdout": given["stdout"],
            "source": given["source"],
        }
        try:
            message = {"result": given["result"], "expected": given["expected"], "context": context}
            text = json.dumps(_as_json(message, 0, [_MAX_JSON_PARTS]))
            if len(text) > _MAX_JSON_BYTES:
                raise ValueError
        except ValueError:
            raise Failure("rejected", "the value is too large, too deep or cyclic for the checker's JSON") from None
        reply = self._unit.host.ask({"script": {"path": self._check["path"], "input": text}})
        if "raised" in reply:
            raise Failure("rejected", f"the checker raised {cut(reply['raised'], 1000)}")
        if "failed" in reply:
            raise Failure("checker", f"the checker {self._name} {cut(reply['failed'], 1000)}")
        try:
            verdict = json.loads(reply["printed"])
            return verdict["pass"], verdict.get("message") or ""
        except (ValueError, TypeError, KeyError):
            printed = show(reply["printed"], 200)
            raise Failure("checker", f'the checker {self._name} printed {printed}, not {{"pass": ...}}') from None

    def _accept(self, verdict: object, actual: str) -> None:
        score, message = verdict if isinstance(verdict, tuple | list) and len(verdict) == 2 else (verdict, None)
        share = float(score) if isinstance(score, numbers.Real) or _is_numpy_bool(score) else None  # type: ignore[arg-type]
        if share is None or not 0 <= share <= 1 or not isinstance(message, str | None):
            returned = f"the checker {self._name} returned {show(verdict, 200)}"
            raise Failure("checker", f"{returned}, not a bool, a (bool, message) pair or a share from 0 to 1")
        if share < 1:
            message = message or f"{cut(actual, 200)} was {'partly' if share else 'not'} accepted by {self._name}"
            raise Failure("wrong", cut(message), **({"share": share} if share else {}))


def _is_numpy_bool(value: object) -> bool:
    return type(value).__module__ == "numpy" and type(value).__name__.startswith("bool")


def _as_verdict(value: object) -> object:
    """An expression is a condition, so any value counts as true or false, but for a share or a pair."""
    pair = type(value) is tuple and len(value) == 2 and isinstance(value[1], str)
    return value if pair or isinstance(value, float) else bool(value)


def _as_json(value: Any, depth: int, parts_left: list[int]) -> Json:
    parts_left[0] -= 1 + (len(value) >> 4 if isinstance(value, str) else 0)
    if depth > _MAX_JSON_DEPTH or parts_left[0] < 0:
        raise ValueError
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, wire.Snapshot):
        value = wire.Snapshot.fields(value)
    elif hasattr(type(value), "tolist"):
        value = value.tolist()
    if isinstance(value, dict):
        return {k if isinstance(k, str) else show(k): _as_json(v, depth + 1, parts_left) for k, v in value.items()}
    if isinstance(value, set | frozenset):
        value = sorted(value, key=lambda item: (0, item) if isinstance(item, int | float) else (1, show(item)))
    if isinstance(value, list | tuple) or type(value).__name__ in ("deque", "range"):
        return [_as_json(item, depth + 1, parts_left) for item in value]
    return show(value)
