"""Takes the solution out of a text of the teacher's: Python, a notebook, C, C++ or Java."""

from __future__ import annotations

import ast
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from ..graders.assignment import parse_each
from ..graders.nbgrader import HIDDEN_TESTS
from ..selfcheck.notebook import source_of
from .excerpt import Definition, first_line, without_comments
from .request import Refusal

_BEGIN = re.compile(r"(\s*)(#+|//+|/\*+)\s*BEGIN (SOLUTION|HIDDEN TESTS|MARK SCHEME)\b")
_END = re.compile(r"\s*(#+|//+|/\*+)\s*END (SOLUTION|HIDDEN TESTS|MARK SCHEME)\b")
_MARK_SCHEME = re.compile(r"^[^\n]*BEGIN MARK SCHEME.*?(END MARK SCHEME[^\n]*\n?|\Z)", re.MULTILINE | re.DOTALL)
# otter's marks. The first follows a line of code: on a line of its own, it is only a heading.
_SOLUTION_LINE = re.compile(r"(\s*)(?=[^\s#])(?:([\w., \[\]]+?)\s*=(?!=))?.*#\s*SOLUTION\b( NO PROMPT)?")
_OTTERS_OWN_LINE = re.compile(r".*#\s*(SEED|(BEGIN|END) PROMPT)\s*$")
_WRITTEN_SOLUTION = re.compile(r"^\s*(\*\*|<strong>)solution:?(\*\*|</strong>)", re.IGNORECASE | re.MULTILINE)
_SOLUTION_TAG = "otter_assign_solution_cell"
_BLANK = re.compile(
    r"YOUR CODE HERE|NotImplementedError|\bTODO\b|^\s*(pass|\S+ = \.\.\.|\.\.\.)\s*$|_{4}", re.MULTILINE
)
# A comment, a string, a character, a line for the preprocessor, or any other single character.
_C_TOKEN = re.compile(
    r"""//[^\n]*|/\*.*?\*/|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|^[ \t]*#(?:\\\n|[^\n])*|.""", re.S | re.M
)
# A macro, or a variable with its value.
_C_CONSTANT = re.compile(
    r"^[ \t]*(?:#[ \t]*define[ \t]+(\w+)(?:\\\n|.)*|\w[\w \t*<>:,\[\]]*?[ \t*](\w+)(?:\[\w*\])*[ \t]*=[^;]*;[ \t]*)\n",
    re.MULTILINE,
)
_C_FUNCTION_HEAD = re.compile(r"\)[\w\s,.]*$|=\s*$")
_C_ENDINGS = (".c", ".cpp", ".cc", ".cxx", ".c++", ".h", ".hpp", ".java")
_PLACEHOLDER = "YOUR CODE HERE"
OPEN_SEED = 0
"""What students get in place of the seed of hidden tests."""


def has_markers(name: str, text: str) -> bool:
    """Whether it says which of its parts are the solution."""
    if name.endswith(".ipynb"):
        cells = json.loads(text)["cells"]
        return any(_is_solution_cell(cell) or has_markers("", source_of(cell)) for cell in cells)
    marks = (_BEGIN.match(line) or _SOLUTION_LINE.match(line) for line in text.split("\n"))
    return any(mark and "SOLUTION" in mark[0] for mark in marks)


def has_blanks(name: str, text: str) -> bool:
    """Whether it looks like something to fill in."""
    sources = map(source_of, json.loads(text)["cells"]) if name.endswith(".ipynb") else [text]
    return any(map(_BLANK.search, sources))


def without_solution(name: str, text: str) -> str | None:
    """None where there is no telling what to take out."""
    if name.endswith(".ipynb"):
        return notebook_without_solutions(text) if has_markers(name, text) else _notebook_without_bodies(text)
    if has_markers(name, text):
        return _without_marked_parts(name, text)
    if name.endswith(".py"):
        return python_without_bodies(text, keeps_private=False) or None
    return _c_without_bodies(text) if name.endswith(_C_ENDINGS) else None


def empty(name: str, functions: list[str]) -> str:
    """Nothing for a language whose comments are not known."""
    if not name.endswith((".py", *_C_ENDINGS)):
        return ""
    mark = "#" if name.endswith(".py") else "//"
    return f"{mark} The tests call: {', '.join(functions)}\n" * bool(functions) + f"{mark} {_PLACEHOLDER}\n"


