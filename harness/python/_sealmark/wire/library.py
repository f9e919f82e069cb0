"""Takes the standard library's value types apart for the encoder, and builds them again for the decoder.

A module is imported only when a value needs it, so classes are recognised by name. The builders' items may be hostile.
"""

from __future__ import annotations

import sys

from . import layout
from .layout import BUILTINS, Malformed, Unserialisable

__builtins__ = BUILTINS
TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from datetime import tzinfo
    from typing import Any

    from .layout import Build, Describe, Record

# Bits of `type.__flags__`. A `class` statement makes a mutable heap type.
_IMMUTABLE_TYPE = 1 << 8
_HEAP_TYPE = 1 << 9
_LIBRARY_PREFIX = sys.base_prefix
_MAX_GCD_BITS = 4096
_MAX_ZONE_KEY_LENGTH = 64
_TIME_FIELDS = ("hour", "minute", "second", "microsecond", "fold")
_DATE_FIELDS = ("year", "month", "day")


def is_native(cls: type) -> bool:
    """Whether the class is written in C."""
    return not cls.__flags__ & _HEAP_TYPE or bool(cls.__flags__ & _IMMUTABLE_TYPE)


def describer_for(cls: type) -> Describe | None:
    """How to describe an instance of `cls`, if that is one of the library's classes in `_DESCRIBERS`."""
    module_name = cls.__module__
    if type(module_name) is not str:
        return None
    package = module_name.partition(".")[0]
    describer = _DESCRIBERS.get((package, cls.__name__))
    if describer is None:
        return None
    # A student's own fractions.py is not the library's.
    if not is_native(cls):
        module = sys.modules.get(module_name)
        if getattr(module, cls.__name__, None) is not cls:
            return None
        if not getattr(module, "__file__", _LIBRARY_PREFIX).startswith(_LIBRARY_PREFIX):
            return None
    return lambda value: describer(cls, value)


def keys_then_values(pairs: Iterable[tuple[object, object]]) -> list[object]:
    """A mapping's items in the order that a record has them."""
    listed = list(pairs)
    return [key for key, _ in listed] + [value for _, value in listed]


def _fields(cls: type, value: object, *names: str) -> list[Any]:
    """Reads through the library class's own descriptors, which a subclass may have overridden."""
    return [getattr(cls, name).__get__(value) for name in names]


def _describe_decimal(cls: Any, value: object) -> Record:
    if abs(cls.adjusted(value)) > layout.MAX_DECIMAL_EXPONENT:
        raise Unserialisable("the Decimal's exponent is too large to check")
    # The context decides the letter's case.
    return layout.DECIMAL, (cls.__str__(value).replace("e", "E"),)


def _describe_time(cls: Any, value: object) -> Record:
    return layout.TIME, (*_fields(cls, value, *_TIME_FIELDS), _zone_to_send(cls, value))


def _describe_datetime(cls: Any, value: object) -> Record:
    return layout.DATETIME, (*_fields(cls, value, *_DATE_FIELDS, *_TIME_FIELDS), _zone_to_send(cls, value))


def _zone_to_send(cls: Any, value: object) -> tzinfo | None:
    zone: tzinfo | None = cls.tzinfo.__get__(value)
    if zone is None:
        return None
    # A `ZoneInfo` that was read from a file has None as its key.
    if describer_for(type(zone)) is not None and getattr(zone, "key", "") is not None:
        return zone
    # Any other time zone is code, so its offset at this moment stands for it.
    offset = cls.utcoffset(value)
    if offset is None:
        return None
    fixed_zone: tzinfo = sys.modules["_datetime"].timezone(offset)
    return fixed_zone


def _describe_deque(cls: Any, value: object) -> Record:
    return layout.DEQUE, (*_fields(cls, value, "maxlen"), *cls.__iter__(value))


def _describe_default_dict(cls: Any, value: Any) -> Record:
    (factory,) = _fields(cls, value, "default_factory")
    factory_name = None
    for name, known_factory in layout.DEFAULT_FACTORIES.items():
        if factory is known_factory:
            factory_name = name
    return layout.DEFAULT_DICT, (factory_name, *keys_then_values(dict.items(value)))


