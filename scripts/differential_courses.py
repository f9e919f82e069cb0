"""Grades real assignments with no spec, and compares each test with plain pytest, on right and on spoilt solutions.

Give it folders of courses that you have cloned, each one assignment with its solution in place or under `solution/`.
`FOLDER=a.py,b.py` names the student's files, and `a.py:key/b.py` one whose solution lies elsewhere. sealmark is not
told. With no names, they are those that sealmark finds, which are printed.
One student hands in the whole folder. The other hands in those files alone, spoilt so that some test fails.
Leaderboard tests are not compared, and nor are test files that need Gradescope's folders, which plain pytest lacks.

The exit status is 1 if any assignment differs with no warning.
"""

import argparse
import ast
import collections
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal, NamedTuple
from xml.etree import ElementTree

from differential import ROOT, with_bugs

Verdict = Literal["agrees", "agrees but for order", "refused", "withheld", "DIFFERS", "unusable"]
# A test by its file and its name there. Each status is `passed`, `failed` or `skipped`.
Statuses = dict[tuple[str, str], str]

TEST_FILE = re.compile(r"(test_.*|.*_tests?|tests?)\.py")
NOT_COPIED = shutil.ignore_patterns(".git", "__pycache__", ".venv", "venv", "node_modules")
NEEDS_GRADESCOPE = re.compile(r"/autograder/|check_submitted_files")
PLAIN_SECONDS = 120
SHOWN = 4


class Result(NamedTuple):
    verdict: Verdict
    tests: int = 0
    details: tuple[str, ...] = ()
    # How many tests only the spoilt copy fails.
    caught: int = 0


class Assignment:
    def __init__(self, argument: str, scratch: Path, options: argparse.Namespace) -> None:
        folder, _, named = argument.partition("=")
        self.options = options
        self.scratch = scratch
        self.course = Path(shutil.copytree(folder, scratch / Path(folder).resolve().name, ignore=NOT_COPIED))
        self.solutions = dict(entry.partition(":")[::2] for entry in named.split(",") if entry)
        self.files = list(self.solutions)

    def sealmark(self, program: str, *words: object) -> subprocess.CompletedProcess[str]:
        command = [self.options.sealmark.with_name(program), *words, "-t", self.course, "--python", sys.executable]
        return subprocess.run(list(map(str, command)), cwd=self.scratch, capture_output=True, text=True)

    def compare(self) -> Result:
        if not self.files:
            planned = self.sealmark("sealmark-planner", "--check")
            if planned.returncode:
                return Result("refused", details=(planned.stderr,))
            items = json.loads(planned.stdout.partition("\n")[0])["items"]
            self.files = sorted({path for item in items for path in item["files"]})
        if not all(map(self.solution_of, self.files)):
            return Result("unusable", details=("it has no solution",))
        shutil.copytree(self.course, self.scratch / "class/right", ignore=shutil.ignore_patterns("solution"))
        plain = {"right": self.hand_in("right", lambda source: source)}
        if "passed" not in plain["right"].values():
            return Result("unusable", details=("its solution passes no test in plain pytest",))
        for spoil in (with_wrong_results, with_wrong_output, with_empty_functions):
            plain["spoilt"] = self.hand_in("spoilt", spoil)
            if plain["spoilt"] and plain["spoilt"] != plain["right"]:
                break
        if self.options.without_solution:
            for path in filter(None, map(self.solution_of, self.files)):
                path.unlink()

        graded = self.sealmark("sealmark", "grade", "class", "--json", "-j1", f"--timeout={self.options.timeout}")
        if graded.returncode > 1:
            return Result("refused", details=(graded.stderr,))
        caught = sum(plain["spoilt"].get(test) != status for test, status in plain["right"].items())
        return self.judge(plain, json.loads(graded.stdout)["students"])._replace(caught=caught)

    def solution_of(self, path: str) -> Path | None:
        places = (self.course / (self.solutions.get(path) or f"solution/{path}"), self.course / path)
        return next((place for place in places if place.is_file()), None)

    def hand_in(self, student: str, change: Callable[[str], str]) -> Statuses:
        """Gives the student a changed copy of the solution, and says how it does in plain pytest."""
        for path in self.files:
            solution = Path(self.solution_of(path) or path)
            source = solution.read_text(errors="replace")
            changed = change(source)
            if source.startswith("#!") and not changed.startswith("#!"):
                changed = f"{source.splitlines()[0]}\n{changed}"
            copy = self.scratch / "class" / student / path
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_text(changed)
            shutil.copymode(solution, copy)
        return self.run_plainly(student)

    def run_plainly(self, student: str) -> Statuses:
        """Runs each test file in one process, in the course with the student's files laid over it."""
        folder = self.scratch / "plain" / student / self.course.name
        shutil.rmtree(folder, ignore_errors=True)
        shutil.copytree(self.course, folder, ignore=shutil.ignore_patterns("solution"))
        shutil.copytree(self.scratch / "class" / student, folder, dirs_exist_ok=True)
        statuses: Statuses = {}
        for path in sorted(folder.rglob("*.py")):
            file = str(path.relative_to(folder))
            if TEST_FILE.fullmatch(path.name) and file not in self.files:
                statuses |= {(file, name): status for name, status in run_pytest(folder, file).items()}
        return statuses

    def needs_gradescope(self, file: str) -> bool:
        path = self.course / file
        return path.is_file() and NEEDS_GRADESCOPE.search(path.read_text(errors="replace")) is not None

    def judge(self, plain: dict[str, Statuses], students: list[dict[str, Any]]) -> Result:
        withheld = [student for student in students if student["grade"] is None]
        if withheld:
            return Result("withheld", details=tuple(map(why_withheld, withheld)))
        was_warned = "passed when it was run alone" in (self.scratch / "results/record.jsonl").read_text()
        differences: list[str] = []
        lenient: list[str] = []
        for student in students:
            cases = {(f"{case['item']}.py", case["name"]): case for case in student["cases"]}
            for test in plain["right"].keys() | cases.keys():
                # A file that does not import has no tests in pytest, and here they fail.
                expected = plain[student["id"]].get(test, "failed" if test in plain["right"] else "unlisted")
                case = cases.get(test, {"status": "unlisted", "message": ""})
                if case["message"] == "for the leaderboard only" or self.needs_gradescope(test[0]):
                    continue
                found = case["status"] if case["status"] in ("passed", "skipped", "unlisted") else "failed"
                if found != expected:
                    line = f"{student['id']}: {'::'.join(test)}: {expected} in pytest, {found} here: {case['message']}"
                    (lenient if was_warned and found == "passed" else differences).append(line)
        count = len(plain["right"])
        if differences:
            return Result("DIFFERS", count, tuple(sorted(differences)))
        return Result("agrees but for order" if lenient else "agrees", count, tuple(sorted(lenient)))


