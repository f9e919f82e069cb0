"""Values and texts as they appear in a message: bounded, whatever the student made of them."""

from collections import deque
from collections.abc import Iterable, Iterator
from enum import Enum
from itertools import islice
from typing import Any

from ..wire import Yielded
from . import shapes

# Writing an integer in decimal takes quadratic time, and Python refuses past 4,300 digits.
_MAX_INTEGER_BITS = 13_000


class _Raw(str):
    """Punctuation, as opposed to a text value."""


def show(value: object, limit: int = 2000) -> str:
    """`value` much as `repr` gives it, in at most `limit` characters and an ellipsis. No class's own code runs."""
    written: list[str] = []
    room = limit
    # The containers that are being written, outermost first. Each is kept alive, so that its id stays its own.
    path: dict[int, tuple[object, Iterator[object]]] = {0: (None, iter([value]))}
    while path and room >= 0:
        try:
            piece = next(next(reversed(path.values()))[1])
            text = piece if type(piece) is _Raw else "..." if id(piece) in path else _leaf(piece, limit)
        except StopIteration:
            path.popitem()
            continue
        except Exception:
            text = "<unreadable>"
        if text is None:
            path[id(piece)] = (piece, _pieces(piece))
        else:
            written.append(text)
            room -= len(text)
    whole = _encodable("".join(written))
    return whole if len(whole) <= limit else whole[:limit] + "..."


def cut(text: str | bytes, limit: int = 4000) -> str:
    """The first `limit` characters of `text` in a form that UTF-8 can hold, and how much was left out."""
    # Each byte that is not UTF-8 becomes one character, so that the cut cannot fall inside a good one.
    whole = text if isinstance(text, str) else text.decode("utf-8", "surrogateescape")
    head = whole[:limit]
    if not isinstance(text, str):
        head = head.encode("utf-8", "surrogateescape").decode("utf-8", "backslashreplace")
    left = len(whole) - limit
    return _encodable(head) + (f"... ({left:,} more character{'s' * (left > 1)})" if left > 0 else "")


def _encodable(text: str) -> str:
    return text if text.isascii() else text.encode("utf-8", "backslashreplace").decode()


def _leaf(value: Any, limit: int) -> str | None:
    """The text of a value with no parts, or None."""
    value = shapes.unboxed(value)
    if isinstance(value, Enum):
        return f"{type(value).__name__}.{value.name}"
    if isinstance(value, str | bytes | bytearray):
        return repr(value[: limit + 1])
    if isinstance(value, int) and value.bit_length() > _MAX_INTEGER_BITS:
        return f"<{'a negative' if value < 0 else 'an'} integer of about {value.bit_length() * 0.30103:,.0f} digits>"
    if isinstance(value, type):
        return f"<class {value.__name__}>"
    if isinstance(value, list | tuple | set | frozenset | dict | deque | range | slice | BaseException):
        return None
    if shapes.is_table(value) or shapes.is_a(value, "fractions", "Fraction") or shapes.fields(value) is not None:
        return None
    return repr(value)[: limit + 1]


def _pieces(value: Any) -> Iterator[object]:
    """The punctuation and the parts of a container, in order."""
    kind, name = type(value), shapes.type_name(value)
    if isinstance(value, Yielded):
        yield from _listed("<iterator of [", value, "]>" if value.complete else ", ...]>")
    elif isinstance(value, tuple) and hasattr(kind, "_fields"):
        yield from _called(name, zip(kind._fields, value, strict=False))
    elif isinstance(value, tuple):
        yield from _listed("(", value, ",)" if len(value) == 1 else ")")
    elif isinstance(value, list | deque):
        yield from _listed("[", value, "]") if kind is list else _listed(f"{name}([", value, "])")
    elif isinstance(value, set | frozenset):
        opening, closing = ("{", "}") if kind is set else (name + "({", "})")
        yield from _listed(opening, _in_order(value), closing) if value else [_Raw(f"{name}()")]
    elif isinstance(value, dict):
        yield from _mapped("{", value.items(), "}") if kind is dict else _mapped(name + "({", value.items(), "})")
    elif isinstance(value, range | slice):
        yield from _listed(f"{name}(", [value.start, value.stop, value.step][: 2 if value.step == 1 else 3], ")")
    elif isinstance(value, BaseException):
        yield from _listed(f"{name}(", value.args, ")")
    elif shapes.is_a(value, "fractions", "Fraction"):
        yield from _listed("Fraction(", [value.numerator, value.denominator], ")")
    elif shapes.is_table(value):
        yield from _table(value)
    else:
        yield from _called(name, (shapes.fields(value) or {}).items())


def _table(value: Any) -> Iterator[object]:
    if shapes.is_a(value, "pandas", "DataFrame"):
        named = ((name, list(islice(value.iloc[:, index], 1000))) for index, name in enumerate(value.columns))
        yield from _mapped("DataFrame({", named, "}")
    elif shapes.is_a(value, "pandas", "Series"):
        yield from _listed("Series([", value, "]")
    else:
        yield _Raw("array(")
        yield from _rows(value) if value.ndim else [value.item()]
    if hasattr(value, "index") and list(islice(value.index, 1000)) != list(range(min(len(value), 1000))):
        yield from _listed(", index=[", value.index, "]")
    yield _Raw(")")


def _rows(array: Any) -> Iterator[object]:
    yield _Raw("[")
    for index, row in enumerate(array):
        yield _Raw(", " if index else "")
        yield from _rows(row) if array.ndim > 1 else [row]
    yield _Raw("]")


def _in_order(members: set[Any] | frozenset[Any]) -> Iterable[object]:
    return sorted(members) if set(map(type, members)) in ({str}, {int}, {float}, {int, float}) else members


def _listed(opening: str, parts: Iterable[object], closing: str) -> Iterator[object]:
    return _joined(opening, ([part] for part in parts), closing)


def _mapped(opening: str, pairs: Iterable[tuple[object, object]], closing: str) -> Iterator[object]:
    return _joined(opening, ([key, _Raw(": "), part] for key, part in pairs), closing)


def _called(name: str, pairs: Iterable[tuple[object, object]]) -> Iterator[object]:
    return _joined(f"{name}(", ([_Raw(key) if type(key) is str else key, _Raw("="), part] for key, part in pairs), ")")


def _joined(opening: str, groups: Iterable[list[object]], closing: str) -> Iterator[object]:
    yield _Raw(opening)
    for index, group in enumerate(groups):
        if index:
            yield _Raw(", ")
        yield from group
    yield _Raw(closing)
