"""The two plain comparisons, and the built-in checkers that a spec can name: `approx`, `text`, `set_eq` and so on.

Each checker returns None if it accepts the actual value, and otherwise the message for the student.
"""

import re
from collections import Counter, deque
from collections.abc import Callable, Hashable
from itertools import islice, zip_longest
from typing import Any

from ..wire import Yielded
from . import introspect
from .equality import Equality
from .ordering import can_order, is_ascending, sorted_if_possible
from .show import show

Same = Callable[[object, object], bool]
"""`matches` or `equal`. It takes the actual value first."""

MISSING = object()
"""Stands for the expected value of a case that has none."""

DEFAULT_TOLERANCE = 1e-6
_MAX_SHOWN_CHARACTERS = 300
_NUMBER = r"[-+]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]+)?"
# How far into a value its fingerprint goes.
_FINGERPRINT_DEPTH = 2
_FINGERPRINT_PARTS = 32


def matches(actual: object, expected: object) -> bool:
    """The rule of `expect`: tuples count as lists, sets as sorted lists, dict keys as text. True is not 1."""
    return Equality(toml=True).holds(actual, expected)


def equal(actual: object, expected: object) -> bool:
    """Python's `==`, but arrays compare whole, NaN equals NaN, and objects with no `__eq__` compare by attribute."""
    return Equality(toml=False).holds(actual, expected)


def builtin(name: str, actual: object, expected: object, tolerance: float | None, same: Same) -> str | None:
    """Runs the built-in checker called `name`. Only `approx` and `tokens` use `tolerance`."""
    if name == "approx":
        return _check_approx(actual, expected, same, DEFAULT_TOLERANCE if tolerance is None else tolerance)
    if name == "tokens":
        return _check_tokens(actual, expected, tolerance)
    return _CHECKERS[name](actual, expected, same)


def _brief(value: object) -> str:
    return show(value, _MAX_SHOWN_CHARACTERS)


def _mismatch(wanted: str, actual: object) -> str:
    return f"expected {wanted}, got {_brief(actual)}"


def _as_text(expected: object) -> str:
    """A teacher may write 42 where the text "42" is meant."""
    return expected if isinstance(expected, str) else show(expected)


def _check_approx(actual: object, expected: object, same: Same, tolerance: float) -> str | None:
    if Equality(toml=same is matches, tolerance=tolerance).holds(actual, expected):
        return None
    return _mismatch(f"{_brief(expected)} within {tolerance:g}", actual)


def _check_exact(actual: object, expected: object, same: Same) -> str | None:
    if same(actual, expected):
        return None
    return _mismatch(_brief(expected), actual)


def _check_text(actual: object, expected: object, same: Same) -> str | None:
    """The same lines, apart from line endings and white space at the end of a line or of the text."""
    if not isinstance(actual, str):
        return _mismatch(f"the text {_brief(expected)}", actual)
    actual_lines = _trimmed_lines(actual)
    expected_lines = _trimmed_lines(_as_text(expected))
    common_length = min(len(actual_lines), len(expected_lines))
    for index in range(common_length):
        if actual_lines[index] != expected_lines[index]:
            return f"line {index + 1}: {_mismatch(_brief(expected_lines[index]), actual_lines[index])}"
    next_line = f"line {common_length + 1}"
    if len(expected_lines) > common_length:
        return f"{next_line}: expected {_brief(expected_lines[common_length])}, but the text ends before it"
    if len(actual_lines) > common_length:
        return f"{next_line}: {_mismatch('the end of the text', actual_lines[common_length])}"
    return None


def _trimmed_lines(text: str) -> list[str]:
    text = text.replace("\r\n", "\n").replace("\r", "\n").rstrip()
    if not text:
        return []
    return [line.rstrip() for line in text.split("\n")]


