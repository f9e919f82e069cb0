"""Manual items, the sheet of what is to mark, dropped cases, and adjustments as spreadsheets save them."""

import csv
import io
import json
import os

import pytest
from support import run, write

ESSAY = '[[items]]\nid = "essay"\ntitle = "Essay"\npoints = 2\nmanual = true\n'
LATE = '[late]\ndue = 2026-02-08T23:59:00\nper_day = "10%"\n'
SPEC = '[meta]\nname = "f"\nfile = "lab.py"\nfunction = "f"\n[[cases]]\nname = "one"\nargs = []\nexpect = 1\n'


def to_mark(results):
    return results.run("export", "--to", "unmarked", policy=ESSAY).stdout


def test_a_manual_item_withholds_the_grade_until_it_has_points(results):
    results.adjust("student,item,points,comment\nada,essay,1,Thin\nben,essay,0,\ncyd,essay,,Later\ndov,essay,-1,")
    students = results.students(ESSAY + '[grading]\nmissing = "zero"')
    assert {name: students[name]["grade"] for name in ("ada", "ben", "fay")} == {"ada": 75, "ben": 37.5, "fay": 0}
    assert [students[name]["withheld"] for name in ("cyd", "dov", "eve")] == ["unmarked: essay"] * 3
    assert students["cyd"]["withheld_kind"] == "unmarked"
    assert students["ada"]["items"][-1] == {"id": "essay", "points": 1, "max_points": 2}
    assert students["ada"]["comment"] == "Essay: Thin"
    assert next(csv.DictReader(io.StringIO((results.folder / "grades.csv").read_text())))["item:essay"] == "1"
    ada = json.loads(results.run("export", "--to", "gradescope", "--student", "ada", policy=ESSAY).stdout)
    assert ada["score"] == sum(test["score"] for test in ada["tests"]) == 75


def test_the_sheet_of_what_is_to_mark_can_be_pasted_below_the_adjustments(results):
    earlier = "points,student,item,excused\n2,ada,essay,\n,dov,,yes\n"
    assert "save the sheet as" in results.run("export", "--to", "unmarked", policy=ESSAY).stderr
    results.adjust(earlier)
    assert "save the sheet as" not in results.run("export", "--to", "unmarked", policy=ESSAY).stderr
    sheet = to_mark(results)
    assert [row["student"] for row in csv.DictReader(io.StringIO(sheet))] == ["ben", "cyd", "eve", "gus"]
    results.adjust(earlier + sheet.replace("Ben Ruiz,essay,2,", "Ben Ruiz,essay,2,1.5"))
    grades = results.grades(ESSAY)
    assert [grades[name] for name in ("ada", "ben", "cyd")] == [100, 75, None]
    assert "ben" not in to_mark(results)


def test_a_manual_item_may_come_with_the_record(results):
    path = results.folder / "record.jsonl"
    header, *rest = path.read_text().splitlines(keepends=True)
    header = json.loads(header)
    header["plan"]["items"][0]["manual"] = [{"name": "proof", "points": 6}]
    path.write_text("".join([json.dumps(header) + "\n", *rest]))
    results.adjust("student,item,points\nada,proof,2")
    assert [results.grades()[name] for name in ("ada", "ben")] == [50, None]
    assert results.grades('[[items]]\nid = "proof"\npoints = 2')["ada"] == 100


def test_points_past_the_maximum_are_warned_of_in_an_export(results):
    results.adjust("student,item,points\nben,essay,2")
    assert "past the maximum" not in results.run("export", "--to", "csv", policy=ESSAY).stderr
    results.adjust("student,item,points\nben,essay,2\nben,essay,2\n")
    told = results.run("export", "--to", "csv", policy=ESSAY).stderr
    assert "past the maximum: Ben Ruiz (ben) has 4 of 2 for essay, Ben Ruiz (ben) has 137.5 of 100" in told


def test_a_comment_on_a_line_names_it_where_no_code_is_shown(results):
    results.adjust("student,file,line,comment\nben,lab.py,2,Why abs?\ncyd,,2,Here too\ndov,lab.py,99,Where?")
    students = results.students()
    assert [students[name]["comment"] for name in ("ben", "cyd")] == ["lab.py, line 2: Why abs?", "Line 2: Here too"]
    told = results.run("summarize").stderr
    assert told.count("fits no line") == 1 and "dov" in told


def test_a_dropped_case_counts_for_nobody(results):
    before = (results.folder / "record.jsonl").read_bytes()
    students = results.students('[[items]]\nid = "double"\ndrop = ["negative"]')
    assert [students[name]["grade"] for name in ("ada", "ben", "dov")] == [100, 100, 50]
    assert students["ben"]["cases"][1]["status"] == "skipped"
    assert (results.folder / "record.jsonl").read_bytes() == before


