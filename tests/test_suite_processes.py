"""A suite's `subprocess` calls, which start in the student's sandbox."""

import pytest
from support import by_name, failures, needs_program

LAB = """
import os, sys
for line in sys.stdin:
    print(2 * int(line), flush=True)
print(os.environ.get("GREETING", "bye"), file=sys.stderr)
sys.exit(len(sys.argv) - 1)
"""
WAYS = r"""
import os, signal, subprocess, sys
from pathlib import Path
from subprocess import PIPE, STDOUT, Popen, run

import pytest

LAB = [sys.executable, "lab.py"]

def test_run():
    done = run([*LAB, "a", "b"], input="4\n", capture_output=True, text=True, env={"GREETING": "hi"})
    assert (done.stdout, done.stderr, done.returncode) == ("8\n", "hi\n", 2)

def test_pipes():
    with Popen(["python3", Path(__file__).parent / "lab.py"], stdin=PIPE, stdout=PIPE, stderr=STDOUT) as program:
        program.stdin.write(b"1\n")
        program.stdin.flush()
        assert program.stdout.readline() == b"2\n" and program.poll() is None
        assert program.communicate(b"2\n", timeout=5) == (b"4\nbye\n", None)

def test_shell():
    assert subprocess.check_output("python lab.py < numbers.txt | tail -1", shell=True) == b"12\n"
    assert os.system("python3 lab.py a < /dev/null") == 256
    assert os.popen("echo 3 | python lab.py").read() == "6\n"

def test_files(tmp_path):
    with open("numbers.txt") as numbers, open(tmp_path / "out", "w") as out:
        run([sys.executable, os.path.abspath("lab.py")], stdin=numbers, stdout=out, cwd=tmp_path, check=True)
    assert (tmp_path / "out").read_text() == "10\n12\n"

def test_timeout_and_signal():
    program = Popen(LAB, stdin=PIPE)
    with pytest.raises(subprocess.TimeoutExpired):
        program.wait(0.3)
    program.terminate()
    assert program.wait() == -signal.SIGTERM
"""


@pytest.mark.everywhere
@pytest.mark.process_trees
def test_each_way_of_starting_a_program(course):
    course.bundle(files={"test_lab.py": WAYS, "numbers.txt": "5\n6\n"})
    course.submit("right", LAB)
    course.submit("wrong", "print(8)")
    students = course.grade()
    assert failures(students["right"]) == {}
    assert students["wrong"]["grade"] == 0


RUNS = """
import subprocess, sys

def test_prints():
    assert subprocess.run([sys.executable, "lab.py"], capture_output=True, text=True).stdout == "the answer\\n"

def test_goes_on():
    subprocess.run(["true"], check=True)
"""


@pytest.mark.parametrize("flags", [(), ("--no-sandbox",)], ids=["sandboxed", "control"])
def test_the_program_has_the_students_rights_and_not_the_teachers(course, flags):
    course.bundle(files={"test_lab.py": RUNS})
    course.submit("ada", f"open({str(course.tests / 'test_lab.py')!r}).read()\nprint('the answer')")
    course.submit("bob", "import os\nos.fork() or os._exit(0)\nos.wait()\nprint('the answer')")
    assert [student["grade"] for student in course.grade(*flags).values()] == ([100, 100] if flags else [50, 50])


def test_a_program_that_passes_a_limit_fails_its_test_alone(course):
    spec = "[meta]\nname = 'lab'\nfile = 'lab.py'\nsuite = 'test_lab.py'\ntimeout = 0.2\nmemory_mb = 32"
    course.bundle(spec, {"test_lab.py": RUNS})
    course.submit("loops", "while True: pass")
    course.submit("hoards", "data = b'x' * (200 << 20)\nprint('the answer')")
    students = course.grade()
    assert failures(students["loops"]) == {"test_prints": "timeout"}
    assert failures(students["hoards"]) == {"test_prints": "memory"}


def test_a_program_that_this_machine_lacks_is_not_the_students_fault(course):
    course.bundle(files={"test_lab.py": RUNS.replace('"true"', '"no-such-tool"')})
    course.submit("ada", "print('the answer')")
    student = course.grade(status=1)["ada"]
    assert student["grade"] is None
    assert "no-such-tool" in by_name(student)["test_goes_on"]["message"]


@pytest.mark.everywhere
@pytest.mark.process_trees
def test_a_test_can_compile_and_run(course):
    needs_program("gcc")
    tests = """
    import subprocess

    def test_c():
        subprocess.run(["gcc", "-o", "hello", "hello.c"], check=True)
        assert subprocess.check_output("./hello") == b"hello\\n"
    """
    course.bundle("[meta]\nname = 'lab'\nfile = 'hello.c'\nsuite = 'test_lab.py'", {"test_lab.py": tests})
    course.submit("ada", '#include <stdio.h>\nint main(void) { puts("hello"); }', "hello.c")
    course.submit("bob", "int main(void) {", "hello.c")
    assert [student["grade"] for student in course.grade().values()] == [100, 0]


def test_a_test_can_build_with_a_sanitizer_and_run_in_one_command(course):
    needs_program("gcc")
    tests = """
    import subprocess

    def test_c():
        command = "gcc -fsanitize=address hello.c && exec ./a.out"
        assert subprocess.check_output(command, shell=True) == b"hello\\n"
    """
    course.bundle("[meta]\nname = 'lab'\nfile = 'hello.c'\nsuite = 'test_lab.py'", {"test_lab.py": tests})
    source = '#include <stdio.h>\nint main(void) {{ char text[{}] = "hello"; puts(text); }}'
    course.submit("ada", source.format(6), "hello.c")
    course.submit("bob", source.format(5), "hello.c")
    assert [student["grade"] for student in course.grade().values()] == [100, 0]
