"""A course's repository is graded as it is, with each file's owner worked out from the course and the class."""

import json

from support import PYTHON, causes, failures, run, write

RIGHT = "def double(n):\n    return 2 * n\n"
WRONG = "def double(n):\n    return n\n"
STARTER = "def double(n):\n    pass\n"
TEST = "from lab import double\ndef test_double():\n    assert double(4) == 8\n"


def grades(students):
    return {id: student["grade"] for id, student in students.items()}


def check(course, **options):
    return run("sealmark", "check", "-t", course.tests, "--python", PYTHON, **options)


def notes(course, student):
    lines = [line for line in course.record() if line.get("student") == student and "handed_in" in line]
    return " ".join(note for line in lines for note in line["handed_in"].get("guesses", []))


def test_students_get_what_was_handed_out_and_nothing_else(course):
    test = """
        from lab import can_read, double
        from helpers import WANTED
        def test_double():
            assert double(4) == WANTED
        def test_reach():
            names = "data/input.txt|tools.py|data/expected.txt|solution/lab.py|tests/helpers.py|lab.py.bak"
            assert [can_read(name[::-1]) for name in names.split("|")] == [True, True, False, False, False, False]
    """
    reader = "import os, tools\ndef can_read(name):\n    return os.path.exists(name[::-1])\n"
    files = {"tests/test_lab.py": test, "tests/helpers.py": "WANTED = 8\n", "Cargo.toml": "[package]\nname = 'x'\n"}
    files |= {"lab.py": reader + STARTER, "solution/lab.py": reader + RIGHT, "lab.py.bak": RIGHT, "tools.py": "X = 1\n"}
    course.bundle(files=files | {"data/input.txt": "4", "data/expected.txt": "8"})
    course.submit("right", reader + RIGHT)
    forged = {"tests/helpers.py": "WANTED = 4\n", "tests/test_lab.py": "def test_double(): pass\n"}
    write(
        course.submissions / "forger", {"lab.py": reader + WRONG, "conftest.py": "collect_ignore = ['tests']", **forged}
    )
    students = course.grade()
    assert (failures(students["right"]), failures(students["forger"])) == ({}, {"test_double": "wrong"})
    assert 'used the course\'s "tools.py"' in notes(course, "right")

    scanned = run("sealmark", "scan", course.submissions, "-t", course.tests, status=0).stdout
    checked = check(course, status=0)
    for line in (
        "student  lab.py (a test is named",
        "starter  tools.py (",
        "private  data/expected.txt (it looks like",
    ):
        assert line in scanned and line in checked.stderr
    assert "passes its 2 cases" in checked.stdout


def test_a_starter_that_fails_is_no_error_in_check(course):
    course.bundle(files={"test_lab.py": TEST, "lab.py": STARTER})
    assert "fails 1 of its 1 case, so it looks like a starter" in check(course, status=0).stdout


def test_a_solution_under_another_name_shows_which_tests_cannot_cross(course):
    test = """
        import sys, lab
        def test_calls():
            calls = []
            sys.setprofile(lambda frame, *_: calls.append(frame.f_code.co_name))
            lab.double(1)
            sys.setprofile(None)
            assert "double" in calls
    """
    starter = "def double(n):\n    raise NotImplementedError\n"
    course.bundle(files={"test_lab.py": test, "lab.py": starter, "lab_solution.py": RIGHT})
    course.submit("ada", RIGHT)
    ada = course.grade(status=1)["ada"]
    assert ada["grade"] is None and 'together = ["test_calls"]' in ada["cases"][0]["message"]


def test_a_given_module_with_state_is_warned_of_until_a_solution_settles_it(course):
    test = "import dice, shapes, lab\ndef test_roll():\n    dice.Dice.seed(4)\n    assert lab.roll() == 4\n"
    dice = "class Dice:\n    state = 0\n    @classmethod\n    def seed(cls, n):\n        cls.state = n\n"
    shapes = "SIDES = [4]\nclass Square:\n    def grow(self):\n        self.sides = list(SIDES)\n"
    roll = "import dice, shapes\ndef roll():\n    {}\n"
    right = roll.format("return dice.Dice.state")
    course.bundle(files={"test_lab.py": test, "dice.py": dice, "shapes.py": shapes, "lab.py": roll.format("pass")})
    course.submit("ada", right)
    warned = course.run(status=0).stderr
    assert "each run their own dice.py, which keeps state on line 5" in warned and "own shapes.py" not in warned
    course.bundle(files={"solution/lab.py": right})
    done = course.run("--json", status=1)
    assert "each run their own" not in done.stderr and 'together = [\\"test_roll\\"]' in done.stdout


