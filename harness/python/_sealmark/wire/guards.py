"""Refuses messages whose objects would be ruinous to free or to hash.

Both happen in C, where nothing can interrupt them. A few hundred bytes can describe a value that overflows the C stack,
or that takes years to hash, so the graph is measured before its objects are put together.
"""

from __future__ import annotations

import sys
from time import process_time

from . import layout
from .layout import BUILTINS, Malformed

__builtins__ = BUILTINS
TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from .graph import Graph

# Hashing one of these does not by itself go on to its fields.
_OBJECT_KINDS = (layout.INSTANCE, layout.SNAPSHOT, layout.REMOTE)

# Python frees these without recursion, however deeply they are nested. Not so deques, defaultdicts or arrays.
_FREED_WITHOUT_RECURSION = frozenset(
    (*_OBJECT_KINDS, layout.LIST, layout.TUPLE, layout.DICT, layout.SET, layout.FROZENSET)
)
_MAX_FREEING_DEPTH = 2000

# Hashing a tuple recurses with no check of the depth.
_MAX_KEY_DEPTH = 500
# An instance's own `__hash__` may recurse as deep as Python allows, through this much nesting at each step.
_MAX_FIELD_DEPTH = 32
# How much heavier than the whole message a key may be. Only shared parts can make it so.
_MAX_EXTRA_WEIGHT = 1 << 20
# Weights can double at each level, so they are capped to keep the sums themselves cheap.
_WEIGHT_CAP = 1 << 62
# Keys that are this light are inserted a batch at a time between looks at the clock. Others go in one by one.
_LIGHT_KEY_WEIGHT = 64
_KEYS_PER_BATCH = 256
# The CPU time that filling sets and dicts may take. Honest keys need a hundredth of it; colliding ones, far more.
_BASE_SECONDS = 1.0
_SECONDS_PER_ATOM_KEY = 20e-6
_SECONDS_PER_NODE_KEY = 200e-6


def check_freeing_depth(graph: Graph) -> None:
    """Refuses a long chain of nodes that Python would free by recursion, and so crash."""
    if len(graph.kinds) <= _MAX_FREEING_DEPTH or _FREED_WITHOUT_RECURSION.issuperset(graph.kinds):
        return
    # Only the nodes that can be a link of such a chain are counted.
    parent_counts = {
        node: 0 for node, kind in enumerate(graph.kinds) if kind not in _FREED_WITHOUT_RECURSION and graph.links[node]
    }
    children_of: dict[int, list[int]] = {}
    for node in parent_counts:
        children_of[node] = [child for child in graph.links[node].values() if child in parent_counts]
        for child in children_of[node]:
            parent_counts[child] += 1

    # Peel off the nodes that have no parent left, a layer at a time. The longest chain has a node in each layer.
    layer = [node for node, count in parent_counts.items() if count == 0]
    depth = 0
    nodes_left = len(parent_counts)
    while layer:
        depth += 1
        nodes_left -= len(layer)
        next_layer = []
        for node in layer:
            for child in children_of[node]:
                parent_counts[child] -= 1
                if parent_counts[child] == 0:
                    next_layer.append(child)
        layer = next_layer
    # What is left lies on or below a cycle, and may all be one chain.
    if depth + nodes_left > _MAX_FREEING_DEPTH:
        raise Malformed("the value is nested too deeply")


