"""Runs real test suites in plain pytest and in sealmark, and compares them test by test.

Each suite meets its own module, and a copy with bugs put in. Six suites come from the running interpreter's `test`
package, and pip fetches two. The exit status is 1 if under 97% agree, or if a test that fails in pytest passes here.
"""

import argparse
import ast
import importlib.util
import json
import re
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree


class Release(NamedTuple):
    version: str
    # The module's file in the source package.
    module_path: str


class Suite(NamedTuple):
    """The source of a module, and of its tests."""

    module: str
    tests: str


class Outcome(NamedTuple):
    """What sealmark made of one test."""

    status: str
    message: str


class Comparison(NamedTuple):
    """One test of one submission. Each status is `passed`, `failed`, `skipped` or `unlisted`."""

    test: str
    in_pytest: str
    in_sealmark: str
    message: str

    def agrees(self) -> bool:
        return self.in_pytest == self.in_sealmark


ROOT = Path(__file__).resolve().parent.parent
CPYTHON = ("textwrap", "colorsys", "graphlib", "shlex", "fnmatch", "fractions")
PYPI = {"inflection": Release("0.5.1", "inflection/__init__.py"), "semver": Release("2.13.0", "semver.py")}
# These test how their own objects compare with plain numbers, strings and tuples.
NEED_TRUST_EQ = ("fractions", "semver")
LEAST_AGREEMENT = 0.97
# One operator in this many is changed.
BUG_SPACING = 9
MAX_DISAGREEMENTS_SHOWN = 20
ARITHMETIC_BUGS: dict[type[ast.operator], ast.operator] = {ast.Add: ast.Sub(), ast.Mult: ast.Add()}
COMPARISON_BUGS: dict[type[ast.cmpop], ast.cmpop] = {ast.Lt: ast.LtE(), ast.Gt: ast.GtE(), ast.Eq: ast.NotEq()}


def installed_source(module: str) -> str:
    spec = importlib.util.find_spec(module)
    if spec is None or spec.origin is None:
        sys.exit(f"this interpreter has no {module}: use one that has CPython's `test` package")
    return Path(spec.origin).read_text()


def from_cpython(name: str) -> Suite:
    return Suite(module=installed_source(name), tests=installed_source(f"test.test_{name}"))


def from_pypi(name: str, folder: Path) -> Suite:
    version, module_path = PYPI[name]
    download = ["download", "--quiet", "--no-deps", "--no-binary", name, "--dest", str(folder), f"{name}=={version}"]
    subprocess.run([sys.executable, "-m", "pip", *download], check=True)
    with tarfile.open(folder / f"{name}-{version}.tar.gz") as archive:
        module = archived_text(archive, f"{name}-{version}/{module_path}")
        tests = archived_text(archive, f"{name}-{version}/test_{name}.py")
    return Suite(module, tests)


def archived_text(archive: tarfile.TarFile, path: str) -> str:
    file = archive.extractfile(path)
    if file is None:
        sys.exit(f"{path} is not a file")
    return file.read().decode()


def with_renamed_import(tests: str, name: str) -> str:
    """The test file, importing `my_NAME`, so that it gets the submission and not the installed module."""
    tests = re.sub(rf"^import {name}$", f"import my_{name} as {name}", tests, flags=re.MULTILINE)
    return re.sub(rf"^from {name} import", f"from my_{name} import", tests, flags=re.MULTILINE)


def returns_to_spoil(tree: ast.Module) -> list[ast.Return]:
    """The `return` statements in which a bug makes tests fail, and does not stop the whole suite."""
    returns = []
    for function in ast.walk(tree):
        if not isinstance(function, ast.FunctionDef):
            continue
        # A test may loop on a predicate, and a module's private functions may run as it is imported.
        is_predicate = function.name.startswith("is_")
        is_private_to_module = function in tree.body and function.name.startswith("_")
        if not is_predicate and not is_private_to_module:
            returns += [node for node in ast.walk(function) if isinstance(node, ast.Return)]
    return returns


def with_bugs(source: str) -> str:
    """Changes some of the operators in `return` statements. Where there are none, the last one returns nothing."""
    tree = ast.parse(source)
    returns = returns_to_spoil(tree)
    operations: list[ast.BinOp | ast.Compare] = []
    for statement in returns:
        for node in ast.walk(statement):
            if isinstance(node, ast.BinOp) and type(node.op) in ARITHMETIC_BUGS:
                operations.append(node)
            if isinstance(node, ast.Compare) and type(node.ops[0]) in COMPARISON_BUGS:
                operations.append(node)
    for operation in operations[::BUG_SPACING]:
        if isinstance(operation, ast.Compare):
            operation.ops[0] = COMPARISON_BUGS[type(operation.ops[0])]
        else:
            operation.op = ARITHMETIC_BUGS[type(operation.op)]
    if not operations:
        returns[-1].value = None
    return ast.unparse(tree)


