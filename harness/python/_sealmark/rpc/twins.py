"""Keeps the two copies of a container alike.

Only one side runs at a time. Before it hands over, it looks for the copies that it has changed, and for those that it
no longer refers to. Objects are watched in groups, so that a look at an unchanged group runs no Python code per object.
"""

from __future__ import annotations

from _operator import is_
from itertools import chain
from sys import getrefcount

from ..wire.decoder import set_fields
from ..wire.describe import attributes, is_special
from ..wire.layout import BUILTINS
from .mirrors import is_mirror, native_of

__builtins__ = BUILTINS
TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Mapping
    from types import ModuleType
    from typing import Any

MUTABLE = frozenset(("list", "dict", "set", "bytearray", "deque", "OrderedDict", "defaultdict"))
_TABLES = frozenset(("ndarray", "Series", "DataFrame"))
_GROUP = 128
_LARGE = 512
# After this many looks without a change, a large group of atoms is compared by `==`, which is ten times as fast.
_EXACT_LOOKS = 8
_ATOMS = frozenset((int, float, str, bool, type(None)))


def _references(objects: list[Any]) -> Iterable[int]:
    return map(getrefcount, objects)


# What an object's count is when only its group and the table hold it.
_UNUSED = min(_references([object()])) + 1


class Group:
    """Objects that never change. They are watched only to be let go."""

    def __init__(self, base: Any) -> None:
        self.base = base
        self.objects: list[Any] = []

    def remember(self) -> None:
        """Takes the objects' present state as the one that the other side has."""

    def changed(self) -> list[Any]:
        return []

    def refill(self, target: Any, copy: Any) -> None:
        raise TypeError("this object cannot change")


class Containers(Group):
    """Instances of one built-in container, or of its subclasses."""

    def __init__(self, base: Any) -> None:
        super().__init__(base)
        self.size: Callable[[Any], int] = base.__len__
        self.readers: tuple[Any, ...] = (base.__iter__, dict.values) if issubclass(base, dict) else (base.__iter__,)

    def contents(self) -> list[list[Any]]:
        return [list(chain.from_iterable(map(reader, self.objects))) for reader in self.readers]

    def remember(self) -> None:
        self.sizes = list(map(self.size, self.objects))
        self.seen = self.contents()
        self.looks = 0
        self.atoms = False

    def changed(self) -> list[Any]:
        sizes = list(map(self.size, self.objects))
        if sizes == self.sizes and self.same_contents():
            return []
        found = []
        start = 0
        for value, size, old_size in zip(self.objects, sizes, self.sizes, strict=True):
            parts = zip(self.readers, self.seen, strict=True)
            if size != old_size or not all(
                all(map(is_, read(value), old[start : start + size])) for read, old in parts
            ):
                found.append(value)
            start += old_size
        return found

    def same_contents(self) -> bool:
        self.looks += 1
        if self.looks == _EXACT_LOOKS and len(self.seen[0]) > _LARGE:
            self.atoms = _ATOMS.issuperset(map(type, chain(*self.seen)))
        if self.atoms:
            try:
                return (self.objects if len(self.objects) == 1 and self.base is list else self.contents()) == self.seen
            except Exception:  # It now holds something that is no atom.
                return False
        return all(all(map(is_, now, old)) for now, old in zip(self.contents(), self.seen, strict=True))

    def refill(self, target: Any, copy: Any) -> None:
        base = self.base
        if type(copy) is not base:
            raise TypeError("a container's new contents are of another type")
        base.clear(target)
        if base.__name__ == "OrderedDict":
            for key, value in copy.items():
                base.__setitem__(target, key, value)
        else:
            (base.update if hasattr(base, "update") else base.extend)(target, copy)


class Instances(Containers):
    """Instances of the teacher's shared classes."""

    def __init__(self, base: Any) -> None:
        Group.__init__(self, base)
        self.size = lambda value: len(attributes(value))
        self.readers = (attributes, lambda value: attributes(value).values())

    def refill(self, target: Any, copy: Any) -> None:
        for name in attributes(target).keys() - copy.keys():
            object.__delattr__(target, name)
        names = [name for name in copy if not is_special(name)]
        set_fields(target, names, [copy[name] for name in names])


