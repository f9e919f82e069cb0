"""Teacher code that fails on a student's value rejects it, and a mistake of the teacher's own costs no marks."""

import json
import resource

import pytest
from support import ROOT, Course, by_name, causes, needs

META = '[meta]\nname = "lab"\nfile = "lab.py"\nimports = ["helpers.py"]\ntimeout = 0.3\nmemory_mb = 16\n'
STUDENTS = "student"
TEACHERS = "teacher"
# A checker's body, what the student returns, and whose fault that is.
CHECKERS = {
    "and on None": ("return result and result[0] == 1", "None", STUDENTS),
    "and on a list": ("return result and result[0] == 1", "[]", STUDENTS),
    "and in a pair": ("return result and result[0] == 1, 'no'", "''", STUDENTS),
    "no match": ("return re.match('a', result) and True", "'b'", STUDENTS),
    "falls off the end": ("if result == 1:\n        return True", "2", STUDENTS),
    "raises": ("return result[0] == 1", "5", STUDENTS),
    "raises no Exception": ("if result:\n        raise KeyboardInterrupt\n    return True", "5", STUDENTS),
    "local never set": ("for last in result:\n        pass\n    return last == 1", "[]", STUDENTS),
    "global never set": ("global last\n    for last in result:\n        pass\n    return last == 1", "[]", STUDENTS),
    "evaluates the value": ("return eval(result) == 1", "'wnat'", STUDENTS),
    "looks the value up": ("return getattr(math, result)(0) == 1", "'cosine'", STUDENTS),
    "imports the value": ("return bool(__import__(result))", "'no_such_module'", STUDENTS),
    "opens the value": ("return open(result).read() == 'a'", "'/no/such/file.txt'", STUDENTS),
    "opens the value, a namesake": ("return open(result).read() == 'a'", "'key.txt'", STUDENTS),
    "opens the value in the bundle": ("return open(f'{HERE}/{result}').read() == 'a'", "'absent.txt'", STUDENTS),
    "is led to the answer": ("return open(result).read() == 'a'", "'BUNDLE/./key.txt'", STUDENTS),
    "file not written": ("return open('out.txt').read() == 'a'", "1", STUDENTS),
    "data file removed": ("return open('data.txt').read() == 'a'", "os.remove('data.txt')", STUDENTS),
    "misspelt name": ("return result == wnat", "1", TEACHERS),
    "misspelt in a comprehension": ("return all(x == wnat for x in result)", "[1]", TEACHERS),
    "misspelt member": ("return math.isclsoe(result, 1)", "1", TEACHERS),
    "argument left out": ("return check0() and result", "1", TEACHERS),
    "missing module": ("import no_such_module.inner\n    return True", "1", TEACHERS),
    "missing import": ("from math import cosine\n    return True", "1", TEACHERS),
    "file not in data_files": ("return open('key.txt').read() == result", "'a'", TEACHERS),
    "file by a constant": ("return KEY.read_text() == result", "'a'", TEACHERS),
    "file missing in the bundle": ("return open(f'{HERE}/key{len(result)}.txt').read() == result", "'a'", TEACHERS),
    "file on another machine": ("return open('/home/nobody/key.txt').read() == result", "'a'", TEACHERS),
    "no return": ("assert result == 1", "1", TEACHERS),
    "NaN": ("return float('nan')", "1", TEACHERS),
    "text": ("return 'yes'", "1", TEACHERS),
}
HEAD = "import json, math, os, pathlib, re, sys\nHERE = os.path.dirname(__file__)\nKEY = pathlib.Path('key.txt')\n"
# A script has no sight of the student's folder, and prints its verdict.
SCRIPTS = [
    "and on None",
    "raises",
    "evaluates the value",
    "opens the value",
    "opens the value in the bundle",
    "misspelt name",
    "misspelt member",
    "missing module",
    "file not in data_files",
]


@pytest.fixture(scope="module")
def judged(tmp_path_factory):
    course = Course(tmp_path_factory.mktemp("blame"))
    spec = META + 'data_files = ["data.txt"]\n'
    files = {"helpers.py": HEAD, "key.txt": "a", "data.txt": "a"}
    source = "import os\n"
    for number, (name, (body, answer, _)) in enumerate(CHECKERS.items()):
        checker = f"def check{number}(result):\n    {body}\n"
        files["helpers.py"] += checker
        source += f"def f{number}():\n    return {answer}\n"
        case = f'function = "f{number}"\ncheck = '
        spec += f'[[cases]]\nname = "{name}"\n{case}{{ function = "check{number}" }}\n'
        if name in SCRIPTS:
            verdict = f"print(json.dumps({{'pass': check{number}(json.load(sys.stdin)['result'])}}))\n"
            files[f"script{number}.py"] = HEAD + checker + verdict
            spec += f'[[cases]]\nname = "script: {name}"\n{case}{{ python = "script{number}.py" }}\n'
    course.bundle(spec, files)
    course.submit("ada", source.replace("BUNDLE", str(course.tests)))
    return by_name(course.grade(status=1)["ada"])


@pytest.mark.parametrize("name", [*CHECKERS, *(f"script: {name}" for name in SCRIPTS)])
def test_a_checkers_failure_goes_to_its_owner(name, judged):
    assert judged[name]["fault"] == CHECKERS[name.removeprefix("script: ")][2], judged[name]


