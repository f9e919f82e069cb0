"""Writes a Gradescope autograder: its two scripts, all the tests, and sealmark's executables."""

from __future__ import annotations

import os
import platform
import re
import shlex
import stat
import zipfile
from collections.abc import Iterator
from pathlib import Path

from . import libraries
from .request import Refusal, Request, say, short_list

_TEMPLATES = Path(__file__).parent / "templates"
_OWN_SCRIPTS = ("setup.sh", "run_autograder")
# Students' work, and what earlier commands wrote, are no part of the tests.
_NOT_TESTS = ("submissions", "submitted", "__pycache__")
_MARKS_OF_OTHER_FOLDERS = ("pyvenv.cfg", "record.jsonl", "check.pyz")
_GLIBC_OF_UBUNTU_22 = 35
_COMPILERS = {
    ".c": "build-essential",
    ".cpp": "build-essential",
    ".cc": "build-essential",
    ".cxx": "build-essential",
    ".java": "default-jdk-headless",
}


def write(request: Request) -> None:
    output = request.output
    if output.exists() and not _is_autograder(output):
        raise Refusal(f"{output} is already there, and sealmark did not write it: choose another name with -o")
    request.require_output_apart()
    requirements = libraries.requirements(request)
    tests = f"course/{request.bundle.name}"
    chosen = tests if request.tests.is_dir() else f"{tests}/{request.tests.resolve().name}"
    endings = {os.path.splitext(path)[1] for item in request.items for path in item["files"]}
    packages = sorted({_COMPILERS[ending] for ending in endings if ending in _COMPILERS})
    settings = {"tests": chosen, "timeout": f"{request.timeout:g}", "packages": " ".join(packages)}
    files = list(_files_of_tests(request))

    output.parent.mkdir(parents=True, exist_ok=True)
    unfinished = output.with_name(f".{output.name}.{os.getpid()}")
    try:
        with zipfile.ZipFile(
            unfinished, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False
        ) as archive:
            for name in _OWN_SCRIPTS:
                _add(archive, name, (_TEMPLATES / name).read_text(encoding="utf-8"), 0o755)
            _add(archive, "finish_results.py", (_TEMPLATES / "finish_results.py").read_text(encoding="utf-8"))
            _add(archive, "settings.sh", "".join(f"{key}={shlex.quote(value)}\n" for key, value in settings.items()))
            _add(archive, "requirements.txt", requirements)
            _add(archive, "course/assignment.toml", request.policy or "")
            for path in files:
                archive.write(request.bundle / path, f"{tests}/{path}")
            for executable in request.executables:
                archive.write(executable, f"bin/{executable.name}")
        unfinished.replace(output)
    finally:
        unfinished.unlink(missing_ok=True)

    if platform.machine() != "x86_64":
        say(f"warning: these executables are for {platform.machine()}, and Gradescope's machines are x86-64")
    if (glibc := max(map(_glibc_needed_by, request.executables))) > _GLIBC_OF_UBUNTU_22:
        say(f"warning: these executables need glibc 2.{glibc}, so choose a base image that is newer than Ubuntu 22.04")
    if re.search(r"^\[late\]", request.policy or "", re.MULTILINE):
        say("warning: `[late]` in assignment.toml has no effect there. Use Gradescope's own late policy")
    if "setup.sh" in files:
        say("warning: the setup.sh among your tests is not run. Put its Python packages in requirements.txt")
    installs = [*requirements.split(), *packages]
    say(f"Wrote {output}. Upload it under Configure Autograder. It installs {short_list(installs) or 'nothing'}.")


def _glibc_needed_by(executable: Path) -> int:
    """The minor version. An executable names those that it needs near its start."""
    with open(executable, "rb") as file:
        return max(map(int, re.findall(rb"\0GLIBC_2\.(\d+)", file.read(1 << 20))), default=0)


def _is_autograder(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            return "finish_results.py" in archive.namelist()
    except (OSError, zipfile.BadZipFile):
        return False


def _add(archive: zipfile.ZipFile, name: str, text: str, mode: int = 0o644) -> None:
    entry = zipfile.ZipInfo(name)
    entry.external_attr = (stat.S_IFREG | mode) << 16
    archive.writestr(entry, text, zipfile.ZIP_DEFLATED)


def _files_of_tests(request: Request) -> Iterator[str]:
    """Which of a course's files are whose is worked out for each submission, so all of them go along."""
    files = {path for item in request.items for path in item.get("teacher_files", ())}
    for folder, inner, names in () if request.is_in_zip else os.walk(request.bundle):
        inner[:] = [name for name in inner if _may_hold_tests(Path(folder, name))]
        paths = [Path(folder, name) for name in names]
        files |= {path.relative_to(request.bundle).as_posix() for path in paths if _may_be_needed(path)}
    yield from sorted(files - {"assignment.toml"})


def _may_hold_tests(folder: Path) -> bool:
    is_other = any((folder / name).exists() for name in _MARKS_OF_OTHER_FOLDERS)
    return not (folder.name.startswith(".") or folder.name in _NOT_TESTS or is_other)


def _may_be_needed(path: Path) -> bool:
    """A hidden file may hold a password. One that only keeps a folder in Git is empty."""
    return path.is_file() and not (path.name.startswith(".") and path.stat().st_size)
