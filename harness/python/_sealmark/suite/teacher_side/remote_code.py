"""Sends what a test executes to the student side, unless it is known to be the teacher's own text.

Student code that ran here could read the answers and write its own verdict. So `compile`, `exec` and `eval` are
replaced, which also covers the libraries that run text for a test: `runpy`, `doctest` and a loader for a file's path.
"""

from __future__ import annotations
import __future__

import ast
import builtins
import marshal
import sys
from collections.abc import Callable, Mapping, MutableMapping
from importlib.util import decode_source
from types import CodeType, FrameType
from typing import Any, NamedTuple

from ...judge.answers import misfit
from ...rpc.proxies import is_proxy
from ...wire.layout import BUILTINS
from .connection import TeacherConnection
from .importer import StudentImporter
from .own_text import OwnText
from .places import is_inside
from .suite_file import LIBRARY_PATH

__builtins__ = BUILTINS

# These run a text that their caller chose. Any other library compiles text of its own making, as `dataclasses` does.
_TEXT_RUNNERS = frozenset("_sealmark bdb cProfile code codeop doctest inspect pdb profile trace".split())
_FILE_RUNNERS = frozenset("runpy importlib _frozen_importlib _frozen_importlib_external imp pkgutil".split())
# A shorter line of the student's may well turn up in a library's text by chance.
_SHORTEST_TRACED_LINE = 16
_MODULE_NAMES = ("__name__", "__file__", "__package__")
_PLAIN_TEXTS = (str, bytes, bytearray, memoryview)


class _Foreign(NamedTuple):
    """Code that must not run here."""

    code: CodeType
    """It is kept, so that its `id` stays its own."""
    path: str | None
    """The student's file to run in its place."""


