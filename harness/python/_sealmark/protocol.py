"""The two pipes to and from the student side.

A request is a length, then a marshalled pair: the name of a method of `runner.session.Session`, and its arguments by
name. The student side may trust it. An answer is a length, one of the kinds below, and a payload. Nothing in an answer
is trusted.
"""

PREFIX = 4
"""The size of a length, which is big-endian."""

DONE = b"D"
"""Nothing to report, and no payload."""

# These have a payload in the transfer encoding.
VALUE = b"V"
"""What was asked for."""
RAISED = b"E"
"""An exception: the names of its type and bases, its text, its folded traceback, and the arguments if asked for."""
ABSENT = b"N"
"""There is no such function, method or attribute: the missing name, and the names that there are."""
STARVED = b"I"
"""The code wanted more input than it was given: the folded traceback."""
UNSERIALISABLE = b"U"
"""The value cannot cross: why not."""

FIGURE = b"P"
"""A figure, as a PNG file."""
STATEMENT = b"L"
"""Not yet the answer: a notebook is about to run the statement at `LINE PATH`, and waits for any request to go on."""

# The request `run_program` has two answers: `DONE` once the pipe for requests has become stdin, and then how it ended.
EXITED = b"X"
"""The program ended without an exception: its status, as one byte."""

# The request `analyse` has many answers, which the host reads itself: `STARTED`, each `FINDING`, then `DONE`.
STARTED = b"S"
FINDING = b"F"
"""The fields of one of `analysis.read`'s events, with a NUL between each two."""

MAX_NAMES = 500
MAX_TEXT = 2000
MAX_FRAMES = 12
MAX_FIGURES = 12
MAX_FIGURE_BYTES = 64 << 10

NEVER_PRELOADED = ("this", "antigravity", "__hello__", "__phello__", "__main__", "idlelib")
"""Importing one of these does something, such as print, so neither side does it ahead of the line that asks for it."""
