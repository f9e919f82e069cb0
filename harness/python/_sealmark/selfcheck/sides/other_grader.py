"""The student side for otter's, nbgrader's, ok's and doctest's tests, which run beside the student's code."""

from __future__ import annotations

import json
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ... import graders, protocol, wire
from ...graders import order
from ...graders.assignment import TeacherFiles, Test
from ...graders.scope import Mismatch, Scope
from ...judge.failure import Failure
from ...judge.host import as_reported
from ...judge.show import cut
from ...runner import link, stdin
from ...runner.session import Session
from ...suite.student_side.notebook_cells import NotebookCells
from .. import notebook
from . import clock
from .failures import failure_of
from .serving import serve

# None of these is yet the answer. The side waits for any request to go on.
TEST_STARTED = b"T"
"""Its name."""
TEST_ENDED = b"R"
"""Its failure or null, as JSON."""
CELL_ENDED = b"C"
"""The statements that failed, in the transfer encoding."""


class _LoadingScope(Scope):
    """Imports the student's file as tolerantly as real grading does."""

    def fresh(self) -> Scope:
        return _LoadingScope({"__name__": "__main__"})

    def import_all(self, module: str) -> None:
        stdin.source.loading = True
        try:
            super().import_all(module)
        finally:
            stdin.source.loading = False


class _Session(Session):
    def run_tests(
        self, bundle: str, tests: dict[str, Any], sources: list[str], lost: Sequence[str]
    ) -> tuple[bytes, bytes]:
        """`lost` are the tests that ended an earlier process."""
        self._grader = tests["grader"]
        self._assignment = graders.read(self._grader, teacher_files(Path(bundle), tests))
        self._sources = sources
        self._passed = dict.fromkeys(lost, False)
        self._lost = lost
        self.forget_module()
        if self._assignment.in_notebook:
            self._run_notebook()
        else:
            for test in self._assignment.tests:
                self._run_test(test, _LoadingScope({"__name__": "__main__"}))
        return protocol.DONE, b""

    def _run_notebook(self) -> None:
        self.modules.announce = link.announce_statement
        module = sys.modules["__main__"] = self.modules.new("__main__", self.path)
        scope = _LoadingScope(vars(module))
        cells = NotebookCells(self.modules)

        def run_cell(cell: int | str) -> list[str]:
            failed, checked, _ = cells.run(module, self.path, cell, self._assignment.code_before_cells)
            _tell(CELL_ENDED, wire.encode(failed))
            return checked

        def run_question(question: str) -> None:
            for test in self._assignment.tests:
                if test.question == question:
                    self._run_test(test, scope)

        order.run_notebook(self._assignment, self._grader, cells.open(self.path), run_cell, run_question)

    def _run_test(self, test: Test, scope: Scope) -> None:
        if test.name in self._lost:
            return
        _tell(TEST_STARTED, test.name.encode())
        scope.shown = ""
        try:
            failure = self._try(test, scope)
        except BaseException as error:
            failure = self._failure_of(error)
            if scope.shown:
                failure.detail["call"] = cut(scope.shown)
        stdin.source.settle()
        self._passed[test.name] = failure is None
        _tell(TEST_ENDED, json.dumps(failure and as_reported(failure)).encode())

    def _try(self, test: Test, scope: Scope) -> Failure | None:
        if test.run is None:
            has_passed = all(self._passed.get(name) for name in test.needs)
            return None if has_passed else _said_no("this question counts only if all its cases pass")
        if self._grader == "doctest":
            scope.import_all(self.path.removesuffix(".py").replace("/", "."))
        share = test.run(scope)
        if share is None:
            return None
        failure = _said_no(f"the test gave {share:.0%} of its points")
        failure.detail["share"] = share
        return failure

    def _failure_of(self, error: BaseException) -> Failure:
        if not isinstance(error, Mismatch):
            return failure_of(error, self.modules.folder, self._sources)
        expected = error.expected.rstrip("\n") or "nothing"
        actual = error.actual.rstrip("\n") or "nothing"
        failure = _said_no(f"expected {cut(expected, 200)}, got {cut(actual, 200)}")
        failure.detail.update({"expected": cut(expected), "actual": cut(actual)})
        return failure


def teacher_files(bundle: Path, tests: dict[str, Any]) -> TeacherFiles:
    def text(path: str) -> str:
        return (bundle / path).read_text(encoding="utf-8")

    def code(path: str) -> str:
        return notebook.read(text(path), path, path).text if path.endswith(".ipynb") else text(path)

    return TeacherFiles(tests["tests"], tests.get("copies", ()), tests.get("settings"), text, code)


def _said_no(message: str) -> Failure:
    return Failure("said_no", "suite_test", message)


def _tell(kind: bytes, payload: bytes) -> None:
    link.send(kind, payload)
    link.receive()


def main(own_folder: str) -> None:
    clock.start(own_folder)
    serve(_Session)
