import json
import os

import pytest
from support import run, write

ITEMS = """
[[items]]
id = "double"
title = "Doubling"
points = 8
[[items]]
id = "greet"
points = 2
"""
LATE = '[late]\ndue = 2026-02-03T12:00:00Z\nper_day = "10%"\n'
SPEC = '[meta]\nname = "f"\nfile = "lab.py"\nfunction = "f"\n'


def test_without_a_policy_each_item_is_one_point(results):
    assert results.grades() == {"ada": 100, "ben": 75, "cyd": 75, "dov": 50, "eve": 0, "fay": None, "gus": None}
    students = results.students()
    assert students["fay"]["withheld"] == "no submission"
    assert students["gus"]["withheld"].startswith("missing file")
    passed = {"item": "double", "name": "small", "status": "passed", "fault": None, "cause": None, "message": None}
    assert students["ada"]["cases"][0] == passed


@pytest.mark.parametrize(
    "policy, grades",
    [
        (ITEMS, {"ben": 60, "dov": 20}),
        (ITEMS.replace("points = 8", 'points = 8\naggregation = "all_or_nothing"'), {"ada": 100, "ben": 20}),
        ("[grading]\nscale = 10\ndecimals = 0", {"ben": 8, "dov": 5}),
        ("[grading]\nscale = 1.34", {"ben": 1.01}),
        ('[grading]\nmissing = "zero"', {"fay": 0, "gus": None}),
        ('[grading]\nmissing_file = "zero"', {"fay": None, "gus": 0}),
    ],
)
def test_the_policy_decides_the_grades(results, policy, grades):
    found = results.grades(policy)
    assert {name: found[name] for name in grades} == grades


@pytest.mark.parametrize("name, ben", [("linear", 90), ("sqrt", 94.64), ("log", 97.54), ("strict", 60)])
def test_a_curve_lifts_only_work_that_was_handed_in(results, name, ben):
    curve = f'curve = {{ kind = "template", name = "{name}", lower = 60, upper = 100 }}'
    grades = results.grades(f'[grading]\nmissing = "zero"\nmissing_file = "zero"\n{curve}')
    assert [grades[student] for student in ("ada", "ben", "eve", "fay", "gus")] == [100, ben, 60, 0, 0]


@pytest.mark.parametrize(
    "policy, told",
    [
        ("[grading]\n\nscael = 10", "assignment.toml:3: unknown key `scael`: did you mean `scale`?"),
        ('[grading]\nmissing = "zeros"', ":2: unknown value `zeros`: did you mean `zero`?"),
        ('[[items]]\nid = "dubble"', ":2: no spec is named `dubble`: did you mean `double`?"),
        ('[[items]]\nid = "greet"\n[[items]]\nid = "greet"', ":4: the item `greet` is listed twice"),
        ('[[items]]\nid = "greet"\npoints = nan', ":3: `points` must be from 0"),
        (ITEMS.replace("8", "0").replace("2", "0"), "0 points in all"),
        ("[grading]\nscale = 0", ":2: `scale` must be more than 0"),
        ("[grading]\nlint_points = 1", "needs a spec with [lint]"),
        ('[grading]\ncurve = { kind = "template", name = "sqrt", lower = 9, upper = 200 }', "`upper` <= `scale`"),
        (LATE.replace('"10%"', "1"), ":3: write `per_day` as a percentage"),
        (LATE.replace("2026-02-03T12:00:00Z", '"Friday"'), ":2: write `due` like"),
        ("[grading", "assignment.toml:1:"),
    ],
)
def test_a_mistake_in_the_policy_is_named_and_changes_no_file(results, policy, told):
    before = (results.folder / "grades.csv").read_bytes()
    assert told in results.run("summarize", policy=policy, status=2).stderr
    assert (results.folder / "grades.csv").read_bytes() == before


def test_a_mistake_in_the_policy_stops_a_run(course):
    course.bundle(SPEC + '[[cases]]\nname = "a"\nargs = []\nexpect = 0')
    course.submit("ada", "def f(): return 0")
    write(course.folder, {"assignment.toml": "[gradng]"})
    assert "assignment.toml:1: unknown key `gradng`: did you mean `grading`?" in course.run(status=2).stderr
    assert not (course.results / "grades.csv").exists()


def test_adjustments(results):
    results.adjust(
        """
        Student,Days late,Excused,Points,Item,Grade,Comment
        ada,2,,,,,
        Ben Ruiz,,,2.5,,,"Good, but see me"
        ben@example.edu,,,-1,,,
        cyd,,,0.25,double,,
        dov,,yes,,,,
        eve,1,,,,,
        gus,,,,,40,Graded on paper
        zed,,yes,,,,
        """
    )
    students = results.students(LATE)
    grades = {name: student["grade"] for name, student in students.items()}
    assert grades == {"ada": 80, "ben": 76.5, "cyd": 87.5, "dov": None, "eve": 0, "fay": None, "gus": 40}
    assert (students["dov"]["withheld"], students["ben"]["comment"]) == ("excused", "Good, but see me")
    assert "adjustments.csv:9: row ignored: no student is called `zed`" in results.run("summarize").stderr
    assert "Graded on paper" in (results.folder / "feedback/gus.html").read_text()


