"""Answers the teacher side's requests, one at a time."""

from __future__ import annotations

import builtins
import faulthandler
import marshal
import resource
import sys

from .. import analysis, protocol, wire
from . import errors, link, site_builtins, stdin
from .imports import ImportGuard
from .modules import Modules, finish_program, flush_open_files, renew_streams

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from types import ModuleType
    from typing import Any, NoReturn

    Answer = tuple[bytes, bytes]

_DONE = (protocol.DONE, b"")
# The harness's own frames lie under the student's, and must not use up depth that plain Python would give.
_HARNESS_FRAMES = 20


def warm_up(modules: list[str]) -> None:
    """Does once, before any fork, all that is the same for every unit."""
    for name in modules:
        __import__(name)
    if pyplot := sys.modules.get("matplotlib.pyplot"):
        pyplot.switch_backend("agg")
    stdin.install()
    site_builtins.install()
    sys.setrecursionlimit(sys.getrecursionlimit() + _HARNESS_FRAMES)
    # On a crash, or the SIGABRT that precedes a kill, this says where the student's code was.
    faulthandler.enable(2, all_threads=False)


def serve() -> None:
    request = link.receive()
    if request[0] == "read":
        # Reading runs no student code, so the host may go on to use this process for that student's first unit.
        resource.setrlimit(resource.RLIMIT_AS, (request[1], resource.getrlimit(resource.RLIMIT_AS)[1]))
        _read(*request[2:])
        request = link.receive()
    _, limit, settings, idle, request = request
    resource.setrlimit(resource.RLIMIT_AS, (limit, limit))
    session = Session(*settings)
    answer = session.attempt(session.prepare, idle)
    # Where there is no idle share to wait for, the first request comes along.
    if request is None or answer != _DONE:
        link.send(*answer)
        request = link.receive()
    while True:
        link.send(*session.attempt(getattr(session, request[0]), request[1:]))
        request = link.receive()


def _read(sources: dict[str, str], graded: list[str], rules: dict[str, list[str]] | None) -> None:
    for event in analysis.read(sources, graded, rules):
        if event[0] == "code":
            link.send(protocol.CODE, event[1].encode() + b"\0" + event[2])
        else:
            link.send(protocol.VALUE, wire.encode(event))
    link.send(protocol.DONE)


class _Absent(BaseException):
    """The target of a call does not exist. Its arguments are the name, and the names that do."""


