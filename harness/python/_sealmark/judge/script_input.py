"""Writes a value as the JSON that a checker script reads."""

from __future__ import annotations

import json
from typing import Any

from .. import wire
from .show import show

_MAX_PARTS = 2_000_000
_MAX_DEPTH = 100
_MAX_CHARS = 32 << 20
_CHARS_IN_A_PART = 16


class TooLarge(Exception):
    """The value is too large or too deep. A cyclic one is both."""


def as_json(value: object) -> str:
    try:
        text = json.dumps(_Converter().convert(value, depth=0))
    except ValueError:  # An integer has too many digits.
        raise TooLarge from None
    if len(text) > _MAX_CHARS:
        raise TooLarge
    return text


class _Converter:
    def __init__(self) -> None:
        self._parts_left = _MAX_PARTS

    def convert(self, value: Any, depth: int) -> object:
        self._parts_left -= 1
        if isinstance(value, str):
            self._parts_left -= len(value) // _CHARS_IN_A_PART
        if depth > _MAX_DEPTH or self._parts_left < 0:
            raise TooLarge
        if value is None or isinstance(value, str | int | float):
            return value

        if isinstance(value, wire.Snapshot):
            value = wire.Snapshot.fields(value)
        elif hasattr(type(value), "tolist"):
            value = value.tolist()
        if isinstance(value, dict):
            return {_as_key(key): self.convert(item, depth + 1) for key, item in value.items()}
        if isinstance(value, set | frozenset):
            value = sorted(value, key=_numbers_first)
        if isinstance(value, list | tuple) or type(value).__name__ in ("deque", "range"):
            return [self.convert(item, depth + 1) for item in value]
        return show(value)


def _as_key(key: object) -> str:
    return key if isinstance(key, str) else show(key)


def _numbers_first(item: object) -> tuple[int, Any]:
    return (0, item) if isinstance(item, int | float) else (1, show(item))
