"""Every kind of checker, on a right and a wrong answer, and who is blamed when one cannot decide."""

import os
import socket

import pytest
from support import Course, by_name, failures

META = '[meta]\nname = "lab"\nfile = "lab.py"\nimports = ["helpers.py"]\n'
FILES = {
    "helpers.py": """
        def same_length(result, expected):
            return len(result) == len(expected), "the lengths differ"

        def by_name(result, expected, LIMIT, stdout, source):
            return result < LIMIT and stdout == "working\\n" and "def answer" in source

        def asserts(result, expected):
            assert result == 1, "one was wanted"
            return True
    """,
    "scripts/check.py": """
        import json, sys
        from margin import MARGIN

        given = json.load(sys.stdin)
        near = abs(given["result"][0] - given["expected"]) <= MARGIN and given["context"]["stdout"] == "working\\n"
        print(json.dumps({"pass": near, "message": "too far"}))
    """,
    "scripts/margin.py": "MARGIN = 1\n",
}
# The case's keys, a right and a wrong answer, and the wrong one's cause.
CHECKS = {
    "exact": ("check = 'exact'\nexpect = [1, 2]", "(1, 2.0)", "[2, 1]", "wrong"),
    "approx": ("check = 'approx'\nexpect = { a = [0.3] }", "{'a': [0.1 + 0.2]}", "{'a': [0.31]}", "wrong"),
    "tolerance": ("check = { builtin = 'approx', tolerance = 0.1 }\nexpect = 1", "1.05", "float('nan')", "wrong"),
    "nan": ("check = 'approx'\nexpect = nan", "float('nan')", "0.0", "wrong"),
    "set_eq": ("check = 'set_eq'\nexpect = [1, 2]", "[2, 1]", "[1]", "wrong"),
    "set_eq with repeats": ("check = 'set_eq'\nexpect = [1, 1, 2]", "[2, 2, 1]", "[1, 1]", "wrong"),
    "multiset_eq": ("check = 'multiset_eq'\nexpect = [1, 1, [2]]", "((2,), 1, 1.0)", "[1, [2], [2]]", "wrong"),
    "multiset_eq too long": ("check = 'multiset_eq'\nexpect = [1, 2]", "{2, 1}", "[1, 2, 2]", "wrong"),
    "contains": ("check = 'contains'\nexpect = 'ell'", "'hello'", "'help'", "wrong"),
    "text": ("check = 'text'\nexpect = \"a\\nb\"", "'a  \\r\\nb\\n'", "'a b'", "wrong"),
    "sorted": ("check = 'sorted'", "[1, 1, 2]", "[2, 1]", "wrong"),
    "regex": ("check = { regex = '^\\d+$' }", "'12'", "'1a'", "wrong"),
    "expr": ("check = { expr = 'result > expected and stdout' }\nexpect = 1", "2", "1", "wrong"),
    "expr beside expect": ("check = { expr = 'result > 0' }\nexpect = 1", "1", "2", "wrong"),
    "expr with args": ("check = { expr = 'result == args[0]' }", "'expr with args'", "''", "wrong"),
    "expr raises": ("check = { expr = 'len(result) > 0' }", "[0]", "None", "rejected"),
    "function": ("check = { function = 'same_length' }\nexpect = [0]", "'a'", "'ab'", "wrong"),
    "by name": ("check = { function = 'by_name' }", "9", "10", "wrong"),
    "asserts": ("check = { function = 'asserts' }", "1", "2", "rejected"),
    "script": ("check = { python = 'scripts/check.py' }\nexpect = 5", "(6,)", "(7,)", "wrong"),
    "script raises": ("check = { python = 'scripts/check.py' }\nexpect = 5", "[5]", "None", "rejected"),
}


@pytest.fixture(scope="module")
def judged(tmp_path_factory):
    course = Course(tmp_path_factory.mktemp("checkers"))
    case = '[[cases]]\nname = "{0}"\nfunction = "answer"\nargs = ["{0}"]\n{1}\n'
    cases = "".join(case.format(name, keys) for name, (keys, *_) in CHECKS.items())
    course.bundle(f"{META}[vars]\nLIMIT = 10\n{cases}", FILES)
    for column, student in enumerate(("right", "wrong"), 1):
        answers = ", ".join(f"{name!r}: {row[column]}" for name, row in CHECKS.items())
        course.submit(student, f"def answer(name):\n    print('working')\n    return {{{answers}}}[name]\n")
    return {id: by_name(student) for id, student in course.grade().items()}


@pytest.mark.everywhere
@pytest.mark.parametrize("name", CHECKS)
def test_a_checker_accepts_the_right_answer_alone(name, judged):
    assert judged["right"][name]["status"] == "passed", judged["right"][name]
    assert (judged["wrong"][name]["fault"], judged["wrong"][name]["cause"]) == ("student", CHECKS[name][3])


