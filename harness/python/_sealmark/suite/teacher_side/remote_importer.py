"""While grading, a test's `import lab` loads the file on the student side, and gives the test a proxy for it."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.machinery import ModuleSpec, SourceFileLoader
from types import CodeType, ModuleType
from typing import Any, NamedTuple

from ...judge import answers
from ...judge.failure import Failure
from ...judge.scenario import Scenario
from ...protocol import NEVER_PRELOADED
from ...rpc.names import Name
from ...rpc.proxies import ancestry_of, is_proxy, is_proxy_class
from ...rpc.special_methods import mro_of
from ...wire.layout import BUILTINS
from . import source
from .connection import TeacherConnection
from .importer import StudentImporter
from .library_hooks import LibraryHooks
from .module_search import FoundModule
from .processes import Processes
from .remote_code import CodeRedirector
from .suite_file import SuiteFile, is_installed

__builtins__ = BUILTINS

# With one of these, a test can use a name that it never spells out.
_DYNAMIC_LOOKUPS = ("globals", "vars", "eval", "dir", "getattr", "locals")
_real_get_code = SourceFileLoader.get_code
_real_exec_module = SourceFileLoader.exec_module


class FailedImport(NamedTuple):
    path: str
    error: BaseException


class RemoteImporter(StudentImporter):
    def __init__(self, file: SuiteFile, scenario: Scenario, connection: TeacherConnection) -> None:
        super().__init__(file, scenario.item, connection.course)
        self._host = scenario.host
        self._connection = connection
        self._redirector = CodeRedirector(self, connection)
        self._library_hooks = LibraryHooks(connection, self.course.sources, Processes(self._host, connection))
        self._ever_created: set[str] = set()
        self._just_created: set[str] = set()
        """The modules for which the import system's call of `exec_module` is still to come."""
        self._used_star = False
        self.failed: FailedImport | None = None
        """The last of the student's files that could not be imported."""

    def install(self) -> None:
        super().install()
        self._redirector.install()
        self._library_hooks.install()
        self._hook_file_loaders()

    def has_bound_students_names(self) -> bool:
        """Whether a `NameError` in the test may be for something that the student left out."""
        return self._used_star or self._redirector.has_bound_names

    def is_students_object(self, value: object) -> bool:
        return is_proxy(value)

    def type_of(self, type_function: Any, value: object) -> Any:
        """For a proxy of a library's object, such as a generator, it is the library's own class."""
        cls = type_function(value)
        if type_function is type and is_proxy_class(cls):
            return as_library_class(cls)
        if type_function is type and is_proxy_class(value):
            return value.__class__
        return cls

    def on_library_import(self, name: str) -> None:
        super().on_library_import(name)
        self._connection.state.watch_library(name)
        self._library_hooks.on_import(name)

    def on_teacher_import(self, module: ModuleType) -> None:
        """A module that was handed out is imported on the student side too, so that its objects cross as copies."""
        name = module.__name__
        if any(f"{name}.".startswith(f"{given}.") for given in self.item.get("given_modules", ())):
            with self.loading(name):
                is_shared = self._connection.request("share", name)
            if is_shared is True:
                self._connection.share(module)

    def need_one_process(self, why: str) -> None:
        self._connection.need_one_process(why)

    # `from lab import *`

    def star_names(self, module: ModuleType, namespace: dict[str, Any]) -> list[str]:
        self._used_star = True
        names = str(self._connection.request("star_names", module)).split()
        is_test_module = self.is_teachers_file(namespace.get("__file__"))
        if not is_test_module or not self.file.identifiers.isdisjoint(_DYNAMIC_LOOKUPS):
            return names
        # Each name costs a request, so those that the tests never mention are left out.
        return [name for name in names if name in self.file.words]

    def star_value(self, module: ModuleType, name: str) -> Any:
        value = getattr(module, name)
        if is_proxy(value) and isinstance(value, ModuleType) and self._may_import_for_star(name):
            # A test that leans on the student's `import math` gets a `math` that it can trust.
            library = __import__(name)
            self.on_library_import(name)
            return library
        return value

    def _may_import_for_star(self, name: str) -> bool:
        """The student chooses the name, so a library outside the standard one must be one that the tests spell out."""
        if self.is_students_module(name) or name in NEVER_PRELOADED:
            return False
        is_wanted = name in self.file.identifiers and self._connection.is_library(name) and is_installed(name)
        return is_wanted or name in sys.stdlib_module_names

    # The loader.

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        found: FoundModule = spec.loader_state
        path = found.file or found.package or ""
        with self.loading(path):
            answer = self._connection.request("import", spec.name, path, spec.name in self._ever_created)
        self._ever_created.add(spec.name)
        self._just_created.add(spec.name)
        return self._adopt(answer, spec, path)

    def new_main_module(self, path: str) -> ModuleType:
        """An empty module for a notebook's cells to run in. It is `__main__` on both sides, as in Jupyter."""
        self.paths["__main__"] = path
        answer = self._connection.request("new_module", "__main__", path)
        sys.modules["__main__"] = self._adopt(answer, ModuleSpec("__main__", None), path)
        return sys.modules["__main__"]

    @contextmanager
    def loading(self, path: str) -> Iterator[None]:
        """Loading a file has a budget of its own, and takes nothing from the test's."""
        self._connection.state.patches.note_mock_modules()
        self._host.loading(path)
        try:
            yield
        except BaseException as error:
            self.failed = FailedImport(path, error)
            raise
        finally:
            self._host.loaded()

    def _adopt(self, answer: Any, spec: ModuleSpec, path: str) -> ModuleType:
        """Takes the student side's answer: a module, and the statements that were stepped over."""
        is_well_formed = answers.has_shape(answer, (object, answers.STEPPED_OVER_SHAPE))
        if not is_well_formed or ModuleType not in mro_of(type(answer[0])):
            self._connection.end(Failure("cannot_cross", "student_load", f"{path} did not give a module"))
        module: ModuleType = answer[0]
        answers.note_stepped_over(self._host, answer[1])
        # The import system's own attributes are kept on the proxy, so that the student cannot steer later imports.
        local = object.__getattribute__(module, "__dict__")
        local.update(__name__=spec.name, __spec__=spec, __loader__=spec.loader, __package__=spec.parent)
        if spec.origin:
            local["__file__"] = spec.origin
        if spec.submodule_search_locations is not None:
            local["__path__"] = spec.submodule_search_locations
        return module

    def exec_module(self, module: ModuleType) -> None:
        """`create_module` has already run the file. Any later call comes from `importlib.reload`."""
        name = module.__name__
        if name in self._just_created:
            self._just_created.remove(name)
        elif path := self.paths.get(name):
            self._connection.request("reload", module, path)

    def get_code(self, name: str) -> CodeType:
        """For `runpy.run_module`."""
        return self._redirector.code_for_file(self.paths[name] or name)

    # A loader that a test makes for a file's path, as with `importlib.util.spec_from_file_location`.

    def _hook_file_loaders(self) -> None:
        hooks = {"create_module": self._create_for, "exec_module": self._exec_for, "get_code": self._code_for}
        for name, hook in hooks.items():
            setattr(SourceFileLoader, name, lambda loader, argument, hook=hook: hook(loader, argument))

    def _students_path(self, loader: SourceFileLoader) -> str | None:
        places = self.course.places
        relative = places.relative(str(loader.path))
        return None if relative is None or self.is_teachers_file(places.in_folder(relative)) else relative

    def _create_for(self, loader: SourceFileLoader, spec: ModuleSpec) -> ModuleType | None:
        path = self._students_path(loader)
        if path is None:
            return None
        self.paths[spec.name] = path
        return self._adopt(self._connection.request("new_module", spec.name, path), spec, path)

    def _exec_for(self, loader: SourceFileLoader, module: ModuleType) -> None:
        path = self._students_path(loader) if is_proxy(module) else None
        if path is None or module.__spec__ is None:
            _real_exec_module(loader, module)
        elif module.__name__ == "__main__":
            self._connection.request("reload", module, path)
        else:
            with self.loading(path):
                answer = self._connection.request("load_into", module, path)
            self._adopt(answer, module.__spec__, path)

    def _code_for(self, loader: SourceFileLoader, name: str) -> CodeType | None:
        relative = self.course.places.relative(str(loader.path))
        if relative is None:
            return _real_get_code(loader, name)
        if path := self._students_path(loader):
            return self._redirector.code_for_file(path)
        return source.read(self.course.places, relative).code


def as_library_class(cls: type) -> type:
    """This side's own class, if the proxy class stands for a library's. Otherwise the proxy class."""
    ancestry = ancestry_of(cls)
    for known in (ancestry.passes_for, *ancestry.bases[:1]):
        if known and not is_proxy_class(known) and Name.of_class(known) == Name.of_class(cls):
            return known
    return cls
