"""Finds the pytest tests that are no more than a function call. Having pytest collect and run one doubles its cost.

Every check here errs towards pytest: whatever is not plainly a simple call is left to it.
"""

from __future__ import annotations

import inspect
from types import FunctionType, ModuleType
from typing import Any, NamedTuple

from .outcome import split_id
from .source import TestFile

_SIGNS_OF_SETUP = frozenset(("autouse", "pytestmark", "pytest_plugins", "pytest_generate_tests", "pytest_mock"))
_SETUP_PREFIXES = ("setup", "teardown", "pytest_", "pytestmark")
_UNUSUAL_CODE = inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR | inspect.CO_VARARGS


class DirectCall(NamedTuple):
    function: FunctionType
    arguments: dict[str, Any]


def find_direct_call(file: TestFile, module: ModuleType, test_id: str) -> DirectCall | None:
    """The call that the test is, if it has no fixture, no hook and no mark but one simple `parametrize`."""
    name, index = split_id(test_id)
    function = vars(module).get(name)
    if type(function) is not FunctionType or not _is_simple_function(function) or _may_have_setup(file, module):
        return None
    arguments = _arguments_from_marks(vars(function).get("pytestmark", []), index)
    code = function.__code__
    # Any further parameter is a fixture.
    if arguments is None or set(arguments) != set(code.co_varnames[: code.co_argcount]):
        return None
    return DirectCall(function, arguments)


def _is_simple_function(function: FunctionType) -> bool:
    code = function.__code__
    if code.co_flags & _UNUSUAL_CODE or code.co_kwonlyargcount or function.__defaults__:
        return False
    return "__wrapped__" not in vars(function)


def _may_have_setup(file: TestFile, module: ModuleType) -> bool:
    if file.conftests or not file.identifiers.isdisjoint(_SIGNS_OF_SETUP):
        return True
    return any(name.lower().startswith(_SETUP_PREFIXES) for name in vars(module))


def _arguments_from_marks(marks: list[Any], index: int) -> dict[str, Any] | None:
    """The arguments for the test's run of this index, or None if only pytest can tell."""
    if not marks:
        return {} if index == 0 else None
    mark = marks[0]
    if len(marks) > 1 or mark.name != "parametrize" or len(mark.args) != 2 or mark.kwargs.keys() - {"ids"}:
        return None
    parameters, rows = mark.args
    if type(parameters) is not str or type(rows) not in (list, tuple) or index >= len(rows):
        return None
    row = rows[index]
    if type(row).__name__ == "ParameterSet":  # `pytest.param(...)`, which may have marks of its own.
        return None
    names = [name.strip() for name in parameters.split(",")]
    if len(names) == 1:
        return {names[0]: row}
    if type(row) not in (list, tuple) or len(row) != len(names):
        return None
    return dict(zip(names, row, strict=True))
