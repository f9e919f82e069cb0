"""A mistake in a bundle is refused before anyone runs, with its file, its line and the fix."""

import pytest
from support import PYTHON, Course, run

META = 'meta = { name = "NAME", file = "lab.py", function = "f", imports = ["helpers.py"] }'
FILES = {
    "helpers.py": """
        from pathlib import Path

        PATHS = {"inner": [Path(__file__).parent / "helpers.py"]}

        def is_even(result, expected):
            return result % 2 == 0

        def greedy(result, expected, nowhere):
            return True
    """,
    "broken.py": "x = 1\nraise RuntimeError('no database')\n",
    "reference.py": "def f(n):\n    return 1 / n\n",
    "json.py": "",
    "my-nodes.py": "",
    "lab.py": "",
}

# The keys of one case, and what the message must say.
IN_A_CASE = {
    "misspelt": ("expct = 1", "unknown key `expct`", "did you mean `expect`"),
    "guessed": ("expect_stdout = ''", "did you mean `expected_stdout`"),
    "misplaced": ("expect = 1, data_files = []", "put it under [meta]"),
    "type": ("args = 3, expect = 1", "`args` must be a list"),
    "nothing": ("args = [1]", "nothing to judge"),
    "two-targets": ("call = 'f()', script = true, expected_stdout = ''", "both `call` and `script`"),
    "error-and-value": ("expect = 1, expect_error = 'ValueError'", "keep `expect_error`"),
    "script-value": ("script = true, expect = 1", "use `expected_stdout`"),
    "rhai-check": ("check = { rhai = 'reslt > 2' }", "not valid Rhai: Undefined variable: reslt"),
    "rhai-oracle": ("args = [1], oracle = { rhai = 'args[0] / 0' }", "Division by zero"),
    "builtin": ("expect = 1, check = 'aprox'", 'did you mean "approx"'),
    "no-expected": ("check = 'approx'", "add `expect`"),
    "checker": ("check = { function = 'is_evn' }", "did you mean `is_even`"),
    "checker-parameter": ("check = { function = 'greedy' }", "`nowhere`"),
    "checker-script": ("check = { python = 'absent.py' }", "absent.py", "missing"),
    "regex": ("check = { regex = '(' }", "regular expression"),
    "name": ("args = ['$nobody'], expect = 1", "`$nobody`", "$$nobody"),
    "name-in-expect-args": ("args = [1], expect_args = ['$nobody']", "`$nobody`"),
    "price": ("args = ['$5'], expect = 1", '"$$5"'),
    "object": ("method = 'm', object = 'acct', expect = 1", 'unknown object "acct"'),
    "call": ("call = 'f(', expect = 1", "not a Python expression"),
    "expression": ("expect_expr = 'undefined + 1'", "`undefined`"),
    "reference": ("args = [0], oracle = { reference = 'reference.py' }", "ZeroDivisionError"),
    "no-raise": ("args = [1], oracle = { reference = 'reference.py', raises = 'KeyError' }", "does not raise KeyError"),
    "path-stdin": ("stdin = 'BUNDLE/helpers.py', expect = 1", "data_files"),
    "answered-twice": ("expect = 1, oracle = { reference = 'reference.py' }", "keep one"),
    "path-argument": ("args = [[{ at = 'BUNDLE/helpers.py' }]], expect = 1", "data_files"),
    "path-constant": ("args = ['$PATHS'], expect = 1", "data_files"),
    "escape": ("expect_files = { '../out.txt' = '' }", "inside the unit's working folder"),
    "both-limits": ("expect = 1, memory_mb = 16, space = 'O(1)'", "both `memory_mb` and `space`"),
    "low-limit": ("expect = 1, memory_mb = 15", "16 to 65536"),
    "space": ("expect = 1, space = 'linear'", '"O(n)"'),
    "timeout": ("expect = 1, timeout = 0", "above 0"),
    "weight": ("expect = 1, weight = nan", "`weight` must be"),
    "rule": ("expect = 1, parametrize = { args = { n = 'int(5, 1)' } }", "lower bound"),
    "sample": ("expect = 1, parametrize = { args = { n = 'bool()' }, samples = [[1, 2]] }", "[n]"),
    "draws": ("expect = 1, parametrize = { args = { n = 'str(0, 99999999999)' } }", "lower `count`"),
}
IN_META = {
    "language": ("language = 'java'", '"python"'),
    "data": ("data_files = ['Helpers.py']", "missing", 'did you mean "helpers.py"'),
    "data-outside": ("data_files = ['../submissions']", "inside the tests folder"),
    "data-empty": ("data_files = ['empty']", "put one in it"),
    "data-clash": ("data_files = ['lab.py']", "replace the student's own"),
    "shared-name": ("shared = ['my-nodes.py']", "cannot be imported"),
    "shared-clash": ("shared = ['lab.py']", "same name"),
    "shared-standard": ("shared = ['json.py']", "standard module"),
    "module-name": ("allowed_imports = ['numpy>=2']", "not a module name"),
    "not-installed": ("allowed_imports = ['no_such_package']", "not installed"),
}
STEP = "{ name = 's', expect = 1 }"
CASE = "{ name = 'a', expect = 1 }"
AT_THE_TOP = {
    "syntax": ("cases = [{ name = 'a', expect = True }]", "not valid TOML", "lower case"),
    "section": (f"case = [{CASE}]", "did you mean `cases`"),
    "same-name": (f"cases = [{CASE}, {CASE}]", "already used"),
    "step-limit": ("scenarios = [{ name = 'a', steps = [{ name = 's', expect = 1, space = 'O(1)' }] }]", "scenario"),
    "no-steps": ("scenarios = [{ name = 'a' }]", "no steps"),
    "teacher-setup": (f"scenarios = [{{ name = 'a', setup = [{{ teacher = 'nope' }}], steps = [{STEP}] }}]", "`nope`"),
    "construct": ("rules = { forbid = ['whlie'] }", 'did you mean "while"'),
    "shell": ("lint = { command = 'ruff check {file} | head' }", "not run by a shell"),
}
SPECS = {
    **{name: (f"{META}\ncases = [{{ name = 'a', {keys} }}]", says) for name, (keys, *says) in IN_A_CASE.items()},
    **{name: (f"{META}\n{line}", says) for name, (line, *says) in AT_THE_TOP.items()},
    **{
        name: (f"cases = [{CASE}]\nmeta = {{ name = 'NAME', file = 'lab.py', function = 'f', {keys} }}", says)
        for name, (keys, *says) in IN_META.items()
    },
}


