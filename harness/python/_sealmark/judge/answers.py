"""Reads the student side's answers. It checks that each claims no more than its request could produce."""

from __future__ import annotations

import builtins
from collections.abc import Mapping, Sequence
from types import ModuleType
from typing import Any

from .. import protocol, wire
from .failure import Failure, Origin, StackEntry, garbled
from .host import Host
from .show import cut

STACK_SHAPE = [(str, int, str, int)]
SteppedOver = tuple[str, int, str, str, list[str]]
"""A top-level statement that was cut short: the file, the line, the reason, the error, and the names left unset."""
STEPPED_OVER_SHAPE = [(str, int, str, str, [str])]
_STEPPED_OVER_TEXTS = {
    "input": "a top-level input() was skipped",
    "exit": "a top-level exit() was skipped",
    "file": "a top-level statement that needs a file which was not handed in was skipped: {}",
    "arguments": "a top-level statement that needs command-line arguments was skipped",
    "screen": "a top-level statement that needs a screen was skipped",
    "cell": "a cell failed: {}",
    "stopped": "a cell was stopped: {}",
}
_SHAPES: dict[bytes, Any] = {
    protocol.RAISED: ([str], str, STACK_SHAPE, bool, object),
    protocol.ABSENT: (str, [str]),
    protocol.STARVED: STACK_SHAPE,
    protocol.UNSERIALISABLE: str,
}
_STARVED = "the program asked for more input than this case gives"


def has_shape(value: Any, shape: Any) -> bool:
    """Whether `value` is that type, a tuple of those shapes, or a short list of that shape."""
    if isinstance(shape, tuple):
        return type(value) is tuple and len(value) == len(shape) and all(map(has_shape, value, shape))
    if isinstance(shape, list):
        is_short_list = type(value) is list and len(value) <= protocol.MAX_NAMES
        return is_short_list and all(has_shape(item, shape[0]) for item in value)
    if shape is str:
        return type(value) is str and len(value) <= protocol.MAX_TEXT
    return shape is object or type(value) is shape


def misfit() -> Failure:
    return garbled("its answer did not fit the question")


class Raised(Failure):
    """The student's code raised an exception, which may be what the case expects."""

    def __init__(
        self, origin: Origin, type_names: list[str], text: str, stack: Sequence[StackEntry], starved: bool
    ) -> None:
        self.type_names = type_names
        """The dotted names of its type, and of that type's bases."""
        self.name = cut(type_names[0].rpartition(".")[2]) if type_names else "an exception"
        self.summary = f"{self.name}: {cut(text)}" if text else self.name
        self.arguments: object = None
        """The call's arguments as it left them, if those were asked for."""
        if starved:
            super().__init__("input_exhausted", origin, _STARVED, stack=stack)
        elif self.is_a("SystemExit"):
            super().__init__("called_exit", origin, "the code called exit()", stack=stack, locate=True)
        elif self.is_a("MemoryError"):
            super().__init__("out_of_memory", origin, "ran out of memory", stack=stack, locate=True)
        else:
            super().__init__("raised", origin, self.summary, stack=stack, locate=True)

    def is_a(self, expected: str) -> bool:
        """Whether it is that type or a subclass. A student's namesake of a built-in type is not that type."""
        built_in = getattr(builtins, expected, None)
        if isinstance(built_in, type):
            return f"builtins.{built_in.__name__}" in self.type_names
        return any(name.rpartition(".")[2] == expected.rpartition(".")[2] for name in self.type_names)


class Absent(Failure):
    """There is no function, method or attribute of that name."""

    def __init__(self, origin: Origin, name: str, others: list[str]) -> None:
        self.name = name
        self.others = others
        super().__init__("undefined", origin, f"{cut(name)} is not defined")

    def lookalike(self) -> str | None:
        """The one name that differs only in case or underscores, if there is exactly one."""
        if self.name.startswith("__"):
            return None
        found = {other for other in self.others if _letters(other) == _letters(self.name) and other.isidentifier()}
        return found.pop() if len(found) == 1 else None


def _letters(name: str) -> str:
    return name.replace("_", "").casefold()


def read(answer: bytes, due: bytes, origin: Origin, shared: Mapping[str, ModuleType]) -> Any:
    """The value in an answer of the kind that is `due`. Any other answer is raised as a `Failure`."""
    kind, payload = answer[:1], answer[1:]
    if answer == due == protocol.DONE:
        return None
    if kind == due == protocol.VALUE:
        return _decode(payload, shared)
    if kind not in _SHAPES:
        raise misfit()
    fields = _decode(payload, shared)
    if not has_shape(fields, _SHAPES[kind]):
        raise misfit()
    if kind == protocol.RAISED:
        type_names, text, stack, starved, arguments = fields
        raised = Raised(origin, type_names, text, stack, starved)
        raised.arguments = arguments
        raise raised
    if kind == protocol.ABSENT:
        raise Absent(origin, *fields)
    if kind == protocol.STARVED:
        raise Failure("input_exhausted", origin, _STARVED, stack=fields)
    raise Failure("cannot_cross", origin, cut(fields))


def _decode(payload: bytes, shared: Mapping[str, ModuleType]) -> Any:
    try:
        return wire.decode(payload, shared)
    except wire.Malformed:
        raise garbled("its answer was garbled") from None


def while_loading(path: str, failure: Failure) -> Failure:
    """The same failure, told as one of the top level of this file."""
    if failure.event in ("out_of_memory", "garbled"):
        return failure
    message = failure.detail["message"]
    if isinstance(failure, Raised) and failure.is_a("SyntaxError"):
        return Failure("syntax_error", "student_load", message, stack=failure.stack, locate=True)
    if failure.event == "input_exhausted":
        message = "it calls input()"
    message = f"{path} could not be loaded: {message}"
    return Failure(failure.event, "student_load", message, stack=failure.stack, locate=True)


def stepped_over_text(reason: str, error: str) -> str:
    return _STEPPED_OVER_TEXTS.get(reason, _STEPPED_OVER_TEXTS["cell"]).format(cut(error, 300))


def note_stepped_over(host: Host, statements: Sequence[SteppedOver]) -> None:
    for path, line, reason, error, unset_names in statements:
        text = stepped_over_text(reason, error)
        host.stepped_over(text, (path, line, "<module>", 0), [cut(name, 200) for name in unset_names])
