"""What arrives in place of an object that cannot be rebuilt: `Yielded` for an iterator, and `Snapshot` for the rest."""

from __future__ import annotations

from .layout import BUILTINS

__builtins__ = BUILTINS
TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_MAX_REPR_DEPTH = 6
_MAX_REPR_CONTAINERS = 200
# How many snapshots in one message may share a hash. A set of more would take quadratic time to fill.
_MAX_SAME_HASH = 64
# Only fields of these types go into a snapshot's hash. Any other may be unhashable, or lead back to the snapshot.
_HASHED_FIELD_TYPES = (int, float, str, bytes, bool, type(None))


class Yielded(list["Any"]):
    """What an iterator yielded. `complete` is false if it had more. A checker may call `next` on it."""

    complete = True
    _position = 0

    def __next__(self) -> Any:
        if self._position >= len(self):
            raise StopIteration
        self._position += 1
        return self[self._position - 1]


class SnapshotBatch:
    """What the snapshots of one message share."""

    def __init__(self) -> None:
        self.is_decoding = True
        self.counts_by_hash: dict[int, int] = {}


class _SnapshotType(type):
    """Functions that `Snapshot` has and its instances lack, so that they hide no attribute of the student's."""

    def type_name(cls, snapshot: Snapshot) -> str:
        """The name of the original object's class."""
        return str(snapshot.__type_name__)

    def fields(cls, snapshot: Snapshot) -> dict[str, Any]:
        return dict(vars(snapshot))


class Snapshot(metaclass=_SnapshotType):
    """An object's attributes and public properties, without its methods."""

    # The student's fields are in `__dict__`. Names with double underscores never cross, so these cannot clash.
    __slots__ = ("__batch__", "__cached_hash__", "__dict__", "__type_name__")

    def __init__(
        self, type_name: str, fields: dict[str, Any] | None = None, batch: SnapshotBatch | None = None
    ) -> None:
        self.__type_name__ = type_name
        self.__cached_hash__: int | None = None
        self.__batch__ = batch
        if fields:
            vars(self).update(fields)

    def __getattr__(self, name: str) -> Any:
        """Reports a missing attribute as the student's own object would have."""
        # `copy` asks for special names on an object whose `__type_name__` is not yet set.
        if name.startswith("__"):
            raise AttributeError(name)
        raise AttributeError(f"{self.__type_name__!r} object has no attribute {name!r}")

    def __eq__(self, other: object) -> bool:
        if self is other:
            return True
        # Two objects that were distinct in the sender's set stay distinct while that set is rebuilt.
        if self.__batch__ is not None and self.__batch__.is_decoding:
            return False
        return type(other) is Snapshot and _deep_equal(self, other)

    def __hash__(self) -> int:
        if self.__cached_hash__ is None:
            self.__cached_hash__ = _choose_hash(self)
        return self.__cached_hash__

    def __repr__(self) -> str:
        return _BoundedRepr().of(self, _MAX_REPR_DEPTH)


# Equality and `repr` go into these themselves, and leave other values to their own methods.
_CONTAINERS = (Snapshot, list, tuple, dict)


def _choose_hash(snapshot: Snapshot) -> int:
    """A hash of the class's name and the simple fields, or of the identity where too many would share that."""
    simple_fields = frozenset(field for field in vars(snapshot).items() if type(field[1]) in _HASHED_FIELD_TYPES)
    by_value = hash((snapshot.__type_name__, simple_fields))
    batch = snapshot.__batch__
    if batch is not None and batch.is_decoding:
        count = batch.counts_by_hash.get(by_value, 0) + 1
        batch.counts_by_hash[by_value] = count
        if count > _MAX_SAME_HASH:
            return id(snapshot)
    return by_value


def _deep_equal(first: Snapshot, second: Snapshot) -> bool:
    """Equality that ends on cycles, and follows long chains without recursion."""
    pending: list[tuple[Any, Any]] = [(first, second)]
    seen: set[tuple[int, int]] = set()
    while pending:
        left, right = pending.pop()
        if left is right or (id(left), id(right)) in seen:
            continue
        cls = type(left)
        if cls is not type(right) or cls not in _CONTAINERS:
            if left == right:
                continue
            return False
        seen.add((id(left), id(right)))
        if cls is Snapshot:
            pending.append((left.__type_name__, right.__type_name__))
            pending.append((vars(left), vars(right)))
        elif len(left) != len(right):
            return False
        elif cls is dict:
            if left.keys() != right.keys():
                return False
            pending += [(value, right.get(key)) for key, value in left.items()]
        else:
            pending += zip(left, right, strict=True)
    return True


class _BoundedRepr:
    """Writes one snapshot, with `...` for what is too deep or comes too late. It may be huge, or contain itself."""

    def __init__(self) -> None:
        self._containers_left = _MAX_REPR_CONTAINERS

    def of(self, value: Any, depth: int) -> str:
        cls = type(value)
        if cls not in _CONTAINERS:
            return repr(value)
        self._containers_left -= 1
        if depth == 0 or self._containers_left < 0:
            return "..."
        if cls is Snapshot:
            fields = ", ".join(f"{name}={self.of(field, depth - 1)}" for name, field in vars(value).items())
            return f"{value.__type_name__}({fields})"
        if cls is dict:
            entries = ", ".join(f"{key!r}: {self.of(item, depth - 1)}" for key, item in value.items())
            return "{" + entries + "}"
        elements = ", ".join(self.of(item, depth - 1) for item in value)
        if cls is list:
            return f"[{elements}]"
        return f"({elements},)" if len(value) == 1 else f"({elements})"
