"""C, C++, Java and other commands: the build, the run, and what a student is told."""

import json
import os
import re
import resource
import shutil

import pytest
from support import by_name, causes, needs_program, run, write

DATA = {"data/1.in": "1 2\n", "data/1.out": "3\n", "data/2.in": "2 2\n", "data/2.out": "4\n"}
MAIN = '#include <stdio.h>\n#include <stdlib.h>\nint main(void) {{\nint a, b; scanf("%d %d", &a, &b);\n{}\n}}\n'
RIGHT = MAIN.format('printf("%d\\n", a + b);')


def spec(file, more=""):
    return f"[meta]\nname = 'sum'\nfile = {file!r}\ncases_from = 'data'\n{more}\n"


def first_cases(students):
    return {id: student["cases"][0] for id, student in students.items()}


@pytest.fixture(autouse=True)
def compiler():
    needs_program("gcc")


def test_what_can_become_of_a_c_program(course):
    course.bundle(spec("sum.c", "timeout = 0.3\nmemory_mb = 32"), DATA)
    bodies = {
        "status-is-not-judged": 'printf("%d\\n", a + b); return 7;',
        "wrong": 'printf("%d\\n", a - b);',
        "broken": "return 0",
        "unlinked": "int f(void); f();",
        "null": 'printf("%d\\n", a + b); fflush(stdout); *(volatile int *)0 = 1;',
        "divides": "return a / (b - b);",
        "loops": "for (;;);",
        "floods": 'for (;;) puts("again and again and again");',
        "hoards": 'char *p = malloc(1 << 27); for (int i = 0; i < 1 << 27; i += 4096) p[i] = 1; printf("%d", a + b);',
        "poses-as-the-launcher": 'fputs("sealmark-confine: cannot run ./sum", stderr); return 125;',
    }
    for id, body in bodies.items():
        course.submit(id, MAIN.format(body), "sum.c")
    cases = first_cases(course.grade())
    assert {id: case["cause"] for id, case in cases.items()} == {
        "status-is-not-judged": None,
        "wrong": "wrong",
        "broken": "syntax",
        "unlinked": "syntax",
        "null": "killed",
        "divides": "killed",
        "loops": "timeout",
        "floods": "output",
        "hoards": "memory",
        "poses-as-the-launcher": "wrong",
    }
    assert cases["broken"]["message"].startswith("sum.c does not compile: sum.c:5:9: error: expected")
    assert cases["unlinked"]["message"] == "sum.c does not compile: undefined reference to `f'"
    assert "segmentation fault" in cases["null"]["message"]
    assert "division" in cases["divides"]["message"]
    page = (course.results / "feedback/broken.html").read_text()
    assert page.count("In function") == 1
    [tool] = course.record()[0]["tools"]
    assert tool["name"] == "gcc" and tool["version"].startswith("gcc")


def test_files_are_found_and_put_together_as_students_hand_them_in(course):
    course.bundle(spec("sum.c"), DATA)
    course.submit("copy", RIGHT, "Sum (2).c")
    course.submit("main", RIGHT, "project/main.c")
    course.submit("utf-16", RIGHT.replace("\n", "\r\n").encode("utf-16"), "sum.c")
    files = {
        "sum.c": '#include "add.h"\n' + MAIN.format('printf("%d", add(a, b));'),
        "add.h": "int add(int, int);",
        "add.c": "int add(int a, int b) { return a + b; }",
        "old.c": "does not compile",
        "sum": b"\x7fELF left over",
    }
    write(course.submissions / "module", files)
    write(course.submissions, {"loose_sum.c": RIGHT})
    grades = {id: student["grade"] for id, student in course.grade().items()}
    assert grades == dict.fromkeys(["copy", "loose", "main", "module", "utf-16"], 100)


