"""Chooses the visible tests of unittest and pytest files, and cuts the others out of their source."""

from __future__ import annotations

import ast
import re
from pathlib import PurePosixPath

from ..selfcheck.contents import PlanUnit
from .excerpt import Piece
from .giveaways import Giveaway
from .hidden import SECRET_NAME
from .selection import Selection

_PYTEST_SETTINGS = ("pytest.ini", "pyproject.toml", "setup.cfg", "tox.ini", "pytest.toml")


def note_hidden(selection: Selection, test: PlanUnit) -> None:
    if _is_kept_back(selection, test):
        selection.secrets.add_code(_needed_by(selection, test))


def _is_kept_back(selection: Selection, test: PlanUnit) -> bool:
    """Plain pytest has no mark for a hidden test, so courses say it with a name."""
    (case,) = test["cases"]
    *classes, function = test["kind"]["test"]["id"].partition("#")[0].split("::")
    is_named_so = any(map(SECRET_NAME.search, [_file_of(test), *classes])) or "hidden" in function.lower()
    is_said_to_be_open = "visibility" in case or selection.giveaways.is_shared(_file_of(test))
    return selection.is_hidden(case) or (is_named_so and not is_said_to_be_open)


def choose(selection: Selection, tests: list[PlanUnit]) -> None:
    hidden = [test for test in tests if _is_kept_back(selection, test)]
    hidden_definitions = {piece for test in hidden for piece in _definitions(selection, test) if piece.is_test}
    for test in tests:
        if selection.is_hidden(test["cases"][0]):
            continue
        if _is_kept_back(selection, test):
            selection.leave_out(test["cases"], Giveaway("it is named like a hidden test", _file_of(test)))
            continue
        pieces = _needed_by(selection, test)
        giveaway = selection.giveaway_in(pieces)
        has_hidden_sibling = any(_file_of(other) == _file_of(test) for other in hidden)
        if not hidden_definitions.isdisjoint(pieces) or (has_hidden_sibling and not _definitions(selection, test)):
            giveaway = Giveaway("its code is also that of a hidden test")
        if giveaway:
            selection.leave_out(test["cases"], giveaway)
        else:
            selection.kept |= pieces
            selection.units.append(test)

    selection.settings["suite"] = sorted(set(map(_file_of, selection.units)))
    for path in selection.teacher_files:
        is_given_code = selection.is_given(path) and path.endswith(".py")
        if selection.units and (is_given_code or PurePosixPath(path).name in _PYTEST_SETTINGS):
            selection.files[path] = selection.request.content(path)
        elif selection.units and path in selection.code.pieces and path.endswith("__init__.py"):
            # It decides what the modules beside it are called. An excerpt takes its place if any of it is needed.
            selection.files[path] = b""
    selection.files |= dict.fromkeys(_plugins(selection), b"")
    if any(map(_needs_pytest, selection.kept)):
        selection.libraries.append("pytest")


def _file_of(test: PlanUnit) -> str:
    return str(test["kind"]["test"]["file"])


def _needed_by(selection: Selection, test: PlanUnit) -> set[Piece]:
    file = PurePosixPath(_file_of(test))
    conftests = [str(folder / "conftest.py") for folder in file.parents]
    definitions = _definitions(selection, test)
    # A test that no `def` makes, such as a doctest or a script of assertions, may need anything in its file.
    whole = set() if definitions else selection.code.reach_all_of(str(file))
    return selection.code.reach([str(file), *conftests, *_plugins(selection)], (), [*definitions, *whole])


def _plugins(selection: Selection) -> list[str]:
    """The course's own modules that pytest's settings load with `-p`."""
    settings = [path for path in selection.teacher_files if PurePosixPath(path).name in _PYTEST_SETTINGS]
    names = re.findall(r"-p\W*([\w.]+)", " ".join(map(selection.request.text, settings)))
    endings = tuple(f"/{name.replace('.', '/')}.py" for name in names)
    return [path for path in selection.code.pieces if f"/{path}".endswith(endings)]


def _definitions(selection: Selection, test: PlanUnit) -> list[Piece]:
    """The test's function, with its class and those from which that inherits it. None if it has no `def`."""
    *classes, function = test["kind"]["test"]["id"].partition("#")[0].split("::")
    pieces = selection.code.all_of(_file_of(test))
    if not classes:
        return [piece for piece in pieces if piece.name == function and not piece.owner]
    lineage = [piece for piece in pieces if piece.name == classes[-1]]
    everything = [piece for path in selection.code.pieces for piece in selection.code.all_of(path)]
    # The list grows during this loop.
    for cls in lineage:
        if methods := [member for member in cls.members if member.name == function]:
            return [*lineage, *methods]
        bases = {ast.unparse(base).rpartition(".")[2] for base in getattr(cls.node, "bases", ())}
        lineage += [piece for piece in everything if piece.name in bases and piece not in lineage]
    return []


def _needs_pytest(piece: Piece) -> bool:
    return piece.is_import and "pytest" in piece.uses
