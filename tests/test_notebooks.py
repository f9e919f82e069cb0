"""Notebooks run as in Jupyter, and files that were written for the student's own laptop."""

import json

import pytest
from handins import RIGHT, SPEC, WRONG, grades, notebook
from support import causes, write

TWO_CASES = SPEC + '\n[[cases]]\nname = "three"\nargs = [3]\nexpect = 6\n'
QUICK = TWO_CASES.replace("[meta]", "[meta]\ntimeout = 0.5")
STRICT = SPEC.replace("[meta]", "[meta]\nstrict_load = true")
USES_FACTOR = "def double(n):\n    return FACTOR * n\n"


def graded(course, handins, spec=SPEC):
    """A list is a notebook's cells, a text is lab.py, and a dict is files."""
    course.bundle(spec)
    for student, handin in handins.items():
        if isinstance(handin, list):
            handin = {"lab.ipynb": notebook(*handin)}
        write(course.submissions / student, handin if isinstance(handin, dict) else {"lab.py": handin})
    return course.grade()


def message(student):
    return student["cases"][0]["message"]


def test_a_cell_that_fails_ends_only_itself(course):
    students = graded(
        course,
        {
            "raises": ["FACTOR = 2\nprint(nothing)\nFACTOR = 3", USES_FACTOR],
            "prose": ["This isn't Python", RIGHT, "def unfinished(:"],
            "interrupted": ["raise KeyboardInterrupt", RIGHT],
            "wrong": [WRONG, "assert double(1) == 2"],
        },
    )
    assert grades(students) == {"raises": 100, "prose": 100, "interrupted": 100, "wrong": 0}
    note = "a cell failed: NameError: name 'nothing' is not defined (lab.ipynb, cell 2, line 2)"
    assert any(note in text for text in students["raises"]["notes"])


def test_a_missing_name_points_to_its_cell_in_the_file_that_was_handed_in(course):
    students = graded(
        course,
        {
            "function": {"Lab (1).ipynb": notebook("x = 1", "def double(n)\n    return 2 * n")},
            "variable": ["FACTOR = 2 / 0", USES_FACTOR],
            "unrelated": ["x = 1 / 0"],
        },
    )
    assert message(students["function"]).startswith("Lab (1).ipynb does not define double. double was not set")
    assert message(students["function"]).endswith("(Lab (1).ipynb, cell 3, line 1)")
    assert "FACTOR was not set, because a cell failed: ZeroDivisionError" in message(students["variable"])
    assert message(students["unrelated"]) == "lab.ipynb does not define double"


@pytest.mark.everywhere
def test_a_cell_that_passes_a_limit_is_left_out_from_there(course):
    students = graded(
        course,
        {
            "endless": ["FACTOR = 2\nwhile FACTOR:\n    pass\nFACTOR = 3", USES_FACTOR],
            "hoards": [RIGHT, "kept = []\nwhile True:\n    kept.append(bytearray(1 << 20))"],
            "floods": ["while True:\n    print('x' * 10000)", RIGHT],
            "dies": ["import os\nos._exit(0)", RIGHT],
            "needed": ["import os\nos._exit(0)\n" + RIGHT],
            "many": ["import os", *["os._exit(0)"] * 11, RIGHT],
            "script": "import os\nos._exit(0)\n" + RIGHT,
        },
        QUICK,
    )
    failing = {"needed": 0, "many": 0, "script": 0}
    assert grades(students) == dict.fromkeys(students, 100) | failing
    note = "a cell was stopped: took more than 2 s of CPU time (lab.ipynb, cell 2, line 2)"
    assert any(note in text for text in students["endless"]["notes"])
    assert "double was not set, because a cell was stopped" in message(students["needed"])


def test_ipythons_own_syntax_and_packages_work(course):
    helper = {"helper.py": RIGHT}
    students = graded(
        course,
        {
            "awaits": ["import asyncio\nFACTOR = await asyncio.sleep(0, 2)", USES_FACTOR],
            "future": ["x = 1", "from __future__ import annotations", "def double(n: Unknown):\n    return 2 * n"],
            "bare": ["ls", "pwd", "pip list", RIGHT],
            "writes": ["%%writefile helper.py\n" + RIGHT, "from helper import double"],
            "runs": {"lab.ipynb": notebook("%run helper"), **helper},
            "runs-notebook": {"lab.ipynb": notebook("%run tools.ipynb"), "tools.ipynb": notebook("%ls", RIGHT)},
            "moves": {
                "lab.ipynb": notebook("%cd /content/drive\n%cd sub", "from helper import *"),
                "sub/helper.py": RIGHT,
            },
            "env": ["n = 2\n%env FACTOR=$n\nimport os\nFACTOR = int(os.environ['FACTOR'])", USES_FACTOR],
            "timeit": [RIGHT, "%%timeit\n" + WRONG],
            "colab": ["from google.colab import drive, files\ndrive.mount('/content')\nfiles.upload()\n" + RIGHT],
            "display": ["from IPython.display import *\nimport IPython\nIPython.display.display(HTML('a'))\n" + RIGHT],
            "otter": ["import otter\ngrader = otter.Notebook('lab.ipynb')\ngrader.check('q1')\n" + RIGHT],
            "nbconvert": f"get_ipython().run_cell_magic('time', '', {RIGHT!r})\ndisplay(double(1))",
            "colab-script": "from google.colab import files\n!pip install numpy\ndisplay(1)\n" + RIGHT,
        },
    )
    assert grades(students) == dict.fromkeys(students, 100)
    assert not [note for student in students.values() for note in student["notes"] if "a cell" in note]


