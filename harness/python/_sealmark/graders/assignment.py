"""What every grader's tests have in common, once they have been read."""

from __future__ import annotations

import ast
import json
import math
import warnings
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ..analysis import notebook
from ..wire.layout import BUILTINS
from .scope import Scope

__builtins__ = BUILTINS


class Unreadable(Exception):
    """A mistake in one of the teacher's files. The message says what to change."""

    def __init__(self, file: str, message: str) -> None:
        super().__init__(message)
        self.file = file


class TeacherFiles(NamedTuple):
    """Paths are relative to the bundle."""

    tests: Sequence[str]
    copies: Sequence[str]
    """The teacher's versions of the files that students hand in."""
    settings: str | None
    text: Callable[[str], str]
    code: Callable[[str], str]
    """For a notebook, the text that `analysis.notebook` reads. For any other file, its text."""

    def json_object(self, path: str) -> dict[str, Any]:
        try:
            value = json.loads(self.text(path))
        except ValueError as error:
            raise Unreadable(path, f"it is not valid JSON: {error}") from None
        if not isinstance(value, dict):
            raise Unreadable(path, "it does not hold a JSON object")
        return value

    def statements_of_copies(self) -> list[ast.stmt]:
        """Whatever is Python in them. A handout may have blanks that are not."""
        sources = []
        for text in map(self.code, self.copies):
            sources += [source for _, source in notebook.split(text)] if notebook.is_notebook(text) else [text]
        return parse_each(sources)


@dataclass
class Test:
    """One reported result."""

    name: str
    question: str
    """The tests of one question run together."""
    weight: float
    run: Callable[[Scope], float | None] | None = None
    """Raises if it fails. It may return the share of its weight that was earned."""
    sources: Sequence[str] = ()
    """The Python that it runs."""
    hidden: bool = False
    visible_part: str = ""
    """Of a hidden test: the code that students have, and that later code may rely on."""
    needs: Sequence[str] = ()
    """With nothing to `run`, it passes if the tests of these names all have."""
    on_failure: str | None = None
    on_success: str | None = None


@dataclass
class Assignment:
    file: str
    """The one to name in a message about the whole."""
    tests: list[Test]
    teachers_code: list[ast.stmt]
    """The top level of the teacher's version of the student's file, apart from any tests. It may be a mere handout."""
    in_notebook: bool = False
    """The tests run among a notebook's cells, and share its names. Otherwise each starts afresh."""
    cell_order: list[str] = field(default_factory=list)
    """The id of each cell that is the teacher's, whatever the student has made of it: a test, or a locked cell."""
    locked_cells: dict[str, str] = field(default_factory=dict)
    code_before_cells: str = ""
    """It runs before each of the student's cells, to seed it."""
    seed: int | None = None
    """What that code gives to `random` and to numpy, if anything."""
    points: float | None = None
    """If that is not the sum of the weights."""
    manual: dict[str, float] = field(default_factory=dict)
    """The points of each part that is marked by hand."""
    warnings: list[str] = field(default_factory=list)

    def check(self) -> None:
        if not self.tests and not self.manual:
            raise Unreadable(self.file, " ".join(["it has no test of Python code.", *self.warnings]))
        names: set[str] = set()
        for test in self.tests:
            if test.name in names:
                test.name = f"{test.name} ({len(names) + 1})"
            names.add(test.name)


def points_in(value: object, file: str, what: str) -> float:
    if not isinstance(value, int | float) or not math.isfinite(value) or value < 0:
        raise Unreadable(file, f"the points of {what} are {value!r}: give a number that is not negative")
    return value


def parse(source: str) -> ast.Module:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return ast.parse(source)


def parse_each(sources: Iterable[str]) -> list[ast.stmt]:
    """The statements of those that are Python."""
    statements = []
    for source in sources:
        try:
            statements += parse(source).body
        except (SyntaxError, ValueError):
            pass
    return statements


def require_python(source: str, file: str, what: str) -> None:
    """A test that cannot compile would fail every student."""
    try:
        parse(source)
    except (SyntaxError, ValueError) as error:
        line = str(getattr(error, "text", "") or "").strip()
        raise Unreadable(file, f"{what} is not Python: {getattr(error, 'msg', error)}, in `{line}`") from None


def run_file(source: str, file: str, given: dict[str, Any]) -> dict[str, Any]:
    """The names that one of the teacher's test files defines."""
    names: dict[str, Any] = {"__name__": "__test__", **given}
    try:
        exec(compile(parse(source), file, "exec"), names)
    except Exception as error:
        raise Unreadable(file, f"it does not run: {type(error).__name__}: {error}") from None
    return names
