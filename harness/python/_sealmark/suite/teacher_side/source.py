"""Reads a test file and the teacher's modules that it imports, without running them."""

from __future__ import annotations

import ast
import functools
import os
import sys
from importlib.machinery import PathFinder
from types import CodeType

from ...judge.bundle import read_source

# The functions whose first argument is a module's name.
_IMPORT_FUNCTIONS = ("import_module", "__import__", "importorskip", "run_module")
# The path as it is before any test has added to it.
_LIBRARY_PATH = list(sys.path)


def is_installed(package: str) -> bool:
    return package in sys.stdlib_module_names or PathFinder.find_spec(package, _LIBRARY_PATH) is not None


class TeacherSource:
    """What the text of one of the teacher's files shows."""

    def __init__(self, path: str) -> None:
        self.path = path
        self.data = read_source(path)
        self.imports: list[str] = []
        """Absolute names, in the order of the text."""
        self.relative_imports: list[str] = []
        """What it imports from its own package."""
        self.identifiers: set[str] = set()
        """Every name that it uses, and every attribute, parameter and keyword."""
        self.test_names: list[str] = []
        """The names of its tests and their classes, in lower case."""
        tree = ast.parse(self.data, path)
        for node in sorted(ast.walk(tree), key=lambda node: getattr(node, "lineno", 0)):
            self._note(node)
        self.top_level_names = {name for statement in tree.body for name in _names_bound_by(statement)}
        # These are tests that pytest finds and unittest does not.
        self.has_plain_test_classes = any(map(_is_plain_test_class, tree.body))
        self.has_plain_tests = self.has_plain_test_classes or any(map(_is_test_function, tree.body))
        self.pytest_code: CodeType | None = None
        """Its code with pytest's assertions, once `pytest_runner` has compiled that."""

    @functools.cached_property
    def code(self) -> CodeType:
        return compile(self.data, self.path, "exec", dont_inherit=True)

    def _note(self, node: ast.AST) -> None:
        match node:
            case ast.Import():
                self.imports += [alias.name for alias in node.names]
            case ast.ImportFrom():
                self._note_import_from(node)
            case ast.Call(args=[ast.Constant(value=str(argument)), *_]):
                self._note_call(node.func, argument)
            case ast.Name():
                self.identifiers.add(node.id)
            case ast.Attribute():
                self.identifiers.add(node.attr)
            case ast.arg() | ast.keyword():
                self.identifiers.add(node.arg or "")
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef() if "test" in node.name.lower():
                self.test_names.append(node.name.lower())

    def _note_import_from(self, node: ast.ImportFrom) -> None:
        names = [alias.name for alias in node.names]
        if node.level:
            self.relative_imports += [node.module] if node.module else names
        elif node.module:
            self.imports.append(node.module)
            # This one is a module of its own, and slow enough to be worth loading before the fork.
            if node.module == "unittest" and "mock" in names:
                self.imports.append("unittest.mock")

    def _note_call(self, function: ast.expr, first_argument: str) -> None:
        """A call such as `importlib.import_module("lab")` is an import too."""
        name = getattr(function, "attr", None) or getattr(function, "id", None)
        if name in _IMPORT_FUNCTIONS and not first_argument.startswith("."):
            self.imports.append(first_argument)
        elif name == "run_path":
            self.imports.append(first_argument.removesuffix(".py").replace("/", "."))


@functools.cache
def read(path: str) -> TeacherSource:
    return TeacherSource(path)


def _is_test_function(statement: ast.stmt) -> bool:
    return isinstance(statement, (ast.FunctionDef, ast.AsyncFunctionDef)) and statement.name.startswith("test")


def _is_plain_test_class(statement: ast.stmt) -> bool:
    """Whether it is a class of tests that extends nothing, and so is no `TestCase`."""
    if not isinstance(statement, ast.ClassDef) or statement.bases or not statement.name.startswith("Test"):
        return False
    return any(isinstance(member, ast.FunctionDef) and member.name.startswith("test") for member in statement.body)


def _names_bound_by(statement: ast.stmt) -> list[str]:
    if isinstance(statement, (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)):
        return [statement.name]
    return [target.id for target in getattr(statement, "targets", ()) if isinstance(target, ast.Name)]


class TestFile:
    """A test file with its `conftest.py` files and the helper modules that they import."""

    def __init__(self, bundle: str, name: str) -> None:
        self.bundle = bundle
        self.name = name
        self.source = read(os.path.normpath(os.path.join(bundle, name)))
        self.folders = _folders_up_to(bundle, self.source.path)
        """From the file's own folder up to the bundle."""
        conftest_paths = [os.path.join(folder, "conftest.py") for folder in reversed(self.folders)]
        self.conftests = [read(path) for path in conftest_paths if os.path.isfile(path)]
        self.sources = [*self.conftests, self.source]
        """Those, and then the helpers."""
        self.imports: list[str] = []
        """The modules that are not the teacher's own: libraries, and the student's."""
        # The list grows during this loop, so that a helper's own imports are followed too.
        for source in self.sources:
            self._follow_imports(source)
        self.identifiers = {identifier for source in self.sources for identifier in source.identifiers}
        imports_pytest = any(name.partition(".")[0] == "pytest" for name in self.imports)
        is_for_pytest = imports_pytest or bool(self.conftests) or self.source.has_plain_tests
        self.uses_pytest = is_for_pytest and is_installed("pytest")

    def _follow_imports(self, source: TeacherSource) -> None:
        for name in source.relative_imports:
            self._add_helper(_find_module(name, [os.path.dirname(source.path)]))
        for name in source.imports:
            package, _, inner_name = name.partition(".")
            is_folder = any(os.path.exists(os.path.join(folder, *name.split("."))) for folder in self.folders)
            if package == os.path.basename(self.bundle) and not is_installed(package):
                self._add_helper(_find_module(inner_name, [self.bundle]))
            elif is_folder:
                self._add_helper(_find_module(f"{name}.__init__", self.folders))
            elif path := _find_module(name, self.folders):
                self._add_helper(path)
            elif name not in self.imports:
                self.imports.append(name)

    def _add_helper(self, path: str | None) -> None:
        if path is None:
            return
        try:
            helper = read(path)
        except (SyntaxError, ValueError):  # It may be a starter file, which is never run.
            return
        if helper not in self.sources:
            self.sources.append(helper)


def _folders_up_to(bundle: str, file: str) -> list[str]:
    folders = [os.path.dirname(file)]
    while folders[-1].startswith(bundle + "/"):
        folders.append(os.path.dirname(folders[-1]))
    return folders


def _find_module(name: str, folders: list[str]) -> str | None:
    """The module's file in the first of these folders that has one."""
    for folder in folders:
        path = os.path.join(folder, *name.split(".")) + ".py"
        if os.path.isfile(path):
            return path
    return None


@functools.cache
def test_file(bundle: str, name: str) -> TestFile:
    return TestFile(bundle, name)
