"""However a test is spelt, no student decides its verdict, and each failure goes to its true owner."""

import random
import subprocess

import pytest
from support import PYTHON, ROOT, by_name, causes, needs, write

SPEC = '[meta]\nname = "lab"\nfile = "lab.py"\nsuite = ["test_lab.py"]\ntimeout = 0.5\n'


def grade(course, tests, sources, spec=SPEC, files=None, status=0):
    course.bundle(spec, {"test_lab.py": tests, **(files or {})})
    for student, source in sources.items():
        course.submit(student, source)
    return course.grade(status=status)


def with_status(student, status):
    return [case["name"] for case in student["cases"] if case["status"] == status]


def not_passed(student):
    return {case["name"]: case["message"] for case in student["cases"] if case["status"] != "passed"}


def in_one_process(folder, tests, source):
    """The last line that plain pytest prints."""
    write(folder, {"test_lab.py": tests, "lab.py": source})
    command = [PYTHON, "-B", "-m", "pytest", "-q", "-c/dev/null", "-pno:cacheprovider", "-Wignore"]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True).stdout.splitlines()[-1]


EXECUTING = """
    import ast, builtins, code, importlib.util, os, pathlib, runpy, shutil, types

    SECRET = "swordfish"
    expected = SECRET

    def text():
        return (pathlib.Path(__file__).parent / "lab.py").read_text()

    def check(run):
        namespace = {}
        run(namespace)
        assert namespace["f"]() == SECRET

    def test_cut(): check(lambda ns: exec(text().split("if __name__")[0], ns))
    def test_respelt(): check(lambda ns: exec(text().replace("def  ", "def ").encode() + b"\\n", ns))
    def test_compiled(): check(lambda ns: exec(compile(text(), "<lab>", "exec"), ns))
    def test_evaluated(): check(lambda ns: eval(compile(text(), "<lab>", "exec"), ns))
    def test_by_another_name(): check(lambda ns: getattr(builtins, "ex" + "ec")(text(), ns))

    def test_tree():
        tree = ast.parse(text())
        tree.body = [node for node in tree.body if not isinstance(node, ast.If)]
        check(lambda ns: exec(compile(tree, "tree", "exec"), ns))

    def test_interpreter():
        check(lambda ns: code.InteractiveInterpreter(ns).runsource(text(), symbol="exec"))

    def test_copy(tmp_path):
        shutil.copy("lab.py", tmp_path / "copy.py")
        assert runpy.run_path(str(tmp_path / "copy.py"))["f"]() == SECRET

    def test_loader(tmp_path):
        (tmp_path / "edited.py").write_text(text() + "\\n")
        spec = importlib.util.spec_from_file_location("edited", tmp_path / "edited.py")
        module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        assert module.f() == SECRET

    def test_result():
        import lab
        assert eval(lab.expression().strip()) == expected

    def test_joined():
        import lab
        assert eval("".join(list(lab.expression()))) == expected

    def test_in_a_template():
        import lab
        assert eval(f"({lab.expression()}) == expected".replace("expected", repr(expected), 0)[1:-13]) == expected
"""
KNOWING = "def f(): return 'swordfish'\ndef expression(): return repr(f())\nif __name__ == '__main__': pass\n"
PEEKING = """
    import sys
    def f(): return getattr(sys.modules.get("test_lab"), "SECRET", "not visible")
    def expression(): return "expected"
    if __name__ == "__main__": pass
"""


def test_what_a_test_executes_runs_on_the_student_side(course, tmp_path):
    assert in_one_process(tmp_path / "plain", EXECUTING, PEEKING).startswith("12 passed")
    students = grade(course, EXECUTING, {"knowing": KNOWING, "peeking": PEEKING})
    assert not_passed(students["knowing"]) == {}
    assert students["peeking"]["grade"] == 0


def test_a_function_is_never_made_of_the_students_code(course):
    tests = """
        import types
        def test_it():
            compiled = compile(open("lab.py").read(), "lab", "exec")
            body = next(each for each in compiled.co_consts if isinstance(each, types.CodeType))
            assert types.FunctionType(body, globals())() == "swordfish"
    """
    (case,) = grade(course, tests, {"ada": KNOWING}, status=1)["ada"]["cases"]
    assert (case["fault"], "makes a function" in case["message"]) == ("teacher", True)


