"""Runs some of one file's tests against one student, in order, and reports how each ended."""

from __future__ import annotations

import math
from binascii import crc32
from typing import NoReturn

from ...judge.failure import Failure
from ...judge.host import TestEnd, as_reported
from ...judge.requests import RunTests
from ...judge.scenario import Scenario
from ...judge.show import cut
from ...wire.layout import BUILTINS
from . import gradescope
from .channel import Channel
from .connection import TeacherConnection
from .course import Course
from .file_run import FileRun
from .outcome import Outcome
from .places import Places
from .remote_importer import RemoteImporter
from .suite_file import suite_file
from .verdicts import Verdicts

__builtins__ = BUILTINS


def run_tests(scenario: Scenario, request: RunTests) -> NoReturn:
    _Session(scenario, request).run()


class _Session:
    def __init__(self, scenario: Scenario, request: RunTests) -> None:
        self._host = scenario.host
        self._tests = request["tests"]
        places = Places(scenario.bundle.folder, scenario.folder)
        self._course = Course(places, scenario.item, scenario.subject["sources"])
        self._course.keeps_data_pristine = all(test["pristine_data"] for test in self._tests)
        self._is_trial = scenario.subject["purpose"] == "reference"
        if self._is_trial:
            self._course.notice_every_change()
        self._file = suite_file(places, request["file"], self._course.students)
        self._channel = Channel(self._host, request["answer_bytes"], self._end, self._start_timing)
        self._connection = TeacherConnection(scenario, self._course, self._channel, self._end)
        self._connection.operators.is_trusted = self._is_trial or all(test["trust_eq"] for test in self._tests)
        self._connection.state.reseed(crc32(self._file.name.encode()))
        importer = RemoteImporter(self._file, scenario, self._connection)
        self._run = FileRun(importer)
        self._verdicts = Verdicts(scenario, importer, self._connection)

    def _start_timing(self) -> None:
        self._host.start_timing("suite_test", "the test itself", after_student=self._channel.used)

    def run(self) -> NoReturn:
        self._start_timing()
        outcome_of_all = self._run.load()
        if outcome_of_all and (failure := self._verdicts.failure_in(outcome_of_all)):
            self._end(failure)
        self._host.file_loaded()

        outcomes = self._run.outcomes([test["id"] for test in self._tests])
        for test in self._tests:
            self._course.keeps_data_pristine = test["pristine_data"]
            self._connection.operators.begin_test(is_trusted=self._is_trial or test["trust_eq"])
            # A test then meets the same inputs alone as after the others. A file that seeds has its own plan.
            if "seed" not in self._file.identifiers:
                self._connection.state.reseed(crc32(test["id"].encode()))
            self._start_timing()
            self._host.test_ended(self._end_of(outcome_of_all or next(outcomes)))
            if not self._connection.is_at_rest():
                break
        self._host.reply(None)
        self._host.wait_to_be_ended()

    def _end_of(self, outcome: Outcome) -> TestEnd:
        # An alarm or a thread of the test's has left a call half done, so nothing more may be asked.
        if not self._connection.is_at_rest():
            self._connection.busy = True
        failure = self._verdicts.failure_in(outcome)
        values = gradescope.leaderboard_values
        return {
            "failure": as_reported(failure) if failure else None,
            "skipped": None if outcome.skipped is None else cut(self._course.places.shorten(outcome.skipped), 500),
            "leaderboard_value": _plain_value(values[-1]) if values else None,
            "needed_trust": self._connection.operators.needed_trust,
            "changed_data": self._course.changed_data,
        }

    def _end(self, failure: Failure) -> NoReturn:
        """Ends the running test wherever it has got to, and the session with it."""
        self._host.fail(failure)
        self._host.wait_to_be_ended()


def _plain_value(value: object) -> float | str | None:
    if type(value) is str:
        return cut(value, 200)
    if type(value) is int and abs(value) < 1 << 63:
        return value
    return value if type(value) is float and math.isfinite(value) else None
