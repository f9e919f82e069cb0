"""Tells whether an error at a file's top level only shows that this is not the student's own computer."""

from __future__ import annotations

import _ast

from ..analysis import syntax

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

# Python is often installed without these.
_SCREEN_MODULES = ("tkinter", "_tkinter", "turtle")
_NO_SCREEN_TEXTS = ("display", "video device", "video system")


def what_is_lacking(error: BaseException, path: str, read_source: Callable[[], bytes]) -> str | None:
    """`file`, `screen` or `arguments`, or None for an error that would happen anywhere."""
    # The sandbox refuses a path outside the working folder, which is how one on the student's desktop may look.
    if isinstance(error, FileNotFoundError) or (isinstance(error, PermissionError) and error.filename):
        return "file"
    if _needs_screen(error):
        return "screen"
    is_too_few = isinstance(error, IndexError) or (type(error) is ValueError and "not enough values" in str(error))
    if is_too_few and _came_from_arguments(error, path, read_source()):
        return "arguments"
    return None


def _needs_screen(error: BaseException) -> bool:
    if isinstance(error, ImportError):
        return (error.name or "").partition(".")[0] in _SCREEN_MODULES or _came_from_choosing_a_backend(error)
    is_toolkits = type(error).__module__ in ("_tkinter", "pygame")
    return is_toolkits and any(text in str(error) or "init.tcl" in str(error) for text in _NO_SCREEN_TEXTS)


def _came_from_choosing_a_backend(error: BaseException) -> bool:
    """As after `matplotlib.use("TkAgg")`."""
    entry = error.__traceback__
    while entry is not None:
        frame = entry.tb_frame
        if frame.f_code.co_name == "switch_backend" and frame.f_globals.get("__name__") == "matplotlib.pyplot":
            return True
        entry = entry.tb_next
    return False


def _came_from_arguments(error: BaseException, path: str, source: bytes) -> bool:
    """Whether a line that the error came through uses `argv`, or a name that was given a part of it."""
    lines = set()
    entry = error.__traceback__
    while entry is not None:
        if entry.tb_frame.f_code.co_filename == path:
            lines.add(entry.tb_lineno)
        entry = entry.tb_next
    try:
        nodes = list(_walk(syntax.parse(source, path)))
    except SyntaxError:  # A notebook, of which only some cells are Python.
        return False
    holders = {"argv"}
    for node in nodes:
        if isinstance(node, _ast.Assign) and not holders.isdisjoint(map(_name_of, _walk(node.value))):
            holders.update(target.id for target in node.targets if isinstance(target, _ast.Name))
    return any(_name_of(node) in holders and getattr(node, "lineno", 0) in lines for node in nodes)


def _name_of(node: _ast.AST) -> str | None:
    return getattr(node, "id", None) or getattr(node, "attr", None)


def _walk(tree: _ast.AST) -> Iterator[_ast.AST]:
    """Every node, in the order of the source."""
    pending = [tree]
    while pending:
        node = pending.pop()
        yield node
        for field in reversed(node._fields):
            value = getattr(node, field, None)
            children = value if isinstance(value, list) else [value]
            pending += [child for child in reversed(children) if isinstance(child, _ast.AST)]
