"""Grades real assignments with their own grader and with sealmark, and compares the marks test by test.

Each assignment is a solved one. It is graded as it is, and with bugs put in. The exit status is 1 if any mark differs.
Run this with a Python that has otter-grader, nbgrader and the assignments' libraries. It runs their code unsandboxed.

    differential_graders.py otter hw/hw01/hw01.ipynb      a notebook with tests in its metadata, or in `tests/`
    differential_graders.py otter-zip autograder.zip=subs an autograder, and a folder of notebooks
    differential_graders.py nbgrader course/source/ps1    with the students in course/submitted, if there are any
    differential_graders.py ok hw/hw01                    a folder with `ok` and its `.ok` file
    differential_graders.py doctest hw/hw01/hw01.py
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

ROOT = Path(__file__).resolve().parent.parent
SEALMARK = Path(os.environ.get("SEALMARK_BIN", ROOT / "target/debug")) / "sealmark"
# One number or operator in this many is changed.
BUG_SPACING = 6
BUGS = {" + ": " - ", " * ": " + ", " == ": " != ", " > ": " <= ", "True": "False", "max(": "min("}
SPOILABLE = re.compile(r"(?<![\w.'\"])\d+(?![\w.'\"])|" + "|".join(map(re.escape, BUGS)))
SECONDS = 900
SEEDED = '{"seed": 42}'

# For each student, each test's mark.
Marks = dict[str, dict[str, float]]

OTTER = """
import json, sys
from otter.api import grade_submission
results = grade_submission(sys.argv[1], sys.argv[2], quiet=True)
marks = {"total": results.total}
for question in results.results.values():
    for number, result in enumerate(question.test_case_results, 1):
        marks[f"{question.name} #{number}"] = float(result.passed)
print(json.dumps(marks))
"""
# Without this, otter fails a right answer whose test was written for numpy 1.
NUMPY_1 = "import numpy as _numpy; _numpy.set_printoptions(legacy='1.25')"
NBGRADER = """
import json, sys
from nbgrader.api import Gradebook
marks = {}
for submission in Gradebook("sqlite:///gradebook.db").assignment_submissions(sys.argv[1]):
    grades = [(notebook, grade) for notebook in submission.notebooks for grade in notebook.grades]
    solutions = {(notebook.name, cell.name) for notebook, _ in grades for cell in notebook.notebook.solution_cells}
    marks[submission.student.id] = {
        f"{notebook.name} {grade.name}": grade.score
        for notebook, grade in grades
        if grade.cell.cell_type == "code" and (notebook.name, grade.name) not in solutions
    }
print(json.dumps(marks))
"""
DOCTEST = """
import doctest, importlib, json, sys
module = importlib.import_module(sys.argv[1])
marks = {}
for test in doctest.DocTestFinder().find(module):
    if test.examples:
        failed = doctest.DocTestRunner().run(test, out=lambda text: None).failed
        marks[test.name.partition(".")[2] or test.name] = float(not failed)
print("\\n" + json.dumps(marks))
"""


class Trial(NamedTuple):
    """A class that is laid out and ready to grade."""

    tests: list[Path]
    """Each way to give sealmark the same tests."""
    submissions: Path
    theirs: Callable[[], Marks]
    ours: Callable[[list[dict[str, Any]]], dict[str, float]]
    """Makes marks of one student's cases."""
    may_leave_out: bool = False
    """The other grader may have questions that test no Python code."""


def run(*command: object, cwd: Path) -> str:
    words = [str(word) for word in command]
    done = subprocess.run(words, cwd=cwd, capture_output=True, text=True, stdin=subprocess.DEVNULL, timeout=SECONDS)
    if done.returncode and not done.stdout.strip():
        raise RuntimeError(f"{' '.join(words)[:80]} failed: {done.stderr[-1500:]}")
    return done.stdout


def last_json(output: str) -> Any:
    return json.loads(output.strip().rpartition("\n")[2])


