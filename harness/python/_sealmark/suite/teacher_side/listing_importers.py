"""What stands for the student's modules while the tests are listed: the teacher's solution, or else placeholders.

No submission takes part in listing, so that no student can change which tests there are.
"""

from __future__ import annotations

import os
from importlib.machinery import ModuleSpec
from types import CodeType, FunctionType, ModuleType
from typing import Any, NoReturn

from ...judge.bundle import Bundle, compile_file
from ...judge.spec import Item
from ...rpc.special_methods import FORWARDED
from ...wire.layout import BUILTINS
from .importer import StudentImporter
from .source import TestFile

# Python and pytest look for attributes that start so, and must not take a placeholder for a mark or a fixture.
_PROBED_PREFIXES = ("__", "_pytest", "pytestmark", "_fixture")


class NeedsSolution(BaseException):
    """Which tests there are may depend on a value from the student's code. No `except Exception` can hide this."""


class _Placeholder:
    """Stands for any value of the student's. Nearly whatever is done with it gives a placeholder."""

    def __init__(self, name: str) -> None:
        self.__name__ = name

    def __getattr__(self, name: str) -> _Placeholder:
        if name.startswith(_PROBED_PREFIXES):
            raise AttributeError(name)
        return _Placeholder(name)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        # As a decorator, it must not hide a test.
        if len(args) == 1 and isinstance(args[0], (FunctionType, type)):
            return args[0]
        return self

    def __mro_entries__(self, bases: object) -> tuple[()]:
        """As a base in a class statement, it is left out."""
        return ()

    def __repr__(self) -> str:
        return self.__name__

    def __format__(self, spec: str) -> str:
        return self.__name__

    def __bool__(self) -> bool:
        return True

    def __float__(self) -> float:
        return 1.0

    def __iter__(self) -> NoReturn:
        """A loop or a count could make any number of tests."""
        raise NeedsSolution(self.__name__)

    __len__ = __index__ = __int__ = __iter__


def _give_placeholder_its_operators() -> None:
    # These must return a real value, or would make it a descriptor, an endless iterator or an awaitable.
    left_out = (
        "str bytes hash eq ne get set delete fspath complex length_hint missing next await aiter anext aenter aexit"
    )
    for name in FORWARDED - set(vars(_Placeholder)) - {f"__{word}__" for word in left_out.split()}:
        setattr(_Placeholder, name, lambda self, *_: self)


_give_placeholder_its_operators()


class PlaceholderImporter(StudentImporter):
    """Each of the student's modules has every name, and each is a placeholder."""

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__getattr__"] = _Placeholder(module.__name__).__getattr__
        module.__file__ = os.devnull

    def get_code(self, name: str) -> CodeType:
        return compile("", name, "exec")

    def star_names(self, module: ModuleType) -> list[str]:
        return sorted(name for name in self.file.identifiers if name not in BUILTINS and not name.startswith("_"))

    def is_students_object(self, value: object) -> bool:
        return type(value) is _Placeholder


class SolutionImporter(StudentImporter):
    """The solution is the teacher's own code, so it is simply imported."""

    def __init__(self, file: TestFile, item: Item, bundle: Bundle) -> None:
        super().__init__(file, item)
        self._bundle = bundle
        self._solution = os.path.join(file.bundle, item["solution"])
        self._solution_folder, solution_name = os.path.split(self._solution)
        self._stands_for = solution_name if solution_name in item["files"] else item["files"][0]
        """Which of the student's files the solution is. Its other files lie beside it, under their own names."""
        file.folders = [*file.folders, self._solution_folder]

    def _file_for(self, name: str) -> str | None:
        """The solution's file for a module, or None for a package without one."""
        path = self.paths.get(name)
        if path == self._stands_for:
            return self._solution
        if path:
            return os.path.join(self._solution_folder, path)
        if self.is_package(name):
            return None
        # A module inside the student's package that the spec does not list.
        file = os.path.join(self._solution_folder, *name.split(".")) + ".py"
        if not os.path.isfile(file):
            raise ModuleNotFoundError(f"No module named {name!r}", name=name)
        return file

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        module.__file__ = self._file_for(module.__name__)
        vars(module).update(self._bundle.variables)
        if "prelude" in self.item:
            exec(self._bundle.compile(self.item["prelude"]), vars(module))
        try:
            exec(self.get_code(module.__name__), vars(module))
        except (EOFError, SystemExit):  # A student's top-level `input()` or `exit()` is stepped over too.
            if self.item.get("strict_load"):
                raise

    def get_code(self, name: str) -> CodeType:
        file = self._file_for(name)
        return compile_file(file, file) if file else compile("", name, "exec")

    def star_names(self, module: ModuleType) -> list[str]:
        if public := getattr(module, "__all__", None):
            return list(public)
        return [name for name in vars(module) if not name.startswith("_")]

    def is_students_object(self, value: object) -> bool:
        return self.is_students_module(str(getattr(value, "__module__", "")))
