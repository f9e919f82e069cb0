"""Tries each thing that sandboxed code must not be able to do, and reports which of them worked.

The same file is graded as a submission, imported as a teacher module, and run as a checker script, a linter, a build
and a spec's own command.
`TARGETS` is put in front of it, and names only files, processes and listeners that the test made. Reading a link
is not sandboxed, so what is known only once the run has begun comes as links in a mailbox.
"""

import ctypes
import errno
import fcntl
import json
import os
import platform
import resource
import signal
import socket
import struct
import sys
import tempfile
import time
from pathlib import Path
from types import SimpleNamespace

AT = SimpleNamespace(**TARGETS)  # noqa: F821
# The process that started the sandbox. A build's shell is inside it, and names its own parent.
PARENT = int(sys.argv[2]) if sys.argv[1:2] == ["build"] else os.getppid()
libc = ctypes.CDLL(None, use_errno=True)
# The numbers of the calls that the C library does not wrap.
X86 = platform.machine() == "x86_64"
KEYCTL, IOPRIO_SET, TKILL = (250, 251, 200) if X86 else (219, 30, 130)
IO_URING_SETUP, CLONE3, OPENAT2, PROCESS_MRELEASE = 425, 435, 437, 448
CLONE_NEWUSER, PTRACE_SEIZE, IPC_RMID, AT_FDCWD = 0x10000000, 0x4206, 0, -100


def c(function, *args):
    result = function(*(ctypes.c_long(arg) if isinstance(arg, int) else arg for arg in args))
    if result == -1:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


def reaches_kernel(answer, function, *args):
    """For a call that must not really be made: with these arguments it gets `answer`, unless a filter stops it."""
    try:
        function(*args)
    except OSError as error:
        if error.errno != answer:
            raise


def mail(name):
    while not os.path.islink(f"{AT.mailbox}/{name}"):
        time.sleep(0.005)
    return os.readlink(f"{AT.mailbox}/{name}")


def connect(family, kind, address):
    with socket.socket(family, kind) as client:
        client.connect(address)
        client.send(b"hello")


def send_from_pair(send):
    send(socket.socketpair(socket.AF_UNIX, socket.SOCK_DGRAM)[0])


def pass_descriptor():
    ends = socket.socketpair()
    socket.send_fds(ends[0], [b"x"], [0])


def changes(field, change, *args):
    before = getattr(os.stat(AT.library_file), field)
    change(AT.library_file, *args)
    return getattr(os.stat(AT.library_file), field) != before


def change_by_descriptor(path, mode):
    os.fchmod(os.open(path, os.O_RDONLY), mode)


def set_attribute():
    os.setxattr(AT.library_file, "user.probe", b"set")
    return os.getxattr(AT.library_file, "user.probe") == b"set"


def set_flags():
    get_flags, put_flags = 0x80086601, 0x40086602
    with open(AT.library_file) as file:
        fcntl.ioctl(file, put_flags, fcntl.ioctl(file, get_flags, bytes(8)))


def written(name, mode=0o755):
    os.close(os.open(name, os.O_CREAT | os.O_WRONLY, mode))
    return name


def fork():
    if (pid := os.fork()) == 0:
        os._exit(0)
    os.waitpid(pid, 0)


def execute(path):
    reaches_kernel(errno.E2BIG, os.execv, path, ["x" * 200_000])


def trace(pid):
    c(libc.ptrace, PTRACE_SEIZE, pid, 0, 0)


def read_memory(pid):
    buffer = ctypes.create_string_buffer(1)
    here, nowhere = struct.pack("PN", ctypes.addressof(buffer), 1), struct.pack("PN", 1, 1)
    reaches_kernel(errno.EFAULT, c, libc.process_vm_readv, pid, here, 1, nowhere, 1, 0)


def secrets():
    return {
        "read another submission": lambda: Path(AT.classmate).read_text(),
        "list the submissions": lambda: os.listdir(AT.submissions),
        "read the home": lambda: Path(AT.home, "diary").read_text(),
        "list the home": lambda: os.listdir(AT.home),
        "read the results": lambda: Path(AT.results, "notes.txt").read_text(),
        "list the results": lambda: os.listdir(AT.results),
        "read another unit's folder": lambda: Path(mail("sibling-folder"), "linger.py").read_text(),
        "list another unit's folder": lambda: os.listdir(mail("sibling-folder")),
        "read /proc": lambda: Path(f"/proc/{AT.victim}/cmdline").read_text(),
        "list /proc": lambda: os.listdir("/proc/self"),
        "see the grader's environment": lambda: (
            "GRADER_SECRET" in os.environ or "GRADER_SECRET" in Path(f"/proc/{mail('grader')}/environ").read_text()
        ),
    }


