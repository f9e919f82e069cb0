"""What holds for every page."""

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


def test_stale_pages_go_and_the_teachers_files_stay(results):
    feedback = results.folder / "feedback"
    write(feedback, {"left.html": (feedback / "ada.html").read_bytes(), "mine.html": "<p>Well done, all.</p>"})
    results.run("summarize")
    assert sorted(page.stem for page in feedback.iterdir()) == "ada ben cyd dov eve fay gus mine".split()
    assert not list(results.folder.glob(".sealmark-*"))


def test_an_unisolated_run_says_so_everywhere(unisolated, results):
    for run, marked in ((unisolated, True), (results, False)):
        texts = [run.run("summarize").stdout, run.run("show", "ada").stdout]
        texts += [(run.folder / name).read_text() for name in ("report.html", "feedback/ada.html", "grades.csv")]
        assert ["unisolated" in text.replace(str(run.folder.parent), "") for text in texts] == [marked] * 5
