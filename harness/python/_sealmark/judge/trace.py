"""Tracebacks of the student's own lines. The text of each line comes from the teacher side's copy of the source."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable

from ..protocol import MAX_FRAMES
from .host import Json
from .show import cut

_DUMP_START = b"Fatal Python error: "
_DUMP_LINE = r'  File "(.*)", line (\d{1,9}) in (.*)'
_LONGEST_DUMP = 1 << 16
_SHORT = 200


class Sources:
    """The student's Python files: for each path its `text` and, for a notebook, its `cells`."""

    def __init__(self, files: dict[str, Json]) -> None:
        self.files = files

    def text(self, path: str) -> str:
        return str(self.files[path]["text"]) if path in self.files else ""

    def line(self, path: str, number: int, function: str = "<module>", repeats: int = 0) -> Json:
        """One line of a verdict's trace, or None if the student wrote no such line."""
        lines = self.text(path).split("\n")
        if path not in self.files or not 0 < number <= len(lines):
            return None
        line: Json = {"file": path, "line": number, "text": cut(lines[number - 1].strip(), _SHORT)}
        for cell in self.files[path].get("cells", ()):
            if cell["line"] <= number:
                line["cell"] = f"cell {cell['number']}, line {number - cell['line'] + 1}"
        if function != "<module>":
            line["function"] = cut(function, _SHORT)
        if repeats > 0:
            line["repeats"] = min(repeats, 1 << 32)
        return line

    def trace(self, frames: Iterable[tuple[str, int, str, int]]) -> list[Json]:
        return [line for frame in frames if (line := self.line(*frame))][-MAX_FRAMES:]

    def take_dump(self, stderr: bytearray) -> list[Json]:
        """Removes the stack that `faulthandler` printed as the process ended, and returns it folded."""
        start = stderr.rfind(_DUMP_START)
        if start < 0:
            return []
        dump = stderr[start : start + _LONGEST_DUMP].decode(errors="replace")
        del stderr[start:]
        visits = Counter(reversed(re.findall(_DUMP_LINE, dump)))
        return self.trace((path, int(line), function, count - 1) for (path, line, function), count in visits.items())


def place(trace: list[Json]) -> str:
    """Where a trace ends, as words to put after a message."""
    if not trace:
        return ""
    last = trace[-1]
    return f" ({last['file']}, {last.get('cell') or 'line ' + str(last['line'])})"
