"""Checks that an answer claims no more than its request could produce, and says what it means for the case."""

from __future__ import annotations

import builtins
from collections.abc import Mapping
from types import ModuleType
from typing import Any

from .. import protocol
from .host import Json
from .show import cut
from .student import Student
from .trace import Sources, place
from .verdict import Failure

_FRAMES = [(str, int, str, int)]
_SHAPES: dict[bytes, Any] = {
    protocol.RAISED: ([str], str, _FRAMES, bool, object),
    protocol.ABSENT: (str, [str]),
    protocol.STARVED: _FRAMES,
    protocol.UNSERIALISABLE: str,
}
_STARVED = "the program asked for more input than this case gives"


def has_shape(value: Any, shape: Any) -> bool:
    """Whether `value` is that type, a tuple of those shapes, or a short list of that shape."""
    if isinstance(shape, tuple):
        return type(value) is tuple and len(value) == len(shape) and all(map(has_shape, value, shape))
    if isinstance(shape, list):
        return type(value) is list and len(value) <= protocol.MAX_NAMES and all(has_shape(v, shape[0]) for v in value)
    return shape is object or type(value) is shape and (shape is not str or len(value) <= protocol.MAX_TEXT)


class Raised(Failure):
    """The student's code raised an exception, which may be what the case expects."""

    def __init__(self, names: list[str], text: str, trace: list[Json], starved: bool, arguments: object) -> None:
        self.names = names
        self.arguments = arguments
        self.name = cut(names[0].rpartition(".")[2]) if names else "an exception"
        self.summary = f"{self.name}: {cut(text)}" if text else self.name
        if starved:
            super().__init__("input", _STARVED, trace=trace)
        elif self.is_a("SystemExit"):
            super().__init__("exited", f"the code called exit(){place(trace)}", trace=trace)
        elif self.is_a("MemoryError"):
            super().__init__("memory", f"ran out of memory{place(trace)}", trace=trace)
        else:
            super().__init__("raised", self.summary + place(trace), trace=trace)

    def is_a(self, expected: str) -> bool:
        """Whether it is that type or a subclass. A student's namesake of a built-in type is not that type."""
        built_in = getattr(builtins, expected, None)
        if isinstance(built_in, type):
            return f"builtins.{built_in.__name__}" in self.names
        return any(name.rpartition(".")[2] == expected.rpartition(".")[2] for name in self.names)


class Absent(Failure):
    """There is no function, method or attribute of that name."""

    def __init__(self, name: str, others: list[str]) -> None:
        self.name = name
        self.others = others
        super().__init__("no_target", f"{cut(name)} is not defined")

    def lookalike(self) -> str | None:
        """The one name that differs only in case or underscores, if there is exactly one."""
        found = {other for other in self.others if _plain(other) == _plain(self.name) and other.isidentifier()}
        return found.pop() if len(found) == 1 and not self.name.startswith("__") else None


def _plain(name: str) -> str:
    return name.replace("_", "").casefold()


def failure(
    student: Student, sources: Sources, answer: tuple[bytes, bytes], shared: Mapping[str, ModuleType]
) -> Failure:
    """What an answer that is neither a value nor `DONE` means."""
    kind, payload = answer
    if kind not in _SHAPES or not has_shape(value := student.decode(payload, shared), _SHAPES[kind]):
        student.refuse("its answer did not fit the question")
    if kind == protocol.RAISED:
        return Raised(value[0], value[1], sources.trace(value[2]), value[3], value[4])
    if kind == protocol.ABSENT:
        return Absent(*value)
    if kind == protocol.STARVED:
        return Failure("input", _STARVED, trace=sources.trace(value))
    return Failure("unserialisable", cut(value))
