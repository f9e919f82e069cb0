"""Under a limit of the teacher's shell, or with little room in TMPDIR, a run grades rightly or says why it cannot."""

import os
import resource
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from support import BIN, cannot_run, write

SPEC = '[meta]\nname = "lab"\nfile = "lab.py"\nmemory_mb = 400\n[[cases]]\nname = "a"\ncall = "f()"\nexpect = 1\n'
# Honest work that needs a fair part of each resource.
DEMANDING = """
    import json, threading, time

    def f():
        files = [open(__file__) for _ in range(100)]
        memory = bytearray(300 << 20)
        with open("large", "wb") as file:
            file.write(memory[: 4 << 20])
        json.loads("[" * 900 + "]" * 900)
        threads = [threading.Thread(target=time.sleep, args=[0.3]) for _ in range(100)]
        for thread in threads:
            thread.start()
        while time.process_time() < 1.1:
            pass
        return 1
"""
# By its letter in `ulimit`: the resource, a limit that this work would meet, and one that is enough.
LIMITS = {
    "v": (resource.RLIMIT_AS, 300 << 20, 2200 << 20),
    "d": (resource.RLIMIT_DATA, 300 << 20, 2200 << 20),
    "n": (resource.RLIMIT_NOFILE, 80, 256),
    "f": (resource.RLIMIT_FSIZE, 1 << 20, 200 << 20),
    "s": (resource.RLIMIT_STACK, 1 << 20, 1 << 30),
    "t": (resource.RLIMIT_CPU, 1, 100),
}


@pytest.fixture
def demanding(course):
    course.bundle(SPEC)
    course.submit("ada", DEMANDING)
    return course


@pytest.mark.parametrize("letter", LIMITS)
def test_a_hard_limit_that_is_too_low_is_refused_by_name(letter, demanding):
    which, low, _ = LIMITS[letter]
    done = demanding.run(status=2, preexec_fn=lambda: resource.setrlimit(which, (low, low)))
    assert done.stderr.count(f"`ulimit -{letter}`") == 1 and not demanding.results.exists()


@pytest.mark.parametrize("soft", ["low", "enough"])
def test_soft_limits_are_raised_and_workers_are_fitted_to_hard_ones(soft, demanding):
    def limit():
        for which, low, enough in LIMITS.values():
            hard = resource.getrlimit(which)[1]
            enough = enough if hard == resource.RLIM_INFINITY else min(enough, hard)
            resource.setrlimit(which, (low if soft == "low" else enough, enough))

    done = demanding.run("-j16", status=0, preexec_fn=limit)
    assert "100" in done.stdout
    assert "`ulimit -n`" in done.stderr and "3 in place of 16" in done.stderr


def test_under_a_limit_on_processes_grades_do_not_depend_on_the_workers():
    python = Path("/usr/bin/python3")
    if os.geteuid() != 0 or not python.exists():
        cannot_run("it takes root to become a user who runs nothing else, and a Python that this user can run")
    user = 60_000 + os.getpid() % 1000
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        for program in BIN.glob("sealmark*"):
            if not program.suffix:
                shutil.copy(program, folder)
        write(folder, {"tests/spec.toml": SPEC, **{f"class/s{number}/lab.py": DEMANDING for number in range(2)}})
        os.chown(folder, user, user)

        def grade(processes):
            return subprocess.run(
                [folder / "sealmark", "grade", "class", "-t", "tests", "--python", python, "-j2"],
                cwd=folder,
                user=user,
                capture_output=True,
                text=True,
                preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NPROC, (processes, processes)),
            )

        refused = grade(60)
        assert refused.returncode == 2 and "`ulimit -u`" in refused.stderr
        done = grade(200)
        assert done.returncode == 0 and "1 in place of 2" in done.stderr
        assert (folder / "results/grades.csv").read_text().count(",100") == 2


@pytest.fixture
def tmpfs(tmp_path):
    """Mounts a file system of a given size, and returns the environment that makes it TMPDIR."""
    folder = tmp_path / "small"
    folder.mkdir()

    def mount(size):
        if subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={size}", "tmpfs", folder]).returncode:
            cannot_run("it takes root to mount a small file system")
        return os.environ | {"TMPDIR": str(folder)}

    yield mount
    if folder.is_mount():
        subprocess.run(["umount", folder], check=True)


def test_a_tmpdir_with_room_for_no_worker_is_refused(demanding, tmpfs):
    stderr = demanding.run(status=2, env=tmpfs("20m")).stderr
    assert "20 MiB free" in stderr and "TMPDIR" in stderr


def test_a_tmpdir_with_room_for_one_worker_gets_one(demanding, tmpfs):
    done = demanding.run("-j2", status=0, env=tmpfs("200m"))
    assert "1 in place of 2" in done.stderr and "100" in done.stdout