def _without_marked_parts(name: str, text: str) -> str:
    lines = []
    opened = None
    for number, line in enumerate(text.split("\n"), 1):
        if opened:
            opened = None if _END.match(line) else opened
        elif begin := _BEGIN.match(line):
            opened = f"line {number} has BEGIN {begin[3]}, and no END {begin[3]} follows"
            indent, mark, kind = begin.groups()
            if kind == "SOLUTION" and "NO PROMPT" not in line:
                is_python = mark.startswith("#")
                lines += [f"{indent}{'#' if is_python else '//'} {_PLACEHOLDER}"]
                lines += [f"{indent}raise NotImplementedError" if indent else "..."] * is_python
        elif _END.match(line):
            raise Refusal(f"in {name}, line {number} ends a part that no BEGIN line starts: add that line")
        elif solution := _SOLUTION_LINE.match(line):
            indent, target, has_no_prompt = solution.groups()
            lines += [] if has_no_prompt else [f"{indent}{target} = ..." if target else f"{indent}..."]
        elif not _OTTERS_OWN_LINE.match(line):
            lines.append(line)
    if opened:
        raise Refusal(f"in {name}, {opened}: add that line")
    return "\n".join(lines)


def without_seed(text: str, variable: str) -> str:
    """otter's notebook for the autograder sets this variable to the seed of its hidden tests."""
    notebook = json.loads(text)
    setting = re.compile(rf"^([ \t]*{re.escape(variable)}[ \t]*=).*", re.MULTILINE)
    for cell in notebook["cells"]:
        cell["source"] = setting.sub(rf"\1 {OPEN_SEED}", source_of(cell)).splitlines(keepends=True)
    return json.dumps(notebook, indent=1, ensure_ascii=False) + "\n"


def without_hidden_tests(text: str) -> str:
    return HIDDEN_TESTS.sub("", text)


def _is_solution_cell(cell: dict[str, Any]) -> bool:
    return bool(cell.get("metadata", {}).get("nbgrader", {}).get("solution"))


def _is_written_answer(cell: dict[str, Any]) -> bool:
    """As otter marks one."""
    is_marked = _SOLUTION_TAG in cell.get("metadata", {}).get("tags", ()) or _WRITTEN_SOLUTION.search(source_of(cell))
    return bool(is_marked) and cell.get("cell_type") != "code"


def notebook_without_solutions(text: str) -> str:
    """What its cells once showed goes too."""
    notebook = json.loads(text)
    for number, cell in enumerate(notebook["cells"], 1):
        source = _MARK_SCHEME.sub("", source_of(cell))
        is_code = cell.get("cell_type") == "code"
        if _is_written_answer(cell) or (_is_solution_cell(cell) and not (is_code and has_markers("", source))):
            cell.pop("attachments", None)
            source = f"# {_PLACEHOLDER}\nraise NotImplementedError" if is_code else "YOUR ANSWER HERE"
        cell["source"] = _without_marked_parts(f"cell {number} of the notebook", source).splitlines(keepends=True)
        if is_code:
            cell.update(outputs=[], execution_count=None)
    notebook.get("metadata", {}).pop("widgets", None)
    return json.dumps(notebook, indent=1, ensure_ascii=False) + "\n"


def _notebook_without_bodies(text: str) -> str | None:
    """Any cell of text may be an answer, so only the outlines of its code are left."""
    notebook = json.loads(text)
    sources = [source_of(cell) for cell in notebook["cells"] if cell.get("cell_type") == "code"]
    outline = python_without_bodies("\n".join(filter(_is_python, sources)), keeps_private=False)
    cell = {"cell_type": "code", "id": "starter", "metadata": {}, "source": outline}
    return notebook_without_solutions(json.dumps({**notebook, "cells": [cell]})) if outline else None


def _is_python(text: str) -> bool:
    return bool(parse_each([text]))


def without_examples(text: str, hidden: Iterable[str]) -> str:
    """Cuts each docstring short before its examples, if one of the `hidden` texts has that docstring."""
    for docstring in {docstring for each in hidden for docstring in _docstrings_as_written(each)}:
        words, prompt, _ = docstring.partition(">>>")
        quotes = docstring[-3:] if docstring.endswith(('"""', "'''")) else docstring[-1]
        text = text.replace(docstring, f"{words.rstrip()} {quotes}" if prompt else docstring)
    return text


def _docstrings_as_written(text: str) -> Iterator[str]:
    for node in ast.walk(ast.parse(text)):
        if isinstance(node, ast.Module | Definition) and ast.get_docstring(node):
            yield ast.get_source_segment(text, node.body[0]) or ""


