"""Works out what an expression may stand for, through imports and plain aliases.

A meaning is one of:
- a `Scope`: the student's own function, module, class or an instance of that class;
- a dotted name of something that is not the student's, such as `sorted` or `heapq.heappush`;
- `.name`, for an attribute of a value that may be anyone's, or `[].name` where the value is a built-in one;
- `DATA`, for a built-in value.
"""

from __future__ import annotations

import _ast

from .scopes import COMPREHENSIONS, Binding, Outline, Scope

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .modules import Modules

    Meaning = Scope | str

DATA = "[]"
_LITERALS = (_ast.Constant, _ast.List, _ast.Tuple, _ast.Set, _ast.Dict, _ast.JoinedStr, *COMPREHENSIONS)
_CONTAINERS = {"list", "dict", "set", "tuple", "str", "sorted", "collections.deque"}
_IMPORTERS = {"__import__", "importlib.import_module"}
#: Longer chains of aliases and attributes are not followed.
_MAX_DEPTH = 40


class Meanings:
    """Answers for the files read so far."""

    def __init__(self, outlines: dict[str, Outline], modules: Modules) -> None:
        self._outlines = outlines
        self._modules = modules
        self._known: dict[Any, set[Meaning]] = {}
        self._depth = 0

    def of(self, node: Any, scope: Scope) -> set[Meaning]:
        if node not in self._known and self._depth < _MAX_DEPTH:
            # An alias that leads back to itself adds nothing.
            self._known[node] = set()
            self._depth += 1
            self._known[node] = self._evaluate(node, scope)
            self._depth -= 1
        return self._known.get(node, set())

    def called(self, call: _ast.Call, scope: Scope) -> set[Meaning]:
        """What a call may run. `sum = 0` at the top level does not make a working `sum(...)` the student's own."""
        found = self.of(call.func, scope)
        if isinstance(call.func, _ast.Name) and found <= {DATA}:
            bindings = scope.module.bindings.get(call.func.id, [])
            if _holder(call.func.id, scope) is scope.module and bindings and all(map(_is_literal, bindings)):
                return {call.func.id}
        return found

    def imported_by(self, call: _ast.Call, scope: Scope) -> str | None:
        """The module that `__import__("name")` or `import_module("name")` loads."""
        return _text(call.args[0]) if call.args and self.of(call.func, scope) & _IMPORTERS else None

    def member(self, owner: Scope, name: str) -> set[Meaning]:
        """An attribute of the student's own module or class, inherited ones included."""
        owners = [owner]
        for scope in owners:
            if name in scope.bindings:
                return self._bound(scope.bindings[name])
            if scope.parent is None:
                return self._starred(scope, name) | self._submodule(scope, name)
            for base in scope.node.bases if scope.is_class else ():
                found = self.of(base, scope.parent)
                owners += [other for other in found if isinstance(other, Scope) and other not in owners]
        return {f".{name}"}

    def _evaluate(self, node: Any, scope: Scope) -> set[Meaning]:
        if isinstance(node, _ast.Name):
            return self._name(node, scope)
        if isinstance(node, _ast.Attribute):
            return self._attribute(self.of(node.value, scope), node.attr)
        if isinstance(node, _ast.Call):
            return self._result(node, scope)
        if isinstance(node, _ast.Lambda):
            return {self._outlines[scope.path].scopes[node]}
        if isinstance(node, _ast.IfExp):
            return self.of(node.body, scope) | self.of(node.orelse, scope)
        if isinstance(node, _ast.BoolOp):
            return {meaning for value in node.values for meaning in self.of(value, scope)}
        if isinstance(node, _ast.NamedExpr):
            return self.of(node.value, scope)
        # `None` holds the place of a value of any type.
        return {DATA} if isinstance(node, _LITERALS) and getattr(node, "value", 0) is not None else set()

    def _name(self, node: _ast.Name, scope: Scope) -> set[Meaning]:
        holder = _holder(node.id, scope)
        bindings = holder.bindings.get(node.id, [])
        if holder is scope.owner and (holder.is_class or holder is scope.module):
            # Outside functions, a name is the outer one until its first assignment has run, as in `sum = sum(xs)`.
            if all(binding.end > (node.lineno, node.col_offset) for binding in bindings):
                bindings = scope.module.bindings.get(node.id, []) if holder.is_class else []
        if bindings:
            return self._bound(bindings)
        starred = self._starred(scope.module, node.id)
        own = any(isinstance(meaning, Scope) for meaning in starred)
        return starred if own else starred | {"builtins" if node.id == "__builtins__" else node.id}

    def _bound(self, bindings: list[Binding]) -> set[Meaning]:
        key = id(bindings)
        if key not in self._known:
            self._known[key] = set()
            self._known[key] = {meaning for binding in bindings for meaning in self._binding(binding)}
        return self._known[key]

    def _binding(self, binding: Binding) -> set[Meaning]:
        if binding.kind == "alias":
            return self.of(binding.value, binding.scope)
        if binding.kind == "import":
            return self._imported(binding.value, binding.scope)
        return set() if binding.kind == "other" else {binding.value}

    def _imported(self, name: str, scope: Scope) -> set[Meaning]:
        stem = self._modules.stem(name, scope.path)
        if stem is None:
            return {name.removeprefix("builtins.")}
        package, _, last = stem.rpartition("/")
        return self._module(stem) or {meaning for own in self._scopes(package) for meaning in self.member(own, last)}

    def _scopes(self, stem: str) -> list[Scope]:
        outline = self._outlines.get(self._modules.file(stem) or "")
        return [outline.module] if outline else []

    def _module(self, stem: str) -> set[Meaning]:
        return {*self._scopes(stem)}

    def _submodule(self, package: Scope, name: str) -> set[Meaning]:
        return self._module(package.path.removesuffix("__init__.py") + name)

    def _starred(self, module: Scope, name: str) -> set[Meaning]:
        key = (module, name)
        if key not in self._known:
            self._known[key] = set()
            owners = {owner for star in self._outlines[module.path].stars for owner in self._imported(star, module)}
            self._known[key] = self._attribute(owners, name) if owners else set()
        return self._known[key]

    def _attribute(self, owners: set[Meaning], name: str) -> set[Meaning]:
        if name == "__call__":
            return owners
        found: set[Meaning] = set() if owners else {f".{name}"}
        for owner in owners:
            if isinstance(owner, Scope):
                found |= self.member(owner, name)
            else:
                found.add(f".{name}" if owner.startswith(".") else f"{owner}.{name}".removeprefix("builtins."))
        return found

    def _result(self, call: _ast.Call, scope: Scope) -> set[Meaning]:
        called = self.of(call.func, scope)
        if module := self.imported_by(call, scope):
            return self._imported(module, scope)
        if "getattr" in called and len(call.args) > 1 and (name := _text(call.args[1])):
            return self._attribute(self.of(call.args[0], scope), name)
        if "super" in called and (owner := scope.owner.parent) and owner.is_class and owner.parent:
            return {meaning for base in owner.node.bases for meaning in self.of(base, owner.parent)} or {DATA}
        instances: set[Meaning] = {meaning for meaning in called if isinstance(meaning, Scope) and meaning.is_class}
        return instances | {DATA} if called & _CONTAINERS else instances


def _holder(name: str, scope: Scope) -> Scope:
    """The scope in which Python looks the name up."""
    holder = scope
    while holder.parent:
        if holder is scope or not holder.is_class:
            if name in holder.declared:
                return holder.declared[name]
            if name in holder.bindings:
                break
        holder = holder.parent
    return holder


def _is_literal(binding: Binding) -> bool:
    return binding.kind == "alias" and isinstance(binding.value, _LITERALS)


def _text(node: Any) -> str | None:
    return node.value if isinstance(node, _ast.Constant) and isinstance(node.value, str) else None
