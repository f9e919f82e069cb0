"""Cuts the teacher's Python files down to what some tests need. Comments go too.

A file is a list of pieces: its top-level statements, and the members of its classes of tests. A piece is kept if a
piece that is kept uses a name which it binds. Names are matched across all the files, so too much may be kept, and
`giveaways` looks at all that is.
"""

from __future__ import annotations

import ast
import contextlib
import copy
import functools
import io
import re
import tokenize
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import PurePosixPath

Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef

# A test runner looks for these names itself.
_HOOK = re.compile(r"(async)?(set_?up|tear_?down)|pytest|load_tests|maxDiff|longMessage|__", re.IGNORECASE)


@dataclass(eq=False)
class Piece:
    path: str
    node: ast.stmt
    owner: Piece | None = None
    """The class of tests that it is a member of."""
    members: list[Piece] = field(default_factory=list)
    binds: set[str] = field(default_factory=set)
    uses: set[str] = field(default_factory=set)
    strings: set[str] = field(default_factory=set)

    @property
    def name(self) -> str:
        return self.node.name if isinstance(self.node, Definition) else ""

    @property
    def is_test(self) -> bool:
        return _is_test(self.node)

    @property
    def is_import(self) -> bool:
        return isinstance(self.node, ast.Import | ast.ImportFrom)

    def walk(self) -> Iterator[ast.AST]:
        """Its own nodes, without those of its members."""
        members = {member.node for member in self.members}
        yield self.node
        for child in ast.iter_child_nodes(self.node):
            if child not in members:
                yield from ast.walk(child)


class TeacherCode:
    def __init__(self, texts: Mapping[str, str]) -> None:
        self._texts: dict[str, str] = {}
        self.pieces: dict[str, list[Piece]] = {}
        """Each file's top-level ones."""
        for path, text in texts.items():
            # What is not Python cannot be needed by a test that works.
            with contextlib.suppress(SyntaxError, ValueError, tokenize.TokenError):
                self._texts[path], self.pieces[path] = _read(path, text)
        self._modules = {_module_name(path) for path in self.pieces}
        self._bound = {path: {name for piece in own for name in piece.binds} for path, own in self.pieces.items()}

    def all_of(self, path: str) -> list[Piece]:
        return [each for piece in self.pieces.get(path, ()) for each in _with_members(piece)]

    def files_that_bind(self, names: Collection[str], among: Iterable[str]) -> list[str]:
        return [path for path in among if not self._bound.get(path, set()).isdisjoint(names)]

    def reach(self, files: Iterable[str], names: Iterable[str], tests: Collection[Piece] = ()) -> set[Piece]:
        """What has to be kept, if these files are imported, these names are used and these tests run."""
        opened = set(files)
        needed = set(names)
        kept: set[Piece] = set()
        found = [*tests, *(test.owner for test in tests if test.owner)]
        while True:
            kept.update(found)
            needed.update(*(piece.uses for piece in found))
            opened.update(path for piece in found for path in self._files_named_by(piece))
            candidates = (piece for path in opened for piece in self.all_of(path) if piece not in kept)
            found = [piece for piece in candidates if self._is_needed(piece, needed, kept)]
            if not found:
                return kept

    def reach_all_of(self, path: str) -> set[Piece]:
        return self.reach([path], (), [piece for piece in self.all_of(path) if not piece.is_import])

    def _files_named_by(self, piece: Piece) -> list[str]:
        names = piece.uses if piece.is_import else {part for text in piece.strings for part in text.split(".")}
        # An import may stand inside a function.
        names = names.union(*(_names_in_import(node) for node in piece.walk()))
        return [path for path in self.pieces if _module_name(path) in names]

    def _is_needed(self, piece: Piece, needed: set[str], kept: set[Piece]) -> bool:
        if piece.is_test or (piece.owner and piece.owner not in kept):
            return False
        if not needed.isdisjoint(piece.binds) or any(map(_HOOK.match, piece.binds)):
            return True
        if piece.is_import:
            return self._is_import_needed(piece, needed)
        if isinstance(piece.node, Definition):
            return any(isinstance(node, ast.keyword) and node.arg in ("autouse", "name") for node in _decorating(piece))
        if isinstance(piece.node, ast.Assign | ast.AnnAssign) and piece.binds:
            return False
        if isinstance(piece.node, ast.Expr) and isinstance(piece.node.value, ast.Constant):
            return False
        # Any other statement is there for its effect, which matters unless it is on something that is cut.
        own = {name for each in self.pieces[piece.path] if not each.is_import for name in each.binds}
        touched = (piece.uses & own) | piece.binds
        return not touched or not needed.isdisjoint(touched) or _only_imports(piece)

    def _is_import_needed(self, piece: Piece, needed: set[str]) -> bool:
        if self._modules.isdisjoint(piece.uses):
            return True
        if "*" in piece.binds:
            return bool(self.files_that_bind(needed, self._files_named_by(piece)))
        others = (each for each in self.all_of(piece.path) if not each.is_import)
        is_for_its_effect = all(piece.binds.isdisjoint(each.uses) for each in others)
        return is_for_its_effect and isinstance(piece.node, ast.Import)

    def files_of(self, kept: Collection[Piece]) -> set[str]:
        """A module that is imported has to be there, even if nothing of it is kept."""
        return {path for piece in kept for path in (piece.path, *self._files_named_by(piece))}

    def render(self, path: str, kept: Collection[Piece]) -> str:
        return "".join(self.render_piece(piece, kept) for piece in self.pieces[path] if piece in kept)

    def render_piece(self, piece: Piece, kept: Collection[Piece]) -> str:
        text = self._texts[piece.path]
        node = piece.node
        indent = text.split("\n")[node.lineno - 1][: node.col_offset] if piece.owner else ""
        if piece.is_import:
            return f"{indent}{ast.unparse(node)}\n"
        if not isinstance(node, Definition):
            return f"{indent}{ast.get_source_segment(text, node)}\n"
        if not piece.members:
            return "\n" + lines_of(text, first_line(node), node.end_lineno or 0)
        members = "".join(self.render_piece(member, kept) for member in piece.members if member in kept)
        header = lines_of(text, first_line(node), first_line(node.body[0]) - 1)
        return f"\n{header}{members or indent + '    pass'}\n"


