"""The numbers by which the two sides refer to objects, and how long each object is kept.

The side that first sends an object gives it a number: the teacher side an even one, the student side an odd one. An
*export* is an object of this side's for which the other has a proxy. It is kept alive until that proxy is released.
"""

from __future__ import annotations

from _weakref import ref

from ..wire.layout import BUILTINS, Malformed
from .synced_copies import SyncedCopies

__builtins__ = BUILTINS
TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any

TEACHER_NUMBERS = 0
STUDENT_NUMBERS = 1


class ObjectTable:
    def __init__(self, parity: int) -> None:
        """`parity` is `TEACHER_NUMBERS` or `STUDENT_NUMBERS`."""
        self._last_number = parity
        self.numbers: dict[int, int] = {}
        """By `id`, the number of every synced copy, export, proxy and proxy class."""
        self.copies = SyncedCopies(self.numbers)
        self.exports: dict[int, Any] = {}
        self.classes: dict[int, type] = {}
        """By number, both sides' classes. They are never released."""
        self.exported_classes: dict[int, int] = {}
        """By `id`, the number of each class of this side's for which the other has a proxy class."""
        self._proxies: dict[int, Callable[[], Any]] = {}
        """By number, a weak reference to each proxy that is not also a synced copy."""
        self._dead_proxies: set[int] = set()
        """The numbers that the next message is to release."""

    def next_number(self) -> int:
        self._last_number += 2
        return self._last_number

    def is_my_number(self, number: int) -> bool:
        return number % 2 == self._last_number % 2

    def is_exported(self, value: object) -> bool:
        return self.numbers.get(id(value)) in self.exports

    def came_from_other_side(self, value: object) -> bool:
        number = self.numbers.get(id(value))
        return number is not None and not self.is_my_number(number)

    # Sending.

    def known_number(self, value: object) -> int | None:
        """The number by which the other side is sure to know `value`."""
        number = self.numbers.get(id(value))
        # The other side may have dropped its proxy and not yet said so. So an export is described in full each time.
        if number in self.exports and number not in self.copies.objects:
            return None
        return number

    def export(self, value: object) -> int:
        number = self.numbers.get(id(value))
        if number is None:
            number = self.next_number()
            self.numbers[id(value)] = number
            self.exports[number] = value
        return number

    def export_class(self, cls: type) -> int:
        number = self.next_number()
        self.exported_classes[id(cls)] = number
        self.classes[number] = cls
        return number

    def take_dead_proxies(self) -> list[int]:
        # One at a time, because the garbage collector may add to the set at any moment.
        numbers = []
        while self._dead_proxies:
            numbers.append(self._dead_proxies.pop())
        return numbers

    # Receiving.

    def find(self, number: int) -> Any:
        for table in (self.exports, self.copies.objects, self.classes):
            if number in table:
                return table[number]
        raise Malformed("a number stands for nothing")

    def live_proxy(self, number: int) -> Any:
        """The proxy that this side already has for the number, or None."""
        reference = self._proxies.get(number)
        return None if reference is None else reference()

    def require_free(self, number: int) -> None:
        """The other side must not put something of its own in the place of an object that this side relies on."""
        if self.is_my_number(number) or number in self.classes or number in self.copies.objects:
            raise Malformed("a number is taken")

    def add_proxy_class(self, number: int, proxy_class: type) -> None:
        self.require_free(number)
        self.classes[number] = proxy_class
        self.numbers[id(proxy_class)] = number

    def add_received(self, number: int, value: object) -> None:
        """Notes a new proxy or exception. It must then become a synced copy, or go to `release_when_dead`."""
        self.require_free(number)
        self.numbers[id(value)] = number
        self._dead_proxies.discard(number)

    def release_when_dead(self, number: int, proxy: object) -> None:
        proxy_id = id(proxy)

        def on_death(_: object) -> None:
            del self.numbers[proxy_id]
            del self._proxies[number]
            self._dead_proxies.add(number)

        self._proxies[number] = ref(proxy, on_death)

    def release(self, numbers: Sequence[int]) -> list[Any]:
        """Forgets what the other side has released. Returns the objects, so that the caller chooses when they die."""
        copy_numbers = [number for number in numbers if number in self.copies.objects]
        released = [self.copies.objects[number] for number in copy_numbers]
        self.copies.remove(copy_numbers)
        for number in numbers:
            if number in self.exports:
                value = self.exports.pop(number)
                released.append(value)
                if self.numbers.get(id(value)) == number:
                    del self.numbers[id(value)]
        return released
