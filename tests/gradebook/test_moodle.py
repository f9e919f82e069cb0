"""Groups, comments and feedback pages on their way to Moodle, with worksheets in English and in German."""

import csv
import io
import zipfile

import pytest
from handins import RIGHT, SPEC, WRONG
from support import run, write

ENGLISH = """Identifier,Full name,Email address,Status,Group,Grade,Maximum Grade,Grade can be changed,\
Last modified (submission),Last modified (grade),Feedback comments
Participant 11,Ada Okoro,ada@example.edu,Submitted,Red team,,10.00,Yes,"Tuesday, 3 February 2026, 9:14 PM",-,
Participant 12,Ben Ruiz,ben@example.edu,Submitted,Red team,,10.00,Yes,"Tuesday, 3 February 2026, 9:14 PM",-,
Participant 13,Cyd Park,cyd@example.edu,Submitted,Blue_2,,10.00,Yes,"Tuesday, 3 February 2026, 9:15 PM",-,
Participant 14,Dov Lind,dov@example.edu,No submission,Green,,10.00,Yes,-,-,
"""
GERMAN = (
    "ID,Vollständiger Name,E-Mail-Adresse,Status,Gruppe,Bewertung,Bestwertung,Bewertung kann geändert werden,"
    "Zuletzt geändert (Abgabe),Zuletzt geändert (Bewertung),Feedback als Kommentar\n"
) + ENGLISH.split("\n", 1)[1].replace("Participant ", "Teilnehmer/in").replace("10.00", '"10,00"')
# Each group's number is that of a participant in another group.
TEAMS = {"Red team_13_assignsubmission_file/lab.py": RIGHT, "Blue 2_11_assignsubmission_file/lab.py": WRONG}
SINGLES = {"Ada Okoro_11_assignsubmission_file/lab.py": RIGHT, "Ben Ruiz_12_assignsubmission_file/lab.py": WRONG}


def grade(course, files, sheet, *, with_roster):
    course.bundle(SPEC)
    write(course.submissions, files)
    write(course.folder, {"sheet.csv": sheet})
    return course.grade(*["--roster", course.folder / "sheet.csv"] * with_roster)


def upload(course, *flags, status=0):
    sheet = ["--to", "moodle", "--sheet", course.folder / "sheet.csv"]
    done = run("sealmark", "export", course.results, *sheet, *flags, status=status)
    return list(csv.reader(io.StringIO(done.stdout)))[1:], done.stderr


def pages(course):
    """Each page in the feedback zip, by the number that Moodle reads from its folder's name."""
    run("sealmark", "export", course.results, "--to", "moodle-feedback", status=0)
    found = {}
    with zipfile.ZipFile(course.results / "moodle-feedback.zip") as packed:
        for path in packed.namelist():
            _, number, *rest = path.split("_", 4)
            assert rest == ["assignsubmission", "file", "/feedback.html"]
            found[number] = packed.read(path).decode()
    return found


@pytest.mark.parametrize("with_roster", [False, True], ids=["no roster", "roster"])
@pytest.mark.parametrize("sheet", [ENGLISH, GERMAN.replace("Gruppe,", "Ryhmä,")], ids=["english", "translated"])
def test_every_member_gets_the_groups_grade_and_nobody_else(course, sheet, with_roster):
    grade(course, TEAMS, sheet, with_roster=with_roster)
    assert [row[5] for row in upload(course)[0]] == ["10", "10", "0", ""]
    found = pages(course)
    assert set(found) == {"11", "13"} and "passed 1 of 1" in found["13"] and "passed 0 of 1" in found["11"]
    assert "Feedback for Red team" in found["13"]


@pytest.mark.parametrize("sheet", [ENGLISH, GERMAN], ids=["english", "german"])
def test_a_worksheet_may_have_been_through_a_spreadsheet(course, sheet):
    sheet = "Lab 2\n" + sheet.replace("10.00", "1.00E+01") + "Total,,,,,,40\n"
    assert list(grade(course, TEAMS, sheet, with_roster=True)) == ["11", "12", "13", "14"]
    assert [row[5] for row in upload(course)[0]] == ["10", "10", "0", ""]


@pytest.mark.parametrize("with_roster", [False, True], ids=["no roster", "roster"])
def test_a_groups_number_is_never_taken_for_a_participants(course, with_roster):
    grade(course, TEAMS, ENGLISH.replace("Red team", "Renamed"), with_roster=with_roster)
    rows, told = upload(course)
    assert [row[5] for row in rows] == ["", "", "0", ""] and "1 grade left out" in told


def test_a_translated_worksheet_in_another_order_needs_its_grades_column_named(course):
    reordered = io.StringIO()
    csv.writer(reordered).writerows(row[::-1] for row in csv.reader(io.StringIO(GERMAN)))
    assert list(grade(course, SINGLES, reordered.getvalue(), with_roster=True)) == ["11", "12", "13", "14"]
    assert "not in Moodle's order" in upload(course, status=2)[1]
    assert [row[5] for row in upload(course, "--column", "Bewertung")[0]] == ["10", "0", "", ""]


def test_a_wide_roster_of_numbered_logins_is_no_worksheet(course):
    roster = "id,name,a,b,c,d,year\nstudent11,Ada Okoro,,,,,2\nstudent12,Ben Ruiz,,,,,2\n"
    students = grade(course, {"student11/lab.py": RIGHT}, roster, with_roster=True)
    assert {key: student["name"] for key, student in students.items()} == {
        "student11": "Ada Okoro",
        "student12": "Ben Ruiz",
    }


def test_blind_marking_in_another_language_goes_by_the_number(course):
    grade(course, {"Teilnehmerin_12_assignsubmission_file/lab.py": RIGHT}, GERMAN, with_roster=True)
    assert [row[5] for row in upload(course)[0]] == ["", "10", "", ""]


@pytest.mark.parametrize("sheet", [ENGLISH, GERMAN], ids=["english", "german"])
def test_comments_reach_the_worksheet_as_they_were_written(course, sheet):
    write(course.folder, {"adjustments.csv": "student,comment\n11,-5 for style\n12,Return a <list>\n12,See me"})
    grade(course, SINGLES, sheet, with_roster=False)
    assert [row[-1] for row in upload(course)[0]] == ["-5 for style", "Return a &lt;list><br>See me", "", ""]

    lines = sheet.splitlines()
    lines[2] += "Return a &lt;list><br>See me"
    write(course.folder, {"sheet.csv": "\n".join(lines)})
    assert "left out" not in upload(course)[1]

    write(course.folder, {"sheet.csv": "\n".join(line.rsplit(",", 1)[0] for line in sheet.splitlines())})
    rows, told = upload(course)
    assert [row[-1] for row in rows] == [
        "-"
    ] * 4 and "the comments for Ada Okoro (11), Ben Ruiz (12) are left out" in told


def test_the_feedback_zip_has_each_students_own_page(course):
    grade(course, SINGLES, ENGLISH, with_roster=True)
    assert pages(course) == {name: (course.results / f"feedback/{name}.html").read_text() for name in ("11", "12")}


def test_no_feedback_zip_is_made_for_a_class_from_elsewhere(results):
    assert "not graded from one" in results.run("export", "--to", "moodle-feedback", status=2).stderr
