"""Runs a test file's top level, with the student's modules supplied by someone else."""

from __future__ import annotations

import builtins
import os
import sys
import unittest
from collections.abc import Callable, Iterable, Sequence
from importlib.machinery import ModuleSpec
from types import CodeType, ModuleType
from typing import Any

from ...judge.bundle import module_name
from ...wire.layout import BUILTINS
from . import source
from .source import Source, TestFile

__builtins__ = BUILTINS

# What a test runner looks for in a test file.
_HOOKS = ("pytest", "setup_", "teardown_", "setUp", "tearDown", "load_tests", "collect_ignore", "__")
_PATH_HOOKS = ("setup", "teardown")
_import = BUILTINS["__import__"]


def modules_of(files: Iterable[str]) -> dict[str, str]:
    """The student's files by the names that import them."""
    return {path.removesuffix(".py").removesuffix("/__init__").replace("/", "."): path for path in files}


class StudentModules:
    """The finder and loader for the student's modules. A subclass says what stands for them."""

    def __init__(self, file: TestFile, item: dict[str, Any]) -> None:
        self.file = file
        self.item = item
        self.paths = modules_of(item["files"])
        self.packages = {name.partition(".")[0] for name in self.paths}
        self.from_star: set[tuple[int, str]] = set()
        """The names that `import *` has bound, each with the `id` of its namespace."""

    def install(self) -> None:
        self.namesakes = {name: sys.modules.pop(name) for name in self.packages if name in sys.modules}
        sys.meta_path.insert(0, self)
        sys.path += self.file.folders
        builtins.__import__ = self.import_for_test
        # Many files end by running themselves.
        unittest.main = lambda *_, **__: None  # type: ignore[assignment]

    def is_students(self, name: str) -> bool:
        return name.partition(".")[0] in self.packages

    def is_package(self, name: str) -> bool:
        return any(other.startswith(name + ".") for other in self.paths) or self.paths.get(name, "").endswith("__.py")

    def find_spec(self, name: str, path: Sequence[str] | None = None, target: object = None) -> ModuleSpec | None:
        if self.is_students(name):
            return ModuleSpec(name, self, is_package=self.is_package(name))  # type: ignore[arg-type]
        if name == os.path.basename(self.file.bundle) and not source.is_installed(name):
            spec = ModuleSpec(name, None, is_package=True)
            spec.submodule_search_locations = [self.file.bundle]
            return spec
        return None

    def exported(self, module: ModuleType) -> list[str]:
        raise NotImplementedError

    def is_theirs(self, value: object) -> bool:
        raise NotImplementedError

    def imported(self, name: str) -> None:
        """A test has imported this library."""

    def starred(self, module: ModuleType, name: str) -> Any:
        return getattr(module, name)

    def import_for_test(
        self, name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
    ) -> Any:
        if level or not self.is_students(name):
            module = _import(name, globals, locals, fromlist, level)
            if not level and globals and str(globals.get("__file__")).startswith(self.file.bundle):
                self.imported(name)
                for inner in fromlist or ():
                    if f"{name}.{inner}" in sys.modules:
                        self.imported(f"{name}.{inner}")
            return module
        if globals and name.partition(".")[0] in sys.stdlib_module_names and "__file__" in globals:
            if not str(globals["__file__"]).startswith(self.file.bundle):
                return self.library_namesake(name, fromlist)
        if not fromlist or "*" not in fromlist:
            return _import(name, globals, locals, fromlist, level)
        _import(name)
        module, chosen = sys.modules[name], ModuleType(name)
        names = [key for key in self.exported(module) if self.may_star(key, globals or {})]
        self.from_star.update((id(globals), key) for key in names)
        vars(chosen).update({key: self.starred(module, key) for key in names}, __all__=names)
        return chosen

    def library_namesake(self, name: str, fromlist: Any) -> Any:
        """A library that imports `queue` must get the real one, even if the student's file is queue.py."""
        package = name.partition(".")[0]
        theirs = sys.modules.pop(package, None)
        self.packages.remove(package)
        try:
            if package in self.namesakes:
                sys.modules[package] = self.namesakes[package]
            return _import(name, None, None, fromlist)
        finally:
            self.packages.add(package)
            if package in sys.modules:
                self.namesakes[package] = sys.modules.pop(package)
            if theirs is not None:
                sys.modules[package] = theirs

    def may_star(self, name: str, namespace: dict[str, Any]) -> bool:
        """Whether `import *` may bind this name. It must not let a student replace what the test judges with."""
        if name.startswith(_HOOKS) and not (name in self.file.words and name.startswith(("setup_", "teardown_"))):
            return False
        if name in ("setup_module", "setup_function", "teardown_module", "teardown_function"):
            return False
        if name not in BUILTINS and (namespace.get(name) is None or (id(namespace), name) in self.from_star):
            return name not in _PATH_HOOKS or name in self.file.words
        if solution := self.item.get("solution"):
            return name in source.read(os.path.join(self.file.bundle, solution)).top_level
        # With no solution to say so, a built-in's name is the assignment's if a test is named after it.
        named = (f"test_{name.lower()}_", f"test{name.lower()}_")
        return name in BUILTINS and any(f"{title}_".startswith(named) for title in self.file.source.titles)


def run_file(file: TestFile, text: Source, compiled: Callable[[Source], CodeType]) -> ModuleType:
    """Imports the test file, or one of its `conftest.py` files."""
    name, folder = module_name(text.path), os.path.dirname(text.path)
    while os.path.isfile(os.path.join(folder, "__init__.py")) and (folder + "/").startswith(file.bundle + "/"):
        folder, package = os.path.split(folder)
        name = f"{package}.{name}"
    module = sys.modules[name] = ModuleType(name)
    module.__file__, module.__package__ = text.path, name.rpartition(".")[0]
    # `exec` would otherwise pass on this module's private copy of the built-ins, which no patch reaches.
    vars(module)["__builtins__"] = vars(builtins)
    exec(compiled(text), vars(module))
    return module
