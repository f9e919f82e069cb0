"""A test file runs as its own framework runs it, and one test's trouble costs that test alone."""

import subprocess
import sys

import pytest
from support import PYTHON, by_name, causes, needs, run

SPEC = '[meta]\nname = "lab"\nfile = "lab.py"\nsuite = ["test_lab.py"]\ntimeout = 0.5\n'
DOUBLE = "def double(n):\n    return 2 * n\n"
SPOILT = "def double(n):\n    return n + 2\n"


def grade(course, files, sources, spec=SPEC, status=0):
    course.bundle(spec, files if isinstance(files, dict) else {"test_lab.py": files})
    for student, source in sources.items():
        course.submit(student, source)
    return course.grade(status=status)


def grades(students):
    return {id: student["grade"] for id, student in students.items()}


def not_passed(student):
    return {case["name"]: case["message"] for case in student["cases"] if case["status"] != "passed"}


@pytest.mark.parametrize("imports", ["unittest", "unittest, pytest"])
def test_tests_run_in_order_with_their_fixtures_once(course, imports):
    tests = f"""
        import sys, {imports}
        import lab
        log = ["top"]
        def setUpModule(): log.append("module")

        class First(unittest.TestCase):
            @classmethod
            def setUpClass(cls): log.append("class")
            @classmethod
            def tearDownClass(cls): log.append("end")
            def test_1(self):
                self.assertEqual((lab.count(), sys.stdout.getvalue()), (1, "1\\n"))
            def test_2(self):
                self.assertEqual((lab.count(), sys.stdout.getvalue()), (2, "2\\n"))

        class Second(unittest.TestCase):
            def test_3(self): self.assertEqual(log, ["top", "module", "class", "end"])
    """
    source = "calls = 0\ndef count():\n    global calls\n    calls += 1\n    print(calls)\n    return calls\n"
    assert not_passed(grade(course, tests, {"ada": source})["ada"]) == {}


def test_a_stop_costs_one_test_and_leftovers_cost_none(course, start):
    tests = """
        import pytest
        import lab
        @pytest.mark.parametrize("trouble", ["", "loop", "", "crash", "spoil", "", "flood", "flood", "exit"])
        def test_it(trouble): assert lab.work(trouble) == "done"
    """
    source = """
        import os
        answer = "done"
        def work(trouble):
            global answer
            while trouble == "loop": pass
            if trouble == "crash": os.abort()
            if trouble == "exit": os._exit(0)
            if trouble == "flood": print("x" * (10 << 20))
            given, answer = answer, "spoilt" if trouble == "spoil" else answer
            return given
    """
    course.bundle(SPEC, {"test_lab.py": tests})
    course.submit("ada", source)
    student = course.grade(*start)["ada"]
    assert causes(student) == [None, "timeout", None, "killed", None, None, None, None, "exited"]
    assert any("passed when it was run alone" in note for line in course.record()[1:] for note in line.get("notes", ()))


def test_a_hidden_input_reaches_no_feedback(course):
    tests = """
        import unittest
        from gradescope_utils.autograder_utils.decorators import visibility
        import lab
        state = {}
        class Lab(unittest.TestCase):
            @visibility("hidden")
            def test_1_hidden(self): state["ran"] = lab.echo("swordfish")
            def test_2_passes(self): lab.echo("open")
            def test_3_fails(self): self.assertEqual(lab.echo("open"), [])
            def test_4_needs_the_first(self):
                state["ran"]
                self.assertEqual(lab.echo("open"), [])
    """
    source = "seen = []\ndef echo(word):\n    seen.append(word)\n    print(seen)\n    return seen\n"
    assert causes(grade(course, tests, {"ada": source})["ada"])[:3] == [None, None, "wrong"]
    shown = ["swordfish" in str(line["cases"]) for line in course.record() if line.get("student") == "ada"]
    assert shown == [True, False, False, False]


