from collections import deque, namedtuple
from datetime import date
from decimal import Decimal
from fractions import Fraction

import pytest
from _sealmark.judge.show import cut, show


@pytest.mark.parametrize(
    "value",
    [
        [None, True, 1.5, -3, "it's\n", b"\xff", 2j, "é\ud800"],
        {"a": (1,), (): {1, 2}, 3: [set(), frozenset({1}), {}]},
        [deque([1]), range(3, 9), Fraction(1, 3), Decimal("1.10"), date(2026, 1, 2), ValueError("x")],
        namedtuple("Point", "x y")(1, [[]] * 2),
    ],
)
def test_plain_values_look_as_in_python(value):
    assert show(value) == repr(value)


def test_no_value_makes_it_long_or_slow():
    deep = wide = []
    for _ in range(100_000):
        deep = [deep]
    for _ in range(200):
        wide = (wide, wide)
    for value in (deep, wide, "x" * 10**7, list(range(10**5))):
        assert len(show(value, 100)) == 103
    assert show([1 << 10**7]) == "[<an integer of about 3,010,300 digits>]"


def test_an_object_shows_its_attributes_without_running_its_code():
    class Node:
        __slots__ = ("following", "unset", "value")

        def __repr__(self):
            raise SystemExit

    node = Node()
    node.value, node.following = 1, node
    assert show(node) == "Node(following=..., value=1)"


def test_arrays_and_frames():
    import numpy as np
    import pandas as pd

    assert show(np.array([[1, 2], [3, 4]])) == "array([[1, 2], [3, 4]])"
    assert len(show(np.empty((10**12, 0)), 50)) == 53
    assert show(pd.Series([1.5], index=["a"])) == "Series([1.5], index=['a'])"
    assert show(pd.DataFrame({"a": [1, 2]})) == "DataFrame({'a': [1, 2]})"


def test_cut_keeps_whole_characters_and_counts_the_rest():
    assert cut("short") == "short"
    assert cut("ééé".encode(), 2) == "éé... (1 more character)"
    assert cut(b"a\xff" + b"b" * 2000, 3) == "a\\xffb... (1,999 more characters)"
    assert cut("\ud800") == "\\ud800"
