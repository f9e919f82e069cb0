"""Decodes a message's body, and makes the proxies, classes and exceptions that it describes.

On the teacher side, anything in a message may be a lie. Any `Exception` from here means that it was, so a wrong count
of items or a missing key needs no check of its own.
"""

from __future__ import annotations

import types

from ..wire import layout
from ..wire.decoder import Decoder, set_fields
from ..wire.describe import is_special
from ..wire.layout import BUILTINS, Malformed
from ..wire.library import expect
from . import names, proxies
from .copy_groups import IMMUTABLE_TYPES, MUTABLE_TYPES, content_type_of, refill_container
from .messages import (
    CLASS,
    ERROR,
    GENERICS,
    ITSELF,
    KNOWN,
    NAMED,
    OBJECT,
    PANDAS_TIME,
    TYPE_ALIAS,
    WRAPPED,
    ClassDescription,
)
from .names import Name
from .proxies import Ancestry, is_proxy, is_proxy_class, native_base_of
from .special_methods import mro_of

__builtins__ = BUILTINS
TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any

    from .object_table import ObjectTable
    from .policy import Policy

_WRAPPERS: dict[str, Callable[..., Any]] = {
    "mappingproxy": types.MappingProxyType,
    "property": property,
    "staticmethod": staticmethod,
    "classmethod": classmethod,
}
# The native classes that a proxy can be a real instance of, besides exceptions. Making one does nothing but hold data.
_EXTENDABLE = frozenset((*IMMUTABLE_TYPES, *MUTABLE_TYPES, "object", "module"))


def _checked_name(text: Any) -> Name:
    expect((text,), str)
    return Name.from_text(text)


class MessageDecoder(Decoder):
    """Decodes one message. After `decode`, `register_copies` must finish what it made."""

    def __init__(self, body: bytes, policy: Policy, table: ObjectTable) -> None:
        super().__init__(body, policy.shared)
        self.policy = policy
        self.table = table
        # A proxy's contents and an exception's attributes may refer back to it, so they are whole only at the end.
        self._unfilled_proxies: list[tuple[Any, Any]] = []
        self._unfilled_errors: list[tuple[BaseException, dict[str, Any]]] = []

    # What `Decoder` leaves to a subclass.

    def factory(self, name: Any) -> Any:
        """A `defaultdict`'s factory: here it may be any value that can cross."""
        return super().factory(name) if type(name) is str else name

    def make(self, node: int, kind: int, items: list[Any]) -> Any:
        if kind != layout.REMOTE:
            return super().make(node, kind, items)
        tag, first, *rest = items
        expect((tag,), int)
        if tag == NAMED:
            return self.policy.resolve(_checked_name(first))
        if tag == WRAPPED:
            (form,) = expect((first,), str)
            return _make_from_parts(form, rest)
        (number,) = expect((first,), int)
        if tag == KNOWN:
            return self.table.find(number)
        if tag == OBJECT:
            return self._make_proxy(number, *rest)
        if tag == CLASS:
            return self._make_class(number, ClassDescription.from_items(rest))
        if tag == ERROR:
            return self._make_error(number, *rest)
        raise Malformed("a reference is of no known kind")

    # Classes.

    def _make_class(self, number: int, description: ClassDescription) -> type:
        library_class = self.policy.library_class(Name(description.module, description.qualified_name))
        # `except json.JSONDecodeError` matches only the real class, whatever a proxy passes for.
        if library_class is not None and names.is_exception_class(library_class):
            self.table.classes[number] = library_class
            return library_class
        proxy_class = proxies.make_proxy_class(description, self._ancestry(description, library_class))
        self.table.add_proxy_class(number, proxy_class)
        return proxy_class

    def _ancestry(self, description: ClassDescription, library_class: type | None) -> Ancestry:
        """Sorts the ancestors into those that the proxy class extends, and the first one that it may only pass for."""
        policy = self.policy
        passes_for = library_class
        if isinstance(description.mock_spec, type) and policy.trusts_mock_specs:
            passes_for = description.mock_spec
        bases: list[type] = []
        for base in description.bases:
            if is_proxy_class(base):
                bases.append(base)
                if id(base) in policy.local_mixins:
                    bases.append(policy.local_mixins[id(base)])
                passes_for = passes_for or proxies.ancestry_of(base).passes_for
            elif self._may_extend(base):
                bases.append(base)
            else:
                passes_for = passes_for or policy.library_class(Name.of_class(base))
        if passes_for in bases:
            passes_for = None
        if not bases or bases[-1] is not object:
            raise Malformed("a class does not extend object")
        metaclass = None
        if description.metaclass:
            metaclass = policy.library_class(_checked_name(description.metaclass), metaclass=True)
        return Ancestry(bases, passes_for, metaclass)

    def _may_extend(self, cls: Any) -> bool:
        """Whether the other side may have instances of this side's class made, with contents of its own choosing."""
        if not issubclass(type(cls), type):
            raise Malformed("a base is no class")
        name = Name.of_class(cls)
        if names.is_exception_class(cls):
            return self.policy.library_class(name) is cls or names.look_up_harmless(name, self.shared) is cls
        return names.look_up_harmless(name, self.shared) is cls and native_base_of(cls).__name__ in _EXTENDABLE

    # Objects. Each is made by its native base's `__new__`, so that no other code runs.

    def _make_proxy(self, number: int, cls: Any, *built_in_value: Any) -> Any:
        proxy = self.table.live_proxy(number)
        if proxy is not None:
            return proxy
        # Otherwise the sender could have an instance of any of this side's classes made.
        if not is_proxy_class(cls) or names.is_exception_class(native_base_of(cls)):
            raise Malformed("an object's class is not one of its sender's")
        native = native_base_of(cls)
        if native.__name__ in MUTABLE_TYPES:
            (contents,) = expect(built_in_value, native)
            proxy = native.__new__(cls)
            self._unfilled_proxies.append((proxy, contents))
        elif native.__name__ in IMMUTABLE_TYPES:
            (value,) = expect(built_in_value, native)
            # A date or a Decimal is made from the arguments that `pickle` would use.
            arguments = (value,) if native.__module__ == "builtins" else value.__reduce__()[1]
            proxy = native.__new__(cls, *arguments)
        else:
            expect(built_in_value)
            proxy = native.__new__(cls)
            if native is types.ModuleType:  # Before Python 3.11, a module has no `__dict__` until this.
                native.__init__(proxy, "")
        self.table.add_received(number, proxy)
        # A proxy with a built-in value becomes a synced copy, and is released as those are.
        if not built_in_value:
            self.table.release_when_dead(number, proxy)
        return proxy

    def _make_error(self, number: int, cls: Any, state: Any, *group_arguments: Any) -> BaseException:
        if not is_proxy_class(cls) and not self._may_extend(cls):
            cls = self.policy.replace_forbidden_error(cls)
        error: BaseException = native_base_of(cls).__new__(cls, *group_arguments)
        if BaseException not in mro_of(cls):
            raise Malformed("an exception is none")
        expect((state,), dict)
        self._unfilled_errors.append((error, state))
        self.table.add_received(number, error)
        return error

    def register_copies(self, nodes_and_numbers: Sequence[int]) -> None:
        """Fills the new proxies and exceptions, and makes synced copies of the nodes that the sender did."""
        table = self.table
        for proxy, contents in self._unfilled_proxies:
            refill_container(type(contents), proxy, contents)
        for error, state in self._unfilled_errors:
            _fill_error(error, state)
        for node, number in zip(nodes_and_numbers[::2], nodes_and_numbers[1::2], strict=True):
            # The decoder's node 0 is a list of its own around the message.
            value = self.values[node + 1]
            table.require_free(number)
            present_number = table.numbers.get(id(value))
            if is_proxy(value) and present_number != number:
                raise Malformed("a proxy has two numbers")
            # A library's function or class may have been named by both sides.
            if present_number in table.copies.objects and not callable(value):
                raise Malformed("a copy has two numbers")
            table.copies.add(number, value, content_type_of(value, self.shared))


