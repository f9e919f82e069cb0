"""What each side decides for itself about the values that cross. `outgoing` and `incoming` ask these questions."""

from __future__ import annotations

import sys

from ..wire.layout import BUILTINS
from . import names
from .names import Name
from .proxies import is_proxy

__builtins__ = BUILTINS
TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from types import ModuleType
    from typing import Any


class Policy:
    trusts_mock_specs = False
    """Whether the other side may say which class its objects pass for. A student could fool `isinstance` so."""
    keeps_numpy_scalars = False
    """Whether one crosses as itself, and not as a plain number."""

    def __init__(self, shared: Mapping[str, ModuleType], max_bytes: int) -> None:
        self.shared = shared
        """This side's copy of each of the teacher's shared modules."""
        self.max_bytes = max_bytes
        """The size of the largest message that this side sends."""
        self.mock_specs: dict[int, type] = {}
        """By the `id` of a mock's class, the class that was given as its `spec`."""
        self.local_mixins: dict[int, type] = {}
        """By the `id` of a proxy class, a class of this side's that is to follow it in its subclasses' order."""

    # Sending.

    def name_for(self, value: Any) -> Name | None:
        """The name by which `value` crosses, or None if it does not cross by name."""
        raise NotImplementedError

    def visible_attributes(self, attributes: dict[str, Any]) -> dict[str, Any]:
        """Those of an exception's attributes that the other side may see."""
        return attributes

    # Receiving.

    def resolve(self, name: Name) -> Any:
        """What a name from the other side stands for. Raises if it is nothing, or nothing that may be named."""
        raise NotImplementedError

    def replace_forbidden_error(self, cls: type) -> type:
        """The class to use for an exception that the other side may not raise here."""
        return RuntimeError

    def is_library(self, module: str) -> bool:
        return module.partition(".")[0] in sys.stdlib_module_names

    def library_class(self, name: Name, metaclass: bool = False) -> type | None:
        """This side's own class of that name, if a class of the other side's may pass for it.

        Nothing is imported for it, as the other side chose the name.
        """
        found = names.look_up(name)
        if name.package in names.FRAMEWORKS:
            return None
        if is_proxy(found) or not issubclass(type(found), type):
            return None
        cls: type = found
        # A module's imports must not be reachable under its name.
        if Name.of_class(cls) != name:
            return None
        # An object must not pass for a class, nor a class for an object.
        if issubclass(cls, type) != metaclass:
            return None
        return cls if self.is_library(name.module) else None
