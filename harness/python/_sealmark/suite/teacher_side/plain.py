"""Finds the pytest tests that are no more than a function call. Collecting and running one would double its cost."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from types import FunctionType, ModuleType
from typing import Any

from .source import TestFile

_SIGNS_OF_SETUP = frozenset(("autouse", "pytestmark", "pytest_plugins", "pytest_generate_tests", "pytest_mock"))
_NOT_PLAIN = inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR | inspect.CO_VARARGS


def plain_call(file: TestFile, module: ModuleType, wanted: str) -> tuple[FunctionType, Callable[[], Any]] | None:
    """The test's function and its call, if it has no fixture, no hook and no mark but one simple `parametrize`."""
    name, _, number = wanted.partition("#")
    function = vars(module).get(name)
    if file.conftests or not file.words.isdisjoint(_SIGNS_OF_SETUP) or type(function) is not FunctionType:
        return None
    code = function.__code__
    if code.co_flags & _NOT_PLAIN or code.co_kwonlyargcount or function.__defaults__ or "__wrapped__" in vars(function):
        return None
    if any(key.lower().startswith(("setup", "teardown", "pytest_", "pytestmark")) for key in vars(module)):
        return None
    arguments = _arguments(vars(function).get("pytestmark", []), int(number or 1) - 1)
    if arguments is None or set(arguments) != set(code.co_varnames[: code.co_argcount]):
        return None
    return function, functools.partial(function, **arguments)


def _arguments(marks: list[Any], index: int) -> dict[str, Any] | None:
    if not marks:
        return None if index else {}
    if len(marks) > 1 or marks[0].name != "parametrize" or len(marks[0].args) != 2 or marks[0].kwargs.keys() - {"ids"}:
        return None
    spelled, rows = marks[0].args
    if type(spelled) is not str or type(rows) not in (list, tuple) or index >= len(rows):
        return None
    names, row = [name.strip() for name in spelled.split(",")], rows[index]
    if type(row).__name__ == "ParameterSet":
        return None
    if len(names) == 1:
        return {names[0]: row}
    return dict(zip(names, row, strict=True)) if type(row) in (list, tuple) and len(row) == len(names) else None
