"""Lets `multiprocessing` end its own workers, as leaving `with Pool()` does, where the sandbox refuses the signal.

Without Landlock's scope for signals, a process may signal only the first of its group, or all of them. So the parent
leaves the signal's number in memory that it shares with the worker, and wakes the group with one that others ignore.
"""

from __future__ import annotations

import mmap
import os
import signal
from multiprocessing import popen_fork
from types import FrameType, SimpleNamespace
from typing import Any

_OWN_GROUP = 0
_WAKE = signal.SIGURG
# A worker cannot signal itself either. It exits with this plus the signal's number, as a shell reports such an end.
_SIGNALLED = 128


class _Worker(popen_fork.Popen):
    def __init__(self, process: Any) -> None:
        self._mailbox = mmap.mmap(-1, 1)
        self._relayed: set[int] = set()

        def run_in_child(**options: Any) -> Any:
            self._listen()
            return process._bootstrap(**options)

        stand_in: Any = SimpleNamespace(_bootstrap=run_in_child)
        super().__init__(stand_in)

    # In the parent.

    def _send_signal(self, number: int) -> None:
        try:
            super()._send_signal(number)  # type: ignore[misc]
        except PermissionError:
            self._relayed.add(number)
            self._mailbox[0] = number
            os.kill(_OWN_GROUP, _WAKE)

    def poll(self, flag: int = os.WNOHANG) -> int | None:
        status = super().poll(flag)
        if status is not None and status - _SIGNALLED in self._relayed:
            self.returncode = _SIGNALLED - status
        return self.returncode

    # In the worker.

    def _listen(self) -> None:
        try:
            os.kill(os.getpid(), 0)
        except PermissionError:
            signal.signal(_WAKE, self._read_mailbox)
            # The parent may have been quicker.
            self._read_mailbox(_WAKE, None)

    def _read_mailbox(self, _wake: int, frame: FrameType | None) -> None:
        number = self._mailbox[0]
        if not number:
            return
        self._mailbox[0] = 0
        handler = signal.getsignal(number)
        if callable(handler):
            handler(number, frame)
        elif handler != signal.SIG_IGN:
            os._exit(_SIGNALLED + number)


def install() -> None:
    vars(popen_fork)["Popen"] = _Worker
