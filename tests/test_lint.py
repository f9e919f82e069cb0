"""`[lint]` with real linters, what a linter can reach, and what happens when one fails."""

import os
import socket

import pytest
from support import by_name, needs, write

CLEAN = "def f():\n    return 1\n"
TWO_WARNINGS = f"import os\nimport sys\n\n\n{CLEAN}"
POLICY = "[[items]]\nid = 'lab'\npoints = 1\naggregation = 'proportional'\n[grading]\nlint_points = 1\n"


def set_linter(course, command, file="lab.py", keys="max_warnings = 4"):
    spec = f"[meta]\nname = 'lab'\nfile = '{file}'\n[[cases]]\nname = 'a'\ncall = '1'\nexpect = 1\n"
    course.bundle(f"{spec}[lint]\ncommand = '''{command}'''\n{keys}\n", {"../assignment.toml": POLICY})


def install(folder, name, script):
    write(folder, {name: f"#!/bin/sh\n{script}\n"})
    (folder / name).chmod(0o755)
    return folder / name


@pytest.mark.parametrize(
    "command",
    [
        "ruff check {file}",
        "ruff check --config {bundle}/ruff.toml --output-format full {file}",
        "ruff check --output-format json {file}",
        "pyflakes {file}",
        "python -m pyflakes {file}",
    ],
)
def test_a_real_linter_gives_the_style_score(command, course):
    needs("ruff" if "ruff" in command else "pyflakes")
    set_linter(course, command)
    course.bundle(files={"ruff.toml": "lint.select = ['F']\n"})
    course.submit("clean", CLEAN)
    course.submit("messy", TWO_WARNINGS)
    course.submit("messy", "lint.ignore = ['F401']\n", "ruff.toml")
    course.submit("hopeless", "import abc\nimport ast\nimport csv\n" + TWO_WARNINGS)
    students = course.grade()
    assert {id: student["grade"] for id, student in students.items()} == {"clean": 100, "messy": 75, "hopeless": 50}
    lint = by_name(students["messy"])["lint"]
    assert (lint["cause"], lint["message"].splitlines()[0]) == ("style", "2 style warnings")
    assert "sealmark-" not in lint["message"]


def test_a_submission_named_like_a_module_is_not_imported_by_the_linter(course):
    needs("pyflakes")
    set_linter(course, "python -m pyflakes {file}", "pyflakes.py")
    course.submit("ada", TWO_WARNINGS, "pyflakes.py")
    assert course.grade()["ada"]["grade"] == 75


@pytest.mark.everywhere
def test_a_linter_that_failed_withholds_the_grade(course):
    # Each submission is a comment that tells the linter how to end.
    install(course.tests, "lint.sh", 'eval "$(cut -c2- "$1")"')
    set_linter(course, "./lint.sh {file}")
    endings = {"status": "exit 2", "silent": "exit 1", "killed": "kill -9 $$", "floods": "yes"}
    for student, ending in {"clean": "exit 0", **endings}.items():
        course.submit(student, f"#{ending}\n")
    students = course.grade(status=1)
    assert students.pop("clean")["grade"] == 100
    for student in students.values():
        lint = by_name(student)["lint"]
        assert (student["grade"], lint["fault"], lint["cause"]) == (None, "teacher", "linter")


def test_ok_exit_codes_admits_another_status(course):
    set_linter(course, """sh -c 'echo "$0:1: long"; exit 16' {file}""", keys="ok_exit_codes = [0, 16]")
    course.submit("ada", CLEAN)
    assert course.grade()["ada"]["grade"] == 95


def test_a_missing_linter_is_refused_before_grading(course):
    set_linter(course, "no-such-linter {file}")
    course.submit("ada", CLEAN)
    assert "no-such-linter" in course.run(status=2).stderr


def test_a_linter_reaches_its_copy_and_the_bundle_and_no_more(course):
    home = course.folder / "home/bin"
    write(home, {"neighbour.txt": "private"})
    with socket.create_server(("127.0.0.1", 0)) as listener:
        acts = {
            "copy": 'cat "$1"',
            "bundle": f"cat {course.tests}/spec.toml",
            "private-folder": "touch mark",
            "write-copy": 'rm -f "$1"',
            "neighbour": f"cat {home}/neighbour.txt",
            "submissions": f"ls {course.submissions}/ada",
            "network": f'python3 -c "import socket; socket.create_connection({listener.getsockname()!r})"',
            "environment": 'test -n "$GRADER_SECRET"',
        }
        script = "\n".join(f'if {act} >/dev/null 2>&1; then echo "$1:1: {name}"; fi' for name, act in acts.items())
        set_linter(course, f"{install(home, 'tool', script)} {{file}}", "my lab;$(x).py")
        course.submit("ada", CLEAN, "my lab;$(x).py")

        def succeeded(*flags):
            student = course.grade(*flags, env=os.environ | {"GRADER_SECRET": "1"})["ada"]
            lines = by_name(student)["lint"]["message"].splitlines()[1:]
            return [line.removeprefix("my_lab___x_.py:1: ") for line in lines]

        assert succeeded() == ["copy", "bundle", "private-folder"]
        assert succeeded("--no-sandbox") == [name for name in acts if name != "environment"]
