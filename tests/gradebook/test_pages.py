"""What holds for every page."""

import json
import re

import pytest
from support import write


def test_markup_stays_text(chromium, results):
    for page, fragment in (("report.html", "#student=eve"), ("feedback/eve.html", "")):
        chromium.open(results.folder / page, fragment)
        text = chromium.run("document.body.innerText")
        assert results.markup in text and "<b>Eve</b>" in text and "[2J" in text and "\x1b" not in text
        assert chromium.run("document.images.length") == 0
        assert chromium.problems == []
        assert "<img" not in (results.folder / page).read_text()


@pytest.mark.parametrize("page", ["report.html", "feedback/ben.html"])
def test_pages_have_a_dark_mode(chromium, graded, page):
    def brightness(scheme):
        chromium.open(graded.results / page, scheme=scheme)
        return int(re.findall(r"\d+", chromium.run("getComputedStyle(document.body).backgroundColor"))[1])

    assert brightness("dark") < 60 < 200 < brightness("light")


@pytest.mark.parametrize("page", ["report.html", "feedback/dov.html"])
def test_pages_fit_a_phone(chromium, graded, page):
    chromium.resize(360, 700)
    chromium.open(graded.results / page)
    assert chromium.run("document.documentElement.scrollWidth") <= 360


def test_comments_stand_beside_their_lines_and_manual_items_beside_the_others(chromium, results):
    rows = "ben,,,lab.py,2,Why <abs>?\nben,,,,,Nearly there\nben,,,lab.py,99,Lost\nben,essay,1.5,,,"
    results.adjust("student,item,points,file,line,comment\n" + rows)
    results.run("summarize", policy='[[items]]\nid = "essay"\ntitle = "Essay"\npoints = 2\nmanual = true\n')
    for page, fragment in (("feedback/ben.html", ""), ("report.html", "#student=ben")):
        chromium.open(results.folder / page, fragment)
        assert chromium.texts(".code li:has(.comment) > *") == ["    return 2 * abs(n)", "Why <abs>?"]
        hints = "".join(chromium.texts(".hint"))
        assert "Nearly there" in hints and "line 99: Lost" in hints and "Why" not in hints
        assert any(re.match("Essay.*1.5 of 2", title) for title in chromium.texts(".between"))
    assert "Withheld: unmarked" in chromium.texts("#attention dt")


def test_the_report_shows_a_notebooks_written_answers(chromium, course):
    def text_cell(source, **metadata):
        return {"cell_type": "markdown", "source": source, "metadata": metadata}

    cells = [
        text_cell("Why is it quick?", editable=False),
        text_cell(["It halves\n", "the <b>list</b>."], nbgrader={"solution": True, "grade_id": "why_quick"}),
        {"cell_type": "code", "source": "def f():\n    return 1"},
        text_cell("", nbgrader={"solution": True, "grade_id": "proof"}),
        *[text_cell("long " * 3000)] * 20,
    ]
    course.bundle('[meta]\nname = "f"\nfile = "lab.py"\nfunction = "f"\n[[cases]]\nname = "a"\nargs = []\nexpect = 1\n')
    course.submit("ada", json.dumps({"cells": cells}), name="lab.ipynb")
    assert course.grade()["ada"]["grade"] == 100
    chromium.open(course.results / "report.html", "#student=ada")
    first, second, *long, last = chromium.texts(".written")
    assert [first, second] == ["Cell 2why_quickIt halves\nthe <b>list</b>.", "Cell 4proof(nothing)"]
    assert len(long) == 9 and all("open the notebook" in text for text in [*long, last])


def test_stale_pages_go_and_the_teachers_files_stay(results):
    feedback = results.folder / "feedback"
    write(feedback, {"left.html": (feedback / "ada.html").read_bytes(), "mine.html": "<p>Well done, all.</p>"})
    results.run("summarize")
    assert sorted(page.stem for page in feedback.iterdir()) == "ada ben cyd dov eve fay gus mine".split()
    assert not list(results.folder.glob(".sealmark-*"))


def test_an_unisolated_run_says_so_in_each_output(unisolated, results):
    for run, marked in ((unisolated, True), (results, False)):
        texts = [run.run("summarize").stdout, run.run("show", "ada").stdout]
        texts += [(run.folder / name).read_text() for name in ("report.html", "feedback/ada.html", "grades.csv")]
        assert ["unisolated" in text.replace(str(run.folder.parent), "") for text in texts] == [marked] * 5
