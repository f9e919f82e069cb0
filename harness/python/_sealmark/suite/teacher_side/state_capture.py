"""Notices what a test does to its own interpreter, so that the student side can do the same (see `state_changes`).

Patches are caught as they happen. Everything else is polled: it is read before each message, and sent if it differs.
This module also takes the student side's three reports: warnings, log records and draws from `random`.
"""

from __future__ import annotations

import os
import sys
import warnings
from collections.abc import Callable, Sequence
from sys import getrecursionlimit
from typing import Any, Generic, TypeVar

from ...rpc.connection import Connection
from ...rpc.messages import Change
from ...wire.layout import BUILTINS, Malformed
from ...wire.library import expect
from ..state_changes import (
    Argv,
    DecimalContext,
    Environment,
    Logged,
    LogLevels,
    NumpyRandomState,
    RandomDraws,
    RandomState,
    RecursionLimit,
    WorkingFolder,
)
from .patches import PatchWatcher
from .places import Places
from .streams import StreamWatcher

__builtins__ = BUILTINS

# Drawing takes this side's time and memory.
_MAX_DRAWN_WORDS = 1 << 21
# The real ones, as a test may patch `os` and `sys`.
_environ: Any = os.environ
_getcwd = os.getcwd
_fsdecode = os.fsdecode
_modules = sys.modules

_State = TypeVar("_State")


class _Poll(Generic[_State]):
    """One piece of state: how to read it, how to send it, and the value that the student side has."""

    def __init__(
        self,
        read: Callable[[], _State],
        to_change: Callable[[_State], Change],
        mark_as_sent: Callable[[_State], _State] = lambda state: state,
    ) -> None:
        self.read = read
        self.to_change = to_change
        self.mark_as_sent = mark_as_sent
        self.last = read()


class StateCapture:
    def __init__(self, connection: Connection, places: Places, hand_over: Callable[[Any], Any]) -> None:
        self._connection = connection
        self._bundle = places.bundle + "/"
        self._seed = 0
        self.patches = PatchWatcher(connection, places)
        self.streams = StreamWatcher()
        self._imported: set[str] = set()
        """The libraries that the test has imported."""
        # `_data` is the dict of bytes behind `os.environ`, which compares far faster.
        self._environment: dict[bytes, bytes] = dict(_environ._data)
        self._recursion_limit = getrecursionlimit()
        self._folder = places.folder
        self._shown_warnings: dict[Any, Any] = {}
        self._polls: dict[str, _Poll[Any]] = {
            "folder": _Poll(self._read_folder, WorkingFolder),
            "argv": _Poll(lambda: tuple(sys.argv), lambda arguments: Argv(tuple(map(hand_over, arguments)))),
        }
        """A library's state joins these, under the library's name, once the test uses it."""

    # What goes to the student side.

    def watch_library(self, name: str) -> None:
        """Called for each module that a test imports."""
        if name in self._imported:
            return
        self._imported.add(name)
        module = _modules.get(name)
        self.patches.watch(module)
        if name == "os":
            self.watch_library("os.path")
        elif name in _LIBRARY_POLLS and self._connection.name_for(module):
            self._polls[name] = _LIBRARY_POLLS[name](module, self._seed)

    def reseed(self, seed: int) -> None:
        """Seeds the generators that the tests use, and those that they will import."""
        self._seed = seed
        if "random" in self._polls:
            _modules["random"]._inst.seed(seed)
        if "numpy" in self._polls:
            _modules["numpy"].random.mtrand._rand.seed(seed)

    def collect_changes(self) -> list[Change]:
        changes = self.patches.take_changes()
        changes += self.streams.take_changes()
        if _environ._data != self._environment:
            changes.append(self._environment_change())
        limit = getrecursionlimit() - self._connection.added_frames
        if limit != self._recursion_limit:
            changes.append(RecursionLimit(limit - self._recursion_limit))
            self._recursion_limit = limit
        # `assertLogs` and `caplog` use logging without the test importing it.
        if "logging" not in self._polls and (logging := _modules.get("logging")):
            self._polls["logging"] = _poll_logging(logging)
        for poll in self._polls.values():
            state = poll.read()
            if state != poll.last:
                poll.last = poll.mark_as_sent(state)
                changes.append(poll.to_change(state))
        return changes

    def _environment_change(self) -> Environment:
        old = self._environment
        self._environment = dict(_environ._data)
        changed_names = {_fsdecode(name) for name, _ in old.items() ^ self._environment.items()}
        return Environment({name: _environ.get(name) for name in changed_names})

    def _read_folder(self) -> str:
        """The last working folder that the student side can follow to: one that exists, outside the tests folder."""
        try:
            folder = _getcwd()
        except OSError:
            return self._folder
        if not (folder + "/").startswith(self._bundle):
            self._folder = folder
        return self._folder

    # What comes from the student side, and may be anything.

    def apply_report(self, kind: object, fields: Sequence[Any]) -> None:
        if kind == RandomDraws.__name__ and "random" in self._polls:
            self._repeat_draws(RandomDraws(*expect(fields, int)))
        elif kind == Logged.__name__ and "logging" in self._polls:
            _repeat_log_record(Logged(*expect(fields, str, int, str, str, int, str)))
        else:
            raise Malformed("a change is of no known kind")

    def _repeat_draws(self, draws: RandomDraws) -> None:
        """The student's code moves the generator on, and can never choose its state."""
        if not 0 <= draws.words <= _MAX_DRAWN_WORDS:
            raise Malformed("a change is of no known kind")
        _modules["random"]._inst.getrandbits(32 * draws.words)
        poll = self._polls["random"]
        poll.last = poll.read()

    def show_warning(self, warning: Any, file: Any, line: Any) -> None:
        expect((file, line), str, int)
        if not issubclass(type(warning), Warning):
            raise TypeError("a warning is none")
        # Showing a warning reads its line from the file, so the name must lead nowhere.
        module = os.path.basename(file).removesuffix(".py")
        warnings.warn_explicit(warning, None, f"{module}.py", line, module, self._shown_warnings)


