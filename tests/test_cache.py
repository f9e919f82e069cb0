"""The user's cache saves time, and never changes a result."""

import os
import subprocess
import sys

SPEC = '[meta]\nname = "lab"\nfile = "lab.py"\nallowed_imports = ["extra"]\n'
SPEC += '[[cases]]\nname = "f"\ncall = "f()"\nexpect = 1\n'


def test_a_damaged_shared_or_outdated_cache_is_not_used(course, tmp_path):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv"], check=True)
    (packages,) = (tmp_path / "venv").glob("lib/*/site-packages")
    course.python = tmp_path / "venv"
    course.bundle(SPEC)
    course.submit("ada", "from extra import f")
    cache = tmp_path / "cache/sealmark"

    def cache_hits(status=0):
        environment = {**os.environ, "XDG_CACHE_HOME": str(cache.parent), "SEALMARK_LOG": "debug"}
        return course.run(status=status, env=environment).stderr.count("bytecode from the cache")

    assert cache_hits(status=2) == 0
    # The interpreter's path changes.
    (packages / "deeper").mkdir()
    (packages / "deeper/extra.py").write_text("def f(): return 1")
    (packages / "deeper.pth").write_text("deeper")
    assert cache_hits() == 2

    for entry in cache.glob("*/*"):
        entry.write_bytes(entry.read_bytes()[:-1])
    assert cache_hits() == 1
    cache.chmod(0o777)
    assert cache_hits() == 0
