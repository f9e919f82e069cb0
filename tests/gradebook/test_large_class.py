"""A class whose results are more than the gradebook keeps in memory, and more than the report has room for."""

import json
import os
import sys

import pytest
from support import ROOT, Course, run

sys.path.append(str(ROOT / "scripts/bench"))
import classes
import records

STUDENTS = 400


@pytest.fixture(scope="module")
def noisy(tmp_path_factory):
    """Four students' results, and a folder with the record of a class that is made of copies of those."""
    course = Course(tmp_path_factory.mktemp("noisy"))
    classes.noisy(course.folder, case_count=10)
    course.grade()
    records.enlarge(course.results / "record.jsonl", STUDENTS, course.folder / "large/record.jsonl")
    return course.results, course.folder / "large"


def test_the_report_stays_small_and_the_last_student_loses_nothing(noisy, chromium):
    small, large = noisy
    students = json.loads(run("sealmark", "summarize", large, "--json", status=0).stdout)["students"]
    assert len(students) == STUDENTS and students[-1]["cases"] == students[3]["cases"]
    fourth, last = ((large / f"feedback/{students[index]['id']}.html").read_text() for index in (3, -1))
    assert fourth.replace("s000003", students[-1]["id"]) == last and len(last) > 40_000
    assert (large / "report.html").stat().st_size < 6e6 < 16e6 < (large / "record.jsonl").stat().st_size

    for folder, student, is_cut in ((small, "s3", False), (large, students[-1]["id"], True)):
        chromium.open(folder / "report.html", f"#student={student}")
        assert chromium.texts("dialog .actual") == ["[3]"] * 10
        assert ("Long texts are cut" in chromium.texts("#student-cases")[0]) == is_cut
        assert (len(chromium.texts("dialog .printed")[0]) < 4000) == is_cut


def test_only_a_large_class_needs_a_temporary_folder(noisy, tmp_path):
    small, large = noisy
    environment = {**os.environ, "TMPDIR": str(tmp_path / "missing")}
    run("sealmark", "show", small, "s3", env=environment, status=0)
    assert "set TMPDIR" in run("sealmark", "show", large, "s000003", env=environment, status=2).stderr
