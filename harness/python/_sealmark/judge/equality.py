"""Compares a student's value with a teacher's, part by part.

The walk keeps its own stack, and takes a pair that it has met before as equal. So depth, cycles and shared parts
cost no more than the values' size.
"""

from collections import Counter, OrderedDict, deque
from collections.abc import Collection, Iterable, Iterator
from itertools import pairwise
from numbers import Number
from typing import Any

from ..wire import Snapshot, Yielded
from . import shapes
from .show import show

Pairs = Iterable[tuple[Any, Any]]

_EXACT = frozenset({int, str, bytes, type(None)})
_SCALARS = _EXACT | {float, bool, complex}
# Comparing a Decimal with an integer takes time quadratic in the integer's length.
_MAX_MIXED_BITS = 100_000
# Pairing members that have no usable hash is a search, and a cyclic value can make it exponential.
_MAX_WRONG_GUESSES = 300_000
_MAX_REVISITED_PARTS = 300_000


class _TooHard(Exception):
    pass


class Equality:
    """One comparison. With `toml`, by the rules of `expect`, and otherwise by Python's."""

    def __init__(self, toml: bool, tolerance: float | None = None) -> None:
        self._toml = toml
        self._tolerance = tolerance
        # Holds the values too, so that no id is used again.
        self._assumed: dict[tuple[int, int], object] = {}
        self._failing_classes: set[type] = set()
        self._wrong_guesses = 0

    def holds(self, actual: object, expected: object) -> bool:
        try:
            return self._walk(actual, expected)
        except Exception:
            # A value that cannot be compared is not the expected one.
            return False

    def _walk(self, actual: object, expected: object) -> bool:
        stack: list[Iterator[tuple[Any, Any]]] = [iter([(actual, expected)])]
        while stack:
            for one, other in stack[-1]:
                if type(one) in _SCALARS and type(other) in _SCALARS:
                    if not self._scalars(one, other):
                        return False
                elif one is not other and (id(one), id(other)) not in self._assumed:
                    self._assumed[id(one), id(other)] = (one, other)
                    parts = self._parts(shapes.unboxed(one), shapes.unboxed(other))
                    if parts is False:
                        return False
                    if parts is not True:
                        stack.append(iter(parts))
                        break
            else:
                stack.pop()
        return True

    def _parts(self, actual: Any, expected: Any) -> bool | Pairs:
        """The answer, or the pairs that it depends on."""
        if any(isinstance(value, Yielded) and not value.complete for value in (actual, expected)):
            return False
        if shapes.is_table(actual) or shapes.is_table(expected):
            return self._tables(actual, expected)
        if isinstance(actual, Number) and isinstance(expected, Number):
            return not _slow_together((actual, expected)) and self._scalars(actual, expected)
        if isinstance(actual, dict) and isinstance(expected, dict):
            return self._dicts(actual, expected)
        if isinstance(actual, set | frozenset) and isinstance(expected, set | frozenset):
            return self._sets(actual, expected)
        if self._toml and isinstance(expected, list | tuple):
            if isinstance(actual, set | frozenset):
                return self._set_as_list(actual, expected)
            if isinstance(actual, list | tuple | deque):
                return self._sequences(actual, expected)
        if any(isinstance(actual, kind) and isinstance(expected, kind) for kind in (list, tuple, deque)):
            return self._sequences(actual, expected)
        return self._objects(actual, expected)

    def _scalars(self, actual: Any, expected: Any) -> bool:
        one_is_bool = (type(actual) is bool) != (type(expected) is bool)
        if one_is_bool and self._toml:
            return False
        if actual == expected or (actual != actual and expected != expected):
            return True
        if self._tolerance is None or one_is_bool or not (isinstance(actual, Number) and isinstance(expected, Number)):
            return False
        one: Any = actual
        other: Any = expected
        # The slack keeps a difference of exactly the tolerance, such as 1.01 from 1.0, inside it.
        bound = self._tolerance * (1 + 1e-9)
        if isinstance(one, int) and isinstance(other, int):
            return abs(one - other) <= bound
        return abs(complex(one) - complex(other)) <= bound

    def _sequences(self, actual: Collection[Any], expected: Collection[Any]) -> bool | Pairs:
        if len(actual) != len(expected):
            return False
        if len(actual) > 8:
            kinds = {*map(type, actual), *map(type, expected)}
            if kinds <= _SCALARS and not (self._toml and bool in kinds) and list(actual) == list(expected):
                return True
        return zip(actual, expected, strict=True)

    def _dicts(self, actual: dict[Any, Any], expected: dict[Any, Any]) -> bool | Pairs:
        if self._toml:
            if len(actual) != len(expected):
                return False
            # Keys that collide as text leave fewer than the expected ones.
            actual = {_as_text(key): value for key, value in actual.items()}
            expected = {_as_text(key): value for key, value in expected.items()}
        elif isinstance(actual, OrderedDict) and isinstance(expected, OrderedDict):
            return self._sequences(actual.items(), expected.items())
        elif isinstance(actual, Counter) and isinstance(expected, Counter):
            actual, expected = _counted(actual), _counted(expected)
        if len(actual) != len(expected):
            return False
        if _hashed_by_value(expected):
            return all(key in actual for key in expected) and ((actual[key], expected[key]) for key in expected)
        return self._in_any_order(list(actual.items()), list(expected.items()))

    def _sets(self, actual: Collection[Any], expected: Collection[Any]) -> bool:
        if len(actual) != len(expected):
            return False
        if _hashed_by_value(expected):
            if actual == expected:
                return True
            if self._tolerance is None:
                return False
            actual, expected = sorted_if_possible(actual) or actual, sorted_if_possible(expected) or expected
        return self._in_any_order(list(actual), expected)

    def _set_as_list(self, actual: Collection[Any], expected: Collection[Any]) -> bool | Pairs:
        if len(actual) != len(expected):
            return False
        ordered = sorted_if_possible(actual)
        return self._in_any_order(list(actual), expected) if ordered is None else self._sequences(ordered, expected)

    def _in_any_order(self, unpaired: list[Any], expected: Iterable[Any]) -> bool:
        unpaired.reverse()
        for wanted in expected:
            for index in reversed(range(len(unpaired))):
                if self._guess(unpaired[index], wanted):
                    del unpaired[index]
                    break
            else:
                return False
        return True

    def _guess(self, actual: object, expected: object) -> bool:
        """Compares, and takes back what a failed comparison assumed."""
        before = len(self._assumed)
        if self._walk(actual, expected):
            return True
        while len(self._assumed) > before:
            self._assumed.popitem()
        self._wrong_guesses += 1
        if self._wrong_guesses > _MAX_WRONG_GUESSES:
            raise _TooHard
        return False

    def _tables(self, actual: Any, expected: Any) -> bool | Pairs:
        kinds = [[shapes.is_a(value, *kind) for kind in _TABLES] for value in (actual, expected)]
        if kinds[0] != kinds[1]:
            if shapes.is_table(actual):
                plain = _like(actual, expected)
                return plain is not None and [(plain, expected)]
            plain = _like(expected, actual) if shapes.is_a(expected, "numpy", "ndarray") else None
            return plain is not None and [(actual, plain)]
        is_array, is_series, _ = kinds[0]
        if actual.shape != expected.shape:
            return False
        if is_array:
            return self._sequences(shapes.elements(actual), shapes.elements(expected))
        if is_series:
            return [(list(actual.index), list(expected.index)), (_cells(actual), _cells(expected))]
        return [
            (list(actual.columns), list(expected.columns)),
            (list(actual.index), list(expected.index)),
            (list(map(_cells, shapes.columns(actual))), list(map(_cells, shapes.columns(expected)))),
        ]

    def _objects(self, actual: Any, expected: Any) -> bool | Pairs:
        kind = type(expected)
        alike = type(actual) is kind and shapes.type_name(actual) == shapes.type_name(expected)
        wanted = shapes.fields(expected) if alike else None
        has_own_eq = kind is not Snapshot and _defines(expected, "__eq__")
        if wanted is None or (has_own_eq and kind not in self._failing_classes):
            try:
                return shapes.unboxed(expected == actual) is True
            except Exception:
                # Such as a dataclass's own comparison, on a long linked list.
                self._failing_classes.add(kind)
        return wanted is not None and [(shapes.fields(actual), wanted)]


