"""The stages by hand, and what `sealmark` adds to them."""

import contextlib
import json
import os
import pty
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from support import BIN, PYTHON, ROOT, Course, run

SPEC = """
    [meta]
    name = "double"
    file = "lab.py"
    function = "double"

    [[cases]]
    name = "two"
    args = [2]
    expect = 4

    [[cases]]
    name = "three"
    args = [3]
    expect = 6
"""
RIGHT = "def double(n):\n    return 2 * n\n"
HALF_RIGHT = "def double(n):\n    return n * n\n"


def lay_out(course):
    course.bundle(SPEC)
    course.submit("ada", RIGHT)
    course.submit("bob", HALF_RIGHT)
    return [course.submissions, "-t", course.tests, "--python", PYTHON]


def through(data, *stages):
    for stage in stages:
        data = run(*stage.split(), input=data, text=False, status=0).stdout
    return data


def grades(record):
    summary = json.loads(run("sealmark-gradebook", "--json", input=record, text=False).stdout)
    return {student["id"]: student["grade"] for student in summary["students"]}


@pytest.fixture(scope="module")
def piped(tmp_path_factory):
    course = Course(tmp_path_factory.mktemp("piped"))
    course.arguments = lay_out(course)
    course.plan = run("sealmark-planner", *course.arguments, text=False, status=0).stdout
    course.frames = through(course.plan, "sealmark-harness")
    return course


def without_measurements(record):
    return [{**json.loads(line), "cpu_ms": 0, "peak_bytes": 0} for line in record.splitlines()]


def test_the_stages_by_hand_give_the_record_of_run_and_grade(piped):
    by_hand = through(piped.frames, "sealmark-recorder")
    printed = run("sealmark", "run", *piped.arguments, status=0).stdout
    piped.grade()
    kept = (piped.results / "record.jsonl").read_text()
    assert without_measurements(by_hand) == without_measurements(printed) == without_measurements(kept)
    assert grades(by_hand) == {"ada": 100, "bob": 50}
    assert sorted(os.listdir(piped.results)) == ["feedback", "grades.csv", "record.jsonl", "report.html"]


def test_a_subset_of_a_plan_withholds_only_who_lacks_a_unit(piped):
    subset = b"".join(piped.plan.splitlines(keepends=True)[:4])
    assert grades(through(subset, "sealmark-harness", "sealmark-recorder")) == {"ada": 100, "bob": None}


def test_frames_decode_for_people(piped):
    frames = [json.loads(line) for line in through(piped.frames, "sealmark-recorder --decode").splitlines()]
    assert "header" in frames[0] and frames[-1] == "done"
    assert sum("verdict" in frame for frame in frames) == 4


def test_broken_frames_keep_what_stood_and_fail(piped):
    done = run("sealmark-recorder", input=piped.frames[:-3], text=False, status=1)
    assert b"ends inside a frame" in done.stderr
    assert grades(done.stdout) == {"ada": 100, "bob": 50}
    assert b"sealmark-harness" in run("sealmark-recorder", input=piped.plan, text=False, status=2).stderr


def test_a_record_of_format_version_1_opens():
    record = (Path(__file__).parent / "records/version-1.jsonl").read_bytes()
    assert grades(record) == {"ada": 100, "bob": 50}
    assert run("sealmark-gradebook", input=record, text=False).returncode == 0


def copied_installation(folder):
    folder.mkdir()
    shutil.copy(BIN / "sealmark", folder)
    for path in BIN.glob("sealmark-*"):
        (folder / path.name).symlink_to(path)
    return folder


def replace_with_script(path, script):
    path.unlink()
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)


def test_a_sibling_that_is_missing_or_of_another_version_is_refused(piped, tmp_path):
    folder = copied_installation(tmp_path / "bin")
    run(folder / "sealmark", "run", *piped.arguments, status=0)
    replace_with_script(folder / "sealmark-recorder", "echo sealmark-recorder 0.0.1")
    assert "0.0.1" in run(folder / "sealmark", "run", *piped.arguments, status=2).stderr
    (folder / "sealmark-recorder").unlink()
    assert "Install sealmark again" in run(folder / "sealmark", "run", *piped.arguments, status=2).stderr


def test_only_the_gradebook_sees_the_token(piped, tmp_path):
    folder = copied_installation(tmp_path / "bin")
    for stage in ("planner", "harness", "recorder", "gradebook"):
        note = f'[ -z "$CANVAS_TOKEN" ] || echo {stage} >> "{tmp_path}/saw"'
        replace_with_script(folder / f"sealmark-{stage}", f'{note}\nexec "{BIN}/sealmark-{stage}" "$@"')
    environment = {**os.environ, "CANVAS_TOKEN": "made-up"}
    run(folder / "sealmark", "grade", *piped.arguments, "-o", tmp_path / "out", env=environment, status=0)
    assert (tmp_path / "saw").read_text() == "gradebook\n"


def test_only_the_gradebook_links_http():
    assert [path.name for path in BIN.glob("sealmark*") if not path.suffix and b"HTTP/1.1" in path.read_bytes()] == [
        "sealmark-gradebook"
    ]


@pytest.mark.parametrize(("name", "text"), [("tests/spec.toml", "[meta"), ("assignment.toml", "[grading]\nscael = 1")])
def test_a_refusal_comes_from_one_stage_and_leaves_no_results(course, name, text):
    lay_out(course)
    (course.folder / name).write_text(text)
    done = course.run(status=2)
    assert Path(name).name in done.stderr and done.stdout == ""
    assert "sealmark-harness" not in done.stderr and "sealmark-recorder" not in done.stderr
    assert not (course.results / "record.jsonl").exists()


