"""Decides which imports name the student's own files."""

from __future__ import annotations

import sys

#: Plain Python has these before it looks beside the program, so a student's file never stands in for one.
ALWAYS_STANDARD = {*sys.builtin_module_names, "abc", "codecs", "encodings", "io", "os", "posixpath", "site", "stat"}


class Modules:
    """The student's files, and those of them that imports have reached so far."""

    def __init__(self, sources: dict[str, str], graded: list[str]) -> None:
        self._sources = sources
        self._roots = list(dict.fromkeys([*(path[: path.rfind("/") + 1] for path in graded), ""]))
        #: Grows while it is read.
        self.reached = [path for path in dict.fromkeys(graded) if path in sources]

    def follow(self, name: str, importer: str) -> bool:
        """Whether the module is the student's. If so, it and its packages count as reached."""
        stem = self.stem(name, importer)
        if stem is None:
            return False
        parts = stem.split("/")
        for length in range(len(parts) + 1):
            path = self.file("/".join(parts[:length]))
            if path and path not in self.reached:
                self.reached.append(path)
        return True

    def stem(self, name: str, importer: str) -> str | None:
        """The path without `.py` that a module of the student's would have, or None for anyone else's."""
        parts = name.lstrip(".").split(".")
        if level := len(name) - len(name.lstrip(".")):
            return "/".join(part for part in [*importer.split("/")[:-level], *parts] if part)
        if parts[0] in ALWAYS_STANDARD:
            return None
        standard = parts[0] in sys.stdlib_module_names
        for root in self._roots:
            path = self.file(root + parts[0])
            if standard and path in (None, importer):
                continue
            if path or any(other.startswith(f"{root}{parts[0]}/") for other in self._sources):
                return root + "/".join(parts)
        return None

    def file(self, stem: str) -> str | None:
        return next((path for path in (f"{stem}/__init__.py", f"{stem}.py") if path in self._sources), None)
