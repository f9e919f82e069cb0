"""Oracles and checks in Rhai, as ScriptMark's bundles write them."""

from handins import grades
from support import by_name, failures

SPEC = """
[meta]
name = "pair"
file = "lab.py"
function = "pair"
language = "python"

[[cases]]
name = "fixed"
args = [2, 1]
oracle = { rhai = "[args[1], args[0]]" }

[[cases]]
name = "drawn"
[[cases.parametrize.args]]
b = "int(10, 19)"
[[cases.parametrize.args]]
a = "int(0, 9)"
[cases.parametrize.random]
count = 2
[cases.parametrize.oracle]
rhai = "if a < b { [a, b] } else { [b, a] }"

[[cases]]
name = "shape"
args = [4, 3]
check = { rhai = 'result.len() == 2 && result[0] <= result[1] && context.stdout == ""' }

[[cases]]
name = "near"
args = [6, 5]
expect = 11
check = { rhai = "result[0] + result[1] == expected" }
"""


def test_rhai_gives_answers_and_verdicts(course):
    course.bundle(SPEC)
    course.submit("right", "def pair(x, y):\n    return sorted((x, y))")
    course.submit("unsorted", "def pair(x, y):\n    return x, y")
    course.submit("prints", "def pair(x, y):\n    print(x)\n    return sorted((x, y))")
    course.submit("nothing", "def pair(x, y):\n    pass")
    course.submit("nan", "def pair(x, y):\n    return [float('nan')] * 2")
    students = course.grade()
    assert grades(students) == {"right": 100, "unsorted": 20, "prints": 80, "nothing": 0, "nan": 0}
    assert failures(students["prints"]) == {"shape": "wrong"}
    assert by_name(students["nothing"])["shape"]["cause"] == "rejected"
