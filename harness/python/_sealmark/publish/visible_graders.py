"""Chooses the visible tests of otter, nbgrader, ok and doctest, and empties the hidden ones in their files."""

from __future__ import annotations

import ast
import json
import re
import zipfile
from pathlib import PurePosixPath
from typing import Any

from ..graders.assignment import run_file
from ..selfcheck.contents import IN_PART, PlanUnit
from ..selfcheck.notebook import source_of
from . import strip
from .excerpt import TeacherCode
from .giveaways import Giveaway
from .mentions import strings_in
from .request import Request
from .selection import Selection

_OTTER_SETTINGS = ("seed", "seed_variable")


class GraderFiles:
    """The files of `grader_tests`, from the bundle or from otter's zip."""

    def __init__(self, request: Request, tests: dict[str, Any]) -> None:
        self._request = request
        self._archive = tests.get("archive")

    def content(self, path: str) -> bytes:
        if not self._archive:
            return self._request.content(path)
        with zipfile.ZipFile(self._request.bundle / self._archive) as archive:
            return archive.read(path)

    def text(self, path: str) -> str:
        return self.content(path).decode("utf-8-sig", "replace").replace("\r\n", "\n")

    def inside(self, folder: str) -> list[str]:
        if not self._archive:
            files = (path for path in (self._request.bundle / folder).rglob("*") if path.is_file())
            return sorted(path.relative_to(self._request.bundle).as_posix() for path in files)
        with zipfile.ZipFile(self._request.bundle / self._archive) as archive:
            names = [name for name in archive.namelist() if name.startswith(f"{folder}/") and name[-1] != "/"]
        return [name for name in names if ".." not in name.split("/")]


def note_hidden(selection: Selection) -> None:
    """This takes in what the visible tests say too, which does no harm: they say it just as closely."""
    tests = selection.item["grader_tests"]
    if selection.hidden:
        for path in tests["tests"]:
            selection.secrets.mentions.add(_said_in(path, GraderFiles(selection.request, tests).text(path)))


def _said_in(path: str, text: str) -> list[str]:
    if not path.endswith(".ipynb"):
        return [text]
    notebook = json.loads(text)
    return [*map(source_of, notebook["cells"]), *strings_in(notebook.get("metadata", {}).get("otter"))]


def choose(selection: Selection) -> None:
    tests = selection.item["grader_tests"]
    files = GraderFiles(selection.request, tests)
    if folder := tests.get("given_folder"):
        selection.given |= {path[len(folder) + 1 :]: files.content(path) for path in files.inside(folder)}
    units = selection.units_of("other_grader")
    visible = [unit for unit in units if not any(map(selection.is_hidden, unit["cases"]))]
    questions = {case["name"].partition(" - ")[0] for unit in visible for case in unit["cases"]}
    for path in tests.get("copies", ()) or [path for path in tests["tests"] if path.endswith(".ipynb")]:
        text = files.text(path)
        sources = map(source_of, json.loads(text)["cells"]) if path.endswith(".ipynb") else [text]
        selection.mentions.add(map(strip.without_hidden_tests, () if selection.item.get("hidden") else sources))

    texts = {}
    for path in tests["tests"]:
        original = files.text(path)
        if tests["grader"] == "nbgrader":
            texts[path] = strip.notebook_without_solutions(original)
            visible = _with_visible_parts(selection, units, texts[path])
        elif path.endswith(".ipynb"):
            settings = {"otter": json.loads(notebook_without_hidden_tests(original))["metadata"]["otter"]}
            texts[path] = json.dumps({"cells": [], "metadata": settings})
        elif tests["grader"] == "doctest":
            texts[path] = strip.python_without_bodies(original, keeps_private=True)
        elif PurePosixPath(path).stem in questions or tests["grader"] == "otter":
            texts[path] = _without_hidden_cases(original, path, is_hidden_by_default=tests["grader"] == "otter")
    shown_tests = list(texts)
    for path in tests.get("copies", ()):
        is_notebook = path.endswith(".ipynb")
        texts.setdefault(path, '{"cells": []}' if is_notebook else _only_docstrings(files.text(path), questions))
    if path := tests.get("settings"):
        settings = json.loads(files.text(path))
        wanted = _OTTER_SETTINGS if tests["grader"] == "otter" else ("name", "tests", "default_tests")
        shown_settings = {key: settings[key] for key in wanted if key in settings}
        # otter's seed also draws the inputs of its hidden tests. The solution shows which others can do without it.
        if settings.get("seed") is not None and _has_secret_settings(selection):
            if not selection.has_solution:
                _leave_all_out(selection, visible, Giveaway("it shares a seed with hidden tests", path))
                return
            shown_settings["seed"] = strip.OPEN_SEED
        texts[path] = json.dumps(shown_settings)

    said = "\n".join(text for path in shown_tests for text in _said_in(path, texts[path]))
    words = set(re.findall(r"\w+", said))
    own = {*tests["tests"], *tests.get("copies", ())}
    helpers = [path for path in selection.code.pieces if path not in own and PurePosixPath(path).stem in words]
    helpers = [path for path in helpers if re.search(rf"(import|from)\b.*\b{PurePosixPath(path).stem}\b", said)]
    pieces = {piece for piece in selection.code.reach(helpers, words) if piece.path not in own}
    if giveaway := selection.giveaway_in(pieces) or _solution_in_tests(selection, texts, shown_tests):
        _leave_all_out(selection, visible, giveaway)
        return
    if visible:
        selection.kept |= pieces
        selection.units += visible
        selection.mentions.add([said])
        selection.files |= {path: text.encode() for path, text in texts.items()}
        shown = {key: tests[key] for key in ("grader", "copies", "settings") if key in tests}
        selection.settings["grader_tests"] = {**shown, "tests": shown_tests}