class Tables(Group):
    """numpy's arrays, and pandas's Series and DataFrames."""

    def remember(self) -> None:
        self.seen = [value.copy() for value in self.objects]

    def changed(self) -> list[Any]:
        return [value for value, old in zip(self.objects, self.seen, strict=True) if not self.same(value, old)]

    def same(self, value: Any, old: Any) -> bool:
        if self.base.__name__ == "ndarray":
            return bool(value.shape == old.shape and value.tobytes() == old.tobytes())
        return bool(value.equals(old))

    def refill(self, target: Any, copy: Any) -> None:
        if type(copy) is not self.base:
            raise TypeError("a table's new contents are of another type")
        if self.base.__name__ == "ndarray":
            if target.shape != copy.shape:
                target.resize(copy.shape, refcheck=target.size != copy.size)
            target[...] = copy
        else:
            target._update_inplace(copy)


def watcher(value: Any, shared: Mapping[str, ModuleType]) -> tuple[type[Group], Any]:
    """The kind of group for a twin, and the class whose methods reach its contents."""
    cls = type(value)
    if cls is list or cls is dict:
        return Containers, cls
    if cls is tuple or issubclass(cls, (type, BaseException)):
        return Group, None
    base = native_of(cls)
    if base.__name__ in MUTABLE:
        return Containers, base
    if is_mirror(cls):
        return Group, None
    if cls.__name__ in _TABLES and cls.__module__.startswith(("numpy", "pandas")):
        return Tables, cls
    return (Instances, object) if base is object and cls.__module__ in shared else (Group, None)


class Twins:
    """The objects that both sides have a copy of, by their number."""

    def __init__(self, numbers: dict[int, int]) -> None:
        self.numbers = numbers
        self.objects: dict[int, Any] = {}
        self.groups: list[Group] = []
        self.group_of: dict[int, Group] = {}
        self.open: dict[Any, Group] = {}
        self.stale: set[Group] = set()

    def add(self, number: int, value: Any, kind: type[Group] = Group, base: Any = None) -> None:
        self.objects[number] = value
        self.numbers[id(value)] = number
        large = kind is Tables or (kind is Containers and base.__len__(value) > _LARGE)
        group = None if large else self.open.get(base)
        if group is None or len(group.objects) >= _GROUP:
            group = kind(base)
            self.groups.append(group)
            if not large:
                self.open[base] = group
        group.objects.append(value)
        self.group_of[number] = group
        self.stale.add(group)

    def review(self) -> tuple[list[tuple[Any, Group]], list[int]]:
        """The objects that have changed here, and the numbers of those that are of no more use here."""
        updates: list[tuple[Any, Group]] = []
        dropped: list[int] = []
        for group in self.groups:
            if not group.objects:
                continue
            if changed := group.changed():
                updates += [(value, group) for value in changed]
                self.stale.add(group)
            elif min(_references(group.objects)) <= _UNUSED:
                counts = list(_references(group.objects))
                unused = [id(group.objects[n]) for n, count in enumerate(counts) if count <= _UNUSED]
                dropped += [self.numbers[key] for key in unused]
                self.remove([self.numbers[key] for key in unused])
                self.settle_group(group)
        return updates, dropped

    def remove(self, numbers: list[int]) -> None:
        gone: dict[Group, set[int]] = {}
        for number in numbers:
            key = id(self.objects.pop(number))
            if self.numbers.get(key) == number:
                del self.numbers[key]
            gone.setdefault(self.group_of.pop(number), set()).add(key)
        for group, keys in gone.items():
            group.objects = [value for value in group.objects if id(value) not in keys]
            self.stale.add(group)

    def refill(self, target: Any, copy: Any) -> None:
        group = self.group_of[self.numbers[id(target)]]
        group.refill(target, copy)
        self.stale.add(group)

    def settle_group(self, group: Group) -> None:
        self.stale.discard(group)
        group.remember()

    def settle(self) -> None:
        """Called when both sides have the same contents."""
        if self.stale:
            while self.stale:
                self.stale.pop().remember()
            self.groups = [group for group in self.groups if group.objects or self.open.get(group.base) is group]
