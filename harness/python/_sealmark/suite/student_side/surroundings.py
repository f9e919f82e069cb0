"""Repeats here what a test did to its own interpreter, and reports what the test would have seen."""

from __future__ import annotations

import os
import sys
import warnings

from ...rpc import names
from ...wire.layout import BUILTINS

__builtins__ = BUILTINS
TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ...rpc.peer import Peer

_ABSENT = object()
_MAX_WARNINGS = 200
_MAX_RECORDS = 10_000
_TWISTER_WORDS = 624
_MAX_BLOCKS = 2000
_environ, _chdir = os.environ, os.chdir


class Surroundings:
    """Each `set_` method is a kind of change that the teacher side sends."""

    def __init__(self, peer: Peer) -> None:
        self.peer = peer
        self.originals: dict[tuple[str, str, str], Any] = {}
        self.records: list[tuple[Any, ...]] = []
        self.warnings = 0
        self.logging = False
        self.generator: Any = None
        self.state: Any = None
        # The test's own filters decide what becomes of a warning.
        warnings.simplefilter("always")
        warnings.showwarning = self._warn

    def begin_call(self) -> None:
        self.warnings = 0

    def _warn(self, message: Any, category: Any, filename: str, lineno: int, *_: Any, **__: Any) -> None:
        self.warnings += 1
        if self.warnings <= _MAX_WARNINGS and not self.peer.busy and category is not ResourceWarning:
            self.peer.request("warn", message, str(filename), lineno)

    def changes(self) -> list[tuple[Any, ...]]:
        found, self.records = self.records, []
        if self.generator and (state := self.generator.getstate()) != self.state:
            found.append(("draws", _draws(type(self.generator), self.state, state)))
            self.state = state
        return found

    def original(self, name: tuple[str, str]) -> Any:
        """What a name stood for before the test patched it."""
        owner, _, attribute = name[1].rpartition(".")
        found = self.originals.get((name[0], owner, attribute))
        return None if found is _ABSENT else found

    def _owner(self, module: str, path: str) -> Any:
        if module == "builtins" and not path:
            return sys.modules[module]
        try:
            return self.original((module, path)) or names.look_up((module, path), load=True)
        except ImportError:  # Then the student's code cannot use it either.
            return None

    def set_patch(self, module: str, path: str, attribute: str, *value: Any) -> None:
        """Without a value, the attribute is deleted."""
        if (owner := self._owner(module, path)) is not None:
            self.originals.setdefault((module, path, attribute), vars(owner).get(attribute, _ABSENT))
            _put(owner, attribute, value[0] if value else _ABSENT)

    def set_restored(self, module: str, path: str, attribute: str) -> None:
        if (module, path, attribute) in self.originals:
            _put(self._owner(module, path), attribute, self.originals.pop((module, path, attribute)))

    def set_modules(self, fakes: dict[str, Any], gone: list[str]) -> None:
        for name in gone:
            sys.modules.pop(name, None)
            if (real := self.originals.pop(("", "", name), None)) is not None:
                sys.modules[name] = real
        for name, fake in fakes.items():
            self.originals.setdefault(("", "", name), sys.modules.get(name))
            sys.modules[name] = fake

    def set_environment(self, changed: dict[str, str | None]) -> None:
        for name, value in changed.items():
            if value is None:
                _environ.pop(name, None)
            else:
                _environ[name] = value

    def set_folder(self, path: str) -> None:
        _chdir(path)

    def set_argv(self, words: tuple[Any, ...]) -> None:
        sys.argv[:] = words

    def set_recursion(self, change: int) -> None:
        sys.setrecursionlimit(max(sys.getrecursionlimit() + change, 100))

    def set_random(self, state: Any) -> None:
        self.generator, self.state = __import__("random")._inst, state
        self.generator.setstate(state)

    def set_numpy(self, state: Any) -> None:
        if self.peer.is_library("numpy"):
            names.look_up(("numpy.random", "set_state"), load=True)(state)

    def set_decimal(self, state: tuple[int, str]) -> None:
        context = __import__("decimal").getcontext()
        context.prec, context.rounding = state

    def set_logging(self, levels: tuple[tuple[str, int], ...]) -> None:
        logging = __import__("logging")
        for name, level in levels:
            logging.getLogger(name).setLevel(level)
        if not self.logging:
            self.logging = True
            deliver = logging.Logger.callHandlers

            def also_report(logger: Any, record: Any) -> None:
                if len(self.records) < _MAX_RECORDS:
                    place = record.pathname, record.lineno, record.funcName
                    self.records.append(("log", record.name, record.levelno, record.getMessage(), *place))
                deliver(logger, record)

            logging.Logger.callHandlers = also_report
            # The test has a handler, so `basicConfig` would do nothing there, and nothing would reach stderr.
            logging.root.addHandler(logging.NullHandler())


def _put(owner: Any, attribute: str, value: Any) -> None:
    if value is not _ABSENT:
        setattr(owner, attribute, value)
    elif attribute in vars(owner):
        delattr(owner, attribute)


def _draws(kind: Any, before: Any, after: Any) -> int:
    """How many 32-bit words lead from one state of `random` to the other: 0 if it was seeded anew."""
    generator = kind(0)
    generator.setstate(before)
    count = (after[1][-1] - before[1][-1]) % _TWISTER_WORDS or _TWISTER_WORDS
    generator.getrandbits(32 * count)
    for _ in range(_MAX_BLOCKS):
        if generator.getstate()[1] == after[1]:
            return count
        generator.getrandbits(32 * _TWISTER_WORDS)
        count += _TWISTER_WORDS
    return 0
