"""Suites give the results that they give in one process."""

import re
import shutil
import subprocess
import sys

import pytest
from support import PYTHON, ROOT, causes, run, write

CASES = ROOT / "tests/cases/suites"
ADD = "def add(a, b):\n    return a + b\n"


def in_one_process(folder):
    command = [PYTHON, "-B", "-m", "pytest", "-c/dev/null", f"--rootdir={folder}", "-pno:cacheprovider", "-v"]
    printed = subprocess.run(command, cwd=folder, capture_output=True, text=True).stdout
    words = {"PASSED": "passed", "FAILED": "failed", "SKIPPED": "skipped", "XFAIL": "skipped"}
    return {name: words[word] for name, word in re.findall(rf"^\w+\.py::(.+?) ({'|'.join(words)})\b", printed, re.M)}


def by_name(student, key):
    return {case["name"]: case[key] for case in student["cases"]}


@pytest.mark.parametrize("name", ["values", "objects", "patches"])
def test_each_test_ends_as_it_does_in_plain_pytest(course, name):
    for file in (CASES / name).glob("*.py"):
        folder = course.tests if file.name.startswith(("test_", "conftest")) else course.submissions / "ada"
        folder.mkdir(parents=True, exist_ok=True)
        shutil.copy(file, folder)
    expected = in_one_process(CASES / name)
    # `import *` brings the student's own test along, which is none of the teacher's.
    expected.pop("test_my_own", None)
    assert list(expected.values()).count("failed") == 1 < len(expected)
    student = course.grade()["ada"]
    assert by_name(student, "status") == expected, by_name(student, "message")


@pytest.mark.everywhere
def test_each_failure_has_its_cause(course, start):
    course.bundle(files={"test_lab.py": "from lab import add\ndef test_add():\n    assert add(1, 2) + 0 == 3\n"})
    sources = {
        None: ADD + "input()\n",
        "wrong": "def add(a, b):\n    print('thinking')\n    return 4\n",
        "rejected": "def add(a, b):\n    pass\n",
        "raised": "def add(a, b):\n    return a / 0\n",
        "no_target": "def plus(a, b):\n    pass\n",
        "syntax": "def add(a, b)\n",
        "load": ADD + "{}[1]\n",
        "input": "def add(a, b):\n    return input()\n",
    }
    for cause, source in sources.items():
        course.submit(str(cause), source)
    students = course.grade(*start)
    assert {cause: causes(students[str(cause)]) for cause in sources} == {cause: [cause] for cause in sources}
    assert students["wrong"]["cases"][0]["message"].startswith("assert (4 + 0) == 3\n +  where 4 = add(1, 2)")
    assert students["raised"]["cases"][0]["message"] == "ZeroDivisionError: division by zero (lab.py, line 2)"
    (wrong,) = (line["cases"][0] for line in course.record() if line.get("student") == "wrong")
    assert (wrong["stdout"], wrong["call"]) == ("thinking\n", "assert add(1, 2) + 0 == 3")


def test_gradescope_decorators_and_no_packages(course, tmp_path):
    tests = """
        import unittest
        from gradescope_utils.autograder_utils.decorators import number, partial_credit, visibility, weight
        import lab

        class Lab(unittest.TestCase):
            @weight(5)
            @number("1.1")
            def test_heavy(self):
                self.assertEqual(lab.add(1, 1), 2)

            @visibility("after_published")
            def test_hidden(self):
                for n in (0, 1):
                    with self.subTest(n=n):
                        self.assertEqual(lab.add(n, n), 0)

            @partial_credit(4)
            def test_partly(self, set_score=None):
                set_score(lab.add(1, 1))
    """
    plain = "import lab\ndef test_plain():\n    assert lab.add(1, 1) == 2\n"
    spec = '[meta]\nname = "lab"\nfile = "lab.py"\nsuite = ["test_a.py", "test_b.py"]\n'
    course.bundle(spec, {"test_a.py": tests, "test_b.py": plain})
    course.submit("ada", ADD)
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "bare"], check=True)
    arguments = [course.submissions, "-t", course.tests, "-o", course.results, "--python", tmp_path / "bare/bin/python"]
    assert "72.73" in run("sealmark", "grade", *arguments, status=0).stdout
    header, *lines = course.record()
    listed = [unit["cases"][0] for unit in header["plan"]["items"][0]["units"]]
    assert [(case["name"], case["weight"], case.get("hidden", False)) for case in listed] == [
        ("test_a.py::Lab::test_heavy", 5, False),
        ("test_a.py::Lab::test_hidden", 1, True),
        ("test_a.py::Lab::test_partly", 4, False),
        ("test_b.py::test_plain", 1, False),
    ]
    assert lines[1]["cases"][0]["message"] == "(n=1) 2 != 0"


