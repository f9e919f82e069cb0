"""Describes an exception as plain data."""

from __future__ import annotations

from ..protocol import MAX_FRAMES, MAX_TEXT

TYPE_CHECKING = False
if TYPE_CHECKING:
    Frames = list[tuple[str, int, str, int]]

_MAX_BASES = 50
_SHORT = 200


def describe(error: BaseException, folder: str) -> tuple[list[str], str, Frames]:
    """The qualified names of the type and its bases, the text, and the folded traceback."""
    names = [f"{kind.__module__}.{kind.__name__}"[:_SHORT] for kind in type(error).__mro__[:_MAX_BASES]]
    try:
        text = str(error).replace(folder, "")[:MAX_TEXT]
    except BaseException:
        text = ""
    return names, text, frames(error, folder)


def frames(error: BaseException, folder: str) -> Frames:
    """File, line, function and further visits, for each line in the unit's folder that the error came through.

    A line that comes up again is counted where it first stood, which folds direct and mutual recursion alike.
    """
    visits: dict[tuple[str, int, str], int] = {}
    entry = error.__traceback__
    while entry:
        code = entry.tb_frame.f_code
        file = code.co_filename.removeprefix(folder)
        if not file.startswith(("/", "<")):
            place = (file[:_SHORT], entry.tb_lineno or 0, code.co_name[:_SHORT])
            visits[place] = visits.get(place, -1) + 1
        entry = entry.tb_next
    found = [(*place, count) for place, count in visits.items()]
    if isinstance(error, SyntaxError) and isinstance(error.filename, str) and isinstance(error.lineno, int):
        found.append((error.filename.removeprefix(folder)[:_SHORT], error.lineno, "<module>", 0))
    return found if len(found) <= MAX_FRAMES else found[:2] + found[2 - MAX_FRAMES :]
