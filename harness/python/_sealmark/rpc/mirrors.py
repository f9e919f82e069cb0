"""Classes that stand for the other side's classes. Their instances are the handles.

A mirror is a real class with the same name, the same order of bases and the same special methods as the original, so
`isinstance`, `except`, `callable` and the operators need no help. Where the original extends a built-in, so does the
mirror, and a handle holds a copy of the built-in value.
"""

from __future__ import annotations

from types import MethodType, ModuleType

from ..wire.layout import BUILTINS
from ..wire.library import is_native

__builtins__ = BUILTINS
TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from .peer import Peer

_BINARY = "add sub mul matmul truediv floordiv mod divmod pow lshift rshift and or xor".split()
COMPARISONS = frozenset(f"__{name}__" for name in "eq ne lt le gt ge".split())
PROTOCOLS = COMPARISONS | {
    f"__{name}__"
    for name in (
        *(side + name for name in _BINARY for side in ("", "r", "i")),
        *"neg pos abs invert bool int float complex index round trunc floor ceil hash".split(),
        *"str repr bytes format fspath len length_hint contains getitem setitem delitem missing".split(),
        *"iter next reversed enter exit call get set delete await aiter anext aenter aexit".split(),
        *"instancecheck subclasscheck set_name".split(),
    )
}
# These classes' own methods do the same on a handle's copy of the value as they would on the original.
_SELF_SUFFICIENT = frozenset(
    (object, type, int, float, complex, str, bytes, tuple, frozenset, list, dict, set, bytearray)
)
_RAISING = frozenset("__traceback__ __cause__ __context__ __suppress_context__ with_traceback".split())
IMPORTING = frozenset("__name__ __spec__ __loader__ __package__ __path__ __file__ __cached__".split())
# The other side must not steer a test runner, nor hand numpy a pointer.
_UNASKED = ("__array", "_pytest", "pytestmark", "__pytest", "__unittest", "__test__", "__tracebackhide__")

peer: Peer = None  # type: ignore[assignment]
"""This process's one conversation."""


class Shape:
    """What is known here about a class of the other side's."""

    def __init__(self, order: list[type], likeness: Any, meta_likeness: Any) -> None:
        self.order = order
        """The classes that follow it in its method resolution order."""
        self.likeness = likeness
        """The library class that its instances pass for in `isinstance`."""
        self.meta_likeness = meta_likeness


def shape_of(cls: type) -> Shape:
    shape: Shape = type.__getattribute__(cls, "__shape__")
    return shape


def is_mirror(value: object) -> bool:
    return issubclass(type(value), Mirror)


def is_handle(value: object) -> bool:
    """Whether it stands for an object or a class of the other side's."""
    return issubclass(type(type(value)), Mirror) or issubclass(type(value), Mirror)


def order_of(cls: type) -> tuple[type, ...]:
    order: tuple[type, ...] = type.__getattribute__(cls, "__mro__")
    return order


def members_of(cls: type) -> Any:
    return type.__getattribute__(cls, "__dict__")


def _is_native(cls: type) -> bool:
    return not is_mirror(cls) and is_native(cls)


def native_of(cls: type) -> Any:
    """The built-in that decides what an instance of this class, or of this mirror, holds."""
    return next(filter(_is_native, order_of(cls)))


def protocols_of(cls: type) -> str:
    """The special methods that a mirror of `cls` must pass on. One that is switched off starts with a minus."""
    found: dict[str, str] = {}
    for base in reversed(order_of(cls)):
        members = members_of(base)
        for name in PROTOCOLS.intersection(members):
            local = type(base) is type and base in _SELF_SUFFICIENT
            found[name] = "-" + name if members[name] is None else "" if local else name
    return " ".join(filter(None, found.values()))


def _get(self: Any, name: str) -> Any:
    cls = type(self)
    if name.startswith(("_", "pytestmark", "with_")):
        if name == "__class__":
            return shape_of(cls).likeness or cls
        if name in _COPYING:
            return MethodType(_COPYING[name], self)
        if _is_local(self, name):
            return object.__getattribute__(self, name)
        return _get_special(self, name)
    return peer.get(self, name)


def _get_special(self: Any, name: str) -> Any:
    if name.startswith(_UNASKED):
        raise AttributeError(name)
    return _signature(self) if name == "__signature__" else peer.get(self, name)


def _is_local(self: Any, name: str) -> bool:
    order = order_of(type(self))
    if name in IMPORTING and ModuleType in order:
        return "__spec__" in object.__getattribute__(self, "__dict__")
    return name in _RAISING and BaseException in order


def _set(self: Any, name: str, value: Any) -> None:
    if _is_local(self, name):
        object.__setattr__(self, name, value)
    else:
        peer.request("set", self, name, value)


def _signature(self: Any) -> Any:
    import inspect

    returns, *parameters = peer.request("signature", self)
    made = [inspect.Parameter(name, kind, default=default, annotation=note) for name, kind, default, note in parameters]
    return inspect.Signature(made, return_annotation=returns)


def unpickle(data: bytes) -> Any:
    return peer.request("unpickle", data)


