"""Library modules, classes and functions cross by name, because each side has its own.

A name makes its receiver fetch something of its own. So a student may name only what `look_up_harmless` allows: a test
that was handed its own `eval` or `open` would call it on the student's behalf.
"""

from __future__ import annotations

import sys
import types

from ..wire.describe import find_class
from ..wire.layout import BUILTINS
from .proxies import is_proxy
from .special_methods import mro_of

__builtins__ = BUILTINS
TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

FRAMEWORKS = frozenset(("unittest", "pytest", "_pytest", "pluggy", "_sealmark", "bdb", "doctest"))
"""The packages that run tests. Their exceptions steer a run, and their objects lead to the tests."""

# What a student may name. Making or extending one of these classes does nothing but hold data.
_DATA_MODULES = frozenset("abc collections collections.abc datetime decimal enum fractions numbers typing".split())
_DATA_CLASSES = frozenset(
    """bool bytearray bytes complex dict float frozenset int list object range set slice str tuple type NoneType module
    enumerate filter map reversed zip""".split()
)
_PURE_FUNCTIONS = frozenset("abs all any bin chr divmod hex len max min oct ord pow round sorted sum".split())
# By module, further objects that are compared by identity, and so must arrive as the receiver's own.
_WELL_KNOWN = {
    "dataclasses": ("MISSING", "_FIELD", "_FIELD_CLASSVAR", "_FIELD_INITVAR"),
    "inspect": ("_empty",),
    "typing": ("Any", "Callable", "Dict", "List", "Optional", "Set", "Tuple"),
    "pathlib": ("Path", "PosixPath", "PurePath", "PurePosixPath"),
}

# Built-in classes, such as `generator`, that `builtins` does not hold.
_UNLISTED_BUILTINS = {
    cls.__name__: cls for cls in vars(types).values() if isinstance(cls, type) and cls.__module__ == "builtins"
}
_CLASSES_AND_FUNCTIONS = (type, types.FunctionType, types.BuiltinFunctionType)
_BUILT_IN_METHODS = (types.MethodDescriptorType, types.WrapperDescriptorType)


class Name:
    """A module, and a dotted path inside it. With an empty path, it names the module itself."""

    __slots__ = ("module", "path")

    def __init__(self, module: str, path: str) -> None:
        self.module = module
        self.path = path

    @staticmethod
    def of_class(cls: type) -> Name:
        """The name that a class claims. Something else may be found under it."""
        return Name(cls.__module__, cls.__qualname__)

    @staticmethod
    def from_text(text: str) -> Name:
        module, _, path = text.partition(":")
        return Name(module, path)

    def to_text(self) -> str:
        return f"{self.module}:{self.path}"

    @property
    def package(self) -> str:
        return self.module.partition(".")[0]

    def __eq__(self, other: object) -> bool:
        return type(other) is Name and self.module == other.module and self.path == other.path

    def __hash__(self) -> int:
        return hash((self.module, self.path))

    def __str__(self) -> str:
        return f"{self.module}.{self.path}"


def package_of(cls: type) -> str:
    module = cls.__module__
    return module.partition(".")[0] if type(module) is str else ""


def is_exception_class(value: Any) -> bool:
    return issubclass(type(value), type) and BaseException in mro_of(value)


def look_up(name: Name, load: bool = False) -> Any:
    """What the name stands for here, or None. With `load`, its module is imported if need be."""
    module = name.module
    if module == "builtins" and name.path:
        return _look_up_builtin(name.path)
    if module == "datetime" and name.path:  # Tests often patch these classes, which the C module still holds.
        module = "_datetime"
    if load and module not in sys.modules:
        __import__(module)
    found: Any = sys.modules.get(module)
    if not name.path:
        return found
    for part in name.path.split("."):
        # A proxy for a module or a class would let the other side answer.
        if is_proxy(found) or not isinstance(found, (type, types.ModuleType)):
            return None
        found = vars(found).get(part)
    return found


def _look_up_builtin(path: str) -> Any:
    """The real built-in, whatever has been put in its place."""
    first, dot, attribute = path.partition(".")
    if first not in BUILTINS:
        return _UNLISTED_BUILTINS.get(path)
    if dot:
        return getattr(BUILTINS[first], attribute, None)
    return BUILTINS[first]


def own_name(value: Any) -> Name | None:
    """The name under which a module, class or function can be found again, if there is one."""
    cls = type(value)
    if issubclass(cls, types.ModuleType):
        module = vars(value).get("__name__")
        path = ""
    elif issubclass(cls, _CLASSES_AND_FUNCTIONS):
        module = value.__module__
        path = value.__qualname__
    elif issubclass(cls, _BUILT_IN_METHODS):
        module = value.__objclass__.__module__
        path = value.__qualname__
    else:
        return _well_known_name(value)
    if type(module) is not str:
        return None
    name = Name(module, path)
    if look_up(name) is not value:
        return None
    # Python 3.13 defines these classes in a private module.
    if module.startswith("pathlib."):
        return Name("pathlib", path)
    return name


def _well_known_name(value: object) -> Name | None:
    module = package_of(type(value))
    for path in _WELL_KNOWN.get(module, ()):
        name = Name(module, path)
        if look_up(name) is value:
            return name
    return None


def look_up_harmless(name: Name, shared: Mapping[str, types.ModuleType]) -> Any:
    """What the name stands for, if a student may choose it for a test to use. Otherwise None."""
    module = name.module
    path = name.path
    if module in shared:
        return find_class(shared[module], path)
    if path in _WELL_KNOWN.get(module, ()):
        return look_up(name, load=True)
    # With no dot or underscore, the path cannot lead to the module's loader.
    if module == "math" and path.isalnum():
        return look_up(name, load=True)
    if module == "builtins":
        found = look_up(name)
        if path in _DATA_CLASSES or path in _PURE_FUNCTIONS or is_exception_class(found):
            return found
    elif module in _DATA_MODULES and "." not in path:
        found = look_up(name, load=True)
        # Only a class that the module itself defines, and nothing that it imported.
        if isinstance(found, type) and found.__module__ == module:
            return found
    return None
