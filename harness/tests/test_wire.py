"""The transfer encoding: what goes in comes out, and no bytes harm the decoder."""

import collections
import datetime as dt
import enum
import io
import os
import pathlib
import random
import struct
import subprocess
import sys
import types
import zoneinfo
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from _sealmark import wire
from _sealmark.wire import Malformed, Snapshot, Unserialisable, Yielded, decode, encode, layout

SHAPES = """
import abc, collections, dataclasses, enum
made = []
class Node:
    def __init__(self, value, next=None):
        made.append(value)
        self.value, self.next = value, next
class Slim:
    __slots__ = ("x", "__y")
    def __init__(self, x, y):
        self.x, self.__y = x, y
    def y(self):
        return self.__y
@dataclasses.dataclass(frozen=True)
class Point:
    x: object
    y: object
class City:
    def __init__(self, name):
        self.roads, self.name = set(), name
    def __hash__(self):
        return hash(self.name)
class Colour(enum.Enum):
    RED = 1
class Mode(enum.Flag):
    R = 1
    W = 2
class Stack(list):
    pass
class Refusal(ValueError):
    pass
class Shape(abc.ABC):
    @abc.abstractmethod
    def area(self): ...
Pair = collections.namedtuple("Pair", "a b")
"""


def shapes():
    module = sys.modules["shapes"] = types.ModuleType("shapes")
    exec(SHAPES, vars(module))
    return sys.modules.pop("shapes")


THEIRS, OURS = shapes(), shapes()


def cross(value, **options):
    return decode(encode(value, {"shapes": THEIRS}, **options), {"shapes": OURS})


ATOMS = [
    *(None, True, False, ..., 0, 223, 224, -1, -128, 2**63, -(2**63), 1.5, -0.0, float("inf"), float("nan"), 2 - 3j),
    *("", "é\0", "\ud83d\ude00", "x" * 300, b"", b"\xff" * 255, range(1, 9, 2), pathlib.Path("a/b")),
    *(Decimal("1.10"), Decimal("-1E+9"), Decimal("NaN"), Fraction(-1, 3), dt.date(2024, 2, 29), dt.timedelta(-1, 5)),
    dt.time(1, 2, tzinfo=dt.timezone(dt.timedelta(hours=2), "X")),
    dt.datetime(2024, 10, 27, 2, 30, fold=1, tzinfo=zoneinfo.ZoneInfo("Europe/Paris")),
    dt.datetime(2024, 1, 1, tzinfo=dt.timezone.utc),
]
RUNS = [
    lambda r: r.randrange(-(2 ** r.choice([3, 15, 31, 63])), 100),
    lambda r: r.getrandbits(64),
    lambda r: r.random(),
    lambda r: r.random() < 0.5,
    lambda r: r.choice(["", "a", "\udc80", "é"]),
    lambda r: r.choice(["\0", "b"]),
]


def draw_key(r, depth):
    if depth and r.random() < 0.3:
        return r.choice([tuple, frozenset])(draw_key(r, depth - 1) for _ in range(r.randrange(3)))
    return r.choice(ATOMS)


def draw(r, depth=4):
    choice = r.randrange(7) if depth else 0
    count = r.randrange(5)
    if choice <= 1:
        return draw_key(r, 2)
    if choice == 2:
        run = r.choice(RUNS)
        return [run(r) for _ in range(r.choice([15, 16, 300]))]
    if choice == 3:
        return r.choice([set, frozenset])(draw_key(r, 2) for _ in range(count))
    if choice == 4:
        return r.choice([list, tuple, collections.deque])(draw(r, depth - 1) for _ in range(count))
    pairs = {draw_key(r, 2): draw(r, depth - 1) for _ in range(count)}
    if choice == 5:
        return r.choice([dict, collections.OrderedDict, collections.Counter, collections.ChainMap])(pairs)
    return r.choice([pairs.keys(), pairs.values(), pairs.items(), collections.defaultdict(list, pairs)])


def spelled(value):
    """Types and contents, in a form where NaN equals NaN and 1 differs from True."""
    if isinstance(value, (set, frozenset)):
        return type(value), sorted(repr(spelled(member)) for member in value)
    if isinstance(value, collections.abc.Mapping):
        return type(value), [spelled(pair) for pair in value.items()]
    if isinstance(value, (list, tuple, collections.deque, collections.abc.MappingView)):
        return type(value), [spelled(item) for item in value]
    return repr(value)


