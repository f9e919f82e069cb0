"""Finds out which synced copies have changed, and gives a copy new contents.

Python does not say when a list changes, so each copy is compared with a snapshot before every message. Copies are
watched in groups of one type, so that checking an unchanged group runs no Python code for each object.

A copy's contents are read and written through its *content type*: the built-in that holds them, whatever a subclass
overrides. That is `object` where the contents are attributes, and None for what never changes.
"""

from __future__ import annotations

from _operator import is_
from itertools import chain

from ..wire.decoder import set_fields
from ..wire.describe import attributes, is_special
from ..wire.layout import BUILTINS
from .proxies import is_proxy_class, native_base_of

__builtins__ = BUILTINS
TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Mapping
    from types import ModuleType
    from typing import Any

# Classes are given by name, so that their modules need not be imported.
MUTABLE_TYPES = frozenset("list dict set bytearray deque OrderedDict defaultdict".split())
IMMUTABLE_TYPES = frozenset("int float complex str bytes tuple frozenset Decimal date time datetime timedelta".split())
_ARRAY_TYPES = frozenset(("ndarray", "Series", "DataFrame"))

_LARGE_CONTAINER = 512
# Items are compared by identity. After this many checks without a change, a large group that holds only atoms is
# compared by `==`, which is ten times as fast but takes 1.0 for 1.
_EXACT_CHECKS = 8
_ATOMS = frozenset((int, float, str, bool, type(None)))


def content_type_of(value: object, shared: Mapping[str, ModuleType]) -> type | None:
    cls = type(value)
    if cls is list or cls is dict:
        return cls
    if cls is tuple or issubclass(cls, (type, BaseException)):
        return None
    native: type = native_base_of(cls)
    if native.__name__ in MUTABLE_TYPES:
        return native
    if is_proxy_class(cls):
        return None
    if cls.__name__ in _ARRAY_TYPES and cls.__module__.startswith(("numpy", "pandas")):
        return cls
    if native is object and cls.__module__ in shared:
        return object
    return None


class Group:
    """Copies of one content type. This base class is for those that never change, and are only kept alive."""

    def __init__(self, content_type: Any) -> None:
        self.content_type = content_type
        self.objects: list[Any] = []

    def take_snapshot(self) -> None:
        """Takes the objects' present contents as those that the other side has."""

    def changed(self) -> list[Any]:
        """The objects that differ from the snapshot."""
        return []

    def refill(self, target: Any, contents: Any) -> None:
        raise TypeError("this object cannot change")


class _ItemGroup(Group):
    """Copies whose contents can be listed. The snapshot is all their items, one object's after another's."""

    size_of: Callable[[Any], int]
    readers: tuple[Callable[[Any], Iterable[Any]], ...]
    """What lists an object's items: one function, or for a mapping, one for the keys and one for the values."""

    def take_snapshot(self) -> None:
        self._sizes = list(map(self.size_of, self.objects))
        self._snapshot = self._read_items()
        self._checks = 0
        self._only_atoms = False

    def _read_items(self) -> list[list[Any]]:
        """One list for each reader."""
        return [list(chain.from_iterable(map(reader, self.objects))) for reader in self.readers]

    def changed(self) -> list[Any]:
        sizes = list(map(self.size_of, self.objects))
        if sizes == self._sizes and self._all_match_snapshot():
            return []
        changed = []
        start = 0
        for value, size, old_size in zip(self.objects, sizes, self._sizes, strict=True):
            if size != old_size or not self._matches_snapshot(value, start, start + size):
                changed.append(value)
            start += old_size
        return changed

    def _matches_snapshot(self, value: object, start: int, end: int) -> bool:
        for reader, old_items in zip(self.readers, self._snapshot, strict=True):
            if not all(map(is_, reader(value), old_items[start:end])):
                return False
        return True

    def _all_match_snapshot(self) -> bool:
        self._checks += 1
        if self._checks == _EXACT_CHECKS and len(self._snapshot[0]) > _LARGE_CONTAINER:
            self._only_atoms = _ATOMS.issuperset(map(type, chain(*self._snapshot)))
        if self._only_atoms:
            return self._equals_snapshot()
        for items, old_items in zip(self._read_items(), self._snapshot, strict=True):
            if not all(map(is_, items, old_items)):
                return False
        return True

    def _equals_snapshot(self) -> bool:
        try:
            # A lone list already has the snapshot's form, so it need not be copied.
            if len(self.objects) == 1 and self.content_type is list:
                return self.objects == self._snapshot
            return self._read_items() == self._snapshot
        except Exception:  # Something that is no atom has been put in.
            return False


