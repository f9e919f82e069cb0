"""A student's page, as a beginner reads it."""

import pytest
from support import Course

LISTS = """
[meta]
name = "lists"
file = "lab.py"

[[cases]]
name = "leaves its argument"
function = "ordered"
args = [[2, 1]]
expect = [1, 2]
expect_args = [[2, 1]]

[[cases]]
name = "works in place"
function = "clear"
args = [[1]]
expect_args = [[]]

[[cases]]
name = "refuses nothing"
function = "first"
args = [[]]
expect_error = "IndexError"

[[cases]]
name = "refuses text"
function = "first"
args = ["abc"]
expect_error = "TypeError"

[[cases]]
name = "returns"
function = "first"
args = [[7]]
expect = 7

[[cases]]
name = "prints"
function = "first"
args = [[7]]
expected_stdout = "first: 7\\n"

[[scenarios]]
name = "stack"
setup = [{ id = "stack", function = "Stack" }, { object = "stack", method = "push", args = ["a"] }]
steps = [
    { name = "second push", object = "stack", method = "push", args = ["b"], expect = 2 },
    { name = "pop", object = "stack", method = "pop", expect = "b" },
]
"""
SUITE = """
import pytest
import lab

def test_raises():
    with pytest.raises(IndexError):
        lab.first([])

def test_returns():
    assert lab.ordered([]) == []
"""
MUDDLED = """
def ordered(values):
    values.sort()
    return values

def clear(values):
    values = []

def first(values):
    if values == "abc":
        raise KeyError(values)
    if values:
        print(values[0])

class Stack(list):
    def push(self, value):
        self.insert(0, value)
        return len(self)
"""


@pytest.fixture(scope="module")
def pages(tmp_path_factory):
    course = Course(tmp_path_factory.mktemp("feedback"))
    suite = '[meta]\nname = "suite"\nfile = "lab.py"\nsuite = ["test_lab.py"]\n'
    course.bundle(LISTS, {"suite.toml": suite, "test_lab.py": SUITE})
    course.submit("muddled", MUDDLED)
    course.submit("broken", "def ordered(values)\n    return sorted(values)\n")
    course.grade()
    return course.results


def told(chromium, case):
    [text] = [text for text in chromium.texts("article") if f"{case}: not passed" in text]
    return text


def test_the_advice_fits_the_expectation_that_was_missed(chromium, pages):
    chromium.open(pages / "feedback/muddled.html")
    advice = {
        "leaves its argument": "changed an argument that it should leave",
        "works in place": "should change its argument itself",
        "refuses nothing": "expects your code to raise an error",
        "test_raises": "expects your code to raise an error",
        "refuses text": "not the one that this test expects",
        "returns": "without reaching a return",
        "prints": "what it printed is not",
        "stack / pop": "its result is not",
    }
    for case, fitting in advice.items():
        assert {words for words in advice.values() if words in told(chromium, case)} == {fitting}, case


def test_a_step_comes_with_the_steps_before_it(chromium, pages):
    for page, fragment in (("feedback/muddled.html", ""), ("report.html", "#student=muddled")):
        chromium.open(pages / page, fragment)
        assert chromium.texts(".steps") == ["stack = Stack()\nstack.push('a')\nstack.push('b')"]


def test_one_syntax_error_is_told_once(chromium, pages):
    chromium.open(pages / "feedback/broken.html")
    assert chromium.run("document.body.innerText").count("SyntaxError") == 1
    assert "It stops 10 tests" in chromium.texts(".obstacle")[0]
    assert chromium.texts(".cases b") == ["not passed"] * 10
    chromium.open(pages / "report.html", "#student=broken")
    assert chromium.texts("dialog")[0].count("SyntaxError") == 1


def test_a_top_level_that_never_ends_is_told_once(course):
    cases = "".join(f'[[cases]]\nname = "{number}"\nargs = []\nexpect = 1\n' for number in range(2))
    course.bundle('[meta]\nname = "f"\nfile = "lab.py"\nfunction = "f"\ntimeout = 0.2\n' + cases)
    course.submit("top", "while True:\n    pass\n")
    course.submit("inside", "def f():\n    while True:\n        pass\n")
    course.grade()
    pages = {page.stem: page.read_text() for page in (course.results / "feedback").iterdir()}
    assert {name: page.count("took too long") for name, page in pages.items()} == {"top": 1, "inside": 2}


def test_the_code_is_shown_with_the_line_that_failed(chromium, pages):
    chromium.open(pages / "feedback/muddled.html")
    assert chromium.texts(".code code") == MUDDLED.strip().split("\n")
    assert chromium.texts(".code li:has(.failure) > *") == [
        "        raise KeyError(values)",
        "Fails here: refuses text",
    ]
    assert "raise KeyError(values)" in chromium.print()[-1].extract_text()


def test_a_failed_hidden_test_is_explained_and_marks_no_line(course):
    course.bundle(
        '[meta]\nname = "f"\nfile = "lab.py"\nfunction = "f"\n'
        '[[cases]]\nname = "a"\nargs = [1]\nexpect = 1\n'
        '[[cases]]\nname = "b"\nargs = [0]\nexpect = 1\nhidden = true\n'
    )
    for student, answer in {"right": "1", "nearly": "1 // n", "wrong": "n // 0"}.items():
        course.submit(student, f"def f(n):\n    return {answer}\n")
    course.grade()
    pages = {page.stem: page.read_text() for page in (course.results / "feedback").iterdir()}
    assert [name for name, page in pages.items() if "try inputs of your own" in page] == ["nearly"]
    assert [name for name, page in pages.items() if "Fix the other tests first" in page] == ["wrong"]
    assert [name for name, page in pages.items() if "Fails here" in page] == ["wrong"]


def test_feedback_puts_the_hint_first_and_names_no_classmate(graded):
    page = (graded.results / "feedback/ben.html").read_text()
    assert page.index("Try a number below zero.") < page.index("double(-3)")
    assert not any(name in page for name in ("Okoro", "Park", "Lind"))
    assert "Try a number" not in (graded.results / "feedback/ada.html").read_text()


def test_a_hidden_case_shows_only_whether_it_passed(graded):
    page = (graded.results / "feedback/dov.html").read_text()
    assert "got -3" in page and "Hidden test 1" in page
    assert not any(secret in page for secret in ("7331", "14662"))
    assert "got 7331" in (graded.results / "report.html").read_text()


def test_a_later_step_cannot_give_a_hidden_one_away(course):
    steps = '[[scenarios]]\nname = "{0}"\n[[scenarios.steps]]\nname = "a"\nargs = [{1}]\nexpect = 0\nhidden = {2}\n'
    steps += '[[scenarios.steps]]\nname = "b"\nargs = [1]\nexpect = 0\n'
    meta = '[meta]\nname = "f"\nfile = "lab.py"\nfunction = "f"\n'
    course.bundle(meta + steps.format("open", 5115, "false") + steps.format("closed", 7331, "true"))
    course.submit("ada", "seen = []\ndef f(n):\n    seen.append(n)\n    return seen")
    course.grade()
    page = (course.results / "feedback/ada.html").read_text()
    assert "[5115, 1]" in page and "7331" not in page
