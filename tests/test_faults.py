"""A run survives the death of any of its processes, a full disk and a busy machine, or stops cleanly."""

import contextlib
import json
import os
import signal
import subprocess
import time
from pathlib import Path

import pytest
from support import BIN, PYTHON, Course

STUDENTS = 10
SPEC = """
    [meta]
    name = "nap"
    file = "lab.py"
    function = "nap"

    [[cases]]
    name = "wakes"
    expect = 1
"""
# The nap keeps a run going while a test acts on it. The padding fills the pipe, which keeps the planner going too.
NAP = "import time\ndef nap():\n    time.sleep(0.15)\n    return 1\n" + ("#" * 999 + "\n") * 60
# Code for either side. `hold` makes a file in the working folder, and waits until the test has removed it.
HOLD = """\
import os, time

def hold():
    name = f"held-{os.getpid()}"
    open(name, "w").close()
    while os.path.exists(name):
        time.sleep(0.005)

"""


def processes():
    """The parent and the command line of every live process, by id."""
    found = {}
    for entry in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            state, parent = (entry / "stat").read_text().rpartition(")")[2].split()[:2]
            if state != "Z":
                found[int(entry.name)] = (int(parent), (entry / "cmdline").read_text(errors="replace").split("\0"))
    return found


def until(condition):
    deadline = time.monotonic() + 120
    while not (result := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.005)
    return result


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.name != "journal.jsonl")
    return {path.relative_to(folder): path.read_bytes() for path in files}


class Run:
    """`sealmark grade` in a session of its own, from when its first unit has finished."""

    def __init__(self, course, *flags, wrapper=(), started=None):
        self.scratch = course.folder / "scratch"
        self.scratch.mkdir(exist_ok=True)
        paths = [course.submissions, "-t", course.tests, "-o", course.results, "--python", PYTHON]
        self.process = subprocess.Popen(
            [*wrapper, BIN / "sealmark", "grade", *paths, "--json", "-j1", *flags],
            env={**os.environ, "TMPDIR": str(self.scratch)},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )
        journal = course.results / "journal.jsonl"
        until(lambda: started(self) if started else journal.exists() and journal.read_bytes().count(b"\n") > 1)
        self.seen = set(self.family())

    def family(self):
        everyone, found = processes(), {}
        parents = {self.process.pid}
        while parents:
            children = {pid: entry for pid, entry in everyone.items() if entry[0] in parents}
            found.update(children)
            parents = set(children)
        return found

    def stage(self, name):
        return next(pid for pid, (_, words) in self.family().items() if Path(words[0]).name == name)

    def sides(self, role):
        """The harness's own children of this role: fork servers, or sides that were started cold."""
        harness = self.stage("sealmark-harness")
        return [pid for pid, (parent, words) in self.family().items() if parent == harness and role in words]

    def end(self):
        """Waits for the end, and for every process to be gone."""
        self.stdout, self.stderr = self.process.communicate(timeout=120)
        until(
            lambda: (
                not any(pid in self.seen or str(self.scratch) in str(words) for pid, (_, words) in processes().items())
            )
        )
        return self.process.returncode

    def grades(self):
        return [student["grade"] for student in json.loads(self.stdout)["students"]]


@pytest.fixture
def napping(course: Course):
    """A class with results from an earlier, smaller run."""
    course.bundle(SPEC)
    course.submit("early", "def nap():\n    return 1\n")
    course.grade()
    course.before = contents(course.results)
    for number in range(STUDENTS - 1):
        course.submit(f"s{number}", NAP)
    return course


@pytest.mark.parametrize("stage", ["planner", "harness", "recorder", "gradebook", "watchdog"])
def test_a_killed_stage_stops_the_run_and_spoils_nothing(napping, stage):
    run = Run(napping)
    os.kill(run.stage(f"sealmark-{stage}"), signal.SIGKILL)
    assert run.end() == 2
    assert stage in run.stderr and "--resume" in run.stderr and run.stdout == ""
    assert contents(napping.results) == napping.before
    assert list(run.scratch.iterdir()) == []
    assert b'"fault"' not in (napping.results / "journal.jsonl").read_bytes()


