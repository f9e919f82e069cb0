"""Which Python packages another machine has to install for these tests."""

from __future__ import annotations

import ast
import contextlib
from importlib import metadata

from .request import Refusal, Request

_FILE = "requirements.txt"
# sealmark stands in for these.
_NEVER_NEEDED = ("gradescope_utils", "otter", "nbgrader", "client", "IPython", "google")


def requirements(request: Request) -> str:
    """The teacher's own list, or else this interpreter's versions of what the tests and solutions import."""
    usual = [folder / _FILE for folder in (request.bundle, request.bundle.parent)]
    if path := request.requirements or next((path for path in usual if path.is_file()), None):
        try:
            content = path.read_bytes()
            # PowerShell's `pip freeze > requirements.txt` writes UTF-16.
            return content.decode("utf-16" if content[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")
        except (OSError, UnicodeError) as error:
            raise Refusal(f"cannot read the requirements in {path}: {error}") from None
    known = metadata.packages_distributions()
    names = {name for module in _imported(request) - set(_NEVER_NEEDED) for name in known.get(module, ())}
    return "".join(f"{name}=={metadata.version(name)}\n" for name in sorted(names))


def _imported(request: Request) -> set[str]:
    modules = set()
    own = set()
    for item in request.items:
        modules.update(item.get("allowed_imports", ()))
        paths = [path for path in item.get("teacher_files", ()) if path.endswith(".py")]
        own |= {part.removesuffix(".py") for path in (*paths, *item["files"]) for part in path.split("/")}
        for path in paths:
            with contextlib.suppress(SyntaxError, ValueError):
                tree = ast.parse(request.text(path))
                modules |= _imported_by(tree)
                if path in item.get("suite", ()) and _needs_pytest(tree, paths):
                    modules.add("pytest")
    return {name.partition(".")[0] for name in modules} - own


def _imported_by(tree: ast.Module) -> set[str]:
    names: set[str] = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            names.update(alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            names.add(node.module)
    return names


def _needs_pytest(tree: ast.Module, paths: list[str]) -> bool:
    """Tests outside a `TestCase` run under pytest where it is installed."""
    names = [getattr(node, "name", "") for node in tree.body if not getattr(node, "bases", None)]
    return any(name.lower().startswith("test") for name in names) or any("conftest" in path for path in paths)
