"""Notices what a test does to its own interpreter, so that the student side can do the same."""

from __future__ import annotations

import codecs
import io
import os
import sys
import types
import warnings
from collections.abc import Callable
from sys import getrecursionlimit
from typing import Any

from ...rpc import mirrors
from ...rpc.peer import Peer
from ...wire.layout import BUILTINS, Malformed
from ...wire.library import expect

__builtins__ = BUILTINS

_ABSENT = object()
_STREAMS = ("stdin", "stdout", "stderr")
# These belong to each side's own machinery.
_OWN = frozenset((*_STREAMS, "path", "modules", "meta_path", "path_hooks", "excepthook", "unraisablehook"))
_PATCHERS = ("unittest.mock", "_pytest.monkeypatch", "mock.mock")
_MAX_DRAWS = 1 << 21
_environ: Any = os.environ
_getcwd, _fsdecode, _modules = os.getcwd, os.fsdecode, sys.modules


class _Watched(types.ModuleType):
    """A library module that a test has imported, and may assign to."""

    surroundings: Surroundings

    def __setattr__(self, name: str, value: Any) -> None:
        _Watched.surroundings.change(self, name, value, _is_test(sys._getframe(1)))

    def __delattr__(self, name: str) -> None:
        _Watched.surroundings.change(self, name, _ABSENT, _is_test(sys._getframe(1)))


def _is_test(frame: types.FrameType) -> bool:
    return frame.f_code.co_filename.startswith(_Watched.surroundings.bundle)


