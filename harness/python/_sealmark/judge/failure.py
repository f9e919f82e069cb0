"""How a case fails: as a fact, from which the host works out the cause. `formats/src/blame.rs` defines the words.

Teacher code that raises on a student's value rejects that value, unless `is_teachers_mistake`.
"""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator, Sequence
from types import CodeType, FrameType, FunctionType, ModuleType
from typing import Literal, NamedTuple, TypedDict

Event = Literal[
    "said_no",
    "raised",
    "mistake",
    "syntax_error",
    "undefined",
    "input_exhausted",
    "called_exit",
    "signalled",
    "timeout",
    "out_of_memory",
    "too_much_output",
    "cannot_cross",
    "garbled",
    "no_verdict",
    "missing_result",
]
Origin = Literal[
    "student_load",
    "student_setup",
    "student_call",
    "submission",
    "teacher_bundle",
    "teacher_setup",
    "checker",
    "suite_test",
]
StackEntry = tuple[str, int, str, int]
"""A path, a line, a function, and how many more times that line came up in a recursion."""
EXPRESSION_FILE = "<expression>"
"""The file name that an expression in a spec is compiled under."""
# The other is `graders.scope.FILE_NAME`.
_TEACHERS_TEXTS = (EXPRESSION_FILE, "<test>")
# Python's words for a call that does not fit a function's parameters. The first group is its class, if it has one.
_BAD_CALL = re.compile(r"(?:(\w+)\.)?(\w+)\(\) (missing \d|takes .* positional|got an unexpected|got multiple)")


class Detail(TypedDict, total=False):
    """What helps a person understand a verdict."""

    message: str
    share: float
    call: str
    expected: str
    actual: str
    checker: str


class Failure(BaseException):
    """A case did not pass. It is no `Exception`, so that a teacher's `except Exception` cannot swallow it."""

    def __init__(
        self,
        event: Event,
        origin: Origin,
        message: str,
        *,
        after_student: bool = False,
        stack: Sequence[StackEntry] = (),
        locate: bool = False,
    ) -> None:
        super().__init__(message)
        self.event = event
        self.origin = origin
        self.after_student = after_student
        """The code that failed is the teacher's, and had received something from the student's."""
        self.detail: Detail = {"message": message}
        self.stack = stack
        """The student's lines that an error came through, outermost first."""
        self.locate = locate
        """The host is to end the message with the place where `stack` ends."""


def garbled(how: str) -> Failure:
    """The student side said something that its request cannot have produced. The host ends it."""
    return Failure("garbled", "student_call", f"the program interfered with the grader: {how}")


class Territory(NamedTuple):
    """Which files are the teacher's, and which the student has a say in. `Scenario.territory` is a unit's."""

    bundle: str
    unit_folder: str | None = None
    """The student's code may write or remove anything in it."""
    staged: Sequence[str] = ()
    """The files and folders that it starts with, or would if the student had handed them in."""
    has_named: Callable[[str], bool] = lambda name: False
    """Whether this name of a file has come from the student's code."""

    def is_teachers_code(self, frame: FrameType) -> bool:
        return self.is_teachers_file(frame.f_code.co_filename)

    def is_teachers_file(self, file: str) -> bool:
        return file in _TEACHERS_TEXTS or (_is_inside(file, self.bundle) and "/site-packages/" not in file)

    def is_students_module(self, name: str) -> bool:
        top_name = name.partition(".")[0]
        return any(top_name in path.removesuffix(".py").split("/") for path in self.staged)


def is_teachers_mistake(error: BaseException, territory: Territory) -> bool:
    """Whether teacher code has raised an error that no value of the student's could have caused.

    That is a name, a module or a file which the teacher's own text asks for and which is not there, or a call that
    does not fit the teacher's own function. Report it as the event `mistake`. A suite's caller must first rule out a
    name or an attribute that the student's values may supply, as through `from lab import *`.
    """
    frames = list(_frames_of(error))
    teachers = [frame for frame in frames if territory.is_teachers_code(frame)]
    # Text that was given to `eval` or `exec` may be the student's value.
    if not teachers or any(frame.f_code.co_filename == "<string>" for frame in frames):
        return False
    innermost = teachers[-1]
    name = getattr(error, "name", None)
    # Not so where the name came from elsewhere, as in `getattr(math, result)`.
    is_spelt_there = name in innermost.f_code.co_names and _was_raised_in(innermost, frames)

    if isinstance(error, NameError):
        return is_spelt_there and not _is_ever_assigned(str(name), teachers)
    if isinstance(error, AttributeError):
        owner = getattr(error, "obj", None)
        if _is_running_test(owner, innermost):
            return is_spelt_there
        # A proxy's class has a metaclass of its own.
        if type(type(owner)) is not type or not isinstance(owner, ModuleType):
            return False
        return is_spelt_there and not territory.is_students_module(owner.__name__)
    if type(error) is TypeError:
        return frames[-1] is innermost and _is_bad_call(error, innermost, territory)
    if isinstance(error, ImportError) and name:
        is_imported_there = any(f"{spelt}.".startswith(f"{name}.") for spelt in innermost.f_code.co_names)
        return is_imported_there and not territory.is_students_module(name)
    if isinstance(error, OSError) and isinstance(error.filename, str | os.PathLike):
        return _is_teachers_file(os.path.abspath(error.filename), teachers, territory)
    return False


