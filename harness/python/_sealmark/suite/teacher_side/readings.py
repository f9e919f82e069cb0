"""What a test's error or score says by itself, wherever the student's code has run."""

from __future__ import annotations

import linecache
import math
import numbers

from ...judge.bundle import describe
from ...rpc import names
from ...rpc.proxies import is_proxy
from ...wire.layout import BUILTINS
from . import gradescope
from .outcome import Outcome

__builtins__ = BUILTINS


def partial_credit(outcome: Outcome) -> float | None:
    """The share that a test with `@partial_credit` gave. One that is negative or NaN is the test's mistake."""
    weight = gradescope.label_of(outcome.labelled, "weight")
    if not gradescope.scores or not weight:
        return None
    score = gradescope.scores[-1]
    if is_proxy(score):
        return 0
    if type(score).__module__ == "numpy" and getattr(score, "shape", None) == ():
        score = score.item()
    if type(score).__module__ == "decimal":
        score = math.nan if score.is_nan() else float(score)
    if not isinstance(score, numbers.Real):
        return 0
    # An integer may be too large to divide.
    return -1 if score < 0 else 1 if weight <= score else float(score / weight)


def says_no(error: BaseException) -> bool:
    """Whether it is how a test fails on purpose: an assertion, or `pytest.fail`."""
    cls = type(error)
    is_pytests = cls.__name__ == "Failed" and names.package_of(cls) in (*names.FRAMEWORKS, "builtins")
    return isinstance(error, AssertionError) or is_pytests


def text_of(error: BaseException) -> str:
    return describe(error).partition(": ")[2]


def last_line(error: BaseException, path: str) -> str:
    """The line of this file that was running."""
    line = ""
    entry = error.__traceback__
    while entry:
        if entry.tb_frame.f_code.co_filename == path:
            line = linecache.getline(path, entry.tb_lineno)
        entry = entry.tb_next
    return line.strip()
