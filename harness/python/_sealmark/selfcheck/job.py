"""One item, with the student's files for it: what its units share."""

from __future__ import annotations

import re
import shutil
import tempfile
from pathlib import Path
from typing import Any

from .. import analysis
from ..judge.failure import Failure, StackEntry
from ..judge.requests import SyntaxProblem
from .contents import GIVEN, Part, PlanItem, PlanUnit, kind_of
from .process import Side
from .result import Result, cause_of
from .submission import Submission, place_of

_MAX_NOTES = 12
_MISSING = ("is not defined", "has no attribute", "cannot import name")


class Job:
    def __init__(self, runtime: Path, part: Part, submission: Submission) -> None:
        self.runtime = runtime
        """Where check.pyz has been unpacked."""
        self.part = part
        self.item: PlanItem = {**part["item"], "files": submission.graded}
        self.graded_file: str = self.item["files"][0]
        self.bundle = runtime / part["bundle"]
        self.submission = submission
        self.notes = list(submission.notes)
        self.stopped_statements: list[tuple[str, int, str]] = []
        """Those of a notebook's that have passed a limit, and are not run again."""
        self.resident_judge: Side | None = None
        """It serves the units that run no teacher code."""
        self._unset_names: dict[str, str] = {}
        self._folders: list[Path] = []

        self.imports: list[str] = []
        self.bytecode: dict[str, bytes] = {}
        self.syntax_errors: list[SyntaxProblem] = []
        self._broken_rules: list[SyntaxProblem] = []
        if "commands" not in self.item:
            self._analyse()

    def _analyse(self) -> None:
        for event in analysis.read(self.submission.texts(), self.item["files"], self.item.get("rules")):
            if event[0] == "import":
                self.imports.append(event[1])
            elif event[0] == "code":
                self.bytecode[event[1]] = event[2]
            else:
                problems = self.syntax_errors if event[0] == "syntax" else self._broken_rules
                problems.append({"path": event[1], "line": event[2], "message": event[3]})

    def new_folder(self) -> Path:
        """A unit's folder, filled as in `harness/src/job/submission.rs`."""
        self._remove_folders()
        folder = Path(tempfile.mkdtemp(dir=self.runtime.parent)) / "unit"
        folder.mkdir()
        self._folders.append(folder.parent)
        outputs = {path for unit in self.part["units"] for case in unit["cases"] for path in _expected_files(case)}
        always_own = (*self.item["files"], *self.item.get("starter_files", ()))
        for name in self.part["given"]:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(self.runtime / GIVEN / name, folder / name)
        for name, content in self.submission.files.items():
            if name in always_own or not (name in outputs or (folder / name).exists()):
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                (folder / name).write_bytes(content)
        return folder

    def _remove_folders(self) -> None:
        while self._folders:
            shutil.rmtree(self._folders.pop(), ignore_errors=True)

    def end(self) -> None:
        if self.resident_judge:
            self.resident_judge.end()
        self._remove_folders()

    def note(self, text: str, at: StackEntry | None = None, unset_names: list[str] | None = None) -> None:
        note = self.submission.name_notebooks(text + place_of(self.submission.trace([at] if at else [])))
        if note not in self.notes and len(self.notes) < _MAX_NOTES:
            self.notes.append(note)
        for name in unset_names or ():
            self._unset_names.setdefault(name, note)

    def syntax_failure(self, path: str) -> Failure | None:
        """The failure of any case that needs this file, if it does not compile."""
        for problem in self.syntax_errors:
            if problem["path"] == path:
                stack = [(path, problem["line"], "<module>", 0)]
                return Failure("syntax_error", "submission", problem["message"], stack=stack, locate=True)
        return None

    def result(self, unit: PlanUnit, case: dict[str, Any], failure: Failure | None) -> Result:
        if failure is None:
            return Result(case, kind=kind_of(unit))
        if failure.event == "syntax_error" and failure.stack:
            failure = self.syntax_failure(failure.stack[-1][0]) or failure
        trace = self.submission.trace(failure.stack)
        message = failure.detail["message"] + (place_of(trace) if failure.locate else "")
        message = self.submission.name_notebooks(message) + self._why_unset(failure, message)
        cause = cause_of(failure.event, failure.origin, failure.after_student)
        return Result(case, cause, {**failure.detail, "message": message}, trace, kind=kind_of(unit))

    def _why_unset(self, failure: Failure, message: str) -> str:
        """Points a case that fails for want of a name to the statement that was to define it."""
        names = message.split()[-1:] if failure.event == "undefined" else []
        if "'" in message and any(words in message for words in _MISSING):
            names = re.findall(r"'([^']*)'", message)
        for name in names:
            if name in self._unset_names:
                return f". {name} was not set, because {self._unset_names[name]}"
        return ""

    def judge_rules(self, unit: PlanUnit) -> Result:
        (case,) = unit["cases"]
        for path in self.item["files"]:
            if failure := self.syntax_failure(path):
                return self.result(unit, case, failure)
        result = Result(case, kind="rules")
        messages = []
        for problem in self._broken_rules:
            trace = self.submission.trace([(problem["path"], problem["line"], "<module>", 0)])
            messages.append(problem["message"] + place_of(trace))
            result.trace += trace
        if messages:
            result.cause = "rule"
            result.detail["message"] = "; ".join(messages)
        return result


def _expected_files(case: dict[str, Any]) -> list[str]:
    """What an earlier run has left would pass for the call's own work."""
    return list(case.get("expect", {}).get("files", ()))
