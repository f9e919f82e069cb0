"""The class report, used as a teacher uses it: with the mouse, the keyboard, Back, reload and a printer."""

import re

import pytest
from support import Course, write

NAMES = "#students tbody button"
OPEN = "dialog[open] h2"
IS_CLOSED = "!document.querySelector('dialog').open && !location.hash.includes('student=')"

SPEC = """
[meta]
name = "lines"
file = "lab.py"
function = "lines"

[[cases]]
name = "sixty"
args = [60]
expected_stdout = "{sixty}"

[[scenarios]]
name = "twice"
steps = [
    {{ name = "first", function = "stop", args = [], expect = 1 }},
    {{ name = "second", function = "one", args = [], expect = 1 }},
]

[[cases]]
name = "checked"
function = "answer"
args = []
check = {{ function = "picky" }}
"""
LONG_NAME = "test_the_function_that_is_called_one_gives_the_right_answer_when_it_is_given_"
RIGHT = """
def lines(n):
    for number in range(n):
        print("line", number)
def stop():
    return 1
def one():
    return 1
def answer():
    return 1
def small():
    return 1
"""
ROSTER = {
    "s1": "José Núñez",
    "s2": "Zoë Weiß",
    "s3": "Sam O’Brien",
    "s4": "Łukasz Sørensen",
    "s5": "Ada Okoro",
    "s6": "Ben Ruiz",
    "s7": "Cyd Park",
}


@pytest.fixture(scope="module")
def varied(tmp_path_factory):
    """Ten items, of which one is a suite, and students who go wrong in many ways."""
    course = Course(tmp_path_factory.mktemp("varied"))
    spec = SPEC.format(sixty="".join(f"line {number}\\n" for number in range(60)))
    files = {
        "spec.toml": spec.replace("[meta]", '[meta]\nimports = ["checks.py"]'),
        "checks.py": "def picky(result):\n    return True if result == 1 else object()\n",
        "suite.toml": '[meta]\nname = "suite"\nfile = "lab.py"\nsuite = ["test_lab.py"]\n',
        "test_lab.py": f"import lab\ndef {LONG_NAME}nothing():\n    assert lab.one() == 1\n",
    }
    for number in range(8):
        meta = f'[meta]\nname = "part{number}"\nfile = "lab.py"\nfunction = "small"\n'
        files[f"part{number}.toml"] = meta + f'[[cases]]\nname = "small{number}"\nargs = []\nexpect = 1\n'
    course.bundle(files=files)
    late_slip = RIGHT.replace('"line", number', '"line", "oops" if number == 47 else number')
    course.submit("s1", late_slip + "# more\n" * 200, name="Lab.py")
    course.submit("s2", late_slip + "# more\n" * 200, name="lab (2).py")
    course.submit("s3", RIGHT.replace("one():\n    return 1", "one():\n    return apples"))
    course.submit("s4", RIGHT.replace("one():\n    return 1", "one():\n    return pears"))
    course.submit("s5", RIGHT.replace("answer():\n    return 1", "answer():\n    return 2"))
    course.submit("s6", RIGHT.replace("stop():\n    return 1", "stop():\n    import os; os._exit(0)"))
    course.submit("s7", late_slip)
    write(course.folder, {"roster.csv": "id,name\n" + "".join(f"{id},{name}\n" for id, name in ROSTER.items())})
    course.grade("--roster", course.folder / "roster.csv", status=1)
    return course.results / "report.html"


@pytest.fixture
def report(chromium, graded):
    chromium.open(graded.results / "report.html")
    return chromium


@pytest.fixture
def busy_report(chromium, varied):
    chromium.open(varied)
    return chromium


def printed(chromium):
    """The text on paper, without its spaces and line breaks."""
    return re.sub(r"\s", "", "".join(page.extract_text() for page in chromium.print()))


def rates(chromium):
    return dict(zip(chromium.texts(".rate .case-name"), chromium.texts(".rate .number"), strict=True))


def test_the_report_starts_with_what_needs_the_teacher_and_loads_nothing(report, graded):
    assert dict(zip(report.texts("#attention dt"), report.texts("#attention .chip"), strict=True)) == {
        "Withheld: no submission": "Fay Chen",
        "Withheld: missing file": "Gus Amin",
        "Guessed files": "Cyd Park",
    }
    assert any("with no submission" in warning for warning in report.texts("#attention .notice"))
    assert report.texts("#histogram span:first-child") == ["1", "", "", "", "", "1", "", "2", "", "", "1"]
    assert report.requests == [(graded.results / "report.html").as_uri()]


