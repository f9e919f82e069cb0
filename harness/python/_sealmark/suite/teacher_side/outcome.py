"""What every test framework's runner has in common: the tests that it finds, and what it tells of each."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any, NamedTuple, Protocol

from .importer import StudentImporter

Labelled = tuple[object, ...]
"""A test's function, and its class if it has one. Either may carry `gradescope` labels, such as a weight."""


class FoundTest(NamedTuple):
    id: str
    """Finds the test again. It holds no parameter's value, which may depend on the student."""
    name: str
    """What people are shown."""
    labelled: Labelled
    handle: Any
    """The framework's own object for it."""
    timeout: float | None = None
    """The seconds that the test itself allows."""


class RaisedError(NamedTuple):
    error: BaseException
    subtest: str
    """The description of the subtest that it came from, or nothing."""


class Outcome:
    """Filled in as one test runs. Its setup, its body and its teardown each report, so several fields may be set."""

    def __init__(self) -> None:
        self.passed = False
        self.skipped: str | None = None
        """The reason, if it was skipped or failed as expected."""
        self.is_expected_to_fail = False
        """It is marked so, whatever the failure."""
        self.errors: list[RaisedError] = []
        self.labelled: Labelled = ()

    def add_error(self, error: BaseException, subtest: str = "") -> None:
        self.errors.append(RaisedError(error, subtest))


class Runner(Protocol):
    """Finds and runs one file's tests, as one framework does. An exception is left to the caller."""

    def load(self, importer: StudentImporter) -> None:
        """Runs the file's top level."""

    def collect(self, wanted: Collection[str] | None) -> list[FoundTest]:
        """Its tests, in the order in which they run. Those whose ids are not wanted may be left out."""

    def run(self, test: FoundTest, following: FoundTest | None, outcome: Outcome) -> None:
        """Sets up what the test needs, runs it, and tears down what the following test does not need."""


class TestNotDefined(Exception):
    """The test file ran, and did not define the test that was listed."""


def unique_ids(names: list[str]) -> list[str]:
    """Makes repeated names distinct, as a parametrised test's are: `test_a`, `test_a#2`, `test_a#3`."""
    counts: dict[str, int] = {}
    ids = []
    for name in names:
        counts[name] = counts.get(name, 0) + 1
        ids.append(name if counts[name] == 1 else f"{name}#{counts[name]}")
    return ids


def name_in_id(test_id: str) -> str:
    return test_id.partition("#")[0]
