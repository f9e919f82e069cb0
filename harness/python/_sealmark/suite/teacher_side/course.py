"""The course's one folder as a test sees it: for each path, the real file that stands there.

    the student's files                  as they were handed in, and never the bundle's copies
    data that both sides have            the unit's copy, which the student's code may have changed
    the rest of the bundle               the teacher's own copy, which the student side cannot reach
    what a test or the student writes    the unit's folder

`file_hooks` sends Python's own file functions through here.
"""

from __future__ import annotations

import contextlib
import os
import re
from collections.abc import Callable, Mapping
from io import FileIO
from os import listdir, mkdir, stat
from posixpath import basename, dirname
from time import sleep, time_ns

from ...judge.heard import Heard
from ...judge.spec import Item
from ...wire.layout import BUILTINS
from .owners import StudentPaths, is_listed
from .places import GRADESCOPE_SUBMISSION, Places, absolute_path, exists, is_file, is_folder, is_inside, join

__builtins__ = BUILTINS

_CODE_SUFFIXES = (".py", ".pyc", ".toml", ".ipynb")
_ANSWER_NAME = re.compile(r"expect|solution|answer|correct|golden|(?<![a-z])(key|ans|ref|want)(?![a-z])", re.IGNORECASE)
_OUTPUT_NAME = re.compile(r"out|result|report|log|save|te?mp|actual|student|new|copy", re.IGNORECASE)
# Git keeps no empty folder, so one that a course needs holds a file such as this.
_FOLDER_KEEPERS = (".gitkeep", ".keep", ".gitignore", ".placeholder")
_COARSE_TICK_SECONDS = 0.011
_HOME = os.environ.get("HOME", "")


class NotGiven(Exception):
    """A test hands the student's code the path of a file that is the teacher's alone."""


