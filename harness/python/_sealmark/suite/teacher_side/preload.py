"""What the teacher side's fork server does once for all of a run's suites."""

from __future__ import annotations

import contextlib
import importlib
import json
import linecache
import os
from typing import Any

from ...protocol import NEVER_PRELOADED
from ...rpc import warmup
from . import gradescope, unittest_runner
from .source import TestFile, test_file

# The host lists the bundle and the test files here, if a server is worth filling.
_VARIABLE = "SEALMARK_SUITES"


def runner_for(file: TestFile) -> Any:
    """The module that lists and runs this file's tests."""
    if not file.uses_pytest:
        return unittest_runner
    from . import pytest_runner

    pytest_runner.configure(file.bundle, file.identifiers)
    return pytest_runner


def warm_up() -> None:
    gradescope.install()
    bundle, *names = json.loads(os.environ.pop(_VARIABLE, '[""]'))
    files = []
    for name in names:
        # Listing reports a file that cannot be read.
        with contextlib.suppress(OSError, SyntaxError, ValueError, RecursionError):
            files.append(test_file(bundle, name))
    for name in {name for file in files for name in file.imports}:
        if name.partition(".")[0] not in NEVER_PRELOADED:
            with contextlib.suppress(Exception):
                importlib.import_module(name)
    for file in files:
        linecache.getlines(file.source.path)
        with contextlib.suppress(Exception):
            _compile(file, files)
    if files:
        warmup.rehearse()
        warmup.fill_gaps()


def _compile(file: TestFile, files: list[TestFile]) -> None:
    if not file.uses_pytest:
        file.source.code  # noqa: B018 (it is cached)
        return
    from . import pytest_runner

    pytest_runner.configure(file.bundle, set().union(*(other.identifiers for other in files)))
    pytest_runner.warm_up(file.bundle)
    for source in (*file.conftests, file.source):
        pytest_runner.compiled(source)
