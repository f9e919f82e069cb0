"""What student code may do with an object that a test passed in: call it, and use its public attributes and protocols.

Each refusal is an ordinary exception in the student's code. Were it the teacher's fault, a student could choose to
have a grade withheld.
"""

from __future__ import annotations

import os
import sys
import types
from collections.abc import Callable, Sequence
from typing import Any

from ...rpc import mirrors, names, operations
from ...rpc.peer import Peer
from ...wire.layout import BUILTINS

__builtins__ = BUILTINS

# From any of these, the tests' own code and values are a step away.
_SEALED = (types.FrameType, types.CodeType, types.TracebackType, types.CellType, types.ModuleType, super)
_FRAME_PREFIXES = ("gi_", "cr_", "ag_")
_RUNNING = (types.GeneratorType, types.CoroutineType, types.AsyncGeneratorType)
# What `functools.wraps`, `abc`, `match` and named tuples read.
_HARMLESS = frozenset(
    """__name__ __qualname__ __module__ __doc__ __isabstractmethod__ __match_args__
    _fields _asdict _replace _make _name_ _value_""".split()
)
# A template's fields can name any attribute.
_TEMPLATES = ("format", "format_map", "vformat", "get_field")
_SOURCES = (".py", ".pyc", ".toml", ".ipynb")
_realpath = os.path.realpath


def is_sealed(value: object) -> bool:
    return issubclass(type(value), _SEALED) and not mirrors.is_handle(value) or _is_namespace(value)


def _is_namespace(value: object) -> bool:
    return type(value) is dict and ("__builtins__" in value or "__build_class__" in value)


def _is_mock(value: object) -> bool:
    mock = sys.modules.get("unittest.mock")
    if type(value) is types.FunctionType:  # `autospec` wraps its mock in a function.
        value = vars(value).get("mock")
    return mock is not None and issubclass(type(value), mock.NonCallableMock)


def _provider(cls: type, name: str) -> type | None:
    return next((base for base in cls.__mro__ if name in vars(base)), None)


def _refusal(target: object, name: str) -> str:
    return f"{name} of the test's {type(target).__name__} is not open to the code under test"


