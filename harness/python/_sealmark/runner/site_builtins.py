"""Provides the built-ins that the `site` module adds to plain Python: `exit`, `quit`, `help` and the notices.

`site` itself is not run: it would make every fork slower, and its `exit` would close stdin.
"""

from __future__ import annotations

import builtins

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import NoReturn


def install() -> None:
    vars(builtins).update(exit=_exit, quit=_exit, help=_help)
    for name in ("copyright", "credits", "license"):
        setattr(builtins, name, _LazyNotice(name))


def _exit(code: object = None) -> NoReturn:
    raise SystemExit(code)


def _help(*topics: object) -> None:
    __import__("pydoc").help(*topics)


class _LazyNotice:
    """Stands for `copyright`, `credits` or `license`, and has `site` replace it with the real one on first use."""

    def __init__(self, name: str) -> None:
        self._name = name

    def _load(self) -> Callable[[], None]:
        __import__("site").setcopyright()
        notice: Callable[[], None] = getattr(builtins, self._name)
        return notice

    def __repr__(self) -> str:
        return repr(self._load())

    def __call__(self) -> None:
        notice = self._load()
        notice()
