"""check.pyz: runs an assignment's visible tests on a student's own computer.

The judge, the runner and the test runners are those of real grading. This package stands in for the Rust around them,
with nothing but the standard library, so that it works on Windows and macOS. It has no sandbox, and defends nothing.

    the command                     `main`, reading `contents` and `submission`, with `notebook` and `magics`
    one kind of unit each           `calls`, `suites`, `other_graders`, `programs` with `builds`
    what those share                `job`, `unit`, and `process` to talk to the `sides`
    what the student reads          `result`, `wording`, `report`

Where a module repeats something that Rust does in real grading, it names the file. `tests/handout/test_agreement.py`
runs both, and fails if they differ.
"""