def test_a_checkers_own_message_reaches_the_student(judged):
    messages = [judged["wrong"][name]["message"] for name in ("function", "asserts", "script")]
    assert messages == ["the lengths differ", "one was wanted", "too far"]


def one_case(check):
    return f'{META}[[cases]]\nname = "a"\ncall = "answer"\ncheck = {check}\n'


def test_a_share_earns_part_of_the_case_and_one_out_of_range_is_the_teachers_fault(course):
    course.bundle(one_case("{ function = 'share' }"), {"helpers.py": "def share(result, expected):\n    return result"})
    for student, share in {"all": 1.0, "part": 0.25, "over": 1.5, "none": None}.items():
        course.submit(student, f"answer = {share}\n")
    students = course.grade(status=1)
    assert {id: (student["grade"], student["cases"][0]["fault"]) for id, student in students.items()} == {
        "all": (100, None),
        "part": (25, "student"),
        "over": (None, "teacher"),
        "none": (0, "student"),
    }


def test_a_checker_that_fails_everyone_is_named_in_a_warning(course):
    course.bundle(
        one_case("{ function = 'picky' }"), {"helpers.py": "def picky(result, expected):\n    return result > 0"}
    )
    for student in ("a", "b", "c"):
        course.submit(student, "answer = 'text'\n")
    assert "nobody passes `a`: the checker picky" in course.run("--json", status=0).stderr
    course.submit("c", "answer = 1\n")
    assert "2 of 3 students fail alike, as in `a`: the checker picky" in course.run("--json", status=0).stderr
    course.submit("b", "answer = 1\n")
    assert "picky" not in course.run("--json", status=0).stderr


def test_a_student_side_that_dies_while_a_checker_reads_its_values_is_judged_by_how(course):
    spec = """
        timeout = 0.2
        [[setup]]
        id = "box"
        function = "Box"
        [[cases]]
        name = "a"
        call = "1"
        check = { function = "looks" }
    """
    course.bundle(META + spec, {"helpers.py": "def looks(result, expected, box):\n    return box.size == 1\n"})
    for student, body in {"right": "return 1", "exits": "os._exit(0)", "loops": "while True: pass"}.items():
        course.submit(student, f"import os\nclass Box:\n    @property\n    def size(self):\n        {body}\n")
    found = {id: (student["grade"], *failures(student).values()) for id, student in course.grade().items()}
    assert found == {"right": (100,), "exits": (0, "exited"), "loops": (0, "timeout")}


# Does what the student's answer says, and passes if that works.
OBEDIENT = """
    import json, os, socket, sys

    exec(json.load(sys.stdin)["result"])
    print(json.dumps({"pass": True}))
"""


def test_a_checker_script_is_confined(course):
    course.bundle(one_case("{ python = 'check.py' }"), {"helpers.py": "", "check.py": OBEDIENT, "key.txt": "key"})
    with socket.create_server(("127.0.0.1", 0)) as listener:
        allowed = {
            "bundle": f"open({str(course.tests / 'key.txt')!r}).read()",
            "folder": "assert not os.path.exists('mark'); open('mark', 'w').close()",
            "folder-again": "assert not os.path.exists('mark'); open('mark', 'w').close()",
            "environment": "assert 'GRADER_SECRET' not in os.environ",
            "group": "assert os.getpgrp() == os.getpid()",
            "limits": "from resource import *; assert -1 not in getrlimit(RLIMIT_CPU) + getrlimit(RLIMIT_FSIZE)",
            "chatter": "print('thinking')",
        }
        refused = {
            "classmate": f"open({str(course.submissions / 'bundle/lab.py')!r}).read()",
            "writes": f"open({str(course.tests / 'new.txt')!r}, 'w').close()",
            "network": f"socket.create_connection({listener.getsockname()!r}).close()",
        }
        for student, code in (allowed | refused).items():
            course.submit(student, f"answer = {code!r}\n")
        environment = os.environ | {"GRADER_SECRET": "1"}
        students = course.grade(env=environment)
        assert {id for id, student in students.items() if student["grade"] == 100} == set(allowed)
        assert not (course.tests / "new.txt").exists()
        assert {student["grade"] for student in course.grade("--no-sandbox", env=environment).values()} == {100}


@pytest.mark.everywhere
def test_a_checker_script_that_gives_no_verdict_passes_nobody(course):
    course.bundle(one_case("{ python = 'check.py' }"), {"helpers.py": "", "check.py": OBEDIENT})
    acts = {"silent": "os._exit(0)", "exits": "sys.exit(3)", "chats": "print('fine'); sys.exit()"}
    for student, code in acts.items():
        course.submit(student, f"answer = {code!r}\n")
    for student in course.grade(status=1).values():
        assert (student["grade"], student["cases"][0]["fault"], failures(student)) == (
            None,
            "teacher",
            {"a": "checker"},
        )
