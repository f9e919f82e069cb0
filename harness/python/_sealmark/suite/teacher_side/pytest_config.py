"""Starts a pytest session under the course's own configuration, with the plugins that are installed.

Starting pytest costs far more than a file's tests do. So the fork server starts the session, and each student's tests
run in a copy of it.
"""

from __future__ import annotations

import contextlib
import functools
import importlib
import importlib.metadata
import io
import os
import pathlib
import shlex
from typing import Any

import pytest
from _pytest.config import _prepareconfig
from _pytest.config.findpaths import load_config_dict_from_file

from ...wire.layout import BUILTINS
from .places import is_file, join
from .suite_file import SuiteFile, is_installed

__builtins__ = BUILTINS

# In pytest's own order.
_SETTINGS_FILES = ("pytest.toml", ".pytest.toml", "pytest.ini", ".pytest.ini", "pyproject.toml", "tox.ini", "setup.cfg")
# These write files, watch the process or serve a person at a terminal.
_UNUSED_PLUGINS = """cacheprovider stepwise faulthandler junitxml doctest pastebin setuponly setupplan
    unraisableexception threadexception terminalprogress""".split()
# These installed packages start processes, write reports, or choose the order, the repeats or the time of tests.
_UNUSED_PACKAGES = frozenset(
    """xdist pytest_forked pytest_cov pytest_html pytest_metadata pytest_jsonreport pytest_sugar pytest_randomly
    random_order pytest_rerunfailures flaky pytest_timeout pytest_pylint pytest_flake8 pytest_mypy pytest_ruff
    pytest_black testmon nbval""".split()
)
# These cost every test or every run something. Each is loaded only if the tests use one of the words beside it.
_OPTIONAL_PLUGINS = {"logging": ("caplog",), "warnings": ("filterwarnings",)}
_OPTIONAL_PACKAGES = {
    "_hypothesis_pytestplugin": ("hypothesis", "given"),
    "anyio": ("anyio", "anyio_backend"),
    "faker": ("faker",),
    "pytestqt": ("qtbot", "qapp"),
    "pytest_mock": ("mocker", "class_mocker", "module_mocker", "package_mocker", "session_mocker"),
}
# The options in `addopts` that bear on which tests there are and how they end, and that take a value.
_OPTIONS_WITH_VALUE = ("-p", "-W", "-m", "-k", "-o", "--deselect", "--override-ini", "--asyncio-mode", "--timeout")


class CourseSettings:
    """What the course's configuration says, as far as sealmark has to act on it."""

    def __init__(self, path: str | None, values: dict[str, Any]) -> None:
        self.path = path
        self._values = {name: getattr(value, "value", value) for name, value in values.items()}
        self.options = _known_options(self._words("addopts"))

    @staticmethod
    @functools.cache
    def of(file: SuiteFile) -> CourseSettings:
        for folder in file.folders:
            for name in _SETTINGS_FILES:
                path = file.places.in_bundle(join(folder, name))
                values = load_config_dict_from_file(pathlib.Path(path)) if is_file(path) else None
                if values is not None:
                    return CourseSettings(path, values)
        return CourseSettings(None, {})

    def _words(self, name: str) -> list[str]:
        value = self._values.get(name, [])
        return shlex.split(value) if isinstance(value, str) else list(value)

    def _given(self, option: str) -> list[str]:
        return [value for name, value in self.options if name == option]

    def import_folders(self) -> list[str]:
        return [os.path.join(os.path.dirname(self.path or ""), folder) for folder in self._words("pythonpath")]

    def own_plugins(self) -> list[str]:
        """Those that are modules of the course, and may import the student's."""
        named = [name for name in self._given("-p") if not name.startswith("no:")]
        return [name for name in named if not is_installed(name.partition(".")[0]) and name not in _installed_plugins()]

    def timeout(self) -> object:
        return next(iter(self._given("--timeout")), self._values.get("timeout"))

    def filters_warnings(self) -> bool:
        return "filterwarnings" in self._values or bool(self._given("-W"))


