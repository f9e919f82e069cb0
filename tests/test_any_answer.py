"""Under sound tests of every style, whatever a student returns, raises or prints gives a number.

`SEALMARK_TEST_SEED` and `SEALMARK_TEST_STUDENTS` draw another class, or a larger one.
"""

import os
import random

from support import needs

SEED = int(os.environ.get("SEALMARK_TEST_SEED", 1))
STUDENTS = int(os.environ.get("SEALMARK_TEST_STUDENTS", 30))

SOLUTION = """
    def f(step):
        open("out.txt", "w").write("1 2")
        print("1 2")
        return [1, 2]

    if __name__ == "__main__":
        f(input())
"""
HELPERS = """
    import math

    def starts(result):
        return result and result[0] == 1

    def same(result, expected):
        return result == expected, f"got {result}"

    def asserts(result):
        assert sorted(result) == [1, 2], result
        return True

    def share(result):
        return len(set(result) & {1, 2}) / 2

    def near(result):
        return all(math.isclose(x, y) for x, y in zip(result, [1, 2], strict=True))

    def left_file(result):
        return open("out.txt").read() == "1 2"

    def earlier(result, first):
        return list(first) == list(result)

    def reverse(items):
        return items[::-1]
"""
SCRIPT = """
    import json, sys

    result = json.load(sys.stdin)["result"]
    print(json.dumps({"pass": result and result[0] == 1, "message": str(result)}))
"""
EXPECTATIONS = [
    "expect = [1, 2]",
    'expect_expr = "[1, 2]"',
    'expect_expr = "list(range(1, 3))"',
    "expect = [1, 2]\nexpect_args = [STEP]",
    'expected_stdout = "1 2\\n"',
    'expect_files = { "out.txt" = "1 2" }',
    *(f'expect = [1, 2]\ncheck = "{name}"' for name in ("exact", "approx", "set_eq", "multiset_eq", "sorted")),
    'expect = 2\ncheck = "contains"',
    'expected_stdout = "1 2"\ncheck = "text"',
    "check = { regex = '1, 2' }",
    'check = { expr = "result and len(result) == 2" }',
    'check = { expr = "max(result) - min(result) < 1.5" }',
    'expect = [1, 2]\ncheck = { function = "same" }',
    *(f'check = {{ function = "{name}" }}' for name in ("starts", "asserts", "share", "near", "left_file")),
    'check = { python = "script.py" }',
    'oracle = { reference = "key.py" }',
    'oracle = { reference = "key.py", stdout = true, files = ["out.txt"] }',
]
OTHER_STYLES = """
[[cases]]
name = "program"
script = true
stdin = ["program"]
expected_stdout = "1 2\\n"

[[cases]]
name = "checked program"
script = true
stdin = ["checked program"]
check = { expr = "[int(word) for word in result.split()] == [1, 2]" }

[[scenarios]]
name = "steps"
steps = [
    { name = "first", id = "first", args = ["first"], expect = [1, 2] },
    { name = "expression", args = ["expression"], expect_expr = "[first[0], first[0] + 1]" },
    { name = "checker", args = ["checker"], check = { function = "earlier" } },
    { name = "method", object = "first", method = "index", args = [2], expect = 1 },
]

[[scenarios]]
name = "setup"
setup = [{ id = "own", args = ["own"] }, { id = "turned", teacher = "reverse", args = ["$own"] }]
steps = [{ name = "handed back", call = "turned", expect = [2, 1] }]
"""
STEPS = [*map(str, range(len(EXPECTATIONS))), "program", "checked program", "first", "expression", "checker", "own"]