def test_the_list_of_tests_is_the_teachers(course):
    tests = """
        import unittest
        import pytest
        try:
            import lab
        except ImportError:
            pytest.skip("no module", allow_module_level=True)

        @pytest.mark.parametrize("n", lab.SIZES)
        def test_size(n):
            assert n > 0

        class Boxes(unittest.TestCase):
            @classmethod
            def setUpClass(cls):
                cls.box = lab.make()

            def test_box(self):
                pass
    """
    right = "SIZES = [1, 2, 3]\ndef make(): pass\n"
    spec = '[meta]\nname = "lab"\nfile = "lab.py"\nsuite = ["test_lab.py"]\nsolution = "key.py"\n'
    course.bundle(spec, {"test_lab.py": tests, "key.py": right})
    sources = {
        "right": right,
        "fewer": right + "SIZES = [1]\n",
        "more": right + "SIZES *= 9\ndef make(): 1 / 0\n",
        "partial": "SIZES = [1, 2, 3]\n",
        "skipping": "raise ImportError\n",
    }
    for student, source in sources.items():
        course.submit(student, source)
    assert {id: (student["grade"], causes(student)) for id, student in course.grade().items()} == {
        "right": (100, [None] * 4),
        "fewer": (50, [None, "no_target", "no_target", None]),
        "more": (75, [None, None, None, "raised"]),
        "partial": (75, [None, None, None, "no_target"]),
        "skipping": (0, ["load"] * 4),
    }


def test_mistakes_are_refused_together(course):
    mistakes = {
        "test_loop.py": (
            "import lab\nfor n in lab.SIZES: pass\ndef test_it(): pass\n",
            "`SIZES`: name your own solution",
        ),
        "test_syntax.py": ("import lab\ndef test_it(:\n", "test_syntax.py:2: "),
    }
    course.bundle(files={name: text for name, (text, _) in mistakes.items()})
    course.submit("ada", ADD)
    said = course.run(status=2).stderr
    assert [name for name, (_, words) in mistakes.items() if words not in said] == []


@pytest.mark.parametrize(
    ("text", "words"), [("import lab\n", "has no tests"), ("import os\ndef test_it(): pass\n", "none is the student's")]
)
def test_a_course_with_nothing_to_grade_is_refused(course, text, words):
    course.bundle(files={"test_it.py": text})
    course.submit("ada", ADD)
    assert words in course.run(status=2).stderr


def test_what_cannot_cross_is_named_and_is_the_teachers_fault(course):
    tests = """
        import doctest, os, subprocess, sys, unittest
        import lab

        def test_process():
            subprocess.run([sys.executable, "key.py"])

        def test_path():
            lab.add(os.path.join(os.path.dirname(__file__), "data.txt"), "")

        def test_class():
            class Both(unittest.TestCase, lab.Base): pass

        def test_docstrings():
            doctest.testmod(lab)

        def test_fixture(unknown):
            pass
    """
    solution = ADD + "class Base: pass\n"
    spec = '[meta]\nname = "lab"\nfile = "lab.py"\nsuite = ["test_lab.py"]\nsolution = "key.py"\n'
    course.bundle(spec, {"test_lab.py": tests, "key.py": solution, "data.txt": ""})
    course.submit("ada", solution)
    student = course.grade(status=1)["ada"]
    assert (student["grade"], set(by_name(student, "fault").values())) == (None, {"teacher"})
    checked = run("sealmark", "check", "-t", course.tests, "--python", PYTHON, status=1)
    for words in ("the path of key.py", "the path of data.txt", "TestCase", "doctest", "no fixture named unknown"):
        assert words in checked.stdout + checked.stderr


def test_packages_shared_classes_data_files_and_arrays(course):
    tests = """
        import pathlib
        import numpy as np
        import pandas as pd
        import queue
        from nodes import Node
        from shop.cart import grow, read, scale

        def test_shared():
            head = Node(1)
            assert type(grow(head)) is Node and head.next.value == 2

        def test_data():
            assert read(pathlib.Path(__file__).parent / "data.txt") == read("data.txt") == "hello"

        def test_arrays():
            array, frame = np.ones(2), pd.DataFrame({"a": [1]})
            assert scale(array) is array and array.tolist() == [2, 2]
            assert scale(frame) is frame and frame["a"].tolist() == [2]

        def test_a_namesake_of_a_library():
            from concurrent.futures import ThreadPoolExecutor
            assert ThreadPoolExecutor().submit(lambda: queue.MINE).result() == 1
    """
    spec = """
        [meta]
        name = "shop"
        file = ["shop/cart.py", "queue.py"]
        suite = ["test_shop.py"]
        shared = ["nodes.py"]
        data_files = ["data.txt"]
        allowed_imports = ["numpy", "pandas"]
    """
    node = "class Node:\n    def __init__(self, value):\n        self.value, self.next = value, None\n"
    course.bundle(spec, {"test_shop.py": tests, "nodes.py": node, "data.txt": "hello"})
    cart = """
        from nodes import Node
        def grow(head):
            head.next = Node(2)
            return head.next
        def read(path):
            return open(path).read()
        def scale(table):
            table *= 2
            return table
    """
    write(course.submissions / "ada", {"shop/cart.py": cart, "queue.py": "MINE = 1\n"})
    student = course.grade()["ada"]
    assert causes(student) == [None] * 4, by_name(student, "message")
