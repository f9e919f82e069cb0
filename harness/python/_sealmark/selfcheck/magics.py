"""Turns IPython's own syntax into Python, line for line, as `planner/src/intake/notebook/magics.rs` does."""

from __future__ import annotations

import json
import re
import tokenize
from collections.abc import Callable

_PYTHON_CELLS = ("time", "capture", "prun", "python", "python3")
_WITH_EFFECT = ("cd", "env", "set_env", "mkdir", "pwd", "pylab", "run")
_WITHOUT_EFFECT = tuple(
    """autoreload autosave cat clear conda config cp history load_ext ls lsmagic matplotlib mv pip pip3 precision
    reload_ext reset rm timeit who whos""".split()
)
_INSTALLS = ("pip install ", "pip3 install ", "conda install ")
_PROMPT = re.compile(r"^(>>>|\.\.\.) ?")

Translation = tuple[str, bool]
"""What the first line of a logical line becomes, and whether that stands in for a magic or a shell command."""


def cell_lines(source: str, name: str) -> list[str]:
    """One cell as lines of Python. `name` is the file that the notebook stands in for."""
    lines = source.removesuffix("\n").split("\n") if source else []
    start = next((index for index, line in enumerate(lines) if line.strip()), 0)
    margin, opening = _split_indent(lines[start] if lines else "")
    if opening.startswith("%%"):
        command, arguments = _first_word(opening[2:])
        is_writing = command in ("writefile", "file")
        if is_writing and arguments.split()[-1:] != [name]:
            return _written_file(arguments, lines[start + 1 :])
        if not is_writing and command not in _PYTHON_CELLS:
            return []
    if source.strip() == opening.rstrip() and _is_bare_magic(opening):
        return [_call_of(opening) or "pass"]
    lines = [line.removeprefix(margin) for line in lines]
    if opening.startswith(">>> "):
        lines = [_PROMPT.sub("", line) for line in lines]
    return _translate_lines(lines, _in_cell)


def script_without_magics(text: str) -> str:
    lines = text.split("\n")
    if not any(_is_plainly_ipython(line.lstrip()) for line in lines):
        return text
    return "\n".join(_translate_lines(lines, _in_script))


def _written_file(arguments: str, body: list[str]) -> list[str]:
    content = "".join(f"{line}\n" for line in body)
    call = f'get_ipython().run_cell_magic("writefile", {literal(arguments)}, {literal(content)})'
    return [call, *(f"# {line}".rstrip() for line in body)]


def literal(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def _translate_lines(lines: list[str], translate: Callable[[str], Translation]) -> list[str]:
    """IPython's syntax counts only where a logical line starts: further on, `%` and `!=` are Python."""
    code: list[str] = []
    while rest := lines[len(code) :]:
        indent, statement = _split_indent(rest[0])
        python, is_stand_in = translate(statement)
        code.append(indent + python)
        if is_stand_in:
            code += [""] * next((index for index, line in enumerate(rest) if not line.endswith("\\")), len(rest) - 1)
        else:
            code += rest[1 : _length_of_logical_line([python, *rest[1:]])]
    return code


def _length_of_logical_line(lines: list[str]) -> int:
    reader = (f"{line}\n" for line in lines)
    has_begun = False
    try:
        for token in tokenize.generate_tokens(lambda: next(reader, "")):
            if token.type == tokenize.NEWLINE or (token.type == tokenize.NL and not has_begun):
                return token.end[0]
            has_begun |= token.type != tokenize.COMMENT
    except (tokenize.TokenError, SyntaxError):  # The cell does not compile, however it is cut up.
        pass
    return 1


def _split_indent(line: str) -> tuple[str, str]:
    statement = line.lstrip()
    return line[: len(line) - len(statement)], statement


def _first_word(text: str) -> tuple[str, str]:
    word, *rest = re.split(r"\s", text, maxsplit=1)
    return word, "".join(rest).strip()


def _in_cell(statement: str) -> Translation:
    if statement.startswith("%time "):
        return statement.removeprefix("%time ").lstrip(), False
    if statement.startswith(("%", "!mkdir")):
        return _call_of(statement[1:]) or "pass", True
    if statement.startswith(("!", "?", ",", ";", "/", *_INSTALLS)) or re.fullmatch(r"[\w.*?]*\?\s*", statement):
        return "pass", True
    if assignment := re.fullmatch(r"([\w., \[\]]+)=\s*([%!])(.*)", statement):
        target, mark, command = assignment.groups()
        if mark == "!":
            return f"{target}= []", True
        if command.startswith("time "):
            return f"{target}= {command.removeprefix('time ')}", False
        return f"{target}= {_call_of(command)}", True
    return statement, False


def _in_script(statement: str) -> Translation:
    if not _is_plainly_ipython(statement):
        return statement, False
    python, is_stand_in = _in_cell(statement)
    return (f"{python}  # IPython: {statement}" if is_stand_in else python), is_stand_in


def _is_plainly_ipython(statement: str) -> bool:
    if statement.startswith("%"):
        return _first_word(statement.lstrip("%"))[0] in (*_WITH_EFFECT, *_WITHOUT_EFFECT, *_PYTHON_CELLS)
    return bool(re.match("![a-z]", statement))


def _is_bare_magic(line: str) -> bool:
    """Such as `ls` or `cd data`, but not `cd = 3`."""
    command, arguments = _first_word(line.rstrip())
    if not arguments:
        return command in (*_WITHOUT_EFFECT, "pwd")
    is_option_or_path = re.match(r"""-[^\W\d_]|[^\W_]|[.~'"$]|/(?!=)""", arguments)
    return command in (*_WITH_EFFECT, *_WITHOUT_EFFECT) and bool(is_option_or_path)


def _call_of(magic: str) -> str | None:
    command, arguments = _first_word(magic)
    return f'get_ipython().run_line_magic("{command}", {literal(arguments)})' if command in _WITH_EFFECT else None
