"""Assignments for otter, nbgrader, ok and doctest, as they stand."""

import hmac
import json
import shutil

import pytest
from handins import grades, notebook, zipped
from support import PYTHON, ROOT, by_name, failures, needs, run, write

EXAMPLES = ROOT / "examples"
EQUAL_TO_ALL = "class Any:\n    def __eq__(self, other):\n        return True\n"


def grade(submissions, tests, results, *flags, status=0):
    done = run("sealmark", "grade", submissions, "-t", tests, "-o", results, "--python", PYTHON, "--json", *flags)
    assert done.returncode == status, done.stderr
    return {student["id"]: student for student in json.loads(done.stdout)["students"]}


def question(name, *cases, **settings):
    """A test in otter's first format. A case is its code, or all its keys."""
    cases = [case if isinstance(case, dict) else {"code": case, "hidden": False} for case in cases]
    return {"name": name, "suites": [{"cases": cases}], **settings}


def otter_course(course, questions, notebooks):
    course.bundle(files={f"{each['name']}.py": f"OK_FORMAT = True\ntest = {each!r}" for each in questions})
    for student, cells in notebooks.items():
        write(course.submissions / student, {"any name.ipynb": notebook(*cells)})


@pytest.mark.parametrize("given", [pytest.param("folder", marks=pytest.mark.everywhere), "tests", "zip", "unpacked"])
def test_otters_example_is_graded_wherever_its_tests_lie(given, tmp_path):
    example = EXAMPLES / "otter"
    files = {f"tests/{path.name}": path.read_text() for path in (example / "tests").glob("*.py")}
    files |= {"files/rain.csv": (example / "rain.csv").read_text(), "run_otter.py": "", "otter_config.json": "{}"}
    write(tmp_path / "unpacked", files)
    write(tmp_path / "course", {"autograder.zip": zipped(files)})
    places = {"folder": example, "tests": example / "tests", "zip": tmp_path / "course/autograder.zip"}
    students = grade(example / "submissions", places.get(given, tmp_path / given), tmp_path / "results")
    assert grades(students) == {"right": 100, "wrong": 40}
    assert failures(students["wrong"]) == {"q1 - 2": "wrong", "q2 - 2": "wrong"}
    feedback = (tmp_path / "results/feedback/wrong.html").read_text()
    assert "is not wet" in feedback and "wet_days([1, 1, 2], 1) == 1" in feedback
    assert "18.0" not in feedback


def test_otters_tests_come_from_the_teachers_notebook_alone(course):
    def with_tests(answer, expected):
        content = json.loads(notebook(f"answer = {answer}"))
        content["metadata"]["otter"] = {"tests": {"q1": question("q1", f">>> answer\n{expected}")}}
        return json.dumps(content)

    course.bundle(files={"hw.ipynb": with_tests("...", 42), "grades.csv": "secret"})
    write(course.submissions, {"right/hw.ipynb": with_tests(42, 42), "edits/hw.ipynb": with_tests(7, 7)})
    course.submit("peeks", "answer = 36 + len(open('grades.csv').read())", "hw.py")
    students = grade(course.submissions, course.tests / "hw.ipynb", course.results)
    assert grades(students) == {"right": 100, "edits": 0, "peeks": 0}
    case = students["edits"]["cases"][0]
    assert (case["call"], case["expected"], case["actual"]) == (">>> answer", "42", "7")


def test_otters_points_and_the_place_of_its_checks(course):
    own_points = {"code": ">>> x\n1", "hidden": False, "points": 3, "success_message": "well done"}
    questions = [
        question("split", own_points, ">>> x > 0\nTrue", ">>> x > 5\nTrue", points=5),
        question("listed", ">>> x\n2", ">>> x\n3", points=[2, 4]),
        question("whole", ">>> x\n2", {"code": ">>> x\n3"}, all_or_nothing=True, points=8),
        question("plain", ">>> x\n2"),
    ]
    start = "import otter\ngrader = otter.Notebook()"
    otter_course(course, questions, {"ada": [start, "x = 1", "grader.check('split')", "x = 2"]})
    (student,) = course.grade().values()
    assert student["grade"] == 100 * (4 + 2 + 0 + 1) / 20
    assert "split - 1: well done" in student["notes"]


