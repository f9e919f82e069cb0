"""Every request that one side can make of the other, with its arguments and its answer.

Only the type checker imports this module. An answer of type `object` is one that its receiver must check.
"""

from __future__ import annotations

from collections.abc import Callable
from types import ModuleType
from typing import Any, Literal, Protocol, TypedDict, overload

from .messages import Node

Handlers = dict[str, Callable[..., Any]]
"""By verb, the function that serves a request."""


class ParameterDescription(TypedDict):
    name: str
    kind: int
    default: object
    annotation: object


class SignatureDescription(TypedDict):
    parameters: list[ParameterDescription]
    returns: object


class Request(Protocol):
    """The type of `Connection.request`."""

    # Either side serves these: see `operations`, and the teacher side's `access_guard`.

    @overload
    def __call__(self, verb: Literal["get", "delete"], target: object, attribute: str, /) -> Any: ...
    @overload
    def __call__(self, verb: Literal["set"], target: object, attribute: str, value: object, /) -> object: ...
    @overload
    def __call__(self, verb: Literal["dir", "copy"], target: object, /) -> Any: ...
    @overload
    def __call__(self, verb: Literal["call"], target: object, keywords: Node | None, /, *values: object) -> Any: ...
    @overload
    def __call__(self, verb: Literal["method"], target: object, name: str, start: type | None, /) -> Any: ...
    @overload
    def __call__(
        self, verb: Literal["operate"], target: object, name: str, start: type | None, /, *args: object
    ) -> Any: ...
    @overload
    def __call__(self, verb: Literal["signature"], target: object, /) -> SignatureDescription: ...
    @overload
    def __call__(self, verb: Literal["pickle"], target: object, protocol: int, /) -> object: ...

    # Only the teacher side serves these.

    @overload
    def __call__(self, verb: Literal["deepcopy"], target: object, /) -> Any: ...
    @overload
    def __call__(self, verb: Literal["warn"], warning: Warning | str, file: str, line: int, /) -> object: ...

    # Only the student side serves these: see its `conversation`.

    @overload
    def __call__(self, verb: Literal["import"], name: str, path: str, afresh: bool, /) -> object: ...
    @overload
    def __call__(self, verb: Literal["new_module"], name: str, path: str, /) -> object: ...
    @overload
    def __call__(self, verb: Literal["reload", "load_into"], module: ModuleType, path: str, /) -> object: ...
    @overload
    def __call__(self, verb: Literal["open_notebook"], path: str, /) -> Any: ...
    @overload
    def __call__(
        self, verb: Literal["run_cell"], module: ModuleType, path: str, cell: int | str, code_before: str, /
    ) -> Any: ...
    @overload
    def __call__(self, verb: Literal["print_options"], /) -> Any: ...
    @overload
    def __call__(self, verb: Literal["share"], module: str, /) -> object: ...
    @overload
    def __call__(self, verb: Literal["source_place"], target: object, /) -> Any: ...
    @overload
    def __call__(
        self, verb: Literal["call_library"], module: str, function: str, args: object, kwargs: object, /
    ) -> Any: ...
    @overload
    def __call__(self, verb: Literal["star_names"], module: ModuleType, /) -> object: ...
    @overload
    def __call__(self, verb: Literal["execute"], code: object, given: dict[str, Any], namespace: int, /) -> Any: ...
    @overload
    def __call__(
        self,
        verb: Literal["subclass"],
        name: str,
        bases: tuple[type, ...],
        members: dict[str, Any],
        options: dict[str, Any],
        /,
    ) -> Any: ...
    @overload
    def __call__(self, verb: Literal["member_names"], cls: type, /) -> object: ...
    @overload
    def __call__(self, verb: Literal["member"], cls: type, name: str, instance: object, owner: type, /) -> Any: ...
    @overload
    def __call__(self, verb: Literal["unpickle"], data: bytes, /) -> Any: ...
    @overload
    def __call__(self, verb: Literal["deep_copier"], /) -> Any: ...
    @overload
    def __call__(self, verb: Literal["type_hints"], target: object, include_extras: bool, /) -> Any: ...
    @overload
    def __call__(self, verb: Literal["await"], awaitable: object, /) -> Any: ...
    @overload
    def __call__(self, verb: Literal["describe"], error: BaseException, /) -> Any: ...
