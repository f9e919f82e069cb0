"""The format of a message.

A message is a `Header` of integers, then one list in the encoding of `wire`: the verb, the changes since the sender's
last message (or None), and the verb's arguments. Whatever is not plain data is a `REMOTE` node of that encoding, whose
first item is one of the tags below.
"""

from __future__ import annotations

from _struct import pack, unpack_from

from ..wire.layout import BUILTINS, TUPLE
from ..wire.library import expect

__builtins__ = BUILTINS
TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

# The verbs of the two answers. Any other verb is a request.
RETURN = "return"
RAISE = "raise"
ANSWERS = (RETURN, RAISE)

# The tags of a `REMOTE` node, each with the items that follow it.
KNOWN = 0
"""Something that has crossed before: its number."""
NAMED = 1
"""Something that the receiver has its own of: `module:path`."""
CLASS = 2
"""A class to make a proxy for: its number, and a `ClassDescription`."""
OBJECT = 3
"""An object to make a proxy for: its number, its class, and its value if the class extends a built-in that has one."""
ERROR = 4
"""An exception: its number, its class, its attributes, and for a group its message and its members."""
WRAPPED = 5
"""A small library object that is made again from its parts, such as a `property`: its form, and the parts."""

# Three forms of `WRAPPED`. The others are the names of their classes.
ITSELF = "itself"
TYPE_ALIAS = "alias"
PANDAS_TIME = "pandas time"
# The generics of `typing` that cross as a `TYPE_ALIAS`, as in `List[int]`.
GENERICS = ("Union", "List", "Dict", "Set", "FrozenSet", "Tuple", "Iterable", "Iterator", "Sequence", "Mapping")

NEW_CONTENTS = "contents"
"""The kind of change that refills a synced copy. Its fields are the copy and what it holds."""

_INTEGER_BYTES = 8
_COUNTS_BYTES = 3 * _INTEGER_BYTES


class Message:
    """A request or an answer. An answer has one argument: the value, or the exception."""

    __slots__ = ("arguments", "verb")

    def __init__(self, verb: str, arguments: list[Any]) -> None:
        self.verb = verb
        self.arguments = arguments


class Header:
    """The bookkeeping that goes before a message's body: three counts, then three lists of 64-bit integers."""

    __slots__ = ("key_hashes", "new_copies", "released")

    def __init__(self, new_copies: Sequence[int], released: Sequence[int], key_hashes: Sequence[int]) -> None:
        self.new_copies = new_copies
        """In turn, a node of the body and the number under which both sides keep it as a synced copy."""
        self.released = released
        """The numbers of the objects that the sender has no more use for."""
        self.key_hashes = key_hashes
        """In turn, the number and the hash of each of the sender's objects that is in a set or is a dict's key."""

    def to_bytes(self) -> bytes:
        counts = (len(self.new_copies), len(self.released), len(self.key_hashes))
        integers = (*counts, *self.new_copies, *self.released, *self.key_hashes)
        return pack(f"<{len(integers)}q", *integers)


def split_header(data: bytes) -> tuple[Header, bytes]:
    """A message's header, and its body."""
    lists = []
    offset = _COUNTS_BYTES
    for count in unpack_from("<3q", data):
        lists.append(unpack_from(f"<{count}q", data, offset) if count else ())
        offset += _INTEGER_BYTES * count
    return Header(*lists), data[offset:]


class Node:
    """A ready-made node of the encoding. It is part of the message itself, so it never becomes a synced copy."""

    __slots__ = ("items", "kind")

    def __init__(self, kind: int, items: Sequence[Any]) -> None:
        self.kind = kind
        self.items = items


class Change:
    """Something that happened to one side's interpreter, and that the other side is to repeat.

    It crosses as the name of its class and then its fields. So a subclass's `__init__` sets exactly its parameters, in
    their order.
    """

    def to_node(self) -> Node:
        return Node(TUPLE, (type(self).__name__, *vars(self).values()))


class ClassDescription:
    """All that is needed to make a proxy for a class."""

    __slots__ = (
        "bases",
        "metaclass",
        "metaclass_methods",
        "mock_spec",
        "module",
        "name",
        "qualified_name",
        "special_methods",
    )

    def __init__(
        self,
        module: str,
        qualified_name: str,
        name: str,
        special_methods: str,
        metaclass_methods: str,
        mock_spec: type | None,
        metaclass: str | None,
        bases: Sequence[type],
    ) -> None:
        self.module = module
        self.qualified_name = qualified_name
        self.name = name
        self.special_methods = special_methods
        """As `special_methods.forwarded_by` writes them."""
        self.metaclass_methods = metaclass_methods
        """The same for its metaclass."""
        self.mock_spec = mock_spec
        """For the class of a mock with a `spec`, the class that the mock passes for."""
        self.metaclass = metaclass
        """The metaclass's `module:path`, if it can be found by one."""
        self.bases = bases
        """All its ancestors, in method resolution order."""

    def to_items(self) -> tuple[object, ...]:
        texts = (self.module, self.qualified_name, self.name, self.special_methods, self.metaclass_methods)
        return (*texts, self.mock_spec, self.metaclass, *self.bases)

    @staticmethod
    def from_items(items: Sequence[Any]) -> ClassDescription:
        """Checks the five texts. The other fields are checked where they are used."""
        module, qualified_name, name, special_methods, metaclass_methods = expect(items[:5], str, str, str, str, str)
        mock_spec, metaclass, *bases = items[5:]
        return ClassDescription(
            module, qualified_name, name, special_methods, metaclass_methods, mock_spec, metaclass, bases
        )
