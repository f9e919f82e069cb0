"""What either side does to its own objects when the other uses a handle."""

from __future__ import annotations

from ..wire.layout import BUILTINS
from .mirrors import members_of, order_of

__builtins__ = BUILTINS
TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any


def call(function: Any, keywords: tuple[str, ...] | None, *values: Any) -> Any:
    if not keywords:
        return function(*values)
    return function(*values[: -len(keywords)], **dict(zip(keywords, values[-len(keywords) :], strict=True)))


def bound(member: Any, instance: Any, owner: type) -> Any:
    binder = next((members_of(b)["__get__"] for b in order_of(type(member)) if "__get__" in members_of(b)), None)
    return member if binder is None else binder(member, instance, owner)


def method(target: Any, name: str, start: type | None) -> Any:
    """A special method, looked up as Python does: on the class, from `start` on."""
    order = order_of(type(target))
    for base in order[order.index(start) if start else 0 :]:
        if name in members_of(base):
            return bound(members_of(base)[name], target, type(target))
    raise TypeError(f"{type(target).__name__!r} object has no {name}")


def operate(target: Any, name: str, start: type | None, *args: Any) -> Any:
    if name in ("__exit__", "__aexit__") and len(args) == 3 and isinstance(args[1], BaseException):
        args = type(args[1]), args[1], args[1].__traceback__
    return method(target, name, start)(*args)


def signature(target: Any) -> list[Any]:
    """The return annotation, then each parameter."""
    import inspect

    try:
        found = inspect.signature(target)
    except (TypeError, ValueError):
        raise AttributeError("__signature__") from None
    return [
        found.return_annotation,
        *((p.name, int(p.kind), p.default, p.annotation) for p in found.parameters.values()),
    ]


def copier() -> Callable[[Any], Any]:
    from copy import deepcopy

    memo: dict[int, Any] = {}
    return lambda value: deepcopy(value, memo)


OPERATIONS: dict[str, Callable[..., Any]] = {
    "get": getattr,
    "set": setattr,
    "delete": delattr,
    "dir": dir,
    "call": call,
    "method": method,
    "operate": operate,
    "signature": signature,
    "copy": lambda target: __import__("copy").copy(target),
    "copier": copier,
}
