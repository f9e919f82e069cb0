"""Decides what kind of node an object is, and what its items are.

The nearest class in the object's method resolution order that is a shared module's, a built-in or a known library type
decides. So a student's subclass of `list` crosses as a plain list, and its `__eq__` stays behind. An object with no
such class crosses as what it yields if it is an iterator, and otherwise as a snapshot.
"""

from __future__ import annotations

from _io import _IOBase

from . import arrays, layout, library
from .layout import ATOM, BUILTINS
from .snapshots import Snapshot, Yielded

__builtins__ = BUILTINS
TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from types import ModuleType
    from typing import Any

    from .layout import Describe, Record

# The `types` module has these, but the fork server does not load it.
SlotType = type(vars(Snapshot)["__type_name__"])
_NativePropertyType = type(vars(BaseException)["args"])
_MappingProxyType = type(vars(type))
_ModuleType = type(layout)
_FunctionType = type(lambda: 0)
_BuiltinFunctionType = type(len)
_MethodType = type(Yielded().__next__)

# Code and files, of which at most the name crosses. A file is an iterator, and draining it would move its position.
_OPAQUE_TYPES = (type, _ModuleType, _FunctionType, _BuiltinFunctionType, _MethodType, _IOBase)
# The built-ins that a shared class may extend.
FROZEN_BASES = (int, float, str, bytes, tuple, frozenset)
MUTABLE_BASES = (list, dict, set, BaseException)
# A property may make a new object each time, which has the same property. Such a chain is followed this far.
_MAX_PROPERTY_DEPTH = 2


def _describe_range(value: range) -> Record:
    bounds = (value.start, value.stop, value.step)
    if max(map(int.bit_length, bounds)) > layout.MAX_RANGE_BITS:
        raise layout.Unserialisable("the range's bounds are too large to check")
    return layout.RANGE, bounds


# Each reads through the built-in's own methods, never a subclass's, and gives atoms of exactly the built-in type.
_BUILTIN_DESCRIBERS: dict[type, Describe] = {
    int: lambda value: (ATOM, (int.__add__(value, 0),)),
    float: lambda value: (ATOM, (float.__float__(value),)),
    complex: lambda value: (ATOM, (complex(*vars(complex)["__getnewargs__"](value)),)),
    str: lambda value: (ATOM, (str.__str__(value),)),
    bytes: lambda value: (ATOM, (bytes.__getitem__(value, slice(None)),)),
    bytearray: lambda value: (layout.BYTEARRAY, (bytes(bytearray.copy(value)),)),
    memoryview: lambda value: (ATOM, (value.tobytes(),)),
    list: lambda value: (layout.LIST, list.copy(value)),
    tuple: lambda value: (layout.TUPLE, tuple(tuple.__iter__(value))),
    dict: lambda value: (layout.DICT, (*dict.keys(value), *dict.values(value))),
    set: lambda value: (layout.SET, tuple(set.__iter__(value))),
    frozenset: lambda value: (layout.FROZENSET, tuple(frozenset.__iter__(value))),
    range: _describe_range,
    slice: lambda value: (layout.SLICE, (value.start, value.stop, value.step)),
    type({}.keys()): lambda value: (layout.KEYS_VIEW, tuple(value)),
    type({}.values()): lambda value: (layout.VALUES_VIEW, tuple(value)),
    type({}.items()): lambda value: (layout.ITEMS_VIEW, library.keys_then_values(value)),
    _MappingProxyType: lambda value: (layout.DICT, (*value.keys(), *value.values())),
    Yielded: lambda value: (layout.YIELDED, (value.complete is True, *value)),
}


