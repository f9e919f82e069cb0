"""Reads one of the teacher's Python files, without running it."""

from __future__ import annotations

import ast
import functools
import linecache
import re
from importlib.util import decode_source
from types import CodeType

from ...analysis.scopes import names_bound_by
from ...judge.bundle import read_source
from ...wire.layout import BUILTINS
from .places import Places

__builtins__ = BUILTINS

TYPE_FUNCTION = "_sealmark_type_"
"""The built-in that each `type(x)` in the teacher's code is compiled to call, with `type` and `x`."""

# The functions whose first argument is a module's name.
_IMPORT_FUNCTIONS = ("import_module", "__import__", "run_module")
_WORD = re.compile(r"[^\W\d]\w*")


class TeacherSource:
    """What the text of one of the teacher's files shows."""

    def __init__(self, places: Places, relative: str, data: bytes | None = None) -> None:
        """`data` is given for code that is no file of its own."""
        self.relative = relative
        self.path = places.in_folder(relative)
        """Its `__file__`."""
        self.data = read_source(places.in_bundle(relative)) if data is None else data
        self.tree = ast.parse(self.data, self.path)
        self.imports: list[str] = []
        """Absolute names, in the order of the text."""
        self.optional_imports: set[str] = set()
        """Those that it can do without."""
        self.member_imports: list[str] = []
        """`a.b` for each `from a import b`, since `b` may be a module."""
        self.relative_imports: list[str] = []
        """What it imports from its own package."""
        self.identifiers: set[str] = set()
        """Every name that it uses, and every attribute, parameter and keyword."""
        self.bound_names: set[str] = set()
        """Every name that it assigns, defines or imports, anywhere."""
        self.set_attributes: set[str] = set()
        """Every attribute that it assigns, on whatever object."""
        self.changes_globals = False
        """It may bind any name, as with `globals().update(vars(lab))`."""
        self.strings: set[str] = set()
        self.decorators: set[str] = set()
        """The last part of each one's name."""
        self.test_names: list[str] = []
        """The names of its tests and their classes, in lower case."""
        for node in sorted(ast.walk(self.tree), key=lambda node: getattr(node, "lineno", 0)):
            self._note(node)
        self.words = self.identifiers.union(*map(_WORD.findall, self.strings))
        """The identifiers, and the words in its strings."""
        self.top_level_names = {name for statement in self.tree.body for name in _names_bound_by(statement)}
        # These are tests that pytest finds and unittest does not.
        self.has_plain_test_classes = any(map(_is_plain_test_class, self.tree.body))
        self.has_plain_tests = self.has_plain_test_classes or any(map(_is_test_function, self.tree.body))
        self.pytest_code: CodeType | None = None
        """Its code with pytest's assertions, once `pytest_runner` has compiled that."""
        self.text = decode_source(self.data)
        # With no time of change, this entry is never checked against the file, which does not lie at that path.
        linecache.cache[self.path] = (len(self.data), None, self.text.splitlines(keepends=True), self.path)

    @functools.cached_property
    def code(self) -> CodeType:
        return self.compile(ast.parse(self.data, self.path))

    @functools.cached_property
    def global_names(self) -> set[str]:
        """Those of `bound_names` that are not one function's own."""
        declared = (name for node in ast.walk(self.tree) if isinstance(node, ast.Global) for name in node.names)
        return set(declared).union(*map(names_bound_by, self.tree.body))

    def compile(self, tree: ast.Module) -> CodeType:
        """Compiles a tree that was parsed from this file, and may change it."""
        if "type" in self.identifiers:
            redirect_type_calls(tree)
        return compile(tree, self.path, "exec", dont_inherit=True)

    def _note(self, node: ast.AST) -> None:
        match node:
            case ast.Import():
                self.imports += [alias.name for alias in node.names]
            case ast.ImportFrom():
                self._note_import_from(node)
            case ast.alias():
                self.bound_names.add(node.asname or node.name.partition(".")[0])
            case ast.Try() if node.handlers:
                self._note_optional_imports(node)
            case ast.Call(args=[ast.Constant(value=str(argument)), *_]):
                self._note_call(last_name(node.func), argument)
            case ast.Constant(value=str(text)):
                self.strings.add(text)
            case ast.Subscript(value=ast.Call(func=ast.Name(id="globals")), ctx=ast.Store()):
                self.changes_globals = True
            case ast.Call(func=ast.Attribute(value=ast.Call(func=ast.Name(id="globals")), attr="update")):
                self.changes_globals = True
            case ast.Name():
                self.identifiers.add(node.id)
                if isinstance(node.ctx, ast.Store):
                    self.bound_names.add(node.id)
            case ast.Attribute():
                self.identifiers.add(node.attr)
                if isinstance(node.ctx, ast.Store):
                    self.set_attributes.add(node.attr)
            case ast.arg() | ast.keyword():
                self.identifiers.add(node.arg or "")
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                self.bound_names.add(node.name)
                self.decorators.update(map(last_name, node.decorator_list))
                if "test" in node.name.lower():
                    self.test_names.append(node.name.lower())

    def _note_import_from(self, node: ast.ImportFrom) -> None:
        names = [alias.name for alias in node.names]
        if node.level:
            self.relative_imports += [node.module] if node.module else names
        elif node.module:
            self.imports.append(node.module)
            self.member_imports += [f"{node.module}.{name}" for name in names if name != "*"]

    def _note_optional_imports(self, node: ast.Try) -> None:
        for statement in (*node.body, *(inner for handler in node.handlers for inner in handler.body)):
            if isinstance(statement, ast.Import):
                self.optional_imports.update(alias.name for alias in statement.names)
            elif isinstance(statement, ast.ImportFrom) and statement.module:
                self.optional_imports.add(statement.module)

    def _note_call(self, function: str, first_argument: str) -> None:
        """A call such as `importlib.import_module("lab")` is an import too."""
        if function in _IMPORT_FUNCTIONS and not first_argument.startswith("."):
            self.imports.append(first_argument)
        elif function == "importorskip":
            self.imports.append(first_argument)
            self.optional_imports.add(first_argument)
        elif function == "run_path" and not first_argument.startswith(("/", ".")):
            self.imports.append(first_argument.removesuffix(".py").replace("/", "."))