class Surroundings:
    def __init__(self, peer: Peer, bundle: str, seed: int) -> None:
        self.peer = peer
        self.bundle = bundle + "/"
        self.pending: list[tuple[Any, ...]] = []
        self.originals: dict[tuple[int, str], Any] = {}
        self.owners: dict[int, tuple[str, str] | None] = {}
        self.imported: set[str] = set()
        """The libraries that the tests import."""
        self.own_streams = [getattr(sys, name) for name in _STREAMS]
        self.streams = list(self.own_streams)
        self.decoders = [codecs.getincrementaldecoder("utf-8")("surrogateescape") for _ in range(2)]
        self.fakes: dict[str, Any] = {}
        self.environment = dict(_environ._data)
        self.limit = getrecursionlimit()
        self.seed = seed
        self.registry: dict[Any, Any] = {}
        self.polls: dict[str, Callable[[], Any]] = {"folder": self.folder, "argv": lambda: tuple(sys.argv)}
        self.polled = {name: poll() for name, poll in self.polls.items()}
        _Watched.surroundings = self
        self.hook_patchers()

    def hook_patchers(self) -> None:
        for name in _PATCHERS:
            if name in _modules:
                vars(_modules[name]).update(
                    setattr=self.change, delattr=lambda owner, name: self.change(owner, name, _ABSENT)
                )

    def watch(self, name: str) -> None:
        """Called for each module that a test imports."""
        if name in self.imported:
            return
        self.imported.add(name)
        self.hook_patchers()
        module = _modules.get(name)
        if type(module) is types.ModuleType and self.peer.name_for(module):
            module.__class__ = _Watched
        if name == "os":
            self.watch("os.path")
        elif name in ("random", "decimal", "numpy") and self.peer.name_for(module):
            self.poll(name, getattr(self, f"begin_{name}")(module))

    def poll(self, name: str, poll: Callable[[], Any]) -> None:
        self.polls[name] = poll
        self.polled[name] = poll()

    def begin_random(self, random: Any) -> Callable[[], Any]:
        # Every student meets the same inputs.
        random.seed(self.seed)
        return random._inst.getstate  # type: ignore[no-any-return]

    def begin_decimal(self, decimal: Any) -> Callable[[], Any]:
        context = decimal.getcontext
        return lambda: (context().prec, context().rounding)

    def begin_numpy(self, numpy: Any) -> Callable[[], Any]:
        numpy.random.seed(self.seed)
        get_state = numpy.random.get_state
        return lambda: tuple(tuple(part.tolist()) if hasattr(part, "shape") else part for part in get_state())

    def folder(self) -> Any:
        try:
            folder = _getcwd()
        except OSError:
            return self.polled["folder"]
        return self.polled["folder"] if (folder + "/").startswith(self.bundle) else folder

    def change(self, owner: Any, name: str, value: Any, by_test: bool = True) -> None:
        """Sets or deletes an attribute. If a library's module or class has it, the student side's will follow."""
        place = None
        if by_test and not mirrors.is_handle(owner) and issubclass(type(owner), (type, types.ModuleType)):
            if id(owner) not in self.owners:
                self.owners[id(owner)] = self.peer.name_for(owner)
            place = None if owner is sys and name in _OWN else self.owners[id(owner)]
        before = vars(owner).get(name, _ABSENT) if place else None
        if type(owner) is not _Watched:
            delattr(owner, name) if value is _ABSENT else setattr(owner, name, value)
        elif value is _ABSENT:
            object.__delattr__(owner, name)
        else:
            object.__setattr__(owner, name, value)
        if place and self.originals.setdefault((id(owner), name), before) is value:
            self.pending.append(("restored", *place, name))
        elif place:
            self.pending.append(("patch", *place, name) if value is _ABSENT else ("patch", *place, name, value))

    def changes(self) -> list[tuple[Any, ...]]:
        found, self.pending = self.pending, []
        if [sys.stdin, sys.stdout, sys.stderr] != self.streams:
            found += self.stream_changes()
        if _environ._data != self.environment:
            old, self.environment = self.environment, dict(_environ._data)
            changed = {_fsdecode(key) for key, _ in old.items() ^ self.environment.items()}
            found.append(("environment", {name: _environ.get(name) for name in changed}))
        if (limit := getrecursionlimit() - self.peer.headroom) != self.limit:
            found.append(("recursion", limit - self.limit))
            self.limit = limit
        if "logging" not in self.polls and (logging := _modules.get("logging")):
            self.polls["logging"], self.polled["logging"] = lambda: _levels(logging), ()
        for name, poll in self.polls.items():
            if (state := poll()) != self.polled[name]:
                self.polled[name] = state
                found.append((name, state))
        return found

    def stream_changes(self) -> list[tuple[Any, ...]]:
        found: list[tuple[Any, ...]] = []
        for position, name in enumerate(_STREAMS):
            stream = getattr(sys, name)
            if stream is not self.streams[position]:
                self.streams[position] = stream
                passed = stream is not self.own_streams[position] and (name == "stdin" or not _is_text_file(stream))
                found.append(("patch", "sys", "", name, stream) if passed else ("restored", "sys", "", name))
        return found

    def note_fake_modules(self) -> None:
        """Called before an import on the student side, which must find the mocks that the test put in `sys.modules`."""
        mock = _modules.get("unittest.mock")
        fakes = {name: m for name, m in _modules.items() if issubclass(type(m), mock.NonCallableMock)} if mock else {}
        if fakes or self.fakes:
            self.pending.append(("modules", fakes, [name for name in self.fakes if name not in fakes]))
            self.fakes = dict(fakes)

    def replay(self, printed: tuple[bytes, bytes]) -> None:
        """Writes what the student's code printed to wherever the test has sent its own output."""
        for position, data in enumerate(printed, 1):
            stream = self.streams[position]
            if data and stream is not self.own_streams[position] and _is_text_file(stream):
                try:
                    stream.write(self.decoders[position - 1].decode(data))
                except ValueError:  # It is closed, or cannot hold the text.
                    continue

    def apply(self, change: tuple[Any, ...]) -> None:
        kind, *parts = change
        if kind == "draws" and "random" in self.polls and 0 <= expect(parts, int)[0] <= _MAX_DRAWS:
            # The student's code moves the generator on, and can never choose its state.
            _modules["random"]._inst.getrandbits(32 * parts[0])
            self.polled["random"] = self.polls["random"]()
        elif kind == "log" and "logging" in self.polls:
            name, level, message, path, line, function = expect(parts, str, int, str, str, int, str)
            logging = _modules["logging"]
            logger = logging.getLogger(name)
            logger.handle(logger.makeRecord(name, level, path, line, message, (), None, function))
        else:
            raise Malformed("a change is of no known kind")

    def warn(self, warning: Any, file: Any, line: Any) -> None:
        expect((file, line), str, int)
        if not issubclass(type(warning), Warning):
            raise TypeError("a warning is none")
        # Showing a warning reads its line from the file, so the name must lead nowhere.
        module = os.path.basename(file).removesuffix(".py")
        warnings.warn_explicit(warning, None, f"{module}.py", line, module, self.registry)


def _is_text_file(stream: Any) -> bool:
    """Whether it only collects text, so that it need not see each `write` as it happens."""
    return not mirrors.is_handle(stream) and issubclass(type(stream), (io.StringIO, io.TextIOWrapper))


def _levels(logging: Any) -> tuple[tuple[str, int], ...]:
    """Each logger's level, while the test listens to any."""
    loggers = [logging.root, *(found for found in logging.root.manager.loggerDict.values() if hasattr(found, "level"))]
    if all(type(handler) is logging.NullHandler for logger in loggers for handler in logger.handlers):
        return ()
    return tuple((logger.name, logger.level) for logger in loggers)
