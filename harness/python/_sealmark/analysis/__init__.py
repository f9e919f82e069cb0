"""Reads a submission without running it: its imports, its syntax and the rules that it breaks.

This runs in a confined child that may be ended at any moment, so each finding is yielded as soon as it is made.
The fork server loads it, and every module loaded there makes each unit dearer: keep `ast`, `re` and `typing` out.
"""

from __future__ import annotations

import _ast
import marshal
import warnings

from .lexer import imports
from .modules import Modules
from .rules import Rules

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

__all__ = ["read"]


def read(sources: dict[str, str], graded: list[str], rules: dict[str, list[str]] | None) -> Iterator[tuple[Any, ...]]:
    """Yields what the graded files hold, and the student's own modules that they import.

    For each file: `("import", name)` for each module that is not the student's, then `("code", path, marshalled)` or
    `("syntax", path, line, message)`, then `("broken", path, line, message)` for each broken rule. What takes every
    file to see comes last, with line 0 where something required is missing.
    """
    modules = Modules(sources, graded)
    checks = Rules(rules, modules) if rules else None
    announced = set()
    for path in modules.reached:
        text = sources[path]
        for name in imports(text) if "import" in text else ():
            if not modules.follow(name, path) and name not in announced:
                announced.add(name)
                yield "import", name
        event, tree = _compile(text, path, keep_tree=checks is not None)
        yield event
        if checks and tree:
            for finding in checks.check(path, tree):
                yield "broken", *finding
    for finding in checks.finish() if checks else ():
        yield "broken", *finding


def _compile(text: str, path: str, keep_tree: bool) -> tuple[tuple[Any, ...], _ast.Module | None]:
    if "\0" in text:
        return ("syntax", path, text.count("\n", 0, text.index("\0")) + 1, "the file contains a NUL byte"), None
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            tree: Any = compile(text, path, "exec", _ast.PyCF_ONLY_AST, dont_inherit=True) if keep_tree else None
            try:
                code = compile(tree or text, path, "exec", dont_inherit=True)
            except RecursionError:
                # Python compiles deeper nesting from text than from a tree.
                code = compile(text, path, "exec", dont_inherit=True)
        return ("code", path, marshal.dumps(code)), tree
    except SyntaxError as error:
        return ("syntax", path, error.lineno or 0, f"{type(error).__name__}: {error.msg}"), None
    except (RecursionError, MemoryError):
        return ("syntax", path, 0, "the file is too large or too deeply nested for Python to read"), None
    except (ValueError, OverflowError) as error:
        return ("syntax", path, 0, f"Python cannot read the file: {error}"), None
