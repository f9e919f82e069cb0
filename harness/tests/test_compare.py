import random
from collections import Counter, OrderedDict, deque
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from fractions import Fraction

import pytest
from _sealmark.judge.compare import MISSING, builtin, equal, matches
from _sealmark.wire import Yielded

NAN = float("nan")


class Node:
    def __init__(self, value, following=None):
        self.value, self.following = value, following


@dataclass
class Link:
    value: int
    following: object = None


class Angle:
    def __init__(self, degrees):
        self.degrees = degrees

    def __eq__(self, other):
        return self.degrees % 360 == other.degrees % 360


def chain(make, length, last=0):
    head = make(last, None)
    for value in range(length):
        head = make(value, head)
    return head


def doubled(leaf, levels=200):
    for _ in range(levels):
        leaf = [leaf, leaf]
    return leaf


def yielded(items, complete):
    value = Yielded(items)
    value.complete = complete
    return value


def check(name, actual, expected=MISSING, tolerance=None):
    return builtin(name, actual, expected, tolerance, matches)


@pytest.mark.parametrize(
    ("actual", "expected", "verdict"),
    [
        (2.0, 2, True),
        (Fraction(4, 2), 2, True),
        (True, 1, False),
        ([0] * 20 + [1], [0] * 20 + [True], False),
        ("2", 2, False),
        (float("nan"), NAN, True),
        (NAN, 1.0, False),
        ((1, (2, 3)), [1, [2, 3]], True),
        ({3, 1, 2}, [1, 2, 3], True),
        ({3, 1, 2}, [3, 1, 2], False),
        ({1, "a"}, ["a", 1], True),
        ({frozenset({2}), frozenset({1})}, [[1], [2]], True),
        ({1: "a", (1, 2): "b", date(2026, 1, 2): "c"}, {"1": "a", "(1, 2)": "b", "2026-01-02": "c"}, True),
        ({1: "a", "1": "a"}, {"1": "a"}, False),
        ({1: "a", "1": "a"}, {"1": "a", "2": "a"}, False),
        ("ab", ["a", "b"], False),
        (yielded([1, 2], True), [1, 2], True),
        (yielded([1, 2], False), [1, 2], False),
        (Decimal("sNaN"), 1, False),
    ],
)
def test_the_rule_of_expect(actual, expected, verdict):
    assert matches(actual, expected) is verdict


def test_equal_agrees_with_python_on_plain_values():
    def value(draw, depth):
        if depth == 0 or draw.random() < 0.3:
            return draw.choice([0, 1, 1.0, True, "a", b"a", None, Decimal(1), Fraction(1), 1j])
        parts = [value(draw, depth - 1) for _ in range(draw.randrange(2))]
        keyed = dict(zip(draw.sample([1, "1", (1,)], len(parts)), parts, strict=True))
        return draw.choice([parts, tuple(parts), deque(parts), keyed, OrderedDict(keyed), set(keyed), frozenset(keyed)])

    draw = random.Random(1)
    pairs = [(value(draw, 2), value(draw, 2)) for _ in range(5000)]
    assert [equal(*pair) for pair in pairs] == [one == other for one, other in pairs]
    assert sum(one == other for one, other in pairs) > 100
    assert equal(Counter(a=1, b=0), Counter(a=1))
    assert not equal(OrderedDict(a=1, b=2), OrderedDict(b=2, a=1))


@pytest.mark.parametrize("make", [Node, Link, lambda value, rest: [value, rest]])
def test_deep_values_compare_to_their_last_part(make):
    assert equal(chain(make, 20_000), chain(make, 20_000))
    assert not equal(chain(make, 20_000, last=1), chain(make, 20_000))


def test_cycles_and_shared_parts_end():
    def ring(*values):
        nodes = [Node(value) for value in values]
        for node, following in zip(nodes, nodes[1:] + nodes[:1], strict=True):
            node.following = {following}
        return nodes[0]

    assert equal(ring(1, 2, 3), ring(1, 2, 3))
    assert not equal(ring(1, 2, 3), ring(1, 2, 4))
    assert equal(doubled(1), doubled(1)) and not equal(doubled(1), doubled(2))
    assert not equal(1 << 20_000_000, Decimal(1))


def test_a_teachers_own_eq_decides():
    assert equal([Angle(370)], [Angle(10)])
    assert not equal(Angle(11), Angle(10)) and not equal(10, Angle(10))


def test_arrays_and_frames_compare_whole():
    import numpy as np
    import pandas as pd

    grid = np.array([[1, 2], [3, NAN]])
    assert equal(grid, grid.copy()) and matches(grid, [[1, 2], [3, NAN]]) and equal([1, 2], np.array([1, 2]))
    assert not equal(grid, grid.ravel()) and not equal([np.array([1, 1])], [1]) and not equal(1, np.array([1]))
    assert not matches(np.empty((10**12, 0)), [[]])
    assert matches(np.int64(2), 2) and not matches(np.bool_(True), 1)
    frame = pd.DataFrame({"a": [1, 2], "b": ["x", None]})
    assert equal(frame, frame.copy()) and not equal(frame, frame.set_axis([5, 6])) and not equal(frame, frame[["a"]])
    assert matches(frame[:1], {"a": [1], "b": ["x"]}) and matches(frame[:1], [{"a": 1, "b": "x"}])
    assert matches(frame["a"], [1, 2]) and matches(frame["a"], {"0": 1, "1": 2}) and not equal(frame["a"], frame)
    assert builtin("approx", frame[["a"]] + 0.001, frame[["a"]], 0.01, equal) is None
    assert builtin("approx", grid + 0.1, grid, 0.01, equal) is not None
    assert check("sorted", np.array([1, 2]), [2, 1]) is None


def test_approx_reaches_into_containers():
    assert check("approx", {"a": (1.01, NAN), "b": {0.1 + 0.2}}, {"a": [1, NAN], "b": [0.3]}, 0.01) is None
    assert check("approx", 1.02, 1, 0.01) == "expected 1 within 0.01, got 1.02"
    for wrong in (NAN, float("inf"), True, "1", None, 10**400, [1]):
        assert check("approx", wrong, 1.0, 1e300) is not None
    assert check("approx", 10**30 + 1, 10**30) is not None


def test_set_eq_ignores_order_and_repeats():
    assert check("set_eq", [(2, 1), 3, 3.0], [3, [2, 1]]) is None
    assert check("set_eq", {1}, [1, 2]).endswith("which lacks 2")
    assert check("set_eq", [1, 2], [1]).endswith("which also has 2")
    assert check("set_eq", None, []) is not None
    assert check("set_eq", [(n, n) for n in range(3000)], [[n, n] for n in reversed(range(3000))]) is None


def test_sorted_needs_the_expected_elements_if_there_are_any():
    assert check("sorted", []) is None and check("sorted", (1, 1, 2), [1, 2, 1]) is None
    for wrong in ([], [1, 2, 2], [2, 1, 1], [1, NAN, 2], [1, "a", 2], {1, 2}, None):
        assert check("sorted", wrong, [1, 2, 1]) is not None
    assert check("sorted", [doubled(1), doubled(1)]) is not None


def test_text_and_contains():
    assert check("text", "a  \r\nb\n\n", "a\nb") is None
    assert check("text", "a\n b", "a\nb") == "line 2: expected 'b', got ' b'"
    assert "ends before" in check("text", "", "a") and "the end of the text" in check("text", "a\nb", "a")
    assert check("contains", "total: 42", 42) is None and check("contains", [(1, 2)], [1, 2]) is None
    assert check("contains", "abc", "d") is not None and check("contains", None, "None") is not None
