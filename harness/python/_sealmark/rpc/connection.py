"""One end of the link between the two sides: it sends requests, and serves the other end's.

The sides take turns, so exactly one of them runs at any time. A request may be met by a request in the other direction,
as when the student's code calls a function that the test passed in, and so on to any depth.
"""

from __future__ import annotations

from _thread import RLock
from sys import getrecursionlimit, setrecursionlimit

from ..wire.layout import BUILTINS, LIST, TUPLE, Malformed, Unserialisable
from . import proxies
from .incoming import MessageDecoder
from .messages import ANSWERS, NEW_CONTENTS, RAISE, RETURN, Header, Message, Node, split_header
from .object_table import ObjectTable
from .outgoing import MessageEncoder, contents_node
from .policy import Policy

__builtins__ = BUILTINS
TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence
    from types import ModuleType
    from typing import Any, NoReturn

    from .messages import Change
    from .verbs import Handlers, Request

_MAX_DEPTH = 400
# The stack frames that one level of requests takes, and those that encoding takes on top of the deepest level.
_FRAMES_PER_LEVEL = 12
_FRAMES_FOR_ENCODING = 40


class Busy(AttributeError):
    """A proxy was used while a message was being written or read, as by a `__del__` or a `__hash__`."""


def why_unsendable(error: BaseException) -> str:
    """Words for the error that kept a message from being written."""
    if isinstance(error, Unserialisable):
        return str(error)
    return f"a value could not cross ({error!r})"