def test_the_teacher_adds_a_main_and_a_header(course):
    given = {"given/main.c": '#include "add.h"\n' + MAIN.format('printf("%d", add(a, b));')}
    given["given/add.h"] = "int add(int, int);"
    course.bundle(spec("add.c", "data_files = 'given'"), DATA | given)
    add = '#include "add.h"\nint add(int a, int b) { return a + b; }\n'
    course.submit("plain", add, "add.c")
    course.submit("own-main", add + "int main(void) { return 0; }", "add.c")
    assert [student["grade"] for student in course.grade().values()] == [100, 100]


@pytest.mark.everywhere
@pytest.mark.process_trees
def test_make_builds_from_the_sources_and_not_from_what_was_left_over(course):
    needs_program("make")
    course.bundle(spec("sum.c", "build = 'make'"), DATA)
    makefile = b"calc: sum.o\n\t$(CC) -o calc sum.o\n"
    write(course.submissions / "ada", {"sum.c": RIGHT, "Makefile": makefile, "calc": b"\x7fELF", "sum.o": b"old"})
    write(course.submissions / "idle", {"sum.c": RIGHT, "Makefile": b"all:\n"})
    students = course.grade()
    assert (students["ada"]["grade"], students["idle"]["grade"]) == (100, 0)
    assert "the build made no program" in students["idle"]["cases"][0]["message"]


@pytest.mark.parametrize("option", ["-Wal", "-lno_such_library"])
def test_a_build_that_the_compiler_refuses_is_refused_by_name(option, course):
    course.bundle(spec("sum.c", f"build = 'gcc -o sum sum.c {option}'"), DATA)
    course.submit("ada", RIGHT, "sum.c")
    said = course.run(status=2).stderr
    assert "`build` fails whatever is handed in" in said and option in said


def test_a_limit_on_addresses_that_a_sanitizer_cannot_start_under_is_refused_by_name(course):
    course.bundle(spec("sum.c", "build = 'gcc -fsanitize=address sum.c'"), DATA)
    course.submit("ada", RIGHT, "sum.c")
    done = course.run(status=2, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (4 << 30, 4 << 30)))
    assert "`ulimit -v` leaves no room for the address sanitizer" in done.stderr


def test_a_run_that_names_no_program_of_the_teachers_own_build_costs_no_marks(course):
    course.bundle(spec("sum.c", "build = 'gcc -o sum sum.c'\nrun = './summ'"), DATA)
    write(course.submissions / "ada", {"sum.c": RIGHT, "Makefile": b"all:\n"})
    assert course.grade(status=1)["ada"]["grade"] is None


def test_the_teachers_makefile_is_the_one_and_can_run_what_it_links(course):
    needs_program("make")
    makefile = b"sum: sum.c\n\t$(CC) -o trial sum.c && echo 1 1 | ./trial && mv trial sum\n"
    course.bundle(spec("sum.c", "build = 'make'\ndata_files = 'Makefile'"), DATA | {"Makefile": makefile})
    write(course.submissions / "ada", {"sum.c": RIGHT, "makefile": b"all:\n\tfalse\n", "GNUmakefile": b"all:\n"})
    assert course.grade()["ada"]["grade"] == 100


def test_a_source_of_the_teachers_that_fails_everyone_is_warned_of(course):
    course.bundle(spec("sum.c", "data_files = 'given.c'"), DATA | {"given.c": "int f( {"})
    for id in ("ada", "bob"):
        course.submit(id, RIGHT, "sum.c")
    warnings = course.run(status=0).stderr
    assert "sum.c does not compile: given.c:1" in warnings
    assert "Are `build` and your own files right?" in warnings


def test_a_program_that_cannot_be_started_is_not_the_students_fault(course):
    course.bundle(spec("sum.c", r"""build = "printf '\\177ELF' > sum" """), DATA)
    course.submit("ada", RIGHT, "sum.c")
    student = course.grade(status=1)["ada"]
    assert student["grade"] is None
    assert "cannot run ./sum" in student["cases"][0]["message"]


