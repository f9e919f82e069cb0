"""Gathers what students get: files to start from, the files that the tests give them, and check.pyz."""

from __future__ import annotations

import hashlib
import io
import json
import shutil
import tempfile
import zipfile
from collections.abc import Mapping
from pathlib import Path

from ..selfcheck.contents import GIVEN, INDEX, SOLUTION_SKIPS, Contents, Part, kind_of
from ..selfcheck.main import check_part
from ..selfcheck.result import Result
from ..selfcheck.wording import count
from . import visible
from .giveaways import Giveaway
from .request import Refusal, Request, say, short_list
from .selection import Selection
from .starters import STARTER_FOLDER, Starters

Files = dict[str, bytes]

CHECKER = "check.pyz"
_MANIFEST = "handout.json"
"""In check.pyz: the digest of each file that was written beside it."""
_NOT_FOR_STUDENTS = ("_sealmark/publish/", "_sealmark/boot.py")


class Handout:
    def __init__(self, request: Request) -> None:
        self._request = request
        for path in request.share:
            if not (request.is_in_zip or (request.bundle / path).is_file()):
                raise Refusal(
                    f"--share names {path}, which is not in {request.tests}: give its path inside that folder"
                )
        self._selections = visible.choose(request)
        self._runtime = request.scratch / "trial" / "check"
        self.files: Files = {}
        """All but check.pyz."""

        _write_files(self._runtime, self._checker_contents())
        for index, selection in enumerate(self._selections):
            self.files |= selection.given
            self._try_solution(index, selection)
        self._starters = Starters(request, self._selections, self._run).gather()
        self.files |= {path: each.content for path, each in self._starters.items()}
        self._solved_by_starter = [
            each.item["name"] for index, each in enumerate(self._selections) if self._passes(index)
        ]

    def _part(self, index: int) -> Part:
        selection = self._selections[index]
        return {
            "item": selection.settings,
            "units": selection.units,
            "bundle": f"parts/{index}/{self._request.bundle.name}",
            "given": list(selection.given),
            "libraries": selection.libraries,
            "hidden": selection.hidden,
            "left_out": sum(map(len, selection.left_out.values())),
        }

    def _checker_contents(self) -> Files:
        python = self._request.scratch
        paths = [path.relative_to(python).as_posix() for path in sorted(python.glob("_sealmark/**/*.py"))]
        files = {path: (python / path).read_bytes() for path in paths if not path.startswith(_NOT_FOR_STUDENTS)}
        files["__main__.py"] = (python / "check_main.py").read_bytes()
        files["checker_script.py"] = (python / "checker_script.py").read_bytes()
        contents: Contents = {"parts": list(map(self._part, range(len(self._selections))))}
        files[INDEX] = json.dumps(contents).encode()
        for part, selection in zip(contents["parts"], self._selections, strict=True):
            # A zip keeps no empty folder.
            files[f"{part['bundle']}/.keep"] = b""
            files |= {f"{part['bundle']}/{path}": content for path, content in selection.files.items()}
            files |= {f"{GIVEN}/{path}": content for path, content in selection.given.items()}
        return files

    def _checker(self) -> bytes:
        """The same tests give the same bytes."""
        manifest = {path: _digest(content) for path, content in self.files.items()}
        archive = io.BytesIO()
        with zipfile.ZipFile(archive, "w") as contents:
            for path, content in sorted(
                (self._checker_contents() | {_MANIFEST: json.dumps(manifest).encode()}).items()
            ):
                contents.writestr(zipfile.ZipInfo(path), content, zipfile.ZIP_DEFLATED)
        return archive.getvalue()

    def _run(self, index: int, texts: Mapping[str, str]) -> list[Result]:
        return self._run_on_files(index, {path: text.encode() for path, text in texts.items()})

    def _passes(self, index: int) -> bool:
        """Whether the starter passes all of an item. Most fail its first unit, and are tried no further."""
        if not any(starter.may_hold_code for starter in self._starters.values()):
            return False
        trials = (self._run_on_files(index, self.files, most_units) for most_units in (1, None))
        return all(results and not any(result.has_failed for result in results) for results in trials)

    def _run_on_files(self, index: int, files: Files, most_units: int | None = None) -> list[Result]:
        """What check.pyz makes of these files, rules apart."""
        part = self._part(index)
        part["units"] = [unit for unit in part["units"] if kind_of(unit) != "rules"][:most_units]
        folder = Path(tempfile.mkdtemp(dir=self._request.scratch))
        _write_files(folder, files)
        results = check_part(self._runtime, part, folder).results
        shutil.rmtree((self._runtime / part["bundle"]).parent / "built", ignore_errors=True)
        return results

    def _try_solution(self, index: int, selection: Selection) -> None:
        """A test that the solution does not pass in check.pyz would fail students who are right."""
        if not selection.has_solution:
            return
        tests = [unit for unit in selection.units if kind_of(unit) == "test"]
        for test in tests:
            test[SOLUTION_SKIPS] = True
        results = self._run(index, selection.sample)
        skipped = {result.case["name"] for result in results if result.cause == "skipped"}
        for test in tests:
            test[SOLUTION_SKIPS] = test["cases"][0]["name"] in skipped
        failed = {result.case["name"]: result.detail["message"] for result in results if result.has_failed}
        for unit in list(selection.units):
            failures = [case for case in unit["cases"] if case["name"] in failed]
            # A scenario's steps depend on each other. Another grader's tests run whichever of them are reported.
            dropped = failures if kind_of(unit) == "other_grader" or not failures else unit["cases"]
            for case in dropped:
                message = failed.get(case["name"], failed[failures[0]["name"]]).partition("\n")[0]
                selection.leave_out([case], Giveaway(f"your solution does not pass it in {CHECKER}: {message}"))
            unit["cases"] = [case for case in unit["cases"] if case not in dropped]
            if not unit["cases"]:
                selection.units.remove(unit)

    def write(self) -> None:
        folder = self._request.output
        files = self.files | {CHECKER: self._checker()}
        for path in _replaceable(self._request, files):
            (folder / path).unlink(missing_ok=True)
        _write_files(folder, files)
        self._tell()

    def _tell(self) -> None:
        for selection in self._selections:
            name = selection.item["name"]
            for (reason, file), cases in selection.left_out.items():
                remedy = f". If students may read that, add --share {file}" if file else ""
                say(f"warning: {CHECKER} leaves out {short_list(cases)} of `{name}`, because {reason}{remedy}")
        if withheld := sorted({path for each in self._selections for path in each.withheld} - self.files.keys()):
            remedy = "If students need such a file, name it with --share"
            say(f"warning: not handed out, as data of hidden tests: {short_list(withheld)}. {remedy}")
        for name in self._solved_by_starter:
            remedy = "Read it, and mark what students are to write with BEGIN SOLUTION and END SOLUTION"
            say(f"warning: the starter passes every visible test of `{name}`, so it may hold the solution. {remedy}")
        shown = sum(len(unit["cases"]) for selection in self._selections for unit in selection.units)
        hidden = sum(selection.hidden for selection in self._selections)
        say(f"Wrote {self._request.output}:")
        for path, each in self._starters.items():
            say(f"  {path}: {each.origin}")
        if others := [path for path in self.files if path not in self._starters]:
            say(f"  {short_list(others, 20)}")
        without = f", and not the {count(hidden, 'hidden one')}" if hidden else ""
        say(f"  {CHECKER}: runs {count(shown, 'test')}{without}")
        inside = sorted({path for selection in self._selections for path, text in selection.files.items() if text})
        if inside:
            say(f"Students can unzip {CHECKER}, and read what its tests need of {short_list(inside, 20)}.")


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _write_files(folder: Path, files: Files) -> None:
    for path, content in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(content)


def _replaceable(request: Request, files: Files) -> list[str]:
    """The files of the earlier handout in this folder. Refuses if anything of the teacher's would be lost or leak."""
    folder = request.output
    request.require_output_apart()
    try:
        with zipfile.ZipFile(folder / CHECKER) as earlier:
            manifest: dict[str, str] = json.loads(earlier.read(_MANIFEST))
    except (OSError, KeyError, ValueError, zipfile.BadZipFile):
        manifest = {}
        if folder.exists() and any(not path.name.startswith(".") for path in folder.iterdir()):
            raise Refusal(f"{folder} has files in it, and is no handout: choose a new folder with -o") from None
    earlier_files = [path for path in manifest if (folder / path).resolve().is_relative_to(folder.resolve())]
    for path in {*earlier_files, *files} - {CHECKER}:
        if (folder / path).is_file():
            content = (folder / path).read_bytes()
            if _digest(content) != manifest.get(path) and content != files.get(path):
                remedy = f"Keep your own version in a folder called {STARTER_FOLDER} beside the tests, and remove this"
                raise Refusal(f"{folder / path} has been changed since it was written. {remedy}")
    return earlier_files
