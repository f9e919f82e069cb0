"""Walks one file's syntax tree, and records what each scope binds, calls and imports."""

from __future__ import annotations

import _ast

from .syntax import full_name, source_module

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    # A line and a column.
    Position = tuple[int, int]
    FunctionNode = _ast.FunctionDef | _ast.AsyncFunctionDef | _ast.Lambda
    ComprehensionNode = _ast.ListComp | _ast.SetComp | _ast.DictComp | _ast.GeneratorExp
    # Nodes that are still to be visited, each with the scope that it runs in.
    Visits = list[tuple[_ast.AST, "Scope"]]

COMPREHENSIONS = (_ast.ListComp, _ast.SetComp, _ast.DictComp, _ast.GeneratorExp)
_DEFINITIONS = (_ast.FunctionDef, _ast.AsyncFunctionDef, _ast.Lambda, _ast.ClassDef)
_SEQUENCES = (_ast.Tuple, _ast.List)
# What `forbid` and `require` call each type of node.
_CONSTRUCT_NAMES: dict[type, str] = {
    _ast.For: "for",
    _ast.AsyncFor: "for",
    _ast.While: "while",
    _ast.Lambda: "lambda",
    _ast.Global: "global",
    _ast.ClassDef: "class",
    **dict.fromkeys(COMPREHENSIONS, "comprehension"),
}
_START_OF_FILE = (0, 0)


class Binding:
    """One way in which a name gets a value. Of a plain `Binding`, such as a loop's variable, no more is known."""

    # The name has this value from here on.
    holds_from: Position = _START_OF_FILE


class Definition(Binding):
    """A `def` or a `class`."""

    def __init__(self, defined: Scope) -> None:
        self.defined = defined


class SelfParameter(Binding):
    """A method's first parameter."""

    def __init__(self, class_scope: Scope) -> None:
        self.class_scope = class_scope


class Imported(Binding):
    """An import of the dotted `name` by the file at `path`."""

    def __init__(self, name: str, path: str) -> None:
        self.name = name
        self.path = path


class Assigned(Binding):
    """An assignment or a parameter's default, whose `expression` is evaluated in `scope`."""

    def __init__(self, expression: _ast.expr, scope: Scope) -> None:
        self.expression = expression
        self.scope = scope


class Scope:
    """A module, class, function or comprehension."""

    def __init__(self, node: _ast.AST, parent: Scope | None, path: str) -> None:
        self.node = node
        self.parent = parent
        self.path = path
        self.module: Scope = self if parent is None else parent.module
        # The scope itself, except that a comprehension runs as part of what encloses it.
        self.runs_in: Scope = self
        if parent is not None and isinstance(node, COMPREHENSIONS):
            self.runs_in = parent.runs_in
        self.is_class = isinstance(node, _ast.ClassDef)
        self.base_classes = node.bases if isinstance(node, _ast.ClassDef) else []
        self.bindings: dict[str, list[Binding]] = {}
        # The names that are declared `global` or `nonlocal`, and the scopes that they belong to.
        self.outer_names: dict[str, Scope] = {}

    def bind(self, name: str, binding: Binding, after: _ast.stmt | _ast.expr | None = None) -> None:
        """Records a value of `name`, which it has once the node `after` has run."""
        # A function that sets an outer name may be called from anywhere, so its place in the file says nothing.
        if after is not None and name not in self.outer_names:
            binding.holds_from = (after.end_lineno or 0, after.end_col_offset or 0)
        home = self.outer_names.get(name, self)
        home.bindings.setdefault(name, []).append(binding)


