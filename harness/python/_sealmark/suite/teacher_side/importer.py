"""Answers a test's imports from the course's folder: the teacher's modules run here, and the student's never do.

What stands for the student's is up to a subclass: proxies while grading (`remote_importer`), and the solution or
placeholders while the tests are listed (`listing_importers`).
"""

from __future__ import annotations

import builtins
import sys
import unittest
from collections.abc import Iterable, Sequence
from importlib.machinery import ModuleSpec
from importlib.util import find_spec, module_from_spec
from posixpath import basename, dirname
from types import CodeType, ModuleType
from typing import Any

from ...judge.spec import Item
from ...wire.layout import BUILTINS
from . import file_hooks, repeatable, scripts, source
from .course import Course
from .module_search import FoundModule, ModuleSearch
from .places import is_file, join
from .source import TYPE_FUNCTION, TeacherSource
from .suite_file import SuiteFile

__builtins__ = BUILTINS

# A test runner looks in a test file for names like these, and acts on them. So `import *` must not bring a student's.
_RUNNER_PREFIXES = ("pytest", "setUp", "tearDown", "load_tests", "collect_ignore", "__", "_sealmark")
_RUNNER_FUNCTIONS = ("setup_module", "setup_function", "teardown_module", "teardown_function")
# These may be the assignment's own, as `setup_board` is. They are brought only if the tests mention them.
_AMBIGUOUS_PREFIXES = ("setup_", "teardown_")
_AMBIGUOUS_NAMES = ("setup", "teardown")
_real_import = BUILTINS["__import__"]