class Session:
    """One unit. Each public method is a request."""

    def __init__(
        self,
        folder: str,
        path: str,
        compiled: dict[str, bytes],
        own: Sequence[str],
        allowed: Sequence[str],
        seed: int,
        strict: bool,
        answer_bytes: int,
    ) -> None:
        self.path = path
        self.answer_bytes = answer_bytes
        self.modules = Modules(folder, compiled, strict)
        self.guard = ImportGuard(self.modules, own, allowed, seed)
        self.given: dict[str, Any] = {}
        """What the student's module starts with: the vars, and what the prelude defined."""
        self.module: ModuleType
        self.kept: dict[str, object] = {}
        """The results of calls that have an `id`."""

    def attempt(self, handler: Callable[..., Answer], arguments: tuple[Any, ...]) -> Answer:
        try:
            return handler(*arguments)
        except _Absent as absent:
            return protocol.ABSENT, wire.encode(absent.args)
        except wire.Unserialisable as error:
            return protocol.UNSERIALISABLE, wire.encode(str(error)[: protocol.MAX_TEXT])
        except BaseException as error:
            return self._raised(error, None)

    def _raised(self, error: BaseException, arguments: list[object] | None) -> Answer:
        starved = isinstance(error, stdin.Starved) or isinstance(error, EOFError) and stdin.source.ends > 0
        stdin.source.settle()
        names, text, frames = errors.describe(error, self.modules.folder)
        if starved and isinstance(error, stdin.Starved):
            return protocol.STARVED, wire.encode(frames)
        return protocol.RAISED, self._encode((names, text, frames, starved, arguments))

    def _encode(self, value: object, yields: int = 0) -> bytes:
        return wire.encode(value, self.guard.shared, yields=yields, limit=self.answer_bytes)

    def prepare(
        self, imports: Sequence[str], shared: Sequence[str], variables: bytes | None, prelude: bytes | None
    ) -> Answer:
        """Loads the idle share. No student code has run when this answers."""
        sys.argv[0] = self.path
        self.guard.preload(imports, shared)
        self.module = self.guard.module_for(self.path)
        namespace = vars(self.module)
        if variables:
            namespace.update(wire.decode(variables))  # type: ignore[call-overload]
        if prelude:
            exec(marshal.loads(prelude), namespace)
        if variables or prelude:
            self.given = {name: value for name, value in namespace.items() if not name.startswith("__")}
        self.guard.close(self.path)
        return _DONE

    def load(self) -> Answer:
        stdin.source.loading = True
        try:
            self.modules.execute(self.path, vars(self.module))
        finally:
            stdin.source.loading = False
        stepped_over = self.modules.stepped_over
        return (protocol.VALUE, wire.encode(stepped_over)) if stepped_over else _DONE

    def converse(self, message: bytes) -> NoReturn:
        """Hands the rest of the unit to a suite's test."""
        from ..suite.student_side.conversation import Conversation

        Conversation(self).serve(message)

    def keep(self, name: str, value: bytes) -> Answer:
        """Takes a value that a teacher's setup function made."""
        self.kept[name] = wire.decode(value, self.guard.shared)
        return _DONE

    def fetch(self, name: str, yields: int) -> Answer:
        return protocol.VALUE, self._encode(self.kept[name], yields)

    def alias(self, name: str, existing: str) -> Answer:
        """Makes the function that the teacher side chose answer to the name that an expression uses."""
        setattr(self.module, name, getattr(self.module, existing))
        return _DONE

    def call(
        self,
        target: tuple[Any, ...],
        arguments: tuple[list[Any], dict[str, Any], dict[str, bytes] | None],
        text: str | None,
        keep_as: str | None,
        wanted: tuple[int, bool, bool],
    ) -> Answer:
        """`wanted` is how much of an iterator to send (0 for no value at all), the arguments, and files flushed."""
        args, kwargs, named = arguments
        yields, args_wanted, files_wanted = wanted
        if named is not None:
            values = self.kept | {name: wire.decode(value, self.guard.shared) for name, value in named.items()}
            args, kwargs = _fill(args, values), _fill(kwargs, values)
        stdin.give(text)
        try:
            value = self._run(target, args, kwargs)
        except (_Absent, MemoryError):
            raise
        except BaseException as error:
            return self._raised(error, args if args_wanted else None)
        finally:
            if files_wanted:
                flush_open_files()
        if keep_as:
            self.kept[keep_as] = value
        if args_wanted:
            return protocol.VALUE, self._encode((value if yields else None, args), yields)
        return (protocol.VALUE, self._encode(value, yields)) if yields else _DONE

    def _run(self, target: tuple[Any, ...], args: list[Any], kwargs: dict[str, Any]) -> object:
        kind = target[0]
        if kind == "function":
            return _member(self.module, target[1], True)(*args, **kwargs)
        if kind == "method":
            return _member(self.kept[target[2]], target[1], True)(*args, **kwargs)
        if kind == "attribute":
            return _member(self.kept[target[2]], target[1], False)
        if kind == "expression":
            return self._evaluate(target[1])
        self._run_program(args)
        return None

    def _evaluate(self, code: bytes) -> object:
        namespace = vars(self.module)
        try:
            return eval(marshal.loads(code), namespace | self.kept if self.kept else namespace)
        except NameError as error:
            if error.name and not errors.frames(error, self.modules.folder):
                raise _Absent(error.name, _names(self.module, True)) from None
            raise

    def _run_program(self, args: list[Any]) -> None:
        program = sys.modules["__main__"] = self.modules.new("__main__", self.path)
        vars(program).update(self.given, __builtins__=builtins)
        sys.argv = [self.path, *map(str, args)]
        streams = {name: vars(sys).get(name) for name in ("stdin", "stdout", "stderr")}
        try:
            exec(self.modules.code(self.path), vars(program))
        finally:
            if not stdin.source.unwinding:
                finish_program()
                renew_streams(streams)


def _member(owner: object, name: str, to_call: bool) -> Any:
    if "." in name:
        outer, _, name = name.rpartition(".")
        owner = _member(owner, outer, False)
    try:
        return getattr(owner, name)
    except AttributeError:
        if name in dir(owner):  # A property that failed.
            raise
        raise _Absent(name, _names(owner, to_call)) from None


def _names(owner: object, to_call: bool) -> list[str]:
    members = vars(owner) if type(owner) is type(sys) else None
    names = [name for name in dir(owner) if not name.startswith("__") and len(name) < 200]
    if to_call and members is not None:
        names = [name for name in names if callable(members.get(name))]
    return names[: protocol.MAX_NAMES]


def _fill(template: Any, values: dict[str, object]) -> Any:
    """Puts each named value in its place. TOML has no tuples, so a tuple is a name."""
    if type(template) is tuple:
        return values[template[0]]
    if type(template) is list:
        return [_fill(item, values) for item in template]
    if type(template) is dict:
        return {key: _fill(item, values) for key, item in template.items()}
    return template
