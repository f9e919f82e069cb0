"""Runs the student's files: as modules to call into, or as programs that end as they would in plain Python.

Unless the spec sets `strict_load`, a module's top level runs as tolerantly as `top_level` describes.
"""

from __future__ import annotations

import builtins
import io
import marshal
import sys

from ..analysis import notebook
from . import figures, ipython, stdin
from .top_level import TopLevel, run_cells_as_program, run_statement

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from types import CodeType, ModuleType
    from typing import Any

    from ..analysis.notebook import Cell
    from .top_level import SteppedOver

    # A notebook, the line of one of its statements, and the limit that this passed in an earlier attempt.
    StoppedStatement = tuple[str, int, str]

_MAX_STEPPED_OVER_REPORTED = 200
# Streams that a program put in `sys`. Freeing one could close the descriptor under the stream that replaces it.
_streams_kept_alive: list[object] = []


class Modules:
    """The student's files in a unit's folder. Each `path` is relative to that folder."""

    def __init__(
        self, folder: str, compiled: dict[str, bytes], strict: bool, stopped: Sequence[StoppedStatement] = ()
    ) -> None:
        self.folder = folder + "/"
        # The marshalled bytecode from the submission's analysis, by path.
        self.compiled = compiled
        # Nothing is to be stepped over.
        self.strict = strict
        self.home = ""
        """Where the files lie a second time, in the folders that their code depends on."""
        self._stopped = stopped
        self._notebooks: set[str] = set()
        self.stepped_over: list[SteppedOver] = []
        self.announce: Callable[[str, int], None] = lambda path, line: None
        """Is told the file and the line before each statement of a notebook that is being loaded."""

    def new(self, name: str, path: str) -> ModuleType:
        """An empty module for a file, which is not yet in `sys.modules`."""
        module = type(sys)(name)
        # Otherwise `exec` would fill this in from its caller, which may have a private copy.
        vars(module)["__builtins__"] = vars(builtins)
        module.__file__ = self.folder + path
        module.__package__ = name.rpartition(".")[0]
        if self.home and not path.startswith(self.home):
            module.__file__ = self.folder + self.home + path
            module.__package__ = (self.home + path).rpartition("/")[0].replace("/", ".")
        return module

    def _code(self, path: str) -> CodeType | list[Cell]:
        """The analysis's bytecode, or where that had no time or found an error, the file compiled here."""
        bytecode = self.compiled.get(path)
        if bytecode is None:
            source = self._read_source(path)
            text = source.decode(errors="replace")
            if notebook.is_notebook(text):
                bytecode = notebook.compile_cells(text, path)[0]
            else:
                bytecode = marshal.dumps(compile(source, path, "exec", dont_inherit=True))
        code: CodeType | list[Cell] = marshal.loads(bytecode)
        # Searching the bytecode saves reading the source of nearly every file.
        may_use_ipython = b"display" in bytecode or b"get_ipython" in bytecode
        if isinstance(code, list) or (may_use_ipython and ipython.is_export(self._read_source(path))):
            ipython.install(self._run_by_magic)
        if isinstance(code, list):
            self._notebooks.add(path)
        return code

    def _read_source(self, path: str) -> bytes:
        with io.FileIO(self.folder + path) as file:
            return file.read()

    def run(self, path: str, namespace: dict[str, Any]) -> None:
        """Runs a file's top level as a program does, with nothing stepped over."""
        code = self._code(path)
        if not isinstance(code, list):
            exec(code, namespace)
        elif not self.strict:
            run_cells_as_program(code, namespace)
        else:
            for _, statements, error in code:
                if error:
                    raise SyntaxError(error[1].removeprefix("SyntaxError: "), (path, error[0], None, None))
                for statement in statements:
                    run_statement(statement[1], namespace)

    def execute(self, path: str, namespace: dict[str, Any]) -> None:
        """Runs a file's top level. Statements are stepped over only while loading, and not in a program or a call."""
        if self.strict or not stdin.source.loading:
            self.run(path, namespace)
            return
        code = self._code(path)
        with stdin.OpenWhileLoading():
            top_level = self._top_level(path, namespace)
            if isinstance(code, list):
                for cell in code:
                    self._run_cell(top_level, path, cell, steps_over=True)
            else:
                top_level.run_file(code)

    def cells(self, path: str) -> list[Cell]:
        """For running them one by one. A file that is no notebook is one cell."""
        ipython.install(self._run_by_magic)
        text = self._read_source(path).decode(errors="replace")
        code = self._code(path) if notebook.is_notebook(text) else None
        return code if isinstance(code, list) else [notebook.compile_cell("", text, path)[0]]

    def run_cell(self, path: str, cell: Cell, namespace: dict[str, Any]) -> None:
        """As in Jupyter, whatever fails ends the cell."""
        self._run_cell(self._top_level(path, namespace), path, cell, steps_over=False)

    def _run_cell(self, top_level: TopLevel, path: str, cell: Cell, steps_over: bool) -> None:
        figures.end_cell()
        stopped = {line: limit for file, line, limit in self._stopped if file == path}
        announce = self.announce if path in self._notebooks else lambda path, line: None
        top_level.run_cell(cell, stopped, lambda line: announce(path, line), steps_over)

    def _top_level(self, path: str, namespace: dict[str, Any]) -> TopLevel:
        return TopLevel(path, namespace, lambda: self._read_source(path), self._report)

    def _run_by_magic(self, file: str, namespace: dict[str, Any]) -> None:
        if not file.startswith(self.folder):
            raise FileNotFoundError(f"{file} was not handed in")
        self.execute(file.removeprefix(self.folder), namespace)

    def _report(self, statement: SteppedOver) -> None:
        if len(self.stepped_over) < _MAX_STEPPED_OVER_REPORTED and statement not in self.stepped_over:
            self.stepped_over.append(statement)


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
