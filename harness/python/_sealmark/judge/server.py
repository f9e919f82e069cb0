"""The entry module of a teacher side: takes the host's requests, one at a time."""

from __future__ import annotations

import sys
from collections.abc import Callable, Mapping
from typing import Any

from . import calls, compose, program, validate
from .failure import Failure
from .host import Host, SocketHost
from .scenario import Scenario

Handler = Callable[[Scenario, Any], object]
"""Takes a request, and returns the reply or raises a `Failure`."""

HANDLERS: dict[str, Handler] = {
    "validate": validate.answer,
    "compose_idle_share": compose.idle_share,
    "compose_steps": compose.steps,
    "compose_call": compose.call,
    "hand_over": compose.hand_over,
    "load_modules": calls.load_modules,
    "run_teacher_step": calls.run_teacher_step,
    "explain": calls.explain,
    "judge": calls.judge,
    "judge_program": program.judge,
}
_MAX_INT_DIGITS = 100_000


def warm_up(libraries: list[str], will_fork: bool) -> None:
    """Loads, before any fork, what the units with teacher code would each load."""
    if hasattr(sys, "set_int_max_str_digits"):
        sys.set_int_max_str_digits(_MAX_INT_DIGITS)
    for name in libraries:
        __import__(name)


def serve(handlers: Mapping[str, Handler] = HANDLERS, connect: Callable[[], Host] = SocketHost) -> None:
    host = connect()
    while True:
        envelope = host.receive()
        # The first request has a subject. Nothing of a student's is kept from one subject to the next.
        if envelope["subject"]:
            scenario = Scenario(host, envelope["subject"])
        request = envelope["request"]
        try:
            reply = handlers[request["kind"]](scenario, request)
        except Failure as failure:
            host.fail(failure)
        else:
            host.reply(reply)