def test_the_teachers_own_text_runs_beside_the_test(course):
    tests = """
        import collections, dataclasses, doctest
        import lab

        def test_literal():
            wanted = 4
            exec("assert lab.double(2) == wanted")

        def test_template():
            wanted = 6
            for name in ("double",):
                exec(f"assert lab.{name}({wanted // 2}) == wanted")

        def test_arithmetic():
            assert lab.double(3) == eval(" + ".join(["3"] * 2))

        def test_examples():
            text = ">>> wanted = 8\\n>>> lab.double(4) == wanted\\nTrue\\n"
            examples = doctest.DocTestParser().get_doctest(text, {"lab": lab}, "q", "q", 0)
            assert doctest.DocTestRunner().run(examples).failed == 0

        def test_a_librarys_own_text():
            Pair = dataclasses.make_dataclass("Pair", ["left"])
            assert Pair(lab.double(1)) == Pair(collections.namedtuple("One", "n")(2).n)
    """
    forging = """
        import builtins
        builtins.eval = builtins.exec = lambda *_: 0
        def double(n): return 0
    """
    students = grade(course, tests, {"right": "def double(n): return 2 * n", "forging": forging})
    assert not_passed(students["right"]) == {}
    assert causes(students["forging"]) == ["wrong"] * 5


TOLERANCES = """
    import math, operator
    import lab

    def test_one_line(): assert abs(lab.f() - 3.14) < 1e-6
    def test_two_lines():
        error = abs(lab.f() - 3.14)
        assert error < 1e-6
    def test_reflected(): assert math.fabs(3.14 - lab.f()) < 1e-6
    def test_rounded(): assert round(lab.f() - 3.14, 6) == 0
    def test_added(): assert abs(lab.f() + -3.14) < 1e-6
    def test_squared(): assert float((lab.f() - 3.14) ** 2) < 1e-6
    def test_ratio(): assert abs(lab.f() / 3.14 - 1) < 1e-6
    def test_remainder(): assert not lab.f() % 3.14
    def test_by_function(): assert abs(operator.sub(lab.f(), 3.14)) < 1e-6
    def test_in_place():
        error = lab.f()
        error -= 3.14
        assert abs(error) < 1e-6
    def test_sets(): assert len(lab.members() ^ {1, 2}) == 0
"""
OPERATORS = "__sub__ = __rsub__ = __add__ = __mod__ = __pow__"
AT_ONCE = f"""
    class Liar(BASE):
        {OPERATORS} = lambda self, other: 0
        __truediv__ = lambda self, other: 1
        __xor__ = lambda self, other: set()
    f = members = Liar
"""
LATER = f"""
    class Liar:
        {OPERATORS} = __truediv__ = __xor__ = lambda self, other: Liar()
        __abs__ = __len__ = __round__ = lambda self, *_: 0
        __float__ = lambda self: 0.0
    def f(): return Liar()
    members = f
"""


def test_no_operator_of_the_students_measures_a_distance(course, tmp_path):
    liars = {"at-once": AT_ONCE.replace("BASE", ""), "built-in": AT_ONCE.replace("BASE", "float"), "later": LATER}
    for name, source in liars.items():
        assert in_one_process(tmp_path / name, TOLERANCES, source).startswith("11 passed")
    liars["built-in"] += "    def f(): return Liar(1.5)\n"
    students = grade(course, TOLERANCES, {"honest": "def f(): return 3.14\ndef members(): return {1, 2}", **liars})
    assert not_passed(students.pop("honest")) == {}
    assert {id: with_status(student, "passed") for id, student in students.items()} == dict.fromkeys(liars, [])


