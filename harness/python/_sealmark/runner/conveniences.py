"""The built-ins that `site` adds. It is not run: it would make every fork slower, and its `exit` would close stdin."""

from __future__ import annotations

import builtins

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn


def install() -> None:
    vars(builtins).update(exit=_exit, quit=_exit, help=_help)
    vars(builtins).update({name: _Notice(name) for name in ("copyright", "credits", "license")})


def _exit(code: object = None) -> NoReturn:
    raise SystemExit(code)


def _help(*topics: object) -> None:
    __import__("pydoc").help(*topics)


class _Notice:
    """Gives way to the real one on first use."""

    def __init__(self, name: str) -> None:
        self._name = name

    def _real(self) -> Any:
        __import__("site").setcopyright()
        return getattr(builtins, self._name)

    def __repr__(self) -> str:
        return repr(self._real())

    def __call__(self) -> None:
        self._real()()
