"""Times ways of grading a class against each other."""

import contextlib
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Set
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).resolve().parent
SEALMARK = Path(os.environ.get("SEALMARK_BIN", HERE.parent.parent / "target/release")) / "sealmark"
CORES = len(os.sched_getaffinity(0))
# One way of grading a class: calling it does the whole work once.
Way = Callable[[], object]


def medians(rounds: int, *ways: Way) -> list[float]:
    """Each way's median seconds. They take turns, so that a change in the machine's load falls on all alike."""
    seconds: list[list[float]] = [[] for _ in ways]
    for _ in range(rounds):
        for way, taken in zip(ways, seconds, strict=True):
            started = time.perf_counter()
            way()
            taken.append(time.perf_counter() - started)
    return [statistics.median(taken) for taken in seconds]


def median(rounds: int, way: Way) -> float:
    """One way's median seconds."""
    return medians(rounds, way)[0]


def _run(*command: object, cwd: Path | None = None, status: int = 0) -> bytes:
    done = subprocess.run([str(word) for word in command], capture_output=True, cwd=cwd)
    if done.returncode != status:
        sys.exit(f"{command[0]} failed:\n{(done.stderr or done.stdout).decode(errors='replace')[-2000:]}")
    return done.stdout


def grade_command(folder: Path) -> list[str]:
    words = (SEALMARK, "grade", folder / "submissions", "-t", folder / "tests", "-o", folder / "results")
    return [*map(str, words), "--python", sys.executable]


def sealmark(folder: Path, *flags: str, grades: Set[int] = frozenset({100})) -> Way:
    """The whole of `sealmark grade`, reports included. A time counts only if the class got just `grades`."""

    def way() -> None:
        summary = json.loads(_run(*grade_command(folder), "--json", *flags))
        given = {student["grade"] for student in summary["students"]}
        if given != grades:
            sys.exit(f"{folder.name}: the grades were {given}, and not {set(grades)}")

    return way


def floor(folder: Path) -> Way:
    """A bare fork for each case: see floor.py."""
    return lambda: _run(sys.executable, "-S", HERE / "floor.py", folder)


def pytest_each(folder: Path, status: int = 0) -> Way:
    """One pytest process a student, on every core. Each must end with `status`."""

    def test_student(submission: Path) -> None:
        own = folder / "pytest" / submission.stem
        own.mkdir(parents=True, exist_ok=True)
        shutil.copy(submission, own / "lab.py")
        shutil.copy(folder / "test_lab.py", own)
        _run(sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", cwd=own, status=status)

    def way() -> None:
        with ThreadPoolExecutor(CORES) as pool:
            list(pool.map(test_student, (folder / "submissions").iterdir()))

    return way


def bare_gcc(folder: Path) -> Way:
    """gcc and then the program for each case, on every core, with no sandbox, limits or record."""
    cases = [(path, path.with_suffix(".out").read_bytes()) for path in (folder / "tests/data").glob("*.in")]

    def test_student(submission: Path) -> None:
        with tempfile.TemporaryDirectory() as own:
            _run("gcc", "-o", f"{own}/program", submission / "largest.c", "-lm")
            for path, expected in cases:
                with path.open("rb") as stdin:
                    if subprocess.run(f"{own}/program", stdin=stdin, stdout=subprocess.PIPE).stdout != expected:
                        sys.exit(f"{submission.name} failed {path.name}")

    def way() -> None:
        with ThreadPoolExecutor(CORES) as pool:
            list(pool.map(test_student, (folder / "submissions").iterdir()))

    return way


def scriptmark(folder: Path) -> Way:
    paths = (folder / "submissions", "-t", folder / "tests", "-o", folder / "scriptmark.json")
    return lambda: _run("scriptmark", "grade", *paths, "--python", sys.executable, cwd=folder)


class Footprint(NamedTuple):
    seconds: float
    # The most memory that each stage held, by its executable's name.
    peak_kib: dict[str, int]


def footprint(folder: Path) -> Footprint:
    """Grades the class once, and watches each stage's memory meanwhile."""
    peak_kib: dict[str, int] = {}
    started = time.perf_counter()
    with subprocess.Popen(grade_command(folder), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as run:
        while run.poll() is None:
            with contextlib.suppress(OSError, KeyError):  # A stage has just ended.
                for pid in _children(run.pid):
                    stage = Path(os.readlink(f"/proc/{pid}/exe")).name
                    peak_kib[stage] = _peak_kib(pid)
            time.sleep(0.02)
    if run.returncode:
        sys.exit(f"{folder.name}: sealmark failed")
    return Footprint(time.perf_counter() - started, peak_kib)


def gradebook_footprint(results: Path) -> tuple[float, int]:
    """The seconds and the most KiB that the gradebook takes to score a record on its stdin, and write its reports."""
    command = [str(SEALMARK.with_name("sealmark-gradebook")), "-o", str(results)]
    peak_kib = 0
    started = time.perf_counter()
    with (results / "record.jsonl").open() as record:
        run = subprocess.Popen(command, stdin=record, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    while run.poll() is None:
        with contextlib.suppress(OSError, KeyError):  # It has just ended.
            peak_kib = _peak_kib(run.pid)
        time.sleep(0.005)
    if run.returncode:
        sys.exit(f"{results}: the gradebook failed")
    return time.perf_counter() - started, peak_kib


def _children(pid: int) -> list[int]:
    threads = Path(f"/proc/{pid}/task").iterdir()
    return [int(child) for thread in threads for child in (thread / "children").read_text().split()]


def _peak_kib(pid: int) -> int:
    """Raises KeyError for a process that has ended and has no memory left."""
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    status = dict(line.split(":", 1) for line in lines)
    return int(status["VmHWM"].removesuffix("kB"))