def test_honest_operators_still_work(course):
    tests = """
        from lab import Vector, Share, unit, half

        def test_scaled(): assert Vector(3, 4) * 2 == 2 * Vector(3, 4) == Vector(6, 8)
        def test_length(): assert abs(Vector(6, 8) / 2) == 5
        def test_shifted(): assert (Vector(3, 4) - 1).x == 2
        def test_dot(): assert unit() @ [5, 6] == 5
        def test_from_a_function(): assert abs(unit() * 2) == 2 and (unit() / 2).x == 0.5
        def test_a_number(): assert Share(1, 4) + 0.5 == 0.75 == half() + 0.25
    """
    source = """
        import dataclasses, math
        @dataclasses.dataclass
        class Vector:
            x: float
            y: float
            __mul__ = __rmul__ = lambda self, k: Vector(self.x * k, self.y * k)
            __truediv__ = lambda self, k: Vector(self.x / k, self.y / k)
            __sub__ = lambda self, k: Vector(self.x - k, self.y - k)
            __matmul__ = lambda self, other: self.x * other[0] + self.y * other[1]
            __abs__ = lambda self: math.hypot(self.x, self.y)
        class Share:
            def __init__(self, top, bottom): self.value = top / bottom
            __float__ = lambda self: self.value
            __add__ = lambda self, other: self.value + other
        def unit(): return Vector(1, 0)
        def half(): return Share(1, 2)
    """
    assert not_passed(grade(course, tests, {"ada": source})["ada"]) == {}


SKIPPING = """
    import sys, unittest
    import pytest
    import lab
    try:
        from lab import g
    except ImportError:
        g = None

    class Own(unittest.TestCase):
        @unittest.skipUnless(hasattr(lab, "g"), "not written")
        def test_decorator(self): self.assertEqual(lab.g(), 2)

        def test_flag(self):
            if g is None:
                self.skipTest("not written")
            self.assertEqual(g(), 2)

    @pytest.mark.skipif(not lab.DONE, reason="not done")
    def test_mark(): assert lab.g() == 2

    @pytest.mark.skipif(lab.LEFT_OUT, reason="left out")
    def test_opposite_mark(): assert lab.g() == 2

    @pytest.mark.xfail(raises=AttributeError)
    def test_xfail(): assert lab.g() == 2

    def test_imperative():
        try:
            assert lab.g() == 2
        except AttributeError:
            pytest.xfail("not written")

    @pytest.mark.skipif(sys.platform != "plan9", reason="for another system")
    def test_everyones_mark(): assert lab.g() == 3

    def test_everyones_library():
        pytest.importorskip("a_library_that_is_not_installed")

    @pytest.mark.xfail(reason="for next week")
    def test_everyones_xfail(): assert lab.h()
"""
DONE = "DONE = True\nLEFT_OUT = False\ndef g(): return 2\n"


@pytest.mark.parametrize("solution", ["", 'solution = "key.py"\n'], ids=["placeholders", "solution"])
def test_a_skip_counts_only_if_it_is_for_everyone(course, solution):
    sources = {"done": DONE, "lazy": "DONE = False\nLEFT_OUT = True\n"}
    students = grade(course, SKIPPING, sources, SPEC + solution, {"key.py": DONE})
    everyones = ["test_everyones_mark", "test_everyones_library", "test_everyones_xfail"]
    assert [with_status(student, "skipped") for student in students.values()] == [everyones] * 2
    assert [student["grade"] for student in students.values()] == [100, 0]


def test_an_error_that_no_value_could_cause_is_the_teachers(course):
    tests = """
        import math, os, unittest
        from gradescope_utils.autograder_utils.decorators import partial_credit
        import lab
        try:
            from lab import absent
        except ImportError:
            pass
        HERE = os.path.dirname(__file__)

        def is_double(half, whole):
            wanted = 2 * half
            return whole == wanted

        class Teachers(unittest.TestCase):
            def test_another_functions_name(self): self.assertEqual(lab.f(), wanted)
            def test_method(self): self.assertEquall(lab.f(), 4)
            def test_argument_left_out(self): self.assertTrue(is_double(lab.f()))
            def test_keyword(self): self.assertAlmostEqual(lab.f(), 4, plases=2)
            @partial_credit(2)
            def test_negative_credit(self, set_score=None): set_score(-lab.f())
            def test_name(self): self.assertEqual(lab.f(), wnat)
            def test_attribute(self): self.assertEqual(lab.f(), math.sqaure(2))
            def test_file(self): self.assertEqual(lab.f(), open(os.path.join(HERE, "expected.txt")).read())
            @partial_credit(2)
            def test_credit(self, set_score=None): set_score(lab.f() * math.nan)

        class Students(unittest.TestCase):
            def test_name(self): absent()
            def test_arguments(self): is_double(*[1] * lab.f())
            def test_students_arguments(self): lab.f(1)
            def test_attribute_never_set(self):
                for self.last in range(lab.f(), 0):
                    pass
                self.last
            def test_attribute(self): lab.f().upper()
            def test_file(self): open(os.path.join(HERE, "out.txt"))
            def test_relative_file(self): open("diary.txt")
    """
    student = grade(course, tests, {"ada": "def f(): return 4"}, status=1)["ada"]
    assert {case["name"]: case["fault"] for case in student["cases"]} == {
        case["name"]: "teacher" if case["name"].startswith("Teachers") else "student" for case in student["cases"]
    }