def test_a_plain_script_gets_nothing_of_ipythons(course):
    students = graded(course, {"display": RIGHT + "display(1)", "typo": RIGHT + "x = 5\n%y"})
    assert {name: causes(student) for name, student in students.items()} == {"display": ["load"], "typo": ["syntax"]}


def test_rules_see_the_code_that_magics_run(course):
    looping = "def double(n):\n    while True:\n        return 2 * n\n"
    students = graded(
        course,
        {
            "clean": ["not Python", "%%writefile helper.py\n" + RIGHT, "%run helper.py"],
            "cell": ["not Python", looping],
            "written": ["%%writefile helper.py\n" + looping, "from helper import double"],
            "run": {"lab.ipynb": notebook("%run helper.py"), "helper.py": looping},
            "run-notebook": {"lab.ipynb": notebook("%run tools.ipynb"), "tools.ipynb": notebook(looping)},
        },
        SPEC + '[rules]\nforbid = ["while"]',
    )
    assert grades(students) == {"clean": 100, "cell": 0, "written": 0, "run": 0, "run-notebook": 0}


@pytest.mark.everywhere
def test_a_notebook_runs_as_a_program_and_under_a_suite(course):
    script = '[meta]\nname = "a"\nfile = "lab.py"\n'
    script += '[[cases]]\nname = "echo"\nscript = true\nstdin = "2"\nexpected_stdout = "4\\n"'
    course.bundle(files={"test_lab.py": "import lab\ndef test_two():\n    assert lab.double(2) == 4\n"})
    write(course.tests, {"suite.toml": '[meta]\nname = "b"\nfile = "lab.py"\nsuite = ["test_lab.py"]'})
    students = graded(course, {"right": ["1 / 0", RIGHT, "print(double(int(input())))"], "wrong": [WRONG]}, script)
    assert grades(students) == {"right": 100, "wrong": 0}


DEMOS = {
    "file": "print(open('mine.txt').read())",
    "desktop": "import pathlib\npathlib.Path('C:\\\\Users\\\\me\\\\a.txt').read_text()",
    "outside": "open('/etc/shadow')",
    "argv": "import sys\nprint(int(sys.argv[1]))",
    "unpacked": "from sys import argv\nscript, name = argv",
    "sliced": "import sys\nwords = sys.argv[1:]\ndef main(given):\n    print(given[0])\nmain(words)",
    "turtle": "import turtle\npen = turtle.Turtle()\npen.forward(10)",
    "tk": "from tkinter import *\nroot = Tk()\nroot.mainloop()",
}


def test_a_demo_that_needs_the_students_laptop_is_stepped_over(course):
    mistakes = {"index": "import sys\nsys.argv\n[][0]", "name": "print(nothing)", "value": "a, b = [1]"}
    students = graded(course, {name: f"{demo}\n{RIGHT}" for name, demo in (DEMOS | mistakes).items()})
    assert grades(students) == dict.fromkeys(DEMOS, 100) | dict.fromkeys(mistakes, 0)
    assert all("was skipped" in json.dumps(students[name]["notes"]) for name in DEMOS)


READS = "def double(n):\n    return n * int({})\n"
LOOSE = {
    "case": {"lab.py": READS.format("open('K.TXT').read()"), "k.txt": "2"},
    "backslash": {"lab.py": READS.format("open('Data\\\\k.txt').read()"), "data/k.txt": "2"},
    "exists": {"lab.py": "import os\n" + READS.format("os.path.exists('DATA\\\\K.txt') + 1"), "data/k.txt": ""},
}


def test_a_data_path_as_windows_takes_it_finds_its_file(course):
    exact = {"lab.py": READS.format("open('K.txt').read()"), "K.txt": "2", "k.txt": "3"}
    absent = {"lab.py": READS.format("open('other.txt').read()"), "k.txt": "2"}
    students = graded(course, LOOSE | {"exact": exact, "absent": absent})
    assert grades(students) == dict.fromkeys(students, 100) | {"absent": 0}
    assert "other.txt" in message(students["absent"])


def test_strict_load_turns_all_that_off(course):
    handins = {name: RIGHT + demo for name, demo in DEMOS.items()} | LOOSE
    handins |= {"cell": [RIGHT, "1 / 0"], "prose": [RIGHT, "not Python at all"], "clean": ["%matplotlib inline", RIGHT]}
    students = graded(course, handins, STRICT)
    assert grades(students) == dict.fromkeys(students, 0) | {"clean": 100}
