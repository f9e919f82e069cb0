"""Makes `os.fork` and `multiprocessing` work on the student side. Importing it does so.

The host has it imported for a spec that sets `processes`, and for no other.

`multiprocessing` keeps its locks in `/dev/shm`, which all of a machine's processes share and no sandbox is given. Here
they are in anonymous shared memory instead. Only a fork passes that on, so every start method forks.
"""

from __future__ import annotations

import _multiprocessing  # type: ignore[import-not-found]
import ctypes
import mmap
import multiprocessing
import multiprocessing.context
import multiprocessing.heap
import sys

from . import link, relayed_signals

# More than a `sem_t` takes anywhere.
_SEMAPHORE_BYTES = 64
_NamedSemaphore = _multiprocessing.SemLock
_libc = ctypes.CDLL(None, use_errno=True)


class _UnnamedSemaphore:
    """Stands for `_multiprocessing.SemLock`, and makes a real one around a semaphore that has no name."""

    SEM_VALUE_MAX = _NamedSemaphore.SEM_VALUE_MAX
    # A process may still use a semaphore that another has let go of, so none is ever freed.
    _pages: list[mmap.mmap] = []

    def __new__(cls, kind: int, value: int, maxvalue: int, name: str, unlink: bool) -> _UnnamedSemaphore:
        page = mmap.mmap(-1, _SEMAPHORE_BYTES)
        cls._pages.append(page)
        address = ctypes.addressof(ctypes.c_char.from_buffer(page))
        is_shared = 1
        if _libc.sem_init(ctypes.c_void_p(address), is_shared, value):
            raise OSError(ctypes.get_errno(), "cannot make a semaphore")
        semaphore: _UnnamedSemaphore = _NamedSemaphore._rebuild(address, kind, maxvalue, None)
        return semaphore


def _install() -> None:
    link.keep_from_children()
    relayed_signals.install()
    contexts = vars(multiprocessing.context)["_concrete_contexts"]
    for method in contexts:
        contexts[method] = contexts["fork"]
    vars(multiprocessing.context._default_context)["_default_context"] = contexts["fork"]
    # macOS has no unnamed semaphores.
    if sys.platform == "linux":
        _multiprocessing.SemLock = _UnnamedSemaphore
        # Shared values and arrays then lie in the unit's folder.
        multiprocessing.heap.Arena._dir_candidates = []  # type: ignore[attr-defined]


_install()
