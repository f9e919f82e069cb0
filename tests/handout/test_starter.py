"""Files to start from, and the folder that they are written to."""

import pytest
from _sealmark.publish import strip
from _sealmark.publish.request import Refusal
from support import run, write

BLANK = "# YOUR CODE HERE\n{0}raise NotImplementedError\n"


@pytest.mark.parametrize(
    ("name", "solution", "expected"),
    [
        (
            "lab.py",
            "K = 2\ndef f(x):\n    ### BEGIN SOLUTION\n    return x\n    ### END SOLUTION\n",
            f"K = 2\ndef f(x):\n    {BLANK.format('    ')}",
        ),
        (
            "lab.py",
            "import math, typing\nK = 2\n@typing.final\nclass A:\n\tdef f(self, k=K): return math.pi\nprint(A())\n",
            f"import typing\nK = 2\n\n\n@typing.final\nclass A:\n\tdef f(self, k=K):\n\t\t{BLANK.format(chr(9) * 2)}",
        ),
        (
            "lab.c",
            '#include <stdio.h>\nstruct p { int x; };\nint main(void) { /* } */ if (1) { puts("}"); } }\n',
            "#include <stdio.h>\nstruct p { int x; };\nint main(void) {\n    // YOUR CODE HERE\n}\n",
        ),
        (
            "Lab.java",
            "class Lab {\n  int f() throws A, B { return 1; }\n}",
            "class Lab {\n  int f() throws A, B {\n      // YOUR CODE HERE\n  }\n}",
        ),
        (
            "lab.py",
            "# SOLUTION\nn = 7\nclass P:\n    x: int = 0\ndef f(n):\n    return n\n",
            f"class P:\n    x: int = 0\n\n\ndef f(n):\n    {BLANK.format('    ')}",
        ),
        (
            "lab.c",
            "#define N 3\n#define K 2\n#define F(x) \\\n  (x * K)\nint t[] = {1, 2};\nint f(int a[N]);\n",
            "#define N 3\nint f(int a[N]);\n",
        ),
        ("lab.py", "print(int(input()) * 2)\n", None),
        ("lab.js", "console.log(2)\n", None),
    ],
)
def test_the_solution_is_taken_out(name, solution, expected):
    assert strip.without_solution(name, solution) == expected


def test_a_marker_without_its_end_is_refused():
    with pytest.raises(Refusal, match="line 2 has BEGIN SOLUTION"):
        strip.without_solution("lab.py", "x = 1\n### BEGIN SOLUTION\ny = 2\n")


def test_nothing_of_the_teachers_is_overwritten(handout, tmp_path):
    run("sealmark", "init", tmp_path / "lab", status=0)
    tests = tmp_path / "lab/tests"
    (tests / "solution.py").write_bytes((tests / "solution.py").read_text().replace("\n", "\r\n").encode("utf-16"))
    write(handout.folder, {"notes.txt": "mine"})
    handout.make(tests, status=2)
    assert "is no handout" in handout.messages

    (handout.folder / "notes.txt").unlink()
    handout.make(tests)
    assert (handout.folder / "lab.py").read_text().startswith("def mean(values):\n")
    write(handout.folder, {"lab.py": "# mine"})
    handout.make(tests, status=2)
    assert "has been changed" in handout.messages

    write(tmp_path / "lab", {"starter/lab.py": "# mine", "starter/README.md": "The task"})
    handout.make(tests)
    assert [(handout.folder / name).read_text() for name in ("lab.py", "README.md")] == ["# mine", "The task"]
