"""Compares a student's value with a teacher's, part by part.

The walk keeps its own stack, and takes a pair that it has met before as equal: if it is not, the first meeting will
find that out. So depth, cycles and shared parts cost no more than the values' size.
"""

from collections import Counter, OrderedDict, deque
from collections.abc import Collection, Iterable, Iterator
from numbers import Number
from typing import Any

from ..wire import Snapshot, Yielded
from . import introspect
from .introspect import array_elements, frame_columns, is_array, is_frame, is_series, is_table, series_cells, unboxed
from .ordering import SCALAR_TYPES, are_slow_to_compare, sorted_if_possible
from .show import show

Pair = tuple[Any, Any]
"""A part of the actual value, and the part of the expected value that it has to equal."""
Step = bool | Iterable[Pair]
"""What looking at one pair gives: the answer, or the pairs of parts that all have to be equal."""

# A lookup by hash finds exactly the equal ones among these. A float may be NaN.
_SAFE_KEY_TYPES = frozenset({int, str, bytes, type(None)})
# The modules whose values `str` writes as a teacher would in a key, such as 2026-01-02.
_MODULES_KEYED_BY_STR = ("datetime", "decimal", "fractions", "pandas._libs.tslibs.timestamps")
# Pairing members that have no usable hash is a search, and a cyclic value can make it exponential.
_MAX_WRONG_GUESSES = 300_000
# A longer sequence is worth first trying as a whole with `==`.
_SHORT_SEQUENCE = 8
# This keeps a difference of exactly the tolerance, such as 1.01 from 1.0, inside it despite rounding.
_TOLERANCE_SLACK = 1 + 1e-9


class _TooManyGuesses(Exception):
    pass


