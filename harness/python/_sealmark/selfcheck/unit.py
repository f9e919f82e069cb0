"""A unit while it runs: its folder and its two sides, as in `harness/src/job/unit.rs`."""

from __future__ import annotations

import json
import marshal
import subprocess
import sys
from binascii import crc32
from pathlib import Path
from typing import Any

from .. import protocol
from ..judge.failure import Failure, Origin
from ..judge.host import from_base64, to_base64
from ..judge.show import cut
from ..paths import with_slashes
from .contents import PlanUnit
from .job import Job
from .process import Side, Stopped, environment
from .result import TEXT_CHARS, Result, read_failure

# In CPU seconds, as in `harness/src/context/limits.rs`.
IMPORT_SECONDS = 30.0
TEACHER_CODE_SECONDS = 10.0
_JUDGE_SECONDS = 150.0
_SCRIPT_WALL_SECONDS = 30
_MAX_STOPPED_STATEMENTS = 10
_ANSWER_BYTES = 256 << 20
_DEEP_RECURSION = 20
GO_ON = marshal.dumps(("go_on", {}))


class StatementStopped(Exception):
    """A notebook's statement has passed a limit. The unit is to start again, and will leave it out."""


def request(name: str, **fields: object) -> bytes:
    return marshal.dumps((name, fields))


