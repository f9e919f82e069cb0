"""What `cli/src/publish.rs` asks for, and the plan of the teacher's solutions that it gives."""

from __future__ import annotations

import json
import os
import re
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..judge.bundle import read_source
from ..selfcheck.contents import PlanItem

_UNPRINTABLE = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f]")


class Refusal(Exception):
    """Nothing is written. The message says what to change."""


@dataclass
class Request:
    scratch: Path
    """It holds sealmark's Python, and is removed afterwards."""
    platform: str | None
    tests: Path
    timeout: float
    output: Path
    requirements: Path | None
    starter: Path | None
    share: list[str]
    executables: list[Path]
    policy: str | None
    bundle: Path
    items: list[PlanItem]
    samples: dict[str, dict[str, str]]
    """By item: the texts of the teacher's version of the student's files, by the paths that a student's have."""

    @staticmethod
    def read(scratch: Path) -> Request:
        fields: dict[str, Any] = json.loads((scratch / "request.json").read_bytes())
        for key in ("tests", "output", "requirements", "starter"):
            fields[key] = fields[key] and Path(fields[key])
        fields["executables"] = list(map(Path, fields["executables"]))
        samples = {}
        with open(scratch / "plan.jsonl", "rb") as plan:
            header = json.loads(plan.readline())
            for unit in map(json.loads, plan):
                files = unit["submission"]["files"]
                samples[unit["item"]] = {file["path"]: file["text"] for file in files if "text" in file}
        return Request(scratch, **fields, bundle=Path(header["bundle"]), items=header["items"], samples=samples)

    @property
    def is_in_zip(self) -> bool:
        """The tests are otter's zip. The bundle is then only the folder where that happens to lie."""
        return any("archive" in item.get("grader_tests", ()) for item in self.items)

    def require_output_apart(self) -> None:
        """Inside the tests, it would be taken for more of them."""
        output = self.output.resolve()
        if self.bundle.is_relative_to(output) or (output.is_relative_to(self.bundle) and not self.is_in_zip):
            elsewhere = os.path.relpath(self.bundle.parent / ("handout" if self.output.is_dir() else output.name))
            raise Refusal(f"{self.output} and the tests lie one inside the other: use a place such as -o {elsewhere}")

    def content(self, path: str) -> bytes:
        """A file of the bundle. Code, and the inputs and answers of programs, come as UTF-8 however they were saved."""
        return read_source(str(self.bundle / path))

    def text(self, path: str) -> str:
        return self.content(path).decode(errors="replace")


def say(message: str) -> None:
    print(_UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], message), file=sys.stderr)


def short_list(names: list[str], shown: int = 8) -> str:
    more = f" and {len(names) - shown} more" if len(names) > shown else ""
    return ", ".join(names[:shown]) + more
