"""Lists another grader's tests before grading, and finds the libraries that they need."""

from __future__ import annotations

import ast
import re
import sys
from collections.abc import Mapping
from typing import Any

from .... import graders
from ....analysis.syntax import names_imported_by
from ....graders.assignment import Assignment, TeacherFiles, Unreadable, parse_each
from ....judge.requests import GraderSource, ListGraderTests
from ....judge.scenario import Scenario
from ....judge.show import cut
from ....judge.spec import Item
from ....runner.stand_ins import stands_in_for
from ..places import Places, exists
from ..suite_file import is_installed
from .trusted_names import guessed_imports

# Each takes long to import, so both sides' servers do that once for all students.
_SLOW_LIBRARIES = ("numpy", "pandas", "scipy", "matplotlib", "seaborn", "sklearn", "datascience", "ipywidgets", "sympy")
_SLOW_MODULES = ("matplotlib.pyplot", "scipy.stats")
# With no notebook of the teacher's to go by.
_LIKELY_LIBRARIES = ("numpy", "pandas")
_SETS_TRACER = re.compile(r"\bset(trace|profile)\(")


def read(item: Item, sources: Mapping[str, GraderSource]) -> Assignment:
    tests = item["grader_tests"]
    files = TeacherFiles(
        tests["tests"],
        tests.get("copies", ()),
        tests.get("settings"),
        text=lambda path: sources[path]["text"],
        code=lambda path: sources[path]["code"] or sources[path]["text"],
    )
    return graders.read(tests["grader"], files)


def statements_of_tests(assignment: Assignment) -> list[ast.stmt]:
    return parse_each(dict.fromkeys(source for test in assignment.tests for source in test.sources))


def list_tests(scenario: Scenario, request: ListGraderTests) -> dict[str, Any]:
    """`prepare/other_graders.rs` describes the reply."""
    try:
        with scenario.host.timing("suite_test", "reading the tests"):
            assignment = read(scenario.item, request["files"]["sources"])
            libraries = _libraries(scenario, assignment, request["files"]["given"])
    except Unreadable as mistake:
        return {"refused": {"file": mistake.file, "message": cut(str(mistake))}}
    cases = [
        {"name": test.name, "weight": test.weight, "hidden": test.hidden, "hint": test.on_failure}
        for test in assignment.tests
    ]
    manual = [{"name": name, "points": points} for name, points in assignment.manual.items()]
    listing = {"cases": cases, "manual": manual, "points": assignment.points, "libraries": libraries}
    return {"found": listing | {"warnings": assignment.warnings + _tracing_warnings(assignment)}}


def _tracing_warnings(assignment: Assignment) -> list[str]:
    names = [test.name for test in assignment.tests if any(map(_SETS_TRACER.search, test.sources))]
    problem = "sys.settrace and sys.setprofile do not see the student's code, which runs in another process"
    return [f"{problem}. Use trace.Trace, or mark these by hand: {', '.join(names)}"] if names else []


def _libraries(scenario: Scenario, assignment: Assignment, given: list[str]) -> list[str]:
    """The slow ones. Without one that the teacher's own code imports, every student would fail."""
    tests = statements_of_tests(assignment)
    statements = [*assignment.teachers_code, *tests, *guessed_imports(tests).values()]
    places = Places(scenario.bundle.folder, scenario.folder)
    own = {path.partition("/")[0].removesuffix(".py") for path in (*scenario.item["files"], *given)}
    libraries: dict[str, None] = {}
    for name in names_imported_by([each for each in statements if isinstance(each, ast.Import | ast.ImportFrom)]):
        package = name.partition(".")[0]
        is_own = package in own or any(exists(places.in_bundle(package + ending)) for ending in ("", ".py"))
        if is_own or package in ("", "__main__", "google", "client") or stands_in_for(name):
            continue
        # A notebook may write a module for itself.
        if not is_installed(package) and not any(f"{package}.py" in ast.unparse(each) for each in statements):
            remedy = f"install that for {sys.executable}, or choose another with --python"
            raise Unreadable(assignment.file, f"the assignment imports {package}: {remedy}")
        if package in _SLOW_LIBRARIES:
            libraries[name if name in _SLOW_MODULES else package] = None
    if assignment.in_notebook and not assignment.teachers_code:
        libraries |= {name: None for name in _LIKELY_LIBRARIES if is_installed(name.partition(".")[0])}
    return list(libraries)
