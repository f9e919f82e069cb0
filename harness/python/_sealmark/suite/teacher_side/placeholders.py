"""What stands for the student's modules while the tests are listed: the teacher's solution, or placeholders."""

from __future__ import annotations

import os
from importlib.machinery import ModuleSpec
from types import FunctionType, ModuleType
from typing import Any, NoReturn

from ...judge.bundle import Bundle, compile_file
from ...rpc.mirrors import PROTOCOLS
from ...wire.layout import BUILTINS
from .loading import StudentModules
from .source import TestFile


class NeedsSolution(BaseException):
    """Which tests there are may depend on a value from the student's code."""


class _Placeholder:
    """Whatever is done with it gives another."""

    def __init__(self, name: str) -> None:
        self.__name__ = name

    def __getattr__(self, name: str) -> _Placeholder:
        if name.startswith(("__", "_pytest", "pytestmark", "_fixture")):
            raise AttributeError(name)
        return _Placeholder(name)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        # As a decorator, it must not hide a test.
        return args[0] if len(args) == 1 and isinstance(args[0], (FunctionType, type)) else self

    def __mro_entries__(self, bases: object) -> tuple[()]:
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
        raise NeedsSolution(self.__name__)

    __len__ = __index__ = __int__ = __iter__


_LEFT_OUT = """str bytes hash eq ne get set delete fspath complex length_hint missing next await aiter anext aenter
    aexit"""
for _name in PROTOCOLS - set(vars(_Placeholder)) - {f"__{name}__" for name in _LEFT_OUT.split()}:
    setattr(_Placeholder, _name, lambda self, *_: self)


class Placeholders(StudentModules):
    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__getattr__"] = _Placeholder(module.__name__).__getattr__
        module.__file__ = os.devnull

    def get_code(self, name: str) -> Any:
        return compile("", name, "exec")

    def exported(self, module: ModuleType) -> list[str]:
        return sorted(name for name in self.file.words if name not in BUILTINS and not name.startswith("_"))

    def is_theirs(self, value: object) -> bool:
        return type(value) is _Placeholder


class Solution(StudentModules):
    """The solution is the teacher's own code, so it is simply imported."""

    def __init__(self, file: TestFile, item: dict[str, Any], bundle: Bundle) -> None:
        super().__init__(file, item)
        self.bundle = bundle
        self.home, own_name = os.path.split(os.path.join(file.bundle, item["solution"]))
        self.stands_for = own_name if own_name in item["files"] else item["files"][0]
        self.file = file
        file.folders = [*file.folders, self.home]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def file_for(self, name: str) -> str | None:
        path = self.paths.get(name)
        if path == self.stands_for:
            return os.path.join(self.file.bundle, self.item["solution"])
        return path and os.path.join(self.home, path) or (None if self.is_package(name) else self.inner(name))

    def inner(self, name: str) -> str:
        file = os.path.join(self.home, *name.split(".")) + ".py"
        if not os.path.isfile(file):
            raise ModuleNotFoundError(f"No module named {name!r}", name=name)
        return file

    def get_code(self, name: str) -> Any:
        file = self.file_for(name)
        return compile_file(file, file) if file else compile("", name, "exec")

    def exec_module(self, module: ModuleType) -> None:
        module.__file__ = self.file_for(module.__name__)
        vars(module).update(self.bundle.variables)
        if "prelude" in self.item:
            exec(self.bundle.compile(self.item["prelude"]), vars(module))
        try:
            exec(self.get_code(module.__name__), vars(module))
        except (EOFError, SystemExit):  # A student's top-level `input()` or `exit()` is stepped over too.
            if self.item.get("strict_load"):
                raise

    def exported(self, module: ModuleType) -> list[str]:
        return list(getattr(module, "__all__", None) or (name for name in vars(module) if not name.startswith("_")))

    def is_theirs(self, value: object) -> bool:
        return self.is_students(str(getattr(value, "__module__", "")))
