"""Takes from Python what it lacks on Windows. With this folder on PYTHONPATH, that holds for every process."""

import _signal
import _socket
import os
import select
import signal
import subprocess  # noqa: F401  On Windows it has other means, so it gets to bind these first.
import sys

for name in "fcntl grp pty pwd readline resource syslog termios tty".split():
    sys.modules[name] = None

MISSING = {
    (os, sys.modules["posix"]): """fork forkpty killpg setsid setpgid getpgid getuid geteuid getgid getegid chown readv
        writev pread pwrite mkfifo wait3 wait4 waitid register_at_fork sched_getaffinity sysconf set_blocking openpty
        O_NOFOLLOW O_NONBLOCK O_DIRECTORY O_CLOEXEC""",
    (
        signal,
        _signal,
    ): "alarm setitimer getitimer pthread_sigmask pthread_kill SIGALRM SIGVTALRM SIGPROF SIGUSR1 SIGCHLD",
    (select,): "poll epoll POLLIN POLLOUT",
    (_socket,): "CMSG_SPACE CMSG_LEN SCM_RIGHTS",
}
for modules, names in MISSING.items():
    for module in modules:
        for name in names.split():
            vars(module).pop(name, None)
os.supports_dir_fd.clear()
