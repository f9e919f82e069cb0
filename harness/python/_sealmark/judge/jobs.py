"""Takes the host's jobs, one at a time. Nothing of a student's is kept from one job to the next."""

from __future__ import annotations

import os
import sys

from . import reading
from .calls import Calls
from .host import Host, Json
from .student import Student
from .trace import Sources
from .verdict import Failure, Unready


def warm_up(modules: list[str]) -> None:
    """Loads, before any fork, what the units with teacher code would each load."""
    if hasattr(sys, "set_int_max_str_digits"):
        sys.set_int_max_str_digits(100_000)
    for name in modules:
        __import__(name)
    if suites := sys.modules.get("_sealmark.suite.teacher_side.server"):
        suites.warm_up()


def serve() -> None:
    host = Host()
    descriptors: list[int] = []
    while True:
        job, received = host.receive()
        # Closed any sooner, these would end the student side before the host had read its peaks.
        for descriptor in descriptors:
            os.close(descriptor)
        descriptors = received
        sources = Sources(job["sources"] or {})
        if descriptors:
            student = Student(host, job["side"], descriptors, sources)
            try:
                _with_student(host, job, student, sources)
            except Unready as unready:
                host.tell({"unready": str(unready)})
        else:
            _alone(host, job, sources)
        host.tell("done")
        host.flush()


def _with_student(host: Host, job: Json, student: Student, sources: Sources) -> None:
    if job["task"] == "read":
        host.tell({"result": reading.read(student, sources, job["item"])})
    elif job["task"] == "reference":
        from .reference import Reference

        Reference(host, job, student, sources).run()
    elif "kind" in job["unit"]:
        from ..suite.teacher_side.unit import Test

        Test(host, job, student, sources).run()
    else:
        Calls(host, job, student, sources).run()


def _alone(host: Host, job: Json, sources: Sources) -> None:
    if job["task"] == "vet":
        from .vet import vet

        return host.tell({"result": vet(job)})
    if job["task"] == "list":
        from ..suite.teacher_side.listing import list_suite

        return host.tell({"result": list_suite(job)})
    try:
        reading.check_rules(job["reading"], sources, job["item"]["files"])
        verdict: Json = {"finding": "passed"}
    except Failure as failure:
        verdict = {"finding": {"failed": failure.cause}, "detail": failure.detail}
    return host.tell({"verdict": {"case": 0, **verdict}})
