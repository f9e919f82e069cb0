"""Writes a template repository: the handout, and a workflow that runs check.pyz on each push.

A student can read and change all that a workflow in their own repository can, its secrets included. So it has only the
visible tests, and its result is feedback. The grade comes from `sealmark grade` on the clones.
"""

from __future__ import annotations

import sys
from pathlib import Path

from . import libraries
from .handout import Handout
from .request import Request, say

_WORKFLOW = ".github/workflows/check.yml"


def write(request: Request) -> None:
    handout = Handout(request)
    template = (Path(__file__).parent / "templates/workflow.yml").read_text(encoding="utf-8")
    handout.files[_WORKFLOW] = template.replace("@PYTHON@", "{}.{}".format(*sys.version_info)).encode()
    if requirements := libraries.requirements(request):
        handout.files.setdefault("requirements.txt", requirements.encode())
    handout.write()
    say(f"Commit all of {request.output} to the assignment's template repository.")
