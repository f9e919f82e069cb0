"""Runs a made-up unit in the fork server, so that no child pays for being the first.

A child copies each page that it writes to, and Python writes as it warms up: it specialises bytecode, fills its
method cache and tags types. Done here, those pages stay shared.
"""

from __future__ import annotations

import _socket
import builtins
import marshal
import os
import resource
import sys

from ..protocol import PREFIX

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_ROUNDS = 12
_PATH = "sample.py"
_SOURCE = "def work(items):\n    return [items, 1000, 0.5, 'text', None, {'key': (True,)}]\n"


def rehearse(serve: Callable[[], None]) -> None:
    """`serve` reads requests on descriptor 3 and answers on 4, which goes nowhere here."""
    requests = _sample_requests()
    before = (sys.path[:], sys.meta_path[:], builtins.__import__)
    kept = os.dup(3)
    for _ in range(_ROUNDS):
        _play(requests, serve)
        sys.path[:], sys.meta_path[:], builtins.__import__ = before
    del sys.modules[_PATH.removesuffix(".py")]
    os.dup2(kept, 3)
    os.close(kept)


def _sample_requests() -> list[tuple[str, dict[str, Any]]]:
    address_bytes = resource.getrlimit(resource.RLIMIT_AS)[0]
    settings = {
        "folder": os.devnull,
        "path": _PATH,
        "compiled": {_PATH: marshal.dumps(compile(_SOURCE, _PATH, "exec"))},
        "own": [],
        "allowed": [],
        "seed": 0,
        "strict_load": False,
        "answer_bytes": 1 << 20,
        "has_data_files": False,
    }
    idle_share: dict[str, Any] = {"libraries": [], "shared": [], "variables": None, "prelude": None}
    call: dict[str, Any] = {
        "target": {"kind": "function", "name": "work"},
        "args": [[1, 2]],
        "kwargs": {},
        "named": None,
        "typed": None,
        "keep_as": None,
        "yields": 1,
        "wants_arguments": False,
        "wants_files": False,
    }
    expression = {"kind": "expression", "code": marshal.dumps(compile("work(1)", "", "eval"))}
    return [
        ("analyse", {"address_bytes": address_bytes, "sources": {_PATH: _SOURCE}, "graded": [_PATH], "rules": None}),
        ("prepare", {"address_bytes": address_bytes, "settings": settings, "idle_share": idle_share}),
        ("load", {}),
        ("call", call),
        ("call", call | {"target": expression}),
    ]


def _play(requests: list[tuple[str, dict[str, Any]]], serve: Callable[[], None]) -> None:
    # Packets give one request to each read, as the host does.
    reading, writing = (end.detach() for end in _socket.socketpair(_socket.AF_UNIX, _socket.SOCK_SEQPACKET))
    for request in requests:
        body = marshal.dumps(request)
        os.write(writing, len(body).to_bytes(PREFIX, "big") + body)
    os.dup2(reading, 3)
    os.close(reading)
    os.close(writing)
    try:
        serve()
    except EOFError:
        pass