def _has_secret_settings(selection: Selection) -> bool:
    tests = selection.item.get("grader_tests", {})
    is_otters = tests.get("grader") == "otter" and "settings" in tests
    return bool(is_otters and selection.hidden and not selection.giveaways.is_shared(tests["settings"]))


def secret_seed_variable(selection: Selection) -> str | None:
    if not _has_secret_settings(selection):
        return None
    tests = selection.item["grader_tests"]
    variable = json.loads(GraderFiles(selection.request, tests).text(tests["settings"])).get("seed_variable")
    return str(variable) if variable else None


def _with_visible_parts(selection: Selection, units: list[PlanUnit], notebook: str) -> list[PlanUnit]:
    """One unit of nbgrader's cells. One with hidden tests is a hidden case, but students may run the rest of it."""
    cases = {case["name"]: case for unit in units for case in unit["cases"]}
    chosen = []
    for cell in json.loads(notebook)["cells"]:
        case = cases.get(cell.get("metadata", {}).get("nbgrader", {}).get("grade_id"))
        if case and not selection.is_hidden(case):
            chosen.append(case)
        elif case and re.search(r"^\s*[^\s#]", source_of(cell), re.MULTILINE):
            chosen.append({"name": case["name"], "weight": 0, IN_PART: True})
    return [{**units[0], "cases": chosen}] if chosen else []


def _leave_all_out(selection: Selection, units: list[PlanUnit], giveaway: Giveaway) -> None:
    selection.leave_out((case for unit in units for case in unit["cases"]), giveaway)


def _solution_in_tests(selection: Selection, texts: dict[str, str], tests: list[str]) -> Giveaway | None:
    """otter's tests may be functions, with helpers."""
    code = TeacherCode({path: texts[path] for path in tests if selection.item["grader_tests"]["grader"] == "otter"})
    return selection.giveaways.among([piece for path in code.pieces for piece in code.all_of(path)], ())


def _only_docstrings(text: str, questions: set[str]) -> str:
    """ok reads a question from the docstring of a function in the teacher's copy."""
    return strip.python_without_bodies(text, keeps_private=any(name.startswith("_") for name in questions))


def notebook_without_hidden_tests(text: str) -> str:
    """otter may keep its tests in a notebook's metadata."""
    notebook = json.loads(text)
    tests = notebook.get("metadata", {}).get("otter", {}).get("tests", {})
    for question, spec in tests.items():
        if isinstance(spec, str):
            tests[question] = _without_hidden_cases(spec, question, is_hidden_by_default=True)
        else:
            _empty_hidden_cases(spec, is_hidden_by_default=True)
    return json.dumps(notebook, indent=1, ensure_ascii=False) + "\n"


def _without_hidden_cases(source: str, path: str, is_hidden_by_default: bool) -> str:
    """A hidden case keeps its place and its points, so that the others keep their names and theirs."""
    tree = ast.parse(source)
    if any(_is_function_case(node) for node in tree.body):
        return _without_hidden_functions(source, path)
    spec = run_file(source, path, {}).get("test")
    if not isinstance(spec, dict):
        return ""
    _empty_hidden_cases(spec, is_hidden_by_default)
    return f"test = {spec!r}\n"


def _empty_hidden_cases(spec: dict[str, Any], is_hidden_by_default: bool) -> None:
    for suite in spec["suites"]:
        is_code = suite.get("type", "doctest") == "doctest"
        hidden = [case for case in suite["cases"] if case.get("hidden", is_hidden_by_default)]
        # In ok, one hidden case hides its suite.
        if not is_code or (hidden and not is_hidden_by_default):
            hidden = suite["cases"]
            suite.update(setup="", teardown="")
        for case in hidden:
            points = {"points": case["points"]} if "points" in case else {}
            case.clear()
            case.update(points, code="", hidden=True)


def _is_function_case(node: ast.stmt) -> bool:
    decorators = getattr(node, "decorator_list", ())
    return any(isinstance(each, ast.Call) and ast.unparse(each.func) == "test_case" for each in decorators)


def _without_hidden_functions(source: str, path: str) -> str:
    code = TeacherCode({path: source})
    cases = [piece for piece in code.pieces[path] if _is_function_case(piece.node)]
    settings = {piece: _settings_of(piece.node) for piece in cases}
    visible = [piece for piece in cases if settings[piece].get("hidden", "False") == "False"]
    kept = code.reach([path], ("name", "points", "OK_FORMAT", "all_or_nothing"), visible)
    parts = []
    for number, piece in enumerate(code.pieces[path]):
        if piece in cases and piece not in visible:
            points = settings[piece].get("points", "None")
            parts.append(f"\n@test_case(points={points}, hidden=True)\ndef hidden_{number}():\n    pass\n")
        elif piece in kept:
            parts.append(code.render_piece(piece, kept))
    return "".join(parts)


def _settings_of(function: ast.stmt) -> dict[str, str]:
    call = next(each for each in vars(function)["decorator_list"] if isinstance(each, ast.Call))
    settings = dict(zip(("name", "points", "hidden"), map(ast.unparse, call.args), strict=False))
    return settings | {str(keyword.arg): ast.unparse(keyword.value) for keyword in call.keywords}