@pytest.mark.parametrize(("number", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 143), (signal.SIGKILL, -9)])
def test_a_stopped_run_leaves_no_process_and_resumes(napping, number, status):
    run = Run(napping)
    until(lambda: b'"student":"s1"' in (napping.results / "journal.jsonl").read_bytes())
    # A terminal sends Ctrl-C to the whole group.
    (os.killpg if number == signal.SIGINT else os.kill)(run.process.pid, number)
    assert run.end() == status
    assert list(run.scratch.iterdir()) == []
    assert napping.before.items() <= contents(napping.results).items()

    done = napping.run("--resume", "--json", status=0)
    assert [student["grade"] for student in json.loads(done.stdout)["students"]] == [100] * STUDENTS
    assert int(done.stderr.partition("reused ")[2].split()[0]) >= 3
    assert sorted(os.listdir(napping.results)) == ["feedback", "grades.csv", "record.jsonl", "report.html"]


def test_a_run_under_nohup_outlives_its_terminal(napping):
    run = Run(napping, wrapper=["nohup"])
    os.killpg(run.process.pid, signal.SIGHUP)
    assert run.end() == 0
    assert run.grades() == [100] * STUDENTS


def test_a_suspended_run_times_nobody_out(napping):
    # The backstop on the wall clock is then a little over 3 s.
    run = Run(napping, "--timeout", "0.1")
    frozen = [run.process.pid, *run.family()]
    for number, pause in ((signal.SIGSTOP, 3.5), (signal.SIGCONT, 0)):
        for pid in frozen:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, number)
            time.sleep(0.01 if number == signal.SIGCONT else 0)
        time.sleep(pause)
    assert run.end() == 0
    assert run.grades() == [100] * STUDENTS


def test_a_killed_run_leaves_nothing_checking_the_bundle(course):
    course.bundle(
        SPEC.replace("[[cases]]", 'imports = ["slow.py"]\n[[cases]]'), {"slow.py": "import time\ntime.sleep(600)"}
    )
    course.submit("ada", NAP)
    run = Run(
        course, "--timeout", "600", started=lambda run: any("teacher" in words for _, words in run.family().values())
    )
    run.process.kill()
    assert run.end() == -signal.SIGKILL
    assert list(run.scratch.iterdir()) == []


def test_a_second_run_into_one_folder_is_refused(napping):
    run = Run(napping)
    run.process.send_signal(signal.SIGSTOP)
    try:
        assert "another run" in napping.run(status=2).stderr
    finally:
        run.process.send_signal(signal.SIGCONT)
    assert run.end() == 0
    assert len(napping.record()) == STUDENTS + 2


def held_files(run):
    """The file of each process that is waiting in `hold`, by the process's id."""
    found = {}
    for folder, _, names in os.walk(run.scratch):
        for name in names:
            if name.startswith("held-"):
                found[int(name.removeprefix("held-"))] = Path(folder, name)
    return found


@pytest.mark.parametrize("victim", ["student server", "student side", "teacher side"])
def test_a_side_or_server_that_is_killed_once_costs_nobody_a_mark(course, victim):
    if victim == "teacher side":
        spec = SPEC.replace("[[cases]]", 'imports = ["checks.py"]\n[[cases]]') + 'check = { function = "agrees" }'
        checker = HOLD + "def agrees(result, expected):\n    hold()\n    return result == expected\n"
        course.bundle(spec, {"checks.py": checker})
        source = "def nap():\n    return 1\n"
    else:
        course.bundle(SPEC)
        source = HOLD + "def nap():\n    hold()\n    return 1\n"
    for number in range(STUDENTS):
        course.submit(f"s{number}", source)

    # The first unit cannot end until its file is removed, so whatever is killed here dies in the middle of it.
    run = Run(course, started=held_files)
    [holder] = held_files(run)
    parent, _ = run.family()[holder]
    pid = parent if victim == "student server" else holder
    _, words = run.family()[pid]
    assert victim.split()[0] in words
    os.kill(pid, signal.SIGKILL)
    until(lambda: pid not in processes())

    holders = {holder}

    def release_until_the_run_ends():
        for waiting, path in held_files(run).items():
            holders.add(waiting)
            path.unlink(missing_ok=True)
        return run.process.poll() is not None

    until(release_until_the_run_ends)
    assert run.end() == 0
    assert run.grades() == [100] * STUDENTS and "warning" not in run.stderr
    assert len(holders) == STUDENTS + 1, "the unit whose process was killed runs twice, and every other unit once"


