"""Imports, reloads and runs the student's files when the test asks."""

from __future__ import annotations

import sys

from ...runner import stdin
from ...runner.imports import NAMESAKE_PREFIX
from ...wire.layout import BUILTINS

__builtins__ = BUILTINS
TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import ModuleType
    from typing import Any

    from ...runner.session import Session
    from ...runner.top_level import SteppedOver

    # The module, its file, and the top-level statements that were stepped over.
    ImportResult = tuple[ModuleType, str | None, list[SteppedOver]]


class ModuleLoader:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._prepared: ModuleType | None = sys.modules.pop(session.module.__name__)
        """The first file's module, until it is imported. It was made beforehand, with the vars and the prelude."""
        self._imported: dict[str, ModuleType] = {}

    def import_module(self, name: str, path: str | None, afresh: bool) -> ImportResult:
        """Runs the module, unless it has been imported already.

        `path` is None for a module that the spec does not list. `afresh` says that the test has imported it before,
        and has since removed it from its own `sys.modules`.
        """
        modules = self._session.modules
        if afresh:
            self._imported.pop(name, None)
            if self._is_students(sys.modules.get(name)):
                del sys.modules[name]
        was_loading = stdin.source.loading
        stdin.source.loading = True
        try:
            module = self._imported.get(name) or self._load(name, path)
            self._imported[name] = module
        finally:
            stdin.source.loading = was_loading
            stdin.source.settle()
        stepped_over = modules.stepped_over
        modules.stepped_over = []
        return module, vars(module).get("__file__"), stepped_over

    def _is_students(self, module: ModuleType | None) -> bool:
        return str(getattr(module, "__file__", "")).startswith(self._session.modules.folder)

    def _load(self, name: str, path: str | None) -> ModuleType:
        if path is None or path.endswith("__init__.py"):
            __import__(name)
            return sys.modules[name]
        if "." in name:
            __import__(name.rpartition(".")[0])
        # Another of the student's files may have imported it. A library's namesake is kept under the second name.
        for key in (name, NAMESAKE_PREFIX + name):
            known = sys.modules.get(key)
            if known and self._is_students(known):
                return known
        module = self._new_module(path)
        key = module.__name__
        try:
            self._session.modules.execute(path, vars(module))
        except BaseException:
            sys.modules.pop(key, None)
            raise
        return module

    def _new_module(self, path: str) -> ModuleType:
        """The module for a file to run in, entered in `sys.modules`."""
        session = self._session
        if path == session.path and self._prepared:
            module = self._prepared
            self._prepared = None
            sys.modules[module.__name__] = module
        else:
            module = session.guard.module_for(path)
            vars(module).update(session.given)
        return module

    def reload(self, module: ModuleType, path: str) -> None:
        self._session.modules.run(path, vars(module))

    def run_file(self, path: str, module_name: str) -> dict[str, Any]:
        """Runs a file under this `__name__`, and returns what it defined."""
        module = self._session.modules.new(module_name, path)
        vars(module).update(self._session.given)
        replaced = sys.modules.get(module_name)
        sys.modules[module_name] = module
        try:
            self.reload(module, path)
        finally:
            if replaced:
                sys.modules[module_name] = replaced
        return {name: value for name, value in vars(module).items() if not name.startswith("__")}


def star_names(module: ModuleType) -> str:
    """The names that `import *` takes, with spaces between them."""
    public = getattr(module, "__all__", None)
    if public is None:
        public = [name for name in vars(module) if not name.startswith("_")]
    return " ".join(public)
