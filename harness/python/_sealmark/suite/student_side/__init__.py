"""The student side of a suite's test. It shares a process with the student's code, so nothing here is trusted.

`conversation` serves the test's requests, `module_loader` runs the student's files for it, and `state_replay` repeats
what the test did to its own interpreter.
"""

# A fork server that has loaded this package then finds the warm-up among its modules.
from ...rpc import warmup

__all__ = ["warmup"]
