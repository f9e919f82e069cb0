"""Makes the objects of a message that may be hostile.

A student's code chooses the bytes, and the teacher side decodes them. So the only classes that are made are a fixed
list and those of the teacher's shared modules, no `__init__` or `__setattr__` of theirs runs, and the work stays in
proportion to the message.

There are two passes. The first makes an empty object for each node that can be filled later. The second *finishes* each
node, after the nodes that it refers to: it fills the empty object, or builds an object such as a tuple from its items.
"""

from __future__ import annotations

from . import arrays, layout, library
from .describe import FROZEN_BASES, MUTABLE_BASES, SlotType, find_class, is_enum, is_special, native_base
from .graph import ROOT, Graph
from .guards import KeyGuard, check_freeing_depth
from .layout import BUILTINS, FIRST_BUILT_KIND, FIRST_KEY, LIST, TUPLE, Malformed
from .library import expect
from .snapshots import Snapshot, SnapshotBatch, Yielded

__builtins__ = BUILTINS
TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping
    from types import ModuleType
    from typing import Any

# Holds the place of a node that has no object until it is finished.
_NOT_BUILT = object()
_BUILDERS = {**library.BUILDERS, **arrays.BUILDERS}
_EMPTY_MAKERS: dict[int, Callable[[], object]] = {
    layout.DICT: dict,
    layout.SET: set,
    layout.BYTEARRAY: bytearray,
    layout.YIELDED: Yielded,
    layout.ORDERED_DICT: lambda: __import__("collections").OrderedDict(),
    layout.DEFAULT_DICT: lambda: __import__("collections").defaultdict(),
    layout.COUNTER: lambda: __import__("collections").Counter(),
    layout.CHAIN_MAP: lambda: __import__("collections").ChainMap(),
}
_VIEW_MAKERS: dict[int, Callable[[dict[Any, Any]], object]] = {
    layout.KEYS_VIEW: dict.keys,
    layout.VALUES_VIEW: dict.values,
    layout.ITEMS_VIEW: dict.items,
}
# Filling one of these hashes its keys.
_HASHING_KINDS = frozenset((*FIRST_KEY, layout.SET, layout.KEYS_VIEW))
# So few atoms are quick to insert even if they all collide.
_MAX_UNGUARDED_KEYS = 32
_MAX_COPIED_ELEMENTS_PER_BYTE = 64
# A `Flag` takes its value apart bit by bit.
_MAX_ENUM_VALUE_BITS = 1024


def decode(data: bytes, shared: Mapping[str, ModuleType] = {}) -> object:
    """The value in a message. `shared` holds this side's copy of each shared module. Raises nothing but `Malformed`."""
    try:
        return Decoder(data, shared).decode()
    except Malformed:
        raise
    except Exception as error:
        raise Malformed(f"the value cannot be rebuilt ({type(error).__name__})") from error


class _Header:
    """What an object's header says."""

    __slots__ = ("cls", "field_names")

    def __init__(self, cls: Any, field_names: list[str]) -> None:
        # A shared module's class, or for a snapshot just a name.
        self.cls = cls
        self.field_names = field_names


