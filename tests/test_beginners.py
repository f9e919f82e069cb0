"""Correct files as beginners hand them in. Each class is graded once, and each student is one case."""

import textwrap

from handins import RIGHT, SPEC, WRONG, grades, notebook
from support import causes, write

GREETS = """
[meta]
name = "greet"
file = "lab.py"

[[cases]]
name = "Zoë"
script = true
stdin = "Zoë\\n"
expected_stdout = "Hello, Zoë\\n"
"""
GREETING = 'print("Hello,", input())\n'
ACCENTED = "def double(n):\n    return n * len('{}')\n"


def graded(course, sources, *flags, spec=SPEC):
    course.bundle(spec)
    for student, source in sources.items():
        write(course.submissions / student, source if isinstance(source, dict) else {"lab.py": source})
    return course.grade(*flags, status=None)


def assert_all_pass(students, but=()):
    failed = {name: student for name, student in students.items() if student["grade"] != 100}
    reasons = [f"{name}: {student['withheld'] or message(student)}" for name, student in failed.items()]
    assert failed.keys() == set(but), "\n".join(reasons)


def message(student):
    return student["cases"][0]["message"]


def test_any_encoding_is_graded_as_the_text_it_is(course):
    text = ACCENTED.format("éü")
    sources = {
        "bom": text.encode("utf-8-sig"),
        "crlf": ('"""a\nb"""\nassert len(__doc__) == 3\n' + text).replace("\n", "\r\n").encode(),
        "cr": text.replace("\n", "\r").encode(),
        "utf-16": ("# coding: utf-16\n" + text).encode("utf-16"),
        "utf-16-be": ("\ufeff" + text).encode("utf-16-be"),
        "latin-1": ("# Größe\n" + text).encode("latin-1"),
        "gbk": ("# 求两倍\n" + ACCENTED.format("你好")).encode("gbk"),
        "declared": ("# -*- coding: gbk -*-\n" + ACCENTED.format("乗乗")).encode("gbk"),
        "misdeclared": ("# coding: utf-8\n# café\n" + RIGHT).encode("cp1252"),
        "dos-eof": RIGHT.encode() + b"\x1a",
    }
    assert_all_pass(graded(course, sources))


def test_a_file_that_may_be_misread_is_never_graded_in_silence(course):
    mixed = ACCENTED.format("éü").encode() + "# café\n".encode("cp1252")
    imports = "from helper import double"
    sources = {
        "utf-8": {"lab.py": imports, "helper.py": ACCENTED.format("éü")},
        "no-mark": RIGHT.encode("utf-16-be"),
        "no-mark-helper": {"lab.py": imports, "helper.py": RIGHT.encode("utf-16-le")},
        "mixed": mixed,
        "mixed-marked": "\ufeff".encode() + mixed,
        "mixed-helper": {"lab.py": imports, "helper.py": mixed},
        "wrong-line": ("# coding: gbk\n" + ACCENTED.format("€€€")).encode(),
    }
    students = graded(course, sources)
    assert (students["utf-8"]["grade"], students["utf-8"]["notes"]) == (100, [])
    for name in ("no-mark", "no-mark-helper"):
        assert students[name]["grade"] is None
        assert "UTF-16 without a byte order mark" in students[name]["withheld"]
    for name in ("mixed", "mixed-marked", "wrong-line"):
        assert 'read "lab.py" as' in students[name]["notes"][0]
    assert 'read "helper.py" as' in students["mixed-helper"]["notes"][0]


def test_a_notebook_is_graded_by_its_code_cells(course):
    magics = [
        "%matplotlib inline\n!pip install numpy",
        "%%bash\nls -l",
        "%%time\n" + RIGHT,
        "double?\ndisplay(double(1))",
    ]
    sources = {
        "magics": {"lab.ipynb": notebook(*magics)},
        "renamed": notebook(RIGHT),
        "asks": {"lab.ipynb": notebook("n = int(input())", RIGHT, "double(n)")},
        "raises": {"lab.ipynb": notebook("x = 1\ny = 2", "def double(n):\n    return n / 0")},
        "cut": {"lab.ipynb": notebook(RIGHT)[:60]},
    }
    students = graded(course, sources)
    assert grades(students) == {"magics": 100, "renamed": 100, "asks": 100, "raises": 0, "cut": None}
    assert "cell 3" in message(students["raises"])


