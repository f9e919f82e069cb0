"""Builds a submission in C, C++, Java or by a spec's own command, and finds how to start it.

`harness/src/job/built/` does this in real grading, where it also forgives files that have the wrong name.
"""

from __future__ import annotations

import os
import re
import shutil
import subprocess
from pathlib import Path

from ..judge.failure import Failure
from ..judge.show import cut
from .job import Job
from .process import as_printed
from .result import TEXT_CHARS

_BUILD_WALL_SECONDS = 120
_C_COMPILERS = ("gcc", "cc", "clang")
_CPP_COMPILERS = ("g++", "c++", "clang++")
_CPP_ENDINGS = (".cpp", ".cc", ".cxx", ".c++")
_STALE_ENDINGS = (".o", ".class", ".exe")
_MAKEFILES = ("GNUmakefile", "makefile", "Makefile")
_PROGRAM_ENDING = ".exe" if os.name == "nt" else ""
_COMMAND_NOT_FOUND = (127, 9009)
_INCLUDE = re.compile(r'^\s*#\s*include\s*"([^"]+)"', re.MULTILINE)
_MAIN = re.compile(r"\bmain\s*\([^)]*\)[^;{]*\{")
_JAVA_PACKAGE = re.compile(r"^\s*package\s+([\w.]+)\s*;", re.MULTILINE)


class BuildFailure(Failure):
    def __init__(self, file: str, said: str) -> None:
        first_error = next((line for line in said.splitlines() if "error" in line or "undefined" in line), "")
        super().__init__("syntax_error", "submission", f"{file} does not compile: {cut(first_error, 300)}".rstrip(": "))
        self.said = cut(said, TEXT_CHARS)


def build(job: Job, folder: Path) -> list[str]:
    """Builds in this folder, and returns the command that starts the program there."""
    commands = job.item["commands"]
    name = Path(job.graded_file).stem
    stale_names = [name, "a.out"]
    if any(path in job.part["given"] for path in _MAKEFILES):
        # Where names ignore case, `makefile` is the teacher's `Makefile` itself.
        stale_names += [path for path in _MAKEFILES if not _is_given(job, folder, path)]
    for path in job.submission.files.keys() - job.part["given"]:
        if path.endswith(_STALE_ENDINGS) or path in stale_names:
            (folder / path).unlink(missing_ok=True)
    before = set(folder.rglob("*"))
    sources = [*job.part["given"], *job.item["files"]]
    if "build" in commands:
        _run(job, commands["build"], folder)
    elif job.graded_file.endswith(".java"):
        java_files = [path for path in sources if path.endswith(".java")]
        _run(job, [_find_tool("javac"), "-encoding", "UTF-8", "-d", ".", "-cp", _class_path(job), *java_files], folder)
    elif any(path.endswith((".c", *_CPP_ENDINGS)) for path in job.item["files"]):
        _run(job, _c_command(job, folder, name), folder)

    if words := commands.get("run"):
        return [words[0] if "/" in words[0] else _find_tool(words[0]), *words[1:]]
    if job.graded_file.endswith(".java"):
        return [_find_tool("java"), "-Xss8m", "-cp", _class_path(job), _main_class(job, folder, sources)]
    made = [path for path in set(folder.rglob("*")) - before if _is_program(path)]
    if not made:
        raise Failure("mistake", "submission", "the build made no program")
    program = min(made, key=lambda path: (path.stem != name, path))
    return [f"./{program.relative_to(folder).as_posix()}"]


def _is_given(job: Job, folder: Path, path: str) -> bool:
    given = [folder / name for name in _MAKEFILES if name in job.part["given"]]
    return (folder / path).exists() and any(map((folder / path).samefile, given))


def _is_program(path: Path) -> bool:
    is_runnable = path.suffix == _PROGRAM_ENDING if _PROGRAM_ENDING else os.access(path, os.X_OK)
    return path.is_file() and is_runnable


def _find_tool(*names: str) -> str:
    for name in names:
        if path := shutil.which(name):
            return path
    raise Failure("mistake", "submission", f"{names[0]} was not found: install it, and check again")


def _run(job: Job, command: str | list[str], folder: Path) -> None:
    """A text is a line for the shell."""
    try:
        done = subprocess.run(
            command,
            shell=isinstance(command, str),
            cwd=folder,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            timeout=_BUILD_WALL_SECONDS,
        )
    except subprocess.TimeoutExpired:
        raise Failure("timeout", "submission", f"building {job.graded_file} took too long") from None
    said = as_printed(done.stdout).decode(errors="replace")
    if done.returncode in _COMMAND_NOT_FOUND:
        raise Failure("mistake", "submission", f"the build needs a program that is not installed: {cut(said, 300)}")
    if done.returncode:
        raise BuildFailure(job.graded_file, said)


def _text(path: Path) -> str:
    return path.read_text(encoding="utf-8", errors="replace") if path.is_file() else ""


def _c_command(job: Job, folder: Path, name: str) -> list[str]:
    """The teacher's sources, the graded files, and each `list.c` whose `list.h` they include."""
    is_cpp = any(path.endswith(_CPP_ENDINGS) for path in job.item["files"])
    endings = (".c", *_CPP_ENDINGS) if is_cpp else (".c",)
    sources = [path for path in dict.fromkeys([*job.part["given"], *job.item["files"]]) if path.endswith(endings)]
    reached = list(sources)
    included = set()
    # The list grows during this loop.
    for path in reached:
        for header in _INCLUDE.findall(_text(folder / path)):
            header = (Path(path).parent / header).as_posix()
            included.add(header)
            modules = [os.path.splitext(header)[0] + ending for ending in endings]
            modules = [each for each in modules if (folder / each).is_file() and not _MAIN.search(_text(folder / each))]
            sources += [each for each in modules if each not in sources]
            reached += [each for each in (header, *modules) if each not in reached]
    sources = [path for path in sources if path not in included]
    headers = {os.path.dirname(path) or "." for path in job.part["given"] if path.endswith((".h", ".hpp"))}
    options = [f"-I{path}" for path in sorted(headers)]
    if sum(bool(_MAIN.search(_text(folder / path))) for path in sources) > 1:
        options.append("-Wl,--allow-multiple-definition")
    compiler = _find_tool(*(_CPP_COMPILERS if is_cpp else _C_COMPILERS))
    return [compiler, "-o", name + _PROGRAM_ENDING, *options, *sources, "-lm"]


def _class_path(job: Job) -> str:
    return os.pathsep.join([".", *(path for path in job.part["given"] if path.endswith(".jar"))])


def _main_class(job: Job, folder: Path, sources: list[str]) -> str:
    for path in sources:
        text = _text(folder / path) if path.endswith(".java") else ""
        if _MAIN.search(text):
            return ".".join([*_JAVA_PACKAGE.findall(text)[:1], Path(path).stem])
    message = f"{job.graded_file} has no method `public static void main(String[] args)`"
    raise Failure("undefined", "submission", message)
