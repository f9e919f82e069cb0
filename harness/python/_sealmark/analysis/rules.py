"""Checks a spec's `[rules]` against the syntax trees of a submission."""

from __future__ import annotations

import _ast
import builtins

from .recursion import recursive_calls
from .resolve import Resolver
from .scopes import Outline, Scope

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from .recursion import CallGraph
    from .resolve import Referent
    from .student_files import StudentFiles

    # A path, a line, and the message for the student.
    Finding = tuple[str, int, str]

# What a message calls each construct that `forbid` and `require` may name.
_CONSTRUCT_WORDING = {
    "for": "a for loop",
    "while": "a while loop",
    "comprehension": "a comprehension",
    "lambda": "a lambda",
    "recursion": "recursion (a function that calls itself)",
    "global": "a global statement",
    "class": "a class",
}
_CALL_THEIR_FIRST_ARGUMENT = {"map", "filter", "functools.reduce", "functools.partial", "itertools.starmap"}


class _CallSite:
    """An expression that is called, as `f` is in `f(x)`, or handed over to be called, as in `map(f, xs)`."""

    def __init__(self, expression: _ast.expr, scope: Scope, callees: set[Referent]) -> None:
        self.expression = expression
        self.scope = scope
        self.callees = callees


class RuleChecker:
    """Takes the files one by one, and reports each finding once. Call `finish` after the last."""

    def __init__(self, rules: dict[str, list[str]], files: StudentFiles) -> None:
        self._forbidden_calls = rules.get("forbid_calls", [])
        self._forbidden_imports = rules.get("forbid_imports", [])
        self._forbidden_constructs = rules.get("forbid", [])
        self._required_constructs = rules.get("require", [])
        self._files = files
        self._outlines: dict[str, Outline] = {}
        self._reported: set[Finding] = set()

    def check_file(self, path: str, tree: _ast.Module) -> Iterator[Finding]:
        """What can be judged from this file alone."""
        outline = Outline(path, tree)
        self._outlines[path] = outline
        resolver = Resolver(self._outlines, self._files)
        findings = list(self._check_imports(outline, resolver))
        for construct, line in outline.constructs:
            if construct in self._forbidden_constructs:
                findings.append((path, line, f"{_CONSTRUCT_WORDING[construct]} is not allowed in this exercise"))
        # With more files, a name may come from one that is still to be outlined. Then `finish` judges the calls.
        if len(self._files.reached) == 1:
            findings += self._check_calls(resolver)
        return self._not_yet_reported(findings)

    def finish(self) -> Iterator[Finding]:
        """What takes every file to judge."""
        resolver = Resolver(self._outlines, self._files)
        if len(self._files.reached) > 1:
            yield from self._not_yet_reported(list(self._check_calls(resolver)))
        # What is required may be in a file that does not parse.
        if self._outlines and len(self._outlines) == len(self._files.reached):
            yield from self._check_required(resolver)

    def _not_yet_reported(self, findings: list[Finding]) -> Iterator[Finding]:
        for finding in sorted(findings):
            if finding not in self._reported:
                self._reported.add(finding)
                yield finding

    def _check_imports(self, outline: Outline, resolver: Resolver) -> Iterator[Finding]:
        """Also follows imports by a call, such as `__import__("helper")`, so that those files are checked too."""
        path = outline.module.path
        imports = list(outline.imports)
        for call, scope in outline.calls:
            name = resolver.module_imported_by(call, scope)
            if name:
                imports.append((name, call.lineno))
        for name, line in imports:
            is_students = self._files.follow_import(name, path)
            if is_students:
                continue
            for module in self._forbidden_imports:
                if name == module or name.startswith(f"{module}."):
                    yield path, line, f"importing {module} is not allowed in this exercise"

    def _check_calls(self, resolver: Resolver) -> Iterator[Finding]:
        if self._forbidden_calls:
            for site in self._call_sites(resolver):
                callee_names = [callee for callee in site.callees if isinstance(callee, str)]
                # In a chain of methods over several lines, the one that is called is on the last.
                line = site.expression.end_lineno or 0
                for rule in self._forbidden_calls:
                    if any(_rule_covers(rule, name, site.expression) for name in callee_names):
                        yield site.scope.path, line, f"calling {rule}() is not allowed in this exercise"
        if "recursion" in self._forbidden_constructs:
            for call in recursive_calls(self._call_graph(resolver, include_doubtful=False)):
                yield call.caller.path, call.line, f"recursion is not allowed in this exercise: {call.describe()}"

    def _check_required(self, resolver: Resolver) -> Iterator[Finding]:
        used = {construct for outline in self._outlines.values() for construct, _ in outline.constructs}
        if "recursion" in self._required_constructs:
            if recursive_calls(self._call_graph(resolver, include_doubtful=True)):
                used.add("recursion")
        for construct in self._required_constructs:
            if construct not in used:
                yield self._files.reached[0], 0, f"this exercise requires {_CONSTRUCT_WORDING[construct]}"

    def _call_sites(self, resolver: Resolver) -> Iterator[_CallSite]:
        for outline in self._outlines.values():
            for call, scope in outline.calls:
                callees = resolver.callees(call, scope)
                yield _CallSite(call.func, scope, callees)

                handed_over = []
                if callees & _CALL_THEIR_FIRST_ARGUMENT:
                    handed_over += call.args[:1]
                # To the student's own function, `key=item.count` may well be data.
                if not any(isinstance(callee, Scope) for callee in callees):
                    handed_over += [keyword.value for keyword in call.keywords if keyword.arg == "key"]
                for expression in handed_over:
                    yield _CallSite(expression, scope, resolver.resolve(expression, scope))

    def _call_graph(self, resolver: Resolver, include_doubtful: bool) -> CallGraph:
        """Which of the student's functions call which.

        A doubt favours the student. In a method `size`, `self.left.size()` may or may not be the same method: it
        satisfies a rule that requires recursion, and does not break one that forbids it.
        """
        graph: CallGraph = {}
        methods_by_spelling: dict[str, set[Referent]] = {}
        if include_doubtful:
            graph = self._calls_of_own_lambdas()
            methods_by_spelling = self._methods_by_spelling()
        for site in self._call_sites(resolver):
            for callee in site.callees:
                if isinstance(callee, str):
                    functions = methods_by_spelling.get(callee, set())
                elif callee.is_class:
                    functions = resolver.member(callee, "__init__")
                else:
                    functions = {callee}
                for function in functions:
                    if isinstance(function, Scope):
                        calls = graph.setdefault(site.scope.runs_in, {})
                        calls.setdefault(function, site.expression.lineno)
        return graph

    def _inner_scopes(self) -> Iterator[Scope]:
        for outline in self._outlines.values():
            yield from outline.scopes.values()

    def _calls_of_own_lambdas(self) -> CallGraph:
        """A graph in which each function calls the lambdas that it makes, as it may well do."""
        graph: CallGraph = {}
        for scope in self._inner_scopes():
            if isinstance(scope.node, _ast.Lambda) and scope.parent is not None:
                calls = graph.setdefault(scope.parent.runs_in, {})
                calls[scope] = scope.node.lineno
        return graph

    def _methods_by_spelling(self) -> dict[str, set[Referent]]:
        """The student's methods that a call on a value of unknown class may run, by the call's referent."""
        methods: dict[str, set[Referent]] = {}
        for scope in self._inner_scopes():
            if not (isinstance(scope.node, _ast.FunctionDef) and scope.parent is not None and scope.parent.is_class):
                continue
            name = scope.node.name
            # `x.__init__()` is a call of a base class's, and never of the caller itself.
            if name != "__init__":
                methods.setdefault(f".{name}", set()).add(scope)
            # `len(x)` calls `__len__`.
            if name.endswith("__"):
                methods.setdefault(name[2:-2], set()).add(scope)
        return methods


def _rule_covers(rule: str, callee: str, expression: _ast.expr) -> bool:
    """Whether an entry of `forbid_calls` forbids calling `expression`, which refers to `callee`."""
    rule = rule.removeprefix("builtins.")
    if rule == callee:
        return True
    if rule.startswith("."):
        # `.sort` covers that method of anything.
        return callee.endswith(rule)
    if "." in rule:
        # The teacher may have written the usual alias, as in `np.sort`.
        if isinstance(expression, _ast.Attribute) and isinstance(expression.value, _ast.Name):
            return rule == f"{expression.value.id}.{expression.attr}"
        return False
    # `sqrt` covers `math.sqrt`. A built-in's name, such as `compile`, does not cover a call spelt `re.compile`.
    is_from_module = callee[:1].isalpha() and callee.endswith(f".{rule}")
    return is_from_module and (isinstance(expression, _ast.Name) or not hasattr(builtins, rule))
