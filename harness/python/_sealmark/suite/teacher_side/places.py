"""The paths by which a test can mean a file of the course.

A course's tests were written for one folder: the handout, with the student's files laid over it. Here that is the
unit's folder. A test's `__file__` lies in it, although the file itself stays in the bundle.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from os import getcwd, stat
from posixpath import basename, dirname, normpath
from stat import S_ISDIR, S_ISREG
from typing import NamedTuple

from ...paths import with_slashes
from ...wire.layout import BUILTINS

__builtins__ = BUILTINS

GRADESCOPE_SOURCE = "/autograder/source"
GRADESCOPE_SUBMISSION = "/autograder/submission"
# The teacher side's own folder lies beside the unit's, and is no part of the course.
_HOME = os.environ.get("HOME", "")


class Places(NamedTuple):
    bundle: str
    """Where the teacher's files really are."""
    folder: str
    """The unit's folder."""

    @property
    def own_name(self) -> str:
        """The bundle's name as a package, as in `from tests import helpers`."""
        return basename(self.bundle).replace(".", "_")

    def in_bundle(self, relative: str) -> str:
        return f"{self.bundle}/{relative}" if relative else self.bundle

    def in_folder(self, relative: str) -> str:
        return f"{self.folder}/{relative}" if relative else self.folder

    def relative(self, path: str) -> str | None:
        """The path within the course, which is empty for its top. None if it lies elsewhere."""
        absolute = absolute_path(path)
        # A virtual environment may lie in the course's repository.
        if is_inside(absolute, sys.prefix) and is_inside(sys.prefix, self.bundle):
            return None
        for root in (self.bundle, self.folder, GRADESCOPE_SOURCE, GRADESCOPE_SUBMISSION):
            if is_inside(absolute, root):
                return self._without_own_name(absolute[len(root) + 1 :])
        # Where the bundle is only the tests folder, its tests look for the student's files in the folder above.
        above = dirname(self.folder)
        if is_inside(absolute, above) and not is_inside(absolute, _HOME):
            return self._without_own_name(absolute[len(above) + 1 :])
        return None

    def _without_own_name(self, relative: str) -> str:
        """Such tests also call their own folder by its name, as in `tests/data.txt`."""
        first, _, rest = relative.partition("/")
        is_own_name = first == self.own_name and not is_folder(self.in_bundle(first))
        if is_own_name and (not rest or not exists(self.in_folder(relative))):
            return rest
        return relative

    def shorten(self, text: str) -> str:
        """The text without the two folders' paths, which differ from run to run."""
        return text.replace(self.bundle + "/", "").replace(self.folder + "/", "")


def absolute_path(path: str) -> str:
    path = with_slashes(path)
    return normpath(path if path.startswith("/") else f"{with_slashes(getcwd())}/{path}")


def is_inside(path: str, folder: str) -> bool:
    """Whether it is that folder, or lies in it."""
    return path == folder or path.startswith(folder + "/")


def join(folder: str, name: str) -> str:
    """For paths within the course."""
    return f"{folder}/{name}" if folder else name


def folders_above(relative: str) -> list[str]:
    """From a file's own folder up to the top of the course."""
    folders = [dirname(relative)]
    while folders[-1]:
        folders.append(dirname(folders[-1]))
    return folders


# These ask the real file system, whatever `file_hooks` or a test has put in the place of `os.stat`.


def exists(path: str) -> bool:
    return _has_mode(path, bool)


def is_file(path: str) -> bool:
    return _has_mode(path, S_ISREG)


def is_folder(path: str) -> bool:
    return _has_mode(path, S_ISDIR)


def _has_mode(path: str, is_wanted: Callable[[int], bool]) -> bool:
    try:
        return is_wanted(stat(path).st_mode)
    except (OSError, ValueError):
        return False
