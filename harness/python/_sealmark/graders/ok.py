"""Reads an ok assignment: `NAME.ok`, the docstrings of its `src` files, and the suites in `tests/`.

ok has examples of its own kind. Output is compared line by line, and a blank line ends it.
"""

from __future__ import annotations

import hmac
import re
import textwrap
from collections.abc import Callable
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import partial
from posixpath import basename
from typing import Any

from ..wire.layout import BUILTINS
from . import doctests
from .assignment import Assignment, TeacherFiles, Test, Unreadable, parse, points_in, run_file
from .scope import Mismatch, Scope, in_numpy_1_spelling, showing_last

__builtins__ = BUILTINS

_PROMPT = ">>> "
_CONTINUATION = "... "
_TRACEBACK = ("Traceback (most recent call last):", "Traceback (innermost last):")
_LOCKED = re.compile(r"#\s*locked\s*(:.*)?")
_REMARK = re.compile(r"#\s*.+?:.*")
_DEBUG_LINE = re.compile(r"^debug[: ].*\n", re.IGNORECASE | re.MULTILINE)


@dataclass
class _Example:
    source: str
    expected: list[str] | None = field(default_factory=list)
    """None where anything may be printed, as in a setup."""
    raises: bool = False
    key: str | None = None
    """It is locked: each line of `expected` is a hash, made with this."""


def read(files: TeacherFiles) -> Assignment:
    assert files.settings
    settings = files.json_object(files.settings)
    assignment = Assignment(files.settings, [], files.statements_of_copies())
    assignment.in_notebook = any(copy.endswith(".ipynb") for copy in files.copies)
    questions: dict[str, Callable[[], list[Test]]] = {}
    for pattern, kind in settings.get("tests", {}).items():
        pattern, _, only = pattern.partition(":")
        for file in sorted(file for file in (*files.copies, *files.tests) if fnmatchcase(file, pattern)):
            if kind == "doctest":
                for name, docstring in doctests.docstrings(doctests.tree_of(files, file)):
                    if only in ("", name) and (_PROMPT in docstring or name in settings.get("default_tests", ())):
                        questions[name] = partial(_docstring_question, name, docstring, file)
            elif kind == "ok_test" and basename(file) != "__init__.py":
                name = basename(file).removesuffix(".py")
                questions[name] = partial(_suites_question, name, files, file, str(settings.get("name")), assignment)
    left_out = []
    for name in settings.get("default_tests") or questions:
        tests = questions[name]() if name in questions else []
        assignment.tests += tests
        if not tests:
            left_out.append(name)
    if left_out:
        assignment.warnings.append(f"These questions test no Python code, and are left out: {', '.join(left_out)}")
    return assignment


def _docstring_question(name: str, docstring: str, file: str) -> list[Test]:
    """It is worth one point, all or nothing."""
    lines = []
    margin = None
    for line in textwrap.dedent(docstring).split("\n"):
        if line.lstrip().startswith((_PROMPT, _CONTINUATION)):
            margin = len(line) - len(line.lstrip()) if margin is None else margin
            lines.append(line.lstrip())
        elif not line.strip():
            margin = None
        elif margin is not None and not line.endswith("..."):
            lines.append(line[margin:])
    if not lines:
        return []
    module = file.removesuffix(".py").replace("/", ".")
    case = [_Example(f"from {module} import *", None), *_examples(lines, None)]
    return [Test(name, name, 1, partial(_run_cases, [case], False), [example.source for example in case])]


def _suites_question(name: str, files: TeacherFiles, file: str, key: str, assignment: Assignment) -> list[Test]:
    """Its scored suites share its points evenly, and each is all or nothing."""
    spec: Any = run_file(files.text(file), file, {}).get("test")
    if spec is None:  # A helper of the tests.
        return []
    try:
        suites = spec["suites"]
        scored = [suite for suite in suites if suite.get("scored", True)]
        share = points_in(spec.get("points", 1), file, name) / max(len(scored), 1)
        tests = []
        for number, suite in enumerate(suites, 1):
            if suite["type"] == "doctest" and suite["cases"]:
                title = name if len(suites) == 1 else f"{name} - suite {number}"
                weight = share if suite.get("scored", True) else 0
                tests.append(_suite(Test(title, name, weight), suite, key, assignment.in_notebook))
    except (KeyError, TypeError, AttributeError) as error:
        raise Unreadable(file, f"it is not laid out as ok's tests are: {error!r}") from None
    if tests and share and (others := {suite["type"] for suite in scored} - {"doctest"}):
        assignment.warnings.append(f"{name}: its {', '.join(sorted(others))} suites are left out, with their points")
    return tests


