"""Reads and runs tests that were written for other graders: otter, nbgrader, ok and doctest.

Each has a reader, which makes an `assignment.Assignment` of the teacher's files. A test in it is a function of a
`scope.Scope`, which holds the names that it sees. Nothing here knows where the student's code runs, or needs Linux.
"""

from __future__ import annotations

from . import doctests, nbgrader, ok, otter
from .assignment import Assignment, TeacherFiles

_READERS = {"otter": otter.read, "nbgrader": nbgrader.read, "ok": ok.read, "doctest": doctests.read}


def read(grader: str, files: TeacherFiles) -> Assignment:
    """Raises `assignment.Unreadable` for a mistake in the files."""
    assignment = _READERS[grader](files)
    assignment.check()
    return assignment
