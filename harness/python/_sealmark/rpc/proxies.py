"""Proxies: local objects that stand for the other side's, and turn each use into a request.

Each class of the other side's gets a proxy class here, whose instances are the proxies for its objects. A proxy class
is a real class with the same name, the same ancestors and the same special methods as the original. So `isinstance`,
`except`, `callable` and the operators need no help. Where the original extends a built-in such as `list`, so does the
proxy class, and each proxy holds a copy of the built-in value.
"""

from __future__ import annotations

from types import MethodType, ModuleType

from ..wire.layout import BUILTINS
from ..wire.library import is_native
from .special_methods import COMPARISONS, FORWARDED, SWITCHED_OFF, members_of, mro_of

__builtins__ = BUILTINS
TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from inspect import Signature
    from typing import Any, Protocol

    from .messages import ClassDescription
    from .verbs import Request

    class Requester(Protocol):
        """What a proxy needs of a `Connection`."""

        request: Request

        def get_attribute(self, proxy: Any, name: str) -> Any: ...
        def call(self, proxy: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any: ...
        def operate(self, proxy: Any, name: str, start: type | None, args: tuple[Any, ...]) -> Any: ...
        def deep_copy(self, proxy: Any, memo: dict[Any, Any]) -> Any: ...
        def subclass(
            self, name: str, bases: tuple[type, ...], members: dict[str, Any], options: dict[str, Any]
        ) -> Any: ...


connection: Requester
"""This process's one connection."""

# The interpreter keeps these on an exception as it is raised here, and on a module as it is imported here.
_EXCEPTION_ATTRIBUTES = frozenset("__traceback__ __cause__ __context__ __suppress_context__ with_traceback".split())
_MODULE_ATTRIBUTES = frozenset("__name__ __spec__ __loader__ __package__ __path__ __file__ __cached__".split())
# No proxy has an attribute that starts so: the other side must not steer a test runner, nor hand numpy a pointer.
_REFUSED_PREFIXES = ("__array", "_pytest", "pytestmark", "__pytest", "__unittest", "__test__", "__tracebackhide__")
# Every name that is treated specially starts with one of these, so that an ordinary name takes one test.
_SPECIAL_PREFIXES = ("_", "pytestmark", "with_")
_HASHED_BY_VALUE = (int, float, complex, str, bytes, tuple, frozenset)


def send_requests_to(requester: Requester) -> None:
    global connection
    connection = requester


class Ancestry:
    """Where a proxy class stands among this side's classes."""

    __slots__ = ("bases", "metaclass_passes_for", "passes_for")

    def __init__(self, bases: list[type], passes_for: type | None, metaclass_passes_for: type | None) -> None:
        self.bases = bases
        """The classes that follow it in its method resolution order."""
        self.passes_for = passes_for
        """A library class that it may not extend, such as `generator`, but that its instances give as `__class__`."""
        self.metaclass_passes_for = metaclass_passes_for
        """What the proxy class itself gives as `__class__`."""


def ancestry_of(proxy_class: type) -> Ancestry:
    ancestry: Ancestry = type.__getattribute__(proxy_class, "__ancestry__")
    return ancestry


# These use `type` and `issubclass`, because `isinstance` believes whatever an object gives as its `__class__`.


def is_proxy_class(value: object) -> bool:
    return issubclass(type(value), ProxyClass)


def is_proxy(value: object) -> bool:
    """Whether it stands for an object or a class of the other side's."""
    return issubclass(type(type(value)), ProxyClass) or issubclass(type(value), ProxyClass)


def _is_native(cls: type) -> bool:
    return not is_proxy_class(cls) and is_native(cls)


def native_base_of(cls: type) -> Any:
    """The nearest base that is written in C, and so decides what an instance holds. `cls` may be a proxy class."""
    return next(filter(_is_native, mro_of(cls)))


# The methods that every proxy has.


def _get_attribute(proxy: Any, name: str) -> Any:
    if not name.startswith(_SPECIAL_PREFIXES):
        return connection.get_attribute(proxy, name)
    if name == "__class__":
        return ancestry_of(type(proxy)).passes_for or type(proxy)
    if name in _COPY_METHODS:
        return MethodType(_COPY_METHODS[name], proxy)
    if _is_kept_here(proxy, name):
        return object.__getattribute__(proxy, name)
    return _get_unless_refused(proxy, name)


def _get_unless_refused(proxy: Any, name: str) -> Any:
    if name.startswith(_REFUSED_PREFIXES):
        raise AttributeError(name)
    if name == "__signature__":
        return _signature(proxy)
    return connection.get_attribute(proxy, name)


def _is_kept_here(proxy: Any, name: str) -> bool:
    """Whether the attribute belongs to this side's interpreter, and not to the object that the proxy stands for."""
    mro = mro_of(type(proxy))
    if name in _MODULE_ATTRIBUTES and ModuleType in mro:
        return "__spec__" in object.__getattribute__(proxy, "__dict__")
    return name in _EXCEPTION_ATTRIBUTES and BaseException in mro


def _set_attribute(proxy: Any, name: str, value: object) -> None:
    if _is_kept_here(proxy, name):
        object.__setattr__(proxy, name, value)
    else:
        connection.request("set", proxy, name, value)


def _delete_attribute(proxy: Any, name: str) -> None:
    connection.request("delete", proxy, name)


def _list_attributes(proxy: Any) -> Any:
    return connection.request("dir", proxy)


def _signature(proxy: Any) -> Signature:
    import inspect

    described = connection.request("signature", proxy)
    parameters = []
    for each in described["parameters"]:
        kind: Any = each["kind"]
        parameters.append(inspect.Parameter(each["name"], kind, default=each["default"], annotation=each["annotation"]))
    return inspect.Signature(parameters, return_annotation=described["returns"])


def _copy(proxy: Any) -> Any:
    return connection.request("copy", proxy)


def _deep_copy(proxy: Any, memo: dict[Any, Any]) -> Any:
    return connection.deep_copy(proxy, memo)


def _reduce(proxy: Any, protocol: int) -> tuple[Callable[[bytes], Any], tuple[object]]:
    """Loading a pickle runs code. So the owner's pickle is only carried here, and goes back there to be loaded."""
    return unpickle, (connection.request("pickle", proxy, protocol),)


def unpickle(data: bytes) -> Any:
    return connection.request("unpickle", data)


_COPY_METHODS: dict[str, Callable[..., Any]] = {"__copy__": _copy, "__deepcopy__": _deep_copy, "__reduce_ex__": _reduce}
_ATTRIBUTE_METHODS: dict[str, Callable[..., Any]] = {
    "__getattribute__": _get_attribute,
    "__setattr__": _set_attribute,
    "__delattr__": _delete_attribute,
    "__dir__": _list_attributes,
}


# The special methods that a proxy has only if the original does.


class _Holder:
    """The proxy class that a forwarding method belongs to. The methods are made first, so it is filled in later."""

    __slots__ = ("cls",)

    def __init__(self, cls: type | None = None) -> None:
        self.cls = cls


def _forwarder(name: str, holder: _Holder) -> Callable[..., Any]:
    def forward(self: Any, /, *args: Any, **kwargs: Any) -> Any:
        # A base's method is reached through `super()`. The other side must then start its own search at that base.
        start = None if holder.cls is type(self) else holder.cls
        if name == "__call__" and start is None:
            return connection.call(self, args, kwargs)
        if kwargs or name == "__init__":
            method = connection.request("method", self, name, start)
            return connection.call(method, args, kwargs)
        return connection.operate(self, name, start, args)

    return forward


def _forwarders(special_methods: str, holder: _Holder) -> dict[str, Any]:
    members: dict[str, Any] = {}
    for word in special_methods.split():
        name = word.removeprefix(SWITCHED_OFF)
        # Otherwise the sender could take over `__getattribute__` or `__del__`.
        if name not in FORWARDED:
            raise ValueError("a class has an unknown special method")
        members[name] = None if word.startswith(SWITCHED_OFF) else _forwarder(name, holder)
    return members


def _bind_function(function: Any, instance: object, owner: type | None = None) -> Any:
    """The `__get__` of a proxy for a function. It makes a method here, with no request."""
    return function if instance is None else MethodType(function, instance)


# Proxy classes.


class _NoSubclassHook:
    """Stands right after each proxy class in its order, so that no library base is told of a new subclass."""

    __slots__ = ()

    def __init_subclass__(cls) -> None:
        pass


class ProxyClass(type):
    """The metaclass of every proxy class. It makes the class itself a proxy, for the original class."""

    def __new__(cls, name: str, bases: tuple[type, ...], members: dict[str, Any], **options: Any) -> Any:
        """Reached only when a class statement names a proxy class as a base."""
        return connection.subclass(name, bases, members, options)

    def __init__(cls, *_: Any, **__: Any) -> None:
        pass

    def mro(cls) -> list[type]:
        return [cls, _NoSubclassHook, *members_of(cls)["__ancestry__"].bases]

    def __getattribute__(cls, name: str) -> Any:
        if name in ("__name__", "__qualname__", "__module__"):
            return type.__getattribute__(cls, name)
        if name == "__class__":
            return ancestry_of(cls).metaclass_passes_for or type
        if name in _COPY_METHODS:
            return _COPY_METHODS[name]
        return _get_unless_refused(cls, name)

    def __setattr__(cls, name: str, value: Any) -> None:
        connection.request("set", cls, name, value)
        # The interpreter looks for a special method in the class itself, so it must be here too.
        if name in FORWARDED:
            type.__setattr__(cls, name, None if value is None else _forwarder(name, _Holder(cls)))

    def __delattr__(cls, name: str) -> None:
        connection.request("delete", cls, name)
        if name in FORWARDED and name in members_of(cls):
            type.__delattr__(cls, name)

    def __call__(cls, /, *args: Any, **kwargs: Any) -> Any:
        return connection.call(cls, args, kwargs)

    def __dir__(cls) -> Any:
        return connection.request("dir", cls)


# `ProxyClass` has its own `__call__`. Hashing and comparing a class stay local, as libraries keep classes in tables.
_NOT_FORWARDED_FOR_CLASSES = frozenset(("__call__", "__hash__", SWITCHED_OFF + "__hash__", *COMPARISONS))
_metaclasses: dict[tuple[str, type], type] = {("", type): ProxyClass}


def _metaclass(special_methods: str, real_bases: tuple[type, ...]) -> Any:
    """A `ProxyClass` that forwards these methods, as `len(Colour)` needs, and that suits these bases."""
    forwarded = " ".join(sorted(set(special_methods.split()) - _NOT_FORWARDED_FOR_CLASSES))
    of_bases = next((type(base) for base in real_bases if type(base) is not type), type)
    key = (forwarded, of_bases)
    if key not in _metaclasses:
        _metaclasses[key] = type("ProxyClass", (ProxyClass, of_bases), _forwarders(forwarded, _Holder()))
    return _metaclasses[key]


def _decides_layout(cls: type) -> bool:
    if is_proxy_class(cls):
        return False
    return native_base_of(cls) is not object or any(members_of(base).get("__slots__") for base in mro_of(cls))


def _real_bases(ancestors: list[type]) -> tuple[type, ...]:
    """The ancestors that must be in `__bases__`, as they decide an instance's layout. `mro` alone adds the others."""
    deciding = [cls for cls in ancestors if _decides_layout(cls)]
    bases = []
    for position, cls in enumerate(deciding):
        already_inherited = any(cls in mro_of(earlier) for earlier in deciding[:position])
        if not already_inherited:
            bases.append(cls)
    return tuple(bases)


def make_proxy_class(description: ClassDescription, ancestry: Ancestry) -> type:
    holder = _Holder()
    members = _forwarders(description.special_methods, holder) | _ATTRIBUTE_METHODS
    members["__module__"] = description.module
    members["__qualname__"] = description.qualified_name
    members["__ancestry__"] = ancestry
    members["__init__"] = _forwarder("__init__", holder)
    bases = _real_bases(ancestry.bases)
    native = next(filter(_is_native, ancestry.bases))
    # A `__dict__` would change the layout of an int, a tuple or bytes, and make it clash with its ancestors'.
    if native.__itemsize__:
        members["__slots__"] = ()
    # A proxy that equals a built-in value must hash like it.
    if "__hash__" not in members or native in _HASHED_BY_VALUE:
        members["__hash__"] = native.__hash__
    if description.module == "builtins" and description.qualified_name == "function":
        members["__get__"] = _bind_function
    metaclass = _metaclass(description.metaclass_methods, bases)
    proxy_class: type = type.__new__(metaclass, description.name, bases, members)
    holder.cls = proxy_class
    return proxy_class
