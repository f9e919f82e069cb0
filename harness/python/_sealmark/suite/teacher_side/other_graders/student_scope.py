"""Gives a test the student's names, as if it ran in their module or their notebook.

A name is looked for among the test's own, then the trusted ones, then the built-ins, and last the student's. What a
test assigns stays here while it runs, since it may be the expected value.
"""

from __future__ import annotations

import ast
import importlib
from collections.abc import Callable
from types import FunctionType, ModuleType
from typing import Any

from ....graders.scope import Scope
from ....rpc.proxies import is_proxy, is_proxy_class
from ....wire.layout import BUILTINS
from ..remote_importer import RemoteImporter, as_library_class
from ..source import redirect_type_calls
from .trusted_names import TrustedNames, makes_objects_that_cannot_cross

__builtins__ = BUILTINS

_ABSENT = object()
_AS_TYPE = "_sealmark_as_type_"


class _NamesToRead(dict[str, Any]):
    """Asks the student side for a name only when it is read."""

    scope: StudentScope

    def __missing__(self, name: str) -> Any:
        value = self.scope.look_up(name)
        if value is _ABSENT:
            raise KeyError(name)
        return value

    def get(self, name: str, default: Any = None) -> Any:
        try:
            return self[name]
        except KeyError:
            return default

    def __contains__(self, name: object) -> bool:
        return self.get(str(name), _ABSENT) is not _ABSENT

    def keys(self) -> Any:
        """What `dir()` lists."""
        return dict.fromkeys([*super().keys(), *self.scope.students_names()]).keys()

    def copy(self) -> _NamesToRead:
        """pandas looks for the `x` of `query("a > @x")` in a copy of its caller's globals."""
        copied = _NamesToRead(dict.items(self))
        copied.scope = self.scope
        return copied


class _Names(_NamesToRead):
    """A test's globals. Python asks a subclass of `dict` for each name that is read, assigned or deleted."""

    def __setitem__(self, name: str, value: Any) -> None:
        super().__setitem__(name, value)
        self.scope.on_assignment(name, value)

    def __delitem__(self, name: str) -> None:
        was_own = self.pop(name, _ABSENT) is not _ABSENT
        if not self.scope.delete_students(name) and not was_own:
            raise KeyError(name)


def sees_students_names(namespace: dict[str, Any]) -> bool:
    """Whether code with these globals may use names that the student defines. A helper module may have imported any."""
    return not isinstance(namespace, _Names) or namespace.scope.has_students_module()


