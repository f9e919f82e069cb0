"""The student's files for one item, and their lines for tracebacks."""

from __future__ import annotations

import contextlib
import os
import re
from collections.abc import Iterator, Sequence
from importlib.util import decode_source
from pathlib import Path
from typing import NamedTuple

from ..judge.failure import StackEntry
from ..judge.show import cut
from . import magics, notebook
from .result import TraceLine

# check.pyz may lie in a folder of downloads, and every unit gets a copy of what is around it.
_MAX_FILES = 1000
_MAX_BYTES = 32 << 20
_MAX_SOURCE_BYTES = 64 << 20
_NEVER_COPIED = ("__pycache__", "node_modules", "check.pyz")
_MAX_TRACE_LINES = 12
_LINE_CHARS = 200


class Unusable(Exception):
    """A graded file is missing, or cannot be read. The message is for the student."""


class Source(NamedTuple):
    text: str
    cells: dict[int, int]
    """As in `notebook.Code`. A plain file has none."""
    shown_name: str


class Submission:
    def __init__(self, folder: Path, graded: Sequence[str]) -> None:
        self.files: dict[str, bytes] = {}
        """By their paths in a unit's folder."""
        self.sources: dict[str, Source] = {}
        self.notes: list[str] = []
        project = _project_in(folder, graded[0])
        self.home = "" if project == folder else f"{project.relative_to(folder).as_posix()}/"
        """Where the files lie a second time, as the student has arranged them."""
        self.graded = [_as_package(project, name) for name in graded]
        for name in self.graded:
            path = _find(project, name)
            self._add_source(name, path)
            if path.stem != Path(name).stem:
                self.notes.append(f"there is no {name}, so {path.name} was checked in its place")
        self._add_others(project)
        if self.home:
            self._add_others(folder)

    def _add_others(self, folder: Path) -> None:
        room = _MAX_BYTES
        for path in _files_in(folder):
            name = path.relative_to(folder).as_posix()
            # Another file that cannot be read matters only if the code uses it, and then the code says so.
            with contextlib.suppress(OSError, Unusable):
                if name in self.files or path.stat().st_size > room:
                    continue
                room -= path.stat().st_size
                if name.endswith(".py"):
                    self._add_source(name, path)
                else:
                    self.files[name] = path.read_bytes()

    def _add_source(self, name: str, path: Path) -> None:
        try:
            if path.stat().st_size > _MAX_SOURCE_BYTES:
                raise ValueError(f"it is larger than {_MAX_SOURCE_BYTES >> 20} MiB")
            source = _read_source(name, path)
        except (UnicodeError, SyntaxError):
            raise Unusable(f"{path.name} cannot be read: save it with the encoding UTF-8") from None
        except (OSError, ValueError) as error:
            raise Unusable(f"{path.name} cannot be read: {error}") from None
        self.sources[name] = source
        self.files[name] = source.text.encode(errors="replace")

    def texts(self) -> dict[str, str]:
        return {name: source.text for name, source in self.sources.items()}

    def line(self, path: str, number: int) -> TraceLine | None:
        """None if the student wrote no such line."""
        source = self.sources.get(path)
        lines = source.text.split("\n") if source else []
        if not source or not 0 < number <= len(lines):
            return None
        place = f"{source.shown_name}, line {number}"
        if start := max((start for start in source.cells if start <= number), default=0):
            place = f"{source.shown_name}, cell {source.cells[start]}, line {number - start + 1}"
        return TraceLine(place, cut(lines[number - 1].strip(), _LINE_CHARS))

    def trace(self, stack: Sequence[StackEntry]) -> list[TraceLine]:
        """The innermost of the student's own lines in a stack, outermost first."""
        trace = []
        for path, number, function, repeats in stack:
            if line := self.line(path, number):
                trace.append(line._replace(function="" if function == "<module>" else function, repeats=repeats))
        return trace[-_MAX_TRACE_LINES:]

    def name_notebooks(self, message: str) -> str:
        """Puts each notebook's own name in place of the one under which its code runs."""
        for name, source in self.sources.items():
            if source.shown_name != name:
                parts = re.split(rf"(?<![\w/-]){re.escape(name)}(?![\w/-])", message)
                message = source.shown_name.join(parts)
        return message


def place_of(trace: Sequence[TraceLine]) -> str:
    """Words to put after a message, such as ` (lab.py, line 3)`."""
    return f" ({trace[-1].place})" if trace else ""


def _project_in(folder: Path, name: str) -> Path:
    """The student's files may all lie in a folder inside this one."""
    inner = [path for path in _files_in(folder) if path.as_posix().endswith(f"/{name}")]
    if (folder / name).exists() or len(inner) != 1:
        return folder
    return inner[0].parents[name.count("/")]


def _as_package(folder: Path, name: str) -> str:
    """A test that imports `shop` takes the package `shop/` too."""
    package = folder / name.removesuffix(".py")
    inside = [] if (folder / name).exists() else sorted(package.glob("*.py"))
    return inside[0].relative_to(folder).as_posix() if inside else name


def _find(folder: Path, name: str) -> Path:
    """The file of that name, a notebook for it, or else the only one with a name such as `Lab (2).py`."""
    wanted = folder / name
    endings = (".py", ".ipynb") if wanted.suffix in (".py", ".ipynb") else (wanted.suffix,)
    for path in (wanted, *map(wanted.with_suffix, endings)):
        if path.is_file():
            return path
    copy = re.compile(rf"{re.escape(wanted.stem)}( ?\(\d+\)|[ _-]+(copy|\d+))*", re.IGNORECASE)
    nearby = {*wanted.parent.glob("*"), *folder.glob("*")}
    copies = [path for path in nearby if path.suffix in endings and copy.fullmatch(path.stem)]
    if len(copies) == 1:
        return copies[0]
    raise Unusable(f"there is no {name} in {folder}")


def _read_source(name: str, path: Path) -> Source:
    content = path.read_bytes()
    if not name.endswith((".py", ".ipynb")):
        return Source(content.decode("utf-8-sig", "replace").replace("\r\n", "\n"), {}, name)
    text = decode_source(content)
    if path.suffix == ".ipynb":
        return Source(*notebook.read(text, os.path.basename(name), path.name), path.name)
    return Source(magics.script_without_magics(text), {}, name)


def _files_in(folder: Path) -> Iterator[Path]:
    """The nearest first, without hidden files and virtual environments."""
    folders = [folder]
    count = 0
    for current in folders:
        with contextlib.suppress(OSError):
            for path in sorted(current.iterdir(), key=lambda path: (path.suffix != ".py", path.name)):
                count += 1
                if count > _MAX_FILES:
                    return
                if path.name.startswith(".") or path.name in _NEVER_COPIED:
                    continue
                if path.is_file():
                    yield path
                elif path.is_dir() and not path.is_symlink() and not (path / "pyvenv.cfg").exists():
                    folders.append(path)
