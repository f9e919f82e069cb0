"""How numpy and pandas write their values. An example's text depends on what the student's notebook has set."""

from __future__ import annotations

import sys

from ..wire.layout import BUILTINS

__builtins__ = BUILTINS
TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# None of these takes a function, or a text that is shown.
_NUMPY = ("edgeitems", "floatmode", "legacy", "linewidth", "precision", "sign", "suppress", "threshold")
_PANDAS = tuple(f"display.{name}" for name in "max_columns max_colwidth max_rows min_rows precision width".split())
_PLAIN_TYPES = (int, bool, str, type(None))
_COLUMNS_IN_JUPYTER = 20


def as_in_jupyter() -> None:
    """pandas takes itself to be in a terminal, and would fit its tables to that."""
    pandas: Any = sys.modules.get("pandas")
    if hasattr(pandas, "get_option") and pandas.get_option("display.max_columns") == 0:
        pandas.set_option("display.max_columns", _COLUMNS_IN_JUPYTER)


def current() -> dict[str, object]:
    options = {}
    if numpy := sys.modules.get("numpy"):
        options.update(numpy.get_printoptions())
    if pandas := sys.modules.get("pandas"):
        options.update({name: pandas.get_option(name) for name in _PANDAS})
    return {name: value for name, value in options.items() if type(value) in _PLAIN_TYPES}


def adopt(package: str, options: object) -> None:
    """Sets this side's options for numpy or for pandas to the other's, which may be hostile."""
    library: Any = sys.modules[package]
    for name in _NUMPY if package == "numpy" else _PANDAS:
        if type(options) is dict and name in options and type(options[name]) in _PLAIN_TYPES:
            try:
                if package == "numpy":
                    library.set_printoptions(**{name: options[name]})
                else:
                    library.set_option(name, options[name])
            except (TypeError, ValueError, Warning):
                pass
