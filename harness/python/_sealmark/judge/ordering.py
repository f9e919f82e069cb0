"""Puts a student's values in order, where that can be done in reasonable time.

Python's `<` runs in C and cannot be interrupted, so values that would keep it busy are recognised beforehand.
"""

from collections import deque
from collections.abc import Collection, Iterable
from itertools import pairwise
from numbers import Number
from typing import Any

from . import introspect

SCALAR_TYPES = frozenset({int, float, bool, complex, str, bytes, type(None)})

# Comparing a Decimal with an integer takes time quadratic in the integer's length.
_MAX_BITS_BESIDE_DECIMAL = 100_000
# How many parts `<` may come to more than once: so many in all, and so many more for each value.
_MAX_REVISITS = 300_000
_MAX_REVISITS_PER_VALUE = 8


def are_slow_to_compare(numbers: Collection[object]) -> bool:
    """Whether there is both a Decimal and a huge integer or Fraction among these."""
    if not any(introspect.is_instance(number, "decimal", "Decimal") for number in numbers):
        return False
    for number in numbers:
        # An integer is its own numerator.
        for part_name in ("numerator", "denominator"):
            part = getattr(number, part_name, 0)
            if isinstance(part, int) and part.bit_length() > _MAX_BITS_BESIDE_DECIMAL:
                return True
    return False


def can_order(values: Collection[object]) -> bool:
    """Whether `<` between these ends soon. It follows every path through shared parts, of which there can be 2**n."""
    if set(map(type, values)) <= SCALAR_TYPES:
        return True
    pending = list(values)
    seen_ids: set[int] = set()
    numbers = []
    revisits_left = _MAX_REVISITS + _MAX_REVISITS_PER_VALUE * len(values)
    while pending:
        value = pending.pop()
        parts = _compared_parts(value)
        if parts is None:
            if isinstance(value, Number):
                numbers.append(value)
            continue
        if id(value) in seen_ids:
            revisits_left -= len(parts)
            if revisits_left < 0:
                return False
        seen_ids.add(id(value))
        pending.extend(parts)
    return not are_slow_to_compare(numbers)


def _compared_parts(value: object) -> Collection[object] | None:
    """What comparing the value may go on to compare, or None if it has no such parts."""
    if isinstance(value, dict):
        return value.values()
    if isinstance(value, list | tuple | deque | set | frozenset):
        return value
    if introspect.overrides(value, "__lt__"):
        fields = introspect.fields(value)
        if fields is not None:
            return fields.values()
    return None


def is_ascending(values: Iterable[Any]) -> bool:
    """Needs only `<` and `==`, and is false around a NaN."""
    return all(earlier < later or earlier == later for earlier, later in pairwise(values))


def sorted_if_possible(values: Collection[Any]) -> list[Any] | None:
    """The values in order, or None if they have no single order."""
    try:
        if not can_order(values):
            return None
        ordered = sorted(values)
        # `sorted` does not complain of a partial order, such as that of sets.
        return ordered if is_ascending(ordered) else None
    except Exception:  # They cannot be compared with each other.
        return None