class Outline:
    """All that the rules need to know of one file."""

    def __init__(self, path: str, tree: _ast.Module) -> None:
        self.module = Scope(tree, None, path)
        # Every scope but the module's, by its node.
        self.scopes: dict[_ast.AST, Scope] = {}
        self.calls: list[tuple[_ast.Call, Scope]] = []
        # Each imported dotted name, and each construct's name, with its line.
        self.imports: list[tuple[str, int]] = []
        self.constructs: list[tuple[str, int]] = []
        # Each `a` of a `from a import *`.
        self.star_imports: list[str] = []

        # In the order of the source, and without recursion, as a tree may be nested deeper than the limit.
        pending: Visits = [(tree, self.module)]
        while pending:
            node, scope = pending.pop()
            if type(node) in _CONSTRUCT_NAMES:
                self.constructs.append((_CONSTRUCT_NAMES[type(node)], getattr(node, "lineno", 0)))
            pending += reversed(self._visit(node, scope))

    def _visit(self, node: _ast.AST, scope: Scope) -> Visits:
        """Records the node, and returns its children."""
        if isinstance(node, _DEFINITIONS):
            return self._visit_definition(node, scope)
        if isinstance(node, COMPREHENSIONS):
            return self._visit_comprehension(node, scope)
        if isinstance(node, (_ast.Assign, _ast.AnnAssign, _ast.NamedExpr)):
            return _visit_assignment(node, scope)
        if isinstance(node, _ast.AugAssign) and isinstance(node.target, _ast.Name):
            # It changes a value that the name already has, so it is no new binding.
            return [(node.value, scope)]

        if isinstance(node, _ast.Call):
            self.calls.append((node, scope))
        elif isinstance(node, _ast.Name):
            if isinstance(node.ctx, _ast.Store):
                scope.bind(node.id, Binding(), after=node)
        elif isinstance(node, _ast.Import):
            self._record_import(node, scope)
        elif isinstance(node, _ast.ImportFrom):
            self._record_import_from(node, scope)
        elif isinstance(node, _ast.Global):
            for name in node.names:
                scope.outer_names[name] = self.module
        elif isinstance(node, _ast.Nonlocal):
            for name in node.names:
                scope.outer_names[name] = _home_of_nonlocal(name, scope)
        elif isinstance(node, (_ast.ExceptHandler, _ast.MatchAs, _ast.MatchStar)) and node.name:
            scope.bind(node.name, Binding())
        return [(child, scope) for child in _children(node)]

    def _visit_definition(self, node: FunctionNode | _ast.ClassDef, outer: Scope) -> Visits:
        inner = Scope(node, outer, outer.path)
        self.scopes[node] = inner
        body: set[_ast.AST]
        if isinstance(node, _ast.Lambda):
            body = {node.body}
        else:
            body = set(node.body)
            outer.bind(node.name, Definition(inner), after=node)
        if not isinstance(node, _ast.ClassDef):
            _bind_parameters(node, inner, outer)
        # Decorators, defaults and base classes are evaluated outside.
        return [(child, inner if child in body else outer) for child in _children(node)]

    def _visit_comprehension(self, node: ComprehensionNode, outer: Scope) -> Visits:
        inner = Scope(node, outer, outer.path)
        self.scopes[node] = inner
        # Only what the first `for` iterates over is evaluated outside.
        first_loop = node.generators[0]
        visits: Visits = [(first_loop.iter, outer), (first_loop.target, inner)]
        visits += [(condition, inner) for condition in first_loop.ifs]
        visits += [(child, inner) for child in _children(node) if child is not first_loop]
        return visits

    def _record_import(self, node: _ast.Import, scope: Scope) -> None:
        for alias in node.names:
            self.imports.append((alias.name, node.lineno))
            if alias.asname:
                scope.bind(alias.asname, Imported(alias.name, scope.path), after=node)
            else:
                # `import a.b` binds `a`.
                top_name = alias.name.partition(".")[0]
                scope.bind(top_name, Imported(top_name, scope.path), after=node)

    def _record_import_from(self, node: _ast.ImportFrom, scope: Scope) -> None:
        for alias in node.names:
            if alias.name == "*":
                self.imports.append((source_module(node), node.lineno))
                self.star_imports.append(source_module(node))
            else:
                name = full_name(node, alias)
                self.imports.append((name, node.lineno))
                scope.bind(alias.asname or alias.name, Imported(name, scope.path), after=node)


