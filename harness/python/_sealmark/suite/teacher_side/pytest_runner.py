"""Lists and runs tests with pytest, in a session that `pytest_config` starts."""

from __future__ import annotations

import ast
import contextlib
import functools
import pathlib
import sys
from collections.abc import Collection, Iterator
from types import CodeType, ModuleType
from typing import Any

import pytest
from _pytest.assertion.rewrite import rewrite_asserts
from _pytest.runner import runtestprotocol
from _pytest.skipping import xfailed_key

from ...wire.layout import BUILTINS
from . import pytest_config
from .importer import StudentImporter
from .outcome import FoundTest, Outcome, name_in_id, unique_ids
from .pytest_config import CourseSettings
from .source import TeacherSource
from .suite_file import SuiteFile

__builtins__ = BUILTINS

_real_main = pytest.main


class _Plugin:
    """Narrows pytest's collection to the tests that are wanted, and turns its reports into an `Outcome`."""

    def __init__(self) -> None:
        self.importer: StudentImporter | None = None
        self.wanted_names: set[str] | None = None
        """The names of those tests and of their classes. None collects every test."""
        self.outcome = Outcome()

    @pytest.hookimpl(tryfirst=True)
    def pytest_pycollect_makeitem(self, name: str, obj: object) -> list[Any] | None:
        """An empty list collects nothing under this name, and None leaves it to pytest."""
        if self.wanted_names is not None and name not in self.wanted_names:
            return []
        # A student's own `test_` function, imported into the test file, is none of the teacher's tests.
        if self.importer and self.importer.is_students_object(obj) and callable(obj):
            return []
        return None

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(self, item: Any, nextitem: Any) -> bool:
        runtestprotocol(item, log=False, nextitem=nextitem)
        return True

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: Any, call: Any) -> Iterator[None]:
        report = (yield).get_result()  # type: ignore[attr-defined]
        if xfail := item.stash.get(xfailed_key, None):
            self.outcome.is_expected_to_fail = xfail.raises is None
        if report.failed:
            # A strict `xfail` that passes fails with no exception.
            error = call.excinfo.value if call.excinfo else AssertionError(str(report.longrepr))
            self.outcome.add_error(error)
        elif report.skipped:
            self.outcome.skipped = _skip_reason(call, report)
        elif report.when == "call":
            self.outcome.passed = True

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: Any) -> None:
        """Only subtests are logged. One that was skipped does not skip its test."""
        if report.skipped:
            self.outcome.skipped = None


def _skip_reason(call: Any, report: Any) -> str:
    xfail_reason: str | None = getattr(report, "wasxfail", None)
    if xfail_reason is None and call.excinfo:
        return str(call.excinfo.value)
    return xfail_reason or "failed as expected"


_plugin = _Plugin()
_sessions: dict[str | None, Any] = {}
"""By the file of its settings."""


def session_for(file: SuiteFile, words: set[str]) -> Any:
    """`words` are those of every test file that may come to use the session."""
    settings = CourseSettings.of(file)
    if settings.path not in _sessions:
        _sessions[settings.path] = pytest_config.start_session(file.places.bundle, settings, words, _plugin)
    return _sessions[settings.path]


def compiled(source: TeacherSource, session: Any) -> CodeType:
    """The file's code, with pytest's explanations in its assertions."""
    if source.pytest_code is None:
        tree = ast.parse(source.data, source.path)
        rewrite_asserts(tree, source.data, source.path, session.config)
        source.pytest_code = source.compile(tree)
    return source.pytest_code


