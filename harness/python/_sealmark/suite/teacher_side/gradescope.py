"""Stands in for the `gradescope_utils` package, so that tests written for it run without it.

Its decorators label a test: `@weight(2)` sets the test's `__weight__`. `label_of` reads such a label back.
"""

from __future__ import annotations

import functools
import os
import re
import sys
import unittest
from collections.abc import Callable
from types import ModuleType
from typing import Any

from ...judge.bundle import read_source
from .outcome import Labelled
from .places import GRADESCOPE_SUBMISSION, is_file

PACKAGE = "gradescope_utils"
scores: list[Any] = []
"""What the running test has passed to `set_score`."""
leaderboard_values: list[Any] = []
"""What it has passed to `set_leaderboard_value`."""

_Decorator = Callable[[Any], Any]
_RUNNERS_VISIBILITY = r"""(?m)^[^#\n]*JSONTestRunner\((?:[^()]|\([^()]*\))*?\bvisibility\s*=\s*["'](\w+)"""


def forget_values() -> None:
    scores.clear()
    leaderboard_values.clear()


def label_of(labelled: Labelled, name: str) -> Any:
    """The label on the test's function, or else on its class, or else None."""
    for owner in labelled:
        value = getattr(owner, f"__{name}__", None)
        if value is not None:
            return value
    return None


@functools.cache
def default_visibility(bundle: str) -> str | None:
    """What the course's `run_tests.py` gives its `JSONTestRunner`, if that hides each test with no label of its own."""
    for name in sorted(os.listdir(bundle)):
        if name.startswith("run") and name.endswith(".py") and is_file(path := f"{bundle}/{name}"):
            found = re.search(_RUNNERS_VISIBILITY, read_source(path).decode(errors="replace"))
            if found and found[1] != "visible":
                return found[1]
    return None


def _with_label(name: str, value: object) -> _Decorator:
    def decorate(test: Any) -> Any:
        setattr(test, f"__{name}__", value)
        return test

    return decorate


def _with_callback(keyword: str, callback: Callable[[Any], None], test: Any) -> Any:
    """The test, called with one more keyword argument."""

    @functools.wraps(test)
    def run(*args: Any, **kwargs: Any) -> Any:
        return test(*args, **kwargs, **{keyword: callback})

    return run


def _labelling_decorator(name: str, to_label: Callable[..., object] = lambda value: value) -> Callable[..., _Decorator]:
    """A decorator such as `weight`. `to_label` makes the label from its arguments, whatever keywords they have."""

    def take_arguments(*args: Any, **kwargs: Any) -> _Decorator:
        return _with_label(name, to_label(*args, *kwargs.values()))

    return take_arguments


def _partial_credit(weight: float) -> _Decorator:
    def decorate(test: Any) -> Any:
        scoring_test = _with_callback("set_score", scores.append, test)
        return _with_label("weight", weight)(scoring_test)

    return decorate


def _leaderboard(column_name: str, sort_order: str = "desc") -> _Decorator:
    def decorate(test: Any) -> Any:
        scoring_test = _with_callback("set_leaderboard_value", leaderboard_values.append, test)
        return _with_label("leaderboard", (column_name, sort_order))(scoring_test)

    return decorate


def _missing_files(paths: list[str], base: str | None = None) -> list[str]:
    """The student's files are where Gradescope puts them, whatever `base` says."""
    return [path for path in paths if not os.path.isfile(os.path.join(GRADESCOPE_SUBMISSION, path))]


def install() -> None:
    """Puts the package's modules in `sys.modules`."""
    utils = f"{PACKAGE}.autograder_utils"
    _add_module(PACKAGE, __path__=[])
    _add_module(utils, __path__=[])
    _add_module(
        f"{utils}.decorators",
        weight=_labelling_decorator("weight"),
        visibility=_labelling_decorator("visibility"),
        number=_labelling_decorator("number"),
        tags=_labelling_decorator("tags", lambda *tags: tags),
        hide_errors=_labelling_decorator("hide_errors", lambda message="Test failed": message),
        partial_credit=_partial_credit,
        leaderboard=_leaderboard,
    )
    _add_module(f"{utils}.files", check_submitted_files=_missing_files, SUBMISSION_BASE=GRADESCOPE_SUBMISSION)
    _add_module(f"{utils}.json_test_runner", JSONTestRunner=unittest.TextTestRunner)


def _add_module(name: str, **members: object) -> None:
    module = ModuleType(name)
    vars(module).update(members)
    sys.modules[name] = module
    parent, _, child = name.rpartition(".")
    if parent:
        setattr(sys.modules[parent], child, module)
