"""The entry module of a teacher side that lists or runs a suite's tests."""

from __future__ import annotations

from ...judge import server
from . import listing, preload, unit


def warm_up(libraries: list[str], will_fork: bool) -> None:
    server.warm_up(libraries, will_fork)
    preload.warm_up()


def serve() -> None:
    server.serve(server.HANDLERS | {"list_tests": listing.list_tests, "run_test": unit.run_test})
