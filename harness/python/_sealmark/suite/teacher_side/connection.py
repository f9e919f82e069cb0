"""The test's end of the connection to the student's code. It believes nothing that arrives."""

from __future__ import annotations

import os
import sys
import types
from collections.abc import Sequence
from typing import Any, NoReturn

from ...judge.failure import Failure
from ...judge.scenario import Scenario
from ...judge.show import cut
from ...rpc import names
from ...rpc.connection import Connection, why_unsendable
from ...rpc.messages import Change, Message
from ...rpc.names import Name
from ...rpc.object_table import TEACHER_NUMBERS
from ...rpc.outgoing import MessageEncoder
from ...rpc.proxies import ancestry_of, is_proxy, is_proxy_class
from ...rpc.special_methods import mro_of
from ...wire.layout import BUILTINS
from . import comparing, subclassing
from .access_guard import AccessGuard, is_sealed
from .channel import Channel, EndTest
from .identity import AtomIdentity
from .state_capture import StateCapture

__builtins__ = BUILTINS

# The exceptions with which unittest and pytest skip a test or stop a run.
_STEERING_ERRORS = frozenset(("SkipTest", "Skipped", "XFailed", "Exit", "_ShouldStop", "_UnexpectedSuccess"))
_RETURN_AWAITABLES = ("__anext__", "__aenter__", "__aexit__")
# Where `copy.deepcopy`'s memo keeps the student side's copier. Its own keys are integers.
_COPIER_KEY = "sealmark"


