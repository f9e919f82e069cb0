"""What is chosen of one item for check.pyz, as it is gathered."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import PurePosixPath
from typing import Any

from ..selfcheck.contents import PlanItem, PlanUnit, kind_of
from .excerpt import Piece, TeacherCode, strings_of
from .giveaways import Giveaway, Giveaways
from .hidden import Hidden
from .mentions import Mentions, Naming
from .request import Request
from .strip import has_markers

_NEVER_DATA = (".py", ".ipynb", ".toml", ".ok", ".zip")


class Selection:
    def __init__(self, request: Request, item: PlanItem, secrets: Hidden) -> None:
        self.request = request
        self.item = item
        self.secrets = secrets
        self.giveaways = Giveaways(request, item)
        self.teacher_files: list[str] = list(item.get("teacher_files", ()))
        private = [path for path in self.teacher_files if not (self.is_given(path) or self.is_students(path))]
        modules = [path for path in private if path.endswith(".py") and not self._stands_for_students(path)]
        self.code = TeacherCode({path: request.text(path) for path in modules})
        cases = [case for unit in item["units"] for case in unit["cases"]]
        spoken_for = self.giveaways.solution_files.union(*map(files_of_case, cases))
        self._private_data = [path for path in private if not path.endswith(_NEVER_DATA) and path not in spoken_for]

        self.units: list[PlanUnit] = []
        self.hidden = sum(map(self.is_hidden, cases))
        self.left_out: dict[Giveaway, list[str]] = {}
        """The names of the visible cases that are not chosen, by the reason."""
        self.kept: set[Piece] = set()
        self.mentions = Mentions()
        """All that the chosen tests say, to find which files and vars they use."""
        self.files: dict[str, bytes] = {}
        """Those of the bundle that go in besides excerpts."""
        self.given: dict[str, bytes] = {}
        """What a unit's folder gets."""
        self.withheld: list[str] = []
        """The data files that it does not, since they are for hidden tests."""
        self.settings: PlanItem = {}
        """These replace the item's own."""
        self.libraries: list[str] = []

    @property
    def has_solution(self) -> bool:
        """A copy at the top of the tests folder may be only a starter, unless it marks its solutions."""
        is_marked = any(has_markers(path, text) for path, text in self.sample.items())
        return "solution" in self.item or bool(self.item.get("sample_folder")) or is_marked

    @property
    def sample(self) -> dict[str, str]:
        """The texts of the teacher's version of the student's files."""
        return self.request.samples.get(self.item["name"], {})

    def units_of(self, *kinds: str) -> list[PlanUnit]:
        return [unit for unit in self.item["units"] if kind_of(unit) in kinds]

    def is_hidden(self, case: dict[str, Any]) -> bool:
        return bool(self.item.get("hidden") or case.get("hidden") or case.get("visibility", "visible") != "visible")

    def is_given(self, path: str) -> bool:
        listed = (*self.item.get("data_files", ()), *self.item.get("starter_files", ()), *self.item.get("shared", ()))
        return is_under(path, listed)

    def is_students(self, path: str) -> bool:
        is_test = path in self.item.get("suite", ()) or path.endswith("conftest.py")
        return not is_test and is_under(path, (*self.item["files"], *self.item.get("student_paths", ())))

    def _stands_for_students(self, path: str) -> bool:
        """A test that imports `lab` means the student's, and not `solution/lab.py`."""
        names = [*self.item["files"], *((*self.sample, "__init__.py") if path in self.giveaways.solution_files else ())]
        return any(PurePosixPath(name).name == PurePosixPath(path).name for name in names)

    def leave_out(self, cases: Iterable[dict[str, Any]], giveaway: Giveaway) -> None:
        for case in cases:
            self.left_out.setdefault(giveaway, []).append(case["name"])

    def giveaway_in(self, pieces: set[Piece]) -> Giveaway | None:
        """Why this code, or the data that it reads, is not to be shown."""
        if giveaway := self.giveaways.among(pieces, self.secrets.pieces):
            return giveaway
        for path in self.data_read_by(pieces):
            if self.secrets.naming_of(path)[-1] and not self.giveaways.is_shared(path):
                return Giveaway(f"{path} may have the data of hidden tests too", path)
        return None

    def data_read_by(self, pieces: Iterable[Piece]) -> list[str]:
        """Naming a folder is naming all that it holds, unless hidden tests have a share in that."""
        mentions = Mentions(strings_of(pieces))
        paths = []
        for path in self._private_data:
            naming = mentions.of(path)
            is_named = naming[-1] >= Naming.WITHOUT_ENDING and not self.secrets.owns(path, mentions)
            is_open = self.giveaways.is_shared(path) or not any(self.secrets.naming_of(path))
            if is_named or (any(naming) and is_open):
                paths.append(path)
        return paths


def files_of_case(case: dict[str, Any]) -> list[str]:
    """A program's input and answer."""
    files = (case.get("call", {}).get("stdin_file"), case.get("expect", {}).get("stdout_file"))
    return [file["path"] for file in files if file]


def is_under(path: str, places: Iterable[str]) -> bool:
    return any(f"{path}/".startswith(place.rstrip("/") + "/") for place in places)
