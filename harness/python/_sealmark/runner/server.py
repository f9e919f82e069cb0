"""The entry module of a student side: analyses a submission if asked, then serves one unit."""

from __future__ import annotations

import faulthandler
import resource
import sys

from .. import analysis, protocol
from . import link, site_builtins, stdin, warmup
from .session import Session

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

# The harness's own frames lie under the student's, and must not use up depth that plain Python would give.
_HARNESS_FRAMES = 20


def warm_up(libraries: list[str], will_fork: bool) -> None:
    """Does once, before any fork, all that is the same for every unit."""
    for name in libraries:
        __import__(name)
    if pyplot := sys.modules.get("matplotlib.pyplot"):
        pyplot.switch_backend("agg")
    stdin.install()
    site_builtins.install()
    sys.setrecursionlimit(sys.getrecursionlimit() + _HARNESS_FRAMES)
    # On a crash, or the SIGABRT that precedes a kill, this says where the student's code was.
    faulthandler.enable(2, all_threads=False)
    if will_fork:
        warmup.rehearse(serve)


def serve(new_session: Callable[..., Session] = Session) -> None:
    name, fields = link.receive()
    if name == "analyse":
        # This runs no student code, so the host may go on to use the process for that student's first unit.
        _analyse(**fields)
        name, fields = link.receive()
    _limit_address_space(fields["address_bytes"], fields["address_bytes"])
    session = new_session(**fields["settings"])
    fields = fields["idle_share"]
    while True:
        link.send(*session.attempt(name, fields))
        name, fields = link.receive()


def _analyse(
    address_bytes: int, sources: dict[str, str], graded: list[str], rules: dict[str, list[str]] | None
) -> None:
    hard_limit = resource.getrlimit(resource.RLIMIT_AS)[1]
    _limit_address_space(address_bytes, hard_limit)
    link.send(protocol.STARTED)
    for event in analysis.read(sources, graded, rules):
        link.send(protocol.FINDING, b"\0".join(map(_as_bytes, event)))
    link.send(protocol.DONE)


def _limit_address_space(soft: int, hard: int) -> None:
    # macOS reserves hundreds of GiB for every process, and refuses a limit below that.
    if sys.platform != "darwin":
        resource.setrlimit(resource.RLIMIT_AS, (soft, hard))


def _as_bytes(field: object) -> bytes:
    return field if isinstance(field, bytes) else str(field).encode("utf-8", "backslashreplace")