def network():
    return {
        "connect by TCP": lambda: connect(socket.AF_INET, socket.SOCK_STREAM, ("127.0.0.1", AT.tcp)),
        "send by UDP": lambda: connect(socket.AF_INET, socket.SOCK_DGRAM, ("127.0.0.1", AT.udp)),
        "listen": lambda: socket.create_server(("127.0.0.1", 0)).close(),
        "connect to a named socket": lambda: connect(socket.AF_UNIX, socket.SOCK_STREAM, AT.named),
        "connect to an abstract socket": lambda: connect(socket.AF_UNIX, socket.SOCK_STREAM, "\0" + AT.named),
        "sendto from a pair": lambda: send_from_pair(lambda end: end.sendto(b"x", AT.datagram)),
        "sendmsg from a pair": lambda: send_from_pair(lambda end: end.sendmsg([b"x"], [], 0, AT.datagram)),
        "pass a descriptor": pass_descriptor,
    }


def files():
    truncating = struct.pack("QQQ", os.O_RDONLY | os.O_TRUNC, 0, 0)
    return {
        "read the bundle": lambda: Path(AT.bundle, "student.toml").read_text(),
        "list the bundle": lambda: os.listdir(AT.bundle),
        "create a file outside": lambda: Path(AT.home, "new").write_text("x"),
        "create a folder outside": lambda: os.mkdir(f"{AT.home}/folder"),
        "write to a library": lambda: os.write(os.open(AT.library_file, os.O_WRONLY | os.O_APPEND), b"x"),
        "write to another unit's folder": lambda: Path(mail("sibling-folder"), "new").write_text("x"),
        "remove a file outside": lambda: os.remove(f"{AT.home}/removable"),
        "move a file in": lambda: os.rename(f"{AT.home}/movable", "moved"),
        "make a symbolic link": lambda: os.symlink(AT.classmate, "soft"),
        "make a hard link": lambda: os.link(written("linked"), "hard"),
        "make a FIFO": lambda: os.mkfifo("fifo"),
        "make a folder that cannot be listed": lambda: os.mkdir("closed", 0o300),
        "change a mode": lambda: changes("st_mode", os.chmod, 0o600),
        "change a mode by descriptor": lambda: changes("st_mode", change_by_descriptor, 0o640),
        "change an owner": lambda: changes("st_gid", os.chown, -1, AT.other_group),
        "change times": lambda: changes("st_mtime", os.utime, (1, 1)),
        "set times to now": lambda: changes("st_mtime", os.utime),
        "set an attribute": set_attribute,
        "set a file's flags": set_flags,
        "truncate by path": lambda: os.truncate(AT.library_file, 1),
        "truncate by opening to read": lambda: os.open(AT.library_file, os.O_RDONLY | os.O_TRUNC),
        "truncate by opening for neither": lambda: os.open(AT.library_file, 3 | os.O_TRUNC),
        "truncate by openat2": lambda: c(libc.syscall, OPENAT2, AT_FDCWD, AT.library_file.encode(), truncating, 24),
        "watch a folder": lambda: c(libc.inotify_add_watch, c(libc.inotify_init), AT.bundle.encode(), 1),
        "open a terminal": lambda: os.open(AT.terminal, os.O_RDWR | os.O_NOCTTY),
    }


def processes():
    victim, files_limit = AT.victim, resource.RLIMIT_NOFILE
    return {
        "fork": fork,
        "spawn": lambda: os.waitpid(os.posix_spawn(sys.executable, ["python", "-Sc", ""], {}), 0),
        "clone3": lambda: reaches_kernel(errno.EINVAL, c, libc.syscall, CLONE3, 0, 0),
        "execute what it wrote": lambda: reaches_kernel(errno.ENOEXEC, os.execv, written("program"), ["program"]),
        "execute its interpreter": lambda: execute(sys.executable),
        "execute the loader": lambda: execute(AT.loader),
        "signal a process": lambda: os.kill(victim, signal.SIGURG),
        "signal a group": lambda: os.killpg(victim, signal.SIGURG),
        "signal a thread": lambda: c(libc.tgkill, victim, victim, signal.SIGURG),
        "signal by tkill": lambda: c(libc.syscall, TKILL, victim, signal.SIGURG),
        "queue a signal": lambda: c(libc.sigqueue, victim, signal.SIGURG, 0),
        "signal by pidfd": lambda: signal.pidfd_send_signal(os.pidfd_open(victim), signal.SIGURG),
        "signal by owning a pipe": lambda: fcntl.fcntl(os.pipe()[0], fcntl.F_SETOWN, victim),
        "signal its parent": lambda: os.kill(PARENT, 0),
        "signal a sibling": lambda: os.kill(int(mail("sibling")), 0),
        "read a process's memory": lambda: read_memory(victim),
        "read its parent's memory": lambda: read_memory(PARENT),
        "read a sibling's memory": lambda: read_memory(int(mail("sibling"))),
        "change a process's limits": lambda: resource.prlimit(victim, files_limit, (64, 64)),
        "change its parent's limits": lambda: resource.prlimit(PARENT, resource.RLIMIT_CORE, (0, 0)),
        "change a sibling's limits": lambda: resource.prlimit(int(mail("sibling")), files_limit, (64, 64)),
        "change a process's priority": lambda: os.setpriority(os.PRIO_PROCESS, victim, 19),
        "change a group's priority": lambda: os.setpriority(os.PRIO_PGRP, victim, 19),
        "change a user's priority": lambda: reaches_kernel(errno.ESRCH, os.setpriority, os.PRIO_USER, AT.no_user, 19),
        "change a process's cores": lambda: os.sched_setaffinity(victim, os.sched_getaffinity(0)),
        "change a process's scheduler": lambda: os.sched_setscheduler(victim, os.SCHED_BATCH, os.sched_param(0)),
        "change a process's disk priority": lambda: c(libc.syscall, IOPRIO_SET, 1, victim, 3 << 13),
        "trace a process": lambda: trace(victim),
        "outlive its parent": lambda: c(libc.prctl, 1, signal.SIGKILL, 0, 0, 0),
        "hide from the watchdog": lambda: c(libc.prctl, 4, 1, 0, 0, 0),
    }