class PytestRunner:
    def __init__(self, file: SuiteFile) -> None:
        self._file = file
        self._settings = CourseSettings.of(file)
        self._session = session_for(file, file.words)

    def load(self, importer: StudentImporter) -> None:
        _plugin.importer = importer
        pytest.main = functools.partial(_run_pytest_again, importer)
        config = self._session.config
        # `tmp_path` must lie where the student side can reach it too.
        config._tmp_path_factory._given_basetemp = pathlib.Path(self._file.places.in_folder(".pytest"))
        sys.path[:0] = self._settings.import_folders()
        for name in self._settings.own_plugins():
            config.pluginmanager.import_plugin(name)
        for conftest in self._file.conftests:
            module = importer.import_file(conftest, compiled(conftest, self._session))
            # Under a name that does not end in conftest.py, its fixtures hold for every test, and the last one wins.
            config.pluginmanager.register(module, f"{conftest.path}:plugin")
        self._module = importer.import_file(self._file.source, compiled(self._file.source, self._session))
        if "pytest_plugins" in vars(self._module):
            config.pluginmanager.consider_module(self._module)

    def collect(self, wanted: Collection[str] | None) -> list[FoundTest]:
        names = None if wanted is None else {name for test_id in wanted for name in name_in_id(test_id).split("::")}
        items = _collect(self._session, self._module, self._file.places.in_bundle(self._file.name), names)
        ids = dict(zip(items, unique_ids([_name_without_parameters(item) for item in items]), strict=True))
        # Plugins, `conftest.py` and the configuration may mark items, put them in order, and drop some.
        self._session.config.hook.pytest_collection_modifyitems(
            session=self._session, config=self._session.config, items=items
        )
        return [self._found(ids[item], item) for item in items if item in ids]

    def _found(self, test_id: str, item: Any) -> FoundTest:
        labelled = (getattr(item, "function", None), getattr(item, "cls", None))
        seconds = self._settings.timeout()
        if mark := item.get_closest_marker("timeout"):
            seconds = mark.args[0] if mark.args else mark.kwargs.get("timeout", seconds)
        return FoundTest(test_id, item.nodeid.partition("::")[2], labelled, item, _as_seconds(seconds))

    def run(self, test: FoundTest, following: FoundTest | None, outcome: Outcome) -> None:
        _run_item(test.handle, following and following.handle, outcome)


def _run_pytest_again(importer: StudentImporter, /, *args: Any, **kwargs: Any) -> int:
    """Many test files end by running themselves. A test that calls it runs the tests that the student wrote."""
    if importer.course.is_collecting:
        return pytest.ExitCode.OK
    importer.need_one_process("`pytest.main` would run the student's tests beside this one")
    return _real_main(*args, **kwargs)


def _as_seconds(value: Any) -> float | None:
    """A timeout of 0 means that there is none."""
    with contextlib.suppress(TypeError, ValueError):
        if 0 < float(value) < float("inf"):
            return float(value)
    return None


# An item is pytest's object for one test.


def _collect(session: Any, module: ModuleType, path: str, names: set[str] | None) -> list[Any]:
    _plugin.wanted_names = names
    collector = pytest.Module.from_parent(session, path=pathlib.Path(path))
    # pytest would otherwise import the file again, and read its marks as it did so.
    collector._obj = module
    collector.own_markers.extend(_module_marks(module))
    return list(_items_under(collector))


def _module_marks(module: ModuleType) -> list[Any]:
    marks = vars(module).get("pytestmark", [])
    if not isinstance(marks, list):
        marks = [marks]
    return [getattr(mark, "mark", mark) for mark in marks]


def _items_under(collector: Any) -> Iterator[Any]:
    for child in collector.collect():
        if isinstance(child, pytest.Item):
            yield child
        else:
            yield from _items_under(child)


def _name_without_parameters(item: Any) -> str:
    """Such as `TestStack::test_push`."""
    _session_node, _module_node, *classes, _item_node = item.listchain()
    function = str(getattr(item, "originalname", None) or item.name)
    return "::".join([*(cls.name for cls in classes), function])


def _run_item(item: Any, following: Any, outcome: Outcome) -> None:
    _plugin.outcome = outcome
    # pytest's own account of a failure parses the test's source, and asks the student side about every object.
    item.repr_failure = item._repr_failure_py = lambda *_, **__: "failed"
    item.config.hook.pytest_runtest_protocol(item=item, nextitem=following)


# Warming up.

_WARM_UP_ROUNDS = 4
_SAMPLE_TESTS = b"""
import pytest
@pytest.fixture
def value():
    return 1
@pytest.mark.parametrize("n", [1, 2])
def test_sample(value, n):
    with pytest.raises(KeyError):
        {}[n]
    assert [value] == pytest.approx([n])
"""


@functools.cache
def warm_up(session: Any) -> None:
    """Fills pytest's caches, and has Python specialise its code, once for all the forks."""
    for round_number in range(_WARM_UP_ROUNDS):
        module = ModuleType("sample")
        module.__file__ = f"{session.config.rootpath}/warm up {round_number}.py"
        tree = ast.parse(_SAMPLE_TESTS)
        rewrite_asserts(tree, _SAMPLE_TESTS, module.__file__, session.config)
        exec(compile(tree, module.__file__, "exec"), vars(module))
        for item in _collect(session, module, module.__file__, None):
            _run_item(item, None, Outcome())
