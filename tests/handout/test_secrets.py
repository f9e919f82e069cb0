"""Nothing hidden is in a handout. Each secret here is a word or a number that starts with 777."""

import json

from support import write

SOLUTION = '''
    import math
    TABLE = [77701]

    def triple(n: int) -> int:  # 77702
        """Three times n."""
        return _add(n, 2 * n) + 77703 * 0

    def _add(a, b):
        return a + b
'''


def test_a_spec(handout, tmp_path):
    spec = """
        [meta]
        name = "lab"
        file = "lab.py"
        function = "triple"
        solution = "key.py"
        imports = ["helpers.py"]
        data_files = ["open.txt", "exam.txt"]
        [vars]
        SMALL = 2
        LARGE = 77704
        [[cases]]
        name = "var"
        args = ["$SMALL"]
        expect_expr = "slow(SMALL)"
        [[cases]]
        name = "near"
        args = [1]
        expect = 3
        check = { function = "is_near" }
        [[cases]]
        name = "works it out"
        args = [5]
        check = { function = "is_right" }
        [[cases]]
        name = "oracle"
        parametrize = { args = { n = "int(1, 9)" }, random = { count = 1, seed = 77705 } }
        oracle = { expr = "n * 3 + 77706 * 0" }
        [[cases]]
        name = "reference"
        args = [4]
        oracle = { reference = "key.py" }
        [[cases]]
        name = "77707"
        call = "triple(LARGE) * 0 + len(open('exam.txt').read())"
        expect_expr = "EXAM_LENGTH"
        hint = "77708"
        hidden = true
        [[scenarios]]
        name = "steps"
        steps = [
            { name = "before", args = [1], expect = 3 },
            { name = "77709", args = [77710], expect = 233130, hidden = true },
            { name = "after", args = [2], expect = 6 },
        ]
    """
    helpers = """
        EXAM_LENGTH = len("77711")
        def slow(n):
            return n + n + n + 77712 * 0
        def is_near(result, expected):  # 77713
            return abs(result - expected) < 0.5
        def is_right(result):
            return result == 5 * 3 + 88801 * 0
    """
    files = {"lab.toml": spec, "key.py": SOLUTION, "helpers.py": helpers, "open.txt": "for all", "exam.txt": "77714"}
    write(tmp_path / "tests", files)
    right = {"lab.py": "def triple(n):\n    return 3 * n\n"}
    write(tmp_path / "ada", right)

    handout.make(tmp_path / "tests")

    assert "777" not in handout.everything()
    assert "88801" not in handout.everything()
    assert sorted(path.name for path in handout.folder.iterdir()) == ["check.pyz", "lab.py", "open.txt"]
    starter = (
        'def triple(n: int) -> int:\n    """Three times n."""\n    # YOUR CODE HERE\n    raise NotImplementedError\n'
    )
    assert (handout.folder / "lab.py").read_text() == starter
    assert "add --share helpers.py" in handout.messages
    results = handout.results("--folder", tmp_path / "ada")
    passed = [case["name"] for case in results["cases"] if not case["cause"]]
    assert passed == ["var", "near", "oracle [0]", "reference", "steps / before"]
    assert (results["hidden"], results["left_out"]) == (2, 2)

    handout.make(tmp_path / "tests", "--share", "helpers.py")
    assert "777" not in handout.everything()
    assert "88801" in handout.everything()


