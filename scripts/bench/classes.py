"""Writes the benchmark's classes. No two submissions are the same file."""

import itertools
import json
import random
from pathlib import Path
from typing import NamedTuple

_SOLUTIONS = (
    """
def running_max({items}):
    {result} = []
    for {item} in {items}:
        if {result} and {result}[-1] > {item}:
            {result}.append({result}[-1])
        else:
            {result}.append({item})
    return {result}
""",
    """
def running_max({items}):
    return [max({items}[: {item} + 1]) for {item} in range(len({items}))]
""",
    """
def running_max({items}):
    {result} = list({items})
    {item} = 1
    while {item} < len({result}):
        {result}[{item}] = max({result}[{item} - 1], {result}[{item}])
        {item} += 1
    return {result}
""",
)
_WITH_PANDAS = """
import pandas as pd

def running_max({items}):
    return pd.Series({items}).cummax().tolist()
"""
_META = '[meta]\nname = "lab"\nfile = "lab.py"\n'


def _write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


class _Case(NamedTuple):
    args: list[list[int]]
    expected: list[int]


def running_max(folder: Path, students: int, case_count: int, pandas: bool = False, suite: bool = False) -> None:
    """The same cases as a spec, as a pytest file and as JSON for the floor. With `suite`, the spec runs the file."""
    draw = random.Random(1)
    cases = [_draw_case(draw) for _ in range(case_count)]
    _write(folder / "cases.json", json.dumps(["running_max", cases]))
    _write(folder / "test_lab.py", _test_file(cases))
    if suite:
        _write(folder / "tests/test_lab.py", _test_file(cases))
        _write(folder / "tests/spec.toml", _META + 'suite = ["test_lab.py"]\n')
    else:
        _write(folder / "tests/spec.toml", _spec(cases, pandas))

    for number in range(students):
        template = _WITH_PANDAS if pandas else draw.choice(_SOLUTIONS)
        source = template.format(items=f"items{number}", item=draw.choice("ijkn"), result=draw.choice(("out", "best")))
        _write(folder / f"submissions/s{number:06}_lab.py", source)


def _draw_case(draw: random.Random) -> _Case:
    length = draw.randrange(1, 9)
    items = [draw.randrange(100) for _ in range(length)]
    return _Case(args=[items], expected=list(itertools.accumulate(items, max)))


def _test_file(cases: list[_Case]) -> str:
    text = "from lab import running_max\n"
    for number, case in enumerate(cases):
        text += f"\ndef test_{number}():\n    assert running_max({case.args[0]}) == {case.expected}\n"
    return text


def _spec(cases: list[_Case], pandas: bool) -> str:
    text = _META + 'language = "python"\nfunction = "running_max"\n'
    if pandas:
        text += 'allowed_imports = ["pandas"]\n'
    for number, case in enumerate(cases):
        text += f'[[cases]]\nname = "{number}"\nargs = {case.args}\nexpect = {case.expected}\n'
    return text


def quarter_failing(folder: Path, students: int) -> None:
    """A suite of ten tests, of which each student fails two or three."""
    running_max(folder, students, case_count=10, suite=True)
    _, cases = json.loads((folder / "cases.json").read_text())
    draw = random.Random(2)
    for number, submission in enumerate(sorted((folder / "submissions").iterdir())):
        missed = [args[0] for args, _ in draw.sample(cases, 2 + number % 2)]
        spoilt = f"right = running_max\ndef running_max(items):\n    return [] if items in {missed} else right(items)\n"
        submission.write_text(submission.read_text() + spoilt)


def many_calls(folder: Path, call_count: int) -> None:
    """One student, and one test that calls a method of their object again and again, within a `timeout` of 1 s."""
    test = f"""from lab import Counter

def test_many():
    counter = Counter()
    for step in range({call_count}):
        counter.add(1)
    assert counter.total == {call_count}
"""
    _write(folder / "test_lab.py", test)
    _write(folder / "tests/test_lab.py", test)
    _write(folder / "tests/spec.toml", _META + 'suite = ["test_lab.py"]\ntimeout = 1\n')
    counter = "class Counter:\n    total = 0\n    def add(self, n):\n        self.total += n\n"
    _write(folder / "submissions/s_lab.py", counter)


def endless_loops(folder: Path, students: int, timeout: str) -> None:
    """A class in which one student's five cases never end."""
    running_max(folder, students - 1, case_count=5)
    _write(folder / "submissions/endless_lab.py", "def running_max(items):\n    while True:\n        pass\n")
    _write(folder / "tests/solution/lab.py", (folder / "submissions/s000000_lab.py").read_text())
    spec = folder / "tests/spec.toml"
    spec.write_text(spec.read_text().replace(_META, f'{_META}timeout = {timeout}\nsolution = "solution/lab.py"\n'))


def noisy(folder: Path, case_count: int) -> None:
    """Four students who print as much as a record keeps, and then give a wrong answer, in every case."""
    running_max(folder, students=0, case_count=case_count)
    for number in range(4):
        noise = f'print("{number} looking at", step, "of", items)'
        source = f"def running_max(items):\n    for step in range(300):\n        {noise}\n    return [{number}]\n"
        _write(folder / f"submissions/s{number}_lab.py", source)


def counting(folder: Path, length: int, case_count: int) -> None:
    """One student who returns `length` integers in each case."""
    spec = _META + 'function = "count"\nmemory_mb = 512\n'
    check = f'check = {{ expr = "len(result) == {length}" }}'
    for number in range(case_count):
        spec += f'[[cases]]\nname = "{number}"\nargs = [{length}]\n{check}\n'
    _write(folder / "tests/spec.toml", spec)
    _write(folder / "submissions/s_lab.py", "def count(n):\n    return list(range(n))\n")


def c_programs(folder: Path, students: int, case_count: int) -> None:
    """A C program that prints the largest of its numbers. No two students' files are the same, so each is built."""
    data = folder / "tests/data"
    data.mkdir(parents=True)
    (folder / "tests/largest.toml").write_text('[meta]\nname = "largest"\nfile = "largest.c"\ncases_from = "data"\n')
    for case in range(case_count):
        numbers = [(case + 3) * position % 17 for position in range(1, 10)]
        (data / f"{case}.in").write_text(" ".join(map(str, numbers)) + "\n")
        (data / f"{case}.out").write_text(f"{max(numbers)}\n")
    for student in range(students):
        own = folder / f"submissions/s{student:05}"
        own.mkdir(parents=True)
        (own / "largest.c").write_text(_LARGEST_IN_C.replace("largest", f"largest{student}"))


_LARGEST_IN_C = """#include <stdio.h>

int main(void) {
    int number, largest = 0;
    while (scanf("%d", &number) == 1) {
        if (number > largest) largest = number;
    }
    printf("%d\\n", largest);
    return 0;
}
"""
