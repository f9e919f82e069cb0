"""What a side does to one of its own objects when the other side uses a proxy for it.

Nothing here refuses anything. The teacher side's `access_guard` checks each request first. Library modules are imported
where they are used, because few units need them.
"""

from __future__ import annotations

from ..wire.layout import BUILTINS
from . import special_methods

__builtins__ = BUILTINS
TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from .verbs import Handlers, ParameterDescription, SignatureDescription


def call(function: Any, keywords: tuple[str, ...] | None, *values: object) -> Any:
    """`values` are the positional arguments, and then one for each of the keywords."""
    if not keywords:
        return function(*values)
    positional = values[: -len(keywords)]
    named = dict(zip(keywords, values[-len(keywords) :], strict=True))
    return function(*positional, **named)


def operate(target: object, name: str, start: type | None, *args: object) -> Any:
    """Calls a special method."""
    if name in ("__exit__", "__aexit__") and len(args) == 3 and isinstance(args[1], BaseException):
        # A traceback cannot cross, and the class must be that of this side's copy of the exception.
        error = args[1]
        args = (type(error), error, error.__traceback__)
    return special_methods.find(target, name, start)(*args)


def describe_signature(target: Any) -> SignatureDescription:
    import inspect

    try:
        signature = inspect.signature(target)
    except (TypeError, ValueError):
        raise AttributeError("__signature__") from None
    parameters: list[ParameterDescription] = [
        {"name": each.name, "kind": int(each.kind), "default": each.default, "annotation": each.annotation}
        for each in signature.parameters.values()
    ]
    return {"parameters": parameters, "returns": signature.return_annotation}


def shallow_copy(target: object) -> object:
    import copy

    return copy.copy(target)


def deep_copier() -> Callable[[object], object]:
    """A `deepcopy` that keeps one memo across its calls, so that what the originals share, the copies share."""
    from copy import deepcopy

    memo: dict[int, Any] = {}
    return lambda value: deepcopy(value, memo)


HANDLERS: Handlers = {
    "get": getattr,
    "set": setattr,
    "delete": delattr,
    "dir": dir,
    "call": call,
    "method": special_methods.find,
    "operate": operate,
    "signature": describe_signature,
    "copy": shallow_copy,
    "deep_copier": deep_copier,
}
