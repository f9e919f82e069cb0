"""Runs the top level of a student's file or notebook, and goes on past what need not end it.

A file whose functions are graded often still has lines such as `name = input()`, `exit()` or a demo that works only on
the student's laptop. Such a statement is *stepped over*: it is cut short, and the statements after it are run one at a
time, so that the functions below it are defined too. In a notebook, any other failure ends only its own cell.
"""

from __future__ import annotations

import sys

from ..analysis import notebook, syntax
from ..protocol import MAX_NAMES
from . import errors, laptop, stdin

TYPE_CHECKING = False
if TYPE_CHECKING:
    from asyncio import AbstractEventLoop
    from collections.abc import Callable, Iterable, Mapping, Sequence
    from types import CodeType
    from typing import Any

    from ..analysis.notebook import Cell, Statement

    # The file, the line, one of the reasons that `judge/answers.py` words, the error, and the names left unset.
    SteppedOver = tuple[str, int, str, str, list[str]]

_COROUTINE = 0x80
_MAX_ERROR_CHARS = 300
_MAX_NAME_CHARS = 200
_event_loop: AbstractEventLoop | None = None


class TopLevel:
    """One run of one file."""

    def __init__(
        self,
        path: str,
        namespace: dict[str, Any],
        read_source: Callable[[], bytes],
        report: Callable[[SteppedOver], None],
    ) -> None:
        self._path = path
        self._namespace = namespace
        self._read_source = read_source
        self._report = report
        self._missing_names: set[str] = set()
        """Those that lack the value that they would have had, because a statement was stepped over."""
        self._has_stepped_over = False

    def run_file(self, code: CodeType) -> None:
        """Any error before the first statement that is stepped over is raised."""
        try:
            exec(code, self._namespace)
            return
        except (stdin.Starved, SystemExit, Exception) as error:
            reason = self._excuse(error)
            if reason is None:
                raise
            line = stdin.source.top_level_line if isinstance(error, stdin.Starved) else self._top_line(error)
            summary = self._summary(error)
        flags = code.co_flags & notebook.FUTURE_ANNOTATIONS
        nodes = [node for node in syntax.parse(self._read_source(), self._path).body if (node.end_lineno or 0) >= line]
        statements = [notebook.compile_statement(node, self._path, flags) for node in nodes]
        self._step_over(line, reason, summary, statements[:1])
        for statement in statements[1:]:
            try:
                self._run_or_step_over(statement)
            except Exception:  # It needed what was stepped over, or was never meant to be reached.
                self._missing_names.update(statement[2])

    def run_cell(
        self, cell: Cell, stopped: Mapping[int, str], announce: Callable[[int], None], steps_over: bool
    ) -> None:
        """`stopped` says, by line, why a statement is not to be run again. `announce` is told of each that is run."""
        _, statements, cell_error = cell
        if cell_error:
            line, message, names = cell_error
            self._tell(line, "cell", message, names)
        for index, statement in enumerate(statements):
            line = statement[0]
            if line in stopped:
                self._tell(line, "stopped", stopped[line], _names_in(statements[index:]))
                return
            announce(line)
            try:
                if steps_over:
                    self._run_or_step_over(statement)
                else:
                    run_statement(statement[1], self._namespace)
            except BaseException as error:
                stdin.source.settle()
                self._tell(self._top_line(error), "cell", self._summary(error), _names_in(statements[index:]))
                return

    def _run_or_step_over(self, statement: Statement) -> None:
        line, code, names, _ = statement
        if self._may_loop_for_ever(statement):
            self._missing_names.update(names)
            return
        try:
            run_statement(code, self._namespace)
        except (stdin.Starved, SystemExit, Exception) as error:
            reason = self._excuse(error)
            if reason is None:
                raise
            line = stdin.source.top_level_line if isinstance(error, stdin.Starved) else self._top_line(error)
            self._step_over(line, reason, self._summary(error), [statement])

    def _may_loop_for_ever(self, statement: Statement) -> bool:
        """Whether it is a `while True`, or a `while` that uses a missing name, after something was stepped over."""
        _, code, _, is_constant_loop = statement
        if is_constant_loop is None or not self._has_stepped_over:
            return False
        return is_constant_loop or not self._missing_names.isdisjoint(code.co_names)

    def _excuse(self, error: BaseException) -> str | None:
        """Why the statement that raised this is stepped over, if it is."""
        # Where `except:` swallowed the read, the code goes on without its input and fails a little later.
        wanted_input = stdin.source.ends > 0
        stdin.source.settle()
        if wanted_input or isinstance(error, stdin.Starved):
            return "input"
        if isinstance(error, SystemExit):
            return "exit"
        return laptop.what_is_lacking(error, self._path, self._read_source)

    def _step_over(self, line: int, reason: str, summary: str, statements: Sequence[Statement]) -> None:
        self._has_stepped_over = True
        self._missing_names.update(_names_in(statements))
        self._tell(line, reason, summary, _names_in(statements))

    def _tell(self, line: int, reason: str, summary: str, names: Iterable[str]) -> None:
        unset = [name for name in names if len(name) < _MAX_NAME_CHARS][:MAX_NAMES]
        self._report((self._path, line, reason, summary[:_MAX_ERROR_CHARS], unset))

    def _top_line(self, error: BaseException) -> int:
        """The line of this file's top level that the error came through."""
        entry = error.__traceback__
        while entry is not None and entry.tb_frame.f_globals is not self._namespace:
            entry = entry.tb_next
        return entry.tb_lineno or 1 if entry else 1

    def _summary(self, error: BaseException) -> str:
        folder = str(self._namespace.get("__file__")).removesuffix(self._path)
        text = errors.describe(error, folder)[1].strip().partition("\n")[0]
        return f"{type(error).__name__}: {text}" if text else type(error).__name__


def _names_in(statements: Sequence[Statement]) -> list[str]:
    return [name for statement in statements for name in statement[2]]


def run_statement(code: CodeType, namespace: dict[str, Any]) -> None:
    """A statement with a top-level `await` runs to its end, in an event loop that later ones share."""
    global _event_loop
    if not code.co_flags & _COROUTINE:
        exec(code, namespace)
        return
    if _event_loop is None:
        import asyncio

        _event_loop = asyncio.new_event_loop()
    sys.modules["asyncio"].set_event_loop(_event_loop)
    _event_loop.run_until_complete(eval(code, namespace))


def run_cells_as_program(cells: Sequence[Cell], namespace: dict[str, Any]) -> None:
    """A cell that fails says so on stderr. The end of the input, or `exit()`, ends the whole program."""
    for _, statements, _ in cells:
        try:
            for statement in statements:
                run_statement(statement[1], namespace)
        except (EOFError, MemoryError):
            raise
        except Exception as error:
            print(f"a cell failed: {type(error).__name__}: {error}", file=sys.stderr)
