"""Holds what a program printed against a dialogue. It runs nothing, and knows no process.

Whoever ran the program typed each of the dialogue's lines once the program was waiting for input. So its output comes
in stretches: one before each line that was typed, and one after the last.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from .show import show
from .spec import Turn

_SHOWN_CHARACTERS = 200
# A whole line is a prompt if it ends like one.
_PROMPT_ENDS = (":", "?", ">", "\uff1a", "\uff1f")


class Mismatch(NamedTuple):
    message: str
    wanted_more_input: bool = False


def without_prompts(outputs: Sequence[str], is_waiting: bool) -> list[list[str]]:
    """The ways to take its prompt off each stretch after which the program waited for input, the likeliest first."""
    prompted = outputs if is_waiting else outputs[:-1]
    rest = outputs[len(prompted) :]
    plain = [*map(_without_prompt, prompted), *rest]
    if not prompted or plain[0] != outputs[0] or not outputs[0].strip():
        return [plain]
    # A whole line before any input answers nothing. So this program may prompt in whole lines: once, or every time.
    once = [_without_last_line(outputs[0]), *plain[1:]]
    return [plain, once, [*map(_without_last_line, prompted), *rest]]


def _without_prompt(output: str) -> str:
    """A prompt is an unfinished last line, or else a last line that ends like one."""
    is_plain_line = output.endswith("\n") and not output.rstrip().endswith(_PROMPT_ENDS)
    return output if is_plain_line else _without_last_line(output)


def _without_last_line(output: str) -> str:
    if output.endswith("\n"):
        output = output.rstrip()
    return output[: output.rfind("\n") + 1]


def find_mismatch(turns: Sequence[Turn], outputs: Sequence[str], is_waiting: bool) -> Mismatch | None:
    """The first turn that the program did not keep to. `is_waiting` is whether it wanted more input at the end."""
    stretch = 0
    position = 0
    when = "at the start"
    for turn in turns:
        output = outputs[stretch]
        then_waits = stretch + 1 < len(outputs) or is_waiting
        if turn["kind"] in ("send", "end_input"):
            typed = show(turn["line"], _SHOWN_CHARACTERS) if turn["kind"] == "send" else "the end of the input"
            if stretch + 1 == len(outputs):
                return Mismatch(f"{when}, the program ended instead of asking for input, which was to be {typed}")
            stretch += 1
            position = 0
            when = f"after {typed}"
        elif turn["kind"] == "asks_again":
            if not then_waits:
                return Mismatch(f"{when}, expected the program to ask for input again, but it ended")
        elif turn["kind"] == "ends":
            if then_waits:
                return Mismatch(f"{when}, expected the program to end, but it asked for more input", True)
        elif found := _pattern(turn).search(output, position):
            position = found.end()
        else:
            return Mismatch(f"{when}, {_missing(turn, output[position:], then_waits)}")
    return None


def _missing(turn: Turn, rest: str, then_waits: bool) -> str:
    wanted = (
        show(turn["text"], _SHOWN_CHARACTERS) if turn["kind"] == "expect" else f"text that matches {turn['pattern']}"
    )
    printed = show(rest, _SHOWN_CHARACTERS) if rest.strip() else "nothing"
    return f"expected {wanted}, but the program printed {printed} and {'asked for input' if then_waits else 'ended'}"


def _pattern(turn: Turn) -> re.Pattern[str]:
    if turn["kind"] == "regex":
        return re.compile(turn["pattern"], re.MULTILINE)
    # Any space will do for any other. "6" is not found in "16", "-6" or "6.5", nor "valid" in "invalid".
    text = turn["text"].strip()
    before = _edge(text[0], r"(?<![0-9-])(?<![0-9]\.)", "(?<![A-Za-z])")
    after = _edge(text[-1], r"(?![0-9])(?!\.[0-9])", "(?![A-Za-z])")
    return re.compile(before + r"\s+".join(map(re.escape, text.split())) + after)


def _edge(character: str, of_a_number: str, of_a_word: str) -> str:
    if character.isascii() and character.isalnum():
        return of_a_number if character.isdigit() else of_a_word
    return ""
