"""Synced copies: plain data that both sides hold, and that behaves as one object.

Only one side runs at a time. Before it sends a message, it looks for the copies that it has changed, whose contents
then go with the message, and for those that it no longer uses, which both sides then forget.

"No longer uses" is read from the reference count, since a list cannot be weakly referred to. So any variable in this
package that outlives a message keeps a copy alive, and makes every later message check it.
"""

from __future__ import annotations

from sys import getrefcount

from ..wire.layout import BUILTINS
from .copy_groups import needs_own_group, new_group

__builtins__ = BUILTINS
TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

    from .copy_groups import Group

_GROUP_SIZE = 128


def _reference_counts(objects: list[Any]) -> Iterable[int]:
    return map(getrefcount, objects)


# The count of an object that only its group's list and `SyncedCopies.objects` hold.
_UNUSED_COUNT = min(_reference_counts([object()])) + 1


class ChangedCopy:
    __slots__ = ("content_type", "copy")

    def __init__(self, copy: object, content_type: type) -> None:
        self.copy = copy
        self.content_type = content_type


class SyncedCopies:
    def __init__(self, numbers: dict[int, int]) -> None:
        self.objects: dict[int, Any] = {}
        """The copies, by number."""
        self._numbers = numbers
        """The object table's numbers by `id`, which this class keeps up to date for the copies."""
        self._groups: list[Group] = []
        self._group_by_number: dict[int, Group] = {}
        self._filling: dict[type | None, Group] = {}
        """By content type, the group that takes the next copy."""
        self._outdated: set[Group] = set()
        """The groups that need a new snapshot."""

    def add(self, number: int, value: object, content_type: type | None) -> None:
        self.objects[number] = value
        self._numbers[id(value)] = number
        alone = needs_own_group(value, content_type)
        group = None if alone else self._filling.get(content_type)
        if group is None or len(group.objects) >= _GROUP_SIZE:
            group = new_group(content_type)
            self._groups.append(group)
            if not alone:
                self._filling[content_type] = group
        group.objects.append(value)
        self._group_by_number[number] = group
        self._outdated.add(group)

    def review(self) -> tuple[list[ChangedCopy], list[int]]:
        """Returns the copies that have changed here. Forgets those that are unused here, and returns their numbers."""
        changed: list[ChangedCopy] = []
        unused: list[int] = []
        for group in self._groups:
            if not group.objects:
                continue
            # A group with a change keeps all its copies for one more message, so that the change still arrives.
            if changed_in_group := group.changed():
                changed += [ChangedCopy(copy, group.content_type) for copy in changed_in_group]
                self._outdated.add(group)
            elif min(_reference_counts(group.objects)) <= _UNUSED_COUNT:
                unused += self._forget_unused(group)
        return changed, unused

    def _forget_unused(self, group: Group) -> list[int]:
        counts = list(_reference_counts(group.objects))
        numbers = [
            self._numbers[id(copy)] for copy, count in zip(group.objects, counts, strict=True) if count <= _UNUSED_COUNT
        ]
        self.remove(numbers)
        # The old snapshot holds the items of the forgotten copies, which would count as uses in later groups.
        self._outdated.discard(group)
        group.take_snapshot()
        return numbers

    def remove(self, numbers: list[int]) -> None:
        removed_ids: dict[Group, set[int]] = {}
        for number in numbers:
            copy_id = id(self.objects.pop(number))
            # A library's function or class has two numbers if each side has named it.
            if self._numbers.get(copy_id) == number:
                del self._numbers[copy_id]
            group = self._group_by_number.pop(number)
            removed_ids.setdefault(group, set()).add(copy_id)
        for group, ids in removed_ids.items():
            group.objects = [copy for copy in group.objects if id(copy) not in ids]
            self._outdated.add(group)

    def refill(self, copy: object, contents: object) -> None:
        """Gives a copy the contents that the other side's has. Anything that is no synced copy is a `KeyError`."""
        group = self._group_by_number[self._numbers[id(copy)]]
        group.refill(copy, contents)
        self._outdated.add(group)

    def mark_in_sync(self) -> None:
        """Called when both sides have the same contents: after a message is written, and after one is read."""
        if not self._outdated:
            return
        while self._outdated:
            self._outdated.pop().take_snapshot()
        self._groups = [
            group for group in self._groups if group.objects or self._filling.get(group.content_type) is group
        ]
