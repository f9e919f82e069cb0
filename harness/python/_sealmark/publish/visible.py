"""Chooses all of each item that students may see."""

from __future__ import annotations

from pathlib import PurePosixPath

from ..selfcheck.contents import PlanItem, calls_of, kind_of
from . import visible_calls, visible_graders, visible_tests
from .excerpt import strings_of
from .giveaways import Giveaway
from .hidden import Hidden
from .request import Request
from .selection import Selection
from .strip import without_hidden_tests

# Any other setting of an item's stays behind, so one that is added later is hidden until it is named here.
_SHOWN_SETTINGS = """name files student_paths commands function shared data_files starter_files given_modules
allowed_imports whole_course prelude strict_load timeout rules""".split()
# Likewise for a unit. The estimate of its memory, for one, adds up the sizes of its hidden steps' inputs.
_SHOWN_OF_UNIT = ("name", "kind", "setup", "cases", "teacher_code", "settings")
_SLOWER_MACHINE = 3


def choose(request: Request) -> list[Selection]:
    secrets = Hidden(path for item in request.items for path in item.get("teacher_files", ()))
    selections = [Selection(request, item, secrets) for item in request.items]
    for selection in selections:
        _note_hidden(selection)
    for selection in selections:
        _choose_from(selection)
    return selections


def _note_hidden(selection: Selection) -> None:
    for unit in selection.units_of("calls", "program"):
        visible_calls.note_hidden(selection, unit)
    for test in selection.units_of("test"):
        visible_tests.note_hidden(selection, test)
    if "grader_tests" in selection.item:
        visible_graders.note_hidden(selection)


def _choose_from(selection: Selection) -> None:
    item = selection.item
    units = item["units"]
    selection.settings = {key: item[key] for key in _SHOWN_SETTINGS if key in item}
    if tests := selection.units_of("test"):
        visible_tests.choose(selection, tests)
    if "grader_tests" in item:
        visible_graders.choose(selection)
    for unit in selection.units_of("calls", "program"):
        visible_calls.choose(selection, unit)
    for unit in units:
        if kind_of(unit) == "rules" and not item.get("hidden"):
            selection.units.append(unit)
        elif kind_of(unit) == "lint" and not item.get("hidden"):
            selection.leave_out(unit["cases"], Giveaway("the linter runs only in real grading"))
    positions = {unit["name"]: position for position, unit in enumerate(units)}
    in_order = sorted(selection.units, key=lambda unit: positions[unit["name"]])
    selection.units = [{key: unit[key] for key in _SHOWN_OF_UNIT if key in unit} for unit in in_order]

    _loosen_measured_limits(selection)
    _add_code(selection)
    # The code that students write is likely to need what the teacher's does.
    selection.mentions.add(map(without_hidden_tests, selection.sample.values()))
    _add_given_files(selection)
    _add_vars(selection)


def _loosen_measured_limits(selection: Selection) -> None:
    """A limit from `timeout = "auto"` fits the teacher's machine, and a student's may be slower."""
    calls = [call for unit in selection.units for call in calls_of(unit)]
    limits = [call for call in calls if "auto_timeout" in call]
    if "auto_timeout" in selection.item:
        limits += [selection.settings, *(unit["settings"] for unit in selection.units if "settings" in unit)]
    for limit in limits:
        if "timeout" in limit:
            limit["timeout"] *= _SLOWER_MACHINE


def _add_code(selection: Selection) -> None:
    request = selection.request
    files = selection.code.files_of(selection.kept)
    for path in files - selection.giveaways.solution_files - set(_sources_of_grader(selection.item)):
        selection.files[path] = selection.code.render(path, selection.kept).encode()
    for path in selection.data_read_by(selection.kept):
        selection.files[path] = request.content(path)
    whole = [*selection.item.get("shared", ()), *filter(None, [selection.item.get("prelude")])]
    for path in whole if selection.units else ():
        selection.files[path] = request.content(path)
    selection.settings["imports"] = [path for path in selection.item.get("imports", ()) if path in selection.files]
    selection.mentions.add(strings_of(selection.kept))
    selection.mentions.words.update(*(piece.uses for piece in selection.kept))


def _sources_of_grader(item: PlanItem) -> list[str]:
    tests = item.get("grader_tests", {})
    return [*tests.get("tests", ()), *tests.get("copies", ())]


def _add_given_files(selection: Selection) -> None:
    """A data file that only hidden tests name is one of their inputs."""
    item = selection.item
    for path in filter(selection.is_given, selection.teacher_files):
        if path not in selection.giveaways.solution_files:
            name = PurePosixPath(path).name if path in item.get("shared", ()) else path
            selection.given[name] = selection.request.content(path)
    is_all_hidden = selection.hidden and not selection.units and not selection.left_out and "commands" not in item
    for path in list(selection.given):
        is_unnamed_in_hidden_item = is_all_hidden and not selection.mentions.of(path)[-1]
        is_secret = is_unnamed_in_hidden_item or selection.secrets.owns(path, selection.mentions)
        if is_secret and not (path.endswith(".py") or selection.giveaways.is_shared(path)):
            del selection.given[path]
            selection.withheld.append(path)
    if "data_files" in item:
        selection.settings["data_files"] = [path for path in selection.given if selection.is_given(path)]


def _add_vars(selection: Selection) -> None:
    """The student's code sees every var, but one that only hidden cases name is theirs."""
    variables = selection.item.get("vars", {})
    in_the_open = selection.mentions.words
    in_hidden = selection.secrets.mentions.words
    # With no solution to say which vars the student's code reads, it may be any that no hidden case names.
    shown = {name for name in variables if name in in_the_open or not (selection.has_solution or name in in_hidden)}
    if shown and selection.units:
        selection.settings["vars"] = {name: variables[name] for name in sorted(shown)}
