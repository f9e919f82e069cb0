"""Makes the record of a very large class from that of a small one, without grading anyone again."""

import hashlib
import json
import struct
from pathlib import Path
from typing import Any


def enlarge(record: Path, students: int, target: Path) -> None:
    """The new class's students take the results of the old one's in turn."""
    header, *units, _ = (json.loads(line) for line in record.read_text().splitlines())
    models = header["plan"]["students"]
    units_of = {model["id"]: [unit for unit in units if unit["student"] == model["id"]] for model in models}
    model_of = {f"s{number:06}": models[number % len(models)] for number in range(students)}
    header["plan"]["students"] = [{**model, "id": id, "name": f"Student {id}"} for id, model in model_of.items()]

    digest = _Digest(header)
    target.parent.mkdir(parents=True, exist_ok=True)
    with target.open("w") as file:
        print(json.dumps(header), file=file)
        for id, model in model_of.items():
            for unit in units_of[model["id"]]:
                unit["student"] = id
                digest.add(unit)
                print(json.dumps(unit), file=file)
        print(json.dumps(digest.closing()), file=file)


def _sha256(value: object) -> bytes:
    return hashlib.sha256(json.dumps(value, separators=(",", ":"), ensure_ascii=False).encode()).digest()


class _Digest:
    """What recorder/src/digest.rs computes, for a class in which everyone handed something in."""

    def __init__(self, header: dict[str, Any]) -> None:
        items = [(item["name"], item["digest"]) for item in header["plan"]["items"]]
        students = [(student["id"], student["units"], None) for student in header["plan"]["students"]]
        self.header = _sha256((header["isolation"], items, students)).hex()
        self.sum = [0, 0, 0, 0]
        self.units = 0

    def add(self, unit: dict[str, Any]) -> None:
        outcome = ("status", "fault", "cause", "share")
        cases = [(case["name"], [case.get(field) for field in outcome]) for case in unit["cases"]]
        words = struct.unpack(">4Q", _sha256((unit["student"], unit["item"], unit["unit"], unit["submission"], cases)))
        self.sum = [(total + word) % 2**64 for total, word in zip(self.sum, words, strict=True)]
        self.units += 1

    def closing(self) -> dict[str, object]:
        return {"digest": _sha256((self.header, self.sum, self.units)).hex(), "units": self.units}
