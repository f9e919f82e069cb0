"""Cases about a whole program: its status and stderr, folders of inputs and answers, and dialogues."""

import json

import pytest
from support import by_name, causes, failures, needs_program, run

META = "[meta]\nname = 'lab'\nfile = 'lab.py'\ntimeout = 2\n"
ADD = "print(sum(map(int, input().split())))"


def test_a_status_is_judged_only_where_a_case_names_one(course, start):
    course.bundle(
        META
        + """
        [[cases]]
        name = "three"
        args = ["-n", 1]
        expect_status = 3
        [[cases]]
        name = "nonzero"
        expect_status = "nonzero"
        [[cases]]
        name = "stderr"
        expected_stderr = "usage"
        check = "contains"
        """
    )
    usage = "import os, sys\nprint('usage: lab', file=sys.stderr, flush=True)\n"
    course.submit("exits", usage + "sys.exit(3 if sys.argv[1:] == ['-n', '1'] else 'no')")
    course.submit("exits-at-once", usage + "os._exit(3)")
    course.submit("succeeds", "print('usage')")
    course.submit("raises", usage + "raise ValueError")
    course.submit("is-killed", usage + "os.kill(os.getpid(), 11)")
    course.submit("does-not-compile", "def")
    students = course.grade(*start)
    assert {id: causes(student) for id, student in students.items()} == {
        "exits": [None, None, None],
        "exits-at-once": [None, None, None],
        "succeeds": ["wrong", "wrong", "wrong"],
        "raises": ["raised", None, "raised"],
        "is-killed": ["killed"] * 3,
        "does-not-compile": ["syntax"] * 3,
    }
    message = by_name(students["succeeds"])["three"]["message"]
    assert message == "expected the program to end with status 3, but it ended with status 0"


def test_each_step_of_a_scenario_is_a_process_of_its_own_in_one_folder(course, start):
    step = "[[scenarios.steps]]\nname = '{0}'\nexpect_status = {0}\n"
    course.bundle(META + "[[scenarios]]\nname = 'counts'\n" + "".join(map(step.format, (1, 2, 3))))
    course.submit("ada", "import os\ncount = len(os.listdir())\nos.mkdir(str(count))\nos._exit(count)")
    assert causes(course.grade(*start)["ada"]) == [None, None, None]


def test_a_folder_of_inputs_and_answers(course):
    course.bundle(
        META + "cases_from = 'data'",
        {
            "data/10.in": "5 5\n",
            "data/10.out": "10",
            "data/2.in": "1 1\r\n".encode("utf-16"),
            "data/2.ans": b"\xef\xbb\xbf2  \r\n\r\n",
            "data/._2.in": b"\0",
            "data/secret/deep/a.in": "123456 1\n",
            "data/secret/deep/a.ans": "123457\n",
        },
    )
    course.submit("right", ADD)
    course.submit("wrong", "print(2 * int(open('/dev/stdin').read().split()[0]))")
    students = course.grade()
    assert list(by_name(students["right"])) == ["2", "10", "secret/deep/a"]
    assert (failures(students["right"]), failures(students["wrong"])) == ({}, {"secret/deep/a": "wrong"})
    assert "123456" not in (course.results / "feedback/wrong.html").read_text()
    assert "123456" not in json.dumps(course.record()[0])


@pytest.mark.parametrize(
    ("check", "passing"),
    [
        ("'exact'", ["same"]),
        ("'text'", ["same", "trailing"]),
        ("'tokens'", ["respaced", "same", "trailing"]),
        ("{ builtin = 'tokens', tolerance = 0.01 }", ["near", "respaced", "same", "trailing"]),
        ("{ python = 'check.py' }", ["far"]),
    ],
)
def test_the_comparison_is_chosen_in_meta(course, check, passing):
    script = "import json, sys\ngiven = json.load(sys.stdin)\n"
    script += "print(json.dumps({'pass': given['context']['stdin'] in given['result']}))"
    files = {"data/1.in": "0.32", "data/1.out": "Mean 0.30\n", "check.py": script}
    course.bundle(META + f"cases_from = 'data'\ncheck = {check}", files)
    printed = {"same": "Mean 0.30", "trailing": "Mean 0.30 ", "respaced": "mean\n0.30", "near": "Mean .31"}
    for id, text in {**printed, "far": "Mean 0.32", "nan": "Mean nan", "longer": "Mean 0.30 0"}.items():
        course.submit(id, f"print({text!r})")
    assert [id for id, student in course.grade().items() if student["grade"]] == passing


def test_a_large_input_is_streamed(course):
    lines = 1_000_000
    course.bundle(
        META + "cases_from = 'data'", {"data/1.in": b"0123456789abcdefghi\n" * lines, "data/1.out": "20000000"}
    )
    course.submit("reads", "import sys\nprint(sum(map(len, iter(lambda: sys.stdin.buffer.read(65536), b''))))")
    course.submit("need-not-read", "import os\nos.close(0)\nprint(20_000_000)")
    assert [student["grade"] for student in course.grade().values()] == [100, 100]
    assert (course.results / "record.jsonl").stat().st_size < 20_000


def test_editing_one_answer_runs_that_case_alone_again(course):
    course.bundle(META + "cases_from = 'data'", {f"data/{n}.{end}": "1" for n in (1, 2) for end in ("in", "out")})
    course.submit("ada", ADD)
    course.grade()
    before = [line["key"] for line in course.record()[1:-1]]
    course.bundle(files={"data/2.out": "2"})
    assert causes(course.grade("--resume")["ada"]) == [None, "wrong"]
    assert [line["key"] == key for line, key in zip(course.record()[1:-1], before, strict=True)] == [True, False]