def test_a_warning_about_the_whole_class_stands_at_the_top(chromium, course):
    course.bundle('[meta]\nname = "f"\nfile = "lab.py"\nfunction = "f"\n[[cases]]\nname = "a"\nargs = []\nexpect = 1\n')
    for student in ("ada", "ben"):
        course.submit(student, "def f():\n    return '<b>'\n")
    course.grade()
    chromium.open(course.results / "report.html")
    [warning] = chromium.texts("#attention p")
    assert "nobody passes `a`" in warning and "<b>" in warning


def test_each_reason_stands_beside_the_students_whom_it_is_true_of(busy_report):
    lines = busy_report.texts("#attention .chips")
    assert 'José Núñezgraded "Lab.py" as lab.py' in lines
    assert 'Zoë Weißgraded "lab (2).py" as lab.py' in lines


def test_students_who_fail_alike_are_grouped(report):
    assert report.texts("#mistakes .chip") == ["Ben Ruiz", "Cyd Park"]
    assert report.texts("#mistakes mark") == ["-"]
    report.click("#mistakes h3 button")
    assert report.texts(NAMES) == ["Ben Ruiz", "Cyd Park"]


def test_a_mistake_card_shows_only_what_the_whole_group_has(busy_report):
    cards = [card for card in busy_report.texts("#mistakes article") if "Sam O’Brien" in card]
    assert len(cards) == 2
    assert all("NameError" in card and "apples" not in card and "pears" not in card for card in cards)


def test_a_mistake_card_keeps_the_one_line_that_differs(busy_report):
    assert busy_report.texts("#mistakes mark") == ["47", "oops"]
    text = busy_report.boxes("#mistakes .actual pre")[0]
    [mark] = busy_report.boxes("#mistakes .actual mark")
    assert text["top"] <= mark["top"] < mark["bottom"] <= text["bottom"] and text["height"] < 200


def test_pass_rates_count_only_the_cases_that_were_judged(busy_report):
    busy_report.click("#rates .more")
    # Ada's answer broke the checker, and Ben's program ended before its second step.
    assert rates(busy_report)["checked"] == "100%"
    assert rates(busy_report)["twice / second"] == "67%"


def test_the_hardest_case_comes_first_and_no_name_is_cut(busy_report):
    assert list(rates(busy_report).values())[:5] == ["57%", "67%", "71%", "86%", "100%"]
    assert list(rates(busy_report))[2].endswith(f"{LONG_NAME}nothing")
    [card] = busy_report.boxes("#rates")
    assert all(name["right"] < card["right"] for name in busy_report.boxes(".rate .case-name"))
    assert len(rates(busy_report)) == 10
    busy_report.click("#rates .more")
    assert len(rates(busy_report)) == 13


@pytest.mark.parametrize("width", [1280, 360])
def test_every_item_has_a_column_and_the_notes_stay_in_view(busy_report, width):
    busy_report.resize(width, 800)
    assert len(busy_report.texts("th.item")) == 10
    for scrolled in (0, 9999):
        busy_report.run(f"document.querySelector('.wide').scrollLeft = {scrolled}")
        notes = busy_report.boxes(".note")
        assert len(notes) == 3 and all(0 <= note["left"] < note["right"] <= width for note in notes)


@pytest.mark.parametrize(
    ("typed", "student"),
    [
        ("jose nunez", "s1"),
        ("ZOE weiss", "s2"),
        ("Zoë", "s2"),
        ("o'brien", "s3"),
        ("obrien", "s3"),
        ("lukasz sor", "s4"),
    ],
)
def test_slash_a_plainly_typed_name_and_enter_open_the_student(busy_report, typed, student):
    busy_report.press("/", *typed)
    assert busy_report.texts(NAMES) == [ROSTER[student]]
    busy_report.press("Enter")
    assert busy_report.texts(OPEN) == [ROSTER[student] + student]


def test_the_table_is_sorted_and_opened_by_keyboard(report):
    report.focus("#students th:nth-child(3) button")
    report.press("Enter")
    assert report.texts("td.id")[:3] == ["fay", "gus", "eve"]
    report.press("Enter", *["Tab"] * 9, "Enter")
    assert report.texts("td.id")[:5] == ["ada", "ben", "cyd", "dov", "eve"]
    assert report.texts("dialog[open] li:has(.failure) code") == ["    raise ValueError(n)"]
    assert "got 7331" in report.texts("#student-cases")[0]
    report.press("Escape")
    report.wait_for(IS_CLOSED)
    assert report.run("document.activeElement.textContent") == "Dov Lind"


