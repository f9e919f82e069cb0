"""Analyses a submission without running it: its imports, its syntax and the rules that it breaks.

`syntax` compiles a file and lists its imports, and `student_files` says which of those are the student's own.
`notebook` compiles a notebook's cells. For the spec's `[rules]`, `scopes` outlines each file, `resolve` works out what
its names refer to, and `rules` judges that.

This runs in a confined child that may be ended at any moment, so each finding is yielded as soon as it is made.
The fork server loads it, and every module loaded there makes each unit slower: keep `ast`, `re` and `typing` out.
"""

from __future__ import annotations

from . import notebook, syntax
from .rules import RuleChecker
from .student_files import StudentFiles

TYPE_CHECKING = False
if TYPE_CHECKING:
    import _ast
    from collections.abc import Iterator
    from typing import Literal

    # The dotted name of an imported module that is not the student's.
    ImportEvent = tuple[Literal["import"], str]
    # A path, and the file's marshalled bytecode.
    CodeEvent = tuple[Literal["code"], str, bytes]
    # A path, a line or 0, and why the file does not compile.
    SyntaxEvent = tuple[Literal["syntax"], str, int, str]
    # A path, a line, and the rule that is broken there. The line is 0 where something required is missing.
    BrokenRuleEvent = tuple[Literal["broken"], str, int, str]
    Event = ImportEvent | CodeEvent | SyntaxEvent | BrokenRuleEvent

__all__ = ["read"]


def read(sources: dict[str, str], graded: list[str], rules: dict[str, list[str]] | None) -> Iterator[Event]:
    """Analyses the `graded` files, and the student's own modules that they import. `sources` has each text by path.

    For each file come its imports, then its code or its syntax error, then its broken rules. Rules that take every file
    to judge come last.
    """
    files = StudentFiles(sources, graded)
    checker = RuleChecker(rules, files) if rules else None
    announced_imports: set[str] = set()
    # Following an import adds to the list that this loop is reading.
    for path in files.reached:
        text = sources[path]
        compiled = _compile_notebook(text, path, files) if notebook.is_notebook(text) else None
        for name in syntax.names_imported_by(compiled[1].body) if compiled else syntax.imported_names(text):
            is_students = files.follow_import(name, path)
            if not is_students and name not in announced_imports:
                announced_imports.add(name)
                yield "import", name

        try:
            bytecode, tree = compiled or syntax.compile_file(text, path, keep_tree=checker is not None)
        except syntax.CannotCompile as error:
            yield "syntax", path, error.line, error.message
            continue
        yield "code", path, bytecode

        if checker is not None and tree is not None:
            for finding in checker.check_file(path, tree):
                yield "broken", *finding
    if checker is not None:
        for finding in checker.finish():
            yield "broken", *finding


def _compile_notebook(text: str, path: str, files: StudentFiles) -> tuple[bytes, _ast.Module]:
    """The tree has the code that magics write too, and the files that they run are reached."""
    bytecode, tree = notebook.compile_cells(text, path)
    for name in notebook.modules_run(tree):
        files.follow_import(name, path)
    tree.body += notebook.written_code(tree, path)
    return bytecode, tree