def _known_options(words: list[str]) -> list[tuple[str, str]]:
    options = []
    for word, following in zip(words, [*words[1:], ""], strict=False):
        name, equals, value = word.partition("=") if word.startswith("--") else (word[:2], word[2:], word[2:])
        if name in _OPTIONS_WITH_VALUE:
            options.append((name, value if equals else following))
    return options


@functools.cache
def _installed_plugins() -> dict[str, str]:
    """By name, each one's module."""
    return {each.name: each.module for each in importlib.metadata.entry_points(group="pytest11")}


def start_session(bundle: str, settings: CourseSettings, words: set[str], plugin: object) -> Any:
    """`words` are those that the test files use."""
    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    arguments = _command_line(bundle, settings, words)
    wanted = [name for name in _installed_plugins() if _is_wanted(name, settings, words)]
    try:
        return _start(arguments + _plugin_options(wanted, settings), plugin)
    except (Exception, SystemExit):
        # A plugin that is installed for other work may not start here. Tests that need it will say so.
        return _start(arguments + _plugin_options([name for name in wanted if name in words], settings), plugin)


def _start(arguments: list[str], plugin: object) -> Any:
    # pytest writes its own report to the stream that it finds as it starts.
    with contextlib.redirect_stdout(io.StringIO()):
        config = _prepareconfig(arguments, [plugin])
        session = pytest.Session.from_config(config)
        config.addinivalue_line("markers", "timeout: the seconds that the student's code has for this test")
        config._do_configure()
        config.hook.pytest_sessionstart(session=session)
    return session


def _command_line(bundle: str, settings: CourseSettings, words: set[str]) -> list[str]:
    arguments = ["-c", settings.path or os.devnull, f"--rootdir={bundle}", "--color=no", "--no-header"]
    # What these would do is done here, or not wanted.
    for name in ("addopts", "pythonpath", "required_plugins", "testpaths"):
        arguments += ["-o", f"{name}="]
    arguments += ["-o", "strict_config=false", "-o", "log_cli=false", "-o", "log_file="]
    # sealmark itself imports `conftest.py`, takes the output and rewrites the assertions.
    arguments += ["--noconftest", "--capture=no", "--assert=plain"]
    arguments += [f"-pno:{plugin}" for plugin in _UNUSED_PLUGINS]
    used = words | {"filterwarnings"} if settings.filters_warnings() else words
    arguments += [f"-pno:{plugin}" for plugin, signs in _OPTIONAL_PLUGINS.items() if used.isdisjoint(signs)]
    for name, value in settings.options:
        if name not in ("-p", "--asyncio-mode", "--timeout"):
            arguments += [name, value]
    return arguments


def _is_wanted(name: str, settings: CourseSettings, words: set[str]) -> bool:
    module = _installed_plugins()[name]
    package = module.partition(".")[0]
    is_unused = package in _OPTIONAL_PACKAGES and words.isdisjoint(_OPTIONAL_PACKAGES[package])
    if is_unused or package in _UNUSED_PACKAGES or ("-p", f"no:{name}") in settings.options:
        return False
    try:
        importlib.import_module(module)
    except (Exception, SystemExit):
        return False
    return True


def _plugin_options(names: list[str], settings: CourseSettings) -> list[str]:
    modules = [_installed_plugins()[name] for name in names]
    arguments = [f"-p{name}" for name in names]
    for option, value in settings.options:
        package = value.partition(".")[0]
        is_further_plugin = option == "-p" and value not in modules and package not in _UNUSED_PACKAGES
        if is_further_plugin and value not in _installed_plugins() and is_installed(package):
            arguments.append(f"-p{value}")
        elif option == "--asyncio-mode" and "asyncio" in names:
            arguments.append(f"{option}={value}")
    return arguments
