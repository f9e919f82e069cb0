"""Keeps a student's methods out of any comparison with one of the teacher's values."""

from __future__ import annotations

import collections
import linecache
import operator
import re
from collections import abc
from types import FrameType, SimpleNamespace
from typing import Any

from ...rpc import mirrors, names
from ...wire.layout import BUILTINS

__builtins__ = BUILTINS

_DIFFERENCES = ("__sub__", "__rsub__")
_MEASURING = ("_pytest.approx", "_pytest.python_api", "numpy.")
# `abs(result - 3.14) < 1e-9`, written out by hand.
_TOLERANCE = re.compile(r"(?=.*(<|assertLess)).*\bf?abs\(.*-")
# Library classes whose own `==` would hand the other value to a method of the student's.
_CONTENTS: tuple[tuple[type, Any], ...] = (
    (collections.UserList, lambda handle: list(iter(handle))),
    (collections.UserString, str),
    (abc.Mapping, lambda handle: dict(handle.items())),
    (abc.Set, lambda handle: set(iter(handle))),
)


def is_comparison(name: str, caller: FrameType) -> bool:
    """Whether this operator, used in that frame, decides if two values are alike."""
    if name in mirrors.COMPARISONS:
        return True
    if name not in _DIFFERENCES:
        return False
    module, code = str(caller.f_globals.get("__name__")), caller.f_code
    if module.startswith(_MEASURING) or "AlmostEqual" in code.co_name:
        return True
    return bool(_TOLERANCE.match(linecache.getline(code.co_filename, caller.f_lineno)))


def without_the_student(handle: Any, name: str, other: Any, shared: abc.Iterable[str]) -> Any:
    """The operator's result by the handle's built-in value. With no such value, it is `NotImplemented`."""
    if mirrors.is_mirror(handle):
        return NotImplemented
    native = mirrors.native_of(type(handle))
    order = [base for base in mirrors.order_of(type(handle)) if not mirrors.is_mirror(base)]
    for base in order:
        if name in vars(base) and (base is native is not object or names.package_of(base) in (*shared, "fractions")):
            return vars(base)[name](handle, other)
    if native is not object:
        return getattr(native, name)(handle, other) if hasattr(native, name) else NotImplemented
    if mirrors.shape_of(type(handle)).likeness is SimpleNamespace and name in ("__eq__", "__ne__"):
        return getattr(operator, name)(SimpleNamespace(**vars(handle)), other)
    for base, contents in _CONTENTS:
        if base in order and name in mirrors.COMPARISONS:
            return getattr(operator, name)(contents(handle), other)
    return NotImplemented