def _fill_error(error: BaseException, state: dict[str, Any]) -> None:
    for name in ("args", "__cause__", "__context__", "__suppress_context__"):
        if name in state:
            vars(BaseException)[name].__set__(error, state.pop(name))
    if is_proxy(error):  # Its other attributes are asked for when they are read.
        return
    for name, value in state.items():
        # The sender must not replace a method, nor set a name that libraries act on.
        if is_special(name) or callable(getattr(type(error), name, None)):
            continue
        try:
            set_fields(error, [name], [value])
        except AttributeError:  # It is read-only, and was set when the exception was made.
            continue


def _make_from_parts(form: str, parts: list[Any]) -> Any:
    if form == ITSELF:
        return parts[0]
    if form == TYPE_ALIAS:
        return _make_type_alias(*parts)
    if form == PANDAS_TIME:
        return _make_pandas_time(*parts)
    return _WRAPPERS[form](*parts)


def _make_pandas_time(standard: Any, nanoseconds: Any) -> Any:
    """A `Timestamp` or a `Timedelta`, from the `datetime` or the `timedelta` that it extends."""
    if is_proxy(standard):
        raise Malformed("a time is not made of plain values")
    expect((nanoseconds,), int)
    pandas = __import__("pandas")
    time = {"datetime": pandas.Timestamp, "timedelta": pandas.Timedelta}[type(standard).__name__](standard)
    return time + pandas.Timedelta(nanoseconds=nanoseconds) if nanoseconds else time


def _make_type_alias(origin: Any, *arguments: Any) -> Any:
    if type(origin) is not str:
        return types.GenericAlias(origin, arguments)
    # `typing` would take a string as code to evaluate later.
    if origin not in GENERICS or any(type(argument) is str for argument in arguments):
        raise Malformed("a type has no such form")
    return names.look_up(Name("typing", origin), load=True)[arguments]
