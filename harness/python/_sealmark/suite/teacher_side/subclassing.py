"""A test's own subclass of a student's class.

The real subclass is made on the student side, with proxies for the test's functions as its methods. The test gets a
proxy class for it. A `super()` in those methods runs here, and finds the student's own through the proxy classes.
"""

from __future__ import annotations

from typing import Any

from ...rpc import names
from ...rpc.connection import Connection
from ...rpc.proxies import is_proxy_class
from ...rpc.special_methods import members_of, mro_of
from ...wire.layout import BUILTINS

__builtins__ = BUILTINS

_MADE_BY_PYTHON = frozenset(
    "__dict__ __weakref__ __classcell__ __classdictcell__ __abstractmethods__ _abc_impl __orig_bases__".split()
)
# A proxy class already forwards the usual special methods. These two are also called through `super()`.
_FURTHER_SPECIAL_METHODS = ("__new__", "__post_init__")


class Unsupported(Exception):
    """The test does something that cannot be done with the student's code in another process."""


class _RemoteMember:
    """What a student's class has under one name. It stands in `__dict__`, the only place where `super()` looks."""

    def __init__(self, connection: Connection, proxy_class: type, name: str) -> None:
        self._connection = connection
        self._proxy_class = proxy_class
        self._name = name

    def __get__(self, instance: object, owner: type) -> Any:
        return self._connection.request("member", self._proxy_class, self._name, instance, owner)


def make_subclass(
    connection: Connection, name: str, bases: tuple[type, ...], members: dict[str, Any], options: dict[str, Any]
) -> Any:
    remote_bases = tuple(_remote_base(connection, base, name) for base in bases)
    body = {key: value for key, value in members.items() if key not in _MADE_BY_PYTHON}
    subclass = connection.request("subclass", name, remote_bases, body, options)
    if not is_proxy_class(subclass):
        raise TypeError(f"the bases of {name} did not give a class")
    # This cell is how a bare `super()` knows its class.
    if "__classcell__" in members:
        members["__classcell__"].cell_contents = subclass
    for base in mro_of(subclass):
        if is_proxy_class(base):
            _add_remote_members(connection, base)
    return subclass


def _add_remote_members(connection: Connection, proxy_class: type) -> None:
    remote_names = set(str(connection.request("member_names", proxy_class)).split())
    for name in remote_names - _MADE_BY_PYTHON - set(members_of(proxy_class)):
        # The student chose these names, and Python itself acts on special ones.
        if not name.startswith("__") or name in _FURTHER_SPECIAL_METHODS:
            type.__setattr__(proxy_class, name, _RemoteMember(connection, proxy_class, name))


def _remote_base(connection: Connection, base: type, subclass_name: str) -> Any:
    """A class that the student side can extend. One of the test's own is made again there."""
    if is_proxy_class(base) or connection.name_for(base):
        return base
    if names.package_of(base) in names.FRAMEWORKS:
        raise Unsupported(f"the class {subclass_name} extends both a student's class and {base.__name__}")
    remade = make_subclass(connection, base.__name__, base.__bases__, dict(vars(base)), {})
    # The original must stay in its subclasses' order, where its own `super()` calls look for it.
    connection.local_mixins[id(remade)] = base
    return remade