class Guard:
    def __init__(self, peer: Peer, bundle: str, folder: str) -> None:
        self.peer = peer
        self.bundle = bundle + "/"
        self.folder = folder + "/"
        self.added: set[tuple[int, str]] = set()
        """The private attributes that the student's code itself put on an object."""
        self.serving = 0
        self.auditing = False
        self.operations: dict[str, Callable[..., Any]] = {
            "get": self.get,
            "set": self.set,
            "delete": self.delete,
            "dir": lambda target: [name for name in dir(target) if self.may_read(target, name)],
            "call": self.call,
            "method": self.method,
            "operate": lambda target, name, _, *args: self.operate(target, name, args),
            "signature": _signature,
            "copy": lambda target: self.copy("copy", target),
            "pickle": _refuse_pickling,
            "deepcopy": lambda target: self.copy("deepcopy", target),
        }

    def perform(self, verb: str, arguments: Sequence[Any]) -> Any:
        peer, target = self.peer, arguments[0] if arguments else None
        # A value that the student made up, such as a format string, must not be acted on here.
        if peer.numbers.get(id(target)) not in peer.exports and id(target) not in peer.mirrored or is_sealed(target):
            raise (AttributeError if verb == "get" else TypeError)(_refusal(target, "this part"))
        if not self.auditing:
            self.auditing = True
            sys.addaudithook(self.audit)
        self.serving += 1
        try:
            return self.operations[verb](*arguments)
        finally:
            self.serving -= 1

    def is_open_class(self, cls: type) -> bool:
        """Whether it is the teacher's own, or only holds data."""
        package = names.package_of(cls)
        if package in names.FRAMEWORKS:
            return False
        if not self.peer.is_library(package):
            return True
        return cls is not type and (
            names.is_exception(cls) or names.harmless((cls.__module__, cls.__name__), {}) is cls
        )

    def may_read(self, target: Any, name: Any) -> bool:
        if type(name) is not str:
            return False
        if (id(target), name) in self.added:
            return True
        if name.startswith("_") and name not in _HARMLESS and name not in mirrors.PROTOCOLS:
            return False
        cls = type(target)
        if issubclass(cls, type):
            provider = _provider(target, name) or _provider(cls, name)
            return name in _HARMLESS or provider is None or (self.is_open_class(provider) and name not in _TEMPLATES)
        if _is_mock(target):
            # Its own interface would let the code forge or clear the record of its calls.
            return name in mirrors.PROTOCOLS or name in _HARMLESS or not self.is_mock_interface(target, name)
        provider = _provider(cls, name) or cls
        if names.package_of(provider) in names.FRAMEWORKS or (name.startswith("test") and _provider(cls, "subTest")):
            return False
        if name in _TEMPLATES and self.peer.is_library(provider.__module__):
            return False
        return not (cls in _RUNNING and name.startswith(_FRAME_PREFIXES))

    def is_mock_interface(self, target: Any, name: str) -> bool:
        mock = sys.modules["unittest.mock"]
        if type(target) is types.FunctionType and name == "mock":
            return True
        return name == "method_calls" or hasattr(mock.NonCallableMock, name) or hasattr(mock.AsyncMock, name)

    def get(self, target: Any, name: Any) -> Any:
        if type(name) is str and name == "__dict__" and not isinstance(target, type):
            return {
                key: value for key, value in vars(target).items() if self.may_read(target, key) and not is_sealed(value)
            }
        if not self.may_read(target, name):
            raise AttributeError(_refusal(target, str(name)))
        value = getattr(target, name)
        if is_sealed(value) and not self.peer.name_for(value):
            raise AttributeError(_refusal(target, name))
        return value

    def check_change(self, target: Any, name: Any) -> None:
        if type(name) is str and not issubclass(type(target), type):
            if name.startswith("_") and not name.startswith(("__", "_mock", "_spec")) and not hasattr(target, name):
                self.added.add((id(target), name))
            provider = _provider(type(target), name)
            replaces_method = provider is not None and callable(vars(provider)[name]) and not _is_mock(target)
            if self.may_read(target, name) and name not in mirrors.PROTOCOLS and not replaces_method:
                return
        raise AttributeError(_refusal(target, str(name)))

    def set(self, target: Any, name: Any, value: Any) -> None:
        self.check_change(target, name)
        setattr(target, name, value)

    def delete(self, target: Any, name: Any) -> None:
        self.check_change(target, name)
        delattr(target, name)

    def call(self, target: Any, *arguments: Any) -> Any:
        if issubclass(type(target), type):
            # `type(file)` would open any file, and `type(function)` would run any code.
            if not all(map(self.is_open_class, target.__mro__)) and not self.is_own_subclass(target):
                raise TypeError(_refusal(target, "making another"))
        elif not self.may_read(target, "__call__"):
            raise TypeError(_refusal(target, "calling"))
        return operations.call(target, *arguments)

    def is_own_subclass(self, cls: type) -> bool:
        closed = (*_SEALED, type)
        frameworks = any(names.package_of(base) in names.FRAMEWORKS for base in cls.__mro__)
        return self.is_open_class(cls) and not frameworks and not issubclass(cls, closed)

    def method(self, target: Any, name: Any, _: object = None) -> Any:
        if type(name) is not str or name not in mirrors.PROTOCOLS or name == "__call__":
            raise TypeError(_refusal(target, str(name)))
        return operations.method(target, name, None)

    def operate(self, target: Any, name: Any, args: tuple[Any, ...]) -> Any:
        self.method(target, name)
        if name in ("__get__", "__set__", "__delete__") and not all(
            a is None or mirrors.is_handle(a) for a in args[:1]
        ):
            raise TypeError(_refusal(target, name))
        return operations.operate(target, name, None, *args)

    def copy(self, depth: str, target: Any) -> Any:
        if not _is_mock(target) and any(names.package_of(base) in names.FRAMEWORKS for base in type(target).__mro__):
            return target
        return getattr(__import__("copy"), depth)(target)

    def audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        """A test's stand-in for `open` may fall back on the real one, with a path that the student chose."""
        if event != "open" or not self.serving:
            return
        caller = sys._getframe(1).f_globals.get("__name__", "")
        if caller in ("importlib._bootstrap_external", "_frozen_importlib_external", "tokenize", "zipimport"):
            return
        path, _, flags = arguments
        if isinstance(path, int):
            if path < 16 and caller != "tempfile":
                raise PermissionError("a descriptor of the test's is not open to the code under test")
            return
        real = _realpath(os.fsdecode(path))
        secret = real.startswith(self.bundle) and real.endswith(_SOURCES) or real.startswith(("/proc/", "/dev/fd"))
        if secret and not real.startswith(self.folder):
            raise PermissionError(f"{os.fsdecode(path)} is not open to the code under test")


def _refuse_pickling(target: Any, *_: object) -> None:
    raise TypeError(_refusal(target, "the state"))


def _signature(target: Any) -> list[Any]:
    """Without the defaults and annotations, where a test may keep an answer."""
    from inspect import Parameter

    _, *parameters = operations.signature(target)
    empty = Parameter.empty
    return [empty, *((name, kind, empty if default is empty else ..., empty) for name, kind, default, _ in parameters)]
