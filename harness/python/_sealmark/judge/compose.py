"""Writes the requests that the host sends to the student side for a unit's steps."""

from __future__ import annotations

import marshal
from typing import Any, NamedTuple

from .. import protocol, wire
from .bundle import expression
from .failure import Failure
from .host import to_base64
from .requests import Base64, ComposeCall, ComposedStep, HandOver, IdleShare
from .scenario import YIELDS, Scenario, Step
from .show import cut, show
from .spec import Call, Expect, PlanValue
from .values import from_plan, parse_time


class Wanted(NamedTuple):
    """What the answer to a call is to hold."""

    yields: int
    """How much of an iterator to read, or 0 where the value is not judged."""
    arguments: bool
    files: bool
    """Files that the student's code left open are to be flushed."""

    @property
    def due(self) -> bytes:
        return protocol.VALUE if self.yields or self.arguments else protocol.DONE


def wanted(scenario: Scenario, step: Step) -> Wanted:
    expect = step.expect
    if scenario.subject["purpose"] == "reference":
        reference = expect.get("reference", {})
        has_value = reference.get("returns") and not step.is_script
        return Wanted(YIELDS if has_value else 0, False, "files" in reference)
    yields = 0 if step.is_script else _yields(expect)
    return Wanted(yields, "args" in expect, "files" in expect or "check" in expect)


def _yields(expect: Expect) -> int:
    """One more than is expected shows that there are too many. A checker may accept any number."""
    if not any(key in expect for key in ("value", "expr", "answer", "check", "error")):
        return 0
    if type(expect.get("value")) is list:
        enough = len(expect["value"]) + 1
        return max(enough, YIELDS) if "check" in expect else enough
    if "answer" in expect and "check" not in expect:
        return max(expect["answer"]["size"] + 1, YIELDS)
    return YIELDS


def idle_share(scenario: Scenario, request: object) -> IdleShare:
    variables = scenario.bundle.variables
    prelude = scenario.bundle.prelude()
    return {
        "variables": to_base64(wire.encode(variables)) if variables else None,
        "prelude": to_base64(prelude) if prelude else None,
    }


def steps(scenario: Scenario, request: object) -> list[ComposedStep]:
    """Runs no teacher code, and holds for every student."""
    return [_compose_step(scenario, step) for step in scenario.steps]


def _compose_step(scenario: Scenario, step: Step) -> ComposedStep:
    composed: ComposedStep = {"shown": _as_typed(step.call), "needs": [], "request": None, "right_answer": None}
    target = step.call["target"]
    if target["kind"] == "teacher":
        return composed

    earlier_ids = scenario.ids_before(step.position)
    named = _names_in_arguments(step.call)
    if "object" in target:
        composed["needs"].append(target["object"])
    if target["kind"] == "expression":
        composed["needs"] += sorted(earlier_ids.intersection(expression(target["code"]).co_names))
    composed["needs"] += [name for name in named if name in earlier_ids]

    # Teacher code makes the exports, and may change the vars.
    if not scenario.has_teacher_code or earlier_ids.issuperset(named):
        composed["request"] = call_request(scenario, step)
    if right_answer := _right_answer(scenario, step):
        composed["right_answer"] = to_base64(right_answer)
    return composed


def _names_in_arguments(call: Call) -> list[str]:
    names = []

    def collect(tag: str, text: str) -> None:
        if tag == "$ref":
            names.append(text)

    from_plan([call.get("args", []), call.get("kwargs", {})], collect)
    return names


def _right_answer(scenario: Scenario, step: Step) -> bytes | None:
    """The whole answer, where a plain value is all that the step expects."""
    if not step.case:
        return protocol.DONE
    if scenario.subject["purpose"] == "reference" or step.is_script:
        return None
    keys = list(step.expect)
    if keys == ["value"]:
        return protocol.VALUE + wire.encode(from_plan(step.expect["value"]))
    if keys == ["expr"] and not scenario.has_teacher_code:
        return protocol.VALUE + wire.encode(eval(expression(step.expect["expr"]), {}))
    return None


def call(scenario: Scenario, request: ComposeCall) -> Base64:
    return call_request(scenario, scenario.steps[request["step"]])


def call_request(scenario: Scenario, step: Step, other_name: str | None = None) -> Base64:
    """`other_name` is called in place of the step's own function or method."""
    target: dict[str, Any] = dict(step.call["target"])
    if "code" in target:
        target["code"] = marshal.dumps(expression(target["code"]))
    if other_name:
        target["name"] = other_name

    earlier_ids = scenario.ids_before(step.position)
    sent_along: dict[str, bytes] = {}
    placeholders = []

    def placeholder(tag: str, text: str) -> tuple[str]:
        """TOML has no tuples, so a tuple can stand for a value that `marshal` cannot carry."""
        if tag == "$time":
            sent_along[text] = wire.encode(parse_time(text))
        elif text not in earlier_ids:
            sent_along[text] = _encode(scenario, text, scenario.lookup(text))
        placeholders.append(text)
        return (text,)

    args = from_plan(step.call.get("args", []), placeholder)
    kwargs = from_plan(step.call.get("kwargs", {}), placeholder)
    wants = wanted(scenario, step)
    fields = {
        "target": target,
        "args": args,
        "kwargs": kwargs,
        "named": sent_along if placeholders else None,
        "typed": step.call.get("stdin"),
        "keep_as": step.call.get("id"),
        "yields": wants.yields,
        "wants_arguments": wants.arguments,
        "wants_files": wants.files,
    }
    return _request("call", fields)


def alias_request(name: str, existing: str) -> Base64:
    return _request("alias", {"name": name, "existing": existing})


def hand_over(scenario: Scenario, request: HandOver) -> Base64:
    name = request["id"]
    value = scenario.made[name]
    encoded = _encode(scenario, name, value)
    # What a setup function returns is not known before grading, when every other such path is refused.
    if scenario.bundle.folder.encode() in encoded:
        for problem in scenario.bundle.leaks(value):
            raise _unfit(scenario, name, problem)
    return _request("keep", {"name": name, "value": encoded})


def _request(name: str, fields: dict[str, Any]) -> Base64:
    return to_base64(marshal.dumps((name, fields)))


def _encode(scenario: Scenario, name: str, value: object) -> bytes:
    try:
        return wire.encode(value, scenario.bundle.shared)
    except wire.Unserialisable as error:
        raise _unfit(scenario, name, f"cannot be handed to the student's code: {error}") from None


def _unfit(scenario: Scenario, name: str, problem: str) -> Failure:
    """What the teacher made out of a student's value may be unfit to hand over because of that value."""
    if name in scenario.made_from_students:
        return Failure("raised", "teacher_bundle", f"${name} {problem}", after_student=True)
    return Failure("cannot_cross", "teacher_bundle", f"${name} {problem}")


def _as_typed(call: Call) -> str:
    """The call as a student would type it."""
    target = call["target"]
    if target["kind"] == "script":
        return "run the file as a program"
    if target["kind"] == "expression":
        return cut(target["code"], 500)
    name = f"{target['object']}.{target['name']}" if "object" in target else target["name"]
    if target["kind"] == "attribute":
        return name
    arguments = [_show_argument(value) for value in call.get("args", ())]
    arguments += [f"{key}={_show_argument(value)}" for key, value in call.get("kwargs", {}).items()]
    return cut(f"{name}({', '.join(arguments)})", 1000)


def _show_argument(value: PlanValue) -> str:
    if type(value) is dict and list(value) == ["$ref"]:
        return str(value["$ref"])
    return show(from_plan(value), 300)
