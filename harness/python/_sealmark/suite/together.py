"""Runs tests beside the student's code, in one process, as other graders do.

The host has put the teacher's files that they need in a folder inside the unit's. The student's code can read those
and forge any answer from here, so this is only for the tests that a spec names in `together`, for trying the
teacher's own solution, and for a student's own check.
"""

from __future__ import annotations

import json
import os
from collections.abc import Iterator
from importlib.machinery import ModuleSpec
from types import CodeType, ModuleType
from typing import Any

from .. import protocol
from ..judge.bundle import describe
from ..judge.show import cut
from ..runner import stdin
from ..runner.session import Session
from ..wire.layout import BUILTINS
from .teacher_side import gradescope, readings
from .teacher_side.course import Course
from .teacher_side.file_run import FileRun
from .teacher_side.importer import StudentImporter
from .teacher_side.outcome import Outcome
from .teacher_side.places import Places
from .teacher_side.suite_file import suite_file

__builtins__ = BUILTINS

_MAX_SHOWN_BYTES = 1 << 15
_encode = json.JSONEncoder().encode


class _LocalImporter(StudentImporter):
    """Loads the student's files as any other student side does."""

    session: Session

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        path = self.paths[module.__name__]
        if path is None:
            return
        is_reload = "__builtins__" in vars(module)
        vars(module).update(self.session.given)
        was_loading = stdin.source.loading
        stdin.source.loading = was_loading or not is_reload
        try:
            self.session.modules.execute(path, vars(module))
        finally:
            stdin.source.loading = was_loading
            stdin.source.settle()

    def get_code(self, name: str) -> CodeType:
        path = self.paths[name] or name
        with open(self.course.places.in_folder(path), "rb") as file:
            return compile(file.read().decode(), path, "exec", dont_inherit=True)


class TogetherSession(Session):
    def load_tests(self, description: str) -> tuple[bytes, bytes]:
        """Runs the test file's top level. `job/suite/together.rs` describes the request and the answers."""
        request = json.loads(description)
        self.guard.allows_any_library = True
        self.forget_module()
        self._places = Places(request["bundle"], self.modules.folder.removesuffix("/"))
        course = Course(self._places, request["item"], {})
        importer = _LocalImporter(suite_file(self._places, request["file"], course.students), request["item"], course)
        importer.session = self
        importer.search.finds_every_file = True
        self._test_path = importer.file.source.path
        self._file_run = FileRun(importer)
        if outcome := self._file_run.load():
            return self._answer(outcome)
        self._outcomes: Iterator[Outcome] = self._file_run.outcomes(request["tests"])
        return protocol.DONE, b""

    def next_test(self) -> tuple[bytes, bytes]:
        return self._answer(next(self._outcomes))

    def _answer(self, outcome: Outcome) -> tuple[bytes, bytes]:
        for descriptor, text in enumerate(self._file_run.printed(), start=1):
            os.write(descriptor, text.encode(errors="backslashreplace")[:_MAX_SHOWN_BYTES])
        return protocol.VALUE, _encode(self._end_of(outcome)).encode()

    def _end_of(self, outcome: Outcome) -> object:
        share = readings.partial_credit(outcome)
        if outcome.errors:
            error, subtest = outcome.errors[0]
            text = readings.text_of(error) if readings.says_no(error) else describe(error)
            message = gradescope.label_of(outcome.labelled, "hide_errors")
            call = "" if message else readings.last_line(error, self._test_path)
            message = self._places.shorten(str(message or f"{subtest} {text}".strip() or "an assertion failed"))
            return _failed(message, call, share)
        if outcome.skipped is not None:
            return {"skipped": _plain(outcome.skipped)}
        if share is not None and not share >= 1:
            return _failed(f"the test gave {share:.0%} of its points", "", share)
        return "passed" if outcome.passed else _failed("the test runner gave no result", "", None)


def _failed(message: str, call: str, share: float | None) -> dict[str, Any]:
    return {
        "failed": {"message": _plain(message), "call": _plain(call), "share": share if share and share > 0 else None}
    }


def _plain(text: str) -> str:
    return cut(text.encode(errors="backslashreplace").decode())
