"""Holds what a call did against what its case expects."""

from __future__ import annotations

import binascii
import os
import stat
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from .. import wire
from . import compare
from .answers import Raised
from .bundle import describe, expression, names_in, timed
from .host import Json
from .show import cut, show
from .values import from_plan
from .verdict import Failure

if TYPE_CHECKING:
    from .calls import Calls

    Same = Callable[[object, object], bool]

MAX_FILE_BYTES = 64 << 20
_IN_A_MESSAGE = 200
_right_answers: dict[tuple[str, str], bytes | None] = {}


class Outcome:
    """What one call did."""

    value: object = None
    arguments: object = None
    raised: Raised | None = None
    printed: tuple[bytes, bytes] = (b"", b"")

    @property
    def stdout(self) -> str:
        return self.printed[0].decode(errors="backslashreplace")


def wanted(case: Json, yields: int) -> tuple[int, bool, bool]:
    """How much of an iterator to read (0 where the value is not judged), and whether arguments and files are."""
    expect = case.get("expect", {})
    judged = "value" in expect or "expr" in expect or "answer" in expect or "check" in expect or "error" in expect
    if not judged or case["call"]["target"]["kind"] == "script":
        yields = 0
    elif type(expect.get("value")) is list:
        yields = len(expect["value"]) + 1 if "check" not in expect else max(yields, len(expect["value"]) + 1)
    elif "answer" in expect:
        yields = max(yields, expect["answer"]["size"] + 1) if "check" not in expect else yields
    return yields, "args" in expect, "files" in expect or "check" in expect


def right_answer(unit: Calls, case: Json) -> bytes | None:
    """The encoding of a plain value that is all the case expects. An answer of those very bytes needs no decoding."""
    key = unit.item["name"], case["name"]
    if key not in _right_answers:
        plain = [*case.get("expect", ())] in (["value"], ["expr"]) and not unit.spec.get("teacher_code")
        _right_answers[key] = wire.encode(_expected(unit, case)[0]) if plain else None
    return _right_answers[key]


def judge(unit: Calls, case: Json, outcome: Outcome) -> None:
    """Raises a `Failure` for the first expectation that does not hold."""
    expect = case.get("expect", {})
    script = case["call"]["target"]["kind"] == "script"
    if "error" in expect:
        _judge_error(expect["error"], outcome)
    elif outcome.raised and not (script and outcome.raised.cause == "exited"):
        raise outcome.raised

    expected, same = _expected(unit, case)
    stdout = expect.get("stdout")
    check = expect.get("check") if script or "error" not in expect else None
    # A script has no value, and a built-in checker with no value to expect can only mean the output.
    on_output = script or bool(check and check["kind"] == "builtin" and check["name"] != "sorted")
    on_output = on_output and (script or expected is compare.MISSING and stdout is not None)
    if on_output and expected is compare.MISSING and stdout is not None:
        expected, stdout = stdout, None

    if stdout is not None and outcome.stdout != stdout:
        raise _mismatch("the output ", stdout, outcome.stdout, as_text=True)
    if "args" in expect and not compare.matches(outcome.arguments, arguments := unit.resolve(expect["args"])):
        raise _mismatch("the arguments to end up as ", arguments, outcome.arguments)
    for path, text in expect.get("files", {}).items():
        if (left := read_file(unit.job["folder"], path)) != text.replace("\r\n", "\n"):
            raise _mismatch(f"{path} to hold ", text, left, as_text=True)

    # The checker is last, as it alone may give a share, and a share needs all else to hold.
    result = outcome.stdout if on_output else outcome.value
    if check:
        from .checkers import Checker

        checker = Checker(unit, case, check)
    if expected is not compare.MISSING and not (check and checker.takes_expected) and not same(result, expected):
        raise _mismatch("the output " if on_output else "", expected, result, as_text=on_output)
    if check:
        checker.run(result, expected, same, outcome.stdout)


def _judge_error(name: str, outcome: Outcome) -> None:
    raised = outcome.raised
    if not raised:
        actual = show(outcome.value)
        message = f"expected {name} to be raised, but the call returned {cut(actual, _IN_A_MESSAGE)}"
        raise Failure("wrong", message, expected=name, actual=actual)
    if not raised.is_a(name):
        if raised.cause == "raised":
            raised.detail.update(message=f"expected {name}, got {raised.detail['message']}", expected=name)
        raise raised


def _expected(unit: Calls, case: Json) -> tuple[Any, Same]:
    """The expected value, or `MISSING`, and the way to compare with it."""
    expect = case.get("expect", {})
    if "value" in expect:
        return from_plan(expect["value"]), compare.matches
    if "answer" in expect:
        return wire.decode(binascii.a2b_base64(expect["answer"]["wire"]), unit.bundle.shared), compare.equal
    if "expr" not in expect:
        return compare.MISSING, compare.equal
    if not unit.spec.get("teacher_code"):
        return eval(expression(expect["expr"]), {}), compare.equal
    given = given_names(unit, case, expect["expr"])
    with timed("test", "the expected value's expression"):
        try:
            return unit.bundle.evaluate(expect["expr"], given), compare.equal
        except (Exception, SystemExit) as error:
            raise Failure("test", f"the expected value's expression raised {describe(error)}") from None


def parameters(unit: Calls, case: Json) -> dict[str, Any]:
    """A generated case's arguments by name."""
    names = case.get("expect", {}).get("parameters", ())
    return dict(zip(names, unit.resolve(case["call"].get("args", [])), strict=False)) if names else {}


def given_names(unit: Calls, case: Json, code: str) -> dict[str, Any]:
    """The parameters and ids that a teacher's expression uses, and `args` unless the teacher has taken that name."""
    used = names_in(expression(code))
    given = {"args": unit.resolve(case["call"].get("args", []))} if "args" in used else {}
    return given | {name: unit.lookup(name) for name in used if unit.knows(name)} | parameters(unit, case)


def _mismatch(what: str, expected: object, actual: object, as_text: bool = False) -> Failure:
    message = f"expected {what}{show(expected, _IN_A_MESSAGE)}, got {show(actual, _IN_A_MESSAGE)}"
    if as_text and isinstance(expected, str) and isinstance(actual, str):
        return Failure("wrong", message, expected=cut(expected), actual=cut(actual))
    return Failure("wrong", message, expected=show(expected), actual=show(actual))


def read_file(folder: str, path: str) -> str:
    """A file that the student's code left, as text. No link is followed, and nothing but a plain file is read."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        for part in path.split("/"):
            inner = os.open(part, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=descriptor)
            os.close(descriptor)
            descriptor = inner
        if not stat.S_ISREG(os.fstat(descriptor).st_mode):
            raise Failure("wrong", f"{path} is not a plain file")
        with open(descriptor, "rb", closefd=False) as file:
            data = file.read(MAX_FILE_BYTES + 1)
    except FileNotFoundError:
        raise Failure("wrong", f"expected a file called {path}, but none was written") from None
    except OSError:
        raise Failure("wrong", f"{path} is not a plain file that can be read") from None
    finally:
        os.close(descriptor)
    if len(data) > MAX_FILE_BYTES:
        raise Failure("wrong", f"{path} is larger than {MAX_FILE_BYTES >> 20} MiB")
    return data.decode(errors="backslashreplace").replace("\r\n", "\n")
