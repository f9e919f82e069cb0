"""What every student side does: as `runner/server.py`, without its limits."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Callable

from ...runner import link, site_builtins, stdin
from ...runner.session import Session

_HARNESS_FRAMES = 20


def serve(new_session: Callable[..., Session]) -> None:
    stdin.install()
    site_builtins.install()
    sys.setrecursionlimit(sys.getrecursionlimit() + _HARNESS_FRAMES)
    # Python has made its streams for what the descriptors first were.
    sys.stdout.reconfigure(newline="\n")  # type: ignore[union-attr]
    with contextlib.suppress(EOFError):
        name, fields = link.receive()
        session = new_session(**fields["settings"])
        fields = fields["idle_share"]
        while True:
            link.send(*session.attempt(name, fields))
            name, fields = link.receive()