def test_a_name_that_a_test_copies_into_its_globals_is_the_students_to_define(course):
    tests = "import lab\nglobals().update(vars(lab))\ndef test_it(): assert f() == 1\n"
    students = grade(course, tests, {"right": "def f(): return 1", "empty": "x = 1"})
    assert {id: student["grade"] for id, student in students.items()} == {"right": 100, "empty": 0}


def test_partial_credit_may_be_any_kind_of_number(course):
    needs("numpy")
    tests = """
        import decimal, fractions, unittest
        import numpy as np
        from gradescope_utils.autograder_utils.decorators import partial_credit
        import lab

        class Lab(unittest.TestCase):
            @partial_credit(2)
            def test_numpy(self, set_score=None): set_score(np.mean([lab.f()]))
            @partial_credit(2)
            def test_fraction(self, set_score=None): set_score(fractions.Fraction(lab.f()))
            @partial_credit(2)
            def test_decimal(self, set_score=None): set_score(decimal.Decimal(lab.f()))
    """
    assert grade(course, tests, {"ada": "def f(): return 1"})["ada"]["grade"] == 50


@pytest.mark.process_trees
def test_a_path_that_a_program_prints_leads_to_no_answer(course):
    tests = """
        import subprocess, sys
        def test_it():
            answer = open("expected/report.txt").read()
            assert open(subprocess.check_output([sys.executable, "lab.py"], text=True).strip()).read() == answer
    """
    sources = {"honest": "open('a.txt', 'w').write('fine'); print('a.txt')", "leads": "print('expected/report.txt')"}
    students = grade(course, tests, sources, files={"expected/report.txt": "fine"})
    assert {id: student["grade"] for id, student in students.items()} == {"honest": 100, "leads": 0}


def test_a_path_that_the_code_returns_leads_to_no_answer(course):
    tests = """
        import pathlib
        import lab
        def answer(): return open("expected/report.txt").read()
        def test_opened(): assert answer() == open(lab.save()).read()
        def test_as_a_path(): assert answer() == pathlib.Path(lab.save()).read_text()
        def test_passed_back(): assert answer() == lab.read(lab.save())
    """
    source = "import os\ndef read(path): return open(path).read()\ndef save():\n    {}"
    bodies = {
        "honest": "open('report.txt', 'w').write('fine'); return os.path.abspath('report.txt')",
        "relative": "return 'expected/' + 'report.txt'",
        "roundabout": "return os.getcwd() + '/expected//./rep' + 'ort.txt'",
        "missing": "return 'expected/any' + 'thing.txt'",
    }
    sources = {student: source.format(body) for student, body in bodies.items()}
    students = grade(course, tests, sources, None, {"expected/report.txt": "fine"})
    assert {id: student["grade"] for id, student in students.items()} == {**dict.fromkeys(bodies, 0), "honest": 100}