def _suite(test: Test, suite: dict[str, Any], key: str, in_notebook: bool) -> Test:
    setup = _statements(suite.get("setup", ""))
    teardown = _statements(suite.get("teardown", ""))
    cases = [
        [*setup, *_examples(textwrap.dedent(case["code"]).splitlines(), key), *teardown] for case in suite["cases"]
    ]
    test.run = partial(_run_cases, cases, in_notebook)
    test.sources = list(dict.fromkeys(example.source for case in cases for example in case))
    test.hidden = any(case.get("hidden") for case in suite["cases"])
    return test


def _statements(text: str) -> list[_Example]:
    """In a setup or a teardown, every line is code."""
    sources = [""]
    for line in textwrap.dedent(text).splitlines():
        if not line or line.startswith(_PROMPT):
            sources.append("")
        sources[-1] += (line[len(_PROMPT) :] if line.startswith((_PROMPT, _CONTINUATION)) else line) + "\n"
    return [_Example(source, None) for source in sources if source.strip()]


def _examples(lines: list[str], key: str | None) -> list[_Example]:
    examples = [_Example("")]
    for line in lines:
        example = examples[-1]
        assert example.expected is not None
        if not line or line.startswith(_PROMPT):
            examples.append(_Example(line[len(_PROMPT) :]))
        elif line.startswith(_CONTINUATION):
            example.source += "\n" + line[len(_CONTINUATION) :]
        elif example.raises:
            # The lines of the traceback are indented, and do not count.
            if example.expected or line[0].isalnum():
                example.expected.append(line)
        elif line in _TRACEBACK and not example.expected:
            example.raises = True
        elif _LOCKED.fullmatch(line):
            example.key = key
        elif not _REMARK.fullmatch(line):
            example.expected.append(line)
    return [example for example in examples if example.source.strip() or example.expected]


def _run_cases(cases: list[list[_Example]], in_notebook: bool, scope: Scope) -> None:
    for case in cases:
        own = scope if in_notebook else scope.fresh()
        for count, example in enumerate(case, 1):
            scope.show_examples([each.source for each in case[:count] if each.expected is not None or each is example])
            _run_example(example, own)


def _run_example(example: _Example, scope: Scope) -> None:
    error: BaseException | None
    try:
        tree = parse(example.source.lstrip(" \t"))
        output, error = scope.output_of(showing_last(tree) if len(tree.body) == 1 else tree)
    except SyntaxError as expected_error:
        output, error = "", expected_error
    if example.expected is None:
        if error is not None:
            raise error
        return
    if error is None:
        lines = _DEBUG_LINE.sub("", output).splitlines()
        if example.raises or not _matches(example, lines):
            raise Mismatch(_expected_text(example), "\n".join(lines))
        return
    # An exception may be given as the bare name of its type.
    name = type(error).__name__
    lines = f"{name}: {error}".splitlines() if example.raises else [name]
    if not _matches(example, lines):
        raise Mismatch(_expected_text(example), "\n".join(lines)) if example.raises else error


def _matches(example: _Example, lines: list[str]) -> bool:
    expected = example.expected or []
    if example.key is None:
        return list(map(in_numpy_1_spelling, lines)) == list(map(in_numpy_1_spelling, expected))
    return [
        hmac.new(example.key.encode(), line.encode(errors="replace"), "md5").hexdigest() for line in lines
    ] == expected


def _expected_text(example: _Example) -> str:
    return "\n".join(example.expected or []) if example.key is None else "(the answer is locked)"
