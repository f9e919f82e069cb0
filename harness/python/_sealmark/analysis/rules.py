"""Checks a spec's `[rules]` against the syntax trees of a submission."""

from __future__ import annotations

import _ast
import builtins

from .meanings import Meanings
from .recursion import cycles, describe
from .scopes import Outline, Scope

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from .meanings import Meaning
    from .modules import Modules

    Finding = tuple[str, int, str]

_CONSTRUCTS = {
    "for": "a for loop",
    "while": "a while loop",
    "comprehension": "a comprehension",
    "lambda": "a lambda",
    "recursion": "recursion (a function that calls itself)",
    "global": "a global statement",
    "class": "a class",
}
#: These call their first argument.
_APPLIERS = {"map", "filter", "functools.reduce", "functools.partial", "itertools.starmap"}


class Rules:
    """Takes the files one by one, and reports each finding once."""

    def __init__(self, rules: dict[str, list[str]], modules: Modules) -> None:
        self._calls = rules.get("forbid_calls", [])
        self._imports = rules.get("forbid_imports", [])
        self._forbid = rules.get("forbid", [])
        self._require = rules.get("require", [])
        self._modules = modules
        self._outlines: dict[str, Outline] = {}
        self._reported: set[Finding] = set()

    def check(self, path: str, tree: _ast.Module) -> Iterator[Finding]:
        outline = self._outlines[path] = Outline(path, tree)
        meanings = Meanings(self._outlines, self._modules)
        imports = [(meanings.imported_by(call, scope), call.lineno) for call, scope in outline.calls]
        found = [
            (path, line, f"{_CONSTRUCTS[construct]} is not allowed in this exercise")
            for construct, line in outline.constructs
            if construct in self._forbid
        ]
        for name, line in outline.imports + imports:
            if name and not self._modules.follow(name, path):
                banned = [module for module in self._imports if f"{name}.".startswith(f"{module}.")]
                found += [(path, line, f"importing {module} is not allowed in this exercise") for module in banned]
        # A name may come from a file that is still to be read. If so, `finish` judges the calls.
        if len(self._modules.reached) == 1:
            found += self._forbidden_calls(meanings)
        return self._fresh(found)

    def finish(self) -> Iterator[Finding]:
        meanings = Meanings(self._outlines, self._modules)
        if len(self._modules.reached) > 1:
            yield from self._fresh(list(self._forbidden_calls(meanings)))
        # What is required may be in a file that does not parse.
        if not self._outlines or len(self._outlines) < len(self._modules.reached):
            return
        used = {construct for outline in self._outlines.values() for construct, _ in outline.constructs}
        if "recursion" in self._require and cycles(self._call_graph(meanings, doubtful=True)):
            used.add("recursion")
        for construct in self._require:
            if construct not in used:
                yield self._modules.reached[0], 0, f"this exercise requires {_CONSTRUCTS[construct]}"

    def _fresh(self, found: list[Finding]) -> Iterator[Finding]:
        for finding in sorted(found):
            if finding not in self._reported:
                self._reported.add(finding)
                yield finding

    def _forbidden_calls(self, meanings: Meanings) -> Iterator[Finding]:
        for scope, node, called in self._uses(meanings) if self._calls else ():
            for rule in self._calls:
                if any(isinstance(meaning, str) and _matches(rule, meaning, node) for meaning in called):
                    yield scope.path, node.end_lineno or 0, f"calling {rule}() is not allowed in this exercise"
        if "recursion" in self._forbid:
            for caller, callee, line in cycles(self._call_graph(meanings, doubtful=False)):
                yield caller.path, line, f"recursion is not allowed in this exercise: {describe(caller, callee)}"

    def _uses(self, meanings: Meanings) -> Iterator[tuple[Scope, _ast.expr, set[Meaning]]]:
        """Each expression that is called, or handed over to be called, with what it may mean."""
        for outline in self._outlines.values():
            for call, scope in outline.calls:
                called = meanings.called(call, scope)
                yield scope, call.func, called
                handed = call.args[:1] if called & _APPLIERS else []
                # To the student's own function, `key=item.count` may well be data.
                if not any(isinstance(meaning, Scope) for meaning in called):
                    handed += [keyword.value for keyword in call.keywords if keyword.arg == "key"]
                for node in handed:
                    yield scope, node, meanings.of(node, scope)

    def _call_graph(self, meanings: Meanings, doubtful: bool) -> dict[Scope, dict[Scope, int]]:
        """Who calls whom, and on which line. A doubt favours the student: `self.left.size()` in `size` satisfies a
        rule that requires recursion, and does not break one that forbids it."""
        graph: dict[Scope, dict[Scope, int]] = {}
        methods: dict[str, set[Meaning]] = {}
        for outline in self._outlines.values() if doubtful else ():
            for scope in outline.scopes.values():
                if scope.parent and isinstance(scope.node, _ast.Lambda):
                    graph.setdefault(scope.parent.owner, {})[scope] = scope.node.lineno
                elif scope.parent and scope.parent.is_class and isinstance(scope.node, _ast.FunctionDef):
                    # `len(x)` calls `__len__`.
                    name = scope.node.name
                    for spelling in (f".{name}", name[2:-2]) if name.endswith("__") else (f".{name}",):
                        methods.setdefault(spelling, set()).add(scope)
        methods.pop(".__init__", None)
        for scope, node, called in self._uses(meanings):
            for meaning in called:
                if isinstance(meaning, str):
                    callees = methods.get(meaning, set())
                else:
                    callees = meanings.member(meaning, "__init__") if meaning.is_class else {meaning}
                for callee in callees:
                    if isinstance(callee, Scope):
                        graph.setdefault(scope.owner, {}).setdefault(callee, node.lineno)
        return graph


def _matches(rule: str, meaning: str, node: _ast.expr) -> bool:
    rule = rule.removeprefix("builtins.")
    if rule == meaning or rule.startswith("."):
        return meaning.endswith(rule)
    if "." in rule:
        # The teacher may have written the usual alias, as in `np.sort`.
        return isinstance(node, _ast.Attribute) and rule == f"{getattr(node.value, 'id', '')}.{node.attr}"
    # `sqrt` covers `math.sqrt`, but `compile` does not cover `re.compile`.
    from_module = meaning[0].isalpha() and meaning.endswith(f".{rule}")
    return from_module and (isinstance(node, _ast.Name) or not hasattr(builtins, rule))