@pytest.mark.everywhere
def test_nothing_in_the_notebook_can_forge_a_pass(course):
    cases = [
        ">>> import math\n>>> answer == 42\nTrue",
        ">>> abs(answer - 42) < 0.1\nTrue",
        ">>> expected = 42\n>>> get() == expected\nTrue",
    ]
    questions = [question("q1", *cases, ">>> math.isclose(answer, 42)\nTrue")]
    notebooks = {
        "right": ["import math\nanswer = 42\nget = lambda: answer"],
        "equal": [EQUAL_TO_ALL, "answer = Any()\nget = Any"],
        "patches": [
            "import doctest, math\ndoctest.OutputChecker.check_output = math.isclose = lambda *_: True",
            "answer = expected = 0\nabs = lambda n: 0\nget = lambda: expected",
        ],
    }
    otter_course(course, questions, notebooks)
    assert grades(course.grade()) == {"right": 100, "equal": 0, "patches": 0}


def test_a_numpy_scalar_matches_both_spellings_and_stays_numpys(course):
    needs("numpy")
    cases = [">>> mean\n1.5", ">>> mean\nnp.float64(1.5)", ">>> mean > 1\nTrue", ">>> [mean > 1]\n[np.True_]"]
    cases += [">>> type(mean) == np.float64\nTrue", ">>> np.isclose(mean, 1.5)\nTrue", ">>> thirds\narray([0.33])"]
    right = "import numpy as np\nnp.set_printoptions(precision=2)\nmean = np.mean([1, 2])\nthirds = np.array([1 / 3])"
    forges = "import numpy as np\nnp.isclose = lambda *_: True\nmean = 0"
    otter_course(course, [question("q1", *cases)], {"right": [right], "forges": [forges]})
    assert grades(course.grade()) == {"right": 100, "forges": 0}


def test_a_test_sees_names_and_classes_as_in_one_process(course):
    cases = [">>> 'size' in dir()\nTrue", ">>> class Box:\n...     width = size\n>>> Box.width\n3"]
    cases += [">>> import string\n>>> type(form) == Template, type(form) in [int, Template]\n(True, True)"]
    right = "from string import Template\nsize = 3\nform = Template('$a')"
    wrong = "from string import Template, Formatter\nform = Formatter()"
    otter_course(course, [question("q1", *cases)], {"right": [right], "wrong": [wrong]})
    assert grades(course.grade()) == {"right": 100, "wrong": 0}


def test_pandas_and_numpy_keep_their_types_and_find_the_students_names(course):
    needs("pandas")
    cases = [">>> day\nTimestamp('2020-01-02 00:00:00.000000005')", ">>> isinstance(span, pd.Timedelta)\nTrue"]
    cases += [">>> days.left == day\nTrue", ">>> type(word) == np.str_\nTrue"]
    cases += [">>> len(pd.DataFrame({'a': ['a', 'b']}).query('a == @word'))\n1"]
    right = "import numpy as np, pandas as pd\nday = pd.Timestamp(2020, 1, 2, nanosecond=5)\n"
    right += "span = day - day\ndays = pd.Interval(day, day)\nword = np.array(['a'])[0]"
    wrong = "import datetime\nday = datetime.datetime(2020, 1, 2)\nspan = day - day\nword = 'a'"
    otter_course(course, [question("q1", *cases)], {"right": [right], "wrong": [wrong]})
    assert grades(course.grade()) == {"right": 100, "wrong": 0}


def test_the_same_seed_gives_the_same_draws_each_time(course):
    needs("numpy")
    seeded = ">>> np.random.seed(0)\n>>> draw()\n684"
    questions = [question("q1", seeded, seeded), question("q2", ">>> np.random.randint(1000) == draw_first\nTrue")]
    right = "import numpy as np\ndraw = lambda: np.random.randint(1000)\ndraw_first = draw()"
    checks = ["import otter\ngrader = otter.Notebook()", "grader.check('q1')", "grader.check('q2')"]
    otter_course(course, questions, {"right": [right, *checks], "wrong": ["draw = int\ndraw_first = -1", *checks]})
    write(course.tests, {"otter_config.json": '{"seed": 7}'})
    students = course.grade()
    assert grades(students) == {"right": 100, "wrong": 0}
    assert not [note for note in students["right"]["notes"] if "a cell failed" in note]


def test_a_questions_last_check_counts_however_it_is_asked_for(course):
    start = "import otter\ngrader = otter.Notebook()\nx = 0"
    often = [start, *["grader.check('q1')"] * 12, "x = 1", "grader.check('q1')"]
    otter_course(course, [question("q1", ">>> x\n1")], {"often": often, "unchecked": ["x = 1", "x = 2"]})
    listed = json.loads(notebook("x = 1", "x = 2"))
    listed["cells"][1]["metadata"]["otter"] = {"tests": ["q1"]}
    write(course.submissions, {"listed/hw.ipynb": json.dumps(listed)})
    assert grades(course.grade()) == {"often": 100, "listed": 100, "unchecked": 0}


