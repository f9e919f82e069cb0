"""Encodes a message's body: plain data by value, and everything else as a `REMOTE` node (see `messages`)."""

from __future__ import annotations

import types

from ..wire import layout
from ..wire.describe import attributes, is_enum, native_base, plain_describer
from ..wire.encoder import Encoder
from ..wire.layout import ATOM, BUILTINS, REMOTE
from . import names, special_methods
from .copy_groups import IMMUTABLE_TYPES, MUTABLE_TYPES, content_type_of
from .messages import (
    CLASS,
    ERROR,
    GENERICS,
    ITSELF,
    KNOWN,
    NAMED,
    OBJECT,
    PANDAS_TIME,
    TYPE_ALIAS,
    WRAPPED,
    ClassDescription,
    Node,
)
from .names import Name

__builtins__ = BUILTINS
TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from ..wire.layout import Describe, Record
    from .object_table import ObjectTable
    from .policy import Policy

# Plain to `wire`, but they have behaviour or a type that a copy would lose.
_NEVER_COPIED = frozenset(("memoryview", "array", "UserList", "UserDict", "UserString"))
_DICT_VIEWS: tuple[type, ...] = (type({}.keys()), type({}.values()), type({}.items()))
# The classes of `list[int]`, `int | None`, `List[int]` and `Optional[int]`.
_ALIAS_CLASSES = ("GenericAlias", "UnionType", "_GenericAlias", "_UnionGenericAlias")
_TYPING_ANY = Name("typing", "Any")
# Tracking a copy has a cost. So in a message of more nodes than this, nested immutable values lose their identity.
_SMALL_MESSAGE = 64


def contents_node(value: object, content_type: type) -> Node:
    """The contents that `value` has as an instance of `content_type`."""
    if content_type is object:
        return _dict_node(attributes(value))
    describe = plain_describer(content_type)
    assert describe
    kind, items = describe(value)
    return Node(kind, items)


def _dict_node(fields: dict[str, Any]) -> Node:
    return Node(layout.DICT, (*fields.keys(), *fields.values()))