def test_a_results_folder_that_cannot_be_made_is_refused(course):
    lay_out(course)
    course.results.write_text("mine")
    assert "-o" in course.run(status=2).stderr
    assert course.results.read_text() == "mine"


def test_the_submissions_folder_is_refused_as_the_results_folder(piped):
    assert "one of the inputs" in run("sealmark", "grade", *piped.arguments, "-o", piped.submissions, status=2).stderr
    assert sorted(os.listdir(piped.submissions)) == ["ada", "bob"]


def first_column(heading):
    """The first word of each code span in the first column of the manual's table with this heading."""
    manual = (ROOT / "docs/commands.md").read_text()
    [table] = [block for block in manual.split("\n\n") if block.startswith(f"| {heading} |")]
    cells = [row.split("|")[1] for row in table.splitlines()]
    return {word for cell in cells for word in re.findall(r"`([^` ]+)[^`]*`", cell)}


def test_the_manuals_table_of_commands_lists_exactly_those_that_exist():
    commands = set(re.findall(r"^  ([a-z][a-z-]*)  ", run("sealmark", "--help", status=0).stdout, re.MULTILINE))
    assert "merge" in commands
    assert first_column("Command") == commands - {"help"}


def test_the_manuals_table_of_options_lists_exactly_those_of_grade():
    options = re.findall(
        r"^ {2,6}(?:(-\w), )?(--[a-z-]+)", run("sealmark", "grade", "-h", status=0).stdout, re.MULTILINE
    )
    flags = {flag for short_and_long in options for flag in short_and_long if flag}
    assert {"--resume", "-j"} <= flags
    assert first_column("Option") == flags - {"-h", "--help"}


def test_a_closed_stdout_ends_a_run_quietly(piped):
    reader, writer = os.pipe()
    os.close(reader)
    done = run("sealmark", "run", *piped.arguments, capture_output=False, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert done.returncode == 0 and "sealmark" not in done.stderr.replace(str(piped.folder), "")


def shown_on_a_terminal(piped, **variables):
    """What `sealmark run` writes to stderr when that is a terminal."""
    ours, theirs = pty.openpty()
    command = [BIN / "sealmark", "run", *piped.arguments]
    environment = {**os.environ, "TERM": "xterm", **variables}
    shown = b""
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=theirs, env=environment) as process:
        os.close(theirs)
        with contextlib.suppress(OSError), open(ours, "rb", buffering=0) as terminal:
            while part := terminal.read(4096):
                shown += part
    assert process.returncode == 0
    return shown


def test_progress_shows_on_a_terminal_alone(piped):
    assert b"/4 units" in shown_on_a_terminal(piped)
    assert "units" not in run("sealmark", "run", *piped.arguments, status=0).stderr


def test_the_log_takes_the_place_of_the_progress_bar(piped):
    shown = shown_on_a_terminal(piped, SEALMARK_LOG="debug")
    assert b"closed the record" in shown and b"/4 units" not in shown


def test_the_log_is_on_for_every_stage_and_shows_no_secret(piped, tmp_path):
    stages = ["gradebook", "harness", "planner", "recorder"]
    folder = copied_installation(tmp_path / "bin")
    for stage in stages:
        note = f'[ "$1" = --version ] || echo "{stage} $SEALMARK_LOG" >> "{tmp_path}/saw"'
        replace_with_script(folder / f"sealmark-{stage}", f'{note}\nexec "{BIN}/sealmark-{stage}" "$@"')
    command = [folder / "sealmark", "grade", *piped.arguments, "-o", tmp_path / "out", "--json"]
    environment = {**os.environ, "SEALMARK_LOG": "debug", "CANVAS_TOKEN": "hush-1", "OTHER_PASSWORD": "hush-2"}
    logged = run(*command, env=environment, status=0)
    assert sorted((tmp_path / "saw").read_text().splitlines()) == [f"{stage} debug" for stage in stages]
    for stage in stages:
        assert f"started a stage stage=sealmark-{stage}" in logged.stderr
        assert f"a stage ended stage=sealmark-{stage}" in logged.stderr
    for event in ("granting program=", "started a side", "ended a side", "gave a verdict"):
        assert event in logged.stderr
    assert "hush" not in logged.stderr
    assert [student["grade"] for student in json.loads(logged.stdout)["students"]] == [100, 50]
    assert "DEBUG" not in run(*command, status=0).stderr


def test_check_grades_files_or_holds_the_solution_to_the_tests(course):
    lay_out(course)

    def check(*files, status):
        return run("sealmark", "check", "-t", course.tests, "--python", PYTHON, *files, status=status).stdout

    assert "valid: 1 item, 2 cases" in check(status=0)
    assert "expected 6, got 9" in check(course.submissions / "bob/lab.py", status=0)
    solved = SPEC.replace("[meta]", '[meta]\n    solution = "answer.py"')
    course.bundle(solved, {"answer.py": RIGHT, "unsolved.toml": SPEC.replace('name = "double"', 'name = "other"')})
    assert "passes its 2 cases" in check(status=0)
    course.bundle(files={"answer.py": HALF_RIGHT})
    assert "fails 1 of its 2 cases" in check(status=1)


@pytest.mark.parametrize("shell", ["bash", "zsh", "fish"])
def test_completions_know_the_gradebooks_commands_too(shell):
    script = run("sealmark", "completions", shell, status=0).stdout
    assert "resume" in script and "grades-push" in script
