"""Runs a notebook's cells one by one, as its kernel would, for tests that stand between them."""

from __future__ import annotations

from ...analysis import notebook
from ...protocol import MAX_NAMES, MAX_TEXT
from ...runner import ipython, stand_ins, stdin
from ...wire.layout import BUILTINS
from .. import print_options

__builtins__ = BUILTINS
TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import ModuleType

    from ...analysis.notebook import Cell
    from ...runner.modules import Modules
    from ...runner.top_level import SteppedOver

_TEACHERS_CELL = "<locked cell>"


class NotebookCells:
    def __init__(self, modules: Modules) -> None:
        self._modules = modules
        self._cells: list[Cell] = []

    def open(self, path: str) -> list[str]:
        """Reads the notebook, and returns its cells' labels. A Python file is one cell."""
        ipython.hide_displays()
        self._cells = self._modules.cells(path)
        return [cell[0] for cell in self._cells]

    def run(
        self, module: ModuleType, path: str, cell: int | str, code_before: str
    ) -> tuple[list[SteppedOver], list[str], list[str]]:
        """Runs the cell with this index, or this code of the teacher's.

        Returns the statements that failed, the questions that it had otter check, and the names that it assigns.
        """
        if isinstance(cell, int):
            compiled = self._cells[cell]
        else:
            path = _TEACHERS_CELL
            compiled = notebook.compile_cell("", cell, path)[0]
        print_options.as_in_jupyter()
        if code_before:
            exec(code_before, vars(module))
        stdin.source.loading = True
        try:
            self._modules.run_cell(path, compiled, vars(module))
        finally:
            stdin.source.loading = False
        failed = self._modules.stepped_over
        self._modules.stepped_over = []
        checked = [question[:MAX_TEXT] for question in stand_ins.take_checked_questions()]
        assigned = [name for statement in compiled[1] for name in statement[2] if len(name) < MAX_TEXT]
        return failed, checked[:MAX_NAMES], assigned[:MAX_NAMES]
