"""Rosters as teachers' tools save them."""

import pytest
from handins import RIGHT, SPEC, Plan, grades, scan
from support import cannot_run, write

PLAIN = "id,name\n007,Zoë Müller\n008,Ben Ruiz\n"
CANVAS = """Student,ID,SIS User ID,SIS Login ID,Section,Lab 1 (5512),Final Score
,,,,,Manual Posting,
    Points Possible,,,,,10.00,(read only)
"Okoro, Ada",4101,4102,aokoro,A,,
"Ruiz, Ben",4102,0099,bruiz,A,,
"Student, Test",4999,,5f1c0a,A,,
"""
MOODLE = """\ufeffIdentifier,"Full name","Email address",Status,Grade,"Maximum Grade","Grade can be changed"
"Participant 7731","Ada Okoro",ada@example.edu,"Submitted for grading",,10.00,Yes
"Participant 7732","Ben Ruiz",ben@example.edu,"No submission",,10.00,Yes
"""


def enrol(course, roster, *paths):
    course.bundle(SPEC)
    write(course.submissions, dict.fromkeys(paths, RIGHT))
    write(course.folder, {"roster": roster if isinstance(roster, bytes) else roster.encode()})
    return "--roster", course.folder / "roster"


def summary(plan):
    """Each student's name, and whether they are absent or unlisted."""
    return {
        key: (student.get("name"), student.get("absence") or ("unlisted" if student.get("unlisted") else "present"))
        for key, student in plan.students.items()
    }


EXPECTED = {"007": ("Zoë Müller", "present"), "008": ("Ben Ruiz", "no_submission"), "009": (None, "unlisted")}


@pytest.mark.parametrize(
    "roster",
    [
        PLAIN.replace(",", ";").replace("\n", "\r\n").encode("utf-8-sig"),
        PLAIN.replace(",", "\t").encode("utf-16"),
        PLAIN.encode("cp1252"),
        "Class list, autumn\n\n,\n NAME , Student_ID\nZoë Müller, 007\n,\n\nBen Ruiz,008\nBen Ruiz,008",
        'sep=;\nLast name;First name;Student number\nMüller;Zoë;="007"\nRuiz;Ben;="008"\n',
        PLAIN.replace("007", "7"),
        PLAIN.replace("007", "007."),
        "```\n" + PLAIN.replace("Ben Ruiz", "Ben\xa0Ruiz\0") + "```\n",
    ],
    ids=["semicolons", "utf-16", "cp1252", "title", "excel", "zeros lost", "full stop", "pasted"],
)
def test_a_roster_is_read_however_it_was_saved(course, roster):
    assert summary(Plan(course, *enrol(course, roster, "007/lab.py", "009/lab.py"))) == EXPECTED


def test_a_roster_that_may_be_misread_gets_a_message(course):
    assert "was read as" not in Plan(course, *enrol(course, PLAIN, "007/lab.py")).warnings
    assert "was read as windows-1252" in Plan(course, *enrol(course, PLAIN.encode("cp1252"))).warnings
    refusal = scan(course, *enrol(course, PLAIN.encode("utf-16-le")), status=2).stderr
    assert "UTF-16 without a byte order mark" in refusal


def test_a_workbook_keeps_the_zeros_that_it_shows(course):
    try:
        import openpyxl
    except ImportError:
        cannot_run("openpyxl is not installed")
    flags = enrol(course, "", "007/lab.py", "009/lab.py")
    book = openpyxl.Workbook()
    for row in (["Class list"], [], [None, "ID", "Name"], [None, "007", "Zoë Müller"], [None, 8, "Ben Ruiz"]):
        book.active.append(row)
    book.active["B5"].number_format = "000"
    book.save(flags[1])
    assert summary(Plan(course, *flags)) == EXPECTED


def test_the_absent_and_the_unlisted_are_both_listed(course):
    flags = enrol(course, PLAIN, "007/lab.py", "009/lab.py")
    assert grades(course.grade(*flags)) == {"007": 100, "008": None, "009": 100}
    shown = scan(course, *flags, status=0).stdout
    assert 'with no submission: "Ben Ruiz (008)"' in shown
    assert 'not on the roster: "009"' in shown


def test_canvas_ids_match_their_own_column(course):
    plan = Plan(course, *enrol(course, CANVAS, "ruizben_4102_1_lab.py", "okoroada_4300_2_lab.py"))
    assert summary(plan) == {
        "4101": ("Okoro, Ada", "no_submission"),
        "4102": ("Ruiz, Ben", "present"),
        "4300": ("okoroada", "unlisted"),
    }
    assert plan.students["4102"]["aliases"] == ["0099", "bruiz"]