class Describer:
    """Describes the objects of one value."""

    def __init__(self, shared: Mapping[str, ModuleType], yields: int) -> None:
        self.shared = shared
        self._max_yields = yields
        # How many properties were followed to reach the node whose items are being written. The encoder sets it.
        self._property_depth = 0
        # The same for each object that a property made, by its `id`.
        self._property_depths: dict[int, int] = {}
        # By the class's `id`, as a metaclass may redefine hashing. The class is kept so that the `id` stays its own.
        self._describers: dict[int, tuple[type, Describe]] = {}
        self._headers: dict[tuple[str, ...], tuple[str, ...]] = {}

    def describe(self, value: Any) -> Record:
        cls = type(value)
        if id(cls) not in self._describers:
            self._describers[id(cls)] = (cls, self._choose_describer(cls))
        _, describer = self._describers[id(cls)]
        return describer(value)

    def _choose_describer(self, cls: type) -> Describe:
        if cls is Snapshot:
            return self._describe_snapshot
        for base in cls.__mro__:
            describer = self.shared_describer(base) or plain_describer(base)
            if describer is not None:
                return describer
        if issubclass(cls, _OPAQUE_TYPES):
            return self._describe_opaque
        if is_enum(cls):
            return lambda value: self._snapshot_record(cls.__name__, {"name": value._name_, "value": value._value_})
        if any("__next__" in vars(base) for base in cls.__mro__):
            return self._describe_iterator
        property_names = _public_properties(cls)
        return lambda value: self._describe_as_snapshot(value, property_names)

    def shared_describer(self, cls: type) -> Describe | None:
        """How to describe an instance of this class, if it is a shared module's and the receiver can rebuild it."""
        module_name = self._shared_module_of(cls)
        if module_name is None:
            return None
        class_path = (module_name, cls.__qualname__)
        if is_enum(cls):
            return lambda value: (layout.ENUM_MEMBER, (*class_path, _member_name_or_value(value)))
        if getattr(cls, "__abstractmethods__", None):
            return None
        base = native_base(cls)
        if base is object:
            return lambda value: self._object_record(layout.INSTANCE, class_path, attributes(value))
        if base in FROZEN_BASES:
            kind = layout.FROZEN_INSTANCE
        elif issubclass(base, MUTABLE_BASES) and base.__module__ == "builtins":
            kind = layout.INSTANCE
        else:
            return None
        return lambda value: self._object_record(kind, class_path, attributes(value), _base_value(base, value))

    def _shared_module_of(self, cls: type) -> str | None:
        for name, module in self.shared.items():
            if module.__name__ == cls.__module__ and find_class(module, cls.__qualname__) is cls:
                return name
        return None

    def _object_record(self, kind: int, class_path: tuple[str, ...], fields: dict[str, Any], *after: object) -> Record:
        header = (*class_path, *fields)
        # Equal headers are made the very same tuple, so that the encoder writes it once.
        header = self._headers.setdefault(header, header)
        return kind, (header, *fields.values(), *after)

    def _snapshot_record(self, type_name: str, fields: dict[str, Any]) -> Record:
        return self._object_record(layout.SNAPSHOT, (type_name,), fields)

    def _describe_snapshot(self, snapshot: Snapshot) -> Record:
        return self._snapshot_record(Snapshot.type_name(snapshot), vars(snapshot))

    def _describe_opaque(self, value: object) -> Record:
        name = None if isinstance(value, _IOBase) else getattr(value, "__name__", None)
        fields = {"name": name} if type(name) is str else {}
        return self._snapshot_record(type(value).__name__, fields)

    def _describe_iterator(self, iterator: Any) -> Record:
        yielded = []
        has_ended = False
        try:
            # It takes one more than is sent to learn whether there are more.
            for _ in range(self._max_yields + 1):
                yielded.append(next(iterator))
        except StopIteration:
            has_ended = True
        return layout.YIELDED, [has_ended, *yielded[: self._max_yields]]

    def _describe_as_snapshot(self, value: object, property_names: list[str]) -> Record:
        fields = attributes(value)
        depth = self._property_depths.get(id(value), self._property_depth)
        if property_names and depth < _MAX_PROPERTY_DEPTH:
            stored_ids = set(map(id, fields.values()))
            for name in property_names:
                if name in fields:
                    continue
                try:
                    fields[name] = getattr(value, name)
                except Exception:  # A property that fails is left out: the check may not need it.
                    continue
                # A plain getter makes nothing new, so a list that is linked through getters is followed to its end.
                if id(fields[name]) not in stored_ids:
                    self._property_depths[id(fields[name])] = depth + 1
        return self._object_record(layout.SNAPSHOT, (type(value).__name__,), fields)


def plain_describer(cls: type) -> Describe | None:
    """How to describe an instance of exactly this class, if it is plain data: a built-in or a known library type."""
    # A class with a metaclass may be unhashable, or claim to equal a built-in.
    if type(cls) is type and cls in _BUILTIN_DESCRIBERS:
        return _BUILTIN_DESCRIBERS[cls]
    return library.describer_for(cls) or arrays.describer_for(cls)


def attributes(value: Any) -> dict[str, Any]:
    """What an object stores in its slots and its `__dict__`."""
    found = {}
    for base in reversed(type(value).__mro__):
        for name, member in vars(base).items():
            if type(member) is SlotType and not is_special(name):
                try:
                    found[name] = member.__get__(value)
                except AttributeError:  # The slot was never set.
                    continue
    try:
        instance_dict = object.__getattribute__(value, "__dict__")
    except AttributeError:
        return found
    for name, field in instance_dict.items():
        if type(name) is str and not is_special(name):
            found[name] = field
    return found


def is_special(name: str) -> bool:
    """Such names never cross: libraries act on attributes like `__array_interface__`."""
    return name.startswith("__") and name.endswith("__")


def find_class(module: ModuleType, qualified_name: str) -> type | None:
    """The class that `module` itself defines under this name. One that it merely imports does not count."""
    found: Any = module
    for name in qualified_name.split("."):
        found = vars(found).get(name)
        if not isinstance(found, type):
            return None
    return found if found.__module__ == module.__name__ else None


def native_base(cls: type) -> type:
    """The nearest base that is written in C, and so decides what an instance holds."""
    return next(filter(library.is_native, cls.__mro__))


def is_enum(cls: type) -> bool:
    """Goes by names, so as not to import `enum`."""
    return any(base.__name__ == "Enum" and base.__module__ == "enum" for base in cls.__mro__)


def _public_properties(cls: type) -> list[str]:
    names = []
    for base in cls.__mro__:
        for name, member in vars(base).items():
            if type(name) is not str or name.startswith("_"):
                continue
            if issubclass(type(member), (property, _NativePropertyType)) or type(member).__name__ == "cached_property":
                names.append(name)
    return names


def _member_name_or_value(member: Any) -> object:
    """A combination of flags has no name of its own."""
    return member._name_ if member._name_ in type(member).__members__ else member._value_


def _base_value(base: Any, instance: Any) -> object:
    """What an instance holds by extending a built-in: a plain copy, or an exception's arguments."""
    if issubclass(base, BaseException):
        return vars(BaseException)["args"].__get__(instance)
    if base is dict:
        return dict(dict.items(instance))
    kind, items = _BUILTIN_DESCRIBERS[base](instance)
    return items[0] if kind == ATOM else base(items)
