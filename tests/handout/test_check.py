"""check.pyz, in a Python that has only what Windows has."""

import pytest
from support import write

SPEC = """
    [meta]
    name = "lab"
    file = "lab.py"
    timeout = 0.3
    [[cases]]
    name = "spins"
    function = "spin"
    expect = 1
    [[cases]]
    name = "spins in C"
    function = "spin_in_c"
    expect = 1
    [[cases]]
    name = "long input"
    function = "count"
    stdin = "LONG"
    expect = 5000
    [[cases]]
    name = "secret"
    function = "count"
    expect = 0
    hidden = true
""".replace("LONG", "x" * 5000)


@pytest.mark.parametrize("code", ["import resource", "import os; os.fork", "import signal; signal.alarm"])
def test_these_tests_take_away_what_windows_lacks(handout, code):
    assert "Error" in handout.python("-c", code).stderr
    assert handout.python("-I", "-c", code).returncode == 0


def test_an_endless_loop_is_ended_and_right_work_passes(handout, tmp_path):
    write(tmp_path, {"tests/lab.toml": SPEC})
    handout.make(tmp_path / "tests")
    assert "spin, spin_in_c, count" in (handout.folder / "lab.py").read_text()
    loops = """
        import itertools
        def spin():
            while True:
                try:
                    pass
                except BaseException:
                    pass
        def spin_in_c():
            return sum(itertools.count())
        def count():
            open("litter.txt", "w").close()
            print("\\x1b[2J<b>")
            return len(input()) - 1
    """
    write(handout.folder, {"lab.py": loops, "random.py": "raise SystemExit"})

    done = handout.check("--summary", tmp_path / "summary.md")

    assert done.returncode == 1
    assert done.stdout.count("Your code took too long") == 2
    assert ", in spin\n" in done.stdout
    assert "Got: 4999" in done.stdout
    assert "Printed: \\x1b[2J<b>" in done.stdout
    assert "Printed: \\x1b[2J&lt;b&gt;" in (tmp_path / "summary.md").read_text()
    assert done.stdout.endswith("passed 0 of 3 tests. 1 hidden test will also count when your work is graded.\n")
    assert not (handout.folder / "litter.txt").exists()

    write(handout.folder, {"lab.py": "spin = spin_in_c = lambda: 1\ndef count():\n    return len(input())\n"})
    assert handout.check().returncode == 0
    (handout.folder / "lab.py").unlink()
    assert handout.check().stdout.count("there is no lab.py") == 1


def test_a_test_that_never_ends_costs_only_itself(handout, tmp_path):
    tests = """
        import unittest, lab
        def test_spin():
            assert lab.spin() == 1
        def test_missing():
            assert lab.missing() == 1
        def test_one():
            assert lab.one() == 1
        @unittest.skip("next week")
        def test_for_nobody():
            assert lab.one() == 2
        @unittest.skipUnless(hasattr(lab, "bonus"), "no bonus")
        def test_bonus():
            assert lab.bonus()
    """
    write(tmp_path, {"tests/test_lab.py": tests, "ada/lab.py": "one = lambda: 1\ndef spin():\n    while 1: pass\n"})
    handout.make(tmp_path / "tests", "--timeout", "0.3")
    causes = handout.causes("--folder", tmp_path / "ada")
    # As in real grading, doing less does not pass more.
    assert (causes.pop("test_for_nobody"), causes.pop("test_bonus")) == ("skipped", "wrong")
    assert causes == {"test_spin": "timeout", "test_missing": "no_target", "test_one": None}
