"""Decides which imports name the student's own files.

A module's *stem* is its path without the ending: `pkg/a` stands for `pkg/a.py` or `pkg/a/__init__.py`.
"""

from __future__ import annotations

import sys

# Plain Python has these before it looks beside the program, so a student's file never stands in for one.
ALWAYS_STANDARD = {*sys.builtin_module_names, "abc", "codecs", "encodings", "io", "os", "posixpath", "site", "stat"}


class StudentFiles:
    """The files of a submission, and those of them that imports have reached so far."""

    def __init__(self, sources: dict[str, str], graded: list[str]) -> None:
        self._sources = sources
        # Where an absolute import looks: beside each graded file, then at the top. Each is "" or ends in a slash.
        graded_folders = [path[: path.rfind("/") + 1] for path in graded]
        self._search_folders = list(dict.fromkeys([*graded_folders, ""]))
        # The graded files, then the others in the order in which they were first imported.
        self.reached = [path for path in dict.fromkeys(graded) if path in sources]

    def follow_import(self, name: str, importer: str) -> bool:
        """Whether the module that `importer` names is the student's. If so, it and its packages are reached."""
        stem = self.stem_of(name, importer)
        if stem is None:
            return False
        parts = stem.split("/")
        for length in range(len(parts) + 1):
            path = self.path_of("/".join(parts[:length]))
            if path is not None and path not in self.reached:
                self.reached.append(path)
        return True

    def stem_of(self, name: str, importer: str) -> str | None:
        """The stem that a module of the student's would have, whether or not it exists. None for anyone else's."""
        without_dots = name.lstrip(".")
        parts = without_dots.split(".")
        levels_up = len(name) - len(without_dots)
        if levels_up > 0:
            package_parts = importer.split("/")[:-levels_up]
            return "/".join(part for part in package_parts + parts if part)

        top_name = parts[0]
        if top_name in ALWAYS_STANDARD:
            return None
        for folder in self._search_folders:
            path = self.path_of(folder + top_name)
            if top_name in sys.stdlib_module_names:
                # A mere folder does not hide a standard module, and a random.py that imports `random` means that one.
                is_students = path is not None and path != importer
            else:
                is_students = path is not None or self._is_folder(folder + top_name)
            if is_students:
                return folder + "/".join(parts)
        return None

    def path_of(self, stem: str) -> str | None:
        """The student's file with this stem. As in Python, a package comes before a module."""
        for path in (f"{stem}/__init__.py", f"{stem}.py"):
            if path in self._sources:
                return path
        return None

    def _is_folder(self, stem: str) -> bool:
        return any(path.startswith(f"{stem}/") for path in self._sources)
