"""Decides, from the operands alone, when an operator of the student's may be asked.

A test judges by operators: `result == 42`, or `abs(result - 3.14) < 1e-6` on as many lines as it likes. An object that
is asked can say whatever passes. So where the other operand is the teacher's:

- A comparison is never asked. `comparing` makes it here, by the object's contents.
- Arithmetic is asked of an object that the test itself built, as in `Vector(1, 2) * 2`. That operator is the exercise.
- Of any other object, such as a function's result, it is asked too. But what comes of it must stay an object of the
  student's, and not become a plain number that could pass for a difference.
"""

from __future__ import annotations

import math
import operator
import sys
from collections.abc import Callable, Iterable, Set
from types import FrameType
from typing import Any

from ...rpc import names
from ...rpc.object_table import ObjectTable
from ...rpc.proxies import is_proxy, is_proxy_class, native_base_of
from ...rpc.special_methods import ARITHMETIC, COMPARISONS
from ...wire.layout import BUILTINS
from . import comparing

__builtins__ = BUILTINS

Ask = Callable[[str, tuple[Any, ...]], Any]
"""Calls the proxy's special method of this name on the student side."""

_DIFFERENCES = ("sub", "xor")
_PRODUCTS = ("mul", "matmul")
_TO_NUMBER = frozenset(
    f"__{name}__" for name in "abs neg pos round trunc floor ceil int float complex index bool".split()
)
_TO_MEMBERS = frozenset(("__len__", "__iter__"))
_NUMERIC_PACKAGES = ("numpy", "pandas", "decimal", "fractions", "datetime")
# Whatever these do with two values, they do in order to compare them.
_COMPARING_MODULES = ("_pytest.approx", "_pytest.python_api", "numpy.", "unittest.case")


