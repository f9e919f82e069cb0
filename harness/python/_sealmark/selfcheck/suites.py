"""Runs one file's tests in order, and a failed one again alone, as `harness/src/worker/test_file.rs` does."""

from __future__ import annotations

import contextlib
import json
import re
import shutil
from collections.abc import Sequence
from importlib.util import find_spec

from .. import protocol
from ..judge.failure import Failure
from ..paths import with_slashes
from .calls import LEAST_LOAD_SECONDS
from .contents import SOLUTION_SKIPS, PlanUnit
from .job import Job
from .result import Result, read_failure
from .unit import RunningUnit, request, show_output

_COURSE_FOLDER = ".course"
# What a test's own code may add to the student's time.
_TEST_SECONDS = 1.0
_FRAMEWORK_SECONDS = 10.0
# A test that is run again would only take as long again.
_NOT_TRIED_ALONE = ("timeout", "output", "memory")


def file_of(test: PlanUnit) -> str:
    return str(test["kind"]["test"]["file"])


def run(job: Job, tests: Sequence[PlanUnit]) -> list[Result]:
    results: list[Result] = []
    while pending := tests[len(results) :]:
        session, has_loaded = _run_session(job, pending)
        for position, (test, result) in enumerate(zip(pending, session, strict=False)):
            if has_loaded and position and result.has_failed and result.cause not in _NOT_TRIED_ALONE:
                (alone,), _ = _run_session(job, [test])
                result = result if alone.has_failed else alone
            results.append(_judge_skip(job, test, result))
    return results


def _run_session(job: Job, tests: Sequence[PlanUnit]) -> tuple[list[Result], bool]:
    """The results of as many as one process runs, and whether the file's top level ran."""
    with RunningUnit(job, tests[0]) as unit:
        try:
            answer = _load(unit, tests)
        except Failure as failure:
            return [job.result(test, test["cases"][0], failure) for test in tests], False
        if answer != protocol.DONE:
            return [_read_end(unit, test, answer) for test in tests], False
        results = []
        for test in tests:
            seconds = test.get("settings", {}).get("timeout", job.item["timeout"]) + _TEST_SECONDS
            try:
                results.append(_read_end(unit, test, unit.ask_student(request("next_test"), seconds)))
            except Failure as failure:
                results.append(job.result(test, test["cases"][0], failure))
            show_output(results[-1], *unit.take_output())
            if unit.has_lost_a_side:
                break
        return results, True


def _load(unit: RunningUnit, tests: Sequence[PlanUnit]) -> bytes:
    job = unit.job
    file = file_of(tests[0])
    bundle = unit.folder / _COURSE_FOLDER / job.bundle.name
    shutil.copytree(job.bundle, bundle)
    if missing := [name for name in job.part["libraries"] if not find_spec(name)]:
        raise Failure("mistake", "suite_test", f"the tests need {missing[0]}: install it, and check again")
    unit.start_student_side("suite", file)
    description = {
        "bundle": with_slashes(str(bundle)),
        "item": job.item,
        "file": file,
        "tests": [test["kind"]["test"]["id"] for test in tests],
        "sources": [path for path in job.submission.sources if not (bundle / path).exists()],
        "seeds_itself": bool(re.search(r"\bseed\b", (bundle / file).read_text(encoding="utf-8"))),
    }
    seconds = max(job.item["timeout"], LEAST_LOAD_SECONDS) + _FRAMEWORK_SECONDS
    return unit.ask_student(request("load_tests", description=json.dumps(description)), seconds, file)


def _read_end(unit: RunningUnit, test: PlanUnit, answer: bytes) -> Result:
    (case,) = test["cases"]
    if not answer.startswith(protocol.VALUE):
        try:
            unit.expect_done("bookkeeping", answer)
        except Failure as failure:
            return unit.job.result(test, case, failure)
    end = json.loads(answer[1:])
    if isinstance(end, dict):
        return unit.job.result(test, case, read_failure(end))
    if end == "passed":
        return Result(case, kind="test")
    return Result(case, "skipped", {"message": end[1]}, kind="test")


def _judge_skip(job: Job, test: PlanUnit, result: Result) -> Result:
    """A skip counts only if the teacher makes it for everyone, as in `harness/src/job/suite/stand_in.rs`."""
    if result.cause != "skipped" or test.get(SOLUTION_SKIPS):
        return result
    if all(_skips(job, test, against) for against in ("true_placeholders", "false_placeholders")):
        return result
    message = f"the test was skipped because of this submission, and so has failed: {result.detail['message']}"
    return job.result(test, result.case, Failure("said_no", "suite_test", message))


def _skips(job: Job, test: PlanUnit, against: str) -> bool:
    with RunningUnit(job, test) as unit, contextlib.suppress(Failure):
        unit.start_teacher_code("suite_teacher")
        place = {"file": file_of(test), "test": test["kind"]["test"]["id"]}
        return "skipped" in unit.ask_judge("skip_reason", _FRAMEWORK_SECONDS, against=against, **place)
    return False
