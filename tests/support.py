"""What the end-to-end tests share: the real executables, and a small class laid out in a folder."""

import json
import os
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
BIN = Path(os.environ.get("SEALMARK_BIN", ROOT / "target/debug"))
PYTHON = os.environ.get("SEALMARK_TEST_PYTHON", sys.executable)
PORTABLE = sys.platform != "linux" or bool(os.environ.get("SEALMARK_PORTABLE"))
ALWAYS_COLD = PORTABLE or os.environ.get("SEALMARK_MAX_ABI") == "0"


def cannot_run(reason):
    """Skips the test and says why. In CI every test has to run."""
    if os.environ.get("CI") == "true":
        pytest.fail(f"cannot run: {reason}")
    pytest.skip(reason)


def run(program, *args, status=None, **options):
    """Runs one of sealmark's executables, and checks its exit status if one is given."""
    options = {"capture_output": True, "text": True, "timeout": 300, **options}
    done = subprocess.run([BIN / program, *map(str, args)], **options)
    if status is not None:
        assert done.returncode == status, done.stderr
    return done


def write(folder, files):
    """Writes each text (dedented) or bytes under its relative path."""
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else textwrap.dedent(content).lstrip("\n").encode())


class Course:
    """A tests folder, a submissions folder and a results folder."""

    def __init__(self, folder):
        self.folder = folder
        self.tests = folder / "tests"
        self.submissions = folder / "submissions"
        self.results = folder / "results"
        self.python = PYTHON

    def bundle(self, spec=None, files=None):
        write(self.tests, {**({"spec.toml": spec} if spec else {}), **(files or {})})

    def submit(self, student, source, name="lab.py"):
        write(self.submissions / student, {name: source})

    def run(self, *flags, **options):
        """Runs `sealmark grade`, and returns the finished process."""
        paths = [self.submissions, "-t", self.tests, "-o", self.results, "--python", self.python]
        return run("sealmark", "grade", *paths, *flags, **options)

    def grade(self, *flags, status=0, **options):
        """Grades the class, and returns each student's part of `--json` by id."""
        done = self.run("--json", *flags, status=status, **options)
        return {student["id"]: student for student in json.loads(done.stdout)["students"]}

    def record(self):
        return [json.loads(line) for line in (self.results / "record.jsonl").read_text().splitlines()]


def causes(student):
    """Each case's cause, with None for a pass."""
    return [case["cause"] for case in student["cases"]]


def failures(student):
    """The cause of each case that did not pass, by its name."""
    return {case["name"]: case["cause"] for case in student["cases"] if case["status"] != "passed"}


def by_name(student):
    return {case["name"]: case for case in student["cases"]}


def needs(package):
    """The test cannot run unless the graded interpreter has this package."""
    if subprocess.run([PYTHON, "-c", f"import importlib.util as u; exit(not u.find_spec({package!r}))"]).returncode:
        cannot_run(f"{package} is not installed")


def needs_program(name):
    if not shutil.which(name):
        cannot_run(f"{name} is not on PATH")
