"""Nothing hidden is in a handout. Each secret here is a word or a number that starts with 777."""

import json

import pytest
from _sealmark.publish.hidden import Hidden
from _sealmark.publish.mentions import Mentions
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
    hidden_part = "### BEGIN HIDDEN TESTS\nassert triple(77702) and open('exam.txt')\n### END HIDDEN TESTS"
    cells = [
        cell(
            "def triple(n):\n    ### BEGIN SOLUTION\n    return 3 * n + 0 * 77701\n    ### END SOLUTION", solution=True
        ),
        cell("answer = 77703, open('open.txt')", solution=True),
        cell("assert triple(1) == 3", grade=True, grade_id="open", points=1),
        cell(f"assert triple(2) == 6\n{hidden_part}", grade=True, grade_id="exam", points=1),
    ]
    files = {"lab.ipynb": json.dumps({"cells": cells, "metadata": {}}), "open.txt": "3", "exam.txt": "77704"}
    write(tmp_path / "source/ps1", files)
    handout.make(tmp_path / "source/ps1")
    assert "777" not in handout.everything()
    assert handout.causes() == {"open": "raised", "exam (its visible part)": "raised"}
    assert (handout.folder / "open.txt").exists()
    assert handout.causes("--folder", tmp_path / "source/ps1") == {"open": None, "exam (its visible part)": None}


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


def test_the_notebook_that_otter_assign_makes_for_the_autograder(handout, tmp_path):
    code = """random.seed(77701) # SEED
def triple(n):
    return 3 * n + 0 * 77702 # SOLUTION NO PROMPT
    ''' # BEGIN PROMPT
    return 88801
    '''; # END PROMPT"""
    cells = [
        {"cell_type": "markdown", "source": "Why? 88802", "metadata": {}},
        {"cell_type": "markdown", "source": "77703", "metadata": {"tags": ["otter_assign_solution_cell"]}},
        {"cell_type": "markdown", "source": "**SOLUTION:** 77704", "metadata": {}},
    ]
    examples = [{"code": f">>> {each}", "hidden": False} for each in ("triple(1) > 2\nTrue", "SEED > 70000\nTrue")]
    tests = {"q1": {"suites": [{"cases": [*examples, {"code": ">>> triple(SEED)"}]}]}}
    notebook = {
        "cells": [*cells, cell("import random\nSEED = 77706"), cell(code)],
        "metadata": {"otter": {"tests": tests}},
    }
    write(tmp_path, {"marked/lab.ipynb": json.dumps(notebook)})
    write(tmp_path, {"marked/otter_config.json": '{"seed": 77706, "seed_variable": "SEED"}'})
    handout.make(tmp_path / "marked")
    assert "777" not in handout.everything()
    assert "88802" in handout.everything()
    assert handout.causes() == {"q1 - 1": None}
    assert "leaves out q1 - 2 of `lab`, because your solution does not pass it" in handout.messages
    assert "the starter passes every visible test of `lab`" in handout.messages

    notebook["cells"] = [*cells, cell("def triple(n):\n    return 77705")]
    del tests["q1"]["suites"][0]["cases"][1]
    write(tmp_path, {"unmarked/lab.ipynb": json.dumps(notebook)})
    handout.make(tmp_path / "unmarked")
    assert "777" not in handout.everything()
    assert "def triple(n):" in (handout.folder / "lab.ipynb").read_text()


def test_one_test_files_secrets_do_not_go_out_with_another(handout, tmp_path):
    opening = "from gradescope_utils.autograder_utils.decorators import visibility\nimport helpers, lab\n"
    visible = """
@visibility("visible")
def test_file():
    assert lab.first("data/small.txt") == "1"
@visibility("visible")
def test_row():
    assert lab.first(helpers.rows()[0])
"""
    unlabelled = "def test_exam():\n    assert lab.first('data/big.txt') != helpers.rows()[1]\n"
    files = {
        "run_tests.py": "JSONTestRunner(stream=open('results.json', 'w'), visibility='after_published')",
        "test_open.py": opening + visible,
        "test_exam.py": opening + unlabelled,
        "helpers.py": "def rows():\n    return ['data/small.txt', '77701']\n",
        "data/small.txt": "1",
        "data/big.txt": "77702",
        "solution/lab.py": "def first(path):\n    return open(path).read()\n",
    }
    write(tmp_path / "course", files)
    handout.make(tmp_path / "course")
    assert "777" not in handout.everything()
    assert "the table `rows`" in handout.messages
    assert "data of hidden tests: data/big.txt." in handout.messages
    assert handout.causes("--folder", tmp_path / "course/solution") == {"test_file": None}


@pytest.mark.parametrize(
    ("visible", "hidden", "kept_back"),
    [
        (["data/a/in.txt"], ["data/b/in.txt"], ["data/b/in.txt"]),
        (["data", "a", "in.txt"], ["data", "b", "in.txt"], ["data/b/in.txt"]),
        (["data/small_big.txt"], ["/autograder/source/data/big.txt"], ["data/big.txt"]),
        ([], ["data/b/*.txt"], ["data/b/in.txt"]),
        (["data/*.txt", "small_big"], ["data/*.txt", "big"], ["data/big.txt"]),
        (["open('data/big.txt')"], ["data/*big.txt"], ["data/small_big.txt"]),
        (["data/secret/in.txt"], ["in.txt"], ["data/a/in.txt", "data/b/in.txt"]),
    ],
)
def test_a_data_file_belongs_to_the_tests_that_name_it_more_closely(visible, hidden, kept_back):
    files = ["data/a/in.txt", "data/b/in.txt", "data/big.txt", "data/small_big.txt", "data/secret/in.txt"]
    secrets = Hidden(files)
    secrets.mentions.add(hidden)
    by_its_name = [] if "data/secret/in.txt" in visible else ["data/secret/in.txt"]
    assert [path for path in files if secrets.owns(path, Mentions(visible))] == kept_back + by_its_name


def test_the_examples_of_a_hidden_doctest(handout, tmp_path):
    solution = 'def triple(n):\n    """Three times n.\n\n    >>> triple(77701)\n    233103\n    """\n    return 3 * n\n'
    write(tmp_path / "tests", {"lab.toml": '[meta]\nname = "a"\ndoctest = "lab.py"\nhidden = true', "lab.py": solution})
    handout.make(tmp_path / "tests")
    assert "777" not in handout.everything()
    assert "Three times n." in (handout.folder / "lab.py").read_text()


def test_a_solution_at_the_top_of_a_course_is_not_taken_for_a_starter(handout, tmp_path):
    solution = "def triple(n):\n    return 3 * n + 0 * 77701\n\ndef later():\n    pass\n"
    tests = "from lab import triple\ndef test_one():\n    assert triple(1) == 3\n"
    write(tmp_path / "course", {"lab.py": solution, "test_lab.py": tests})
    handout.make(tmp_path / "course")
    assert "777" not in handout.everything()

    starter = "LIMIT = 88801  # Keep this.\ndef triple(n):\n    pass\n"
    exam = tests.replace("1", "77702")
    write(tmp_path / "course", {"lab.py": starter, "solution/lab.py": solution, "test_hidden.py": exam})
    handout.make(tmp_path / "course")
    assert "777" not in handout.everything()
    assert "named like a hidden test" in handout.messages
    assert (handout.folder / "lab.py").read_text() == starter
