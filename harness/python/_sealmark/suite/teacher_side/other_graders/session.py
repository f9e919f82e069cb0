"""Runs another grader's tests against one student, and reports how each ended.

An item has a unit for its visible tests, and one for its hidden ones. No hidden test runs in the first, so nothing that
its feedback shows can tell of one.
"""

from __future__ import annotations

import ast
import re
from binascii import crc32
from typing import NoReturn

from ....graders import order
from ....graders.assignment import Test, parse
from ....graders.scope import BadScore, Mismatch
from ....judge import answers
from ....judge.failure import Failure
from ....judge.requests import RunGraderTests
from ....judge.scenario import Scenario
from ....judge.show import cut
from ....wire.layout import BUILTINS
from ... import print_options
from .. import file_hooks
from ..channel import Channel
from ..connection import TeacherConnection
from ..course import Course
from ..outcome import Outcome
from ..places import Places
from ..remote_importer import RemoteImporter
from ..source import TeacherSource
from ..suite_file import SuiteFile, is_installed
from ..verdicts import Verdicts
from . import listing
from .student_scope import StudentScope
from .trusted_names import TrustedNames
from .unknown_names import UnknownNames

__builtins__ = BUILTINS

# All the tests' statements are taken for one test file of this name.
_FILE_NAME = "_tests_.py"
# What a cell did: the statements that failed, the questions that it had otter check, and the names that it assigned.
_CELL_SHAPE = (answers.STEPPED_OVER_SHAPE, [str], [str])
# otter installs these for every assignment, so its students rely on them.
_OTTERS_LIBRARIES = ("datascience", "ipywidgets", "matplotlib", "numpy", "pandas", "scipy", "seaborn", "sklearn")
_NO_MODULE = re.compile(r"ModuleNotFoundError: No module named '(\w+)")


def run_tests(scenario: Scenario, request: RunGraderTests) -> NoReturn:
    _Session(scenario, request).run()


