"""Sets a side's descriptors up, and keeps a thread that tells its CPU time and ends it when asked.

They talk to check.pyz's own process through files in a folder of the side's own. If a loop in C keeps the thread from
running, that process goes by the wall clock instead.
"""

from __future__ import annotations

import _thread
import os
import sys
from os import _exit, access, lseek, write
from time import process_time, sleep

from ...paths import with_slashes

STDOUT = "stdout"
STDERR = "stderr"
CPU = "cpu"
"""Holds the side's CPU time, in seconds."""
STOP = "stop"
"""When this appears, the side writes `STACK` and ends."""
STACK = "stack"
TICK_SECONDS = 0.05

_REQUESTS, _ANSWERS = 3, 4
_BINARY = getattr(os, "O_BINARY", 0)
# A test may put something else in the place of these.
_open = os.open
_frames_of_threads = sys._current_frames


def start(own_folder: str) -> None:
    """Moves the pipes to where the sides of real grading have them."""
    sys.argv = [""]
    os.dup2(0, _REQUESTS, inheritable=False)
    os.dup2(1, _ANSWERS, inheritable=False)
    os.dup2(_open(os.devnull, os.O_RDONLY | _BINARY), 0)
    os.dup2(_open(f"{own_folder}/{STDOUT}", os.O_WRONLY | os.O_APPEND | _BINARY), 1)
    # Not a `threading.Thread`, which the student's code could count or wait for.
    _thread.start_new_thread(_tick, (own_folder, with_slashes(os.getcwd()) + "/", _thread.get_ident()))


def _tick(own_folder: str, unit_folder: str, main_thread: int) -> None:
    cpu = _open(f"{own_folder}/{CPU}", os.O_WRONLY)
    # The folder goes when check.pyz ends.
    while access(own_folder, os.F_OK) and not access(f"{own_folder}/{STOP}", os.F_OK):
        lseek(cpu, 0, os.SEEK_SET)
        write(cpu, b"%15.3f" % process_time())
        sleep(TICK_SECONDS)
    try:
        import json

        stack = _stack_of(main_thread, unit_folder)
        write(_open(f"{own_folder}/{STACK}", os.O_WRONLY | os.O_CREAT), json.dumps(stack).encode())
    finally:
        _exit(1)


def _stack_of(thread: int, unit_folder: str) -> list[tuple[str, int, str, int]]:
    """Outermost first, with recursion folded."""
    places = []
    frame = _frames_of_threads().get(thread)
    while frame:
        code = frame.f_code
        places.append((code.co_filename.removeprefix(unit_folder), frame.f_lineno or 0, code.co_name))
        frame = frame.f_back
    visits: dict[tuple[str, int, str], int] = {}
    for place in reversed(places):
        visits[place] = visits.get(place, 0) + 1
    return [(*place, count - 1) for place, count in visits.items()]
