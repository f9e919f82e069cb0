"""What an exception means that ended a test in the student's own process."""

from __future__ import annotations

import os
from collections.abc import Collection
from types import ModuleType

from ...judge import answers
from ...judge.bundle import describe
from ...judge.failure import Failure
from ...judge.show import cut
from ...runner import errors
from ...suite.teacher_side import readings


def failure_of(error: BaseException, folder: str, sources: Collection[str]) -> Failure:
    """`folder` is the unit's, with a slash at its end. `sources` are the paths of the student's code."""
    type_names, text, frames = errors.describe(error, folder)
    stack = [frame for frame in frames if frame[0] in sources]
    if stack:
        is_starved = type(error).__name__ in ("Starved", "EOFError")
        raised = answers.Raised("student_call", type_names, text, stack, is_starved)
        path, _, function, _ = stack[0]
        return answers.while_loading(path, raised) if function == "<module>" else raised
    if readings.says_no(error):
        return _in_test(Failure("said_no", "suite_test", cut(readings.text_of(error) or "an assertion failed")))
    if _is_left_out(error, folder, sources):
        return _in_test(Failure("undefined", "suite_test", cut(text.partition(" (")[0])))
    if isinstance(error, ModuleNotFoundError):
        return Failure("mistake", "suite_test", f"the tests need {error.name}: install it, and check again")
    return _in_test(Failure("raised", "suite_test", describe(error)))


def _in_test(failure: Failure) -> Failure:
    failure.after_student = True
    return failure


def _is_left_out(error: BaseException, folder: str, sources: Collection[str]) -> bool:
    """Whether the test wants a name that the student was to define."""
    if isinstance(error, ImportError):
        return (error.path or "").removeprefix(folder) in sources
    if isinstance(error, AttributeError):
        owner = error.obj
        module = owner.__name__ if isinstance(owner, ModuleType) else getattr(owner, "__module__", "")
        return any(os.path.splitext(path)[0].endswith(str(module).rpartition(".")[2] or "\0") for path in sources)
    return type(error) is NameError
