"""`sealmark doctor`: what it says of a machine and an interpreter, good and bad."""

import os
import shutil

import pytest
from support import BIN, PYTHON, run


def doctor(python=PYTHON, abi="", **options):
    return run("sealmark", "doctor", "--python", python, env={**os.environ, "SEALMARK_MAX_ABI": abi}, **options).stdout


def test_the_oldest_kernel_passes_the_self_test_and_its_limits_are_named():
    said = doctor(abi="1", status=0)
    assert said.count("ok    self-test") == 9
    for part in ["Landlock ABI 1", "signals are guarded by seccomp", "os.rename", "Ready to grade"]:
        assert part in said


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (None, "cannot run"),
        ("hello", "does not answer as Python"),
        ('[[3, 9, 1], "old", true]', "3.9.1 at old is too old"),
    ],
)
def test_a_bad_interpreter_is_named(tmp_path, answer, message):
    python = tmp_path / "python"
    if answer:
        python.write_text(f"#!/bin/sh\necho '{answer}'")
        python.chmod(0o755)
    assert message in doctor(python, status=1)


def test_a_run_that_starts_with_the_self_test_stops_if_a_probe_gets_through(course, tmp_path):
    course.bundle("[meta]\nname = 'lab'\nfile = 'lab.py'\n[[cases]]\nname = 'one'\ncall = 'one()'\nexpect = 1\n")
    course.submit("ada", "def one():\n    return 1\n")
    env = {**os.environ, "SEALMARK_SELF_TEST": "1"}
    assert course.grade(env=env)["ada"]["grade"] == 100

    # The same executables, but with a harness that leaves the sandbox out.
    leaky = tmp_path / "leaky"
    leaky.mkdir()
    shutil.copy(BIN / "sealmark", leaky)
    for stage in ("planner", "confine", "watchdog", "recorder", "gradebook"):
        (leaky / f"sealmark-{stage}").symlink_to(BIN / f"sealmark-{stage}")
    (leaky / "sealmark-harness").write_text(f'#!/bin/sh\nexec "{BIN}/sealmark-harness" "$@" --no-sandbox\n')
    (leaky / "sealmark-harness").chmod(0o755)
    paths = [course.submissions, "-t", course.tests, "-o", tmp_path / "refused", "--python", PYTHON]
    assert "the tests cannot be read" in run(leaky / "sealmark", "grade", *paths, env=env, status=2).stderr
    assert not (tmp_path / "refused").exists()
