"""Runs the student's files: as modules to call into, or as programs that end as they would in plain Python.

A file whose functions are graded often still has lines such as `name = input()` or `exit()` at its top level. Unless
the spec sets `strict_load`, such a statement is *stepped over*: it is cut short, and the statements after it are run
one at a time, so that the functions below it are defined too.
"""

from __future__ import annotations

import _ast
import io
import marshal
import sys

from ..analysis.scopes import names_bound_by
from ..analysis.syntax import parse
from . import stdin

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType, ModuleType
    from typing import Any

    # The file, the line, and "input" or "exit".
    SteppedOver = tuple[str, int, str]

# The compiler's flag for `from __future__ import annotations`, which a statement that is compiled alone must be given.
_FUTURE_ANNOTATIONS = 0x1000000
_MAX_STEPPED_OVER_REPORTED = 8
# Streams that a program put in `sys`. Freeing one could close the descriptor under the stream that replaces it.
_streams_kept_alive: list[object] = []


class Modules:
    """The student's files in a unit's folder. Each `path` is relative to that folder."""

    def __init__(self, folder: str, compiled: dict[str, bytes], strict: bool) -> None:
        self.folder = folder + "/"
        # The marshalled bytecode from the submission's analysis, by path.
        self.compiled = compiled
        # Nothing is to be stepped over.
        self.strict = strict
        self.stepped_over: list[SteppedOver] = []

    def new(self, name: str, path: str) -> ModuleType:
        """An empty module for a file, which is not yet in `sys.modules`."""
        module = type(sys)(name)
        module.__file__ = self.folder + path
        module.__package__ = name.rpartition(".")[0]
        return module

    def code(self, path: str) -> CodeType:
        """The analysis's bytecode, or where that had no time or found an error, the file compiled here."""
        if path in self.compiled:
            code: CodeType = marshal.loads(self.compiled[path])
            return code
        return compile(self._read_source(path), path, "exec", dont_inherit=True)

    def _read_source(self, path: str) -> bytes:
        with open(self.folder + path, "rb") as file:
            return file.read()

    def execute(self, path: str, namespace: dict[str, Any]) -> None:
        """Runs a file's top level. Statements are stepped over only while loading, and not in a program or a call."""
        code = self.code(path)
        if self.strict or not stdin.source.loading:
            exec(code, namespace)
            return
        replaced_open = stdin.replace_open(io.open, stdin.open_while_loading)
        try:
            stopped_line = self._run_until_stopped(code, path, namespace)
            if stopped_line:
                self._run_statements_after(stopped_line, path, namespace, code.co_flags & _FUTURE_ANNOTATIONS)
        finally:
            if replaced_open:
                stdin.replace_open(stdin.open_while_loading, io.open)

    def _run_until_stopped(self, code: CodeType, path: str, namespace: dict[str, Any]) -> int | None:
        """Returns the top-level line at which the code asked for input or tried to exit, or None if it finished."""
        try:
            exec(code, namespace)
        except stdin.Starved:
            stdin.source.settle()
            line = stdin.source.top_level_line
            reason = "input"
        except (SystemExit, Exception) as error:
            # Where `except:` swallowed the read, the code goes on without its input and fails a little later.
            wanted_input = stdin.source.ends > 0
            stdin.source.settle()
            if not wanted_input and not isinstance(error, SystemExit):
                raise
            line = _line_below_exec(error)
            reason = "input" if wanted_input else "exit"
        else:
            return None
        statement = (path, line, reason)
        if len(self.stepped_over) < _MAX_STEPPED_OVER_REPORTED and statement not in self.stepped_over:
            self.stepped_over.append(statement)
        return line

    def _run_statements_after(self, line: int, path: str, namespace: dict[str, Any], compiler_flags: int) -> None:
        """Runs each top-level statement after the one at `line`, and goes on past those that fail."""
        tree = parse(self._read_source(path), path)
        statements = [statement for statement in tree.body if (statement.end_lineno or 0) >= line]
        if not statements:
            return
        # The names that lack the value that they would have had, because a statement was cut short.
        unset_names = names_bound_by(statements[0])
        for statement in statements[1:]:
            try:
                code = compile(_ast.Module([statement], []), path, "exec", compiler_flags, dont_inherit=True)
                if _may_loop_for_ever(statement, code, unset_names):
                    completed = False
                else:
                    completed = not self._run_until_stopped(code, path, namespace)
            except Exception:  # It needed the input, or was never meant to be reached.
                completed = False
            if not completed:
                unset_names |= names_bound_by(statement)


def _line_below_exec(error: BaseException) -> int:
    """The line of the module's top level in a traceback whose first entry is the `exec` that ran it."""
    exec_entry = error.__traceback__
    if exec_entry is None or exec_entry.tb_next is None:
        return 1
    return exec_entry.tb_next.tb_lineno


def _may_loop_for_ever(statement: _ast.stmt, code: CodeType, unset_names: set[str]) -> bool:
    """Whether it is a `while True`, or a `while` that uses a name whose value is missing."""
    if not isinstance(statement, _ast.While):
        return False
    return isinstance(statement.test, _ast.Constant) or not unset_names.isdisjoint(code.co_names)


def finish_program() -> None:
    """Does what the interpreter does when a program ends: waits for threads, calls `atexit`'s functions and flushes."""
    # `threading._shutdown` would do the waiting, but it works only once, and a scenario may run the program again.
    thread_pools = sys.modules.get("concurrent.futures.thread")
    if thread_pools is not None:
        thread_pools._python_exit()
        # That call also forbids new work, which the next run may have.
        vars(thread_pools)["_shutdown"] = False
    threading = sys.modules.get("threading")
    if threading is not None:
        _join_other_threads(threading)
    atexit = sys.modules.get("atexit")
    if atexit is not None:
        atexit._run_exitfuncs()
    flush_open_files()


def _join_other_threads(threading: ModuleType) -> None:
    current = threading.current_thread()
    # The list is made afresh each time, since a thread may start another.
    while others := [thread for thread in threading.enumerate() if not thread.daemon and thread is not current]:
        others[0].join()


def flush_open_files() -> None:
    """Writes out the files that were never closed, as leaving the interpreter would."""
    import gc

    for file_type in (io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom):
        for found in gc.get_objects():
            if type(found) is file_type:
                try:
                    found.flush()
                except (OSError, ValueError):  # It is closed, or cannot be written.
                    pass


def renew_streams(before: dict[str, Any]) -> None:
    """Gives the next call new standard streams, for those that a program has closed or replaced.

    `before` holds what `sys` had as "stdin", "stdout" and "stderr" when the program started.
    """
    # Through `vars`, because the program may even have deleted one.
    in_sys = vars(sys)
    if in_sys.get("stdin") is not before["stdin"]:
        stdin.install()
    for descriptor, name in ((1, "stdout"), (2, "stderr")):
        if in_sys.get(name) is before[name] and not _is_closed(before[name]):
            continue
        try:
            in_sys[name].flush()
        except Exception:  # It is closed, or no stream at all.
            pass
        try:
            stream = open(descriptor, "w", encoding="utf-8", errors="backslashreplace", closefd=False)
        except OSError:  # The program closed the descriptor itself.
            continue
        _streams_kept_alive.append(in_sys.get(name))
        in_sys[name] = stream
        in_sys[f"__{name}__"] = stream


def _is_closed(stream: object) -> bool:
    try:
        return bool(getattr(stream, "closed", False))
    except ValueError:  # Its buffer was detached.
        return True