def test_after_two_server_deaths_in_a_row_the_run_goes_on_cold(napping):
    run = Run(napping)

    def kill_servers_until_a_side_is_cold():
        family = run.family()
        for pid in run.sides("student"):
            words = family.get(pid, (0, []))[1]
            if "cold" in words:
                return True
            if "student" in words and "sealmark-confine" not in words[0]:
                os.kill(pid, signal.SIGKILL)
        return False

    until(kill_servers_until_a_side_is_cold)
    assert run.end() == 0
    assert run.grades() == [100] * STUDENTS and run.stderr.count("warning") == 1


@pytest.mark.parametrize("name", ["journal.jsonl", ".record.draft"])
def test_a_full_disk_keeps_the_earlier_results(napping, name):
    (napping.results / name).symlink_to("/dev/full")
    done = napping.run(status=2)
    assert done.stderr.count("No space left") == 1 and done.stdout == ""
    assert contents(napping.results) == napping.before


def test_no_report_is_replaced_unless_all_can_be(napping):
    (napping.results / "report.html").unlink()
    (napping.results / "report.html").symlink_to("/dev/full")
    del napping.before[Path("report.html")]
    assert "report.html" in napping.run(status=2).stderr
    assert contents(napping.results) == napping.before


@pytest.mark.parametrize("flags", [(), ("--json",)])
def test_nothing_is_replaced_if_the_grades_cannot_be_printed(napping, flags):
    with open("/dev/full", "w") as full:
        done = napping.run(*flags, status=2, capture_output=False, stdout=full, stderr=subprocess.PIPE)
    assert "stdout" in done.stderr
    assert contents(napping.results) == napping.before


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_run_that_is_stopped_among_its_reports_leaves_those_of_one_run_and_no_temporary_file(napping, number):
    # The gradebook has written grades.csv out of sight when it comes to this pipe, and waits there for a reader.
    report = napping.results / "report.html"
    report.unlink()
    os.mkfifo(report)
    del napping.before[Path("report.html")]
    run = Run(napping, started=lambda run: list(napping.results.glob(".sealmark-*")))
    if number == signal.SIGKILL:
        os.kill(run.stage("sealmark-gradebook"), number)
        assert run.end() == 2
        assert contents(napping.results) == napping.before
    else:
        os.killpg(run.process.pid, number)
        report.read_bytes()
        assert run.end() == 0
        assert len(napping.record()) == STUDENTS + 2
        assert len((napping.results / "grades.csv").read_text().splitlines()) == STUDENTS + 1
    assert list(napping.results.rglob(".*")) == []


def test_half_the_cpu_budget_passes_with_four_workers_a_core(course, start):
    cores = sorted(os.sched_getaffinity(0))[:2]
    course.bundle(SPEC.replace("[[cases]]", "timeout = 0.4\n[[cases]]"))
    busy = """
        from time import process_time

        def nap():
            end = process_time() + {}
            while process_time() < end:
                pass
            return 1
    """
    for number in range(4 * len(cores)):
        course.submit(f"s{number}", busy.format(0.2))
    course.submit("slow", busy.format(0.8))
    students = course.grade(f"-j{4 * len(cores)}", *start, preexec_fn=lambda: os.sched_setaffinity(0, cores))
    assert {name for name, student in students.items() if student["grade"] != 100} == {"slow"}
