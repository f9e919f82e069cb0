"""Chooses the visible cases and scenarios of a spec, and works their expected values out beforehand."""

from __future__ import annotations

import contextlib
import copy
import json
import os
import re
from itertools import takewhile
from typing import Any, cast

from .. import wire
from ..judge import calls
from ..judge.bundle import expression, names_in
from ..judge.failure import Failure
from ..judge.host import Host, to_base64
from ..judge.requests import Subject
from ..judge.scenario import Scenario, Step
from ..judge.show import show
from ..judge.values import size
from ..selfcheck.contents import PlanUnit
from .giveaways import Giveaway
from .mentions import Mentions, strings_in
from .selection import Selection, files_of_case

_EXPECTED_VALUES = ("value", "answer", "expr", "stdout", "stdout_file")
_REFERENCE = re.compile(r'"\$ref": "(\w+)"')


class _NoHost(Host):
    """Nobody times the teacher's code here."""

    def _send(self, message: object) -> None:
        pass


def note_hidden(selection: Selection, unit: PlanUnit) -> None:
    cases = [case for case in unit["cases"] if selection.is_hidden(case)]
    if cases:
        is_wholly_hidden = len(cases) == len(unit["cases"])
        hidden = {"setup": unit.get("setup", []) if is_wholly_hidden else [], "cases": cases}
        names = _names_used(hidden)
        selection.secrets.mentions.add(_said_by(selection, hidden))
        selection.secrets.add_code(selection.code.reach(_modules_for(selection, names), names))


def _said_by(selection: Selection, unit: PlanUnit) -> list[str]:
    """A var may hold the name of a file."""
    variables = selection.item.get("vars", {})
    values = [variables[name] for name in Mentions(strings_in(unit)).words if name in variables]
    return [*strings_in(unit), *strings_in({"args": values})]


def choose(selection: Selection, planned: PlanUnit) -> None:
    """A scenario is cut at its first step that cannot be shown, since the later ones may depend on that."""
    unit = copy.deepcopy(planned)
    unit["cases"] = list(takewhile(lambda case: not selection.is_hidden(case), unit["cases"]))
    later = [case for case in planned["cases"][len(unit["cases"]) :] if not selection.is_hidden(case)]
    selection.leave_out(later, Giveaway("it comes after a hidden step"))
    if unit["cases"] and unit.get("teacher_code"):
        _work_out_expected_values(selection, unit)
    for count, case in enumerate(unit["cases"]):
        names = _names_used({**unit, "cases": [case]})
        pieces = selection.code.reach(_modules_for(selection, names), names)
        if script := case.get("expect", {}).get("check", {}).get("path"):
            pieces |= selection.code.reach_all_of(script)
        if giveaway := _giveaway_in_case(selection, case) or selection.giveaway_in(pieces):
            selection.leave_out(unit["cases"][count:], giveaway)
            del unit["cases"][count:]
            break
        selection.kept |= pieces
        case.get("expect", {}).pop("reference", None)
        selection.files |= {path: selection.request.content(path) for path in files_of_case(case)}
    if unit["cases"]:
        selection.units.append(unit)
        selection.mentions.add(_said_by(selection, unit))


def _modules_for(selection: Selection, names: set[str]) -> list[str]:
    """A module's own name is one of its exports."""
    imports = selection.item.get("imports", ())
    by_name = [path for path in imports if os.path.basename(path).removesuffix(".py") in names]
    return [*selection.code.files_that_bind(names, imports), *by_name]


def _names_used(unit: PlanUnit) -> set[str]:
    """Every name that may mean something in one of the teacher's modules."""
    names = set(_REFERENCE.findall(json.dumps(unit, ensure_ascii=False)))
    names |= {call["target"]["name"] for call in unit.get("setup", ()) if call["target"]["kind"] == "teacher"}
    for case in unit["cases"]:
        expect = case.get("expect", {})
        check = expect.get("check", {})
        if check.get("kind") == "function":
            names.add(check["name"])
        for code in (expect.get("expr"), check.get("code") if check.get("kind") == "expr" else None):
            names.update(re.findall(r"[^\W\d]\w*", code or ""))
    return names


def _giveaway_in_case(selection: Selection, case: dict[str, Any]) -> Giveaway | None:
    """A check that is given no expected value has to know the right answer by itself."""
    expect = case.get("expect", {})
    check = expect.get("check", {})
    call = case["call"]
    spec = selection.item["spec"]
    if "commands" in selection.item and ("dialogue" in call or "ignore_prompts" in call):
        return Giveaway("only real grading can tell when a built program waits for input")
    if check.get("kind") == "rhai":
        return Giveaway("its check is in Rhai, which only sealmark can run")
    inputs = {"args", *expect.get("parameters", ())}
    for code in (expect.get("expr"), check.get("code")):
        if code and not inputs.isdisjoint(names_in(expression(code))) and not selection.giveaways.is_shared(spec):
            return Giveaway(f"`{code.strip()}` works the answer out from the input", spec)
    if check.get("kind") not in ("function", "python") or any(key in expect for key in _EXPECTED_VALUES):
        return None
    name = check.get("name") or check["path"]
    for path in selection.code.files_that_bind([name], selection.item.get("imports", ())) or [name]:
        if not selection.giveaways.is_shared(path):
            return Giveaway(f"the checker {name} is given no expected value, and so may work it out", path)
    return None


def _work_out_expected_values(selection: Selection, unit: PlanUnit) -> None:
    """Puts the value of each `expect_expr` and oracle in place of its code, unless it needs a student's result."""
    if not any("expr" in case.get("expect", {}) for case in unit["cases"]):
        return
    bundle = str(selection.request.bundle)
    subject = {"bundle": bundle, "folder": bundle, "item": selection.item, "unit": unit, "sources": {}}
    scenario = Scenario(_NoHost(), cast(Subject, subject))
    working_folder = os.getcwd()
    try:
        with contextlib.suppress(Failure), contextlib.redirect_stdout(None):
            calls.load_modules(scenario, None)
            for step in scenario.steps:
                with contextlib.suppress(Failure, Exception):
                    _work_out(scenario, step)
    finally:
        os.chdir(working_folder)


def _work_out(scenario: Scenario, step: Step) -> None:
    if step.call["target"]["kind"] == "teacher":
        calls.run_teacher_step(scenario, {"step": step.position, "holders": scenario.holders})
        if "id" in step.call:
            scenario.holders[step.call["id"]] = "teacher"
    elif code := step.expect.get("expr"):
        value = scenario.bundle.evaluate(code, scenario.names_for(step, code))
        encoded = to_base64(wire.encode(value, scenario.bundle.shared))
        step.expect["answer"] = {"wire": encoded, "shown": show(value), "size": size(value)}
        del step.expect["expr"]
