"""The entry module of the student side of a suite's test."""

from __future__ import annotations

from ...rpc import warmup
from ...runner import server
from ...runner.session import Session
from .conversation import Conversation

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import NoReturn


class _SuiteSession(Session):
    def converse(self, message: bytes) -> NoReturn:
        """Hands the rest of the unit to the test."""
        Conversation(self).serve(message)


def warm_up(libraries: list[str], will_fork: bool) -> None:
    server.warm_up(libraries, will_fork)
    if will_fork:
        warmup.rehearse()


def serve() -> None:
    server.serve(_SuiteSession)
