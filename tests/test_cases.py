"""Each folder in `cases/` with a `submissions/` is a class, and each submission lies beside its `expected.json`.

That file gives, by the case's name or `*`, the part of `--json` that a failing case must have. The rest must pass.
"""

import json
import os
import subprocess
import venv
from pathlib import Path

import pytest
from support import ALWAYS_COLD, PYTHON, ROOT, Course, cannot_run, causes, write

GROUPS = sorted(folder.parent for folder in (ROOT / "tests/cases").glob("*/submissions"))


def interpreters():
    """One CPython of each minor version, from PATH and pyenv's root."""
    pyenv = Path(os.environ.get("PYENV_ROOT", Path.home() / ".pyenv"))
    folders = [*pyenv.glob("versions/*/bin"), *map(Path, os.get_exec_path())]
    found = {}
    for path in (path for folder in folders if folder.name != "shims" for path in folder.glob("python3.*")):
        if path.suffix[1:].isdigit() and os.access(path, os.X_OK):
            found.setdefault(int(path.suffix[1:]), path)
    return dict(sorted(found.items()))


INTERPRETERS = interpreters()
OURS = int(subprocess.check_output([PYTHON, "-c", "import sys; print(sys.version_info[1])"]))
OTHERS = [minor for minor in INTERPRETERS if minor >= 10 and minor != OURS]


def grade(group, folder, *flags, python=PYTHON):
    course = Course(folder)
    course.tests, course.submissions, course.python = group / "tests", group / "submissions", python
    return {name: student["cases"] for name, student in course.grade(*flags, status=None).items()}


def part(found, wanted):
    """As much of `found` as `wanted` speaks of."""
    if isinstance(found, dict) and isinstance(wanted, dict):
        return {key: part(found.get(key), value) for key, value in wanted.items()}
    if isinstance(found, list) and isinstance(wanted, list) and len(found) == len(wanted):
        return list(map(part, found, wanted))
    return found


def assert_as_expected(group, students):
    assert set(students) == {folder.name for folder in (group / "submissions").iterdir()}
    surprises = []
    for name, cases in students.items():
        expected = json.loads((group / "submissions" / name / "expected.json").read_text())
        assert cases and set(expected) <= {"*", *(case["name"] for case in cases)}, name
        for case in cases:
            failure = expected.get(case["name"], expected.get("*"))
            wanted = {"fault": "student", **failure} if failure else {"status": "passed"}
            if part(case, wanted) != wanted:
                surprises.append(f"{name}: wanted {wanted}, found {str(case)[:600]}")
    assert not surprises, "\n".join(surprises)


@pytest.mark.everywhere
@pytest.mark.parametrize("group", GROUPS, ids=lambda group: group.name)
def test_verdicts_are_as_expected_and_the_same_warm_and_cold(group, tmp_path):
    warm = grade(group, tmp_path)
    assert_as_expected(group, warm)
    assert ALWAYS_COLD or grade(group, tmp_path, "--cold") == warm


@pytest.mark.parametrize("minor", OTHERS or [None], ids=lambda minor: f"3.{minor}")
@pytest.mark.parametrize("group", GROUPS, ids=lambda group: group.name)
def test_verdicts_on_each_other_python(group, minor, tmp_path):
    if minor is None:
        cannot_run("there is no second CPython from 3.10 on PATH or under pyenv's root")
    assert_as_expected(group, grade(group, tmp_path, python=INTERPRETERS[minor]))


def ask_for_a_package(course, meta='allowed_imports = ["gadget"]'):
    course.bundle(f'[meta]\nname = "a"\nfile = "lab.py"\n{meta}\n[[cases]]\nname = "a"\ncall = "N"\nexpect = 7')


@pytest.fixture
def equipped(course):
    """A class that needs a package which only the virtual environment `env` has."""
    venv.create(course.folder / "env", symlinks=True)
    write(next(course.folder.glob("env/lib/*/site-packages")), {"gadget.py": "N = 7"})
    write(course.folder, {"bin/snake": f'#!/bin/sh\nexec "{course.folder}/env/bin/python" "$@"\n'})
    (course.folder / "bin/snake").chmod(0o755)
    ask_for_a_package(course)
    course.submit("ada", "from gadget import N")
    return course


@pytest.mark.parametrize("python", ["python", "env/bin/python", "env", "./bin/snake", "snake"])
def test_python_may_be_a_name_a_path_an_environment_or_a_shim(equipped, python):
    equipped.python = python
    path = f"{equipped.folder}/env/bin:{equipped.folder}/bin" if python in ("python", "snake") else os.defpath
    assert equipped.grade(cwd=equipped.folder, env={**os.environ, "PATH": path})["ada"]["grade"] == 100


def test_the_guard_refuses_an_installed_package_that_is_not_allowed(equipped):
    equipped.python = equipped.folder / "env"
    ask_for_a_package(equipped, meta="")
    equipped.submit("ben", "import importlib\nN = importlib.import_module('gadget').N")
    for student in equipped.grade().values():
        assert causes(student) == ["load"]
        assert "gadget is not allowed" in student["cases"][0]["message"]


def test_a_python_that_is_too_old_is_refused_with_its_version(equipped):
    # It runs the real probe, as an interpreter that gives its version as 3.9.1.
    old = "import sys; sys.version_info = (3, 9, 1); sys.hexversion = 0x030901F0; exec(sys.argv[-1])"
    write(equipped.folder, {"bin/snake": f'#!/bin/sh\nexec "{PYTHON}" -c "{old}" "$@"\n'})
    real = {f"3.{minor}.": path for minor, path in INTERPRETERS.items() if minor < 10}
    for version, python in {**real, "3.9.1": equipped.folder / "bin/snake"}.items():
        equipped.python = python
        message = equipped.run(status=2).stderr
        assert version in message and "3.10" in message