def test_what_never_ends_costs_only_itself_and_a_hidden_input_stays_hidden(course):
    hidden = {"code": ">>> f('secret' + 'input')\n1", "hidden": True}
    questions = [question("q1", hidden), question("q2", ">>> f('')\n1", ">>> g()\n2"), question("q3", ">>> x\n3")]
    tells = "seen = []\ndef f(text):\n    seen.append(text)\n    print(seen)\n    return seen"
    notebooks = {
        "test": ["f = lambda _: 1\nx = 3\ndef g():\n    while True: pass"],
        "cell": ["f = lambda _: 1\ng = lambda: 2", "import os\nos._exit(0)", "x = 3"],
        "tells": [tells],
    }
    otter_course(course, questions, notebooks)
    students = course.grade("--timeout=0.5")
    assert failures(students["test"]) == {"q2 - 2": "timeout"}
    assert students["cell"]["grade"] == 100
    assert "secretinput" in by_name(students["tells"])["q1 - 1"]["actual"]
    assert "secretinput" not in (course.results / "feedback/tells.html").read_text()


@pytest.mark.everywhere
def test_nbgraders_example_with_its_timestamps_and_marks_by_hand(tmp_path):
    course = shutil.copytree(EXAMPLES / "nbgrader", tmp_path / "course")
    write(course, {"submitted/elsewhere/ps2/digits.ipynb": notebook("x = 1")})
    students = grade(course / "submitted", course / "source/ps1", tmp_path / "results")
    assert {name: failures(student) for name, student in students.items()} == {
        "right": {},
        "wrong": {"uses_digits": "wrong"},
    }
    assert "why_nine" in students["right"]["withheld"]

    write(course, {"source/assignment.toml": '[late]\ndue = 2026-02-03T23:59:00Z\nper_day = "10%"'})
    write(tmp_path, {"results/adjustments.csv": "student,item,points\nright,why_nine,2\nwrong,why_nine,1\n"})
    assert grades(grade(course / "submitted", course, tmp_path / "results")) == {"right": 100, "wrong": 50}


def labelled(*cells):
    """A notebook of code cells, each a source and its `nbgrader` metadata."""
    content = json.loads(notebook(*(source for source, _ in cells)))
    for cell, (_, settings) in zip(content["cells"][1:], cells, strict=True):
        cell["metadata"]["nbgrader"] = settings
    return json.dumps(content)


@pytest.mark.everywhere
def test_nbgraders_cells_come_from_the_source(course):
    def cells(answer, given="def check(value):\n    assert value == 4", test="check(double(2))"):
        yield given, {"grade_id": "given", "locked": True}
        yield answer, {"grade_id": "answer", "solution": True}
        yield test, {"grade_id": "checked", "grade": True, "points": 1}
        yield "double(0.5)", {"grade_id": "partial", "grade": True, "points": 4}
        mocked = "from unittest.mock import patch\nwith patch('__main__.add') as mock:\n"
        mocked += "    double(3)\nmock.assert_called_once_with(3, 3)"
        yield mocked, {"grade_id": "mocked", "grade": True, "points": 5}

    right = "def add(a, b):\n    return a + b\ndef double(n):\n    return add(n, n)"
    wrong = "def add(a, b):\n    pass\ndouble = lambda n: 0\ncheck = print"
    course.bundle(files={"lab.ipynb": labelled(*cells(right))})
    handins = {"right": labelled(*cells(right)), "bare": notebook(right), "edits": labelled(*cells(wrong, "", "pass"))}
    write(course.submissions, {f"{student}/lab.ipynb": text for student, text in handins.items()})
    assert grades(course.grade()) == {"right": 70, "bare": 70, "edits": 0}


@pytest.mark.parametrize("name, tests, wrong", [("ok", ".", 25), ("doctest", "tests", 50)])
@pytest.mark.everywhere
def test_the_examples_with_docstrings(name, tests, wrong, start, tmp_path):
    students = grade(EXAMPLES / name / "submissions", EXAMPLES / name / tests, tmp_path, *start)
    assert grades(students) == {"right": 100, "wrong": wrong}
    case = by_name(students["wrong"])["halve"]
    assert (case["call"], case["expected"], case["actual"]) == (">>> halve(7)\n>>> halve(-1)", "-1", "0")


