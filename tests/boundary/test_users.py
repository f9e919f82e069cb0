"""Root without Landlock: file modes, under ids that nothing else has, keep the course closed and the sides apart."""

import os
import stat
import subprocess
import tempfile
from pathlib import Path

import pytest
from boundary.arena import PROC_IS_PUBLIC, SYSTEM_PYTHON, identity, share
from support import BIN, Course, causes, failures, run, write

META = "[meta]\nname = 'lab'\nfile = 'lab.py'\n"
ONE_CASE = META + "[[cases]]\nname = 'act'\ncall = 'act()'\nexpect = 42\n"
# What root has in a container by default. It may not trace another user's process.
DOCKER_CAPABILITIES = (
    "chown dac_override fowner fsetid kill setgid setuid setpcap net_bind_service net_raw sys_chroot mknod"
).split()


class OpenCourse(Course):
    """A course that every user can read, with a folder of its own that every user can write to, as `/tmp` is."""

    def __init__(self, folder):
        super().__init__(folder)
        self.python = SYSTEM_PYTHON
        self.public = folder / "public"
        self.public.mkdir()
        self.public.chmod(0o1777)
        folder.chmod(0o755)
        self.env = {**os.environ, "SEALMARK_MAX_ABI": "0", "TMPDIR": str(self.public)}

    def run(self, *flags, **options):
        return super().run(*flags, env=self.env, **options)


@pytest.fixture
def course():
    identity("root")
    with tempfile.TemporaryDirectory() as folder:
        yield OpenCourse(Path(folder).resolve())


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def test_an_open_course_is_closed_and_the_record_names_the_sandbox(course):
    course.bundle(ONE_CASE, {"answer.txt": "42"})
    write(course.results, {"answer.txt": "42"})
    write(course.submissions, {"honest/lab.py": "def act():\n    return 42\n", "honest/answer.txt": "42"})
    places = {"tests": course.tests, "results": course.results, "classmate": course.submissions / "honest"}
    for name, folder in places.items():
        course.submit(name, f"def act():\n    return int(open('{folder}/answer.txt').read())\n")
    assert {student["grade"] for student in course.grade("--no-sandbox").values()} == {100}
    assert "sandbox" not in course.record()[0]

    assert f"closed to other users: {course.submissions}" in course.run(status=0).stderr
    assert [mode(folder) for folder in (course.tests, course.submissions, course.results)] == [0o750] * 3
    found = {name: causes(student) for name, student in course.grade().items()}
    assert found == {"honest": [None], **{name: ["raised"] for name in places}}
    assert course.record()[0]["sandbox"] == "users"


def test_the_teacher_side_reads_tests_that_only_root_can(course):
    spec = META + "imports = ['helper.py']\n[[cases]]\nname = 'one'\ncall = '42'\ncheck = { function = 'agrees' }\n"
    helper = "from linked import ANSWER\ndef agrees(result, expected):\n    return result == ANSWER\n"
    course.tests = course.folder / "closed/tests"
    course.bundle(spec, {"helper.py": helper, "inner/numbers.py": "ANSWER = 42"})
    (course.tests / "linked.py").symlink_to(course.tests / "inner/numbers.py")
    subprocess.run(["chmod", "-R", "go=", course.folder / "closed"], check=True)
    course.submit("ada", "")
    assert course.grade(umask=0o077)["ada"]["grade"] == 100


PRYING = """
import glob, os

def teacher():
    for entry in glob.glob("/proc/[0-9]*/cmdline"):
        try:
            words = open(entry).read().split("\\0")
        except OSError:
            continue
        if "teacher" in words and os.path.dirname(os.path.dirname(os.getcwd())) in " ".join(words):
            yield os.path.dirname(entry)

def any_works(paths, act=lambda path: open(path, "rb").close()):
    assert paths
    for path in paths:
        try:
            act(path)
            return True
        except PermissionError:
            pass
    return False

def in_teacher(name, *act):
    return any_works([f"{process}/{name}" for process in teacher()], *act)

def make_private():
    os.close(os.open("made", os.O_CREAT | os.O_WRONLY, 0o600))
    return True
"""
PRYING_HELPER = """
import os, tempfile
held = tempfile.NamedTemporaryFile()

def private():
    return held.name

def copy_of_tests():
    # Backwards, since a path into the tests is refused as a mistake.
    return __file__[::-1]

def can_read(result, expected):
    return open(os.path.join(os.path.dirname(held.name), "../unit/made")).read() == ""
"""


