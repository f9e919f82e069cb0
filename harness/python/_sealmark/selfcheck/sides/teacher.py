"""The judge of real grading, over plain pipes."""

from __future__ import annotations

from ...judge import server
from ...judge.host import Host
from . import clock


def main(own_folder: str) -> None:
    clock.start(own_folder)
    server.warm_up([], will_fork=False)
    server.serve(connect=Host)