class Spoiler:
    """Changes numbers and operators, outside docstrings, comments and the conditions of loops."""

    def __init__(self) -> None:
        self._seen = 0

    def spoil(self, source: str) -> str:
        parts = source.split('"""')
        parts[::2] = ["\n".join(map(self._line, part.split("\n"))) for part in parts[::2]]
        return '"""'.join(parts)

    def _line(self, line: str) -> str:
        if line.lstrip().startswith(("#", "while ", "%", "import ", "from ")):
            return line
        return SPOILABLE.sub(self._token, line)

    def _token(self, found: re.Match[str]) -> str:
        self._seen += 1
        if self._seen % BUG_SPACING:
            return found[0]
        return BUGS.get(found[0]) or str(int(found[0]) + 1)


def save_notebook(notebook: Path, to: Path, spoiled: bool, first_cell: str = "") -> None:
    content = json.loads(notebook.read_text())
    spoiler = Spoiler()
    for cell in content["cells"]:
        if spoiled and cell["cell_type"] == "code":
            cell["source"] = spoiler.spoil("".join(cell["source"]))
    if first_cell:
        empty: dict[str, Any] = {"metadata": {}, "outputs": [], "execution_count": None}
        content["cells"].insert(0, {"cell_type": "code", "source": first_cell, **empty})
    to.parent.mkdir(parents=True, exist_ok=True)
    to.write_text(json.dumps(content))


def earned(case: dict[str, Any]) -> float:
    return float(case["weight"] * (1 if case["status"] == "passed" else case.get("share") or 0))


def otter_class(autograder: Path, notebooks: dict[str, tuple[Path, bool]], folder: Path) -> Trial:
    """For each student, `notebooks` has the file and whether to spoil it."""
    for student, (notebook, spoiled) in notebooks.items():
        save_notebook(notebook, folder / "submissions" / student / notebook.name, spoiled)

    def theirs() -> Marks:
        marks = {}
        for student, (notebook, spoiled) in notebooks.items():
            copy = folder / "otter" / student / notebook.name
            save_notebook(notebook, copy, spoiled, NUMPY_1)
            marks[student] = last_json(run(sys.executable, "-c", OTTER, copy, autograder, cwd=copy.parent))
        return marks

    def ours(cases: list[dict[str, Any]]) -> dict[str, float]:
        marks = {"total": sum(map(earned, cases))}
        for case in cases:
            question, _, number = case["name"].rpartition(" - ")
            marks[f"{question} #{number}"] = float(case["status"] == "passed")
        return marks

    return Trial([autograder], folder / "submissions", theirs, ours)


def otter(argument: str, folder: Path) -> Trial:
    """The autograder has a seed, so that both graders meet the same random numbers."""
    notebook = Path(argument).resolve()
    specs = json.loads(notebook.read_text())["metadata"].get("otter", {}).get("tests", {})
    tests = {f"{name}.py": f"OK_FORMAT = True\ntest = {spec!r}\n" for name, spec in specs.items()}
    for file in [] if tests else notebook.parent.glob("tests/q*.py"):
        tests[file.name] = "OK_FORMAT = True\n" + file.read_text()
    autograder = folder / "course" / f"{notebook.stem}-autograder.zip"
    autograder.parent.mkdir(parents=True)
    with zipfile.ZipFile(autograder, "w") as archive:
        archive.writestr("otter_config.json", SEEDED)
        for name, text in tests.items():
            archive.writestr(f"tests/{name}", text)
        for file in notebook.parent.rglob("*"):
            relative = file.relative_to(notebook.parent)
            if file.is_file() and file.suffix != ".ipynb" and not str(relative).startswith(("tests/", ".")):
                archive.write(file, f"files/{relative}")
    trial = otter_class(autograder, {"solved": (notebook, False), "spoiled": (notebook, True)}, folder)
    handout = Path(shutil.copytree(notebook.parent, folder / "handout"))
    (handout / "otter_config.json").write_text(SEEDED)
    trial.tests.append(handout / notebook.name)
    return trial


