"""What the host asks, and the replies. `harness/src/job/requests.rs` has the same types, and describes them."""

from __future__ import annotations

from typing import Literal, TypedDict

from .spec import Item, StoredAnswer, Unit

Base64 = str
Holders = dict[str, Literal["student", "teacher", "both"]]
"""Where the result of each step with an `id` is."""


class SyntaxProblem(TypedDict):
    path: str
    line: int
    message: str


class Subject(TypedDict):
    """What the requests are about."""

    bundle: str
    folder: str
    item: Item
    purpose: Literal["grading", "reference"]
    unit: Unit | None
    sources: dict[str, str]
    syntax_errors: list[SyntaxProblem]


class ComposeCall(TypedDict):
    step: int


class RunTeacherStep(TypedDict):
    step: int
    holders: Holders


class HandOver(TypedDict):
    id: str


class Explain(TypedDict):
    answered: Literal["prepare", "load", "bookkeeping"]
    answer: Base64


class Judge(TypedDict):
    step: int
    answer: Base64
    stdout: Base64
    holders: Holders
    is_retry: bool


class _Ended(TypedDict, total=False):
    exited: int
    answer: Base64


Ending = Literal["waiting"] | _Ended


class JudgeProgram(TypedDict):
    step: int
    outputs: list[Base64]
    stderr: Base64
    ending: Ending
    expected_stdout: Base64 | None
    stdin: Base64 | None


class TestToRun(TypedDict):
    id: str
    trust_eq: bool
    pristine_data: bool


class RunTests(TypedDict):
    answer_bytes: int
    file: str
    tests: list[TestToRun]


class GraderSource(TypedDict):
    text: str
    code: str | None


class GraderFiles(TypedDict):
    sources: dict[str, GraderSource]
    given: list[str]


class ListGraderTests(TypedDict):
    files: GraderFiles


class RunGraderTests(ListGraderTests):
    answer_bytes: int
    wanted: list[str]
    stopped: list[str]
    runs_hidden: bool


class StandIn(TypedDict):
    """A request to list a file's tests, or to run one of them, with no submission."""

    file: str
    against: Literal["solution", "placeholders", "true_placeholders", "false_placeholders"]
    test: str


class IdleShare(TypedDict):
    variables: Base64 | None
    prelude: Base64 | None


class ComposedStep(TypedDict):
    shown: str
    needs: list[str]
    request: Base64 | None
    right_answer: Base64 | None


class Retry(TypedDict):
    alias: Base64 | None
    request: Base64


class ReferenceAnswers(TypedDict, total=False):
    answer: StoredAnswer
    error: str
    stdout: str
    files: dict[str, str]


class RetryRuling(TypedDict):
    retry: Retry


class AnswersRuling(TypedDict):
    answers: ReferenceAnswers


Ruling = Literal["passed"] | RetryRuling | AnswersRuling
