"""Values and texts as they appear in a message: bounded, whatever the student made of them.

`repr` will not do, because a value may be huge, nested too deeply, or share its parts 2**n times over. So a container
is turned into a lazy series of *pieces*, each either punctuation or a value to be shown in turn, and the writing stops
as soon as there is enough.
"""

from collections import deque
from collections.abc import Iterable, Iterator
from enum import Enum
from itertools import islice
from typing import Any

from ..wire import Yielded
from . import introspect

# Writing an integer in decimal takes quadratic time, and Python refuses past 4,300 digits.
_MAX_INTEGER_BITS = 13_000
_DIGITS_PER_BIT = 0.30103
# More rows of a table than a message has room for.
_MAX_ROWS = 1000


class _Punctuation(str):
    """A piece that is written as it is, unlike a text value, which gets quotes."""


def show(value: object, limit: int = 2000) -> str:
    """`value` much as `repr` gives it, in at most `limit` characters and an ellipsis. No class's own code runs."""
    written: list[str] = []
    length = 0
    # For each container that is being written, outermost first, the pieces that are left.
    unfinished: list[Iterator[object]] = [iter([value])]
    # Those containers by id, to notice one that holds itself. Each is kept alive, so that its id stays its own.
    open_containers: dict[int, object] = {}
    while length <= limit:
        try:
            piece = next(unfinished[-1])
            text = "..." if id(piece) in open_containers else _text_unless_container(piece, limit)
        except StopIteration:
            if not open_containers:
                break
            unfinished.pop()
            open_containers.popitem()
            continue
        except Exception:
            text = "<unreadable>"
        if text is None:
            unfinished.append(_pieces(piece))
            open_containers[id(piece)] = piece
        else:
            written.append(text)
            length += len(text)
    whole = _escape_surrogates("".join(written))
    return whole if len(whole) <= limit else whole[:limit] + "..."


def cut(text: str | bytes, limit: int = 4000) -> str:
    """The first `limit` characters of `text` in a form that UTF-8 can hold, and how much was left out."""
    if isinstance(text, str):
        whole = text
        head = whole[:limit]
    else:
        # Each byte that is not UTF-8 becomes one character, so that the cut cannot fall inside a good one.
        whole = text.decode("utf-8", "surrogateescape")
        head = whole[:limit].encode("utf-8", "surrogateescape").decode("utf-8", "backslashreplace")
    head = _escape_surrogates(head)
    left_out = len(whole) - limit
    if left_out <= 0:
        return head
    noun = "character" if left_out == 1 else "characters"
    return f"{head}... ({left_out:,} more {noun})"


def _escape_surrogates(text: str) -> str:
    return text if text.isascii() else text.encode("utf-8", "backslashreplace").decode()


def _text_unless_container(piece: object, limit: int) -> str | None:
    """The text of a piece with no parts, or None. A long one is cut just past `limit`, to show that there is more."""
    if type(piece) is _Punctuation:
        return piece
    value = introspect.unboxed(piece)
    if isinstance(value, Enum):
        return f"{type(value).__name__}.{value.name}"
    if isinstance(value, str | bytes | bytearray):
        return repr(value[: limit + 1])
    if isinstance(value, int) and value.bit_length() > _MAX_INTEGER_BITS:
        article = "a negative" if value < 0 else "an"
        return f"<{article} integer of about {value.bit_length() * _DIGITS_PER_BIT:,.0f} digits>"
    if isinstance(value, type):
        return f"<class {value.__name__}>"
    if isinstance(value, list | tuple | set | frozenset | dict | deque | range | slice | BaseException):
        return None
    # A Fraction counts as a container because its integers may be huge.
    if introspect.is_table(value) or _is_fraction(value) or introspect.fields(value) is not None:
        return None
    return repr(value)[: limit + 1]


def _is_fraction(value: object) -> bool:
    return introspect.is_instance(value, "fractions", "Fraction")


