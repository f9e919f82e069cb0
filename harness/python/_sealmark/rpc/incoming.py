"""Decodes a message. On the teacher side, anything in it may be a lie, and any `Exception` means that it was."""

from __future__ import annotations

import types

from ..wire import layout
from ..wire.decoder import Decoder, set_fields
from ..wire.describe import is_special
from ..wire.layout import BUILTINS, Malformed
from ..wire.library import expect
from . import mirrors, names, twins
from .mirrors import native_of
from .outgoing import CLASS, ERROR, FROZEN, KNOWN, NAMED, OBJECT, SUBSCRIPTED, WRAPPED

__builtins__ = BUILTINS
TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .peer import Peer

_WRAPPERS: dict[str, Any] = {
    "mappingproxy": types.MappingProxyType,
    "property": property,
    "staticmethod": staticmethod,
    "classmethod": classmethod,
}
_BASES = (*FROZEN, *twins.MUTABLE, "object", "module")


def _name(spelled: Any) -> tuple[str, str]:
    module, _, path = expect((spelled,), str)[0].partition(":")
    return module, path


class Incoming(Decoder):
    def __init__(self, data: bytes, peer: Peer) -> None:
        super().__init__(data, peer.shared)
        self.peer = peer
        self.contents: list[tuple[Any, Any]] = []
        """New handles on containers, and what they are to hold."""
        self.errors: list[tuple[BaseException, Any]] = []

    def factory(self, name: Any) -> Any:
        return super().factory(name) if type(name) is str else name

    def make(self, node: int, kind: int, items: list[Any]) -> Any:
        if kind != layout.REMOTE:
            return super().make(node, kind, items)
        tag, first, *rest = items
        expect((tag,), int)
        if tag == NAMED:
            return self.peer.resolve(_name(first))
        if tag == WRAPPED:
            return _unwrap(expect((first,), str)[0], rest)
        (number,) = expect((first,), int)
        if tag == KNOWN:
            return self.peer.find(number)
        makers: dict[int, Any] = {CLASS: self.make_class, OBJECT: self.make_handle, ERROR: self.make_error}
        return makers[tag](number, *rest)

    def make_class(self, number: int, *parts: Any) -> type:
        peer = self.peer
        module, qualified, name, protocols, meta_protocols = expect(parts[:5], *[str] * 5)
        posing, metaclass, *bases = parts[5:]
        library = peer.library_class((module, qualified))
        if names.is_exception(library):
            peer.classes[number] = library
            return library  # type: ignore[no-any-return]
        order: list[type] = []
        likeness = posing if isinstance(posing, type) and peer.trusts_pose else library
        for base in bases:
            if mirrors.is_mirror(base):
                order += base, *peer.mixins.get(id(base), ())
                likeness = likeness or mirrors.shape_of(base).likeness
            elif self.can_extend(base):
                order.append(base)
            else:
                likeness = likeness or peer.library_class((base.__module__, base.__qualname__))
        if likeness in order:
            likeness = None
        if not order or order[-1] is not object:
            raise Malformed("a class does not extend object")
        shape = mirrors.Shape(order, likeness, metaclass and peer.library_class(_name(metaclass), meta=True))
        mirror = mirrors.make_mirror((module, qualified, name), protocols, meta_protocols, shape)
        peer.import_class(number, mirror)
        return mirror

    def can_extend(self, base: Any) -> bool:
        if not issubclass(type(base), type):
            raise Malformed("a base is no class")
        name = base.__module__, base.__qualname__
        if names.is_exception(base):
            return self.peer.library_class(name) is base or names.harmless(name, self.shared) is base
        return names.harmless(name, self.shared) is base and native_of(base).__name__ in _BASES

    def make_handle(self, number: int, cls: Any, *held: Any) -> Any:
        if (handle := self.peer.imported(number)) is not None:
            return handle
        if not mirrors.is_mirror(cls) or names.is_exception(native_of(cls)):
            raise Malformed("an object's class is not one of its sender's")
        base = native_of(cls)
        if base.__name__ in twins.MUTABLE:
            handle = base.__new__(cls)
            self.contents.append((handle, *expect(held, base)))
        elif base.__name__ in FROZEN:
            (value,) = expect(held, base)
            handle = base.__new__(cls, *((value,) if base.__module__ == "builtins" else value.__reduce__()[1]))
        else:
            handle = base.__new__(cls, *expect(held))
            if base is types.ModuleType:  # Before Python 3.11, a module has no `__dict__` until this.
                base.__init__(handle, "")
        self.peer.import_object(number, handle, weakly=not held)
        return handle

    def make_error(self, number: int, cls: Any, state: Any, *grouped: Any) -> BaseException:
        if not mirrors.is_mirror(cls) and not self.can_extend(cls):
            cls = self.peer.unraisable(cls)
        error: BaseException = native_of(cls).__new__(cls, *grouped)
        if BaseException not in mirrors.order_of(cls):
            raise Malformed("an exception is none")
        self.errors.append((error, expect((state,), dict)[0]))
        self.peer.import_object(number, error, weakly=False)
        return error

    def adopt(self, pairs: list[int]) -> None:
        """Finishes the new handles and exceptions, and makes twins of the nodes that the sender did."""
        peer = self.peer
        for handle, contents in self.contents:
            twins.Containers(type(contents)).refill(handle, contents)
        for error, state in self.errors:
            _set_state(error, state)
        for node, number in zip(pairs[::2], pairs[1::2], strict=True):
            value = self.values[node + 1]
            if peer.is_mine(number) or number in peer.twins.objects or number in peer.classes:
                raise Malformed("a number is taken")
            if mirrors.is_handle(value) and peer.numbers.get(id(value)) != number:
                raise Malformed("a handle has two numbers")
            if peer.numbers.get(id(value)) in peer.twins.objects and not callable(value):
                raise Malformed("a copy has two numbers")
            peer.twins.add(number, value, *twins.watcher(value, self.shared))


def _set_state(error: BaseException, state: dict[str, Any]) -> None:
    for name in ("args", "__cause__", "__context__", "__suppress_context__"):
        if name in state:
            vars(BaseException)[name].__set__(error, state.pop(name))
    if not mirrors.is_handle(error):
        for name, value in state.items():
            if is_special(name) or callable(getattr(type(error), name, None)):
                continue
            try:
                set_fields(error, [name], [value])
            except AttributeError:  # It is read-only, and was set when the exception was made.
                continue


def _unwrap(kind: str, parts: list[Any]) -> Any:
    if kind == "same":
        return parts[0]
    if kind != "alias":
        return _WRAPPERS[kind](*parts)
    origin, *arguments = parts
    if type(origin) is not str:
        return types.GenericAlias(origin, tuple(arguments))
    # `typing` would take a string as code to evaluate later.
    if origin not in SUBSCRIPTED or any(type(argument) is str for argument in arguments):
        raise Malformed("a type has no such form")
    return names.look_up(("typing", origin), load=True)[tuple(arguments)]