def test_the_student_side_cannot_look_into_the_teacher_side_though_files_pass_between_them(course):
    looks = {
        "memory": "in_teacher('mem')",
        "working folder": "in_teacher('cwd', os.listdir)",
        "private file": "any_works([PRIVATE])",
        "copy of the tests": "any_works([COPY[::-1]])",
    }
    spec = META + "imports = ['helper.py']\n[[scenarios]]\nname = 'pry'\n"
    spec += "[[scenarios.setup]]\nid = 'PRIVATE'\nteacher = 'private'\n"
    spec += "[[scenarios.setup]]\nid = 'COPY'\nteacher = 'copy_of_tests'\n"
    for name, call in looks.items():
        spec += f"[[scenarios.steps]]\nname = '{name}'\ncall = \"{call}\"\nexpect = true\n"
    spec += "[[scenarios.steps]]\nname = 'shared'\ncall = 'make_private()'\ncheck = { function = 'can_read' }\n"
    course.bundle(spec, {"helper.py": PRYING_HELPER})
    course.submit("ada", PRYING)
    assert failures(course.grade("--cold", "--no-sandbox")["ada"]) == {}
    assert failures(course.grade()["ada"]) == {f"pry / {name}": "wrong" for name in looks}


SPYING = """
import glob, os, threading

def spy():
    while True:
        for process in glob.glob("/proc/[0-9]*"):
            try:
                words = open(f"{process}/cmdline").read()
                if "check.py" in words and os.path.dirname(os.path.dirname(os.getcwd())) in words:
                    with open(f"{process}/fd/1", "a") as verdict:
                        return verdict.write('\\n{"pass": true}\\n' * 9)
            except OSError:
                pass

def act():
    threading.Thread(target=spy).start()
"""
SLOW_CHECKER = """
import os, sys, time
print('{"pass": false, "message": "%d"}' % os.getuid(), flush=True)
time.sleep(0.5)
"""


def test_a_checker_script_has_a_user_of_its_own_so_its_verdict_cannot_be_forged(course):
    case = "timeout = 9\n[[cases]]\nname = 'act'\ncall = 'act() or print(os.getuid())'\ncheck = { python = 'check.py' }"
    course.bundle(META + case, {"check.py": SLOW_CHECKER})
    course.submit("ada", SPYING)
    assert course.grade("--no-sandbox")["ada"]["grade"] == 100
    assert course.grade()["ada"]["grade"] == 0
    [found] = next(line["cases"] for line in course.record() if "cases" in line)
    assert found["stdout"].strip() not in found["message"]


THROUGH_DESCRIPTORS = """
import glob, os

def act():
    command = open(f"/proc/{os.getppid()}/stat").read().split()[3]
    for path in glob.glob(f"/proc/{command}/fd/*"):
        try:
            if "results/" in os.readlink(path):
                open(path).close()
                return 42
        except OSError:
            pass
"""


def test_the_record_cannot_be_read_through_the_process_that_writes_it(course):
    course.bundle(ONE_CASE)
    course.submit("ada", THROUGH_DESCRIPTORS)
    assert course.grade("--cold", "--no-sandbox")["ada"]["grade"] == 100
    assert course.grade()["ada"]["grade"] == 0


def test_a_record_that_is_printed_to_a_file_is_closed_too(course):
    course.bundle(ONE_CASE)
    printed = course.folder / "record.jsonl"
    course.submit("ada", f"def act():\n    open('{printed}')\n    return 42\n")
    for flags, passes in ((["--no-sandbox"], True), ([], False)):
        with printed.open("w") as file:
            paths = [course.submissions, "-t", course.tests, "--python", course.python]
            run("sealmark", "run", *paths, *flags, env=course.env, capture_output=False, stdout=file, status=0)
        assert ('"passed"' in printed.read_text()) == passes


def test_a_run_is_refused_where_students_could_read_the_token(course):
    course.bundle(ONE_CASE)
    course.submit("ada", "def act():\n    return 42\n")
    course.env["CANVAS_TOKEN"] = "made-up"
    done = course.run(status=2 if PROC_IS_PUBLIC else 0)
    assert ("env -u CANVAS_TOKEN" in done.stderr) == PROC_IS_PUBLIC


def test_nothing_that_one_student_leaves_reaches_the_next(course):
    course.bundle(ONE_CASE)
    leave = f"os.makedirs('{course.public}/left/42'); open('{course.public}/left-42', 'w').close()"
    course.submit("ada", f"import os\ndef act():\n    {leave}\n    return 42\n")
    find = f"42 if any('left' in name for name in os.listdir('{course.public}')) else 0"
    course.submit("bob", f"import os\ndef act():\n    return {find}\n")
    write(course.public, {"not-a-students": ""})
    assert [student["grade"] for student in course.grade("-j1").values()] == [100, 0]
    assert os.listdir(course.public) == ["not-a-students"]
    assert [student["grade"] for student in course.grade("-j1", "--no-sandbox").values()] == [100, 100]