def _frames_of(error: BaseException) -> Iterator[FrameType]:
    entry = error.__traceback__
    while entry:
        yield entry.tb_frame
        entry = entry.tb_next


def _was_raised_in(frame: FrameType, frames: list[FrameType]) -> bool:
    """A module's own `__getattr__`, such as numpy's, raises on behalf of the line that asked."""
    return all(inner.f_code.co_name == "__getattr__" for inner in frames[frames.index(frame) + 1 :])


def _is_running_test(value: object, frame: FrameType) -> bool:
    """Whether it is the `self` of a test's method. No student's code can change or replace that."""
    is_test = any(cls.__name__.startswith("Test") for cls in type(value).__mro__)
    return is_test and type(type(value)) is type and frame.f_locals.get("self") is value


def _is_bad_call(error: TypeError, frame: FrameType, territory: Territory) -> bool:
    """Whether the line calls a function of the teacher's, or a test's method, with arguments that it does not take."""
    import dis  # Only a failure needs it.

    found = _BAD_CALL.match(error.args[0]) if error.args and type(error.args[0]) is str else None
    if not found or found[2] not in frame.f_code.co_names:
        return False
    # With `*result`, the student's value decides how many there are.
    if any(step.opname == "CALL_FUNCTION_EX" for step in dis.get_instructions(frame.f_code)):
        return False
    if found[1]:
        test = frame.f_locals.get("self")
        return _is_running_test(test, frame) and any(cls.__name__ == found[1] for cls in type(test).__mro__)
    function = dict.get(frame.f_globals, found[2])
    return type(function) is FunctionType and territory.is_teachers_file(function.__code__.co_filename)


def _is_ever_assigned(name: str, frames: list[FrameType]) -> bool:
    """A global that is assigned in a loop over the student's value is missing whenever that value is empty."""
    import dis  # Only a failure needs it.

    pending = [frame.f_code for frame in frames]
    pending += [value.__code__ for value in frames[-1].f_globals.values() if type(value) is FunctionType]
    while pending:
        code = pending.pop()
        pending += [constant for constant in code.co_consts if isinstance(constant, CodeType)]
        steps = dis.get_instructions(code) if name in code.co_names else ()
        if any(step.opname in ("STORE_NAME", "STORE_GLOBAL") and step.argval == name for step in steps):
            return True
    return False


def _is_teachers_file(path: str, frames: list[FrameType], territory: Territory) -> bool:
    # A path that the student's code returned is not in the teacher's text.
    is_spelt = any(os.path.basename(text) == os.path.basename(path) for text in _texts_in(frames))
    if territory.unit_folder and _is_inside(path, territory.unit_folder):
        # The student may have failed to write it. But one that lies in the bundle was left out of `data_files`.
        relative = os.path.relpath(path, territory.unit_folder)
        was_staged = any(_is_inside(relative, staged) for staged in territory.staged)
        return is_spelt and not was_staged and os.path.isfile(os.path.join(territory.bundle, relative))
    return is_spelt or (_is_inside(path, territory.bundle) and not territory.has_named(os.path.basename(path)))


def _texts_in(frames: list[FrameType]) -> Iterator[str]:
    """The strings and paths that are written in this code, or that it takes from its modules' top level."""
    for frame in frames:
        values = list(frame.f_code.co_consts)
        # The globals of an expression, or of a script's top level, hold the student's values too.
        if frame.f_code.co_name != "<module>" and frame.f_code.co_filename != EXPRESSION_FILE:
            values += [frame.f_globals.get(name) for name in frame.f_code.co_names]
        for value in values:
            if type(value) is str or type(value).__module__.startswith("pathlib"):
                yield str(value)


def _is_inside(path: str, folder: str) -> bool:
    return f"{path}/".startswith(folder.rstrip("/") + "/")
