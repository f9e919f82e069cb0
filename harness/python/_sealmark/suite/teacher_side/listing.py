"""Fixes, before grading, which student files a test file needs, which tests it has, and what each weighs.

It also tells whether a test skips itself for everyone. No submission takes part in either.
"""

from __future__ import annotations

import importlib
import math
import re
import sys
from fnmatch import fnmatchcase
from typing import Any, TypedDict

from ...judge.bundle import describe, line_of_error
from ...judge.requests import StandIn
from ...judge.scenario import Scenario
from ...judge.show import cut
from ...judge.spec import Item
from . import given_modules, gradescope
from .course import Course
from .file_run import FileRun, is_skip
from .importer import StudentImporter
from .listing_importers import NeedsSolution, PlaceholderImporter, SolutionImporter, answer_every_question
from .outcome import FoundTest
from .owners import StudentPaths
from .places import Places, exists
from .suite_file import SuiteFile, is_installed, suite_file

_MAX_MESSAGE = 4000
_MAX_NAME = 200
_OLDEST_PYTEST = 7
_VISIBILITIES = ("visible", "hidden", "after_due_date", "after_published")
# Loading one of these takes long, so the student side's server does it once for all.
_SLOW_LIBRARIES = frozenset("numpy pandas scipy matplotlib sklearn sympy networkx PIL".split())
# A test that imports one of these means the library, even where it is not installed.
_KNOWN_LIBRARIES = _SLOW_LIBRARIES.union(
    "pytest requests hypothesis mock nose parameterized freezegun timeout_decorator pytest_mock yaml torch".split()
)
_SCRIPT_NAME = re.compile(r"(?<![^\s/])\w[\w-]*\.py\b")
_WEIGHT_DECORATOR = re.compile(r"(max_|test_)?(score|points?|weight|marks|grade|worth)")


class TestEntry(TypedDict):
    """`ListedTest` in `prepare/suite.rs` describes it."""

    id: str
    name: str
    weight: float | None
    visibility: str | None
    title: str | None
    number: str | None
    leaderboard: dict[str, str] | None
    timeout: float | None
    together: bool


class Listing(TypedDict):
    tests: list[TestEntry]
    libraries: list[str]
    matched_patterns: list[str]
    warnings: list[str]
    doubts: list[str]


class Mistake(TypedDict, total=False):
    file: str
    line: int | None
    message: str


class Reply(TypedDict, total=False):
    """One of its keys is set."""

    found: Listing
    further_files: list[str]
    refused: Mistake
    failed: Mistake
    """Another stand-in may do better."""


class _TeachersMistake(Exception):
    """Its text tells the teacher what to change."""


def list_tests(scenario: Scenario, request: StandIn) -> Reply:
    name = request["file"]
    places = Places(scenario.bundle.folder, scenario.folder)
    try:
        with scenario.host.timing("suite_test", "listing the tests"):
            return _list(scenario, places, request)
    except _TeachersMistake as mistake:
        return {"refused": {"file": name, "message": str(mistake)}}
    except BaseException as error:
        if is_skip(error):
            return {"found": _without_tests([], [f"{name} skips itself, so it is left out: {error}"])}
        message = cut(places.shorten(_explain(error, name, request["against"] == "solution")), _MAX_MESSAGE)
        return {"failed": {"file": name, "line": line_of_error(error, places.in_folder(name)), "message": message}}


def _without_tests(matched_patterns: list[str], warnings: list[str]) -> Listing:
    return {"tests": [], "libraries": [], "matched_patterns": matched_patterns, "warnings": warnings, "doubts": []}


def _explain(error: BaseException, name: str, has_solution: bool) -> str:
    advice = "name your own solution in `[meta] solution`, so that the tests can be listed against it"
    if isinstance(error, NeedsSolution):
        return f"outside any test, this file needs the value of `{error}`: {advice}"
    problem = f"the tests cannot be listed: {describe(error)}"
    if isinstance(error, ModuleNotFoundError):
        return f"{problem}. Install it for {sys.executable}, or if students write it, name it in `[meta] file`"
    if has_solution or isinstance(error, (OSError, NameError, SyntaxError)):
        return f'{problem}. Correct that, or leave the file out with `[meta] exclude = ["{name}"]`'
    return f"{problem}. If that comes from using the student's code, {advice}"


