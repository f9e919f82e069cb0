"""Walks one file's syntax tree, and records what each scope binds, calls and imports."""

from __future__ import annotations

import _ast

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

FUNCTIONS = (_ast.FunctionDef, _ast.AsyncFunctionDef, _ast.Lambda)
COMPREHENSIONS = (_ast.ListComp, _ast.SetComp, _ast.DictComp, _ast.GeneratorExp)
_CONSTRUCTS: dict[type, str] = {
    _ast.For: "for",
    _ast.AsyncFor: "for",
    _ast.While: "while",
    _ast.Lambda: "lambda",
    _ast.Global: "global",
    _ast.ClassDef: "class",
    **dict.fromkeys(COMPREHENSIONS, "comprehension"),
}


class Binding:
    """One way in which a name gets a value: a `def` or `class`, an `import`, an `alias`, `self` or `other`."""

    def __init__(self, kind: str, value: Any, scope: Scope, end: tuple[int, int] = (0, 0)) -> None:
        self.kind = kind
        self.value = value
        #: Where `value` is evaluated.
        self.scope = scope
        #: The line and column from which the name has this value.
        self.end = end


class Scope:
    """A module, class, function or comprehension."""

    def __init__(self, node: Any, parent: Scope | None, path: str) -> None:
        self.node = node
        self.parent = parent
        self.path = path
        self.module: Scope = parent.module if parent else self
        #: A comprehension runs as part of what encloses it.
        self.owner: Scope = parent.owner if parent and isinstance(node, COMPREHENSIONS) else self
        self.is_class = isinstance(node, _ast.ClassDef)
        self.bindings: dict[str, list[Binding]] = {}
        #: The names that `global` and `nonlocal` send elsewhere.
        self.declared: dict[str, Scope] = {}

    def bind(self, name: str, binding: Binding) -> None:
        if name in self.declared:
            binding.end = (0, 0)
        self.declared.get(name, self).bindings.setdefault(name, []).append(binding)


class Outline:
    """All that the rules need to know of one file."""

    def __init__(self, path: str, tree: _ast.Module) -> None:
        self.module = Scope(tree, None, path)
        self.scopes: dict[_ast.AST, Scope] = {}
        self.calls: list[tuple[_ast.Call, Scope]] = []
        self.imports: list[tuple[str, int]] = []
        self.stars: list[str] = []
        self.constructs: list[tuple[str, int]] = []
        stack: list[tuple[Any, Scope]] = [(tree, self.module)]
        while stack:
            node, scope = stack.pop()
            if type(node) in _CONSTRUCTS:
                self.constructs.append((_CONSTRUCTS[type(node)], node.lineno))
            stack += reversed(list(self._visit(node, scope)))

    def _visit(self, node: Any, scope: Scope) -> Iterator[tuple[Any, Scope]]:
        """Records the node, and yields its children, each with the scope that it runs in."""
        if isinstance(node, (*FUNCTIONS, _ast.ClassDef, *COMPREHENSIONS)):
            yield from self._enter(node, scope)
            return
        if isinstance(node, _ast.Call):
            self.calls.append((node, scope))
        elif isinstance(node, (_ast.Import, _ast.ImportFrom)):
            self._import(node, scope)
        elif isinstance(node, (_ast.Global, _ast.Nonlocal)):
            for name in node.names:
                scope.declared[name] = self.module if isinstance(node, _ast.Global) else _enclosing(name, scope)
        elif isinstance(node, (_ast.Assign, _ast.AnnAssign, _ast.NamedExpr)):
            yield from _assign(node, scope)
            return
        elif isinstance(node, _ast.AugAssign) and isinstance(node.target, _ast.Name):
            # It changes a value that the name already has.
            yield node.value, scope
            return
        elif isinstance(node, _ast.Name) and isinstance(node.ctx, _ast.Store):
            scope.bind(node.id, Binding("other", None, scope, _end(node)))
        elif isinstance(node, (_ast.ExceptHandler, _ast.MatchAs, _ast.MatchStar)) and node.name:
            scope.bind(node.name, Binding("other", None, scope))
        for child in _children(node):
            yield child, scope

    def _enter(self, node: Any, outer: Scope) -> Iterator[tuple[Any, Scope]]:
        inner = self.scopes[node] = Scope(node, outer, outer.path)
        if isinstance(node, COMPREHENSIONS):
            first = node.generators[0]
            yield first.iter, outer
            parts = [first.target, *first.ifs, *(child for child in _children(node) if child is not first)]
            yield from ((part, inner) for part in parts)
            return
        if not isinstance(node, _ast.Lambda):
            outer.bind(node.name, Binding("def", inner, outer, _end(node)))
        if isinstance(node, FUNCTIONS):
            _bind_parameters(node, inner, outer)
        body = set(node.body) if isinstance(node.body, list) else {node.body}
        for child in _children(node):
            yield child, inner if child in body else outer

    def _import(self, node: _ast.Import | _ast.ImportFrom, scope: Scope) -> None:
        for alias in node.names:
            if isinstance(node, _ast.Import):
                name = alias.name
                bound = name if alias.asname else name.partition(".")[0]
            else:
                module = "." * node.level + (node.module or "")
                name = bound = (f"{module}." if node.module else module) + alias.name
                if alias.name == "*":
                    name = module
                    self.stars.append(module)
            self.imports.append((name, node.lineno))
            scope.bind(alias.asname or alias.name.partition(".")[0], Binding("import", bound, scope, _end(node)))


