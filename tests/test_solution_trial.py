"""`grade` tries a spec's solution first, and a case that the solution fails costs nobody a mark."""

import json
import os

import pytest
from support import PYTHON, by_name, run

META = '[meta]\nname = "lab"\nfile = "lab.py"\nsolution = "key.py"\ntimeout = 0.3\n'
DOUBLE = "def f(n):\n    return 2 * n\n"
SOUND = '[[cases]]\nname = "sound"\nfunction = "f"\nargs = [1]\nexpect = 2\n'
STEPS = """
[[scenarios]]
name = "s"
steps = [
    { name = "sound", function = "f", args = [1], expect = 2 },
    { name = "bad", function = "f", args = [2], expect = 5 },
]
"""
BAD = SOUND + '[[cases]]\nname = "bad"\n'
# The rest of a spec in which one case is sound, and one is not.
SPECS = {
    "wrong value": BAD + 'function = "f"\nargs = [2]\nexpect = 5\n',
    "misspelt function": BAD + 'function = "g"\nargs = [2]\nexpect = 4\n',
    "argument left out": BAD + 'function = "f"\nexpect = 4\n',
    "checker that raises": BAD + 'call = "f(2)"\ncheck = { expr = "result[0] == 4" }\n',
    "too little time": BAD + 'call = "sum(map(f, range(10**9)))"\nexpect = 4\n',
    "script": BAD + 'script = true\nexpected_stdout = "4"\n',
    "step": STEPS,
    "suite": 'suite = ["test_lab.py"]\n',
}
SUITE = "from lab import f\n\ndef test_sound():\n    assert f(1) == 2\n\ndef test_bad():\n    assert f(2) == 5\n"


@pytest.mark.parametrize("style", SPECS)
def test_a_case_that_the_solution_fails_is_the_teachers_fault(style, course):
    course.bundle(META + SPECS[style], {"key.py": DOUBLE, **({"test_lab.py": SUITE} if style == "suite" else {})})
    course.submit("right", DOUBLE)
    course.submit("fits-the-mistake", "def f(n):\n    return {1: 2, 2: 5}[n]\n")
    course.submit("wrong", "def f(n):\n    return 0\n")
    done = course.run("--json", status=1)
    assert "nobody passes" in done.stderr and "key.py" in done.stderr
    for student in json.loads(done.stdout)["students"]:
        sound, bad = student["cases"]
        assert (student["grade"], bad["fault"]) == (None, "teacher")
        assert bad["name"] in student["withheld"] and "the solution key.py fails" in student["withheld"]
        assert sound["fault"] == ("student" if student["id"] == "wrong" else None)
    assert "key.py" not in (course.results / "feedback/right.html").read_text()


def test_a_corrected_case_is_graded_on_resuming_and_a_finished_run_tries_nothing(course):
    course.bundle(META + SPECS["wrong value"], {"key.py": DOUBLE})
    course.submit("right", DOUBLE)
    course.grade(status=1)
    course.bundle(META + SPECS["wrong value"].replace("5", "4"))
    logged = os.environ | {"SEALMARK_LOG": "debug"}
    assert course.run("--resume", status=0, env=logged).stderr.count("tried the solution") == 1
    assert course.run("--resume", status=0, env=logged).stderr.count("tried the solution") == 0
    course.submit("second", DOUBLE)
    assert course.run("-j4", status=0, env=logged).stderr.count("tried the solution") == 2


def test_the_rules_do_not_bind_the_solution(course):
    course.bundle(META + SOUND + '[rules]\nforbid_calls = ["sum"]\n', {"key.py": "def f(n):\n    return sum([n, n])\n"})
    course.submit("right", DOUBLE)
    assert by_name(course.grade()["right"])["rules"]["status"] == "passed"


def test_check_shows_the_solutions_own_failure(course):
    course.bundle(META + SPECS["wrong value"], {"key.py": DOUBLE})
    shown = run("sealmark", "check", "-t", course.tests, "--python", PYTHON, status=1).stdout
    assert "expected 5, got 4" in shown and "the solution key.py fails" not in shown
