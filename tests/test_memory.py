"""Memory limits: how they are estimated, and what counts against them."""

import json
import subprocess

from support import PYTHON, by_name, failures, needs, run, write

META = '[meta]\nname = "lab"\nfile = "lab.py"\nfunction = "f"\n'
# The keys of a case, its limit in MiB, and what the limit's basis says.
ESTIMATES = {
    "default space": ("args = [511]\nexpect = 0", 128, "n = 512"),
    "floor": ("args = [[1, 2, 3], 'ab']\nexpect = [7, 7]", 16, "n = 7"),
    "ceiling": ("args = [1000000]\nexpect = 0", 1024, "n = 1000001"),
    "integer in a list": ("args = [[1000000]]\nexpect = 1000000", 16, "n = 2"),
    "linear": ("space = 'O(n)'\nkwargs = { n = 65535 }\nexpect = 0", 32, 'space = "O(n)"'),
    "text": ("stdin = 'abc'\nexpected_stdout = 'é'", 16, "n = 4"),
    "var": ("args = ['$COUNT', '$SELF']\nexpect = 0", 16, "n = 106"),
    "export": ("args = ['$TABLE']\nexpect = 0", 16, "n = 5"),
    "integer export": ("args = ['$LARGE']\nexpect = 0", 128, "n = 512"),
    "answer": ("oracle = { reference = 'helpers.py' }", 127, "n = 511"),
    "exact": ("memory_mb = 20\ncall = 'f()'\nexpect = 0", 20, "memory_mb = 20"),
    "expression": ("space = 'O(1)'\ncall = 'f()'\nexpect = 0", 1024, "cannot be sized"),
    "setup's result": ("args = ['$made']\nexpect = 0", 1024, "cannot be sized"),
}


def limits(course):
    done = run("sealmark-planner", "--check", "-t", course.tests, "--python", PYTHON, status=0)
    return {unit["name"]: unit["memory"] for unit in json.loads(done.stdout)["items"][0]["units"]}


def test_the_estimate_follows_the_size_of_the_test_data(course):
    head = 'imports = ["helpers.py"]\n[vars]\nCOUNT = 100\nSELF = "$SELF"\n[[setup]]\nid = "made"\nteacher = "f"\n'
    cases = "".join(f'[[cases]]\nname = "{name}"\n{keys}\n' for name, (keys, *_) in ESTIMATES.items())
    course.bundle(META + head + cases, {"helpers.py": "TABLE = 'abcd'\nLARGE = 511\ndef f():\n    return 'x' * 511\n"})
    for name, memory in limits(course).items():
        assert (name, memory["bytes"] >> 20) == (name, ESTIMATES[name][1])
        assert ESTIMATES[name][2] in memory["basis"]


def test_data_files_count_by_their_bytes(course):
    spec = 'data_files = ["data"]\n[[cases]]\nname = "a"\nexpect = 0\n'
    course.bundle(META + spec, {"data/a": "x" * 500, "data/b": "x" * 11})
    assert limits(course)["a"]["bytes"] == 128 << 20


def test_an_overrun_names_the_estimate_and_nothing_in_the_source_raises_it(course, start):
    spec = """
        space = "O(1)"
        [[cases]]
        name = "constant"
        expect = 1
        [[cases]]
        name = "roomy"
        memory_mb = 100
        expect = 1
    """
    course.bundle(META + spec)
    hoard = "hoard = [0] * (5 << 20)\n"
    course.submit("lean", "def f():\n    return 1\n")
    course.submit("list", f"def f():\n    {hoard}    return 1\n")
    course.submit("padded", f"# {'x' * 500_000}\ndef f():\n    {hoard}    return 1\n")
    course.submit("module", "import store\n\ndef f():\n    return 1\n")
    course.submit("module", hoard, "store.py")
    students = course.grade(*start)
    assert failures(students.pop("lean")) == {}
    for student in students.values():
        assert failures(student) == {"constant": "memory"}
        message = by_name(student)["constant"]["message"]
        assert all(words in message for words in ("16 MiB", "idle", 'estimated from space = "O(1)"')), message


def test_libraries_and_the_teachers_values_are_idle(course, start):
    needs("pandas")
    spec = """
        memory_mb = 16
        allowed_imports = ["pandas"]
        shared = ["tables.py"]
        [[cases]]
        name = "a"
        expect = 3
    """
    course.bundle(META + spec, {"tables.py": "TABLE = b'x' * (40 << 20)\n"})
    body = "return int(pd.DataFrame({'a': [1, 2]})['a'].sum())"
    course.submit("top", f"import pandas as pd\nimport tables\n\ndef f():\n    {body}\n")
    course.submit("inner", f"def f():\n    import pandas as pd\n    {body}\n")
    course.submit("eats", f"import pandas as pd\n\ndef f():\n    hoard = b'x' * (40 << 20)\n    {body}\n")
    found = {id: failures(student) for id, student in course.grade(*start).items()}
    assert found == {"top": {}, "inner": {}, "eats": {"a": "memory"}}


