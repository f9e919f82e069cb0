"""The teacher's own code: its modules, and expressions over what they export."""

from __future__ import annotations

import builtins
import functools
import importlib
import marshal
import os
import sys
from collections.abc import Iterator
from types import CodeType, ModuleType
from typing import Any

from .failure import EXPRESSION_FILE
from .show import cut
from .spec import Item
from .values import from_plan, parts

# The host keeps a UTF-8 copy of each teacher's file that was saved otherwise here, under the file's whole path.
_RECODED = os.environ.pop("SEALMARK_RECODED", None)
_MAX_PATH_CHARS = 4096
# What an expression can name without an import, besides the standard and allowed modules themselves.
_AT_HAND = {
    "Decimal": "decimal",
    "Fraction": "fractions",
    **dict.fromkeys(("date", "timedelta", "timezone"), "datetime"),
    **dict.fromkeys(("Counter", "OrderedDict", "defaultdict", "deque"), "collections"),
    **dict.fromkeys(("inf", "nan"), "math"),
}
_SHORT_NAMES = {"np": "numpy", "pd": "pandas"}


class Bundle:
    """One item's vars and teacher modules."""

    def __init__(self, folder: str, item: Item) -> None:
        self.folder = folder
        self.item = item
        self.variables: dict[str, Any] = from_plan(item["vars"]) if "vars" in item else {}
        self.shared: dict[str, ModuleType] = {}
        self.exports: dict[str, Any] = {}
        self._loaded_paths: set[str] = set()
        self._seen: set[str] = set()

    def load(self, path: str) -> ModuleType:
        """Imports one of `shared` or `imports`, with the bundle as the working folder."""
        file = os.path.normpath(os.path.join(self.folder, path))
        name = module_name(path)
        sys.path += [folder for folder in (os.path.dirname(file), self.folder) if folder not in sys.path]
        module = sys.modules.get(name)
        if module is None or getattr(module, "__file__", None) != file:
            # A teacher's module may be a namesake of a library, which must stay what it is.
            if module is not None or name in sys.stdlib_module_names:
                name = f"teacher_{name}"
            module = sys.modules[name] = ModuleType(name)
            module.__file__ = file
            os.chdir(self.folder)
            exec(compile_file(file, file), vars(module))
        if path in self.item.get("shared", ()):
            self.shared[module_name(path)] = module
        self.exports.setdefault(module_name(path), module)
        self.exports.update((key, value) for key, value in vars(module).items() if not key.startswith("__"))
        self._loaded_paths.add(path)
        return module

    def is_fully_loaded(self) -> bool:
        return self._loaded_paths.issuperset(self.module_paths())

    def first_time(self, name_or_code: str) -> bool:
        """True once for each export or expression, so that what many cases share is examined once."""
        is_new = name_or_code not in self._seen
        self._seen.add(name_or_code)
        return is_new

    def module_paths(self) -> list[str]:
        return [*self.item.get("shared", ()), *self.item.get("imports", ())]

    def compile(self, path: str) -> CodeType:
        return compile_file(os.path.join(self.folder, path), path)

    def prelude(self) -> bytes | None:
        if "prelude" not in self.item:
            return None
        return marshal.dumps(compile_file(os.path.join(self.folder, self.item["prelude"]), "<prelude>"))

    def has(self, name: str) -> bool:
        return name in self.variables or name in self.exports

    def __getitem__(self, name: str) -> Any:
        return self.variables[name] if name in self.variables else self.exports[name]

    def leaks(self, value: object) -> Iterator[str]:
        """What is wrong with each path into the bundle inside a value that is meant for student code."""
        for part in parts(value):
            text = os.fsdecode(part) if isinstance(part, str | bytes | os.PathLike) else ""
            if text.startswith("/") and len(text) < _MAX_PATH_CHARS and "\0" not in text:
                if (os.path.realpath(text) + "/").startswith(self.folder + "/"):
                    fix = "list the file in `data_files` and pass its relative name"
                    yield f"holds {text}, a path into the bundle, which student code cannot read: {fix}"

    def evaluate(self, text: str, given: dict[str, Any]) -> Any:
        code = expression(text)
        namespace = self.exports | self.variables | given
        for name in names_in(code) - namespace.keys():
            if found := self.at_hand(name):
                module = importlib.import_module(found)
                namespace[name] = getattr(module, name) if name in _AT_HAND else module
        return eval(code, namespace)

    def at_hand(self, name: str) -> str | None:
        """The module to import so that an expression can use `name`."""
        module = _AT_HAND.get(name) or _SHORT_NAMES.get(name, name)
        allowed = [entry.partition(".")[0] for entry in self.item.get("allowed_imports", ())]
        importable = module in sys.stdlib_module_names or module in allowed
        return module if importable and not hasattr(builtins, name) else None


def module_name(path: str) -> str:
    return os.path.splitext(os.path.basename(path))[0]


def compile_file(file: str, shown_as: str) -> CodeType:
    return compile(read_source(file), shown_as, "exec", dont_inherit=True)


def read_source(file: str) -> bytes:
    """A teacher's file, in an encoding that Python reads."""
    if _RECODED and os.path.exists(copy := _RECODED + os.path.realpath(file)):
        file = copy
    with open(file, "rb") as source:
        return source.read()


@functools.lru_cache(maxsize=1024)
def expression(text: str) -> CodeType:
    return compile(text.strip(), EXPRESSION_FILE, "eval", dont_inherit=True)


@functools.lru_cache(maxsize=1024)
def names_in(code: CodeType) -> frozenset[str]:
    """The global names that compiled code reads."""
    if not code.co_names and not any(isinstance(constant, CodeType) for constant in code.co_consts):
        return frozenset()
    import dis  # Most bundles have no expression that needs it.

    names = {step.argval for step in dis.get_instructions(code) if step.opname in ("LOAD_NAME", "LOAD_GLOBAL")}
    return frozenset(names.union(*(names_in(inner) for inner in code.co_consts if isinstance(inner, CodeType))))


def describe(error: BaseException) -> str:
    try:
        text = str(error)
    except Exception:
        text = ""
    return cut(f"{type(error).__name__}: {text}" if text else type(error).__name__, 1000)


def line_of_error(error: BaseException, path_ending: str) -> int | None:
    """The last line of this file that the error came through, or else a syntax error's own."""
    line = getattr(error, "lineno", None)
    entry = error.__traceback__
    while entry:
        if entry.tb_frame.f_code.co_filename.endswith(path_ending):
            line = entry.tb_lineno
        entry = entry.tb_next
    return line if type(line) is int and line > 0 else None