class Equality:
    """One comparison, in which numbers may differ by `tolerance`.

    With `toml`, the expected value was written in a spec, which has no tuples or sets and only text as keys. Then the
    rules are those of `compare.matches`. Otherwise they are those of `compare.equal`.
    """

    def __init__(self, toml: bool, tolerance: float | None = None) -> None:
        self._toml = toml
        self._tolerance = tolerance
        # The pairs met so far, by their ids. It holds the values too, so that no id is used again.
        self._assumed_equal: dict[tuple[int, int], Pair] = {}
        self._classes_whose_eq_failed: set[type] = set()
        self._wrong_guesses = 0

    def holds(self, actual: object, expected: object) -> bool:
        try:
            return self._walk(actual, expected)
        except Exception:
            # A value that cannot be compared is not the expected one.
            return False

    def _walk(self, whole_actual: object, whole_expected: object) -> bool:
        # For each pair of containers that is being compared, the pairs of parts that are left.
        stack: list[Iterator[Pair]] = [iter([(whole_actual, whole_expected)])]
        while stack:
            for actual, expected in stack[-1]:
                if type(actual) in SCALAR_TYPES and type(expected) in SCALAR_TYPES:
                    if not self._compare_scalars(actual, expected):
                        return False
                    continue
                ids = (id(actual), id(expected))
                if actual is expected or ids in self._assumed_equal:
                    continue
                self._assumed_equal[ids] = (actual, expected)
                step = self._compare(unboxed(actual), unboxed(expected))
                if step is False:
                    return False
                if step is not True:
                    stack.append(iter(step))
                    break
            else:
                stack.pop()
        return True

    def _compare(self, actual: object, expected: object) -> Step:
        if _is_cut_short(actual) or _is_cut_short(expected):
            return False
        if is_table(actual) or is_table(expected):
            return self._compare_tables(actual, expected)
        if isinstance(actual, Number) and isinstance(expected, Number):
            if are_slow_to_compare((actual, expected)):
                return False
            return self._compare_scalars(actual, expected)
        if isinstance(actual, dict) and isinstance(expected, dict):
            return self._compare_dicts(actual, expected)
        if isinstance(actual, set | frozenset) and isinstance(expected, set | frozenset):
            return self._compare_sets(actual, expected)
        if self._toml and isinstance(expected, list | tuple):
            if isinstance(actual, set | frozenset):
                return self._compare_set_with_list(actual, expected)
            if isinstance(actual, list | tuple | deque):
                return self._compare_sequences(actual, expected)
        for sequence_type in (list, tuple, deque):
            if isinstance(actual, sequence_type) and isinstance(expected, sequence_type):
                return self._compare_sequences(actual, expected)
        return self._compare_objects(actual, expected)

    def _compare_scalars(self, actual: Any, expected: Any) -> bool:
        only_one_is_bool = (type(actual) is bool) != (type(expected) is bool)
        if only_one_is_bool and self._toml:
            return False
        if actual == expected:
            return True
        both_are_nan = actual != actual and expected != expected
        if both_are_nan:
            return True
        if self._tolerance is None or only_one_is_bool:
            return False
        if isinstance(actual, Number) and isinstance(expected, Number):
            return _distance(actual, expected) <= self._tolerance * _TOLERANCE_SLACK
        return False

    def _compare_sequences(self, actual: Collection[object], expected: Collection[object]) -> Step:
        if len(actual) != len(expected):
            return False
        if len(actual) > _SHORT_SEQUENCE:
            # Python's `==` is much faster. Its "no" is not final, because of NaN and the tolerance.
            types = {*map(type, actual), *map(type, expected)}
            may_confuse_true_with_1 = self._toml and bool in types
            if types <= SCALAR_TYPES and not may_confuse_true_with_1 and list(actual) == list(expected):
                return True
        return zip(actual, expected, strict=True)

    def _compare_dicts(self, actual: dict[Any, Any], expected: dict[Any, Any]) -> Step:
        if self._toml:
            # Lengths are compared before and after, because two keys such as 1 and "1" become the same text.
            if len(actual) != len(expected):
                return False
            actual = {_key_as_text(key): value for key, value in actual.items()}
            expected = {_key_as_text(key): value for key, value in expected.items()}
        elif isinstance(actual, OrderedDict) and isinstance(expected, OrderedDict):
            return self._compare_sequences(actual.items(), expected.items())
        elif isinstance(actual, Counter) and isinstance(expected, Counter):
            actual = _without_zero_counts(actual)
            expected = _without_zero_counts(expected)

        if len(actual) != len(expected):
            return False
        if not _can_look_up_by_hash(expected):
            return self._compare_in_any_order(actual.items(), expected.items())
        if not all(key in actual for key in expected):
            return False
        return ((actual[key], expected[key]) for key in expected)

    def _compare_sets(self, actual: Collection[object], expected: Collection[object]) -> bool:
        if len(actual) != len(expected):
            return False
        if _can_look_up_by_hash(expected):
            if actual == expected:
                return True
            if self._tolerance is None:
                return False
            # In order, each member's first guess is the nearest one.
            actual = sorted_if_possible(actual) or actual
            expected = sorted_if_possible(expected) or expected
        return self._compare_in_any_order(actual, expected)

    def _compare_set_with_list(self, actual: Collection[object], expected: Collection[object]) -> Step:
        """A set counts as a sorted list. If its members have no order, any will do."""
        if len(actual) != len(expected):
            return False
        ordered = sorted_if_possible(actual)
        if ordered is None:
            return self._compare_in_any_order(actual, expected)
        return self._compare_sequences(ordered, expected)

    def _compare_in_any_order(self, actual: Iterable[object], expected: Iterable[object]) -> bool:
        """Pairs each expected member with the first equal one that is left. There must be as many of each."""
        # Reversed and searched from the end, so that where the orders agree, each deletion is of the last element.
        unpaired = list(actual)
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
        assumed_before = len(self._assumed_equal)
        if self._walk(actual, expected):
            return True
        while len(self._assumed_equal) > assumed_before:
            self._assumed_equal.popitem()
        self._wrong_guesses += 1
        if self._wrong_guesses > _MAX_WRONG_GUESSES:
            raise _TooManyGuesses
        return False

    def _compare_tables(self, actual: Any, expected: Any) -> Step:
        """At least one of the two is an array, a Series or a DataFrame."""
        if is_array(actual) and is_array(expected):
            if actual.shape != expected.shape:
                return False
            return self._compare_sequences(array_elements(actual), array_elements(expected))
        if (is_series(actual) and is_series(expected)) or (is_frame(actual) and is_frame(expected)):
            if actual.shape != expected.shape:
                return False
            return zip(_labels_and_cells(actual), _labels_and_cells(expected), strict=True)

        # They are of different types, so the table is put in the other's form.
        if is_table(actual):
            converted = _in_form_of(actual, model=expected)
            return False if converted is None else [(converted, expected)]
        if is_array(expected):
            converted = _in_form_of(expected, model=actual)
            return False if converted is None else [(actual, converted)]
        # An expected Series or DataFrame has labels, which a plain value lacks.
        return False

    def _compare_objects(self, actual: object, expected: object) -> Step:
        """Compares by attribute two objects of a class with no working `__eq__`, and all else by `==`."""
        cls = type(expected)
        same_class = type(actual) is cls and introspect.type_name(actual) == introspect.type_name(expected)
        expected_fields = introspect.fields(expected) if same_class else None
        # A snapshot's `==` knows nothing of this comparison's rules.
        has_own_eq = cls is not Snapshot and introspect.overrides(expected, "__eq__")
        if expected_fields is None or (has_own_eq and cls not in self._classes_whose_eq_failed):
            try:
                # The teacher's value is on the left, so that its `__eq__` is asked first.
                return unboxed(expected == actual) is True
            except Exception:
                # Such as a dataclass's own comparison, on a long linked list.
                self._classes_whose_eq_failed.add(cls)
        if expected_fields is None:
            return False
        return [(introspect.fields(actual), expected_fields)]


