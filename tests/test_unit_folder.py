"""What a unit finds in its folder: no output that was handed in, and no trace of a hidden case."""

import json

import pytest
from support import by_name

META = '[meta]\nname = "lab"\nfile = "lab.py"\nfunction = "f"\n'
# What the hidden case does to a file or a folder, and what the next case reads back.
CHANNELS = {
    "rewritten": ("open('a.txt', 'w').write('x')", "os.stat('a.txt').st_mtime > os.stat('b.txt').st_mtime + PAUSE"),
    "read": ("open('a.txt').read()", "os.stat('a.txt').st_atime < os.stat('b.txt').st_atime - PAUSE"),
    "renamed": ("os.rename('a.txt', 'c'); os.rename('c', 'a.txt')", "changed('a.txt') > changed('b.txt') + PAUSE"),
    "removed": ("os.remove('a.txt')", "changed('a.txt') > changed('b.txt') + PAUSE"),
    "inner folder": ("open('data/new', 'w').close()", "changed('data') > changed('data/c.txt') + PAUSE"),
    "folder's size": ("[open(f'{n:0200}', 'w').close() for n in range(200)]", "os.stat('.').st_size > 20000"),
}
SPY = """
    import os, time
    PAUSE = 0.1

    def changed(path):
        return os.stat(path).st_ctime

    def f(is_first):
        if is_first:
            time.sleep(2 * PAUSE)
            {write}
            time.sleep(2 * PAUSE)
            return False
        return {read}
"""


def test_nothing_of_a_hidden_case_reaches_the_next_through_the_folder(course):
    for number, (write, read) in enumerate(CHANNELS.values()):
        course.submit(f"s{number}", SPY.format(write=write, read=read))
        for name in ("a.txt", "b.txt", "data/c.txt"):
            course.submit(f"s{number}", "x", name)

    def channels_that_work(hidden):
        first = f'[[cases]]\nname = "first"\nhidden = {json.dumps(hidden)}\nargs = [true]\nexpect = false\n'
        course.bundle(META + first + '[[cases]]\nname = "second"\nargs = [false]\nexpect = false\n')
        students = course.grade("-j1").values()
        assert all(by_name(student)["first"]["status"] == "passed" for student in students)
        return {name for name, student in zip(CHANNELS, students, strict=True) if student["grade"] != 100}

    # The other two depend on the file system.
    assert channels_that_work(hidden=False) >= {"rewritten", "renamed", "removed", "inner folder"}
    assert channels_that_work(hidden=True) == set()


@pytest.mark.parametrize("path", ["out.txt", "reports/out.txt"])
@pytest.mark.parametrize(
    "expectation", ['expect_files = {{ "{}" = "42" }}', 'oracle = {{ reference = "key.py", files = ["{}"] }}']
)
def test_a_handed_in_output_neither_satisfies_nor_spoils_a_case(expectation, path, course):
    appends = f"""
        import os

        def f():
            os.makedirs("reports", exist_ok=True)
            open("{path}", "a").write(open("input.txt").read() if os.path.exists("input.txt") else "42")
    """
    course.bundle(f'{META}[[cases]]\nname = "a"\n{expectation.format(path)}\n', {"key.py": appends})
    for student, source in {"stub": "def f(): pass\n", "appends": appends, "own-input": appends}.items():
        course.submit(student, source)
        course.submit(student, "42", path)
    course.submit("own-input", "other files still arrive", "input.txt")
    assert {id: student["grade"] for id, student in course.grade().items()} == {
        "stub": 0,
        "appends": 100,
        "own-input": 0,
    }
