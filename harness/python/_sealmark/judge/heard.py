"""What the student side has lately said and printed, to tell whether a path in teacher code is the student's choice.

A checker or a test that opens the path which a function returns must not be led to the answers. Nor is it the teacher's
mistake if that file is missing.
"""

from __future__ import annotations

import os
import re
import sys
from collections import deque

from ..wire.layout import BUILTINS

__builtins__ = BUILTINS

_MAX_BYTES = 8 << 20
# So many messages are kept whatever their size.
_LEAST_MESSAGES = 8
# `pathlib` drops these.
_IDLE_STEPS = re.compile(rb"/(\.?/)+")


class Heard:
    def __init__(self) -> None:
        self._messages: deque[bytes] = deque()
        self._bytes = 0

    def add(self, message: bytes) -> None:
        # No path is without one of these, and most messages are.
        if b"." not in message and b"/" not in message:
            return
        self._messages.append(message)
        self._bytes += len(message)
        while self._bytes > _MAX_BYTES and len(self._messages) > _LEAST_MESSAGES:
            self._bytes -= len(self._messages.popleft())

    def has(self, *paths: str) -> bool:
        """Whether any of these spellings has come from the student side."""
        spellings = [path.encode(errors="surrogateescape") for path in paths]
        for message in self._messages:
            tidy = _IDLE_STEPS.sub(b"/", message)
            if any(spelling in message or spelling in tidy for spelling in spellings):
                return True
        return False

    def keep_out_of(self, bundle: str, unit_folder: str) -> None:
        """From now on, this process opens no file of the bundle by a path that has come from the student side."""

        def audit(event: str, arguments: tuple[object, ...]) -> None:
            if event != "open" or not isinstance(arguments[0], str | bytes | os.PathLike):
                return
            path = os.fsdecode(arguments[0])
            real = os.path.realpath(path)
            if real.startswith(f"{bundle}/") and not real.startswith(f"{unit_folder}/") and self.has(path):
                raise PermissionError(f"the code named {os.path.relpath(real, bundle)}, which is the teacher's own")

        sys.addaudithook(audit)