class _ContainerGroup(_ItemGroup):
    """Instances of one built-in container, or of its subclasses."""

    def __init__(self, content_type: Any) -> None:
        super().__init__(content_type)
        self.size_of = content_type.__len__
        if issubclass(content_type, dict):
            self.readers = (content_type.__iter__, dict.values)
        else:
            self.readers = (content_type.__iter__,)

    def refill(self, target: Any, contents: Any) -> None:
        refill_container(self.content_type, target, contents)


def refill_container(content_type: Any, target: Any, contents: Any) -> None:
    # Anything else, such as a proxy, would run the sender's code while it was read.
    if type(contents) is not content_type:
        raise TypeError("a container's new contents are of another type")
    content_type.clear(target)
    if content_type.__name__ == "OrderedDict":  # Its `update` would call a subclass's `__setitem__`.
        for key, value in contents.items():
            content_type.__setitem__(target, key, value)
    elif hasattr(content_type, "update"):
        content_type.update(target, contents)
    else:
        content_type.extend(target, contents)


class _InstanceGroup(_ItemGroup):
    """Instances of the classes in the teacher's shared modules. Their contents are their attributes."""

    def __init__(self) -> None:
        super().__init__(object)
        self.size_of = lambda value: len(attributes(value))
        self.readers = (attributes, lambda value: attributes(value).values())

    def refill(self, target: Any, contents: Any) -> None:
        for name in attributes(target).keys() - contents.keys():
            object.__delattr__(target, name)
        # Libraries act on special names, such as `__array_interface__`.
        names = [name for name in contents if not is_special(name)]
        set_fields(target, names, [contents[name] for name in names])


class _ArrayGroup(Group):
    """numpy's arrays, or pandas's Series or DataFrames."""

    def take_snapshot(self) -> None:
        self._snapshot = [value.copy() for value in self.objects]

    def changed(self) -> list[Any]:
        return [value for value, old in zip(self.objects, self._snapshot, strict=True) if not self._equal(value, old)]

    def _equal(self, value: Any, old: Any) -> bool:
        if self.content_type.__name__ == "ndarray":
            return bool(value.shape == old.shape and value.tobytes() == old.tobytes())
        return bool(value.equals(old))

    def refill(self, target: Any, contents: Any) -> None:
        if type(contents) is not self.content_type:
            raise TypeError("a table's new contents are of another type")
        if self.content_type.__name__ != "ndarray":
            target._update_inplace(contents)
            return
        if target.shape != contents.shape:
            # A new size moves the data, which numpy must refuse while a view points at it.
            target.resize(contents.shape, refcheck=target.size != contents.size)
        target[...] = contents


def new_group(content_type: type | None) -> Group:
    if content_type is None:
        return Group(None)
    if content_type is object:
        return _InstanceGroup()
    if content_type.__name__ in MUTABLE_TYPES:
        return _ContainerGroup(content_type)
    return _ArrayGroup(content_type)


def needs_own_group(value: object, content_type: Any) -> bool:
    """Whether it is too large to have its snapshot taken again each time that a neighbour changes."""
    if content_type is None or content_type is object:
        return False
    if content_type.__name__ in MUTABLE_TYPES:
        return bool(content_type.__len__(value) > _LARGE_CONTAINER)
    return True
