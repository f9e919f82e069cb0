"""Finds the mistakes in an item that only Python can find, before any student runs.

The host asks one question at a time. `harness/src/prepare/questions.rs` describes them.
"""

from __future__ import annotations

import ast
import builtins
import importlib
import os
import re
import sys
from collections.abc import Callable, Iterable
from types import ModuleType
from typing import TypedDict

from .. import wire
from .bundle import describe, expression, line_of_error, module_name, names_in
from .checkers import ALWAYS_GIVEN, signature
from .scenario import Scenario
from .show import cut
from .values import size


class Question(TypedDict):
    topic: dict[str, str]
    """Its `kind` names a method of `_Examiner`, and the rest are that method's arguments."""
    ids: list[str]
    parameters: list[str]


class Problem(TypedDict):
    message: str
    file: str | None
    line: int | None


class Reply(TypedDict):
    problems: list[Problem]
    size: int | None
    is_literal: bool


def answer(scenario: Scenario, question: Question) -> Reply:
    examiner = _Examiner(scenario, question)
    arguments = dict(question["topic"])
    getattr(examiner, arguments.pop("kind"))(**arguments)
    return examiner.reply


class _Examiner:
    """Each public method answers one kind of question, by filling in `reply`."""

    def __init__(self, scenario: Scenario, question: Question) -> None:
        self._host = scenario.host
        self._item = scenario.item
        self._bundle = scenario.bundle
        self._ids = question["ids"]
        self._parameters = question["parameters"]
        self.reply: Reply = {"problems": [], "size": None, "is_literal": False}

    # The teacher's files.

    def library(self, name: str) -> None:
        with self._host.timing("teacher_bundle", f"importing `{name}`"):
            try:
                importlib.import_module(name)
            except BaseException as error:
                fix = f"install it for {sys.executable}, or choose another interpreter with --python"
                self._report(f"`allowed_imports` names `{name}`, which is not installed ({describe(error)}): {fix}")

    def module(self, path: str) -> None:
        if path in self._item.get("shared", ()) and module_name(path) in sys.stdlib_module_names:
            self._report(f"the shared module {path} has the name of a standard module: rename it")
        self._attempt(path, self._bundle.load)

    def file(self, path: str) -> None:
        self._attempt(path, self._bundle.compile)

    def _attempt(self, path: str, compile_or_import: Callable[[str], object]) -> None:
        with self._host.timing("teacher_bundle", "this file does not import: the import"):
            try:
                compile_or_import(path)
            except BaseException as error:
                line = line_of_error(error, os.path.basename(path))
                self._report(f"this file does not import: {describe(error)}", path, line)

    def shared_imports(self) -> None:
        """The student side gets the shared modules and nothing else of the bundle."""
        shared = self._bundle.shared
        for name, module in shared.items():
            for value in vars(module).values():
                home = _home_of(value)
                file = getattr(home, "__file__", None) or ""
                is_in_bundle = file.startswith(self._bundle.folder + "/") and not file.startswith(sys.prefix + "/lib")
                if is_in_bundle and home not in shared.values():
                    self._report(f"the shared module {name} imports {module_name(file)}: list that in `shared` too")

    # Calls.

    def path(self, holder: str, text: str) -> None:
        self._check_paths(holder, text)

    def name(self, name: str, for_student: bool) -> None:
        if not self._knows(name):
            fix = f'define it in [vars] or a teacher module, or write "$${name}" for the text'
            self._report_unknown(f"`${name}` names nothing", name, fix, self._ids)
        elif for_student and name not in self._ids and name not in self._bundle.variables:
            self._check_export(name)

    def _check_export(self, name: str) -> None:
        if not self._bundle.first_time(f"${name}"):
            return
        value = self._bundle[name]
        self.reply["size"] = min(abs(value), sys.maxsize) if type(value) is int else size(value)
        self._check_paths(f"`${name}`", value)
        try:
            crossed = wire.decode(wire.encode(value, self._bundle.shared), self._bundle.shared)
        except (wire.Unserialisable, wire.Malformed) as error:
            self._report(f"`${name}` cannot be handed to the student's code: {error}")
            return
        if callable(value) and isinstance(crossed, wire.Snapshot):
            self._report(f"`${name}` is code, which cannot cross: put it in a `shared` module and use `call`")

    def teacher_function(self, name: str) -> None:
        if not callable(self._bundle.exports.get(name)):
            self._report_unknown(f"no teacher module has a function `{name}`", name, "add it to `imports`")

    def call(self, code: str) -> None:
        if self._compiles("call", code):
            self._check_paths("the call", expression(code).co_consts)

    # Expectations.

    def expected_value(self, code: str) -> None:
        given = [*self._parameters, "args"]
        if not self._check_expression("expect_expr", code, given):
            return
        try:
            self.reply["size"] = size(ast.literal_eval(code.strip()))
            self.reply["is_literal"] = True
            return
        except (ValueError, TypeError):
            pass
        needs_a_run = not names_in(expression(code)).isdisjoint([*given, *self._ids])
        if needs_a_run or not self._bundle.first_time(code):
            return
        with self._host.timing("teacher_bundle", "`expect_expr` cannot be evaluated: it"):
            try:
                self.reply["size"] = size(self._bundle.evaluate(code, {}))
            except (Exception, SystemExit) as error:
                self._report(f"`expect_expr` cannot be evaluated: {describe(error)}")

    def pattern(self, pattern: str) -> None:
        try:
            re.compile(pattern)
        except (re.error, RecursionError, OverflowError) as error:
            self._report(f"`regex` is not a Python regular expression: {error}")

    def check_expression(self, code: str) -> None:
        self._check_expression("expr", code, [*self._parameters, "args", *ALWAYS_GIVEN])

    def check_function(self, name: str) -> None:
        function = self._bundle.exports.get(name)
        if not callable(function):
            self._report_unknown(f"no teacher module has a checker `{name}`", name, "add its module to `imports`")
            return
        try:
            by_name = signature(function, lambda other: other in self._parameters or self._knows(other)).by_name
        except (TypeError, ValueError):
            self._report(f"the checker `{name}` has no signature to read: wrap it in a Python function")
            return
        for parameter in by_name:
            is_filled = parameter.name in (*self._parameters, *ALWAYS_GIVEN) or self._knows(parameter.name)
            if not is_filled and parameter.default is parameter.empty:
                what = f"nothing fills the parameter `{parameter.name}` of the checker `{name}`"
                fix = "name it after a var, an id, `stdout` or `source`"
                self._report_unknown(what, parameter.name, fix, self._ids)

    # What the questions share.

    def _knows(self, name: str) -> bool:
        return name in self._ids or self._bundle.has(name)

    def _check_paths(self, holder: str, value: object) -> None:
        for problem in self._bundle.leaks(value):
            self._report(f"{holder} {problem}")

    def _compiles(self, key: str, code: str) -> bool:
        try:
            expression(code)
        except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
            self._report(f"`{key}` is not a Python expression: {getattr(error, 'msg', describe(error))}")
            return False
        return True

    def _check_expression(self, key: str, code: str, given: list[str]) -> bool:
        """Whether it compiles, and names only what it will be given."""
        if not self._compiles(key, code):
            return False
        is_sound = True
        for name in sorted(names_in(expression(code)).difference(given)):
            is_at_hand = hasattr(builtins, name) or self._bundle.at_hand(name)
            if not (self._knows(name) or is_at_hand or f"{name} :=" in code):
                what = f"`{key}` uses `{name}`, which is not defined"
                self._report_unknown(what, name, "define it in a teacher module", given)
                is_sound = False
        return is_sound

    def _report(self, message: str, file: str | None = None, line: int | None = None) -> None:
        self.reply["problems"].append({"message": cut(message, 1000), "file": file, "line": line})

    def _report_unknown(self, what: str, name: str, fix: str, known: Iterable[str] = ()) -> None:
        import difflib  # Only a bundle with a mistake needs it.

        # A module that did not import may well define it.
        if not self._bundle.is_fully_loaded():
            return
        close = difflib.get_close_matches(name, [*self._bundle.variables, *self._bundle.exports, *known], 1)
        self._report(f"{what}: did you mean `{close[0]}`?" if close else f"{what}: {fix}")


def _home_of(value: object) -> ModuleType | None:
    if isinstance(value, ModuleType):
        return value
    return sys.modules.get(getattr(value, "__module__", None) or "")
