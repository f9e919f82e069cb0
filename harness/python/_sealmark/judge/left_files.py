"""Reads the files that the student's code left in the unit's folder."""

from __future__ import annotations

import os
import stat

from .failure import Failure

_MAX_BYTES = 64 << 20


def read_text(folder: str, path: str) -> str:
    """No link is followed, and nothing but a plain file is read."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        for part in path.split("/"):
            inner = os.open(part, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=descriptor)
            os.close(descriptor)
            descriptor = inner
        if not stat.S_ISREG(os.fstat(descriptor).st_mode):
            raise _wrong(f"{path} is not a plain file")
        with open(descriptor, "rb", closefd=False) as file:
            data = file.read(_MAX_BYTES + 1)
    except FileNotFoundError:
        raise _wrong(f"expected a file called {path}, but none was written") from None
    except OSError:
        raise _wrong(f"{path} is not a plain file that can be read") from None
    finally:
        os.close(descriptor)
    if len(data) > _MAX_BYTES:
        raise _wrong(f"{path} is larger than {_MAX_BYTES >> 20} MiB")
    return data.decode(errors="backslashreplace").replace("\r\n", "\n")


def _wrong(message: str) -> Failure:
    return Failure("said_no", "student_call", message)
