"""One side of the conversation. A request may be answered by a request, to any depth, and one side runs at a time."""

from __future__ import annotations

import sys
from _struct import pack, unpack_from
from _thread import RLock
from _weakref import ref
from sys import getrecursionlimit, setrecursionlimit

from ..wire import layout
from ..wire.layout import BUILTINS, TUPLE, Malformed
from . import mirrors, names
from .incoming import Incoming
from .outgoing import Outgoing, Raw, copy_of
from .twins import Twins

__builtins__ = BUILTINS
TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping, Sequence
    from types import ModuleType
    from typing import Any, NoReturn

_MAX_DEPTH = 400
# The frames that one level of the conversation takes, and those that encoding takes on top of the last.
_LEVEL_FRAMES = 12
_CODEC_FRAMES = 40


class Busy(AttributeError):
    """A handle was used while a message was being made or read."""


class Peer:
    """A message is a verb, what has changed since the last message, and the verb's arguments.

    Before it stand three lists of integers: new twins, numbers to forget, and the hashes of keys.
    """

    trusts_pose = False
    operations: Mapping[str, Callable[..., Any]]

    def __init__(self, first_number: int, shared: Mapping[str, ModuleType], limit: int) -> None:
        self.shared = shared
        self.limit = limit
        self.counter = first_number
        self.numbers: dict[int, int] = {}
        """By `id`, the number of every twin, exported object and handle."""
        self.twins = Twins(self.numbers)
        self.exports: dict[int, Any] = {}
        self.handles: dict[int, Any] = {}
        """Weak references, for the handles that are no twins."""
        self.classes: dict[int, Any] = {}
        """Both sides' classes, which are never forgotten."""
        self.mirrored: dict[int, int] = {}
        self.mixins: dict[int, tuple[type]] = {}
        self.poses: dict[int, type] = {}
        """For the class of a mock with a `spec`, that class."""
        self.unused: set[int] = set()
        self.hashes: dict[int, int] = {}
        self.busy = False
        self.depth = 0
        self.headroom = 0
        """How far the recursion limit has been raised for the conversation's own frames."""
        self.turn = RLock()
        mirrors.peer = self

    # What each side does in its own way.

    def exchange(self, message: bytes) -> bytes:
        raise NotImplementedError

    def fail(self, error: BaseException, sending: bool) -> NoReturn:
        """A message could not be made or read, so the two sides no longer agree."""
        raise NotImplementedError

    def name_for(self, value: Any) -> tuple[str, str] | None:
        raise NotImplementedError

    def resolve(self, name: tuple[str, str]) -> Any:
        raise NotImplementedError

    def changes(self) -> list[tuple[Any, ...]]:
        """What has changed around the code: patches, random state and the like."""
        raise NotImplementedError

    def apply(self, change: tuple[Any, ...]) -> None:
        raise NotImplementedError

    def disclose(self, state: dict[str, Any]) -> dict[str, Any]:
        return state

    def encoder(self) -> Outgoing:
        return Outgoing(self)

    def deep_copy(self, handle: Any, memo: dict[Any, Any]) -> Any:
        return self.request("deepcopy", handle)

    def unraisable(self, cls: type) -> type:
        """What to raise in place of an exception that the other side may not."""
        return RuntimeError

    def subclass(self, name: str, bases: tuple[type, ...], members: dict[str, Any], options: dict[str, Any]) -> Any:
        raise TypeError("a class that a test passed in cannot be extended")

    def perform(self, verb: str, arguments: Sequence[Any]) -> Any:
        return self.operations[verb](*arguments)

    def get(self, handle: Any, name: str) -> Any:
        return self.request("get", handle, name)

    def call(self, handle: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        keywords = Raw(TUPLE, tuple(kwargs)) if kwargs else None
        return self.request("call", handle, keywords, *args, *kwargs.values())

    def operate(self, handle: Any, name: str, inherited: type | None, args: tuple[Any, ...]) -> Any:
        if self.busy:
            # The keys of a set or dict that is being rebuilt were distinct, and their hashes came with them.
            if name == "__hash__" and self.numbers.get(id(handle)) in self.hashes:
                return self.hashes[self.numbers[id(handle)]]
            if name == "__eq__":
                return handle is args[0]
        return self.request("operate", handle, name, inherited, *args)

    # Numbers. The teacher side gives out the even ones.

    def next_number(self) -> int:
        self.counter += 2
        return self.counter

    def is_mine(self, number: int) -> bool:
        return number % 2 == self.counter % 2

    def number_of(self, value: Any) -> int | None:
        """The number by which the other side is sure to know `value`. It may have dropped a handle on an export."""
        number = self.numbers.get(id(value))
        return None if number in self.exports and number not in self.twins.objects else number

    def export(self, value: Any) -> int:
        number = self.numbers.get(id(value))
        if number is None:
            number = self.numbers[id(value)] = self.next_number()
            self.exports[number] = value
        return number

    def export_class(self, cls: type) -> int:
        number = self.mirrored[id(cls)] = self.next_number()
        self.classes[number] = cls
        return number

    def import_class(self, number: int, mirror: type) -> None:
        self.claim(number)
        self.classes[number] = mirror
        self.numbers[id(mirror)] = number

    def import_object(self, number: int, handle: Any, weakly: bool) -> None:
        self.claim(number)
        key = id(handle)
        self.numbers[key] = number
        self.unused.discard(number)

        def forget(_: object) -> None:
            del self.numbers[key], self.handles[number]
            self.unused.add(number)

        if weakly:
            self.handles[number] = ref(handle, forget)

    def claim(self, number: int) -> None:
        if self.is_mine(number) or number in self.classes or number in self.twins.objects:
            raise Malformed("a number is taken")

    def imported(self, number: int) -> Any:
        return self.handles[number]() if number in self.handles else None

    def find(self, number: int) -> Any:
        for table in (self.exports, self.twins.objects, self.classes):
            if number in table:
                return table[number]
        raise Malformed("a number stands for nothing")

    def library_class(self, name: tuple[str, str], meta: bool = False) -> Any:
        """This side's own class of that name, if a class of the other side's may pass for it."""
        package = name[0].partition(".")[0]
        found = names.look_up(name)
        if package in names.FRAMEWORKS or mirrors.is_handle(found) or not issubclass(type(found), type):
            return None
        if (found.__module__, found.__qualname__) != name or issubclass(found, type) != meta:
            return None
        return found if self.is_library(name[0]) else None

    def is_library(self, module: str) -> bool:
        return module.partition(".")[0] in sys.stdlib_module_names

    # Messages.

    def request(self, verb: str, *arguments: Any) -> Any:
        """Has the other side do something, and does what it asks meanwhile."""
        with self.turn:
            if self.busy:
                raise Busy("an object of the other side's was used while a value was crossing")
            if self.depth >= _MAX_DEPTH:
                raise RecursionError("maximum recursion depth exceeded in calls between the test and the code")
            frames = _LEVEL_FRAMES if self.depth else _LEVEL_FRAMES + _CODEC_FRAMES
            setrecursionlimit(getrecursionlimit() + frames)
            self.depth += 1
            self.headroom += frames
            try:
                message = self.unpack(self.exchange(self.pack(verb, arguments)))
                while message[0] not in ("return", "raise"):
                    message = self.unpack(self.exchange(self.pack(*self.answer(message))))
            finally:
                self.depth -= 1
                self.headroom -= frames
                _lower_recursion_limit(frames)
        if message[0] == "raise":
            raise self.raised(message.pop())
        return message.pop()

    def raised(self, error: BaseException) -> BaseException:
        return error

    def answer(self, message: list[Any]) -> tuple[str, tuple[Any]]:
        try:
            return "return", (self.perform(message[0], message[1:]),)
        except BaseException as error:
            return "raise", (error,)
        finally:
            message.clear()

    def pack(self, verb: str, arguments: Sequence[Any]) -> bytes:
        self.busy = True
        try:
            changes = [Raw(TUPLE, change) for change in self.changes()]
            updates, dropped = self.twins.review()
            changes += [Raw(TUPLE, ("contents", value, copy_of(value, group.base))) for value, group in updates]
            while self.unused:
                dropped.append(self.unused.pop())
            encoder = self.encoder()
            body = encoder.encode(Raw(layout.LIST, (verb, Raw(TUPLE, changes) if changes else None, *arguments)))
            adopted, hashes = encoder.adopt(), encoder.hashes()
            self.twins.settle()
            head = (len(adopted), len(dropped), len(hashes), *adopted, *dropped, *hashes)
            return pack(f"<{len(head)}q", *head) + body
        except Exception as error:
            self.fail(error, sending=True)
        finally:
            self.busy = False

    def unpack(self, data: bytes) -> list[Any]:
        self.busy = True
        try:
            lists, at = [], 24
            for count in unpack_from("<3q", data):
                lists.append(list(unpack_from(f"<{count}q", data, at)))
                at += 8 * count
            adopted, dropped, hashes = lists
            self.hashes = dict(zip(hashes[::2], hashes[1::2], strict=True))
            decoder = Incoming(data[at:], self)
            verb, changes, *arguments = decoder.decode()
            decoder.adopt(adopted)
            for change in changes or ():
                if change[0] == "contents":
                    self.twins.refill(*change[1:])
            released = self.forget(dropped)
            self.twins.settle()
            self.check(verb, arguments)
            self.busy = False
            for change in changes or ():
                if change[0] != "contents":
                    self.apply(change)
            # An object's `__del__` may run now, and may use handles.
            released.clear()
            return [verb, *arguments]
        except Exception as error:
            self.fail(error, sending=False)
        finally:
            self.busy = False

    def check(self, verb: Any, arguments: list[Any]) -> None:
        if type(verb) is not str or (verb not in self.operations and verb not in ("return", "raise")):
            raise Malformed("a message has no known verb")
        if verb in ("return", "raise") and len(arguments) != 1:
            raise Malformed("an answer has more than one value")
        if verb == "raise" and not issubclass(type(arguments[0]), BaseException):
            raise Malformed("what is raised is no exception")

    def forget(self, numbers: list[int]) -> list[Any]:
        released = [self.twins.objects[number] for number in numbers if number in self.twins.objects]
        self.twins.remove([number for number in numbers if number in self.twins.objects])
        for number in numbers:
            if number in self.exports:
                released.append(self.exports.pop(number))
                if self.numbers.get(id(released[-1])) == number:
                    del self.numbers[id(released[-1])]
        return released


def _lower_recursion_limit(frames: int) -> None:
    try:
        setrecursionlimit(getrecursionlimit() - frames)
    except (RecursionError, ValueError):  # The code has meanwhile set a limit close to the present depth.
        pass
