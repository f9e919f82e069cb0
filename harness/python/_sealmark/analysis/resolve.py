"""Works out what an expression may refer to, through imports and plain aliases.

After `from heapq import heappush as push`, the name `push` refers to "heapq.heappush". A name may be bound more than
once, so the answer is a set of *referents*, which is empty where nothing is known. A referent is one of:

- a `Scope`: the student's own function, module or class, or an instance of that class;
- the dotted name of something that is not the student's, such as "sorted" or "heapq.heappush";
- ".name", for an attribute of a value that may be anyone's;
- `BUILTIN_VALUE`, for a value such as a list or a number, and "[].name" for an attribute of one.
"""

from __future__ import annotations

import _ast

from .scopes import COMPREHENSIONS, Assigned, Binding, Definition, Imported, Outline, Scope, SelfParameter

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .student_files import StudentFiles

    Referent = Scope | str

BUILTIN_VALUE = "[]"
_LITERALS = (_ast.Constant, _ast.List, _ast.Tuple, _ast.Set, _ast.Dict, _ast.JoinedStr, *COMPREHENSIONS)
_RETURN_BUILTIN_VALUES = {"list", "dict", "set", "tuple", "str", "sorted", "collections.deque"}
_IMPORT_FUNCTIONS = {"__import__", "importlib.import_module"}
# Longer chains of aliases and attributes are not followed, so that they cannot exhaust the stack.
_MAX_DEPTH = 40


