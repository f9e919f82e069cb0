"""Lists and runs tests with pytest.

Starting pytest costs far more than a test does. So the fork server configures one session, and each unit imports the
file into its copy of that session, and collects and runs its own test alone.
"""

from __future__ import annotations

import ast
import functools
import os
import pathlib
from collections.abc import Iterator
from types import CodeType, ModuleType
from typing import Any

import pytest
from _pytest.assertion import util as assertion_util
from _pytest.assertion.rewrite import rewrite_asserts
from _pytest.config import _prepareconfig
from _pytest.runner import runtestprotocol

from .direct_call import find_direct_call
from .importer import StudentImporter, import_teacher_source
from .outcome import Labelled, ListedTest, Outcome, TestNotDefined, split_id, unique_ids
from .source import TeacherSource, is_installed

# These write files, watch the process or serve a person at a terminal.
_UNUSED_PLUGINS = """cacheprovider stepwise faulthandler junitxml doctest pastebin setuponly setupplan
    unraisableexception threadexception terminalprogress""".split()
# These cost every test something. Each is loaded only if the tests use the identifier beside it.
_OPTIONAL_PLUGINS = {"logging": "caplog", "warnings": "filterwarnings"}
_THIRD_PARTY_PLUGINS = {
    "pytest_mock": "mocker",
    "pytest_asyncio.plugin": "asyncio",
    "pytest_subtests.plugin": "subtests",
}


class _Plugin:
    """Narrows pytest's collection to one test, and turns its reports into an `Outcome`."""

    def __init__(self) -> None:
        self.importer: StudentImporter | None = None
        self.wanted_names: list[str] | None = None
        """The names of the one test and of its classes. None collects every test."""
        self.outcome = Outcome()
        self.assertion_hooks: dict[str, Any] = {}
        """What pytest sets up around a test so that a failed assertion explains itself. A direct call needs it too."""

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
    def pytest_runtest_protocol(self, item: Any) -> bool:
        # A pytest.ini may change how any test runs. Without these hooks, no test is called directly.
        settings = item.config.inipath
        if not settings or settings.name != "pytest.ini":
            self.assertion_hooks = {name: vars(assertion_util).get(name) for name in ("_reprcompare", "_config")}
        runtestprotocol(item, log=False, nextitem=None)
        return True

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, call: Any) -> Iterator[None]:
        report = (yield).get_result()  # type: ignore[attr-defined]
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
_session: Any = None


def configure(bundle: str, identifiers: set[str]) -> None:
    """Starts this process's one session, if there is none yet. `identifiers` are those that the suites use."""
    global _session
    if _session:
        return
    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    config = _prepareconfig(_command_line(bundle, identifiers), [_plugin])
    _session = pytest.Session.from_config(config)
    config._do_configure()
    config.hook.pytest_sessionstart(session=_session)


def _command_line(bundle: str, identifiers: set[str]) -> list[str]:
    settings = os.path.join(bundle, "pytest.ini")
    if not os.path.isfile(settings):
        settings = os.devnull
    arguments = ["-c", settings, "-o", "addopts=", f"--rootdir={bundle}", "--color=no", "--no-header"]
    # sealmark itself imports `conftest.py`, takes the output and rewrites the assertions.
    arguments += ["--noconftest", "--capture=no", "--assert=plain"]
    arguments += [f"-pno:{plugin}" for plugin in _UNUSED_PLUGINS]
    for plugin, identifier in _OPTIONAL_PLUGINS.items():
        if identifier not in identifiers:
            arguments.append(f"-pno:{plugin}")
    for plugin, identifier in _THIRD_PARTY_PLUGINS.items():
        if identifier in identifiers and is_installed(plugin.partition(".")[0]):
            arguments.append(f"-p{plugin}")
    return arguments


# Importing.


def compiled(source: TeacherSource) -> CodeType:
    """The file's code, with pytest's explanations in its assertions."""
    if source.pytest_code is None:
        tree = ast.parse(source.data, source.path)
        rewrite_asserts(tree, source.data, source.path, _session.config)
        source.pytest_code = compile(tree, source.path, "exec", dont_inherit=True)
    return source.pytest_code