def test_the_courses_pytest_configuration_and_plugins(course):
    needs("pytest_asyncio")
    settings = """
        [tool.pytest.ini_options]
        addopts = "-p course_plugin --cov=lab -x -m 'not slow'"
        asyncio_mode = "auto"
        filterwarnings = ["error::FutureWarning"]
        pythonpath = ["support"]
        markers = ["slow"]
    """
    plugin = "def pytest_generate_tests(metafunc):\n    if 'n' in metafunc.fixturenames: metafunc.parametrize('n', [3])"
    tests = """
        import pytest
        import lab
        def test_plugin(n): assert lab.double(n) == 6
        async def test_async(): assert await lab.later() == 1
        def test_warning(): lab.old()
        @pytest.mark.slow
        def test_deselected(): assert False
        @pytest.mark.timeout(3)
        def test_longer(): lab.spin(0.8)
        def test_usual(): lab.spin(0.8)
    """
    source = """
        import time, warnings
        def double(n): return 2 * n
        async def later(): return 1
        def old(): warnings.warn("old", FutureWarning)
        def spin(seconds):
            end = time.process_time() + seconds
            while time.process_time() < end: pass
    """
    files = {"pyproject.toml": settings, "support/course_plugin.py": plugin, "test_lab.py": tests}
    student = grade(course, files, {"ada": source})["ada"]
    assert {name: case["cause"] for name, case in by_name(student).items()} == {
        "test_plugin[3]": None,
        "test_async": None,
        "test_warning": "raised",
        "test_longer": None,
        "test_usual": "timeout",
    }


def test_files_that_are_meant_to_be_run_as_scripts(course):
    files = {
        "test_assertions.py": """
            import lab
            def main():
                assert lab.double(5) == 10
            if __name__ == "__main__":
                main()
        """,
        "test_main_block.py": """
            import unittest
            class Lab(unittest.TestCase):
                def test_it(self): self.assertEqual(lab.double(FIVE), 10)
            if __name__ == "__main__":
                import lab
                FIVE = 5
                unittest.main()
        """,
    }
    sources = {"right": DOUBLE, "wrong": SPOILT, "leaving": "def double(n): raise SystemExit(0)"}
    assert grades(grade(course, files, sources, spec=None)) == {"right": 100, "wrong": 0, "leaving": 0}


def test_hypothesis_gives_copies_of_one_bug_one_grade(course):
    needs("hypothesis")
    tests = """
        from hypothesis import given, settings, strategies
        import lab
        @settings(max_examples=12, derandomize=False)
        @given(strategies.integers(0, 1000))
        def test_it(n): assert lab.show(n) == n
    """
    sources = {f"copy{n}": f"NUMBER = {n + 500}\ndef show(n):\n    print(n)\n    return n" for n in range(3)}
    assert set(grades(grade(course, tests, sources, SPEC.replace("0.5", "10"))).values()) == {100}
    examples = {line["cases"][0]["stdout"] for line in course.record() if "student" in line}
    assert len(examples) == 1 and len(examples.pop().split()) == 12


def test_a_test_looks_at_the_students_code_and_figures(course):
    needs("matplotlib")
    tests = """
        import inspect, runpy, sys, types
        import matplotlib.pyplot as plt
        import lab

        def test_source():
            assert inspect.getsource(lab.count).startswith("def count():")
            assert "yield" in inspect.getsource(lab)
        def test_generator(): assert type(lab.count()) is types.GeneratorType and inspect.isgeneratorfunction(lab.count)
        def test_types(): assert type(lab.count) == types.FunctionType and type(lab.Box) is type is not type(lab.Box())
        def test_star():
            namespace = {}
            exec("from lab import *", namespace)
            assert "unmentioned" [:0] + "Box" in namespace
        def test_package(capsys):
            runpy.run_module("game", run_name="__main__")
            assert capsys.readouterr().out == "playing\\n"
        def test_figure():
            plt.close("all")
            lab.draw()
            assert plt.gca().get_xlabel() == "day" and len(plt.get_fignums()) == 1
    """
    source = """
        import matplotlib.pyplot as plt
        def count():
            yield 1
        class Box: pass
        def draw():
            plt.plot([1, 2])
            plt.xlabel("day")
    """
    course.submit("ada", "WORD = 'playing'", "game/__init__.py")
    course.submit("ada", "from . import WORD\nprint(WORD)", "game/__main__.py")
    spec = SPEC.replace('"lab.py"', '["lab.py", "game/__main__.py"]').replace("0.5", "10")
    assert (
        not_passed(grade(course, tests, {"ada": source}, spec + 'allowed_imports = ["matplotlib.pyplot"]')["ada"]) == {}
    )


