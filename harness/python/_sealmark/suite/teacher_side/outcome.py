"""What a test runner tells of one test."""

from __future__ import annotations

from typing import Any, NamedTuple


class Listed(NamedTuple):
    id: str
    """Finds the test again. It holds no parameter's value, which may depend on the student."""
    name: str
    marked: tuple[Any, ...]
    """The function and the class, which may carry a weight and a visibility."""


class Outcome:
    def __init__(self) -> None:
        self.passed = False
        self.skipped: str | None = None
        self.errors: list[tuple[BaseException, str]] = []
        """Each with the subtest that it came from, if any."""
        self.marked: tuple[Any, ...] = ()


class Missing(Exception):
    """The test file ran, and did not define the test that was listed."""


def numbered(names: list[str]) -> list[str]:
    """Makes repeated names distinct."""
    counts: dict[str, int] = {}
    distinct = []
    for name in names:
        counts[name] = counts.get(name, 0) + 1
        distinct.append(name if counts[name] == 1 else f"{name}#{counts[name]}")
    return distinct
