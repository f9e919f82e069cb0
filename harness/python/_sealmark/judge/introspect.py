"""Looks inside the values that are no built-in containers: objects, numpy's arrays, and pandas's Series and frames.

A *table* is any of the last three. Neither library is imported here, as most courses use neither.
"""

import sys
from enum import Enum
from types import MemberDescriptorType
from typing import Any

from ..wire import Snapshot

# Their objects are values in their own right, and their attributes are private detail.
_VALUE_PACKAGES = {"builtins", "collections", "datetime", "decimal", "fractions", "numpy", "pandas", "pathlib", "uuid"}


def is_instance(value: object, module: str, class_name: str) -> bool:
    """Whether `value` is of a library's class. No value can be, unless the library is already loaded."""
    # `isinstance` is false for an empty tuple of classes.
    return isinstance(value, getattr(sys.modules.get(module), class_name, ()))


def is_array(value: object) -> bool:
    return is_instance(value, "numpy", "ndarray")


def is_series(value: object) -> bool:
    return is_instance(value, "pandas", "Series")


def is_frame(value: object) -> bool:
    return is_instance(value, "pandas", "DataFrame")


def is_table(value: object) -> bool:
    # pandas needs numpy, so this one look settles it for most courses.
    return "numpy" in sys.modules and (is_array(value) or is_series(value) or is_frame(value))


def unboxed(value: Any) -> Any:
    """A numpy scalar or an array with no dimensions as the plain value, and anything else as it is."""
    if "numpy" not in sys.modules:
        return value
    if is_instance(value, "numpy", "generic") or (is_array(value) and value.ndim == 0):
        return array_elements(value)[0]
    return value


def array_elements(array: Any) -> list[Any]:
    """All of an array's elements, as plain values in one flat list."""
    is_timedelta_or_datetime = array.dtype.kind in "mM"
    if is_timedelta_or_datetime:
        # Finer units than Python's microseconds would come out as bare integers.
        array = array.astype(f"{array.dtype.kind}8[us]")
    flat: list[Any] = array.ravel().tolist()
    return flat


def series_cells(series: Any) -> list[Any]:
    """A Series's values, with NaN for each of the ways in which pandas marks a missing one."""
    return [float("nan") if is_missing else cell for cell, is_missing in zip(series, series.isna(), strict=True)]


def frame_columns(frame: Any) -> list[Any]:
    """Each column as a Series. They are taken by position, because labels may repeat."""
    return [frame.iloc[:, position] for position in range(frame.shape[1])]


def type_name(value: object) -> str:
    """The name of the value's class, or of the class that a snapshot was taken from."""
    return Snapshot.type_name(value) if isinstance(value, Snapshot) else type(value).__name__


def overrides(value: object, method_name: str) -> bool:
    """Whether the value's class has a method of this name other than `object`'s."""
    return getattr(type(value), method_name) is not getattr(object, method_name)


def fields(value: object) -> dict[str, Any] | None:
    """The attributes of a snapshot or of an instance of a teacher's class, read without running that class's code.

    None for any other value.
    """
    if isinstance(value, Snapshot):
        return Snapshot.fields(value)
    cls = type(value)
    if isinstance(value, type | Enum) or cls.__module__.partition(".")[0] in _VALUE_PACKAGES:
        return None
    has_dict = cls.__dictoffset__ != 0
    found = dict(object.__getattribute__(value, "__dict__")) if has_dict else {}
    for base in cls.__mro__:
        if "__slots__" not in vars(base):
            continue
        for name, member in vars(base).items():
            if isinstance(member, MemberDescriptorType):
                try:
                    found[name] = member.__get__(value)
                except AttributeError:  # The slot was never set.
                    continue
    return found
