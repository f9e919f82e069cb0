"""Starts a side: as a fork server that makes one child a unit, or cold, as the side itself.

Descriptors 0 and 1 start as sockets from and to the host. They carry descriptors, pids and exit statuses, and never
a test, an answer or a submission, because a child can read all of its server's memory.
"""

from __future__ import annotations

import _signal  # type: ignore[import-not-found]
import _socket
import gc
import os
import sys
from os import closerange, fork, waitpid, write

from . import times

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import NoReturn

    from _sealmark_child_layer import ChildLayer

# The host sends a side its stdout, its stderr, the two that it reads and writes, and a Landlock ruleset. The kernel
# gives them the lowest free numbers, so with exactly 1 to 5 free they arrive in their places.
_RULESET = 5
_ROOM = _socket.CMSG_SPACE(4 * _RULESET)
_CANNOT_START = 125


def main() -> NoReturn:
    gc.disable()
    _signal.pthread_sigmask(_signal.SIG_SETMASK, ())
    role, recipe, canary, prefix, path, preload = sys.argv[1:]
    sys.argv = [""]
    sys.prefix = sys.exec_prefix = prefix
    _check(canary)
    if canary:
        times.install()
    null = os.open(os.devnull, os.O_RDWR)
    for place in range(null + 1, _RULESET + 1):
        os.dup2(null, place)
    control = _socket.socket(_socket.AF_UNIX, _socket.SOCK_STREAM, 0, os.dup(0))
    host = os.dup(1)
    os.dup2(null, 0)
    os.dup2(null, 1)

    child_layer = None
    if recipe != "cold":
        from _sealmark_child_layer import ChildLayer

        child_layer = ChildLayer(recipe, canary)
    sys.path[:] = path.split("\n")
    serve = _load(role, preload.split())
    if child_layer and role == "student":
        from .runner.rehearsal import rehearse

        rehearse(serve)
        if suite := sys.modules.get("_sealmark.rpc.warmup"):
            suite.rehearse()
            suite.fill_gaps()
    sys.stdout.flush()
    gc.freeze()
    os.closerange(1, _RULESET + 1)
    write(host, b"R")
    # One call for both, so that a recursion has the same room warm and cold.
    if _fork_each(control, host) if child_layer else control.recvmsg(1, _ROOM)[0]:
        _become(child_layer, serve)
    os._exit(0)


def _load(role: str, modules: list[str]) -> Callable[[], None]:
    if role == "student":
        from .runner import session

        session.warm_up(modules)
        return session.serve
    from .judge import jobs

    jobs.warm_up(modules)
    return jobs.serve


def _check(canary: str) -> None:
    if not canary:
        return
    try:
        os.open(canary, os.O_RDONLY)
    except PermissionError:
        return
    raise RuntimeError("the sandbox does not hold: a file outside it could be opened")


def _fork_each(control: _socket.socket, host: int) -> bool:
    """Forks a child for each message with descriptors, and reaps it at the next message. True in a child.

    Reaping waits for the host's word, so that the pid stays the child's for as long as the host uses it.
    """
    while control.recvmsg(1, _ROOM)[0]:
        pid = fork()
        if not pid:
            return True
        closerange(1, _RULESET + 1)
        write(host, pid.to_bytes(4, "big"))
        if control.recvmsg(1, _ROOM)[0]:
            write(host, waitpid(pid, 0)[1].to_bytes(4, "big"))
    return False


def _become(child_layer: ChildLayer | None, serve: Callable[[], None]) -> NoReturn:
    """Turns this process into one side of a unit."""
    try:
        if child_layer:
            child_layer.apply(_RULESET)
        closerange(_RULESET, 1024)
        gc.enable()
        serve()
    except EOFError:
        pass
    except BaseException:
        sys.excepthook(*sys.exc_info())
        sys.stderr.flush()
        os._exit(_CANNOT_START)
    finally:
        os._exit(0)
