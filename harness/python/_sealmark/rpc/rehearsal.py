"""Readies a fork server, so that its children copy as few pages as they can."""

from __future__ import annotations

import gc
import sys

from . import names, operations
from .peer import Peer

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn

_ROUNDS = 10
_SOURCE = """
class Box:
    def __init__(self): self.items = []
    def take(self): return self.items.pop()
def work(items, word): return [items, (word, 1000), {word: 0.5}]
"""
_filling: list[bytes | float | object] = []


class _Local(Peer):
    """Talks to another of its kind in the same process."""

    operations = operations.OPERATIONS
    other: _Local

    def exchange(self, message: bytes) -> bytes:
        return self.other.pack(*self.other.answer(self.other.unpack(message)))

    def fail(self, error: BaseException, sending: bool) -> NoReturn:
        raise error

    def name_for(self, value: Any) -> tuple[str, str] | None:
        name = names.own_name(value)
        return name if name and names.harmless(name, {}) is value else None

    def resolve(self, name: tuple[str, str]) -> Any:
        return names.harmless(name, {})

    def changes(self) -> list[tuple[Any, ...]]:
        return []


def rehearse() -> None:
    """Python writes to its code and its caches as it warms up. Done before the fork, those pages stay shared."""
    for _ in range(_ROUNDS):
        module = type(sys)("rehearsal")
        exec(_SOURCE, vars(module))
        owner, user = _Local(1, {}, 1 << 20), _Local(0, {}, 1 << 20)
        user.other, owner.operations = owner, {**owner.operations, "import": lambda made=module: (made, "", [])}
        handle = user.request("import")[0]
        handle.work([1, 2], "word")
        try:
            handle.Box().take()
        except IndexError:
            continue


def fill_gaps() -> None:
    """Uses up the free places between long-lived objects. A child's new objects then share a few fresh pages."""
    gc.collect()
    for size in range(48, 513, 16):
        # A run of neighbours means that the allocator has moved on to an empty pool.
        run = last = 0
        while run < 3000 // size + 4:
            _filling.append(bytes(size - sys.getsizeof(b"")))
            run, last = run + 1 if id(_filling[-1]) - last == size else 0, id(_filling[-1])
            if len(_filling) > 1 << 17:
                return
