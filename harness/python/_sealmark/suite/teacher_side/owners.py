"""Whose each path of a course is. The planner has decided that, and the item says so."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import NamedTuple

from ...judge.spec import Item
from ...wire.layout import BUILTINS
from .places import is_inside

__builtins__ = BUILTINS

# Tests may lie inside a package that is otherwise the student's.
_TEST_CODE = re.compile(r"(^|/)(tests?/|(conftest|tests?|test_[^/]*|[^/]*_tests?)\.py$)")


class StudentPaths(NamedTuple):
    """The paths whose copies in the bundle are never read or run."""

    files: tuple[str, ...]
    """These must be handed in."""
    others: tuple[str, ...]
    """Further files, and folders."""

    @staticmethod
    def of(item: Item) -> StudentPaths:
        return StudentPaths(tuple(item["files"]), (*item.get("student_paths", ()), *item.get("starter_files", ())))

    def has(self, relative: str) -> bool:
        if relative in self.files or relative in self.others:
            return True
        for path in self.others:
            if is_inside(relative, path) and not _TEST_CODE.search(relative[len(path) :]):
                return True
        return False

    def has_any_inside(self, folder: str) -> bool:
        return any(is_inside(path, folder) for path in (*self.files, *self.others))

    def names(self) -> set[str]:
        """Of each file and folder on these paths, as an import would spell it."""
        return {name for path in (*self.files, *self.others) for name in path.removesuffix(".py").split("/")}


def is_listed(relative: str, paths: Iterable[str]) -> bool:
    """Whether it is one of these files, or lies in one of these folders."""
    return any(is_inside(relative, path.rstrip("/")) for path in paths)
