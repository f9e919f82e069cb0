"""Fixes, before grading, which student files a test file needs, which tests it has, and what each weighs."""

from __future__ import annotations

import math
import os
import sys
from typing import Any, TypedDict

from ...judge.bundle import Bundle, describe, line_of_error
from ...judge.requests import ListTests
from ...judge.scenario import Scenario
from ...judge.show import cut
from ...judge.spec import Item
from . import gradescope
from .importer import StudentImporter, paths_by_module
from .listing_importers import NeedsSolution, PlaceholderImporter, SolutionImporter
from .outcome import ListedTest
from .preload import runner_for
from .source import TestFile, is_installed, test_file

_MAX_MESSAGE = 1000
_MAX_NAME = 200
_VISIBILITIES = ("visible", "hidden", "after_due_date", "after_published")
# A test that imports one of these means the library, even where it is not installed.
_KNOWN_LIBRARIES = frozenset(
    """pytest numpy pandas scipy matplotlib sklearn sympy networkx requests hypothesis mock nose parameterized
    freezegun timeout_decorator pytest_mock yaml PIL torch""".split()
)


class TestEntry(TypedDict):
    id: str
    name: str
    weight: float
    visibility: str | None


class Listing(TypedDict):
    files: list[str]
    """The student's."""
    tests: list[TestEntry]


class Mistake(TypedDict, total=False):
    file: str
    line: int | None
    message: str


class Refusal(TypedDict):
    mistake: Mistake


class _TeachersMistake(Exception):
    """Its text tells the teacher what to change."""


def list_tests(scenario: Scenario, request: ListTests) -> Listing | Refusal:
    name = request["file"]
    try:
        with scenario.host.timing("suite_test", "listing the tests"):
            return _list(scenario.bundle.folder, scenario.item, name)
    except _TeachersMistake as mistake:
        return {"mistake": {"file": name, "message": str(mistake)}}
    except BaseException as error:
        message = cut(_explain(error, has_solution="solution" in scenario.item), _MAX_MESSAGE)
        line = line_of_error(error, os.path.normpath(os.path.join(scenario.bundle.folder, name)))
        return {"mistake": {"file": name, "line": line, "message": message}}


def _explain(error: BaseException, has_solution: bool) -> str:
    advice = "name your own solution in `[meta] solution`, so that the tests can be listed against it"
    if isinstance(error, NeedsSolution):
        return f"outside any test, this file needs the value of `{error}`: {advice}"
    if has_solution or isinstance(error, SyntaxError):
        return f"the tests cannot be listed: {describe(error)}"
    return f"the tests cannot be listed: {describe(error)}. If that comes from using the student's code, {advice}"


def _list(bundle_folder: str, item: Item, name: str) -> Listing:
    file = test_file(bundle_folder, name)
    item["files"] = _student_files(item["files"], file)
    if _needs_pytest(file) and not file.uses_pytest:
        raise _TeachersMistake(
            f"these tests need pytest: install it for {sys.executable}, or choose another with --python"
        )
    bundle = Bundle(bundle_folder, item)
    for path in bundle.module_paths():
        bundle.load(path)
    os.chdir(bundle_folder)
    runner = runner_for(file)
    importer: StudentImporter
    if "solution" in item:
        importer = SolutionImporter(file, item, bundle)
    else:
        importer = PlaceholderImporter(file, item)
    importer.install()
    tests: list[ListedTest] = runner.list_tests(importer)
    if not tests:
        raise _TeachersMistake(
            "this file has no tests: write `def test_...` functions, or methods of a `unittest.TestCase`"
        )
    return {"files": item["files"], "tests": [_entry_for(test) for test in tests]}


def _needs_pytest(file: TestFile) -> bool:
    # Beside a `TestCase`, a plain class of tests may be only a mixin for it.
    has_pytest_classes = file.source.has_plain_test_classes and "TestCase" not in file.identifiers
    return bool(file.conftests) or has_pytest_classes


def _student_files(named_in_spec: list[str], file: TestFile) -> list[str]:
    """The files that the spec names, then the modules that the tests import and that cannot be found otherwise."""
    files = list(named_in_spec)
    named_packages = {name.partition(".")[0] for name in paths_by_module(files)}
    unfound = []
    for name in file.imports:
        package = name.partition(".")[0]
        if package in named_packages or package in (gradescope.PACKAGE, "__main__") or is_installed(package):
            continue
        if package in _KNOWN_LIBRARIES:
            raise _TeachersMistake(
                f"it imports {package}: install that for {sys.executable}, or choose another with --python"
            )
        unfound.append(name)
    for name in unfound:
        is_package = any(other.startswith(name + ".") for other in unfound)
        if not is_package:
            files.append(name.replace(".", "/") + ".py")
    if not files:
        raise _TeachersMistake(
            "every module that it imports is installed or lies in the tests folder, so none is the student's: "
            "move your solution out of the folder, or name the student's file in a spec's `[meta] file`"
        )
    return files


def _entry_for(test: ListedTest) -> TestEntry:
    weight: Any = gradescope.label_of(test.labelled, "weight")
    if weight is None:
        weight = 1
    if not (type(weight) in (int, float) and math.isfinite(weight) and weight >= 0):
        raise _TeachersMistake(f"the weight of {test.name} is {weight!r}: give a number that is not negative")
    visibility = gradescope.label_of(test.labelled, "visibility")
    if visibility not in (None, *_VISIBILITIES):
        choices = ", ".join(_VISIBILITIES)
        raise _TeachersMistake(f"the visibility of {test.name} is {visibility!r}: use one of {choices}")
    return {"id": test.id, "name": cut(test.name, _MAX_NAME), "weight": weight, "visibility": visibility}