def _assign(node: Any, scope: Scope) -> Iterator[tuple[Any, Scope]]:
    if node.value is None:
        return
    yield node.value, scope
    pairs = [(target, node.value) for target in getattr(node, "targets", None) or [node.target]]
    for target, value in pairs:
        if _is_sequence(target) and _is_sequence(value) and len(target.elts) == len(value.elts):
            pairs += zip(target.elts, value.elts, strict=True)
        elif isinstance(target, _ast.Name):
            scope.owner.bind(target.id, Binding("alias", value, scope, _end(node)))
        elif isinstance(target, _ast.Attribute) and (owner := _class_of_self(target.value, scope)):
            owner.bind(target.attr, Binding("alias", value, scope))
        else:
            yield target, scope


def _bind_parameters(node: Any, inner: Scope, outer: Scope) -> None:
    parameters = node.args
    positional = parameters.posonlyargs + parameters.args
    defaults = dict(zip(reversed(positional), reversed(parameters.defaults), strict=False))
    defaults.update(zip(parameters.kwonlyargs, parameters.kw_defaults, strict=True))
    static = any(getattr(decorator, "id", "") == "staticmethod" for decorator in getattr(node, "decorator_list", ()))
    for parameter in filter(None, [*positional, *parameters.kwonlyargs, parameters.vararg, parameters.kwarg]):
        if outer.is_class and not static and [parameter] == positional[:1]:
            inner.bind(parameter.arg, Binding("self", outer, outer))
            continue
        inner.bind(parameter.arg, Binding("other", None, outer))
        if default := defaults.get(parameter):
            inner.bind(parameter.arg, Binding("alias", default, outer))


def _class_of_self(node: Any, scope: Scope) -> Scope | None:
    bindings = scope.bindings.get(node.id, []) if isinstance(node, _ast.Name) else []
    return next((binding.scope for binding in bindings if binding.kind == "self"), None)


def _enclosing(name: str, scope: Scope) -> Scope:
    """The function that a `nonlocal` name belongs to."""
    outer = scope.parent
    while outer and outer.parent and (outer.is_class or name not in outer.bindings):
        outer = outer.parent
    return outer if outer and outer.parent else scope.parent or scope


def _is_sequence(node: Any) -> bool:
    return isinstance(node, (_ast.Tuple, _ast.List))


def _end(node: Any) -> tuple[int, int]:
    return node.end_lineno, node.end_col_offset


def _children(node: Any) -> Iterator[_ast.AST]:
    for field in node._fields:
        value = getattr(node, field, None)
        for child in value if isinstance(value, list) else (value,):
            if isinstance(child, _ast.AST) and field != "ctx":
                yield child
