"""Stands in for the `gradescope_utils` package, whose decorators only label a test."""

from __future__ import annotations

import functools
import os
import sys
import unittest
from collections.abc import Callable
from types import ModuleType
from typing import Any

PACKAGE = "gradescope_utils"
scores: list[Any] = []
"""What the running test has passed to `set_score`."""


def _label(attribute: str, pick: Callable[..., Any] = lambda value: value) -> Callable[..., Any]:
    def labeller(*args: Any, **kwargs: Any) -> Callable[[Any], Any]:
        def decorate(test: Any) -> Any:
            setattr(test, attribute, pick(*args, *kwargs.values()))
            return test

        return decorate

    return labeller


def _giving(keyword: str, receiver: Callable[[Any], None], test: Any) -> Any:
    @functools.wraps(test)
    def run(*args: Any, **kwargs: Any) -> Any:
        return test(*args, **kwargs, **{keyword: receiver})

    return run


def _partial_credit(weight: float) -> Callable[[Any], Any]:
    return lambda test: _label("__weight__")(weight)(_giving("set_score", scores.append, test))


def _missing_files(paths: list[str], base: str | None = None) -> list[str]:
    return [path for path in paths if not os.path.isfile(path)]


def label_of(marked: tuple[Any, ...], name: str) -> Any:
    return next((found for owner in marked if (found := getattr(owner, f"__{name}__", None)) is not None), None)


def install() -> None:
    inner = f"{PACKAGE}.autograder_utils"
    contents: dict[str, dict[str, Any]] = {
        PACKAGE: {"__path__": []},
        inner: {"__path__": []},
        f"{inner}.decorators": {
            **{name: _label(f"__{name}__") for name in ("weight", "visibility", "number")},
            "tags": _label("__tags__", lambda *tags: tags),
            "hide_errors": _label("__hide_errors__", lambda message="Test failed": message),
            "partial_credit": _partial_credit,
            "leaderboard": lambda *_, **__: functools.partial(_giving, "set_leaderboard_value", lambda _: None),
        },
        f"{inner}.files": {"check_submitted_files": _missing_files},
        f"{inner}.json_test_runner": {"JSONTestRunner": unittest.TextTestRunner},
    }
    for name, members in contents.items():
        module = sys.modules[name] = ModuleType(name)
        vars(module).update(members)
        if "." in name:
            parent, _, child = name.rpartition(".")
            setattr(sys.modules[parent], child, module)
