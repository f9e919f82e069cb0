"""Results in a beginner's words: those of `gradebook/src/student_text.rs`, `evidence.rs` and `pages/rows.rs`."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Literal

from .result import NOT_THE_STUDENTS, Result, TraceLine

Compared = Literal["result", "output", "arguments", "file", "exception"]

_MAX_STEPS_BEFORE = 40
_OUTPUT_MESSAGE = "expected the output "
ADVICE = {
    NOT_THE_STUDENTS: "This test could not be run.",
    "rejected": "Your result is not the kind of value that the test can check. Look at its type and shape.",
    "rule": "Your code breaks a rule of this exercise, so this part earns no points.",
    "syntax": "Python could not read your file. Look at the line below, and at the one before it.",
    "build": "Your code does not compile. Start with the compiler's first error: the others may follow from it.",
    "load": "Your file stopped before the test could start. Look at the code outside your functions.",
    "exited": "Your code ended the program, for example with exit(), before it gave an answer.",
    "killed": "Your program crashed before it gave an answer.",
    "timeout": "Your code took too long. Look for a loop that never ends, or for work that is done many times.",
    "memory": "Your code used too much memory. Look for a list or a text that keeps growing.",
    "output": "Your code printed too much. Look for a print inside a loop that never ends.",
    "input": "Your program asked for more input than this test types in.",
    "no_file": "The file for this part was not found. Check its name.",
    "no_target": "The test could not find what it has to call. Check the spelling of its name.",
    "setup": "Your code failed while this test was being set up.",
    "dependency": "This step needs a value from an earlier step that failed. Fix that one first.",
    "not_run": "This step did not run, because your program had stopped in an earlier one.",
    "unserialisable": "Your result could not be sent to the test. It may be too large, or of an unusual type.",
    "protocol": "Your code did not give the test an answer that it could use.",
}
ON_EXCEPTION = {
    "IndexError": (
        "Your code asked for a position that a list or text does not have. Think of its ends, and of an empty one."
    ),
    "KeyError": "Your code looked up a key that the dictionary does not have.",
    "NameError": "Your code used a name that is not defined there. Check its spelling, and your imports.",
    "UnboundLocalError": "Your code used a variable before giving it a value. A loop or an if may have been skipped.",
    "TypeError": "Your code mixed values of types that do not go together, or a call has the wrong arguments.",
    "AttributeError": "Your code used a method or attribute that this value does not have. Check its type.",
    "ZeroDivisionError": "Your code divided by zero.",
    "RecursionError": "Your function kept calling itself. Check that every input reaches a base case.",
    "other": "Your code stopped with an error.",
    "unexpected": "Your code raised an error, but not the one that this test expects.",
}
ON_MISMATCH = {
    "exception": "This test expects your code to raise an error, but it went on as if all were well.",
    "changed": "Your function changed an argument that it should leave as it is. Work on a copy, or build a new value.",
    "arguments": "Your function should change its argument itself, and did not leave it as the test expects.",
    "behaviour": "Your program ran, but it did not do what the test expects.",
    "output": "Your code ran, but what it printed is not what the test expects.",
    "file": "Your code ran, but a file does not hold what the test expects.",
    "none": (
        "Your function gave back None. That happens when it ends without reaching a return, or prints its answer "
        "instead of returning it."
    ),
    "result": "Your code ran, but its result is not the one that the test expects.",
}
_LABELS: dict[Compared, tuple[str, str]] = {
    "result": ("Expected", "Got"),
    "file": ("Expected", "Got"),
    "output": ("Expected output", "Got output"),
    "arguments": ("Expected arguments", "Got arguments"),
    "exception": ("Expected error", "Returned"),
}


def verdict(result: Result) -> str:
    if not result.has_failed:
        return result.cause or "passed"
    if result.cause == NOT_THE_STUDENTS:
        return "not checked"
    return "partly right" if result.detail.get("share") else "not passed"


def advice(result: Result) -> str:
    """What the cause of a failure means, and what to try."""
    assert result.cause
    if result.cause == "wrong":
        return ON_MISMATCH[_mismatch(result)]
    if result.cause == "syntax" and result.kind == "program" and not result.trace:
        return ADVICE["build"]
    if result.cause != "raised":
        return ADVICE[result.cause]
    if _compared(result) == "exception":
        return ON_EXCEPTION["unexpected"]
    name = re.search(r"[^\W_]*Error\b", result.detail["message"])
    return ON_EXCEPTION.get(name[0] if name else "", ON_EXCEPTION["other"])


def _mismatch(result: Result) -> str:
    compared = _compared(result)
    if compared == "arguments" and result.case["expect"]["args"] == result.case["call"].get("args", []):
        return "changed"
    if compared == "output" and result.kind == "program" and "expected" not in result.detail:
        return "behaviour"
    return "none" if compared == "result" and result.detail.get("actual") == "None" else compared


def _compared(result: Result) -> Compared:
    """What a failure's expected and actual text are."""
    expect = result.case.get("expect", {})
    message = result.detail.get("message", "")
    is_test_code = "call" not in result.case
    if "error" in expect and message.startswith(f"expected {expect['error']}"):
        return "exception"
    if is_test_code and ("DID NOT RAISE" in message or " not raised" in message):
        return "exception"
    if "args" in expect and message.startswith("expected the arguments "):
        return "arguments"
    if any(message.startswith(f"expected {path}") for path in expect.get("files", ())):
        return "file"
    is_script = not is_test_code and result.case["call"]["target"]["kind"] == "script"
    return "output" if is_script or message.startswith(_OUTPUT_MESSAGE) else "result"