class OperatorGuard:
    def __init__(self, table: ObjectTable, shared: Iterable[str], trusts_all: bool) -> None:
        self._numbers = table.numbers
        self._shared = shared
        self._trusts_all = trusts_all
        self.is_trusted = False
        """The running test may ask any operator."""
        self.needed_trust = False
        """It has had an answer that it would otherwise have been refused."""
        self.method_not_asked: str | None = None
        """The last of the student's methods that was kept out of it."""
        # These hold each proxy's number, which unlike its `id` is never used again.
        self._is_named_as_class: dict[int | None, bool] = {}
        self._built: set[int | None] = set()
        self._closed: dict[int | None, frozenset[str]] = {}
        """For an object that has seen one of the teacher's operands, the methods that must not give a plain value."""

    def begin_test(self, is_trusted: bool) -> None:
        self.is_trusted = is_trusted
        self.needed_trust = False
        self.method_not_asked = None

    def trusts(self) -> bool:
        return self._trusts_all or self.is_trusted

    def _number(self, proxy: object) -> int | None:
        return self._numbers.get(id(proxy))

    # Where an object came from.

    def note_attribute(self, name: str, value: object) -> None:
        """The student chooses what is a class. Only the test's own spelling shows that it means one."""
        if is_proxy_class(value):
            number = self._number(value)
            self._is_named_as_class[number] = name[:1].isupper() and self._is_named_as_class.get(number, True)
        elif self._built:
            self._built.discard(self._number(value))

    def note_result(self, function: object, result: object) -> None:
        if self._is_named_as_class.get(self._number(function)) and is_proxy(result):
            self._built.add(self._number(result))
        elif self._built:
            self._built.discard(self._number(result))

    # Operators.

    def operate(self, proxy: Any, method: str, args: tuple[Any, ...], ask: Ask) -> Any:
        if self._trusts_all:
            return ask(method, args)
        with_teachers_value = len(args) == 1 and not is_proxy(args[0])
        if with_teachers_value and (method in COMPARISONS or (method in ARITHMETIC and _is_comparing())):
            return self._keep_here(proxy, method, args, ask)
        if with_teachers_value and method in ARITHMETIC and self._number(proxy) not in self._built:
            if _could_be_expected(ARITHMETIC[method], args[0]):
                return self._with_operand(proxy, method, args, ask)
        result = ask(method, args)
        if self._is_closed(proxy, method, result):
            if not self._allow(proxy, method):
                raise TypeError(f"a {type(proxy).__name__} was found where a plain value is needed")
        if is_proxy(result) and (method in ARITHMETIC or method in _TO_NUMBER):
            self._inherit(result, (proxy, *args))
        return result

    def _is_closed(self, proxy: object, method: str, result: object) -> bool:
        closed = self._closed.get(self._number(proxy))
        if closed is None:
            return False
        # An object with no `__bool__` is false if it has no length.
        is_false = method == "__len__" and type(result) is int and result == 0
        return is_false or (method in closed and (_is_plain(result) or method in _TO_MEMBERS))

    def _keep_here(self, proxy: Any, method: str, args: tuple[Any, ...], ask: Ask) -> Any:
        if not self.is_trusted:
            self._allow(proxy, method)
            return comparing.compare_locally(proxy, method, args[0], self._shared)
        result = ask(method, args)
        # Nearly every test compares with None, and needs no help for that.
        self.needed_trust |= result is not NotImplemented and args[0] is not None
        return result

    def _with_operand(self, proxy: Any, method: str, args: tuple[Any, ...], ask: Ask) -> Any:
        """Arithmetic on an object that the student's code chose."""
        (operand,) = args
        if native_base_of(type(proxy)) is not object:
            return self._keep_here(proxy, method, args, ask)
        honest_result = _by_own_value(proxy, method, operand)
        result = ask(method, args)
        if result is NotImplemented:
            return result
        if _is_plain(result):
            is_honest = (
                honest_result is not None and type(result) in (int, float) and math.isclose(result, honest_result)
            )
            return result if is_honest or self._allow(proxy, method) else NotImplemented
        self._inherit(result, (proxy,))
        if ARITHMETIC[method] not in _PRODUCTS:
            self._closed[self._number(result)] = _TO_NUMBER | _TO_MEMBERS if isinstance(operand, Set) else _TO_NUMBER
        return result

    def _inherit(self, result: object, operands: tuple[object, ...]) -> None:
        numbers = [self._number(operand) for operand in operands if is_proxy(operand)]
        for number in numbers:
            if number in self._closed:
                self._closed[self._number(result)] = self._closed[number]
        if self._built.issuperset(numbers):
            self._built.add(self._number(result))

    def _allow(self, proxy: Any, method: str) -> bool:
        """Whether an answer that only trust admits may stand."""
        if self.is_trusted:
            self.needed_trust = True
        else:
            self.method_not_asked = f"{type(proxy).__name__}.{method}"
        return self.is_trusted


def _is_plain(value: object) -> bool:
    """Whether this side would go on to compute with it by itself."""
    return not is_proxy(value) or native_base_of(type(value)) is not object


def _could_be_expected(operation: str, operand: object) -> bool:
    """Whether the operation can measure how far an object is from this operand. A dot product or a joining cannot."""
    is_number = isinstance(operand, (int, float, complex))
    if operation in _DIFFERENCES or is_number:
        return True
    is_quantity = isinstance(operand, Set) or names.package_of(type(operand)) in _NUMERIC_PACKAGES
    return is_quantity and operation not in _PRODUCTS


def _by_own_value(proxy: Any, method: str, operand: object) -> float | None:
    """The result for the number that the object says it is, before it has seen the operand."""
    if type(operand) not in (int, float):
        return None
    operation = ARITHMETIC[method]
    try:
        operands = (float(proxy), operand)
        is_reflected = method == f"__r{operation}__"
        return float(getattr(operator, f"__{operation}__")(*(operands[::-1] if is_reflected else operands)))
    except Exception:
        return None


def _is_comparing() -> bool:
    return str(proxy_user().f_globals.get("__name__")).startswith(_COMPARING_MODULES)


def proxy_user() -> FrameType:
    """The frame that is using a proxy: the nearest that is not sealmark's own."""
    frame = sys._getframe(2)
    while frame.f_back and str(frame.f_globals.get("__name__")).startswith("_sealmark."):
        frame = frame.f_back
    return frame