class Decoder:
    """Decodes one message. Bad bytes may raise any `Exception`. A subclass may override `make` and `factory`."""

    def __init__(self, data: bytes, shared: Mapping[str, ModuleType]) -> None:
        self.shared = shared
        self._graph = Graph(bytes(data))
        # Each node's object.
        self.values: list[Any] = []
        # A view such as `keys()` cannot be filled, so the dict behind it is.
        self._dicts_behind_views: dict[int, dict[Any, Any]] = {}
        # By the header's node, and whether it was read as a snapshot's: a hostile message may use one both ways.
        self._headers: dict[tuple[int, bool], _Header] = {}
        # Each instance whose class extends a list, dict, set or exception, and its value as one.
        self._base_values: list[tuple[object, object]] = []
        self._elements_copied = 0
        # Most messages need neither of these, so each is made on first use.
        self._key_guard: KeyGuard | None = None
        self._snapshot_batch: SnapshotBatch | None = None

    def decode(self) -> Any:
        graph = self._graph
        check_freeing_depth(graph)
        self.values += [self._make_empty(node, kind) for node, kind in enumerate(graph.kinds)]
        if graph.may_have_cycle:
            self._finish_with_cycles()
        else:
            self._finish_without_cycles()
        # These values are copied, so they have to be complete first.
        for instance, base_value in self._base_values:
            self._count_copy(base_value)
            _set_base_value(instance, base_value)
        if self._snapshot_batch is not None:
            self._snapshot_batch.is_decoding = False
        return self.values[ROOT][0]

    def _make_empty(self, node: int, kind: int) -> object:
        items = self._graph.items[node]
        if kind == LIST:
            # The graph's own list is the value, once `_finish` has put the linked objects in it.
            return items
        if kind >= FIRST_BUILT_KIND:
            return _NOT_BUILT
        if kind == layout.DEQUE:
            return __import__("collections").deque(maxlen=items[0])
        if kind in _VIEW_MAKERS:
            self._dicts_behind_views[node] = {}
            return _VIEW_MAKERS[kind](self._dicts_behind_views[node])
        if kind == layout.SNAPSHOT:
            if self._snapshot_batch is None:
                self._snapshot_batch = SnapshotBatch()
            return Snapshot(self._header(node).cls, None, self._snapshot_batch)
        if kind == layout.INSTANCE:
            cls = self._header(node).cls
            base: Any = native_base(cls)
            # An object of any other C type may be unsafe to use without its `__init__`.
            if base is not object and not issubclass(base, MUTABLE_BASES):
                raise Malformed("a shared class cannot be rebuilt")
            return base.__new__(cls)
        return _EMPTY_MAKERS[kind]()

    def _header(self, node: int) -> _Header:
        """The header of a snapshot or an instance, which is its first item."""
        header_node = self._graph.links[node][0]
        is_snapshot = self._graph.kinds[node] == layout.SNAPSHOT
        key = (header_node, is_snapshot)
        header = self._headers.get(key)
        if header is None:
            header = self._read_header(header_node, is_snapshot)
            self._headers[key] = header
        return header

    def _read_header(self, header_node: int, is_snapshot: bool) -> _Header:
        texts = self._graph.items[header_node]
        expect(texts, *[str] * len(texts))
        if is_snapshot:
            header = _Header(texts[0], texts[1:])
        else:
            header = _Header(self._shared_class(*texts[:2]), texts[2:])
        names = header.field_names
        has_repeats = len(set(names)) < len(names)
        if self._graph.kinds[header_node] != TUPLE or any(map(is_special, names)) or has_repeats:
            raise Malformed("an object's fields have names that cannot cross")
        # Made like any other instance, it would be a new member with whatever name and value the sender chose.
        if not is_snapshot and is_enum(header.cls):
            raise Malformed("an enum has no such member")
        return header

    def _shared_class(self, module_name: str, class_name: str) -> Any:
        if module_name in self.shared:
            cls = find_class(self.shared[module_name], class_name)
            if cls is not None:
                return cls
        raise Malformed("an object's class is not in a shared module")

    def _finish_without_cycles(self) -> None:
        """Here a node refers only to later nodes, and to earlier ones that refer to nothing. So no search is needed."""
        links = self._graph.links
        for node, own_links in enumerate(links):
            if not own_links:
                self._finish(node)
        for node in range(len(links) - 1, -1, -1):
            if links[node]:
                self._finish(node)

    def _finish_with_cycles(self) -> None:
        graph = self._graph
        values = self.values
        # First, each node whose items all exist and that hashes no object.
        postponed = []
        for node in graph.postorder(ROOT, set()):
            items_exist = all(values[child] is not _NOT_BUILT for child in graph.links[node].values())
            if items_exist and not (graph.kinds[node] in _HASHING_KINDS and self._may_have_node_keys(node)):
                self._finish(node)
            else:
                postponed.append(node)

        # Then the tuples and the like that are left. They may hold an object that is still empty.
        seen: set[int] = set()
        for start in postponed:
            if values[start] is _NOT_BUILT:
                for node in graph.postorder(start, seen, lambda child: values[child] is _NOT_BUILT):
                    self._finish(node)

        # Sets and dicts are filled last, when their keys have the fields that their hashes depend on.
        postponed.sort(key=lambda node: graph.kinds[node] in _HASHING_KINDS)
        for node in postponed:
            if graph.kinds[node] < FIRST_BUILT_KIND:
                self._finish(node)

    def _may_have_node_keys(self, node: int) -> bool:
        links = self._graph.links[node]
        if not links:
            return False
        if self._graph.kinds[node] in FIRST_KEY:
            # A mapping's keys are the first half of its items.
            return min(links) <= len(self._graph.items[node]) // 2
        return True

    def _finish(self, node: int) -> None:
        """Puts the linked objects among the node's items, and then fills or builds its own object."""
        values = self.values
        graph = self._graph
        kind = graph.kinds[node]
        items = graph.items[node]
        for position, child in graph.links[node].items():
            if values[child] is _NOT_BUILT:
                raise Malformed("an immutable value contains itself")
            items[position] = values[child]
        if kind == TUPLE:
            values[node] = tuple(items)
        elif kind >= FIRST_BUILT_KIND:
            values[node] = self.make(node, kind, items)
        elif kind != LIST:
            self._fill(node, kind, items, self._dicts_behind_views.get(node, values[node]))

    def _fill(self, node: int, kind: int, items: list[Any], target: Any) -> None:
        if kind in FIRST_KEY:
            self._fill_mapping(node, kind, items, target)
        elif kind == layout.SNAPSHOT:
            vars(target).update(zip(self._header(node).field_names, items[1:], strict=True))
        elif kind == layout.INSTANCE:
            if native_base(type(target)) is not object:
                self._base_values.append((target, items[-1]))
                items = items[:-1]
            set_fields(target, self._header(node).field_names, items[1:])
        elif kind == layout.SET:
            self._insert(node, target, target.update, items, range(len(items)))
        elif kind == layout.KEYS_VIEW:
            self._insert(node, target, target.update, [(key, None) for key in items], range(len(items)))
        elif kind == layout.VALUES_VIEW:
            target.update(enumerate(items))
        elif kind == layout.BYTEARRAY:
            target.extend(*expect(items, bytes))
        elif kind == layout.CHAIN_MAP:
            target.maps = items
        elif kind == layout.YIELDED:
            (target.complete,) = expect(items[:1], bool)
            target.extend(items[1:])
        elif kind == layout.DEQUE:
            target.extend(items[1:])
            # It drops whatever is over its `maxlen`.
            if len(target) != len(items) - 1:
                raise Malformed("a deque is padded")

    def _fill_mapping(self, node: int, kind: int, items: list[Any], target: Any) -> None:
        first_key = FIRST_KEY[kind]
        first_value = (first_key + len(items)) // 2
        if kind == layout.DEFAULT_DICT:
            target.default_factory = self.factory(items[0])
        pairs = list(zip(items[first_key:first_value], items[first_value:], strict=True))
        # A Counter's own `update` would count the pairs.
        add = dict.update.__get__(target) if kind == layout.COUNTER else target.update
        self._insert(node, target, add, pairs, range(first_key, first_value))

    def factory(self, name: Any) -> Any:
        """A defaultdict's factory, from the node's first item."""
        if name is None:
            return None
        expect((name,), str)
        return layout.DEFAULT_FACTORIES[name]

    def _insert(
        self, node: int, target: Any, add: Callable[[Any], object], entries: list[Any], key_positions: range
    ) -> None:
        """Has `add` put `entries` in the set or dict `target`. Their keys are the node's items at `key_positions`."""
        key_nodes = [child for position, child in self._graph.links[node].items() if position in key_positions]
        if key_nodes or len(entries) > _MAX_UNGUARDED_KEYS:
            keys = self._graph.items[node][key_positions.start : key_positions.stop]
            self._guard().insert(add, entries, keys, key_nodes)
        else:
            add(entries)
        # Two objects that differed for the sender may honestly arrive equal. Two atoms may not.
        if not key_nodes and len(target) != len(entries):
            raise Malformed("a set or dict is padded with repeated keys")

    def _guard(self) -> KeyGuard:
        if self._key_guard is None:
            self._key_guard = KeyGuard(self._graph, self.values)
        return self._key_guard

    def make(self, node: int, kind: int, items: list[Any]) -> Any:
        """Builds the object for a node that is not filled, and is no tuple."""
        if kind == layout.FROZENSET:
            members: set[object] = set()
            self._insert(node, members, members.update, items, range(len(items)))
            return frozenset(members)
        if kind == layout.ENUM_MEMBER:
            return self._enum_member(*items)
        if kind == layout.FROZEN_INSTANCE:
            return self._build_frozen_instance(node, items)
        if layout.COLUMN <= kind <= layout.DATA_FRAME:
            self._check_pandas_items(node, kind, items)
        return _BUILDERS[kind](items)

    def _enum_member(self, module_name: Any, class_name: Any, name_or_value: Any) -> object:
        expect((module_name, class_name), str, str)
        cls = self._shared_class(module_name, class_name)
        if is_enum(cls):
            if type(name_or_value) is str:
                return cls.__members__[name_or_value]
            if type(name_or_value) is int and name_or_value.bit_length() <= _MAX_ENUM_VALUE_BITS:
                return cls(name_or_value)
        raise Malformed("an enum has no such member")

    def _build_frozen_instance(self, node: int, items: list[Any]) -> object:
        header = self._header(node)
        base: Any = native_base(header.cls)
        if base not in FROZEN_BASES:
            raise Malformed("a shared class cannot be rebuilt")
        base_value = items[-1]
        self._count_copy(base_value)
        # Given any other type, `__new__` would convert: `bytes` takes an integer as a size.
        expect((base_value,), base)
        instance = base.__new__(header.cls, base_value)
        set_fields(instance, header.field_names, items[1:-1])
        return instance

    def _check_pandas_items(self, node: int, kind: int, items: list[Any]) -> None:
        """pandas hashes labels and names, and may copy the values that it is given."""
        links = self._graph.links[node]
        maybe_copied = items
        if kind == layout.INDEX:
            for child in links.values():
                self._guard().check_key(child)
        elif kind == layout.SERIES:
            name_node = links.get(1)
            if name_node is not None:
                self._guard().check_key(name_node)
            maybe_copied = items[2:]
        for item in maybe_copied:
            # A range has no elements in memory, and an index is shared as it is.
            is_index = hasattr(type(item), "nlevels")
            if not isinstance(item, range) and not is_index:
                self._count_copy(item)

    def _count_copy(self, value: Any) -> None:
        """Many nodes could each copy one large node, and so take far more memory than the message does."""
        if hasattr(type(value), "__len__"):
            self._elements_copied += len(value)
        if self._elements_copied > _MAX_COPIED_ELEMENTS_PER_BYTE * self._graph.message_size:
            raise Malformed("the value repeats too much of itself")


def set_fields(instance: Any, names: list[str], values: list[Any]) -> None:
    """Stores fields without running the class's code. What only a student's subclass had room for is left out."""
    cls = type(instance)
    has_dict = cls.__dictoffset__ != 0
    instance_dict = object.__getattribute__(instance, "__dict__") if has_dict else {}
    for name, value in zip(names, values, strict=True):
        slot: Any = getattr(cls, name, None)
        if type(slot) is SlotType:
            slot.__set__(instance, value)
        else:
            instance_dict[name] = value


def _set_base_value(instance: Any, value: Any) -> None:
    """Gives an instance of a mutable built-in's subclass its contents, through the built-in's own methods."""
    base: Any = native_base(type(instance))
    if issubclass(base, BaseException):
        expect((value,), tuple)
        vars(BaseException)["args"].__set__(instance, value)
        return
    # A set or dict of the very type has been through the key guard already. Any other iterable has not.
    expect((value,), base)
    if base is list:
        base.extend(instance, value)
    else:
        base.update(instance, value)
