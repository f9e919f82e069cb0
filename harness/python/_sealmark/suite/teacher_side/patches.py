"""Notices when a test patches a library, so that the student's code meets the same patch.

A test patches in two ways. `mock.patch` and `monkeypatch` call `setattr`, which is replaced inside their modules. A
plain assignment such as `time.sleep = fake` is caught by giving each library module that the test imports a class of
our own.
"""

from __future__ import annotations

import sys
import types
from typing import Any, ClassVar

from ...rpc.messages import Change
from ...rpc.names import Name
from ...rpc.policy import Policy
from ...rpc.proxies import is_proxy
from ...wire.layout import BUILTINS
from ..state_changes import AttributeDeleted, AttributeRestored, AttributeSet, MockModules
from .places import Places

__builtins__ = BUILTINS

_ABSENT = object()
# These attributes of `sys` belong to each side's own machinery. The three streams are followed by `streams`.
_UNSHARED_IN_SYS = frozenset("stdin stdout stderr path modules meta_path path_hooks excepthook unraisablehook".split())
_PATCHING_MODULES = ("unittest.mock", "_pytest.monkeypatch", "mock.mock")
# The real one, as a test may patch `sys`.
_modules = sys.modules


class _WatchedModule(types.ModuleType):
    """A library module that a test has imported, and may assign to."""

    watcher: ClassVar[PatchWatcher]

    def __setattr__(self, name: str, value: object) -> None:
        _WatchedModule.watcher.assign_from(sys._getframe(1), self, name, value)

    def __delattr__(self, name: str) -> None:
        _WatchedModule.watcher.assign_from(sys._getframe(1), self, name, _ABSENT)


class PatchWatcher:
    def __init__(self, policy: Policy, places: Places) -> None:
        self._policy = policy
        self._places = places
        self._pending: list[Change] = []
        self._originals: dict[tuple[int, str], object] = {}
        """By its owner's `id` and its name, what an attribute was before its first patch."""
        self._owner_names: dict[int, Name | None] = {}
        """By `id`. An owner's name is kept, since a later patch may hide the owner from a look-up."""
        self._replacements: dict[Name, object] = {}
        """By the name that each has taken over, the values that are patched in now."""
        self._mock_modules: dict[str, Any] = {}
        _WatchedModule.watcher = self
        self._hook_patching_modules()

    def take_changes(self) -> list[Change]:
        changes = self._pending
        self._pending = []
        return changes

    def is_replacement(self, name: Name, value: object) -> bool:
        """Whether only a patch has given the value this name. With `functools.wraps` it even claims the name."""
        return self._replacements.get(name, _ABSENT) is value

    def watch(self, module: object) -> None:
        """Called for each module that a test imports."""
        self._hook_patching_modules()
        if type(module) is types.ModuleType and self._policy.name_for(module):
            module.__class__ = _WatchedModule

    def _hook_patching_modules(self) -> None:
        for name in _PATCHING_MODULES:
            if name in _modules:
                vars(_modules[name]).update(setattr=self._patch, delattr=self._patch_away)

    def assign_from(self, caller: types.FrameType, module: types.ModuleType, name: str, value: object) -> None:
        """Only a test's assignment is a patch. A library also assigns to modules, as it will on the student side."""
        file = caller.f_code.co_filename
        if file.startswith(self._places) and "/site-packages/" not in file:
            self._patch(module, name, value)
        else:
            _set_or_delete(module, name, value)

    def _patch_away(self, owner: object, name: str) -> None:
        self._patch(owner, name, _ABSENT)

    def _patch(self, owner: object, name: str, value: object) -> None:
        """Sets or deletes an attribute. If a library's module or class has it, the student side's will follow."""
        owner_name = self._name_on_both_sides(owner, name)
        if owner_name is None:
            _set_or_delete(owner, name, value)
            return
        before = vars(owner).get(name, _ABSENT)
        _set_or_delete(owner, name, value)
        original = self._originals.setdefault((id(owner), name), before)
        full_name = Name(owner_name.module, f"{owner_name.path}.{name}".removeprefix("."))
        self._replacements[full_name] = _ABSENT if value is original else value
        if value is original:
            self._pending.append(AttributeRestored(owner_name.module, owner_name.path, name))
        elif value is _ABSENT:
            self._pending.append(AttributeDeleted(owner_name.module, owner_name.path, name))
        else:
            self._pending.append(AttributeSet(owner_name.module, owner_name.path, name, value))

    def _name_on_both_sides(self, owner: object, attribute: str) -> Name | None:
        """The owner's name, if the student side has an attribute of its own that should follow this one."""
        # Assigning to a proxy reaches the student side by itself.
        if is_proxy(owner) or not issubclass(type(owner), (type, types.ModuleType)):
            return None
        if id(owner) not in self._owner_names:
            self._owner_names[id(owner)] = self._policy.name_for(owner)
        if owner is sys and attribute in _UNSHARED_IN_SYS:
            return None
        return self._owner_names[id(owner)]

    def note_mock_modules(self) -> None:
        """Called before an import on the student side, which must find the mocks that the test put in `sys.modules`."""
        mock = _modules.get("unittest.mock")
        present = {}
        if mock:
            present = {name: each for name, each in _modules.items() if issubclass(type(each), mock.NonCallableMock)}
        if present or self._mock_modules:
            removed = [name for name in self._mock_modules if name not in present]
            self._pending.append(MockModules(present, removed))
            self._mock_modules = dict(present)


def _set_or_delete(owner: object, name: str, value: object) -> None:
    # A watched module's own methods would lead back here.
    is_watched = type(owner) is _WatchedModule
    if value is _ABSENT:
        delete = object.__delattr__ if is_watched else delattr
        delete(owner, name)
    else:
        assign = object.__setattr__ if is_watched else setattr
        assign(owner, name, value)
