"""Runs the student's files, as modules whose leftover `input()` and `exit()` are stepped over, or as programs."""

from __future__ import annotations

import _ast
import io
import marshal
import sys

from ..analysis.scopes import Outline
from . import stdin

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType, ModuleType
    from typing import Any

_FUTURE_ANNOTATIONS = 0x1000000
MAX_STEPPED_OVER = 8
_retired: list[object] = []


class Modules:
    """The student's files in a unit's folder."""

    def __init__(self, folder: str, compiled: dict[str, bytes], strict: bool) -> None:
        self.folder = folder + "/"
        self.compiled = compiled
        self.strict = strict
        self.stepped_over: list[tuple[str, int, str]] = []
        """The file, the line and `input` or `exit`, for each top-level statement that was cut short."""

    def new(self, name: str, path: str) -> ModuleType:
        module = type(sys)(name)
        module.__file__ = self.folder + path
        module.__package__ = name.rpartition(".")[0]
        return module

    def code(self, path: str) -> CodeType:
        """The reader's bytecode, or where it had no time or found an error, the file compiled here."""
        if path in self.compiled:
            code: CodeType = marshal.loads(self.compiled[path])
            return code
        return compile(self._text(path), path, "exec", dont_inherit=True)

    def _text(self, path: str) -> bytes:
        with open(self.folder + path, "rb") as file:
            return file.read()

    def execute(self, path: str, namespace: dict[str, Any]) -> None:
        """Runs a file's top level. Inside a program or a call, that is plain Python."""
        code = self.code(path)
        if self.strict or not stdin.source.loading:
            return exec(code, namespace)
        replaced = stdin.replace_open(io.open, stdin.open_while_loading)
        try:
            if line := self._run_until_stop(code, path, namespace):
                self._run_after(line, path, namespace, code.co_flags & _FUTURE_ANNOTATIONS)
        finally:
            if replaced:
                stdin.replace_open(stdin.open_while_loading, io.open)
        return None

    def _run_until_stop(self, code: CodeType, path: str, namespace: dict[str, Any]) -> int:
        """The top-level line at which the code asked for input or tried to exit, or 0."""
        try:
            exec(code, namespace)
        except stdin.Starved:
            stdin.source.settle()
            stop = path, stdin.source.top_line, "input"
        except (SystemExit, Exception) as error:
            # Where `except:` swallowed the read, the code goes on without its input and fails a little later.
            starved = stdin.source.ends > 0
            stdin.source.settle()
            if not starved and not isinstance(error, SystemExit):
                raise
            top = error.__traceback__ and error.__traceback__.tb_next
            stop = path, top.tb_lineno if top else 1, "input" if starved else "exit"
        else:
            return 0
        if len(self.stepped_over) < MAX_STEPPED_OVER and stop not in self.stepped_over:
            self.stepped_over.append(stop)
        return stop[1]

    def _run_after(self, line: int, path: str, namespace: dict[str, Any], flags: int) -> None:
        tree: Any = compile(self._text(path), path, "exec", _ast.PyCF_ONLY_AST, dont_inherit=True)
        stopped, *rest = [statement for statement in tree.body if statement.end_lineno >= line] or [_ast.Pass()]
        unset = _bound_by(stopped)
        for statement in rest:
            try:
                code = compile(_ast.Module([statement], []), path, "exec", flags, dont_inherit=True)
                # Without the input, such a loop may never end.
                endless = isinstance(statement, _ast.While) and (
                    isinstance(statement.test, _ast.Constant) or not unset.isdisjoint(code.co_names)
                )
                if not endless and not self._run_until_stop(code, path, namespace):
                    continue
            except Exception:  # It needed the input, or was never meant to be reached.
                pass
            unset |= _bound_by(statement)


def _bound_by(statement: _ast.stmt) -> set[str]:
    return set(Outline("", _ast.Module([statement], [])).module.bindings)


def renew_streams(before: dict[str, Any]) -> None:
    """Gives the next call new standard streams, for those that a program has closed or replaced."""
    if vars(sys).get("stdin") is not before["stdin"]:
        stdin.install()
    for number, name in ((1, "stdout"), (2, "stderr")):
        if vars(sys).get(name) is not before[name] or _is_closed(before[name]):
            try:
                vars(sys)[name].flush()
            except Exception:  # It is closed, or no stream at all.
                pass
            try:
                stream = open(number, "w", encoding="utf-8", errors="backslashreplace", closefd=False)
            except OSError:  # It closed the descriptor itself.
                continue
            # Freeing the program's own stream could close the descriptor under the new one.
            _retired.append(vars(sys).get(name))
            vars(sys).update({name: stream, f"__{name}__": stream})


def _is_closed(stream: object) -> bool:
    try:
        return bool(getattr(stream, "closed", False))
    except ValueError:  # Its buffer was detached.
        return True


def finish_program() -> None:
    """Does what the interpreter does when a program ends."""
    # `threading._shutdown` works only once, and a scenario may run the program again.
    if pools := sys.modules.get("concurrent.futures.thread"):
        pools._python_exit()
        vars(pools)["_shutdown"] = False
    if threading := sys.modules.get("threading"):
        ours = threading.current_thread()
        while others := [thread for thread in threading.enumerate() if not thread.daemon and thread is not ours]:
            others[0].join()
    if atexit := sys.modules.get("atexit"):
        atexit._run_exitfuncs()
    flush_open_files()


def flush_open_files() -> None:
    """Writes out the files that were never closed, as leaving the interpreter would."""
    import gc

    for kind in (io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom):
        for found in gc.get_objects():
            if type(found) is kind:
                try:
                    found.flush()
                except (OSError, ValueError):
                    pass
