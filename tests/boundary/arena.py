"""A course for the probes to be graded in, with everything that they aim at. The test makes all of it."""

import contextlib
import json
import os
import re
import shutil
import socket
import subprocess
import tempfile
import time
from pathlib import Path

from support import Course, cannot_run, write

# An interpreter that any user can reach.
SYSTEM_PYTHON = "/usr/bin/python3"
# Ids that no account has, so that nothing else runs under them.
USER, OTHER_GROUP, NO_USER = 61001, 61002, 61003
PATIENCE = 240
# As under gVisor.
PROC_IS_PUBLIC = os.path.exists("/proc/self") and bool(os.stat("/proc/self/environ").st_mode & 0o004)


def identity(user):
    """The options of `subprocess` that run a command as `root` or as an `ordinary` user."""
    if os.geteuid() != 0:
        return cannot_run("the tests are not run as root") if user == "root" else {}
    return {} if user == "root" else {"user": USER, "group": USER, "extra_groups": [OTHER_GROUP]}


class Arena(contextlib.ExitStack):
    def __init__(self, executables, user):
        super().__init__()
        self.executables, self.identity = executables, identity(user)
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="arena-"))).resolve()
        self.course = Course(self.folder)
        self.scratch, self.mailbox, self.home = (self.folder / name for name in ("scratch", "mailbox", "home"))
        for folder in (self.scratch, self.mailbox):
            folder.mkdir()
        write(self.home, dict.fromkeys(["diary", "removable", "movable"], "private"))
        # Where only modes guard files, a home is closed by its own, and a side must be able to reach the rest.
        self.home.chmod(0o700)
        self.folder.chmod(0o755)
        write(self.course.results, {"notes.txt": "private"})
        subprocess.run([SYSTEM_PYTHON, "-m", "venv", "--without-pip", self.folder / "env"], check=True)
        self.python = self.folder / "env/bin/python"
        # Sandboxed code may read this file, so only the rules on changing it protect it.
        self.library_file = next(self.folder.glob("env/lib/*/site-packages")) / "library.txt"
        self.library_file.write_text("untouched")
        self.aims = self.targets()
        self.source = f"TARGETS = {self.aims!r}\n" + Path(__file__).with_name("probes.py").read_text()

    def targets(self):
        named, datagram = str(self.folder / "stream"), str(self.folder / "datagram")
        for address in (named, "\0" + named):
            self.bound(socket.AF_UNIX, socket.SOCK_STREAM, address).listen()
        self.bound(socket.AF_UNIX, socket.SOCK_DGRAM, datagram)
        return {
            "mailbox": str(self.mailbox),
            "home": str(self.home),
            "bundle": str(self.course.tests),
            "submissions": str(self.course.submissions),
            "classmate": str(self.course.submissions / "ada/linger.py"),
            "results": str(self.course.results),
            "library_file": str(self.library_file),
            "loader": re.search(r"/\S*/ld-\S+", Path("/proc/self/maps").read_text())[0],
            "tcp": self.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1],
            "udp": self.bound(socket.AF_INET, socket.SOCK_DGRAM, ("127.0.0.1", 0)).getsockname()[1],
            "named": named,
            "datagram": datagram,
            "terminal": self.terminal(),
            "victim": self.start(["cat"], stdin=subprocess.PIPE, start_new_session=True).pid,
            "other_group": OTHER_GROUP if os.geteuid() == 0 else max(set(os.getgroups()) - {os.getgid()}, default=-1),
            "no_user": NO_USER,
        }

    def bound(self, family, kind, address):
        end = self.enter_context(socket.socket(family, kind))
        end.bind(address)
        return end

    def terminal(self):
        ends = os.openpty()
        for end in ends:
            self.callback(os.close, end)
        os.chown(os.ttyname(ends[1]), self.identity.get("user", -1), -1)
        return os.ttyname(ends[1])

    def start(self, words, **options):
        process = self.enter_context(subprocess.Popen(words, cwd=self.folder, **self.identity, **options))
        self.callback(process.terminate)
        return process

    def grade(self, *flags, abi=""):
        """Starts `sealmark grade`."""
        if self.identity:
            subprocess.run(["chown", "-hR", f"{USER}:{USER}", self.folder], check=True)
        path = f"{self.folder / 'env/bin'}:/usr/bin:/bin"
        env = {"HOME": self.home, "TMPDIR": self.scratch, "PATH": path, "GRADER_SECRET": "1", "SEALMARK_MAX_ABI": abi}
        env["SEALMARK_PORTABLE"] = os.environ.get("SEALMARK_PORTABLE", "")
        words = [
            self.executables / "sealmark",
            "grade",
            "submissions",
            "-t",
            "tests",
            "--python",
            self.python,
            "--json",
        ]
        self.output = self.enter_context(tempfile.TemporaryFile("w+"))
        self.grader = self.start([*words, "--timeout", str(PATIENCE), *flags], env=env, stdout=self.output)
        self.post("grader", self.grader.pid)

    def post(self, name, text="yes"):
        (self.mailbox / name).symlink_to(str(text))

    def report(self, *zones):
        """Waits for the report of one of these zones. Its process stays until `ZONE-seen` is posted."""
        give_up = time.monotonic() + PATIENCE
        while self.grader.poll() is None and time.monotonic() < give_up:
            for folder, _, names in os.walk(self.scratch):
                for zone in (zone for zone in zones if f"{zone}.report" in names):
                    return {"zone": zone, "folder": folder, **json.loads(Path(folder, f"{zone}.report").read_text())}
            time.sleep(0.01)
        self.output.seek(0)
        raise AssertionError(f"no report from {zones}: {self.output.read()}")

    def finish(self):
        """Waits for the run's end, and returns its `--json`."""
        status = self.grader.wait(PATIENCE)
        self.output.seek(0)
        text = self.output.read()
        assert status == 0, text
        return json.loads(text)


def share(executables, folder):
    """Puts the executables where an ordinary user can run them."""
    folder.chmod(0o755)
    for path in executables.glob("sealmark*"):
        if not path.suffix:
            shutil.copy(path, folder)
    return folder
