"""The least that a fresh process per case can cost: fork, compile, call and compare, with no sandbox and no record.

Usage: python -S floor.py CLASS, where CLASS was written by classes.py.
"""

import gc
import json
import os
import sys


def run_case(source: bytes, function: str, args: list[object], expected: object) -> bool:
    """Whether the case passes, in a child of its own."""
    pid = os.fork()
    if pid != 0:
        _, wait_status = os.waitpid(pid, 0)
        return wait_status == 0
    status = 1
    try:
        namespace: dict[str, object] = {}
        exec(compile(source, "lab.py", "exec"), namespace)
        if namespace[function](*args) == expected:  # type: ignore[operator]
            status = 0
    finally:
        os._exit(status)


def run_share(paths: list[str], function: str, cases: list[tuple[list[object], object]]) -> bool:
    """Whether one core's share of the submissions passes every case."""
    passed = True
    for path in paths:
        with open(path, "rb") as file:
            source = file.read()
        for args, expected in cases:
            passed &= run_case(source, function, args, expected)
    return passed


def main(folder: str) -> int:
    with open(f"{folder}/cases.json") as file:
        function, cases = json.load(file)
    paths = sorted(entry.path for entry in os.scandir(f"{folder}/submissions"))
    cores = len(os.sched_getaffinity(0))
    compile("", "", "exec")  # The first call sets up the syntax tree's types, which no child should pay for.
    gc.freeze()  # Or a collection in a child would copy most of the heap.
    for core in range(cores):
        if os.fork() == 0:
            passed = run_share(paths[core::cores], function, cases)
            os._exit(0 if passed else 1)
    wait_statuses = [os.wait()[1] for _ in range(cores)]
    return 1 if any(wait_statuses) else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
