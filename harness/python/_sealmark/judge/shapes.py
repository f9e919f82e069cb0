"""Looks inside the values that are no built-in containers: objects, arrays and frames."""

import sys
from enum import Enum
from types import MemberDescriptorType
from typing import Any

from ..wire import Snapshot


def is_a(value: object, module: str, name: str) -> bool:
    """Whether `value` is of a library's class. No value can be, unless the library is already loaded."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def is_table(value: object) -> bool:
    return is_a(value, "numpy", "ndarray") or is_a(value, "pandas", "Series") or is_a(value, "pandas", "DataFrame")


def unboxed(value: Any) -> Any:
    """A numpy scalar or an array with no dimensions as the plain value, and anything else as it is."""
    if is_a(value, "numpy", "generic") or (is_a(value, "numpy", "ndarray") and value.ndim == 0):
        return elements(value)[0]
    return value


def elements(array: Any) -> list[Any]:
    """All of an array's elements, as plain values."""
    if array.dtype.kind in "mM":
        # Finer units than Python's would come out as bare integers.
        array = array.astype(f"{array.dtype.kind}8[us]")
    flat: list[Any] = array.ravel().tolist()
    return flat


def columns(frame: Any) -> list[Any]:
    return [frame.iloc[:, index] for index in range(frame.shape[1])]


def type_name(value: object) -> str:
    return str(Snapshot.type_name(value)) if isinstance(value, Snapshot) else type(value).__name__


def fields(value: object) -> dict[str, Any] | None:
    """The attributes of a snapshot or of an instance of a teacher's class, read without running that class's code."""
    if isinstance(value, Snapshot):
        return dict(Snapshot.fields(value))
    if isinstance(value, type | Enum) or type(value).__module__.partition(".")[0] in _LIBRARIES:
        return None
    found = dict(object.__getattribute__(value, "__dict__")) if type(value).__dictoffset__ else {}
    for base in type(value).__mro__:
        if "__slots__" in vars(base):
            for name, slot in vars(base).items():
                if isinstance(slot, MemberDescriptorType):
                    try:
                        found[name] = slot.__get__(value)
                    except AttributeError:
                        continue
    return found


_LIBRARIES = {"builtins", "collections", "datetime", "decimal", "fractions", "numpy", "pandas", "pathlib", "uuid"}
