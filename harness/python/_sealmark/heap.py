"""Tidies a fork server's heap, so that its children copy as few pages of memory as they can."""

from __future__ import annotations

import gc
import sys

# The sizes of block that Python's allocator keeps pools of, from the smallest that a `bytes` can fill.
_BLOCK_SIZES = range(48, 513, 16)
# Blocks that lie side by side over about this many bytes come from a pool that was empty.
_FRESH_RUN_BYTES = 3000
_MAX_FILLERS = 1 << 17
_fillers: list[bytes] = []


def fill_gaps() -> None:
    """Uses up the free blocks between long-lived objects. A child's new objects then share a few fresh pages."""
    # A full collection empties Python's own lists of free objects. With all else frozen, it takes no time.
    gc.freeze()
    gc.collect()
    overhead = sys.getsizeof(b"")
    for size in _BLOCK_SIZES:
        neighbours = 0
        last_address = 0
        while neighbours < _FRESH_RUN_BYTES // size + 4:
            if len(_fillers) > _MAX_FILLERS:
                return
            _fillers.append(bytes(size - overhead))
            address = id(_fillers[-1])
            neighbours = neighbours + 1 if address - last_address == size else 0
            last_address = address
