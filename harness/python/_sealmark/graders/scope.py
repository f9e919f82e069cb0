"""Runs a test's statements as the interactive prompt does, and tells how their output differs from what is expected."""

from __future__ import annotations

import ast
import builtins
import contextlib
import io
import re
import traceback
import warnings
from collections.abc import Callable, Iterator, Sequence
from types import CodeType
from typing import Any

from ..wire.layout import BUILTINS

__builtins__ = BUILTINS

FILE_NAME = "<test>"
_SHOW = "_sealmark_show_"
_STAR_IMPORT = "_sealmark_import_all_"
_COROUTINE = 0x80
_EXAMPLES_SHOWN = 8
_NUMPY_BOOL = re.compile(r"\bnp\.(True|False)_\b")
_NUMPY_SCALAR = re.compile(
    r"""\bnp\.(?:u?int\d+|float\d+|longdouble|str_|bytes_)\((b?'(?:[^'\\]|\\.)*'|b?"(?:[^"\\]|\\.)*"|[^()]*)\)"""
)
_NUMPY_COMPLEX = re.compile(r"\bnp\.complex\d+(?=\()")


class Mismatch(AssertionError):
    """An example gave other text than the test has for it."""

    def __init__(self, expected: str, actual: str) -> None:
        super().__init__(expected, actual)
        self.expected = expected
        self.actual = actual


class BadScore(Exception):
    """A test gave partial credit that means nothing."""


class Scope:
    """The names that a test sees. A subclass may keep the student's somewhere else."""

    def __init__(self, names: dict[str, Any]) -> None:
        self.names = names
        self.shown = ""
        """The test's code up to where it failed, as feedback is to show it."""
        dict.update(names, {"__builtins__": vars(builtins), _STAR_IMPORT: self.import_all})

    def fresh(self) -> Scope:
        """One in which nothing is defined."""
        return Scope({"__name__": "__main__"})

    def import_all(self, module: str) -> None:
        """Does `from module import *`."""
        exec(f"from {module} import *", self.names)

    def adapt(self, tree: ast.Module) -> None:
        """May change a test's code before it is compiled."""

    def compile(self, tree: ast.Module) -> CodeType:
        tree = _StarImports().visit(tree)
        self.adapt(tree)
        ast.fix_missing_locations(tree)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            code: CodeType = compile(tree, FILE_NAME, "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)
        return code

    def execute(self, tree: ast.Module, show: Callable[[object], None] = lambda value: None) -> None:
        """`show` gets each value that `showing_all` or `showing_last` has marked."""
        dict.update(self.names, {_SHOW: show})
        code = self.compile(tree)
        result = eval(code, self.names)
        if code.co_flags & _COROUTINE:
            import asyncio

            asyncio.run(result)

    def output_of(self, tree: ast.Module) -> tuple[str, BaseException | None]:
        """What it prints, with the `repr` of each marked value, and what it raises."""
        output = io.StringIO()

        def show(value: object) -> None:
            if value is not None:
                dict.update(self.names, _=value)
                output.write(f"{value!r}\n")

        try:
            with contextlib.redirect_stdout(output):
                self.execute(tree, show)
        except BaseException as error:
            return output.getvalue(), error
        return output.getvalue(), None

    def show_examples(self, sources: Sequence[str]) -> None:
        """The last of these is the one that is running, and the others led up to it."""
        examples = [source.rstrip("\n").replace("\n", "\n... ") for source in sources[-_EXAMPLES_SHOWN:]]
        self.shown = "\n".join(f">>> {example}" for example in examples)

    def show_statement(self, source: str, error: BaseException) -> None:
        """Shows the statement of this code that the error came through first."""
        entries = traceback.walk_tb(error.__traceback__)
        line = next((line for frame, line in entries if frame.f_code.co_filename == FILE_NAME), 0)
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.stmt) and node.lineno <= line <= (node.end_lineno or 0):
                self.shown = ast.get_source_segment(source, node) or ""


class _StarImports(ast.NodeTransformer):
    def visit_ImportFrom(self, node: ast.ImportFrom) -> ast.stmt:
        if node.level or node.names[0].name != "*":
            return node
        return ast.copy_location(ast.Expr(_call(_STAR_IMPORT, ast.Constant(node.module))), node)


def _call(function: str, argument: ast.expr) -> ast.Call:
    return ast.Call(ast.Name(function, ast.Load()), [argument], [])


def showing_all(tree: ast.Module) -> ast.Module:
    """Marks each expression that the prompt would show the value of, such as one in a loop."""
    for statement in _outside_functions(tree):
        if isinstance(statement, ast.Expr):
            statement.value = _call(_SHOW, statement.value)
    return tree


def showing_last(tree: ast.Module) -> ast.Module:
    """Marks the last statement, if it is an expression."""
    if tree.body and isinstance(last := tree.body[-1], ast.Expr):
        last.value = _call(_SHOW, last.value)
    return tree


def _outside_functions(node: ast.AST) -> Iterator[ast.AST]:
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef | ast.expr):
            yield child
            yield from _outside_functions(child)


def in_numpy_1_spelling(text: str) -> str:
    """numpy 2 writes `np.float64(0.5)` and `np.True_` where numpy 1 wrote `0.5` and `True`."""
    return _NUMPY_COMPLEX.sub("", _NUMPY_SCALAR.sub(r"\1", _NUMPY_BOOL.sub(r"\1", text)))
