"""In otter's, nbgrader's, ok's and doctest's tests too, each failure goes to its true owner."""

import json
import random

import pytest
from handins import notebook
from support import write
from test_other_graders import labelled, question
from test_suite_blame import ATOMS, ERRORS, PRELUDE, SHAPES

HANDOUT = "import math\n# Then write triple.\ndef double(n):\n    ...\n"
LEAVES_OUT = "import math\ndef double(n):\n    return 2 * n\n"
# A condition, and whose fault it is that it cannot be worked out for a student who has only `double`.
CONDITIONS = {
    "duoble(2) == 4": "teacher",
    "math.isclsoe(double(2), 4)": "teacher",
    "triple(2) == 6": "student",
    "double(2).upper() == 'A'": "student",
}


def as_otter(course, conditions):
    test = question("q", *(f">>> {each}\nTrue" for each in conditions))
    course.bundle(files={"lab.ipynb": notebook(HANDOUT), "tests/q.py": f"OK_FORMAT = True\ntest = {test!r}"})
    return "lab.ipynb"


def as_nbgrader(course, conditions, form="assert {}"):
    tests = [
        (form.format(each), {"grade_id": f"t{n}", "grade": True, "points": 1}) for n, each in enumerate(conditions)
    ]
    course.bundle(files={"lab.ipynb": labelled((HANDOUT, {"grade_id": "answer", "solution": True}), *tests)})
    return "lab.ipynb"


def with_docstrings(conditions):
    return HANDOUT + "".join(
        f'def t{n}():\n    """\n    >>> {each}\n    True\n    """\n' for n, each in enumerate(conditions)
    )


def as_ok(course, conditions):
    settings = {"name": "Lab", "src": ["lab.py"], "tests": {"lab.py": "doctest"}}
    course.bundle(files={"lab.py": with_docstrings(conditions), "lab.ok": json.dumps(settings)})
    return "lab.py"


def as_doctest(course, conditions):
    course.bundle('[meta]\nname = "lab"\ndoctest = "lab.py"', {"lab.py": with_docstrings(conditions)})
    return "lab.py"


GRADERS = [as_otter, as_nbgrader, as_ok, as_doctest]


def hand_in(course, student, source, name):
    write(course.submissions / student, {name: notebook(source) if name.endswith(".ipynb") else source})


def faults(student):
    return [case["fault"] for case in student["cases"]]


@pytest.mark.parametrize("lay_out", GRADERS)
def test_a_misspelling_is_the_teachers_and_what_is_left_out_the_students(lay_out, course):
    hand_in(course, "ada", LEAVES_OUT, lay_out(course, CONDITIONS))
    assert faults(course.grade(status=1)["ada"]) == list(CONDITIONS.values())


def test_a_name_that_only_the_instructions_ask_for_is_the_students(course):
    hand_in(course, "ada", LEAVES_OUT, as_ok(course, ["halve(2) == 1", "double2(2) == 8"]))
    assert faults(course.grade()["ada"]) == ["student"] * 2


def test_a_function_of_otters_has_no_names_of_the_students_but_its_parameters(course):
    test = "from otter.test_files import test_case\nOK_FORMAT = False\nname = 'q'\n"
    test += "@test_case()\ndef misspelt(double):\n    assert double(2) == wanted\n"
    test += "@test_case()\ndef left_out(triple):\n    assert triple(2) == 6\n"
    course.bundle(files={"q.py": test})
    hand_in(course, "ada", LEAVES_OUT, "lab.ipynb")
    assert faults(course.grade(status=1)["ada"]) == ["teacher", "student"]


def test_nbgraders_partial_credit_is_never_nan_or_negative(course):
    values = ["double(0.25)", "double(math.nan)", "double(-1)", "double(-1);"]
    hand_in(course, "ada", LEAVES_OUT, as_nbgrader(course, values, "{}"))
    assert faults(course.grade(status=1)["ada"]) == ["student", "teacher", "teacher", None]


@pytest.mark.parametrize(("seed", "lay_out"), list(enumerate(GRADERS)))
def test_whatever_a_student_returns_or_raises_gives_a_number(seed, lay_out, course):
    uses = ["{} == [1, 2]", "abs({} - 2.5) < 0.1", "math.isclose({}, 2.5)", "sorted({})[0].lower() == 'a'", "repr({})"]
    chance = random.Random(seed)
    bodies = [f"return {chance.choice(SHAPES).format(atom)}" for atom in ATOMS] + [f"raise {each}" for each in ERRORS]
    name = lay_out(course, [chance.choice(uses).format(f"double({number})") for number in range(len(bodies))])
    answers = "".join(f"    if n == {number}: {body}\n" for number, body in enumerate(bodies))
    hand_in(course, "ada", f"{PRELUDE}import math\ndef double(n):\n{answers}", name)
    student = course.grade()["ada"]
    assert len(student["cases"]) == len(bodies)
    assert set(faults(student)) - {None} == {"student"}
