"""Lists and runs tests with unittest."""

from __future__ import annotations

import unittest
from collections.abc import Iterator
from types import FunctionType
from typing import Any, NamedTuple

from .importer import StudentImporter, import_teacher_source
from .outcome import Labelled, ListedTest, Outcome, TestNotDefined, unique_ids


class _OutcomeResult(unittest.TestResult):
    """Keeps the exceptions themselves. Formatting a traceback is slow, and would ask the student side.

    Each `err` is what `sys.exc_info` gives, so its second item is the exception.
    """

    def __init__(self, outcome: Outcome) -> None:
        super().__init__()
        self.outcome = outcome

    def addSuccess(self, test: Any) -> None:
        self.outcome.passed = True

    def addError(self, test: Any, err: Any) -> None:
        self.outcome.add_error(err[1])

    addFailure = addError

    def addSubTest(self, test: Any, subtest: Any, err: Any) -> None:
        if err and not self.outcome.errors:
            self.outcome.add_error(err[1], subtest._subDescription())

    def addSkip(self, test: Any, reason: str) -> None:
        # A skipped subtest does not skip its test, but unittest then reports no success for it.
        if hasattr(test, "_subDescription"):
            self.outcome.passed = True
        else:
            self.outcome.skipped = reason

    def addExpectedFailure(self, test: Any, err: Any) -> None:
        self.outcome.skipped = "failed as expected"

    def addUnexpectedSuccess(self, test: Any) -> None:
        self.outcome.add_error(AssertionError("it passed, and was expected to fail"))


class _FoundTest(NamedTuple):
    name: str
    case: unittest.TestCase
    labelled: Labelled


def _cases_in(suite: unittest.BaseTestSuite) -> Iterator[Any]:
    for test in suite:
        if isinstance(test, unittest.BaseTestSuite):
            yield from _cases_in(test)
        else:
            yield test


def _name_of(case: unittest.TestCase) -> str:
    cls = type(case)
    # Such a case, as a doctest is, has no method of its own, and names itself.
    if case._testMethodName == "runTest" and cls.id is not unittest.TestCase.id:
        return case.id()
    return f"{cls.__name__}::{case._testMethodName}"


def _collect(importer: StudentImporter) -> dict[str, _FoundTest]:
    """Imports the test file, and returns its tests by id."""
    file = importer.file
    module = import_teacher_source(file, file.source, file.source.code)
    found: list[_FoundTest] = []
    for case in _cases_in(unittest.TestLoader().loadTestsFromModule(module)):
        if hasattr(case, "_exception"):  # `load_tests` failed.
            raise case._exception
        # A student's own `TestCase`, imported into the test file, is none of the teacher's tests.
        if not importer.is_students_module(type(case).__module__):
            method = getattr(case, case._testMethodName)
            found.append(_FoundTest(_name_of(case), case, (method, type(case))))
    # With no pytest installed, plain test functions still run.
    for name, value in vars(module).items():
        if name.startswith("test") and type(value) is FunctionType and not importer.is_students_object(value):
            found.append(_FoundTest(name, unittest.FunctionTestCase(value), (value,)))
    ids = unique_ids([test.name for test in found])
    return dict(zip(ids, found, strict=True))


def list_tests(importer: StudentImporter) -> list[ListedTest]:
    return [ListedTest(test_id, test_id, test.labelled) for test_id, test in _collect(importer).items()]


def run_test(importer: StudentImporter, test_id: str, outcome: Outcome, folder: str) -> None:
    """An exception from the file's top level is left to the caller."""
    test = _collect(importer).get(test_id)
    if test is None:
        raise TestNotDefined
    outcome.labelled = test.labelled
    # It is the suite that runs `setUpModule` and `setUpClass`.
    unittest.TestSuite([test.case]).run(_OutcomeResult(outcome))