class KeyGuard:
    """Fills one message's sets and dicts, within a limit on each key and on the time for all of them.

    A key's *weight* stands for the work of hashing or comparing it once: it is the key's size, with a shared part
    counted each time that it occurs. After `t = (t, t)` has been done 80 times, `t` has 80 nodes and weighs 2**80.
    """

    def __init__(self, graph: Graph, values: list[Any]) -> None:
        self._graph = graph
        self._values = values
        self._max_weight = _MAX_EXTRA_WEIGHT + graph.message_size
        self._visited: set[int] = set()
        self._weights: dict[int, int] = {}
        self._depths: dict[int, int] = {}
        self._seconds_left = _BASE_SECONDS
        self._deadline = 0.0
        # Comparing a Decimal with an integer converts the integer, in quadratic time.
        self._has_decimals = layout.DECIMAL in graph.kinds
        # None until the instances have been checked.
        self._hashing_runs_code: bool | None = None

    def insert(self, add: Callable[[Any], object], entries: list[Any], keys: list[Any], key_nodes: list[int]) -> None:
        """Passes `entries` to `add` in batches. `keys` are their keys, and `key_nodes` those keys that are nodes."""
        heaviest = 0
        for node in key_nodes:
            if self._graph.kinds[node] not in _OBJECT_KINDS:
                heaviest = max(heaviest, self.check_key(node))
        if self._has_decimals and self._weigh_atoms(keys) > self._max_weight:
            raise Malformed("a key is too large")
        if key_nodes and self._hashing_runs_code is None:
            self._hashing_runs_code = self._check_instances()
        runs_code = bool(key_nodes) and self._hashing_runs_code

        keys_are_light = heaviest <= _LIGHT_KEY_WEIGHT and not self._has_decimals
        batch_size = _KEYS_PER_BATCH if keys_are_light else 1
        self._seconds_left += len(keys) * (_SECONDS_PER_NODE_KEY if key_nodes else _SECONDS_PER_ATOM_KEY)
        self._deadline = process_time() + self._seconds_left
        previous_profiler = sys.getprofile()
        if runs_code:
            # Hashing a single key may then never end. A profiler gets to look at the clock at each Python call.
            sys.setprofile(self._check_clock)
        try:
            for start in range(0, len(entries), batch_size):
                add(entries[start : start + batch_size])
                self._check_clock()
        finally:
            if runs_code:
                sys.setprofile(previous_profiler)
        self._seconds_left = self._deadline - process_time()

    def check_key(self, node: int, max_depth: int = _MAX_KEY_DEPTH) -> int:
        """Refuses a node that is too heavy or too deep to hash. Returns its weight."""
        if node not in self._weights:
            self._measure(node)
        if self._weights[node] > self._max_weight or self._depths[node] > max_depth:
            raise Malformed("a key is too large or nested too deeply")
        return self._weights[node]

    def _measure(self, start: int) -> None:
        """Finds a node's weight and depth, not counting what lies inside the objects that it holds."""
        graph = self._graph
        for node in graph.postorder(start, self._visited, lambda child: graph.kinds[child] not in _OBJECT_KINDS):
            weight = self._weigh_atoms(graph.items[node])
            deepest_child = 0
            for child in graph.links[node].values():
                # A child that closes a cycle has no weight yet.
                if child in self._weights and graph.kinds[child] not in _OBJECT_KINDS:
                    weight += self._weights[child]
                    deepest_child = max(deepest_child, self._depths[child])
            self._weights[node] = min(weight, _WEIGHT_CAP)
            self._depths[node] = deepest_child + 1

    def _weigh_atoms(self, items: list[Any]) -> int:
        """One for each item, and one more for each 256 bits of an integer or 256 characters of a text."""
        weight = len(items)
        for item in items:
            if type(item) is int:
                size = item.bit_length() >> 8
                weight += size * size if self._has_decimals else size
            elif type(item) is str or type(item) is bytes:
                weight += len(item) >> 8
        return weight

    def _check_instances(self) -> bool:
        """Checks the fields of each instance that has its own `__hash__`, which may hash or compare any of them.

        Returns whether hashing a key of this message may run a shared class's code.
        """
        runs_code = layout.FROZEN_INSTANCE in self._graph.kinds
        for node, kind in enumerate(self._graph.kinds):
            if kind != layout.INSTANCE:
                continue
            hash_method: object = type(self._values[node]).__hash__
            if hash_method not in (None, object.__hash__):
                self.check_key(node, _MAX_FIELD_DEPTH)
                runs_code = True
        return runs_code

    def _check_clock(self, _frame: object = None, event: str = "call", _argument: object = None) -> None:
        """Has the parameters of a profiler, so that it can serve as one."""
        if event == "call" and process_time() > self._deadline:
            raise Malformed("the keys of a set or dict take too long to hash")