def _check_tokens(actual: object, expected: object, tolerance: float | None) -> str | None:
    """The same words, apart from the space between them and the case of their letters."""
    if not isinstance(actual, str):
        return _mismatch(f"the text {_brief(expected)}", actual)
    for number, (word, wanted) in enumerate(zip_longest(actual.split(), _as_text(expected).split()), 1):
        if word == wanted:
            continue
        if word is None:
            return f"word {number}: expected {_brief(wanted)}, but the text ends before it"
        if wanted is None:
            return f"word {number}: {_mismatch('the end of the text', word)}"
        if tolerance is not None and re.fullmatch(_NUMBER, wanted):
            if not (re.fullmatch(_NUMBER, word) and _is_near(float(word), float(wanted), tolerance)):
                return f"word {number}: {_mismatch(f'{wanted} within {tolerance:g}', word)}"
        elif word.lower() != wanted.lower():
            return f"word {number}: {_mismatch(_brief(wanted), word)}"
    return None


def _is_near(actual: float, expected: float, tolerance: float) -> bool:
    """The tolerance is absolute for a small number, and relative for a large one."""
    allowed = tolerance * max(1, abs(expected))
    # In binary, 0.31 - 0.3 is a little more than 0.01.
    return abs(actual - expected) <= allowed * (1 + 1e-9) < float("inf")


def _check_contains(actual: object, expected: object, same: Same) -> str | None:
    if isinstance(actual, str):
        found = _as_text(expected) in actual
    elif isinstance(actual, bytes | bytearray):
        found = isinstance(expected, bytes | bytearray) and expected in actual
    else:
        # A dict contains its keys. Even an iterator that was cut short contains what it did yield.
        members = list(actual) if isinstance(actual, dict | Yielded) else _members(actual)
        found = any(same(member, expected) for member in _distinct_objects(members or []))
    if found:
        return None
    return _mismatch(f"something that contains {_brief(expected)}", actual)


def _check_set_eq(actual: object, expected: object, same: Same) -> str | None:
    """The same members, in any order and with any repeats."""
    actual_members = _members(actual)
    expected_members = _members(expected)
    wanted = f"the elements {_brief(expected)} in any order"
    if actual_members is None or expected_members is None:
        return _mismatch(wanted, actual)
    actual_members = _distinct_objects(actual_members)

    actual_pool = _Pool(actual_members, same)
    for member in expected_members:
        if not actual_pool.contains(member):
            return f"{_mismatch(wanted, actual)}, which lacks {_brief(member)}"
    # `same` is not symmetric, and here it is the pool that holds the expected values.
    expected_pool = _Pool(expected_members, lambda pooled, sought: same(sought, pooled))
    for member in actual_members:
        if not expected_pool.contains(member):
            return f"{_mismatch(wanted, actual)}, which also has {_brief(member)}"
    return None


def _check_multiset_eq(actual: object, expected: object, same: Same) -> str | None:
    """The same members in any order, each as many times."""
    actual_members = _members(actual)
    expected_members = _members(expected)
    wanted = f"the elements {_brief(expected)} in any order"
    if actual_members is None or expected_members is None:
        return _mismatch(wanted, actual)
    if len(actual_members) != len(expected_members):
        return f"{_mismatch(wanted, actual)}, which has {len(actual_members)} in place of {len(expected_members)}"
    pool = _Pool(actual_members, same)
    for member in expected_members:
        if not pool.take(member):
            return f"{_mismatch(wanted, actual)}, which has too few of {_brief(member)}"
    return None


def _check_sorted(actual: object, expected: object, same: Same) -> str | None:
    """In ascending order, and with exactly the expected elements if the case has any."""
    elements = None if isinstance(actual, set | frozenset) else _members_or_characters(actual)
    if elements is None:
        return _mismatch("a sorted list", actual)
    try:
        if not (can_order(elements) and is_ascending(elements)):
            return _mismatch("a list in ascending order", actual)
    except Exception:
        return _mismatch("a sorted list of values that can be compared with each other", actual)
    if expected is MISSING or _is_permutation(elements, _members_or_characters(expected), same):
        return None
    return _mismatch(f"the elements of {_brief(expected)} in ascending order", actual)


