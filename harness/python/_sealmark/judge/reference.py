"""Runs the teacher's reference as a student would be run, and keeps what it does as the answers."""

from __future__ import annotations

import binascii

from .. import wire
from .calls import YIELDS, Calls
from .host import Json
from .judge import Outcome, read_file
from .show import show
from .values import size


class Reference(Calls):
    def wanted(self, case: Json) -> tuple[int, bool, bool]:
        reference = case["expect"].get("reference", {})
        returns = reference.get("returns") and case["call"]["target"]["kind"] != "script"
        return YIELDS if returns else 0, False, "files" in reference

    def right_answer(self, case: Json) -> None:
        return None

    def conclude(self, case: Json, outcome: Outcome) -> None:
        reference = case["expect"].get("reference", {})
        script = case["call"]["target"]["kind"] == "script"
        answers: Json = {"files": {path: read_file(self.job["folder"], path) for path in reference.get("files", ())}}
        raised = outcome.raised
        if raised and not (script and raised.cause == "exited"):
            allowed = reference.get("raises", case["expect"].get("error"))
            if allowed is None or not (raised.is_a(allowed) if allowed else raised.cause == "raised"):
                raise raised
            answers["error"] = allowed or raised.name
        elif self.wanted(case)[0]:
            encoded = binascii.b2a_base64(wire.encode(outcome.value, self.bundle.shared), newline=False)
            answers["answer"] = {"wire": encoded.decode(), "shown": show(outcome.value), "size": size(outcome.value)}
        if reference.get("stdout") or script and reference.get("returns"):
            answers["stdout"] = outcome.stdout
        self.host.tell({"result": answers})
