"""Parses a message into a table of nodes, without yet making any object but atoms.

The bytes may be hostile. Reading past their end raises `IndexError` or `struct.error`, which `decode` reports as
`Malformed`. Padding of any sort is refused: the decoder's limits grow with the size of the message, so bytes that say
nothing would buy a larger allowance.
"""

from __future__ import annotations

from _struct import unpack_from

from . import layout
from .layout import BUILTINS, INT, KNOWN_NODE, LONG_COUNT, NEW_NODE, SMALL_INT, STR, Malformed

__builtins__ = BUILTINS
TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any

# A list that is not in the message, whose only item is the message's value. The message's own nodes follow it.
ROOT = 0


class Graph:
    """A message's nodes. Each is a number, which indexes `kinds`, `items` and `links`."""

    def __init__(self, data: bytes) -> None:
        self.message_size = len(data)
        self.kinds = [layout.LIST]
        # Each node's atoms, with None wherever it refers to a node.
        self.items: list[list[Any]] = []
        # For each of those places, the node that is meant, by its position among the items.
        self.links: list[dict[int, int]] = []
        # Some node refers to an earlier one that has links of its own.
        self.may_have_cycle = False
        self._nodes_mentioned = 1

        offset = self._read_items(data, 0, 1)
        while len(self.kinds) < self._nodes_mentioned:
            self.kinds.append(data[offset])
            count = data[offset + 1]
            offset += 2
            if count == LONG_COUNT:
                count = _read_long_count(data, offset)
                offset += 4
            offset = self._read_items(data, offset, count)
        if offset != len(data):
            raise Malformed("the value is followed by padding")

    def _read_items(self, data: bytes, offset: int, count: int) -> int:
        """Reads the next node's items, and returns the offset after them.

        `count` may be a lie, so nothing is set aside for it: each item has to be there.
        """
        items: list[Any] = []
        links: dict[int, int] = {}
        self.items.append(items)
        self.links.append(links)
        while len(items) < count:
            tag = data[offset]
            offset += 1
            if tag >= SMALL_INT:
                items.append(tag - SMALL_INT)
            elif tag == NEW_NODE:
                links[len(items)] = self._nodes_mentioned
                items.append(None)
                self._nodes_mentioned += 1
                # A node takes three bytes of the message, and hundreds of memory. The one more is `ROOT`.
                if self._nodes_mentioned > layout.MAX_NODES + 1:
                    raise Malformed("the value holds too many objects")
            elif tag < INT:
                items.append(layout.CONSTANTS[tag])
            elif tag == KNOWN_NODE:
                # The message's numbers do not count `ROOT`.
                node = unpack_from("<I", data, offset)[0] + 1
                offset += 4
                links[len(items)] = node
                items.append(None)
                if node >= self._nodes_mentioned:
                    raise Malformed("a reference leads nowhere")
                if node < len(self.links) and self.links[node]:
                    self.may_have_cycle = True
            elif tag == layout.FLOAT:
                items += unpack_from("<d", data, offset)
                offset += 8
            elif tag == layout.COMPLEX:
                items.append(complex(*unpack_from("<dd", data, offset)))
                offset += 16
            else:
                offset = _read_sized_item(tag, data, offset, items, count)
        return offset

    def postorder(self, start: int, seen: set[int], follow: Callable[[int], bool] | None = None) -> Iterator[int]:
        """Each node that `start` leads to, after those that it refers to, as far as cycles allow.

        It leaves out the nodes in `seen`, to which it adds, and those that `follow` refuses. It keeps its own stack,
        since a chain of nodes may be far longer than Python's recursion limit.
        """
        if start in seen:
            return
        seen.add(start)
        stack = [(start, iter(self.links[start].values()))]
        while stack:
            node, children_left = stack[-1]
            for child in children_left:
                if child not in seen and (follow is None or follow(child)):
                    seen.add(child)
                    stack.append((child, iter(self.links[child].values())))
                    break
            else:
                stack.pop()
                yield node


def _read_long_count(data: bytes, offset: int) -> int:
    count: int = unpack_from("<I", data, offset)[0]
    if count < LONG_COUNT:
        raise Malformed("a count is padded")
    return count


def _read_sized_item(tag: int, data: bytes, offset: int, items: list[Any], count: int) -> int:
    """Adds an atom or a run to `items`, which may not grow past `count`. Returns the offset after it."""
    size = data[offset]
    offset += 1
    if size == LONG_COUNT:
        size = _read_long_count(data, offset)
        offset += 4
    body = data[offset : offset + size]
    if len(body) < size:
        raise Malformed("the value is cut short")

    if tag == STR:
        items.append(body.decode("utf-8", "surrogatepass"))
    elif tag == INT:
        number = int.from_bytes(body, "little", signed=True)
        if size != number.bit_length() // 8 + 1:
            raise Malformed("an integer is padded")
        items.append(number)
    elif tag == layout.BYTES:
        items.append(body)
    elif tag == layout.STRING_RUN and body.count(0) < count - len(items):
        items += body.decode("utf-8", "surrogatepass").split("\0")
    elif tag == layout.NUMBER_RUN:
        code = chr(body[0])
        length, spare_bytes = divmod(size - 1, layout.NUMBER_SIZES[code])
        if spare_bytes or not layout.MIN_RUN <= length <= count - len(items):
            raise Malformed("a run of numbers has the wrong length")
        if code == "?":
            # `struct` would read a C bool, for which a byte other than 0 or 1 is undefined.
            items += map(bool, body[1:])
        else:
            items += unpack_from(f"<{length}{code}", body, 1)
    else:
        raise Malformed("an item has no known type")
    return offset + size
