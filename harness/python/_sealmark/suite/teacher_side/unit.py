"""Runs one test against one student, and reports how it ended."""

from __future__ import annotations

import binascii
import linecache
import os
import sys
import unittest
from typing import NoReturn

from ...judge import answers
from ...judge.bundle import describe
from ...judge.failure import Event, Failure
from ...judge.requests import RunTest
from ...judge.scenario import Scenario
from ...judge.show import cut
from ...rpc import names
from ...wire.layout import BUILTINS
from . import gradescope
from .channel import Channel
from .connection import TeacherConnection
from .outcome import Outcome, TestNotDefined
from .preload import runner_for
from .remote_importer import FailedImport, RemoteImporter
from .source import test_file

__builtins__ = BUILTINS

_DESCRIPTION_SHAPE = ([str], str, answers.STACK_SHAPE)
_TRUST_HINT = "\n({} was not asked, because the other value is the test's. `trust_eq = true` would allow that)"


def run_test(scenario: Scenario, request: RunTest) -> NoReturn:
    _Test(scenario, request).run()


class _Test:
    def __init__(self, scenario: Scenario, request: RunTest) -> None:
        unit = scenario.subject["unit"]
        assert unit
        self._scenario = scenario
        self._host = scenario.host
        self._id = unit["kind"]["test"]["id"]
        self._file = test_file(scenario.bundle.folder, unit["kind"]["test"]["file"])
        self._runner = runner_for(self._file)
        self._enter_unit_folder()
        self._channel = Channel(self._host, request["answer_bytes"], self._fail, self._start_timing)
        self._connection = TeacherConnection(scenario, self._channel, binascii.crc32(unit["name"].encode()), self._fail)
        self._importer = RemoteImporter(self._file, scenario, self._connection)

    def _enter_unit_folder(self) -> None:
        sys.argv = [self._scenario.graded_file]
        os.environ["TMPDIR"] = self._scenario.folder
        if tempfile := sys.modules.get("tempfile"):
            vars(tempfile)["tempdir"] = self._scenario.folder

    def _start_timing(self) -> None:
        self._host.start_timing("suite_test", "the test itself", after_student=self._channel.used)

    def run(self) -> NoReturn:
        self._importer.install()
        self._start_timing()
        outcome = Outcome()
        try:
            self._runner.run_test(self._importer, self._id, outcome, self._scenario.folder)
        except unittest.SkipTest as skip:
            outcome.skipped = str(skip)
        except BaseException as error:
            outcome.add_error(error)

        if failure := self._failure_in(outcome):
            self._fail(failure)
        self._host.reply("passed" if outcome.skipped is None else {"skipped": cut(outcome.skipped, 500)})
        self._host.wait_to_be_ended()

    def _fail(self, failure: Failure) -> NoReturn:
        """Ends the test wherever it has got to."""
        self._host.fail(failure)
        self._host.wait_to_be_ended()

    def _test_failure(self, event: Event, message: str) -> Failure:
        """A failure in the test's own code."""
        return Failure(event, "suite_test", message, after_student=self._channel.used)

    def _failure_in(self, outcome: Outcome) -> Failure | None:
        share = _partial_credit(outcome)
        if outcome.errors:
            failure = self._first_error(outcome)
        elif outcome.skipped is not None:
            # A test that skips itself when the import fails would lower the maximum.
            return self._load_failure(self._importer.failed) if self._importer.failed else None
        elif not outcome.passed:
            return self._test_failure("no_verdict", "the test runner gave no result")
        elif share is not None and share < 1:
            failure = self._test_failure("said_no", f"the test gave {share:.0%} of its points")
        else:
            return None
        if share:
            failure.detail["share"] = share
        return failure

    def _first_error(self, outcome: Outcome) -> Failure:
        error, subtest = outcome.errors[0]
        failure = self._meaning_of(error)
        if subtest:
            failure.detail["message"] = f"{subtest} {failure.detail['message']}"
        replacement = gradescope.label_of(outcome.labelled, "hide_errors")
        is_about_student = failure.origin != "suite_test" or failure.after_student or failure.event == "said_no"
        if replacement and is_about_student and failure.event != "no_verdict":
            return Failure(failure.event, failure.origin, str(replacement), after_student=failure.after_student)
        return failure

    def _meaning_of(self, error: BaseException) -> Failure:
        """What an exception that ended the test means."""
        failed_import = self._importer.failed
        if failed_import and (error is failed_import.error or not _says_no(error)):
            return self._load_failure(failed_import)
        if isinstance(error, TestNotDefined):
            return self._test_failure("undefined", "with this submission, the test file does not define this test")
        if self._connection.is_students_error(error):
            failure = self._students_error(error)
        else:
            failure = self._tests_error(error)
        if line := self._last_line(error):
            failure.detail["call"] = cut(line, 500)
        return failure

    def _load_failure(self, failed: FailedImport) -> Failure:
        for problem in self._scenario.subject["syntax_errors"]:
            if problem["path"] == failed.path:
                stack = [(failed.path, problem["line"], "<module>", 0)]
                return Failure("syntax_error", "submission", problem["message"], stack=stack, locate=True)
        return answers.while_loading(failed.path, self._students_error(failed.error))

    def _students_error(self, error: BaseException) -> Failure:
        try:
            description = self._connection.request("describe", error)
        except BaseException:
            description = None
        if not answers.has_shape(description, _DESCRIPTION_SHAPE):
            return Failure("raised", "student_call", cut(type(error).__name__))
        type_names, text, stack = description
        if error is self._connection.last_attribute_error and not stack:
            return Failure("undefined", "student_call", cut(text))
        starved = type(error).__name__ in ("Starved", "EOFError")
        return answers.Raised("student_call", type_names, text, stack, starved)

    def _tests_error(self, error: BaseException) -> Failure:
        not_asked = self._connection.method_not_asked
        hint = _TRUST_HINT.format(not_asked) if not_asked else ""
        if _says_no(error):
            return self._test_failure("said_no", cut(_text_of(error) or "an assertion failed") + hint)
        if type(error).__name__ == "FixtureLookupError":
            return self._test_failure("no_verdict", f"there is no fixture named {getattr(error, 'argname', '')}")
        if not self._channel.used:
            return self._test_failure("raised", f"the test failed before it used the student's code: {describe(error)}")
        is_missing_import = isinstance(error, ImportError) and self._importer.is_students_module(error.name or "")
        if is_missing_import or (type(error) is NameError and self._importer.used_star):
            return self._test_failure("undefined", cut(_text_of(error).partition(" (")[0]))
        return self._test_failure("raised", describe(error) + hint)

    def _last_line(self, error: BaseException) -> str:
        """The line of the test that was running."""
        path = self._file.source.path
        line = ""
        entry = error.__traceback__
        while entry:
            if entry.tb_frame.f_code.co_filename == path:
                line = linecache.getline(path, entry.tb_lineno)
            entry = entry.tb_next
        return line.strip()


def _partial_credit(outcome: Outcome) -> float | None:
    """The share that a test with `@partial_credit` gave."""
    weight = gradescope.label_of(outcome.labelled, "weight")
    if not gradescope.scores or not weight:
        return None
    score = gradescope.scores[-1]
    return min(score / weight, 1) if type(score) in (int, float) and score > 0 else 0


def _says_no(error: BaseException) -> bool:
    """Whether it is how a test fails on purpose: an assertion, or `pytest.fail`."""
    cls = type(error)
    is_pytests = cls.__name__ == "Failed" and names.package_of(cls) in (*names.FRAMEWORKS, "builtins")
    return isinstance(error, AssertionError) or is_pytests


def _text_of(error: BaseException) -> str:
    return describe(error).partition(": ")[2]
