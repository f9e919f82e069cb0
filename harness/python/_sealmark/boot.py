"""Starts a side: as a fork server that makes one child a unit, or cold, as the side itself.

Descriptors 0 and 1 start as sockets from and to the host. They carry descriptors, pids and exit statuses, and never
a test, an answer or a submission, because a child can read all of its server's memory.

The host names an entry module, which makes this a student side or a teacher side: one of the four `server` modules.
Its `warm_up` runs once, here, and its `serve` in each side.
"""

from __future__ import annotations

import _signal  # type: ignore[import-not-found]
import _socket
import gc
import os
import sys
from os import closerange, waitpid, write

from . import heap, times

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
    # The first argument, `student` or `teacher`, is there for people who list the processes.
    recipe, canary, prefix, path, modules = sys.argv[2:]
    sys.argv = [""]
    sys.prefix = sys.exec_prefix = prefix
    _check_sandbox(canary)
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
    entry_name, *libraries = modules.split()
    __import__(entry_name)
    entry = sys.modules[entry_name]
    entry.warm_up(libraries, will_fork=child_layer is not None)
    sys.stdout.flush()
    if child_layer:
        heap.fill_gaps()
    gc.freeze()
    os.closerange(1, _RULESET + 1)
    write(host, b"R")
    if child_layer:
        is_side = _fork_each(control, host, child_layer.choose_fork())
    else:
        is_side = bool(control.recvmsg(1, _ROOM)[0])
    # One call for both, so that a recursion has the same room warm and cold.
    if is_side:
        _become(child_layer, entry.serve)
    os._exit(0)


def _check_sandbox(canary: str) -> None:
    if not canary:
        return
    try:
        os.open(canary, os.O_RDONLY)
    except PermissionError:
        return
    raise RuntimeError("the sandbox does not hold: a file outside it could be opened")


def _fork_each(control: _socket.socket, host: int, fork: Callable[[], int]) -> bool:
    """Forks a child for each message with descriptors, and reaps it at the next message. True in a child.

    Reaping waits for the host's word, so that the pid stays the child's for as long as the host uses it.
    """
    while control.recvmsg(1, _ROOM)[0]:
        pid = fork()
        if not pid:
            return True
        if pid < 0:
            raise OSError("the fork server cannot fork")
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
