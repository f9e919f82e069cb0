"""Decides what each `import` on the student side gets.

- A package that the assignment does not allow is refused. That tells an honest student what the rules are. It is no
  security boundary: the kernel is.
- The student's own modules are loaded through `Modules`, as tolerantly as the graded file.
- A *namesake* is a student's file with a library's name, such as queue.py. The student's imports get it, as in plain
  Python, while the libraries' own imports still get the library.
- Colab's, IPython's and otter's modules are `stand_ins`.
- Random generators are seeded as they are imported, so that a grade can be repeated.
"""

from __future__ import annotations

import builtins
import sys

from ..analysis.student_files import ALWAYS_STANDARD
from ..paths import with_slashes
from ..protocol import NEVER_PRELOADED
from . import stand_ins

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping, Sequence
    from importlib.machinery import ModuleSpec
    from types import FrameType, ModuleType
    from typing import Any

    from .modules import Modules

# What `importlib.machinery` and `importlib.util` export from. Every interpreter has it loaded already.
_machinery: Any = sys.modules["_frozen_importlib_external"]
_spec_from_file: Callable[[str, str], ModuleSpec | None] = _machinery.spec_from_file_location
_real_import = builtins.__import__
_RANDOM_MODULES = ("random", "numpy.random")
# Goes before a namesake's name in `sys.modules`, where the plain name is the library's.
NAMESAKE_PREFIX = "submitted_"


