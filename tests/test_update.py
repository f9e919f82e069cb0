"""Grading a few students into a folder that has the whole class, and scoring a run whose tests have changed."""

import json
import shutil

import pytest
from handins import RIGHT, SPEC, WRONG, grades
from support import run, write


@pytest.fixture
def graded(course):
    """Afterwards, the course's submissions are an empty folder."""
    course.bundle(SPEC)
    files = {"okoroada_4101_1_lab.py": RIGHT, "ruizben_LATE_4102_2_lab.py": WRONG, "linddov_4104_3_lab.py": RIGHT}
    write(course.submissions, files)
    roster = "id,login,name\n4101,ada,Ada Okoro\n4102,ben,Ben Ruiz\n4103,cyd,Cyd Park\n4104,dov,Dov Lind\n"
    write(course.folder, {"roster.csv": roster})
    course.roster = ["--roster", course.folder / "roster.csv"]
    course.grade(*course.roster)
    course.submissions = course.folder / "later"
    return course


def test_a_run_that_would_erase_students_is_refused(graded):
    before = graded.record(), (graded.results / "grades.csv").read_text()
    write(graded.submissions, {"ruizben_4102_9_lab.py": RIGHT})
    for flags in [[], ["--resume"], graded.roster]:
        told = graded.run(*flags, status=2).stderr
        assert "(4101), Dov Lind (4104)" in told and "--update" in told
    assert (graded.record(), (graded.results / "grades.csv").read_text()) == before
    assert grades(graded.grade("--drop-students")) == {"4102": 100}


@pytest.mark.parametrize("with_roster", [False, True], ids=["no roster", "roster"])
def test_an_update_replaces_just_the_students_given(graded, with_roster):
    write(graded.submissions, {"ben/lab.py": RIGHT, "cyd/lab.py": WRONG, "zed/lab.py": RIGHT})
    done = graded.run("--update", "--json", *graded.roster * with_roster, status=0)
    students = {student["id"]: student for student in json.loads(done.stdout)["students"]}
    assert grades(students) == {"4101": 100, "4102": 100, "4103": 0, "4104": 100, "zed": 100}
    assert (students["4102"]["name"], students["4102"]["late"]) == ("Ben Ruiz", True)
    assert "Ben Ruiz (4102): 0 -> 100" in done.stderr and "zed was not in the class" in done.stderr
    assert "with no submission" not in done.stderr + done.stdout
    assert [line["student"] for line in graded.record()[1:-1]] == list(students)
    run("sealmark", "export", graded.results, "--to", "csv", status=0)


def test_an_update_gives_the_record_of_a_whole_run(graded):
    write(graded.submissions, {"ruizben_4102_9_lab.py": RIGHT})
    assert not graded.grade("--update")["4102"]["late"]
    updated = graded.record()[-1]
    (graded.folder / "submissions/ruizben_LATE_4102_2_lab.py").unlink()
    shutil.copytree(graded.folder / "submissions", graded.submissions, dirs_exist_ok=True)
    graded.grade(*graded.roster)
    assert graded.record()[-1] == updated


def test_an_update_with_other_tests_is_refused(graded):
    before = graded.record()
    graded.bundle(SPEC.replace("expect = 4", "expect = 0"))
    write(graded.submissions, {"ben/lab.py": RIGHT})
    assert "the tests or --timeout have changed" in graded.run("--update", status=2).stderr
    assert graded.record() == before


def test_summarize_and_export_say_that_the_tests_have_changed(graded):
    assert "changed" not in run("sealmark", "summarize", graded.results, status=0).stderr
    graded.bundle(SPEC.replace("expect = 4", "expect = 0"), {"more.toml": SPEC})
    for command in [["summarize"], ["export", "--to", "csv"]]:
        told = run("sealmark", *command, graded.results, status=0).stderr
        assert "the tests have changed since this run (more.toml, spec.toml)" in told
