"""`[rules]` from a spec to a grade. harness/tests/test_analysis.py has the fine points."""

from handins import RIGHT, SPEC, WITH_HELPER, grades, notebook
from support import write

RULES = """
[rules]
forbid_calls = ["sum"]
forbid_imports = ["queue", "os"]
forbid = ["while"]
"""
SUMS = "def double(n):\n    return sum([n, n])\n"
STUDENTS = {
    "clean": {"lab.py": "# no sum(), no while\n" + RIGHT, "unused.py": SUMS},
    "own-queue": {"lab.py": "from queue import double", "queue.py": RIGHT},
    "calls": {"lab.py": SUMS},
    "in-helper": {"lab.py": WITH_HELPER, "helper.py": SUMS},
    "in-notebook": {"lab.ipynb": notebook("while False: pass", RIGHT)},
    "imports": {"lab.py": "import queue\n" + RIGHT},
    "decoy": {"lab.py": "import os\n" + RIGHT, "os.py": ""},
}


def test_a_broken_rule_names_its_line_and_scores_zero(course):
    for student, files in STUDENTS.items():
        write(course.submissions / student, files)
    course.bundle(SPEC)
    assert grades(course.grade()) == dict.fromkeys(STUDENTS, 100)
    course.bundle(SPEC + RULES)
    students = course.grade()
    assert grades(students) == dict.fromkeys(STUDENTS, 0) | {"clean": 100, "own-queue": 100}
    for student, place in {"calls": "line 2", "in-helper": "helper.py", "in-notebook": "cell 2"}.items():
        rules = students[student]["cases"][-1]
        assert (rules["name"], rules["cause"]) == ("rules", "rule")
        assert place in rules["message"]
