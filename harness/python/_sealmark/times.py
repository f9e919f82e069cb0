"""Lets `os.utime(path)` succeed in the sandbox, where a file's times cannot be changed.

The seccomp filter makes every other way of setting them succeed and do nothing. It has to refuse this one, which means
"now": `Path.touch` tries it first, and takes success to mean that the file exists. So `os.utime` is replaced by a
function that succeeds exactly when the file does exist.
"""

from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from _typeshed import FileDescriptorOrPath

_real_utime = os.utime


def utime(path: FileDescriptorOrPath, times: tuple[float, float] | None = None, **options: Any) -> None:
    try:
        _real_utime(path, times, **options)
    except PermissionError:
        # This raises `FileNotFoundError` where the real call would have.
        os.stat(path, **options)


def install() -> None:
    os.utime = utime
    # Libraries such as `shutil` look a function up in these sets to learn which options it takes.
    for functions in (os.supports_fd, os.supports_dir_fd, os.supports_follow_symlinks):
        functions.add(utime)