class _Session:
    def __init__(self, scenario: Scenario, request: RunGraderTests) -> None:
        self._host = scenario.host
        self._request = request
        self._item = scenario.item
        self._path = scenario.graded_file
        self._assignment = listing.read(scenario.item, request["files"]["sources"])
        statements = listing.statements_of_tests(self._assignment)
        self._trusted = TrustedNames(
            self._assignment, statements, [*scenario.item["files"], *request["files"]["given"]]
        )

        places = Places(scenario.bundle.folder, scenario.folder)
        self._course = Course(places, scenario.item, scenario.subject["sources"])
        source = TeacherSource(places, _FILE_NAME, ast.unparse(ast.Module(statements, [])).encode())
        file = SuiteFile(places, _FILE_NAME, self._course.students, source)
        copies = scenario.item["grader_tests"].get("copies", ())
        texts = {path: request["files"]["sources"][path]["text"] for path in copies}
        self._unknown_names = UnknownNames(self._assignment, texts, file, self._trusted)
        self._channel = Channel(self._host, request["answer_bytes"], self._end, self._start_timing)
        self._connection = TeacherConnection(scenario, self._course, self._channel, self._end)
        self._connection.keeps_numpy_scalars = True
        self._importer = RemoteImporter(file, scenario, self._connection)
        self._verdicts = Verdicts(scenario, self._importer, self._connection)
        self._passed: dict[str, bool] = dict.fromkeys(request["stopped"], False)
        """Each test that has had its turn."""
        self._missing_library: str | None = None

    def _start_timing(self) -> None:
        self._host.start_timing("suite_test", "the test itself", after_student=self._channel.used)

    def _end(self, failure: Failure) -> NoReturn:
        """Ends the running test wherever it has got to, and the session with it."""
        self._host.fail(failure)
        self._host.wait_to_be_ended()

    def run(self) -> NoReturn:
        self._start_timing()
        file_hooks.enter(self._course)
        self._course.is_collecting = False
        self._importer.install()
        self._connection.state.reseed(crc32(self._item["name"].encode()))
        if self._assignment.in_notebook:
            self._run_notebook()
        else:
            for test in self._assignment.tests:
                if test.name in self._request["wanted"] and test.name not in self._passed:
                    self._run_test(test, StudentScope(self._importer, self._trusted))
        self._host.reply(None)
        self._host.wait_to_be_ended()

    # Notebooks.

    def _run_notebook(self) -> None:
        self._notebook = self._importer.new_main_module(self._path)
        self._scope = StudentScope(self._importer, self._trusted, self._notebook)
        labels = self._connection.request("open_notebook", self._path)
        if type(labels) is not list or not all(type(label) is str for label in labels):
            self._end(answers.misfit())
        grader = self._item["grader_tests"]["grader"]
        order.run_notebook(self._assignment, grader, labels, self._run_cell, self._run_question)

    def _run_cell(self, cell: int | str) -> list[str]:
        """Runs the student's cell with this index, or this code. Returns the questions that it had otter check."""
        self._start_timing()
        if self._assignment.seed is not None:
            self._connection.state.reseed(self._assignment.seed)
        with self._importer.loading(self._path):
            done = self._connection.request(
                "run_cell", self._notebook, self._path, cell, self._assignment.code_before_cells
            )
        if not answers.has_shape(done, _CELL_SHAPE):
            self._end(answers.misfit())
        failures, questions, assigned = done
        answers.note_stepped_over(self._host, failures)
        for library in filter(None, (_NO_MODULE.match(failure[3]) for failure in failures)):
            if not self._trusted.has_copy and library[1] in _OTTERS_LIBRARIES and not is_installed(library[1]):
                self._missing_library = library[1]
        self._scope.after_cell(assigned)
        return list(questions)

    def _run_question(self, question: str) -> None:
        runs_hidden = self._request["runs_hidden"]
        for test in self._assignment.tests:
            if test.question != question or test.name in self._request["stopped"]:
                continue
            if runs_hidden or not test.hidden:
                self._run_test(test, self._scope)
            elif test.visible_part:
                self._run_test(test, self._scope, only_visible_part=True)

    # One test.

    def _run_test(self, test: Test, scope: StudentScope, only_visible_part: bool = False) -> None:
        self._host.test_started(test.name)
        self._start_timing()
        self._connection.operators.begin_test(is_trusted=False)
        self._importer.failed = None
        scope.shown = ""
        try:
            self._adopt_print_options()
            if only_visible_part:
                scope.execute(parse(test.visible_part))
            failure = None if only_visible_part else self._try(test, scope)
        except BaseException as error:
            failure = self._failure_of(error)
            if scope.shown:
                failure.detail["call"] = cut(scope.shown)
        if failure and self._missing_library:
            remedy = "install it, or choose another interpreter with --python"
            failure = Failure("mistake", "suite_test", f"the notebook imports {self._missing_library}: {remedy}")
        if not self._connection.is_at_rest():
            self._end(
                failure
                or Failure("raised", "suite_test", "a call of the student's code never ended", after_student=True)
            )
        if self._assignment.in_notebook:
            scope.end_test(
                self._course.sources.get(self._path, ""), may_share=not test.hidden or bool(test.visible_part)
            )
        self._passed[test.name] = failure is None
        if failure is None and test.on_success and not test.hidden:
            self._host.note(f"{test.name}: {test.on_success}")
        self._host.grader_test_ended(failure)

    def _adopt_print_options(self) -> None:
        if self._assignment.in_notebook:
            options = self._connection.request("print_options")
            for package, key in (("numpy", "precision"), ("pandas", "display.precision")):
                if type(options) is dict and key in options and is_installed(package):
                    __import__(package)
                    print_options.adopt(package, options)

    def _try(self, test: Test, scope: StudentScope) -> Failure | None:
        if test.run is None:
            if all(self._passed.get(name) for name in test.needs):
                return None
            return Failure(
                "said_no", "suite_test", "this question counts only if all its cases pass", after_student=True
            )
        if self._item["grader_tests"]["grader"] == "doctest":
            scope.import_all(self._path.removesuffix(".py").replace("/", "."))
        share = test.run(scope)
        if share is None:
            return None
        failure = Failure("said_no", "suite_test", f"the test gave {share:.0%} of its points", after_student=True)
        if share:
            failure.detail["share"] = share
        return failure

    def _failure_of(self, error: BaseException) -> Failure:
        is_own = not self._connection.is_students_error(error)
        if is_own and isinstance(error, Mismatch) and not self._importer.failed:
            return self._mismatch(error.expected.rstrip("\n"), error.actual.rstrip("\n"))
        if is_own and isinstance(error, BadScore):
            return Failure("mistake", "suite_test", str(error))
        if is_own and type(error) is NameError and not self._importer.failed:
            if self._unknown_names.is_teachers_mistake(error):
                message = f"the test uses {error.name}, which nothing else in the assignment defines or mentions"
                return Failure("mistake", "suite_test", message)
            return Failure("undefined", "suite_test", cut(str(error)), after_student=True)
        outcome = Outcome()
        outcome.add_error(error)
        failure = self._verdicts.failure_in(outcome)
        assert failure
        return failure

    def _mismatch(self, expected: str, actual: str) -> Failure:
        message = f"expected {cut(expected, 200) or 'nothing'}, got {cut(actual, 200) or 'nothing'}"
        if not_asked := self._connection.operators.method_not_asked:
            message += f"\n({not_asked} was not asked, because the other value is the test's)"
        failure = Failure("said_no", "suite_test", message, after_student=True)
        failure.detail.update({"expected": cut(expected) or "nothing", "actual": cut(actual) or "nothing"})
        return failure
