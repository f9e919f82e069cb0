"""Catches the ways other than `import` in which a test can run a student's code.

They are `runpy`, a loader for a file's path, `eval`, `exec`, `typing.get_type_hints`, `doctest` and a new process. Each
is sent to the student side, or refused by name, because student code that ran here could write its own verdict.
"""

from __future__ import annotations

import builtins
import os
import sys
from importlib.machinery import SourceFileLoader
from types import CodeType, FrameType
from typing import Any, NoReturn

from ...rpc import proxies
from ...rpc.proxies import is_proxy
from ...wire.layout import BUILTINS
from .connection import TeacherConnection
from .source import TestFile

__builtins__ = BUILTINS

# A shorter text from the student may well turn up inside the teacher's own code by chance.
_SHORTEST_TRACED_TEXT = 4
_real_get_code = SourceFileLoader.get_code


def code_that_runs_remotely(path: str) -> CodeType:
    """Code to run in place of a student's file. It calls `run_remotely` with the namespace that it is given."""
    call = f"__import__({__name__!r}, fromlist=['run_remotely']).run_remotely({path!r}, globals())"
    return compile(call, "<student>", "exec")


def run_remotely(path: str, namespace: dict[str, Any]) -> None:
    """Runs a student's file on the student side, and puts the names that it defined in `namespace`."""
    defined = dict(proxies.connection.request("run", path, str(namespace.get("__name__", "__main__"))))
    # In the test's own globals, nothing that it judges with may be replaced.
    protects_names = _looks_like_test_module(namespace)
    for name, value in defined.items():
        if not protects_names or name not in (*namespace, *BUILTINS):
            namespace[name] = value


def _looks_like_test_module(namespace: dict[str, Any]) -> bool:
    return "__file__" in namespace and any(name.lower().startswith("test") or name == "unittest" for name in namespace)


