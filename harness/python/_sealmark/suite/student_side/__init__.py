"""The student side of a suite's test. Nothing here is trusted."""

from ...rpc import rehearsal

__all__ = ["rehearsal"]
