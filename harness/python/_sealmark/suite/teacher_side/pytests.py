"""Lists and runs tests with pytest.

The fork server configures one session. Each unit imports the file into it, and collects and runs its own test alone.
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
from _pytest.assertion import util
from _pytest.assertion.rewrite import rewrite_asserts
from _pytest.config import _prepareconfig
from _pytest.runner import runtestprotocol

from .loading import StudentModules, run_file
from .outcome import Listed, Missing, Outcome, numbered
from .plain import plain_call
from .source import Source, is_installed

# These write files, watch the process or serve a person at a terminal.
_UNUSED = """cacheprovider stepwise faulthandler junitxml doctest pastebin setuponly setupplan unraisableexception
    threadexception terminalprogress"""
# Plugins that cost every test something, and the words that show a need for them.
_ON_DEMAND = {"logging": "caplog", "warnings": "filterwarnings"}
_THIRD_PARTY = {"pytest_mock": "mocker", "pytest_asyncio.plugin": "asyncio", "pytest_subtests.plugin": "subtests"}


class _Runner:
    """A plugin that narrows collection to one test, and takes the reports."""

    def __init__(self) -> None:
        self.modules: StudentModules | None = None
        self.wanted: list[str] | None = None
        self.outcome = Outcome()
        self.explaining: dict[str, Any] = {}
        """What pytest sets up around a test so that a failed assertion explains itself."""

    @pytest.hookimpl(tryfirst=True)
    def pytest_pycollect_makeitem(self, name: str, obj: object) -> list[Any] | None:
        unwanted = self.wanted is not None and name not in self.wanted
        return [] if unwanted or (self.modules and self.modules.is_theirs(obj) and callable(obj)) else None

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(self, item: Any) -> bool:
        if not item.config.inipath or item.config.inipath.name != "pytest.ini":
            self.explaining = {name: vars(util).get(name) for name in ("_reprcompare", "_config")}
        runtestprotocol(item, log=False, nextitem=None)
        return True

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, call: Any) -> Iterator[None]:
        report = (yield).get_result()  # type: ignore[attr-defined]
        outcome = self.outcome
        if report.failed:
            outcome.errors.append((call.excinfo.value if call.excinfo else AssertionError(str(report.longrepr)), ""))
        elif report.skipped:
            reason = getattr(report, "wasxfail", None)
            outcome.skipped = (
                str(call.excinfo.value) if reason is None and call.excinfo else reason or "failed as expected"
            )
        elif report.when == "call":
            outcome.passed = True

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: Any) -> None:
        """Only subtests are logged. One that was skipped does not skip its test."""
        if report.skipped:
            self.outcome.skipped = None


_runner = _Runner()
_session: Any = None


def configure(bundle: str, words: set[str]) -> None:
    """`words` are the names that the suites use."""
    global _session
    if _session:
        return
    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    settings = os.path.join(bundle, "pytest.ini")
    arguments = ["-c", settings if os.path.isfile(settings) else os.devnull, "-o", "addopts=", f"--rootdir={bundle}"]
    arguments += ["--noconftest", "--capture=no", "--assert=plain", "--color=no", "--no-header"]
    unused = [*_UNUSED.split(), *(plugin for plugin, word in _ON_DEMAND.items() if word not in words)]
    arguments += [f"-pno:{plugin}" for plugin in unused]
    for plugin, word in _THIRD_PARTY.items():
        if word in words and is_installed(plugin.partition(".")[0]):
            arguments.append(f"-p{plugin}")
    config = _prepareconfig(arguments, [_runner])
    _session = pytest.Session.from_config(config)
    config._do_configure()
    config.hook.pytest_sessionstart(session=_session)


def rewritten(source: Source) -> CodeType:
    """The file's code, with pytest's explanations in its assertions."""
    if source.rewritten is None:
        tree = ast.parse(source.data, source.path)
        rewrite_asserts(tree, source.data, source.path, _session.config)
        source.rewritten = compile(tree, source.path, "exec", dont_inherit=True)
    return source.rewritten


def _items(node: Any) -> Iterator[Any]:
    for child in node.collect():
        yield from (child,) if isinstance(child, pytest.Item) else _items(child)


def collect(module: ModuleType, wanted: str | None) -> dict[str, Any]:
    _runner.wanted = None if wanted is None else wanted.partition("#")[0].split("::")
    node = pytest.Module.from_parent(_session, path=pathlib.Path(str(module.__file__)))
    node._obj = module
    node.own_markers.extend(_marks(module))
    items = list(_items(node))
    places = ["::".join(parent.name for parent in item.listchain()[2:-1]) for item in items]
    names = [f"{place}::{_function(item)}".removeprefix("::") for place, item in zip(places, items, strict=True)]
    return dict(zip(numbered(names), items, strict=True))


def _function(item: Any) -> str:
    return str(getattr(item, "originalname", None) or item.name)


def _marks(module: ModuleType) -> list[Any]:
    marks = vars(module).get("pytestmark", [])
    return [getattr(mark, "mark", mark) for mark in (marks if isinstance(marks, list) else [marks])]


def _import(modules: StudentModules) -> ModuleType:
    file = modules.file
    configure(file.bundle, file.words)
    _runner.modules = modules
    for conftest in file.conftests:
        # Under any other name, a plugin's fixtures hold for every test, and the last one registered wins.
        _session.config.pluginmanager.register(run_file(file, conftest, rewritten), f"{conftest.path}:plugin")
    module = run_file(file, file.source, rewritten)
    if "pytest_plugins" in vars(module):
        _session.config.pluginmanager.consider_module(module)
    return module


def _selected(items: list[Any]) -> list[Any]:
    """The items after the hooks in `conftest.py` have marked or dropped some."""
    if _runner.modules and _runner.modules.file.conftests:
        _session.config.hook.pytest_collection_modifyitems(session=_session, config=_session.config, items=items)
    return items


def _marked(item: Any) -> tuple[Any, ...]:
    return getattr(item, "function", None), getattr(item, "cls", None)


def list_tests(modules: StudentModules) -> list[Listed]:
    found = collect(_import(modules), None)
    selected = set(_selected(list(found.values())))
    return [
        Listed(key, item.nodeid.partition("::")[2], _marked(item)) for key, item in found.items() if item in selected
    ]


def run_test(modules: StudentModules, wanted: str, outcome: Outcome, folder: str) -> None:
    try:
        module = _import(modules)
        if _runner.explaining and (plain := plain_call(modules.file, module, wanted)):
            vars(util).update(_runner.explaining)
            outcome.marked = plain[:1]
            plain[1]()
            outcome.passed = True
        else:
            _collect_and_run(module, wanted, outcome, folder)
    except (pytest.skip.Exception, pytest.xfail.Exception) as skip:
        outcome.skipped = str(skip)


def _collect_and_run(module: ModuleType, wanted: str, outcome: Outcome, folder: str) -> None:
    found = collect(module, wanted)
    if wanted not in found:
        raise Missing
    _selected([found[wanted]])
    outcome.marked = _marked(found[wanted])
    _session.config._tmp_path_factory._given_basetemp = pathlib.Path(folder, ".pytest")
    run_item(found[wanted], outcome)


def run_item(item: Any, outcome: Outcome) -> None:
    _runner.outcome = outcome
    # pytest's own account of a failure parses the test's source, and asks the student side about every object.
    item.repr_failure = item._repr_failure_py = lambda *_, **__: "failed"
    item.config.hook.pytest_runtest_protocol(item=item, nextitem=None)


_REHEARSAL = b"""
import pytest
@pytest.fixture
def value():
    return 1
@pytest.mark.parametrize("n", [1, 2])
def test_rehearsal(value, n):
    with pytest.raises(KeyError):
        {}[n]
    assert [value] == pytest.approx([n])
"""


@functools.cache
def rehearse(bundle: str) -> None:
    """Fills pytest's caches, and has Python specialise its code, once for all the forks."""
    for round_ in range(4):
        module = ModuleType("rehearsal")
        module.__file__ = os.path.join(bundle, f"rehearsal {round_}.py")
        tree = ast.parse(_REHEARSAL)
        rewrite_asserts(tree, _REHEARSAL, module.__file__, _session.config)
        exec(compile(tree, module.__file__, "exec"), vars(module))
        for item in collect(module, None).values():
            run_item(item, Outcome())
