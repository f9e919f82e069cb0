"""Keeps the identity of texts and numbers across a call.

They cross by value. So `assert lab.first([word]) is word` would fail, unless an equal value that comes back is replaced
by the object that was sent.
"""

from __future__ import annotations

from typing import Any

from ...wire.layout import BUILTINS

__builtins__ = BUILTINS

_MAX_ATOMS = 4096
_ITEMS_PER_ARGUMENT = 64


class AtomIdentity:
    def __init__(self) -> None:
        self._atoms: dict[tuple[type, object], Any] = {}

    def note_argument(self, argument: Any) -> None:
        """Remembers an atom that is about to be sent, or the first atoms of a list or tuple."""
        cls = type(argument)
        values = argument[:_ITEMS_PER_ARGUMENT] if cls is list or cls is tuple else (argument,)
        for value in values:
            if key := self._key(value):
                self._atoms[key] = value

    def canonical(self, received: Any) -> Any:
        """The object to give the test for a value that has arrived."""
        key = self._key(received)
        if key is None:
            return received
        return self._atoms.setdefault(key, received)

    def _key(self, value: Any) -> tuple[type, object] | None:
        """The key for an atom, with room made for it. None for anything else."""
        cls = type(value)
        if not (cls is str or cls is int or cls is float or cls is bytes):
            return None
        if len(self._atoms) > _MAX_ATOMS:
            self._atoms.clear()
        # By `==`, 0.0 would stand for -0.0, and NaN would never be found.
        return cls, value.hex() if cls is float else value
