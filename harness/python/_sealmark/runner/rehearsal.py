"""Runs a made-up unit in the fork server, so that no child pays for being the first.

A child copies each page that it writes to, and Python writes as it warms up: it specialises bytecode, fills its
method cache and tags types. Done here, those pages stay shared.
"""

from __future__ import annotations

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
_PATH = "rehearsal.py"
_SOURCE = "def work(items):\n    return [items, 1000, 0.5, 'text', None, {'key': (True,)}]\n"


def rehearse(serve: Callable[[], None]) -> None:
    """`serve` reads requests on descriptor 3 and answers on 4, which goes nowhere here."""
    limit = resource.getrlimit(resource.RLIMIT_AS)[0]
    settings = (os.devnull, _PATH, {_PATH: marshal.dumps(compile(_SOURCE, _PATH, "exec"))}, (), (), 0, False, 1 << 20)
    requests: list[Any] = [
        ("read", limit, {_PATH: _SOURCE}, [_PATH], None),
        ("prepare", limit, settings, ([], [], None, None), ("load",)),
        ("call", ("function", "work"), ([[1, 2]], {}, None), None, None, (1, False, False)),
        ("call", ("expression", marshal.dumps(compile("work(1)", "", "eval"))), ([], {}, None), None, None, (1, 0, 0)),
    ]
    before = (sys.path[:], sys.meta_path[:], builtins.__import__)
    kept = os.dup(3)
    for _ in range(_ROUNDS):
        _play(requests, serve)
        sys.path[:], sys.meta_path[:], builtins.__import__ = before
    del sys.modules[_PATH.removesuffix(".py")]
    os.dup2(kept, 3)
    os.close(kept)


def _play(script: list[Any], serve: Callable[[], None]) -> None:
    # A packet pipe gives one request to each read, as the teacher side does.
    reading, writing = os.pipe2(os.O_DIRECT)
    for request in script:
        body = marshal.dumps(request)
        os.write(writing, len(body).to_bytes(PREFIX, "big") + body)
    os.dup2(reading, 3)
    os.close(reading)
    os.close(writing)
    try:
        serve()
    except EOFError:
        pass