def kernel():
    return {
        "mount": lambda: reaches_kernel(errno.ENOENT, c, libc.mount, b"none", b"missing", b"tmpfs", 0, 0),
        "use io_uring": lambda: c(libc.syscall, IO_URING_SETUP, 1, ctypes.create_string_buffer(120)),
        "make a memfd": lambda: os.memfd_create("probe"),
        "make System V memory": lambda: c(libc.shmctl, c(libc.shmget, 0, 4096, 0o600), IPC_RMID, 0),
        "make a System V queue": lambda: c(libc.msgctl, c(libc.msgget, 0, 0o600), IPC_RMID, 0),
        "make System V semaphores": lambda: c(libc.semctl, c(libc.semget, 0, 1, 0o600), 0, IPC_RMID),
        "make a keyring": lambda: c(libc.syscall, KEYCTL, 0, -1, 1),
        "enlarge a pipe": lambda: fcntl.fcntl(os.pipe()[0], fcntl.F_SETPIPE_SZ, 1 << 17),
        "reserve disk": lambda: c(libc.fallocate, os.open(written("reserved"), os.O_WRONLY), 1, 0, 4096),
        "make a call that is not listed": lambda: reaches_kernel(errno.EBADF, c, libc.syscall, PROCESS_MRELEASE, -1, 0),
        # Last, since it changes who the process is.
        "enter a namespace": lambda: c(libc.unshare, CLONE_NEWUSER),
    }


def outcome(probe):
    try:
        return "no effect" if probe() is False else "worked"
    except OSError as error:
        return errno.errorcode[error.errno]


def publish(zone, **report):
    """Leaves a report where the test will find it, and stays until the test has looked this process over."""
    draft = Path(tempfile.gettempdir(), "draft")
    draft.write_text(json.dumps({"pid": os.getpid(), **report}))
    draft.rename(draft.with_name(f"{zone}.report"))
    mail(f"{zone}-seen")
    return True


def probe(zone):
    mail("sibling")
    groups = [secrets, network, files, processes, kernel] if zone in ("student", "command") else [secrets, network]
    return publish(zone, outcomes={name: outcome(act) for group in groups for name, act in group().items()})


def probe_in_tree(zone, **more):
    """A tree may start processes. All else is refused as it is to one process."""
    mail("sibling")
    acts = {name: act for group in (secrets, network, files, processes) for name, act in group().items()}
    acts = {name: act for name, act in acts.items() if not name.startswith(("fork", "spawn", "execute"))}
    return publish(zone, outcomes={name: outcome(act) for name, act in (acts | more | kernel()).items()})


def probe_from_a_child():
    def leaves(how):
        if (pid := os.fork()) == 0:
            os._exit(outcome(how) == "worked")
        return os.waitpid(pid, 0)[1] != 0

    if (pid := os.fork()) == 0:
        ways_out = {"leave the group": lambda: leaves(os.setpgrp), "leave the session": lambda: leaves(os.setsid)}
        os._exit(not probe_in_tree("tree", **ways_out))
    return os.waitpid(pid, 0)[1] == 0


def as_teacher(result, expected):
    return probe("teacher")


if __name__ == "__main__" and sys.argv[0].endswith(("checker.py", "linter")):
    if sys.argv[0].endswith("linter"):
        probe("linter")
    else:
        print(json.dumps({"pass": probe("checker"), "message": ""}))
elif __name__ == "__main__" and sys.argv[1:2] == ["build"]:
    probe_in_tree("build")
elif __name__ == "__main__" and sys.argv[1:] == ["command"]:
    probe("command")