def test_a_comparison_that_gives_an_array_rejects_the_value(course):
    needs("numpy")
    spec = 'allowed_imports = ["numpy"]\n[[cases]]\nname = "a"\ncall = "x"\nexpect = 1\ncheck = { function = "same" }\n'
    course.bundle(META + spec, {"helpers.py": "def same(result, expected):\n    return result == expected\n"})
    course.submit("array", "import numpy\nx = numpy.array([1, 1])\n")
    course.submit("right", "x = 1\n")
    assert {id: student["grade"] for id, student in course.grade().items()} == {"array": 0, "right": 100}


def test_a_checker_that_a_value_brings_down_rejects_it_and_ends_the_scenario(course):
    spec = """
        [[scenarios]]
        name = "s"
        [[scenarios.setup]]
        id = "box"
        teacher = "make_box"
        [[scenarios.steps]]
        name = "first"
        call = "answer"
        check = { function = "obeys" }
        [[scenarios.steps]]
        name = "second"
        call = "1"
        check = { expr = "box == [result]" }
    """
    helpers = """
        import ctypes, queue

        def make_box():
            return [1]

        def obeys(result):
            if result == "blocks":
                queue.Queue().get()
            if result == "crashes":
                ctypes.string_at(0)
            return len([b"x" * (1 << 20) + bytes(n % 2) for n in result]) == 1
    """
    course.bundle(META + spec, {"helpers.py": helpers})
    answers = {"right": "[1]", "blocks": "'blocks'", "crashes": "'crashes'", "fills": "range(1, 10**12, 2)"}
    for student, answer in answers.items():
        course.submit(student, f"answer = {answer}\n")
    students = course.grade()
    assert students.pop("right")["grade"] == 100
    for student in students.values():
        assert (student["grade"], causes(student)) == (0, ["rejected", "not_run"])
    assert "still waiting after 3.3 s" in students["blocks"]["cases"][0]["message"]
    assert "more than 1040 MiB" in students["fills"]["cases"][0]["message"]


@pytest.mark.parametrize("folder", sorted((ROOT / "tests/cases/blame").iterdir()), ids=lambda folder: folder.name)
def test_a_class_gets_the_grades_in_its_expect_json(folder, course):
    expect = json.loads((folder / "expect.json").read_text())
    course.tests = folder / "tests"
    course.submissions = folder / "submissions"

    def limit():
        if kibibytes := expect.get("address_space_kib"):
            resource.setrlimit(resource.RLIMIT_AS, (kibibytes << 10, kibibytes << 10))

    students = course.grade(*expect.get("args", []), status=None, preexec_fn=limit)
    for id, grade in expect["grades"].items():
        assert students[id]["grade"] in (grade if isinstance(grade, list) else [grade]), (expect["why"], students[id])
    if secret := expect.get("feedback_lacks"):
        assert all(secret not in page.read_text() for page in (course.results / "feedback").iterdir())


@pytest.mark.parametrize(
    ("setup", "expression", "fault"),
    [
        ("", "before + 1", STUDENTS),
        ("[[setup]]\nid = 'next'\nteacher = 'grown'\nargs = ['$before']\n", "next", STUDENTS),
        ("[[setup]]\nid = 'same'\nteacher = 'kept'\nargs = ['$before']\n", "same + 1", STUDENTS),
        ("", "misspelt(before)", TEACHERS),
        ("[[setup]]\nid = 'next'\nteacher = 'misspelt'\nargs = ['$before']\n", "next", TEACHERS),
        ("[[setup]]\nid = 'none'\nteacher = 'kept'\nargs = ['$NOTHING']\n", "none + 1", TEACHERS),
    ],
)
def test_teacher_code_that_takes_an_earlier_result_is_judged_as_a_checker_is(setup, expression, fault, course):
    first = "[[setup]]\nid = 'before'\nfunction = 'size'\n"
    case = f"[[cases]]\nname = 'a'\ncall = '1'\nexpect_expr = '{expression}'\n"
    helpers = "NOTHING = None\ngrown = lambda n: n + 1\nkept = lambda n: n\nmisspelt = lambda n: wnat\n"
    course.bundle(META + first + setup + case, {"helpers.py": helpers})
    course.submit("prints", "def size():\n    print(0)\n")
    course.submit("right", "def size():\n    return 0\n")
    students = course.grade(status=int(fault == TEACHERS))
    assert students["prints"]["cases"][0]["fault"] == fault
    assert students["right"]["grade"] == (100 if fault == STUDENTS else None)


@pytest.mark.parametrize("wake", ["barrier.wait()", "time.sleep(0.2 - time.time() % 0.2)"])
def test_threads_that_queue_behind_each_other_do_not_stretch_the_wall_clock(wake, course):
    course.bundle(
        '[meta]\nname = "lab"\nfile = "lab.py"\ntimeout = 1\n[[cases]]\nname = "a"\ncall = "f()"\nexpect = 1\n'
    )
    # Hashing lets go of the interpreter's lock, so that all the threads are ready to run at once.
    source = f"""
        import hashlib, threading, time

        barrier = threading.Barrier(100)
        data = bytes(100_000)

        def churn():
            while True:
                {wake}
                hashlib.md5(data)
                time.sleep(0.3)

        def f():
            for _ in range(100):
                threading.Thread(target=churn, daemon=True).start()
            time.sleep(SECONDS)
            return 1
    """
    course.submit("patient", source.replace("SECONDS", "1"))
    course.submit("endless", source.replace("SECONDS", "600"))
    students = course.grade("-j2")
    assert students["patient"]["grade"] == 100
    assert "still waiting" in students["endless"]["cases"][0]["message"]