def names_bound_by(statement: _ast.stmt) -> set[str]:
    """The module's names that a top-level statement gives a value to."""
    outline = Outline("", _ast.Module([statement], []))
    return set(outline.module.bindings)


def _visit_assignment(node: _ast.Assign | _ast.AnnAssign | _ast.NamedExpr, scope: Scope) -> Visits:
    if node.value is None:
        # An annotation alone, as in `x: int`.
        return []
    visits: Visits = [(node.value, scope)]
    targets = node.targets if isinstance(node, _ast.Assign) else [node.target]
    assignments = [(target, node.value) for target in targets]
    for target, value in assignments:
        if isinstance(target, _SEQUENCES) and isinstance(value, _SEQUENCES) and len(target.elts) == len(value.elts):
            # `a, b = x, y` is two assignments, which this loop goes on to.
            assignments += zip(target.elts, value.elts, strict=True)
        elif isinstance(target, _ast.Name):
            # A `:=` in a comprehension binds outside it.
            scope.runs_in.bind(target.id, Assigned(value, scope), after=node)
        elif isinstance(target, _ast.Attribute) and (class_scope := _class_if_self(target.value, scope)):
            # A class and its instances are not told apart, so `self.a = x` binds in the class.
            class_scope.bind(target.attr, Assigned(value, scope))
        else:
            visits.append((target, scope))
    return visits


def _bind_parameters(function: FunctionNode, inner: Scope, outer: Scope) -> None:
    signature = function.args
    positional = signature.posonlyargs + signature.args
    # The positional defaults belong to the last parameters.
    defaults: dict[_ast.arg, _ast.expr | None] = {}
    defaults.update(zip(reversed(positional), reversed(signature.defaults), strict=False))
    defaults.update(zip(signature.kwonlyargs, signature.kw_defaults, strict=True))
    takes_self = outer.is_class and bool(positional) and not _is_static_method(function)

    for parameter in [*positional, *signature.kwonlyargs, signature.vararg, signature.kwarg]:
        if parameter is None:
            continue
        if takes_self and parameter is positional[0]:
            inner.bind(parameter.arg, SelfParameter(outer))
            continue
        # It is whatever a caller passes, or else its default.
        inner.bind(parameter.arg, Binding())
        default = defaults.get(parameter)
        if default is not None:
            inner.bind(parameter.arg, Assigned(default, outer))


def _is_static_method(function: FunctionNode) -> bool:
    if isinstance(function, _ast.Lambda):
        return False
    return any(isinstance(node, _ast.Name) and node.id == "staticmethod" for node in function.decorator_list)


def _class_if_self(expression: _ast.expr, scope: Scope) -> Scope | None:
    """The class, if `scope` is a method and the expression is its first parameter."""
    if isinstance(expression, _ast.Name):
        for binding in scope.bindings.get(expression.id, []):
            if isinstance(binding, SelfParameter):
                return binding.class_scope
    return None


def _home_of_nonlocal(name: str, scope: Scope) -> Scope:
    """The enclosing function that a `nonlocal` name belongs to."""
    outer = scope.parent
    while outer is not None and outer is not scope.module:
        if not outer.is_class and name in outer.bindings:
            return outer
        outer = outer.parent
    # It is bound further down the file than the walk has come, most likely by the nearest function.
    return scope.parent or scope


def _children(node: _ast.AST) -> Iterator[_ast.AST]:
    for field in node._fields:
        # `ctx` says only whether a name is read or set.
        if field == "ctx":
            continue
        value = getattr(node, field, None)
        if isinstance(value, _ast.AST):
            yield value
        elif isinstance(value, list):
            for child in value:
                if isinstance(child, _ast.AST):
                    yield child