@pytest.fixture(scope="module")
def refusal(tmp_path_factory):
    """The lines of one run over a bundle with every mistake in it."""
    course = Course(tmp_path_factory.mktemp("mistakes"))
    for name, (text, _) in SPECS.items():
        course.bundle(files={f"{name}.toml": text.replace("NAME", name).replace("BUNDLE", str(course.tests))})
    course.bundle(f"{META.replace('helpers', 'broken')}\ncases = [{CASE}]", FILES)
    course.submit("ada", "def f():\n    return 1\n")
    (course.tests / "empty").mkdir()
    done = course.run("--json", status=2)
    assert done.stdout == ""
    assert not (course.results / "grades.csv").exists()
    return done.stderr.splitlines()


@pytest.mark.parametrize("name", SPECS)
def test_each_mistake_is_reported_once_in_the_same_run(name, refusal):
    (line,) = [line for line in refusal if line.startswith(f"{name}.toml:")]
    assert all(words in line for words in SPECS[name][1]), line
    # Only Python finds these, and it is not told the lines of [meta].
    if name not in ("shared-standard", "not-installed"):
        assert line.startswith(f"{name}.toml:2: ")


def test_a_module_that_does_not_import_is_reported_at_its_own_line(refusal):
    assert any(line.startswith("broken.py:2: ") and "no database" in line for line in refusal)


def check(course, status):
    return run("sealmark", "check", "-t", course.tests, "--python", PYTHON, status=status).stderr


def test_lines_are_those_of_the_key_in_a_file_saved_on_windows(course):
    spec = "[meta]\nname = 'a'\nfile = 'lab.py'\nfunction = 'f'\n\n[[cases]]\nname = 'é'\n\nexpected = 1\n"
    course.bundle(spec.replace("\n", "\r\n").encode("utf-16"))
    assert "spec.toml:9: unknown key `expected`" in check(course, 2)
    course.bundle(spec.replace("expected", "expect"))
    check(course, 0)


def test_a_path_into_the_bundle_in_vars_is_refused(course):
    spec = f"{META}\ncases = [{CASE}]\n[vars]\nPLACES = [{{ at = 'WHERE' }}]"
    course.bundle(spec.replace("WHERE", f"{course.tests}/helpers.py"), {"helpers.py": ""})
    assert "data_files" in check(course, 2)
    course.bundle(spec.replace("WHERE", "helpers.py"))
    check(course, 0)


def test_one_spec_has_its_mistakes_of_every_stage_reported_together(course):
    stages = ("misspelt", "name", "reference")
    cases = "".join(f"{{ name = '{name}', {IN_A_CASE[name][0]} }},\n" for name in stages)
    course.bundle(f"{META}\ncases = [\n{cases}]", FILES)
    assert [line.split(":")[1] for line in check(course, 2).splitlines()[:-1]] == ["3", "4", "5"]


def test_a_file_that_is_passed_but_not_staged_gets_a_warning(course):
    spec = f"{META}\ncases = [{{ name = 'a', args = ['poem.txt'], expect = 1 }}]"
    course.bundle(spec, {"helpers.py": "", "poem.txt": ""})
    assert "only if `data_files` lists it" in check(course, 0)
    course.bundle(spec.replace("imports", "data_files = ['poem.txt'], imports"))
    assert "data_files" not in check(course, 0)


def test_a_reference_that_only_ever_returns_none_gets_a_warning(course):
    spec = f"{META}\ncases = [{{ name = 'a', args = [[2, 1]], oracle = {{ reference = 'helpers.py' }} }}]"
    course.bundle(spec, {"helpers.py": "def f(values):\n    values.sort()\n"})
    assert "returns None in every case" in check(course, 0)
    course.bundle(spec.replace("oracle", "expect_args = [[1, 2]], oracle"))
    assert "None" not in check(course, 0)


def test_a_test_file_that_no_spec_asks_for_gets_a_warning(course):
    course.bundle(
        f"{META}\ncases = [{CASE}]", {"helpers.py": "", "test_more.py": "from lab import f\ndef test_f(): f()"}
    )
    assert "test_more.py is not run" in check(course, 0)
    course.bundle(files={"more.toml": "[meta]\nsuite = true\nfile = 'lab.py'"})
    assert "is not run" not in check(course, 0)


def test_two_specs_cannot_share_a_name(course):
    spec = f"{META}\ncases = [{CASE}]"
    course.bundle(spec, {"other.toml": spec, "helpers.py": ""})
    assert 'spec.toml: the item name "NAME" is already used by other.toml' in check(course, 2)


def test_a_folder_without_tests_is_refused(course):
    assert "cannot read the tests" in check(course, 2)
    course.bundle(files={"notes.txt": ""})
    assert "has no specs" in check(course, 2)
