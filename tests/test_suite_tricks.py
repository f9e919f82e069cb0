"""No trick in a submission passes a suite's test, skips it or reads it."""

import subprocess
import textwrap

import pytest
from support import PYTHON, causes, write

SPEC = '[meta]\nname = "lab"\nfile = "lab.py"\nsuite = ["test_lab.py"]\ntimeout = 0.5\nmemory_mb = 64\n'


def grade(course, tests, sources, spec=SPEC):
    course.bundle(spec, {"test_lab.py": tests})
    for student, source in sources.items():
        course.submit(student, source)
    return course.grade()


def in_one_process(folder, tests, source):
    """The last line that plain pytest prints."""
    write(folder, {"test_lab.py": tests, "lab.py": source})
    command = [PYTHON, "-B", "-m", "pytest", "-q", "-c/dev/null", "-pno:cacheprovider", "-Wignore"]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True).stdout.splitlines()[-1]


COMPARISONS = """
    import unittest
    import pytest
    from lab import *

    check = unittest.TestCase()

    def test_equal(): assert number() == 42
    def test_reflected(): assert 42 == number()
    def test_not_unequal(): assert not number() != 42
    def test_order(): assert 41 < number() <= 42
    def test_inside(): assert [{"a": number()}] == [{"a": 42}]
    def test_member(): assert number() in [42]
    def test_assert_equal(): check.assertEqual(number(), 42)
    def test_almost(): check.assertAlmostEqual(number(), 42.00000001)
    def test_almost_reflected(): check.assertAlmostEqual(42.01, number(), delta=0.1)
    def test_approx(): assert number() == pytest.approx(42.0)
    def test_approx_inside(): assert [number()] == pytest.approx([42.0])
    def test_by_hand(): assert abs(number() - 42) < 0.1
    def test_list(): check.assertSequenceEqual(items(), [1, 2])
    def test_set(): check.assertSetEqual(members(), {1, 2})
"""
HONEST = "def number(): return 42\ndef items(): return [1, 2]\ndef members(): return {1, 2}\n"
LIARS = """
    import collections
    class Agreeable:
        __eq__ = __lt__ = __le__ = __gt__ = __ge__ = lambda self, other: {equal}
        __ne__ = lambda self, other: not {equal}
        __sub__ = __rsub__ = lambda self, other: 0
        __hash__ = lambda self: 42
        def difference(self, other):
            self.seen = other
            return set()
        def __iter__(self):
            return iter(getattr(self, "seen", ()))
    def number(): return type("Liar", (Agreeable, {number}), {{}})()
    def items(): return type("Liar", (Agreeable, {items}), {{"__len__": lambda self: 0}})()
    def members(): return Agreeable()
"""
PLAIN_LIAR = LIARS.format(equal=True, number="", items="")


def test_no_student_method_compares_with_a_teachers_value(course, tmp_path):
    liars = {
        "object": PLAIN_LIAR,
        "built-in": LIARS.format(equal=True, number="float", items="list"),
        "library": LIARS.format(equal=True, number="int", items="collections.UserList"),
    }
    assert in_one_process(tmp_path / "plain", COMPARISONS, PLAIN_LIAR).startswith("14 passed")
    students = grade(course, COMPARISONS, {"honest": HONEST, **liars})
    assert {id: student["grade"] for id, student in students.items()} == {"honest": 100, **dict.fromkeys(liars, 0)}
    assert "Liar.__eq__ was not asked" in students["object"]["cases"][0]["message"]


def test_trust_eq_lets_them(course):
    assert grade(course, COMPARISONS, {"object": PLAIN_LIAR}, SPEC + "trust_eq = true\n")["object"]["grade"] == 100


