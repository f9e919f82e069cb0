"""While grading, a test's `import lab` loads the file on the student side, and gives the test a proxy for it."""

from __future__ import annotations

import os
import sys
from importlib.machinery import ModuleSpec
from types import CodeType, ModuleType
from typing import Any, NamedTuple

from ...judge import answers
from ...judge.failure import Failure
from ...judge.scenario import Scenario
from ...protocol import NEVER_PRELOADED
from ...rpc.proxies import is_proxy
from ...rpc.special_methods import mro_of
from ...wire.layout import BUILTINS
from .connection import TeacherConnection
from .importer import StudentImporter
from .remote_code import CodeRedirector, code_that_runs_remotely
from .source import TestFile

__builtins__ = BUILTINS

# With one of these, a test can use a name that it never spells out.
_DYNAMIC_LOOKUPS = ("globals", "vars", "eval", "dir", "getattr", "locals")


class _Imported(NamedTuple):
    """The student side's answer to an import."""

    module: ModuleType
    file: object
    """The module's `__file__` there. It is used only to tell whether there is one."""
    stepped_over: list[answers.SteppedOver]


_IMPORTED_SHAPE = (object, object, answers.STEPPED_OVER_SHAPE)


class FailedImport(NamedTuple):
    path: str
    error: BaseException


class RemoteImporter(StudentImporter):
    def __init__(self, file: TestFile, scenario: Scenario, connection: TeacherConnection) -> None:
        super().__init__(file, scenario.item)
        self._host = scenario.host
        self._connection = connection
        self._redirector = CodeRedirector(file, list(self.paths.values()), scenario.subject["sources"], connection)
        self._ever_created: set[str] = set()
        self._just_created: set[str] = set()
        """The modules for which the import system's call of `exec_module` is still to come."""
        self.failed: FailedImport | None = None
        """The last of the student's files that could not be imported."""
        self.used_star = False
        """Whether the test has used `import *`, after which a `NameError` may be for what the student left out."""

    def install(self) -> None:
        super().install()
        self._redirector.install()

    def is_students_object(self, value: object) -> bool:
        return is_proxy(value)

    def on_library_import(self, name: str) -> None:
        self._connection.state.watch_library(name)
        self._redirector.hook_library(name)

    # `from lab import *`

    def star_names(self, module: ModuleType) -> list[str]:
        self.used_star = True
        names = str(self._connection.request("star_names", module)).split()
        if not self.file.identifiers.isdisjoint(_DYNAMIC_LOOKUPS):
            return names
        # Each name costs a request, so those that the tests never mention are left out.
        return [name for name in names if name in self.file.identifiers]

    def star_value(self, module: ModuleType, name: str) -> Any:
        value = getattr(module, name)
        claims_to_be_library = name in sys.stdlib_module_names and is_proxy(value) and isinstance(value, ModuleType)
        if claims_to_be_library and not self.is_students_module(name) and name not in NEVER_PRELOADED:
            # A test that leans on the student's `import math` gets a `math` that it can trust.
            return __import__(name)
        return value

    # The loader.

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        path = self.paths.get(spec.name)
        imported = self._import_remotely(spec.name, path)
        answers.note_stepped_over(self._host, imported.stepped_over)
        # The import system's own attributes are kept on the proxy, so that the student cannot steer later imports.
        local = object.__getattribute__(imported.module, "__dict__")
        local.update(__name__=spec.name, __spec__=spec, __loader__=self, __package__=spec.parent)
        if path or imported.file:
            relative = path or spec.name.replace(".", "/") + ".py"
            local["__file__"] = os.path.join(self._connection.folder, relative)
        if spec.submodule_search_locations is not None:
            local["__path__"] = []
        self._ever_created.add(spec.name)
        self._just_created.add(spec.name)
        return imported.module

    def _import_remotely(self, name: str, path: str | None) -> _Imported:
        connection = self._connection
        connection.state.patches.note_mock_modules()
        # Loading a file has a budget of its own, and takes nothing from the test's.
        self._host.loading(path or name)
        try:
            answer = connection.request("import", name, path, name in self._ever_created)
        except BaseException as error:
            # `from package import name` tries `name` as a module too, and it is no failure that there is none.
            if path or not isinstance(error, ModuleNotFoundError):
                self.failed = FailedImport(path or name, error)
            raise
        finally:
            self._host.loaded()
        if not answers.has_shape(answer, _IMPORTED_SHAPE) or ModuleType not in mro_of(type(answer[0])):
            connection.end(Failure("cannot_cross", "student_load", f"{path or name} did not give a module"))
        return _Imported(*answer)

    def exec_module(self, module: ModuleType) -> None:
        """`create_module` has already run the file. Any later call comes from `importlib.reload`."""
        name = module.__name__
        if name in self._just_created:
            self._just_created.remove(name)
        elif name in self.paths:
            self._connection.request("reload", module, self.paths[name])

    def get_code(self, name: str) -> CodeType:
        """For `runpy.run_module`."""
        return code_that_runs_remotely(self.paths[name])
