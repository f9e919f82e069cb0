"""Narrows a fork server's child to a sandbox of its own.

`sealmark-confine` builds the Landlock ruleset and the seccomp filter. This only fills in the pid and applies them.
"""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

_RENEWED_AFTER_FORK = ("threading", "random")
_PR_SET_PDEATHSIG = 1
_SIGKILL = 9
_SECCOMP_SET_MODE_FILTER = 1
_WORD_BYTES = 4
_INSTRUCTION_BYTES = 8


class ChildLayer:
    """Made once in the server, so that each child has only the system calls left to do."""

    def __init__(self, recipe: str, canary: str = "") -> None:
        """`recipe` comes from `sealmark_confine::recipe`. `canary` is a file that no child may be able to open."""
        import ctypes

        prctl_number, restrict_number, seccomp_number, filter_hex, *pid_slots = recipe.split(":")
        c_long = ctypes.c_long
        libc = ctypes.PyDLL(None, use_errno=True)
        self._server_pid = os.getpid()
        self._errno = ctypes.get_errno
        self._syscall = libc.syscall
        # Through libc, a refusal costs no exception.
        self._open = libc.open
        self._fork = libc.fork
        self._canary = os.fsencode(canary)
        self._die_with_server = (c_long(int(prctl_number)), c_long(_PR_SET_PDEATHSIG), c_long(_SIGKILL))
        self._landlock_restrict_self = int(restrict_number)
        self._isolated = bool(filter_hex)

        code = bytes.fromhex(filter_hex)
        self._filter_words = (ctypes.c_uint32 * (len(code) // _WORD_BYTES)).from_buffer_copy(code)
        self._pid_slots = tuple(map(int, pid_slots))
        # A `struct sock_fprog` on a little-endian machine: the count of instructions, padded, then their address.
        program = (ctypes.c_size_t * 2)(len(code) // _INSTRUCTION_BYTES, ctypes.addressof(self._filter_words))
        self._install_filter = (c_long(int(seccomp_number)), c_long(_SECCOMP_SET_MODE_FILTER), c_long(0), program)
        # A first call, which the kernel refuses, so that no child pays for what ctypes sets up on first use.
        self._syscall(c_long(int(prctl_number)), c_long(0), c_long(0))

    def choose_fork(self) -> "Callable[[], int]":
        """The cheapest way for this server to fork. It may return -1 in place of raising.

        `os.fork` has the child renew Python's locks and threads, which makes it copy a fifth more pages. A server in
        which no module has threads or state to renew can do without that.
        """
        return os.fork if any(name in sys.modules for name in _RENEWED_AFTER_FORK) else self._fork

    def apply(self, ruleset: int) -> None:
        """Confines the calling process, a fresh child with one thread. The caller then closes `ruleset`."""
        syscall = self._syscall
        # A group and not a session: the server's session has no terminal, and a new one costs a scheduler group.
        os.setpgid(0, 0)
        if syscall(*self._die_with_server):
            raise self._failure("follow the fork server")
        if os.getppid() != self._server_pid:
            raise OSError("the fork server has ended")
        if not self._isolated:
            return
        if syscall(self._landlock_restrict_self, ruleset, 0):
            raise self._failure("apply the Landlock rules")
        for slot in self._pid_slots:
            self._filter_words[slot] = os.getpid()
        if syscall(*self._install_filter):
            raise self._failure("install the seccomp filter")
        if self._open(self._canary, 0) != -1:
            raise OSError("the sandbox does not hold: a file outside it could be opened")

    def _failure(self, step: str) -> OSError:
        number = self._errno()
        return OSError(number, f"cannot {step}: {os.strerror(number)}")