def _list(scenario: Scenario, places: Places, request: StandIn) -> Reply:
    item = scenario.item
    if patterns := [pattern for pattern in item.get("exclude", ()) if _names_file(pattern, request["file"])]:
        return {"found": _without_tests(patterns, [])}
    file = suite_file(places, request["file"], StudentPaths.of(item))
    if further_files := _further_files(item, file):
        return {"further_files": further_files}
    _check_pytest(file)
    run = FileRun(_importer(scenario, file, request))
    run.load_or_raise()
    listing = _without_tests([], [])
    for test in run.collect():
        excluded = _matching(item.get("exclude", []), file, test)
        together = _matching(item.get("together", []), file, test)
        listing["matched_patterns"] += [*excluded, *together]
        if not excluded:
            listing["tests"].append(_entry_for(test, file, together=bool(together)))
    listing["matched_patterns"] = sorted(set(listing["matched_patterns"]))
    listing["libraries"] = _slow_libraries(file) if item.get("whole_course") else []
    listing["warnings"] = _unknown_weights(file, listing["tests"])
    if not all(test["together"] for test in listing["tests"]):
        listing["doubts"] = given_modules.doubts(file, item)
    return {"found": listing}


def _importer(scenario: Scenario, file: SuiteFile, request: StandIn) -> StudentImporter:
    for path in scenario.bundle.module_paths():
        scenario.bundle.load(path)
    course = Course(file.places, scenario.item, {})
    if request["against"] == "solution":
        return SolutionImporter(file, course, scenario.bundle)
    if request["against"] != "placeholders":
        answer_every_question(request["against"] == "true_placeholders")
    return PlaceholderImporter(file, scenario.item, course)


def _check_pytest(file: SuiteFile) -> None:
    # Beside a `TestCase`, a plain class of tests may be only a mixin for it.
    has_pytest_classes = file.source.has_plain_test_classes and "TestCase" not in file.identifiers
    remedy = f"for {sys.executable}, or choose another with --python"
    if (file.conftests or has_pytest_classes) and not file.uses_pytest:
        raise _TeachersMistake(f"these tests need pytest: install it {remedy}")
    version = str(getattr(importlib.import_module("pytest"), "__version__", "0")) if file.uses_pytest else None
    if version and int(version.partition(".")[0]) < _OLDEST_PYTEST:
        raise _TeachersMistake(f"pytest {version} is too old: install pytest {_OLDEST_PYTEST} or later {remedy}")


def _further_files(item: Item, file: SuiteFile) -> list[str]:
    """The modules that the tests import, and that are neither installed, the teacher's, nor known as the student's."""
    known = StudentPaths.of(item).names()
    unfound = []
    for name in file.imports:
        package = name.partition(".")[0]
        if package in known or package in (gradescope.PACKAGE, "__main__") or is_installed(package):
            continue
        if file.can_do_without(name) and (item["files"] or package in _KNOWN_LIBRARIES):
            continue
        if package in _KNOWN_LIBRARIES:
            raise _TeachersMistake(
                f"it imports {package}: install that for {sys.executable}, or choose another with --python"
            )
        unfound.append(name)
    unfound = [name for name in unfound if not file.can_do_without(name)] or unfound[:1]
    modules = [name for name in unfound if not any(other.startswith(name + ".") for other in unfound)]
    if not modules and not item["files"]:
        return _programs_started(file)
    return [name.replace(".", "/") + ".py" for name in modules]


def _programs_started(file: SuiteFile) -> list[str]:
    """The scripts that the tests name, if they start programs, and that are not the teacher's."""
    if "subprocess" not in file.imports and file.identifiers.isdisjoint(("system", "popen")):
        return []
    named = {name for each in file.sources for text in each.strings for name in _SCRIPT_NAME.findall(text)}
    return sorted(name for name in named if not exists(file.places.in_bundle(name)))[:1]


def _slow_libraries(file: SuiteFile) -> list[str]:
    return [name for name in file.imports if name.partition(".")[0] in _SLOW_LIBRARIES and _is_library(name)]