def _import_test_file(importer: StudentImporter) -> ModuleType:
    file = importer.file
    configure(file.bundle, file.identifiers)
    _plugin.importer = importer
    plugins = _session.config.pluginmanager
    for conftest in file.conftests:
        conftest_module = import_teacher_source(file, conftest, compiled(conftest))
        # Under a name that does not end in conftest.py, its fixtures hold for every test, and the last one wins.
        plugins.register(conftest_module, f"{conftest.path}:plugin")
    module = import_teacher_source(file, file.source, compiled(file.source))
    if "pytest_plugins" in vars(module):
        plugins.consider_module(module)
    return module


# Collecting. An item is pytest's object for one test.


def _collect(module: ModuleType, test_id: str | None) -> dict[str, Any]:
    """By id, the items of the module. Given an id, only those of that test's function."""
    if test_id is None:
        _plugin.wanted_names = None
    else:
        name, _ = split_id(test_id)
        _plugin.wanted_names = name.split("::")
    collector = pytest.Module.from_parent(_session, path=pathlib.Path(str(module.__file__)))
    # pytest would otherwise import the file again, and read its marks as it did so.
    collector._obj = module
    collector.own_markers.extend(_module_marks(module))
    items = list(_items_under(collector))
    ids = unique_ids([_name_without_parameters(item) for item in items])
    return dict(zip(ids, items, strict=True))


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


def _apply_conftest_hooks(items: list[Any]) -> None:
    """Lets the hooks in `conftest.py` mark items, and drop some from the list."""
    if _plugin.importer and _plugin.importer.file.conftests:
        _session.config.hook.pytest_collection_modifyitems(session=_session, config=_session.config, items=items)


def _labelled(item: Any) -> Labelled:
    return getattr(item, "function", None), getattr(item, "cls", None)


def list_tests(importer: StudentImporter) -> list[ListedTest]:
    items = _collect(_import_test_file(importer), None)
    remaining = list(items.values())
    _apply_conftest_hooks(remaining)
    kept = set(remaining)
    tests = []
    for test_id, item in items.items():
        if item in kept:
            name = item.nodeid.partition("::")[2]
            tests.append(ListedTest(test_id, name, _labelled(item)))
    return tests


# Running.


def run_test(importer: StudentImporter, test_id: str, outcome: Outcome, folder: str) -> None:
    """An exception from the file's top level, or from a direct call, is left to the caller."""
    try:
        module = _import_test_file(importer)
        if _plugin.assertion_hooks and (direct := find_direct_call(importer.file, module, test_id)):
            vars(assertion_util).update(_plugin.assertion_hooks)
            outcome.labelled = (direct.function,)
            direct.function(**direct.arguments)
            outcome.passed = True
        else:
            _collect_and_run(module, test_id, outcome, folder)
    except (pytest.skip.Exception, pytest.xfail.Exception) as skip:
        outcome.skipped = str(skip)


def _collect_and_run(module: ModuleType, test_id: str, outcome: Outcome, folder: str) -> None:
    item = _collect(module, test_id).get(test_id)
    if item is None:
        raise TestNotDefined
    _apply_conftest_hooks([item])
    outcome.labelled = _labelled(item)
    # `tmp_path` must lie where the student side can reach it too.
    _session.config._tmp_path_factory._given_basetemp = pathlib.Path(folder, ".pytest")
    _run_item(item, outcome)


def _run_item(item: Any, outcome: Outcome) -> None:
    _plugin.outcome = outcome
    # pytest's own account of a failure parses the test's source, and asks the student side about every object.
    item.repr_failure = item._repr_failure_py = lambda *_, **__: "failed"
    item.config.hook.pytest_runtest_protocol(item=item, nextitem=None)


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
def warm_up(bundle: str) -> None:
    """Fills pytest's caches, and has Python specialise its code, once for all the forks."""
    for round_number in range(_WARM_UP_ROUNDS):
        module = ModuleType("sample")
        module.__file__ = os.path.join(bundle, f"warm up {round_number}.py")
        tree = ast.parse(_SAMPLE_TESTS)
        rewrite_asserts(tree, _SAMPLE_TESTS, module.__file__, _session.config)
        exec(compile(tree, module.__file__, "exec"), vars(module))
        for item in _collect(module, None).values():
            _run_item(item, Outcome())
