"""`timeout = "auto"` works out each limit from the solution, and every part of one run uses the same limits."""

import json
import os

from support import PYTHON, by_name, causes, run

# The solution spends a known CPU time, so that no test depends on the machine's speed.
SPIN = """
import time
def work(seconds):
    end = time.process_time() + seconds * FACTOR
    while time.process_time() < end: pass
    return "done"
"""
SPEC = """
[meta]
name = "lab"
file = "lab.py"
function = "work"
solution = "key.py"
timeout = "auto"

[[cases]]
name = "small"
args = [0]
expect = "done"

[[cases]]
name = "large"
args = [0.05]
expect = "done"

[[cases]]
name = "own rule"
args = [0.05]
expect = "done"
timeout = { times = 2, at_least = 0.01 }

[[cases]]
name = "fixed"
args = [0]
expect = "done"
timeout = 7
"""


def taking(factor):
    return SPIN.replace("FACTOR", str(factor))


def limits(results):
    header = json.loads((results / "record.jsonl").read_text().partition("\n")[0])
    return [unit["cases"][0]["call"]["timeout"] for unit in header["plan"]["items"][0]["units"]]


def test_a_slow_answer_fails_a_large_case_and_is_told_how_it_compares(course):
    course.bundle(SPEC, {"key.py": taking(1)})
    for student, factor in {"quick": 0.5, "slower": 5, "slowest": 1000}.items():
        course.submit(student, taking(factor))
    students = course.grade()
    assert [causes(student) for student in students.values()] == [
        [None] * 4,
        [None, None, "timeout", None],
        [None, "timeout", "timeout", None],
    ]
    small, large, own, fixed = limits(course.results)
    assert (small, fixed) == (0.25, 7) and large >= 0.5 and 0.1 <= own < large
    assert "at least 10 times what the solution takes" in by_name(students["slowest"])["large"]["message"]


def test_a_suites_tests_get_limits_too(course):
    spec = '[meta]\nname = "lab"\nfile = "lab.py"\nsuite = ["test_lab.py"]\nsolution = "key.py"\ntimeout = "auto"\n'
    tests = "import lab\ndef test_small(): lab.work(0)\ndef test_large(): lab.work(0.03)\n"
    course.bundle(spec, {"key.py": taking(1), "test_lab.py": tests})
    course.submit("ada", taking(100))
    assert causes(course.grade()["ada"]) == [None, "timeout"]


def test_a_test_has_time_for_a_shared_fixture_after_another_has_ended_the_process(course):
    spec = '[meta]\nname = "lab"\nfile = "lab.py"\nsuite = ["test_lab.py"]\nsolution = "key.py"\n'
    tests = """
import lab, pytest
@pytest.fixture(scope="module")
def built(): return lab.work(0.15)
def test_first(built): lab.first()
def test_second(built): assert built == "done"
"""
    files = {"key.py": taking(1) + "def first(): pass", "test_lab.py": tests}
    course.bundle(spec + "timeout = { times = 3, at_least = 0.05 }", files)
    course.submit("ada", taking(1) + "def first(): work(100)")
    assert causes(course.grade()["ada"]) == ["timeout", None]


def test_a_starter_sets_no_limits(course):
    spec = '[meta]\nsuite = true\ntimeout = "auto"\n'
    tests = "import lab\ndef test_runs(): lab.work(0)\ndef test_answer(): assert lab.work(0) == 'done'\n"
    course.bundle(spec, {"lab.py": "def work(seconds): pass", "test_lab.py": tests})
    course.submit("ada", taking(1))
    assert "name it in `[meta] solution`" in course.run(status=2).stderr

    course.bundle(spec, {"lab.py": taking(1), "test_lab.py": tests})
    assert causes(course.grade()["ada"]) == [None, None]


def test_resume_and_shards_keep_the_limits(course, tmp_path):
    # This solution is never timed the same twice.
    unsteady = taking("(0.6 + int.from_bytes(__import__('os').urandom(1), 'big') / 100)")
    course.bundle(SPEC.replace("times = 2,", "times = 20,"), {"key.py": unsteady})
    for student in ("ada", "ben"):
        course.submit(student, taking(0))
    course.grade()
    first = limits(course.results)
    assert "reused 8 of 8" in course.run("--resume", status=0).stderr
    assert limits(course.results) == first

    def shard(index, cache, *flags):
        paths = [course.submissions, "-t", course.tests, "-o", tmp_path / f"{cache}{index}", "--python", PYTHON]
        environment = {**os.environ, "XDG_CACHE_HOME": str(tmp_path / cache)}
        run("sealmark", "run", *paths, f"--shard={index}/2", *flags, env=environment, status=0)
        return tmp_path / f"{cache}{index}"

    one = shard(1, "near")
    run("sealmark", "merge", one, shard(2, "near"), status=0)
    run("sealmark", "merge", one, shard(2, "far", "--limits-from", one), status=0)


def test_it_needs_a_solution_and_is_suggested_when_timeouts_take_most_of_a_run(course):
    course.bundle(SPEC.replace('solution = "key.py"', ""))
    course.submit("ada", taking(1000))
    assert "name it in `[meta] solution`" in course.run(status=2).stderr

    course.bundle(SPEC.partition('[[cases]]\nname = "own')[0].replace('"auto"', "3"), {"key.py": taking(1)})
    assert 'timeout = "auto"' in course.run(status=0).stderr
    course.submit("ada", taking(1))
    assert "auto" not in course.run(status=0).stderr