DIALOGUE = """
[[cases]]
name = "asks again"
dialogue = [{ send = "-1", asks_again = true }, { send = 3 }, { expect = "6" }, { regex = '^bye$' }, { ends = true }]
[[cases]]
name = "no prompts"
stdin = ["-1", "3"]
ignore_prompts = true
expected_stdout = "twice is 6\\nbye\\n"
[[cases]]
name = "end of input"
dialogue = [{ end_input = true }]
expect_status = 1
"""
IN_PYTHON = """
import sys, time
n = -1
while n < 0:
    {ask}
time.sleep({pause})
print("twice is", {result})
print("bye")
{after}
"""
IN_C = """
#include <stdio.h>
#include <unistd.h>
int main(void) {{
    int n = -1;
    while (n < 0) {{ {ask}; if (scanf("%d", &n) != 1) return 1; }}
    usleep({pause} * 1e6);
    printf("twice is %d\\nbye\\n", {result});
    {after};
}}
"""


@pytest.mark.parametrize("language", ["py", "c"])
def test_a_dialogue(course, language):
    if language == "c":
        needs_program("gcc")
        template, asks, reads = IN_C, ['printf("From 1 to 6: ")', 'puts("Which?")'], 'scanf("%d", &n)'
    else:
        read = "n = int(sys.stdin.readline() or sys.exit(1))"
        asks = [f"sys.stdout.write('From 1 to 6: '); {read}", f"print('Which?'); {read}"]
        template, reads = IN_PYTHON, "input()"
    right = {"ask": asks[0], "pause": 0, "result": "2 * n", "after": ""}
    variants = {
        "right": {},
        "own-words": {"ask": asks[1]},
        "slow": {"pause": 0.7},
        "sixteen": {"result": "13 + n"},
        "goes-on": {"after": reads},
    }
    course.bundle(META.replace("lab.py", f"lab.{language}") + DIALOGUE)
    for id, changes in variants.items():
        course.submit(id, template.format(**right | changes), f"lab.{language}")
    course.submit("asks-nothing", template.format(**right).replace("n < 0", "0"), f"lab.{language}")
    students = course.grade()
    assert {id: causes(student)[0] for id, student in students.items()} == {
        "right": None,
        "own-words": None,
        "slow": None,
        "sixteen": "wrong",
        "goes-on": "input",
        "asks-nothing": "wrong",
    }
    assert [students[id]["grade"] for id in ("right", "own-words", "slow")] == [100] * 3
    [case] = next(line for line in course.record() if line.get("student") == "sixteen")["cases"]
    assert case["message"] == "after '3', expected '6', but the program printed 'twice is 16\\nbye\\n' and ended"
    assert case["transcript"] == [
        {"printed": "From 1 to 6: "},
        {"typed": "-1\n"},
        {"printed": "From 1 to 6: "},
        {"typed": "3\n"},
        {"printed": "twice is 16\nbye\n"},
    ]
    assert "From 1 to 6: <mark>3↵" in (course.results / "feedback/sixteen.html").read_text()


def test_a_prompt_may_be_a_whole_line_of_any_wording(course):
    course.bundle(
        META + "cases_from = 'data'\nignore_prompts = true", {"data/1.in": "1\n2\n", "data/1.out": "odd\neven\n"}
    )
    answer = "print(['even', 'odd'][int(input()) % 2])"
    course.submit("every-time", f"for n in 'ab': print('Enter', n); {answer}")
    course.submit("once", f"print('Enter two numbers.')\nfor n in 'ab': {answer}")
    course.submit("says-more", f"{answer}; print('even'); {answer}")
    course.submit("wrong", "for n in 'ab': print('Enter', n); input(); print('even')")
    grades = {id: student["grade"] for id, student in course.grade().items()}
    assert grades == {"every-time": 100, "once": 100, "says-more": 0, "wrong": 0}


@pytest.mark.parametrize(
    ("spec", "files", "message"),
    [
        ("cases_from = 'data'", {"data/1.in": ""}, "data/1.in has no answer: add data/1.out or data/1.ans"),
        ("cases_from = 'data'", {"data/1.txt": ""}, "holds no NAME.in"),
        ("cases_from = 'dta'", {"data/1.in": ""}, "missing from the tests folder"),
        ("cases_from = 'data'\ndata_files = 'data'", {"data/1.in": "", "data/1.out": ""}, "give students the answer"),
        ("[[cases]]\nname = 'a'\nexpect_status = 256", {}, 'a number from 0 to 255, or "nonzero"'),
        ("[[cases]]\nname = 'a'\nfunction = 'f'\nexpect_status = 0", {}, "needs `script = true`"),
        ("[[cases]]\nname = 'a'\ndialogue = [{ send = '1' }]", {}, "nothing to judge"),
        ("[[cases]]\nname = 'a'\ndialogue = [{ ends = true }, { send = '1' }]", {}, "the program has ended"),
        ("[[cases]]\nname = 'a'\ndialogue = [{ regex = '(' }]", {}, "not a Python regular expression"),
        ("[[cases]]\nname = 'a'\ndialogue = [{ expcet = '1' }]", {}, "did you mean `expect`?"),
    ],
)
def test_a_mistake_is_named(course, spec, files, message):
    course.bundle(META + spec, files)
    done = run("sealmark", "check", "-t", course.tests, "--python", course.python, status=2)
    assert message in done.stderr