def test_the_feedback_link_leads_there_and_back(report):
    report.click(NAMES, "Ben")
    report.loaded = False
    report.click("dialog a", "Feedback page")
    report.wait_for_load()
    assert report.texts("header .soft")[0] == "Feedback for Ben Ruiz"
    report.back()
    assert report.texts(OPEN) == ["Ben Ruizben"]


def test_back_undoes_one_step_and_stays_in_the_report(report):
    report.click(".rate", "negative")
    report.click(NAMES, "Ben")
    report.press("j")
    assert report.texts(OPEN) == ["Cyd Parkcyd"]
    report.back()
    report.wait_for(IS_CLOSED)
    assert report.texts(NAMES) == ["Ben Ruiz", "Cyd Park", "Dov Lind"]
    # A student who was opened and closed leaves no step behind.
    report.click(NAMES, "Dov")
    report.click("#close")
    report.wait_for(IS_CLOSED)
    report.back()
    assert len(report.texts(NAMES)) == 7


def test_a_reload_keeps_the_filter_the_order_and_the_search(report):
    report.click(".rate", "negative")
    report.click("th button", "Student")
    report.press("/", "r", "Enter")
    report.reload()
    assert report.texts(NAMES) == ["Cyd Park", "Ben Ruiz"]
    assert report.run("document.getElementById('search').value") == "r"
    assert report.texts(OPEN) == ["Cyd Parkcyd"]
    report.press("j", "j")
    assert report.texts(OPEN) == ["Ben Ruizben"]


@pytest.mark.parametrize(("width", "scroller"), [(1280, "#student-cases"), (360, ".panes")])
def test_the_keys_scroll_a_student_and_the_next_starts_at_the_top(busy_report, width, scroller):
    busy_report.resize(width, 600)
    scrolled = "[...document.querySelectorAll('dialog *')].filter((each) => each.scrollTop > 0).length"
    for _ in range(2):
        busy_report.click(NAMES, "José")
        assert busy_report.run(scrolled) == 0
        busy_report.press("PageDown")
        busy_report.wait_for(f"document.querySelector('{scroller}').scrollTop > 0")
        busy_report.press("k")
        assert busy_report.texts(OPEN) == ["Cyd Parks7"] and busy_report.run(scrolled) == 0
        busy_report.press("ArrowDown")
        busy_report.wait_for(scrolled)
        busy_report.press("Escape")
        busy_report.wait_for(IS_CLOSED)


def test_paper_has_every_case_item_and_note(busy_report):
    text = printed(busy_report)
    assert all(f"small{number}" in text and f"part{number}:1" in text for number in range(8))
    assert text.count('graded"lab(2).py"aslab.py') == 2


def test_paper_has_the_bars_in_light_colours(chromium, graded):
    chromium.open(graded.results / "report.html", scheme="dark")
    drawing = chromium.print()[0].get_contents().operations
    fills = {bytes(round(255 * part) for part in parts).hex() for parts, operator in drawing if operator == b"rg"}
    # The green and the pink of a pass rate's bar.
    assert {"15703f", "fde3e0"} <= fills


def test_paper_has_an_open_student_alone_and_whole(busy_report):
    busy_report.click(NAMES, "José")
    text = printed(busy_report)
    assert text.count("#more") == 200 and "Zoë" not in text


def test_paper_has_the_students_whom_the_screen_leaves_for_later(chromium, course):
    course.bundle('[meta]\nname = "f"\nfile = "lab.py"\nfunction = "f"\n[[cases]]\nname = "a"\nargs = []\nexpect = 1\n')
    course.submit("s000", "def f():\n    return 1\n")
    write(course.folder, {"roster.csv": "id\n" + "".join(f"s{number:03}\n" for number in range(230))})
    course.grade("--roster", course.folder / "roster.csv")
    chromium.open(course.results / "report.html")
    text = printed(chromium)
    assert all(f"s{number:03}" in text for number in range(230))
    assert len(chromium.texts(NAMES)) == 200
    chromium.click("#more")
    assert len(chromium.texts(NAMES)) == 230
