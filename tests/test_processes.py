"""`processes = N`: student code may start processes, and every limit covers all of them."""

import os
import uuid
from pathlib import Path

import pytest
from support import causes, failures, needs_program

META = "[meta]\nname = 'lab'\nfile = 'lab.py'\n{}\n"
CASE = "[[cases]]\nname = '{0}'\ncall = '{0}()'\nexpect = {1}\n"
HONEST = """
import concurrent.futures, multiprocessing, os, subprocess, sys

def square(n):
    return n * n

def runs():
    return int(subprocess.run("python -c 'print(7)' | cat", shell=True, capture_output=True).stdout)

def forks():
    if not (pid := os.fork()):
        sys.exit(7)
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])

def pools():
    with multiprocessing.get_context("spawn").Pool(2) as pool:
        return sum(pool.map(square, [1, 1, 1, 2]))

def executes():
    with concurrent.futures.ProcessPoolExecutor(2) as pool:
        return sum(pool.map(square, [1, 1, 1, 2]))

def shares():
    total, queue = multiprocessing.Value("i"), multiprocessing.Queue()
    def add():
        with total.get_lock():
            total.value += queue.get()
    workers = [multiprocessing.Process(target=add) for _ in range(2)]
    for worker, number in zip(workers, (3, 4)):
        worker.start()
        queue.put(number)
    for worker in workers:
        worker.join()
    return total.value
"""
WAYS = ["runs", "forks", "pools", "executes", "shares"]


@pytest.mark.everywhere
@pytest.mark.process_trees
def test_processes_work_when_they_are_allowed_and_not_otherwise(course):
    cases = "".join(CASE.format(way, 7) for way in WAYS)
    course.submit("ada", HONEST)
    course.bundle(META.format("processes = 4") + cases)
    assert failures(course.grade()["ada"]) == {}
    course.bundle(META.format("") + cases)
    assert failures(course.grade()["ada"]) == dict.fromkeys(WAYS, "raised")


ENDS_ITS_WORKERS = """
import multiprocessing, time

def busy_pool():
    with multiprocessing.Pool(2) as pool:
        pool.apply_async(time.sleep, [600])
        return pool.apply(abs, [-7])

def statuses():
    first, second = workers = [multiprocessing.Process(target=time.sleep, args=[600]) for _ in range(2)]
    for worker in workers:
        worker.start()
    first.terminate()
    first.join()
    was_spared = second.is_alive()
    second.kill()
    second.join()
    return [first.exitcode, was_spared, second.exitcode]
"""


@pytest.mark.everywhere
@pytest.mark.process_trees
@pytest.mark.parametrize("older_kernel", [False, True])
def test_multiprocessing_can_end_its_workers(course, monkeypatch, older_kernel):
    if older_kernel and "SEALMARK_MAX_ABI" not in os.environ:
        monkeypatch.setenv("SEALMARK_MAX_ABI", "5")
    course.submit("ada", ENDS_ITS_WORKERS)
    cases = CASE.format("busy_pool", 7) + CASE.format("statuses", "[-15, true, -9]")
    course.bundle(META.format("processes = 4") + cases)
    assert failures(course.grade()["ada"]) == {}


TREE = """
import os, signal, time

def children(count, work):
    for _ in range(count):
        if not os.fork():
            work()
            os._exit(0)
    try:
        while True:
            os.wait()
    except ChildProcessError:
        return True

def hold(mebibytes):
    data = b"x" * (mebibytes << 20)
    time.sleep(0.5)

def spin(seconds):
    while time.process_time() < seconds:
        pass

def one_after_another(count, seconds):
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    return all(children(1, lambda: spin(seconds)) for _ in range(count))

def bomb():
    while True:
        os.fork()
        time.sleep(0.01)
"""


@pytest.mark.everywhere
@pytest.mark.process_trees
def test_each_limit_covers_the_whole_tree(course):
    calls = {
        "children(4, lambda: time.sleep(0.2))": None,
        "children(5, lambda: time.sleep(5))": "threads",
        "bomb()": "threads",
        "children(4, lambda: hold(10))": None,
        "children(4, lambda: hold(30))": "memory",
        "children(4, lambda: spin(0.02))": None,
        "children(4, lambda: spin(0.4))": "timeout",
        "one_after_another(8, 0.2)": "timeout",
    }
    cases = "".join(f"[[cases]]\nname = '{call}'\ncall = '{call}'\nexpect = true\n" for call in calls)
    course.bundle(META.format("processes = 4\nmemory_mb = 64\ntimeout = 0.7") + cases)
    course.submit("ada", TREE)
    assert dict(zip(calls, causes(course.grade()["ada"]), strict=True)) == calls


@pytest.mark.everywhere
@pytest.mark.process_trees
def test_nothing_outlives_its_unit_or_reaches_the_next(course):
    name = uuid.uuid4().hex[:15]
    source = f"""
    import ctypes, os, time

    def leaves():
        if not os.fork():
            ctypes.CDLL(None).prctl(15, b"{name}")
            for leave in (os.setsid, os.setpgrp):
                try:
                    leave()
                except OSError:
                    pass
            if os.fork():
                os._exit(0)
            for _ in range(20_000):
                open("left", "w").close()
                time.sleep(0.001)
            os._exit(0)
        while not os.path.exists("left"):
            time.sleep(0.001)
        return 1

    def finds():
        time.sleep(0.1)
        return int(os.path.exists("left"))
    """
    course.bundle(META.format("processes = 2") + CASE.format("leaves", 1) + CASE.format("finds", 0))
    course.submit("ada", source)
    assert causes(course.grade("-j1")["ada"]) == [None, None]
    assert name not in map(name_of, Path("/proc").glob("[0-9]*"))


def name_of(process):
    try:
        return (process / "comm").read_text(errors="replace").strip()
    except OSError:
        return None


@pytest.mark.everywhere
@pytest.mark.process_trees
def test_a_c_program_forks_only_when_it_may(course):
    needs_program("gcc")
    source = """
    #include <stdio.h>
    #include <sys/wait.h>
    #include <unistd.h>
    int main(void) { int n; if (fork() == 0) return scanf("%d", &n) != 1 || printf("%d", 2 * n) < 0; wait(0); }
    """
    spec = "[meta]\nname = 'lab'\nfile = 'lab.c'\n{}\n[[cases]]\nname = 'a'\ndialogue = [{{ send = 2, expect = 4 }}]"
    course.submit("ada", source, "lab.c")
    for setting, grade in [("processes = 1", 100), ("", 0)]:
        course.bundle(spec.format(setting))
        assert course.grade()["ada"]["grade"] == grade
