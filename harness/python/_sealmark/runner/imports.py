"""The import guard, and the seeding of random generators as they are imported.

The guard tells an honest student what the assignment allows. It is no security boundary: the kernel is.
"""

from __future__ import annotations

import builtins
import sys

from ..analysis.modules import ALWAYS_STANDARD

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from importlib.machinery import ModuleSpec
    from types import FrameType, ModuleType
    from typing import Any

    from .modules import Modules

_machinery: Any = sys.modules["_frozen_importlib_external"]
_import = builtins.__import__
_GENERATORS = ("random", "numpy.random")
# Importing these is an act, not a cost, so it is left to the student's own line.
_NEVER_PRELOADED = ("this", "antigravity", "__hello__", "__phello__", "__main__", "idlelib")


class Guard:
    """Both `__import__` and the first finder on `sys.meta_path`."""

    def __init__(self, modules: Modules, own: Sequence[str], allowed: Sequence[str], seed: int) -> None:
        self.modules = modules
        self.own = own
        """The top-level names of the student's modules and packages."""
        self.allowed = allowed
        self.seed = seed
        self.shared: dict[str, ModuleType] = {}
        self._shared_names: Sequence[str] = ()
        self._namesakes: dict[str, ModuleType] = {}
        sys.meta_path.insert(0, self)

    def is_library(self, top: str) -> bool:
        return top in sys.stdlib_module_names or top in self.allowed

    def preload(self, names: Sequence[str], shared: Sequence[str]) -> None:
        """Loads what belongs to the idle share. The student's folder is not on the path yet, so none of it runs."""
        self._shared_names = shared
        for name in shared:
            self.shared[name] = _import(name)
        for name in names:
            top = name.partition(".")[0]
            if self.is_library(top) and top not in _NEVER_PRELOADED and not name.endswith(".__main__"):
                try:
                    _import(name)
                except BaseException:  # The student's own import will meet the same error.
                    pass
        for name in _GENERATORS:
            if name in sys.modules:
                sys.modules[name].seed(self.seed)

    def close(self, path: str) -> None:
        """From here on, imports are the student's."""
        beside = (self.modules.folder + path).rpartition("/")[0]
        sys.path[:0] = {beside: None, self.modules.folder[:-1]: None}
        builtins.__import__ = self._guarded_import

    def module_for(self, path: str) -> ModuleType:
        """A new, registered module for a student's file. A namesake of a library is kept out of the library's way."""
        name = path.rpartition(".")[0].replace("/", ".") or path
        namesake = self.is_library(name)
        module = self.modules.new(f"submitted_{name}" if namesake else name, path)
        sys.modules[module.__name__] = module
        if namesake:
            self._namesakes[name] = module
        return module

    def _student_file(self, frame: FrameType | None) -> str | None:
        """The path of the student's file that is importing, if it is one."""
        while frame and (frame.f_globals is globals() or "importlib" in str(frame.f_globals.get("__name__"))):
            frame = frame.f_back
        file = frame.f_globals.get("__file__") if frame else None
        if not isinstance(file, str) or not file.startswith(self.modules.folder):
            return None
        path = file[len(self.modules.folder) :]
        return None if path[:-3] in self._shared_names else path

    def _refuse_unless_allowed(self, top: str) -> None:
        if self.is_library(top) or top in self.own or top in self.shared or top.startswith(("__main__", "submitted_")):
            return
        spec = _machinery.PathFinder.find_spec(top)
        places = [spec.origin or "", *(spec.submodule_search_locations or ())] if spec else []
        if places and not any(place.startswith(self.modules.folder) for place in places):
            also = "".join(f", {name}" for name in self.allowed)
            message = f"{top} is not allowed in this assignment: use the standard library{also} and your own files"
            raise ModuleNotFoundError(message, name=top)

    def _guarded_import(
        self, name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
    ) -> ModuleType:
        # Extension modules import with their caller's globals and an empty list, which no statement passes.
        by_extension = globals is not None and type(fromlist) is list
        importer = None if level or by_extension else self._student_file(sys._getframe(1))
        if importer:
            self._refuse_unless_allowed(name.partition(".")[0])
            if name in self.own and self.is_library(name) and importer != f"{name}.py":
                if namesake := self._namesake(name):
                    return namesake
        return _import(name, globals, locals, fromlist, level)

    def _namesake(self, name: str) -> ModuleType | None:
        """The student's module called `name`, where plain Python would prefer it to the library's."""
        if name not in self._namesakes:
            path = f"{name}.py"
            if name in ALWAYS_STANDARD or not _machinery._path_isfile(self.modules.folder + path):
                return None
            self.modules.execute(path, vars(self.module_for(path)))
        return self._namesakes[name]

    def _wants_own_package(self, name: str, frame: FrameType) -> bool:
        """The student is importing a package of theirs that has a library's name, such as `code` or `test`."""
        marker = f"{self.modules.folder}{name}/__init__.py"
        return name in self.own and _machinery._path_isfile(marker) and self._student_file(frame) is not None

    def find_spec(self, name: str, path: Sequence[str] | None = None, target: object = None) -> ModuleSpec | None:
        folder = self.modules.folder
        spec: ModuleSpec | None = None
        if name in self._shared_names:
            spec = _machinery.spec_from_file_location(name, f"{folder}{name}.py")
        elif path is None and self.is_library(name) and not self._wants_own_package(name, sys._getframe(1)):
            if (name in self.own or name in _GENERATORS) and name not in sys.builtin_module_names:
                spec = _machinery.PathFinder.find_spec(name, [p for p in sys.path if not (p + "/").startswith(folder)])
        elif name in _GENERATORS or name.partition(".")[0] in self.own:
            spec = _machinery.PathFinder.find_spec(name, path)
        elif path is None and self._student_file(sys._getframe(1)):
            self._refuse_unless_allowed(name)
        origin = spec and spec.origin or ""
        if spec and origin.endswith(".py") and name not in self._shared_names:
            if origin.startswith(folder) or name in _GENERATORS:
                spec.loader = _Loader(name, origin, self)
        return spec


class _Loader(_machinery.SourceFileLoader):  # type: ignore[misc]
    """Loads a student's own module as tolerantly as the graded file, or a random generator and then seeds it."""

    def __init__(self, name: str, path: str, guard: Guard) -> None:
        super().__init__(name, path)
        self._guard = guard

    def exec_module(self, module: ModuleType) -> None:
        modules = self._guard.modules
        if self.path.startswith(modules.folder):
            modules.execute(self.path[len(modules.folder) :], vars(module))
        else:
            super().exec_module(module)
            module.seed(self._guard.seed)
