"""Says which of a test's names mean the teacher's own things, although they stand among the student's.

In `np.isclose(answer, 0.5)`, otter takes `np` from the student's notebook, which can make it anything.
Here it is numpy.
"""

from __future__ import annotations

import ast
import importlib
import sys
from collections.abc import Iterable, Sequence

from ....analysis.scopes import names_bound_by
from ....graders.assignment import Assignment, parse, parse_each
from ....runner.stand_ins import stands_in_for
from ....wire.layout import BUILTINS
from ..suite_file import is_installed

__builtins__ = BUILTINS

# With no notebook of the teacher's to show what a name is, these are taken in their usual sense.
_USUAL_MODULES = {"np": "numpy", "pd": "pandas", "plt": "matplotlib.pyplot"} | {
    name: name for name in "collections functools hashlib itertools json math numpy os pandas random re string".split()
}
_USUAL_FUNCTIONS = {"make_array": "datascience"}


class TrustedNames:
    def __init__(self, assignment: Assignment, tests: Sequence[ast.stmt], own_files: Sequence[str]) -> None:
        self._own_packages = {path.partition("/")[0].removesuffix(".py") for path in own_files}
        self.has_copy = bool(assignment.teachers_code)
        self.called = {
            node.func.id for node in _walk(tests) if isinstance(node, ast.Call) and type(node.func) is ast.Name
        }
        self.assigned: set[str] = set()
        """What the teacher's copy defines other than by importing a library. Students are to define these too."""
        self.used_by_functions: set[str] = set()
        """Those of them that a test may replace, in order to see what the student's functions then do."""
        self._star_imports: list[str] = []
        self._definitions = guessed_imports(tests)
        for statement in assignment.teachers_code:
            self._note(statement)
        self.used_by_functions &= self.assigned
        self._definitions = {name: each for name, each in self._definitions.items() if name not in self.assigned}
        for statement in assignment.teachers_code:
            if _is_own_path(statement, own_files):
                self._define(statement, parse(f"{names_bound_by(statement).pop()} = {own_files[0]!r}").body[0])
        for statement in parse_each(assignment.locked_cells.values()):
            if _judges(statement):
                self._define(statement, statement)

    def _note(self, statement: ast.stmt) -> None:
        if isinstance(statement, ast.Import) and all(self.is_library(alias.name) for alias in statement.names):
            self._define(statement, statement)
        elif isinstance(statement, ast.ImportFrom) and not statement.level and self.is_library(statement.module or ""):
            if statement.names[0].name == "*":
                self._star_imports.insert(0, statement.module or "")
            else:
                self._define(statement, statement)
        else:
            self.assigned |= names_bound_by(statement)
            if isinstance(statement, ast.FunctionDef | ast.ClassDef):
                self.used_by_functions.update(node.id for node in ast.walk(statement) if isinstance(node, ast.Name))
                self.used_by_functions.add(statement.name)

    def _define(self, statement: ast.stmt, definition: ast.stmt) -> None:
        self._definitions.update(dict.fromkeys(names_bound_by(statement), definition))

    def is_library(self, module: str) -> bool:
        package = module.partition(".")[0]
        is_real = package != "__future__" and not stands_in_for(module)
        return is_real and package not in self._own_packages and is_installed(package)

    def definition(self, name: str) -> ast.stmt | None:
        """The statement of the teacher's that gives the name its value, if it is to have that one."""
        if name in self._definitions or name in self.assigned or name.startswith("_"):
            return self._definitions.get(name)
        for module in map(importlib.import_module, self._star_imports):
            if name in getattr(module, "__all__", vars(module)):
                return parse(f"from {module.__name__} import {name}").body[0]
        return None


def makes_objects_that_cannot_cross(value: object) -> bool:
    """A library's class, such as datascience's `Table`. Its objects belong on the side whose code is to use them."""
    package = str(getattr(value, "__module__", "")).partition(".")[0]
    return isinstance(value, type) and package not in ("numpy", "pandas", *sys.stdlib_module_names)


def guessed_imports(tests: Sequence[ast.stmt]) -> dict[str, ast.stmt]:
    """For each name that the tests use only as a well-known library is used, the import that would make it so."""
    nodes = list(_walk(tests))
    attributes = {id(node.value): node.attr for node in nodes if isinstance(node, ast.Attribute)}
    uses: dict[str, set[str | None]] = {}
    for node in nodes:
        if isinstance(node, ast.Name):
            uses.setdefault(node.id, set()).add(attributes.get(id(node)))
    imports = {}
    for name, module in _USUAL_MODULES.items():
        if name in uses and is_installed(module.partition(".")[0]) and _has_all(module, uses[name]):
            imports[name] = parse(f"import {module} as {name}").body[0]
    for name, module in _USUAL_FUNCTIONS.items():
        if name in uses and is_installed(module):
            imports[name] = parse(f"from {module} import {name}").body[0]
    return imports


def _has_all(module: str, attributes: set[str | None]) -> bool:
    """A student's variable may well be called `string`, but not `np`."""
    if module not in sys.stdlib_module_names:
        return attributes != {None}
    return all(name and hasattr(importlib.import_module(module), name) for name in attributes)


def _walk(statements: Iterable[ast.stmt]) -> Iterable[ast.AST]:
    return (node for statement in statements for node in ast.walk(statement))


def _is_own_path(statement: ast.stmt, own_files: Sequence[str]) -> bool:
    """Such as `SOURCE_FILE = __file__`, by which a test finds the code to inspect."""
    match statement:
        case ast.Assign(targets=[ast.Name()], value=ast.Name(id="__file__")):
            return True
        case ast.Assign(targets=[ast.Name()], value=ast.Constant(value=text)):
            return bool(text == own_files[0])
    return False


def _judges(statement: ast.stmt) -> bool:
    """Whether a locked cell's statement defines a function with which tests check an answer."""
    is_function = isinstance(statement, ast.FunctionDef)
    return is_function and any(isinstance(node, ast.Assert) or _is_assertion(node) for node in ast.walk(statement))


def _is_assertion(node: ast.AST) -> bool:
    """Such as `assert_equal`, `assertTrue` or `AssertionError`."""
    name = getattr(node, "id", None) or getattr(node, "attr", "")
    return str(name).lower().startswith("assert")
