"""The entry module of a student side that runs tests `together` with the student's code."""

from __future__ import annotations

import contextlib
import importlib

from ..runner import server
from .teacher_side import file_hooks, gradescope
from .together import TogetherSession


def warm_up(libraries: list[str], will_fork: bool) -> None:
    file_hooks.install()
    gradescope.install()
    with contextlib.suppress(ImportError):
        importlib.import_module("_sealmark.suite.teacher_side.pytest_runner")
    server.warm_up(libraries, will_fork=False)


def serve() -> None:
    server.serve(TogetherSession)
