"""Runs the cases of a whole program, as `harness/src/job/program.rs` does."""

from __future__ import annotations

import shlex
import shutil
import subprocess
import time
from pathlib import Path
from typing import Any

from .. import protocol
from ..judge.failure import Failure
from ..judge.host import to_base64
from ..judge.requests import Ending
from ..judge.show import cut
from . import builds
from .calls import not_run
from .contents import PlanUnit
from .job import Job
from .process import OUTPUT_BYTES, POLL_SECONDS, Stopped, as_printed, crash_of, wall_seconds
from .result import TEXT_CHARS, Result
from .sides.student import WAITING
from .unit import RunningUnit, request, show_output

_JAVA_EXCEPTION = 'Exception in thread "main" '
_ENDS_THE_UNIT = ("timeout", "output", "killed")
# An answer may have 64 MiB.
_MAX_OUTPUT_BYTES = OUTPUT_BYTES + (64 << 20)


class Programs:
    """A job's programs. One in another language than Python is built once."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self._built: Path | None = None
        self._command: list[str] = []
        self._build_failure: Failure | None = None

    def run(self, spec: PlanUnit) -> list[Result]:
        folder = self._new_folder()
        results = []
        for position, case in enumerate(spec["cases"]):
            with RunningUnit(self._job, spec, folder) as unit:
                results.append(_Case(unit, position, case, self._command).run(self._build_failure))
            if results[-1].cause in _ENDS_THE_UNIT:
                break
        return results + not_run(spec, len(results))

    def _new_folder(self) -> Path:
        folder = self._job.new_folder()
        if self._built:
            shutil.copytree(self._built, folder, dirs_exist_ok=True)
        elif "commands" in self._job.item and not self._build_failure:
            try:
                self._command = builds.build(self._job, folder)
                self._built = shutil.copytree(folder, self._job.bundle.parent / "built")
            except Failure as failure:
                self._build_failure = failure
        return folder


class _Case:
    def __init__(self, unit: RunningUnit, position: int, case: dict[str, Any], command: list[str]) -> None:
        self._unit = unit
        self._position = position
        self._case = case
        self._call = case["call"]
        self._arguments: list[str] = self._call.get("args", [])
        self._command = command
        self._is_typed = "dialogue" in self._call or "ignore_prompts" in self._call
        self._input = self._read(self._call.get("stdin_file")) or self._call.get("stdin", "").encode()
        self._outputs: list[bytes] = []
        """What was printed before each typed line, and after the last."""
        self._transcript = ""
        self._stderr = b""

    def _read(self, file: dict[str, Any] | None) -> bytes | None:
        return (self._unit.job.bundle / str(file["path"])).read_bytes() if file else None

    def run(self, failure: Failure | None) -> Result:
        if failure is None:
            try:
                self._judge(self._run_built() if self._command else self._run_python())
            except Failure as raised:
                failure = raised
        result = self._unit.job.result(self._unit.spec, self._case, failure)
        if isinstance(failure, builds.BuildFailure):
            result.detail["stderr"] = failure.said
        elif failure:
            self._describe(result)
        return result

    def _describe(self, result: Result) -> None:
        arguments = f" with the arguments {shlex.join(self._arguments)}" if self._arguments else ""
        result.detail["call"] = f"run the program{arguments}"
        if self._is_typed:
            result.detail["transcript"] = cut(self._transcript, TEXT_CHARS)
        elif self._input:
            result.detail["stdin"] = cut(self._input.decode(errors="backslashreplace"), TEXT_CHARS)
        show_output(result, b"" if self._is_typed else b"".join(self._outputs), self._stderr)

    def _judge(self, ending: Ending) -> None:
        if self._unit.spec.get("teacher_code"):
            self._unit.start_teacher_code()
        expected = self._read(self._case.get("expect", {}).get("stdout_file"))
        self._unit.ask_judge(
            "judge_program",
            step=self._position,
            outputs=list(map(to_base64, self._outputs)),
            stderr=to_base64(self._stderr),
            ending=ending,
            expected_stdout=None if expected is None else to_base64(expected),
            stdin=to_base64(self._input) if "stdin_file" in self._call else None,
        )

    def _run_python(self) -> Ending:
        job = self._unit.job
        if failure := job.syntax_failure(job.graded_file):
            raise failure
        self._unit.start_student_side("student", self._unit.spec["name"])
        text = self._input.decode(errors="replace")
        answer = self._ask(request("play", args=self._arguments, text=None if self._is_typed else text))
        turns = [turn for turn in self._call.get("dialogue", ()) if turn["kind"] in ("send", "end_input")]
        lines = [turn.get("line") for turn in turns] if "dialogue" in self._call else [*text.splitlines(), None]
        for line in lines:
            if answer != WAITING:
                break
            self._transcript += f"{'(end of input)' if line is None else line}\n"
            answer = self._ask(request("type", line=line))
        if answer == WAITING:
            return "waiting"
        return {"exited": answer[1]} if answer.startswith(protocol.EXITED) else {"answer": to_base64(answer)}

    def _ask(self, message: bytes) -> bytes:
        try:
            return self._unit.ask_student(message, self._call["timeout"])
        finally:
            stdout, stderr = self._unit.take_output()
            self._outputs.append(stdout)
            self._transcript += stdout.decode(errors="backslashreplace")
            self._stderr += stderr

    def _run_built(self) -> Ending:
        folder = self._unit.folder
        streams = [folder.parent / name for name in ("stdin", "stdout", "stderr")]
        streams[0].write_bytes(self._input)
        # Windows looks for a program in its parent's working folder.
        command = [str(folder / self._command[0]), *self._command[1:], *self._arguments]
        try:
            with open(streams[0], "rb") as stdin, open(streams[1], "wb") as stdout, open(streams[2], "wb") as stderr:
                process = subprocess.Popen(command, stdin=stdin, stdout=stdout, stderr=stderr, cwd=folder)
        except OSError as error:
            raise Failure("mistake", "submission", f"cannot start {self._command[0]}: {error.strerror}") from None
        try:
            status = self._wait(process, streams[1:])
        except Stopped as stopped:
            raise Failure(stopped.event, "student_call", stopped.message) from None
        finally:
            process.kill()
            process.wait()
            self._outputs.append(_start_of(streams[1]))
            self._stderr = _start_of(streams[2])

        if message := crash_of(status):
            raise Failure("signalled", "student_call", message)
        _, _, exception = self._stderr.decode(errors="replace").rpartition(_JAVA_EXCEPTION)
        if status and _JAVA_EXCEPTION.encode() in self._stderr and "status" not in self._case.get("expect", {}):
            summary = exception.partition("\n")[0].removeprefix("java.lang.").removeprefix("java.util.")
            raise Failure("raised", "student_call", summary)
        return {"exited": status}

    def _wait(self, process: subprocess.Popen[bytes], outputs: list[Path]) -> int:
        """Another process's CPU time cannot be read everywhere, so this goes by the wall clock."""
        seconds = wall_seconds(self._call["timeout"])
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            try:
                return process.wait(POLL_SECONDS)
            except subprocess.TimeoutExpired:
                if sum(path.stat().st_size for path in outputs) > _MAX_OUTPUT_BYTES:
                    raise Stopped.by_printing() from None
        raise Stopped("timeout", f"was still running after {seconds:g} s")


def _start_of(path: Path) -> bytes:
    with open(path, "rb") as file:
        return as_printed(file.read(_MAX_OUTPUT_BYTES))
