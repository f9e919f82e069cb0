"""Runs one file's tests in order, as their own framework would, whatever stands for the student's code."""

from __future__ import annotations

import io
import sys
from collections.abc import Iterator, Sequence

from ...rpc import names
from ...rpc.proxies import is_proxy
from ...wire.layout import BUILTINS
from . import file_hooks, gradescope, scripts
from .importer import StudentImporter
from .outcome import FoundTest, Outcome, Runner, TestNotDefined
from .script_runner import ScriptRunner
from .suite_file import SuiteFile
from .unittest_runner import UnittestRunner

__builtins__ = BUILTINS

_SKIPS = ("SkipTest", "Skipped", "XFailed")


def runner_for(file: SuiteFile) -> Runner:
    if scripts.is_script_of_assertions(file.source):
        return ScriptRunner()
    if not file.uses_pytest:
        return UnittestRunner()
    from .pytest_runner import PytestRunner

    return PytestRunner(file)


class FileRun:
    def __init__(self, importer: StudentImporter) -> None:
        self._importer = importer
        self._runner = runner_for(importer.file)
        self._buffers = {name: _Buffer(descriptor) for descriptor, name in ((1, "stdout"), (2, "stderr"))}
        self._real_streams = {name: getattr(sys, name) for name in self._buffers}

    def load(self) -> Outcome | None:
        """Runs the file's top level. If that fails or skips, it returns the outcome of every test."""
        outcome = Outcome()
        try:
            self.load_or_raise()
        except BaseException as error:
            _note(error, outcome)
            return outcome
        return None

    def load_or_raise(self) -> None:
        file_hooks.enter(self._importer.course)
        sys.argv = list(self._importer.item["files"][:1]) or [""]
        self._importer.install()
        self._empty_buffers()
        self._runner.load(self._importer)

    def collect(self) -> list[FoundTest]:
        return self._runner.collect(None)

    def outcomes(self, ids: Sequence[str]) -> Iterator[Outcome]:
        """Each of these tests runs when its outcome is asked for."""
        tests = self._find(ids)
        self._importer.course.is_collecting = False
        for position, test in enumerate(tests):
            outcome = Outcome()
            self._empty_buffers()
            gradescope.forget_values()
            try:
                if isinstance(test, BaseException):
                    raise test
                later = (tests[each] for each in range(position + 1, len(tests)))
                following = next((each for each in later if isinstance(each, FoundTest)), None)
                outcome.labelled = test.labelled
                self._runner.run(test, following, outcome)
            except BaseException as error:
                _note(error, outcome)
            yield outcome

    def printed(self) -> list[str]:
        """What the last test wrote to stdout, and to stderr."""
        return [buffer.getvalue() for buffer in self._buffers.values()]

    def _find(self, ids: Sequence[str]) -> list[FoundTest | BaseException]:
        try:
            found = {test.id: test for test in self._runner.collect(ids)}
        except BaseException as error:
            # One test that cannot be collected must not take the others with it.
            return [error] if len(ids) == 1 else [self._find([test_id])[0] for test_id in ids]
        return [found.get(test_id) or TestNotDefined() for test_id in ids]

    def _empty_buffers(self) -> None:
        """As under unittest's `buffer=True`. A stream that a test has put in their place stays."""
        for name, buffer in self._buffers.items():
            if getattr(sys, name) is self._real_streams[name]:
                setattr(sys, name, buffer)
            buffer.empty()


class _Buffer(io.TextIOWrapper):
    """A standard stream whose text a test can read back."""

    def __init__(self, descriptor: int) -> None:
        self._bytes = io.BytesIO()
        self._descriptor = descriptor
        super().__init__(self._bytes, encoding="utf-8", errors="surrogateescape", newline="", write_through=True)

    def getvalue(self) -> str:
        return self._bytes.getvalue().decode("utf-8", "surrogateescape")

    def fileno(self) -> int:
        return self._descriptor

    def close(self) -> None:
        """Stays open for the next test."""

    def empty(self) -> None:
        if not self._bytes.closed:
            self._bytes.seek(0)
            self._bytes.truncate()


def is_skip(error: BaseException) -> bool:
    """Whether it is how unittest or pytest skips a test."""
    classes = (cls for cls in type(error).__mro__ if cls.__name__ in _SKIPS)
    return any(names.package_of(cls) in (*names.FRAMEWORKS, "builtins") for cls in classes)


def _note(error: BaseException, outcome: Outcome) -> None:
    if not is_proxy(error) and is_skip(error):
        outcome.skipped = str(error)
    else:
        outcome.add_error(error)
