"""Finds a data file by a path that works on Windows or macOS: with another letter case, or with backslashes.

A path that exists as it is written always means that file.
"""

from __future__ import annotations

import builtins
import io
import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_list_folder = os.listdir
_is_accessible = os.access


class _Loose:
    """A function whose first argument is a path. Like the built-in that it wraps, it never becomes a method."""

    def __init__(self, function: Callable[..., Any], folder: str) -> None:
        self.__wrapped__ = function
        self.__name__ = self.__qualname__ = function.__name__
        self._folder = folder

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if args and isinstance(args[0], str | os.PathLike) and kwargs.get("dir_fd") is None:
            args = (_resolve(args[0], self._folder), *args[1:])
        return self.__wrapped__(*args, **kwargs)


def install(folder: str) -> None:
    """`folder` is the unit's."""
    if os.name == "nt":
        return
    vars(io)["open"] = vars(builtins)["open"] = _Loose(io.open, folder)
    for name in ("stat", "listdir", "scandir", "chdir"):
        function = getattr(os, name)
        vars(os)[name] = _Loose(function, folder)
        # Libraries such as `shutil` look a function up in these sets to learn which options it takes.
        for functions in (os.supports_fd, os.supports_dir_fd, os.supports_follow_symlinks):
            if function in functions:
                functions.add(vars(os)[name])


def _resolve(path: Any, folder: str) -> Any:
    """The path as the files really spell it, or as it was given if that changes nothing."""
    text = os.fspath(path)
    if not isinstance(text, str) or "\0" in text or _is_accessible(text, os.F_OK):
        return path
    if text.startswith("/") and not text.startswith(folder):
        return path
    start = folder if text.startswith(folder) else ""
    *parents, name = text.removeprefix(start).replace("\\", "/").split("/")
    found = start
    for parent in parents:
        found += _spelling(found, parent) + "/"
    if not _is_accessible(found or ".", os.F_OK):
        return path
    found += _spelling(found, name)
    return path if found == text else found


def _spelling(folder: str, name: str) -> str:
    """The one entry of the folder that differs from `name` in letter case at most, or else `name`."""
    try:
        entries = [entry for entry in _list_folder(folder or ".") if entry.casefold() == name.casefold()]
    except OSError:
        return name
    return entries[0] if len(entries) == 1 else name