class CodeRedirector:
    def __init__(
        self, file: TestFile, paths: list[str], sources: dict[str, str], connection: TeacherConnection
    ) -> None:
        self._file = file
        self._paths = paths
        """The student's files that the spec lists."""
        self._sources = sources
        self._connection = connection

    def install(self) -> None:
        sys.path_hooks.insert(0, self._block_unit_folder)

        def get_code(loader: SourceFileLoader, name: str) -> CodeType | None:
            return self._code_for_loader(loader, name)

        SourceFileLoader.get_code = get_code  # type: ignore[method-assign, assignment]
        if not self._file.identifiers.isdisjoint(("eval", "exec")):
            self._connection.atoms.keeps_student_texts = True
            vars(builtins).update(eval=self._eval, exec=self._exec)
        vars(os)["system"] = self._refuse_process
        if subprocess := sys.modules.get("subprocess"):
            subprocess.Popen._execute_child = self._refuse_process

    def hook_library(self, name: str) -> None:
        """Called for each library that a test imports."""
        module: Any = sys.modules.get(name)
        if name == "runpy":
            vars(module)["_get_code_from_file"] = self._code_for_runpy
        elif name == "typing" and "get_type_hints" in self._file.identifiers and "_real_hints" not in vars(module):
            vars(module).update(_real_hints=module.get_type_hints, get_type_hints=self._get_type_hints)
        elif name == "doctest":
            self._hook_doctest(module)

    # Running a file by its path.

    def _students_file(self, file: str) -> str | None:
        """Which of the student's files a test means by this path, if any."""
        file = os.path.realpath(file)
        folder = self._connection.folder
        if file.startswith(folder + "/"):
            return os.path.relpath(file, folder)
        # In the teacher's own layout it lay beside the tests, or a folder above.
        if file.startswith(os.path.dirname(self._file.bundle)) or not os.path.exists(file):
            for path in self._paths:
                if file.endswith("/" + path):
                    return path
        return None

    def _code_for_loader(self, loader: SourceFileLoader, name: str) -> CodeType | None:
        is_library = loader.path.startswith((sys.base_prefix + "/lib", sys.prefix + "/lib"))
        if not is_library and (path := self._students_file(loader.path)):
            return code_that_runs_remotely(path)
        return _real_get_code(loader, name)

    def _code_for_runpy(self, *arguments: str) -> Any:
        file = arguments[-1]
        code: CodeType | None
        if path := self._students_file(file):
            code = code_that_runs_remotely(path)
        else:
            code = _real_get_code(SourceFileLoader("script", file), "script")
        # Older versions of `runpy` pass a name first, and want the path back.
        return (code, file) if len(arguments) == 2 else code

    def _block_unit_folder(self, entry: str) -> _EmptyFinder:
        """A path hook. The student can write to the unit's folder, so nothing is ever imported from it."""
        real = os.path.realpath(entry)
        is_inside = (real + "/").startswith(self._connection.folder + "/")
        # `runpy.run_path` asks the hooks about a script too, and runs it as a script only if they all decline.
        is_script = os.path.isfile(real) and real.endswith(".py")
        if not is_inside or is_script:
            raise ImportError  # This leaves the entry to the next hook.
        return _EmptyFinder()

    # Running text.

    def _eval(self, code: Any, *scopes: Any, **options: Any) -> Any:
        """`eval(repr(point))` is evaluated on the student side, where it can name the student's own objects."""
        caller = sys._getframe(1)
        scopes = _effective_scopes(caller, scopes)
        if not (self._is_test_code(caller) and self._is_students_text(code)):
            return eval(code, *scopes, **options)
        visible: dict[str, Any] = {}
        for scope in scopes:
            if scope:
                visible.update(scope.items())
        # The text sees only what the student side has already, and none of the test's own values.
        sent = {name: value for name, value in visible.items() if is_proxy(value) or self._connection.name_for(value)}
        return self._connection.request("evaluate", code, sent)

    def _exec(self, code: Any, *scopes: Any, **options: Any) -> None:
        caller = sys._getframe(1)
        scopes = _effective_scopes(caller, scopes)
        if self._is_test_code(caller):
            if path := self._file_with_code(code):
                code = code_that_runs_remotely(path)
            elif self._is_students_text(code):
                self._connection.end_as_unsupported("it passes text from the student's code to `exec`")
        exec(code, *scopes, **options)

    def _is_test_code(self, frame: FrameType) -> bool:
        return frame.f_code.co_filename.startswith(self._file.bundle)

    def _is_students_text(self, code: object) -> bool:
        """Whether it holds a text that the student's code returned, or is one of the student's files."""
        if type(code) is not str:
            return False
        for text in self._connection.atoms.student_texts:
            if text == code or (len(text) >= _SHORTEST_TRACED_TEXT and text in code):
                return True
        return bool(code) and code in self._sources.values()

    def _file_with_code(self, code: object) -> str | None:
        """The student's file that this text or code object is, if any."""
        if isinstance(code, CodeType):
            if code.co_filename.startswith("<"):
                return None
            return self._students_file(code.co_filename)
        text = code.decode(errors="replace") if isinstance(code, bytes) else code
        for path in self._paths:
            # The student's code may have rewritten its own file since it was staged.
            with open(os.path.join(self._connection.folder, path), errors="replace") as file:
                if text in (file.read(), self._sources.get(path, "")):
                    return path
        return None

    def _get_type_hints(self, value: object, *args: Any, **kwargs: Any) -> Any:
        """The real one evaluates each annotation that is a string."""
        if is_proxy(value):
            return self._connection.request("type_hints", value, kwargs.get("include_extras", False))
        return sys.modules["typing"]._real_hints(value, *args, **kwargs)

    # What is refused.

    def _hook_doctest(self, doctest: Any) -> None:
        real_find = doctest.DocTestFinder.find

        def find(finder: object, value: object, *args: Any, **kwargs: Any) -> Any:
            if is_proxy(value):
                self._connection.end_as_unsupported("doctest would run the student's docstrings as tests")
            return real_find(finder, value, *args, **kwargs)

        doctest.DocTestFinder.find = find

    def _refuse_process(self, *_: object) -> NoReturn:
        self._connection.end_as_unsupported("it starts a process. Use `runpy.run_path`, or a case with `script = true`")


class _EmptyFinder:
    def find_spec(self, *_: object) -> None:
        return None


def _effective_scopes(caller: FrameType, scopes: tuple[Any, ...]) -> tuple[Any, ...]:
    """The globals and locals that the real `eval` or `exec` would have used, had `caller` called it."""
    if not scopes or scopes[0] is None:
        has_locals = len(scopes) > 1 and scopes[1] is not None
        local_scope = scopes[1] if has_locals else caller.f_locals
        scopes = (caller.f_globals, local_scope)
    # Otherwise the code would get this module's private copy of the built-ins.
    if isinstance(scopes[0], dict):
        scopes[0].setdefault("__builtins__", caller.f_builtins)
    return scopes
