"""The student side for a test file, whose tests run beside the student's code."""

from __future__ import annotations

import json
import random
from binascii import crc32

from ...judge.failure import Failure
from ...judge.host import as_reported
from ...judge.show import cut
from ...suite.teacher_side import file_hooks, gradescope, readings
from ...suite.teacher_side.outcome import Outcome
from ...suite.together import TogetherSession
from . import clock
from .failures import failure_of
from .serving import serve


class _Session(TogetherSession):
    def load_tests(self, description: str) -> tuple[bytes, bytes]:
        request = json.loads(description)
        self._sources: list[str] = request["sources"]
        self._ids = iter(request["tests"])
        self._is_seeded_by_tests: bool = request["seeds_itself"]
        self._has_loaded = False
        random.seed(crc32(request["file"].encode()))
        return super().load_tests(description)

    def next_test(self) -> tuple[bytes, bytes]:
        """Each test meets the random numbers that it will in real grading."""
        self._has_loaded = True
        seed = crc32(next(self._ids).encode())
        if not self._is_seeded_by_tests:
            random.seed(seed)
        return super().next_test()

    def _end_of(self, outcome: Outcome) -> object:
        failure = self._failure_in(outcome)
        if failure is None:
            return "passed" if outcome.skipped is None else ["skipped", cut(outcome.skipped, 500)]
        if (share := readings.partial_credit(outcome)) and share > 0:
            failure.detail["share"] = share
        return as_reported(failure)

    def _failure_in(self, outcome: Outcome) -> Failure | None:
        if not outcome.errors:
            end = super()._end_of(outcome)
            has_failed = isinstance(end, dict) and end.get("failed")
            return Failure("said_no", "suite_test", has_failed["message"]) if has_failed else None
        error, subtest = outcome.errors[0]
        failure = failure_of(error, self.modules.folder, self._sources)
        if failure.event == "raised" and not self._has_loaded:
            failure.after_student = False
        if message := gradescope.label_of(outcome.labelled, "hide_errors"):
            return Failure(failure.event, failure.origin, str(message), after_student=failure.after_student)
        failure.detail["message"] = self._places.shorten(f"{subtest} {failure.detail['message']}".lstrip())
        if failure.origin != "student_load" and (line := readings.last_line(error, self._test_path)):
            failure.detail["call"] = cut(line, 500)
        return failure


def main(own_folder: str) -> None:
    clock.start(own_folder)
    file_hooks.install()
    gradescope.install()
    serve(_Session)
