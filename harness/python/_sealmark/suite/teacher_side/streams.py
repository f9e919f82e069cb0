"""Follows a test's replacements of `sys.stdin`, `sys.stdout` and `sys.stderr`.

A replacement goes to the student side as a proxy, so that each read or write reaches it. That would cost a request for
each `print`. So where the test only collects text, as in a `StringIO`, the student's code keeps its real stream, and
what it prints is written to the test's after each message.
"""

from __future__ import annotations

import codecs
import io
import sys
from typing import Any

from ...rpc.messages import Change
from ...rpc.proxies import is_proxy
from ...wire.layout import BUILTINS
from ..state_changes import AttributeRestored, AttributeSet

__builtins__ = BUILTINS


class _Stream:
    """One of the three standard streams."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.original: Any = getattr(sys, name)
        self.current: Any = self.original
        """What `sys` held when the last message was sent."""
        # A character's bytes may be split between two messages.
        self._decoder = codecs.getincrementaldecoder("utf-8")("surrogateescape")

    def poll(self) -> Change | None:
        stream = getattr(sys, self.name)
        if stream is self.current:
            return None
        self.current = stream
        if stream is self.original or (self.name != "stdin" and _only_collects_text(stream)):
            return AttributeRestored("sys", "", self.name)
        return AttributeSet("sys", "", self.name, stream)

    def write(self, printed: bytes) -> None:
        if printed and self.current is not self.original and _only_collects_text(self.current):
            try:
                self.current.write(self._decoder.decode(printed))
            except ValueError:  # It is closed, or cannot hold the text.
                pass


class StreamWatcher:
    def __init__(self) -> None:
        self._stdin = _Stream("stdin")
        self._stdout = _Stream("stdout")
        self._stderr = _Stream("stderr")

    def take_changes(self) -> list[Change]:
        # The usual case, in one test, as this runs before every message.
        if [sys.stdin, sys.stdout, sys.stderr] == [self._stdin.current, self._stdout.current, self._stderr.current]:
            return []
        changes = [stream.poll() for stream in (self._stdin, self._stdout, self._stderr)]
        return [change for change in changes if change is not None]

    def write_output(self, stdout: bytes, stderr: bytes) -> None:
        """Writes what the student's code printed to wherever the test has sent its own output."""
        self._stdout.write(stdout)
        self._stderr.write(stderr)


def _only_collects_text(stream: object) -> bool:
    return not is_proxy(stream) and issubclass(type(stream), (io.StringIO, io.TextIOWrapper))
