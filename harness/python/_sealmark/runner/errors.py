"""Describes an exception as plain data of a bounded size, for the teacher side."""

from __future__ import annotations

import sys

from ..protocol import MAX_FRAMES, MAX_TEXT

TYPE_CHECKING = False
if TYPE_CHECKING:
    # A file, a line, a function, and how many more times the traceback came through that line.
    Frame = tuple[str, int, str, int]
    Frames = list[Frame]

_MAX_BASES = 50
_MAX_NAME_LENGTH = 200
# A traceback that is too long keeps this many of its outermost frames, and fills up with the innermost.
_OUTERMOST_FRAMES = 2


def describe(error: BaseException, folder: str) -> tuple[list[str], str, Frames]:
    """The qualified names of the type and its bases, the text, and the folded traceback.

    `folder` is the unit's, with a slash at the end. It differs from run to run, so it is taken out of every path.
    """
    classes = type(error).__mro__[:_MAX_BASES]
    class_names = [f"{cls.__module__}.{cls.__name__}"[:_MAX_NAME_LENGTH] for cls in classes]
    try:
        text = str(error).replace(folder, "")[:MAX_TEXT]
    except BaseException:  # The student's own `__str__` failed.
        text = ""
    return class_names, text, frames(error, folder)


def frames(error: BaseException, folder: str) -> Frames:
    """Each line in the unit's folder that the error came through, outermost first.

    A line that comes up again is counted where it first stood, which folds direct and mutual recursion alike.
    """
    visits: dict[tuple[str, int, str], int] = {}
    entry = error.__traceback__
    while entry is not None:
        code = entry.tb_frame.f_code
        file = code.co_filename.removeprefix(folder)
        # A library's path is still absolute, and code with no file has a name such as `<string>`.
        if not file.startswith(("/", "<")):
            place = (file[:_MAX_NAME_LENGTH], entry.tb_lineno or 0, code.co_name[:_MAX_NAME_LENGTH])
            visits[place] = visits.get(place, 0) + 1
        entry = entry.tb_next
    found = [(*place, count - 1) for place, count in visits.items()]

    # A file that does not compile never ran, so its line is in the error and not in the traceback.
    if isinstance(error, SyntaxError) and isinstance(error.filename, str) and isinstance(error.lineno, int):
        file = error.filename.removeprefix(folder)
        found.append((file[:_MAX_NAME_LENGTH], error.lineno, "<module>", 0))

    if len(found) > MAX_FRAMES:
        innermost_frames = MAX_FRAMES - _OUTERMOST_FRAMES
        return found[:_OUTERMOST_FRAMES] + found[-innermost_frames:]
    return found


def exit_status(error: BaseException) -> int:
    """Prints what Python prints when this ends a program, and returns the status that it then ends with."""
    if not isinstance(error, SystemExit):
        sys.excepthook(type(error), error, error.__traceback__)
        return 1
    if error.code is None or isinstance(error.code, int):
        return (error.code or 0) & 0xFF
    print(error.code, file=sys.stderr)
    return 1
