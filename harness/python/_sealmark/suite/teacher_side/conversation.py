"""The test's side of the conversation with the student's code."""

from __future__ import annotations

import os
import sys
import types
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

from ... import protocol
from ...judge.show import cut
from ...judge.student import Budget
from ...judge.unit import Unit
from ...judge.verdict import Failure, Unready
from ...rpc import mirrors, names
from ...rpc.outgoing import Outgoing
from ...rpc.peer import Peer
from ...wire.layout import BUILTINS, Unserialisable
from . import comparing, subclassing
from .guard import Guard, is_sealed
from .surroundings import Surroundings

__builtins__ = BUILTINS

# What a crossing costs the student side, and is given back to its budget.
_SECONDS_PER_MESSAGE = 100e-6
_SECONDS_PER_BYTE = 50e-9
_KEPT_OUTPUT = 1 << 16
_KEPT_ATOMS = 4096
_STEERING = frozenset(("SkipTest", "Skipped", "XFailed", "Exit", "_ShouldStop", "_UnexpectedSuccess"))
_AWAITED = ("__anext__", "__aenter__", "__aexit__")


class Conversation(Peer):
    def __init__(self, unit: Unit, seed: int, end: Callable[[Failure | Unready], NoReturn]) -> None:
        super().__init__(0, unit.bundle.shared, unit.student.answer_bytes)
        self.unit = unit
        self.end = end
        """Gives the verdict at once, so that no `except` in the test can swallow it."""
        self.folder: str = unit.job["folder"]
        self.bundle: str = unit.job["bundle"]
        self.libraries = {name.partition(".")[0] for name in unit.item.get("allowed_imports", ())}
        self.budget = Budget(unit.student, unit.item["timeout"])
        self.guard = Guard(self, self.bundle, self.folder)
        self.surroundings = Surroundings(self, self.bundle, seed)
        self.operations = self.guard.operations | {"warn": self.surroundings.warn}
        self.printed = bytearray(), bytearray()
        self.atoms: dict[tuple[type, Any], Any] = {}
        """Texts and numbers that have crossed, so that one that comes back is the same object."""
        self.received: set[str] = set()
        """The texts among them that the student's code made."""
        self.evaluates = False
        """Whether the tests use `eval` or `exec`."""
        self.spoken = False
        self.not_asked: str | None = None
        """The last of the student's methods that was kept out of a comparison."""
        self.missing: BaseException | None = None
        """The last error from asking for an attribute."""

    def exchange(self, message: bytes) -> bytes:
        student, budget = self.unit.student, self.budget
        self.spoken = True
        allowance = _SECONDS_PER_MESSAGE + _SECONDS_PER_BYTE * len(message)
        budget.cpu_deadline += allowance
        budget.wall_left += 2 * allowance
        try:
            kind, payload = student.ask(("converse", message), budget)
            if kind not in (protocol.VALUE, protocol.UNSERIALISABLE):
                student.refuse("its answer did not fit the question")
        except (Failure, Unready) as stop:
            self.end(stop)
        if kind == protocol.UNSERIALISABLE:
            self.end(Failure("unserialisable", cut(payload, protocol.MAX_TEXT)))
        self.take_output()
        return payload

    def take_output(self) -> None:
        printed = self.unit.student.take_output()
        if any(printed):
            for kept, data in zip(self.printed, printed, strict=True):
                kept += data[: max(_KEPT_OUTPUT - len(kept), 0)]
            self.surroundings.replay(printed)

    def fail(self, error: BaseException, sending: bool) -> NoReturn:
        if sending:
            self.cannot(str(error) if isinstance(error, Unserialisable) else f"a value could not cross ({error!r})")
        self.end(Failure("protocol", f"the program's answer could not be understood ({cut(repr(error), 200)})"))

    def cannot(self, what: str) -> NoReturn:
        self.end(Failure("test", f"this test cannot run with the student's code in another process: {what}"))

    def encoder(self) -> Outgoing:
        return _Discreet(self)

    def is_library(self, module: str) -> bool:
        package = module.partition(".")[0]
        return package in sys.stdlib_module_names or package in self.libraries

    def name_for(self, value: Any) -> tuple[str, str] | None:
        name = None if mirrors.is_handle(value) else names.own_name(value)
        if name is None or name[0].partition(".")[0] in names.FRAMEWORKS:
            return None
        return name if self.is_library(name[0]) or name[0] in self.shared else None

    def resolve(self, name: tuple[str, str]) -> Any:
        found = names.harmless(name, self.shared)
        if found is None:
            raise LookupError(".".join(name))
        return found

    def changes(self) -> list[tuple[Any, ...]]:
        return self.surroundings.changes()

    def apply(self, change: tuple[Any, ...]) -> None:
        self.surroundings.apply(change)

    def disclose(self, state: dict[str, Any]) -> dict[str, Any]:
        return {name: value for name, value in state.items() if not name.startswith("_")}

    def perform(self, verb: str, arguments: Sequence[Any]) -> Any:
        return self.operations[verb](*arguments) if verb == "warn" else self.guard.perform(verb, arguments)

    def unraisable(self, cls: type) -> type:
        self.end(Failure("raised", f"the code raised {cls.__name__}, which only a test may"))

    def raised(self, error: BaseException) -> BaseException:
        if self.is_students(error):
            # One that the code raised on purpose has a message.
            if isinstance(error, MemoryError) and (not error.args or names.package_of(type(error)) == "numpy"):
                self.end(Failure("memory", "ran out of memory"))
            for base in mirrors.order_of(type(error)):
                if base.__name__ in _STEERING and names.package_of(base) in names.FRAMEWORKS:
                    self.unraisable(base)
        return error

    def is_students(self, error: BaseException) -> bool:
        return id(error) in self.numbers and not self.is_mine(self.numbers[id(error)])

    def subclass(self, name: str, bases: tuple[type, ...], members: dict[str, Any], options: dict[str, Any]) -> Any:
        try:
            return subclassing.subclass(self, name, bases, members, options)
        except subclassing.Uncrossable as error:
            self.cannot(str(error))

    def deep_copy(self, handle: Any, memo: dict[Any, Any]) -> Any:
        # One memo on the student side keeps the parts that several handles share.
        if "sealmark" not in memo:
            memo["sealmark"] = self.request("copier")
        return memo["sealmark"](handle)

    def get(self, handle: Any, name: str) -> Any:
        if name == "difference" and _caller().f_code.co_name == "assertSetEqual" and not self.trusts_eq():
            native = mirrors.native_of(type(handle))
            return set(iter(handle) if native is object else native.__iter__(handle)).difference
        try:
            return self.same(self.request("get", handle, name))
        except AttributeError as error:
            self.missing = error
            raise

    def call(self, handle: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        kwargs = {name: self.handed(value) for name, value in kwargs.items()}
        result = super().call(handle, tuple(map(self.handed, args)), kwargs)
        if mirrors.is_mirror(type(result)) and mirrors.shape_of(type(result)).likeness is types.CoroutineType:
            return self.awaited(result)
        return self.same(result)

    async def awaited(self, awaitable: Any) -> Any:
        return self.request("await", awaitable)

    def trusts_eq(self) -> bool:
        return bool(self.unit.item.get("trust_eq"))

    def operate(self, handle: Any, name: str, inherited: type | None, args: tuple[Any, ...]) -> Any:
        if len(args) == 1 and not mirrors.is_handle(args[0]) and not self.trusts_eq():
            if comparing.is_comparison(name, _caller()):
                self.not_asked = f"{type(handle).__name__}.{name}"
                return comparing.without_the_student(handle, name, args[0], self.shared)
        result = super().operate(handle, name, inherited, tuple(map(self.handed, args)))
        return self.awaited(result) if name in _AWAITED else self.same(result)

    def handed(self, value: Any) -> Any:
        """An argument as the student's code is to get it."""
        kind = type(value)
        if (kind is str or kind.__name__.endswith("PosixPath")) and str(value).startswith(self.bundle + "/"):
            inside = os.path.relpath(str(value), self.bundle)
            if not any(
                f"{inside}/".startswith(f"{name.rstrip('/')}/") for name in self.unit.item.get("data_files", ())
            ):
                self.cannot(f"it hands over the path of {inside} in the tests folder. List that in `data_files`")
            return kind(os.path.join(self.folder, inside))
        for item in value[:64] if kind is list or kind is tuple else (value,):
            self.same(item, newest=True)
        return value

    def same(self, value: Any, newest: bool = False) -> Any:
        kind = type(value)
        if not (kind is str or kind is int or kind is float or kind is bytes):
            return value
        if len(self.atoms) > _KEPT_ATOMS:
            self.atoms.clear()
        key = kind, value.hex() if kind is float else value
        if newest:
            self.atoms[key] = value
        elif kind is str and key not in self.atoms and self.evaluates:
            self.received.add(value)
        return self.atoms.setdefault(key, value)


class _Discreet(Outgoing):
    """Never copies a module's globals, and tells which class a mock with a `spec` passes for."""

    def by_value(self, value: Any, cls: type) -> Any:
        if cls is not types.TracebackType and is_sealed(value):
            return None
        if names.package_of(cls) == "unittest" and isinstance(spec := getattr(value, "_spec_class", None), type):
            self.peer.poses[id(cls)] = spec
        return super().by_value(value, cls)


def _caller() -> types.FrameType:
    """The frame that used a handle."""
    frame = sys._getframe(2)
    while frame.f_back and str(frame.f_globals.get("__name__")).startswith("_sealmark."):
        frame = frame.f_back
    return frame