STUDENTS_HEAD = """\
import collections, datetime, decimal, fractions, os, sys
import numpy as np

class Agrees:
    __eq__ = __lt__ = __contains__ = lambda self, other: True
    __hash__ = lambda self: 1
    __getitem__ = lambda self, index: 1

class Refuses:
    __getattr__ = __repr__ = __len__ = __iter__ = __bool__ = lambda *_: 1 / 0

class Odd(BaseException):
    __str__ = lambda self: 1 / 0

def nested(wrap, depth):
    value = None
    for _ in range(depth):
        value = wrap(value)
    return value

def cyclic():
    value = [1]
    value.append(value)
    return value

def throw(error):
    raise error

"""
ATOMS = r"""
    None; True; 0; 1; 2; -1; 10**5000; 0.5; -0.0; float('nan'); float('inf'); 1j; ''; '1 2'; '\ud800'; '\0'
    'x' * 300_000
    b''; b'\xff'; bytearray(b'12'); memoryview(b'12'); ...; NotImplemented; object(); int; len; os; sys.stdout
    range(0); range(1, 3); range(10**5); slice(1); iter([1, 2]); iter(int, 1); (1 / n for n in (1, 0)); lambda: 1
    decimal.Decimal('sNaN'); decimal.Decimal('1e999999'); fractions.Fraction(1, 3); datetime.date.max; ValueError(1)
    Agrees(); Refuses(); cyclic(); nested(lambda x: [x], 5000); nested(lambda x: {1: x}, 900); [1, 2]; (1, 2); [2, 1]
    np.array([1, 2]); np.array([]); np.array(1); np.ones((2, 2)); np.array([[1]]); np.float32('nan'); np.zeros((9, 0))
    np.array([None, 'a']); np.bool_(False); collections.defaultdict(list); collections.Counter('aab')
""".replace("\n", ";").split(";")
ATOMS = [atom.strip() for atom in ATOMS if atom.strip()]
CONTAINERS = ["[{}, {}]", "({}, {})", "[{}]", "{{0: {}, 'a': {}}}", "{{{}, {}}}", "collections.deque([{}, {}])"]
ERRORS = [
    *"Exception NameError ImportError FileNotFoundError AssertionError SyntaxError StopIteration".split(),
    *"MemoryError RecursionError SystemExit KeyboardInterrupt GeneratorExit EOFError Odd".split(),
]
ACTS = [
    "print({})",
    "os.write(1, b'\\xff\\0') and {}",
    "os.mkdir('out.txt') or {}",
    "open('out.txt', 'wb').write(b'\\xff') and {}",
    "sys.stdout.close() or {}",
    "os._exit(0) or {}",
]


def draw_value(chance, depth=2):
    if depth == 0 or chance.random() < 0.6:
        return f"({chance.choice(ATOMS)})"
    return chance.choice(CONTAINERS).format(draw_value(chance, depth - 1), draw_value(chance, depth - 1))


def draw_answer(chance):
    [form] = chance.choices(["{}", f"throw({chance.choice(ERRORS)}({{}}))", chance.choice(ACTS)], [8, 1, 1])
    return form.format(draw_value(chance))


def test_whatever_a_student_does_gives_a_number(course):
    needs("numpy")
    spec = '[meta]\nname = "lab"\nfile = "lab.py"\nfunction = "f"\nsolution = "key.py"\nmemory_mb = 200\n'
    spec += 'imports = ["helpers.py"]\nallowed_imports = ["numpy"]\n'
    for step, keys in enumerate(EXPECTATIONS):
        spec += f'[[cases]]\nname = "{step}"\nargs = ["{step}"]\n' + keys.replace("STEP", f'"{step}"') + "\n"
    course.bundle(spec + OTHER_STYLES, {"key.py": SOLUTION, "helpers.py": HELPERS, "script.py": SCRIPT})
    course.submit("right", SOLUTION)
    chance = random.Random(SEED)
    for number in range(STUDENTS):
        answers = "".join(f"    if step == {step!r}: return {draw_answer(chance)}\n" for step in STEPS)
        program = "if __name__ == '__main__':\n    print(f(input()))\n"
        course.submit(f"s{number}", f"{STUDENTS_HEAD}def f(step):\n{answers}\n{program}")

    students = course.grade(status=None)
    assert students["right"]["grade"] == 100
    cases = [(id, case) for id, student in students.items() for case in student["cases"]]
    assert [(id, case["name"], case["message"]) for id, case in cases if case["fault"] not in (None, "student")] == []
    assert all(student["grade"] is not None for student in students.values())
    assert {case["cause"] for _, case in cases} >= {None, "wrong", "rejected", "raised", "exited", "setup"}