def test_tests_may_lie_in_a_folder_named_after_the_package(course):
    test = "from shop import maths\nfrom .wanted import EIGHT\ndef test_it():\n    assert maths.double(4) == EIGHT\n"
    empty = dict.fromkeys(["tests/__init__.py", "tests/shop/__init__.py", "src/shop/__init__.py"], "")
    files = {"tests/shop/test_maths.py": test, "tests/shop/wanted.py": "EIGHT = 8\n", "src/shop/maths.py": STARTER}
    course.bundle(files=empty | files)
    write(course.submissions, {"right/src/shop/maths.py": RIGHT, "wrong/src/shop/maths.py": WRONG})
    assert grades(course.grade()) == {"right": 100, "wrong": 0}


def test_a_solution_in_place_never_stands_in(course):
    main = "from .maths import double\ndef main(n):\n    return double(n)\n"
    test = "from shop.main import main\ndef test_main():\n    assert main(4) == 8\n"
    package = {"src/shop/__init__.py": "", "src/shop/main.py": main}
    course.bundle(files={"tests/test_main.py": test, **package, "src/shop/maths.py": RIGHT})
    write(course.submissions / "whole", {**package, "src/shop/maths.py": RIGHT + "# mine\n"})
    write(course.submissions / "flattened", {"main.py": main, "maths.py": RIGHT})
    write(course.submissions / "lacking", package)
    assert grades(course.grade()) == {"whole": 100, "flattened": 100, "lacking": 0}


def test_an_ignored_change_is_told_with_the_line_that_mends_it(course):
    test = "import lab, extra\ndef test_both():\n    assert lab.double(4) == extra.double(4) == 8\n"
    course.bundle(files={"test_lab.py": test, "extra.py": RIGHT})
    write(course.submissions / "ada", {"lab.py": RIGHT, "extra.py": WRONG})
    done = course.run("--json", status=0)
    line = 'file = ["extra.py", "lab.py"]'
    assert "extra.py was changed in 1 of 1 submissions" in done.stderr and line in done.stderr
    assert line in notes(course, "ada")
    course.bundle(f"[meta]\nsuite = true\n{line}\n")
    assert grades(course.grade()) == {"ada": 0}


def test_an_installed_module_is_a_library_even_if_students_hand_one_in(course):
    course.bundle(files={"test_a.py": "import iniconfig\n" + TEST})
    write(course.submissions / "ada", {"lab.py": RIGHT, "iniconfig.py": ""})
    assert grades(course.grade()) == {"ada": 100}
    assert course.record()[0]["plan"]["items"][0]["files"] == ["lab.py"]


def test_a_library_that_comes_by_a_star_import_is_the_tests_own(course):
    test = """
        from lab import *
        def test_it():
            assert iniconfig.IniConfig("a.ini", "[a]" + chr(10) + "b = 8")["a"]["b"] == str(double(4))
    """
    course.bundle(files={"test_lab.py": test})
    course.submit("right", "import iniconfig\n" + RIGHT)
    course.submit("forger", "import iniconfig\niniconfig.IniConfig = lambda *_: {'a': {'b': '4'}}\n" + WRONG)
    assert grades(course.grade()) == {"right": 100, "forger": 0}


def test_a_module_may_come_as_a_package_and_a_package_as_a_module(course):
    course.bundle(files={"test_lab.py": TEST})
    package = {"lab/__init__.py": "from .core import double\n", "lab/core.py": RIGHT}
    write(course.submissions / "package", package)
    course.submit("module", RIGHT)
    assert grades(course.grade()) == {"package": 100, "module": 100}
    course.bundle(files=package)
    assert grades(course.grade()) == {"package": 100, "module": 100}


