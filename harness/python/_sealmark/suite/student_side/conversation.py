"""The student side's end of the connection: it does whatever the test asks of the student's modules and objects.

Library modules are imported where they are used, because few units need them.
"""

from __future__ import annotations

import sys
import types

from ... import protocol
from ...rpc import names, operations, special_methods
from ...rpc.connection import Connection, why_unsendable
from ...rpc.names import Name
from ...rpc.object_table import STUDENT_NUMBERS
from ...rpc.proxies import is_proxy, is_proxy_class
from ...runner import errors, link
from ...wire.layout import BUILTINS
from .. import print_options
from ..state_changes import FROM_TEACHER
from .module_loader import ModuleLoader, star_names
from .notebook_cells import NotebookCells
from .state_replay import StateReplay

__builtins__ = BUILTINS
TYPE_CHECKING = False
if TYPE_CHECKING:
    from asyncio import AbstractEventLoop
    from collections.abc import Awaitable, Callable, Sequence
    from typing import Any, NoReturn

    from ...rpc.messages import Change, Message
    from ...runner.session import Session

# The limit on an answer counts the message's header too.
_ROOM_FOR_HEADER = 1 << 20
_METHOD_CLASS = Name("builtins", "method")
# A class statement wraps these by itself, but only where they are real functions.
_IMPLICIT_WRAPPERS: dict[str, Callable[[Any], Any]] = {
    "__new__": staticmethod,
    "__init_subclass__": classmethod,
    "__class_getitem__": classmethod,
}


class Conversation(Connection):
    trusts_mock_specs = True

    def __init__(self, session: Session) -> None:
        super().__init__(STUDENT_NUMBERS, session.guard.shared, session.answer_bytes - _ROOM_FOR_HEADER)
        self._session = session
        self._state = StateReplay(self)
        self._event_loop: AbstractEventLoop | None = None
        loader = ModuleLoader(session)
        cells = NotebookCells(session.modules)
        session.modules.announce = link.announce_statement
        self.keeps_numpy_scalars = session.keeps_numpy_scalars
        self.handlers = operations.HANDLERS | {
            "open_notebook": cells.open,
            "run_cell": cells.run,
            "print_options": print_options.current,
            "import": loader.import_module,
            "reload": loader.reload,
            "new_module": loader.new_module,
            "load_into": loader.load_into,
            "execute": loader.execute,
            "share": loader.share,
            "source_place": loader.source_place,
            "call_library": _call_library,
            "star_names": star_names,
            "subclass": _make_subclass,
            "member_names": _member_names,
            "member": _bound_member,
            "pickle": _pickle,
            "unpickle": _unpickle,
            "type_hints": _type_hints,
            "await": self._run_awaitable,
            "describe": lambda error: errors.describe(error, session.modules.folder),
        }

    def serve(self, data: bytes) -> NoReturn:
        """Serves the test's requests, starting with this one, until the process is ended."""
        self.turn.acquire()
        while True:
            request = self.unpack(data)
            self._state.begin_request()
            # While the student's code runs, any of its threads may take the turn to call the test back.
            self.turn.release()
            answer = self.answer(request)
            self.turn.acquire()
            data = self.pack(answer)
            # Otherwise the value would count as in use during the next request.
            del answer
            data = self.exchange(data)

    def perform(self, request: Message) -> Any:
        arguments = request.arguments
        if request.verb == "get" and arguments[1] == "__dict__" and type(arguments[0]) is types.ModuleType:
            # `vars(module)` is copied, and every built-in would go with it.
            return {name: value for name, value in vars(arguments[0]).items() if name != "__builtins__"}
        return self.handlers[request.verb](*arguments)

    def _run_awaitable(self, awaitable: Awaitable[Any]) -> Any:
        async def wait() -> Any:
            return await awaitable

        if self._event_loop is None:
            import asyncio

            self._event_loop = asyncio.new_event_loop()
        return self._event_loop.run_until_complete(wait())

    # Moving the bytes.

    def exchange(self, data: bytes) -> bytes:
        # Sending flushes `sys.stdout`, which may be a proxy.
        self.busy = True
        link.send(protocol.VALUE, data)
        self.busy = False
        name, fields = link.receive()
        # The host itself asks for these, once the last test has ended.
        while name == "next_figure":
            self.busy = True
            link.send(*self._session.attempt(name, fields))
            name, fields = link.receive()
        reply: bytes = fields["message"]
        return reply

    def abort(self, error: BaseException, sending: bool) -> NoReturn:
        reason = why_unsendable(error)[: protocol.MAX_TEXT].encode("utf-8", "replace")
        self.busy = True
        # The teacher side ends the unit at this. Until then, the student's code must not go on.
        while True:
            link.send(protocol.UNSERIALISABLE, reason)
            link.receive()

    def collect_changes(self) -> list[Change]:
        return self._state.collect_changes()

    def apply_change(self, kind: Any, fields: Sequence[Any]) -> None:
        self._state.apply(FROM_TEACHER[kind](*fields))

    # The policy.

    def name_for(self, value: Any) -> Name | None:
        name = names.own_name(value)
        if name is None:
            return None
        # A student's own fractions.py is not the library's.
        if name.package in self._session.guard.own and name.module not in self.shared:
            return None
        # The teacher side would refuse any other name.
        return name if names.look_up_harmless(name, self.shared) is value else None

    def resolve(self, name: Name) -> Any:
        found = self._state.look_up_unpatched(name)
        if found is None:
            raise LookupError(str(name))
        return found

    def is_library(self, module: str) -> bool:
        guard = self._session.guard
        package = module.partition(".")[0]
        if guard.is_library(package):
            return True
        return guard.allows_any_library and "-packages/" in str(getattr(sys.modules.get(package), "__file__", ""))

    def library_class(self, name: Name, metaclass: bool = False) -> type | None:
        # `inspect` would ask a method for its function, which the teacher side does not give.
        if name == _METHOD_CLASS:
            return None
        return super().library_class(name, metaclass)

    def get_attribute(self, proxy: Any, name: str) -> Any:
        # `isinstance` against an abstract class reads these, and the teacher side keeps its classes closed.
        if name in ("__mro__", "__bases__", "__dict__") and is_proxy_class(proxy):
            return type.__getattribute__(proxy, name)
        return super().get_attribute(proxy, name)


def _call_library(module: str, function: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    return names.look_up(Name(module, function), load=True)(*args, **kwargs)


def _make_subclass(name: str, bases: tuple[type, ...], members: dict[str, Any], options: dict[str, Any]) -> type:
    """Makes the class that a test has written. Its methods are proxies for the test's own functions."""

    def fill(namespace: dict[str, Any]) -> None:
        for key, value in members.items():
            if key in _IMPLICIT_WRAPPERS and is_proxy(value):
                namespace[key] = _IMPLICIT_WRAPPERS[key](value)
            else:
                namespace[key] = value

    return types.new_class(name, bases, options, fill)


def _member_names(cls: type) -> str:
    return " ".join(name for name in vars(cls) if type(name) is str)


def _bound_member(cls: type, name: str, instance: object, owner: type) -> Any:
    """What `super().name` gives in a test's subclass, where `cls` is the base that has it."""
    return special_methods.bind(vars(cls)[name], instance, owner)


def _pickle(value: object, version: int) -> bytes:
    import pickle

    return pickle.dumps(value, version)


def _unpickle(data: bytes) -> Any:
    import pickle

    return pickle.loads(data)


def _type_hints(value: Any, include_extras: bool) -> dict[str, Any]:
    import typing

    return typing.get_type_hints(value, include_extras=include_extras)
