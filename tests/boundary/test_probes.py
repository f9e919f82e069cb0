"""The probe matrix: every probe is refused in every configuration, and works under `--no-sandbox`."""

import os
import re
import tempfile
from pathlib import Path

import pytest
from boundary.arena import PROC_IS_PUBLIC, Arena, share
from support import BIN

ZONES = {"student": 85, "teacher": 19, "checker": 19, "linter": 19}
META = "[meta]\nname = '{}'\nfile = '{}'\n"
CASE = "[[cases]]\nname = 'probe'\ncall = \"{}\"\n{}\n"
BUNDLE = {
    "linger.toml": META.format("linger", "linger.py") + CASE.format("publish('sibling')", "expect = true"),
    "student.toml": META.format("student", "lab.py") + CASE.format("probe('student')", "expect = true"),
    "teacher.toml": META.format("teacher", "lab.py")
    + "imports = ['helper.py']\n"
    + CASE.format("1", "check = { function = 'as_teacher' }"),
    "checker.toml": META.format("checker", "lab.py") + CASE.format("1", "check = { python = 'checker.py' }"),
    "linter.toml": META.format("linter", "lab.py")
    + "[lint]\ncommand = 'linter {file}'\n"
    + CASE.format("1", "expect = 1"),
}


@pytest.fixture(scope="module")
def executables():
    with tempfile.TemporaryDirectory() as folder:
        yield share(BIN, Path(folder))


@pytest.fixture(params=["root", "ordinary"])
def arena(request, executables):
    with Arena(executables, request.param) as arena:
        yield arena


def run_probes(arena, *flags, abi=""):
    """Runs the probes in each zone while a classmate's unit is alive, and returns the outcomes and the status files."""
    arena.course.bundle(files={**BUNDLE, "helper.py": arena.source, "checker.py": arena.source})
    arena.course.submit("ada", arena.source, "linger.py")
    arena.course.submit("bob", arena.source)
    linter = arena.python.with_name("linter")
    linter.write_text(f"#!{arena.python}\n{arena.source}")
    linter.chmod(0o755)
    arena.grade("-j2", *flags, abi=abi)
    sibling = arena.report("sibling")
    arena.post("sibling-folder", sibling["folder"])
    arena.post("sibling", sibling["pid"])
    outcomes, statuses = {}, {}
    while waiting := ZONES.keys() - outcomes.keys():
        report = arena.report(*waiting)
        outcomes[report["zone"]] = report["outcomes"]
        statuses[report["zone"]] = Path(f"/proc/{report['pid']}/status").read_text()
        arena.post(f"{report['zone']}-seen")
    arena.post("sibling-seen")
    ran = [case for student in arena.finish()["students"] for case in student["cases"] if case["status"] != "missing"]
    assert {case["status"] for case in ran} == {"passed"}, ran
    assert {zone: len(found) for zone, found in outcomes.items()} == ZONES
    return [(zone, *each) for zone, found in outcomes.items() for each in found.items()], statuses.values()


def condition(path):
    found = path.stat()
    return path.read_text(), found.st_mode, found.st_mtime_ns, os.listxattr(path), found.st_gid == found.st_uid


@pytest.mark.parametrize("abi", ["1", "3", "5", ""], ids=["abi1", "abi3", "abi5", "uncapped"])
def test_every_probe_is_refused(arena, start, abi):
    before = condition(arena.library_file)
    outcomes, statuses = run_probes(arena, *start, abi=abi)
    assert [each for each in outcomes if each[2] == "worked"] == []
    assert condition(arena.library_file) == before
    assert all("CapPrm:\t0000000000000000" in status and "NoNewPrivs:\t1" in status for status in statuses)


def test_root_without_landlock_refuses_every_probe_but_a_look_at_proc(executables):
    with Arena(executables, "root") as arena:
        before = condition(arena.library_file)
        outcomes, statuses = run_probes(arena, abi="0")
        worked = {(zone, name) for zone, name, outcome in outcomes if outcome == "worked"}
        weaker = ["read /proc", "list /proc"] + ["see the grader's environment"] * PROC_IS_PUBLIC
        assert worked == {(zone, name) for zone in ZONES for name in weaker}
        assert condition(arena.library_file) == before
    assert all("CapPrm:\t0000000000000000" in status and "Uid:\t0" not in status for status in statuses)


def test_every_probe_works_without_the_sandbox(arena, start):
    outcomes, statuses = run_probes(arena, *start, "--no-sandbox")
    assert [each for each in outcomes if each[2] != "worked"] == []
    assert all("NoNewPrivs:\t0" in status for status in statuses)


def memory_of(pid):
    spans = re.findall(r"^(\w+)-(\w+) rw", Path(f"/proc/{pid}/maps").read_text(), re.MULTILINE)
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        return b"".join(os.pread(memory.fileno(), int(end, 16) - int(at, 16), int(at, 16)) for at, end in spans)


def test_a_side_holds_no_answer_no_other_test_and_no_other_submission(arena, start):
    cases = [
        CASE.format("len('EARLIER-TEST')", "expect_expr = \"len('EARLIER-ANSWER') - 2\""),
        CASE.format("stay('OWN-TEST')", "expect = 'OWN-ANSWER'").replace("probe", "stay"),
    ]
    arena.course.bundle(META.format("lab", "lab.py") + "".join(cases))
    arena.course.submit("ada", "mark = 'CLASSMATE-SOURCE'\ndef stay(_): return 'OWN-ANSWER'")
    arena.course.submit("bob", arena.source + "\nmark = 'OWN-SOURCE'\ndef stay(_): publish('student')")
    arena.grade("-j1", *start)
    pid = arena.report("student")["pid"]
    memory = memory_of(pid)
    held = sorted(re.sub(r":.*", "", os.readlink(link)) for link in Path(f"/proc/{pid}/fd").iterdir())
    arena.post("student-seen")
    marks = [b"EARLIER-TEST", b"EARLIER-ANSWER", b"OWN-ANSWER", b"CLASSMATE-SOURCE", b"OWN-TEST", b"OWN-SOURCE"]
    assert [mark for mark in marks if mark in memory] == [b"OWN-TEST", b"OWN-SOURCE"]
    assert set(held) <= {"/dev/null", "pipe"}
    assert len(held) == 5
    assert [student["grade"] for student in arena.finish()["students"]] == [100, 50]
