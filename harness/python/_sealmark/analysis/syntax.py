"""Asks Python's own compiler about a student's file: for its bytecode, its syntax tree and its imports.

`_ast` has the tree's classes without the helpers of `ast`, which imports much more.
"""

from __future__ import annotations

import _ast
import marshal
import warnings

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

# All that `compile` raises for a text that it cannot take.
_COMPILE_ERRORS = (SyntaxError, RecursionError, MemoryError, ValueError, OverflowError)
# The fields in which a statement, an `except` or a `case` holds further ones, in the order of the source.
_BLOCK_FIELDS = ("body", "handlers", "orelse", "finalbody", "cases")


class CannotCompile(Exception):
    """Python refuses the file. The message is for the student, and the line is 0 where there is none to name."""

    def __init__(self, line: int, message: str) -> None:
        self.line = line
        self.message = message


def parse(source: str | bytes, path: str) -> _ast.Module:
    tree = compile(source, path, "exec", _ast.PyCF_ONLY_AST, dont_inherit=True)
    assert isinstance(tree, _ast.Module)
    return tree


class Compiling:
    """A context in which to compile a text. Whatever Python has against the text is raised as `CannotCompile`."""

    def __init__(self, text: str) -> None:
        # Python's own error for this differs between versions, and may have no line.
        if "\0" in text:
            line = text.count("\n", 0, text.index("\0")) + 1
            raise CannotCompile(line, "the file contains a NUL byte")
        self._warnings = warnings.catch_warnings()

    def __enter__(self) -> None:
        # A warning would be printed, and be taken for the student's output.
        self._warnings.__enter__()
        warnings.simplefilter("ignore")

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self._warnings.__exit__(None, None, None)
        if isinstance(error, SyntaxError):
            raise CannotCompile(error.lineno or 0, f"{type(error).__name__}: {error.msg}") from None
        if isinstance(error, RecursionError | MemoryError):
            raise CannotCompile(0, "the file is too large or too deeply nested for Python to read") from None
        if isinstance(error, ValueError | OverflowError):
            raise CannotCompile(0, f"Python cannot read the file: {error}") from None


def compile_file(text: str, path: str, keep_tree: bool) -> tuple[bytes, _ast.Module | None]:
    """The marshalled bytecode, and the tree if it is asked for: a tree takes far more time and memory."""
    with Compiling(text):
        tree = parse(text, path) if keep_tree else None
        try:
            code = compile(tree or text, path, "exec", dont_inherit=True)
        except RecursionError:
            # Python compiles deeper nesting from text than from a tree.
            code = compile(text, path, "exec", dont_inherit=True)
        return marshal.dumps(code), tree


def imported_names(text: str) -> Iterator[str]:
    """Each name that the file imports anywhere, in order, with the leading dots of a relative one.

    `from a import b` gives `a` and `a.b`, since `b` may be a module. In a file that does not parse, only an import
    that fits on one line is found.
    """
    return names_imported_by(_statements_with_imports(text))


def names_imported_by(statements: list[_ast.stmt]) -> Iterator[str]:
    pending: list[_ast.AST] = list(reversed(statements))
    while pending:
        node = pending.pop()
        if isinstance(node, _ast.Import):
            for alias in node.names:
                yield alias.name
        elif isinstance(node, _ast.ImportFrom):
            yield source_module(node)
            for alias in node.names:
                if alias.name != "*":
                    yield full_name(node, alias)
        else:
            for field in reversed(_BLOCK_FIELDS):
                pending += reversed(getattr(node, field, ()))


def _statements_with_imports(text: str) -> list[_ast.stmt]:
    """Statements that between them hold the file's imports.

    Imports are usually at the top, so the text is cut after the last line that has the word. That costs little even
    where the rest is too large to compile in time. If the cut splits a statement, the whole text is parsed instead.
    """
    last_mention = text.rfind("import")
    if last_mention < 0:
        return []
    line_end = text.find("\n", last_mention)
    head = text if line_end < 0 else text[:line_end]
    if statements := _statements(head) or _statements(text):
        return statements
    for line in head.split("\n"):
        if "import" in line:
            statements += _statements(line.strip())
    return statements


def _statements(text: str) -> list[_ast.stmt]:
    """The top-level statements, or none if the text does not parse."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            return parse(text, "<imports>").body
        except _COMPILE_ERRORS:
            return []


def source_module(statement: _ast.ImportFrom) -> str:
    """The `..a` of `from ..a import b`."""
    return "." * statement.level + (statement.module or "")


def full_name(statement: _ast.ImportFrom, alias: _ast.alias) -> str:
    """`..a.b` for the `b` of `from ..a import b`, and `.b` for that of `from . import b`."""
    separator = "." if statement.module else ""
    return source_module(statement) + separator + alias.name