# By package and class name. Each takes the library's class, and an instance of it or of a subclass.
_DESCRIBERS: dict[tuple[str, str], Callable[[Any, Any], Record]] = {
    ("decimal", "Decimal"): _describe_decimal,
    ("fractions", "Fraction"): lambda cls, value: (layout.FRACTION, _fields(cls, value, "_numerator", "_denominator")),
    ("datetime", "date"): lambda cls, value: (layout.DATE, _fields(cls, value, *_DATE_FIELDS)),
    ("datetime", "time"): _describe_time,
    ("datetime", "datetime"): _describe_datetime,
    ("datetime", "timedelta"): lambda cls, value: (
        layout.TIMEDELTA,
        _fields(cls, value, "days", "seconds", "microseconds"),
    ),
    ("datetime", "timezone"): lambda cls, value: (layout.TIMEZONE, value.__getinitargs__()),
    ("zoneinfo", "ZoneInfo"): lambda cls, value: (layout.ZONE_INFO, _fields(cls, value, "key")),
    ("pathlib", "PurePosixPath"): lambda cls, value: (layout.PATH, (False, cls.__str__(value))),
    ("pathlib", "PosixPath"): lambda cls, value: (layout.PATH, (True, cls.__str__(value))),
    ("array", "array"): lambda cls, value: (layout.LIST, cls.tolist(value)),
    ("collections", "deque"): _describe_deque,
    ("collections", "OrderedDict"): lambda cls, value: (layout.ORDERED_DICT, keys_then_values(cls.items(value))),
    ("collections", "defaultdict"): _describe_default_dict,
    ("collections", "Counter"): lambda cls, value: (layout.COUNTER, keys_then_values(dict.items(value))),
    ("collections", "ChainMap"): lambda cls, value: (layout.CHAIN_MAP, list(value.maps)),
    ("collections", "UserList"): lambda cls, value: (layout.LIST, list(value.data)),
    ("collections", "UserDict"): lambda cls, value: (layout.DICT, keys_then_values(dict(value.data).items())),
    ("collections", "UserString"): lambda cls, value: (layout.ATOM, (str.__str__(value.data),)),
}


def expect(items: Any, *types: type) -> Any:
    """The items, if there is one for each type and it has exactly that type.

    Constructors accept much more than the encoder sends, and would convert, walk or print whatever they were given.
    """
    if tuple(map(type, items)) != types:
        raise Malformed("a value has parts of the wrong type")
    return items


def _datetime_module() -> Any:
    """The C module behind `datetime`. It is quicker to import, and a student's datetime.py cannot hide it."""
    return __import__("_datetime")


def _build_range(items: list[Any]) -> range:
    expect(items, int, int, int)
    if max(map(int.bit_length, items)) > layout.MAX_RANGE_BITS:
        raise Malformed("a range's bounds are too large")
    return range(*items)


def _build_slice(items: list[Any]) -> slice:
    start, stop, step = items
    return slice(start, stop, step)


def _build_decimal(items: list[Any]) -> object:
    from decimal import Decimal

    (text,) = expect(items, str)
    value = Decimal(text)
    # A few characters such as 1E+1000000000000 would fill the memory as soon as they met `int` or a Fraction.
    if abs(value.adjusted()) > layout.MAX_DECIMAL_EXPONENT or str(value).replace("e", "E") != text:
        raise Malformed("a Decimal is padded or too large")
    return value


def _build_fraction(items: list[Any]) -> object:
    from fractions import Fraction
    from math import gcd

    numerator, denominator = expect(items, int, int)
    # Reducing takes quadratic time, so a huge one is taken as it is. Unreduced, it merely equals nothing.
    is_cheap_to_check = min(numerator.bit_length(), denominator.bit_length()) <= _MAX_GCD_BITS
    if denominator <= 0 or (is_cheap_to_check and gcd(numerator, denominator) != 1):
        raise Malformed("a Fraction is not in lowest terms")
    # The constructor would reduce it.
    value: Any = object.__new__(Fraction)
    value._numerator = numerator
    value._denominator = denominator
    return value


def _build_time_or_datetime(cls: type, integer_count: int, items: list[Any]) -> object:
    """The constructor itself refuses a zone that is no `tzinfo`, and numbers that are out of range."""
    *fields, fold = expect(items[:-1], *[int] * integer_count)
    return cls(*fields, tzinfo=items[-1], fold=fold)


def _build_time(items: list[Any]) -> object:
    return _build_time_or_datetime(_datetime_module().time, len(_TIME_FIELDS), items)


def _build_datetime(items: list[Any]) -> object:
    return _build_time_or_datetime(_datetime_module().datetime, len(_DATE_FIELDS) + len(_TIME_FIELDS), items)


def _build_zone_info(items: list[Any]) -> object:
    from zoneinfo import ZoneInfo

    (key,) = expect(items, str)
    # Where the system lacks the zone, its folders are imported as packages.
    if len(key) > _MAX_ZONE_KEY_LENGTH or "." in key:
        raise Malformed("a time zone has no such name")
    return ZoneInfo(key)


def _build_path(items: list[Any]) -> object:
    from pathlib import PosixPath, PurePosixPath

    is_concrete, text = expect(items, bool, str)
    return PosixPath(text) if is_concrete else PurePosixPath(text)


BUILDERS: dict[int, Build] = {
    layout.RANGE: _build_range,
    layout.SLICE: _build_slice,
    layout.DECIMAL: _build_decimal,
    layout.FRACTION: _build_fraction,
    layout.PATH: _build_path,
    layout.DATE: lambda items: _datetime_module().date(*expect(items, int, int, int)),
    layout.TIME: _build_time,
    layout.DATETIME: _build_datetime,
    layout.TIMEDELTA: lambda items: _datetime_module().timedelta(*expect(items, int, int, int)),
    # The constructor takes nothing but a timedelta and a text.
    layout.TIMEZONE: lambda items: _datetime_module().timezone(*items),
    layout.ZONE_INFO: _build_zone_info,
}