def rows(result: Result) -> Iterator[tuple[str, str]]:
    """What is known of a failure, under the labels of a feedback page."""
    detail = result.detail
    expected_label, actual_label = _LABELS[_compared(result)]
    # A script's answer is what it printed, which need not be told twice.
    printed = detail.get("stdout") if detail.get("stdout") != detail.get("actual") else None
    labelled = [
        ("Steps before", _steps_before(result.steps_before)),
        ("The test ran", detail.get("call")),
        ("It typed in", detail.get("stdin")),
        ("The dialogue", detail.get("transcript")),
        (expected_label, detail.get("expected")),
        (actual_label, detail.get("actual")),
        ("Message", None if _repeats_values(result) else detail.get("message")),
        ("Where", "\n".join(map(_traceback_entry, result.trace))),
        ("Printed", printed),
        ("Error output", detail.get("stderr")),
    ]
    for label, text in labelled:
        if text or (text == "" and label in (expected_label, actual_label)):
            yield label, text or "(nothing)"


def _steps_before(steps: list[str]) -> str:
    left_out = len(steps) - _MAX_STEPS_BEFORE
    heading = [f"# after {count(left_out, 'other step')}"] if left_out > 0 else []
    return "\n".join(heading + steps[-_MAX_STEPS_BEFORE:])


def _repeats_values(result: Result) -> bool:
    """Whether the message says no more than the expected and the actual text do."""
    detail = result.detail
    if "expected" not in detail or "actual" not in detail:
        return False
    compared = _compared(result)
    if compared == "result":
        return bool(detail["message"] == f"expected {detail['expected']}, got {detail['actual']}")
    if compared == "output":
        # A terminal does not show a space at the end of a line, and the message's quotes do.
        is_plain_to_see = detail["expected"].split() != detail["actual"].split()
        return bool(is_plain_to_see and detail["message"].startswith(_OUTPUT_MESSAGE))
    return compared != "file"


def _traceback_entry(line: TraceLine) -> str:
    function = f", in {line.function}" if line.function else ""
    repeats = f" (and {line.repeats} more times)" if line.repeats else ""
    return f"{line.place}{function}{repeats}\n    {line.text}"


def count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"
