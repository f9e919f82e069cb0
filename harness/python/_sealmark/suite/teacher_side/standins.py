"""The student's modules as a test sees them while grading: handles on the real ones.

There are other ways than `import` to run a file. Each is sent to the student side too, or refused by name, because
student code that ran here could write its own verdict.
"""

from __future__ import annotations

import builtins
import os
import sys
from importlib.machinery import ModuleSpec, SourceFileLoader
from types import CodeType, ModuleType
from typing import Any

from ...judge import answers, reading
from ...judge.student import Budget
from ...judge.verdict import Failure
from ...rpc import mirrors
from ...wire.layout import BUILTINS
from .conversation import Conversation
from .loading import StudentModules
from .source import TestFile

__builtins__ = BUILTINS

_LEAST_LOAD_SECONDS = 2
_LOADED = (object, object, [(str, int, str)])
_SHORTEST_CODE = 4
_get_code = SourceFileLoader.get_code


class StandIns(StudentModules):
    def __init__(self, file: TestFile, talk: Conversation) -> None:
        super().__init__(file, talk.unit.item)
        self.talk = talk
        self.seen: set[str] = set()
        self.fresh: set[str] = set()
        self.failed: tuple[str, BaseException] | None = None
        """The last file that could not be imported, and why."""
        self.has_starred = False

    def install(self) -> None:
        super().install()
        sys.path_hooks.insert(0, self.refuse_folder)
        SourceFileLoader.get_code = lambda loader, name: self.code_for(loader, name)  # type: ignore[method-assign, assignment]
        if not self.file.words.isdisjoint(("eval", "exec")):
            self.talk.evaluates = True
            vars(builtins).update(eval=self.evaluate, exec=self.execute)
        vars(os)["system"] = self.refuse_process
        if subprocess := sys.modules.get("subprocess"):
            subprocess.Popen._execute_child = self.refuse_process

    def exported(self, module: ModuleType) -> list[str]:
        self.has_starred = True
        names = str(self.talk.request("exports", module)).split()
        # Each name costs a request, so those that the tests never mention are left out where none can be looked up.
        everything = not self.file.words.isdisjoint(("globals", "vars", "eval", "dir", "getattr", "locals"))
        return [name for name in names if everything or name in self.file.words]

    def starred(self, module: ModuleType, name: str) -> Any:
        value = getattr(module, name)
        if name in sys.stdlib_module_names and mirrors.is_handle(value) and isinstance(value, ModuleType):
            # A test that leans on the student's `import math` gets a `math` that it can trust.
            return value if self.is_students(name) or name in ("this", "antigravity") else __import__(name)
        return value

    def is_theirs(self, value: object) -> bool:
        return mirrors.is_handle(value)

    def imported(self, name: str) -> None:
        self.talk.surroundings.watch(name)
        module: Any = sys.modules.get(name)
        if name == "runpy":
            vars(module)["_get_code_from_file"] = self.code_from_file
        elif name == "typing" and "get_type_hints" in self.file.words and "_hints" not in vars(module):
            vars(module).update(_hints=module.get_type_hints, get_type_hints=self.type_hints)
        elif name == "doctest":
            find = module.DocTestFinder.find
            module.DocTestFinder.find = lambda finder, value, *args, **kwargs: (
                self.talk.cannot("doctest would run the student's docstrings as tests")
                if mirrors.is_handle(value)
                else find(finder, value, *args, **kwargs)
            )

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        talk, path = self.talk, self.paths.get(spec.name)
        talk.surroundings.note_fake_modules()
        budget, started = talk.budget, talk.unit.student.cpu
        talk.budget = Budget(talk.unit.student, max(budget.seconds, _LEAST_LOAD_SECONDS), f"loading {path} ")
        try:
            loaded = talk.request("import", spec.name, path, spec.name in self.seen)
        except BaseException as error:
            if path or not isinstance(error, ModuleNotFoundError):
                self.failed = path or spec.name, error
            raise
        finally:
            talk.budget = budget
            budget.cpu_deadline += talk.unit.student.cpu - started
        if not answers.has_shape(loaded, _LOADED) or ModuleType not in mirrors.order_of(type(loaded[0])):
            talk.end(Failure("load", f"{path or spec.name} did not give a module"))
        module: ModuleType = loaded[0]
        talk.unit.note_stepped_over(loaded[2])
        # The import system's own attributes are this side's.
        local = object.__getattribute__(module, "__dict__")
        local.update(__name__=spec.name, __spec__=spec, __loader__=self, __package__=spec.parent)
        if path or loaded[1]:
            local["__file__"] = os.path.join(talk.folder, path or spec.name.replace(".", "/") + ".py")
        if spec.submodule_search_locations is not None:
            local["__path__"] = []
        self.seen.add(spec.name)
        self.fresh.add(spec.name)
        return module

    def exec_module(self, module: ModuleType) -> None:
        name = module.__name__
        if name in self.fresh:
            self.fresh.remove(name)
        elif name in self.paths:
            self.talk.request("reload", module, self.paths[name])

    def get_code(self, name: str) -> CodeType:
        """For `runpy.run_module`."""
        return self.runner(self.paths[name])

    def runner(self, path: str) -> CodeType:
        """Code that runs a student's file on the student side, and takes over the names that it defined."""
        return compile(f"__import__({__name__!r}, fromlist=['run']).run({path!r}, globals())", "<student>", "exec")

    def students_file(self, file: str) -> str | None:
        """Which of the student's files a test means by this path, if any."""
        file = os.path.realpath(file)
        if file.startswith(self.talk.folder + "/"):
            return os.path.relpath(file, self.talk.folder)
        # In the teacher's own layout it lay beside the tests, or a folder above.
        near = file.startswith(os.path.dirname(self.file.bundle)) or not os.path.exists(file)
        return next((path for path in self.paths.values() if near and file.endswith("/" + path)), None)

    def code_for(self, loader: Any, name: str) -> CodeType | None:
        library = _is_library(loader.path)
        path = None if library else self.students_file(loader.path)
        return self.runner(path) if path else _get_code(loader, name)

    def code_from_file(self, *arguments: str) -> Any:
        file = arguments[-1]
        path = self.students_file(file)
        code = self.runner(path) if path else _get_code(SourceFileLoader("script", file), "script")
        # Older versions of `runpy` pass a name first, and want the path back.
        return (code, file) if len(arguments) == 2 else code

    def refuse_folder(self, entry: str) -> Any:
        """Nothing is imported from the unit's folder, though a test may put it on `sys.path`."""
        real = os.path.realpath(entry)
        if not (real + "/").startswith(self.talk.folder + "/") or os.path.isfile(real) and real.endswith(".py"):
            raise ImportError
        return _Nothing()

    def refuse_process(self, *_: object) -> None:
        self.talk.cannot("it starts a process. Use `runpy.run_path`, or a case with `script = true`")

    def type_hints(self, value: Any, *args: Any, **kwargs: Any) -> Any:
        if mirrors.is_handle(value):
            return self.talk.request("hints", value, kwargs.get("include_extras", False))
        return sys.modules["typing"]._hints(value, *args, **kwargs)

    def is_students_text(self, code: Any) -> bool:
        if type(code) is not str:
            return False
        if any(text == code or (len(text) >= _SHORTEST_CODE and text in code) for text in self.talk.received):
            return True
        return any(code == file["text"] for file in self.talk.unit.sources.files.values() if file["text"])

    def evaluate(self, code: Any, *scopes: Any, **options: Any) -> Any:
        """`eval(repr(point))` is evaluated on the student side, where it can name the student's own objects."""
        caller = sys._getframe(1)
        scopes = _scopes(caller, scopes)
        if not (caller.f_code.co_filename.startswith(self.file.bundle) and self.is_students_text(code)):
            return eval(code, *scopes, **options)
        visible = {name: value for scope in scopes if scope for name, value in scope.items()}
        return self.talk.request(
            "evaluate", code, {n: v for n, v in visible.items() if mirrors.is_handle(v) or self.talk.name_for(v)}
        )

    def execute(self, code: Any, *scopes: Any, **options: Any) -> None:
        caller = sys._getframe(1)
        scopes = _scopes(caller, scopes)
        if caller.f_code.co_filename.startswith(self.file.bundle):
            if path := self.file_with(code):
                code = self.runner(path)
            elif self.is_students_text(code):
                self.talk.cannot("it passes text from the student's code to `exec`")
        exec(code, *scopes, **options)

    def file_with(self, code: Any) -> str | None:
        """The student's file that this text or code is."""
        if isinstance(code, CodeType):
            return None if code.co_filename.startswith("<") else self.students_file(code.co_filename)
        text = code.decode(errors="replace") if isinstance(code, bytes) else code
        for path in self.paths.values():
            # The student's code may have rewritten its own file since it was staged.
            with open(os.path.join(self.talk.folder, path), errors="replace") as file:
                if text in (file.read(), self.talk.unit.sources.text(path)):
                    return path
        return None

    def check_syntax(self, path: str) -> None:
        reading.check_syntax(self.talk.unit.job["reading"], self.talk.unit.sources, path)


class _Nothing:
    def find_spec(self, *_: object) -> None:
        return None


def _is_library(path: str) -> bool:
    return path.startswith((sys.base_prefix + "/lib", sys.prefix + "/lib"))


def _scopes(caller: Any, scopes: tuple[Any, ...]) -> tuple[Any, ...]:
    """The namespaces that the real `eval` or `exec` would have used, had `caller` called it."""
    if not scopes or scopes[0] is None:
        scopes = caller.f_globals, scopes[1] if len(scopes) > 1 and scopes[1] is not None else caller.f_locals
    if isinstance(scopes[0], dict):
        scopes[0].setdefault("__builtins__", caller.f_builtins)
    return scopes


def run(path: str, namespace: dict[str, Any]) -> None:
    defined = mirrors.peer.request("run", path, str(namespace.get("__name__", "__main__")))
    # These may be the test's own globals, where nothing that it judges with may be replaced.
    own = "__file__" in namespace and any(name.lower().startswith("test") or name == "unittest" for name in namespace)
    namespace.update(item for item in dict(defined).items() if not own or item[0] not in (*namespace, *BUILTINS))