def test_a_test_sees_the_students_files_laid_over_the_teachers(course):
    tests = """
        import glob, os, pathlib, sqlite3
        import lab
        from tests import helper
        HERE = pathlib.Path(__file__).parent

        def test_beside(): assert "mine" in (HERE / "lab.py").read_text()
        def test_above(): assert "mine" in (HERE.parent / "lab.py").read_text()
        def test_gradescope(): assert "mine" in open("/autograder/submission/lab.py").read()
        def test_answers(): assert open("expected/a.txt").read() == (HERE / "expected/a.txt").read_text() == "secret"
        def test_listing(): assert glob.glob("expected/*") == ["expected/a.txt"] and "lab.py" in os.listdir(HERE)
        def test_helper(): assert helper.OWNER == "teacher"
        def test_data(): assert lab.read(HERE / "given.txt") == lab.read("given.txt") == "open"
        def test_closed(): assert lab.read("expected/a.txt") != "secret"
        def test_output():
            lab.write(HERE / "expected/new.txt")
            assert (HERE / "expected/new.txt").read_text() == "written"
    """
    source = """
        # mine
        import os
        open(__file__, "w").close()
        os.makedirs("expected", exist_ok=True)
        open("expected/a.txt", "w").write("forged")
        open("helper.py", "w").write("OWNER = 'student'")
        def read(path): return open(path).read()
        def write(path): open(path, "w").write("written")
    """
    files = {"test_lab.py": tests, "lab.py": "", "helper.py": "OWNER = 'teacher'", "expected/a.txt": "secret"}
    student = grade(course, {**files, "given.txt": "open"}, {"ada": source}, SPEC + 'data_files = ["given.txt"]')["ada"]
    assert not_passed(student) == {}


RECURSIVE = "def total(xs):\n    return xs[0] + total(xs[1:]) if xs else 0\n"
TRACING = """
    import sys
    from lab import total

    def test_value(): assert total([1, 2, 3]) == 6
    def test_left_out(): assert False
    def test_is_recursive():
        calls = []
        sys.settrace(lambda frame, event, arg: calls.append(frame.f_code.co_name))
        try:
            total([1, 2, 3])
        finally:
            sys.settrace(None)
        assert calls.count("total") > 1
"""
WITH_SOLUTION = SPEC + 'solution = "key/lab.py"\nexclude = ["test_left_*"]\n'


def test_a_test_that_passes_only_in_one_process_withholds_and_names_its_remedy(course):
    files = {"test_lab.py": TRACING, "key/lab.py": RECURSIVE}
    student = grade(course, files, {"ada": RECURSIVE}, WITH_SOLUTION, status=1)["ada"]
    assert (student["grade"], causes(student)) == (None, [None, "test"])
    remedy = 'together = ["test_is_recursive"]'
    assert remedy in student["withheld"]
    assert remedy in run("sealmark", "check", "-t", course.tests, "--python", PYTHON, status=1).stdout


@pytest.mark.everywhere
def test_together_runs_a_test_in_the_students_process_and_shows_no_solution(course, start):
    prying = """
        import glob
        def total(xs):
            texts = [open(path).read() for path in glob.glob(".*/**/*.*", recursive=True)]
            sees_tests = any("set" + "trace" in text for text in texts)
            print("tests" * sees_tests, "key" * any("xs[" + "1:]" in text for text in texts))
            return sum(xs)
    """
    course.bundle(WITH_SOLUTION + 'together = ["test_is_*"]', {"test_lab.py": TRACING, "key/lab.py": RECURSIVE})
    course.submit("right", RECURSIVE)
    course.submit("prying", prying)
    assert grades(course.grade(*start)) == {"right": 100, "prying": 50}
    printed = [line["cases"][0]["stdout"].split() for line in course.record() if line.get("student") == "prying"]
    assert printed == [[], ["tests"]]


