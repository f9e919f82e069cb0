"""Runs one test against one student, and gives its verdict."""

from __future__ import annotations

import binascii
import linecache
import os
import signal
import sys
import unittest
from os import _exit
from typing import Any, NoReturn

from ...judge import answers
from ...judge.bundle import describe
from ...judge.host import Json
from ...judge.show import cut
from ...judge.unit import Unit
from ...judge.verdict import Failure, Unready
from ...rpc import names
from ...wire.layout import BUILTINS
from . import gradescope
from .connection import TeacherConnection
from .outcome import Outcome, TestNotDefined
from .remote_importer import RemoteImporter
from .server import runner_for
from .source import test_file

__builtins__ = BUILTINS

_DESCRIPTION = ([str], str, [(str, int, str, int)])
_TRUST = "{} was not asked, because the other value is the test's. `trust_eq = true` would allow that"


class Test(Unit):
    def run(self) -> NoReturn:
        self.connection: TeacherConnection | None = None
        try:
            self.prepare()
        except Failure as failure:
            self.end(failure)
        place, folder = self.spec["kind"]["test"], self.job["folder"]
        file = test_file(self.job["bundle"], place["file"])
        runner = runner_for(file)
        sys.argv = [self.path]
        os.environ["TMPDIR"] = folder
        if tempfile := sys.modules.get("tempfile"):
            tempfile.tempdir = folder  # type: ignore[attr-defined]
        self.connection = TeacherConnection(self, binascii.crc32(self.spec["name"].encode()), self.end)
        self.importer = RemoteImporter(file, self, self.connection)
        self.importer.install()
        self.start_timers()
        outcome = Outcome()
        try:
            runner.run_test(self.importer, place["id"], outcome, folder)
        except unittest.SkipTest as skip:
            outcome.skipped = str(skip)
        except BaseException as error:
            outcome.add_error(error)
        self.conclude(outcome)

    def start_timers(self) -> None:
        """A test can loop for ever on what the student's code gave it."""
        seconds = 3 * self.item["timeout"] + 5

        def expire(*_: object) -> None:
            used = self.connection and self.connection.channel.used
            self.end(Failure("timeout" if used else "test", f"the test itself did not finish in {seconds:g} s"))

        signal.signal(signal.SIGPROF, expire)
        signal.setitimer(signal.ITIMER_PROF, seconds)

    def conclude(self, outcome: Outcome) -> NoReturn:
        if outcome.errors:
            error, subtest = outcome.errors[0]
            failure = self.failure(error)
            if subtest:
                failure.detail["message"] = f"{subtest} {failure.detail['message']}"
            if failure.cause != "test" and (hidden := gradescope.label_of(outcome.labelled, "hide_errors")):
                failure.detail = {"message": str(hidden)}
            self.end(failure, self.share(outcome) or None)
        if outcome.skipped is not None:
            # A test that skips itself when the import fails would lower the maximum.
            if self.importer.failed:
                self.end(self.failure(self.importer.failed.error))
            self.finish("skipped", {"message": cut(outcome.skipped, 500)})
        if not outcome.passed:
            self.end(Failure("test", "the test runner gave no result"))
        if (share := self.share(outcome)) is not None and share < 1:
            self.end(Failure("wrong", f"the test gave {share:.0%} of its points"), share)
        self.finish("passed", {})

    def share(self, outcome: Outcome) -> float | None:
        """What a test with `@partial_credit` gave."""
        weight = gradescope.label_of(outcome.labelled, "weight")
        if not gradescope.scores or not weight:
            return None
        score = gradescope.scores[-1]
        return min(score / weight, 1) if type(score) in (int, float) and score > 0 else 0

    def failure(self, error: BaseException) -> Failure:
        """What an exception that ended the test means."""
        assert self.connection
        if self.importer.failed and not _judges(error) or self.importer.failed and error is self.importer.failed.error:
            return self.load_failure(*self.importer.failed)
        if isinstance(error, TestNotDefined):
            return self.load_failure(*self.importer.failed) if self.importer.failed else self.unlisted()
        failure = self.students_error(error) if self.connection.is_students_error(error) else self.tests_error(error)
        if line := self.last_line(error):
            failure.detail["call"] = cut(line, 500)
        return failure

    def unlisted(self) -> Failure:
        assert self.connection
        cause = "no_target" if self.connection.channel.used else "test"
        return Failure(cause, "with this submission, the test file does not define this test")

    def load_failure(self, path: str, error: BaseException) -> Failure:
        try:
            self.importer.check_syntax(path)
        except Failure as failure:
            return failure
        self.path = path
        return self.as_load_failure(self.students_error(error))

    def students_error(self, error: BaseException) -> Failure:
        assert self.connection
        try:
            described = self.connection.request("describe", error)
        except BaseException:
            described = None
        if not answers.has_shape(described, _DESCRIPTION):
            return Failure("raised", type(error).__name__)
        kinds, text, frames = described
        if error is self.connection.last_attribute_error and not frames:
            return Failure("no_target", cut(text))
        starved = type(error).__name__ in ("Starved", "EOFError")
        return answers.Raised(kinds, text, self.sources.trace(frames), starved, None)

    def tests_error(self, error: BaseException) -> Failure:
        assert self.connection
        not_asked = self.connection.method_not_asked
        hint = f"\n({_TRUST.format(not_asked)})" if not_asked else ""
        if _judges(error):
            return Failure("wrong", cut(_text(error) or "an assertion failed") + hint)
        if type(error).__name__ == "FixtureLookupError":
            return Failure("test", f"there is no fixture named {getattr(error, 'argname', '')}")
        if not self.connection.channel.used:
            return Failure("test", f"the test failed before it used the student's code: {describe(error)}")
        imported = isinstance(error, ImportError) and self.importer.is_students_module(error.name or "")
        if imported or (type(error) is NameError and self.importer.used_star):
            return Failure("no_target", cut(_text(error).partition(" (")[0]))
        return Failure("rejected", describe(error) + hint)

    def last_line(self, error: BaseException) -> str:
        """The line of the test that was running."""
        line, entry = "", error.__traceback__
        while entry:
            if entry.tb_frame.f_code.co_filename == self.importer.file.source.path:
                line = linecache.getline(self.importer.file.source.path, entry.tb_lineno)
            entry = entry.tb_next
        return line.strip()

    def end(self, failure: Failure | Unready, share: float | None = None) -> NoReturn:
        if isinstance(failure, Unready):
            self.host.tell({"unready": str(failure)})
            self.leave()
        self.finish({"failed": failure.cause}, {**failure.detail, "share": share})

    def finish(self, finding: Json, detail: Json) -> NoReturn:
        """Gives the verdict, and ends this process wherever the test has got to."""
        _block_signals(signal.SIG_BLOCK, (signal.SIGPROF, signal.SIGALRM))
        earlier = self.connection.channel.printed if self.connection else (b"", b"")
        for key, kept, later in zip(("stdout", "stderr"), earlier, self.student.take_output(), strict=True):
            if kept or later:
                detail[key] = cut(bytes(kept) + later)
        self.report(0, finding, detail)
        self.leave()

    def leave(self) -> NoReturn:
        self.host.tell("done")
        self.host.flush()
        # Leaving now would close the student side's pipes before the host has read its peaks.
        self.host.receive()
        _exit(0)


_block_signals: Any = signal.pthread_sigmask


def _judges(error: BaseException) -> bool:
    """Whether it is how a test says no."""
    cls = type(error)
    return isinstance(error, AssertionError) or (
        cls.__name__ == "Failed" and names.package_of(cls) in (*names.FRAMEWORKS, "builtins")
    )


def _text(error: BaseException) -> str:
    return describe(error).partition(": ")[2]
