"""Finds the mistakes in an item that only Python can find, before any student runs."""

from __future__ import annotations

import ast
import builtins
import difflib
import importlib
import os
import re
import sys
from collections.abc import Iterable
from typing import Any

from .. import wire
from .bundle import Bundle, describe, expression, module_name, names_in, timed
from .checkers import ALWAYS_GIVEN, signature
from .host import Json
from .show import cut
from .values import from_plan, size
from .verdict import Failure

_IMPORT_SECONDS = 30


def vet(job: Json) -> Json:
    """The item's mistakes, the sizes that the planner cannot know, and whether each unit runs teacher code."""
    vetting = _Vetting(job["bundle"], job["item"])
    vetting.check_modules()
    vetting.check_paths("[vars]", vetting.bundle.variables)
    teacher_code = [vetting.check_unit(unit) for unit in job["units"]]
    return {"mistakes": list(vetting.mistakes.values()), "sizes": vetting.sizes, "teacher_code": teacher_code}


class _Vetting:
    def __init__(self, folder: str, item: Json) -> None:
        self.item = item
        self.bundle = Bundle(folder, item)
        self.mistakes: dict[tuple[str, int | None, str], Json] = {}
        self.sizes: dict[str, int] = {}
        self._line: int | None = None
        self._ids: set[str] = set()
        self._exports_known = True

    def mistake(self, message: str, file: str | None = None, line: int | None = None) -> None:
        file, line = (file, line) if file else (self.item["spec"], self._line)
        self.mistakes[file or "", line, message] = {"file": file, "line": line, "message": cut(message, 1000)}

    def _unknown(self, what: str, name: str, fix: str, known: Iterable[str] = ()) -> None:
        # A module that did not import may well define it.
        if self._exports_known:
            close = difflib.get_close_matches(name, [*self.bundle.variables, *self.bundle.exports, *known], 1)
            self.mistake(f"{what}: " + (f"did you mean `{close[0]}`?" if close else fix))

    def _attempt(self, path: str, step: Any, *arguments: object) -> bool:
        """Runs a step that compiles or imports a teacher's file, and reports how it fails."""
        try:
            with timed("test", "the import", _IMPORT_SECONDS):
                step(*arguments)
        except BaseException as error:
            line, entry = getattr(error, "lineno", None), error.__traceback__
            while entry:
                if entry.tb_frame.f_code.co_filename.endswith(os.path.basename(path)):
                    line = entry.tb_lineno
                entry = entry.tb_next
            self.mistake(f"this file does not import: {describe(error)}", path, line if type(line) is int else None)
            return False
        return True

    def check_modules(self) -> None:
        for name in self.item.get("allowed_imports", ()):
            try:
                importlib.import_module(name)
            except BaseException as error:
                fix = f"install it for {sys.executable}, or choose another interpreter with --python"
                self.mistake(f"`allowed_imports` names `{name}`, which is not installed ({describe(error)}): {fix}")
        for path in self.item.get("shared", ()):
            if module_name(path) in sys.stdlib_module_names:
                self.mistake(f"the shared module {path} has the name of a standard module: rename it")
        for path in self.bundle.module_paths():
            self._exports_known &= self._attempt(path, self.bundle.load, path)
        for name, module in self.bundle.shared.items():
            self._check_shared(name, vars(module))
        if "prelude" in self.item:
            self._attempt(self.item["prelude"], self.bundle.prelude)

    def _check_shared(self, name: str, namespace: dict[str, Any]) -> None:
        """The student side gets the shared modules and nothing else of the bundle."""
        for value in namespace.values():
            home = value if isinstance(value, type(sys)) else sys.modules.get(getattr(value, "__module__", None) or "")
            file = getattr(home, "__file__", None) or ""
            in_bundle = file.startswith(self.bundle.folder + "/") and not file.startswith(sys.prefix + "/lib")
            if in_bundle and home not in self.bundle.shared.values():
                self.mistake(f"the shared module {name} imports {module_name(file)}: list that in `shared` too")

    def check_paths(self, where: str, value: object) -> None:
        for problem in self.bundle.leaks(value):
            self.mistake(f"{where} {problem}")

    def check_unit(self, unit: Json) -> bool:
        teacher_code = bool(self.bundle.module_paths()) or "suite" in self.item
        self._ids = set()
        for call in unit.get("setup", ()):
            self._check_call(call)
        for case in unit["cases"]:
            if "call" in case:
                self._check_call(case["call"], case.get("expect", {}).get("args", ()))
                teacher_code |= self._check_expectations(case.get("expect", {}))
        return teacher_code and unit.get("kind") not in ("rules", "lint")

    def _knows(self, name: str) -> bool:
        return name in self._ids or self.bundle.has(name)

    def _check_call(self, call: Json, expected_arguments: Json = ()) -> None:
        self._line, target = call.get("line"), call["target"]
        for_student = target["kind"] != "teacher"

        def check_name(tag: str, name: str) -> None:
            if tag == "$ref" and not self._knows(name):
                fix = f'define it in [vars] or a teacher module, or write "$${name}" for the text'
                self._unknown(f"`${name}` names nothing", name, fix, self._ids)
            elif tag == "$ref" and name not in self._ids and name not in self.bundle.variables and for_student:
                self._check_export(name)

        arguments = from_plan([call.get("args", []), call.get("kwargs", {})], check_name)
        from_plan(expected_arguments, check_name)
        if for_student:
            self.check_paths("an argument", arguments)
            self.check_paths("`stdin`", call.get("stdin", "").splitlines())
        elif not callable(self.bundle.exports.get(target["name"])):
            self._unknown(f"no teacher module has a function `{target['name']}`", target["name"], "add it to `imports`")
        if target["kind"] == "expression" and self._compiles("call", target["code"]):
            self.check_paths("the call", expression(target["code"]).co_consts)
        if "id" in call:
            self._ids.add(call["id"])

    def _check_export(self, name: str) -> None:
        if name not in self.sizes:
            value = self.bundle[name]
            self.sizes[name] = min(abs(value), sys.maxsize) if type(value) is int else size(value)
            self.check_paths(f"`${name}`", value)
            try:
                crossed = wire.decode(wire.encode(value, self.bundle.shared), self.bundle.shared)
                if callable(value) and isinstance(crossed, wire.Snapshot):
                    self.mistake(f"`${name}` is code, which cannot cross: put it in a `shared` module and use `call`")
            except (wire.Unserialisable, wire.Malformed) as error:
                self.mistake(f"`${name}` cannot be handed to the student's code: {error}")

    def _compiles(self, key: str, code: str) -> bool:
        try:
            expression(code)
        except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
            self.mistake(f"`{key}` is not a Python expression: {getattr(error, 'msg', describe(error))}")
            return False
        return True

    def _check_expression(self, key: str, code: str, given: Iterable[str]) -> bool:
        """Whether it compiles, and names only what it will be given."""
        if not self._compiles(key, code):
            return False
        unknown = [
            name
            for name in sorted(names_in(expression(code)) - set(given))
            if not (self._knows(name) or hasattr(builtins, name) or self.bundle.at_hand(name) or f"{name} :=" in code)
        ]
        for name in unknown:
            self._unknown(f"`{key}` uses `{name}`, which is not defined", name, "define it in a teacher module", given)
        return not unknown

    def _check_expectations(self, expect: Json) -> bool:
        """Says whether judging them runs teacher code."""
        given = expect.get("parameters", [])
        teacher_code = "expr" in expect and self._check_expected_value(expect["expr"], [*given, "args"])
        check = expect.get("check", {})
        if check.get("kind") == "regex":
            try:
                re.compile(check["pattern"])
            except (re.error, RecursionError, OverflowError) as error:
                self.mistake(f"`regex` is not a Python regular expression: {error}")
        elif check.get("kind") == "expr":
            self._check_expression("expr", check["code"], [*given, "args", *ALWAYS_GIVEN])
        elif check.get("kind") == "function":
            self._check_function(check["name"], given)
        elif check.get("kind") == "python":
            self._attempt(check["path"], self.bundle.compile, check["path"])
        return teacher_code or check.get("kind") in ("expr", "function")

    def _check_expected_value(self, code: str, given: list[str]) -> bool:
        if not self._check_expression("expect_expr", code, given):
            return True
        try:
            self.sizes[code] = size(ast.literal_eval(code.strip()))
            return False
        except (ValueError, TypeError):
            pass
        if code not in self.sizes and not names_in(expression(code)) & {*given, *self._ids}:
            try:
                with timed("test", "it"):
                    self.sizes[code] = size(self.bundle.evaluate(code, {}))
            except (Exception, SystemExit, Failure) as error:
                self.mistake(f"`expect_expr` cannot be evaluated: {describe(error)}")
        return True

    def _check_function(self, name: str, given: list[str]) -> None:
        function = self.bundle.exports.get(name)
        if not callable(function):
            return self._unknown(f"no teacher module has a checker `{name}`", name, "add its module to `imports`")
        try:
            _, by_name = signature(function, lambda other: other in given or self._knows(other))
        except (TypeError, ValueError):
            return self.mistake(f"the checker `{name}` has no signature to read: wrap it in a Python function")
        for parameter in by_name:
            filled = parameter.name in (*given, *ALWAYS_GIVEN) or self._knows(parameter.name)
            if not filled and parameter.default is parameter.empty:
                what = f"nothing fills the parameter `{parameter.name}` of the checker `{name}`"
                self._unknown(what, parameter.name, "name it after a var, an id, `stdout` or `source`", self._ids)
        return None
