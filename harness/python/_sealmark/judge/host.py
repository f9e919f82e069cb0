"""The teacher side's line to the host. `harness/src/process/judge/messages.rs` has the messages that it sends."""

from __future__ import annotations

import _socket
import json
import sys
from binascii import a2b_base64, b2a_base64
from collections.abc import Iterator
from contextlib import contextmanager
from os import _exit, read, write
from typing import Any, NoReturn, TypedDict

from ..protocol import PREFIX
from ..wire.layout import BUILTINS
from .failure import Detail, Event, Failure, Origin, StackEntry

# A suite's test may patch any built-in, and anything in a library.
__builtins__ = BUILTINS

_REQUESTS = 3
_MESSAGES = 4
_FIRST_READ_BYTES = 1 << 14
_LATER_READ_BYTES = 1 << 20
_DESCRIPTOR_BYTES = 4 * 4
_MAX_LINE = (1 << 32) - 1
_encode = json.JSONEncoder(separators=(",", ":"), allow_nan=False, check_circular=False).encode
_decode = json.JSONDecoder().raw_decode


class ScriptFailure(TypedDict):
    event: Event
    how: str
    """Words to follow "the checker NAME"."""
    after_student: bool


class ScriptOutcome(TypedDict, total=False):
    """One of its keys is set."""

    printed: str
    failed: ScriptFailure


class TestEnd(TypedDict):
    failure: dict[str, object] | None
    skipped: str | None
    leaderboard_value: float | str | None
    needed_trust: bool
    changed_data: str | None


class ProgramToStart(TypedDict):
    words: list[str]
    folder: str
    variables: dict[str, str]
    merges_stderr: bool


class Host:
    """Over plain pipes, which any system has."""

    def __init__(self) -> None:
        self.descriptors: list[int] = []
        """Those that came with the last request."""

    def receive(self) -> Any:
        """The host's next request, or its answer to a question. The process ends when there are no more."""
        data = self._read_start()
        missing = int.from_bytes(data[:PREFIX], "big") + PREFIX - len(data)
        parts = [data[PREFIX:]]
        while missing > 0:
            data = read(_REQUESTS, min(missing, _LATER_READ_BYTES))
            if not data:
                _exit(0)
            missing -= len(data)
            parts.append(data)
        return _decode(b"".join(parts).decode())[0]

    def _read_start(self) -> bytes:
        return read(_REQUESTS, _FIRST_READ_BYTES)

    def _send(self, message: object) -> None:
        body = _encode(message).encode()
        unsent = memoryview(len(body).to_bytes(PREFIX, "big") + body)
        while unsent:
            unsent = unsent[write(_MESSAGES, unsent) :]

    def _ask(self, message: object) -> Any:
        self._send(message)
        return self.receive()

    # Ending a request.

    def reply(self, value: object) -> None:
        self._send({"reply": value})

    def fail(self, failure: Failure) -> None:
        self._send({"failed": as_reported(failure)})

    def wait_to_be_ended(self) -> NoReturn:
        self.receive()
        _exit(0)

    # During a request.

    def note(self, text: str, at: StackEntry | None = None) -> None:
        self._send({"note": {"text": _as_utf8(text), "at": _frame(at) if at else None}})

    def stepped_over(self, text: str, at: StackEntry, unset_names: list[str]) -> None:
        self._send({"note": {"text": text, "at": _frame(at), "unset_names": unset_names}})

    def start_timing(self, origin: Origin, what: str, after_student: bool, detail: Detail | None = None) -> None:
        """Teacher code is about to run. If it overruns, the host ends this process, and the verdict has `detail`."""
        self._send(
            {"running": {"origin": origin, "what": what, "after_student": after_student, "detail": detail or {}}}
        )

    @contextmanager
    def timing(
        self, origin: Origin, what: str, after_student: bool = False, detail: Detail | None = None
    ) -> Iterator[None]:
        """Has the host time the teacher code inside."""
        self.start_timing(origin, what, after_student, detail)
        try:
            yield
        finally:
            self._send("finished")

    def fetch(self, request: bytes) -> bytes | None:
        """The student side's answer to this request. If there is none, the host knows why."""
        answer = self._ask({"fetch": to_base64(request)})
        return None if answer is None else from_base64(answer)

    def run_script(self, path: str, stdin: str) -> ScriptOutcome:
        outcome: ScriptOutcome = self._ask({"script": {"path": path, "input": stdin}})
        return outcome

    def run_rhai(self, code: str, given: str) -> ScriptOutcome:
        outcome: ScriptOutcome = self._ask({"rhai": {"code": code, "input": given}})
        return outcome

    # During a suite's test.

    def progress(self, messages: int, size: int, waited_micros: int, waiting: bool) -> None:
        progress = {"messages": messages, "bytes": size, "waited_micros": waited_micros, "waiting": waiting}
        self._send({"progress": progress})

    def printed(self, stdout: bytes, stderr: bytes) -> None:
        self._send({"printed": {"stdout": to_base64(stdout), "stderr": to_base64(stderr)}})

    def loading(self, path: str) -> None:
        self._ask({"loading": path})

    def loaded(self) -> None:
        self._ask("loaded")

    def statement(self, announcement: bytes) -> None:
        self._ask({"statement": to_base64(announcement)})

    def test_started(self, name: str) -> None:
        self._ask({"test_started": name})

    def grader_test_ended(self, failure: Failure | None) -> None:
        self._ask({"test_ended": {"failure": failure and as_reported(failure)}})

    def file_loaded(self) -> None:
        self._ask("file_loaded")

    def test_ended(self, end: TestEnd) -> None:
        texts = {key: _as_utf8(value) for key, value in end.items() if isinstance(value, str)}
        self._ask({"test_ended": {**end, **texts}})

    def start_program(self, program: ProgramToStart) -> Any:
        """`Answer` in `job/suite/programs.rs` describes the result."""
        return self._ask({"start_program": program})

    def signal_program(self, pid: int, signal: int) -> None:
        self._send({"signal_program": {"pid": pid, "signal": signal}})

    def hung_up(self) -> NoReturn:
        self._send("hung_up")
        self.wait_to_be_ended()


