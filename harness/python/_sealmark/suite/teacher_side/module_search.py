"""Finds a module in the course's folder, and says whose it is."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Sequence
from typing import NamedTuple

from ...wire.layout import BUILTINS
from .course import Course
from .owners import is_listed
from .places import folders_above, is_file, is_folder, join
from .suite_file import LIBRARY_PATH, SuiteFile, is_installed

__builtins__ = BUILTINS


class FoundModule(NamedTuple):
    """Its paths are within the course."""

    file: str | None
    """None for a package that is a mere folder."""
    package: str | None
    """The folder of its own modules, if it is a package."""
    is_students: bool


class ModuleSearch:
    def __init__(self, file: SuiteFile, course: Course, has_students_file: Callable[[str], bool]) -> None:
        self._file = file
        self._course = course
        self._places = course.places
        self._has_students_file = has_students_file
        students_folders = [folder for path in course.students.files for folder in folders_above(path)]
        self._last_resorts = list(dict.fromkeys(["src", *students_folders]))
        """A course may count on an installed package, or on its editor, to put these on the path."""
        self.finds_every_file = False
        """The student's files run in this process, so their own imports come here too."""

    def install(self) -> None:
        """Python's own finders must never look in the course: it holds the student's code, and maybe a solution."""
        sys.path_hooks.insert(0, self._hide_course)
        for entry in list(sys.path_importer_cache):
            if self._relative(entry) is not None:
                del sys.path_importer_cache[entry]
        sys.path[:0] = [self._places.in_folder(folder) for folder in self._file.folders]

    def _hide_course(self, entry: str) -> _EmptyFinder:
        # `runpy.run_path` asks the hooks about a script too, and runs it as a script only if they all decline.
        if self._relative(entry) is None or not os.path.isdir(entry or "."):
            raise ImportError  # This leaves the entry to the next hook.
        return _EmptyFinder()

    def _relative(self, entry: object) -> str | None:
        if entry in LIBRARY_PATH or not isinstance(entry, (str, os.PathLike)):
            return None
        return self._places.relative(os.fspath(entry) or ".")

    def find(self, name: str, path: Sequence[str] | None) -> FoundModule | None:
        """`path` is that of the module's package, if it has one."""
        leaf = name.rpartition(".")[2]
        entries = map(self._relative, sys.path if path is None else path)
        folders = list(dict.fromkeys(folder for folder in entries if folder is not None))
        stems = [join(folder, leaf) for folder in folders]
        if path is not None:
            return self._first(stems, self._known, self._namespace) or self._first(stems, self._unlisted)

        stems = [stem for stem in stems if stem not in self._file.mirrors]
        found = self._first(stems, self._known)
        # Only a file that the student was asked for may hide the standard library. Its package `test` is no library.
        is_standard = name in sys.stdlib_module_names and name != "test"
        if found and (not is_standard or self._is_asked_for(found)):
            return found
        if is_installed(name) and name != "test":
            return None
        stems += [join(folder, leaf) for folder in self._last_resorts]
        found = self._first(stems, self._known, self._namespace)
        # A library that tries an optional import must not come upon a file that the student has planted.
        if not found and (self.finds_every_file or name in self._file.words or self._is_imported(name)):
            found = self._first(stems, self._unlisted)
        if not found and name == self._places.own_name:
            has_code = is_file(self._places.in_bundle("__init__.py"))
            found = FoundModule("__init__.py" if has_code else None, "", is_students=False)
        return found

    def _is_asked_for(self, found: FoundModule) -> bool:
        return found.is_students and self._course.students.has_any_inside(found.package or found.file or "")

    def _is_imported(self, name: str) -> bool:
        return any(imported.partition(".")[0] == name for imported in self._file.imports)

    def _first(self, stems: list[str], *ways: Callable[[str], FoundModule | None]) -> FoundModule | None:
        for way in ways:
            for stem in stems:
                if found := way(stem):
                    return found
        return None

    def _known(self, stem: str) -> FoundModule | None:
        """A module or a regular package whose owner the item or the bundle shows."""
        students = self._course.students
        if students.has(f"{stem}.py") or students.has(f"{stem}/__init__.py"):
            return self._unlisted(stem)
        if is_file(self._places.in_bundle(f"{stem}/__init__.py")):
            return FoundModule(f"{stem}/__init__.py", stem, is_students=False)
        if is_file(self._places.in_bundle(f"{stem}.py")):
            return FoundModule(f"{stem}.py", None, is_students=False)
        if students.has_any_inside(stem):
            holds_tests = is_listed(self._file.name, [stem])
            return FoundModule(None, stem, is_students=False) if holds_tests else self._unlisted(stem)
        return None

    def _namespace(self, stem: str) -> FoundModule | None:
        if is_folder(self._places.in_bundle(stem)) and not self._course.students.has(stem):
            return FoundModule(None, stem, is_students=False)
        return None

    def _unlisted(self, stem: str) -> FoundModule | None:
        """What the student has there, as a package or as a module."""
        if self._has_students_file(f"{stem}/__init__.py"):
            return FoundModule(f"{stem}/__init__.py", stem, is_students=True)
        if self._has_students_file(f"{stem}.py"):
            return FoundModule(f"{stem}.py", None, is_students=True)
        if is_folder(self._places.in_folder(stem)):
            return FoundModule(None, stem, is_students=True)
        return None


class _EmptyFinder:
    def find_spec(self, *_: object) -> None:
        return None
