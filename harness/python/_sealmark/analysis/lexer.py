"""Finds import statements in linear time, even in a file that does not parse."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator


def imports(text: str) -> Iterator[str]:
    """Each imported name, with the leading dots of a relative one. `from a import b` gives `a` and `a.b`."""
    statements = _statements(text)
    for statement in statements:
        if "import" not in statement:
            continue
        words = _words(statement)
        if words[0] == "import":
            yield from _names(words[1:])
        elif words[0] == "from" and "import" in words:
            keyword = words.index("import")
            module = "".join(words[1:keyword])
            if set(module) != {"."} and not _is_dotted(module.lstrip(".")):
                continue
            yield module
            prefix = module if module.endswith(".") else module + "."
            for name in _names(_listed(words[keyword + 1 :], statements)):
                yield prefix + name


def _listed(words: list[str], statements: Iterator[str]) -> list[str]:
    """The words after `import`, with the further lines of a list in brackets."""
    if words[:1] == ["("]:
        while words[-1] != ")" and (line := next(statements, None)) is not None:
            words += _words(line)
    return [word for word in words if word not in ("(", ")")]


def _names(words: list[str]) -> Iterator[str]:
    for clause in " ".join(words).split(","):
        name = clause.partition(" as ")[0].replace(" . ", ".").strip()
        if _is_dotted(name):
            yield name


def _is_dotted(name: str) -> bool:
    return all(part.isidentifier() for part in name.split("."))


def _words(statement: str) -> list[str]:
    for mark in ".,()*":
        statement = statement.replace(mark, f" {mark} ")
    return statement.split()


def _statements(text: str) -> Iterator[str]:
    """The code, cut wherever a statement can start."""
    pending = []
    for code in _code(text):
        first, *rest = code.replace("\\\n", " ").replace(";", "\n").replace(":", "\n").split("\n")
        pending.append(first)
        if rest:
            yield "".join(pending)
            pending = [rest.pop()]
            yield from rest
    yield "".join(pending)


def _code(text: str) -> Iterator[str]:
    """The stretches between comments and strings. A string leaves its opening quote."""
    position = 0
    upcoming = dict.fromkeys("#'\"", -1)
    while position < len(text):
        for mark, found in upcoming.items():
            if found < position:
                upcoming[mark] = _find(text, mark, position, len(text))
        start = min(upcoming.values())
        if text[start : start + 1] in ("#", ""):
            yield text[position:start]
            position = _find(text, "\n", start, len(text))
        else:
            yield text[position : start + 1]
            position = _string_end(text, start)


def _string_end(text: str, start: int) -> int:
    quote = text[start]
    if text.startswith(quote * 3, start):
        return _unescaped(text, quote * 3, start + 3, len(text)) + 3
    close = _unescaped(text, quote, start + 1, len(text))
    line_end = _unescaped(text, "\n", start + 1, close)
    return line_end if line_end < close else close + 1


def _unescaped(text: str, mark: str, start: int, end: int) -> int:
    while (found := _find(text, mark, start, end)) < end:
        before = text[start:found]
        if (len(before) - len(before.rstrip("\\"))) % 2 == 0:
            break
        start = found + 1
    return found


def _find(text: str, mark: str, start: int, end: int) -> int:
    found = text.find(mark, start, end)
    return end if found < 0 else found
