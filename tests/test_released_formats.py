"""What release 0.1.0 made of a small class still goes through every stage, with the same results and digest.

`records/0.1.0` has the class in `course/`, and what that release's four stages wrote for it, one after the other.
These files are never made again. Only their paths were changed, to `/course` and `/usr/bin/python3`.
"""

import json
import shutil

import pytest
from support import PYTHON, ROOT, run

SAMPLE = ROOT / "tests/records/0.1.0"
PLAN = (SAMPLE / "plan.jsonl").read_bytes()
FRAMES = (SAMPLE / "frames").read_bytes()
RECORD = (SAMPLE / "record.jsonl").read_bytes()
GRADES = json.loads((SAMPLE / "grades.json").read_bytes())


def stage(name, *args, input=None, status=0):
    return run(f"sealmark-{name}", *args, input=input, text=False, status=status).stdout


def lines(data):
    return [json.loads(line) for line in data.splitlines()]


def outcomes(record):
    """What decides each case's marks. Messages are left out, since they differ between versions of Python."""
    _header, *units, _closing = lines(record)
    return {
        (unit["student"], unit["item"], case["name"]): {
            key: case.get(key) for key in ("status", "fault", "cause", "share")
        }
        for unit in units
        for case in unit["cases"]
    }


def released_part(value, released):
    """The value without the keys that later releases have added, at any depth."""
    if isinstance(value, dict) and isinstance(released, dict):
        return {key: released_part(value[key], released[key]) for key in value if key in released}
    if isinstance(value, list) and isinstance(released, list) and len(value) == len(released):
        return [released_part(one, other) for one, other in zip(value, released, strict=True)]
    return value


@pytest.fixture
def folder(tmp_path):
    """A copy of the class."""
    return shutil.copytree(SAMPLE / "course", tmp_path.resolve() / "course")


def plan_at(folder):
    """The released plan, for the class in this folder and the interpreter under test."""
    plan = PLAN.replace(b'"/course/', json.dumps(f"{folder}/").removesuffix('"').encode())
    return plan.replace(b'"/usr/bin/python3"', json.dumps(PYTHON).encode())


def test_the_sample_covers_each_kind_of_unit_and_many_causes():
    found = outcomes(RECORD)
    assert {"plain", "negative", "counter / second", "rules", "Greeting::test_name"} <= {name for _, _, name in found}
    assert {case["status"] for case in found.values()} == {"passed", "failed", "error", "timeout", "missing", "skipped"}
    assert {case["cause"] for case in found.values()} >= {"rejected", "rule", "memory", "exited", "not_run", "review"}
    assert found["near", "cases", "negative"]["share"] == 0.5


def test_the_released_record_gives_the_same_grades_and_digest():
    # The status is 1 because one submission needs review.
    grades = json.loads(stage("gradebook", "--json", input=RECORD, status=1))
    assert grades["digest"] == lines(RECORD)[-1]["digest"]
    # A later release may warn of more.
    assert released_part(grades | {"warnings": []}, GRADES) == GRADES


def test_the_released_frames_give_the_same_record():
    header, *rest = lines(stage("recorder", input=FRAMES))
    released_header, *released_rest = lines(RECORD)
    assert rest == released_rest
    assert {**header, "sealmark": "0.1.0"} == released_header


def test_the_released_plan_gives_the_same_results_and_digest(folder, start):
    frames = stage("harness", *start, input=plan_at(folder))
    record = stage("recorder", input=frames)
    assert outcomes(record) == outcomes(RECORD)
    assert lines(record)[-1] == lines(RECORD)[-1]


def test_the_same_class_gives_the_released_digest(folder):
    command = ["run", folder / "submissions", "-t", folder / "tests", "--python", PYTHON]
    record = run("sealmark", *command, text=False, status=1).stdout
    assert lines(record)[0]["plan"]["items"] == lines(PLAN)[0]["items"]
    assert outcomes(record) == outcomes(RECORD)
    assert lines(record)[-1] == lines(RECORD)[-1]
