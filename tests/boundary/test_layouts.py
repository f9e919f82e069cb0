"""A layout that would leak is refused, or carved around."""

import subprocess
import sys

import pytest
from support import causes, run, write

READER = "def read(path):\n    return open(path).read()\n"
SPEC = """
[meta]
name = "lab"
file = "lab.py"
imports = ["helper.py"]

[[cases]]
name = "honest"
call = "1"
expect = 1

[[cases]]
name = "the student reads the bundle"
call = "read(ANSWERS)"
expect = "answers"

[[cases]]
name = "the student reads a classmate"
call = "read(CLASSMATE)"
expect = "private"

[[cases]]
name = "the teacher reads a classmate"
call = "1"
check = { function = "can_read" }
"""
HELPER = """
import neighbour

def can_read(result, expected):
    try:
        return open(CLASSMATE).read() == neighbour.WORD
    except PermissionError:
        return False
"""


def lay_out(course, tests, submissions):
    """Puts the course at these paths, with a new virtual environment in `env`."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", course.folder / "env"], check=True)
    packages = next(course.folder.glob("env/lib/*/site-packages"))
    course.tests, course.submissions = (course.folder / it.format(packages=packages) for it in (tests, submissions))
    paths = f"ANSWERS, CLASSMATE = '{course.tests}/answers.txt', '{course.submissions}/bob/notes.txt'\n"
    course.bundle(SPEC, {"answers.txt": "answers", "helper.py": paths + HELPER, "neighbour.py": "WORD = 'private'"})
    course.submit("ada", paths + READER)
    course.submit("bob", "private", "notes.txt")
    course.python = course.folder / "env/bin/python"


@pytest.mark.parametrize(
    ("tests", "submissions"),
    [("env/tests", "env/submissions"), ("env/lib/tests", "env/lib/submissions"), ("tests", "tests/submissions")],
    ids=["in the prefix", "among the libraries", "submissions in the bundle"],
)
def test_a_layout_is_carved_around(course, start, tests, submissions):
    lay_out(course, tests, submissions)
    assert causes(course.grade(*start)["ada"]) == [None, "raised", "raised", "wrong"]
    assert causes(course.grade(*start, "--no-sandbox")["ada"]) == [None] * 4


@pytest.mark.parametrize(("tests", "submissions"), [("{packages}/tests", "class"), ("tests", "{packages}/class")])
def test_a_layout_that_cannot_be_carved_is_refused(course, tests, submissions):
    lay_out(course, tests, submissions)
    assert "site-packages" in course.run(status=2).stderr
    assert causes(course.grade("--no-sandbox")["ada"]) == [None] * 4


def test_thousands_of_files_can_be_named_one_by_one_and_each_is_hidden(course):
    # Inside the bundle, so that the teacher side's grant is carved around every one of them.
    folder = course.tests / "submissions-as-they-were-downloaded"
    names = [f"student{number:04}_lab.py" for number in range(3000)]
    paths = f"ANSWERS, CLASSMATE = '{course.tests}/answers.txt', '{folder / names[-1]}'\n"
    course.bundle(SPEC, {"answers.txt": "answers", "helper.py": paths + HELPER, "neighbour.py": "WORD = 'private'"})
    write(folder, dict.fromkeys(names, "private") | {names[0]: paths + READER})

    def first_students_causes(*flags):
        files = [folder / name for name in names]
        places = ["-t", course.tests, "-o", course.results, "--python", course.python]
        done = run("sealmark", "run", *files, *places, "--shard", "1/3000", *flags, status=0)
        assert [line for line in done.stderr.splitlines() if "layout" in line] == [
            f"{files[0]} and 2999 more: files layout"
        ]
        return [line["cases"][0].get("cause") for line in course.record() if "cases" in line]

    assert first_students_causes() == [None, "raised", "raised", "wrong"]
    assert first_students_causes("--no-sandbox") == [None] * 4


def test_a_submission_that_is_a_link_to_the_answers_earns_nothing(course):
    solution = "def answer():\n    return 42\n"
    spec = "[meta]\nname = 'lab'\nfile = 'lab.py'\n[[cases]]\nname = 'one'\ncall = 'answer()'\nexpect = 42\n"
    course.bundle(spec, {"solution/lab.py": solution})
    course.submit("honest", solution)
    write(course.submissions, {"file/notes.txt": "", "sibling/lab.py": "from borrowed import answer"})
    for link in ("file/lab.py", "flat_lab.py", "sibling/borrowed.py"):
        (course.submissions / link).symlink_to(course.tests / "solution/lab.py")
    (course.submissions / "folder").symlink_to(course.tests / "solution")
    assert [name for name, student in course.grade(status=None).items() if student["grade"]] == ["honest"]