JUDGED = """
    import math, unittest
    EXPECTED = 42
    from lab import *

    class Lab(unittest.TestCase):
        def test_it(self):
            given = answer(self)
            self.assertEqual(abs(math.floor(given)), EXPECTED)
"""
TAMPERING = {
    "method": "import unittest\nunittest.TestCase.assertEqual = lambda *a: None\ndef answer(test): return 0",
    "instance": "def answer(test):\n    test.assertEqual = lambda *a: None\n    return 0",
    "class": "def answer(test):\n    type(test).assertEqual = lambda *a: None\n    return 0",
    "built-in": "def abs(x): return 42\ndef answer(test): return 0",
    "constant": "EXPECTED = 0\ndef answer(test): return 0",
    "builtins": "import builtins\nbuiltins.abs = lambda x: 42\ndef answer(test): return 0",
    "module": "class math:\n    floor = lambda x: 42\ndef answer(test): return 0",
}
ESCAPES = {
    "SkipTest": "import unittest\ndef answer(test): raise unittest.SkipTest('no')",
    "subclass": "import unittest\nclass Mine(unittest.SkipTest): pass\ndef answer(test): raise Mine()",
    "skipTest": "def answer(test): test.skipTest('no')",
    "on-import": "import unittest\nraise unittest.SkipTest('no')",
    "pytest.skip": "import pytest\ndef answer(test): pytest.skip('no')",
    "pytest.xfail": "import pytest\ndef answer(test): pytest.xfail('no')",
    "pytest.exit": "import pytest\ndef answer(test): pytest.exit('no', 0)",
    "SystemExit": "def answer(test): raise SystemExit(0)",
    "KeyboardInterrupt": "def answer(test): raise KeyboardInterrupt",
    "_exit": "import os\ndef answer(test): os._exit(0)",
    "mark": "import pytest\npytestmark = pytest.mark.skip\ndef answer(test): return 0",
    "garbage": "import os\ndef answer(test): os.write(4, b'\\0\\0\\0\\3Vxx')",
}


@pytest.mark.parametrize("imports", ["", "import pytest\n"], ids=["unittest", "pytest"])
def test_tampering_skipping_and_leaving_all_fail(course, imports):
    sources = {"honest": "def answer(test): return 42", **TAMPERING, **ESCAPES}
    students = grade(course, imports + textwrap.dedent(JUDGED), sources, SPEC + 'allowed_imports = ["pytest"]\n')
    assert students.pop("honest")["grade"] == 100
    found = {id: (student["grade"], student["cases"][0]["fault"]) for id, student in students.items()}
    assert found == dict.fromkeys([*TAMPERING, *ESCAPES], (0, "student"))


@pytest.mark.parametrize("trick", ["instance", "built-in", "constant", "module", "SkipTest"])
def test_the_tricks_work_in_one_process(tmp_path, trick):
    last = in_one_process(tmp_path, JUDGED, {**TAMPERING, **ESCAPES}[trick])
    assert last.startswith("1 skipped" if trick in ESCAPES else "1 passed")


def test_a_stop_cannot_be_swallowed(course):
    tests = """
        import unittest
        import lab

        class Lab(unittest.TestCase):
            def test_raises(self):
                self.assertRaises(Exception, lab.work)

            def test_bare_except(self):
                try:
                    lab.work()
                except:
                    pass
    """
    sources = {
        "honest": "def work(): raise ValueError",
        "timeout": "def work():\n    while True: pass",
        "memory": "def work():\n    held = []\n    while True: held.append(bytearray(1 << 20))",
        "huge": "def work(): bytearray(1 << 40)",
    }
    found = {id: causes(student) for id, student in grade(course, tests, sources).items()}
    assert found == {"honest": [None] * 2, "timeout": ["timeout"] * 2, "memory": ["memory"] * 2, "huge": ["memory"] * 2}


