"""One unit on the student side: what each request does."""

from __future__ import annotations

import builtins
import marshal
import sys

from .. import protocol, wire
from . import errors, figures, link, loose_paths, stdin
from .imports import ImportGuard
from .modules import Modules, finish_program, flush_open_files, renew_streams

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from types import ModuleType
    from typing import Any

    from .modules import StoppedStatement

    Answer = tuple[bytes, bytes]

_DONE = (protocol.DONE, b"")


class _Absent(BaseException):
    """The target of a call does not exist. Its arguments are the name, and the names that do."""


class Session:
    """Each public method that returns an `Answer`, other than `attempt`, is a request."""

    def __init__(
        self,
        folder: str,
        path: str,
        compiled: dict[str, bytes],
        own: Sequence[str],
        allowed: Sequence[str],
        seed: int,
        strict_load: bool,
        answer_bytes: int,
        stopped: Sequence[StoppedStatement] = (),
        keeps_closed_figures: bool = False,
        shows_loaded_figures: bool = False,
        keeps_numpy_scalars: bool = False,
        any_library: bool = False,
        home: str = "",
        has_data_files: bool = True,
    ) -> None:
        self._keeps_closed_figures = keeps_closed_figures
        self.keeps_numpy_scalars = keeps_numpy_scalars
        self._shows_loaded_figures = shows_loaded_figures
        self._has_data_files = has_data_files
        self.path = path
        self.answer_bytes = answer_bytes
        self.modules = Modules(folder, compiled, strict_load, stopped)
        self.modules.home = home
        self.guard = ImportGuard(self.modules, own, allowed, seed)
        self.guard.allows_any_library = any_library
        self.given: dict[str, Any] = {}
        """What the student's module starts with: the vars, and what the prelude defined."""
        self.module: ModuleType
        self.kept: dict[str, object] = {}
        """The results of calls that have an `id`."""
        self.held: dict[str, Any] = {}
        """The fields of a call whose arguments came ahead of it."""

    def attempt(self, request: str, fields: dict[str, Any]) -> Answer:
        """Runs a request, and turns whatever it raises into an answer."""
        try:
            answer: Answer = getattr(self, request)(**fields)
            return answer
        except _Absent as absent:
            return protocol.ABSENT, wire.encode(absent.args)
        except wire.Unserialisable as error:
            return protocol.UNSERIALISABLE, wire.encode(str(error)[: protocol.MAX_TEXT])
        except BaseException as error:
            return self._raised(error, None)

    def _raised(self, error: BaseException, arguments: list[object] | None) -> Answer:
        link.end_if_forked(error)
        starved = isinstance(error, stdin.Starved) or (isinstance(error, EOFError) and stdin.source.ends > 0)
        stdin.source.settle()
        names, text, frames = errors.describe(error, self.modules.folder)
        if starved and isinstance(error, stdin.Starved):
            return protocol.STARVED, wire.encode(frames)
        return protocol.RAISED, self._encode((names, text, frames, starved, arguments))

    def _encode(self, value: object, yields: int = 0) -> bytes:
        return wire.encode(value, self.guard.shared, yields=yields, limit=self.answer_bytes)

    def prepare(
        self, libraries: Sequence[str], shared: Sequence[str], variables: bytes | None, prelude: bytes | None
    ) -> Answer:
        """Loads the idle share. No student code has run when this answers."""
        sys.argv[0] = self.path
        self.guard.preload(libraries, shared)
        self.module = self.guard.module_for(self.path)
        namespace = vars(self.module)
        if variables:
            namespace.update(wire.decode(variables))  # type: ignore[call-overload]
        if prelude:
            exec(marshal.loads(prelude), namespace)
        if variables or prelude:
            self.given = {name: value for name, value in namespace.items() if not name.startswith("__")}
        if self._keeps_closed_figures:
            figures.keep_closed_ones()
        self.guard.close(self.path)
        if self._has_data_files and not self.modules.strict:
            loose_paths.install(self.modules.folder)
        return _DONE

    def forget_module(self) -> ModuleType:
        """A suite's test imports the graded file when it chooses to, and under the name that it chooses."""
        return sys.modules.pop(self.module.__name__)

    def load(self) -> Answer:
        self.modules.announce = link.announce_statement
        stdin.source.loading = True
        try:
            self.modules.execute(self.path, vars(self.module))
        finally:
            stdin.source.loading = False
        if not self._shows_loaded_figures:
            figures.leave_out_earlier_ones()
        stepped_over = self.modules.stepped_over
        return (protocol.VALUE, wire.encode(stepped_over)) if stepped_over else _DONE

    def next_figure(self) -> Answer:
        png = figures.next_png()
        return (protocol.FIGURE, png) if png else _DONE

    def keep(self, name: str, value: bytes) -> Answer:
        """Takes a value that a teacher's setup function made."""
        self.kept[name] = wire.decode(value, self.guard.shared)
        return _DONE

    def hold(self, request: bytes) -> Answer:
        """Takes in a call's arguments, while the host charges the student for nothing."""
        self.held = {}
        fields = marshal.loads(request)[1]
        sent_along = self._decode_each(fields["named"] or {})
        if fields["wants_arguments"]:
            # The host allows the call as much as this takes.
            self._encode((fields["args"], sent_along))
        if fields["named"] is not None:
            fields["args"], fields["kwargs"] = _fill([fields["args"], fields["kwargs"]], self.kept | sent_along)
        self.held = fields | {"named": None}
        return _DONE

    def call_held(self) -> Answer:
        return self.call(**self.held)

    def _decode_each(self, named: dict[str, bytes]) -> dict[str, object]:
        return {name: wire.decode(value, self.guard.shared) for name, value in named.items()}

    def fetch(self, name: str, yields: int) -> Answer:
        return protocol.VALUE, self._encode(self.kept[name], yields)

    def alias(self, name: str, existing: str) -> Answer:
        """Makes the function that the teacher side chose answer to the name that an expression uses."""
        setattr(self.module, name, getattr(self.module, existing))
        return _DONE

    def call(
        self,
        target: dict[str, Any],
        args: list[Any],
        kwargs: dict[str, Any],
        named: dict[str, bytes] | None,
        typed: str | None,
        keep_as: str | None,
        yields: int,
        wants_arguments: bool,
        wants_files: bool,
    ) -> Answer:
        """Runs one step.

        `named` is set if the arguments hold placeholders, and has the values that are not kept here. `typed` is the
        step's stdin. `yields` is how much of an iterator to send, or 0 for no value at all.
        """
        if named is not None:
            values = self.kept | self._decode_each(named)
            args = _fill(args, values)
            kwargs = _fill(kwargs, values)
        stdin.give(typed)
        try:
            value = self._run(target, args, kwargs)
        except (_Absent, MemoryError):
            raise
        except BaseException as error:
            return self._raised(error, args if wants_arguments else None)
        finally:
            if wants_files:
                flush_open_files()
        if keep_as:
            self.kept[keep_as] = value
        if wants_arguments:
            return protocol.VALUE, self._encode((value if yields else None, args), yields)
        return (protocol.VALUE, self._encode(value, yields)) if yields else _DONE

    def run_program(self, args: list[str], is_typed: bool) -> Answer:
        """Runs the graded file as a program, on input that the host streams or types. No request can follow."""
        link.make_requests_stdin()
        if is_typed:
            stdin.act_as_terminal()
        link.send(protocol.DONE)
        try:
            self._run_program(args)
        except SystemExit as error:
            link.end_if_forked(error)
            return protocol.EXITED, bytes([errors.exit_status(error)])
        return protocol.EXITED, bytes([0])

    def _run(self, target: dict[str, Any], args: list[Any], kwargs: dict[str, Any]) -> object:
        kind = target["kind"]
        if kind == "function":
            return _member(self.module, target["name"], to_call=True)(*args, **kwargs)
        if kind == "method":
            return _member(self.kept[target["object"]], target["name"], to_call=True)(*args, **kwargs)
        if kind == "attribute":
            return _member(self.kept[target["object"]], target["name"], to_call=False)
        if kind == "expression":
            return self._evaluate(target["code"])
        self._run_program(args)
        return None

    def _evaluate(self, code: bytes) -> object:
        namespace = vars(self.module)
        try:
            return eval(marshal.loads(code), namespace | self.kept if self.kept else namespace)
        except NameError as error:
            if error.name and not errors.frames(error, self.modules.folder):
                raise _Absent(error.name, _names(self.module, to_call=True)) from None
            raise

    def _run_program(self, args: list[Any]) -> None:
        program = sys.modules["__main__"] = self.modules.new("__main__", self.path)
        vars(program).update(self.given, __builtins__=builtins)
        sys.argv = [self.path, *map(str, args)]
        streams = {name: vars(sys).get(name) for name in ("stdin", "stdout", "stderr")}
        try:
            self.modules.run(self.path, vars(program))
        finally:
            if not stdin.source.unwinding:
                finish_program()
                renew_streams(streams)


def _member(owner: object, name: str, to_call: bool) -> Any:
    if "." in name:
        outer, _, name = name.rpartition(".")
        owner = _member(owner, outer, to_call=False)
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
