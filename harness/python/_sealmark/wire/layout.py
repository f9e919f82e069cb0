"""The bytes of the encoding. Plans hold values in it, so no number here may change.

An *atom* is a value with no parts, such as a number or a text. Every other object is a *node*, which has a *kind* and
a list of *items*. An item is an atom, a *run* of atoms of one type, or a reference to a node.

A message is one item, then one *record* for each node in the order of their first mention. A record is the kind, a
count and that many items. For example, `[1, ("a",)]` is:

    NEW_NODE                            the value is the first node
    LIST 2   SMALL_INT+1   NEW_NODE     its record, which mentions a second node
    TUPLE 1   STR 1 "a"                 the second node's record

So the bytes never nest, and a node that nothing mentions cannot be written. Numbers are little-endian.
"""

from __future__ import annotations

import builtins

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any

    # A node's kind, and the objects that are its items.
    Record = tuple[int, Sequence[Any]]
    # Takes an object apart.
    Describe = Callable[[Any], Record]
    # Makes an object from its decoded items, which may be anything at all.
    Build = Callable[[list[Any]], object]

# A student or a test may replace a built-in. A module that takes this as its `__builtins__` keeps the real ones.
BUILTINS: Any = dict(vars(builtins))

MAX_BYTES = 256 << 20
MAX_NODES = 2_000_000
# The default decimal context's own bound.
MAX_DECIMAL_EXPONENT = 999_999
# Making a range divides its bounds, in quadratic time.
MAX_RANGE_BITS = 4096

# A count below this is one byte. Any other is this byte and four more.
LONG_COUNT = 255

# The tag with which an item starts, and what follows it. "Sized" means a count, and that many bytes.
# The tags 0 to 4 stand for these, and nothing follows.
CONSTANTS = (None, True, False, ..., NotImplemented)
INT = 5  # sized: two's complement
FLOAT = 6  # a double
COMPLEX = 7  # two doubles
STR = 8  # sized: UTF-8, in which surrogates are allowed
BYTES = 9  # sized
NEW_NODE = 10  # nothing: this is the first mention of the next node
KNOWN_NODE = 11  # four bytes: the number of a node that was mentioned before, counting from 0
NUMBER_RUN = 12  # sized: a code of `NUMBER_SIZES`, then the numbers
STRING_RUN = 13  # sized: the texts as for STR, with a NUL between each two
SMALL_INT = 32  # nothing: a tag from here up is itself the integer `tag - SMALL_INT`

# The fewest atoms that are written as a run.
MIN_RUN = 16
# The `struct` codes that a run of numbers may have, and the bytes that each number takes.
NUMBER_SIZES = {"b": 1, "h": 2, "i": 4, "q": 8, "d": 8, "?": 1}

# Kinds of node that are made empty and then *filled*, so that a cycle can pass through them, and their items.
# A *header* is a tuple of texts: the class, then the names of the fields. Objects with the same header share one node.
LIST = 0
DICT = 1  # all the keys, then all the values
SET = 2
BYTEARRAY = 3  # the bytes
DEQUE = 4  # `maxlen`, then the elements
ORDERED_DICT = 5  # as DICT
DEFAULT_DICT = 6  # a name in `DEFAULT_FACTORIES` or None, then as DICT
COUNTER = 7  # as DICT
CHAIN_MAP = 8  # the maps
KEYS_VIEW = 9
VALUES_VIEW = 10
ITEMS_VIEW = 11  # as DICT
YIELDED = 12  # whether the iterator ended, then what it yielded
SNAPSHOT = 13  # a header with the class's name, then the fields
INSTANCE = 14  # a header with a shared module and its class, the fields, then any value as a list, dict, set or error

# Kinds of node that are *built* in one step from their finished items.
FIRST_BUILT_KIND = 32
TUPLE = 32
FROZENSET = 33
FROZEN_INSTANCE = 34  # as INSTANCE, where the class extends an immutable built-in
ENUM_MEMBER = 35  # a shared module, its enum, and the member's name or value
RANGE = 36  # start, stop, step
SLICE = 37  # start, stop, step
DECIMAL = 38  # its text
FRACTION = 39  # numerator, denominator
PATH = 40  # whether it is a `Path` rather than a `PurePath`, and its text
DATE = 41  # year, month, day
TIME = 42  # hour, minute, second, microsecond, fold, tzinfo
DATETIME = 43  # year, month, day, then as TIME
TIMEDELTA = 44  # days, seconds, microseconds
TIMEZONE = 45  # the offset, and the name if it has one
ZONE_INFO = 46  # the key, such as "Europe/Paris"
ARRAY = 47  # numpy's code for the element type, the shape or None for a scalar, the bytes
OBJECT_ARRAY = 48  # the shape, then the elements
COLUMN = 49  # one of pandas's own array types: its name, an array of values, and what else that type needs
INDEX = 50  # the levels' names, then an array for each level or a single range
SERIES = 51  # index, name, values
DATA_FRAME = 52  # the rows' index, the columns' index, then each column's values
PANDAS_SCALAR = 53  # the type's name, then its parts
# Something that stays with its sender. Only a suite's own decoder accepts it.
REMOTE = 63

# In a `Record` and never in a message: the object is no node, and is written as the record's single item.
ATOM = 64

# The kinds that are mappings, and the position of the first key among their items.
FIRST_KEY = {DICT: 0, ORDERED_DICT: 0, DEFAULT_DICT: 1, COUNTER: 0, ITEMS_VIEW: 0}
# Any other factory of a defaultdict is code, which does not cross.
DEFAULT_FACTORIES = {cls.__name__: cls for cls in (int, float, str, bool, list, dict, set, tuple)}


class Unserialisable(Exception):
    """The value cannot be sent. The message is for the student."""


class Malformed(Exception):
    """The bytes are not something that `encode` writes, or would cost too much to rebuild."""