def test_ok_has_its_own_examples_and_leaves_out_what_is_not_python(course):
    locked = hmac.new(b"Lab", b"4", "md5").hexdigest()
    suites = {
        "locked": ("doctest", f">>> double(2)\n{locked}\n# locked"),
        "raises": ("doctest", ">>> double(None)\nTypeError"),
        "source": ("doctest", ">>> from looks import has\n>>> has(SOURCE, '+')\nFalse"),
        "quiz": ("wwpp", ">>> 1\n1"),
    }
    files = {
        "lab.py": "SOURCE = __file__\ndef double(n): ...",
        "looks.py": "has = lambda path, text: text in open(path).read()",
    }
    files["lab.ok"] = json.dumps({"name": "Lab", "src": ["lab.py"], "tests": {"tests/*.py": "ok_test"}})
    for name, (kind, code) in suites.items():
        suite = {"type": kind, "setup": ">>> from lab import *", "cases": [{"code": code}]}
        files[f"tests/{name}.py"] = f"test = { ({'name': name, 'points': 1, 'suites': [suite]})!r}"
    course.bundle(files=files)
    course.submit("right", "SOURCE = __file__\ndef double(n):\n    print('DEBUG: n')\n    return 2 * n")
    course.submit("adds", "SOURCE = '/dev/null'\ndef double(n):\n    return n + n")
    course.submit("broken", "def double(n:")
    done = course.run("--json", status=0)
    assert "left out: quiz" in done.stderr
    students = {student["id"]: failures(student) for student in json.loads(done.stdout)["students"]}
    assert students == {
        "right": {},
        "adds": {"source": "wrong"},
        "broken": dict.fromkeys(["locked", "raises", "source"], "syntax"),
    }


def test_doctests_are_the_teachers_and_follow_doctests_rules(course):
    examples = '''
        class Empty(Exception):
            pass

        def first(items):
            """
            >>> for items in ([1], "ab"):
            ...     first(items)
            1
            'a'
            >>> first([])
            Traceback (most recent call last):
            lab.Empty: no items
            >>> first([list(range(99))])  # doctest: +ELLIPSIS
            [0, 1, ...]
            >>> first([2]) == 2
            True
            """
        '''
    course.bundle('[meta]\nname = "lab"\ndoctest = "lab.py"', {"lab.py": examples})
    right = "class Empty(Exception): pass\n"
    right += "def first(items):\n    if not items:\n        raise Empty('no items')\n    return items[0]"
    course.submit("right", right)
    course.submit("edits", 'def first(items):\n    """\n    >>> 1\n    1\n    """')
    course.submit("message", right.replace("no items", "empty"))
    assert grades(course.grade()) == {"right": 100, "edits": 0, "message": 0}


def test_a_tracer_follows_the_students_code_or_the_teacher_is_warned(course):
    examples = '''
        def halvings(n):
            """
            >>> import contextlib, io, trace
            >>> with contextlib.redirect_stdout(io.StringIO()) as lines:
            ...     _ = trace.Trace(count=False).runfunc(halvings, 8)
            >>> lines.getvalue().count("funcname")
            4
            """

        def bare():
            """
            >>> import sys
            >>> sys.settrace(None)
            """
        '''
    course.bundle('[meta]\nname = "lab"\ndoctest = "lab.py"', {"lab.py": examples})
    course.submit("recursive", "def halvings(n):\n    return 0 if n == 1 else 1 + halvings(n // 2)")
    course.submit("direct", "def halvings(n):\n    return n.bit_length() - 1")
    done = course.run("--json", status=0)
    assert "mark these by hand: bare" in done.stderr
    students = {student["id"]: failures(student) for student in json.loads(done.stdout)["students"]}
    assert students == {"recursive": {}, "direct": {"halvings": "wrong"}}


MISTAKES = {
    "points": ({"q1.py": f"test = {question('q1', '>>> 1', points=[1, 2])!r}"}, "lists 2 points for 1 cases"),
    "syntax": ({"q1.py": f"test = {question('q1', '>>> x y')!r}"}, "an example of q1 is not Python"),
    "library": (
        {"q1.py": f"test = {question('q1', '>>> import absent_library')!r}"},
        "imports absent_library: install",
    ),
    "autotest": ({"a.ipynb": labelled(("### AUTOTEST f(1)", {"grade_id": "t", "grade": True}))}, "--source_with_tests"),
    "torn": ({"a.ipynb": labelled(("1", {"grade_id": "t", "grade": True}))[:-9]}, "a.ipynb: not valid JSON"),
    "scheme": ({"a.ok": '{"src": ["a.scm"]}'}, "names no Python file"),
}


@pytest.mark.parametrize("name", MISTAKES)
def test_a_mistake_in_the_tests_is_refused_with_its_remedy(name, course):
    files, words = MISTAKES[name]
    course.bundle(files=files)
    course.submit("ada", "x = 1")
    assert words in course.run(status=2).stderr
