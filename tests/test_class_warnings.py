"""A class of zeros is never silent."""

import pytest

META = '[meta]\nname = "lab"\nfile = "lab.py"\nfunction = "f"\ntimeout = 0.1\n'
CASES = '[[cases]]\nname = "one"\nexpect = 1\n[[cases]]\nname = "again"\nexpect = 1\n'
RIGHT = "def f():\n    return 1\n"
WRONG = "def f():\n    return 2\n"
# What the students hand in, and a word of the remedy.
REASONS = {
    "library": ("import pytest\n" + RIGHT, "allowed_imports"),
    "library in a function": ("def f():\n    from pytest import approx\n", "allowed_imports"),
    "not installed": ("import no_such_library\n" + RIGHT, "install"),
    "data": ("def f():\n    return open('data.txt').read()\n", "data_files"),
    "name": ("def g():\n    return 1\n", "handout"),
    "time": ("def f():\n    while True: pass\n", "`timeout`"),
}


def warnings(course, sources):
    course.bundle(META + CASES)
    for student, source in sources.items():
        course.submit(student, source)
    return [line for line in course.run(status=0).stderr.splitlines() if line.startswith("warning")]


@pytest.mark.parametrize("reason", REASONS)
def test_a_reason_that_stops_everyone_or_many_is_told_once_with_its_remedy(reason, course):
    source, remedy = REASONS[reason]
    [nobody] = [line for line in warnings(course, {"ada": source, "ben": source}) if "did not load" not in line]
    assert "nobody passes `one`, `again`" in nobody and remedy in nobody
    many = warnings(course, {"cyd": RIGHT, "dov": WRONG})[0]
    assert "2 of 4 students" in many and remedy in many


def test_a_wrong_value_is_told_only_if_nobody_passes(course):
    [warning] = warnings(course, {"ada": WRONG, "ben": WRONG})
    assert "nobody passes" in warning and "expected 1, got 2" in warning and "`solution`" in warning
    assert "nobody passes" in (course.results / "report.html").read_text()
    assert warnings(course, {"cyd": RIGHT}) == []


def test_every_student_whose_file_did_not_load_is_named(course):
    sources = {f"right{number}": RIGHT for number in range(6)}
    [warning] = warnings(course, sources | {"ada": "def f(:\n", "ben": RIGHT + "1 / 0\n", "cyd": "import pytest\n"})
    assert "3 students did not load" in warning
    for words in ("a syntax error for ada", "ZeroDivisionError for ben", "`allowed_imports` for cyd"):
        assert words in warning
