"""Writes the first inputs for the `archive` and `notebook` fuzzers, under the folder that is given."""

import io
import json
import sys
import tarfile
import zipfile
from pathlib import Path

CELLS = [
    "%matplotlib inline\n!pip install numpy\nimport math\nfiles = !ls\nmath.pi?",
    "%%time\ndef f(x):\n    %time y = x\n    return '''\n%not magic\n''' + f'{x!r}' \\\n        % 2",
    "%%writefile helper.py\nVALUE = (1,\n  2)",
    "from __future__ import annotations\n>>> f(1)\nawait g()",
]
NOTEBOOK = json.dumps(
    {
        "nbformat": 4,
        "metadata": {"kernelspec": {"language": "python"}},
        "cells": [{"cell_type": "code", "source": cell.splitlines(keepends=True)} for cell in CELLS],
    }
).encode()
FILES = {"lab 1/lab.py": b"import helper\n", "lab 1/helper.py": b"x = 1\r\n", "lab 1/data/\u00e9.txt": b"1"}


def zipped(files: dict[str, bytes], method: int) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", method) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def tarred(files: dict[str, bytes], compressed: bool) -> bytes:
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz" if compressed else "w") as archive:
        for name, content in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    return buffer.getvalue()


SEEDS = {
    "archive/stored": zipped(FILES, zipfile.ZIP_STORED),
    "archive/deflated": zipped(FILES | {"__MACOSX/._lab.py": b"", "../up.py": b""}, zipfile.ZIP_DEFLATED),
    "archive/nested": zipped({"inner.zip": zipped(FILES, zipfile.ZIP_STORED)}, zipfile.ZIP_STORED),
    "archive/notebook": zipped({"Lab (1).ipynb": NOTEBOOK}, zipfile.ZIP_STORED),
    "archive/tar": tarred(FILES, compressed=False),
    "archive/gzip": tarred(FILES, compressed=True),
    "notebook/whole": NOTEBOOK,
    "notebook/cells": "\f".join(CELLS).encode(),
}

for name, content in SEEDS.items():
    path = Path(sys.argv[1], name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