def _pieces(value: Any) -> Iterator[object]:
    """The punctuation and the parts of a container, in order."""
    cls = type(value)
    name = introspect.type_name(value)
    if isinstance(value, Yielded):
        yield from _list_pieces("<iterator of [", value, "]>" if value.complete else ", ...]>")
    elif isinstance(value, tuple) and hasattr(cls, "_fields"):
        yield from _field_pieces(name, zip(cls._fields, value, strict=False))
    elif isinstance(value, tuple):
        yield from _list_pieces("(", value, ",)" if len(value) == 1 else ")")
    elif cls is list:
        yield from _list_pieces("[", value, "]")
    elif isinstance(value, list | deque):
        yield from _list_pieces(name + "([", value, "])")
    elif isinstance(value, set | frozenset):
        yield from _set_pieces(name, value)
    elif cls is dict:
        yield from _dict_pieces("{", value.items(), "}")
    elif isinstance(value, dict):
        yield from _dict_pieces(name + "({", value.items(), "})")
    elif isinstance(value, range | slice):
        bounds = [value.start, value.stop] if value.step == 1 else [value.start, value.stop, value.step]
        yield from _list_pieces(name + "(", bounds, ")")
    elif isinstance(value, BaseException):
        yield from _list_pieces(name + "(", value.args, ")")
    elif _is_fraction(value):
        yield from _list_pieces("Fraction(", [value.numerator, value.denominator], ")")
    elif introspect.is_table(value):
        yield from _table_pieces(value)
    else:
        fields = introspect.fields(value) or {}
        yield from _field_pieces(name, fields.items())


def _set_pieces(name: str, value: set[Any] | frozenset[Any]) -> Iterator[object]:
    if not value:
        yield _Punctuation(name + "()")
        return
    # Sorted where that is sure to be quick, so that the message does not depend on hashes.
    is_sortable = set(map(type, value)) in ({str}, {int}, {float}, {int, float})
    members = sorted(value) if is_sortable else value
    if type(value) is set:
        yield from _list_pieces("{", members, "}")
    else:
        yield from _list_pieces(name + "({", members, "})")


def _table_pieces(table: Any) -> Iterator[object]:
    if introspect.is_frame(table):
        yield from _dict_pieces("DataFrame({", _labelled_columns(table), "}")
    elif introspect.is_series(table):
        yield from _list_pieces("Series([", table, "]")
    else:
        yield _Punctuation("array(")
        if table.ndim == 0:
            yield table.item()
        else:
            yield from _array_pieces(table)
    if hasattr(table, "index") and not _has_default_index(table):
        yield from _list_pieces(", index=[", table.index, "]")
    yield _Punctuation(")")


def _labelled_columns(frame: Any) -> Iterator[tuple[object, object]]:
    for position, label in enumerate(frame.columns):
        yield label, list(islice(frame.iloc[:, position], _MAX_ROWS))


def _has_default_index(table: Any) -> bool:
    """Whether the rows that could be shown are labelled 0, 1, 2 and so on."""
    return list(islice(table.index, _MAX_ROWS)) == list(range(min(len(table), _MAX_ROWS)))


def _array_pieces(array: Any) -> Iterator[object]:
    if array.ndim == 1:
        return _list_pieces("[", array, "]")
    return _comma_separated("[", map(_array_pieces, array), "]")


def _list_pieces(opening: str, parts: Iterable[object], closing: str) -> Iterator[object]:
    return _comma_separated(opening, ([part] for part in parts), closing)


def _dict_pieces(opening: str, pairs: Iterable[tuple[object, object]], closing: str) -> Iterator[object]:
    return _comma_separated(opening, ([key, _Punctuation(": "), value] for key, value in pairs), closing)


def _field_pieces(class_name: str, fields: Iterable[tuple[object, object]]) -> Iterator[object]:
    """As in `Point(x=1, y=2)`."""
    entries = ([_unquoted(name), _Punctuation("="), value] for name, value in fields)
    return _comma_separated(class_name + "(", entries, ")")


def _unquoted(field_name: object) -> object:
    # A `__dict__` can be given keys of any type.
    return _Punctuation(field_name) if type(field_name) is str else field_name


def _comma_separated(opening: str, entries: Iterable[Iterable[object]], closing: str) -> Iterator[object]:
    """Each entry is the pieces that go between two commas."""
    yield _Punctuation(opening)
    for index, entry in enumerate(entries):
        if index > 0:
            yield _Punctuation(", ")
        yield from entry
    yield _Punctuation(closing)