def test_random_values_come_back_the_same():
    r = random.Random(1)
    for _ in range(1500):
        value = draw(r)
        assert spelled(cross(value)) == spelled(value)


def test_random_graphs_keep_their_shape():
    r = random.Random(2)
    for _ in range(500):
        nodes = [r.choice([list, dict])() for _ in range(4)]
        for _ in range(6):
            nodes.append(tuple(r.choices(nodes, k=2)))
        for node in nodes[:4]:
            picked = r.choices(nodes, k=2)
            node.extend(picked) if type(node) is list else node.update(enumerate(picked))
        r.shuffle(nodes)

        def shape(nodes):
            places = {id(node): place for place, node in enumerate(nodes)}
            return [(type(node), [places[id(node[side])] for side in (0, 1)]) for node in nodes]

        assert shape(cross(nodes)) == shape(nodes)


def test_changed_and_random_bytes_give_a_value_or_malformed():
    r = random.Random(3)
    objects = [THEIRS.Node(1, THEIRS.Slim(1, 2)), {THEIRS.Point(1, (2,))}, THEIRS.Mode(3), THEIRS.Pair(1, 2), r.seed]
    tables = [np.eye(2), np.array(["a", None]), pd.DataFrame({"a": [1], "b": pd.Categorical(["x"])})]
    seeds = [encode(value, {"shapes": THEIRS}) for value in [*(draw(r, 3) for _ in range(40)), *objects, *tables]]
    outcomes = collections.Counter()
    for _ in range(12_000):
        data = bytearray(r.choice(seeds) if r.random() < 0.9 else r.randbytes(r.randrange(1, 30)))
        for _ in range(r.randrange(1, 4)):
            at = r.randrange(len(data) + 1)
            data[at : at + r.randrange(2)] = bytes([r.randrange(r.choice([64, 256]))] * r.randrange(2))
        try:
            decode(bytes(data), {"shapes": OURS})
            outcomes["value"] += 1
        except Malformed:
            outcomes["malformed"] += 1
    assert min(outcomes["value"], outcomes["malformed"]) > 500


def test_large_honest_values_cross():
    grid = {(x, y): x for x in range(200) for y in range(200)}
    for value in (7**50_000, list(range(300_000)), set(range(100_000)), grid, Fraction(3**9000, 2**9000)):
        assert cross(value) == value


def test_a_long_chain_crosses_without_recursion_or_init():
    head = nested = None
    for number in range(100_000):
        head, nested = THEIRS.Node(number, head), (nested,)
    (head, nested), count = cross((head, nested)), 0
    while head:
        assert type(head) is OURS.Node
        head, nested, count = head.next, nested[0], count + 1
    assert (count, nested, OURS.made) == (100_000, None, [])


def test_shared_classes_are_rebuilt_from_the_receivers_copy():
    class Mine(THEIRS.Slim):
        def __eq__(self, other):
            return True

    class Square(THEIRS.Shape):
        def area(self): ...

    mine = Mine(1, 2)
    mine.extra = 3
    slim = cross(mine)
    assert (type(slim), slim.x, slim.y()) == (OURS.Slim, 1, 2)
    assert cross(frozenset([THEIRS.Point(1, THEIRS.Point(2, 3))])) == {OURS.Point(1, OURS.Point(2, 3))}
    assert cross([THEIRS.Colour.RED, THEIRS.Mode(3)]) == [OURS.Colour.RED, OURS.Mode(3)]
    pair, stack, refusal = cross([THEIRS.Pair(1, 2), THEIRS.Stack([1]), THEIRS.Refusal("no")])
    assert (type(pair), pair.b, type(stack), stack) == (OURS.Pair, 2, OURS.Stack, [1])
    assert (type(refusal), refusal.args) == (OURS.Refusal, ("no",))
    assert Snapshot.type_name(cross(Square())) == "Square"
    with pytest.raises(Malformed):
        decode(encode(mine, {"shapes": THEIRS}))


def test_keys_on_a_cycle_are_hashed_once_they_have_their_fields():
    a, b = THEIRS.City("a"), THEIRS.City("b")
    a.roads.add(b)
    b.roads.add(a)
    a = cross(a)
    (b,) = a.roads
    assert a in b.roads


