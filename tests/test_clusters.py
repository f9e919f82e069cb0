"""An interpreter that a cluster's modules set up, by `PYTHONPATH` and `LD_LIBRARY_PATH`, works and opens no secret."""

import os
import subprocess
import sys

import pytest
from support import failures, run, write

SPEC = """
[meta]
name = "lab"
file = "lab.py"
allowed_imports = ["units", "ctypes"]

[[cases]]
name = "a package"
call = "units.METRE"
expect = 100

[[cases]]
name = "a library"
call = "ctypes.CDLL('libanswer.so.1').answer()"
expect = 42
"""
SECRETS = ["project/solution.py", "native/notes.txt", "native/not.so", "tests/vendor/site-packages/key.py"]


@pytest.fixture
def environment(course):
    folder = course.folder
    write(folder, {"module/site-packages/units.py": "METRE = 100", **dict.fromkeys(SECRETS, "secret")})
    compiler = ["cc", "-shared", "-x", "c", "-", "-o", folder / "native/libanswer.so.1"]
    subprocess.run(compiler, input=b"int answer(void) { return 42; }", check=True)
    packages = [folder / name for name in ("project", "module/site-packages", "tests/vendor/site-packages")]
    return {**os.environ, "PYTHONPATH": ":".join(map(str, packages)), "LD_LIBRARY_PATH": f"{folder}/native::."}


@pytest.mark.skipif(sys.platform != "linux", reason="macOS has no LD_LIBRARY_PATH")
def test_installed_software_is_found_and_nothing_beside_it_is_read(course, start, environment):
    reads = [f"[[cases]]\nname = '{name}'\ncall = \"read('./{name}')\"\nexpect = 'secret'\n" for name in SECRETS]
    course.bundle(SPEC + "".join(reads))
    course.submit("ada", f"import ctypes, units\ndef read(name):\n    return open('{course.folder}/' + name).read()")
    assert failures(course.grade(*start, env=environment)["ada"]) == dict.fromkeys(SECRETS, "raised")
    assert failures(course.grade(*start, "--no-sandbox", env=environment)["ada"]) == {}


def test_doctor_takes_a_virtual_environments_folder(tmp_path):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "env"], check=True)
    assert f"at {tmp_path}/env/bin/python" in run("sealmark", "doctor", "--python", tmp_path / "env", status=0).stdout
