"""Runs another grader's visible tests, as `harness/src/job/suite/other_grader.rs` does."""

from __future__ import annotations

import json
import shutil

from .. import protocol, wire
from ..judge import answers
from ..judge.failure import Failure
from .calls import LEAST_LOAD_SECONDS
from .contents import PlanUnit
from .job import Job
from .result import Result, read_failure
from .unit import GO_ON, RunningUnit, StatementStopped, request, show_output

# Those of `sides/other_grader.py`, which is too slow to import here.
_TEST_STARTED = b"T"
_TEST_ENDED = b"R"
_CELL_ENDED = b"C"
# A notebook's statement has this many times the time of a test.
_STATEMENT_BUDGETS = 3


def run(job: Job, spec: PlanUnit) -> list[Result]:
    progress = _Progress(job, spec)
    obstacle = Failure("mistake", "suite_test", "the test was never run")
    while True:
        try:
            with RunningUnit(job, spec) as unit:
                progress.attempt(unit)
            break
        except StatementStopped:
            continue
        except Failure as failure:
            if progress.running is None:
                obstacle = failure
                break
            # A test that ends the process costs only itself.
            progress.lost.append(progress.running)
            progress.finish(failure, b"", b"")
    return [progress.results.get(case["name"]) or job.result(spec, case, obstacle) for case in spec["cases"]]


class _Progress:
    def __init__(self, job: Job, spec: PlanUnit) -> None:
        self._job = job
        self._spec = spec
        self._cases = {case["name"]: case for case in spec["cases"]}
        self.results: dict[str, Result] = {}
        self.lost: list[str] = []
        self.running: str | None = None

    def attempt(self, unit: RunningUnit) -> None:
        job = self._job
        tests = job.item["grader_tests"]
        # A test may import a helper of the teacher's. The teacher's copies of the student's files stay out.
        for path in job.bundle.rglob("*"):
            place = unit.folder / path.relative_to(job.bundle)
            if path.is_file() and not place.exists():
                place.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(path, place)
        unit.start_student_side("other_grader", self._spec["name"])
        sources = list(job.submission.sources)
        message = request("run_tests", bundle=str(job.bundle), tests=tests, sources=sources, lost=self.lost)
        while True:
            seconds = max(job.item["timeout"], LEAST_LOAD_SECONDS) * (1 if self.running else _STATEMENT_BUDGETS)
            answer = unit.ask_student(message, seconds)
            message = GO_ON
            kind, payload = answer[:1], answer[1:]
            if kind == _TEST_STARTED:
                self.running = payload.decode()
                unit.take_output()
            elif kind == _TEST_ENDED:
                reported = json.loads(payload)
                self.finish(reported and read_failure(reported), *unit.take_output())
            elif kind == _CELL_ENDED:
                self._note_failed_statements(payload)
            elif answer == protocol.DONE:
                return
            else:
                unit.expect_done("bookkeeping", answer)

    def _note_failed_statements(self, payload: bytes) -> None:
        statements: list[answers.SteppedOver] = wire.decode(payload)  # type: ignore[assignment]
        for path, line, reason, error, unset_names in statements:
            self._job.note(answers.stepped_over_text(reason, error), (path, line, "<module>", 0), unset_names)

    def finish(self, failure: Failure | None, stdout: bytes, stderr: bytes) -> None:
        """What is left of a hidden test runs too, and is not reported."""
        if self.running is not None and self.running in self._cases:
            result = self.results[self.running] = self._job.result(self._spec, self._cases[self.running], failure)
            show_output(result, stdout, stderr)
        self.running = None
