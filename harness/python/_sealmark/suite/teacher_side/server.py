"""The entry module of a teacher side that lists or runs a suite's tests."""

from __future__ import annotations

from ...judge import server
from . import file_hooks, listing, preload, session

_HANDLERS: dict[str, server.Handler] = {
    "list_tests": listing.list_tests,
    "skip_reason": listing.skip_reason,
    "run_tests": session.run_tests,
}


def warm_up(libraries: list[str], will_fork: bool) -> None:
    file_hooks.install()
    server.warm_up(libraries, will_fork)
    preload.warm_up()


def serve() -> None:
    server.serve(server.HANDLERS | _HANDLERS)
