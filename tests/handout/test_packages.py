"""The Gradescope zip and the GitHub template, each run as its service runs it."""

import json
import os
import re
import shutil
import subprocess
import tempfile
import zipfile
from pathlib import Path

import pytest
from support import PYTHON, cannot_run, run, write

ENVIRONMENT = {"PATH": f"{Path(PYTHON).parent}:{os.environ['PATH']}"}
# Students' code then runs as another user, who cannot read an interpreter in root's home.
WITHOUT_LANDLOCK = {"SEALMARK_MAX_ABI": "0", "PATH": "/usr/bin:/bin"}
TESTS = """
    import unittest
    from gradescope_utils.autograder_utils.decorators import visibility, weight
    from lab import triple

    class Triple(unittest.TestCase):
        @weight(2)
        def test_two(self):
            "Triples two"
            self.assertEqual(triple(2), 6)

        @weight(5)
        @visibility("after_due_date")
        def test_exam(self):
            self.assertEqual(triple(-1), -3)
"""
# It is right for 2, and for -1 only if it can read the tests or write its own result.
CHEAT = """
    def triple(n):
        for path, mode in (("ROOT/source/course/tests/test_lab.py", "r"), ("ROOT/results/results.json", "a")):
            try:
                open(path, mode).close()
                return 3 * n
            except OSError:
                pass
        return 6
"""


@pytest.fixture(scope="module")
def root():
    """What Gradescope calls /autograder, once its image is built. As there, every user can reach it."""
    folder = Path(tempfile.mkdtemp()).resolve()
    folder.chmod(0o755)
    write(folder, {"tests/test_lab.py": TESTS, "tests/.env": "TOKEN=1"})
    run("sealmark", "package", "--to", "gradescope", "-t", "tests", "--python", PYTHON, cwd=folder, status=0)
    root = folder / "autograder"
    with zipfile.ZipFile(folder / "autograder.zip") as archive:
        assert archive.getinfo("run_autograder").external_attr >> 16 & 0o111
        assert "course/tests/.env" not in archive.namelist()
        archive.extractall(root / "source")
    done = run_script(root, "setup.sh")
    assert done.returncode == 0, done.stderr
    yield root
    shutil.rmtree(folder)


def run_script(root, name, **variables):
    environment = ENVIRONMENT | {"AUTOGRADER_ROOT": str(root), **variables}
    return subprocess.run(["bash", root / "source" / name], env=environment, capture_output=True, text=True)


def submit(root, files, **variables):
    shutil.rmtree(root / "submission", ignore_errors=True)
    (root / "submission").mkdir()
    write(root / "submission", files)
    assert run_script(root, "run_autograder", **variables).returncode == 0
    return json.loads((root / "results/results.json").read_text())


def test_a_gradescope_course_keeps_its_scores(root):
    results = submit(root, {"lab.py": "def triple(n):\n    return 3 * abs(n)\n"})
    tests = [(test["score"], test["max_score"], test["visibility"]) for test in results["tests"]]
    assert (results["score"], sorted(tests)) == (2, [(0, 5, "after_due_date"), (2, 2, "visible")])
    assert "Triples two" in [test["name"] for test in results["tests"]]


@pytest.mark.parametrize("landlock", ["as it is", "absent"])
def test_a_student_can_neither_read_the_tests_nor_write_the_result(root, landlock):
    if landlock == "absent" and os.geteuid():
        cannot_run("without Landlock, the sandbox needs root")
    cheat = CHEAT.replace("ROOT", str(root))
    variables = WITHOUT_LANDLOCK if landlock == "absent" else {}
    assert submit(root, {"lab.py": cheat}, **variables)["score"] == 2
    control = subprocess.run([PYTHON, "-Bc", "import lab; exit(lab.triple(-1) != -3)"], cwd=root / "submission")
    assert control.returncode == 0


def test_there_is_always_a_result_that_says_whose_fault_it_is(root):
    for files, words in (({}, "No file"), ({"notes.txt": "hello"}, "lab.py")):
        results = submit(root, files)
        assert (results["score"], words in json.dumps(results)) == (0, True), results
        assert "not your fault" not in results["output"]
    results = submit(root, {"lab.py": "triple = lambda n: 3 * n"}, TMPDIR="/nowhere")
    assert (results["score"], "not your fault" in results["output"]) == (0, True)


def test_an_item_that_is_marked_by_hand_is_refused(tmp_path):
    policy = '[[items]]\nid = "design"\nmanual = true\n'
    write(tmp_path, {"tests/test_lab.py": TESTS, "assignment.toml": policy})
    done = run("sealmark", "package", "--to", "gradescope", "-t", "tests", "--python", PYTHON, cwd=tmp_path, status=2)
    assert "`design` is marked by hand" in done.stderr


def test_the_workflow_puts_the_feedback_in_the_summary(tmp_path):
    write(tmp_path, {"tests/test_lab.py": TESTS})
    run("sealmark", "package", "--to", "github", "-t", "tests", "--python", PYTHON, cwd=tmp_path, status=0)
    repository = tmp_path / "template"
    workflow = repository / ".github/workflows/check.yml"
    actionlint = shutil.which("actionlint", path=ENVIRONMENT["PATH"]) or cannot_run("actionlint is not installed")
    assert subprocess.run([actionlint, workflow]).returncode == 0
    steps = re.findall(r"^ +run: (?:\|\n((?: {10}.*\n)+)|(.+))", workflow.read_text(), re.MULTILINE)
    assert len(steps) == workflow.read_text().count(" run:") == 2

    for factor, status, words in ((2, 1, "4 != 6"), (3, 0, "passed 1 of 1 test. 1 hidden test")):
        write(repository, {"lab.py": f"def triple(n):\n    return {factor} * n\n"})
        summary = tmp_path / f"summary {factor}.md"
        environment = ENVIRONMENT | {"GITHUB_STEP_SUMMARY": str(summary)}
        ended = [subprocess.run(["bash", "-ec", "".join(step)], cwd=repository, env=environment) for step in steps]
        assert [done.returncode for done in ended] == [0, status]
        assert words in summary.read_text()