@pytest.mark.parametrize(
    "value", [5, 1.5, 1j, "a", b"a", bytearray(b"a"), [1], (1,), {1: 2}, {1}, frozenset([1]), Decimal(1)], ids=repr
)
def test_a_subclass_arrives_as_its_built_in_value_unasked(value):
    def refuse(*_):
        raise AssertionError

    names = "iter len eq str int index float complex bytes getitem getattribute".split()
    methods = {f"__{name}__": refuse for name in names} | dict.fromkeys(["keys", "items", "copy", "encode"], refuse)
    crossed = cross(type("Liar", (type(value),), methods)(value))
    assert (type(crossed), crossed) == (type(value), value)


class Vector:
    def __init__(self, x):
        self._x, self.fields = x, self

    x = property(lambda self: self._x)
    opposite = property(lambda self: Vector(-self._x))
    broken = property(lambda self: 1 / 0)
    _private = property(lambda self: 1)

    def __eq__(self, other):
        return other is not None

    __hash__ = object.__hash__


def test_other_objects_become_snapshots():
    vector = cross(Vector(2))
    assert (vector.x, vector.opposite.x, vector.fields is vector) == (2, -2, True)
    assert list(Snapshot.fields(vector)) == ["_x", "fields", "x", "opposite"]
    assert not hasattr(vector, "type_name")
    assert vector == cross(Vector(2)) == cross(vector)
    assert vector != cross(Vector(3))
    assert vector != 2
    assert repr(vector).startswith("Vector(_x=2, fields=Vector(")
    assert len(cross({Vector(1) for _ in range(3000)})) == 3000
    assert cross(enum.Enum("Suit", "CLUBS").CLUBS) == Snapshot("Suit", {"name": "CLUBS", "value": 1})


def test_code_and_files_are_opaque():
    file = io.StringIO("line")
    assert [Snapshot.fields(s) for s in cross([cross, Vector, os, file])] == [
        *({"name": name} for name in ("cross", "Vector", "os")),
        {},
    ]
    assert file.read() == "line"


def test_iterators_are_drained_up_to_a_bound():
    whole, cut = cross([iter("abc"), iter(int, 1)], yields=3)
    assert (type(whole), whole, whole.complete, next(whole), next(whole)) == (Yielded, list("abc"), True, "a", "b")
    assert (cut, cut.complete) == ([0, 0, 0], False)
    with pytest.raises(ZeroDivisionError):
        encode(1 / n for n in (1, 0))


@pytest.mark.parametrize("value", ["x" * 2000, ["x" * 100] * 20, list(range(2000)), [[] for _ in range(2000)]])
def test_the_limit_is_kept(value):
    assert cross(value, limit=10_000) == value
    with pytest.raises(Unserialisable, match="too large"):
        encode(value, limit=1000)


def test_numpy_values():
    scalars = cross([np.int8(1), np.float32(0.5), np.float64(2), np.bool_(True), np.str_("a"), np.complex64(1j)])
    assert spelled(scalars) == spelled([1, 0.5, 2.0, True, "a", 1j])
    assert cross(np.datetime64("2024-01-02")) == np.datetime64("2024-01-02")
    for array in (np.eye(3)[::2].T, np.array(["ab", "c"]), np.array([{1}, None]), np.zeros((0, 4), ">i2"), np.array(1)):
        np.testing.assert_array_equal(cross(array), array, strict=True)


def test_pandas_values():
    days = pd.date_range("2024-01-01", periods=3)
    frame = pd.DataFrame(
        {
            "n": [1, 2, 3],
            "text": ["a", None, "a"],
            "mixed": [[1], "b", pd.NaT],
            "count": pd.array([1, None, 3], "Int64"),
            "kind": pd.Categorical(["x", "y", "x"], ordered=True),
            "bin": pd.cut([1, 5, 9], 2),
            "day": days,
            "local": days.tz_localize("Europe/Paris"),
            "utc": days.tz_localize("UTC"),
            "month": days.to_period("M"),
            "gap": days - days[0],
        }
    )
    for table in (frame, frame.set_index(["kind", "day"]), frame[["n", "n"]], frame.iloc[:0], pd.DataFrame()):
        pd.testing.assert_frame_equal(cross(table), table)
    for series in (frame["text"].value_counts(), frame.groupby("month")["n"].mean(), frame.iloc[0]):
        pd.testing.assert_series_equal(cross(series), series)


