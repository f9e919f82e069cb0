"""The order in which a student's cells, the teacher's cells and the tests run in a notebook."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Callable, Sequence

from ..wire.layout import BUILTINS
from .assignment import Assignment

__builtins__ = BUILTINS

_MAX_CELLS = 5000
# otter keeps a question's last result, and each run takes time. One that is checked more often runs again at the end.
_MAX_CHECKS_OF_A_QUESTION = 10


def run_notebook(
    assignment: Assignment,
    grader: str,
    labels: Sequence[str],
    run_cell: Callable[[int | str], list[str]],
    run_question: Callable[[str], None],
) -> None:
    """`labels` are those of the student's cells.

    `run_cell` takes the index of one, or the teacher's code, and returns the questions that it had otter check.
    """

    def run_teachers_cell(name: str) -> None:
        if name in assignment.locked_cells:
            run_cell(assignment.locked_cells[name])
        else:
            run_question(name)

    cells = list(map(_parse_labels, labels[:_MAX_CELLS]))
    # As in nbgrader, of several cells with one id the last is the teacher's.
    positions = {str(cell.get("grade_id")): index for index, cell in enumerate(cells)}
    due = list(assignment.cell_order)
    checks: Counter[str] = Counter()
    for index, cell in enumerate(cells):
        name = str(cell.get("grade_id"))
        if name in due and positions[name] == index:
            # A cell that the student has deleted runs before the one that follows it in the teacher's notebook.
            for each in [each for each in due[: due.index(name)] if each not in positions] + [name]:
                due.remove(each)
                run_teachers_cell(each)
        elif not cell.get("otter_ignore") or grader != "otter":
            for question in dict.fromkeys([*run_cell(index), *_listed_checks(cell)]):
                checks[question] += 1
                if checks[question] <= _MAX_CHECKS_OF_A_QUESTION and not assignment.cell_order:
                    run_question(question)
    for name in due:
        run_teachers_cell(name)
    for question in dict.fromkeys(test.question for test in assignment.tests):
        if question not in assignment.cell_order and not 0 < checks[question] <= _MAX_CHECKS_OF_A_QUESTION:
            run_question(question)


def _listed_checks(cell: dict[str, object]) -> list[str]:
    """The questions that a cell's metadata has otter check after it."""
    questions = cell.get("otter_tests")
    return list(map(str, questions)) if type(questions) is list else []


def _parse_labels(text: str) -> dict[str, object]:
    try:
        labels = json.loads(text or "{}")
    except (ValueError, RecursionError):
        return {}
    return labels if type(labels) is dict else {}