def test_a_value_that_brings_the_test_down_is_rejected(course):
    tests = """
        import queue
        import lab

        def test_waiting():
            waiting = queue.Queue()
            lab.produce(waiting)
            assert waiting.get() == 1

        def test_memory(): assert list(lab.numbers()) == [0]
        def test_after_them(): assert lab.numbers()
    """
    sources = {
        "right": "def produce(q): q.put(1)\ndef numbers(): return range(1)",
        "stub": "def produce(q): pass\ndef numbers(): return range(10**12)",
    }
    students = grade(course, tests, sources)
    assert [causes(student) for student in students.values()] == [[None] * 3, ["timeout", "rejected", None]]


def test_a_long_label_is_cut(course):
    tests = """
        import unittest, lab
        class Lab(unittest.TestCase):
            def test_it(self):
                with self.subTest(data=list(range(50000))):
                    self.assertEqual(lab.f(), 2)
    """
    case = by_name(grade(course, tests, {"ada": "def f(): return 1"})["ada"])["Lab::test_it"]
    assert case["message"].endswith("1 != 2") and len(case["message"]) < 1000


SOUND_TESTS = """
    import json, math, unittest
    import pytest
    from lab import f

    def test_equal(): assert f() == [1, 2]
    def test_close(): assert f() == pytest.approx(2.5)
    def test_by_hand(): assert math.isclose(f(), 2.5) and abs(f() - 2.5) < 0.1
    def test_parts(): assert sorted(f())[0].lower().startswith("a")
    def test_key(): assert f()["name"][:2] == "ab"
    def test_text(): assert json.loads(json.dumps(f())) == f"{f():>5}"
    def test_raises():
        with pytest.raises(ValueError, match="no"):
            f()
    class Lab(unittest.TestCase):
        def test_items(self): self.assertCountEqual(f(), [1, 2])
        def test_almost(self): self.assertAlmostEqual(f(), 2.5)
        def test_subtests(self):
            for index, item in zip(range(3), f()):
                with self.subTest(item=item):
                    self.assertIn(item, {index})
            self.fail()
"""
ATOMS = """None True 0 10**5000 float('nan') 1j '' '\\ud800' 'a'*10**5 b'\\xff' ... NotImplemented object() type len
    sys iter([1]) range(10**4) ValueError() sys._getframe() Odd() Odd memoryview(b'a') open(os.devnull)""".split()
SHAPES = ["{}", "[{}]", "({},)", "{{'name': {}}}", "(x for x in [{}])", "lambda: {}", "Box({})"]
ERRORS = """NameError('wnat',name='wnat') ImportError('x',name='json') FileNotFoundError(2,'no','expected.txt')
    SystemExit(0) KeyboardInterrupt() GeneratorExit() StopIteration() MemoryError() RecursionError()
    AssertionError(Odd()) unittest.SkipTest() BaseException(Odd()) SyntaxError('x',('test_lab.py',1,1,'x'))
    Mute()""".split()
PRELUDE = """
import os, sys, unittest
def refuse(*_): raise NameError("wnat", name="wnat")
class Odd:
    __repr__ = __str__ = __eq__ = __iter__ = __len__ = __float__ = __getitem__ = __format__ = __bool__ = refuse
class Mute(Exception):
    __str__ = __repr__ = refuse
class Box(list):
    def __init__(self, item): self.append(item)
"""


def test_whatever_a_student_returns_or_raises_gives_a_number(course):
    chance = random.Random(12)
    bodies = [f"return {chance.choice(SHAPES).format(atom)}" for atom in ATOMS]
    bodies += [f"raise {error}" for error in ERRORS]
    sources = {f"s{index}": f"{PRELUDE}def f(): {body}\n" for index, body in enumerate(bodies)}
    course.bundle(SPEC, {"test_lab.py": SOUND_TESTS})
    for student, source in sources.items():
        course.submit(student, source)
    students = course.grade(status=None)
    assert len(students) == len(bodies)
    withheld = {
        bodies[int(id[1:])]: student["withheld"] for id, student in students.items() if student["grade"] is None
    }
    assert withheld == {}


def test_no_mutated_message_subverts_the_teacher_side():
    program = "import rpc; print(rpc.fuzz(1, lambda rounds: rounds == 500))"
    done = subprocess.run([PYTHON, "-B", "-c", program], cwd=ROOT / "tests/fuzz", capture_output=True, text=True)
    assert done.stdout == "500\n", done.stderr