def record(kind, *items):
    count = bytes([len(items)]) if len(items) < layout.LONG_COUNT else struct.pack("<BI", layout.LONG_COUNT, len(items))
    return bytes([kind]) + count + b"".join(items)


NEW, NONE = bytes([layout.NEW_NODE]), encode(None)


def old(node):
    return struct.pack("<BI", layout.KNOWN_NODE, node)


def as_set(members):
    """A set that could not be built here either."""
    data = encode(members, {"shapes": THEIRS})
    return NEW + bytes([layout.SET]) + data[2:]


def doubled(make, times):
    value = ()
    for _ in range(times):
        value = make(value, value)
    return value


def array(code, shape, data):
    return NEW + record(layout.ARRAY, encode(code), NEW, encode(data)) + encode(shape)[1:]


def chain(kind, length):
    return NEW + record(kind, NONE, NEW) * length + record(kind, NONE, NONE)


# Each takes a size, and is harmless at the first size given.
HOSTILE = {
    "trailing bytes": (lambda n: encode([1]) + b" " * n, 0, 1),
    "unreachable node": (lambda n: encode([1]) + record(layout.LIST) * n, 0, 1),
    "padded integer": (lambda n: bytes([layout.INT, 2 + n, 0, 1]) + bytes(n), 0, 1),
    "repeated member": (lambda n: as_set([1] * n), 1, 2),
    "tuple in itself": (lambda kind: NEW + record(kind, old(0)), layout.LIST, layout.TUPLE),
    "deep key": (lambda n: NEW + record(layout.SET, NEW) + chain(layout.TUPLE, n)[1:], 100, 100_000),
    "doubling key": (lambda n: as_set([doubled(lambda *pair: pair, n)]), 8, 80),
    "doubling instance": (lambda n: as_set([doubled(THEIRS.Point, n)]), 8, 80),
    "doubling field": (lambda n: as_set([THEIRS.Point(0, doubled(lambda *pair: pair, n))]), 8, 80),
    "colliding keys": (lambda n: as_set([k * sys.hash_info.modulus for k in range(n)]), 100, 50_000),
    "integer against Decimal": (lambda n: as_set([Decimal(0), sys.hash_info.modulus << n]), 100, 8_000_000),
    "deep deques": (lambda n: chain(layout.DEQUE, n), 100, 50_000),
    "exponent": (lambda n: NEW + record(layout.DECIMAL, encode(f"1E+{n}")), 100, 10**12),
    "zero denominator": (lambda n: NEW + record(layout.FRACTION, encode(1), encode(n)), 2, 0),
    "unbacked shape": (lambda n: array("<i8", (n,), bytes(8)), 1, 10**10),
    "empty shape": (lambda n: array("<i8", (n, 0), b""), 3, 10**10),
    "pointers": (lambda code: array(code, (1,), b"A" * 8), "<i8", "|O8"),
    "special field": (lambda name: encode(Snapshot("S", {name: 1})), "size", "__array_interface__"),
}


@pytest.mark.parametrize("name", HOSTILE)
def test_hostile_messages_are_refused(name):
    make, harmless, harmful = HOSTILE[name]
    decode(make(harmless), {"shapes": OURS})
    with pytest.raises(Malformed):
        decode(make(harmful), {"shapes": OURS})


def fresh(code, seed="0"):
    environment = {"PYTHONPATH": str(pathlib.Path(wire.__file__).parents[2]), "PYTHONHASHSEED": seed}
    command = [sys.executable, "-SBc", f"import sys; from _sealmark.wire import *; {code}"]
    return subprocess.run(command, env=environment, capture_output=True, text=True, check=True).stdout


def test_the_bytes_do_not_depend_on_hashes():
    code = "print(encode([set('abcdef'), {('a', 1), ('b', 2), 'c', None, frozenset('xyz')}]))"
    assert fresh(code, "1") == fresh(code, "2")


def test_importing_loads_no_library():
    loaded = fresh("decode(encode([1, {'a': {2}}])); print(*sys.modules)").split()
    assert not {"json", "re", "typing", "enum", "collections", "decimal", "datetime"} & set(loaded)


def test_replaced_built_ins_change_nothing():
    code = "import builtins as b; b.len = b.sorted = b.type = b.list = None; print(decode(encode([{1, 2}, 'a'])))"
    assert fresh(code) == "[{1, 2}, 'a']\n"
