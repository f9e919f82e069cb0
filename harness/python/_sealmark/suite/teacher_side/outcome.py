"""What a test runner tells of a test, whether the runner is pytest or unittest."""

from __future__ import annotations

from typing import NamedTuple

Labelled = tuple[object, ...]
"""A test's function, and its class if it has one. Either may carry `gradescope` labels, such as a weight."""


class ListedTest(NamedTuple):
    id: str
    """Finds the test again. It holds no parameter's value, which may depend on the student."""
    name: str
    """What people are shown."""
    labelled: Labelled


class RaisedError(NamedTuple):
    error: BaseException
    subtest: str
    """The description of the subtest that it came from, or nothing."""


class Outcome:
    """Filled in as one test runs. Its setup, its body and its teardown each report, so several fields may be set."""

    def __init__(self) -> None:
        self.passed = False
        self.skipped: str | None = None
        """The reason, if it was skipped."""
        self.errors: list[RaisedError] = []
        self.labelled: Labelled = ()

    def add_error(self, error: BaseException, subtest: str = "") -> None:
        self.errors.append(RaisedError(error, subtest))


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


def split_id(test_id: str) -> tuple[str, int]:
    """The name in one of those ids, and which of the tests of that name it is, counting from 0."""
    name, _, count = test_id.partition("#")
    return name, int(count or 1) - 1