def why_withheld(student: dict[str, Any]) -> str:
    cases = [case for case in student["cases"] if case.get("fault") not in (None, "student")]
    reasons = [f"{case['name']}: {case['message']}" for case in cases[:1]]
    return " ".join([f"{student['id']}: {student['withheld']}", *reasons])


def with_wrong_results(source: str) -> str:
    try:
        return with_bugs(source)
    except IndexError:  # It returns nothing.
        return with_wrong_output(source)


def with_wrong_output(source: str) -> str:
    tree = ast.parse(source)
    calls = [node for node in ast.walk(tree) if isinstance(node, ast.Call)]
    for call in [call for call in calls if getattr(call.func, "id", "") == "print"][::-2]:
        call.args = [ast.Constant("spoilt")]
    return ast.unparse(tree)


def with_empty_functions(source: str) -> str:
    """Every second function does nothing, from the first on."""
    tree = ast.parse(source)
    for function in [node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)][::2]:
        function.body = [ast.Pass()]
    return ast.unparse(tree)


def run_pytest(folder: Path, file: str) -> dict[str, str]:
    """Each test's status, by the name that sealmark gives it. `--capture=sys` stands for unittest's `buffer=True`."""
    report = folder.parent / "report.xml"
    report.unlink(missing_ok=True)
    options = ["-pno:cacheprovider", "--capture=sys", "--tb=no", "--maxfail=0", "--rootdir=.", f"--junitxml={report}"]
    command = ["timeout", str(PLAIN_SECONDS), sys.executable, "-B", "-m", "pytest", *options, file]
    # A test that starts `python3` gets the same one.
    search_path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    # A course with a `src/` expects to have been installed.
    environment = os.environ | {"MPLBACKEND": "Agg", "PATH": search_path, "PYTHONPATH": str(folder / "src")}
    subprocess.run(command, cwd=folder, env=environment, stdin=subprocess.DEVNULL, capture_output=True)
    module = file.removesuffix(".py").replace("/", ".")
    statuses = {}
    for case in ElementTree.parse(report).iter("testcase") if report.exists() else ():
        # A file that does not import is reported with no class name.
        if case.attrib["classname"].startswith(module):
            classes = case.attrib["classname"].removeprefix(module).split(".")[1:]
            tags = {child.tag for child in case}
            status = "failed" if tags & {"failure", "error"} else "skipped" if "skipped" in tags else "passed"
            statuses["::".join([*classes, case.attrib["name"]])] = status
    return statuses


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("assignments", nargs="+", metavar="FOLDER[=FILES]")
    parser.add_argument("--sealmark", type=lambda path: Path(path).resolve(), default=ROOT / "target/debug/sealmark")
    parser.add_argument("--timeout", default="10", help="sealmark's, in CPU seconds")
    parser.add_argument("--without-solution", action="store_true", help="take the solution out of the course first")
    parser.add_argument("--keep", action="store_true", help="keep each assignment's scratch folder, and name it")
    options = parser.parse_args()

    counts: collections.Counter[Verdict] = collections.Counter()
    for argument in options.assignments:
        scratch = Path(tempfile.mkdtemp(prefix="differential-"))
        assignment = Assignment(argument, scratch, options)
        result = assignment.compare()
        counts[result.verdict] += 1
        files = ", ".join(assignment.files)
        print(f"{result.verdict}: {argument} ({result.tests} tests of {files}; {result.caught} catch the spoilt copy)")
        for detail in result.details[:SHOWN]:
            print(f"    {detail.strip()[:600]}")
        if options.keep:
            print(f"    kept in {scratch}")
        else:
            shutil.rmtree(scratch)
        sys.stdout.flush()
    print(", ".join(f"{count} {verdict}" for verdict, count in counts.most_common()))
    return 1 if counts["DIFFERS"] else 0


if __name__ == "__main__":
    sys.exit(main())
