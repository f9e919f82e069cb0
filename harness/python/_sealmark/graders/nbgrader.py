"""Reads one notebook of an nbgrader source folder. A cell's `metadata.nbgrader` says what it is."""

from __future__ import annotations

import io
import json
import re
import warnings
from contextlib import redirect_stderr
from functools import partial

from ..analysis import notebook
from ..wire.layout import BUILTINS
from .assignment import Assignment, TeacherFiles, Test, Unreadable, parse, parse_each, points_in, require_python
from .scope import BadScore, Scope, showing_last

__builtins__ = BUILTINS

HIDDEN_TESTS = re.compile(r"^[^\n]*BEGIN HIDDEN TESTS.*?(END HIDDEN TESTS[^\n]*|\Z)", re.MULTILINE | re.DOTALL)
_SOLUTION = re.compile(r"BEGIN SOLUTION")
_GENERATED_TESTS = re.compile(r"^\s*#+\s*(HASHED )?AUTOTEST\b", re.MULTILINE)


def read(files: TeacherFiles) -> Assignment:
    (file,) = files.tests
    cells = [(json.loads(labels or "{}"), source.lstrip("\n")) for labels, source in notebook.split(files.code(file))]
    sources = {labels["grade_id"]: source for labels, source in cells if "grade_id" in labels}
    assignment = Assignment(file, [], [], in_notebook=True)
    seen = set()
    for cell in files.json_object(file)["cells"]:
        settings = cell.get("metadata", {}).get("nbgrader", {})
        name = settings.get("grade_id")
        if name in seen:
            raise Unreadable(file, f"two cells have the id {name}: give each its own")
        if name:
            seen.add(name)
            _add_cell(assignment, name, settings, sources.get(name))
    if assignment.manual and not assignment.tests:
        # An item needs a case, and its record holds the answers that are to be marked.
        assignment.tests.append(Test("handed in", "handed in", 0))
    tests = {test.name for test in assignment.tests}
    assignment.teachers_code = parse_each(source for labels, source in cells if labels.get("grade_id") not in tests)
    return assignment


def _add_cell(assignment: Assignment, name: str, settings: dict[str, object], code: str | None) -> None:
    """`code` is None for a cell of text."""
    file = assignment.file
    is_scored = settings.get("grade") or settings.get("task")
    points = points_in(_as_number(settings.get("points", 0)), file, name) if is_scored else 0
    if is_scored and (settings.get("solution") or settings.get("task") or code is None):
        assignment.manual[name] = points
    elif is_scored and code is not None:
        if _GENERATED_TESTS.search(code):
            remedy = "run `nbgrader generate_assignment --source_with_tests`, and give that folder"
            raise Unreadable(file, f"{name} has AUTOTEST lines, which only nbgrader can turn into tests: {remedy}")
        require_python(code, file, name)
        test = Test(name, name, points, partial(_run_cell, code, points), [code])
        test.visible_part = HIDDEN_TESTS.sub("", code)
        test.hidden = test.visible_part != code
        assignment.tests.append(test)
        assignment.cell_order.append(name)
    elif code is not None and settings.get("locked") and not settings.get("solution") and not _SOLUTION.search(code):
        assignment.locked_cells[name] = code
        assignment.cell_order.append(name)


def _as_number(points: object) -> object:
    """Early versions wrote points as text."""
    return float(points) if isinstance(points, str) and re.fullmatch(r"\d+(\.\d*)?", points) else points


def _run_cell(code: str, points: float, scope: Scope) -> float | None:
    """A last value that is a number from 0 to `points` is partial credit. Writing to stderr is failing."""
    values: list[object] = []
    try:
        # Which warnings a library gives depends on its version.
        with redirect_stderr(io.StringIO()) as stderr, warnings.catch_warnings(record=True):
            scope.execute(showing_last(parse(code)), values.append)
    except BaseException as error:
        scope.show_statement(code, error)
        raise
    if stderr.getvalue():
        raise AssertionError(f"this was written to stderr, which fails a test of nbgrader's: {stderr.getvalue()}")
    value = values[-1] if values and not code.rstrip().endswith(";") else None
    if type(value).__module__ == "numpy" and getattr(value, "shape", None) == ():
        value = value.item()  # type: ignore[attr-defined]
    if not isinstance(value, int | float) or type(value) not in (int, float) or not points or value >= points:
        return None
    if not value >= 0:
        raise BadScore(
            f"the cell's last value, {value}, is no partial credit: if it is not meant as one, end it with ;"
        )
    return value / points
