"""What stands for the student's modules where no submission takes part: the teacher's solution, or else placeholders.

The tests are listed so, and a skip is checked so. No student can then change which tests there are, or which count.
"""

from __future__ import annotations

import os
import sys
from importlib.machinery import ModuleSpec
from types import CodeType, FunctionType, ModuleType
from typing import Any, NoReturn

from ...judge.bundle import Bundle
from ...rpc.special_methods import FORWARDED
from ...wire.layout import BUILTINS
from .course import Course
from .importer import StudentImporter
from .places import is_inside
from .suite_file import SuiteFile

__builtins__ = BUILTINS

# Python and pytest look for attributes that start so, and must not take a placeholder for a mark or a fixture.
_PROBED_PREFIXES = ("__", "_pytest", "pytestmark", "_fixture")


class NeedsSolution(BaseException):
    """Which tests there are may depend on a value from the student's code. No `except Exception` can hide this."""


class _Placeholder:
    """Stands for any value of the student's. Nearly whatever is done with it gives a placeholder."""

    def __init__(self, name: str, is_result: bool = False) -> None:
        self._placeholder_name = name
        # pytest names a test after its parameter's `__name__`, which a class or a function has, and no instance.
        if not is_result:
            self.__name__ = name

    def __getattr__(self, name: str) -> Any:
        # The test itself may know that a result is a function.
        if name == "__name__" and not sys._getframe(1).f_globals.get("__name__", "").startswith("_pytest."):
            return self._placeholder_name
        if name.startswith(_PROBED_PREFIXES):
            raise AttributeError(name)
        return _Placeholder(name)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        # As a decorator, it must not hide a test.
        if len(args) == 1 and isinstance(args[0], (FunctionType, type)):
            return args[0]
        return _Placeholder(self._placeholder_name, is_result=True)

    def __mro_entries__(self, bases: object) -> tuple[()]:
        """As a base in a class statement, it is left out."""
        return ()

    def __repr__(self) -> str:
        return self._placeholder_name

    def __format__(self, spec: str) -> str:
        return self._placeholder_name

    def __bool__(self) -> bool:
        return True

    def __float__(self) -> float:
        return 1.0

    def __iter__(self) -> NoReturn:
        """A loop or a count could make any number of tests."""
        raise NeedsSolution(self._placeholder_name)

    __len__ = __index__ = __int__ = __iter__


def _give_placeholder_its_operators() -> None:
    # These must return a real value, or would make it a descriptor, an endless iterator or an awaitable.
    left_out = (
        "str bytes hash eq ne get set delete fspath complex length_hint missing next await aiter anext aenter aexit"
    )
    for name in FORWARDED - set(vars(_Placeholder)) - {f"__{word}__" for word in left_out.split()}:
        setattr(_Placeholder, name, lambda self, *_: self)


_give_placeholder_its_operators()


def answer_every_question(answer: bool) -> None:
    """Makes each placeholder true or false, and each comparison with one too."""
    for name in ("__bool__", "__eq__", "__ne__", "__contains__"):
        setattr(_Placeholder, name, lambda *_: answer)


class PlaceholderImporter(StudentImporter):
    """Each of the student's modules has every name, and each is a placeholder."""

    def install(self) -> None:
        super().install()
        # A test file may read the student's at its top level.
        for path in map(self.course.places.in_folder, self.item["files"]):
            os.makedirs(os.path.dirname(path), exist_ok=True)
            os.close(os.open(path, os.O_WRONLY | os.O_CREAT))

    def has_students_file(self, relative: str) -> bool:
        """Whatever else lies in one of the student's packages is taken for a package, so that it has every module."""
        students = self.course.students
        if relative in students.files or relative in students.others:
            return True
        stem = relative.removesuffix("/__init__.py")
        if stem == relative or f"{stem}.py" in (*students.files, *students.others):
            return False
        return students.has(relative) or students.has_any_inside(stem) or self._is_imported_from_package(stem)

    def _is_imported_from_package(self, stem: str) -> bool:
        """As `shop/money` is by `import shop.money.till`, where the student's file is `shop/main.py`."""
        for name in self.file.imports:
            package = name.partition(".")[0]
            for path in self.course.students.files:
                root, found, _ = f"/{path}".partition(f"/{package}/")
                if (
                    found
                    and is_inside(f"{root}/{name.replace('.', '/')}", f"/{stem}")
                    and is_inside(f"/{stem}", f"{root}/{package}")
                ):
                    return True
        return False

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__getattr__"] = _Placeholder(module.__name__).__getattr__

    def get_code(self, name: str) -> CodeType:
        return compile("", name, "exec")

    def star_names(self, module: ModuleType, namespace: dict[str, Any]) -> list[str]:
        return sorted(name for name in self.file.identifiers if name not in BUILTINS and not name.startswith("_"))

    def is_students_object(self, value: object) -> bool:
        return type(value) is _Placeholder


class SolutionImporter(StudentImporter):
    """The host has put the solution in the unit's folder. It is the teacher's own code, so it is simply imported."""

    def __init__(self, file: SuiteFile, course: Course, bundle: Bundle) -> None:
        super().__init__(file, bundle.item, course)
        self._bundle = bundle
        self.search.finds_every_file = True

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        vars(module).update(self._bundle.variables)
        if "prelude" in self.item:
            self.run_in(module, self._bundle.compile(self.item["prelude"]))
        try:
            self.run_in(module, self.get_code(module.__name__))
        except (EOFError, SystemExit):  # A student's top-level `input()` or `exit()` is stepped over too.
            if self.item.get("strict_load"):
                raise

    def get_code(self, name: str) -> CodeType:
        path = self.paths[name]
        if path is None:
            return compile("", name, "exec")
        with open(self.course.places.in_folder(path), "rb") as file:
            return compile(file.read().decode(), path, "exec", dont_inherit=True)
