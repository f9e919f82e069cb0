"""Runs a test file's top level, and answers its imports of the student's modules.

The student's files are never run in this process. What stands for them is up to a subclass: proxies while grading
(`remote_importer`), and the solution or placeholders while the tests are listed (`listing_importers`).
"""

from __future__ import annotations

import builtins
import os
import sys
import unittest
from collections.abc import Iterable, Sequence
from importlib.machinery import ModuleSpec
from types import CodeType, ModuleType
from typing import Any

from ...judge.bundle import module_name
from ...judge.spec import Item
from ...wire.layout import BUILTINS
from . import source
from .source import TeacherSource, TestFile

__builtins__ = BUILTINS

# A test runner looks in a test file for names like these, and acts on them. So `import *` must not bring a student's.
_RUNNER_PREFIXES = ("pytest", "setUp", "tearDown", "load_tests", "collect_ignore", "__")
_RUNNER_FUNCTIONS = ("setup_module", "setup_function", "teardown_module", "teardown_function")
# These may be the assignment's own, as `setup_board` is. They are brought only if the tests mention them.
_AMBIGUOUS_PREFIXES = ("setup_", "teardown_")
_AMBIGUOUS_NAMES = ("setup", "teardown")
_real_import = BUILTINS["__import__"]


def paths_by_module(files: Iterable[str]) -> dict[str, str]:
    """The student's files, by the names that import them."""
    return {path.removesuffix(".py").removesuffix("/__init__").replace("/", "."): path for path in files}


