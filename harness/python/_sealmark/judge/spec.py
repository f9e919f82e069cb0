"""The parts of a plan that the judge reads. `formats/src/plan/item.rs` defines them, and says what each key means.

A key that is not set is left out, so each type has a base with the keys that are always there.
"""

from __future__ import annotations

from typing import Any, Literal, TypedDict

PlanValue = Any
"""A TOML value as JSON. `values.from_plan` makes a Python value of it."""


class _Target(TypedDict):
    kind: Literal["function", "method", "attribute", "expression", "script", "teacher"]


class Target(_Target, total=False):
    name: str
    object: str
    code: str


class _Turn(TypedDict):
    kind: Literal["send", "end_input", "expect", "regex", "asks_again", "ends"]


class Turn(_Turn, total=False):
    line: str
    text: str
    pattern: str


class _Call(TypedDict):
    target: Target
    timeout: float


class Call(_Call, total=False):
    args: list[PlanValue]
    kwargs: PlanValue
    stdin: str
    dialogue: list[Turn]
    ignore_prompts: bool
    id: str


class _Check(TypedDict):
    kind: Literal["builtin", "regex", "expr", "function", "python", "rhai"]


class Check(_Check, total=False):
    name: str
    tolerance: float
    pattern: str
    code: str
    path: str


class Reference(TypedDict, total=False):
    returns: bool
    raises: str
    stdout: bool
    files: list[str]


class StoredAnswer(TypedDict):
    wire: str
    shown: str
    size: int


class _ExactStatus(TypedDict):
    exactly: int


ExpectedStatus = Literal["nonzero"] | _ExactStatus


class Expect(TypedDict, total=False):
    value: PlanValue
    expr: str
    parameters: list[str]
    args: list[PlanValue]
    error: str
    stdout: str
    stderr: str
    status: ExpectedStatus
    files: dict[str, str]
    check: Check
    reference: Reference
    answer: StoredAnswer


class _Case(TypedDict):
    name: str


class Case(_Case, total=False):
    call: Call
    expect: Expect


class TestPlace(TypedDict):
    file: str
    id: str


class TestKind(TypedDict):
    test: TestPlace


class _Unit(TypedDict):
    name: str
    cases: list[Case]


class Unit(_Unit, total=False):
    kind: TestKind
    setup: list[Call]
    teacher_code: bool


class _GraderTests(TypedDict):
    grader: Literal["otter", "nbgrader", "ok", "doctest"]
    tests: list[str]


class GraderTests(_GraderTests, total=False):
    copies: list[str]
    settings: str


class _Item(TypedDict):
    name: str
    spec: str
    files: list[str]
    timeout: float


class Item(_Item, total=False):
    function: str
    vars: PlanValue
    imports: list[str]
    shared: list[str]
    data_files: list[str]
    allowed_imports: list[str]
    prelude: str
    suite: list[str]
    grader_tests: GraderTests
    solution: str
    sample_folder: str
    student_paths: list[str]
    starter_files: list[str]
    given_modules: list[str]
    whole_course: bool
    together: list[str]
    exclude: list[str]
    strict_load: bool
    trust_eq: bool
