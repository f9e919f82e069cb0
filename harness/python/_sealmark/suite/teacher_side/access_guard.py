"""What student code may do with an object that a test passed in: call it, and use its public attributes and protocols.

In one process, any function or object leads to the test's globals, and so to its answers and its assertions. Here every
request from the student side comes through `AccessGuard.perform`, which closes those routes.

Each refusal is an ordinary exception in the student's code. Were it the teacher's fault, a student could choose to
have a grade withheld. Every argument of a request is the student's choice, and so may be of any type.
"""

from __future__ import annotations

import os
import sys
import types
from typing import TYPE_CHECKING, Any, NoReturn

from ...rpc import names, operations, special_methods
from ...rpc.connection import Connection
from ...rpc.messages import Message
from ...rpc.names import Name
from ...rpc.proxies import is_proxy
from ...rpc.special_methods import FORWARDED
from ...wire.layout import BUILTINS

if TYPE_CHECKING:
    from ...rpc.verbs import Handlers, SignatureDescription

__builtins__ = BUILTINS

# From any of these, the tests' own code and values are a step away.
_SEALED_TYPES = (types.FrameType, types.CodeType, types.TracebackType, types.CellType, types.ModuleType, super)
# These have public attributes, such as `gi_frame`, that lead to their frames and code.
_SUSPENDED_TYPES = (types.GeneratorType, types.CoroutineType, types.AsyncGeneratorType)
_FRAME_PREFIXES = ("gi_", "cr_", "ag_")
# The underscored names that `functools.wraps`, `abc`, `match`, named tuples and enums read.
_HARMLESS_ATTRIBUTES = frozenset(
    """__name__ __qualname__ __module__ __doc__ __isabstractmethod__ __match_args__
    _fields _asdict _replace _make _name_ _value_""".split()
)
# A library may label a function that it finds, as pyplot does whatever stands as its `show`. No test needs the label.
_IGNORED_LABELS = ("__signature__", "__annotations__", "__wrapped__")
# A template's fields can name any attribute, as in `"{0.__globals__}".format(function)`.
_TEMPLATE_METHODS = ("format", "format_map", "vformat", "get_field")
_DESCRIPTOR_METHODS = ("__get__", "__set__", "__delete__")
# Python and `unittest.mock` act on attributes that start so, even on new ones.
_RESERVED_PREFIXES = ("__", "_mock", "_spec")

# These modules open source files in order to import them or to show a line, and return no file to their caller.
_SOURCE_READERS = (
    "importlib._bootstrap_external",
    "_frozen_importlib_external",
    "tokenize",
    "zipimport",
    "_sealmark.judge.bundle",
)
_FILE_HOOKS = f"{__package__}.file_hooks"
_SOURCE_SUFFIXES = (".py", ".pyc", ".toml", ".ipynb")
# The pipes to the host and to the student side have numbers below this.
_FIRST_FREE_DESCRIPTOR = 16
# The real one, as a test may patch `os.path`.
_realpath = os.path.realpath


def is_sealed(value: object) -> bool:
    """Whether the student's code may not use the value in any way."""
    if issubclass(type(value), _SEALED_TYPES):
        return not is_proxy(value)
    # A module's globals, or the built-ins themselves.
    return type(value) is dict and ("__builtins__" in value or "__build_class__" in value)


def _is_mock(value: object) -> bool:
    mock = sys.modules.get("unittest.mock")
    if type(value) is types.FunctionType:  # `autospec` wraps its mock in a function.
        value = vars(value).get("mock")
    return mock is not None and issubclass(type(value), mock.NonCallableMock)


def _is_mock_interface(target: object, name: str) -> bool:
    """Whether it is a mock's own attribute, such as `called`, and not one of the object that the mock stands for."""
    mock = sys.modules["unittest.mock"]
    if type(target) is types.FunctionType and name == "mock":
        return True
    return name == "method_calls" or hasattr(mock.NonCallableMock, name) or hasattr(mock.AsyncMock, name)


def _defining_class(cls: type, name: str) -> type | None:
    return next((base for base in cls.__mro__ if name in vars(base)), None)


def _extends_framework(cls: type) -> bool:
    return any(names.package_of(base) in names.FRAMEWORKS for base in cls.__mro__)


def _may_hold_text(request: Message) -> bool:
    # After the target comes the method's name and start, the keywords' names, or the attribute's name.
    operands = request.arguments[3:] if request.verb == "operate" else request.arguments[2:]
    return any(type(operand) not in (int, float, bool, type(None)) for operand in operands)


def _refusal(target: object, what: str) -> str:
    return f"{what} of the test's {type(target).__name__} is not open to the code under test"


