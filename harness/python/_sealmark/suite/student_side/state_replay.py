"""Repeats here what a test did to its own interpreter, and reports what the test would have seen in one process.

The reports are warnings, log records and the use of `random`. A library is imported only when a change needs it.
"""

from __future__ import annotations

import os
import sys
import warnings

from ...rpc import names
from ...rpc.names import Name
from ...wire.layout import BUILTINS
from .. import state_changes

__builtins__ = BUILTINS
TYPE_CHECKING = False
if TYPE_CHECKING:
    from logging import Logger, LogRecord
    from random import Random
    from types import ModuleType
    from typing import Any

    from ...rpc.connection import Connection
    from ...rpc.messages import Change

_ABSENT = object()
_MAX_WARNINGS_PER_REQUEST = 200
_MAX_LOG_RECORDS_PER_MESSAGE = 10_000
_LEAST_RECURSION_LIMIT = 100
# `random` makes its 32-bit words in blocks of this many. Its state is the present block and a position in it.
_WORDS_PER_BLOCK = 624
_MAX_BLOCKS = 2000
# The real ones, as a test may patch `os`.
_environ = os.environ
_chdir = os.chdir


class StateReplay:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._originals: dict[tuple[Name, str], Any] = {}
        """By owner and attribute, what was there before the test patched it."""
        self._real_modules: dict[str, ModuleType | None] = {}
        """What was in `sys.modules` before the test put a mock there."""
        self._warning_count = 0
        self._log_records: list[Change] = []
        self._reports_logging = False
        self._generator: Random | None = None
        """The generator behind `random`'s functions, once the test has used that module."""
        self._generator_state: tuple[Any, ...] = ()
        """Its state as the teacher side knows it."""
        # The test's own filters decide what becomes of a warning.
        warnings.simplefilter("always")
        warnings.showwarning = self._report_warning

    # What goes to the teacher side.

    def begin_request(self) -> None:
        self._warning_count = 0

    def _report_warning(
        self, message: Warning | str, category: type[Warning], filename: str, lineno: int, *_: Any, **__: Any
    ) -> None:
        self._warning_count += 1
        if self._warning_count > _MAX_WARNINGS_PER_REQUEST or self._connection.busy:
            return
        # When a `ResourceWarning` comes depends on the garbage collector, and Python hides it by default.
        if category is not ResourceWarning:
            self._connection.request("warn", message, str(filename), lineno)

    def collect_changes(self) -> list[Change]:
        changes = self._log_records
        self._log_records = []
        if self._generator is not None:
            state = self._generator.getstate()
            if state != self._generator_state:
                words = _count_draws(type(self._generator), self._generator_state, state)
                changes.append(state_changes.RandomDraws(words))
                self._generator_state = state
        return changes

    # What comes from the teacher side.

    def apply(self, change: Change) -> None:
        match change:
            case state_changes.AttributeSet():
                self._patch(Name(change.module, change.path), change.attribute, change.value)
            case state_changes.AttributeDeleted():
                self._patch(Name(change.module, change.path), change.attribute, _ABSENT)
            case state_changes.AttributeRestored():
                self._restore(Name(change.module, change.path), change.attribute)
            case state_changes.MockModules():
                self._set_mock_modules(change)
            case state_changes.Environment():
                _set_environment(change)
            case state_changes.WorkingFolder():
                _chdir(change.path)
            case state_changes.Argv():
                sys.argv[:] = change.arguments
            case state_changes.RecursionLimit():
                sys.setrecursionlimit(max(sys.getrecursionlimit() + change.difference, _LEAST_RECURSION_LIMIT))
            case state_changes.RandomState():
                self._set_random_state(change)
            case state_changes.NumpyRandomState():
                self._set_numpy_random_state(change)
            case state_changes.DecimalContext():
                _set_decimal_context(change)
            case state_changes.LogLevels():
                self._set_log_levels(change)

    def look_up_unpatched(self, name: Name) -> Any:
        """What a name stood for before the test patched it, or None."""
        owner_path, _, attribute = name.path.rpartition(".")
        original = self._originals.get((Name(name.module, owner_path), attribute))
        if original is not _ABSENT and original:
            return original
        return names.look_up(name, load=True)

    def _find_owner(self, name: Name) -> Any:
        try:
            return self.look_up_unpatched(name)
        except ImportError:  # Then the student's code cannot use it either.
            return None

    def _patch(self, owner_name: Name, attribute: str, value: object) -> None:
        owner = self._find_owner(owner_name)
        if owner is not None:
            self._originals.setdefault((owner_name, attribute), vars(owner).get(attribute, _ABSENT))
            _set_or_delete(owner, attribute, value)

    def _restore(self, owner_name: Name, attribute: str) -> None:
        if (owner_name, attribute) in self._originals:
            owner = self._find_owner(owner_name)
            _set_or_delete(owner, attribute, self._originals.pop((owner_name, attribute)))

    def _set_mock_modules(self, change: state_changes.MockModules) -> None:
        for name in change.removed:
            sys.modules.pop(name, None)
            real = self._real_modules.pop(name, None)
            if real is not None:
                sys.modules[name] = real
        for name, mock in change.present.items():
            self._real_modules.setdefault(name, sys.modules.get(name))
            sys.modules[name] = mock

    def _set_random_state(self, change: state_changes.RandomState) -> None:
        import random

        self._generator = random._inst
        self._generator_state = change.state
        random._inst.setstate(change.state)

    def _set_numpy_random_state(self, change: state_changes.NumpyRandomState) -> None:
        if "numpy" in sys.modules or self._connection.is_library("numpy"):
            set_state = names.look_up(Name("numpy.random", "set_state"), load=True)
            set_state(change.state)

    def _set_log_levels(self, change: state_changes.LogLevels) -> None:
        import logging

        for name, level in change.levels:
            logging.getLogger(name).setLevel(level)
        if not self._reports_logging:
            self._reports_logging = True
            self._report_logging(logging)

    def _report_logging(self, logging: ModuleType) -> None:
        call_handlers = logging.Logger.callHandlers

        def report_and_call_handlers(logger: Logger, record: LogRecord) -> None:
            if len(self._log_records) < _MAX_LOG_RECORDS_PER_MESSAGE:
                logged = state_changes.Logged(
                    record.name, record.levelno, record.getMessage(), record.pathname, record.lineno, record.funcName
                )
                self._log_records.append(logged)
            call_handlers(logger, record)

        logging.Logger.callHandlers = report_and_call_handlers
        # The test has a handler, so `basicConfig` would do nothing there, and nothing would reach stderr.
        logging.root.addHandler(logging.NullHandler())