def test_adjustments_as_a_european_spreadsheet_saves_them(results):
    results.adjust("student;points;comment\r\n;;\r\nben;2,5;Très bien\r\n".encode("utf-16"))
    assert [results.students()["ben"][key] for key in ("grade", "comment")] == [77.5, "Très bien"]


@pytest.mark.parametrize(
    "table, told",
    [
        ("student,pionts\nada,1", ":1: unknown column `pionts`: did you mean `points`?"),
        ("student,points\nada,lots", ":2: `points` is `lots`"),
        ("student,points\nada,2,5", ":2: `5` is under no column"),
        ("student,grade\nada,1\nada,2", ":3: an earlier row gives this student another `grade`"),
        ("student,item,excused\nada,greet,yes", ":2: `excused` is for the whole assignment"),
        ("ada,1", ":1: the first row must name the columns"),
    ],
)
def test_a_mistake_in_the_adjustments_is_named(results, table, told):
    results.adjust(table)
    assert f"adjustments.csv{told}" in results.run("summarize", status=2).stderr


def test_two_adjustment_files_never_count_twice(results):
    table = "student,points\nben,5\n"
    results.adjust(table)
    write(results.folder.parent, {"adjustments.csv": table})
    assert results.grades("")["ben"] == 80
    results.adjust(table + "ada,1\n")
    assert "keep one" in results.run("summarize", policy="", status=2).stderr


def test_regrading_keeps_adjustments_and_summarize_follows_the_policy(course):
    course.bundle(
        SPEC + "".join(f'[[cases]]\nname = "{n}"\nargs = [{n}]\nexpect = 0\nweight = 0.1\n' for n in range(10))
    )
    course.submit("ada", "def f(n): return 0")
    course.submit("ben", "def f(n): return n // 3")
    table = "student,points\nben,5\n"
    write(course.results, {"adjustments.csv": table})
    write(course.folder, {"assignment.toml": "[grading]\ndecimals = 6"})
    assert [student["grade"] for student in course.grade().values()] == [100, 35]
    assert (course.results / "adjustments.csv").read_text() == table

    write(course.folder, {"assignment.toml": "[grading]\nscale = 10"})
    run("sealmark", "summarize", course.results, status=0)
    assert "\nben,,8," in (course.results / "grades.csv").read_text()
    (course.folder / "assignment.toml").unlink()
    assert "35.000000" in run("sealmark", "summarize", course.results, status=0).stdout


def test_shares_count_and_a_teachers_fault_withholds(course):
    spec = SPEC + 'imports = ["judge.py"]\n[[cases]]\nname = "a"\nargs = []\ncheck = { function = "judge" }\n'
    course.bundle(spec, {"judge.py": "def judge(result, expected): return result"})
    for student, share in {"ada": 0.25, "ben": 0.5, "cyd": 7.0}.items():
        course.submit(student, f"def f(): return {share}")
    done = course.run("--json", status=1)
    students = json.loads(done.stdout)["students"]
    assert [student["grade"] for student in students] == [25, 50, None]
    assert students[2]["withheld"].startswith("teacher fault")
    assert "fails through the checker" in done.stderr
    assert "not your fault" in (course.results / "feedback/cyd.html").read_text()


def test_a_record_that_was_cut_short_writes_nothing(results):
    record = results.folder / "record.jsonl"
    record.write_text("".join(record.read_text().splitlines(keepends=True)[:8]))
    before = (results.folder / "grades.csv").read_bytes()
    ada, ben, *_ = json.loads(results.run("summarize", "--json", status=1).stdout)["students"]
    assert (ada["grade"], ben["grade"], ben["withheld"]) == (100, None, "incomplete: the record has 2 of 5 units")
    assert (results.folder / "grades.csv").read_bytes() == before
    assert "unfinished" in results.run("export", "--to", "csv", status=2).stderr


def test_show_has_hidden_cases_and_no_control_codes(results):
    shown = results.run("show", "Dov Lind").stdout
    assert all(text in shown for text in ("secret 7331", "got 7331", "raise ValueError(n)", "Grade: 50 of 100"))
    assert "ada" not in shown.split("\n")[0]
    shown = results.run("show", "eve").stdout
    assert "[2J" in shown and "\x1b" not in shown
    assert "no student is called `dove`" in results.run("show", "dove", status=2).stderr


def test_a_closed_stdout_is_no_error(results):
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as closed:
        run("sealmark-gradebook", "show", results.folder, capture_output=False, stdout=closed, status=0)


def test_messages_name_students_as_the_teacher_knows_them(results):
    results.adjust("student,points,line,comment\nada,5,,\nben,,99,Where?")
    done = results.run("summarize", "--json")
    assert "Fay Chen (fay)" in json.loads(done.stdout)["warnings"][0]
    assert "Ada Okoro (ada) has 105" in done.stderr and "the comment for Ben Ruiz (ben)" in done.stderr
