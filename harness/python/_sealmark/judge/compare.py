"""The plain comparisons and the built-in checkers."""

from collections import Counter, deque
from collections.abc import Callable, Hashable
from itertools import islice
from typing import Any

from ..wire import Yielded
from . import shapes
from .equality import Equality, can_order, is_ascending, sorted_if_possible
from .show import show

Same = Callable[[object, object], bool]

MISSING = object()
"""Stands for the expected value of a case that has none."""

DEFAULT_TOLERANCE = 1e-6
_SHOWN = 300


def matches(actual: object, expected: object) -> bool:
    """The rule of `expect`: tuples count as lists, sets as sorted lists, dict keys as text. True is not 1."""
    return Equality(toml=True).holds(actual, expected)


def equal(actual: object, expected: object) -> bool:
    """Python's `==`, but arrays compare whole, NaN equals NaN, and objects with no `__eq__` compare by attribute."""
    return Equality(toml=False).holds(actual, expected)


def builtin(name: str, actual: object, expected: object, tolerance: float | None, same: Same) -> str | None:
    """None if the checker accepts, and otherwise the message. `same` is `matches` or `equal`."""
    if name == "approx":
        tolerance = DEFAULT_TOLERANCE if tolerance is None else tolerance
        near = Equality(toml=same is matches, tolerance=tolerance).holds(actual, expected)
        return None if near else _instead(f"{show(expected, _SHOWN)} within {tolerance:g}", actual)
    return _CHECKERS[name](actual, expected, same)


def _instead(wanted: str, actual: object) -> str:
    return f"expected {wanted}, got {show(actual, _SHOWN)}"


def _exact(actual: object, expected: object, same: Same) -> str | None:
    return None if same(actual, expected) else _instead(show(expected, _SHOWN), actual)


def _text(actual: object, expected: object, same: Same) -> str | None:
    if not isinstance(actual, str):
        return _instead(f"the text {show(expected, _SHOWN)}", actual)
    got, wanted = _lines(actual), _lines(expected if isinstance(expected, str) else show(expected))
    for number, (one, other) in enumerate(zip(got, wanted, strict=False), 1):
        if one != other:
            return f"line {number}: {_instead(show(other, _SHOWN), one)}"
    if len(got) < len(wanted):
        return f"line {len(got) + 1}: expected {show(wanted[len(got)], _SHOWN)}, but the text ends before it"
    if len(got) > len(wanted):
        return f"line {len(wanted) + 1}: {_instead('the end of the text', got[len(wanted)])}"
    return None


def _lines(text: str) -> list[str]:
    text = text.replace("\r\n", "\n").replace("\r", "\n").rstrip()
    return [line.rstrip() for line in text.split("\n")] if text else []


def _contains(actual: object, expected: object, same: Same) -> str | None:
    if isinstance(actual, str):
        found = (expected if isinstance(expected, str) else show(expected)) in actual
    elif isinstance(actual, bytes | bytearray):
        found = isinstance(expected, bytes | bytearray) and expected in actual
    else:
        members = list(actual) if isinstance(actual, dict | Yielded) else _members(actual) or []
        found = any(same(member, expected) for member in _distinct(members))
    return None if found else _instead(f"something that contains {show(expected, _SHOWN)}", actual)


def _set_eq(actual: object, expected: object, same: Same) -> str | None:
    got, wanted = _members(actual), _members(expected)
    wish = f"the elements {show(expected, _SHOWN)} in any order"
    if got is None or wanted is None:
        return _instead(wish, actual)
    got = _distinct(got)
    among_got, among_wanted = _Pool(got), _Pool(wanted)
    for member in wanted:
        if among_got.find(member, same) is None:
            return f"{_instead(wish, actual)}, which lacks {show(member, _SHOWN)}"
    for member in got:
        if among_wanted.find(member, lambda candidate, own: same(own, candidate)) is None:
            return f"{_instead(wish, actual)}, which also has {show(member, _SHOWN)}"
    return None


def _sorted(actual: object, expected: object, same: Same) -> str | None:
    got = None if isinstance(actual, set | frozenset) else _sequence(actual)
    if got is None:
        return _instead("a sorted list", actual)
    try:
        if not (can_order(got) and is_ascending(got)):
            return _instead("a list in ascending order", actual)
    except Exception:
        return _instead("a sorted list of values that can be compared with each other", actual)
    if expected is MISSING or _is_permutation(got, _sequence(expected), same):
        return None
    return _instead(f"the elements of {show(expected, _SHOWN)} in ascending order", actual)


def _is_permutation(got: list[Any], wanted: list[Any] | None, same: Same) -> bool:
    if wanted is None or len(got) != len(wanted):
        return False
    pool = _Pool(got)
    return all(pool.take(member, same) for member in wanted)


def _sequence(value: object) -> list[Any] | None:
    return list(value) if isinstance(value, str) else _members(value)


def _members(value: Any) -> list[Any] | None:
    if isinstance(value, Yielded) and not value.complete:
        return None
    if shapes.is_a(value, "numpy", "ndarray"):
        return None if value.ndim == 0 or len(value) > value.size else list(map(shapes.unboxed, value))
    if isinstance(value, list | tuple | set | frozenset | deque) or shapes.is_a(value, "pandas", "Series"):
        return list(value)
    return None


def _distinct(members: list[Any]) -> list[Any]:
    """Without repeats of the very same object, each of which would cost a whole comparison."""
    return list({id(member): member for member in members}.values())


class _Pool:
    """Finds equal members quickly, by trying those that look alike first."""

    def __init__(self, members: list[Any]) -> None:
        self._counts = Counter(map(id, members))
        self._all = {id(member): member for member in members}
        self._looks = {key: _look(member) for key, member in self._all.items()}
        self._alike: dict[Hashable, dict[int, Any]] = {}
        for key, look in self._looks.items():
            self._alike.setdefault(look, {})[key] = self._all[key]

    def find(self, wanted: object, same: Same) -> int | None:
        for candidates in (self._alike.get(_look(wanted), {}), self._all):
            for key, candidate in reversed(candidates.items()):
                if same(candidate, wanted):
                    return key
        return None

    def take(self, wanted: object, same: Same) -> bool:
        key = self.find(wanted, same)
        if key is not None:
            self._counts[key] -= 1
            if not self._counts[key]:
                del self._all[key], self._alike[self._looks[key]][key]
        return key is not None


def _look(value: Any, depth: int = 2) -> Hashable:
    """Usually the same for equal values, and different for others."""
    value = shapes.unboxed(value)
    if isinstance(value, str | bytes | int | float):
        return value if value == value else None
    if depth and isinstance(value, set | frozenset):
        value = sorted_if_possible(value) if len(value) <= 32 else None
    if depth and isinstance(value, list | tuple):
        return tuple(_look(part, depth - 1) for part in value[:32])
    if depth and isinstance(value, dict):
        return frozenset(_look(part, depth - 1) for part in islice(value.values(), 32))
    if depth and (attributes := shapes.fields(value)):
        return _look(attributes, depth)
    return None


_CHECKERS = {"exact": _exact, "text": _text, "contains": _contains, "set_eq": _set_eq, "sorted": _sorted}