def test_dropping_a_broken_case_releases_the_grades(course):
    broken = '[[cases]]\nname = "broken"\nargs = []\ncheck = { function = "judge" }\n'
    spec = SPEC.replace("[[cases]]", 'imports = ["judge.py"]\n[[cases]]') + broken
    course.bundle(spec, {"judge.py": "def judge(result, expected): return 7.0"})
    course.submit("ada", "def f(): return 1")
    assert course.grade(status=1)["ada"]["withheld_kind"] == "teacher_fault"
    write(course.folder, {"assignment.toml": '[[items]]\nid = "f"\ndrop = ["broken"]'})
    assert "100.00" in run("sealmark", "summarize", course.results, status=0).stdout


@pytest.mark.parametrize(
    "policy, told",
    [
        ('[[items]]\nid = "essay"', "add manual = true"),
        ('[[items]]\nid = "greet"\nmanual = true', ":2: a spec is named `greet`"),
        ('[[items]]\nid = "double"\ndrop = ["negatve"]', ":3: this item has no case named `negatve`: did you mean"),
        (LATE + 'timezone = "New York"', ":4: this machine knows no time zone `New York`"),
    ],
)
def test_a_mistake_in_these_keys_is_named(results, policy, told):
    assert told in results.run("summarize", policy=policy, status=2).stderr


def test_adjustments_may_have_the_teachers_own_columns_and_a_spreadsheets_numbers(results):
    results.adjust('Student,Grader,Points,Seen on,# Desk\n"Ruiz, Ben",Kim,1.5E+00,Monday,4\ncyd,Kim,(2.5),,')
    assert [results.grades()[name] for name in ("ben", "cyd")] == [76.5, 72.5]
    assert "ignored, as your own columns: `Seen on`." in results.run("summarize").stderr


def test_a_name_may_be_typed_plainly_and_an_item_by_its_title(course):
    course.bundle(SPEC)
    course.submit("zo", "def f(): return 1")
    write(
        course.folder,
        {"roster.csv": 'id,name\nzo,"O\u2019Brien, Zoë"', "assignment.toml": ESSAY.replace('"Essay"', '"Part B"')},
    )
    write(course.folder, {"adjustments.csv": "student,item,points\nZoe O'Brien,part b,2"})
    assert course.grade("--roster", course.folder / "roster.csv")["zo"]["grade"] == 100


def test_a_mark_that_was_pasted_twice_is_warned_of(results):
    results.adjust("student,item,points,comment\nada,essay,0.5,Intro\nada,essay,0.5,Proof\nben,essay,0.5,Proof")
    assert "repeats" not in results.run("summarize", policy=ESSAY).stderr
    results.adjust("student,item,points\nada,essay,0.5\nitem,student,points\nessay,ada,0.5")
    assert "csv:4: this row repeats line 2" in results.run("summarize", policy=ESSAY).stderr


def test_adjustments_saved_under_another_name_are_not_silently_passed_over(results):
    write(results.folder, {"Adjustments.xlsx": b"PK"})
    assert "Adjustments.xlsx is not read" in results.run("summarize").stderr
    results.adjust("student,points\nada,-1")
    assert "is not read" not in results.run("summarize").stderr
    os.utime(results.folder / "adjustments.csv", (0, 0))
    assert "Adjustments.xlsx is not read" in results.run("summarize").stderr


def test_no_classmates_id_is_offered_for_an_unknown_one(results):
    results.adjust("student,points\nbenn,5")
    [warning] = [line for line in results.run("summarize").stderr.splitlines() if "benn" in line]
    assert "row ignored" in warning and "`ben`" not in warning and "ada" not in warning


def test_extensions_and_late_days_follow_the_courses_wall_clock(course):
    course.bundle(SPEC)
    # In New York the clocks go back on 1 November, so these came at 23:30 that day.
    receipts = [
        {"id": str(user), "submitted": "2026-11-02T04:30:00Z", "late": True, "files": []} for user in range(101, 105)
    ]
    files = {f"s_{user}_{user}0_lab.py": "def f(): return 1" for user in range(101, 105)}
    write(course.submissions, {"sealmark-canvas.json": json.dumps(receipts), **files})
    policy = '[late]\ndue = 2026-10-31T23:59:00-04:00\nper_day = "10%"\ntimezone = "America/New_York"'
    table = "student,extension\n102,1\n103,1 Nov 2026\n104,2026/11/01\n"
    write(course.folder, {"assignment.toml": policy, "adjustments.csv": table})
    assert [student["grade"] for student in course.grade().values()] == [90, 100, 100, 100]

    write(course.folder, {"adjustments.csv": "student,extension\n102,11/01/2026"})
    assert "can mean only one day" in run("sealmark", "summarize", course.results, status=2).stderr
