"""`make bench`: grades generated classes in several ways, and prints medians and ratios from this one run.

Name benchmarks as arguments to run only those.
"""

import importlib.util
import json
import platform
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import classes
import notebooks
import records
from timing import (
    CORES,
    bare_gcc,
    floor,
    footprint,
    grade_command,
    gradebook_footprint,
    median,
    medians,
    pytest_each,
    scriptmark,
    sealmark,
)


def row(work: str, ours: float, other: str, theirs: float) -> None:
    """Prints sealmark's seconds for some work beside those of another way to do it."""
    ratio = f"{ours / theirs:.2f} x" if ours * 2 > theirs else f"{theirs / ours:.1f} x faster"
    print(f"{work:<38} {ours:8.3f} s   {other:<24} {theirs:8.3f} s   {ratio}", flush=True)


def large(folder: Path) -> None:
    classes.running_max(folder, students=2000, case_count=5)
    ours, bare = medians(3, sealmark(folder), floor(folder))
    row("2,000 students x 5 cases", ours, "a bare fork per case", bare)


def small(folder: Path) -> None:
    classes.running_max(folder, students=24, case_count=3)
    ours, bare = medians(15, sealmark(folder), floor(folder))
    row("24 students x 3 cases", ours, "a bare fork per case", bare)


def others(folder: Path) -> None:
    classes.running_max(folder, students=100, case_count=6)
    work = "100 students x 6 cases"
    ours = median(3, sealmark(folder))
    row(work, ours, "one pytest a student", median(1, pytest_each(folder)))
    if shutil.which("scriptmark"):
        row(work, ours, "ScriptMark", median(1, scriptmark(folder)))
    else:
        print("ScriptMark is not installed: cargo install scriptmark --version 0.2.0")


def suite(folder: Path) -> None:
    classes.running_max(folder, students=100, case_count=10, suite=True)
    ours, plain = medians(3, sealmark(folder), pytest_each(folder))
    row("100 students x 10 pytest tests", ours, "one pytest a student", plain)


def failing(folder: Path) -> None:
    classes.quarter_failing(folder, students=100)
    ours, plain = medians(3, sealmark(folder, grades={70, 80}), pytest_each(folder, status=1))
    row("the same, and a quarter fail", ours, "one pytest a student", plain)


def calls(folder: Path) -> None:
    classes.many_calls(folder, call_count=100_000)
    ours, plain = medians(3, sealmark(folder), pytest_each(folder))
    row("100,000 calls on a student's object", ours, "pytest", plain)


def loops(folder: Path) -> None:
    classes.endless_loops(folder / "auto", students=250, timeout='"auto"')
    classes.endless_loops(folder / "default", students=250, timeout="10")
    auto, default = medians(1, *(sealmark(folder / kind, grades={0, 100}) for kind in ("auto", "default")))
    row('250 students, 1 endless, "auto"', auto, "timeout = 10", default)


def pandas(folder: Path) -> None:
    classes.running_max(folder, students=100, case_count=5, pandas=True)
    ours = median(3, sealmark(folder))
    row("100 students x 5 cases with pandas", ours, "--cold", median(1, sealmark(folder, "--cold")))


def otter(folder: Path) -> None:
    if not importlib.util.find_spec("otter"):
        print("otter is not installed: pip install otter-grader ipykernel")
        return
    students = 50
    notebooks.write_class(folder, students)
    ours, one = medians(3, sealmark(folder), lambda: notebooks.otter_run(folder, "s0"))
    row("50 pandas notebooks x 10 otter tests", ours, "50 x one `otter run`", students * one)


def million(folder: Path) -> None:
    case_count = 10
    length = 1_000_000
    classes.counting(folder / "many", length, case_count)
    classes.counting(folder / "one", 1, case_count)

    def json_round_trip() -> None:
        json.loads(json.dumps(list(range(length))))

    many, one, plain = medians(5, sealmark(folder / "many", "-j1"), sealmark(folder / "one", "-j1"), json_round_trip)
    row("returning a million integers", (many - one) / case_count, "a JSON round trip", plain)


def c(folder: Path) -> None:
    classes.c_programs(folder, students=500, case_count=4)
    ours, bare = medians(3, sealmark(folder), bare_gcc(folder))
    row("500 students x 4 cases in C", ours, "bare gcc and a run", bare)


def scaling(folder: Path) -> None:
    classes.running_max(folder / "few", students=1000, case_count=3)
    few = footprint(folder / "few")
    classes.running_max(folder / "many", students=10_000, case_count=3)
    many = footprint(folder / "many")
    row("10,000 students x 3 cases", many.seconds, "1,000 students", few.seconds)
    for stage, peak_kib in sorted(many.peak_kib.items()):
        print(f"  {stage:<36} {peak_kib / 1024:6.1f} MiB   {'':<24} {few.peak_kib.get(stage, 0) / 1024:6.1f} MiB")


def gradebook(folder: Path) -> None:
    classes.running_max(folder / "right", students=20, case_count=3)
    classes.noisy(folder / "noisy", case_count=10)
    for kind, case_count, sizes in (("right", 3, (10_000, 100_000)), ("noisy", 10, (1000, 10_000))):
        subprocess.run(grade_command(folder / kind), capture_output=True, check=True)
        for students in sizes:
            results = folder / "enlarged"
            records.enlarge(folder / kind / "results/record.jsonl", students, results / "record.jsonl")
            seconds, peak_kib = gradebook_footprint(results)
            record, report = ((results / name).stat().st_size / 1e6 for name in ("record.jsonl", "report.html"))
            work = f"{students:,} {kind} students x {case_count} cases"
            sizes_text = f"record {record:6.1f} MB   report {report:5.1f} MB"
            print(f"{work:<38} {seconds:8.3f} s   {peak_kib / 1024:6.1f} MiB   {sizes_text}", flush=True)
            shutil.rmtree(results)


def main() -> None:
    every = (large, small, others, suite, failing, calls, loops, pandas, otter, million, c, scaling, gradebook)
    benchmarks = {run.__name__: run for run in every}
    chosen = sys.argv[1:] if len(sys.argv) > 1 else list(benchmarks)
    if unknown := set(chosen) - benchmarks.keys():
        sys.exit(f"there is no benchmark {unknown.pop()}: choose from {', '.join(benchmarks)}")
    print(f"{CORES} cores, Linux {platform.release()}, CPython {platform.python_version()}")
    for name in chosen:
        with tempfile.TemporaryDirectory(prefix="bench-") as folder:
            benchmarks[name](Path(folder))


if __name__ == "__main__":
    main()
