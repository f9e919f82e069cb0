"""The teacher side's line to the Rust host: jobs and replies in, frames out."""

from __future__ import annotations

import _socket
import json
from os import _exit, read, write
from typing import Any

from ..wire.layout import BUILTINS

# A suite's test may patch any built-in, and anything in a library.
__builtins__ = BUILTINS
Json = Any
_JOBS, _FRAMES = 3, 4
_PREFIX = 4
_ROOM = _socket.CMSG_SPACE(4 * 4)
_encode = json.JSONEncoder(separators=(",", ":"), allow_nan=False, check_circular=False).encode
_decode = json.JSONDecoder().raw_decode


class Host:
    def __init__(self) -> None:
        self._jobs = _socket.socket(_socket.AF_UNIX, _socket.SOCK_STREAM, 0, _JOBS)
        self._unsent: list[bytes] = []

    def receive(self) -> tuple[Json, list[int]]:
        """The host's next message, with the descriptors sent along. The process ends when there are no more."""
        data, ancillary, _, _ = self._jobs.recvmsg(1 << 14, _ROOM)
        missing = int.from_bytes(data[:_PREFIX], "big") + _PREFIX - len(data)
        parts = [data[_PREFIX:]]
        while missing > 0:
            data = read(_JOBS, min(missing, 1 << 20))
            if not data:
                _exit(0)
            missing -= len(data)
            parts.append(data)
        return _decode(b"".join(parts).decode())[0], memoryview(ancillary[0][2]).cast("i").tolist() if ancillary else []

    def tell(self, frame: Json) -> None:
        """Queues a frame. It goes out with the next question, or at the end of the job."""
        body = _encode(frame).encode()
        self._unsent += (len(body).to_bytes(_PREFIX, "big"), body)

    def flush(self) -> None:
        data = memoryview(b"".join(self._unsent))
        self._unsent.clear()
        while data:
            data = data[write(_FRAMES, data) :]

    def ask(self, frame: Json) -> Json:
        self.tell(frame)
        self.flush()
        return self.receive()[0]