class RunningUnit:
    def __init__(self, job: Job, spec: PlanUnit, folder: Path | None = None) -> None:
        self.job = job
        self.spec = spec
        self.folder = folder or job.new_folder()
        self.activity: Origin = "student_call"
        """What the student side is doing, or did last."""
        self._student: Side | None = None
        self._judge: Side | None = None
        self._has_told_subject = False
        self._own_judge: Side | None = None

    def __enter__(self) -> RunningUnit:
        return self

    def __exit__(self, *error: object) -> None:
        for side in (self._student, self._own_judge):
            if side:
                side.end()

    @property
    def has_lost_a_side(self) -> bool:
        return any(side and side.has_ended for side in (self._student, self._own_judge))

    # The student side.

    def start_student_side(self, entry: str, seed_name: str) -> None:
        """Starts it, and has it load all that is not the student's."""
        item = self.job.item
        idle_share = {"variables": None, "prelude": None}
        self._student = Side(entry, self.job.runtime, self.folder)
        self._student.output_bytes += len(json.dumps(self.spec))
        if "vars" in item or "prelude" in item:
            idle_share = self.ask_judge("compose_idle_share")
        settings = {
            "folder": with_slashes(str(self.folder)),
            "path": self.job.graded_file,
            "home": self.job.submission.home,
            "compiled": self.job.bytecode,
            "own": sorted({path.partition("/")[0].removesuffix(".py") for path in self._python_files()}),
            "allowed": [name.partition(".")[0] for name in item.get("allowed_imports", ())],
            "seed": crc32(f"{item['name']}/{seed_name}".encode()),
            "any_library": item.get("whole_course", False) or "grader_tests" in item,
            "strict_load": item.get("strict_load", False),
            "answer_bytes": _ANSWER_BYTES,
            "stopped": self.job.stopped_statements,
        }
        shares = {name: value and from_base64(value) for name, value in idle_share.items()}
        shared = [Path(path).stem for path in item.get("shared", ())]
        fields = {"libraries": self.job.imports, "shared": shared, **shares}
        answer = self.ask_student(request("prepare", settings=settings, idle_share=fields), IMPORT_SECONDS)
        self.expect_done("prepare", answer)
        self.take_output()

    def _python_files(self) -> list[str]:
        given = self.job.part["given"] if "grader_tests" in self.job.item else []
        return [*self.job.submission.sources, *(path for path in given if path.endswith(".py"))]

    def ask_student(self, message: bytes, seconds: float, loading: str = "") -> bytes:
        """Its answer, after any statements of a notebook. `loading` is the file whose top level runs, if one does."""
        assert self._student
        statement = None
        try:
            self._student.send(message)
            answer = self._student.receive(seconds)
            while answer.startswith(protocol.STATEMENT):
                line, _, path = answer[1:].decode().partition(" ")
                statement = (path, int(line))
                self._student.send(GO_ON)
                answer = self._student.receive(seconds)
            return answer
        except Stopped as stopped:
            if statement and len(self.job.stopped_statements) < _MAX_STOPPED_STATEMENTS:
                self.job.stopped_statements.append((*statement, stopped.message))
                raise StatementStopped from None
            raise self._failure_of(stopped, loading) from None

    def _failure_of(self, stopped: Stopped, loading: str) -> Failure:
        message = stopped.message
        if loading and stopped.event == "timeout":
            message = f"loading {loading} {message}"
        if any(line.repeats > _DEEP_RECURSION for line in self.job.submission.trace(stopped.stack)):
            message += ", deep in a recursion that may never end"
        return Failure(stopped.event, self.activity, message, stack=stopped.stack)

    def expect_done(self, errand: str, answer: bytes) -> None:
        if answer != protocol.DONE:
            self.ask_judge("explain", answered=errand, answer=to_base64(answer))

    def take_output(self) -> tuple[bytes, bytes]:
        return self._student.take_output() if self._student else (b"", b"")

    # The teacher side.

    def start_teacher_code(self, entry: str = "teacher") -> None:
        """Goes on with a fresh teacher side, which imports the teacher's modules."""
        self._judge = self._own_judge = Side(entry, self.job.runtime, self.job.runtime)
        self._has_told_subject = False
        self.ask_judge("load_modules", seconds=IMPORT_SECONDS)

    def ask_judge(self, kind: str, seconds: float = TEACHER_CODE_SECONDS, **fields: object) -> Any:
        """Sends a request, and serves the judge until it replies. `seconds` is for each piece of teacher code."""
        judge = self._open_judge()
        subject = None if self._has_told_subject else self._subject()
        self._has_told_subject = True
        judge.send(json.dumps({"subject": subject, "request": {"kind": kind, **fields}}).encode())
        running = None
        while True:
            try:
                message = json.loads(judge.receive(seconds if running else _JUDGE_SECONDS))
            except Stopped as stopped:
                raise _failure_of_teacher_side(stopped, running, judge) from None
            if message == "finished":
                running = None
            elif "reply" in message:
                return message["reply"]
            elif "failed" in message:
                raise read_failure(message["failed"])
            elif "running" in message:
                running = message["running"]
            elif "note" in message:
                self._take_note(message["note"])
            else:
                judge.send(json.dumps(self._run_errand(message)).encode())

    def _open_judge(self) -> Side:
        if self._judge and not self._judge.has_ended:
            return self._judge
        if not self.job.resident_judge or self.job.resident_judge.has_ended:
            self.job.resident_judge = Side("teacher", self.job.runtime, self.job.runtime)
        self._judge = self.job.resident_judge
        self._has_told_subject = False
        return self._judge

    def _subject(self) -> dict[str, object]:
        return {
            "bundle": with_slashes(str(self.job.bundle)),
            "folder": with_slashes(str(self.folder)),
            "item": self.job.item,
            "purpose": "grading",
            "unit": self.spec,
            "sources": self.job.submission.texts(),
            "syntax_errors": self.job.syntax_errors,
        }

    def _take_note(self, note: dict[str, Any]) -> None:
        at = note["at"] and (note["at"]["path"], note["at"]["line"], "<module>", 0)
        self.job.note(note["text"], at, note.get("unset_names"))

    def _run_errand(self, message: dict[str, Any]) -> object:
        if "script" in message:
            return self._run_script(**message["script"])
        try:
            return to_base64(self.ask_student(from_base64(message["fetch"]), self.job.item["timeout"]))
        except Failure:
            # It is still waiting for the value.
            self._open_judge().end()
            raise

    def _run_script(self, path: str, input: str) -> dict[str, object]:
        bundle = self.job.bundle
        command = [sys.executable, str(self.job.runtime / "checker_script.py"), str(bundle), str(bundle / path)]
        try:
            done = subprocess.run(
                command,
                input=input.encode(),
                capture_output=True,
                cwd=self.folder.parent,
                env=environment(),
                timeout=_SCRIPT_WALL_SECONDS,
            )
        except subprocess.TimeoutExpired:
            return {"failed": {"event": "timeout", "how": "took too long", "after_student": True}}
        printed = done.stdout.decode(errors="replace").strip()
        if done.returncode and not printed:
            complaint = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
            return {"failed": {"event": "raised", "how": f"raised {complaint}", "after_student": True}}
        try:
            json.loads(printed)
        except ValueError:
            printed = printed.rpartition("\n")[2]
        return {"printed": printed}


def _failure_of_teacher_side(stopped: Stopped, running: dict[str, Any] | None, judge: Side) -> Failure:
    if running is None:
        complaint = judge.take_output()[1].decode(errors="replace").strip().rpartition("\n")[2]
        return Failure("mistake", "teacher_bundle", f"check.pyz itself failed: {complaint or stopped.message}")
    message = f"{running['what']} {stopped.message}"
    failure = Failure(stopped.event, running["origin"], message, after_student=running["after_student"])
    failure.detail.update({**running["detail"], "message": message})  # type: ignore[typeddict-item]
    return failure


def show_output(result: Result, stdout: bytes, stderr: bytes) -> None:
    for key, content in (("stdout", stdout), ("stderr", stderr)):
        if content and result.has_failed:
            result.detail[key] = cut(content.decode(errors="backslashreplace"), TEXT_CHARS)
