"""Fixes, before grading, which student files a test file needs, which tests it has, and what each weighs."""

from __future__ import annotations

import math
import os
import sys
from typing import Any

from ...judge.bundle import Bundle, describe, timed
from ...judge.host import Json
from ...judge.show import cut
from . import gradescope
from .loading import modules_of
from .outcome import Listed
from .placeholders import NeedsSolution, Placeholders, Solution
from .server import runner_for
from .source import TestFile, is_installed, test_file

_SECONDS = 30
_VISIBILITIES = ("visible", "hidden", "after_due_date", "after_published")
# A test that imports one of these means the library, even where it is not installed.
_LIBRARIES = frozenset(
    """pytest numpy pandas scipy matplotlib sklearn sympy networkx requests hypothesis mock nose parameterized
    freezegun timeout_decorator pytest_mock yaml PIL torch""".split()
)


class _Mistake(Exception):
    pass


def list_suite(job: Json) -> Json:
    """The student's files and the tests of the one file that the job's unit names, or the mistake in it."""
    name = job["unit"]["kind"]["test"]["file"]
    path = os.path.normpath(os.path.join(job["bundle"], name))
    try:
        with timed("test", "listing the tests", _SECONDS):
            files, tests = _list(job, name)
            return {"files": files, "tests": [_described(test) for test in tests]}
    except _Mistake as mistake:
        return {"mistake": {"file": name, "message": str(mistake)}}
    except BaseException as error:
        line, entry = getattr(error, "lineno", None), error.__traceback__
        while entry:
            line = entry.tb_lineno if entry.tb_frame.f_code.co_filename == path else line
            entry = entry.tb_next
        message = cut(_explain(error, "solution" in job["item"]), 1000)
        return {"mistake": {"file": name, "line": line if type(line) is int else None, "message": message}}


def _explain(error: BaseException, has_solution: bool) -> str:
    advice = "name your own solution in `[meta] solution`, so that the tests can be listed against it"
    if isinstance(error, NeedsSolution):
        return f"outside any test, this file needs the value of `{error}`: {advice}"
    if has_solution or isinstance(error, SyntaxError):
        return f"the tests cannot be listed: {describe(error)}"
    return f"the tests cannot be listed: {describe(error)}. If that comes from using the student's code, {advice}"


def _list(job: Json, name: str) -> tuple[list[str], list[Listed]]:
    item = job["item"]
    file = test_file(job["bundle"], name)
    item["files"] = _student_files(item, file)
    if not file.uses_pytest and (file.conftests or _has_test_classes(file)):
        raise _Mistake(f"these tests need pytest: install it for {sys.executable}, or choose another with --python")
    bundle = Bundle(job["bundle"], item)
    for path in bundle.module_paths():
        bundle.load(path)
    os.chdir(job["bundle"])
    runner = runner_for(file)
    modules = Solution(file, item, bundle) if "solution" in item else Placeholders(file, item)
    modules.install()
    tests: list[Listed] = runner.list_tests(modules)
    if not tests:
        raise _Mistake("this file has no tests: write `def test_...` functions, or methods of a `unittest.TestCase`")
    return item["files"], tests


def _has_test_classes(file: TestFile) -> bool:
    return file.source.bare_classes and "TestCase" not in file.words


def _student_files(item: Json, file: TestFile) -> list[str]:
    """The files that the spec names, then the modules that the tests import and that cannot be found otherwise."""
    files: list[str] = list(item["files"])
    named = {name.partition(".")[0] for name in modules_of(files)}
    unfound = []
    for name in file.imports:
        package = name.partition(".")[0]
        if package in named or package in (gradescope.PACKAGE, "__main__") or is_installed(package):
            continue
        if package in _LIBRARIES:
            raise _Mistake(f"it imports {package}: install that for {sys.executable}, or choose another with --python")
        unfound.append(name)
    for name in unfound:
        if not any(other.startswith(name + ".") for other in unfound):
            files.append(name.replace(".", "/") + ".py")
    if not files:
        raise _Mistake(
            "every module that it imports is installed or lies in the tests folder, so none is the student's: "
            "move your solution out of the folder, or name the student's file in a spec's `[meta] file`"
        )
    return files


def _described(test: Listed) -> Json:
    weight: Any = gradescope.label_of(test.marked, "weight")
    visibility = gradescope.label_of(test.marked, "visibility")
    if weight is not None and not (type(weight) in (int, float) and math.isfinite(weight) and weight >= 0):
        raise _Mistake(f"the weight of {test.name} is {weight!r}: give a number that is not negative")
    if visibility not in (None, *_VISIBILITIES):
        raise _Mistake(f"the visibility of {test.name} is {visibility!r}: use one of {', '.join(_VISIBILITIES)}")
    return {
        "id": test.id,
        "name": cut(test.name, 200),
        "weight": 1 if weight is None else weight,
        "visibility": visibility,
    }
