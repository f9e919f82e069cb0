"""Imports, reloads and runs the student's files when the test asks."""

from __future__ import annotations

import builtins
import marshal
import sys

from ...runner import stdin
from ...runner.imports import NAMESAKE_PREFIX
from ...wire.layout import BUILTINS

__builtins__ = BUILTINS
TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import ModuleType
    from typing import Any

    from ...runner.session import Session
    from ...runner.top_level import SteppedOver

    # The module, and the top-level statements that were stepped over.
    ImportResult = tuple[ModuleType, list[SteppedOver]]


class ModuleLoader:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._prepared: ModuleType | None = session.forget_module()
        """The first file's module, until it is imported. It was made beforehand, with the vars and the prelude."""
        self._imported: dict[str, ModuleType] = {}
        self._namespaces: dict[int, ModuleType] = {}
        """By the teacher side's number for it, what holds each namespace in which a test has executed code."""

    def import_module(self, name: str, path: str, afresh: bool) -> ImportResult:
        """Runs the module, unless it has been imported already.

        `path` is its file, or its folder if it has none. `afresh` says that the test has imported it before, and has
        since removed it from its own `sys.modules`.
        """
        name = self._make_importable(name, path)
        if afresh:
            self._imported.pop(name, None)
            if self._is_students(sys.modules.get(name)):
                del sys.modules[name]
        result = self._while_loading(lambda: self._imported.get(name) or self._load(name, path))
        self._imported[name] = result[0]
        return result

    def _make_importable(self, name: str, path: str) -> str:
        """Puts the folder that the test found it in on the path, and returns its name here."""
        stem = path.removesuffix(".py").removesuffix("/__init__")
        spelt = name.replace(".", "/")
        if not f"/{stem}".endswith(f"/{spelt}"):
            # The test takes the course's own folder for a package.
            return stem.replace("/", ".")
        self._session.guard.add_root(stem.removesuffix(spelt), name.partition(".")[0])
        return name

    def _while_loading(self, load: Callable[[], ModuleType]) -> ImportResult:
        modules = self._session.modules
        was_loading = stdin.source.loading
        stdin.source.loading = True
        try:
            module = load()
        finally:
            stdin.source.loading = was_loading
            stdin.source.settle()
        stepped_over = modules.stepped_over
        modules.stepped_over = []
        return module, stepped_over

    def _is_students(self, module: ModuleType | None) -> bool:
        return str(getattr(module, "__file__", "")).startswith(self._session.modules.folder)

    def _load(self, name: str, path: str) -> ModuleType:
        if not path.endswith(".py") or path.endswith("__init__.py"):
            return self._load_package(name, path)
        if "." in name:
            package = name.rpartition(".")[0]
            self._imported.get(package) or __import__(package)
        # Another of the student's files may have imported it. A library's namesake is kept under the second name.
        for key in (name, NAMESAKE_PREFIX + name):
            known = sys.modules.get(key)
            if known and self._is_students(known):
                return known
        module = self._module_for(name, path)
        key = module.__name__
        try:
            self._session.modules.execute(path, vars(module))
        except BaseException:
            sys.modules.pop(key, None)
            raise
        return module

    def _load_package(self, name: str, path: str) -> ModuleType:
        """Python's own search would prefer a library of the same name, such as `test` or `code`."""
        modules = self._session.modules
        folder = modules.folder + path.removesuffix("/__init__.py")
        known = sys.modules.get(name)
        if known and folder in getattr(known, "__path__", ()):
            return known
        package = sys.modules[name] = modules.new(name, path)
        package.__package__ = name
        package.__path__ = [folder]
        package.__spec__ = type(sys.__spec__)(name, None, is_package=True)
        package.__spec__.submodule_search_locations = package.__path__
        try:
            if path.endswith(".py"):
                modules.execute(path, vars(package))
        except BaseException:
            del sys.modules[name]
            raise
        return package

    def _module_for(self, name: str, path: str) -> ModuleType:
        """The module for a file to run in, entered in `sys.modules`."""
        session = self._session
        prepared = self._prepared
        if prepared and path == session.path and path == name.replace(".", "/") + ".py":
            self._prepared = None
            sys.modules[prepared.__name__] = prepared
            return prepared
        module = session.guard.module_for(path, name)
        vars(module).update(session.given)
        return module

    def reload(self, module: ModuleType, path: str) -> None:
        self._session.modules.run(path, vars(module))

    def share(self, name: str) -> bool:
        """Imports a module that was handed out, and says whether that worked."""
        try:
            self._while_loading(lambda: __import__(name))
        except Exception:
            return False
        self._session.guard.shared[name] = sys.modules[name]
        return True

    # A module that the test makes for a file's path.

    def new_module(self, name: str, path: str) -> ImportResult:
        module = self._session.modules.new(name, path)
        vars(module).update(self._session.given)
        self._session.guard.add_root(path[: path.rfind("/") + 1], name)
        # `dataclasses` and `pickle` look for it there.
        if name == "__main__" or name not in sys.modules:
            sys.modules[name] = module
        return module, []

    def load_into(self, module: ModuleType, path: str) -> ImportResult:
        def load() -> ModuleType:
            self._session.modules.execute(path, vars(module))
            return module

        return self._while_loading(load)

    # Code that the test executes in a namespace of its own.

    def execute(self, code: Any, given: dict[str, Any], number: int) -> tuple[object, dict[str, Any]]:
        """Runs a file by its path, marshalled code or a code object. Returns its value, and the names that it bound."""
        if number not in self._namespaces:
            self._namespaces[number] = type(sys)("__submitted__")
            vars(self._namespaces[number]).update(self._session.given, __builtins__=builtins)
        module = self._namespaces[number]
        namespace = vars(module)
        namespace.update(given)
        before = {name: value for name, value in namespace.items() if name not in self._session.given}
        if type(code) is str:
            module.__file__ = self._session.modules.folder + code
            self._session.guard.add_root(code[: code.rfind("/") + 1], "")
        value = self._run_as(module, code)
        bound = {name: each for name, each in namespace.items() if name not in before or before[name] is not each}
        return value, {name: each for name, each in bound.items() if not name.startswith("__")}

    def _run_as(self, module: ModuleType, code: Any) -> object:
        name = module.__name__
        replaced = sys.modules.get(name)
        sys.modules[name] = module
        try:
            if type(code) is str:
                return self._session.modules.run(code, vars(module))  # type: ignore[func-returns-value]
            return eval(marshal.loads(code) if type(code) is bytes else code, vars(module))
        finally:
            if replaced:
                sys.modules[name] = replaced

    def source_place(self, value: Any) -> tuple[str, int, int]:
        """For `inspect.getsource`: the file, the first line and the number of lines."""
        import inspect

        lines, first_line = inspect.getsourcelines(value)
        path = inspect.getfile(inspect.unwrap(value)).removeprefix(self._session.modules.folder)
        return path, first_line, len(lines)


def star_names(module: ModuleType) -> str:
    """The names that `import *` takes, with spaces between them."""
    public = getattr(module, "__all__", None)
    if public is None:
        public = [name for name in vars(module) if not name.startswith("_")]
    return " ".join(public)
