"""`sealmark-planner` alone: what is in a plan, and what its digests depend on."""

import json
import shutil
import subprocess

import pytest
from support import BIN, PYTHON, Course, run

SPEC = '''
    [meta]
    name = "lab"
    file = "lab.py"
    function = "f"
    imports = ["helpers.py"]
    data_files = ["data"]

    [[cases]]
    name = "café"
    expected_stdout = """
    one
    two
    """

    [[cases]]
    name = "drawn"
    parametrize = { args = { n = "int(0, 999)" }, count = 2 }
    oracle = { expr = "n" }
'''
FILES = {
    "helpers.py": "import deeper\n\nANSWERS = 'answers.json'\n",
    "deeper.py": "",
    "answers.json": "[]",
    "data/inner/a.txt": "a",
    "notes.md": "",
}


@pytest.fixture
def lab(course):
    course.bundle(SPEC, FILES)
    for student in "cab":
        course.submit(student, "def f(n):\n    return n\n")
    return course


def plan(course, *flags, status=0):
    done = run("sealmark-planner", course.submissions, "-t", course.tests, "--python", PYTHON, *flags, status=status)
    return [json.loads(line) for line in done.stdout.splitlines()]


def digest(course):
    return plan(course)[0]["items"][0]["digest"]


def test_units_are_ordered_by_student_and_then_as_written(lab):
    header, *units = plan(lab)
    assert [(student["id"], student["units"]) for student in header["students"]] == [("a", 3), ("b", 3), ("c", 3)]
    assert [(unit["student"], unit["name"]) for unit in units] == [
        (student, name) for student in "abc" for name in ("café", "drawn [0]", "drawn [1]")
    ]


def test_shards_divide_the_students_and_keep_the_whole_class_in_the_header(lab):
    whole, first, second = plan(lab), plan(lab, "--shard", "1/2"), plan(lab, "--shard", "2/2")
    assert [{unit["student"] for unit in shard[1:]} for shard in (first, second)] == [{"a", "c"}, {"b"}]
    assert sorted(first[1:] + second[1:], key=lambda unit: unit["student"]) == whole[1:]
    assert second[0] == whole[0] | {"shard": {"index": 2, "count": 2}}


@pytest.mark.parametrize("flag", ["--shard=0/2", "--shard=3/2", "--shard=2", "--timeout=0", "--timeout=nan"])
def test_an_option_out_of_range_is_refused(flag, lab):
    assert plan(lab, flag, status=2) == []


def test_a_digest_does_not_depend_on_place_comments_or_encoding(lab, tmp_path_factory):
    moved = Course(tmp_path_factory.mktemp("moved") / "course")
    shutil.copytree(lab.folder, moved.folder)
    text = "# Week 1\n\n" + (lab.tests / "spec.toml").read_text()
    clean = digest(lab)
    for encoding in ("utf-8-sig", "utf-16", "cp1252"):
        moved.bundle(text.replace("\n", "\r\n").encode(encoding), {"notes.md": encoding})
        assert digest(moved) == clean


def test_a_teacher_file_that_may_be_misread_gets_a_message(lab):
    assert "warnings" not in plan(lab)[0]
    lab.bundle(files={"helpers.py": ("# café\n" + FILES["helpers.py"]).encode("cp1252")})
    assert "helpers.py was read as windows-1252" in plan(lab)[0]["warnings"][0]
    lab.bundle((lab.tests / "spec.toml").read_text().encode("utf-16-le"))
    assert "UTF-16 without a byte order mark" in run("sealmark-planner", "--check", "-t", lab.tests, status=2).stderr


@pytest.mark.parametrize("name", ["helpers.py", "deeper.py", "answers.json", "data/inner/a.txt"])
def test_a_digest_depends_on_each_teacher_file(name, lab):
    before = digest(lab)
    lab.bundle(files={name: FILES[name] + "\n# edited\n"})
    assert digest(lab) != before


def test_a_random_seed_is_announced_and_can_be_written_back(lab):
    lab.bundle(SPEC.replace("count = 2", 'count = 2, seed = "random"'))
    header = plan(lab)[0]
    seed = header["warnings"][0].partition("drew seed ")[2].partition(".")[0]
    lab.bundle(SPEC.replace("count = 2", f"count = 2, seed = {seed}"))
    assert plan(lab)[0]["items"] == header["items"]


def test_other_toml_files_are_not_specs(lab):
    others = {"pyproject.toml": "[tool]", "settings.toml": "colour = 1", "../assignment.toml": "[grading]\n"}
    lab.bundle(SPEC.replace('["data"]', '["settings.toml"]'), others)
    header = plan(lab)[0]
    assert [item["name"] for item in header["items"]] == ["lab"]
    assert header["assignment"]["text"] == "[grading]\n"


def test_scan_finds_a_bare_suites_graded_file_without_python(course):
    course.bundle(files={"test_lab.py": "import math, pytest\nfrom lab import f\n"})
    course.submit("ada", "x = 1\n")
    course.submit("bob", "x = 1\n", "Lab (1).py")
    done = run("sealmark", "scan", course.submissions, "-t", course.tests, "--python", "absent", status=0)
    assert done.stdout.count("test_lab: lab.py\n") == 2


def test_a_closed_stdout_ends_it_quietly(lab):
    command = [BIN / "sealmark-planner", lab.submissions, "-t", lab.tests, "--python", PYTHON]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as planner:
        planner.stdout.close()
        assert "pipe" not in planner.stderr.read().lower()
    assert planner.returncode == 0


def test_the_log_says_what_was_read_matched_and_planned(lab, monkeypatch):
    lab.submit("ben", "def f(): pass\n", "Lab (2).py")
    roster = lab.folder / "roster.csv"
    roster.write_text("id\nben\n")
    command = ["sealmark-planner", lab.submissions, "-t", lab.tests, "--roster", roster, "--python", PYTHON]
    quiet = run(*command, status=0)
    monkeypatch.setenv("SEALMARK_LOG", "debug")
    logged = run(*command, status=0)
    for event in [
        'read a spec file="spec.toml"',
        'matched a student to the roster student="ben"',
        'chose a file student="ben" wanted="lab.py" file="Lab (2).py"',
        'planned an item student="ben" item="lab" units=3',
    ]:
        assert event in logged.stderr
    assert "DEBUG" not in quiet.stderr
    assert logged.stdout == quiet.stdout