@functools.cache
def _read(path: str, text: str) -> tuple[str, list[Piece]]:
    """Items that share a file get the very same pieces, so that what one hides is known to the others."""
    text = without_comments(text)
    return text, list(_pieces_of(path, ast.parse(text).body, None))


def strings_of(pieces: Iterable[Piece]) -> set[str]:
    return {text for piece in pieces for text in piece.strings}


def first_line(node: ast.stmt) -> int:
    return min(each.lineno for each in (node, *getattr(node, "decorator_list", ())))


def lines_of(text: str, first: int, last: int) -> str:
    return "".join(f"{line}\n" for line in text.split("\n")[first - 1 : last])


def without_comments(text: str) -> str:
    lines = text.split("\n")
    for token in tokenize.generate_tokens(io.StringIO(text).readline):
        if token.type == tokenize.COMMENT:
            row, column = token.start
            lines[row - 1] = lines[row - 1][:column].rstrip()
    return "\n".join(lines)


def _module_name(path: str) -> str:
    file = PurePosixPath(path)
    return file.parent.name if file.stem == "__init__" else file.stem


def _with_members(piece: Piece) -> list[Piece]:
    return [piece, *(each for member in piece.members for each in _with_members(member))]


def _is_test(node: ast.AST) -> bool:
    if not isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) or not node.name.startswith("test"):
        return False
    return not any("fixture" in ast.unparse(decorator).partition("(")[0] for decorator in node.decorator_list)


def _decorating(piece: Piece) -> Iterator[ast.AST]:
    for decorator in getattr(piece.node, "decorator_list", ()):
        if "fixture" in ast.unparse(decorator):
            yield from ast.walk(decorator)


def _only_imports(piece: Piece) -> bool:
    """Such as a `try` around an import."""
    simple = [node for node in piece.walk() if isinstance(node, ast.stmt) and not hasattr(node, "body")]
    return all(isinstance(node, ast.Import | ast.ImportFrom | ast.Pass) for node in simple)


def _pieces_of(path: str, statements: list[ast.stmt], owner: Piece | None) -> Iterator[Piece]:
    for statement in statements:
        for node in _one_import_each(statement):
            piece = Piece(path, node, owner)
            if isinstance(node, ast.ClassDef) and any(map(_is_test, ast.walk(node))):
                piece.members = list(_pieces_of(path, node.body, piece))
            piece.binds = _names_bound(node)
            for inner in piece.walk():
                _note_use(piece, inner)
            yield piece


def _one_import_each(statement: ast.stmt) -> Iterator[ast.stmt]:
    if not isinstance(statement, ast.Import | ast.ImportFrom):
        yield statement
        return
    for alias in statement.names:
        single = copy.copy(statement)
        single.names = [alias]
        yield single


def _names_bound(node: ast.AST) -> set[str]:
    if isinstance(node, Definition):
        return {node.name}
    if isinstance(node, ast.alias):
        return {node.asname or node.name.partition(".")[0]}
    if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
        return {node.id}
    if isinstance(node, ast.comprehension | ast.Lambda):
        return set()
    return set().union(*map(_names_bound, ast.iter_child_nodes(node)))


def _names_in_import(node: ast.AST) -> set[str]:
    if isinstance(node, ast.alias):
        return set(node.name.split("."))
    return set((node.module or "").split(".")) if isinstance(node, ast.ImportFrom) else set()


def _note_use(piece: Piece, node: ast.AST) -> None:
    piece.uses |= _names_in_import(node)
    if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Store):
        piece.uses.add(node.id)
    elif isinstance(node, ast.Attribute) and not isinstance(node.ctx, ast.Store):
        piece.uses.add(node.attr)
    elif isinstance(node, ast.arg):  # It may be a fixture.
        piece.uses.add(node.arg)
    elif isinstance(node, ast.JoinedStr):  # It is kept as a pattern for the files that it may name.
        piece.strings.add("".join(str(part.value) if isinstance(part, ast.Constant) else "*" for part in node.values))
    elif isinstance(node, ast.Constant) and isinstance(node.value, str):
        piece.strings.add(node.value)
        if node.value.isidentifier():
            piece.uses.add(node.value)
