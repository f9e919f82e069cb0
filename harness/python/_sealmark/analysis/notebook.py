"""Reads the text that the planner makes of a notebook, and compiles each cell alone, as Jupyter does.

    # The code cells of the notebook "Lab 1.ipynb"
    # %% cell 2
    import math

    # %% cell 5 {"grade_id": "area"}
    def area(r): ...

`planner/src/intake/notebook.rs` writes this. What stands before the first cell is not run.
"""

from __future__ import annotations

import _ast
import marshal

from . import syntax
from .scopes import names_bound_by

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from types import CodeType

    # Its first line, its code, the names that it binds, and for a `while` whether its condition is a constant.
    Statement = tuple[int, CodeType, list[str], bool | None]
    # A line, why the cell does not compile, and the names that it seems meant to bind.
    CellError = tuple[int, str, list[str]]
    # What follows the number on its first line, its statements, and its error if it has none for that reason.
    Cell = tuple[str, list[Statement], CellError | None]

_HEADING = "# The code cells of the notebook "
_CELL_START = "\n# %% cell "
# The compiler's flag for `from __future__ import annotations`. No other such import changes anything any more.
FUTURE_ANNOTATIONS = 0x1000000


def is_notebook(text: str) -> bool:
    return text.startswith(_HEADING)


def split(text: str) -> Iterator[tuple[str, str]]:
    """Each cell's labels, and its source after as many empty lines as keep its line numbers."""
    heading, *cells = text.split(_CELL_START)
    lines_before = heading.count("\n") + 2
    for cell in cells:
        first_line, _, source = cell.partition("\n")
        yield first_line.partition(" ")[2], "\n" * lines_before + source
        lines_before += cell.count("\n") + 1


def compile_cells(text: str, path: str) -> tuple[bytes, _ast.Module]:
    """The marshalled list of cells, and one tree of all the statements that can run."""
    cells: list[Cell] = []
    body: list[_ast.stmt] = []
    flags = 0
    for labels, source in split(text):
        cell, nodes = compile_cell(labels, source, path, flags)
        cells.append(cell)
        body += nodes
        if any(map(_postpones_annotations, nodes)):
            flags = FUTURE_ANNOTATIONS
    return marshal.dumps(cells), _ast.Module(body, [])


def compile_cell(labels: str, source: str, path: str, flags: int = 0) -> tuple[Cell, list[_ast.stmt]]:
    """The cell, and the trees of its statements. `flags` are the compiler's, from earlier cells."""
    try:
        with syntax.Compiling(source):
            nodes = syntax.parse(source, path).body
            flags |= _ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
            if any(map(_postpones_annotations, nodes)):
                flags |= FUTURE_ANNOTATIONS
            return (labels, [compile_statement(node, path, flags) for node in nodes], None), nodes
    except syntax.CannotCompile as error:
        first_line = len(source) - len(source.lstrip("\n")) + 1
        return (labels, [], (max(error.line, first_line), error.message, _names_meant(source))), []


def compile_statement(node: _ast.stmt, path: str, flags: int) -> Statement:
    code = compile(_ast.Module([node], []), path, "exec", flags, dont_inherit=True)
    is_constant_loop = isinstance(node.test, _ast.Constant) if isinstance(node, _ast.While) else None
    return node.lineno, code, sorted(names_bound_by(node)), is_constant_loop


def _postpones_annotations(node: _ast.stmt) -> bool:
    is_future = isinstance(node, _ast.ImportFrom) and node.module == "__future__"
    return is_future and any(alias.name == "annotations" for alias in vars(node)["names"])


def _names_meant(source: str) -> list[str]:
    """The names that the unindented lines of a cell would bind, if it were Python."""
    names = []
    for line in source.lstrip("\n").split("\n"):
        keyword, _, rest = line.partition(" ")
        if keyword in ("def", "class"):
            names.append(rest.partition("(")[0].partition(":")[0].strip())
        elif "=" in line and not line[0].isspace():
            names += [target.strip() for target in line.partition("=")[0].split(",")]
    return [name for name in names if name.isidentifier()]


def magic_calls(tree: _ast.Module) -> Iterator[tuple[int, list[str]]]:
    """The line and the arguments of each top-level statement such as `get_ipython().run_line_magic("run", "a.py")`."""
    for node in tree.body:
        call = node.value if isinstance(node, _ast.Expr) else None
        if isinstance(call, _ast.Call) and getattr(call.func, "attr", "") in ("run_line_magic", "run_cell_magic"):
            yield node.lineno, [str(getattr(argument, "value", "")) for argument in call.args]


def modules_run(tree: _ast.Module) -> Iterator[str]:
    """The dotted name of each file that `%run` runs."""
    for _, arguments in magic_calls(tree):
        if len(arguments) == 2 and arguments[0] == "run":
            for word in arguments[1].split():
                yield word.strip("'\"").removeprefix("./").removesuffix(".ipynb").removesuffix(".py").replace("/", ".")


def written_code(tree: _ast.Module, path: str) -> list[_ast.stmt]:
    """The statements of the Python files that `%%writefile` makes. The planner keeps their lines free."""
    statements = []
    for line, arguments in magic_calls(tree):
        if len(arguments) == 3 and arguments[0] == "writefile" and arguments[1].strip("'\"").endswith(".py"):
            try:
                with syntax.Compiling(arguments[2]):
                    statements += syntax.parse("\n" * line + arguments[2], path).body
            except syntax.CannotCompile:  # Then it cannot run either.
                pass
    return statements
