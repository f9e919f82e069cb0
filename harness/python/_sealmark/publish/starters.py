"""Chooses or makes each file that students start from."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from ..selfcheck.contents import calls_of
from ..selfcheck.result import NOT_THE_STUDENTS, Result
from . import strip
from .request import Refusal, Request, say
from .selection import Selection, is_under
from .visible_graders import GraderFiles, notebook_without_hidden_tests, secret_seed_variable

STARTER_FOLDER = "starter"
_NEVER_HANDED_OUT = {".git", "__pycache__", ".ipynb_checkpoints"}
_DEFINITION = re.compile(r"^(?:def|class) (\w+)", re.MULTILINE)

Check = Callable[[int, Mapping[str, str]], list[Result]]
"""Runs check.pyz's tests of the item with this index on these files."""


class Starter(NamedTuple):
    content: bytes
    origin: str
    """For the teacher."""
    may_hold_code: bool = True
    """It is more than an outline."""


class _Copy(NamedTuple):
    """The teacher's version of a student's file."""

    name: str
    """What it is handed out as: a notebook stays one."""
    text: str
    is_known_solution: bool

    @property
    def is_notebook(self) -> bool:
        return self.name.endswith(".ipynb")


class Starters:
    def __init__(self, request: Request, selections: list[Selection], check: Check) -> None:
        self._request = request
        self._selections = selections
        self._check = check
        self._graders = [selection.item.get("grader_tests", {}).get("grader") for selection in selections]

    def gather(self) -> dict[str, Starter]:
        starters = self._written_by_teacher()
        for name in dict.fromkeys(name for selection in self._selections for name in _students_files(selection)):
            if name not in starters and _with_ending(name, ".ipynb") not in starters:
                starters |= self._make(name)
        return starters

    def _written_by_teacher(self) -> dict[str, Starter]:
        bundle = self._request.bundle
        usual = [bundle / STARTER_FOLDER, bundle.parent / STARTER_FOLDER]
        if bundle.name == "autograder" and "otter" in self._graders:  # `otter assign` writes these two side by side.
            usual.append(bundle.parent / "student")
        folder = self._request.starter or next(filter(Path.is_dir, usual), None)
        if folder is None:
            return {}
        if not folder.is_dir():
            raise Refusal(f"--starter names {folder}, which is not a folder")
        if bundle.is_relative_to(folder.resolve()):
            raise Refusal(f"{folder} holds the tests, so it cannot be handed out: give the starter a folder of its own")
        paths = [path.relative_to(folder) for path in sorted(folder.rglob("*")) if path.is_file()]
        paths = [path for path in paths if _NEVER_HANDED_OUT.isdisjoint(path.parts)]
        return {path.as_posix(): Starter((folder / path).read_bytes(), f"from {folder.name}/") for path in paths}

    def _make(self, name: str) -> dict[str, Starter]:
        visible_first = sorted(self._selections, key=lambda selection: not selection.units)
        copies = [copy for selection in visible_first if (copy := self._teachers_copy(selection, name))]
        first = copies[0] if copies else _Copy(name, "", True)
        is_a_notebooks_task = first.is_notebook or "otter" in self._graders
        may_hold_code = True
        candidates = dict.fromkeys([*self._copy_among_tests(name), first])
        if blank := next((copy for copy in candidates if self._is_starter_already(name, copy)), None):
            first = blank
            text = strip.notebook_without_solutions(blank.text) if blank.is_notebook else blank.text
            origin = "your own copy as it is, since it has blanks and fails the tests"
        elif text := _without_solutions(copies):
            may_hold_code = any(strip.has_markers(copy.name, copy.text) for copy in copies)
            origin = f"your solution without {'the marked parts' if may_hold_code else 'the bodies of its functions'}"
        elif not is_a_notebooks_task and (text := strip.empty(name, self._functions_called(name))):
            may_hold_code = False
            origin = "empty"
        else:
            shown = _with_ending(name, ".ipynb") if is_a_notebooks_task else name
            say(f"warning: no starter can be made for {shown}: mark its solutions, or give one with --starter")
            return {}
        if first.is_notebook:
            text = notebook_without_hidden_tests(text)
            for variable in filter(None, map(secret_seed_variable, self._selections)):
                text = strip.without_seed(text, variable)
        elif name.endswith(".py"):
            text = strip.without_examples(text, self._hidden_doctests())
        return {first.name: Starter(text.encode(), origin, may_hold_code)}

    def _copy_among_tests(self, name: str) -> list[_Copy]:
        """A course may have its starter at the student's path, and its solution elsewhere."""
        is_solution = any(name in selection.giveaways.solution_files for selection in self._selections)
        is_there = (self._request.bundle / name).is_file() and not self._request.is_in_zip
        return [_Copy(name, self._request.text(name), is_solution)] if is_there else []

    def _hidden_doctests(self) -> list[str]:
        """The texts whose examples are hidden tests."""
        items = [selection.item for selection in self._selections if selection.item.get("hidden")]
        tests = [item["grader_tests"] for item in items if item.get("grader_tests", {}).get("grader") == "doctest"]
        return [self._request.text(path) for each in tests for path in each["tests"]]

    def _is_starter_already(self, name: str, copy: _Copy) -> bool:
        """A solution with one stub or one mistake must not be taken for a starter."""
        if copy.is_known_solution or strip.has_markers(copy.name, copy.text):
            return False
        if not strip.has_blanks(copy.name, copy.text):
            return False
        results = []
        for index, selection in enumerate(self._selections):
            if name in _students_files(selection):
                results += self._check(index, {**selection.sample, copy.name: copy.text})
        is_telling = all(result.cause not in (NOT_THE_STUDENTS, "no_file") for result in results)
        return is_telling and 2 * sum(result.has_failed for result in results) > len(results)

    def _teachers_copy(self, selection: Selection, name: str) -> _Copy | None:
        item = selection.item
        if name not in _students_files(selection):
            return None
        if tests := item.get("grader_tests"):
            for path in map(PurePosixPath, (*tests.get("copies", ()), *tests["tests"])):
                if path.stem == PurePosixPath(name).stem or tests["grader"] == "doctest":
                    text = GraderFiles(self._request, tests).text(str(path))
                    return _Copy(_with_ending(name, path.suffix), text, False)
        is_first = name == item["files"][0]
        if is_first and item.get("solution", "").endswith(".ipynb"):
            return _Copy(_with_ending(name, ".ipynb"), self._request.text(item["solution"]), True)
        if name in selection.sample:
            return _Copy(name, selection.sample[name], selection.has_solution)
        for case in (case for unit in item["units"] for case in unit["cases"]):
            reference = case.get("expect", {}).get("reference")
            if is_first and reference and "function" not in reference:
                return _Copy(name, self._request.text(reference["file"]), True)
        return None

    def _functions_called(self, name: str) -> list[str]:
        selections = [selection for selection in self._selections if selection.item["files"][:1] == [name]]
        calls = [call for selection in selections for unit in selection.units for call in calls_of(unit)]
        names = [call["target"]["name"] for call in calls if call["target"]["kind"] == "function"]
        names += [selection.item["function"] for selection in selections if "function" in selection.item]
        return list(dict.fromkeys(names))


def _students_files(selection: Selection) -> list[str]:
    item = selection.item
    return [*item["files"], *(path for path in selection.sample if is_under(path, item.get("student_paths", ())))]


def _with_ending(name: str, ending: str) -> str:
    return str(PurePosixPath(name).with_suffix(ending))


def _without_solutions(copies: list[_Copy]) -> str:
    """Each item may have a solution of its own for the one Python file."""
    texts = list(filter(None, (strip.without_solution(copy.name, copy.text) for copy in copies)))
    if not all(copy.name.endswith(".py") for copy in copies):
        return next(iter(texts), "")
    by_definitions: dict[frozenset[str], str] = {}
    for text in texts:
        by_definitions.setdefault(frozenset(_DEFINITION.findall(text)), text)
    return "\n\n".join(by_definitions.values())
