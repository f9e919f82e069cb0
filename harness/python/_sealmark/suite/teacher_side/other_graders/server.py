"""The entry module of a teacher side that lists or runs another grader's tests."""

from __future__ import annotations

from ....judge import server
from ....rpc import warmup
from .. import file_hooks
from . import listing, session

_HANDLERS: dict[str, server.Handler] = {
    "list_grader_tests": listing.list_tests,
    "run_grader_tests": session.run_tests,
}


def warm_up(libraries: list[str], will_fork: bool) -> None:
    file_hooks.install()
    server.warm_up(libraries, will_fork)
    if will_fork:
        warmup.rehearse()


def serve() -> None:
    server.serve(server.HANDLERS | _HANDLERS)
