"""A handout, and its check.pyz as a student on Windows would run it."""

import json
import os
import subprocess
import zipfile
from pathlib import Path

import pytest
from support import PYTHON, run

WINDOWS_LIKE = {"PYTHONPATH": str(Path(__file__).parent / "windows_like"), "PATH": os.environ["PATH"]}


class Handout:
    def __init__(self, folder):
        self.folder = folder
        self.messages = ""

    def make(self, tests, *flags, status=0):
        done = run("sealmark", "handout", "-t", tests, "-o", self.folder, "--python", PYTHON, *flags, status=status)
        self.messages = done.stderr

    def python(self, *args):
        return subprocess.run([PYTHON, *args], env=WINDOWS_LIKE, capture_output=True, text=True, timeout=300)

    def check(self, *args):
        return self.python(self.folder / "check.pyz", *args)

    def results(self, *args):
        done = self.check("--json", *args)
        assert done.stdout, done.stderr
        results = json.loads(done.stdout)
        has_failure = any(case["cause"] not in (None, "skipped") for case in results["cases"])
        assert done.returncode == has_failure
        return results

    def causes(self, *args):
        return {case["name"]: case["cause"] for case in self.results(*args)["cases"]}

    def everything(self):
        """All the text that a student can get out of it, but for sealmark's own code."""
        files = [path for path in self.folder.rglob("*") if path.is_file() and path.name != "check.pyz"]
        parts = [path.name.encode() + path.read_bytes() for path in files]
        with zipfile.ZipFile(self.folder / "check.pyz") as archive:
            names = [name for name in archive.namelist() if not name.startswith("_sealmark/")]
            parts += [name.encode() + archive.read(name) for name in names if name != "handout.json"]
        return b"\n".join(parts).decode(errors="replace")


@pytest.fixture
def handout(tmp_path):
    return Handout(tmp_path / "handout")
