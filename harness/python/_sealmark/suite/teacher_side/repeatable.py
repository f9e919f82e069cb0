"""Makes hypothesis give every student the same examples, and the same verdict on a busy machine."""

from __future__ import annotations

import functools
import sys
from typing import Any


@functools.cache
def derandomise_hypothesis() -> None:
    """The settings are fixed on their class, so that no profile and no `@settings` of the course's can undo them."""
    hypothesis: Any = sys.modules["hypothesis"]
    hypothesis.settings.register_profile("sealmark", derandomize=True, database=None, deadline=None)
    hypothesis.settings.load_profile("sealmark")
    fixed = {
        "derandomize": True,
        "database": None,
        "deadline": None,
        "suppress_health_check": tuple(hypothesis.HealthCheck),
    }
    for name, value in fixed.items():
        type.__setattr__(hypothesis.settings, name, property(_constant(value)))
    # It would also draw on the constants in whichever of the course's modules are loaded, the student's among them.
    if providers := sys.modules.get("hypothesis.internal.conjecture.providers"):
        vars(providers)["is_local_module_file"] = _constant(False)


def _constant(value: object) -> Any:
    return lambda _: value