_TABLES = [("numpy", "ndarray"), ("pandas", "Series"), ("pandas", "DataFrame")]


def _like(table: Any, model: Any) -> Any:
    """One level of an array, Series or DataFrame in the plain form that `model` has, or None."""
    is_frame = shapes.is_a(table, "pandas", "DataFrame")
    if isinstance(model, dict) and is_frame:
        return _keyed(table.columns, shapes.columns(table))
    if isinstance(model, dict) and shapes.is_a(table, "pandas", "Series"):
        return _keyed(table.index, _cells(table))
    # The length comes first: an array with no columns can have any number of rows.
    if not (isinstance(model, list | tuple) or shapes.is_a(model, "numpy", "ndarray")) or len(table) != len(model):
        return None
    if is_frame:
        rows = list(map(list, zip(*map(_cells, shapes.columns(table)), strict=True)))
        if len(model) and isinstance(model[0], dict):
            rows = [_keyed(table.columns, row) for row in rows]
    elif table.ndim > 1:
        rows = list(table)
    else:
        rows = _cells(table) if shapes.is_a(table, "pandas", "Series") else shapes.elements(table)
    return tuple(rows) if isinstance(model, tuple) else rows


def _keyed(keys: Collection[Any], values: list[Any]) -> Any:
    keyed = dict(zip(keys, values, strict=True))
    return keyed if len(keyed) == len(keys) else None


