"""Reads a test file and the teacher's modules that it imports, without running them."""

from __future__ import annotations

import ast
import functools
import os
import sys
from collections.abc import Iterator
from importlib.machinery import PathFinder
from types import CodeType

from ...judge.bundle import read_source

_IMPORTERS = ("import_module", "__import__", "importorskip", "run_module")
_LIBRARY_PATH = list(sys.path)


class Source:
    """One of the teacher's files."""

    def __init__(self, path: str) -> None:
        self.path = path
        self.data = read_source(path)
        tree = ast.parse(self.data, path)
        self.imports: list[str] = []
        """Absolute names, in the order of the text."""
        self.siblings: list[str] = []
        """What it imports from its own package."""
        self.words: set[str] = set()
        """Every name that it uses, and every attribute and parameter."""
        self.titles: list[str] = []
        """The names of its tests and their classes, in lower case."""
        for node in sorted(ast.walk(tree), key=lambda node: getattr(node, "lineno", 0)):
            self._note(node)
        bare = list(filter(_is_bare_test, tree.body))
        self.bare_tests = bool(bare)
        self.bare_classes = any(isinstance(node, ast.ClassDef) for node in bare)
        self.top_level = {name for node in tree.body for name in _bound_by(node)}
        self.rewritten: CodeType | None = None

    def _note(self, node: ast.AST) -> None:
        if isinstance(node, ast.Import):
            self.imports += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            inner = [f"{node.module}.{alias.name}" if node.module else alias.name for alias in node.names]
            if node.level:
                self.siblings += [node.module] if node.module else inner
            elif node.module:
                self.imports += [node.module, *(name for name in inner if name == "unittest.mock")]
        elif isinstance(node, ast.Call) and node.args and isinstance(first := node.args[0], ast.Constant):
            called = getattr(node.func, "attr", None) or getattr(node.func, "id", None)
            if called in _IMPORTERS and isinstance(first.value, str) and not first.value.startswith("."):
                self.imports.append(first.value)
            elif called == "run_path" and isinstance(first.value, str):
                self.imports.append(first.value.removesuffix(".py").replace("/", "."))
        elif isinstance(node, ast.Name):
            self.words.add(node.id)
        elif isinstance(node, (ast.Attribute, ast.arg, ast.keyword)):
            self.words.add(node.attr if isinstance(node, ast.Attribute) else node.arg or "")
        elif isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)) and "test" in node.name.lower():
            self.titles.append(node.name.lower())

    @functools.cached_property
    def code(self) -> CodeType:
        return compile(self.data, self.path, "exec", dont_inherit=True)


@functools.cache
def read(path: str) -> Source:
    return Source(path)


def _is_bare_test(node: ast.stmt) -> bool:
    """Whether it is a test that only pytest would find."""
    if isinstance(node, ast.ClassDef):
        methods = [member.name for member in node.body if isinstance(member, ast.FunctionDef)]
        return node.name.startswith("Test") and not node.bases and any(name.startswith("test") for name in methods)
    return isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef)) and node.name.startswith("test")


def _bound_by(node: ast.stmt) -> list[str]:
    if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)):
        return [node.name]
    return [target.id for target in getattr(node, "targets", ()) if isinstance(target, ast.Name)]


def is_installed(package: str) -> bool:
    return package in sys.stdlib_module_names or PathFinder.find_spec(package, _LIBRARY_PATH) is not None


class TestFile:
    """A test file with its `conftest.py` files and the helper modules that they import."""

    def __init__(self, bundle: str, name: str) -> None:
        self.bundle = bundle
        self.name = name
        self.source = read(os.path.normpath(os.path.join(bundle, name)))
        self.folders = list(self._folders())
        """From the file's own folder up to the bundle."""
        conftests = (os.path.join(folder, "conftest.py") for folder in reversed(self.folders))
        self.conftests = [read(path) for path in conftests if os.path.isfile(path)]
        self.sources = [*self.conftests, self.source]
        self.imports: dict[str, None] = {}
        """The modules that are not the teacher's own."""
        for source in self.sources:
            self._follow(source)
        self.words = set().union(*(source.words for source in self.sources))
        self.imports_pytest = any(name.partition(".")[0] == "pytest" for name in self.imports)
        wanted = self.imports_pytest or self.conftests or self.source.bare_tests
        self.uses_pytest = bool(wanted) and is_installed("pytest")

    def _folders(self) -> Iterator[str]:
        folder = os.path.dirname(self.source.path)
        yield folder
        while folder.startswith(self.bundle + "/"):
            folder = os.path.dirname(folder)
            yield folder

    def _follow(self, source: Source) -> None:
        found = [self._helper(name, [os.path.dirname(source.path)]) for name in source.siblings]
        for name in source.imports:
            package, _, rest = name.partition(".")
            if package == os.path.basename(self.bundle) and not is_installed(package):
                found.append(self._helper(rest, [self.bundle]))
            elif any(os.path.exists(os.path.join(folder, *name.split("."))) for folder in self.folders):
                found.append(self._helper(f"{name}.__init__", self.folders))
            elif helper := self._helper(name, self.folders):
                found.append(helper)
            else:
                self.imports[name] = None
        for path in filter(None, found):
            try:
                if read(path) not in self.sources:
                    self.sources.append(read(path))
            except (SyntaxError, ValueError):  # It may be a starter file, which is never run.
                continue

    def _helper(self, name: str, folders: list[str]) -> str | None:
        paths = (os.path.join(folder, *name.split(".")) + ".py" for folder in folders)
        return next(filter(os.path.isfile, paths), None)


@functools.cache
def test_file(bundle: str, name: str) -> TestFile:
    return TestFile(bundle, name)
