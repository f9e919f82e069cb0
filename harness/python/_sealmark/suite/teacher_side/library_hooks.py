"""Makes the libraries that look at a test's own process see the student's instead, or refuses them by name."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable, Mapping
from typing import Any

from ...judge.answers import has_shape
from ...rpc.proxies import is_proxy
from ...wire.layout import BUILTINS
from .connection import TeacherConnection
from .processes import Processes

__builtins__ = BUILTINS

# The rest of pyplot reaches its figures through these.
_FIGURE_FUNCTIONS = ("figure", "gcf", "close", "get_fignums", "get_figlabels", "fignum_exists")


class LibraryHooks:
    def __init__(self, connection: TeacherConnection, sources: Mapping[str, str], processes: Processes) -> None:
        self._processes = processes
        self._connection = connection
        self._sources = sources
        self._hooks: dict[str, Callable[[Any], None]] = {
            "typing": self._hook_typing,
            "inspect": self._hook_inspect,
            "subprocess": processes.hook_subprocess,
            "doctest": self._hook_doctest,
            "matplotlib.pyplot": self._hook_pyplot,
            "trace": self._hook_trace,
        }

    def install(self) -> None:
        self._processes.install()
        # A library may have imported it, and start a program for the test.
        if "subprocess" in sys.modules:
            self.on_import("subprocess")

    def on_import(self, name: str) -> None:
        """Called for each library that a test imports."""
        if hook := self._hooks.pop(name, None):
            hook(sys.modules[name])

    def _redirect(self, module: Any, name: str, for_proxy: Callable[..., Any]) -> None:
        """Has `for_proxy` answer in the function's place, when its first argument is the student's."""
        real = getattr(module, name)

        @functools.wraps(real)
        def redirected(value: Any, *args: Any, **kwargs: Any) -> Any:
            return (for_proxy if is_proxy(value) else real)(value, *args, **kwargs)

        vars(module)[name] = redirected

    def _hook_typing(self, typing: Any) -> None:
        """The real `get_type_hints` evaluates each annotation that is a string."""

        def get_type_hints(value: object, *_: object, include_extras: bool = False, **__: object) -> Any:
            return self._connection.request("type_hints", value, include_extras)

        self._redirect(typing, "get_type_hints", get_type_hints)

    def _hook_inspect(self, inspect: Any) -> None:
        self._redirect(inspect, "getsourcelines", self._source_lines)
        for name in ("getfile", "getsourcefile", "isgeneratorfunction", "iscoroutinefunction", "getfullargspec"):
            self._redirect(inspect, name, functools.partial(self._connection.call_library, "inspect", name))

    def _source_lines(self, value: object) -> tuple[list[str], int]:
        """The student side says where the source is. Its text is what was handed in."""
        place = self._connection.request("source_place", value)
        if not has_shape(place, (str, int, int)) or place[0] not in self._sources:
            raise OSError("could not get source code")
        path, first_line, count = place
        start = max(first_line - 1, 0)
        lines = [line + "\n" for line in self._sources[path].removesuffix("\n").split("\n")]
        return lines[start : start + count], first_line

    def _hook_pyplot(self, pyplot: Any) -> None:
        """There is one set of figures, as in one process, and the student side has it."""
        if self._connection.is_library("matplotlib"):
            for name in _FIGURE_FUNCTIONS:
                call = functools.partial(self._connection.call_library, "matplotlib.pyplot", name)
                vars(pyplot)[name] = functools.update_wrapper(call, getattr(pyplot, name))

    def _hook_trace(self, trace: Any) -> None:
        """A tracer sees only its own process, so it is made where the student's code runs."""
        vars(trace)["Trace"] = functools.partial(self._connection.call_library, "trace", "Trace")

    # What is refused.

    def _hook_doctest(self, doctest: Any) -> None:
        real_find = doctest.DocTestFinder.find

        def find(finder: object, value: object, *args: Any, **kwargs: Any) -> Any:
            if is_proxy(value):
                self._connection.need_one_process("doctest would run the student's docstrings as tests")
            return real_find(finder, value, *args, **kwargs)

        doctest.DocTestFinder.find = find
