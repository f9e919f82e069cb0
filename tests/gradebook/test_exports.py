import csv
import io
import json
from xml.etree import ElementTree

import openpyxl
import pytest
from support import run, write

CANVAS = """
Student,ID,SIS User ID,SIS Login ID,Section,Quiz (5500),Homework 1 (5512),Current Score
,,,,,,Manual Posting,
    Points Possible,,,,,5.00,20.00,(read only)
"Okoro, Ada",4101,001,ada,A,5.00,,100
"Ruiz, Ben",4102,002,ben,A,4.00,3.00,80
"Park, Cyd",4103,003,cyd,A,,EX,
"Lind, Dov",4104,004,dlind,A,,,
@Eve,4105,005,eve@example.edu,A,,,
"Chen, Fay",4106,006,fay,A,,17.00,
"Amin, Gus",4107,007,gus,A,,,
"Student, Test",4199,,f00,A,,,
"""
MOODLE = """
Identifier,Full name,Email address,Status,Grade,Maximum Grade,Last modified (grade),Feedback comments
Participant 1,Ada Okoro,ada@example.edu,Submitted,,"10,00",-,- kept
Participant 2,Ben Ruiz,ben@example.edu,Submitted,"1,00","10,00",-,
Participant 3,=cmd(),new@example.edu,No submission,,"10,00",-,
Participant 4,Fay Chen,fay@example.edu,No submission,"8,50","10,00",-,
"""


def rows(text):
    return list(csv.reader(io.StringIO(text)))


def fill(results, system, sheet, *flags, **options):
    write(results.folder, {"sheet.csv": sheet})
    return results.run("export", "--to", system, "--sheet", results.folder / "sheet.csv", *flags, **options)


def test_csv_has_no_formula_and_no_number_for_a_withheld_grade(results):
    text = results.run("export", "--to", "csv").stdout
    assert text == (results.folder / "grades.csv").read_text()
    students = {row["id"]: row for row in csv.DictReader(io.StringIO(text))}
    assert [students["ben"][key] for key in ("grade", "item:double", "item:greet")] == ["75", "0.5", "1"]
    assert students["eve"]["name"].startswith("'=1+1")
    assert [key for key, cell in students["gus"].items() if cell] == ["id", "name", "withheld", "isolation"]


def test_xlsx(results, unisolated):
    results.run("export", "--to", "xlsx")
    book = openpyxl.load_workbook(results.folder / "grades.xlsx")
    assert book.sheetnames == ["grades", "cases", "about"]
    assert [cell.value for cell in book["grades"]["C"]] == ["grade", 100, 75, 75, 50, 0, None, None]
    assert book["grades"]["B6"].value.startswith("=1+1")
    assert not any(cell.data_type == "f" for sheet in book for row in sheet for cell in row)
    assert book["cases"].max_row == 1 + 6 * 5
    about = dict(book["about"].values)
    closing = json.loads((results.folder / "record.jsonl").read_text().splitlines()[-1])
    assert (about["Record digest"], about["Isolation"]) == (closing["digest"], "sandboxed")
    assert about["Interpreter"].startswith("Python 3.")

    unisolated.run("export", "--to", "xlsx", "-o", results.folder / "other.xlsx")
    assert dict(openpyxl.load_workbook(results.folder / "other.xlsx")["about"].values)["Isolation"].startswith("unisol")


def test_the_canvas_sheet_has_no_cell_that_could_erase_a_grade(results):
    results.adjust("student,excused\ngus,yes")
    done = fill(results, "canvas", CANVAS, "--column", "homework 1")
    assert rows(done.stdout) == [
        ["Student", "ID", "SIS User ID", "SIS Login ID", "Section", "Homework 1 (5512)"],
        ["    Points Possible", "", "", "", "", "20"],
        ["Okoro, Ada", "4101", "001", "ada", "A", "20"],
        ["Ruiz, Ben", "4102", "002", "ben", "A", "15"],
        ["Lind, Dov", "4104", "004", "dlind", "A", "10"],
        ["'@Eve", "4105", "005", "eve@example.edu", "A", "0"],
        ["Amin, Gus", "4107", "007", "gus", "A", "EX"],
    ]
    assert "Cyd Park (cyd) is left out" in done.stderr and "(fay) [no submission]" in done.stderr


