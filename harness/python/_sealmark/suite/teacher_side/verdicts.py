"""Reads a test's outcome as a fact for the host: what failed, in whose code, and after what."""

from __future__ import annotations

import os
import traceback
from types import ModuleType

from ...judge import answers
from ...judge.bundle import describe
from ...judge.failure import Event, Failure, Territory, is_teachers_mistake
from ...judge.scenario import Scenario
from ...judge.show import cut
from ...wire.layout import BUILTINS
from . import gradescope
from .connection import TeacherConnection
from .outcome import Outcome, TestNotDefined
from .readings import last_line, partial_credit, says_no, text_of
from .remote_importer import FailedImport, RemoteImporter

__builtins__ = BUILTINS

_DESCRIPTION_SHAPE = ([str], str, answers.STACK_SHAPE)
_TRUST_HINT = "\n({} was not asked, because the other value is the test's. `trust_eq = true` would allow that)"
_FIXTURE_REMEDY = "define it in a conftest.py of the course, or install the plugin that has it"
_ASYNC_REMEDY = 'this test is `async`: install pytest-asyncio, and mark the test or set `asyncio_mode = "auto"`'


class Verdicts:
    def __init__(self, scenario: Scenario, importer: RemoteImporter, connection: TeacherConnection) -> None:
        self._syntax_errors = scenario.subject["syntax_errors"]
        self._importer = importer
        self._connection = connection
        self._course = importer.course

    def failure_in(self, outcome: Outcome) -> Failure | None:
        """None if it passed or was skipped."""
        share = partial_credit(outcome)
        if share is not None and not share >= 0:
            return self._test_failure("mistake", f"the test gave {'less than 0' if share < 0 else 'NaN'} as its score")
        if outcome.errors:
            failure = self._first_error(outcome)
        elif outcome.skipped is not None:
            failed_import = None if outcome.is_expected_to_fail else self._importer.failed
            return self._load_failure(failed_import) if failed_import else None
        elif not outcome.passed:
            return self._test_failure("no_verdict", "the test runner gave no result")
        elif share is not None and share < 1:
            failure = self._test_failure("said_no", f"the test gave {share:.0%} of its points")
        else:
            return None
        if share:
            failure.detail["share"] = share
        return failure

    def _test_failure(self, event: Event, message: str) -> Failure:
        """A failure in the test's own code."""
        message = self._course.places.shorten(message)
        return Failure(event, "suite_test", message, after_student=self._is_after_student())

    def _is_after_student(self) -> bool:
        return self._connection.is_used() or self._course.has_read_students_file

    def _first_error(self, outcome: Outcome) -> Failure:
        error, subtest = outcome.errors[0]
        failure = self._meaning_of(error)
        if subtest:
            failure.detail["message"] = f"{cut(subtest, 500)} {failure.detail['message']}"
        replacement = gradescope.label_of(outcome.labelled, "hide_errors")
        is_about_student = failure.origin != "suite_test" or failure.after_student or failure.event == "said_no"
        if replacement and is_about_student and failure.event not in ("no_verdict", "mistake"):
            return Failure(failure.event, failure.origin, str(replacement), after_student=failure.after_student)
        return failure

    def _meaning_of(self, error: BaseException) -> Failure:
        """What an exception that ended the test means."""
        failed_import = self._importer.failed
        if failed_import and (error is failed_import.error or not says_no(error)):
            return self._load_failure(failed_import)
        if isinstance(error, TestNotDefined):
            return self._test_failure("undefined", "with this submission, the test file does not define this test")
        if self._connection.is_students_error(error):
            failure = self._students_error(error)
        else:
            failure = self._tests_error(error)
        if line := last_line(error, self._importer.file.source.path):
            failure.detail["call"] = cut(line, 500)
        return failure

    def _load_failure(self, failed: FailedImport) -> Failure:
        for problem in self._syntax_errors:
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
        not_asked = self._connection.operators.method_not_asked
        hint = _TRUST_HINT.format(not_asked) if not_asked else ""
        if _lacks_async_plugin(error):
            return self._test_failure("mistake", _ASYNC_REMEDY)
        if says_no(error):
            return self._test_failure("said_no", cut(text_of(error) or "an assertion failed") + hint)
        if type(error).__name__ == "FixtureLookupError":
            name = getattr(error, "argname", "")
            return self._test_failure("no_verdict", f"there is no fixture named {name}: {_FIXTURE_REMEDY}")
        if self._is_left_out(error):
            message = self._course.places.shorten(cut(text_of(error).partition(" (")[0]))
            return Failure("undefined", "suite_test", message, after_student=True)
        if self._is_mistake(error):
            return self._test_failure("mistake", f"the test has a mistake: {describe(error)}")
        if self._is_after_student():
            return self._test_failure("raised", describe(error) + hint)
        return self._test_failure("raised", f"the test failed before it used the student's code: {describe(error)}")

    def _is_left_out(self, error: BaseException) -> bool:
        """Whether the test wants a module or a name that the student was to write."""
        if isinstance(error, ImportError):
            return self._importer.is_students_module(error.name or "")
        if type(error) is NameError:
            return self._importer.has_bound_students_names()
        return False

    def _is_mistake(self, error: BaseException) -> bool:
        """Whether no value of the student's could have caused it."""
        if isinstance(error, OSError) and isinstance(error.filename, (str, os.PathLike)):
            path = os.fspath(error.filename)
            if self._course.places.relative(path) is not None:
                return self._course.is_teachers_own(path)
        # A name that the test binds somewhere, as by an import in a `try`, may be missing because of the student.
        if isinstance(error, NameError) and self._importer.file.binds(str(error.name)):
            return False
        is_of_module = issubclass(type(getattr(error, "obj", None)), ModuleType)
        if (
            isinstance(error, AttributeError)
            and not is_of_module
            and self._importer.file.sets_attribute(str(error.name))
        ):
            return False
        places = self._course.places
        staged = [*self._course.students.files, *self._course.students.others]
        return any(is_teachers_mistake(error, Territory(root, None, staged)) for root in places)


def _lacks_async_plugin(error: BaseException) -> bool:
    return any(frame.f_code.co_name == "async_fail" for frame, _ in traceback.walk_tb(error.__traceback__))