@pytest.mark.everywhere
def test_any_language_runs_by_its_own_command(course):
    course.bundle(spec("sum.sh", "run = 'sh sum.sh'"), DATA)
    course.submit("ada", "read a b\necho $((a + b))\n", "sum (1).sh")
    assert course.grade()["ada"]["grade"] == 100
    assert course.record()[1]["handed_in"]["sources"][0]["path"] == "sum.sh"


@pytest.mark.everywhere
def test_a_reference_in_c_gives_the_answers(course):
    case = "[[cases]]\nname = 'a'\nstdin = '5 6'\noracle = { reference = 'key.c' }"
    course.bundle("[meta]\nname = 'sum'\nfile = 'sum.c'\nsolution = 'key.c'\n" + case, {"key.c": RIGHT})
    course.submit("right", RIGHT, "sum.c")
    course.submit("wrong", MAIN.format('puts("12");'), "sum.c")
    assert [student["grade"] for student in course.grade().values()] == [100, 0]


@pytest.mark.everywhere
@pytest.mark.process_trees
def test_a_sanitizers_finding_is_the_feedback(course):
    course.bundle(spec("sum.c", "build = 'gcc -g -fsanitize=address,undefined sum.c'\nmemory_mb = 16"), DATA)
    course.submit("right", RIGHT, "sum.c")
    freed = 'printf("%d\\n", a + b); fflush(stdout);\nint *p = malloc(4); free(p);\nreturn *p;'
    course.submit("freed", MAIN.format(freed), "sum.c")
    course.submit("overflows", MAIN.format("return 2147483647 + a;"), "sum.c")
    cases = first_cases(course.grade())
    assert cases["right"]["status"] == "passed"
    assert cases["freed"]["message"] == "AddressSanitizer found an error: heap-use-after-free (sum.c, line 7)"
    assert "signed integer overflow" in cases["overflows"]["message"]


def test_a_compile_error_is_told_even_where_every_case_is_hidden(course):
    course.bundle(spec("sum.c"), {"data/secret/1.in": "123456 1", "data/secret/1.ans": "123457"})
    course.submit("ada", MAIN.format("return 0"), "sum.c")
    course.grade()
    page = (course.results / "feedback/ada.html").read_text()
    assert "In function" in page and "12345" not in page


def test_a_copy_in_c_is_found_whatever_its_names_and_comments(course):
    work = "int n = 0;\nwhile (a > 1) {\na = a % 2 ? 3 * a + 1 : a / 2;\nif (a > b) { b = a; }\nn++;\n}\n"
    work += 'for (int i = 0; i < n; i += 2) printf("%d %d", i * b, n - i);'
    course.submit("ada", MAIN.format(work), "sum.c")
    course.submit("bob", MAIN.format("/* it's mine */ " + re.sub(r"\bn\b", "steps", work)), "sum.c")
    for number in range(4):
        course.submit(f"other-{number}", MAIN.format(f"return a{' + b' * number};"), "sum.c")
    pairs = json.loads(run("sealmark", "similarity", course.submissions, "--json", status=0).stdout)["pairs"]
    assert pairs[0]["students"] == ["ada", "bob"] and min(pairs[0]["shares"]) > 50


@pytest.mark.everywhere
def test_cpp(course):
    needs_program("g++")
    course.bundle(spec("sum.cpp"), DATA)
    main = '#include <cstdio>\nint main() {{ int a, b; std::scanf("%d %d", &a, &b); {} }}'
    course.submit("right", main.format('std::printf("%d", *new int(a + b));'), "sum.cc")
    course.submit("too-much", main.format("new char[1L << 40];"), "sum.cpp")
    course.submit("throws", main.format("throw a;"), "sum.cpp")
    cases = first_cases(course.grade())
    assert {id: case["cause"] for id, case in cases.items()} == {
        "right": None,
        "too-much": "memory",
        "throws": "killed",
    }
    assert cases["throws"]["message"] == "the program crashed on an exception that it did not catch: int"


