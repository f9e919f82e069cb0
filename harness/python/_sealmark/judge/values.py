"""The plan's TOML values as Python values."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from typing import Any

from .. import wire
from .spec import PlanValue

_MAX_COUNTED = 5_000_000


def from_plan(value: PlanValue, named: Callable[[str, str], Any] | None = None) -> Any:
    """Undoes the plan's `$` tags. `named` may stand in for a `$ref` or a `$time`, given the tag and its text."""
    if type(value) is list:
        return [from_plan(item, named) if type(item) in (list, dict) else item for item in value]
    if type(value) is not dict:
        return value
    if len(value) == 1:
        ((tag, inner),) = value.items()
        if tag == "$float":
            return float(inner)
        if tag in ("$ref", "$time") and named:
            return named(tag, inner)
        if tag == "$time":
            return parse_time(inner)
        if tag == "$ref":
            return f"${inner}"
        if tag == "$table":
            value = inner
    return {key: from_plan(item, named) for key, item in value.items()}


def parse_time(text: str) -> object:
    import datetime

    # Python 3.10 reads neither `Z` nor a fraction of any length but 3 or 6.
    text = re.sub(r"\.(\d+)", lambda digits: "." + digits[1].ljust(6, "0")[:6], text.upper().replace("Z", "+00:00"))
    if ":" not in text:
        return datetime.date.fromisoformat(text)
    return datetime.time.fromisoformat(text) if text[2] == ":" else datetime.datetime.fromisoformat(text)


def parts(value: object) -> Iterator[object]:
    """The value and all that is inside it, each container once."""
    seen = set()
    pending = [value]
    for _ in range(_MAX_COUNTED):
        if not pending:
            return
        part = pending.pop()
        if not isinstance(part, str | bytes | int | float):
            if id(part) in seen:
                continue
            seen.add(id(part))
            pending += _inside(part)
        yield part


def _inside(value: Any) -> list[object]:
    if isinstance(value, dict):
        return [*value, *value.values()]
    if isinstance(value, list | tuple | set | frozenset) or type(value).__name__ == "deque":
        return list(value)
    if isinstance(value, wire.Snapshot):
        return list(wire.Snapshot.fields(value).values())
    if callable(value) or type(value).__module__.startswith(("builtins", "pandas", "numpy", "pathlib")):
        return []
    return list(getattr(value, "__dict__", {}).values())


def size(value: object) -> int:
    """The value's share of `n` in a memory estimate: its elements, characters and array cells."""
    total = 0
    for part in parts(value):
        cells = getattr(part, "size", 1) if type(part).__module__.startswith(("pandas", "numpy")) else 1
        total += max(1, len(part) if isinstance(part, str | bytes) else int(cells))
    return total
