"""Compares a student's object with one of the teacher's values, without asking any method of the student's.

An object whose `__eq__` always says yes would otherwise pass every test, and would be handed the expected value too.
"""

from __future__ import annotations

import collections
import operator
from collections import abc
from types import SimpleNamespace
from typing import Any

from ...rpc import names
from ...rpc.proxies import ancestry_of, is_proxy_class, native_base_of
from ...rpc.special_methods import COMPARISONS, mro_of
from ...wire.layout import BUILTINS

__builtins__ = BUILTINS

# Library classes whose own `==` would hand the other value to a method of the student's, and how to read each out.
_CONTENT_READERS: dict[type, abc.Callable[[Any], object]] = {
    collections.UserList: lambda proxy: list(iter(proxy)),
    collections.UserString: str,
    abc.Mapping: lambda proxy: dict(proxy.items()),
    abc.Set: lambda proxy: set(iter(proxy)),
}


def compare_locally(proxy: Any, method: str, other: object, shared: abc.Iterable[str]) -> Any:
    """The method's result, by the proxy's built-in value or its contents. With neither, it is `NotImplemented`."""
    if is_proxy_class(proxy):
        return NotImplemented
    native = native_base_of(type(proxy))
    local_bases = [base for base in mro_of(type(proxy)) if not is_proxy_class(base)]
    # The first trusted class that has the method: the built-in, one of the teacher's own, or `Fraction`.
    for base in local_bases:
        holds_the_value = base is native and native is not object
        if method in vars(base) and (holds_the_value or names.package_of(base) in (*shared, "fractions")):
            return vars(base)[method](proxy, other)
    if native is not object:
        if not hasattr(native, method):
            return NotImplemented
        return getattr(native, method)(proxy, other)
    if ancestry_of(type(proxy)).passes_for is SimpleNamespace and method in ("__eq__", "__ne__"):
        return getattr(operator, method)(SimpleNamespace(**vars(proxy)), other)
    for base, read_contents in _CONTENT_READERS.items():
        if base in local_bases and method in COMPARISONS:
            return getattr(operator, method)(read_contents(proxy), other)
    return NotImplemented


def as_plain_set(proxy: Any) -> set[Any]:
    """The members of a student's collection: those of its built-in value, if it has one."""
    native = native_base_of(type(proxy))
    return set(iter(proxy) if native is object else native.__iter__(proxy))
