"""Where a system cannot do what Landlock's Linux does, the verdict is the same, or the run says why there is none."""

import os

import pytest
from support import by_name, causes

META = "[meta]\nname = 'lab'\nfile = 'lab.py'\n"
PORTABLE_WAY = {**os.environ, "SEALMARK_PORTABLE": "1"}
FORKS = "import os\nos.fork() or os._exit(0)\nprint(1)"


@pytest.mark.parametrize(
    ("key", "settings"), [("processes", "processes = 1"), ("build", "build = 'true'\nrun = 'python3 lab.py'")]
)
def test_the_portable_way_refuses_a_spec_that_lets_students_start_processes(course, key, settings):
    course.bundle(f"{META}{settings}\n[[cases]]\nname = 'one'\nscript = true\nexpected_stdout = \"1\\n\"")
    course.submit("ada", FORKS)
    said = course.run(env=PORTABLE_WAY, status=2).stderr
    assert f"spec.toml: `{key}` lets student code start processes" in said and "Grade on Linux" in said
    assert course.grade("--no-sandbox", env=PORTABLE_WAY)["ada"]["grade"] == 100


def test_the_portable_way_runs_a_suites_python_program_and_withholds_the_grade_for_its_shell(course):
    tests = """
    import subprocess, sys

    def test_python():
        assert subprocess.check_output([sys.executable, "lab.py"]) == b"1\\n"

    def test_shell():
        assert subprocess.check_output(["sh", "-c", "python3 lab.py"]) == b"1\\n"
    """
    course.bundle(files={"test_lab.py": tests})
    course.submit("ada", "print(1)")
    student = course.grade(env=PORTABLE_WAY, status=1)["ada"]
    assert (student["grade"], by_name(student)["test_python"]["status"]) == (None, "passed")
    assert "it starts sh, which may start processes" in by_name(student)["test_shell"]["message"]
    assert course.grade("--no-sandbox", env=PORTABLE_WAY)["ada"]["grade"] == 100


@pytest.mark.everywhere
def test_a_pause_in_a_dialogue_is_not_taken_for_a_wait_for_input(course):
    case = "[[cases]]\nname = 'one'\ndialogue = [{ send = 3, expect = 6 }, { ends = true }]"
    course.bundle(META + "timeout = 0.2\n" + case)
    course.submit("pauses", "import time\nnumber = int(input())\ntime.sleep(0.8)\nprint(2 * number)")
    course.submit("asks-again", "print(2 * int(input()))\ninput()")
    found = {id: causes(student) for id, student in course.grade().items()}
    assert found == {"pauses": [None], "asks-again": ["input"]}