class CodeRedirector:
    def __init__(self, importer: StudentImporter, connection: TeacherConnection) -> None:
        self._importer = importer
        self._connection = connection
        self._course = importer.course
        self._own_text = OwnText(importer.file, importer.course)
        self._foreign: dict[int, _Foreign] = {}
        self._namespaces: dict[int, object] = {}
        """By `id`, each namespace that has a twin on the student side."""
        self.has_bound_names = False
        """Student code has run in one of the test's namespaces, so a `NameError` may be for what it left out."""

    def install(self) -> None:
        vars(builtins).update(compile=self._compile, exec=self._exec, eval=self._eval)

    def code_for_file(self, path: str) -> CodeType:
        """Stands for one of the student's files."""
        code = compile("raise ImportError", self._course.places.in_folder(path), "exec")
        self._mark(code, path)
        return code

    # Compiling.

    def _compile(
        self,
        source: Any,
        filename: Any,
        mode: str,
        flags: int = 0,
        dont_inherit: bool = False,
        *args: Any,
        **options: Any,
    ) -> Any:
        caller = sys._getframe(1)
        if _package_of(caller) == "runpy" and (path := self._students_file(filename)):
            return self.code_for_file(path)
        if not dont_inherit:
            flags |= _future_flags(caller)
        code = compile(source, filename, mode, flags, True, *args, **options)
        if type(code) is CodeType and not self._is_trusted(source, str(filename), caller):
            self._mark(code, None)
        return code

    def _students_file(self, filename: object) -> str | None:
        relative = self._course.places.relative(str(filename))
        is_teachers = relative is None or self._importer.is_teachers_file(self._course.places.in_folder(relative))
        return None if is_teachers else relative

    def _is_trusted(self, source: Any, filename: str, caller: FrameType) -> bool:
        if not (self._connection.is_used() or self._course.has_read_students_file):
            return True
        package = _package_of(caller)
        if package in _FILE_RUNNERS and any(is_inside(filename, folder) for folder in LIBRARY_PATH):
            return True
        is_library = any(is_inside(str(caller.f_globals.get("__file__")), folder) for folder in LIBRARY_PATH)
        if is_library and package not in _TEXT_RUNNERS and package not in _FILE_RUNNERS:
            return not (self._course.has_read_students_file and self._has_students_line(_text_of(source)))
        return self._own_text.is_own(_text_of(source))

    def _has_students_line(self, text: str) -> bool:
        """A course's plugin is a library too, and may read the student's file and run it."""
        lines = {line.strip() for line in text.splitlines()}
        for source in self._course.sources.values():
            own_lines = {line.strip() for line in source.splitlines()}
            if lines <= own_lines | {""} or any(len(line) >= _SHORTEST_TRACED_LINE for line in lines & own_lines):
                return True
        return False

    def _mark(self, code: CodeType, path: str | None) -> None:
        # The hook slows the whole process and cannot be removed, so it waits until it is needed.
        if not self._foreign:
            sys.addaudithook(self._audit)
        self._foreign[id(code)] = _Foreign(code, path)
        for constant in code.co_consts:
            if type(constant) is CodeType:
                self._mark(constant, None)

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        """Closes the routes that are left, such as `types.FunctionType(code, {})`."""
        if (event == "exec" or event == "function.__new__") and id(arguments[0]) in self._foreign:
            self._connection.need_one_process("it makes a function of its own from the student's code")

    # Running.

    def _exec(self, source: Any, /, globals: Any = None, locals: Any = None, **options: Any) -> None:
        self._run(exec, sys._getframe(1), source, globals, locals, options)

    def _eval(self, source: Any, /, globals: Any = None, locals: Any = None) -> Any:
        if isinstance(source, (str, bytes)) and source[:1].isspace():
            source = source.lstrip()
        return self._run(eval, sys._getframe(1), source, globals, locals, {})

    def _run(
        self, run: Callable[..., Any], caller: FrameType, code: Any, globals: Any, locals: Any, options: dict[str, Any]
    ) -> Any:
        if issubclass(type(code), _PLAIN_TEXTS):
            source = code
            code = compile(source, "<string>", run.__name__, _future_flags(caller), True)
            if not self._is_trusted(source, "<string>", caller):
                self._mark(code, None)
        if globals is None:
            globals = caller.f_globals
            locals = caller.f_locals if locals is None else locals
        locals = globals if locals is None else locals
        if id(code) in self._foreign or is_proxy(code):
            return self._run_remotely(code, globals, locals, caller)
        # Otherwise the code would get this module's private copy of the built-ins.
        if isinstance(globals, dict):
            globals.setdefault("__builtins__", vars(builtins))
        return run(code, globals, locals, **options)

    def _run_remotely(
        self, code: Any, globals: dict[str, Any], locals: MutableMapping[str, Any], caller: FrameType
    ) -> Any:
        is_tests_own = self._importer.is_teachers_file(globals.get("__file__"))
        is_callers_own = bool(locals) and locals.keys() == caller.f_locals.keys()
        given = self._to_send(globals, is_tests_own) | self._to_send(locals, is_tests_own or is_callers_own)
        what = code if is_proxy(code) else self._foreign[id(code)].path or marshal.dumps(code)
        self._namespaces[id(globals)] = globals

        answer = self._connection.request("execute", what, given, id(globals))
        if type(answer) is not tuple or len(answer) != 2 or type(answer[1]) is not dict:
            self._connection.end(misfit())
        value, bound = answer
        names = [name for name in bound if type(name) is str and not name.startswith(("__", "_sealmark"))]
        if is_tests_own:
            names = self._importer.admit_names(names, globals)
        self.has_bound_names = True
        for name in names:
            locals[name] = bound[name]
        return value

    def _to_send(self, namespace: Mapping[str, Any], is_tests_own: bool) -> dict[str, Any]:
        """A namespace made for the code goes whole. Of the test's own, only what the student side has already."""
        sent = {}
        for name, value in namespace.items():
            if name in _MODULE_NAMES and not is_tests_own:
                sent[name] = value
            elif not name.startswith(("__", "@")):
                if not is_tests_own or is_proxy(value) or self._connection.name_for(value):
                    sent[name] = value
        return sent


def _package_of(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__")).partition(".")[0]


def _future_flags(caller: FrameType) -> int:
    flag: int = __future__.annotations.compiler_flag
    return caller.f_code.co_flags & flag


def _text_of(source: Any) -> str:
    if isinstance(source, ast.AST):
        return ast.unparse(source)
    if issubclass(type(source), str):
        # A student's subclass of `str` must not be asked what it holds.
        return source if type(source) is str else str.__str__(source)
    return decode_source(bytes(memoryview(source)))
