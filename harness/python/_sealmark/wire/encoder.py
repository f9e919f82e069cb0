"""Writes a value as the bytes that `layout` defines.

It goes breadth first: mentioning a node queues it, and its record is written when its turn comes. So depth and cycles
need no recursion.
"""

from __future__ import annotations

from _struct import pack

from . import layout
from .describe import Describer
from .layout import (
    ATOM,
    BUILTINS,
    FIRST_KEY,
    KNOWN_NODE,
    LIST,
    LONG_COUNT,
    MIN_RUN,
    NEW_NODE,
    SMALL_INT,
    STR,
    TUPLE,
    Unserialisable,
)

__builtins__ = BUILTINS
TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence
    from types import ModuleType
    from typing import Any

    from .layout import Record

    # An object, its kind, its items and its property depth. A plain tuple, since there may be millions.
    Node = tuple[object, int, Sequence[Any], int]

_CONSTANT_TAGS_BY_ID = {id(value): tag for tag, value in enumerate(layout.CONSTANTS)}
_LARGEST_SMALL_INT = 255 - SMALL_INT
_SET_KINDS = (layout.SET, layout.FROZENSET)
# These arrive as a list, a dict or the like, even where the sender's object was of a hashable subclass.
_UNHASHABLE_KINDS = frozenset(range(layout.LIST, layout.YIELDED + 1))
# How far into a set's members to look, to put them in order.
_SORT_KEY_DEPTH = 4


def encode(
    value: object,
    shared: Mapping[str, ModuleType] = {},
    *,
    yields: int = 10_000,
    limit: int = layout.MAX_BYTES,
) -> bytes:
    """The message for `value`. Raises `Unserialisable` if it cannot cross, or would take more than `limit` bytes.

    `shared` holds this side's copy of each shared module. An iterator is drained of at most `yields` values.
    """
    return Encoder(shared, yields, limit).encode(value)