LEFTOVERS = {
    "input": "n = int(input('n? '))\nprint(double(n))",
    "pause": "input('Press Enter')",
    "exit": "exit()",
    "quit": "quit('bye')",
    "sys-exit": "import sys\nsys.exit(1)",
    "main": "def main():\n    print(int(input()))\nmain()",
    "stdin": "import sys\nfor line in sys.stdin:\n    print(line)",
    "read-all": "import sys\na, b = sys.stdin.read().split()",
    "getpass": "import getpass\nsecret = getpass.getpass()",
    "menu": "while True:\n    if input() == 'q':\n        break",
    "retry": "while True:\n    try:\n        n = int(input())\n        break\n    except:\n        print('again')",
    "retry-pass": "while True:\n    try: n = int(input()); break\n    except: pass",
    "retry-named": "while True:\n    try:\n        input()\n    except BaseException as e:\n        last = e",
    "retry-finally": "while True:\n    try:\n        input()\n    finally:\n        continue",
    "retry-sleep": "import time\nwhile True:\n    try:\n        input()\n    except:\n        time.sleep(0.01)",
    "retry-recursive": "def ask():\n    try:\n        return int(input())\n    except:\n        return ask()\nask()",
    "retry-nested": """
        def ask():
            while True:
                try:
                    return int(input())
                except:
                    print('a number, please')
        while True:
            try:
                print(ask())
            except:
                continue
        """,
    "caught-then-used": "try:\n    n = int(input())\nexcept:\n    print('no number')\nprint(n)",
    "caught-then-exit": "try:\n    n = int(input())\nexcept:\n    exit()\nprint(n)",
    "default-then-loop": "n = 0\nn = int(input())\nwhile n != 1:\n    n = n // 2",
    "retry-without-input": "text = input()\nwhile True:\n    try: n = int(text); break\n    except: print('no')",
    "many": "a = input()\n" * 30,
}


def test_definitions_around_input_and_exit_are_graded(course, start):
    after = "import math\nFACTOR = 2\nTABLE = []\nwhile len(TABLE) < 5:\n    TABLE.append(FACTOR * len(TABLE))\n"
    after += "def double(n):\n    return math.floor(TABLE[n])\n"
    sources = {"helper": {"lab.py": "from helper import double", "helper.py": "input()\n" + RIGHT}}
    for name, leftover in LEFTOVERS.items():
        leftover = textwrap.dedent(leftover).strip() + "\n"
        sources |= {f"{name}-last": RIGHT + leftover, f"{name}-first": leftover + after}
    sources["same-line"] = "n = input(); FACTOR = 2\ndef double(n): return FACTOR * n"
    students = graded(course, sources | {"wrong": WRONG + "exit(0)"}, *start)
    assert_all_pass(students, but={"wrong"})
    assert "line 3" in students["input-last"]["notes"][0]


def test_strict_load_makes_them_errors(course):
    sources = {name: RIGHT + LEFTOVERS[name] for name in ("input", "exit", "retry")}
    students = graded(course, sources | {"clean": RIGHT}, spec=SPEC.replace("[meta]", "[meta]\nstrict_load = true"))
    assert grades(students) == {"clean": 100, "input": 0, "exit": 0, "retry": 0}
    assert {causes(students[name])[0] for name in sources} <= {"load", "exited"}


def test_the_value_is_judged_whatever_is_printed(course):
    noise = {
        "debug": "for i in range(2000): print('i is', i)",
        "bytes": "sys.stdout.buffer.write(bytes(range(256))); os.write(1, b'\\xff\\xfe')",
        "colours": "print('\\x1b[31mred\\x1b[0m \\U0001f389', file=sys.stderr)",
        "closed": "sys.stdout.close()",
        "rewrapped": "sys.stdout = io.TextIOWrapper(sys.stdout.buffer, encoding='utf-8'); print('é')",
        "reconfigured": "sys.stdout.reconfigure(encoding='utf-8'); sys.stdin.reconfigure(encoding='utf-8')",
        "cleared": "os.system('cls' if os.name == 'nt' else 'clear')",
        "logged": "import logging; logging.basicConfig(level=10); logging.debug('n')",
    }
    sources = {
        name: f"import io, os, sys\ndef double(n):\n    {line}\n    return 2 * n" for name, line in noise.items()
    }
    sources["wrong"] = "def double(n):\n    print('\\x1b[2J' + 'é' * 50000)"
    students = graded(course, sources)
    assert_all_pass(students, but={"wrong"})
    page = (course.results / "feedback/wrong.html").read_text()
    assert "\\x1b[2Jéé" in page
    assert not {"\x1b", "\ufffd"} & set(page)


