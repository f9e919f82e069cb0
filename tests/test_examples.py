"""The examples, and the assignment that `init` writes, grade as they say."""

import json
import shutil

import pytest
from support import PYTHON, ROOT, failures, needs, needs_program, run, write

EXAMPLES = ROOT / "examples"
COMPILERS = {"c": "gcc", "java": "javac"}
FAILED_BY_WRONG = {
    "function": ["already there", "empty"],
    "script": ["two decimals", "no marks"],
    "scenario": ["one account / balance is unchanged"],
    "linked-list": ["finds none in a straight list", "builds a ring"],
    "files": ["counts words", "writes a report"],
    # The lists of even length.
    "generated": ["median [sample 1]", *(f"median [{draw}]" for draw in (0, 2, 3, 4, 6))],
    "dialogue": ["asks until the height is right"],
    "c": ["secret/negative", "no numbers"],
    "java": ["2"],
    "pandas": ["mean price by shop"],
    "course": ["test_summary"],
}
# By test_other_graders.py.
GRADED_ELSEWHERE = ("otter", "nbgrader", "ok", "doctest")


def grade(folder, results, *flags):
    tests = folder / "repository" if (folder / "repository").exists() else folder / "tests"
    paths = [folder / "submissions", "-t", tests, "-o", results, "--python", PYTHON]
    done = run("sealmark", "grade", *paths, "--json", *flags, status=0)
    return {student["id"]: student for student in json.loads(done.stdout)["students"]}


def test_every_example_is_graded_here():
    assert {path.name for path in EXAMPLES.iterdir() if path.is_dir()} == {*FAILED_BY_WRONG, *GRADED_ELSEWHERE, "class"}


@pytest.mark.everywhere
@pytest.mark.parametrize("name", FAILED_BY_WRONG)
def test_right_passes_and_wrong_fails(name, start, tmp_path):
    if name == "pandas":
        needs("pandas")
    if name in COMPILERS:
        needs_program(COMPILERS[name])
    # A copy, so that `--basetemp` chooses the file system that the course is on.
    students = grade(shutil.copytree(EXAMPLES / name, tmp_path / name), tmp_path / "results", *start)
    assert (students["right"]["grade"], failures(students["right"])) == (100, {})
    assert list(failures(students["wrong"])) == FAILED_BY_WRONG[name]


@pytest.mark.everywhere
def test_the_example_class(start, tmp_path):
    students = grade(EXAMPLES / "class", tmp_path, *start)
    assert {id: sorted(set(failures(student).values())) for id, student in students.items()} == {
        "ada": [],
        "ben": ["wrong"],
        "chen": [],
        "dara": ["timeout"],
        "eli": ["wrong"],
        "fay": ["wrong"],
        "gus": ["rule"],
        "hana": ["no_target", "raised"],
        "ivo": ["wrong"],
        "jo": ["wrong"],
    }
    assert [students[id]["grade"] for id in ("ada", "ben", "gus", "ivo")] == [100, 80, 60, 30]


@pytest.mark.everywhere
def test_init_writes_an_assignment_that_works(tmp_path):
    folder = tmp_path / "new" / "lab 1"
    run("sealmark", "init", folder, status=0)
    run("sealmark", "check", "-t", folder / "tests", "--python", PYTHON, status=0)
    students = grade(folder, tmp_path / "results")
    assert students["right"]["grade"] == 100
    assert 0 < students["wrong"]["grade"] < 100


@pytest.mark.parametrize("existing", ["assignment.toml", "tests/mine.toml", "submissions/ada_lab.py"])
def test_init_leaves_a_folder_in_use_alone(existing, tmp_path):
    write(tmp_path, {existing: "mine"})
    assert "nothing was written" in run("sealmark", "init", tmp_path, status=2).stderr
    assert [path.read_text() for path in tmp_path.rglob("*") if path.is_file()] == ["mine"]
