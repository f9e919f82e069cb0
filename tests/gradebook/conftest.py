"""One class that is graded once. Each test rescores its own copy of the record."""

import json
import shutil

import pytest
from browser import Browser
from support import Course, run, write

DOUBLE = """
[meta]
name = "double"
file = "lab.py"
function = "double"

[rules]
forbid_calls = ["eval"]

[[cases]]
name = "small"
args = [2]
expect = 4

[[cases]]
name = "negative"
args = [-3]
expect = -6
weight = 2
hint = "Try a number below zero."

[[cases]]
name = "secret 7331"
args = [7331]
expect = 14662
hidden = true
"""
GREET = """
[meta]
name = "greet"
file = "lab.py"
function = "greet"

[[cases]]
name = "ada"
args = ["Ada"]
expect = "Hello, Ada"
"""
GREETING = "def greet(name):\n    return 'Hello, ' + name\n"
MARKUP = "</script><img src=x onerror=document.title='taken'><!--"
STUDENTS = {
    "ada": "def double(n):\n    return 2 * n\n" + GREETING,
    "ben": "def double(n):\n    return 2 * abs(n)\n" + GREETING,
    "cyd": "def double(x):\n    return abs(x + x)\n" + GREETING,
    "dov": "def double(n):\n    print('got', n)\n    raise ValueError(n)\n" + GREETING,
    "eve": f"def double(n): return eval('2 * n')\ndef greet(name):\n    print('\\x1b[2J')\n    return {MARKUP!r}\n",
}
ROSTER = """
id,name,email
ada,Ada Okoro,ada@example.edu
ben,Ben Ruiz,ben@example.edu
cyd,Cyd Park,cyd@example.edu
dov,Dov Lind,dov@example.edu
eve,=1+1 <b>Eve</b>,eve@example.edu
fay,Fay Chen,fay@example.edu
gus,Gus Amin,gus@example.edu
"""


def lay_out(folder):
    """fay hands in nothing, and gus no Python file."""
    course = Course(folder)
    course.bundle(files={"double.toml": DOUBLE, "greet.toml": GREET})
    for student, source in STUDENTS.items():
        course.submit(student, source, name="Lab.py" if student == "cyd" else "lab.py")
    course.submit("gus", "I ran out of time.", name="sorry.md")
    write(folder, {"roster.csv": ROSTER})
    return course


class Results:
    markup = MARKUP

    def __init__(self, folder):
        self.folder = folder

    def options(self, policy):
        if policy is None:
            return []
        write(self.folder.parent, {"assignment.toml": policy})
        return ["--policy", self.folder.parent / "assignment.toml"]

    def adjust(self, table):
        write(self.folder, {"adjustments.csv": table})

    def run(self, command, *flags, policy=None, status=0, **options):
        return run("sealmark", command, self.folder, *flags, *self.options(policy), status=status, **options)

    def students(self, policy=None):
        printed = self.run("summarize", "--json", policy=policy).stdout
        return {student["id"]: student for student in json.loads(printed)["students"]}

    def grades(self, policy=None):
        return {name: student["grade"] for name, student in self.students(policy).items()}


@pytest.fixture(scope="session")
def graded(tmp_path_factory):
    course = lay_out(tmp_path_factory.mktemp("graded"))
    course.grade("--roster", course.folder / "roster.csv")
    return course


@pytest.fixture
def results(graded, tmp_path):
    return Results(shutil.copytree(graded.results, tmp_path / "results"))


@pytest.fixture(scope="session")
def unisolated(tmp_path_factory):
    course = lay_out(tmp_path_factory.mktemp("unisolated"))
    course.grade("--roster", course.folder / "roster.csv", "--no-sandbox")
    return Results(course.results)


@pytest.fixture(scope="session")
def browser(tmp_path_factory):
    started = Browser(tmp_path_factory.mktemp("profile"))
    yield started
    started.close()


@pytest.fixture
def chromium(browser):
    """A desktop's window. The page that a test ends on must have had no error."""
    browser.resize(1280, 900)
    yield browser
    assert browser.problems == []