class SocketHost(Host):
    """Its requests come over a Unix socket, and may bring descriptors."""

    if sys.platform != "win32":

        def __init__(self) -> None:
            super().__init__()
            self._requests = _socket.socket(_socket.AF_UNIX, _socket.SOCK_STREAM, 0, _REQUESTS)

        def _read_start(self) -> bytes:
            data, ancillary, _, _ = self._requests.recvmsg(_FIRST_READ_BYTES, _socket.CMSG_SPACE(_DESCRIPTOR_BYTES))
            if ancillary:
                self.descriptors = memoryview(ancillary[0][2]).cast("i").tolist()
            return data


def as_reported(failure: Failure) -> dict[str, object]:
    fact = {"event": failure.event, "origin": failure.origin, "after_student": failure.after_student}
    stack = [_frame(entry) for entry in failure.stack]
    detail = {key: _as_utf8(value) if isinstance(value, str) else value for key, value in failure.detail.items()}
    return {"fact": fact, "detail": detail, "stack": stack, "locate": failure.locate}


def to_base64(data: bytes) -> str:
    return b2a_base64(data, newline=False).decode()


def from_base64(text: str) -> bytes:
    return a2b_base64(text)


def _as_utf8(text: str) -> str:
    """The host reads no lone surrogate."""
    return text.encode("utf-8", "backslashreplace").decode()


def _frame(entry: StackEntry) -> dict[str, object]:
    """The student side may have made it up, so each part is brought into the range that the host reads."""
    path, line, function, repeats = entry
    return {
        "path": path.encode("utf-8", "replace").decode(),
        "line": line if 0 < line <= _MAX_LINE else 0,
        "function": _as_utf8(function),
        "repeats": min(max(repeats, 0), _MAX_LINE),
    }
