"""The changes to one side's interpreter that the other side repeats.

In one process, a test that patches `input` or seeds `random` does so for the student's code too. Here the teacher side
notices such a change (`teacher_side.state_capture`) and sends it with its next message, and the student side repeats it
(`student_side.state_replay`). Only two kinds go the other way, as a student must not change the test's interpreter.
"""

from __future__ import annotations

from ..rpc.messages import Change

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


# From the teacher side. An attribute's owner is a library's module, or the class at `path` in it.


class AttributeSet(Change):
    def __init__(self, module: str, path: str, attribute: str, value: object) -> None:
        self.module = module
        self.path = path
        self.attribute = attribute
        self.value = value


class AttributeDeleted(Change):
    def __init__(self, module: str, path: str, attribute: str) -> None:
        self.module = module
        self.path = path
        self.attribute = attribute


class AttributeRestored(Change):
    """A patch was undone. The student side puts back its own original."""

    def __init__(self, module: str, path: str, attribute: str) -> None:
        self.module = module
        self.path = path
        self.attribute = attribute


class MockModules(Change):
    """The mocks that are in `sys.modules`, and the names of those that have left it."""

    def __init__(self, present: dict[str, Any], removed: list[str]) -> None:
        self.present = present
        self.removed = removed


class Environment(Change):
    """The variables that have changed. None stands for one that was unset."""

    def __init__(self, variables: dict[str, str | None]) -> None:
        self.variables = variables


class WorkingFolder(Change):
    def __init__(self, path: str) -> None:
        self.path = path


class Argv(Change):
    def __init__(self, arguments: tuple[str, ...]) -> None:
        self.arguments = arguments


class RecursionLimit(Change):
    """It is a difference, because each side's limit includes room for sealmark's own frames."""

    def __init__(self, difference: int) -> None:
        self.difference = difference


class RandomState(Change):
    def __init__(self, state: tuple[Any, ...]) -> None:
        self.state = state


class NumpyRandomState(Change):
    def __init__(self, state: tuple[Any, ...]) -> None:
        self.state = state


class DecimalContext(Change):
    def __init__(self, precision: int, rounding: str) -> None:
        self.precision = precision
        self.rounding = rounding


class LogLevels(Change):
    """The test listens to logging. These are its loggers' names and levels."""

    def __init__(self, levels: tuple[tuple[str, int], ...]) -> None:
        self.levels = levels


_FROM_TEACHER = (
    AttributeSet,
    AttributeDeleted,
    AttributeRestored,
    MockModules,
    Environment,
    WorkingFolder,
    Argv,
    RecursionLimit,
    RandomState,
    NumpyRandomState,
    DecimalContext,
    LogLevels,
)
FROM_TEACHER: dict[str, type[Change]] = {cls.__name__: cls for cls in _FROM_TEACHER}


# From the student side.


class RandomDraws(Change):
    """The code drew this many 32-bit words from `random`. With the state itself, it could choose a test's inputs."""

    def __init__(self, words: int) -> None:
        self.words = words


class Logged(Change):
    """A log record, with its message already formatted."""

    def __init__(self, logger: str, level: int, message: str, file: str, line: int, function: str) -> None:
        self.logger = logger
        self.level = level
        self.message = message
        self.file = file
        self.line = line
        self.function = function