class MessageEncoder(Encoder):
    """Encodes one message. After `encode`, `register_copies` and `key_hashes` give what its header needs."""

    def __init__(self, policy: Policy, table: ObjectTable) -> None:
        super().__init__(policy.shared, 0, policy.max_bytes)
        self.policy = policy
        self.table = table
        self._key_lists: list[Sequence[Any]] = []
        """The keys of each dict, and the members of each set."""
        self._copied: list[tuple[Any, type | None]] = []
        """What may become a synced copy once the message is whole, each with its content type."""
        self._class_nodes: dict[int, Node] = {}

    # What `Encoder` leaves to a subclass.

    def in_order(self, members: Sequence[Any]) -> Sequence[Any]:
        """A set is not sorted, as these bytes are never compared with others."""
        return members

    def write_keys(self, keys: Sequence[Any]) -> None:
        self._key_lists.append(keys)
        self.write_items(keys)

    def describe(self, value: Any) -> Record:
        """Decides how a value crosses."""
        cls = type(value)
        if cls is Node:
            return value.kind, value.items
        number = self.table.known_number(value)
        if number is not None:
            return REMOTE, (KNOWN, number)
        is_class = issubclass(cls, type)
        if not is_class and (record := self.by_value(value, cls)):
            return record
        if name := self.policy.name_for(value):
            return self._by_name(value, name)
        if is_class:
            # Its instances refer to the same node, so that the class is described once.
            return REMOTE, (WRAPPED, ITSELF, self._class_node(value))
        if issubclass(cls, BaseException):
            return self._as_error(value)
        return self._as_proxy(value, cls)

    # The ways to cross.

    def by_value(self, value: Any, cls: type) -> Record | None:
        """The record of a copy, or None if the value is not to be copied."""
        if self.shared and (describe := self.shared_describer(cls)) and not issubclass(cls, BaseException):
            kind, items = describe(value)
            if kind == layout.INSTANCE:
                self._copied.append((value, content_type_of(value, self.shared)))
            return kind, items
        if cls.__name__ in _NEVER_COPIED:
            return None
        if self.policy.keeps_numpy_scalars and _is_plain_numpy_scalar(value, cls):
            return layout.ARRAY, (value.dtype.str, None, value.tobytes())
        if record := _from_parts(value, cls):
            return record
        describe = plain_describer(cls) or _inherited_plain_describer(cls)
        if describe is None:
            return None
        kind, items = describe(value)
        if kind == layout.DEFAULT_DICT:
            # `wire` names only a few built-in factories. Here, any function can cross.
            items = (value.default_factory, *items[1:])
        if kind != ATOM:
            self._copied.append((value, content_type_of(value, {})))
        return kind, items

    def _by_name(self, value: object, name: Name) -> Record:
        # With a number, it can come back even if the receiver may not name it. Any side may name a harmless built-in.
        if name.module != "builtins" or not names.look_up_harmless(name, {}):
            self._copied.append((value, None))
        return REMOTE, (NAMED, name.to_text())

    def _as_proxy(self, value: object, cls: type) -> Record:
        native = native_base(cls)
        has_value = native.__name__ in IMMUTABLE_TYPES or native.__name__ in MUTABLE_TYPES
        number = self.table.export(value)
        if not has_value or not plain_describer(native):
            return REMOTE, (OBJECT, number, self._class_node(cls))
        self._copied.append((value, content_type_of(value, {})))
        return REMOTE, (OBJECT, number, self._class_node(cls), contents_node(value, native))

    def _as_error(self, error: BaseException) -> Record:
        """An exception is made again on the other side, because only a real one can be raised."""
        cls = type(error)
        # A built-in exception's unset slots read as None, and must stay unset.
        stored = {name: value for name, value in attributes(error).items() if value is not None or name in vars(error)}
        state = dict(stored)
        for name in ("args", "__cause__", "__context__"):
            state[name] = vars(BaseException)[name].__get__(error)
        state["__suppress_context__"] = error.__suppress_context__
        state = self.policy.visible_attributes(state)
        if issubclass(cls, AttributeError):
            # Python puts here the object that lacked the attribute, which nobody chose to hand over.
            state.pop("obj", None)
        is_group = "ExceptionGroup" in native_base(cls).__name__
        group_arguments = (stored["message"], stored["exceptions"]) if is_group else ()
        self._copied.append((error, None))
        class_item = cls if self.policy.name_for(cls) else self._class_node(cls)
        # The state is a dict of its own, which is filled late, so that it may refer back to the exception.
        return REMOTE, (ERROR, self.table.export(error), class_item, _dict_node(state), *group_arguments)

    def _class_node(self, cls: type) -> Node:
        """The node that arrives as the proxy class for `cls`."""
        node = self._class_nodes.get(id(cls))
        if node is None:
            number = self.table.exported_classes.get(id(cls))
            if number is None:
                description = self._describe_class(cls)
                node = Node(REMOTE, (CLASS, self.table.export_class(cls), *description.to_items()))
            else:
                node = Node(REMOTE, (KNOWN, number))
            self._class_nodes[id(cls)] = node
        return node

    def _describe_class(self, cls: type) -> ClassDescription:
        metaclass = type(cls)
        metaclass_name = names.own_name(metaclass)
        # Where the receiver has the class itself, that is the first ancestor, so that `isinstance` holds for it.
        bases = cls.__mro__ if self.policy.name_for(cls) else cls.__mro__[1:]
        return ClassDescription(
            module=cls.__module__ if type(cls.__module__) is str else "",
            qualified_name=cls.__qualname__,
            name=cls.__name__,
            special_methods=special_methods.forwarded_by(cls),
            metaclass_methods="" if metaclass is type else special_methods.forwarded_by(metaclass),
            mock_spec=self.policy.mock_specs.get(id(cls)),
            metaclass=metaclass_name.to_text() if metaclass_name else None,
            bases=bases,
        )

    # For the header.

    def register_copies(self) -> list[int]:
        """Makes synced copies of what was copied. Returns the node and the number of each, in turn."""
        table = self.table
        nodes_and_numbers: list[int] = []
        if not self._copied:
            return nodes_and_numbers
        is_small = len(self.nodes) <= _SMALL_MESSAGE
        argument_ids = set(map(id, self.nodes[0][2]))
        for value, content_type in self._copied:
            exported = table.is_exported(value)
            can_change = content_type is not None
            if is_small or exported or can_change or id(value) in argument_ids or callable(value):
                number = table.numbers[id(value)] if exported else table.next_number()
                table.copies.add(number, value, content_type)
                nodes_and_numbers += (self.indexes[id(value)], number)
        return nodes_and_numbers

    def key_hashes(self) -> list[int]:
        """The number and the hash, in turn, of each export that is in a key.

        The receiver hashes their proxies as it fills a set or dict, when it cannot stop to send a request.
        """
        numbers_and_hashes: list[int] = []
        seen = set()
        for keys in self._key_lists:
            for key in keys:
                cls = type(key)
                if cls is int or cls is str or id(key) in seen:
                    continue
                seen.add(id(key))
                if issubclass(cls, (tuple, frozenset)):
                    # Its hash is made of its items' hashes. The outer loop will come to them.
                    native: Any = native_base(cls)
                    self._key_lists.append(tuple(native.__iter__(key)))
                elif self.table.is_exported(key):
                    numbers_and_hashes += (self.table.numbers[id(key)], hash(key))
        return numbers_and_hashes


