"""Writes the results: as text for a terminal, as Markdown for a job's summary, and as JSON."""

from __future__ import annotations

import html
import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from . import wording
from .contents import Part
from .result import Result

_MARGIN = " " * 6
_UNPRINTABLE = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")
# What an obstacle has in common for all the cases that it stops.
_OF_AN_OBSTACLE = ("message", "stdout", "stderr")
# GitHub takes no summary of more than 1 MiB.
_MAX_MARKDOWN_CHARS = 200_000


class PartResults(NamedTuple):
    part: Part
    results: list[Result]
    notes: list[str]

    def stopped_with(self, result: Result) -> list[Result]:
        """The cases that the same mistake stopped before they could start, with this one."""
        alike = (other for other in self.results if other.never_started and other.cause == result.cause)
        return [other for other in alike if other.detail["message"] == result.detail["message"]]

    def as_told(self, result: Result) -> Result:
        """A mistake that stops several cases is told with nothing of any one, as on a feedback page."""
        if len(self.stopped_with(result)) < 2:
            return result
        case = {key: value for key, value in result.case.items() if key != "hint"}
        detail = {key: value for key, value in result.detail.items() if key in _OF_AN_OBSTACLE}
        return replace(result, case=case, detail=detail)


def part_as_text(checked: PartResults) -> str:
    lines = [checked.part["item"]["name"]]
    lines += [f"  Note: {note}" for note in checked.notes]
    for result in checked.results:
        lines.append(f"  {wording.verdict(result):<12} {result.title}")
        first, *_ = checked.stopped_with(result) or [result]
        if result.has_failed and result is first:
            lines += [_MARGIN + line for line in _explanation(checked.as_told(result))]
        elif result.has_failed:
            lines.append(f"{_MARGIN}For the same reason as {first.title}.")
    if checked.part["hidden"]:
        lines.append(f"  {'hidden':<12} {wording.count(checked.part['hidden'], 'test')}")
    if checked.part["left_out"]:
        lines.append(f"  {'not run here':<12} {wording.count(checked.part['left_out'], 'test')}")
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], "\n".join(lines)) + "\n"


def _explanation(result: Result) -> Iterator[str]:
    if hint := result.case.get("hint"):
        yield from f"Hint: {hint}".split("\n")
    yield wording.advice(result)
    for label, text in wording.rows(result):
        first, *others = text.removesuffix("\n").split("\n")
        if others:
            yield f"{label}:"
            yield from (f"  {line}" for line in (first, *others))
        else:
            yield f"{label}: {first}"


def summary(parts: Sequence[PartResults]) -> str:
    results = [result for checked in parts for result in checked.results if result.cause != "skipped"]
    passed = sum(not result.has_failed for result in results)
    sentences = [f"Your code passed {passed} of {wording.count(len(results), 'test')}."]
    if not results:
        sentences = ["There is no test to run here."]
    if hidden := sum(checked.part["hidden"] for checked in parts):
        sentences.append(f"{wording.count(hidden, 'hidden test')} will also count when your work is graded.")
    if left_out := sum(checked.part["left_out"] for checked in parts):
        sentences.append(f"{wording.count(left_out, 'other test')} can run only when your work is graded.")
    return " ".join(sentences)


def as_markdown(parts: Sequence[PartResults]) -> str:
    """All that comes from the student's code stays text."""
    text = "\n".join(map(part_as_text, parts))
    if len(text) > _MAX_MARKDOWN_CHARS:
        text = text[:_MAX_MARKDOWN_CHARS] + "\n... (the rest is in the log)\n"
    return f"### {summary(parts)}\n\n<pre>\n{html.escape(text, quote=False)}</pre>\n"


def as_json(parts: Sequence[PartResults]) -> str:
    cases = [_case_as_json(checked, result) for checked in parts for result in checked.results]
    hidden = sum(checked.part["hidden"] for checked in parts)
    left_out = sum(checked.part["left_out"] for checked in parts)
    return json.dumps({"cases": cases, "hidden": hidden, "left_out": left_out}, indent=2)


def _case_as_json(checked: PartResults, result: Result) -> dict[str, object]:
    fields = {
        "item": checked.part["item"]["name"],
        "name": result.title,
        "verdict": wording.verdict(result),
        "cause": result.cause,
    }
    if not result.has_failed:
        return fields
    hint = checked.as_told(result).case.get("hint")
    return {**fields, **result.detail, "advice": wording.advice(result), "hint": hint}