def otter_zip(argument: str, folder: Path) -> Trial:
    autograder, submissions = (Path(path).resolve() for path in argument.split("="))
    return otter_class(autograder, {file.stem: (file, False) for file in submissions.glob("*.ipynb")}, folder)


def nbgrader(argument: str, folder: Path) -> Trial:
    source = Path(argument).resolve()
    shutil.copytree(source, folder / "source" / source.name)
    for submitted in source.parent.parent.glob(f"submitted/*/{source.name}"):
        shutil.copytree(submitted, folder / "submitted" / submitted.parent.name / source.name)
    for notebook in source.glob("*.ipynb"):
        for student in ("solved", "spoiled"):
            save_notebook(notebook, folder / "submitted" / student / source.name / notebook.name, student == "spoiled")

    def theirs() -> Marks:
        command = (sys.executable, "-m", "nbgrader")
        run(*command, "update", ".", cwd=folder)
        run(*command, "generate_assignment", source.name, cwd=folder)
        run(*command, "autograde", source.name, cwd=folder)
        marks: Marks = last_json(run(sys.executable, "-c", NBGRADER, source.name, cwd=folder))
        return marks

    def ours(cases: list[dict[str, Any]]) -> dict[str, float]:
        return {f"{case['item']} {case['name']}": earned(case) for case in cases if case["name"] != "handed in"}

    return Trial([folder / "source" / source.name], folder / "submitted", theirs, ours)


def python_class(source: Path, files: list[str], folder: Path) -> dict[str, Path]:
    """Hands these files in, solved and spoiled. Returns a copy of the whole folder for each student."""
    copies = {}
    for student in ("solved", "spoiled"):
        copies[student] = Path(shutil.copytree(source, folder / "copies" / student))
        (folder / "submissions" / student).mkdir(parents=True)
        for name in files:
            text = (source / name).read_text()
            for place in (copies[student], folder / "submissions" / student):
                (place / name).write_text(Spoiler().spoil(text) if student == "spoiled" else text)
    return copies


def ok(argument: str, folder: Path) -> Trial:
    source = Path(argument).resolve()
    (settings,) = source.glob("*.ok")
    files = [name for name in json.loads(settings.read_text())["src"] if name.endswith(".py")]
    copies = python_class(source, files, folder)

    # ok reports a test file by its title.
    titles = {
        file.stem: re.search(r"""['"]name['"]: ['"](.*)['"],""", file.read_text()) for file in source.glob("tests/*.py")
    }
    names = {title[1]: stem for stem, title in titles.items() if title}

    def scores(student: str, *flags: str) -> dict[str, float]:
        output = run(sys.executable, "ok", "--local", "--score", *flags, cwd=copies[student])
        lines = re.findall(r"^    (.+): ([\d.]+)/", output.partition("Point breakdown")[2], re.MULTILINE)
        return {names.get(title, title): float(score) for title, score in lines}

    def theirs() -> Marks:
        """A bug can crash ok, or leave a thread of it looping. So each spoiled question gets a run of its own."""
        solved = scores("solved")
        return {"solved": solved, "spoiled": {name: scores("spoiled", "-q", name).get(name, 0) for name in solved}}

    def ours(cases: list[dict[str, Any]]) -> dict[str, float]:
        marks: dict[str, float] = {}
        for case in cases:
            question = case["name"].partition(" - ")[0]
            marks[question] = marks.get(question, 0) + earned(case)
        return marks

    return Trial([source], folder / "submissions", theirs, ours, may_leave_out=True)


def doctest(argument: str, folder: Path) -> Trial:
    file = Path(argument).resolve()
    copies = python_class(file.parent, [file.name], folder)
    tests = folder / "tests"
    tests.mkdir()
    for module in file.parent.glob("*.py"):
        shutil.copy(module, tests)
    given = [module.name for module in tests.iterdir() if module.name != file.name]
    (tests / "spec.toml").write_text(f'[meta]\nname = "lab"\ndoctest = "{file.name}"\ndata_files = {given!r}\n')

    def theirs() -> Marks:
        return {name: last_json(run(sys.executable, "-c", DOCTEST, file.stem, cwd=it)) for name, it in copies.items()}

    return Trial([tests], folder / "submissions", theirs, lambda cases: {case["name"]: earned(case) for case in cases})


