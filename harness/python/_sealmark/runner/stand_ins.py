"""Stand-ins for the packages with which a notebook talks to its surroundings: Colab, IPython, otter and ok.

None of those is here while grading, so their calls do nothing. Only the student's own imports get a stand-in. A library
that needs the real package still gets that.
"""

from __future__ import annotations

import builtins

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

_PACKAGES = ("google.colab", "IPython", "otter", "client.api")
# What `from IPython.display import *` is used for.
_DISPLAY_NAMES = (
    "display clear_output Audio HTML IFrame Image Javascript JSON Latex Markdown Math SVG Video YouTubeVideo"
)
_checked_questions: list[str] = []


class Harmless:
    """It has every attribute, and can be called, indexed, looped over, entered and used as a decorator."""

    def __getattr__(self, name: str) -> Harmless:
        if name.startswith("_"):
            raise AttributeError(name)
        return Harmless()

    def __call__(self, *args: object, **kwargs: object) -> Any:
        is_decorating = len(args) == 1 and type(args[0]) is type(stands_in_for)
        return args[0] if is_decorating else Harmless()

    def check(self, question: object = "", *args: object, **kwargs: object) -> Harmless:
        """otter's `grader.check("q1")`, which marks the place where that question's tests are to run."""
        _checked_questions.append(str(question))
        return Harmless()

    def __getitem__(self, key: object) -> Harmless:
        return Harmless()

    def __iter__(self) -> Iterator[object]:
        return iter(())

    def __enter__(self) -> Harmless:
        return self

    def __exit__(self, *error: object) -> None:
        pass

    def __repr__(self) -> str:
        return "<not available while grading>"


class _Module(Harmless):
    """Stands for any of the packages, and for any module in one."""

    __all__ = _DISPLAY_NAMES.split()

    def __getattr__(self, name: str) -> Any:
        return _Module() if not name.startswith("_") else super().__getattr__(name)

    @property
    def display(self) -> Harmless:
        """Both the module `IPython.display`, and the function in it."""
        return _Display()

    def get_ipython(self) -> object:
        return vars(builtins).get("get_ipython", Harmless)()


class _Display(_Module):
    def __call__(self, *args: object, **kwargs: object) -> None:
        if display := vars(builtins).get("display"):
            display(*args, **kwargs)


def stands_in_for(name: str) -> bool:
    """Whether this dotted name is one of the packages, or lies in one."""
    return any(f"{name}.".startswith(f"{package}.") for package in _PACKAGES)


def module() -> Any:
    return _Module()


def take_checked_questions() -> list[str]:
    questions = _checked_questions[:]
    _checked_questions.clear()
    return questions
