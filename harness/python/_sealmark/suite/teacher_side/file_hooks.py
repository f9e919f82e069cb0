"""Sends Python's own file functions through a `Course`, so that a test finds the teacher's files in the unit's folder.

The hooks are installed before any library is imported, because many keep a reference of their own to these functions.
A library that opens files in C, other than `sqlite3`, sees only what really lies in the unit's folder.
"""

from __future__ import annotations

import builtins
import functools
import io
import os
import sys
from collections.abc import Callable, Iterator
from os import fsdecode, fspath
from stat import S_ISDIR, S_ISREG
from typing import Any

from ...rpc.proxies import is_proxy
from ...wire.layout import BUILTINS
from .course import Course
from .places import exists

__builtins__ = BUILTINS

Redirect = Callable[..., Any]
"""Takes the course, the real function, the path as text, and the other arguments. It makes the call."""

_WRITING_FLAGS = os.O_WRONLY | os.O_RDWR | os.O_CREAT
_course: Course | None = None


def enter(course: Course) -> None:
    """From now on, this process's working folder is that course's."""
    global _course
    os.chdir(course.places.folder)
    _course = course
    os.environ["TMPDIR"] = course.places.folder
    if tempfile := sys.modules.get("tempfile"):
        vars(tempfile)["tempdir"] = course.places.folder
    course.make_empty_folders()


class _Hook:
    """Stands for a built-in function whose first argument is a path. Like that, it does not become a method."""

    def __init__(self, real: Callable[..., Any], redirect: Redirect, keyword: str = "path") -> None:
        functools.update_wrapper(self, real)
        self._real = real
        self._redirect = redirect
        self._keyword = keyword

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        if _course is None or any(kwargs.get(name) is not None for name in ("dir_fd", "src_dir_fd", "dst_dir_fd")):
            return self._real(*args, **kwargs)
        if not args and self._keyword in kwargs:
            args = (kwargs.pop(self._keyword),)
        path = args[0] if args else "."
        if isinstance(path, os.PathLike):
            path = fspath(path)
        if not isinstance(path, str) or not path or "\0" in path:
            return self._real(*args, **kwargs)
        # A student's subclass of `str` would be asked about each step.
        return self._redirect(_course, self._real, str.__str__(path) if is_proxy(path) else path, *args[1:], **kwargs)

    def __repr__(self) -> str:
        return repr(self._real)


def _open(course: Course, real: Any, path: str, mode: str = "r", *args: Any, **kwargs: Any) -> Any:
    if set(mode).isdisjoint("wax+"):
        return real(course.to_read(path), mode, *args, **kwargs)
    return real(course.to_write(path, keeps_content="w" not in mode), mode, *args, **kwargs)


def _open_descriptor(course: Course, real: Any, path: str, flags: int, *args: Any, **kwargs: Any) -> Any:
    if flags & _WRITING_FLAGS:
        return real(course.to_write(path, keeps_content=not flags & os.O_TRUNC), flags, *args, **kwargs)
    return real(course.to_read(path), flags, *args, **kwargs)


def _read(course: Course, real: Any, path: str, *args: Any, **kwargs: Any) -> Any:
    return real(course.to_read(path), *args, **kwargs)


def _look_at(course: Course, real: Any, path: str, *args: Any, **kwargs: Any) -> Any:
    return real(course.locate(path), *args, **kwargs)


def _change(course: Course, real: Any, path: str, *args: Any, **kwargs: Any) -> Any:
    return real(course.to_write(path, keeps_content=True), *args, **kwargs)


def _remove(course: Course, real: Any, path: str, **kwargs: Any) -> Any:
    return real(course.to_remove(path), **kwargs)


def _rename(course: Course, real: Any, path: str, dst: Any, **kwargs: Any) -> Any:
    source = course.to_write(path, keeps_content=True)
    return real(source, course.to_write(fsdecode(dst), keeps_content=False), **kwargs)


def _enter(course: Course, real: Any, path: str) -> Any:
    return real(course.to_enter(path))


def _list(course: Course, real: Any, path: str) -> Any:
    names = course.names(path)
    return real(course.locate(path)) if names is None else names


def _scan(course: Course, real: Any, path: str) -> Any:
    names = course.names(path)
    if names is None:
        place = course.locate(path)
        if place == path:
            return real(path)
        names = os.listdir(place)
    return _Entries(_Entry(path, name) for name in names)


def _connect(course: Course, real: Any, path: str, *args: Any, **kwargs: Any) -> Any:
    """SQLite opens its file in C, and makes one where there is none."""
    place = course.locate(path)
    return real(place if exists(place) else path, *args, **kwargs)


class _Entry:
    """An `os.DirEntry` of a folder whose files lie in two places."""

    def __init__(self, folder: str, name: str) -> None:
        self.name = name
        self.path = os.path.join(folder, name)

    def __fspath__(self) -> str:
        return self.path

    def stat(self, *, follow_symlinks: bool = True) -> os.stat_result:
        return os.stat(self.path)

    def inode(self) -> int:
        return self.stat().st_ino

    def is_dir(self, *, follow_symlinks: bool = True) -> bool:
        return S_ISDIR(self.stat().st_mode)

    def is_file(self, *, follow_symlinks: bool = True) -> bool:
        return S_ISREG(self.stat().st_mode)

    def is_symlink(self) -> bool:
        return False

    is_junction = is_symlink


class _Entries:
    """What `os.scandir` returns."""

    def __init__(self, entries: Iterator[_Entry]) -> None:
        self._entries = entries

    def __iter__(self) -> _Entries:
        return self

    def __next__(self) -> _Entry:
        return next(self._entries)

    def __enter__(self) -> _Entries:
        return self

    def __exit__(self, *_: object) -> None:
        pass

    def close(self) -> None:
        pass


_IN_OS: dict[str, Redirect] = {
    "open": _open_descriptor,
    "stat": _look_at,
    "lstat": _look_at,
    "access": _look_at,
    "listdir": _list,
    "scandir": _scan,
    "chdir": _enter,
    "mkdir": _change,
    "rmdir": _change,
    "remove": _remove,
    "unlink": _remove,
}


def install() -> None:
    for name, redirect in _IN_OS.items():
        setattr(os, name, _Hook(getattr(os, name), redirect))
    for name in ("rename", "replace"):
        setattr(os, name, _Hook(getattr(os, name), _rename, "src"))
    # Libraries look the function itself up in these sets.
    os.supports_follow_symlinks.update((os.stat, os.access))
    opener = _Hook(io.open, _open, "file")
    vars(builtins)["open"] = opener
    vars(io).update(open=opener, open_code=_Hook(io.open_code, _read))
    if tokenize := sys.modules.get("tokenize"):
        vars(tokenize)["_builtin_open"] = opener


def hook_sqlite(sqlite3: Any) -> None:
    if type(sqlite3.connect) is not _Hook:
        vars(sqlite3)["connect"] = _Hook(sqlite3.connect, _connect, "database")
