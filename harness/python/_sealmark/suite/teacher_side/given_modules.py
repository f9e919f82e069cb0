"""Finds the handed-out modules that may mislead a test because each side runs its own copy of them."""

from __future__ import annotations

import ast

from ...judge.spec import Item
from .owners import StudentPaths
from .source import TeacherSource
from .suite_file import SuiteFile

_REMEDY = "List the tests that need one copy in `together`. Given a `solution`, sealmark finds them itself"


def doubts(file: SuiteFile, item: Item) -> list[str]:
    """A warning for each such module that this file's tests use."""
    found = []
    for helper in file.sources:
        parts = helper.relative.removesuffix(".py").split("/")
        is_given = helper.relative in item.get("data_files", ()) and set(parts) & set(item.get("given_modules", ()))
        if is_given and (why := _why_copies_differ(helper, StudentPaths.of(item))):
            found.append(f"the tests and the student's code each run their own {helper.relative}, {why}. {_REMEDY}")
    return found


def _why_copies_differ(module: TeacherSource, students: StudentPaths) -> str | None:
    if line := min(_lines_that_keep_state(module.tree), default=None):
        return f"which keeps state on line {line}"
    for name in module.imports:
        if students.has(f"{name.replace('.', '/')}.py"):
            return f"which builds on the student's {name}"
    return None


def _lines_that_keep_state(tree: ast.Module) -> list[int]:
    """Where a function assigns to a global or to a class's attribute, or changes a container of the module's."""
    lasting = {"cls", *(each.name for each in tree.body if isinstance(each, ast.ClassDef))}
    for statement in tree.body:
        if isinstance(statement, (ast.Assign, ast.AnnAssign)):
            lasting |= _assigned_names(statement)
    lines = []
    for function in (node for node in ast.walk(tree) if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef))):
        parameters = {node.arg for node in ast.walk(function.args) if isinstance(node, ast.arg)} - {"cls"}
        shared = lasting - parameters - _assigned_names(function)
        for node in ast.walk(function):
            if isinstance(node, ast.Global) or (isinstance(node, ast.expr) and _changed(node) in shared):
                lines.append(node.lineno)
    return lines


def _assigned_names(code: ast.AST) -> set[str]:
    return {node.id for node in ast.walk(code) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}


def _changed(node: ast.expr) -> str | None:
    """The name whose value this changes, as `a.b = 1`, `a[0] = 1` and `a.append(1)` change `a`."""
    match node:
        case ast.Attribute(value=owner, ctx=ast.Store()) | ast.Subscript(value=owner, ctx=ast.Store()):
            pass
        case ast.Call(func=ast.Attribute(value=owner, attr="append" | "add" | "extend" | "update" | "pop" | "clear")):
            pass
        case _:
            return None
    while isinstance(owner, (ast.Attribute, ast.Subscript)):
        owner = owner.value
    return owner.id if isinstance(owner, ast.Name) else None
