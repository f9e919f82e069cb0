"""A test's own subclass of a student's class.

The real subclass is made on the student side, with handles on the test's functions as its methods. The test gets a
mirror of it, and `super()` in those methods finds the student's own through the mirrors of the bases.
"""

from __future__ import annotations

from typing import Any

from ...rpc import mirrors, names
from ...rpc.peer import Peer
from ...wire.layout import BUILTINS

__builtins__ = BUILTINS

_MADE_BY_PYTHON = frozenset(
    "__dict__ __weakref__ __classcell__ __classdictcell__ __abstractmethods__ _abc_impl __orig_bases__".split()
)
_NOT_INHERITED = frozenset(("__module__", "__doc__", "__slots__", "__annotations__", *_MADE_BY_PYTHON))


class Uncrossable(Exception):
    """The test does something that cannot be done with the student's code in another process."""


class _Member:
    """What a student's class has under one name, for `super()` to find."""

    def __init__(self, mirror: type, name: str) -> None:
        self.mirror, self.name = mirror, name

    def __get__(self, instance: Any, owner: type) -> Any:
        return mirrors.peer.request("member", self.mirror, self.name, instance, owner)


def subclass(peer: Peer, name: str, bases: tuple[type, ...], members: dict[str, Any], options: dict[str, Any]) -> Any:
    theirs = tuple(_their_base(peer, base, name) for base in bases)
    body = {key: value for key, value in members.items() if key not in _MADE_BY_PYTHON}
    mirror = peer.request("subclass", name, theirs, body, options)
    if not mirrors.is_mirror(mirror):
        raise TypeError(f"the bases of {name} did not give a class")
    if "__classcell__" in members:
        members["__classcell__"].cell_contents = mirror
    for base in filter(mirrors.is_mirror, mirrors.order_of(mirror)):
        for key in set(str(peer.request("members", base)).split()) - _NOT_INHERITED - set(mirrors.members_of(base)):
            if not key.startswith("__") or key in ("__new__", "__post_init__"):
                type.__setattr__(base, key, _Member(base, key))
    return mirror


def _their_base(peer: Peer, base: type, heir: str) -> Any:
    """A class that the student side can extend. One of the test's own is made again there."""
    if mirrors.is_mirror(base) or peer.name_for(base):
        return base
    if names.package_of(base) in names.FRAMEWORKS:
        raise Uncrossable(f"the class {heir} extends both a student's class and {base.__name__}")
    copy = subclass(peer, base.__name__, base.__bases__, dict(vars(base)), {})
    # It stays in the order of its heirs, where its own `super()` calls look for it.
    peer.mixins[id(copy)] = (base,)
    return copy
