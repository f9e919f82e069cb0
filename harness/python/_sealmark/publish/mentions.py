"""Which files some tests name. That is all there is to tell the data of hidden tests from everyone's."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from enum import IntEnum
from fnmatch import fnmatchcase
from pathlib import PurePosixPath

_QUOTED = re.compile(r"""(?=["']([^"'\n]+)["'])""")
_WORD = re.compile(r"[\w.*/-]+")
_MAX_PATH_CHARS = 400
# A case's own name says nothing of what it reads.
_LABELS = ("name", "kind", "hint", "id", "object", "title", "visibility")


class Naming(IntEnum):
    """How closely one part of a path is named."""

    NONE = 0
    BY_PATTERN = 1
    WITHOUT_ENDING = 2
    EXACT = 3


class Mentions:
    def __init__(self, texts: Iterable[str] = ()) -> None:
        self.words: set[str] = set()
        self._by_last_part: defaultdict[str, set[tuple[str, ...]]] = defaultdict(set)
        self._patterns: set[str] = set()
        self.add(texts)

    def add(self, texts: Iterable[str]) -> None:
        """Each is a string that a test has, or code with strings in it."""
        for text in texts:
            self.words.update(re.findall(r"\w+", text))
            like_paths = [word.rstrip(".") for word in _WORD.findall(text) if "." in word or "/" in word]
            for path in (*text.split("\n"), *_QUOTED.findall(text), *like_paths):
                parts = tuple(part for part in path[:_MAX_PATH_CHARS].split("/") if part not in ("", ".", ".."))
                # `data/*.txt` names the folder, and no file in it more than another.
                while parts and not re.search(r"\w", PurePosixPath(parts[-1]).stem):
                    parts = parts[:-1]
                if parts:
                    self._by_last_part[parts[-1]].add(parts)
                    self._patterns.update(part for part in parts[-1:] if "*" in part)

    def of(self, path: str) -> list[Naming]:
        """For each folder of the path, and then for the file."""
        parts = path.split("/")
        namings = [Naming.NONE] * len(parts)
        for end, part in enumerate(parts, 1):
            spellings = {pattern: Naming.BY_PATTERN for pattern in self._patterns if fnmatchcase(part, pattern)}
            if end == len(parts):
                spellings[PurePosixPath(part).stem] = Naming.WITHOUT_ENDING
            spellings[part] = Naming.EXACT
            for spelling, naming in spellings.items():
                for mention in self._by_last_part.get(spelling, ()):
                    folders = list(zip(range(end - 2, -1, -1), reversed(mention[:-1]), strict=False))
                    if all(fnmatchcase(parts[index], folder) for index, folder in folders):
                        namings[end - 1] = max(namings[end - 1], naming)
                        for index, folder in folders:
                            if folder == parts[index]:
                                namings[index] = Naming.EXACT
        return namings


def strings_in(planned: object) -> Iterator[str]:
    """Those in a part of the plan."""
    if isinstance(planned, str):
        yield planned
    elif isinstance(planned, list):
        for element in planned:
            yield from strings_in(element)
    elif isinstance(planned, dict):
        for key, value in planned.items():
            if key in ("args", "kwargs"):
                yield from _strings_in_value(value)
            elif key not in _LABELS:
                yield from strings_in(value)


def _strings_in_value(value: object) -> Iterator[str]:
    """The keys of a teacher's table are data too."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | dict):
        for element in [*value, *value.values()] if isinstance(value, dict) else value:
            yield from _strings_in_value(element)