class AccessGuard:
    def __init__(self, connection: Connection, bundle: str, folder: str) -> None:
        self._connection = connection
        self._bundle = bundle + "/"
        self._folder = folder + "/"
        self._added_by_student: set[tuple[int, str]] = set()
        """The private attributes that the student's code itself put on an object, each with that object's `id`."""
        self._open_requests: list[bool] = []
        """For each request that is being served, whether it brought anything but numbers."""
        self._auditing = False
        self.handlers: Handlers = {
            "get": self._get,
            "set": self._set,
            "delete": self._delete,
            "dir": self._dir,
            "call": self._call,
            "method": self._special_method,
            "operate": self._operate,
            "signature": _bare_signature,
            "copy": _shallow_copy,
            "deepcopy": _deep_copy,
            "pickle": _refuse_pickling,
        }

    def perform(self, request: Message) -> Any:
        target = request.arguments[0] if request.arguments else None
        # A value that the student made up, such as a format string, must not be acted on here.
        if not self._was_passed_in(target) or is_sealed(target):
            error_class = AttributeError if request.verb == "get" else TypeError
            raise error_class(_refusal(target, "this part"))
        # The hook slows the whole process and cannot be removed, so it waits for the first request.
        if not self._auditing:
            self._auditing = True
            sys.addaudithook(self._audit)
        self._open_requests.append(request.verb in ("call", "set", "operate") and _may_hold_text(request))
        try:
            return self.handlers[request.verb](*request.arguments)
        finally:
            self._open_requests.pop()

    def has_open_request_with_text(self) -> bool:
        """Whether the student's code may have chosen a path that is being used."""
        return any(self._open_requests)

    def _was_passed_in(self, target: object) -> bool:
        table = self._connection.table
        return table.is_exported(target) or id(target) in table.exported_classes

    def _is_open_class(self, cls: type) -> bool:
        """Whether it is the teacher's own, or only holds data."""
        package = names.package_of(cls)
        if package in names.FRAMEWORKS:
            return False
        if not self._connection.is_library(package):
            return True
        if cls is type:  # It makes classes, and its `mro` leads to every other.
            return False
        return names.is_exception_class(cls) or names.look_up_harmless(Name(cls.__module__, cls.__name__), {}) is cls

    # Reading attributes.

    def _may_read(self, target: Any, name: object) -> bool:
        if type(name) is not str:
            return False
        if (id(target), name) in self._added_by_student:
            return True
        # This closes `__globals__`, `__closure__`, `__code__` and whatever a test keeps private.
        if name.startswith("_") and name not in _HARMLESS_ATTRIBUTES and name not in FORWARDED:
            return False
        if issubclass(type(target), type):
            return self._may_read_of_class(target, name)
        if _is_mock(target):
            # Its own interface would let the code forge or clear the record of its calls.
            return name in FORWARDED or name in _HARMLESS_ATTRIBUTES or not _is_mock_interface(target, name)
        return self._may_read_of_instance(type(target), name)

    def _may_read_of_class(self, cls: type, name: str) -> bool:
        """A method that is read from its class can be applied to any object, so that class must be an open one."""
        definer = _defining_class(cls, name) or _defining_class(type(cls), name)
        if name in _HARMLESS_ATTRIBUTES or definer is None:
            return True
        return self._is_open_class(definer) and name not in _TEMPLATE_METHODS

    def _may_read_of_instance(self, cls: type, name: str) -> bool:
        definer = _defining_class(cls, name) or cls
        # Such as `skipTest` or `assertEqual`, where a test passes in `self`.
        if names.package_of(definer) in names.FRAMEWORKS:
            return False
        # Running another test would hand over its inputs. Only a `TestCase` has `subTest`.
        if name.startswith("test") and _defining_class(cls, "subTest"):
            return False
        if name in _TEMPLATE_METHODS and self._connection.is_library(definer.__module__):
            return False
        return not (cls in _SUSPENDED_TYPES and name.startswith(_FRAME_PREFIXES))

    def _get(self, target: Any, name: Any) -> Any:
        if type(name) is str and name == "__dict__" and not isinstance(target, type):
            attributes = vars(target).items()
            return {key: value for key, value in attributes if self._may_read(target, key) and not is_sealed(value)}
        if not self._may_read(target, name):
            raise AttributeError(_refusal(target, str(name)))
        value = getattr(target, name)
        # A library's module may cross, because the student side gets its own.
        if is_sealed(value) and not self._connection.name_for(value):
            raise AttributeError(_refusal(target, name))
        return value

    def _dir(self, target: object) -> list[str]:
        return [name for name in dir(target) if self._may_read(target, name)]

    # Changing attributes.

    def _set(self, target: object, name: Any, value: object) -> None:
        if type(name) is str and name in _IGNORED_LABELS:
            return
        self._admit_change(target, name)
        setattr(target, name, value)

    def _delete(self, target: object, name: Any) -> None:
        self._admit_change(target, name)
        delattr(target, name)

    def _admit_change(self, target: object, name: object) -> None:
        """Raises unless the attribute is an instance's data. A class or a method is what the test judges with."""
        if type(name) is not str or issubclass(type(target), type):
            raise AttributeError(_refusal(target, str(name)))
        # The code may keep private notes of its own on an object, as a search marks a node `_visited`.
        if name.startswith("_") and not name.startswith(_RESERVED_PREFIXES) and not hasattr(target, name):
            self._added_by_student.add((id(target), name))
        definer = _defining_class(type(target), name)
        replaces_method = definer is not None and callable(vars(definer)[name]) and not _is_mock(target)
        if not self._may_read(target, name) or name in FORWARDED or replaces_method:
            raise AttributeError(_refusal(target, name))

    # Calling.

    def _call(self, target: Any, *arguments: Any) -> Any:
        if issubclass(type(target), type):
            if not self._may_instantiate(target):
                raise TypeError(_refusal(target, "making another"))
        elif not self._may_read(target, "__call__"):
            raise TypeError(_refusal(target, "calling"))
        return operations.call(target, *arguments)

    def _may_instantiate(self, cls: type) -> bool:
        """`type(file)` would open any file, and `type(function)` would run any code."""
        if all(map(self._is_open_class, cls.__mro__)):
            return True
        # The teacher's own subclass of a library's class is the teacher's to offer.
        return self._is_open_class(cls) and not _extends_framework(cls) and not issubclass(cls, (*_SEALED_TYPES, type))

    def _special_method(self, target: object, name: object, _start: object = None) -> Any:
        """The start of the search is ignored, so that the code cannot step past an override of the teacher's."""
        # A call must go through `_call` and its checks.
        if type(name) is not str or name not in FORWARDED or name == "__call__":
            raise TypeError(_refusal(target, str(name)))
        return special_methods.find(target, name, None)

    def _operate(self, target: object, name: Any, _start: object, *args: object) -> Any:
        self._special_method(target, name)
        # A descriptor acts on the instance that it is given, which must therefore not be one of the test's.
        if name in _DESCRIPTOR_METHODS and args and args[0] is not None and not is_proxy(args[0]):
            raise TypeError(_refusal(target, name))
        return operations.operate(target, name, None, *args)

    # Opening files.

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        """A test's replacement for `open` may fall back on the real one, with a path that the student chose."""
        if event != "open" or not self._open_requests:
            return
        frame = sys._getframe(1)
        while frame.f_back and frame.f_globals.get("__name__") == _FILE_HOOKS:
            frame = frame.f_back
        caller = frame.f_globals.get("__name__", "")
        if caller in _SOURCE_READERS:
            return
        file = arguments[0]
        if isinstance(file, int):
            # `tempfile` wraps a descriptor that it has just opened itself.
            if file < _FIRST_FREE_DESCRIPTOR and caller != "tempfile":
                raise PermissionError("a descriptor of the test's is not open to the code under test")
        elif self._is_secret(_realpath(os.fsdecode(file))):
            raise PermissionError(f"{os.fsdecode(file)} is not open to the code under test")

    def _is_secret(self, real_path: str) -> bool:
        if real_path.startswith(self._folder):
            return False
        is_teachers_source = real_path.startswith(self._bundle) and real_path.endswith(_SOURCE_SUFFIXES)
        # These lead to this process's memory and descriptors.
        return is_teachers_source or real_path.startswith(("/proc/", "/dev/fd"))


def _is_framework_object(target: object) -> bool:
    """Such an object is never copied, since a copy would lay open what it holds. It stands as its own copy."""
    return not _is_mock(target) and _extends_framework(type(target))


def _shallow_copy(target: object) -> object:
    import copy

    return target if _is_framework_object(target) else copy.copy(target)


def _deep_copy(target: object) -> object:
    import copy

    return target if _is_framework_object(target) else copy.deepcopy(target)


def _refuse_pickling(target: object, *_: object) -> NoReturn:
    """A pickle holds private attributes too."""
    raise TypeError(_refusal(target, "the state"))


def _bare_signature(target: object) -> SignatureDescription:
    """The signature without its defaults and annotations, where a test may keep an answer."""
    from inspect import Parameter

    signature = operations.describe_signature(target)
    signature["returns"] = Parameter.empty
    for parameter in signature["parameters"]:
        parameter["annotation"] = Parameter.empty
        if parameter["default"] is not Parameter.empty:
            parameter["default"] = ...
    return signature