def _is_library(name: str) -> bool:
    return "/site-packages/" in str(getattr(sys.modules.get(name), "__file__", "")).replace("/dist-", "/site-")


def _names_file(pattern: str, name: str) -> bool:
    is_path = pattern.endswith(".py") or "/" in pattern
    return is_path and any(fnmatchcase(name, each) for each in (pattern, f"*/{pattern}", f"{pattern.rstrip('/')}/*"))


def _matching(patterns: list[str], file: SuiteFile, test: FoundTest) -> list[str]:
    """A pattern may name the test's file, its class or its function, or several of them with `::` between."""
    spellings = set()
    for name in (test.name, test.name.partition("[")[0]):
        parts = [file.name.rpartition("/")[2], *name.split("::")]
        spellings.add(f"{file.name}::{name}")
        spellings.update("::".join(parts[start:]) for start in range(len(parts)))
        spellings.update(parts[1:])
    found = []
    for pattern in patterns:
        if pattern in spellings or _names_file(pattern, file.name) or any(fnmatchcase(s, pattern) for s in spellings):
            found.append(pattern)
    return found


def _unknown_weights(file: SuiteFile, tests: list[TestEntry]) -> list[str]:
    names = {name for name in file.source.decorators if _WEIGHT_DECORATOR.fullmatch(name)}
    if any(test["weight"] is not None for test in tests):
        names.discard("weight")
    remedy = "Use `@weight` from gradescope_utils, or give each file its points in assignment.toml"
    return [
        f"{file.name}: `@{name}` is not understood, so it changes no test's weight. {remedy}" for name in sorted(names)
    ]


def _entry_for(test: FoundTest, file: SuiteFile, together: bool) -> TestEntry:
    weight: Any = gradescope.label_of(test.labelled, "weight")
    if weight is not None and not (type(weight) in (int, float) and math.isfinite(weight) and weight >= 0):
        raise _TeachersMistake(f"the weight of {test.name} is {weight!r}: give a number that is not negative")
    visibility = gradescope.label_of(test.labelled, "visibility") or gradescope.default_visibility(file.places.bundle)
    if visibility not in (None, *_VISIBILITIES):
        choices = ", ".join(_VISIBILITIES)
        raise _TeachersMistake(f"the visibility of {test.name} is {visibility!r}: use one of {choices}")
    number = gradescope.label_of(test.labelled, "number")
    column = gradescope.label_of(test.labelled, "leaderboard")
    uses_gradescope = any(name.startswith(gradescope.PACKAGE) for name in file.imports)
    docstring = str(gradescope.label_of(test.labelled[:1], "doc") or "").strip() if uses_gradescope else ""
    return {
        "id": test.id,
        "name": cut(file.places.shorten(test.name), _MAX_NAME),
        "weight": weight,
        "visibility": visibility,
        "title": cut(docstring.partition("\n")[0].strip(), _MAX_NAME) or None,
        "number": None if number is None else cut(str(number), _MAX_NAME),
        "leaderboard": column and {"name": cut(str(column[0]), _MAX_NAME), "order": cut(str(column[1]), _MAX_NAME)},
        "timeout": test.timeout,
        "together": together,
    }


def skip_reason(scenario: Scenario, request: StandIn) -> dict[str, str | None]:
    """Runs one test against a stand-in. The key is `skipped`, `ran`, or `failed` if the file does not even load."""
    places = Places(scenario.bundle.folder, scenario.folder)
    with scenario.host.timing("suite_test", "the test itself"):
        file = suite_file(places, request["file"], StudentPaths.of(scenario.item))
        run = FileRun(_importer(scenario, file, request))
        outcome = run.load()
        if outcome and outcome.errors:
            return {"failed": None}
        outcome = outcome or next(run.outcomes([request["test"]]))
    if outcome.is_expected_to_fail:
        return {"skipped": cut(outcome.skipped or "failed as expected", 500)}
    if outcome.skipped is None or outcome.errors:
        return {"ran": None}
    return {"skipped": cut(places.shorten(outcome.skipped), 500)}
