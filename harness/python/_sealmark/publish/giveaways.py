"""Says why some of the teacher's code could tell a student the solution, or something of a hidden test.

No rule can be sure of that, so these lean to caution. `--share` overrules them for a file.
"""

from __future__ import annotations

import ast
import contextlib
import re
from collections.abc import Collection, Iterable
from pathlib import PurePosixPath
from typing import NamedTuple

from ..selfcheck.contents import PlanItem
from .excerpt import Definition, Piece
from .request import Request

_SOLVING_NAME = re.compile(
    r"solution|solve|reference|oracle|correct|expected|answer|model|naive|brute|golden|truth|(^|_)(ref|sol|key)(_|$)",
    re.IGNORECASE,
)
_CHECKING_NAME = re.compile(r"_*(test|check|assert|is_|verify|run|call|read|load)", re.IGNORECASE)
_SEEDING = ("seed", "Random", "RandomState", "default_rng")
_Function = ast.FunctionDef | ast.AsyncFunctionDef


class Giveaway(NamedTuple):
    reason: str
    """It continues "because ..."."""
    file: str | None = None
    """The one to `--share`, if that would help."""


def solution_files(items: Iterable[PlanItem]) -> set[str]:
    """Every solution and reference, with what lies in a solution's own folder."""
    files = set()
    for item in items:
        cases = [case for unit in item["units"] for case in unit["cases"]]
        files |= {case["expect"]["reference"]["file"] for case in cases if "reference" in case.get("expect", {})}
        folders = [item.get("sample_folder", "")]
        if "solution" in item:
            files.add(item["solution"])
            folders.append("".join(item["solution"].rpartition("/")[:2]))
        tests_folders = tuple(filter(None, folders))
        beside = (path for path in item.get("teacher_files", ()) if path.startswith(tests_folders))
        files.update(path for path in beside if path not in (*item.get("suite", ()), *item.get("shared", ())))
    return files


class Giveaways:
    def __init__(self, request: Request, item: PlanItem) -> None:
        self._shared = request.share
        self.solution_files = solution_files(request.items)
        texts = [request.text(path) for path in self.solution_files if path.endswith(".py")]
        texts += [text for path, text in request.samples.get(item["name"], {}).items() if path in item["files"]]
        functions = [function for text in texts for function in _top_level_functions(text)]
        self._names = {function.name for function in functions} | {item.get("function", "main")}
        self._names.discard("main")
        self._bodies = {_body_of(function) for function in functions if _is_substantial(function)}

    def is_shared(self, path: str) -> bool:
        return path in self._shared

    def among(self, kept: Collection[Piece], for_hidden: Collection[Piece]) -> Giveaway | None:
        """`for_hidden` is what the hidden tests need."""
        for piece in sorted(kept, key=lambda piece: (piece.path, piece.node.lineno)):
            if piece.path in self.solution_files:
                return Giveaway(f"it needs your solution {piece.path}")
            if self.is_shared(piece.path):
                continue
            reason = self._solves(piece)
            if piece in for_hidden and not piece.is_test:
                reason = reason or _tells_of_hidden(piece, kept, for_hidden)
            if reason:
                return Giveaway(f"{reason} ({piece.path}, line {piece.node.lineno})", piece.path)
        return None

    def _solves(self, piece: Piece) -> str | None:
        in_solution_module = _SOLVING_NAME.search(PurePosixPath(piece.path).stem)
        for node in piece.walk():
            if not isinstance(node, _Function):
                continue
            if _body_of(node) in self._bodies:
                return f"`{node.name}` is the same as a function of your solution"
            is_namesake = any(f"_{node.name}".endswith(f"_{name}") for name in self._names)
            is_suspect = is_namesake or in_solution_module or _SOLVING_NAME.search(node.name)
            if is_suspect and not _CHECKING_NAME.match(node.name) and _is_substantial(node):
                return f"`{node.name}` may be a solution"
        return None


def _tells_of_hidden(piece: Piece, kept: Collection[Piece], for_hidden: Collection[Piece]) -> str | None:
    if not piece.uses.isdisjoint(_SEEDING) or any("seed" in name.lower() for name in piece.binds):
        return None if piece.is_import else "it shares a seed with hidden tests"
    if any(map(_is_table, piece.walk())) and (name := _name_of_shared_table(piece, kept)):
        return f"hidden tests use the table `{name}` too"
    for node in piece.walk():
        if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store):
            if any(node.attr in each.uses for each in for_hidden) and all(node.attr not in each.uses for each in kept):
                return f"it sets up `{node.attr}` for hidden tests"
    return None


def _name_of_shared_table(piece: Piece, kept: Collection[Piece]) -> str | None:
    """What a function makes is as visible as any test that takes all of it, as one does with a fixture."""
    if not isinstance(piece.node, Definition):
        return min(piece.binds, default=None)
    stored = {node.attr for node in piece.walk() if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store)}
    indexed = {_last_name(node.value) for each in kept for node in each.walk() if isinstance(node, ast.Subscript)}
    return min((piece.binds | stored) & indexed, default=None)


def _last_name(node: ast.expr) -> str:
    """`rows` for `rows`, `self.rows` and `rows()`."""
    node = node.func if isinstance(node, ast.Call) else node
    return getattr(node, "id", None) or getattr(node, "attr", "")


def _is_table(node: ast.AST) -> bool:
    return len(getattr(node, "elts", None) or getattr(node, "keys", ())) > 1


def _top_level_functions(text: str) -> list[_Function]:
    with contextlib.suppress(SyntaxError, ValueError):
        return [node for node in ast.parse(text).body if isinstance(node, _Function)]
    return []


def _statements_of(function: _Function) -> list[ast.stmt]:
    return function.body[1:] if ast.get_docstring(function) else function.body


def _body_of(function: _Function) -> str:
    return "\n".join(map(ast.dump, _statements_of(function)))


def _is_substantial(function: _Function) -> bool:
    """It is neither a stub, nor a function that only gives back a constant."""
    kinds = (ast.Call, ast.BinOp, ast.Compare, ast.For, ast.While, ast.Subscript, ast.comprehension)
    statements = [statement for statement in _statements_of(function) if not isinstance(statement, ast.Raise)]
    return any(isinstance(node, kinds) for statement in statements for node in ast.walk(statement))