class ImportGuard:
    """Both `__import__` and the first finder on `sys.meta_path`.

    It takes both: a finder is not asked about a module that is already loaded, and `importlib.import_module` does not
    go through `__import__`.
    """

    def __init__(self, modules: Modules, own: Sequence[str], allowed: Sequence[str], seed: int) -> None:
        self.modules = modules
        # The top-level names of the student's modules and packages.
        self.own = own
        # The top-level names of the packages that the spec allows besides the standard library.
        self.allowed = allowed
        # The course is graded as it stands, with whatever is installed.
        self.allows_any_library = False
        self.seed = seed
        # The teacher's shared modules. Their names are known before they are loaded, as one may import another.
        self.shared: dict[str, ModuleType] = {}
        self._shared_names: Sequence[str] = ()
        self._namesakes: dict[str, ModuleType] = {}
        sys.meta_path.insert(0, self)

    def is_library(self, top_name: str) -> bool:
        return top_name in sys.stdlib_module_names or top_name in self.allowed

    def preload(self, names: Sequence[str], shared: Sequence[str]) -> None:
        """Loads the shared modules, and the libraries among `names`, whose memory is not to count as the student's.

        The student's folder is not on the path yet, so none of their code runs.
        """
        self._shared_names = shared
        for name in shared:
            self.shared[name] = _real_import(name)
        for name in names:
            top_name = name.partition(".")[0]
            has_effects = top_name in NEVER_PRELOADED or name.endswith(".__main__")
            if (
                (self.allows_any_library or self.is_library(top_name))
                and not has_effects
                and not self._gets_stand_in(name)
            ):
                try:
                    _real_import(name)
                except BaseException:  # The student's own import will meet the same error.
                    pass
        # The fork server may have imported one long ago, and a shared module may have drawn from it.
        for name in _RANDOM_MODULES:
            if name in sys.modules:
                sys.modules[name].seed(self.seed)

    def close(self, path: str) -> None:
        """Ends the preloading: from here on, imports are the student's. `path` is the graded file."""
        unit_folder = self.modules.folder.removesuffix("/")
        beside_graded_file = (self.modules.folder + path).rpartition("/")[0]
        sys.path.insert(0, unit_folder)
        if beside_graded_file != unit_folder:
            sys.path.insert(0, beside_graded_file)
        builtins.__import__ = self._guarded_import

    def add_root(self, folder: str, top_name: str) -> None:
        """A suite's test has found this module or package of the student's in this folder, such as `src/`."""
        root = (self.modules.folder + folder).removesuffix("/")
        if root not in sys.path:
            sys.path.insert(0, root)
        if top_name not in self.own:
            self.own = [*self.own, top_name]

    def module_for(self, path: str, name: str = "") -> ModuleType:
        """A new, empty module for a student's file, entered in `sys.modules`."""
        name = name or path.rpartition(".")[0].replace("/", ".") or path
        if self.is_library(name):
            module = self.modules.new(NAMESAKE_PREFIX + name, path)
            self._namesakes[name] = module
        else:
            module = self.modules.new(name, path)
        sys.modules[module.__name__] = module
        return module

    def _guarded_import(
        self,
        name: str,
        globals: Mapping[str, object] | None = None,
        locals: Mapping[str, object] | None = None,
        fromlist: Sequence[str] | None = (),
        level: int = 0,
    ) -> ModuleType:
        """Takes the place of `__import__`."""
        # Extension modules import with their caller's globals and an empty list, which no statement passes.
        by_extension = globals is not None and type(fromlist) is list
        # A relative import stays inside a package that has been let in already.
        importer = None if level or by_extension else self._importing_student_file(sys._getframe(1))
        if importer:
            if any(map(self._gets_stand_in, (name, *(f"{name}.{member}" for member in fromlist or ())))):
                stand_in: ModuleType = stand_ins.module()
                return stand_in
            self._refuse_unless_allowed(name.partition(".")[0])
            # A random.py that imports `random` means the library.
            if name in self.own and self.is_library(name) and importer != f"{name}.py":
                namesake = self._load_namesake(name)
                if namesake is not None:
                    return namesake
        return _real_import(name, globals, locals, fromlist, level)

    def _gets_stand_in(self, name: str) -> bool:
        """A spec that names one of those packages means the real one."""
        top_name = name.partition(".")[0]
        return stand_ins.stands_in_for(name) and top_name not in self.own and top_name not in self.allowed

    def _importing_student_file(self, frame: FrameType | None) -> str | None:
        """The path of the file whose import led to `frame`, if that file is the student's."""
        while frame is not None and _is_import_machinery(frame):
            frame = frame.f_back
        if frame is None:
            return None
        file = frame.f_globals.get("__file__")
        if not isinstance(file, str) or not file.startswith(self.modules.folder):
            return None
        path = file.removeprefix(self.modules.folder)
        # The teacher's shared modules lie in the same folder.
        if path[: -len(".py")] in self._shared_names:
            return None
        return path

    def _refuse_unless_allowed(self, top_name: str) -> None:
        if self.is_library(top_name) or top_name in self.own or top_name in self.shared:
            return
        if self.allows_any_library or top_name.startswith(("__main__", NAMESAKE_PREFIX)):
            return
        spec = _machinery.PathFinder.find_spec(top_name)
        if spec is None:
            # It is not installed, which Python's own error will say.
            return
        locations = [spec.origin or "", *(spec.submodule_search_locations or ())]
        if any(location.startswith(self.modules.folder) for location in locations):
            return
        packages = "".join(f", {name}" for name in self.allowed)
        message = f"{top_name} is not allowed in this assignment: use the standard library{packages} and your own files"
        raise ModuleNotFoundError(message, name=top_name)

    def _load_namesake(self, name: str) -> ModuleType | None:
        """The student's module called `name`, where plain Python would prefer it to the library's."""
        if name not in self._namesakes:
            path = f"{name}.py"
            if name in ALWAYS_STANDARD or not _machinery._path_isfile(self.modules.folder + path):
                return None
            module = self.module_for(path)
            self.modules.execute(path, vars(module))
        return self._namesakes[name]

    def find_spec(self, name: str, path: Sequence[str] | None = None, target: object = None) -> ModuleSpec | None:
        """The finder's method. `path` is None for a top-level module. Returning None leaves it to Python's finders."""
        folder = self.modules.folder
        if name in self._shared_names:
            return _spec_from_file(name, f"{folder}{name}.py")

        spec: ModuleSpec | None = None
        is_top_level = path is None
        if is_top_level and self.is_library(name) and not self._wants_own_package(name, sys._getframe(1)):
            # Python's finders will do, unless they would come upon a namesake or the module has to be seeded.
            if (name in self.own or name in _RANDOM_MODULES) and name not in sys.builtin_module_names:
                library_path = [entry for entry in sys.path if not (entry + "/").startswith(folder)]
                spec = _machinery.PathFinder.find_spec(name, library_path)
        elif name in _RANDOM_MODULES or name.partition(".")[0] in self.own:
            spec = _machinery.PathFinder.find_spec(name, path)
        elif is_top_level and self._importing_student_file(sys._getframe(1)):
            self._refuse_unless_allowed(name)

        if spec is not None and spec.origin is not None and spec.origin.endswith(".py"):
            if with_slashes(spec.origin).startswith(folder):
                spec.origin = with_slashes(spec.origin)
                spec.loader = _StudentFileLoader(name, spec.origin, self.modules)
            elif name in _RANDOM_MODULES:
                spec.loader = _SeedingLoader(name, spec.origin, self.seed)
        return spec

    def _wants_own_package(self, name: str, frame: FrameType) -> bool:
        """Whether the student is importing a package of theirs that has a library's name, such as `code` or `test`."""
        if name not in self.own or not _machinery._path_isfile(f"{self.modules.folder}{name}/__init__.py"):
            return False
        return self._importing_student_file(frame) is not None


def _is_import_machinery(frame: FrameType) -> bool:
    """Whether the frame is this module's or importlib's."""
    return frame.f_globals is globals() or "importlib" in str(frame.f_globals.get("__name__"))


class _StudentFileLoader(_machinery.SourceFileLoader):  # type: ignore[misc]
    """Loads a student's own module as tolerantly as the graded file."""

    def __init__(self, name: str, path: str, modules: Modules) -> None:
        super().__init__(name, path)
        self._modules = modules

    def exec_module(self, module: ModuleType) -> None:
        self._modules.execute(self.path.removeprefix(self._modules.folder), vars(module))


class _SeedingLoader(_machinery.SourceFileLoader):  # type: ignore[misc]
    """Loads one of the `_RANDOM_MODULES`, and then seeds it."""

    def __init__(self, name: str, path: str, seed: int) -> None:
        super().__init__(name, path)
        self._seed = seed

    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        module.seed(self._seed)