def grade(tests: Path, submissions: Path, results: Path) -> list[dict[str, Any]]:
    """sealmark's students, with each case's weight added."""
    command = ("grade", submissions, "-t", tests, "-o", results, "--python", sys.executable, "-j1", "--json")
    students: list[dict[str, Any]] = json.loads(run(SEALMARK, *command, cwd=results.parent))["students"]
    with open(results / "record.jsonl") as record:
        items = json.loads(record.readline())["plan"]["items"]
    planned = [(item["name"], case) for item in items for unit in item["units"] for case in unit["cases"]]
    weights = {(item, case["name"]): case["weight"] for item, case in planned}
    for student in students:
        for case in student["cases"]:
            case["weight"] = weights[case["item"], case["name"]]
    return students


def differences_of(student: dict[str, Any], ours: dict[str, float], theirs: dict[str, float]) -> list[str]:
    messages = {case["name"].replace(" - ", " #"): case["message"] for case in student["cases"]}
    differences = []
    for name in sorted(ours.keys() | theirs.keys()):
        if name not in ours or name not in theirs or abs(ours[name] - theirs[name]) > 1e-6:
            said = next((text for case, text in messages.items() if name in case and text), "")
            differences.append(f"{name}: {ours.get(name)} here, {theirs.get(name)} there. {said[:300]!r}")
    faults = {case["message"] for case in student["cases"] if case["fault"] not in (None, "student")}
    return differences + [f"withheld: {fault[:300]}" for fault in faults]


def compare(trial: Trial, theirs: Marks, folder: Path) -> bool:
    """Prints each mark that differs, and returns whether none does."""
    agrees = True
    for number, tests in enumerate(trial.tests):
        compared: list[float] = []
        differences = []
        left_out: set[str] = set()
        for student in grade(tests, trial.submissions, folder / f"results-{number}"):
            ours = trial.ours(student["cases"])
            if trial.may_leave_out:
                left_out |= theirs[student["id"]].keys() - ours.keys()
            marks = {name: mark for name, mark in theirs[student["id"]].items() if name not in left_out}
            compared += marks.values()
            differences += [f"{student['id']}, {text}" for text in differences_of(student, ours, marks)]
        print(f"  -t {tests.name}: {len(compared)} marks, {compared.count(0)} of them 0, {len(differences)} differ")
        if left_out:
            print(f"    left out: {', '.join(sorted(left_out))}")
        for difference in differences:
            print(f"    {difference}")
        agrees &= bool(compared) and not differences
    return agrees


def try_assignment(lay_out: Callable[[str, Path], Trial], assignment: str, kept: Path) -> bool:
    """The other grader's marks are slow to get, so any that an earlier run has left in `kept` are used again."""
    folder = kept / re.sub(r"\W", "_", f"{lay_out.__name__} {assignment}")
    their_marks = folder.with_suffix(".json")
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    print(assignment)
    try:
        trial = lay_out(assignment, folder)
        if not their_marks.exists():
            their_marks.write_text(json.dumps(trial.theirs()))
        return compare(trial, json.loads(their_marks.read_text()), folder)
    except (RuntimeError, OSError, subprocess.TimeoutExpired) as error:
        print(f"  {error}")
        return False


def main() -> int:
    graders = {make.__name__.replace("_", "-"): make for make in (otter, otter_zip, nbgrader, ok, doctest)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("grader", choices=graders)
    parser.add_argument("assignments", nargs="+")
    parser.add_argument("--keep", type=Path, help="a folder that keeps the classes and both graders' marks")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="graders-") as temporary:
        kept = Path(options.keep or temporary).resolve()
        agreements = [try_assignment(graders[options.grader], each, kept) for each in options.assignments]
    return 0 if all(agreements) else 1


if __name__ == "__main__":
    sys.exit(main())
