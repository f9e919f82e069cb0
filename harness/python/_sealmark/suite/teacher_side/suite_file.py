"""One file of a suite, with its `conftest.py` files and the teacher's modules that they import. Nothing is run."""

from __future__ import annotations

import functools
import os
import sys
from importlib.machinery import PathFinder
from posixpath import dirname

from ...wire.layout import BUILTINS
from . import source
from .owners import StudentPaths
from .places import Places, folders_above, is_file, is_folder, join
from .source import TeacherSource

__builtins__ = BUILTINS

# The path as it is before any test has added to it.
LIBRARY_PATH = list(sys.path)


@functools.cache
def is_installed(package: str) -> bool:
    return package in sys.stdlib_module_names or PathFinder.find_spec(package, LIBRARY_PATH) is not None


class SuiteFile:
    def __init__(self, places: Places, name: str, students: StudentPaths, own: TeacherSource | None = None) -> None:
        self.places = places
        self.name = name
        self._students = students
        self.source = own or source.read(places, name)
        self.folders = folders_above(name)
        """From the file's own folder up to the top of the course."""
        namesakes = (join(folder, name) for folder in self.folders for name in students.names())
        self.mirrors = set(filter(self._is_folder_of_tests, namesakes))
        """Folders of tests that are named after the student's code, as `tests/shop` is. No import means them."""
        conftests = [join(folder, "conftest.py") for folder in reversed(self.folders)]
        self.conftests = [source.read(places, path) for path in conftests if is_file(places.in_bundle(path))]
        self.sources = [*self.conftests, self.source]
        """Those, and then the helpers."""
        self.imports: list[str] = []
        """The modules that are not the teacher's own: libraries, and the student's."""
        # The list grows during this loop, so that a helper's own imports are followed too.
        for each in self.sources:
            self._follow_imports(each)
        self.identifiers = {identifier for each in self.sources for identifier in each.identifiers}
        self.words = {word for each in self.sources for word in each.words}
        imports_pytest = any(name.partition(".")[0] == "pytest" for name in self.imports)
        is_for_pytest = imports_pytest or bool(self.conftests) or self.source.has_plain_tests
        self.uses_pytest = is_for_pytest and is_installed("pytest")

    def binds(self, name: str) -> bool:
        """Whether the teacher's code may give this global name a value anywhere."""
        return any(name in each.global_names or each.changes_globals for each in self.sources)

    def sets_attribute(self, name: str) -> bool:
        """Whether it may give any object or class an attribute of this name."""
        sets_any = not self.identifiers.isdisjoint(("setattr", "vars", "__dict__"))
        return sets_any or any(name in each.set_attributes | each.bound_names for each in self.sources)

    def can_do_without(self, module: str) -> bool:
        importers = [each for each in self.sources if module in each.imports]
        return all(module in each.optional_imports for each in importers)

    def _is_folder_of_tests(self, folder: str) -> bool:
        if self._students.has(folder) or self._students.has_any_inside(folder):
            return False
        names = (name for _, _, names in os.walk(self.places.in_bundle(folder)) for name in names)
        return any(name.endswith(".py") and (name.startswith("test_") or name.endswith("_test.py")) for name in names)

    def _follow_imports(self, importer: TeacherSource) -> None:
        for name in importer.relative_imports:
            self._follow(name, [dirname(importer.relative)])
        # A test may put any folder on the path, and most often one of these.
        folders = [dirname(importer.relative), *self.folders, "src"]
        for name in importer.imports:
            if not self._follow(name, folders) and name not in self.imports:
                self.imports.append(name)
        for name in importer.member_imports:
            # These two are modules of their own, and slow enough to be worth loading before the fork.
            if not self._follow(name, folders) and name in ("unittest.mock", "matplotlib.pyplot"):
                self.imports.append(name)

    def _follow(self, name: str, folders: list[str]) -> bool:
        """Adds the teacher's module of this name and its packages, and says whether there is one."""
        parts = name.split(".")
        if parts[0] == self.places.own_name and not any(self._has(join(folder, parts[0])) for folder in folders):
            if self._follow(".".join(parts[1:]) or "__init__", [""]) or len(parts) == 1:
                return not self._students.has(f"{name}.py") and not is_installed(parts[0])
        for folder in (folder for folder in folders if join(folder, parts[0]) not in self.mirrors):
            stem = join(folder, "/".join(parts))
            if self._has(stem) and not self._students.has(f"{stem}.py") and not self._students.has_any_inside(stem):
                for package in folders_above(f"{stem}/__init__.py")[: len(parts)]:
                    self._add_helper(f"{package}/__init__.py")
                self._add_helper(f"{stem}.py")
                return True
        return False

    def _has(self, stem: str) -> bool:
        """Whether the bundle has a module or a package there. A mere folder does not hide a library."""
        path = self.places.in_bundle(stem)
        if is_file(f"{path}.py") or is_file(f"{path}/__init__.py"):
            return True
        return is_folder(path) and not is_installed(stem.rpartition("/")[2])

    def _add_helper(self, relative: str) -> None:
        if self._students.has(relative) or not is_file(self.places.in_bundle(relative)):
            return
        try:
            helper = source.read(self.places, relative)
        except (SyntaxError, ValueError):  # It may be a starter file, which is never run.
            return
        if helper not in self.sources:
            self.sources.append(helper)


@functools.cache
def suite_file(places: Places, name: str, students: StudentPaths) -> SuiteFile:
    return SuiteFile(places, name, students)
