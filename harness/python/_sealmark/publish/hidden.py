"""What the hidden tests use. One item's secret may lie in a file that another needs, so the items share this."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable
from pathlib import PurePosixPath

from .excerpt import Piece, strings_of
from .mentions import Mentions, Naming

SECRET_NAME = re.compile(r"secret|hidden|private", re.IGNORECASE)


class Hidden:
    def __init__(self, files: Iterable[str]) -> None:
        """`files` are all the teacher's."""
        self.pieces: set[Piece] = set()
        self.mentions = Mentions()
        self._names = Counter(PurePosixPath(path).name for path in set(files))

    def add_code(self, pieces: set[Piece]) -> None:
        self.mentions.add(strings_of(pieces - self.pieces))
        self.mentions.words.update(*(piece.uses for piece in pieces))
        self.pieces |= pieces

    def naming_of(self, path: str) -> list[Naming]:
        """A name such as `secret` says as much as a hidden test that has it."""
        by_name = [Naming.EXACT if SECRET_NAME.search(part) else Naming.NONE for part in path.split("/")]
        return [max(pair) for pair in zip(self.mentions.of(path), by_name, strict=True)]

    def owns(self, path: str, visible: Mentions) -> bool:
        """Whether hidden tests lead to this file more closely than the visible ones do."""
        in_the_open = visible.of(path)
        has_namesake = self._names[PurePosixPath(path).name] > 1
        if in_the_open[-1] == Naming.EXACT and not has_namesake:
            return False
        return any(hidden > shown for hidden, shown in zip(self.naming_of(path), in_the_open, strict=True))
