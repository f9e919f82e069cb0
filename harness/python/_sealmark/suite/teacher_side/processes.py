"""Has the host start a test's programs, in the student's sandbox. The teacher side itself can start nothing.

`subprocess.Popen` stays the real class, and only the methods that reach the kernel are replaced. So `run`,
`check_output`, `communicate`, `os.popen` and the rest work as they always do.
`job/suite/programs.rs` is the host's half.
"""

from __future__ import annotations

import contextlib
import errno
import os
import re
import select
from collections.abc import Callable, Mapping
from os import close, dup, dup2, read, write
from time import monotonic
from typing import Any

from ...judge.host import Host
from ...wire.layout import BUILTINS
from .connection import TeacherConnection
from .course import NotGiven
from .places import absolute_path, exists, is_file

__builtins__ = BUILTINS

_PIECE_BYTES = 1 << 16
# What may be a path in a line for the shell, or in an argument such as `--input=data.txt`.
_WORD = re.compile(r"""[^\s'"<>|&;()=]+""")
# Those of the teacher side's own sandbox, which mean nothing in another.
_OWN_VARIABLES = dict(os.environ)


class _Running:
    """What the host has told of one program."""

    def __init__(self, news: int) -> None:
        self._news = news
        self._unread = b""
        self.returncode: int | None = None
        self.queued_seconds = 0.0
        """How long it has waited for a core, which a test's `timeout` does not count."""
        self.relays: list[Any] = []
        """The threads that copy its output to the test's own files."""

    def listen(self, seconds: float | None) -> None:
        """Takes in the news, and waits this long for some."""
        while self.returncode is None and select.select([self._news], [], [], seconds)[0]:
            seconds = 0
            # The host closes the pipe without a word only as it ends this process too.
            *lines, self._unread = (self._unread + read(self._news, _PIECE_BYTES)).split(b"\n")
            for kind, number in map(bytes.split, lines):
                if kind == b"queued":
                    self.queued_seconds += int(number) / 1e6
                    continue
                close(self._news)
                for relay in self.relays:
                    relay.join()
                self.returncode = int(number)


