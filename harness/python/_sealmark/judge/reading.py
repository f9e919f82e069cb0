"""Has a confined child read a submission without running it, and turns what it found into the `rules` verdict."""

from __future__ import annotations

import binascii

from .. import protocol
from .answers import has_shape
from .host import Json
from .show import cut
from .student import Budget, Student
from .trace import Sources, place
from .verdict import Failure, Stopped

CPU_SECONDS = 1.5
CUT_SHORT = "not checked in time"
_MAX_IMPORTS = 2000
_MAX_BROKEN = 20


def read(student: Student, sources: Sources, item: Json) -> Json:
    """The submission's imports, bytecode, syntax errors and broken rules. A cut reading keeps what it had found."""
    found: Json = {"imports": [], "code": {}, "syntax": {}, "broken": [], "whole": False}
    texts = {path: sources.text(path) for path in sources.files}
    try:
        budget = Budget(student, CPU_SECONDS)
        student.send(("read", student.address_bytes, texts, item["files"], item.get("rules")))
        while (answer := student.receive(budget))[0] != protocol.DONE:
            _take(student, found, *answer)
        found["whole"] = True
    except Stopped:
        pass
    return found


def _take(student: Student, found: Json, kind: bytes, payload: bytes) -> None:
    if kind == protocol.CODE:
        path, _, code = payload.partition(b"\0")
        found["code"][path.decode(errors="replace")] = binascii.b2a_base64(code, newline=False).decode()
        return
    event = student.decode(payload, {})
    if has_shape(event, (str, str)):
        if len(found["imports"]) < _MAX_IMPORTS and event[1] not in found["imports"]:
            found["imports"].append(event[1])
    elif not has_shape(event, (str, str, int, object)):
        student.refuse("the reader's answer did not fit the question")
    elif event[0] == "syntax":
        found["syntax"][event[1]] = (event[2], cut(str(event[3]), 500))
    elif len(found["broken"]) < _MAX_BROKEN:
        found["broken"].append((event[1], event[2], cut(str(event[3]), 500)))


def check_syntax(reading: Json, sources: Sources, path: str) -> None:
    if path in reading["syntax"]:
        line, message = reading["syntax"][path]
        trace = sources.trace([(path, line, "<module>", 0)])
        raise Failure("syntax", message + place(trace), trace=trace)


def check_rules(reading: Json, sources: Sources, graded: list[str]) -> None:
    for path in graded:
        check_syntax(reading, sources, path)
    if broken := reading["broken"]:
        traces = [sources.trace([(path, line, "<module>", 0)]) for path, line, _ in broken]
        message = "; ".join(entry[2] + place(trace) for entry, trace in zip(broken, traces, strict=True))
        raise Failure("rule", message, trace=[line for trace in traces for line in trace])
    if not reading["whole"]:
        raise Failure("review", f"the rules were {CUT_SHORT}: read this submission yourself")
