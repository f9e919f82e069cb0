"""Readies a fork server, so that its children copy as few pages of memory as they can."""

from __future__ import annotations

from types import ModuleType

from . import names, operations
from .connection import Connection
from .object_table import STUDENT_NUMBERS, TEACHER_NUMBERS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn

_ROUNDS = 10
_MAX_MESSAGE_BYTES = 1 << 20
_SAMPLE_MODULE = """
class Box:
    def __init__(self): self.items = []
    def take(self): return self.items.pop()
def work(items, word): return [items, (word, 1000), {word: 0.5}]
"""


class _Loopback(Connection):
    """Talks to another of its kind in the same process."""

    other: _Loopback

    def __init__(self, parity: int) -> None:
        super().__init__(parity, {}, _MAX_MESSAGE_BYTES)
        self.handlers = dict(operations.HANDLERS)

    def exchange(self, data: bytes) -> bytes:
        request = self.other.unpack(data)
        return self.other.pack(self.other.answer(request))

    def abort(self, error: BaseException, sending: bool) -> NoReturn:
        raise error

    def name_for(self, value: Any) -> names.Name | None:
        name = names.own_name(value)
        if name and names.look_up_harmless(name, {}) is value:
            return name
        return None

    def resolve(self, name: names.Name) -> Any:
        return names.look_up_harmless(name, {})


def rehearse() -> None:
    """Python writes to its code and its caches as it warms up. Done before the fork, those pages stay shared."""
    for _ in range(_ROUNDS):
        _make_typical_requests()


def _make_typical_requests() -> None:
    module = ModuleType("sample")
    exec(_SAMPLE_MODULE, vars(module))
    student = _Loopback(STUDENT_NUMBERS)
    student.handlers["import"] = lambda *_: (module, [])
    # Proxies use the connection that was made last.
    teacher = _Loopback(TEACHER_NUMBERS)
    teacher.other = student
    answer: Any = teacher.request("import", "sample", "sample.py", False)
    proxy = answer[0]
    proxy.work([1, 2], "word")
    try:
        proxy.Box().take()
    except IndexError:
        pass