class Processes:
    def __init__(self, host: Host, connection: TeacherConnection) -> None:
        self._host = host
        self._connection = connection
        self._course = connection.course
        self._running: dict[int, _Running] = {}
        """By pid."""
        self._is_hooked = False

    def install(self) -> None:
        vars(os)["system"] = self._system
        vars(os)["popen"] = self._with_hooks(os.popen)
        for name in ("kill", "killpg"):
            vars(os)[name] = self._or_signal_program(getattr(os, name))

    def hook_subprocess(self, subprocess: Any) -> None:
        import threading

        if self._is_hooked:
            return
        self._is_hooked = True
        real_remaining_time = subprocess.Popen._remaining_time
        real_communicate = subprocess.Popen.communicate
        one_at_a_time = threading.Lock()

        def execute_child(process: Any, *arguments: Any) -> None:
            with one_at_a_time:
                self._start(process, *arguments)

        def communicate(process: Any, *arguments: Any, **options: Any) -> Any:
            printed = real_communicate(process, *arguments, **options)
            for text in filter(None, printed):
                self._course.heard.add(text.encode(errors="replace") if isinstance(text, str) else text)
            return printed

        def poll(process: Any, *_: object, **__: object) -> int | None:
            return self._wait(process, 0)

        def wait(process: Any, timeout: float | None) -> int | None:
            endtime = None if timeout is None else monotonic() + timeout
            while self._wait(process, remaining_time(process, endtime)) is None:
                check_timeout(process, endtime, timeout)
            return self._wait(process, 0)

        def remaining_time(process: Any, endtime: float | None) -> float | None:
            if endtime is None:
                return None
            self._wait(process, 0)
            remaining: float = real_remaining_time(process, endtime + process._sealmark.queued_seconds)
            return max(remaining, 0)

        def check_timeout(
            process: Any, endtime: float | None, timeout: float | None, *printed: list[bytes] | None, **_: bool
        ) -> None:
            if remaining_time(process, endtime) == 0:
                stdout, stderr = (b"".join(pieces) if pieces else None for pieces in printed or (None, None))
                raise subprocess.TimeoutExpired(process.args, timeout, stdout, stderr)

        subprocess.Popen._execute_child = execute_child
        subprocess.Popen.communicate = communicate
        subprocess.Popen._internal_poll = poll
        subprocess.Popen._wait = wait
        subprocess.Popen._remaining_time = remaining_time
        subprocess.Popen._check_timeout = check_timeout

    def _with_hooks(self, function: Callable[..., Any]) -> Callable[..., Any]:
        """For a function that imports `subprocess` itself, where the test may not have."""

        def hooked(*arguments: Any, **options: Any) -> Any:
            self.hook_subprocess(__import__("subprocess"))
            return function(*arguments, **options)

        return hooked

    def _system(self, command: str) -> int:
        returncode: int = self._with_hooks(__import__("subprocess").call)(command, shell=True)
        return -returncode if returncode < 0 else returncode << 8

    def _or_signal_program(self, real: Callable[[int, int], None]) -> Callable[[int, int], None]:
        def send(pid: int, signal: int) -> None:
            if pid in self._running:
                self._host.signal_program(pid, int(signal))
            else:
                real(pid, signal)

        return send

    def _wait(self, process: Any, seconds: float | None) -> int | None:
        running: _Running = process._sealmark
        running.listen(seconds)
        process.returncode = running.returncode
        return running.returncode

    def _start(
        self,
        process: Any,
        args: Any,
        executable: Any,
        preexec_fn: object,
        close_fds: bool,
        pass_fds: tuple[int, ...],
        cwd: Any,
        env: Mapping[Any, Any] | None,
        startupinfo: object,
        creationflags: int,
        shell: bool,
        *descriptors: Any,
    ) -> None:
        """Stands for `Popen._execute_child`. The first six `descriptors` are both ends of the three streams, or -1."""
        if pass_fds:
            self._connection.end_as_unsupported("it passes a program other descriptors than the standard three")
        its_stdin, stdin, stdout, its_stdout, stderr, its_stderr = descriptors[:6]
        words = [os.fsdecode(word) for word in ([args] if isinstance(args, (str, bytes, os.PathLike)) else args)]
        if shell:
            words = ["/bin/sh", "-c", *words]
        if executable:
            words[0] = os.fsdecode(executable)
        folder = absolute_path(self._course.to_enter(os.fsdecode(cwd or ".")))
        words = [self._for_program(word, folder) for word in words]
        variables = self._set_by_test(os.environ if env is None else env)
        if any("\0" in text for text in (*words, *variables, *variables.values())):
            raise ValueError("embedded null byte")

        self._connection.mark_used()
        merges_stderr = its_stderr == its_stdout != -1
        answer = self._host.start_program(
            {"words": words, "folder": folder, "variables": variables, "merges_stderr": merges_stderr}
        )
        if answer == "not_found":
            raise FileNotFoundError(errno.ENOENT, f"there is no program {words[0]}")
        if "refused" in answer:
            self._connection.end_as_unsupported(answer["refused"])

        to_stdin, from_stdout, from_stderr, news = self._host.descriptors
        running = process._sealmark = self._running[answer["started"]] = _Running(news)
        if stdin != -1:
            _replace(stdin, to_stdin)
        elif its_stdin != -1:
            _relay(dup(its_stdin), to_stdin)
        else:
            close(to_stdin)
        for own, given, from_program, inherited in (
            (stdout, its_stdout, from_stdout, 1),
            (stderr, its_stderr, from_stderr, 2),
        ):
            if own != -1:
                _replace(own, from_program)
            else:
                running.relays.append(_relay(from_program, dup(inherited if given == -1 else given)))
        process._close_pipe_fds(*descriptors[:6])
        process.pid = answer["started"]
        process._child_created = True

    def _for_program(self, text: str, folder: str) -> str:
        """An argument with each path in it as the student's sandbox knows it."""
        if exists(self._course.locate(text)):
            return self._path_for_program(text, folder)
        return _WORD.sub(lambda word: self._path_for_program(word[0], folder), text)

    def _path_for_program(self, text: str, folder: str) -> str:
        places = self._course.places
        relative = places.relative(text if text.startswith("/") else f"{folder}/{text}")
        if not relative or not ("/" in text or "." in text):
            return text
        with contextlib.suppress(NotGiven):
            handed_over = self._course.hand_over(text if text.startswith("/") else places.in_folder(relative))
            text = handed_over if text.startswith("/") else text
        is_private = is_file(places.in_bundle(relative)) and not self._course.students.has(relative)
        if is_private and not exists(places.in_folder(relative)):
            self._connection.end_as_unsupported(
                f"it gives a program the path of {relative} in the tests folder. List that in `data_files`"
            )
        return text

    def _set_by_test(self, environment: Mapping[Any, Any]) -> dict[str, str]:
        bundle, folder = self._course.places
        variables = {os.fsdecode(name): os.fsdecode(value) for name, value in environment.items()}
        # A test's name may hold its parameters, and so its answer.
        variables.pop("PYTEST_CURRENT_TEST", None)
        changed = [(name, value) for name, value in variables.items() if _OWN_VARIABLES.get(name) != value]
        return {name: value.replace(bundle, folder) for name, value in changed}


def _replace(descriptor: int, new: int) -> None:
    """`Popen` has made its file objects already, so the descriptors under them are exchanged."""
    dup2(new, descriptor, inheritable=False)
    close(new)


def _relay(source: int, target: int) -> Any:
    """Starts a thread that copies all of one descriptor to the other, and closes both."""
    import threading

    def copy() -> None:
        # The reader may stop before the end.
        with contextlib.suppress(OSError):
            while unwritten := memoryview(read(source, _PIECE_BYTES)):
                while unwritten:
                    unwritten = unwritten[write(target, unwritten) :]
        close(source)
        close(target)

    thread = threading.Thread(target=copy, daemon=True)
    thread.start()
    return thread