def test_java(course):
    needs_program("javac")
    dialogue = "[[cases]]\nname = 'talks'\ndialogue = [{ send = 4, asks_again = true }, { send = 5, expect = '9' }]"
    course.bundle(spec("Sum.java", "timeout = 0.2\nmemory_mb = 32") + dialogue, {"data/1.in": "1 2", "data/1.out": "3"})
    source = """
    {head} {{
        public static void main(String[] args) {{
            java.util.Scanner in = new java.util.Scanner(System.in);
            byte[] room = new byte[{size}];
            System.out.println(in.nextInt() + in.nextInt());
        }}
    }}
    """
    course.submit("fills-the-limit", source.format(head="public class Sum", size="30 << 20"), "Sum.java")
    course.submit("renamed", source.format(head="package lab.one; public class Main", size=1), "src/lab/one/Main.java")
    course.submit("too-much", source.format(head="class Sum", size="64 << 20"), "Sum.java")
    course.submit("throws", source.format(head="class Sum", size=-1), "Sum.java")
    students = course.grade()
    assert {id: causes(student) for id, student in students.items()} == {
        "fills-the-limit": [None, None],
        "renamed": [None, None],
        "too-much": ["memory", "memory"],
        "throws": ["raised", "raised"],
    }
    assert by_name(students["throws"])["1"]["message"] == "NegativeArraySizeException: -1 (Sum.java, line 4)"


def test_javac_runs_under_try(tmp_path):
    needs_program("javac")
    write(tmp_path, {"A.java": "class A {}"})
    assert "A.class" in run("sealmark", "try", tmp_path, "--", "sh", "-c", "javac A.java && ls", status=0).stdout


def fake_compiler(folder, version, then='exec /usr/bin/gcc "$@"'):
    write(folder, {"bin/gcc": f'#!/bin/sh\n[ "$1" = --version ] && echo gcc {version} && exit\n{then}\n'})
    (folder / "bin/gcc").chmod(0o755)
    return os.environ | {"PATH": f"{folder / 'bin'}:{os.environ['PATH']}"}


def test_another_compiler_version_is_not_resumed(course):
    course.bundle(spec("sum.c"), DATA)
    course.submit("ada", RIGHT, "sum.c")
    keys = []
    for version in (1, 1, 2):
        assert course.grade(env=fake_compiler(course.folder / "tools", version))["ada"]["grade"] == 100
        assert course.record()[0]["tools"][0]["version"] == f"gcc {version}"
        keys.append(course.record()[1]["key"])
    assert keys[0] == keys[1] != keys[2]


def test_a_missing_or_broken_compiler_refuses_the_run(course):
    course.bundle(spec("sum.c"), DATA)
    course.submit("ada", RIGHT, "sum.c")
    assert "there is no C compiler on PATH" in course.run(status=2, env=os.environ | {"PATH": "/nowhere"}).stderr
    broken = fake_compiler(course.folder / "tools", 1, then="echo 'error: no stdio.h'; exit 1")
    assert "cannot build and run a C program that is right" in course.run(status=2, env=broken).stderr
    course.bundle(spec("sum.c", "build = 'mkdir out && no-such-cc sum.c'"))
    assert "`build` needs no-such-cc" in course.run(status=2).stderr


def test_doctor_lists_the_compilers():
    assert f"at {shutil.which('gcc')}" in run("sealmark", "doctor").stdout


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (spec("sum.c") + "[rules]\nforbid = ['while']", "`rules` is for Python only"),
        (spec("sum.c", "function = 'add'"), "`function` is for Python only"),
        (spec("sum.c", "language = 'java'"), 'must be "c"'),
        (spec("sum.rs"), "one that `run` says how to start"),
        (spec("sum.c", "run = './sum < 1.in'"), "`run` is not run by a shell"),
    ],
)
def test_a_mistake_is_named(course, text, message):
    course.bundle(text, DATA)
    assert message in run("sealmark", "check", "-t", course.tests, "--python", course.python, status=2).stderr