def test_scripts(course, start):
    right = {
        "exit": GREETING + "exit()\nprint('never')",
        "sys-exit": "import sys\ndef main():\n    "
        + GREETING
        + "    return 0\nif __name__ == '__main__': sys.exit(main())",
        "to-the-end": "while True:\n    try:\n        " + GREETING + "    except EOFError:\n        break",
        "descriptor": "print('Hello,', open(0).read().strip())",
        "buffer": "import sys\nsys.stdout.buffer.write(b'Hello, ' + sys.stdin.buffer.readline())",
        "fileinput": "import fileinput\nfor line in fileinput.input(): print('Hello,', line.strip())",
        "own-folder": "import os\nos.chdir(os.path.dirname(os.path.abspath(__file__)))\n" + GREETING,
        "pickle": "import pickle\nclass A: pass\npickle.loads(pickle.dumps(A()))\n" + GREETING,
        "dataclass": "from dataclasses import dataclass\n@dataclass\nclass A:\n    x: 'int'\n" + GREETING,
        "thread": "import threading\nthreading.Thread(target=lambda: print('Hello,', input())).start()",
        "asyncio": "import asyncio\nasync def main():\n    " + GREETING + "asyncio.run(main())",
        "source": "import inspect\ndef f(): pass\ninspect.getsource(f)\n" + GREETING,
    }
    greedy = {"greedy": GREETING + "input()", "greedy-retry": GREETING + LEFTOVERS["retry-pass"].replace("int", "str")}
    greedy["greedy-recursive"] = GREETING + LEFTOVERS["retry-recursive"]
    students = graded(course, right | greedy, *start, spec=GREETS)
    assert_all_pass(students, but=greedy)
    for name in greedy:
        assert "more input than" in message(students[name])


def test_a_namesake_of_a_standard_module(course, start):
    names = ("random", "json", "os", "math", "string", "marshal", "warnings", "typing", "sitecustomize", "_sealmark")
    sources = {f"unused-{name}": {"lab.py": RIGHT, f"{name}.py": "raise SystemError"} for name in names}
    sources |= {
        f"used-{name}": {"lab.py": f"from {name} import double", f"{name}.py": RIGHT} for name in ("queue", "code")
    }
    sources["under-a-library"] = {"lab.py": "import tempfile, fractions\n" + RIGHT, "random.py": "", "numbers.py": ""}
    sources["loses-to-os"] = {"lab.py": "import os\nos.getcwd()\n" + RIGHT, "os.py": ""}
    sources["package"] = {"lab.py": "from email.sums import double", "email/__init__.py": "", "email/sums.py": RIGHT}
    assert_all_pass(graded(course, sources, *start))


def test_the_graded_file_may_be_the_namesake(course, start):
    sources = {"ada": {"statistics.py": "import statistics\ndef double(n): return statistics.mean([n, 3 * n])"}}
    assert_all_pass(graded(course, sources, *start, spec=SPEC.replace("lab.py", "statistics.py")))


def test_endless_recursion_fails_that_case_alone(course, start):
    endless = "def double(n):\n    return 4 if n == 2 else {}\n".format
    raised = "import sys\nsys.setrecursionlimit(10**7)\n"
    sources = {
        "plain": endless("double(n + 1)"),
        "mutual": endless("other(n)") + "def other(n):\n    return double(n)\n",
        "raised": raised + endless("double(n + 1)"),
        "through-c": raised + endless("sum(map(double, [n]))"),
    }
    spec = SPEC.replace("[[cases]]", "[[cases]]\nname = 'three'\nargs = [3]\nexpect = 6\n[[cases]]")
    deep = "def double(n, depth=990):\n    return double(n, depth - 1) if depth else 2 * n"
    students = graded(
        course, sources | {"deep": deep, "deeper": raised + deep.replace("990", "9000")}, *start, spec=spec
    )
    assert grades(students) == dict.fromkeys(sources, 50) | {"deep": 100, "deeper": 100}
    first_cases = {line["student"]: line["cases"][0] for line in course.record() if line.get("unit") == 0}
    for name in sources:
        assert first_cases[name]["fault"] == "student"
        assert len(first_cases[name]["trace"]) <= 2
        assert first_cases[name]["trace"][0]["repeats"] > 10


def test_a_bundle_saved_on_windows_gives_the_same_grades(course):
    spec = GREETS.replace('"Hello, Zoë\\n"', '"""\nHello, Zoë\n"""')
    for encoding in ("utf-8-sig", "utf-16", "cp1252"):
        students = graded(course, {"ada": GREETING, "ben": "print()"}, spec=spec.replace("\n", "\r\n").encode(encoding))
        assert grades(students) == {"ada": 100, "ben": 0}
