"""The test's end of the connection to the student's code. It believes nothing that arrives."""

from __future__ import annotations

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
from .course import Course, NotGiven
from .identity import AtomIdentity
from .operators import OperatorGuard, proxy_user
from .state_capture import StateCapture
from .suite_file import is_installed

__builtins__ = BUILTINS

# The exceptions with which unittest and pytest skip a test or stop a run.
_STEERING_ERRORS = frozenset(("SkipTest", "Skipped", "XFailed", "Exit", "_ShouldStop", "_UnexpectedSuccess"))
_RETURN_AWAITABLES = ("__anext__", "__aenter__", "__aexit__")
# Where `copy.deepcopy`'s memo keeps the student side's copier. Its own keys are integers.
_COPIER_KEY = "sealmark"
_MAX_PATH = 1024
# A list of arguments, such as one for `main(argv)`, is looked through for paths if it is no longer than this.
_MAX_ARGUMENT_LIST = 16


class TeacherConnection(Connection):
    def __init__(self, scenario: Scenario, course: Course, channel: Channel, end: EndTest) -> None:
        self._shared = scenario.bundle.shared
        super().__init__(TEACHER_NUMBERS, self._shared, channel.max_message_bytes)
        self._channel = channel
        self.end = end
        self.course = course
        self._allowed_packages = {name.partition(".")[0] for name in scenario.item.get("allowed_imports", ())}
        self._allows_any_library = scenario.item.get("whole_course", False)
        self._guard = AccessGuard(self, *course.places)
        course.is_student_asking = self._guard.has_open_request_with_text
        self.state = StateCapture(self, course.places, self._prepare_argument)
        self.atoms = AtomIdentity()
        self.operators = OperatorGuard(self.table, self._shared, scenario.item.get("trust_eq", False))
        self.handlers = self._guard.handlers | {"warn": self.state.show_warning}
        self._is_exchanging = False
        self.last_attribute_error: AttributeError | None = None
        """The last error from reading a proxy's attribute. If it ends the test, the student left something out."""

    def end_as_unsupported(self, what: str) -> NoReturn:
        message = f"this test cannot run with the student's code in another process: {what}"
        self.end(Failure("cannot_cross", "suite_test", message))

    def need_one_process(self, why: str) -> NoReturn:
        self.end_as_unsupported(f"{why}. List it in a spec's `together` to run it in one, or in `exclude`")

    def is_used(self) -> bool:
        """Whether any message has crossed. A failure before that cannot be the student's doing."""
        return self._channel.used

    def mark_used(self) -> None:
        """The student's code is about to run in another way than by a message."""
        self._channel.mark_used()

    def is_at_rest(self) -> bool:
        """Whether every request has had its answer, so that another test can begin."""
        return not self._is_exchanging and not self._depth

    def share(self, module: types.ModuleType) -> None:
        """From now on both sides have this module of the teacher's."""
        self._shared[module.__name__] = module

    def call_library(self, module: str, function: str, /, *args: Any, **kwargs: Any) -> Any:
        """Calls the student side's own copy of a library's function."""
        return self.request("call_library", module, function, args, kwargs)

    # Messages.

    def exchange(self, data: bytes) -> bytes:
        if self._is_exchanging:
            raise TimeoutError("an earlier call of the student's code has not ended")
        self._is_exchanging = True
        reply = self._channel.exchange(data)
        self._is_exchanging = False
        stdout, stderr = self._channel.take_output()
        self.course.heard.add(reply)
        if stdout or stderr:
            self.course.heard.add(stdout + stderr)
            self.state.streams.write_output(stdout, stderr)
        return reply

    def abort(self, error: BaseException, sending: bool) -> NoReturn:
        if sending:
            self.need_one_process(why_unsendable(error))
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
        if package in sys.stdlib_module_names or package in self._allowed_packages:
            return True
        # A module of the course's may have the name of something that is installed.
        file = str(getattr(sys.modules.get(package), "__file__", ""))
        return self._allows_any_library and is_installed(package) and self.course.places.relative(file or "/") is None

    def name_for(self, value: Any) -> Name | None:
        if is_proxy(value):
            return None
        name = names.own_name(value)
        if name is None or name.package in names.FRAMEWORKS or self.state.patches.is_replacement(name, value):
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
        if name == "difference" and proxy_user().f_code.co_name == "assertSetEqual" and not self.operators.trusts():
            return comparing.as_plain_set(proxy).difference
        try:
            value = self.request("get", proxy, name)
        except AttributeError as error:
            self.last_attribute_error = error
            raise
        self.operators.note_attribute(name, value)
        return self.atoms.canonical(value)

    def call(self, proxy: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        kwargs = {name: self._prepare_argument(value) for name, value in kwargs.items()}
        args = tuple(map(self._prepare_argument, args))
        result = super().call(proxy, args, kwargs)
        self.operators.note_result(proxy, result)
        if _is_coroutine_proxy(result):
            return self._await_remotely(result)
        return self.atoms.canonical(result)

    def operate(self, proxy: Any, name: str, start: type | None, args: tuple[Any, ...]) -> Any:
        def ask(method: str, operands: tuple[Any, ...]) -> Any:
            for operand in operands:
                self.atoms.note_argument(operand)
            return Connection.operate(self, proxy, method, start, operands)

        result = ask(name, args) if self.busy else self.operators.operate(proxy, name, args, ask)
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
            self.need_one_process(str(error))

    def _prepare_argument(self, value: Any) -> Any:
        """An argument as the student's code is to get it."""
        cls = type(value)
        if cls is str or (cls.__name__.endswith("PosixPath") and not is_proxy(value)):
            text = str(value)
            if (path := self._path_for_student(text)) is not text:
                return cls(path)
        elif (cls is list or cls is tuple) and len(value) <= _MAX_ARGUMENT_LIST and self._allows_any_library:
            for item in value:
                if type(item) is str:
                    self._path_for_student(item)
        self.atoms.note_argument(value)
        return value

    def _path_for_student(self, text: str) -> str:
        """The student side cannot read the bundle, and knows the course's folder by one name."""
        could_be_path = ("/" in text or "." in text) and len(text) < _MAX_PATH and text.isprintable()
        if not could_be_path or self._guard.has_open_request_with_text():
            return text
        try:
            return self.course.hand_over(text)
        except NotGiven as private:
            self.end_as_unsupported(
                f"it hands over the path of {private} in the tests folder. List that in `data_files`"
            )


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