def python_without_bodies(text: str, keeps_private: bool) -> str:
    """Only the signatures and docstrings of its functions and classes, and the imports that those use."""
    try:
        text = without_comments(text)
        tree = ast.parse(text)
    except Exception:  # It is not Python, and so no part of it can be told from another.
        return ""
    outline = _Outline(text, keeps_private)
    definitions = "\n\n".join(outline.definitions_in(tree))
    words = outline.names
    # Such as a default value, or the name of a type. One may be made of an earlier one.
    constants: list[ast.stmt] = []
    for statement in reversed(tree.body):
        if isinstance(statement, ast.Assign) and ast.unparse(statement.targets[0]) in words:
            constants.insert(0, statement)
            words |= _names_in([statement.value])
    imports = [node for node in tree.body if isinstance(node, ast.Import | ast.ImportFrom)]
    for node in imports:
        is_future = getattr(node, "module", "") == "__future__"
        node.names = [each for each in node.names if is_future or (each.asname or each.name).split(".")[0] in words]
    opening = [outline.docstring_of(tree), *(f"{ast.unparse(node)}\n" for node in imports if node.names)]
    opening += [f"{ast.get_source_segment(text, node)}\n" for node in constants]
    return "\n\n".join(filter(None, ("".join(opening), definitions)))


def _names_in(nodes: Iterable[ast.AST]) -> set[str]:
    return {each.id for node in nodes for each in ast.walk(node) if isinstance(each, ast.Name)}


class _Outline:
    def __init__(self, text: str, keeps_private: bool) -> None:
        self._text = text
        self._keeps_private = keeps_private
        self.names: set[str] = set()
        """Those that its signatures use."""

    def definitions_in(self, owner: ast.Module | ast.ClassDef) -> Iterator[str]:
        for node in owner.body:
            if isinstance(node, Definition):
                is_private = node.name.startswith("_") and not node.name.endswith("__")
                if self._keeps_private or not is_private:
                    yield self._definition(node)

    def _definition(self, node: Definition) -> str:
        lines = self._text.split("\n")
        start = node.body[0]
        before_body = lines[first_line(start) - 1].encode()[: start.col_offset].decode()
        header = "\n".join([*lines[first_line(node) - 1 : first_line(start) - 1], before_body]).rstrip()
        self.names |= _names_in(child for child in ast.iter_child_nodes(node) if child not in node.body)
        margin = lines[node.lineno - 1][: node.col_offset]
        indent = before_body if before_body.isspace() else margin + ("\t" if "\t" in margin else "    ")
        docstring = self.docstring_of(node)
        opening = f"{header}\n{indent}{docstring}" if docstring else f"{header}\n"
        if not isinstance(node, ast.ClassDef):
            return f"{opening}{indent}# {_PLACEHOLDER}\n{indent}raise NotImplementedError\n"
        # The fields of a dataclass are its signature.
        fields = [each for each in node.body if isinstance(each, ast.AnnAssign)]
        self.names |= _names_in(part for field in fields for part in (field.annotation, field.value) if part)
        listed = "".join(f"{indent}{ast.unparse(field)}\n" for field in fields)
        members = "\n".join(filter(None, (listed, *self.definitions_in(node))))
        return opening + (members or f"{indent}pass\n" * (not docstring))

    def docstring_of(self, node: ast.Module | Definition) -> str:
        return f"{ast.get_source_segment(self._text, node.body[0])}\n" if ast.get_docstring(node) else ""


def _c_without_bodies(text: str) -> str:
    """For C, C++ and Java. Comments go, and so do the macros and constants that no declaration uses."""
    kept = ""
    depth = 0
    for token in _C_TOKEN.findall(text):
        if depth:
            depth += (token == "{") - (token == "}")
        elif token == "{" and _C_FUNCTION_HEAD.search(kept[-200:]):
            depth = 1
            line = kept.rpartition("\n")[2]
            indent = line[: len(line) - len(line.lstrip())]
            kept += f"{{\n{indent}    // {_PLACEHOLDER}\n{indent}}}"
        elif not token.startswith(("//", "/*")):
            kept += token
    return _without_unused_constants(kept)


def _without_unused_constants(text: str) -> str:
    """One may have been used only by another that goes."""
    uses = Counter(re.findall(r"\w+", text))
    shorter = _C_CONSTANT.sub(lambda found: found[0] if uses[found[1] or found[2]] > 1 else "", text)
    return text if shorter == text else _without_unused_constants(shorter)