class Resolver:
    """Answers for the files outlined so far. It remembers its answers, so a further file calls for a new one."""

    def __init__(self, outlines: dict[str, Outline], files: StudentFiles) -> None:
        self._outlines = outlines
        self._files = files
        self._depth = 0
        # Each answer is entered as empty before it is worked out. So an alias that leads back to itself adds nothing.
        self._by_expression: dict[_ast.expr, set[Referent]] = {}
        self._by_bindings_id: dict[int, set[Referent]] = {}
        self._by_star_import: dict[tuple[Scope, str], set[Referent]] = {}

    def resolve(self, expression: _ast.expr, scope: Scope) -> set[Referent]:
        if expression not in self._by_expression:
            if self._depth >= _MAX_DEPTH:
                return set()
            self._by_expression[expression] = set()
            self._depth += 1
            self._by_expression[expression] = self._resolve_expression(expression, scope)
            self._depth -= 1
        return self._by_expression[expression]

    def callees(self, call: _ast.Call, scope: Scope) -> set[Referent]:
        """What a call may run."""
        found = self.resolve(call.func, scope)
        if isinstance(call.func, _ast.Name) and found <= {BUILTIN_VALUE}:
            # A literal cannot be called. So despite a `sum = 0` at the top level, a working `sum(x)` is the built-in.
            name = call.func.id
            bindings = scope.module.bindings.get(name, [])
            if _home_of(name, scope) is scope.module and bindings and all(map(_assigns_literal, bindings)):
                return {name}
        return found

    def module_imported_by(self, call: _ast.Call, scope: Scope) -> str | None:
        """The name in a call of `__import__("name")` or `import_module("name")`."""
        if call.args and self.resolve(call.func, scope) & _IMPORT_FUNCTIONS:
            return _string_literal(call.args[0])
        return None

    def member(self, owner: Scope, name: str) -> set[Referent]:
        """An attribute of the student's own module or class, inherited ones included."""
        search_order = [owner]
        # Base classes are added to the list that this loop is reading.
        for scope in search_order:
            if name in scope.bindings:
                return self._resolve_bindings(scope.bindings[name])
            if scope.parent is None:
                submodule_stem = scope.path.removesuffix("__init__.py") + name
                return self._resolve_star_imported(scope, name) | self._module_at(submodule_stem)
            for base in scope.base_classes:
                for referent in self.resolve(base, scope.parent):
                    if isinstance(referent, Scope) and referent not in search_order:
                        search_order.append(referent)
        return {f".{name}"}

    def _resolve_expression(self, node: _ast.expr, scope: Scope) -> set[Referent]:
        if isinstance(node, _ast.Name):
            return self._resolve_name(node, scope)
        if isinstance(node, _ast.Attribute):
            return self._resolve_attribute(self.resolve(node.value, scope), node.attr)
        if isinstance(node, _ast.Call):
            return self._resolve_result(node, scope)
        if isinstance(node, _ast.Lambda):
            return {self._outlines[scope.path].scopes[node]}
        if isinstance(node, _ast.IfExp):
            return self.resolve(node.body, scope) | self.resolve(node.orelse, scope)
        if isinstance(node, _ast.BoolOp):
            return self._resolve_each(node.values, scope)
        if isinstance(node, _ast.NamedExpr):
            return self.resolve(node.value, scope)
        if isinstance(node, _ast.Constant) and node.value is None:
            # `None` holds the place of a value of any type.
            return set()
        if isinstance(node, _LITERALS):
            return {BUILTIN_VALUE}
        return set()

    def _resolve_each(self, expressions: list[_ast.expr], scope: Scope) -> set[Referent]:
        found: set[Referent] = set()
        for expression in expressions:
            found |= self.resolve(expression, scope)
        return found

    def _resolve_name(self, node: _ast.Name, scope: Scope) -> set[Referent]:
        bindings = _visible_bindings(node, scope)
        if bindings:
            return self._resolve_bindings(bindings)
        star_imported = self._resolve_star_imported(scope.module, node.id)
        if any(isinstance(referent, Scope) for referent in star_imported):
            return star_imported
        # What a library's `*` brings in is not known, so the name may still be a built-in.
        builtin_name = "builtins" if node.id == "__builtins__" else node.id
        return star_imported | {builtin_name}

    def _resolve_bindings(self, bindings: list[Binding]) -> set[Referent]:
        key = id(bindings)
        if key not in self._by_bindings_id:
            self._by_bindings_id[key] = set()
            found: set[Referent] = set()
            for binding in bindings:
                found |= self._resolve_binding(binding)
            self._by_bindings_id[key] = found
        return self._by_bindings_id[key]

    def _resolve_binding(self, binding: Binding) -> set[Referent]:
        if isinstance(binding, Assigned):
            return self.resolve(binding.expression, binding.scope)
        if isinstance(binding, Imported):
            return self._resolve_import(binding.name, binding.path)
        if isinstance(binding, Definition):
            return {binding.defined}
        if isinstance(binding, SelfParameter):
            return {binding.class_scope}
        return set()

    def _resolve_import(self, name: str, importer: str) -> set[Referent]:
        stem = self._files.stem_of(name, importer)
        if stem is None:
            return {name.removeprefix("builtins.")}
        module = self._module_scope(stem)
        if module is not None:
            return {module}
        # Then the last part is a name in a module, as in `from helper import f`.
        module_stem, _, member_name = stem.rpartition("/")
        module = self._module_scope(module_stem)
        return set() if module is None else self.member(module, member_name)

    def _module_scope(self, stem: str) -> Scope | None:
        """The student's module with this stem, if it has been outlined."""
        path = self._files.path_of(stem)
        if path is None or path not in self._outlines:
            return None
        return self._outlines[path].module

    def _module_at(self, stem: str) -> set[Referent]:
        module = self._module_scope(stem)
        return set() if module is None else {module}

    def _resolve_star_imported(self, module: Scope, name: str) -> set[Referent]:
        """What `name` is if it came from one of the module's `from ... import *` lines."""
        key = (module, name)
        if key not in self._by_star_import:
            self._by_star_import[key] = set()
            sources: set[Referent] = set()
            for source_name in self._outlines[module.path].star_imports:
                sources |= self._resolve_import(source_name, module.path)
            if sources:
                self._by_star_import[key] = self._resolve_attribute(sources, name)
        return self._by_star_import[key]

    def _resolve_attribute(self, owners: set[Referent], name: str) -> set[Referent]:
        # `f.__call__(x)` is `f(x)`.
        if name == "__call__":
            return owners
        if not owners:
            return {f".{name}"}
        found: set[Referent] = set()
        for owner in owners:
            if isinstance(owner, Scope):
                found |= self.member(owner, name)
            elif owner.startswith("."):
                found.add(f".{name}")
            else:
                found.add(f"{owner}.{name}".removeprefix("builtins."))
        return found

    def _resolve_result(self, call: _ast.Call, scope: Scope) -> set[Referent]:
        """What a call returns, for the few functions of which that is known."""
        functions = self.resolve(call.func, scope)
        module_name = self.module_imported_by(call, scope)
        if module_name:
            return self._resolve_import(module_name, scope.path)

        if "getattr" in functions and len(call.args) > 1:
            attribute_name = _string_literal(call.args[1])
            if attribute_name:
                return self._resolve_attribute(self.resolve(call.args[0], scope), attribute_name)

        if "super" in functions:
            around_method = scope.runs_in.parent
            if around_method is not None and around_method.is_class and around_method.parent is not None:
                bases = self._resolve_each(around_method.base_classes, around_method.parent)
                # With no base class it is `object`.
                return bases or {BUILTIN_VALUE}

        # Calling one of the student's classes gives an instance, for which the class stands.
        found: set[Referent] = {function for function in functions if isinstance(function, Scope) and function.is_class}
        if functions & _RETURN_BUILTIN_VALUES:
            found.add(BUILTIN_VALUE)
        return found


def _visible_bindings(node: _ast.Name, scope: Scope) -> list[Binding]:
    """The bindings that this use of a name may get its value from."""
    home = _home_of(node.id, scope)
    bindings = home.bindings.get(node.id, [])
    # Outside functions, a name is the outer one until its first assignment has run, as in `sum = sum(xs)`.
    if home is scope.runs_in and (home.is_class or home is scope.module):
        position = (node.lineno, node.col_offset)
        if all(binding.holds_from > position for binding in bindings):
            return scope.module.bindings.get(node.id, []) if home.is_class else []
    return bindings


def _home_of(name: str, scope: Scope) -> Scope:
    """The scope in which Python looks the name up."""
    candidate = scope
    while candidate.parent is not None:
        # A class's names cannot be seen from inside its methods.
        if candidate is scope or not candidate.is_class:
            if name in candidate.outer_names:
                return candidate.outer_names[name]
            if name in candidate.bindings:
                return candidate
        candidate = candidate.parent
    return candidate


def _assigns_literal(binding: Binding) -> bool:
    return isinstance(binding, Assigned) and isinstance(binding.expression, _LITERALS)


def _string_literal(node: _ast.expr) -> str | None:
    if isinstance(node, _ast.Constant) and isinstance(node.value, str):
        return node.value
    return None