def test_a_canvas_sheet_in_another_dialect(results):
    sheet = "\ufeffLastName;FirstName;ID;SIS User ID;Section;Lab (7)\r\n"
    sheet += "    Points Possible;;;;;1.000,50\r\nRuiz;Ben;2;x;A;\r\n"
    header, _, ben = rows(fill(results, "canvas", sheet.encode()).stdout)
    assert (header, ben) == (["Student", "ID", "Section", "Lab (7)"], ["Ruiz, Ben", "2", "A", "750.38"])


def test_a_doubtful_match_gets_no_grade(results):
    done = fill(results, "canvas", CANVAS + '"Lind, Dov",4108,008,dlind2,B,,,\n', "--column", "5512")
    assert "Lind" not in done.stdout and "1 grade left out" in done.stderr


@pytest.mark.parametrize(
    "system, sheet, flags, told",
    [
        ("canvas", CANVAS, [], "choose the assignment with --column: Quiz (5500), Homework 1 (5512)"),
        ("canvas", CANVAS.replace("20.00", "0"), ["--column", "5512"], "no points to scale to"),
        ("canvas", MOODLE, [], "no Canvas gradebook export"),
        ("moodle", CANVAS, [], "no column is called `Grade`"),
        ("moodle", MOODLE.replace('"10,00"', "Good"), [], "sheet.csv:2: `Good` is no maximum grade"),
    ],
    ids=["two assignments", "no points", "not canvas", "not moodle", "scale"],
)
def test_a_sheet_that_does_not_fit_is_refused(results, system, sheet, flags, told):
    assert told in fill(results, system, sheet, *flags, status=2).stderr


def test_the_downloaded_sheet_is_never_overwritten(results):
    fill(results, "canvas", CANVAS, "--column", "5512", "-o", results.folder / "sheet.csv", status=2)
    assert "Quiz" in (results.folder / "sheet.csv").read_text()


def test_the_moodle_sheet_keeps_all_but_the_new_grades(results):
    results.adjust("student,points,comment\nada,5,Lovely\nben,,See me")
    expected = rows(MOODLE.strip())
    expected[1][4], expected[2][4], expected[2][7], expected[3][1] = "10", "7,5", "See me", "'=cmd()"
    done = fill(results, "moodle", MOODLE)
    assert rows(done.stdout) == expected
    assert "Ada Okoro (ada) gets 10" in done.stderr


def test_gradescope(results):
    results.run("export", "--to", "gradescope")
    text = (results.folder / "gradescope/dov.json").read_text()
    assert text == results.run("export", "--to", "gradescope", "--student", "dov").stdout
    dov = json.loads(text)
    assert dov["score"] == sum(test["score"] for test in dov["tests"]) == 50
    assert sum(test["max_score"] for test in dov["tests"]) == 100
    assert (dov["output_format"], dov["tests"][2]["visibility"]) == ("text", "hidden")
    assert "got -3" in text and "7331" not in text
    assert "score" not in (results.folder / "gradescope/gus.json").read_text()


def test_no_character_breaks_a_format_or_reaches_a_terminal(course):
    course.bundle('[meta]\nname = "f"\nfile = "lab.py"\n[[cases]]\nname = "a"\nscript = true\nexpected_stdout = "x"')
    course.submit("a\x9b\uffff", "raise ValueError('\\x00\\x1b\\x9b\\uffff]]>')")
    printed = [course.run("--json", status=0).stdout]
    assert json.loads(printed[0])["students"][0]["id"] == "a\x9b\uffff"
    for form in ("xlsx", "csv", "gradescope", "junit"):
        printed.append(run("sealmark", "export", course.results, "--to", form, status=0).stdout)
    assert not set("".join(printed)) & set("\x00\x1b\x9b")
    assert "]]>" in ElementTree.fromstring(printed[-1]).find(".//error").text
    assert "]]>" in openpyxl.load_workbook(course.results / "grades.xlsx")["cases"]["G2"].value


def test_junit(results):
    text = results.run("export", "--to", "junit").stdout
    suites = {suite.get("name"): suite for suite in ElementTree.fromstring(text)}
    counts = {name: [int(suite.get(key)) for key in ("tests", "failures", "errors")] for name, suite in suites.items()}
    assert [counts[name] for name in ("ada", "ben", "dov", "fay")] == [[5, 0, 0], [5, 1, 0], [5, 1, 2], [1, 0, 1]]
    assert results.markup in suites["eve"].findall("testcase/failure")[-1].text
    assert suites["fay"].find(".//property[@name='grade']") is None
    assert "secret" not in text and "14662" not in text
