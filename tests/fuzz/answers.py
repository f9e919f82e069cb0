"""Whatever bytes the student side answers with, the judge passes the case or finds the student at fault.

An input's first byte chooses a case, and the rest is the answer. The arguments are libFuzzer's, a corpus first.
"""

import collections
import contextlib
import datetime
import decimal
import fractions
import json
import sys
from pathlib import Path

import atheris
import numpy

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "harness/python"))
with atheris.instrument_imports(include=["_sealmark"]):
    from _sealmark import protocol, wire
    from _sealmark.judge import calls
    from _sealmark.judge.failure import Failure
    from _sealmark.judge.host import Host, to_base64
    from _sealmark.judge.scenario import Scenario

EXPECTED = [1, [2.5, "a"], {"key": True}]
EXPECTATIONS = [
    {"value": EXPECTED},
    {"expr": "{1: (2, {3}), 'a': b'b'}"},
    {"expr": "np.array([[1.0, 2.0]])"},
    {"value": 1, "args": [[1]]},
    {"error": "ValueError"},
    {"check": {"kind": "regex", "pattern": "^1"}},
    {"check": {"kind": "expr", "code": "result and result[0] == 1"}},
    {"check": {"kind": "python", "path": "check.py"}},
    *(
        {"value": EXPECTED, "check": {"kind": "builtin", "name": name}}
        for name in ("approx", "set_eq", "multiset_eq", "contains", "text", "sorted")
    ),
]


class Node:
    def __init__(self):
        self.next = self


VALUES = [
    EXPECTED,
    (1, [[1]]),
    {1: (2, {3}), "a": b"b"},
    ["\ud800", 10**30, 1j, float("nan"), range(5), frozenset([()]), bytearray(1), iter([1]), Node()],
    [decimal.Decimal("1.5"), fractions.Fraction(1, 3), datetime.datetime.min, datetime.timedelta(1), ValueError(1)],
    [collections.deque([1], 2), collections.Counter("a"), collections.defaultdict(list), {1: 2}.items()],
    numpy.array([[1.0, 2.0]]),
    [numpy.array(["a"]), numpy.array([None, 1]), numpy.array([1], "datetime64[s]")],
]
STACK = [("lab.py", 1, "f", 0)]
ANSWERS = [
    *(protocol.VALUE + wire.encode(value, yields=5) for value in VALUES),
    protocol.RAISED + wire.encode((["builtins.ValueError"], "text", STACK, False, None)),
    protocol.ABSENT + wire.encode(("f", ["F"])),
    protocol.STARVED + wire.encode(STACK),
    protocol.UNSERIALISABLE + wire.encode("why"),
]


class ListeningHost(Host):
    """Requires each message to be one that the real host could read."""

    def __init__(self):
        pass

    def _send(self, message):
        json.dumps(message, ensure_ascii=False, allow_nan=False).encode()

    def run_script(self, path, stdin):
        json.loads(stdin.encode())
        return {"printed": '{"pass": false}'}


HOST = ListeningHost()
CALL = {"target": {"kind": "function", "name": "f"}, "args": [[1]], "timeout": 1}
CASES = [{"name": "case", "call": CALL, "expect": expect} for expect in EXPECTATIONS]
SUBJECT = {
    "bundle": "/nonexistent/tests",
    "folder": "/nonexistent/unit",
    "item": {"name": "lab", "spec": "lab.toml", "files": ["lab.py"], "timeout": 1, "allowed_imports": ["numpy"]},
    "purpose": "grading",
    "unit": {"name": "unit", "cases": CASES, "teacher_code": True},
    "sources": {"lab.py": ""},
    "syntax_errors": [],
}
SCENARIO = Scenario(HOST, SUBJECT)


def judge(data):
    if len(data) < 2:
        return
    request = {"step": data[0] % len(CASES), "answer": to_base64(data[1:]), "stdout": "", "holders": {}}
    try:
        calls.judge(SCENARIO, request | {"is_retry": False})
    except Failure as failure:
        HOST.fail(failure)
        is_rejection = failure.after_student and failure.event in ("said_no", "raised")
        assert failure.origin.startswith("student") or is_rejection, failure.detail


with contextlib.suppress(FileExistsError):
    Path(sys.argv[1]).mkdir(parents=True)
    for step in range(len(CASES)):
        for number, answer in enumerate(ANSWERS):
            Path(sys.argv[1], f"{step}-{number}").write_bytes(bytes([step]) + answer)
atheris.Setup(sys.argv, judge)
atheris.Fuzz()
