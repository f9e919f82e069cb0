"""Tells whether a text that a test is about to execute is known to be the teacher's own.

Only such a text runs beside the tests. A student's text can be cut, joined and respelt in too many ways to be traced,
so everything else is taken for the student's.
"""

from __future__ import annotations

import ast
import functools
import re
import sys
from collections.abc import Iterable, Iterator
from io import FileIO

from ...wire.layout import BUILTINS
from .course import Course
from .source import last_name
from .suite_file import SuiteFile

__builtins__ = BUILTINS

_MAX_TEXT = 1 << 20
_EXECUTORS = ("exec", "eval", "compile")
_PROMPT = re.compile(r"^\s*(>>>|\.\.\.)")
_HOLE = re.compile(r"\{[^{}]*\}|%[sdrfig]")
_DOTTED_NAME = re.compile(r"[\w.]+")
# A text that uses no other names than these can reach nothing of the test's.
_HARMLESS_NAMES = frozenset("abs bool complex dict divmod float frozenset int max min pow round set sum tuple".split())
_ARITHMETIC = (ast.Expression, ast.Constant, ast.BinOp, ast.UnaryOp, ast.BoolOp, ast.Compare, ast.IfExp, ast.Call)
_CONTAINERS = (ast.List, ast.Tuple, ast.Set, ast.Dict)
_OPERATORS = (ast.operator, ast.unaryop, ast.boolop, ast.cmpop, ast.Load)


class OwnText:
    def __init__(self, file: SuiteFile, course: Course) -> None:
        self._file = file
        self._course = course
        self._file_lines: dict[str, set[str]] = {}

    def is_own(self, text: str) -> bool:
        return len(text) < _MAX_TEXT and (self._is_written_out(text) or _is_plain_data(text) or self._fits(text))

    def _is_written_out(self, text: str) -> bool:
        """Whether each of its lines is a whole line of one of the teacher's strings, or of a file that a test read."""
        if _DOTTED_NAME.fullmatch(text.strip()):
            return self._is_own_name(text)
        for path in self._course.opened_teacher_files - self._file_lines.keys():
            self._file_lines[path] = _lines_of_file(path)
        lines = _lines([text])
        return any(lines <= known for known in (self._string_lines, *self._file_lines.values()))

    def _is_own_name(self, text: str) -> bool:
        """A student could guess a word such as `expected`, but not send the very object that the test holds."""
        if text in self._strings and (not text.isidentifier() or sys.intern(text) is text):
            return True
        return any(f">>> {text.strip()}\n" in each for each in self._strings)

    def _fits(self, text: str) -> bool:
        """Whether it is one of the teacher's templates, such as `f"lab.{name}({n})"`, filled with harmless things."""
        for template in self._templates:
            if filled := template.fullmatch(text):
                if all(part in self._strings or _is_plain_data(part) for part in filled.groups()):
                    return True
        return False

    @functools.cached_property
    def _strings(self) -> set[str]:
        return {text for source in self._file.sources for text in source.strings}

    @functools.cached_property
    def _string_lines(self) -> set[str]:
        return _lines(self._strings)

    @functools.cached_property
    def _templates(self) -> list[re.Pattern[str]]:
        trees = [source.tree for source in self._file.sources if not source.identifiers.isdisjoint(_EXECUTORS)]
        templates = filter(None, (_template(node) for tree in trees for node in _executed_expressions(tree)))
        return [re.compile("(.*?)".join(map(re.escape, parts)), re.DOTALL) for parts in templates if any(parts)]


def _lines(texts: Iterable[str]) -> set[str]:
    """Without indentation and doctest's prompts."""
    return {_PROMPT.sub("", line).strip() for text in texts for line in text.splitlines()} - {""}


def _lines_of_file(path: str) -> set[str]:
    try:
        with FileIO(path) as file:
            return _lines([file.read(_MAX_TEXT).decode(errors="replace")])
    except OSError:
        return set()


def _is_plain_data(text: str) -> bool:
    """Whether it is an expression of literals and arithmetic alone."""
    try:
        tree = ast.parse(text.strip(), mode="eval")
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return False
    for node in ast.walk(tree):
        is_harmless_name = isinstance(node, ast.Name) and node.id in _HARMLESS_NAMES
        if not is_harmless_name and not isinstance(node, (*_ARITHMETIC, *_CONTAINERS, *_OPERATORS)):
            return False
    return True


def _executed_expressions(tree: ast.Module) -> Iterator[ast.expr]:
    """What is passed to `exec`, `eval` or `compile`, at once or through a variable."""
    nodes = list(ast.walk(tree))
    calls = [node for node in nodes if isinstance(node, ast.Call) and last_name(node.func) in _EXECUTORS]
    arguments = [call.args[0] for call in calls if call.args]
    variables = {argument.id for argument in arguments if isinstance(argument, ast.Name)}
    yield from arguments
    for node in nodes:
        if isinstance(node, ast.Assign) and any(last_name(target) in variables for target in node.targets):
            yield node.value


def _template(node: ast.expr) -> list[str] | None:
    """The fixed parts of a string that is being put together, with a hole between each two."""
    match node:
        case ast.Constant(value=str(text)):
            return [text]
        case ast.JoinedStr():
            return _concatenation(node.values)
        case ast.BinOp(op=ast.Add()):
            return _concatenation([node.left, node.right])
        case ast.BinOp(op=ast.Mod(), left=ast.Constant(value=str(text))):
            return _HOLE.split(text)
        case ast.Call(func=ast.Attribute(attr="format", value=ast.Constant(value=str(text)))):
            return _HOLE.split(text)
    return None


def _concatenation(nodes: Iterable[ast.expr]) -> list[str]:
    parts = [""]
    for node in nodes:
        first, *rest = _template(node) or ["", ""]
        parts[-1] += first
        parts += rest
    return parts