def _set_or_delete(owner: object, attribute: str, value: object) -> None:
    if value is not _ABSENT:
        setattr(owner, attribute, value)
    elif attribute in vars(owner):
        delattr(owner, attribute)


def _set_environment(change: state_changes.Environment) -> None:
    for name, value in change.variables.items():
        if value is None:
            _environ.pop(name, None)
        else:
            _environ[name] = value


def _set_decimal_context(change: state_changes.DecimalContext) -> None:
    import decimal

    context = decimal.getcontext()
    context.prec = change.precision
    context.rounding = change.rounding


def _count_draws(generator_class: type[Random], before: tuple[Any, ...], after: tuple[Any, ...]) -> int:
    """How many 32-bit words lead from one state of `random` to the other: 0 if it was seeded anew."""
    position_before = before[1][-1]
    position_after = after[1][-1]
    # The positions give the count but for whole blocks, which are found by trying.
    words: int = (position_after - position_before) % _WORDS_PER_BLOCK or _WORDS_PER_BLOCK
    generator = generator_class(0)
    generator.setstate(before)
    generator.getrandbits(32 * words)
    for _ in range(_MAX_BLOCKS):
        if generator.getstate()[1] == after[1]:
            return words
        generator.getrandbits(32 * _WORDS_PER_BLOCK)
        words += _WORDS_PER_BLOCK
    return 0
