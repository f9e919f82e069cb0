"""What every kind of unit shares: setting up the student side, loading the file, and reporting verdicts."""

from __future__ import annotations

import binascii
import os
from typing import Any

from .. import protocol, wire
from . import answers, reading
from .bundle import Bundle, describe, module_name, timed
from .host import Host, Json
from .show import cut
from .student import Budget, Student
from .trace import Sources, place
from .verdict import Failure, Stopped, Unready

_PRELOAD_SECONDS = 30
_LEAST_LOAD_SECONDS = 2
_STEPPED_OVER = [(str, int, str)]


class Unit:
    def __init__(self, host: Host, job: Json, student: Student, sources: Sources) -> None:
        self.host = host
        self.job = job
        self.item: Json = job["item"]
        self.spec: Json = job["unit"]
        self.path: str = self.item["files"][0]
        self.student = student
        self.sources = sources
        self.bundle = Bundle(job["bundle"], self.item)
        self._loaded = False
        self._load_failure: Failure | None = None

    def prepare(self) -> None:
        """Loads the teacher's modules here and the idle share there, and starts the watch."""
        if paths := self.bundle.module_paths():
            self._load_teacher_modules(paths)
        if self.spec.get("teacher_code"):
            os.chdir(self.job["folder"])
        student, item, found = self.student, self.item, self.job["reading"]
        settings = (
            self.job["folder"],
            self.path,
            {path: binascii.a2b_base64(code) for path, code in found["code"].items()},
            list({path.partition("/")[0].removesuffix(".py") for path in self.sources.files}),
            [name.partition(".")[0] for name in item.get("allowed_imports", ())],
            binascii.crc32(f"{item['name']}/{self.spec['name']}".encode()),
            item.get("strict_load", False),
            student.answer_bytes,
        )
        idle = (
            found["imports"] if self.job["preload"] else [],
            [module_name(path) for path in item.get("shared", ())],
            wire.encode(self.bundle.variables) if self.bundle.variables else None,
            self.bundle.prelude(),
        )
        request = ("prepare", student.address_bytes, settings, idle)
        if self.job["watched"]:
            student.opening = request
        else:
            self._load_idle_share((*request, None))
        if not found["whole"]:
            self.note(f"{self.path} was {reading.CUT_SHORT}, so libraries that it imports may count as its memory")

    def _load_idle_share(self, request: tuple[Any, ...]) -> None:
        student = self.student
        try:
            self.ask(request, Budget(student, _PRELOAD_SECONDS))
        except Stopped as stop:
            raise Unready(f"{stop.detail['message']} {cut(student.take_output()[1], 1000)}".strip()) from None
        except answers.Raised as raised:
            raise Failure("test", f"the prelude or a shared module failed: {raised.summary}") from None
        student.take_output()
        student.watch()

    def _load_teacher_modules(self, paths: list[str]) -> None:
        with timed("test", "importing the teacher's modules", _PRELOAD_SECONDS):
            for path in paths:
                try:
                    self.bundle.load(path)
                except (Exception, SystemExit) as error:
                    raise Failure("test", f"{path} did not import: {describe(error)}") from None

    def ask(self, request: tuple[Any, ...], budget: Budget, due: bytes = protocol.DONE) -> Any:
        """The answer to a request if it is of the kind that is `due`. Any other is raised as a `Failure`."""
        return self._accept(self.student.ask(request, budget), due)

    def _accept(self, answer: tuple[bytes, bytes], due: bytes) -> Any:
        if answer[0] == due == protocol.VALUE:
            return self.student.decode(answer[1], self.bundle.shared)
        if answer != (due, b""):
            raise answers.failure(self.student, self.sources, answer, self.bundle.shared)
        return None

    def load(self) -> None:
        """Runs the student's file as a module, once, under a budget of its own."""
        if not self._loaded:
            self._loaded = True
            try:
                self._load()
            except Failure as failure:
                self._load_failure = failure
        if self._load_failure:
            raise self._load_failure

    def _load(self) -> None:
        reading.check_syntax(self.job["reading"], self.sources, self.path)
        budget = Budget(self.student, max(self.item["timeout"], _LEAST_LOAD_SECONDS), f"loading {self.path} ")
        answer = self.student.ask(("load",), budget)
        try:
            stepped_over = self._accept(answer, protocol.VALUE if answer[0] == protocol.VALUE else protocol.DONE)
        except Stopped:
            raise
        except answers.Absent:
            self.student.refuse("its answer did not fit the question")
        except Failure as failure:
            raise self.as_load_failure(failure) from None
        self.student.take_output()
        if stepped_over is not None:
            if not answers.has_shape(stepped_over, _STEPPED_OVER):
                self.student.refuse("its answer did not fit the question")
            self.note_stepped_over(stepped_over)

    def note_stepped_over(self, statements: list[tuple[str, int, str]]) -> None:
        for path, line, what in statements[: protocol.MAX_FRAMES]:
            where = place(self.sources.trace([(path, line, "<module>", 0)]))
            self.note(f"a top-level {'input' if what == 'input' else 'exit'}() was skipped{where}")

    def as_load_failure(self, failure: Failure) -> Failure:
        trace = failure.detail.get("trace", [])
        if failure.cause == "memory":
            return failure
        if isinstance(failure, answers.Raised) and failure.is_a("SyntaxError"):
            return Failure("syntax", **failure.detail)
        why = f"it calls input(){place(trace)}" if failure.cause == "input" else failure.detail["message"]
        return Failure("load", f"{self.path} could not be loaded: {why}", trace=trace)

    def note(self, text: str) -> None:
        self.host.tell({"note": cut(text, 500)})

    def report(self, index: int, finding: Json, detail: Json) -> bool:
        """Gives a case's verdict, and says whether the next case is to run."""
        self.host.tell({"verdict": {"case": index, "finding": finding, "detail": detail}})
        if self.student.stopped or index + 1 == len(self.spec["cases"]):
            return False
        # The host checks the peaks before the next step starts, so that an overrun is laid to the right one.
        return bool(self.host.ask("next"))
