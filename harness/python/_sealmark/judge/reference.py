"""Keeps what the teacher's reference did in a case as that case's answers."""

from __future__ import annotations

from .. import wire
from . import left_files
from .expectations import Observed
from .host import to_base64
from .requests import ReferenceAnswers
from .scenario import Scenario, Step
from .show import show
from .values import size


def answers_from(scenario: Scenario, step: Step, observed: Observed) -> ReferenceAnswers:
    reference = step.expect.get("reference", {})
    files = {path: left_files.read_text(scenario.folder, path) for path in reference.get("files", ())}
    answers: ReferenceAnswers = {"files": files}
    returns = reference.get("returns", False)

    if raised := observed.unexpected_error(step):
        # None allows no exception, and the empty name allows any.
        allowed = reference.get("raises", step.expect.get("error"))
        is_allowed = raised.is_a(allowed) if allowed else (allowed == "" and raised.event == "raised")
        if not is_allowed:
            raise raised
        answers["error"] = allowed or raised.name
    elif returns and not step.is_script:
        encoded = wire.encode(observed.value, scenario.bundle.shared)
        answers["answer"] = {"wire": to_base64(encoded), "shown": show(observed.value), "size": size(observed.value)}

    if reference.get("stdout") or (returns and step.is_script):
        answers["stdout"] = observed.stdout
    return answers
