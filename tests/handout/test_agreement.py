"""check.pyz gives the verdicts and the words of real grading."""

import html
import json
import re

import pytest
from _sealmark.selfcheck import magics, notebook, wording
from support import PYTHON, ROOT, needs, run, write

EXAMPLES = sorted(path.name for path in (ROOT / "examples").iterdir() if path.is_dir())
# Real grading has more to say of these than a process without a watchdog can know.
TOLD_DIFFERENTLY = ("timeout", "killed")
IN_PART = " (its visible part)"


def places_in(example):
    """Its tests, and the folder of its submissions."""
    if (example / "source").exists():
        return example / "source/ps1", example / "submitted"
    if (example / "repository").exists():
        return example / "repository", example / "submissions"
    is_whole_folder = any(example.glob("*.ok")) or any(example.glob("*.ipynb"))
    return example if is_whole_folder else example / "tests", example / "submissions"


def compare(tests, submissions, handout, tmp_path):
    results = tmp_path / "results"
    graded = run("sealmark", "grade", submissions, "-t", tests, "-o", results, "--python", PYTHON, "--json", status=0)
    handout.make(tests, *(f"--share={path.name}" for path in tests.glob("*.py")))
    for student in json.loads(graded.stdout)["students"]:
        real = {(case["item"], case["name"]): case for case in student["cases"]}
        folder = submissions / student["id"]
        checked = handout.results("--folder", folder / "ps1" if (folder / "ps1").exists() else folder)
        assert checked["cases"]
        # Of a cell with hidden tests, the check runs only the others.
        for part in [case for case in checked["cases"] if case["name"].endswith(IN_PART)]:
            checked["cases"].remove(part)
            assert not part["cause"] or real[part["item"], part["name"].removesuffix(IN_PART)]["cause"]
        assert len(checked["cases"]) + checked["hidden"] + checked["left_out"] == len(real)
        page = html.unescape((results / f"feedback/{student['id']}.html").read_text())
        for case in checked["cases"]:
            graded_case = real[case["item"], case["name"]]
            assert case["cause"] == graded_case["cause"], (student["id"], case)
            if case["cause"]:
                assert case["advice"] in page
                assert (case["hint"] or "") in page
            if case["cause"] and case["cause"] not in TOLD_DIFFERENTLY:
                for key in ("message", "call", "expected", "actual"):
                    assert case.get(key) == graded_case.get(key), (student["id"], case)


@pytest.mark.parametrize("name", EXAMPLES)
def test_every_examples_submissions(name, handout, tmp_path):
    if name in ("pandas", "otter"):
        needs("pandas")
    compare(*places_in(ROOT / "examples" / name), handout, tmp_path)
    assert "leaves out" not in handout.messages


def test_the_ways_in_which_a_beginner_fails(handout, tmp_path):
    spec = """
        [meta]
        name = "lab"
        file = "lab.py"
        function = "double_it"
        timeout = 1
        [[scenarios]]
        name = "twice"
        steps = [
            { name = "first", args = [2], id = "four", expect = 4 },
            { name = "second", args = ["$four"], check = { expr = "result.real == 8" } },
        ]
    """
    right = "def double_it(n):\n    return 2 * n\n"
    submissions = {
        "asks/lab.py": "name = input()\n" + right.replace("double_it", "doubleIt"),
        "syntax/lab.py": "def double_it(n)\n    return n\n",
        "load/lab.py": "import nothing_like_it\n" + right,
        "prints/lab.py": "def double_it(n):\n    print(2 * n)\n",
        "reads/lab.py": "def double_it(n):\n    return 2 * int(input())\n",
        "floods/lab.py": "def double_it(n):\n    while True:\n        print('n' * 10000)\n",
        "cell/lab.ipynb": json.dumps({"cells": [{"cell_type": "code", "source": "%time x = 1 / 0\n" + right}]}),
    }
    write(tmp_path, {"tests/lab.toml": spec})
    write(tmp_path / "submissions", submissions)
    compare(tmp_path / "tests", tmp_path / "submissions", handout, tmp_path)


def test_each_sentence_of_advice_is_the_feedback_pages():
    rust = re.sub(r"\\\n\s*", "", (ROOT / "gradebook/src/student_text.rs").read_text())
    in_rust = set(re.findall(r'"((?:Your|This|The|Python) [^"]*\.)"', rust[rust.index("pub fn advice") :]))
    in_python = {*wording.ADVICE.values(), *wording.ON_EXCEPTION.values(), *wording.ON_MISMATCH.values()}
    assert in_python - in_rust == {"This test could not be run."}
    only_in_grading = ("teacher will look", "after a hidden one", "style checker", "to files", "too many threads")
    assert [text for text in in_rust - in_python if not any(words in text for words in only_in_grading)] == []


def test_a_notebook_becomes_the_same_python_as_in_grading(tmp_path):
    # The cells of the planner's own tests, and each magic that it knows.
    rust = (ROOT / "planner/src/intake/notebook/magics.rs").read_text()
    texts = [json.loads(text) for text in re.findall(r'"(?:[^"\\\n]|\\["\\n])*"', rust.replace("'\\\"$", ""))]
    cells = [*texts, *(f"%{text} x" for text in texts), *(f"%%{text}\nx = 1" for text in texts if text.isalnum())]
    cells = [cell for cell in cells if cell.count("(") == cell.count(")") and cell.count("{") == cell.count("}")]
    assert len(cells) > 150
    metadata = {"nbgrader": {"grade_id": "é"}, "tags": ["otter_ignore"]}
    text = json.dumps({"cells": [{"cell_type": "code", "source": cell, "metadata": metadata} for cell in cells]})
    script = "!pip install x\n%matplotlib inline\nx = (1\n%time)\n"
    spec = '[meta]\nname = "a"\nfile = "lab.py"\nfunction = "f"\n[[cases]]\nname = "b"\nexpect = 1\n'
    write(tmp_path / "tests", {"a.toml": spec, "b.toml": spec.replace('"a"', '"b"').replace("lab.py", "other.py")})
    write(tmp_path / "ada", {"lab.ipynb": text, "other.py": script})

    plan = run("sealmark-planner", "--check", "-t", tmp_path / "tests", "--python", PYTHON, tmp_path / "ada", status=0)

    units = map(json.loads, plan.stdout.splitlines()[1:])
    files = {file["path"]: file for unit in units for file in unit["submission"]["files"] if "text" in file}
    code = notebook.read(text, "lab.py", "lab.ipynb")
    assert code.text.split("\n") == files["lab.py"]["text"].split("\n")
    assert code.cells == {cell["line"]: cell["number"] for cell in files["lab.py"]["cells"]}
    assert magics.script_without_magics(script) == files["other.py"]["text"]