class StudentImporter:
    """The finder for the course's modules, the loader for the student's, and the test's `__import__`."""

    def __init__(self, file: SuiteFile, item: Item, course: Course) -> None:
        self.file = file
        self.item = item
        self.course = course
        self.search = ModuleSearch(file, course, self.has_students_file)
        self.paths: dict[str, str | None] = {}
        """By name, the file of each of the student's modules that has been found. A mere folder has none."""
        self._packages = {path.partition("/")[0].removesuffix(".py") for path in item["files"]}
        """The top-level names that are the student's, even where a library has one too."""
        self._shadowed_libraries: dict[str, ModuleType] = {}
        """The library modules that have such a name, and so are kept out of `sys.modules`."""
        self._library_being_imported: str | None = None
        self._bound_by_star: set[tuple[int, str]] = set()
        """The names that `import *` has bound, each with the `id` of its namespace."""
        self._teacher_loader = _TeacherLoader(self)

    def install(self) -> None:
        self._shadowed_libraries = {name: sys.modules.pop(name) for name in self._packages if name in sys.modules}
        sys.meta_path.insert(0, self)
        self.search.install()
        vars(builtins).update({"__import__": self._import, TYPE_FUNCTION: self.type_of})
        # Many test files end by running themselves.
        unittest.main = lambda *_, **__: None  # type: ignore[assignment]

    # For a subclass to fill in, along with a loader's `create_module`, `exec_module` and `get_code`.

    def has_students_file(self, relative: str) -> bool:
        return is_file(self.course.places.in_folder(relative))

    def star_names(self, module: ModuleType, namespace: dict[str, Any]) -> list[str]:
        """The names that a student's module offers to `import *`."""
        if public := getattr(module, "__all__", None):
            return list(public)
        return [name for name in vars(module) if not name.startswith("_")]

    def star_value(self, module: ModuleType, name: str) -> Any:
        return getattr(module, name)

    def is_students_object(self, value: object) -> bool:
        """Whether it came from a student's module. Such a thing is never collected as a test."""
        return self.is_students_module(str(getattr(value, "__module__", "")))

    def type_of(self, type_function: Any, value: object) -> Any:
        """What `type(value)` gives in the teacher's code."""
        return type_function(value)

    def on_library_import(self, name: str) -> None:
        """A test has imported this module, which is not the student's."""
        if name == "sqlite3":
            file_hooks.hook_sqlite(sys.modules[name])
        elif name.partition(".")[0] == "hypothesis":
            repeatable.derandomise_hypothesis()

    def on_teacher_import(self, module: ModuleType) -> None:
        """One of the teacher's own modules has run."""

    def need_one_process(self, why: str) -> None:
        """Ends the test, if the student's code is in another."""

    # Finding modules.

    def is_students_module(self, name: str) -> bool:
        """Whether it is one that has been found, or one that the student was to hand in."""
        stem = name.replace(".", "/")
        is_expected = any(f"/{stem}/" in f"/{path.removesuffix('.py')}/" for path in self.item["files"])
        return name in self.paths or name.rpartition(".")[0] in self.paths or is_expected

    def is_teachers_file(self, file: object) -> bool:
        """Whether code with this `__file__` is the course's own."""
        if type(file) is not str or not file.startswith("/"):
            return False
        relative = self.course.places.relative(file)
        if relative is None or self.course.students.has(relative):
            return False
        return is_file(self.course.places.in_bundle(relative))

    def find_spec(self, name: str, path: Sequence[str] | None = None, target: object = None) -> ModuleSpec | None:
        if name == self._library_being_imported:
            return None
        found = self.search.find(name, path)
        return None if found is None else self.spec_for(name, found)

    def spec_for(self, name: str, found: FoundModule) -> ModuleSpec:
        places = self.course.places
        loader: Any = self._teacher_loader
        if found.is_students:
            loader = self
            self.paths[name] = found.file
        spec = ModuleSpec(name, loader, origin=found.file and places.in_folder(found.file), loader_state=found)
        spec.has_location = found.file is not None
        if found.package is not None:
            spec.submodule_search_locations = [places.in_folder(found.package)]
        return spec

    # Running the teacher's own files.

    def import_file(self, file: TeacherSource, code: CodeType, name: str | None = None) -> ModuleType:
        """Imports the test file, or one of its `conftest.py` files, by running this code for it."""
        name = name or self._module_name(file.relative)
        module = module_from_spec(self.spec_for(name, FoundModule(file.relative, None, is_students=False)))
        sys.modules[name] = module
        self.run_in(module, code)
        if name != "__main__" and (setup := scripts.main_block_setup(file)):
            self.run_in(module, setup)
        return module

    def run_in(self, module: ModuleType, code: CodeType) -> None:
        # `exec` would otherwise pass on this module's private copy of the built-ins, which no patch reaches.
        vars(module)["__builtins__"] = vars(builtins)
        exec(code, vars(module))

    def _module_name(self, relative: str) -> str:
        """The file's name as a module, inside the packages that it lies in."""
        places = self.course.places
        name = basename(relative).removesuffix(".py")
        folder = dirname(relative)
        while is_file(places.in_bundle(join(folder, "__init__.py"))):
            if not folder:
                return f"{places.own_name}.{name}"
            name = f"{basename(folder)}.{name}"
            folder = dirname(folder)
        return name

    # The `import` statement.

    def _import(self, name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0) -> Any:
        file = globals.get("__file__") if type(globals) is dict else None
        is_namesake = not level and name.partition(".")[0] in self._packages
        if is_namesake and name.partition(".")[0] in sys.stdlib_module_names and self._is_library_file(file):
            return self._import_shadowed_library(name, fromlist)
        module = _real_import(name, globals, locals, fromlist, level)
        if self._is_library_file(file):
            return module
        if fromlist and "*" in fromlist and module.__name__ in self.paths:
            is_by_test = file is None or self.is_teachers_file(file)
            return self._select_for_star(module, globals or {}) if is_by_test else module
        if not level and name not in self.paths:
            self.on_library_import(name)
            for inner in fromlist or ():
                if f"{name}.{inner}" in sys.modules:
                    self.on_library_import(f"{name}.{inner}")
        return module

    def _is_library_file(self, file: object) -> bool:
        if type(file) is not str or not file.startswith("/"):
            return False
        return "/site-packages/" in file or not file.startswith(self.course.places)

    def _import_shadowed_library(self, name: str, fromlist: Any) -> Any:
        """A library that imports `queue` must get the real one, even if the student's file is queue.py."""
        package = name.partition(".")[0]
        students = sys.modules.pop(package, None)
        self._packages.remove(package)
        self._library_being_imported = package
        try:
            if package in self._shadowed_libraries:
                sys.modules[package] = self._shadowed_libraries[package]
            return _real_import(name, None, None, fromlist)
        finally:
            self._library_being_imported = None
            self._packages.add(package)
            if package in sys.modules:
                self._shadowed_libraries[package] = sys.modules.pop(package)
            if students is not None:
                sys.modules[package] = students

    def _select_for_star(self, module: ModuleType, namespace: dict[str, Any]) -> ModuleType:
        """A module that holds only those of the student's names that `import *` may bind in this namespace."""
        allowed = self.admit_names(self.star_names(module, namespace), namespace)
        selection = ModuleType(module.__name__)
        vars(selection).update({each: self.star_value(module, each) for each in allowed}, __all__=allowed)
        return selection

    def admit_names(self, names: Iterable[str], namespace: dict[str, Any]) -> list[str]:
        """Those of the student's names that may be bound here. None may replace what the test judges with."""
        allowed = [name for name in names if self._may_bind(name, namespace)]
        self._bound_by_star.update((id(namespace), name) for name in allowed)
        return allowed

    def _may_bind(self, name: str, namespace: dict[str, Any]) -> bool:
        is_mentioned = name in self.file.words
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
        places = self.course.places
        if solution := self.item.get("solution"):
            return name in source.read(places, solution).top_level_names
        samples = [self.item["sample_folder"] + path for path in self.item["files"] if "sample_folder" in self.item]
        if any(name in _top_level_names(self.course, sample) for sample in samples):
            return True
        # With no solution to say so, a built-in's name is the assignment's if a test is named after it.
        prefixes = (f"test_{name.lower()}_", f"test{name.lower()}_")
        return name in BUILTINS and any(f"{test}_".startswith(prefixes) for test in self.file.source.test_names)


class _TeacherLoader:
    """Loads the teacher's own modules from the bundle, under their paths in the unit's folder."""

    def __init__(self, importer: StudentImporter) -> None:
        self._importer = importer

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        assert module.__spec__
        found: FoundModule = module.__spec__.loader_state
        if found.file is not None:
            self._importer.run_in(module, source.read(self._importer.course.places, found.file).code)
        self._importer.on_teacher_import(module)

    def get_code(self, name: str) -> CodeType:
        """For `runpy.run_module`."""
        spec = find_spec(name)
        assert spec
        return source.read(self._importer.course.places, spec.loader_state.file).code


def _top_level_names(course: Course, relative: str) -> set[str]:
    try:
        return source.read(course.places, relative).top_level_names
    except (OSError, SyntaxError, ValueError):  # A starter need not even compile.
        return set()
