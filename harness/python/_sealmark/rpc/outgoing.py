"""Encodes a message: plain data by value, and everything else as a reference."""

from __future__ import annotations

import types

from ..wire import layout
from ..wire.describe import attributes, is_enum, native_base, plain_method
from ..wire.encoder import Encoder
from ..wire.layout import ATOM, BUILTINS, REMOTE
from . import mirrors, names, twins

__builtins__ = BUILTINS
TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from ..wire.describe import Record
    from .peer import Peer

# The first item of a `REMOTE` node.
KNOWN, NAMED, CLASS, OBJECT, ERROR, WRAPPED = range(6)
# Their instances hold a value that a handle can have a copy of.
FROZEN = frozenset("int float complex str bytes tuple frozenset Decimal date time datetime timedelta".split())
# Plain to `wire`, but they have behaviour or a type that a copy would lose.
_NOT_PLAIN = frozenset(("memoryview", "array", "UserList", "UserDict", "UserString"))
_VIEWS: tuple[type, ...] = (type({}.keys()), type({}.values()), type({}.items()))
# In a larger message, only the mutable containers keep their identity.
_FEW_NODES = 64
_ALIASES = ("GenericAlias", "UnionType", "_GenericAlias", "_UnionGenericAlias")


class Raw:
    """A node that is part of the conversation, and no object of a test's or a student's."""

    def __init__(self, kind: int, items: Sequence[Any]) -> None:
        self.record = kind, items


def copy_of(value: Any, base: type) -> Raw:
    """The contents that `value` has as an instance of `base`."""
    if base is object:
        return _mapping(attributes(value))
    method = plain_method(base)
    assert method
    return Raw(*method(value))


def _mapping(fields: dict[str, Any]) -> Raw:
    return Raw(layout.DICT, (*fields, *fields.values()))


def _spelled(name: tuple[str, str] | None) -> str | None:
    return name and ":".join(name)


