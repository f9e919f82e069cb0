"""Which special methods a proxy forwards, and how to find one on a class as the interpreter does."""

from __future__ import annotations

from ..wire.layout import BUILTINS

__builtins__ = BUILTINS
TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any


def _dunders(names: str) -> frozenset[str]:
    return frozenset(f"__{name}__" for name in names.split())


_BINARY_OPERATORS = "add sub mul matmul truediv floordiv mod divmod pow lshift rshift and or xor"
COMPARISONS = _dunders("eq ne lt le gt ge")
ARITHMETIC = {f"__{prefix}{name}__": name for name in _BINARY_OPERATORS.split() for prefix in ("", "r", "i")}
"""For each method of a binary operator, that operator's name."""
FORWARDED = COMPARISONS.union(
    ARITHMETIC,
    _dunders("neg pos abs invert bool int float complex index round trunc floor ceil hash"),
    _dunders("str repr bytes format fspath len length_hint contains getitem setitem delitem missing"),
    _dunders("iter next reversed enter exit call get set delete await aiter anext aenter aexit"),
    _dunders("instancecheck subclasscheck set_name"),
)
"""The special methods that may cross. None of them gives access to an object's internals."""

SWITCHED_OFF = "-"
"""Stands before a method that a class has set to None, as in `__hash__ = None`."""

# These classes' own methods do the same on a proxy's copy of the value as on the original, so they need not cross.
_RUN_LOCALLY = frozenset((object, type, int, float, complex, str, bytes, tuple, frozenset, list, dict, set, bytearray))


def mro_of(cls: type) -> tuple[type, ...]:
    """`cls.__mro__`, without running a metaclass's code. For a proxy class, that would be a request."""
    mro: tuple[type, ...] = type.__getattribute__(cls, "__mro__")
    return mro


def members_of(cls: type) -> Mapping[str, Any]:
    """`vars(cls)`, without running a metaclass's code."""
    members: Mapping[str, Any] = type.__getattribute__(cls, "__dict__")
    return members


def forwarded_by(cls: type) -> str:
    """The special methods that a proxy for `cls` must forward or switch off, with spaces between them."""
    words: dict[str, str] = {}
    for base in reversed(mro_of(cls)):
        members = members_of(base)
        runs_locally = type(base) is type and base in _RUN_LOCALLY
        for name in FORWARDED.intersection(members):
            if members[name] is None:
                words[name] = SWITCHED_OFF + name
            elif runs_locally:
                words.pop(name, None)
            else:
                words[name] = name
    return " ".join(words.values())


def bind(member: Any, instance: object, owner: type) -> Any:
    """What a member of the class `owner` gives when it is read from `instance`: a function becomes a method."""
    for base in mro_of(type(member)):
        if "__get__" in members_of(base):
            getter = members_of(base)["__get__"]
            return member if getter is None else getter(member, instance, owner)
    return member


def find(target: object, name: str, start: type | None) -> Any:
    """The bound special method of `target`. For a `super()` call, `start` is the first class to look in."""
    mro = mro_of(type(target))
    if start:
        mro = mro[mro.index(start) :]
    for base in mro:
        if name in members_of(base):
            return bind(members_of(base)[name], target, type(target))
    raise TypeError(f"{type(target).__name__!r} object has no {name}")
