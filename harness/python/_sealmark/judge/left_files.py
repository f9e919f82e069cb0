"""Reads the files that the student's code left in the unit's folder."""

from __future__ import annotations

import os
import stat

from .failure import Failure

_MAX_BYTES = 64 << 20
# Windows has neither, and there only students check their own work.
_PLAIN_FILES_ONLY = getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_NONBLOCK", 0)


def read_text(folder: str, path: str) -> str:
    """No link is followed, and nothing but a plain file is read."""
    try:
        with open(_open_inside(folder, path), "rb") as file:
            data = file.read(_MAX_BYTES + 1)
    except FileNotFoundError:
        raise _wrong(f"expected a file called {path}, but none was written") from None
    except OSError:
        raise _wrong(f"{path} is not a plain file that can be read") from None
    if len(data) > _MAX_BYTES:
        raise _wrong(f"{path} is larger than {_MAX_BYTES >> 20} MiB")
    return data.decode(errors="backslashreplace").replace("\r\n", "\n")


def _open_inside(folder: str, path: str) -> int:
    if not _PLAIN_FILES_ONLY:
        return os.open(f"{folder}/{path}", os.O_RDONLY)
    descriptor = os.open(folder, os.O_RDONLY)
    for part in path.split("/"):
        outer = descriptor
        try:
            descriptor = os.open(part, os.O_RDONLY | _PLAIN_FILES_ONLY, dir_fd=outer)
        finally:
            os.close(outer)
    if not stat.S_ISREG(os.fstat(descriptor).st_mode):
        os.close(descriptor)
        raise _wrong(f"{path} is not a plain file")
    return descriptor


def _wrong(message: str) -> Failure:
    return Failure("said_no", "student_call", message)