def _is_cut_short(value: object) -> bool:
    """Whether it is only the start of what an iterator yields."""
    return isinstance(value, Yielded) and not value.complete


def _distance(first: Any, second: Any) -> float:
    # Large integers would lose their last digits as floats.
    if isinstance(first, int) and isinstance(second, int):
        return abs(first - second)
    # Every type of number converts to `complex`, even those that cannot be subtracted from each other.
    return abs(complex(first) - complex(second))


def _labels_and_cells(table: Any) -> list[list[Any]]:
    """All that counts in a Series or a DataFrame, as plain lists."""
    if is_series(table):
        return [list(table.index), series_cells(table)]
    cells = [series_cells(column) for column in frame_columns(table)]
    return [list(table.columns), list(table.index), cells]


def _in_form_of(table: Any, model: Any) -> object | None:
    """The outermost level of a table as a dict, list or tuple, whichever `model` is. None if it has no such form."""
    if isinstance(model, dict):
        if is_frame(table):
            return _by_label(table.columns, frame_columns(table))
        if is_series(table):
            return _by_label(table.index, series_cells(table))
        return None
    if not (isinstance(model, list | tuple) or is_array(model)):
        return None
    # The length comes first: an array with no columns can have any number of rows.
    if len(table) != len(model):
        return None

    rows: list[Any]
    if is_frame(table):
        columns = [series_cells(column) for column in frame_columns(table)]
        rows = [list(row) for row in zip(*columns, strict=True)]
        if len(model) > 0 and isinstance(model[0], dict):
            rows = [_by_label(table.columns, row) for row in rows]
    elif is_series(table):
        rows = series_cells(table)
    elif table.ndim > 1:
        rows = list(table)
    else:
        rows = array_elements(table)
    return tuple(rows) if isinstance(model, tuple) else rows


def _by_label(labels: Collection[object], values: list[Any]) -> dict[object, Any] | None:
    """None if a label repeats, as a dict would then lose a value."""
    labelled = dict(zip(labels, values, strict=True))
    return labelled if len(labelled) == len(labels) else None


def _without_zero_counts(counter: dict[Any, Any]) -> dict[Any, Any]:
    """To a Counter, a count of 0 is the same as a missing key."""
    return {key: count for key, count in counter.items() if not (type(count) is int and count == 0)}


def _key_as_text(key: object) -> str:
    if isinstance(key, str):
        return key
    if type(key).__module__ in _MODULES_KEYED_BY_STR:
        return str(key)
    return show(key)


def _can_look_up_by_hash(keys: Iterable[object]) -> bool:
    """Whether looking these up by hash finds what this module calls equal. NaN and most objects hash by identity."""
    pending = list(keys)
    if set(map(type, pending)) <= _SAFE_KEY_TYPES:
        return True
    while pending:
        key = pending.pop()
        if isinstance(key, tuple | frozenset):
            pending.extend(key)
        elif isinstance(key, Snapshot):
            return False
        elif key is not None and not introspect.overrides(key, "__hash__"):
            return False
        elif isinstance(key, float) and key != key:
            return False
    return True
