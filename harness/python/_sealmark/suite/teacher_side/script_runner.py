"""Runs a file that is one script of assertions. It is one test, which passes if the script runs to its end."""

from __future__ import annotations

from collections.abc import Collection
from posixpath import basename

from .importer import StudentImporter
from .outcome import FoundTest, Outcome


class ScriptRunner:
    def load(self, importer: StudentImporter) -> None:
        self._importer = importer

    def collect(self, wanted: Collection[str] | None) -> list[FoundTest]:
        return [FoundTest("script", basename(self._importer.file.name), (), None)]

    def run(self, test: FoundTest, following: FoundTest | None, outcome: Outcome) -> None:
        script = self._importer.file.source
        try:
            self._importer.import_file(script, script.code, "__main__")
        except SystemExit as leaving:
            if not _is_raised_in(leaving, script.path):
                raise
            if leaving.code not in (0, None):
                raise AssertionError(f"the script ended with {leaving.code!r}") from None
        outcome.passed = True


def _is_raised_in(error: BaseException, path: str) -> bool:
    """Otherwise a student's own `exit()` would end the script early, and pass it."""
    entry = error.__traceback__
    while entry and entry.tb_next:
        entry = entry.tb_next
    return entry is not None and entry.tb_frame.f_code.co_filename == path