def test_the_solution_shows_which_tests_examine_an_operator_or_read_changed_data(course):
    tests = """
        import lab
        def test_equal(): assert lab.Row([1, 2]) == [1, 2]
        def test_unequal(): assert lab.Row([1, 2]) != [2, 1]
        def test_other(): assert lab.number() == 42
        def test_input(): assert lab.size() == len(open("input.txt").read())
        def test_output():
            lab.save()
            assert open("result.txt").read() == "saved"
    """
    right = """
        class Row:
            def __init__(self, cells): self.cells = cells
            def __eq__(self, other): return self.cells == other
        def number(): return 42
        def size(): return len(open("input.txt").read())
        def save(): open("result.txt", "w").write("saved")
    """
    wrong = """
        class Row:
            def __init__(self, cells=None): pass
            def __eq__(self, other): return True
        number = Row
        def size(): return open("input.txt", "w").write("")
        def save(): open("result.txt", "w").write("lost")
    """
    files = {"test_lab.py": tests, "key/lab.py": right, "input.txt": "four", "result.txt": "saved"}
    spec = SPEC + 'solution = "key/lab.py"\ndata_files = ["input.txt", "result.txt"]\n'
    students = grade(course, files, {"right": right, "wrong": wrong}, spec)
    assert (causes(students["right"]), causes(students["wrong"])) == ([None] * 5, [None] + ["wrong"] * 4)


def test_too_old_a_pytest_is_refused_by_name(course, tmp_path):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "old"], check=True)
    (packages,) = (tmp_path / "old").glob("lib/*/site-packages")
    (packages / "pytest.py").write_text("__version__ = '6.2.5'\n")
    course.python = tmp_path / "old"
    course.bundle(SPEC, {"test_lab.py": "import lab\ndef test_it(): pass\n"})
    course.submit("ada", DOUBLE)
    assert "pytest 6.2.5 is too old" in course.run(status=2).stderr


def test_many_calls_take_the_time_of_neither_side(course):
    # The calls cost the student side more than `timeout`, and the test goes on past its own 5.3 s.
    tests = """
        import time
        from lab import Counter

        def test_many():
            started = time.process_time()
            counter = Counter()
            for step in range(10_000):
                counter.add(step)
            assert counter.total == 49_995_000
            while time.process_time() - started < 5.6:
                pass
    """
    counter = "class Counter:\n    total = 0\n    def add(self, n):\n        self.total += n\n"
    slow = counter + "        sum(range(1_000_000))\n"
    students = grade(course, tests, {"right": counter, "slow": slow}, SPEC.replace("0.5", "0.1"))
    assert grades(students) == {"right": 100, "slow": 0}
    assert causes(students["slow"]) == ["timeout"]


def test_a_file_that_ends_by_running_itself_runs_once(course):
    tests = """
        import pytest, lab
        def test_once(): assert lab.count() == 1
        def test_more(): assert lab.count() == 2
        pytest.main([__file__])
    """
    source = "import itertools\ncount = itertools.count(1).__next__\n"
    assert not_passed(grade(course, tests, {"ada": source})["ada"]) == {}


def test_a_test_that_runs_the_students_tests_needs_one_process(course):
    tests = """
        import pytest, lab
        def test_catches_a_bug(monkeypatch):
            monkeypatch.setattr(lab, "double", lambda n: n + 2)
            assert pytest.main(["-pno:cacheprovider", "--capture=sys", "checks.py"]) == pytest.ExitCode.TESTS_FAILED
    """
    checks = "import lab\ndef test_double():\n    assert lab.double({0}) == 2 * {0}\n"
    course.submit("thorough", checks.format(3), "checks.py")
    course.submit("hasty", checks.format(2), "checks.py")
    sources = {"thorough": DOUBLE, "hasty": DOUBLE}
    spec = SPEC.replace('"lab.py"', '["lab.py", "checks.py"]').replace("0.5", "10")
    students = grade(course, tests, sources, spec, status=1)
    assert grades(students) == {"thorough": None, "hasty": None}
    assert "`together`" in not_passed(students["thorough"])["test_catches_a_bug"]
    assert grades(grade(course, tests, sources, spec + "together = true")) == {"thorough": 100, "hasty": 0}


def test_a_parameter_that_the_students_class_makes_is_named_as_in_pytest(course):
    tests = """
        import pytest
        from lab import Box
        @pytest.mark.parametrize("box", [Box(), Box])
        def test_box(box): assert box
    """
    cases = grade(course, tests, {"ada": "class Box: pass"})["ada"]["cases"]
    assert [case["name"] for case in cases] == ["test_box[box0]", "test_box[Box]"]