_CHECKERS = {
    "exact": _check_exact,
    "text": _check_text,
    "contains": _check_contains,
    "set_eq": _check_set_eq,
    "multiset_eq": _check_multiset_eq,
    "sorted": _check_sorted,
}


def _is_permutation(actual: list[object], expected: list[object] | None, same: Same) -> bool:
    if expected is None or len(actual) != len(expected):
        return False
    pool = _Pool(actual, same)
    return all(pool.take(member) for member in expected)


def _members_or_characters(value: object) -> list[object] | None:
    return list(value) if isinstance(value, str) else _members(value)


def _members(value: Any) -> list[object] | None:
    """All the members of a list, a set or the like. None for any other value."""
    if isinstance(value, Yielded) and not value.complete:
        return None
    if introspect.is_array(value):
        # An array with no columns can have any number of rows, and no data behind them.
        if value.ndim == 0 or len(value) > value.size:
            return None
        return [introspect.unboxed(row) for row in value]
    if isinstance(value, list | tuple | set | frozenset | deque) or introspect.is_series(value):
        return list(value)
    return None


def _distinct_objects(members: list[object]) -> list[object]:
    """Without repeats of the very same object, each of which would cost a whole comparison."""
    return list({id(member): member for member in members}.values())


class _Pool:
    """Values among which to find equal ones. Members may be unhashable, so they are kept by `id`.

    Comparing each with each would take quadratic time, so those with the same fingerprint are tried first.
    """

    def __init__(self, members: list[object], is_match: Callable[[object, object], bool]) -> None:
        """`is_match` takes a member, and then the value that is sought."""
        self._is_match = is_match
        self._counts = Counter(map(id, members))
        self._members = {id(member): member for member in members}
        self._fingerprints: dict[int, Hashable] = {}
        self._members_by_fingerprint: dict[Hashable, dict[int, object]] = {}
        for identity, member in self._members.items():
            fingerprint = _fingerprint(member)
            self._fingerprints[identity] = fingerprint
            self._members_by_fingerprint.setdefault(fingerprint, {})[identity] = member

    def contains(self, sought: object) -> bool:
        return self._find(sought) is not None

    def take(self, sought: object) -> bool:
        """Removes one member that matches, and says whether there was one."""
        identity = self._find(sought)
        if identity is None:
            return False
        self._counts[identity] -= 1
        if self._counts[identity] == 0:
            del self._members[identity]
            del self._members_by_fingerprint[self._fingerprints[identity]][identity]
        return True

    def _find(self, sought: object) -> int | None:
        likely = self._members_by_fingerprint.get(_fingerprint(sought), {})
        for candidates in (likely, self._members):
            for identity, member in reversed(candidates.items()):
                if self._is_match(member, sought):
                    return identity
        return None


def _fingerprint(value: Any, depth: int = _FINGERPRINT_DEPTH) -> Hashable:
    """Usually the same for equal values, and different for others. A wrong one costs only time."""
    value = introspect.unboxed(value)
    if isinstance(value, str | bytes | int | float):
        is_nan = value != value
        return None if is_nan else value
    if depth == 0:
        return None
    if isinstance(value, set | frozenset):
        # A set may match a sorted list.
        value = sorted_if_possible(value) if len(value) <= _FINGERPRINT_PARTS else None
    if isinstance(value, list | tuple):
        return tuple(_fingerprint(part, depth - 1) for part in value[:_FINGERPRINT_PARTS])
    if isinstance(value, dict):
        # The keys are left out, as 1 may match "1".
        return frozenset(_fingerprint(part, depth - 1) for part in islice(value.values(), _FINGERPRINT_PARTS))
    fields = introspect.fields(value)
    if fields:
        return _fingerprint(fields, depth)
    return None