def test_an_odd_import_never_withholds_a_grade(course):
    course.bundle(META + '[[cases]]\nname = "a"\nexpect = 1\n')
    odd = ["no_such_module", "pytest", "this", "antigravity", "unittest.__main__", "venv.__main__", "tkinter"]
    for name in odd:
        course.submit(name, f"def f():\n    return 1\n\ndef unused():\n    import {name}\n")
    assert {id: student["grade"] for id, student in course.grade().items()} == dict.fromkeys(odd, 100)


def test_an_import_that_crashes_while_it_is_loaded_beforehand_is_left_to_the_student(course):
    venv = course.folder / "venv"
    subprocess.run([PYTHON, "-m", "venv", "--without-pip", venv], check=True)
    write(next(venv.glob("lib/*/site-packages")), {"odd/__init__.py": "", "odd/crash.py": "import os\nos.abort()\n"})
    course.bundle(META + 'allowed_imports = ["odd"]\n[[cases]]\nname = "a"\nexpect = 1\n')
    course.submit("unused", "def f():\n    return 1\n\ndef unused():\n    import odd.crash\n")
    course.submit("used", "def f():\n    import odd.crash\n    return 1\n")
    done = run(
        "sealmark",
        "grade",
        course.submissions,
        "-t",
        course.tests,
        "-o",
        course.results,
        "--python",
        venv,
        "--json",
        status=0,
    )
    assert {student["id"]: student["grade"] for student in json.loads(done.stdout)["students"]} == {
        "unused": 100,
        "used": 0,
    }


LARGE = "BIG = list(range(1000, 700_000))\nSIZE = len(BIG)\ndef make():\n    return list(BIG)\n"
# The keys of a case in which the teacher hands the student's function 28 MiB.
HANDOVERS = {
    "argument": 'args = ["$BIG"]\nexpect_expr = "SIZE"',
    "keyword": 'kwargs = { xs = "$BIG" }\nexpect_expr = "SIZE"',
    "sent back": 'args = ["$BIG"]\nexpect_args = ["$BIG"]',
}


def test_the_teachers_arguments_cost_the_student_no_memory_and_no_time(course):
    spec = META + 'imports = ["large.py"]\nmemory_mb = 16\n'
    for name, keys in HANDOVERS.items():
        spec += f'[[cases]]\nname = "{name}"\n{keys}\n'
    spec += f'[[cases]]\nname = "quickly"\ntimeout = 0.01\n{HANDOVERS["argument"]}\n'
    spec += """
        [[scenarios]]
        name = "later"
        setup = [{ args = [[]] }, { id = "made", teacher = "make" }]
        steps = [
            { name = "made", args = ["$made"], expect_expr = "SIZE" },
            { name = "named", args = ["$BIG"], expect_expr = "SIZE" },
        ]
    """
    course.bundle(spec, {"large.py": LARGE})
    course.submit("lean", "def f(xs):\n    return len(xs)\n")
    course.submit("hoards", "def f(xs):\n    global hoard\n    hoard = b'x' * (len(xs) * 150)\n    return len(xs)\n")
    course.submit("copies", "def f(xs):\n    return len([x + 1 for x in xs])\n")
    students = course.grade()
    assert failures(students["lean"]) == {}
    assert {failures(students["hoards"])[name] for name in [*HANDOVERS, "later / made"]} == {"memory"}
    assert {failures(students["copies"])[name] for name in ("argument", "keyword", "later / made")} == {"memory"}


def test_what_the_student_held_before_an_argument_arrived_still_counts(course):
    steps = '[{ name = "first", args = [[]], expect = 1 }, { name = "second", args = ["$BIG"], expect = 1 }]'
    spec = f'imports = ["large.py"]\nmemory_mb = 16\n[[scenarios]]\nname = "s"\nsteps = {steps}\n'
    course.bundle(META + spec, {"large.py": "BIG = 'x' * 100_000\n"})
    for mebibytes in (5, 10):
        course.submit(
            f"s{mebibytes}", f"held = []\ndef f(xs):\n    held.append(b'x' * ({mebibytes} << 20))\n    return 1\n"
        )
    assert {id: failures(student) for id, student in course.grade().items()} == {
        "s5": {},
        "s10": {"s / second": "memory"},
    }


def test_mapping_a_data_file_is_no_memory(course):
    cases = "".join(f'[[cases]]\nname = "{number}"\nexpect = 0\n' for number in range(3))
    course.bundle(META + 'memory_mb = 16\ndata_files = ["data.bin"]\n' + cases, {"data.bin": bytes(40 << 20)})
    mapped = "import mmap\n\ndef f():\n    with open('data.bin', 'rb') as file:\n        data = {}\n    {}\n"
    touch = "total = sum(data[::4096])\n    data.close()\n    return total"
    course.submit("maps", mapped.format("mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)", touch))
    populate = "mmap.mmap(file.fileno(), 0, mmap.MAP_SHARED | mmap.MAP_POPULATE, mmap.PROT_READ)"
    course.submit("populates", mapped.format(populate, "data.close()\n    return 0"))
    course.submit("reads", mapped.format("file.read()", "return sum(data)"))
    assert {id: student["grade"] for id, student in course.grade().items()} == {
        "maps": 100,
        "populates": 100,
        "reads": 0,
    }
