"""Lists and runs tests with unittest."""

from __future__ import annotations

import unittest
from collections.abc import Iterator
from types import FunctionType
from typing import Any

from .loading import StudentModules, run_file
from .outcome import Listed, Missing, Outcome, numbered


class _Result(unittest.TestResult):
    """Keeps the exceptions themselves. Formatting a traceback is slow, and would ask the student side."""

    def __init__(self, outcome: Outcome) -> None:
        super().__init__()
        self.outcome = outcome

    def addSuccess(self, test: Any) -> None:
        self.outcome.passed = True

    def addError(self, test: Any, err: Any) -> None:
        self.outcome.errors.append((err[1], ""))

    addFailure = addError

    def addSubTest(self, test: Any, subtest: Any, err: Any) -> None:
        if err and not self.outcome.errors:
            self.outcome.errors.append((err[1], subtest._subDescription()))

    def addSkip(self, test: Any, reason: str) -> None:
        if hasattr(test, "_subDescription"):
            self.outcome.passed = True
        else:
            self.outcome.skipped = reason

    def addExpectedFailure(self, test: Any, err: Any) -> None:
        self.outcome.skipped = "failed as expected"

    def addUnexpectedSuccess(self, test: Any) -> None:
        self.outcome.errors.append((AssertionError("it passed, and was expected to fail"), ""))


def _flat(suite: Any) -> Iterator[Any]:
    for test in suite:
        yield from _flat(test) if isinstance(test, unittest.BaseTestSuite) else (test,)


def _collect(modules: StudentModules) -> dict[str, tuple[Any, tuple[Any, ...]]]:
    module = run_file(modules.file, modules.file.source, lambda source: source.code)
    loader = unittest.TestLoader()
    found: list[tuple[str, Any, tuple[Any, ...]]] = []
    for test in _flat(loader.loadTestsFromModule(module)):
        if hasattr(test, "_exception"):  # `load_tests` failed.
            raise test._exception
        cls, method = type(test), test._testMethodName
        if not modules.is_students(cls.__module__):
            name = (
                test.id() if method == "runTest" and cls.id is not unittest.TestCase.id else f"{cls.__name__}::{method}"
            )
            found.append((name, test, (getattr(test, method), cls)))
    # With no pytest installed, plain test functions still run.
    for name, value in vars(module).items():
        if name.startswith("test") and type(value) is FunctionType and not modules.is_theirs(value):
            found.append((name, unittest.FunctionTestCase(value), (value,)))
    return dict(zip(numbered([name for name, *_ in found]), (entry[1:] for entry in found), strict=True))


def list_tests(modules: StudentModules) -> list[Listed]:
    return [Listed(name, name, marked) for name, (_, marked) in _collect(modules).items()]


def run_test(modules: StudentModules, wanted: str, outcome: Outcome, folder: str) -> None:
    tests = _collect(modules)
    if wanted not in tests:
        raise Missing
    test, outcome.marked = tests[wanted]
    unittest.TestSuite([test]).run(_Result(outcome))