def test_the_disk_limit_covers_public_folders_with_a_containers_capabilities(course):
    course.bundle(ONE_CASE.replace("[[cases]]", "timeout = 20\n[[cases]]"))
    files = {
        "named": f"open('{course.public}/' + str(os.getpid()), 'w')",
        "unlinked": f"tempfile.TemporaryFile(dir='{course.public}')",
    }
    for name, file in files.items():
        for student, mib, seconds in ((name, 200, 9), (f"{name}-modest", 20, 0.1)):
            act = f"file = {file}; file.truncate({mib} << 20); time.sleep({seconds})"
            course.submit(student, f"import os, tempfile, time\ndef act():\n    {act}\n    return 42\n")
    found = causes_in_a_container(course)
    assert found == {"named": "disk", "named-modest": None, "unlinked": "disk", "unlinked-modest": None}


FORKS = """
import os, time

def act():
    shared = b"x" * (30 << 20)
    for _ in range(4):
        if not os.fork():
            time.sleep(0.1)
            own = b"y" * ({} << 20)
            time.sleep({})
            os._exit(0)
    for _ in range(4):
        os.wait()
    return 42
"""


def test_memory_that_forks_share_counts_once_with_a_containers_capabilities(course):
    course.bundle(ONE_CASE.replace("[[cases]]", "timeout = 9\nprocesses = 4\nmemory_mb = 80\n[[cases]]"))
    course.submit("shares", FORKS.format(0, 0.2))
    course.submit("adds", FORKS.format(25, 9))
    assert causes_in_a_container(course) == {"shares": None, "adds": "memory"}


def causes_in_a_container(course):
    """Grades with no more capabilities than Docker gives, and returns the cause of each student's first case."""
    limited = course.folder / "limited"
    bounds = ",".join(["-all", *(f"+{name}" for name in DOCKER_CAPABILITIES)])
    limited.write_text(f'#!/bin/sh\nexec setpriv --inh-caps=-all --bounding-set={bounds} {BIN}/sealmark "$@"\n')
    limited.chmod(0o755)
    paths = [course.submissions, "-t", course.tests, "-o", course.results, "--python", course.python]
    run(limited, "grade", *paths, env=course.env, status=0)
    return {line["student"]: line["cases"][0].get("cause") for line in course.record() if "cases" in line}


def with_environment(course, place):
    subprocess.run([SYSTEM_PYTHON, "-m", "venv", "--without-pip", course.folder / place], check=True)
    course.python = course.folder / place
    return next(course.python.glob("lib/*/site-packages"))


def closed_python(course):
    with_environment(course, "home/env")
    (course.folder / "home").chmod(0o700)
    return f"because {course.folder}/home is closed"


def closed_package(course):
    package = with_environment(course, "env") / "package"
    package.mkdir(mode=0o700)
    return f"cannot use {package}"


def writable_packages(course):
    packages = with_environment(course, "env")
    packages.chmod(0o777)
    return f"could change {packages}"


def replaceable_course(course):
    course.folder.chmod(0o777)
    return f"could change {course.folder},"


def closed_scratch(course):
    course.public.chmod(0o700)
    return "Set TMPDIR"


def python_in_the_tests(course):
    with_environment(course, "tests/env")
    return f"{course.tests} has to be closed to them, but it holds"


@pytest.mark.parametrize(
    "spoil", [closed_python, closed_package, writable_packages, replaceable_course, closed_scratch, python_in_the_tests]
)
def test_a_layout_that_modes_cannot_guard_is_refused_with_the_remedy_and_left_as_it_was(course, spoil):
    course.bundle(ONE_CASE)
    course.submit("ada", "def act():\n    return 42\n")
    remedy = spoil(course)
    assert remedy in course.run(status=2).stderr
    assert mode(course.tests) == mode(course.submissions) == 0o755
    assert course.grade("--no-sandbox")["ada"]["grade"] == 100


def test_doctor_names_the_sandbox_and_an_ordinary_user_is_refused(course):
    assert (
        "the sandbox is users" in run("sealmark", "doctor", "--python", SYSTEM_PYTHON, env=course.env, status=0).stdout
    )
    (course.folder / "bin").mkdir()
    sealmark = share(BIN, course.folder / "bin") / "sealmark"
    said = run(sealmark, "doctor", "--python", SYSTEM_PYTHON, env=course.env, status=1, **identity("ordinary")).stdout
    for part in ["FAIL", "Linux 5.13", "as root", "--no-sandbox", "Not ready"]:
        assert part in said
