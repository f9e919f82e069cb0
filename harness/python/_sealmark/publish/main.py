"""Writes what the request asks for."""

from __future__ import annotations

from pathlib import Path

from . import github, gradescope
from .handout import Handout
from .request import Refusal, Request, say

_REFUSED = 2


def main(scratch: str) -> int:
    request = Request.read(Path(scratch))
    try:
        if request.platform == "gradescope":
            gradescope.write(request)
        elif request.platform == "github":
            github.write(request)
        else:
            Handout(request).write()
    except Refusal as refusal:
        say(f"sealmark: {refusal}")
        return _REFUSED
    except OSError as error:
        say(f"sealmark: cannot use {error.filename or request.output}: {error.strerror}")
        return _REFUSED
    except KeyboardInterrupt:
        return _REFUSED
    return 0