class StudentScope(Scope):
    def __init__(self, importer: RemoteImporter, trusted: TrustedNames, notebook: ModuleType | None = None) -> None:
        names = _Names({"__name__": "__main__", _AS_TYPE: _as_type})
        names.scope = self
        super().__init__(names)
        self._importer = importer
        self._trusted = trusted
        self._notebook = notebook
        self._modules = [notebook] if notebook is not None else []
        """The student's, whose names the test sees. The last comes first."""
        self._trusted_values: dict[str, Any] = {}
        self._deleted: set[str] = set()
        self._newly_assigned: set[str] = set()

    def fresh(self) -> StudentScope:
        return StudentScope(self._importer, self._trusted)

    def adapt(self, tree: ast.Module) -> None:
        _match_types_compared(tree)
        redirect_type_calls(tree)

    def execute(self, tree: ast.Module, show: Callable[[object], None] = lambda value: None) -> None:
        """A class's body reads globals without asking `_Names`, so those that it uses are put there meanwhile."""
        wanted = [name for name in _read_by_class_bodies(tree) if not dict.__contains__(self.names, name)]
        lent = {name: value for name in wanted if (value := self.look_up(name)) is not _ABSENT}
        dict.update(self.names, lent)
        try:
            super().execute(tree, show)
        finally:
            for name, value in lent.items():
                if dict.get(self.names, name, _ABSENT) is value:
                    dict.pop(self.names, name)

    def import_all(self, module: str) -> None:
        imported = importlib.import_module(module)
        if is_proxy(imported):
            self._modules.append(imported)
        else:
            super().import_all(module)

    def has_students_module(self) -> bool:
        return bool(self._modules)

    def look_up(self, name: str) -> Any:
        if not self._modules or name.startswith(("__", "_sealmark")):
            return _ABSENT
        is_built_in = name in BUILTINS and name not in self._trusted.assigned
        if is_built_in and (self._trusted.has_copy or name in self._trusted.called):
            return self._trusted_value(name)
        value = self._students_value(name)
        if value is _ABSENT:
            return (lambda *_, **__: None) if name == "display" else _ABSENT
        # With nothing to say so, a built-in's name is the assignment's only if it holds a plain answer.
        if is_built_in and (callable(value) or is_proxy(value)):
            return _ABSENT
        trusted = self._trusted_value(name)
        return value if trusted is _ABSENT else trusted

    def students_names(self) -> list[str]:
        names = (name for module in self._modules for name in dir(module))
        return [name for name in names if type(name) is str and not name.startswith("__")]

    def _students_value(self, name: str) -> Any:
        for module in reversed(self._modules):
            value = getattr(module, name, _ABSENT)
            if value is not _ABSENT:
                return value
        return _ABSENT

    def _trusted_value(self, name: str) -> Any:
        if name not in self._trusted_values:
            defined: dict[str, Any] = {}
            if definition := self._trusted.definition(name):
                exec(self.compile(ast.Module([definition], [])), self.names, defined)
            value = defined.get(name, _ABSENT)
            self._trusted_values[name] = _ABSENT if makes_objects_that_cannot_cross(value) else value
        return self._trusted_values[name]

    # A notebook's cells and its tests share their names.

    def on_assignment(self, name: str, value: object) -> None:
        self._newly_assigned.add(name)
        if self._notebook is not None and (name in self._deleted or name in self._trusted.used_by_functions):
            setattr(self._notebook, name, value)
            # The student's code may assign to it in turn, which the test is then to see.
            if name in self._trusted.assigned:
                dict.pop(self.names, name)

    def delete_students(self, name: str) -> bool:
        """Whether the notebook had it."""
        if self._notebook is None:
            return False
        try:
            delattr(self._notebook, name)
        except AttributeError:
            return False
        self._deleted.add(name)
        return True

    def end_test(self, notebook_text: str, may_share: bool) -> None:
        """Later cells may use what a test has defined, unless that is secret."""
        for name in sorted(self._newly_assigned) if may_share else ():
            if dict.__contains__(self.names, name) and name in notebook_text:
                setattr(self._notebook, name, self.names[name])
        self._newly_assigned.clear()
        self._deleted.clear()

    def after_cell(self, assigned: list[str]) -> None:
        """A cell's values replace an earlier test's, but not a library or a function that tests judge with."""
        for name in assigned:
            value = dict.get(self.names, name)
            is_tool = not is_proxy(value) and (callable(value) or isinstance(value, ModuleType | FunctionType))
            if not name.startswith("_") and (not is_tool or name in self._trusted.assigned):
                dict.pop(self.names, name, None)


def _read_by_class_bodies(tree: ast.Module) -> list[str]:
    """Their methods' own bodies do not count."""
    pending: list[ast.AST] = [each for node in ast.walk(tree) if isinstance(node, ast.ClassDef) for each in node.body]
    names = set()
    while pending:
        node = pending.pop()
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            pending += [node.args, *node.decorator_list, *filter(None, [node.returns])]
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load):
            names.add(node.id)
        else:
            pending += ast.iter_child_nodes(node)
    return sorted(names)


def _match_types_compared(tree: ast.Module) -> None:
    """In `type(table) == Table`, the left is this side's class and the right is a proxy for the student side's."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Compare) and any(map(_is_type_call, (node.left, *node.comparators))):
            operands = (node.left, *node.comparators)
            calls: list[ast.expr] = [ast.Call(ast.Name(_AS_TYPE, ast.Load()), [each], []) for each in operands]
            node.left, *node.comparators = calls


def _is_type_call(node: ast.expr) -> bool:
    return isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and node.func.id == "type"


def _as_type(value: Any) -> Any:
    """A class, or a collection of classes, as `type` gives them."""
    if type(value) in (list, tuple, set, frozenset):
        return type(value)(map(_as_type, value))
    return as_library_class(value) if is_proxy_class(value) else value
