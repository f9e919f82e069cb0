"""Finds the functions that call themselves, directly or through others."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .scopes import Scope

    # For each function, those that it calls, each with the line of the first such call.
    CallGraph = dict[Scope, dict[Scope, int]]


class RecursiveCall:
    """A call of a function that is already running."""

    def __init__(self, caller: Scope, callee: Scope, line: int) -> None:
        self.caller = caller
        self.callee = callee
        self.line = line

    def describe(self) -> str:
        caller_name = getattr(self.caller.node, "name", "a lambda")
        if self.caller is self.callee:
            return f"{caller_name} calls itself"
        callee_name = getattr(self.callee.node, "name", "a lambda")
        return f"{caller_name} calls {callee_name}, which leads back to {caller_name}"


def recursive_calls(graph: CallGraph) -> list[RecursiveCall]:
    """Each call that closes a circle. This is a depth-first search with its own stack, as chains may be long."""
    found = []
    finished: set[Scope] = set()
    for start in graph:
        if start in finished:
            continue
        # The chain of calls from `start`, innermost last. Each function has those of its calls that are left to try.
        running = {start: iter(graph[start].items())}
        while running:
            caller = next(reversed(running))
            for callee, line in running[caller]:
                if callee in running:
                    found.append(RecursiveCall(caller, callee, line))
                elif callee not in finished:
                    running[callee] = iter(graph.get(callee, {}).items())
                    break
            else:
                del running[caller]
                finished.add(caller)
    return found