class Course:
    def __init__(self, places: Places, item: Item, sources: Mapping[str, str]) -> None:
        self.places = places
        self.students = StudentPaths.of(item)
        self.sources = sources
        """The student's Python files as they were handed in. Their code may rewrite those in the unit's folder."""
        self._data_files = item.get("data_files", ())
        self._is_whole = item.get("whole_course", False)
        # A folder of tests alone was never the working folder, so a path beside `__file__` means the teacher's copy.
        has_student_files = any(exists(places.in_bundle(path)) for path in item["files"])
        has_tests_below = any("/" in path for path in item.get("suite", ()))
        self._is_working_folder = self._is_whole and (has_student_files or has_tests_below)
        self._live: set[str] = set()
        """The paths that a test has written, removed or handed over. The unit's folder has the truth about them."""
        self._written: set[str] = set()
        """Those that it has written or removed."""
        self._started = time_ns()

        self.keeps_data_pristine = False
        """The running test reads the teacher's copy of each data file, whatever the student's code has done to it."""
        self.is_collecting = True
        """The tests are being found, so a file that the student's code has planted must not add one."""
        self.is_student_asking: Callable[[], bool] = lambda: False
        """Whether the student's code may have chosen the path, through a function that a test passed in."""
        self.heard = Heard()
        self.changed_data: str | None = None
        """A data file that a test has read after the student's code changed it."""
        self.has_read_students_file = False
        self.opened_teacher_files: set[str] = set()

    def notice_every_change(self) -> None:
        """A file's time of change comes from a coarse clock, which has to move on before the first can be told."""
        sleep(_COARSE_TICK_SECONDS)

    def make_empty_folders(self) -> None:
        """Gives the unit's folder those that the course keeps for output."""
        for name in _names_in(self.places.bundle) if self._is_whole else ():
            if any(is_file(self.places.in_bundle(f"{name}/{keeper}")) for keeper in _FOLDER_KEEPERS):
                self.make_folder(name)

    # Reading.

    def locate(self, path: str) -> str:
        """Where the file or folder really is."""
        relative = self.places.relative(path)
        if relative is None:
            return path
        if self._reads_from_bundle(path, relative):
            return self.places.in_bundle(relative)
        return self._in_folder(path, relative)

    def to_read(self, path: str) -> str:
        """The file to open for reading."""
        relative = self.places.relative(path)
        if relative is None:
            return path
        if self._reads_from_bundle(path, relative):
            if self._is_private(relative) and self.heard.has(path, relative):
                raise PermissionError(f"the code named {relative}, which is the teacher's own")
            self.opened_teacher_files.add(self.places.in_bundle(relative))
            return self.places.in_bundle(relative)
        is_untouched_data = self._is_data(relative) and not self._has_changed(relative)
        if is_untouched_data:
            self.opened_teacher_files.add(self.places.in_bundle(relative))
        elif self.students.has(relative) or exists(self.places.in_folder(relative)):
            self.has_read_students_file = True
        if relative not in self._written and self._is_data(relative) and not is_untouched_data:
            self.changed_data = relative
        if relative not in self._written and relative in self.sources:
            return self._as_handed_in(path, relative)
        return self._in_folder(path, relative)

    def _reads_from_bundle(self, path: str, relative: str) -> bool:
        if self.students.has(relative) or is_inside(absolute_path(path), GRADESCOPE_SUBMISSION):
            return False
        own = self.places.in_bundle(relative)
        if is_folder(own):
            return not exists(self.places.in_folder(relative)) and relative not in self._live
        if not is_file(own) or relative in self._live:
            return False
        means_tests_folder = path.startswith("/") and not self._is_working_folder
        if self._is_data(relative):
            return self.keeps_data_pristine or means_tests_folder
        if self.is_student_asking():
            return False
        # The student's code may have written a file of the same name, which is what a plain name then means.
        is_secret = relative.endswith(_CODE_SUFFIXES) or _ANSWER_NAME.search(relative)
        return bool(is_secret or means_tests_folder or not self._has_changed(relative))

    def _is_private(self, relative: str) -> bool:
        is_teachers_file = is_file(self.places.in_bundle(relative)) and not self.students.has(relative)
        return is_teachers_file and not self._is_data(relative) and relative not in self._live

    def _is_data(self, relative: str) -> bool:
        return is_listed(relative, self._data_files)

    def _has_changed(self, relative: str) -> bool:
        try:
            return stat(self.places.in_folder(relative)).st_ctime_ns > self._started
        except OSError:
            return False

    def _in_folder(self, path: str, relative: str) -> str:
        """The test's own spelling where that will do, since a file and an error keep the name that they were given."""
        live = self.places.in_folder(relative)
        return path if absolute_path(path) == live and ".." not in path else live

    def _as_handed_in(self, path: str, relative: str) -> str:
        content = self.sources[relative].encode()
        with contextlib.suppress(OSError), FileIO(self.places.in_folder(relative)) as file:
            if file.read(len(content) + 1) == content:
                return self._in_folder(path, relative)
        copy = f"{_HOME}/{basename(relative)}"
        _write(copy, content)
        return copy

    def names(self, path: str) -> list[str] | None:
        """What a folder of the course holds. None if the real folder will do, or if there is none."""
        relative = self.places.relative(path)
        if relative is None or not is_folder(self.places.in_bundle(relative)):
            return None
        own = _names_in(self.places.in_bundle(relative))
        names = {name for name in own if self._reads_from_bundle(f"{path}/{name}", join(relative, name))}
        for name in _names_in(self.places.in_folder(relative)):
            child = join(relative, name)
            is_students = self.students.has(child) or self.students.has_any_inside(child) or child in self.sources
            if not self.is_collecting or name in own or is_students or child in self._live:
                names.add(name)
        names.discard("__pycache__")
        return sorted(names)

    # Writing.

    def to_write(self, path: str, keeps_content: bool) -> str:
        """The path to write, rename or remove. With `keeps_content`, it first gets what a reader would have found."""
        relative = self.places.relative(path)
        if relative is None:
            return path
        self.make_folder(dirname(relative))
        own = self.places.in_bundle(relative)
        if keeps_content and is_folder(own):
            self.make_folder(relative)
        elif keeps_content and self._reads_from_bundle(path, relative) and not self._is_data(relative):
            with FileIO(own) as file:
                _write(self.places.in_folder(relative), file.readall())
        self._live.add(relative)
        self._written.add(relative)
        return self._in_folder(path, relative)

    def to_remove(self, path: str) -> str:
        """Like `to_write`, but nothing of the teacher's file is copied to where the student's code could read it."""
        is_there = is_file(self.locate(path))
        live = self.to_write(path, keeps_content=False)
        if is_there and not exists(live):
            _write(live, b"")
        return live

    def to_enter(self, path: str) -> str:
        """The folder to make the working folder. Both sides must be able to follow."""
        relative = self.places.relative(path)
        if relative is None:
            return path
        self.make_folder(relative)
        return self._in_folder(path, relative)

    def make_folder(self, relative: str) -> None:
        """Gives the unit's folder this folder of the bundle's, if there is one."""
        live = self.places.in_folder(relative)
        if not exists(live) and is_folder(self.places.in_bundle(relative)):
            self.make_folder(dirname(relative))
            mkdir(live)

    # Passing a path to the student's code.

    def hand_over(self, path: str) -> str:
        """The path as the student's code is to get it. It may be any text, which then comes back as it is."""
        relative = self.places.relative(path)
        if not relative or self.students.has(relative):
            return path if relative is None else self._for_student(path, relative)
        own = self.places.in_bundle(relative)
        is_private = self._is_private(relative)
        # The test may only be passing back what the student's code gave it.
        if (is_private or is_folder(own)) and self.heard.has(path, relative):
            return path
        if is_private and (not self._is_whole or relative.endswith(_CODE_SUFFIXES)):
            if path.startswith("/"):
                raise NotGiven(relative)
            return path
        if is_folder(own):
            self._hand_over_folder(path, relative)
        elif is_private or (path.startswith("/") and not (self.keeps_data_pristine and self._is_data(relative))):
            was_written = relative in self._written
            self.to_write(path, keeps_content=True)
            if not was_written:
                self._written.discard(relative)
        elif "/" in relative:
            self.make_folder(dirname(relative))
        return self._for_student(path, relative)

    def _hand_over_folder(self, path: str, relative: str) -> None:
        has_data = self._is_data(relative) or any(is_inside(name, relative) for name in self._data_files)
        if not (self._is_whole or has_data or self.students.has_any_inside(relative)) and path.startswith("/"):
            raise NotGiven(relative)
        self.make_folder(relative)

    def _for_student(self, path: str, relative: str) -> str:
        """The student side knows the course's folder by one name alone."""
        live = self.places.in_folder(relative)
        if absolute_path(path) == live and ".." not in path:
            return path
        # Anything else that is relative may be no path at all.
        is_path = path.startswith("/") or ("/" in path.rstrip("/") and is_file(live))
        return live if is_path else path

    # Blame.

    def is_teachers_own(self, path: str) -> bool:
        """Whether a file that a test could not open is one that the teacher, and not the student, was to provide."""
        relative = self.places.relative(path)
        if relative is None or relative in self._live or self.students.has(relative) or self._is_data(relative):
            return False
        name = basename(relative)
        if self.heard.has(name) or any(name in source for source in self.sources.values()):
            return False
        if exists(self.places.in_bundle(relative)) or _ANSWER_NAME.search(relative):
            return not _OUTPUT_NAME.match(name)
        is_beside_tests = path.startswith("/") and not self._is_working_folder
        return is_beside_tests and not _OUTPUT_NAME.search(name) and not is_inside(path, GRADESCOPE_SUBMISSION)


def _names_in(folder: str) -> list[str]:
    try:
        return listdir(folder)
    except OSError:
        return []


def _write(path: str, content: bytes) -> None:
    with FileIO(path, "w") as file:
        unwritten = memoryview(content)
        while unwritten:
            unwritten = unwritten[file.write(unwritten) :]
