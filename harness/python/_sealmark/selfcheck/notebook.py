"""Turns a notebook into the text that `analysis.notebook` reads, as `planner/src/intake/notebook.rs` does."""

from __future__ import annotations

import json
from typing import Any, NamedTuple

from . import magics

_BUILTINS = ("display", "get_ipython")


class Code(NamedTuple):
    text: str
    cells: dict[int, int]
    """Each code cell's number, by the line of `text` where it starts."""


def read(text: str, name: str, handed_in: str) -> Code:
    """`name` is the file that the notebook stands in for. Raises `ValueError` if it is no notebook."""
    lines: list[str] = []
    starts = {}
    try:
        for number, cell in enumerate(json.loads(text)["cells"], 1):
            if cell.get("cell_type") == "code":
                lines.append(f"# %% cell {number}{_labels(cell.get('metadata') or {})}")
                starts[len(lines) + 1] = number
                lines += [*magics.cell_lines(source_of(cell), name), ""]
    except (KeyError, TypeError, AttributeError):
        raise ValueError("it has no list of cells") from None
    body = "\n".join(lines)
    heading = [f"# The code cells of the notebook {magics.literal(handed_in)}"]
    if "__future__" not in body:
        heading += [f"{each} = print" for each in _BUILTINS if f"{each}(" in body and f"def {each}(" not in body]
    cells = {line + len(heading): number for line, number in starts.items()}
    return Code("\n".join([*heading, body, ""]), cells)


def source_of(cell: dict[str, Any]) -> str:
    return "".join(cell.get("source", "")).replace("\r\n", "\n").replace("\r", "\n")


def _labels(metadata: dict[str, Any]) -> str:
    labels: dict[str, object] = {}
    if isinstance(grade_id := metadata.get("nbgrader", {}).get("grade_id"), str):
        labels["grade_id"] = grade_id
    otter = metadata.get("otter", {})
    if "otter_ignore" in metadata.get("tags", ()) or otter.get("ignore") is True:
        labels["otter_ignore"] = True
    if isinstance(tests := otter.get("tests"), list):
        labels["otter_tests"] = [name for name in tests if isinstance(name, str)]
    return " " + json.dumps(labels, separators=(",", ":"), ensure_ascii=False) if labels else ""