class StudentImporter:
    """The finder and loader for the student's modules, and the test's `__import__`."""

    def __init__(self, file: TestFile, item: Item) -> None:
        self.file = file
        self.item = item
        self.paths = paths_by_module(item["files"])
        self._packages = {name.partition(".")[0] for name in self.paths}
        self._shadowed_libraries: dict[str, ModuleType] = {}
        """The library modules that have the name of one of the student's, and so are kept out of `sys.modules`."""
        self._bound_by_star: set[tuple[int, str]] = set()
        """The names that `import *` has bound, each with the `id` of its namespace."""

    def install(self) -> None:
        self._shadowed_libraries = {name: sys.modules.pop(name) for name in self._packages if name in sys.modules}
        sys.meta_path.insert(0, self)
        sys.path += self.file.folders
        builtins.__import__ = self._import
        # Many test files end by running themselves.
        unittest.main = lambda *_, **__: None  # type: ignore[assignment]

    # For a subclass to fill in, along with a loader's `create_module`, `exec_module` and `get_code`.

    def star_names(self, module: ModuleType) -> list[str]:
        """The names that a student's module offers to `import *`."""
        raise NotImplementedError

    def star_value(self, module: ModuleType, name: str) -> Any:
        return getattr(module, name)

    def is_students_object(self, value: object) -> bool:
        """Whether it came from a student's module. Such a thing is never collected as a test."""
        raise NotImplementedError

    def on_library_import(self, name: str) -> None:
        """A test has imported this module, which is not the student's."""

    # Finding modules.

    def is_students_module(self, name: str) -> bool:
        return name.partition(".")[0] in self._packages

    def is_package(self, name: str) -> bool:
        has_modules_inside = any(other.startswith(name + ".") for other in self.paths)
        return has_modules_inside or self.paths.get(name, "").endswith("__.py")

    def find_spec(self, name: str, path: Sequence[str] | None = None, target: object = None) -> ModuleSpec | None:
        if self.is_students_module(name):
            return ModuleSpec(name, self, is_package=self.is_package(name))  # type: ignore[arg-type]
        # The tests folder itself may be imported as a package, as in `from tests import helpers`.
        if name == os.path.basename(self.file.bundle) and not source.is_installed(name):
            spec = ModuleSpec(name, None, is_package=True)
            spec.submodule_search_locations = [self.file.bundle]
            return spec
        return None

    # The `import` statement.

    def _import(self, name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0) -> Any:
        if level:
            return _real_import(name, globals, locals, fromlist, level)
        if not self.is_students_module(name):
            module = _real_import(name, globals, locals, fromlist, level)
            if globals and self._is_in_bundle(globals.get("__file__")):
                self._note_library_import(name, fromlist or ())
            return module
        by_library = globals and "__file__" in globals and not self._is_in_bundle(globals["__file__"])
        if by_library and name.partition(".")[0] in sys.stdlib_module_names:
            return self._import_shadowed_library(name, fromlist)
        if fromlist and "*" in fromlist:
            return self._import_star(name, globals)
        return _real_import(name, globals, locals, fromlist, level)

    def _is_in_bundle(self, file: object) -> bool:
        return str(file).startswith(self.file.bundle)

    def _note_library_import(self, name: str, fromlist: Iterable[str]) -> None:
        self.on_library_import(name)
        for inner in fromlist:
            if f"{name}.{inner}" in sys.modules:
                self.on_library_import(f"{name}.{inner}")

    def _import_shadowed_library(self, name: str, fromlist: Any) -> Any:
        """A library that imports `queue` must get the real one, even if the student's file is queue.py."""
        package = name.partition(".")[0]
        students = sys.modules.pop(package, None)
        self._packages.remove(package)
        try:
            if package in self._shadowed_libraries:
                sys.modules[package] = self._shadowed_libraries[package]
            return _real_import(name, None, None, fromlist)
        finally:
            self._packages.add(package)
            if package in sys.modules:
                self._shadowed_libraries[package] = sys.modules.pop(package)
            if students is not None:
                sys.modules[package] = students

    def _import_star(self, name: str, namespace: dict[str, Any] | None) -> ModuleType:
        """A module that holds only those of the student's names that `import *` may bind in this namespace."""
        _real_import(name)
        module = sys.modules[name]
        allowed = [each for each in self.star_names(module) if self._may_bind(each, namespace or {})]
        self._bound_by_star.update((id(namespace), each) for each in allowed)
        selection = ModuleType(name)
        vars(selection).update({each: self.star_value(module, each) for each in allowed}, __all__=allowed)
        return selection

    def _may_bind(self, name: str, namespace: dict[str, Any]) -> bool:
        """Whether `import *` may bind this name. It must not let a student replace what the test judges with."""
        is_mentioned = name in self.file.identifiers
        if name.startswith(_RUNNER_PREFIXES) or name in _RUNNER_FUNCTIONS:
            return False
        if name.startswith(_AMBIGUOUS_PREFIXES) and not is_mentioned:
            return False
        is_the_tests_own = namespace.get(name) is not None and (id(namespace), name) not in self._bound_by_star
        if name in BUILTINS or is_the_tests_own:
            return self._is_asked_for(name)
        return name not in _AMBIGUOUS_NAMES or is_mentioned

    def _is_asked_for(self, name: str) -> bool:
        """Whether the assignment has students define this name, although it hides a built-in or one of the test's."""
        if solution := self.item.get("solution"):
            return name in source.read(os.path.join(self.file.bundle, solution)).top_level_names
        # With no solution to say so, a built-in's name is the assignment's if a test is named after it.
        prefixes = (f"test_{name.lower()}_", f"test{name.lower()}_")
        return name in BUILTINS and any(f"{test}_".startswith(prefixes) for test in self.file.source.test_names)


def import_teacher_source(file: TestFile, teacher_source: TeacherSource, code: CodeType) -> ModuleType:
    """Imports the test file, or one of its `conftest.py` files, by running this code for it."""
    name = _qualified_module_name(teacher_source.path, file.bundle)
    module = ModuleType(name)
    module.__file__ = teacher_source.path
    module.__package__ = name.rpartition(".")[0]
    # `exec` would otherwise pass on this module's private copy of the built-ins, which no patch reaches.
    vars(module)["__builtins__"] = vars(builtins)
    sys.modules[name] = module
    exec(code, vars(module))
    return module


def _qualified_module_name(path: str, bundle: str) -> str:
    """The file's name as a module, inside the packages that it lies in."""
    name = module_name(path)
    folder = os.path.dirname(path)
    while os.path.isfile(os.path.join(folder, "__init__.py")) and (folder + "/").startswith(bundle + "/"):
        folder, package = os.path.split(folder)
        name = f"{package}.{name}"
    return name
