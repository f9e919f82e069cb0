"""The command `python check.pyz`."""

from __future__ import annotations

import argparse
import io
import json
import sys
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

from ..judge.failure import Failure
from . import calls, other_graders, report, suites
from .contents import INDEX, Contents, Part, PlanUnit, kind_of
from .job import Job
from .programs import Programs
from .report import PartResults
from .result import Result
from .submission import Submission, Unusable

_INTERRUPTED = 130


def main(runtime: str, beside: str) -> int:
    """`runtime` is where check.pyz has been unpacked, and `beside` the folder that it lies in."""
    contents: Contents = json.loads((Path(runtime) / INDEX).read_bytes())
    options = _parse_arguments([part["item"]["name"] for part in contents["parts"]], beside)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    checked = []
    try:
        for part in contents["parts"]:
            if not options.parts or part["item"]["name"] in options.parts:
                checked.append(check_part(Path(runtime), part, options.folder))
                if not options.json:
                    print(report.part_as_text(checked[-1]), flush=True)
    except KeyboardInterrupt:
        return _INTERRUPTED
    print(report.as_json(checked) if options.json else report.summary(checked))
    if options.summary:
        with options.summary as file:
            file.write(report.as_markdown(checked))
    return 1 if any(result.has_failed for each in checked for result in each.results) else 0


def _parse_arguments(names: list[str], beside: str) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="python check.pyz",
        description="Runs this assignment's visible tests on your files. It changes and sends nothing.",
        epilog="The exit status is 0 if all of them pass, and 1 if not.",
    )
    parser.add_argument(
        "parts", nargs="*", metavar="PART", help=f"check only these of: {', '.join(names)}".replace("%", "%%")
    )
    parser.add_argument(
        "--folder", type=Path, default=Path(beside), help="where your files are, if not beside this one"
    )
    parser.add_argument("--json", action="store_true", help="print the results as JSON")
    parser.add_argument("--summary", metavar="FILE", help="also add the results to this file, as Markdown")
    options = parser.parse_args()
    for name in options.parts:
        if name not in names:
            parser.error(f"there is no part called {name}: choose from {', '.join(names)}")
    try:
        options.summary = options.summary and open(options.summary, "a", encoding="utf-8")
    except OSError as error:
        parser.error(f"cannot write {options.summary}: {error.strerror}")
    return options


def check_part(runtime: Path, part: Part, folder: Path) -> PartResults:
    if not part["units"]:
        return PartResults(part, [], [])
    try:
        job = Job(runtime, part, Submission(folder, part["item"]["files"]))
    except Unusable as error:
        cases = [case for unit in part["units"] for case in unit["cases"]]
        return PartResults(part, [Result(case, "no_file", {"message": str(error)}) for case in cases], [])
    try:
        return PartResults(part, list(_run_units(job)), job.notes)
    finally:
        job.end()


def _run_units(job: Job) -> Iterator[Result]:
    programs = Programs(job)
    for file, group in groupby(job.part["units"], key=_test_file_of):
        if file:
            yield from suites.run(job, list(group))
            continue
        for unit in group:
            try:
                yield from _run_unit(job, unit, programs)
            except Failure as failure:
                yield from (job.result(unit, case, failure) for case in unit["cases"])


def _test_file_of(unit: PlanUnit) -> str | None:
    return suites.file_of(unit) if kind_of(unit) == "test" else None


def _run_unit(job: Job, unit: PlanUnit, programs: Programs) -> list[Result]:
    kind = kind_of(unit)
    if kind == "rules":
        return [job.judge_rules(unit)]
    if kind == "program":
        return programs.run(unit)
    if kind == "other_grader":
        return other_graders.run(job, unit)
    return calls.run(job, unit)
