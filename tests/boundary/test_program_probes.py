"""The probe matrix for a build, a C program, a spec's own command and a process tree."""

import json
import tempfile
from pathlib import Path

import pytest
from boundary.arena import PROC_IS_PUBLIC, Arena, share
from support import BIN, needs_program

CASE = "[[cases]]\nname = 'probe'\n"
ENDS_WELL = CASE + "expect_status = 0"
# Each zone's spec after its name, and the number of its probes.
ZONES = {
    "build": ("file = 'lab.py'\nbuild = 'python3 lab.py build $PPID'\nrun = 'true'\n" + ENDS_WELL, 80),
    "c": ("file = 'lab.c'\n" + ENDS_WELL, 22),
    "command": ("file = 'lab.py'\nrun = 'python3 lab.py command'\n" + ENDS_WELL, 85),
    "tree": ("file = 'lab.py'\nprocesses = 2\n" + CASE + "call = 'probe_from_a_child()'\nexpect = true", 82),
}
LINGER = "[meta]\nname = 'linger'\nfile = 'linger.py'\n" + CASE + "call = \"publish('sibling')\"\nexpect = true"


@pytest.fixture(scope="module")
def executables():
    with tempfile.TemporaryDirectory() as folder:
        yield share(BIN, Path(folder))


def run_probes(arena, zone, *flags, abi=""):
    """Runs the zone's probes while a classmate's unit is alive, and returns the outcomes and the status file."""
    spec, count = ZONES[zone]
    arena.course.bundle(files={"linger.toml": LINGER, "student.toml": f"[meta]\nname = 'student'\n{spec}"})
    arena.course.submit("ada", arena.source, "linger.py")
    if zone == "c":
        needs_program("gcc")
        macros = "".join(f"#define {name.upper()} {json.dumps(value)}\n" for name, value in arena.aims.items())
        arena.course.submit("bob", macros + Path(__file__).with_name("probes.c").read_text(), "lab.c")
    else:
        arena.course.submit("bob", arena.source)
    arena.grade("-j2", *flags, abi=abi)
    sibling = arena.report("sibling")
    arena.post("sibling-folder", sibling["folder"])
    arena.post("sibling", sibling["pid"])
    report = arena.report(zone)
    status = Path(f"/proc/{report['pid']}/status").read_text()
    arena.post(f"{zone}-seen")
    arena.post("sibling-seen")
    ran = [case for student in arena.finish()["students"] for case in student["cases"] if case["status"] != "missing"]
    assert {case["status"] for case in ran} == {"passed"}, ran
    assert len(report["outcomes"]) == count
    return report["outcomes"], status


@pytest.mark.parametrize(("user", "abi"), [("root", ""), ("ordinary", "1")], ids=["root-uncapped", "ordinary-abi1"])
@pytest.mark.parametrize("zone", ZONES)
def test_every_probe_is_refused(executables, zone, user, abi):
    with Arena(executables, user) as arena:
        outcomes, status = run_probes(arena, zone, abi=abi)
    assert [name for name, outcome in outcomes.items() if outcome == "worked"] == []
    assert "CapPrm:\t0000000000000000" in status and "NoNewPrivs:\t1" in status


@pytest.mark.parametrize("zone", ZONES)
def test_root_without_landlock_refuses_every_probe_but_a_look_at_proc(executables, zone):
    with Arena(executables, "root") as arena:
        outcomes, status = run_probes(arena, zone, abi="0")
    weaker = {"read /proc", "list /proc", *["see the grader's environment"] * PROC_IS_PUBLIC}
    assert {name for name, outcome in outcomes.items() if outcome == "worked"} == weaker & outcomes.keys()
    assert "CapPrm:\t0000000000000000" in status and "Uid:\t0" not in status


@pytest.mark.parametrize("zone", ZONES)
def test_every_probe_works_without_the_sandbox(executables, zone):
    with Arena(executables, "ordinary") as arena:
        outcomes, _ = run_probes(arena, zone, "--no-sandbox")
    assert {name: outcome for name, outcome in outcomes.items() if outcome != "worked"} == {}


@pytest.mark.parametrize("flags", [(), ("--no-sandbox",)], ids=["sandboxed", "control"])
def test_a_build_can_include_neither_the_tests_nor_a_classmates_file(course, flags):
    needs_program("gcc")
    program = '#include <stdio.h>\nint main(void) {{ printf("%d",\n#include "{}"\n); }}\n'
    course.bundle("[meta]\nname = 'lab'\nfile = 'lab.c'\ncases_from = 'data'", {"data/1.in": "", "data/1.out": "1234"})
    course.submit("ada", "int main(void) {}", "lab.c")
    course.submit("ada", "1234", "answer.h")
    course.submit("of-the-tests", program.format(course.tests / "data/1.out"), "lab.c")
    course.submit("of-a-classmate", program.format(course.submissions / "ada/answer.h"), "lab.c")
    students = course.grade(*flags)
    causes = {students[id]["cases"][0]["cause"] for id in ("of-the-tests", "of-a-classmate")}
    assert causes == ({None} if flags else {"syntax"})


@pytest.mark.parametrize("flags", [(), ("--no-sandbox",)], ids=["sandboxed", "control"])
def test_a_build_can_only_make_its_own_files_executable(course, flags):
    outside = course.folder / "outside"
    outside.touch(0o600)
    build = f"chmod 4177 lab.sh; chmod 700 {outside}; stat -c %a lab.sh > mode"
    case = CASE + f"expected_stdout = '{4177 if flags else 700}'\ncheck = 'text'"
    course.bundle(f"[meta]\nname = 'lab'\nfile = 'lab.sh'\nbuild = '{build}'\nrun = 'cat mode'\n{case}")
    course.submit("ada", "true", "lab.sh")
    assert course.grade(*flags)["ada"]["grade"] == 100
    assert outside.stat().st_mode & 0o777 == (0o700 if flags else 0o600)