def test_folders_named_by_login_get_their_lms_id(course):
    plan = Plan(course, *enrol(course, CANVAS, "AOkoro/lab.py"))
    assert {key: student["lms_id"] for key, student in plan.students.items()} == {"AOkoro": "4101", "bruiz": "4102"}


def test_a_moodle_worksheet_joins_on_the_participant_number(course):
    plan = Plan(course, *enrol(course, MOODLE, "Participant_7731_assignsubmission_file/lab.py"))
    assert summary(plan) == {"7731": ("Ada Okoro", "present"), "7732": ("Ben Ruiz", "no_submission")}


def test_a_name_matches_only_if_no_one_else_has_it(course):
    roster = "id,name\na1,Zoë Müller\nb1,Ben Ruiz\nb2,Ben Ruiz\n"
    plan = Plan(course, *enrol(course, roster, "müllerzoë_11_1_lab.py", "ruizben_12_2_lab.py"))
    assert plan.students["11"]["aliases"] == ["a1"]
    assert [summary(plan)[key][1] for key in ("11", "12")] == ["present", "unlisted"]
    assert all("ruizben_12_2_lab.py" in plan.students[key]["absence"]["review"] for key in ("b1", "b2"))


def test_the_roster_settles_which_number_in_a_canvas_name_is_the_users(course):
    plan = Plan(course, *enrol(course, "id\n12\n4113\n", "cs_101_4113_9013_lab.py", "ada_12_880_2026_lab.py"))
    assert summary(plan) == {"12": ("ada", "present"), "4113": ("cs_101", "present")}


def test_a_groups_folder_is_each_members_work_but_a_classmates_is_not(course):
    roster = "id,name,group\nada,Ada Okoro,Team 1\nben,Ben Ruiz,Team 1\ncyd,Cyd Park,Monday\ndov,Dov Lind,Monday\n"
    students = course.grade(*enrol(course, roster, "team-1/lab.py", "cyd/lab.py"))
    assert grades(students) == {"ada": 100, "ben": 100, "cyd": 100, "dov": None}


def test_a_members_own_submission_beside_the_groups_is_for_review(course):
    plan = Plan(course, *enrol(course, "id,team\nada,Red\nben,Red\n", "red/lab.py", "ada/lab.py"))
    assert "review" in plan.students["ada"]["absence"] and list(plan.submissions) == [("ben", "double")]


def test_clones_match_by_login(course):
    roster = '"identifier","github_username","github_id","name"\n"Ada O.","ada-o","1",""\n"Ben R.","","",""\n'
    plan = Plan(course, *enrol(course, roster, "lab-2-ada-o/lab.py"))
    assert summary(plan) == {"Ben R.": (None, "no_submission"), "lab-2-ada-o": (None, "present")}


def test_the_end_of_a_double_name_is_no_login(course):
    plan = Plan(course, *enrol(course, "id\nann\nben\n", "mary-ann/lab.py", "ben/lab.py"))
    assert [state for _, state in summary(plan).values()] == ["no_submission", "present", "unlisted"]


def test_two_submissions_for_one_person_are_reported(course):
    plan = Plan(course, *enrol(course, "id,login\n007,ada\n", "007/lab.py", "ada/lab.py"))
    assert "submissions/ada" in plan.students["007"]["absence"]["review"]
    assert not plan.submissions


def test_a_bare_list_of_ids_will_do(course):
    assert list(Plan(course, *enrol(course, "007\n008\n", "007/lab.py")).students) == ["007", "008"]


@pytest.mark.parametrize(
    ("roster", "cause"),
    [
        ("", "empty"),
        ("id,name\n", "no students"),
        ("colour,size\nred,3\n", "no column is headed id"),
        ("Kennung\n007\n", "no column is headed id"),
        ("id,name,ID\n007,Ada,1\n", "columns 1 and 3"),
        ("id,name\n007,Ada\n007,Ben\n", "lines 2 and 3"),
        ('id,name\n007,"Ada\n008,Ben\n', "line 2 opens a quote"),
        ("id,name\n2.02601E+11,Ada\n", "rounded"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(100), "save it as CSV"),
    ],
)
def test_an_unclear_roster_is_refused_with_its_cause(course, roster, cause):
    flags = enrol(course, roster, "007/lab.py")
    message = scan(course, *flags, status=2).stderr
    assert str(flags[1]) in message
    assert cause in message
