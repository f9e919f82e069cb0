"""What the teacher side's fork server does once for all of a run's suites."""

from __future__ import annotations

import contextlib
import importlib
import json
import os

from ...protocol import NEVER_PRELOADED
from ...rpc import warmup
from . import gradescope, scripts
from .owners import StudentPaths
from .places import Places
from .suite_file import SuiteFile, suite_file

# The host describes the test files here, if a server is worth filling. See `Preloaded` in `job/judges.rs`.
_VARIABLE = "SEALMARK_SUITES"


def warm_up() -> None:
    gradescope.install()
    files = _announced_files()
    for name in {name for file in files for name in file.imports}:
        if name.partition(".")[0] not in NEVER_PRELOADED:
            with contextlib.suppress(Exception):
                importlib.import_module(name)
    words = {word for file in files for word in file.words}
    for file in files:
        with contextlib.suppress(Exception):
            _compile(file, words)
    if files:
        warmup.rehearse()


def _announced_files() -> list[SuiteFile]:
    if _VARIABLE not in os.environ:
        return []
    announced = json.loads(os.environ.pop(_VARIABLE))
    places = Places(announced["bundle"], announced["folder"])
    files = []
    for item in announced["items"]:
        for name in item["suite"]:
            # Listing reports a file that cannot be read.
            with contextlib.suppress(OSError, SyntaxError, ValueError, RecursionError):
                files.append(suite_file(places, name, StudentPaths.of(item)))
    return files


def _compile(file: SuiteFile, words: set[str]) -> None:
    scripts.is_script_of_assertions(file.source)
    scripts.main_block_setup(file.source)
    for source in file.sources:
        source.code  # noqa: B018 (it is cached)
    if file.uses_pytest:
        from . import pytest_runner

        session = pytest_runner.session_for(file, words)
        pytest_runner.warm_up(session)
        for source in (*file.conftests, file.source):
            pytest_runner.compiled(source, session)
