"""One spelling of a path, for the code that also runs on a student's Windows machine."""

import os

_IS_WINDOWS = os.name == "nt"


def with_slashes(path: str) -> str:
    """`/Users/ada` for `C:\\Users\\ada`. Windows takes that to be on the working folder's drive."""
    if not _IS_WINDOWS:
        return path
    return os.path.splitdrive(path)[1].replace("\\", "/")
