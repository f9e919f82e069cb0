"""What crosses as a module and a name, because each side has its own."""

from __future__ import annotations

import sys
import types

from ..wire.describe import find_class
from ..wire.layout import BUILTINS
from .mirrors import is_handle, order_of

__builtins__ = BUILTINS
TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

    Name = tuple[str, str]

_import = BUILTINS["__import__"]
# A student may name these modules' classes to the teacher side: making or extending one does nothing but hold data.
_DATA_MODULES = frozenset("abc collections collections.abc datetime decimal enum fractions numbers typing".split())
_DATA_CLASSES = frozenset(
    """bool bytearray bytes complex dict float frozenset int list object range set slice str tuple type NoneType module
    enumerate filter map reversed zip""".split()
)
_PURE_FUNCTIONS = frozenset("abs all any bin chr divmod hex len max min oct ord pow round sorted sum".split())
_SINGLETONS = {
    "dataclasses": ("MISSING", "_FIELD", "_FIELD_CLASSVAR", "_FIELD_INITVAR"),
    "inspect": ("_empty",),
    "typing": ("Any", "Callable", "Dict", "List", "Optional", "Set", "Tuple"),
    "pathlib": ("Path", "PosixPath", "PurePath", "PurePosixPath"),
}
# Their exceptions steer a test run, and their objects lead to the tests.
FRAMEWORKS = frozenset(("unittest", "pytest", "_pytest", "pluggy", "_sealmark", "bdb", "doctest"))
# Built-in classes, such as `generator`, that `builtins` does not hold.
_UNLISTED = {
    cls.__name__: cls for cls in vars(types).values() if isinstance(cls, type) and cls.__module__ == "builtins"
}
_FUNCTIONS = (types.FunctionType, types.BuiltinFunctionType)
_METHODS = (types.MethodDescriptorType, types.WrapperDescriptorType)


def package_of(cls: Any) -> str:
    module = cls.__module__
    return module.partition(".")[0] if type(module) is str else ""


def look_up(name: Name, load: bool = False) -> Any:
    """What the name stands for here, or None. An empty second half stands for the module."""
    module, path = name
    if module == "builtins" and path.partition(".")[0] in BUILTINS:
        path, dot, rest = path.partition(".")
        return getattr(BUILTINS[path], rest, None) if dot else BUILTINS[path]
    if module == "builtins" and path:
        return _UNLISTED.get(path)
    if module == "datetime" and path:  # Tests often patch these classes, which the C module still holds.
        module = "_datetime"
    if load and module not in sys.modules:
        _import(module)
    found: Any = sys.modules.get(module)
    for part in path.split(".") if path else ():
        # A handle on a module or a class would answer for the student.
        if is_handle(found) or not isinstance(found, (type, types.ModuleType)):
            return None
        found = vars(found).get(part)
    return found


def own_name(value: Any) -> Name | None:
    """The name under which a module, class or function can be found again."""
    kind = type(value)
    if issubclass(kind, types.ModuleType):
        name = vars(value).get("__name__"), ""
    elif issubclass(kind, (type, *_FUNCTIONS)):
        name = value.__module__, value.__qualname__
    elif issubclass(kind, _METHODS):
        name = value.__objclass__.__module__, value.__qualname__
    else:
        return _singleton(value) if package_of(kind) in _SINGLETONS else None
    if type(name[0]) is not str or look_up(name) is not value:
        return None
    return ("pathlib", name[1]) if name[0].startswith("pathlib.") else name


def _singleton(value: Any) -> Name | None:
    module = package_of(type(value))
    return next(((module, name) for name in _SINGLETONS[module] if look_up((module, name)) is value), None)


def harmless(name: Name, shared: Mapping[str, types.ModuleType]) -> Any:
    """What the name stands for, if a student may choose it for a test to use. Otherwise None."""
    module, path = name
    if module in shared:
        return find_class(shared[module], path)
    if path in _SINGLETONS.get(module, ()) or (module == "math" and path.isalnum()):
        return look_up(name, load=True)
    if module == "builtins":
        found = look_up(name)
        return found if path in _DATA_CLASSES or path in _PURE_FUNCTIONS or is_exception(found) else None
    if module in _DATA_MODULES and "." not in path:
        found = look_up(name, load=True)
        return found if isinstance(found, type) and found.__module__ == module else None
    return None


def is_exception(cls: object) -> bool:
    return issubclass(type(cls), type) and BaseException in order_of(cls)  # type: ignore[arg-type]