def write_class(folder: Path, name: str, suite: Suite, trust_eq: bool) -> None:
    """A bundle with the suite, and two students: `right` hands in the module, and `buggy` a spoilt copy."""
    spec = f'[meta]\nname = "{name}"\nfile = "my_{name}.py"\nsuite = ["test_{name}.py"]\nsolution = "key/solution.py"\n'
    if trust_eq:
        spec += "trust_eq = true\n"
    files = {
        "tests/spec.toml": spec,
        f"tests/test_{name}.py": with_renamed_import(suite.tests, name),
        "tests/key/solution.py": suite.module,
        f"class/right/my_{name}.py": suite.module,
        f"class/buggy/my_{name}.py": with_bugs(suite.module),
    }
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)


def run_pytest(folder: Path, name: str, student: str) -> dict[str, str]:
    """Each test's status, by the name that sealmark gives the test."""
    report = folder / f"{student}.xml"
    command = [sys.executable, "-B", "-m", "pytest", "-pno:cacheprovider", "--tb=no", f"--junitxml={report}"]
    subprocess.run([*command, folder / f"tests/test_{name}.py"], cwd=folder / "class" / student, capture_output=True)
    statuses = {}
    for case in ElementTree.parse(report).iter("testcase"):
        # Such as `tests.test_shlex.ShlexTest`, where only what follows the module is wanted.
        _, _, after_module = case.attrib["classname"].partition(f"test_{name}")
        classes = after_module.split(".")[1:]
        test = "::".join([*classes, case.attrib["name"]])
        tags = {child.tag for child in case}
        if "failure" in tags or "error" in tags:
            statuses[test] = "failed"
        elif "skipped" in tags:
            statuses[test] = "skipped"
        else:
            statuses[test] = "passed"
    return statuses


def run_sealmark(folder: Path, sealmark: Path) -> dict[str, dict[str, Outcome]]:
    """Each test's outcome, by student and then by test."""
    command = [str(sealmark), "grade", "class", "-t", "tests", "--python", sys.executable, "--json"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if not done.stdout:
        sys.exit(done.stderr)
    by_student = {}
    for student in json.loads(done.stdout)["students"]:
        outcomes = {}
        for case in student["cases"]:
            status = case["status"] if case["status"] in ("passed", "skipped") else "failed"
            message = "" if case["message"] is None else case["message"]
            outcomes[case["name"]] = Outcome(status, message)
        by_student[student["id"]] = outcomes
    return by_student


def compare(name: str, folder: Path, sealmark: Path, trust_eq: bool) -> list[Comparison]:
    suite = from_pypi(name, folder) if name in PYPI else from_cpython(name)
    write_class(folder, name, suite, trust_eq)
    comparisons = []
    for student, in_sealmark in run_sealmark(folder, sealmark).items():
        in_pytest = run_pytest(folder, name, student)
        for test in in_pytest | in_sealmark:
            status, message = in_sealmark.get(test, Outcome("unlisted", ""))
            comparisons.append(Comparison(f"{student}: {test}", in_pytest.get(test, "unlisted"), status, message))
    return comparisons


def print_suite(name: str, comparisons: list[Comparison]) -> None:
    disagreements = [one for one in comparisons if not one.agrees()]
    agreeing = len(comparisons) - len(disagreements)
    failing = sum(one.in_pytest == "failed" for one in comparisons)
    print(f"{name}: {agreeing} of {len(comparisons)} agree ({failing} fail in pytest)", flush=True)
    for one in disagreements[:MAX_DISAGREEMENTS_SHOWN]:
        print(f"  {one.test}: {one.in_pytest} in pytest, {one.in_sealmark} in sealmark: {one.message[:160]!r}")


def main() -> int:
    all_suites = [*CPYTHON, *PYPI]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "suites", nargs="*", default=all_suites, metavar="SUITE", help=f"any of {', '.join(all_suites)}"
    )
    parser.add_argument("--sealmark", type=Path, default=ROOT / "target/debug/sealmark")
    parser.add_argument("--no-trust", action="store_true", help="leave trust_eq off for every suite")
    options = parser.parse_args()

    comparisons = []
    for name in options.suites:
        trust_eq = name in NEED_TRUST_EQ and not options.no_trust
        with tempfile.TemporaryDirectory() as folder:
            of_suite = compare(name, Path(folder), options.sealmark.resolve(), trust_eq)
        print_suite(name, of_suite)
        comparisons += of_suite

    total = len(comparisons)
    agreeing = sum(one.agrees() for one in comparisons)
    false_passes = sum(one.in_pytest == "failed" and one.in_sealmark == "passed" for one in comparisons)
    print(f"{agreeing} of {total} agree ({agreeing / total:.1%}); {false_passes} fail in pytest and pass in sealmark")
    if false_passes > 0 or agreeing < LEAST_AGREEMENT * total:
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