def test_a_suite(handout, tmp_path):
    tests = """
        import unittest
        from gradescope_utils.autograder_utils.decorators import visibility, weight
        from helpers import EXAM, same
        import lab

        CASES = [(1, 3), (88801, 266403)]
        ONLY_HIDDEN = [77701]
        ONLY_HIDDEN.append(77702)

        def reference(n):
            return n * 3 + 88802 * 0

        class Base(unittest.TestCase):
            def check(self, n, expected):
                self.assertTrue(same(lab.triple(n), expected))

        class Open(Base):
            # The exam has 77703.
            @weight(1)
            def test_two(self):
                self.check(2, 6)

            @weight(1)
            @visibility("after_due_date")
            def test_77704(self):
                self.check(ONLY_HIDDEN[0], EXAM)
                self.check(*CASES[1])
                self.assertTrue(open("exam.txt").read())

            @weight(1)
            def test_from_the_table(self):
                self.check(*CASES[0])

            @weight(1)
            def test_against_a_reference(self):
                self.check(5, reference(5))

        class Exam77705(Base):
            def setUp(self):
                self.number = 77706

            @weight(1)
            @visibility("hidden")
            def test_two(self):
                self.check(self.number, 3 * 77706)
    """
    spec = '[meta]\nname = "lab"\nfile = "lab.py"\nsuite = ["test_lab.py"]\nsolution = "key/lab.py"\n'
    helpers = "EXAM = 77701 * 3\ndef same(a, b):\n    return a == b\n"
    files = {"lab.toml": spec, "test_lab.py": tests, "helpers.py": helpers, "key/lab.py": SOLUTION, "exam.txt": "77707"}
    write(tmp_path / "tests", files)

    handout.make(tmp_path / "tests")

    assert "777" not in handout.everything()
    assert "888" not in handout.everything()
    assert "the table `CASES`" in handout.messages
    assert "`reference` may be a solution" in handout.messages
    assert handout.causes() == {"Open::test_two": "raised"}

    handout.make(tmp_path / "tests", "--share", "test_lab.py")
    assert "777" not in handout.everything()
    assert list(handout.causes("--folder", tmp_path / "tests/key").values()) == [None] * 3


def cell(source, **nbgrader):
    outputs = [{"output_type": "stream", "name": "stdout", "text": "77709"}]
    return {"cell_type": "code", "source": source, "metadata": {"nbgrader": nbgrader}, "outputs": outputs}


def test_an_nbgrader_notebook(handout, tmp_path):
    hidden_part = "### BEGIN HIDDEN TESTS\nassert triple(77702)\n### END HIDDEN TESTS"
    cells = [
        cell(
            "def triple(n):\n    ### BEGIN SOLUTION\n    return 3 * n + 0 * 77701\n    ### END SOLUTION", solution=True
        ),
        cell("answer = 77703", solution=True),
        cell("assert triple(1) == 3", grade=True, grade_id="open", points=1),
        cell(f"assert triple(2) == 6\n{hidden_part}", grade=True, grade_id="exam", points=1),
    ]
    write(tmp_path, {"source/ps1/lab.ipynb": json.dumps({"cells": cells, "metadata": {}})})
    handout.make(tmp_path / "source/ps1")
    assert "777" not in handout.everything()
    assert handout.causes() == {"open": "raised"}
    assert handout.causes("--folder", tmp_path / "source/ps1") == {"open": None}


def test_otters_two_formats(handout, tmp_path):
    examples = [
        {"code": ">>> triple(77701)\n233103", "hidden": True, "failure_message": "77702"},
        {"code": ">>> triple(1)\n3", "hidden": False},
    ]
    functions = """
        from otter.test_files import test_case
        OK_FORMAT = False
        name = "q2"
        EXAM = 77703
        @test_case(hidden=True, name="77704")
        def test_exam(triple):
            assert triple(EXAM) == 3 * EXAM
        @test_case()
        def test_open(triple):
            assert triple(2) == 6
    """
    solved = {"cells": [cell("def triple(n):\n    result = 3 * n + 0 * 77705 # SOLUTION\n    return result")]}
    q1 = f"OK_FORMAT = True\ntest = {{'name': 'q1', 'suites': [{{'cases': {examples!r}}}]}}"
    write(tmp_path / "lab", {"tests/q1.py": q1, "tests/q2.py": functions, "lab.ipynb": json.dumps(solved)})
    handout.make(tmp_path / "lab")
    assert "777" not in handout.everything()
    assert handout.causes() == {"q1 - 2": "wrong", "q2 - 2": "wrong"}
    assert handout.causes("--folder", tmp_path / "lab") == {"q1 - 2": None, "q2 - 2": None}


def test_a_solution_at_the_top_of_a_course_is_not_taken_for_a_starter(handout, tmp_path):
    solution = "def triple(n):\n    return 3 * n + 0 * 77701\n\ndef later():\n    pass\n"
    tests = "from lab import triple\ndef test_one():\n    assert triple(1) == 3\n"
    write(tmp_path / "course", {"lab.py": solution, "test_lab.py": tests})
    handout.make(tmp_path / "course")
    assert "777" not in handout.everything()

    starter = "LIMIT = 88801  # Keep this.\ndef triple(n):\n    pass\n"
    write(tmp_path / "course", {"lab.py": starter})
    handout.make(tmp_path / "course")
    assert (handout.folder / "lab.py").read_text() == starter
