"""Finds the functions that call themselves, directly or through others."""

from __future__ import annotations

from .scopes import Scope


def cycles(calls: dict[Scope, dict[Scope, int]]) -> list[tuple[Scope, Scope, int]]:
    """The caller, callee and line of each call that closes a circle."""
    found = []
    finished: set[Scope] = set()
    for start in calls:
        if start in finished:
            continue
        trail = {start: iter(calls[start].items())}
        while trail:
            caller = next(reversed(trail))
            for callee, line in trail[caller]:
                if callee in trail:
                    found.append((caller, callee, line))
                elif callee not in finished:
                    trail[callee] = iter(calls.get(callee, {}).items())
                    break
            else:
                finished.add(trail.popitem()[0])
    return found


def describe(caller: Scope, callee: Scope) -> str:
    first, second = (getattr(scope.node, "name", "a lambda") for scope in (caller, callee))
    return f"{first} calls itself" if caller is callee else f"{first} calls {second}, which leads back to {first}"
