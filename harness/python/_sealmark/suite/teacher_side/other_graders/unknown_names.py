"""Tells a name that a test has misspelt from one that the student was to define, and has left out.

A test sees the student's names, so both are a `NameError`. The teacher's copy shows which names were asked for.
"""

from __future__ import annotations

import ast
import json
import re
import traceback
from collections.abc import Mapping

from ....graders.assignment import Assignment
from ....wire.layout import BUILTINS
from ..suite_file import SuiteFile
from .student_scope import sees_students_names
from .trusted_names import TrustedNames

__builtins__ = BUILTINS

_WORD = re.compile(r"[^\W\d]\w*")
_PROMPT = re.compile(r"^\s*(>>>|\.\.\.)")
# Each of these may define any name.
_OPEN_MAGIC = re.compile(r"^\s*%(run|load|pylab|store)\b", re.MULTILINE)
# As `difflib` measures it, two swapped letters in four.
_ALIKE = 0.75


class UnknownNames:
    def __init__(
        self, assignment: Assignment, copies: Mapping[str, str], tests: SuiteFile, trusted: TrustedNames
    ) -> None:
        """`copies` has the text of each of the teacher's versions of the student's files, by its path."""
        self._assignment = assignment
        self._copies = copies
        self._tests = tests
        self._trusted = trusted

    def is_teachers_mistake(self, error: NameError) -> bool:
        name = str(error.name)
        frame = [frame for frame, _ in traceback.walk_tb(error.__traceback__)][-1]
        is_spelt_there = name in frame.f_code.co_names and name in self._tests.identifiers
        if not is_spelt_there or self._tests.binds(name):
            return False
        if not sees_students_names(frame.f_globals):
            return True
        if not self._trusted.has_copy or self._trusted.definition(name) or self._has_unlisted_names():
            return False
        words = self._words_outside_tests()
        if name in words:
            return False
        # A notebook holds its own instructions. Those for a file may ask for more than its starter shows.
        return self._assignment.in_notebook or _resembles(name, words | self._tests.source.bound_names)

    def _has_unlisted_names(self) -> bool:
        imports = (each for each in self._assignment.teachers_code if isinstance(each, ast.ImportFrom))
        stars = [each.module or "" for each in imports if each.names[0].name == "*"]
        return not all(map(self._trusted.is_library, stars)) or bool(_OPEN_MAGIC.search(self._text()))

    def _words_outside_tests(self) -> set[str]:
        """Those of the code, the comments and the prose."""
        of_tests = {
            line.strip() for test in self._assignment.tests for each in test.sources for line in each.split("\n")
        }
        lines = (line for line in self._text().split("\n") if _PROMPT.sub("", line).strip() not in of_tests)
        return {word for line in lines for word in _WORD.findall(line)}

    def _text(self) -> str:
        texts = []
        for path, text in self._copies.items():
            cells = json.loads(text).get("cells", ()) if path.endswith(".ipynb") else [{"source": text}]
            texts += ["".join(cell.get("source") or "") for cell in cells]
        return "\n".join(texts)


def _resembles(name: str, words: set[str]) -> bool:
    """`part2` is no misspelling of `part1`, nor `mean_of` of `mean`."""
    import difflib  # Only a failure needs it.

    alike = difflib.get_close_matches(name, words, cutoff=_ALIKE)
    return any(abs(len(word) - len(name)) <= 1 and _digits(word) == _digits(name) for word in alike)


def _digits(word: str) -> list[str]:
    return re.findall(r"\d", word)