class TeacherConnection(Connection):
    def __init__(self, scenario: Scenario, channel: Channel, seed: int, end: EndTest) -> None:
        super().__init__(TEACHER_NUMBERS, scenario.bundle.shared, channel.max_message_bytes)
        self._channel = channel
        self.end = end
        self.folder = scenario.folder
        """The unit's working folder, which holds the student's files."""
        self._bundle = scenario.bundle.folder
        self._data_files: Sequence[str] = scenario.item.get("data_files", ())
        self._trust_eq = scenario.item.get("trust_eq", False)
        self._allowed_packages = {name.partition(".")[0] for name in scenario.item.get("allowed_imports", ())}
        self._guard = AccessGuard(self, self._bundle, self.folder)
        self.state = StateCapture(self, self._bundle, seed)
        self.atoms = AtomIdentity()
        self.handlers = self._guard.handlers | {"warn": self.state.show_warning}
        self.method_not_asked: str | None = None
        """The last of the student's methods that was kept out of a comparison."""
        self.last_attribute_error: AttributeError | None = None
        """The last error from reading a proxy's attribute. If it ends the test, the student left something out."""

    def end_as_unsupported(self, what: str) -> NoReturn:
        message = f"this test cannot run with the student's code in another process: {what}"
        self.end(Failure("cannot_cross", "suite_test", message))

    # Messages.

    def exchange(self, data: bytes) -> bytes:
        reply = self._channel.exchange(data)
        stdout, stderr = self._channel.take_output()
        if stdout or stderr:
            self.state.streams.write_output(stdout, stderr)
        return reply

    def abort(self, error: BaseException, sending: bool) -> NoReturn:
        if sending:
            self.end_as_unsupported(why_unsendable(error))
        message = f"the program's answer could not be understood ({cut(repr(error), 200)})"
        self.end(Failure("garbled", "student_call", message))

    def new_encoder(self) -> MessageEncoder:
        return _TeacherEncoder(self, self.table)

    def collect_changes(self) -> list[Change]:
        return self.state.collect_changes()

    def apply_change(self, kind: Any, fields: Sequence[Any]) -> None:
        self.state.apply_report(kind, fields)

    def perform(self, request: Message) -> Any:
        # Every other request acts on one of the test's objects.
        if request.verb == "warn":
            return self.state.show_warning(*request.arguments)
        return self._guard.perform(request)

    # The policy.

    def is_library(self, module: str) -> bool:
        package = module.partition(".")[0]
        return package in sys.stdlib_module_names or package in self._allowed_packages

    def name_for(self, value: Any) -> Name | None:
        if is_proxy(value):
            return None
        name = names.own_name(value)
        if name is None or name.package in names.FRAMEWORKS:
            return None
        # These are the only modules that the student side has its own copy of.
        if self.is_library(name.module) or name.module in self.shared:
            return name
        return None

    def resolve(self, name: Name) -> Any:
        found = names.look_up_harmless(name, self.shared)
        if found is None:
            raise LookupError(str(name))
        return found

    def visible_attributes(self, attributes: dict[str, Any]) -> dict[str, Any]:
        """No private attribute, and so no `__context__`, which may be a failed assertion that holds an answer."""
        return {name: value for name, value in attributes.items() if not name.startswith("_")}

    # The student's exceptions.

    def replace_forbidden_error(self, cls: type) -> NoReturn:
        self.end(Failure("raised", "student_call", f"the code raised {cls.__name__}, which only a test may"))

    def vet_error(self, error: BaseException) -> BaseException:
        """Ends the test for an exception that it must not get the chance to catch, or to act on."""
        if not self.is_students_error(error):
            return error
        # One that the code raised on purpose has a message. So has numpy's real one.
        if isinstance(error, MemoryError) and (not error.args or names.package_of(type(error)) == "numpy"):
            self.end(Failure("out_of_memory", "student_call", "ran out of memory"))
        for base in mro_of(type(error)):
            if base.__name__ in _STEERING_ERRORS and names.package_of(base) in names.FRAMEWORKS:
                self.replace_forbidden_error(base)
        return error

    def is_students_error(self, error: BaseException) -> bool:
        return self.table.came_from_other_side(error)

    # What proxies call.

    def get_attribute(self, proxy: Any, name: str) -> Any:
        # unittest compares sets through this method, so a student's own would decide the comparison.
        if name == "difference" and _proxy_user().f_code.co_name == "assertSetEqual" and not self._trust_eq:
            return comparing.as_plain_set(proxy).difference
        try:
            return self.atoms.canonical(self.request("get", proxy, name))
        except AttributeError as error:
            self.last_attribute_error = error
            raise

    def call(self, proxy: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        kwargs = {name: self._prepare_argument(value) for name, value in kwargs.items()}
        args = tuple(map(self._prepare_argument, args))
        result = super().call(proxy, args, kwargs)
        if _is_coroutine_proxy(result):
            return self._await_remotely(result)
        return self.atoms.canonical(result)

    def operate(self, proxy: Any, name: str, start: type | None, args: tuple[Any, ...]) -> Any:
        with_teachers_value = len(args) == 1 and not is_proxy(args[0])
        if with_teachers_value and not self._trust_eq and comparing.is_comparison(name, _proxy_user()):
            self.method_not_asked = f"{type(proxy).__name__}.{name}"
            return comparing.compare_locally(proxy, name, args[0], self.shared)
        args = tuple(map(self._prepare_argument, args))
        result = super().operate(proxy, name, start, args)
        if name in _RETURN_AWAITABLES:
            return self._await_remotely(result)
        return self.atoms.canonical(result)

    async def _await_remotely(self, awaitable: object) -> Any:
        """A real coroutine for the test's event loop. The student's runs to its end in the student side's loop."""
        return self.request("await", awaitable)

    def deep_copy(self, proxy: Any, memo: dict[Any, Any]) -> Any:
        # One copier for the whole `deepcopy`, so that what several proxies share stays shared.
        if _COPIER_KEY not in memo:
            memo[_COPIER_KEY] = self.request("deep_copier")
        return memo[_COPIER_KEY](proxy)

    def subclass(self, name: str, bases: tuple[type, ...], members: dict[str, Any], options: dict[str, Any]) -> Any:
        try:
            return subclassing.make_subclass(self, name, bases, members, options)
        except subclassing.Unsupported as error:
            self.end_as_unsupported(str(error))

    def _prepare_argument(self, value: Any) -> Any:
        """An argument as the student's code is to get it."""
        cls = type(value)
        may_be_path = cls is str or cls.__name__.endswith("PosixPath")
        if may_be_path and str(value).startswith(self._bundle + "/"):
            return cls(self._path_for_student(str(value)))
        self.atoms.note_argument(value)
        return value

    def _path_for_student(self, path: str) -> str:
        """The student side cannot read the tests folder. It has copies of the data files in the unit's folder."""
        relative = os.path.relpath(path, self._bundle)
        if not any(f"{relative}/".startswith(f"{name.rstrip('/')}/") for name in self._data_files):
            self.end_as_unsupported(
                f"it hands over the path of {relative} in the tests folder. List that in `data_files`"
            )
        return os.path.join(self.folder, relative)


class _TeacherEncoder(MessageEncoder):
    """Never copies a module's globals, and tells which class a mock with a `spec` passes for."""

    def by_value(self, value: Any, cls: type) -> Any:
        # A sealed value crosses as a proxy, whose every use the guard refuses. A traceback crosses as None.
        if cls is not types.TracebackType and is_sealed(value):
            return None
        if names.package_of(cls) == "unittest":
            spec = getattr(value, "_spec_class", None)
            if isinstance(spec, type):
                self.policy.mock_specs[id(cls)] = spec
        return super().by_value(value, cls)


def _is_coroutine_proxy(value: object) -> bool:
    return is_proxy_class(type(value)) and ancestry_of(type(value)).passes_for is types.CoroutineType


def _proxy_user() -> types.FrameType:
    """The frame that is using a proxy: the nearest that is not sealmark's own."""
    frame = sys._getframe(2)
    while frame.f_back and str(frame.f_globals.get("__name__")).startswith("_sealmark."):
        frame = frame.f_back
    return frame