def _is_plain_numpy_scalar(value: Any, cls: type) -> bool:
    is_scalar = names.package_of(cls) == "numpy" and any(base.__name__ == "generic" for base in cls.__mro__)
    # An empty text has no size, which no array's elements may have.
    return is_scalar and value.dtype.kind in "biufcU" and value.dtype.itemsize > 0


def _inherited_plain_describer(cls: type) -> Describe | None:
    """How to copy a dict view, or an object of numpy's or pandas's, whose class only extends a plain one."""
    if names.package_of(cls) not in ("numpy", "pandas") and not issubclass(cls, _DICT_VIEWS):
        return None
    if is_enum(cls):
        return None
    for base in cls.__mro__:
        if describe := plain_describer(base):
            return describe
    return None


def _from_parts(value: Any, cls: type) -> Record | None:
    """The record of a small library object that works only as the real thing, and so is made again from its parts."""
    if cls is types.TracebackType:  # It leads to frames, so it crosses as None.
        return ATOM, (None,)
    if cls is types.MappingProxyType:
        return REMOTE, (WRAPPED, cls.__name__, _dict_node(dict(value)))
    if cls is property:
        return REMOTE, (WRAPPED, cls.__name__, value.fget, value.fset, value.fdel)
    if cls is staticmethod or cls is classmethod:
        return REMOTE, (WRAPPED, cls.__name__, value.__func__)
    if cls.__name__ in _ALIAS_CLASSES and names.package_of(cls) in ("types", "typing") and _is_simple_type(value):
        return REMOTE, (WRAPPED, TYPE_ALIAS, _alias_origin(value), *value.__args__)
    if cls.__name__ in ("Timestamp", "Timedelta") and names.package_of(cls) == "pandas":
        describe = _inherited_plain_describer(cls)
        assert describe
        nanoseconds = value.nanosecond if cls.__name__ == "Timestamp" else value.nanoseconds
        return REMOTE, (WRAPPED, PANDAS_TIME, Node(*describe(value)), nanoseconds)
    return None


def _alias_origin(alias: Any) -> object:
    """What is subscripted: the name of one of `typing`'s generics, or a class."""
    if "Union" in type(alias).__name__:
        return "Union"
    return getattr(alias, "_name", None) or alias.__origin__


def _is_simple_type(value: Any) -> bool:
    """Whether an annotation is made only of classes, `...`, `Any` and the generics that can be made again."""
    cls = type(value)
    if cls.__name__ not in _ALIAS_CLASSES:
        return value is ... or isinstance(value, type) or names.own_name(value) == _TYPING_ANY
    is_known = "Union" in cls.__name__ or getattr(value, "_name", None) in GENERICS or cls is types.GenericAlias
    return is_known and all(map(_is_simple_type, value.__args__))