class Connection(Policy):
    """A subclass moves the bytes, sets `handlers`, and answers the questions of `Policy`."""

    handlers: Handlers

    def __init__(self, parity: int, shared: Mapping[str, ModuleType], max_bytes: int) -> None:
        super().__init__(shared, max_bytes)
        self.table = ObjectTable(parity)
        self.request: Request = self._request
        """Has the other side do something, and returns the result. `verbs` lists the requests."""
        self.turn = RLock()
        """Held by the one thread that may send."""
        self.busy = False
        """Whether a message is being written or read, so that no other can start."""
        self.added_frames = 0
        """How far the recursion limit has been raised for this package's own frames."""
        self._depth = 0
        self._key_hashes: dict[int, int] = {}
        """By number, the hashes that came with the message being read."""
        proxies.send_requests_to(self)

    # What each side does in its own way.

    def exchange(self, data: bytes) -> bytes:
        """Sends a message, and waits for the other side's next one."""
        raise NotImplementedError

    def abort(self, error: BaseException, sending: bool) -> NoReturn:
        """A message could not be written or read. The two tables may disagree, so no other message may follow."""
        raise NotImplementedError

    def collect_changes(self) -> list[Change]:
        """What has happened to this interpreter since the last message: patches, random state and the like."""
        return []

    def apply_change(self, kind: Any, fields: Sequence[Any]) -> None:
        """Repeats a `Change` of the other side's. Neither argument has been checked."""
        raise Malformed("a change is of no known kind")

    def new_encoder(self) -> MessageEncoder:
        return MessageEncoder(self, self.table)

    def perform(self, request: Message) -> Any:
        return self.handlers[request.verb](*request.arguments)

    def vet_error(self, error: BaseException) -> BaseException:
        """Sees each exception from the other side, and returns it to be raised here."""
        return error

    # What proxies call.

    def get_attribute(self, proxy: Any, name: str) -> Any:
        return self.request("get", proxy, name)

    def call(self, proxy: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        keywords = Node(TUPLE, tuple(kwargs)) if kwargs else None
        return self.request("call", proxy, keywords, *args, *kwargs.values())

    def operate(self, proxy: Any, name: str, start: type | None, args: tuple[Any, ...]) -> Any:
        """Calls a special method. For a `super()` call, `start` is the first class to look for it in."""
        if self.busy:
            # A set or dict is being rebuilt. Its keys were distinct, and their hashes came with them.
            number = self.table.numbers.get(id(proxy))
            if name == "__hash__" and number in self._key_hashes:
                return self._key_hashes[number]
            if name == "__eq__":
                return proxy is args[0]
        return self.request("operate", proxy, name, start, *args)

    def deep_copy(self, proxy: Any, memo: dict[Any, Any]) -> Any:
        return self.request("deepcopy", proxy)

    def subclass(self, name: str, bases: tuple[type, ...], members: dict[str, Any], options: dict[str, Any]) -> Any:
        raise TypeError("a class that a test passed in cannot be extended")

    # Requests and answers. No variable here may keep a value alive after its message: see `synced_copies`.

    def _request(self, verb: str, /, *arguments: Any) -> Any:
        with self.turn:
            if self.busy:
                raise Busy("an object of the other side's was used while a value was crossing")
            if self._depth >= _MAX_DEPTH:
                raise RecursionError("maximum recursion depth exceeded in calls between the test and the code")
            # This package's frames must not use up depth that the code would have had in one process.
            frames = _FRAMES_PER_LEVEL if self._depth else _FRAMES_PER_LEVEL + _FRAMES_FOR_ENCODING
            setrecursionlimit(getrecursionlimit() + frames)
            self._depth += 1
            self.added_frames += frames
            try:
                reply = self.unpack(self.exchange(self.pack(Message(verb, [*arguments]))))
                while reply.verb not in ANSWERS:
                    reply = self.unpack(self.exchange(self.pack(self.answer(reply))))
            finally:
                self._depth -= 1
                self.added_frames -= frames
                _lower_recursion_limit(frames)
        if reply.verb == RAISE:
            raise self.vet_error(reply.arguments.pop())
        return reply.arguments.pop()

    def answer(self, request: Message) -> Message:
        """Serves a request of the other side's."""
        try:
            return Message(RETURN, [self.perform(request)])
        except BaseException as error:
            return Message(RAISE, [error])
        finally:
            request.arguments.clear()

    def pack(self, message: Message) -> bytes:
        """The bytes of a message, with all that has changed or been released here since the last one."""
        self.busy = True
        copies = self.table.copies
        try:
            changes = [change.to_node() for change in self.collect_changes()]
            changed_copies, unused_copies = copies.review()
            for changed in changed_copies:
                contents = contents_node(changed.copy, changed.content_type)
                changes.append(Node(TUPLE, (NEW_CONTENTS, changed.copy, contents)))
            released = unused_copies + self.table.take_dead_proxies()
            changes_node = Node(TUPLE, changes) if changes else None
            encoder = self.new_encoder()
            body = encoder.encode(Node(LIST, (message.verb, changes_node, *message.arguments)))
            header = Header(encoder.register_copies(), released, encoder.key_hashes())
            copies.mark_in_sync()
            return header.to_bytes() + body
        except Exception as error:
            self.abort(error, sending=True)
        finally:
            self.busy = False

    def unpack(self, data: bytes) -> Message:
        """Reads a message, and brings this side up to date with what came with it."""
        self.busy = True
        copies = self.table.copies
        try:
            header, body = split_header(data)
            self._key_hashes = dict(zip(header.key_hashes[::2], header.key_hashes[1::2], strict=True))
            decoder = MessageDecoder(body, self, self.table)
            del body
            verb, changes, *arguments = decoder.decode()
            decoder.register_copies(header.new_copies)
            changes = changes or ()
            for kind, *fields in changes:
                if kind == NEW_CONTENTS:
                    copies.refill(*fields)
            released = self.table.release(header.released) if header.released else []
            copies.mark_in_sync()
            self._check(verb, arguments)
            # The tables agree again. What follows may run other code, such as a `__del__`, which may use proxies.
            self.busy = False
            for kind, *fields in changes:
                if kind != NEW_CONTENTS:
                    self.apply_change(kind, fields)
            released.clear()
            return Message(verb, arguments)
        except Exception as error:
            self.abort(error, sending=False)
        finally:
            self.busy = False

    def _check(self, verb: object, arguments: list[Any]) -> None:
        if type(verb) is not str or (verb not in self.handlers and verb not in ANSWERS):
            raise Malformed("a message has no known verb")
        if verb in ANSWERS and len(arguments) != 1:
            raise Malformed("an answer has more than one value")
        if verb == RAISE and not issubclass(type(arguments[0]), BaseException):
            raise Malformed("what is raised is no exception")


def _lower_recursion_limit(frames: int) -> None:
    try:
        setrecursionlimit(getrecursionlimit() - frames)
    except (RecursionError, ValueError):  # The code has meanwhile set a limit close to the present depth.
        pass
