"""Reads otter's tests, from `tests/*.py` or from a notebook's metadata, in both of its formats.

test = {"name": "q1", "points": 2, "suites": [{"cases": [{"code": ">>> f(2)\\n4", "hidden": False}]}]}

name = "q1"
@test_case(points=2)
def doubles(f):
    assert f(2) == 4
"""

from __future__ import annotations

import ast
import inspect
import textwrap
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from posixpath import basename
from typing import Any

from ..wire.layout import BUILTINS
from . import doctests
from .assignment import Assignment, TeacherFiles, Test, Unreadable, parse, points_in, require_python, run_file
from .scope import Scope

__builtins__ = BUILTINS

_SEED_BOTH = """
__import__("random").seed({0})
if __import__("importlib.util").util.find_spec("numpy"):
    __import__("numpy").random.seed({0})
"""
_NOT_APPLIED = {
    "score_threshold": 'For all or nothing, set `aggregation = "all_or_nothing"` in assignment.toml',
    "plugins": "Whatever they add to a score is missing",
    "grade_from_log": "Each notebook is run instead",
}


@dataclass
class _Case:
    """As otter's decorator `test_case`, which makes one of a function."""

    name: str | None = None
    points: Any = None
    hidden: bool = False
    success_message: str | None = None
    failure_message: str | None = None
    function: Callable[..., object] | None = None

    def __call__(self, function: Callable[..., object]) -> _Case:
        self.function = function
        return self


def read(files: TeacherFiles) -> Assignment:
    tests = []
    for file in files.tests:
        if file.endswith(".ipynb"):
            specs = files.json_object(file)["metadata"]["otter"]["tests"]
        else:
            specs = {basename(file).removesuffix(".py"): files.text(file)}
        for question, spec in specs.items():
            try:
                tests += _question(question, spec, file)
            except (KeyError, TypeError, AttributeError, IndexError) as error:
                raise Unreadable(file, f"{question} is not laid out as otter's tests are: {error!r}") from None
    assignment = Assignment(files.tests[0], tests, files.statements_of_copies(), in_notebook=True)
    if files.settings:
        _apply(files.json_object(files.settings), files.settings, assignment)
    return assignment


def _apply(settings: dict[str, Any], file: str, assignment: Assignment) -> None:
    if settings.get("lang", "python") != "python":
        raise Unreadable(file, f"its `lang` is {settings['lang']}, and only Python notebooks can be graded")
    if settings.get("points_possible") is not None:
        assignment.points = points_in(settings["points_possible"], file, "`points_possible`")
    seed = settings.get("seed")
    if type(seed) is int:
        variable = settings.get("seed_variable")
        assignment.code_before_cells = f"{variable} = {seed}" if variable else _SEED_BOTH.format(seed)
        assignment.seed = None if variable else seed
    for key, advice in _NOT_APPLIED.items():
        if settings.get(key):
            assignment.warnings.append(f"{file}: `{key}` is not applied. {advice}")


def _question(question: str, spec: Any, file: str) -> list[Test]:
    if isinstance(spec, str):
        require_python(spec, file, question)
        names = run_file(ast.unparse(_without_otter(spec)), file, {"test_case": _Case})
        if not names.get("OK_FORMAT", "test" in names):
            return _weighted(question, names, _function_cases(question, spec, names), file)
        spec = names["test"]
    return _weighted(question, spec, _example_cases(question, spec, file), file)


def _without_otter(source: str) -> ast.Module:
    tree = parse(source)
    tree.body = [node for node in tree.body if getattr(node, "module", None) != "otter.test_files"]
    return tree


def _example_cases(question: str, spec: dict[str, Any], file: str) -> list[tuple[_Case, Test]]:
    cases: list[tuple[_Case, Test]] = []
    for suite in spec["suites"]:
        if suite.get("type", "doctest") != "doctest" or suite.get("setup") or suite.get("teardown"):
            raise Unreadable(file, f"{question} has a setup or is no doctest, which only ok runs: add its .ok file")
        for written in suite["cases"]:
            examples = doctests.examples_in(textwrap.dedent(written["code"]), file, question)
            messages = (written.get("success_message"), written.get("failure_message"))
            case = _Case(written.get("name"), written.get("points"), written.get("hidden", True), *messages)
            sources = [example.source for example in examples]
            cases.append((case, Test("", question, 0, partial(doctests.run_examples, examples), sources)))
    return cases


def _function_cases(question: str, source: str, names: dict[str, Any]) -> list[tuple[_Case, Test]]:
    found = {key: value for key, value in names.items() if isinstance(value, _Case)}
    return [(case, Test("", question, 0, partial(_run_function, source, key), [source])) for key, case in found.items()]


def _run_function(source: str, key: str, scope: Scope) -> None:
    """Each parameter gets the notebook's value of that name, or None. `env` gets all of them."""
    own = scope.fresh()
    own.names["test_case"] = _Case
    own.execute(_without_otter(source))
    function = own.names[key].function
    parameters = inspect.signature(function).parameters
    try:
        function(**{name: scope.names if name == "env" else scope.names.get(name) for name in parameters})
    except BaseException as error:
        scope.show_statement(source, error)
        raise


def _weighted(question: str, spec: dict[str, Any], cases: list[tuple[_Case, Test]], file: str) -> list[Test]:
    weights = _weights(spec.get("points"), [case.points for case, _ in cases], file, question)
    tests = []
    for number, ((case, test), weight) in enumerate(zip(cases, weights, strict=True), 1):
        test.name = f"{question} - {case.name or number}".replace(f"{question} - {question} - ", f"{question} - ")
        test.weight = weight
        test.hidden = bool(case.hidden)
        test.on_success = case.success_message and str(case.success_message)
        test.on_failure = case.failure_message and str(case.failure_message)
        tests.append(test)
    if not spec.get("all_or_nothing"):
        return tests
    whole = Test(question, question, sum(weights), needs=[test.name for test in tests])
    for test in tests:
        test.weight = 0
        whole.hidden |= test.hidden
    return [*tests, whole]


def _weights(total: Any, of_cases: list[Any], file: str, question: str) -> list[float]:
    """What the cases with points of their own leave of the total is split evenly among the others."""
    if isinstance(total, list):
        if len(total) != len(of_cases):
            raise Unreadable(file, f"{question} lists {len(total)} points for {len(of_cases)} cases: give one for each")
        of_cases = total
        total = None
    given = sum(points_in(points, file, question) for points in of_cases if points is not None)
    if total is None:
        total = given or 1
    if given > points_in(total, file, question):
        raise Unreadable(file, f"the cases of {question} have {given} points, and the question only {total}")
    return [(total - given) / of_cases.count(None) if points is None else points for points in of_cases]