def _repeat_log_record(logged: Logged) -> None:
    logger = _modules["logging"].getLogger(logged.logger)
    # With no arguments, the message is never used as a format.
    record = logger.makeRecord(
        logged.logger, logged.level, logged.file, logged.line, logged.message, (), None, logged.function
    )
    logger.handle(record)


# The generators are seeded, so that every student meets the same inputs.


def _poll_random(random: Any, seed: int) -> _Poll[Any]:
    random.seed(seed)
    return _Poll(random._inst.getstate, RandomState)


def _poll_numpy(numpy: Any, seed: int) -> _Poll[Any]:
    numpy.random.seed(seed)
    get_state = numpy.random.get_state
    set_state = numpy.random.set_state

    def read() -> tuple[Any, ...]:
        # With its array as a tuple, the state can be compared by `!=`.
        return tuple(tuple(part.tolist()) if hasattr(part, "shape") else part for part in get_state())

    def mark_as_sent(state: tuple[Any, ...]) -> tuple[Any, ...]:
        """The student's draws do not move this generator, so the same seed again would look like no change.

        The state ends with a spare normal deviate, which is unused while its flag is off. Seeding sets it to 0.
        """
        *rest, has_spare, _ = state
        if not has_spare:
            set_state((*rest, has_spare, 1.0))
        return read()

    return _Poll(read, NumpyRandomState, mark_as_sent)


def _poll_decimal(decimal: Any, _seed: int) -> _Poll[Any]:
    get_context = decimal.getcontext

    def read() -> tuple[int, str]:
        context = get_context()
        return context.prec, context.rounding

    return _Poll(read, lambda state: DecimalContext(*state))


_LIBRARY_POLLS: dict[str, Callable[[Any, int], _Poll[Any]]] = {
    "random": _poll_random,
    "numpy": _poll_numpy,
    "decimal": _poll_decimal,
}


def _poll_logging(logging: Any) -> _Poll[Any]:
    poll = _Poll(lambda: _log_levels(logging), LogLevels)
    # The test may be listening already, and the student side has been told nothing.
    poll.last = ()
    return poll


def _log_levels(logging: Any) -> tuple[tuple[str, int], ...]:
    """Each logger's name and level, while the test listens to any."""
    # The manager also holds placeholders, which have no level.
    loggers = [logging.root, *(each for each in logging.root.manager.loggerDict.values() if hasattr(each, "level"))]
    if all(type(handler) is logging.NullHandler for logger in loggers for handler in logger.handlers):
        return ()
    return tuple((logger.name, logger.level) for logger in loggers)
