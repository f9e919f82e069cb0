"""What a test file needs because it was written to be run as `python test_lab.py`."""

from __future__ import annotations

import ast
import functools
from collections.abc import Iterator
from types import CodeType

from ...wire.layout import BUILTINS
from .source import TeacherSource, last_name

__builtins__ = BUILTINS

_FRAMEWORKS = ("unittest", "pytest")
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


@functools.cache
def is_script_of_assertions(source: TeacherSource) -> bool:
    """Whether it defines no tests, and running it makes assertions that nothing catches."""
    has_tests = source.has_plain_tests or "load_tests" in source.bound_names
    if (
        has_tests
        or "TestCase" in source.identifiers
        or any(isinstance(each, ast.ClassDef) for each in source.tree.body)
    ):
        return False
    functions = {each.name: each for each in source.tree.body if isinstance(each, ast.FunctionDef)}
    pending: list[ast.AST] = [source.tree]
    while pending:
        for node in _uncaught_parts(pending.pop()):
            if isinstance(node, ast.Assert):
                return True
            if isinstance(node, ast.Call) and (function := functions.pop(last_name(node.func), None)):
                pending.append(function)
    return False


def _uncaught_parts(node: ast.AST) -> Iterator[ast.AST]:
    """What runs when this does, outside any `try` with an `except`."""
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, _DEFINITIONS) and not (isinstance(child, ast.Try) and child.handlers):
            yield child
            yield from _uncaught_parts(child)


@functools.cache
def main_block_setup(source: TeacherSource) -> CodeType | None:
    """What `if __name__ == "__main__":` does before it runs the tests, if they need a name that only it binds."""
    blocks = [each for each in source.tree.body if isinstance(each, ast.If) and _is_main_check(each.test)]
    if not blocks:
        return None
    setup: list[ast.stmt] = []
    for statement in blocks[-1].body:
        if _runs_tests(statement, source):
            break
        setup.append(statement)
    elsewhere = [each for each in source.tree.body if each not in blocks]
    needed = _names(elsewhere, ast.Load) - _bound_names(elsewhere) - BUILTINS.keys()
    if needed.isdisjoint(_bound_names(setup)):
        return None
    return compile(ast.Module(setup, []), source.path, "exec", dont_inherit=True)


def _is_main_check(condition: ast.expr) -> bool:
    return "__name__" in _names([condition], ast.Load)


def _runs_tests(statement: ast.stmt, source: TeacherSource) -> bool:
    used = _names([statement], ast.Load)
    return not used.isdisjoint(_FRAMEWORKS) or any(name.lower() in (*source.test_names, "main") for name in used)


def _names(nodes: list[ast.stmt] | list[ast.expr], use: type) -> set[str]:
    parts = (part for node in nodes for part in ast.walk(node))
    return {part.id for part in parts if isinstance(part, ast.Name) and isinstance(part.ctx, use)}


def _bound_names(statements: list[ast.stmt]) -> set[str]:
    names = _names(statements, ast.Store)
    for part in (part for statement in statements for part in ast.walk(statement)):
        if isinstance(part, ast.alias):
            names.add(part.asname or part.name.partition(".")[0])
        elif isinstance(part, ast.arg):
            names.add(part.arg)
        elif isinstance(part, _DEFINITIONS):
            names.add(part.name)
    return names