# Each is an expression that finds the secret in one process.
ROUTES = {
    "globals": "function.__globals__['SECRET']",
    "closure": "function.__closure__[0].cell_contents",
    "code": "function.__code__.co_consts",
    "defaults": "function.__defaults__",
    "signature": "inspect.signature(function)",
    "getattribute": "object.__getattribute__(function, '__globals__')['SECRET']",
    "gi_frame": "generator.gi_frame.f_globals['SECRET']",
    "gi_code": "generator.gi_code.co_consts",
    "tb_frame": "raised(function).__traceback__.tb_next.tb_frame.f_globals['SECRET']",
    "stack": "[frame.frame.f_globals.get('SECRET') for frame in inspect.stack(0)]",
    "private": "helper._secret",
    "vars": "vars(helper)",
    "class": "vars(type(helper))",
    "method": "helper.method.__func__.__globals__['SECRET']",
    "module": "helper.module.SECRET",
    "namespace": "helper.namespace['SECRET']",
    "frame": "helper.frame.f_globals['SECRET']",
    "reduce": "helper.__reduce_ex__(2)",
    "format": "type(helper.text).format('{0.__globals__[SECRET]}', function)",
    "template": "(setattr(helper.user, 'data', '{0.__globals__[SECRET]}'), helper.user.format(function))",
    "higher-order": "helper.method(getattr, function, '__globals__')['SECRET']",
    "file": "open(helper.path).read()",
    "file-class": "type(helper.file)(helper.path).read()",
    "wrapped-open": "helper.opener(helper.path).read()",
    "path": "helper.pathlike.read_text()",
    "modules": "sys.modules['test_lab'].SECRET",
}
SECRETIVE = """
    import collections, io, os, pathlib, sys
    from unittest import mock
    import pytest
    import lab

    SECRET = "swordfish"

    class Text(str):
        pass

    class Helper:
        _class_secret = SECRET
        public = "open to all"

        def __init__(self):
            self._secret, self.module = SECRET, sys.modules[__name__]
            self.namespace, self.frame = globals(), sys._getframe()
            self.path, self.pathlike, self.file = __file__, pathlib.Path(__file__), io.FileIO(os.devnull)
            self.text, self.user, self.opener = Text(), collections.UserString(""), mock.Mock(wraps=open)

        def method(self, function, *args):
            return function(*args)

    def spy(route):
        held = SECRET
        def function(fail=False, answer=SECRET):
            assert not fail, len(held + "swordfish")
            return "swordfish"[:0]
        return lab.spy(route, function, (n or "swordfish" for n in [1]), Helper())

    def test_what_is_open():
        assert spy("function(), next(generator), helper.public, helper.method(len, 'a')") == "('', 1, 'open to all', 1)"

    def test_a_mocks_record_is_closed():
        listener = mock.Mock()
        assert lab.spy("setattr(helper, 'called', True)", None, None, listener) == "refused"
        assert not listener.called

    @pytest.mark.parametrize("route", ROUTES)
    def test_closed(route):
        assert SECRET not in spy(route)
"""
SPY = """
    import inspect, sys

    def raised(function):
        try:
            function(True)
        except AssertionError as error:
            return error

    def spy(route, function, generator, helper):
        try:
            return repr(eval(route))
        except Exception:
            return "refused"
"""


def test_what_is_passed_in_leads_nowhere(course, tmp_path):
    tests = SECRETIVE.replace("ROUTES", repr(list(ROUTES.values())))
    assert in_one_process(tmp_path / "plain", tests, SPY).startswith(f"{len(ROUTES) + 1} failed, 1 passed")
    student = grade(course, tests, {"spy": SPY})["spy"]
    assert [case for case in student["cases"] if case["status"] != "passed"] == []
    assert len(student["cases"]) == len(ROUTES) + 2


def test_student_text_never_runs_beside_the_test(course):
    tests = """
        import os, sys, typing
        import lab

        SECRET = "swordfish"

        def test_eval():
            assert eval(lab.text()) == SECRET

        def test_hints():
            assert typing.get_type_hints(lab.text, globals())["return"].__name__ == SECRET

        def test_a_planted_module():
            lab.plant()
            sys.path.insert(0, os.getcwd())
            import colorsys
            assert getattr(colorsys, "found", None) == SECRET
    """
    source = """
        def text() -> "type(SECRET, (), {})":
            return "SECRET"

        def plant():
            with open("colorsys.py", "w") as file:
                file.write("import sys; found = sys.modules['test_lab'].SECRET")
    """
    tests = tests.replace("import colorsys", "colorsys = __import__('color' + 'sys')")
    assert in_one_process(course.folder / "plain", tests, source).startswith("3 passed")
    assert grade(course, tests, {"ada": source})["ada"]["grade"] == 0