class Outgoing(Encoder):
    def __init__(self, peer: Peer) -> None:
        super().__init__(peer.shared, 0, peer.limit)
        self.peer = peer
        self.keyed: list[Any] = []
        self.fresh: list[tuple[Any, Any, Any]] = []
        """What becomes a twin once the message is whole: the object, its kind of group and its base."""
        self.shapes: dict[int, Raw] = {}

    def in_order(self, members: Sequence[Any]) -> Sequence[Any]:
        return members

    def write_keys(self, keys: Sequence[Any]) -> None:
        self.keyed.append(keys)
        self.write_items(keys)

    def hashes(self) -> list[int]:
        """The number and hash of each of this side's objects in a key, which the receiver cannot stop to ask for."""
        found: list[int] = []
        seen = set()
        for keys in self.keyed:
            for key in keys:
                cls = type(key)
                if cls is int or cls is str or id(key) in seen:
                    continue
                seen.add(id(key))
                if issubclass(cls, (tuple, frozenset)):
                    self.keyed.append(tuple(native_base(cls).__iter__(key)))  # type: ignore[attr-defined]
                elif (number := self.peer.numbers.get(id(key))) in self.peer.exports:
                    found += number, hash(key)
        return found

    def describe(self, value: Any) -> Record:
        cls, peer = type(value), self.peer
        if cls is Raw:
            record: Record = value.record
            return record
        if (number := peer.number_of(value)) is not None:
            return REMOTE, (KNOWN, number)
        if not issubclass(cls, type) and (plain := self.by_value(value, cls)):
            return plain
        if name := peer.name_for(value):
            if name[0] != "builtins" or not names.harmless(name, {}):
                self.fresh.append((value, twins.Group, None))
            return REMOTE, (NAMED, _spelled(name))
        if issubclass(cls, type):
            return REMOTE, (WRAPPED, "same", self.shape(value))
        return self.error(value) if issubclass(cls, BaseException) else self.handle(value, cls)

    def by_value(self, value: Any, cls: type) -> Record | None:
        if self.shared and (method := self.shared_method(cls)) and not issubclass(cls, BaseException):
            record = method(value)
            if record[0] == layout.INSTANCE:
                self.fresh.append((value, *twins.watcher(value, self.shared)))
            return record
        if cls.__name__ in _NOT_PLAIN:
            return None
        if (record := self.wrapped(value, cls)) is not None:  # type: ignore[assignment]
            return record
        method = plain_method(cls)
        if method is None and (names.package_of(cls) in ("numpy", "pandas") or issubclass(cls, _VIEWS)):
            method = None if is_enum(cls) else next(filter(None, map(plain_method, cls.__mro__)), None)
        if method is None:
            return None
        kind, items = method(value)
        if kind == layout.DEFAULT_DICT:
            items = (value.default_factory, *items[1:])
        if kind != ATOM:
            self.fresh.append((value, *twins.watcher(value, {})))
        return kind, items

    def wrapped(self, value: Any, cls: type) -> Record | None:
        """Small library objects that only mean something to the side that holds them."""
        parts: Sequence[Any]
        if cls is types.TracebackType:
            return ATOM, (None,)
        if cls is types.MappingProxyType:
            parts = (_mapping(dict(value)),)
        elif cls is property:
            parts = value.fget, value.fset, value.fdel
        elif cls is staticmethod or cls is classmethod:
            parts = (value.__func__,)
        elif cls.__name__ in _ALIASES and names.package_of(cls) in ("types", "typing") and _is_simple_type(value):
            origin = "Union" if "Union" in cls.__name__ else getattr(value, "_name", None) or value.__origin__
            return REMOTE, (WRAPPED, "alias", origin, *value.__args__)
        else:
            return None
        return REMOTE, (WRAPPED, cls.__name__, *parts)

    def shape(self, cls: type) -> Raw:
        """The node for a mirror of `cls`."""
        peer = self.peer
        if id(cls) not in self.shapes:
            if id(cls) in peer.mirrored:
                record: Sequence[Any] = (KNOWN, peer.mirrored[id(cls)])
            else:
                order = cls.__mro__ if peer.name_for(cls) else cls.__mro__[1:]
                module = cls.__module__ if type(cls.__module__) is str else ""
                record = (
                    *(CLASS, peer.export_class(cls), module, cls.__qualname__, cls.__name__),
                    *(mirrors.protocols_of(cls), mirrors.protocols_of(type(cls)) if type(cls) is not type else ""),
                    *(peer.poses.get(id(cls)), _spelled(names.own_name(type(cls))), *order),
                )
            self.shapes[id(cls)] = Raw(REMOTE, record)
        return self.shapes[id(cls)]

    def handle(self, value: Any, cls: type) -> Record:
        base = native_base(cls)
        held = base.__name__ in FROZEN or base.__name__ in twins.MUTABLE
        if not held or not plain_method(base):
            return REMOTE, (OBJECT, self.peer.export(value), self.shape(cls))
        number = self.peer.export(value)
        self.fresh.append((value, *twins.watcher(value, {})))
        return REMOTE, (OBJECT, number, self.shape(cls), copy_of(value, base))

    def error(self, error: BaseException) -> Record:
        """An exception is rebuilt on the other side, where it must be raised. Its state is in a list, for cycles."""
        cls = type(error)
        slots = {name: vars(BaseException)[name].__get__(error) for name in ("args", "__cause__", "__context__")}
        stored = {name: value for name, value in attributes(error).items() if value is not None or name in vars(error)}
        state = self.peer.disclose(stored | slots | {"__suppress_context__": error.__suppress_context__})
        if issubclass(cls, AttributeError):
            state.pop("obj", None)
        grouped = (stored["message"], stored["exceptions"]) if "ExceptionGroup" in native_base(cls).__name__ else ()
        self.fresh.append((error, twins.Group, None))
        kind = cls if self.peer.name_for(cls) else self.shape(cls)
        return REMOTE, (ERROR, self.peer.export(error), kind, _mapping(state), *grouped)

    def adopt(self) -> list[int]:
        """Makes twins of what was copied. Returns the node and the number of each."""
        peer = self.peer
        found: list[int] = []
        few = len(self.nodes) <= _FEW_NODES
        direct = set(map(id, self.nodes[0][2]))
        for value, kind, base in self.fresh:
            key = id(value)
            exported = peer.numbers.get(key) in peer.exports
            if few or exported or kind is not twins.Group or key in direct or callable(value):
                number = peer.numbers[key] if exported else peer.next_number()
                peer.twins.add(number, value, kind, base)
                found += self.indexes[key], number
        return found


def _is_simple_type(value: Any) -> bool:
    if type(value).__name__ not in _ALIASES:
        return value is ... or isinstance(value, type) or names.own_name(value) == ("typing", "Any")
    known = "Union" in type(value).__name__ or getattr(value, "_name", None) in SUBSCRIPTED
    return (known or type(value) is types.GenericAlias) and all(map(_is_simple_type, value.__args__))


SUBSCRIPTED = ("Union", "List", "Dict", "Set", "FrozenSet", "Tuple", "Iterable", "Iterator", "Sequence", "Mapping")
