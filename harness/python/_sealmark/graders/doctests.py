"""Reads and runs examples as Python's `doctest` does. Each docstring of the teacher's copy is one test."""

from __future__ import annotations

import ast
import doctest
from collections.abc import Iterator, Sequence
from functools import partial
from posixpath import basename

from ..wire.layout import BUILTINS
from .assignment import Assignment, TeacherFiles, Test, Unreadable, parse, require_python
from .scope import Mismatch, Scope, in_numpy_1_spelling, showing_all

__builtins__ = BUILTINS

_CHECKER = doctest.OutputChecker()


def read(files: TeacherFiles) -> Assignment:
    tests = []
    for file in files.tests:
        tree = tree_of(files, file)
        module = basename(file).removesuffix(".py")
        for name, docstring in [(module, ast.get_docstring(tree, clean=False) or ""), *docstrings(tree)]:
            if examples := examples_in(docstring, file, name):
                sources = [example.source for example in examples]
                tests.append(Test(name, name, 1, partial(run_examples, examples), sources))
    return Assignment(files.tests[0], tests, files.statements_of_copies())


def tree_of(files: TeacherFiles, file: str) -> ast.Module:
    require_python(files.text(file), file, "it")
    return parse(files.text(file))


def docstrings(owner: ast.AST, prefix: str = "") -> Iterator[tuple[str, str]]:
    """The dotted name and the docstring of each function, class and method."""
    for node in ast.iter_child_nodes(owner):
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            yield prefix + node.name, ast.get_docstring(node, clean=False) or ""
            if isinstance(node, ast.ClassDef):
                yield from docstrings(node, f"{prefix}{node.name}.")
        elif isinstance(node, ast.Try | ast.With):
            yield from docstrings(node, prefix)


def examples_in(text: str, file: str, name: str) -> list[doctest.Example]:
    try:
        examples = doctest.DocTestParser().get_examples(text, name)
    except ValueError as error:
        raise Unreadable(file, str(error)) from None
    examples = [example for example in examples if not example.options.get(doctest.SKIP)]
    for example in examples:
        if example.exc_msg is None:
            require_python(example.source, file, f"an example of {name}")
    return examples


def run_examples(examples: Sequence[doctest.Example], scope: Scope) -> None:
    """Raises for the first that fails. The rest still run, since a later test may use what they define."""
    first_failure = None
    for count, example in enumerate(examples, 1):
        if first_failure is None:
            scope.show_examples([each.source for each in examples[:count]])
        failure = _failure_of(example, scope)
        if first_failure is None:
            first_failure = failure
    if first_failure is not None:
        raise first_failure


def _failure_of(example: doctest.Example, scope: Scope) -> BaseException | None:
    flags = sum(flag for flag, is_on in example.options.items() if is_on)
    error: BaseException | None
    try:
        output, error = scope.output_of(showing_all(parse(example.source)))
    except SyntaxError as expected_error:
        output, error = "", expected_error
    if error is None:
        # A test cannot say that its output lacks the last line's end.
        output += "\n" if output and not output.endswith("\n") else ""
        return None if _matches(example.want, output, flags) else Mismatch(example.want, output)
    if example.exc_msg is None:
        return error
    raised = _last_line_of_traceback(error)
    if flags & doctest.IGNORE_EXCEPTION_DETAIL and _bare_type(example.exc_msg) == _bare_type(raised):
        return None
    return None if _matches(example.exc_msg, raised, flags) else Mismatch(example.exc_msg, raised)


def _matches(expected: str, actual: str, flags: int) -> bool:
    if _CHECKER.check_output(expected, actual, flags):
        return True
    return _CHECKER.check_output(in_numpy_1_spelling(expected), in_numpy_1_spelling(actual), flags)


def _last_line_of_traceback(error: BaseException) -> str:
    cls = type(error)
    name = cls.__qualname__ if cls.__module__ in ("builtins", "__main__") else f"{cls.__module__}.{cls.__qualname__}"
    text = str(error.msg if isinstance(error, SyntaxError) else error)
    return f"{name}: {text}\n" if text else f"{name}\n"


def _bare_type(last_line: str) -> str:
    return last_line.partition("\n")[0].partition(":")[0].rpartition(".")[2]