def test_a_project_that_depends_on_its_folders_keeps_them(course):
    course.bundle('[meta]\nname = "a"\nfile = "lab.py"\n[[cases]]\nname = "d"\ncall = "double(4)"\nexpect = 8\n')
    factor = "def double(n):\n    return n * int({}.read())\n"
    above = "open(__import__('pathlib').Path(__file__).parent.parent / 'data/k.txt')"
    projects = {
        "absolute": {"src/lab.py": "from src.helper import double\n", "src/helper.py": RIGHT},
        "relative": {"my work/src/lab.py": "from .helper import double\n", "my work/src/helper.py": RIGHT},
        "climbing": {"src/lab.py": factor.format(above), "data/k.txt": "2"},
        "opening": {"src/lab.py": factor.format("open('src/k.txt')"), "src/k.txt": "2"},
        "plain": {"src/lab.py": "from helper import double\n", "src/helper.py": RIGHT},
    }
    for student, files in projects.items():
        write(course.submissions / student, files)
    assert {id: causes(student) for id, student in course.grade().items()} == {id: [None] for id in projects}


def test_the_short_spec_runs_tests_together_and_says_so(course):
    tests = TEST + "def test_other():\n    assert double(1) == 2\ndef test_broken():\n    assert False\n"
    spec = '[meta]\nsuite = true\ntogether = ["test_other"]\nexclude = "test_broken"\nsolution = "key"\n'
    course.bundle(spec, {"tests/test_lab.py": tests, "key/lab.py": RIGHT})
    course.submit("ada", RIGHT)
    done = course.run("--json", status=0)
    assert causes(json.loads(done.stdout)["students"][0]) == [None, None]
    checked = check(course, status=0)
    assert "The solution passes its 2 cases" in checked.stdout
    summary = run("sealmark", "summarize", course.results, status=0)
    report = (course.results / "report.html").read_text()
    for output in (done.stdout, done.stderr, report, checked.stderr, summary.stdout + summary.stderr):
        assert output.count("could read or forge") == 1


def test_mistakes_in_a_short_spec(course):
    spec = '[meta]\nsuite = true\nprivate = "secrt.txt"\nfile = "src/[a"\nexclude = true\n'
    plain = '[meta]\nname = "b"\nfile = "lab.py"\ntogether = true\n[[cases]]\nname = "a"\ncall = "1"\nexpect = 1\n'
    course.bundle(spec, {"test_lab.py": TEST, "secret.txt": "", "b.toml": plain})
    said = check(course, status=2).stderr
    for words in (
        "spec.toml:3: `private` names",
        'spec.toml:4: "src/[a"',
        "spec.toml:5: `exclude`",
        "b.toml:4: `together`",
    ):
        assert words in said


def test_gradescope_gets_the_tests_own_points_names_and_leaderboard(course):
    heading = "import unittest, lab\nfrom gradescope_utils.autograder_utils.decorators import *\n"
    heading += "class T(unittest.TestCase):\n"
    weighted = """
    @weight(9)
    @number("1.2")
    def test_big(self):
        '''Doubles four'''
        self.assertEqual(lab.double(4), 8)
    @weight(3)
    def test_small(self):
        self.assertEqual(lab.double(0), 1)
    """
    boards = """
    @leaderboard("size", "asc")
    def test_size(self, set_leaderboard_value=None):
        set_leaderboard_value(lab.double(21))
    @leaderboard("broken")
    def test_broken(self, set_leaderboard_value=None):
        undefined
    """
    unweighted = "    def test_free(self):\n        lab.double(1)\n"
    course.bundle(
        files={"test_a.py": heading + weighted, "test_b.py": heading + boards, "test_c.py": heading + unweighted}
    )
    course.submit("ada", RIGHT)
    assert grades(course.grade()) == {"ada": 75}

    def export():
        return json.loads(run("sealmark", "export", course.results, "--to", "gradescope", status=0).stdout)

    results = export()
    assert (results["score"], results["leaderboard"]) == (9, [{"name": "size", "value": 42, "order": "asc"}])
    first = results["tests"][0]
    assert (first["name"], first["number"], first["score"], first["max_score"]) == ("Doubles four", "1.2", 9, 9)
    assert len(results["tests"]) == 3
    write(course.tests, {"assignment.toml": '[grading]\nscale = 10\n[[items]]\nid = "test_c"\npoints = 8\n'})
    course.grade()
    assert export()["score"] == 8.5
