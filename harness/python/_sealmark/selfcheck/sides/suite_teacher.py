"""The teacher side of real grading that says whether a test skips itself for everyone."""

from __future__ import annotations

from ...judge import server
from ...judge.host import Host
from ...suite.teacher_side import file_hooks, gradescope, listing
from . import clock


def main(own_folder: str) -> None:
    clock.start(own_folder)
    file_hooks.install()
    gradescope.install()
    server.serve(server.HANDLERS | {"skip_reason": listing.skip_reason}, connect=Host)