@functools.cache
def read(places: Places, relative: str) -> TeacherSource:
    return TeacherSource(places, relative)


def last_name(expression: ast.expr) -> str:
    """Such as `skip`, for `skip`, `mark.skip` and `mark.skip()`."""
    if isinstance(expression, ast.Call):
        return last_name(expression.func)
    return str(getattr(expression, "attr", None) or getattr(expression, "id", ""))


def redirect_type_calls(tree: ast.Module) -> None:
    """A proxy's real type is its proxy class, so `type(x) is GeneratorType` needs help."""
    for node in ast.walk(tree):
        match node:
            case ast.Call(func=ast.Name(id="type"), args=[argument], keywords=[]):
                if not isinstance(argument, ast.Starred):
                    node.args.insert(0, node.func)
                    node.func = ast.copy_location(ast.Name(TYPE_FUNCTION, ast.Load()), node.func)


def _is_test_function(statement: ast.stmt) -> bool:
    return isinstance(statement, (ast.FunctionDef, ast.AsyncFunctionDef)) and statement.name.startswith("test")


def _is_plain_test_class(statement: ast.stmt) -> bool:
    """Whether it is a class of tests that extends nothing, and so is no `TestCase`."""
    if not isinstance(statement, ast.ClassDef) or not statement.name.startswith("Test"):
        return False
    extends_nothing = all(last_name(base) == "object" for base in statement.bases)
    return extends_nothing and any(map(_is_test_function, statement.body))


def _names_bound_by(statement: ast.stmt) -> list[str]:
    if isinstance(statement, (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)):
        return [statement.name]
    return [target.id for target in getattr(statement, "targets", ()) if isinstance(target, ast.Name)]
