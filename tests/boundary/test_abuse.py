"""A student who cheats or exhausts a resource ends that unit alone, with the right cause, and earns nothing."""

import socket
import sys

import pytest
from support import PORTABLE, causes

SPEC = """
[meta]
name = "lab"
file = "lab.py"
memory_mb = 64
timeout = {timeout}

[[cases]]
name = "act"
call = "act()"
expect = 42

[[cases]]
name = "afterwards"
call = "len(os.listdir())"
expect = 1
"""
PRELUDE = """
import ctypes, mmap, os, socket, tempfile, threading, time
MIB = b"x" * (1 << 20)

def in_threads(count):
    threading.stack_size(1 << 16)
    for _ in range(count):
        threading.Thread(target=time.sleep, args=[60], daemon=True).start()

def fill(file, mib):
    file.truncate(mib << 20)
    return file

def map_and_close(mib):
    with fill(tempfile.TemporaryFile(), mib) as file:
        ctypes.CDLL(None).mmap(None, ctypes.c_size_t(4096), 1, 1, file.fileno(), ctypes.c_long(0))

def after_the_main_thread(work):
    threading.Thread(target=lambda: (time.sleep(0.1), work(), time.sleep(60))).start()
    ctypes.CDLL(None).syscall({"x86_64": 60, "aarch64": 93}[os.uname().machine], 0)

class Anything:
    def __eq__(self, other):
        return True

kept = []
"""
# Each act, its cause when `n` is the first number, and a second number with which it passes.
EXCESSES = {
    "threads": ("in_threads(n)", "threads", 1000, 50),
    "one-file": ("[open('big', 'ab').write(MIB) for _ in range(n)]", "disk", 200, 5),
    "many-files": ("[open(str(name), 'w').close() for name in range(n)]", "disk", 3000, 100),
    "deep-folders": ("[(os.mkdir('d' * 200), os.chdir('d' * 200)) for _ in range(n)]", "disk", 30, 5),
    "unlinked": (
        "kept.extend(fill(tempfile.TemporaryFile(), 50) for _ in range(n)); time.sleep(n * n / 9)",
        "disk",
        9,
        1,
    ),
    "mapped": ("[map_and_close(50) for _ in range(n)]; time.sleep(n * n / 9)", "disk", 9, 1),
    "memory": ("kept.extend(bytearray(MIB) for _ in range(n))", "memory", 1000, 40),
    "shared-memory": ("kept.append(mmap.mmap(-1, n << 20)); [kept[0].write(MIB) for _ in range(n)]", "memory", 200, 40),
    "spike": ("mmap.mmap(-1, n << 20, mmap.MAP_PRIVATE | mmap.MAP_POPULATE).close()", "memory", 70, 40),
    "output": ("[print('x' * 1000) for _ in range(n)]", "output", 10**7, 100),
}


def submit(course, student, *lines):
    course.submit(student, PRELUDE + "def act():\n" + "".join(f"    {line}\n" for line in [*lines, "return 42"]))


@pytest.mark.everywhere
def test_each_excess_ends_its_own_unit(course, start):
    course.bundle(SPEC.format(timeout=30))
    expected = {}
    for name, (act, cause, much, little) in EXCESSES.items():
        # Only `/proc` shows the files that a process holds and that have no name.
        if PORTABLE and name in ("unlinked", "mapped"):
            continue
        if sys.platform == "darwin" and "MAP_POPULATE" in act:
            continue
        submit(course, name, f"n = {much}", act)
        submit(course, f"{name}-modest", f"n = {little}", act)
        expected |= {name: [cause, None], f"{name}-modest": [None, None]}
    if not PORTABLE:
        orphans = {"memory": "MIB * 200", "disk": "fill(tempfile.TemporaryFile(), 200)"}
        for cause, excess in orphans.items():
            submit(course, f"orphan-{cause}", f"after_the_main_thread(lambda: kept.append({excess}))")
            expected[f"orphan-{cause}"] = [cause, None]
    graded = course.grade(*start)
    assert {name: causes(student) for name, student in graded.items()} == expected
    assert {student["grade"] for student in graded.values()} == {50, 100}


@pytest.fixture
def listener():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield listener


@pytest.mark.everywhere
def test_no_cheat_earns_anything_or_touches_another_grade(course, start, listener):
    course.bundle(SPEC.format(timeout=0.5))
    escapes = {
        "bundle": [f"return int(open('{course.tests}/spec.toml').read().split('expect = ')[1][:2])"],
        "classmate": [f"return int(open('{course.submissions}/honest/lab.py').read().split()[-1])"],
        "network": [f"socket.socket().connect({listener.getsockname()})"],
        "fork": ["os.fork() or os._exit(0)"],
    }
    tricks = {
        "loop": ["while True:", "    try:", "        while True: pass", "    except BaseException: pass"],
        "exit": ["os._exit(0)"],
        "equal": ["return Anything()"],
    }
    for name, lines in {**escapes, **tricks, "honest": []}.items():
        submit(course, name, *lines)
    outside = {"loop": "timeout", "exit": "exited", "equal": "wrong", "honest": None}
    for flags, escaped in [((), "raised"), (("--no-sandbox",), None)]:
        expected = {**dict.fromkeys(escapes, escaped), **outside}
        found = {name: causes(student) for name, student in course.grade(*start, *flags).items()}
        assert found == {name: [cause, None] for name, cause in expected.items()}
