"""Does what the test asks of the student's modules and objects."""

from __future__ import annotations

import sys

from ... import protocol
from ...rpc import mirrors, names, operations
from ...rpc.peer import Peer
from ...runner import errors, link, stdin
from ...wire.layout import BUILTINS, Unserialisable
from .surroundings import Surroundings

__builtins__ = BUILTINS
TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import ModuleType
    from typing import Any, NoReturn

    from ...runner.session import Session

_IMPLICIT: dict[str, Any] = {
    "__new__": staticmethod,
    "__init_subclass__": classmethod,
    "__class_getitem__": classmethod,
}


class Conversation(Peer):
    trusts_pose = True

    def __init__(self, session: Session) -> None:
        super().__init__(1, session.guard.shared, session.answer_bytes - (1 << 20))
        self.session = session
        self.surroundings = Surroundings(self)
        self.loop: Any = None
        # The first file's module was made beforehand, with the vars and the prelude. It is not imported yet.
        self.unloaded: ModuleType | None = sys.modules.pop(session.module.__name__)
        self.loaded: dict[str, ModuleType] = {}
        self.operations = operations.OPERATIONS | {
            "import": self.import_module,
            "reload": self.reload,
            "run": self.run_file,
            "exports": _exports,
            "evaluate": lambda source, scope: eval(source, scope),
            "subclass": _subclass,
            "members": lambda cls: " ".join(name for name in vars(cls) if type(name) is str),
            "member": lambda cls, name, instance, owner: operations.bound(vars(cls)[name], instance, owner),
            "pickle": lambda value, version: __import__("pickle").dumps(value, version),
            "unpickle": lambda data: __import__("pickle").loads(data),
            "hints": lambda value, extras: __import__("typing").get_type_hints(value, include_extras=extras),
            "await": self.wait_for,
            "describe": lambda error: errors.describe(error, session.modules.folder),
        }

    def serve(self, data: bytes) -> NoReturn:
        # While the student's code runs, any of its threads may take the turn to call the test back.
        self.turn.acquire()
        while True:
            message = self.unpack(data)
            self.surroundings.begin_call()
            self.turn.release()
            answer = self.answer(message)
            self.turn.acquire()
            data = self.pack(*answer)
            del answer
            data = self.exchange(data)

    def exchange(self, message: bytes) -> bytes:
        # Sending flushes `sys.stdout`, which may be a handle.
        self.busy = True
        link.send(protocol.VALUE, message)
        self.busy = False
        data: bytes = link.receive()[1]
        return data

    def fail(self, error: BaseException, sending: bool) -> NoReturn:
        why = str(error) if isinstance(error, Unserialisable) else f"a value could not cross ({error!r})"
        self.busy = True
        while True:
            link.send(protocol.UNSERIALISABLE, why[: protocol.MAX_TEXT].encode("utf-8", "replace"))
            link.receive()

    def name_for(self, value: Any) -> tuple[str, str] | None:
        name = names.own_name(value)
        if name is None or name[0].partition(".")[0] in self.session.guard.own and name[0] not in self.shared:
            return None
        return name if names.harmless(name, self.shared) is value else None

    def resolve(self, name: tuple[str, str]) -> Any:
        found = self.surroundings.original(name) or names.look_up(name, load=True)
        if found is None:
            raise LookupError(".".join(name))
        return found

    def is_library(self, module: str) -> bool:
        return self.session.guard.is_library(module.partition(".")[0])

    def library_class(self, name: tuple[str, str], meta: bool = False) -> Any:
        # `inspect` would ask a method for its function, which the teacher side does not give.
        return None if name == ("builtins", "method") else super().library_class(name, meta)

    def changes(self) -> list[tuple[Any, ...]]:
        return self.surroundings.changes()

    def apply(self, change: tuple[Any, ...]) -> None:
        getattr(self.surroundings, f"set_{change[0]}")(*change[1:])

    def get(self, handle: Any, name: str) -> Any:
        # `isinstance` against an abstract class reads these, and the teacher side keeps its classes closed.
        if name in ("__mro__", "__bases__", "__dict__") and mirrors.is_mirror(handle):
            return type.__getattribute__(handle, name)
        return super().get(handle, name)

    def import_module(self, name: str, path: str | None, again: bool) -> tuple[ModuleType, str | None, Any]:
        """The module, its file, and the top-level statements that were stepped over."""
        modules = self.session.modules
        if again:
            self.loaded.pop(name, None)
            if _is_from(sys.modules.get(name), modules.folder):
                del sys.modules[name]
        loading, stdin.source.loading = stdin.source.loading, True
        try:
            module = self.loaded[name] = self.loaded.get(name) or self._load(name, path)
        finally:
            stdin.source.loading = loading
            stdin.source.settle()
        stepped_over, modules.stepped_over = modules.stepped_over, []
        return module, vars(module).get("__file__"), stepped_over

    def _load(self, name: str, path: str | None) -> ModuleType:
        session = self.session
        if path is None or path.endswith("__init__.py"):
            __import__(name)
            return sys.modules[name]
        if "." in name:
            __import__(name.rpartition(".")[0])
        for known in (sys.modules.get(name), sys.modules.get(f"submitted_{name}")):
            if known and _is_from(known, session.modules.folder):
                return known
        if path == session.path and self.unloaded:
            module, self.unloaded = self.unloaded, None
            sys.modules[module.__name__] = module
        else:
            module = session.guard.module_for(path)
            vars(module).update(session.given)
        key = module.__name__
        try:
            session.modules.execute(path, vars(module))
        except BaseException:
            sys.modules.pop(key, None)
            raise
        return module

    def reload(self, module: ModuleType, path: str) -> None:
        exec(self.session.modules.code(path), vars(module))

    def run_file(self, path: str, name: str) -> dict[str, Any]:
        """Runs a file under this `__name__`, and returns what it defined."""
        module = self.session.modules.new(name, path)
        vars(module).update(self.session.given)
        earlier = sys.modules.get(name)
        sys.modules[name] = module
        try:
            self.reload(module, path)
        finally:
            if earlier:
                sys.modules[name] = earlier
        return {key: value for key, value in vars(module).items() if not key.startswith("__")}

    def wait_for(self, awaitable: Any) -> Any:
        async def wait() -> Any:
            return await awaitable

        self.loop = self.loop or __import__("asyncio").new_event_loop()
        return self.loop.run_until_complete(wait())

    def perform(self, verb: str, arguments: Any) -> Any:
        if verb == "get" and arguments[1] == "__dict__" and type(arguments[0]) is type(sys):
            return {key: value for key, value in vars(arguments[0]).items() if key != "__builtins__"}
        return self.operations[verb](*arguments)


def _is_from(module: Any, folder: str) -> bool:
    return str(getattr(module, "__file__", "")).startswith(folder)


def _exports(module: ModuleType) -> str:
    """The names that `import *` takes."""
    public = getattr(module, "__all__", None)
    return " ".join((name for name in vars(module) if not name.startswith("_")) if public is None else public)


def _subclass(name: str, bases: tuple[type, ...], members: dict[str, Any], options: dict[str, Any]) -> type:
    """Makes the class that a test has written. Its methods are handles on the test's own functions."""
    import types

    def fill(namespace: dict[str, Any]) -> None:
        for key, value in members.items():
            namespace[key] = _IMPLICIT[key](value) if key in _IMPLICIT and mirrors.is_handle(value) else value

    return types.new_class(name, bases, options, fill)
