"""Lists and runs tests with unittest."""

from __future__ import annotations

import sys
import unittest
from collections.abc import Callable, Collection, Iterator
from types import FunctionType
from typing import Any

from .importer import StudentImporter
from .outcome import FoundTest, Outcome, unique_ids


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
        self.outcome.is_expected_to_fail = True
        self.outcome.skipped = "failed as expected"

    def addUnexpectedSuccess(self, test: Any) -> None:
        self.outcome.is_expected_to_fail = True
        self.outcome.add_error(AssertionError("it passed, and was expected to fail"))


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


class _Fixture:
    """The set-up of a module or a class, which is done once for the tests in it that run one after another."""

    def __init__(self, set_up: Callable[[], object], tear_down: Callable[[], object], clean_up: Callable[[], object]):
        self._tear_down = tear_down
        self._clean_up = clean_up
        self.error: BaseException | None = None
        """Why it failed or skipped, which is then every test's outcome."""
        try:
            set_up()
        except BaseException as error:
            self.error = error

    @staticmethod
    def of_module(name: str) -> _Fixture:
        members = vars(sys.modules[name]) if name in sys.modules else {}
        set_up = members.get("setUpModule", _nothing)
        return _Fixture(set_up, members.get("tearDownModule", _nothing), unittest.case.doModuleCleanups)

    @staticmethod
    def of_class(cls: type[unittest.TestCase]) -> _Fixture:
        if getattr(cls, "__unittest_skip__", False):
            return _Fixture(_nothing, _nothing, _nothing)
        return _Fixture(cls.setUpClass, cls.tearDownClass, cls.doClassCleanups)

    def end(self, outcome: Outcome) -> None:
        for step in (self._clean_up,) if self.error else (self._tear_down, self._clean_up):
            try:
                step()
            except Exception as error:
                outcome.add_error(error)


def _nothing() -> None:
    pass


class UnittestRunner:
    def __init__(self) -> None:
        self._module_fixture: _Fixture | None = None
        self._class_fixture: _Fixture | None = None

    def load(self, importer: StudentImporter) -> None:
        self._importer = importer
        self._module = importer.import_file(importer.file.source, importer.file.source.code)

    def collect(self, wanted: Collection[str] | None) -> list[FoundTest]:
        found: list[FoundTest] = []
        for case in _cases_in(unittest.TestLoader().loadTestsFromModule(self._module)):
            if hasattr(case, "_exception"):  # `load_tests` failed.
                raise case._exception
            # A student's own `TestCase`, imported into the test file, is none of the teacher's tests.
            if not self._importer.is_students_object(type(case)):
                method = getattr(case, case._testMethodName)
                found.append(FoundTest("", _name_of(case), (method, type(case)), case))
        # With no pytest installed, plain test functions still run.
        for name, value in vars(self._module).items():
            if name.startswith("test") and self._is_plain_test(value):
                found.append(FoundTest("", name, (value,), unittest.FunctionTestCase(value)))
        ids = unique_ids([test.name for test in found])
        return [test._replace(id=test_id, name=test_id) for test_id, test in zip(ids, found, strict=True)]

    def _is_plain_test(self, value: object) -> bool:
        """A function that needs arguments is a helper."""
        if type(value) is not FunctionType or self._importer.is_students_object(value):
            return False
        return value.__code__.co_argcount <= len(value.__defaults__ or ())

    def run(self, test: FoundTest, following: FoundTest | None, outcome: Outcome) -> None:
        cls = type(test.handle)
        next_class = type(following.handle) if following else type(None)
        try:
            self._module_fixture = self._module_fixture or _Fixture.of_module(cls.__module__)
            if self._module_fixture.error:
                raise self._module_fixture.error
            self._class_fixture = self._class_fixture or _Fixture.of_class(cls)
            if self._class_fixture.error:
                raise self._class_fixture.error
            test.handle(_OutcomeResult(outcome))
        finally:
            if self._class_fixture and next_class is not cls:
                self._class_fixture.end(outcome)
                self._class_fixture = None
            if self._module_fixture and next_class.__module__ != cls.__module__:
                self._module_fixture.end(outcome)
                self._module_fixture = None