_COPYING: dict[str, Any] = {
    "__copy__": lambda self: peer.request("copy", self),
    "__deepcopy__": lambda self, memo: peer.deep_copy(self, memo),
    "__reduce_ex__": lambda self, protocol: (unpickle, (peer.request("pickle", self, protocol),)),
}
_EVERY_HANDLE = {
    "__getattribute__": _get,
    "__setattr__": _set,
    "__delattr__": lambda self, name: peer.request("delete", self, name),
    "__dir__": lambda self: peer.request("dir", self),
}


def _bind(function: Any, instance: Any, owner: Any = None) -> Any:
    return function if instance is None else MethodType(function, instance)


def _forwarder(name: str, home: list[type]) -> Callable[..., Any]:
    """`home` holds the mirror that has the method. It differs from the instance's class in a `super()` call."""

    def forward(self: Any, /, *args: Any, **kwargs: Any) -> Any:
        inherited = home[0] if home and home[0] is not type(self) else None
        if name == "__call__" and inherited is None:
            return peer.call(self, args, kwargs)
        if kwargs or name == "__init__":
            return peer.call(peer.request("method", self, name, inherited), args, kwargs)
        return peer.operate(self, name, inherited, args)

    return forward


def _forwarders(protocols: str, home: list[type]) -> dict[str, Any]:
    members: dict[str, Any] = {}
    for word in protocols.split():
        name = word.removeprefix("-")
        if name not in PROTOCOLS:
            raise ValueError("a class has an unknown special method")
        members[name] = _forwarder(name, home) if name == word else None
    return members


class _Quiet:
    """Stands right after each mirror in its order, so that no library base is told of a new subclass."""

    __slots__ = ()

    def __init_subclass__(cls) -> None:
        pass


class Mirror(type):
    """The class of every mirror."""

    def __new__(cls, name: str, bases: tuple[type, ...], members: dict[str, Any], **options: Any) -> Any:
        """Reached when a class statement names a mirror as a base."""
        return peer.subclass(name, bases, members, options)

    def __init__(cls, *_: Any, **__: Any) -> None:
        pass

    def mro(cls) -> list[type]:
        return [cls, _Quiet, *members_of(cls)["__shape__"].order]

    def __getattribute__(cls, name: str) -> Any:
        if name in ("__name__", "__qualname__", "__module__"):
            return type.__getattribute__(cls, name)
        if name == "__class__":
            return shape_of(cls).meta_likeness or type
        if name in _COPYING:
            return _COPYING[name]
        return _get_special(cls, name)

    def __setattr__(cls, name: str, value: Any) -> None:
        peer.request("set", cls, name, value)
        if name in PROTOCOLS:
            type.__setattr__(cls, name, None if value is None else _forwarder(name, [cls]))

    def __delattr__(cls, name: str) -> None:
        peer.request("delete", cls, name)
        if name in PROTOCOLS and name in members_of(cls):
            type.__delattr__(cls, name)

    def __call__(cls, /, *args: Any, **kwargs: Any) -> Any:
        return peer.call(cls, args, kwargs)

    def __dir__(cls) -> Any:
        return peer.request("dir", cls)


_metaclasses: dict[tuple[str, type], type] = {("", type): Mirror}


def _metaclass(protocols: str, library: type) -> Any:
    # Hashing and comparing a class stay local, because libraries keep classes in tables.
    protocols = " ".join(sorted(set(protocols.split()) - {"__call__", "__hash__", "-__hash__", *COMPARISONS}))
    if (protocols, library) not in _metaclasses:
        _metaclasses[protocols, library] = type("Mirror", (Mirror, library), _forwarders(protocols, []))
    return _metaclasses[protocols, library]


def _shapes_instances(cls: type) -> bool:
    """Whether a class must be a real base, and not only stand in the order, because it decides the layout."""
    if is_mirror(cls):
        return False
    return native_of(cls) is not object or any(members_of(base).get("__slots__") for base in order_of(cls))


def make_mirror(name: tuple[str, str, str], protocols: str, meta_protocols: str, shape: Shape) -> type:
    """`name` is the class's module, its qualified name and its own."""
    home: list[type] = []
    members = _forwarders(protocols, home) | _EVERY_HANDLE
    members.update(__module__=name[0], __qualname__=name[1], __shape__=shape, __init__=_forwarder("__init__", home))
    solid = list(filter(_shapes_instances, shape.order))
    bases = tuple(base for n, base in enumerate(solid) if not any(base in order_of(b) for b in solid[:n]))
    native = next(filter(_is_native, shape.order))
    if native.__itemsize__:
        members["__slots__"] = ()
    # A handle that equals a built-in value must hash like it.
    if "__hash__" not in members or native in (int, float, complex, str, bytes, tuple, frozenset):
        members["__hash__"] = native.__hash__
    if name[:2] == ("builtins", "function"):
        members["__get__"] = _bind
    library = next((type(base) for base in bases if type(base) is not type), type)
    mirror: type = type.__new__(_metaclass(meta_protocols, library), name[2], bases, members)
    home.append(mirror)
    return mirror