def _cells(series: Any) -> list[Any]:
    """The values, with NaN for each of the ways in which pandas marks a missing one."""
    return [float("nan") if missing else cell for cell, missing in zip(series, series.isna(), strict=True)]


def _defines(value: object, method: str) -> bool:
    return getattr(type(value), method) is not getattr(object, method)


def _counted(counter: dict[Any, Any]) -> dict[Any, Any]:
    return {key: count for key, count in counter.items() if not (type(count) is int and count == 0)}


def _as_text(key: Any) -> str:
    if isinstance(key, str):
        return key
    by_name = type(key).__module__ in ("datetime", "decimal", "fractions", "pandas._libs.tslibs.timestamps")
    return str(key) if by_name else show(key)


def _hashed_by_value(members: Iterable[Any]) -> bool:
    """Whether looking these up by hash finds what this module calls equal. NaN and most objects hash by identity."""
    pending = list(members)
    if set(map(type, pending)) <= _EXACT:
        return True
    while pending:
        member = pending.pop()
        if isinstance(member, tuple | frozenset):
            pending.extend(member)
        elif isinstance(member, Snapshot) or not (member is None or _defines(member, "__hash__")):
            return False
        elif isinstance(member, float) and member != member:
            return False
    return True


def _slow_together(numbers: Collection[Any]) -> bool:
    if not any(shapes.is_a(number, "decimal", "Decimal") for number in numbers):
        return False
    parts = (getattr(number, part, 0) for number in numbers for part in ("numerator", "denominator"))
    return any(isinstance(part, int) and part.bit_length() > _MAX_MIXED_BITS for part in parts)


def can_order(values: Collection[Any]) -> bool:
    """Whether `<` between these ends soon. It follows every path through shared parts, of which there can be 2**n."""
    if set(map(type, values)) <= _SCALARS:
        return True
    pending, leaves, seen = list(values), [], set()
    allowance = _MAX_REVISITED_PARTS + 8 * len(values)
    while pending:
        value = pending.pop()
        if isinstance(value, list | tuple | deque | set | frozenset | dict):
            inner = value.values() if isinstance(value, dict) else value
        elif _defines(value, "__lt__") and (found := shapes.fields(value)) is not None:
            inner = found.values()
        else:
            leaves.append(value)
            continue
        allowance -= len(inner) if id(value) in seen else 0
        if allowance < 0:
            return False
        seen.add(id(value))
        pending.extend(inner)
    return not _slow_together([leaf for leaf in leaves if isinstance(leaf, Number)])


def is_ascending(values: Iterable[Any]) -> bool:
    """Needs only `<` and `==`, and is false around a NaN."""
    return all(one < other or one == other for one, other in pairwise(values))


def sorted_if_possible(values: Collection[Any]) -> list[Any] | None:
    """The values in order, or None if they have no single order."""
    try:
        ordered = sorted(values) if can_order(values) else None
        return ordered if ordered is not None and is_ascending(ordered) else None
    except Exception:
        return None
