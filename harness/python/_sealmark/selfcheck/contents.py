"""What `publish` puts in check.pyz, besides code."""

from __future__ import annotations

from typing import Any, TypedDict

INDEX = "check.json"
GIVEN = "given"
"""The folder of the files that a unit's folder gets."""
IN_PART = "in_part"
"""The key of a case that has only the visible part of a hidden test."""
SOLUTION_SKIPS = "solution_skips"
"""The key of a suite's test that the teacher's solution skips too."""

PlanItem = dict[str, Any]
PlanUnit = dict[str, Any]
"""As in `formats/src/plan/item.rs`."""


class Part(TypedDict):
    """One item, without all that is hidden."""

    item: PlanItem
    """Its settings. It has no `units`."""
    units: list[PlanUnit]
    bundle: str
    """The folder of the teacher's files that those need."""
    given: list[str]
    libraries: list[str]
    """The top-level modules that its tests cannot run without."""
    hidden: int
    """How many of its tests are hidden."""
    left_out: int
    """How many others run only in real grading."""


class Contents(TypedDict):
    parts: list[Part]


def kind_of(unit: PlanUnit) -> str:
    """`calls`, `program`, `test`, `other_grader`, `rules` or `lint`."""
    kind = unit.get("kind", "calls")
    return str(kind if isinstance(kind, str) else next(iter(kind)))


def calls_of(unit: PlanUnit) -> list[dict[str, Any]]:
    """The setup calls, then each case's."""
    return [*unit.get("setup", ()), *(case["call"] for case in unit["cases"] if "call" in case)]