class Encoder(Describer):
    """Encodes one value. A subclass may override `describe`, `in_order` and `write_keys`."""

    def __init__(self, shared: Mapping[str, ModuleType], yields: int, limit: int) -> None:
        super().__init__(shared, yields)
        self.limit = limit
        self._output = bytearray()
        # The nodes mentioned so far. This keeps their objects alive, so that no `id` is used twice.
        self.nodes: list[Node] = []
        # Each object's position in `nodes`, by its `id`.
        self.indexes: dict[int, int] = {}
        # Objects that were described to sort a set, by `id`. Describing twice would drain an iterator twice.
        self._described_early: dict[int, tuple[object, Record]] = {}

    def encode(self, value: object) -> bytes:
        output = self._output
        self.write_items((value,))
        # Writing a node's items adds the nodes that they mention to the list that this loop is reading.
        for _, kind, items, property_depth in self.nodes:
            self._property_depth = property_depth
            # Either is a copy, because a property or an iterator may change a list while it is being written.
            items = self.in_order(items) if kind in _SET_KINDS else tuple(items)
            output.append(kind)
            self._write_count(len(items))
            if kind in FIRST_KEY:
                first_key = FIRST_KEY[kind]
                first_value = (first_key + len(items)) // 2
                self.write_items(items[:first_key])
                self.write_keys(items[first_key:first_value])
                self.write_items(items[first_value:])
            elif kind in _SET_KINDS:
                self.write_keys(items)
            else:
                self.write_items(items)
        return bytes(output)

    def describe(self, value: Any) -> Record:
        # A short cut for the commonest nodes.
        cls = type(value)
        if cls is list:
            return LIST, value
        if cls is tuple:
            return TUPLE, value
        return super().describe(value)

    def write_keys(self, keys: Sequence[Any]) -> None:
        """Writes items that the receiver will have to hash."""
        nodes_before = len(self.nodes)
        self.write_items(keys)
        for key, kind, _, _ in self.nodes[nodes_before:]:
            if kind in _UNHASHABLE_KINDS:
                raise Unserialisable(f"a {type(key).__name__} cannot be checked as a dict's key or a set's member")

    def write_items(self, items: Sequence[Any]) -> None:
        output = self._output
        if len(items) < MIN_RUN or not self._try_write_run(items):
            for item in items:
                # This loop is most of the encoder's time, so the commonest items skip `_try_write_atom`.
                cls = type(item)
                if cls is int and 0 <= item <= _LARGEST_SMALL_INT:
                    output.append(SMALL_INT + item)
                elif cls is list or cls is tuple or not self._try_write_atom(item):
                    self._write_reference(item)
        if len(output) > self.limit:
            raise self._too_large()

    def _try_write_atom(self, item: Any) -> bool:
        """Writes the item if it is an atom, and says whether it was."""
        cls = type(item)
        if cls is str:
            self._write_sized(STR, item.encode("utf-8", "surrogatepass"))
        elif cls is int:
            if 0 <= item <= _LARGEST_SMALL_INT:
                self._output.append(SMALL_INT + item)
            else:
                self._write_sized(layout.INT, item.to_bytes(item.bit_length() // 8 + 1, "little", signed=True))
        elif cls is float:
            self._output += pack("<Bd", layout.FLOAT, item)
        elif id(item) in _CONSTANT_TAGS_BY_ID:
            self._output.append(_CONSTANT_TAGS_BY_ID[id(item)])
        elif cls is bytes:
            self._write_sized(layout.BYTES, item)
        elif cls is complex:
            self._output += pack("<Bdd", layout.COMPLEX, item.real, item.imag)
        else:
            return False
        return True

    def _write_reference(self, item: object) -> None:
        """Mentions an object, and queues its record if this is the first mention."""
        identity = id(item)
        if identity in self.indexes:
            self._output += pack("<BI", KNOWN_NODE, self.indexes[identity])
            return
        if identity in self._described_early:
            _, (kind, items) = self._described_early[identity]
        else:
            kind, items = self.describe(item)
        if kind == ATOM:
            # Such as an instance of a subclass of `int`.
            self._try_write_atom(items[0])
            return
        if len(self.nodes) >= layout.MAX_NODES:
            raise Unserialisable(f"the value is too large to check: it holds more than {layout.MAX_NODES:,} objects")
        self.indexes[identity] = len(self.nodes)
        property_depth = self._property_depths.get(identity, self._property_depth)
        self.nodes.append((item, kind, items, property_depth))
        self._output.append(NEW_NODE)

    def _try_write_run(self, items: Sequence[Any]) -> bool:
        """Writes the items as a run if they can be one, and says whether. A run takes no Python step for each atom."""
        cls = type(items[0])
        if not (cls is int or cls is str or cls is float or cls is bool):
            return False
        if list(map(type, items)).count(cls) != len(items):
            return False

        if cls is str:
            # Checked before joining, as the items may be one long text many times over.
            if len(self._output) + sum(map(len, items)) > self.limit:
                raise self._too_large()
            joined = "\0".join(items)
            some_text_has_nul = joined.count("\0") >= len(items)
            if some_text_has_nul:
                return False
            self._write_sized(layout.STRING_RUN, joined.encode("utf-8", "surrogatepass"))
            return True

        if cls is int:
            code = _narrowest_integer_code(min(items), max(items))
        else:
            code = "d" if cls is float else "?"
        if code is None:
            return False
        self._write_sized(layout.NUMBER_RUN, code.encode() + pack(f"<{len(items)}{code}", *items))
        return True

    def _write_sized(self, tag: int, body: bytes) -> None:
        output = self._output
        if len(output) + len(body) > self.limit:
            raise self._too_large()
        output.append(tag)
        self._write_count(len(body))
        output += body

    def _write_count(self, count: int) -> None:
        if count < LONG_COUNT:
            self._output.append(count)
        else:
            self._output += pack("<BI", LONG_COUNT, count)

    def _too_large(self) -> Unserialisable:
        return Unserialisable(f"the value is too large to check: it takes more than {self.limit:,} bytes")

    def in_order(self, members: Sequence[Any]) -> Sequence[Any]:
        """A set's members in an order that does not depend on their hashes, so that every run gives the same bytes."""
        if set(map(type, members)) in ({int}, {str}):
            return sorted(members)
        return sorted(members, key=lambda member: self._sort_key(member, _SORT_KEY_DEPTH))

    def _sort_key(self, value: object, depth: int) -> bytes:
        """Bytes that depend only on the value's contents, down to `depth`. They order values of any two types."""
        # An atom's key is its encoding, which is taken back out of the message.
        start = len(self._output)
        if self._try_write_atom(value):
            encoded = bytes(self._output[start:])
            del self._output[start:]
            return encoded

        kind, items = self._describe_once(value)
        if depth == 0 or kind in _UNHASHABLE_KINDS:
            return b""
        depth -= 1
        if kind in (layout.SNAPSHOT, layout.INSTANCE):
            # Objects may form a dense graph, so only their nearest parts are looked at.
            depth = min(depth, 1)
        item_keys = [self._sort_key(item, depth) for item in items]
        if kind in _SET_KINDS:
            item_keys.sort()
        return bytes((kind,)) + b"".join(item_keys)

    def _describe_once(self, value: object) -> Record:
        identity = id(value)
        if identity in self.indexes:
            _, kind, items, _ = self.nodes[self.indexes[identity]]
            return kind, items
        if identity not in self._described_early:
            self._described_early[identity] = (value, self.describe(value))
        _, record = self._described_early[identity]
        return record


def _narrowest_integer_code(lowest: int, highest: int) -> str | None:
    """The `struct` code of the smallest integer type that holds both, if there is one."""
    for code in "bhiq":
        bound = 1 << (8 * layout.NUMBER_SIZES[code] - 1)
        if -bound <= lowest and highest < bound:
            return code
    return None
