"""A class of pandas notebooks with an otter autograder, and `otter run` on them."""

import json
import subprocess
import sys
import zipfile
from pathlib import Path

ROWS = 5000
# For each question: the student's cell, a visible test and a hidden one.
QUESTIONS = [
    ('sales["value"] = sales.price * sales.units', "sales.shape == (5000, 4)", "sales.value.sum() > 0"),
    ('by_shop = sales.groupby("shop").value.sum()', "len(by_shop) == 7", "by_shop.sum() == sales.value.sum()"),
    ("best = by_shop.idxmax()", "best in by_shop.index", "by_shop[best] == by_shop.max()"),
    (
        "def cheap(table, most):\n    return table[table.price <= most]",
        "len(cheap(sales, 0)) == 0",
        "len(cheap(sales, 1)) == 100",
    ),
    ("spread = sales.price.std()", "0 < spread < 50", "np.isclose(spread, 14.43, atol=0.01)"),
]


def write_class(folder: Path, students: int) -> None:
    """The autograder is `tests/sales-autograder.zip`. Each student's notebook differs from the others'."""
    (folder / "tests").mkdir(parents=True)
    rows = "".join(f"shop {row % 7},{row % 50 + 1},{row % 11}\n" for row in range(ROWS))
    sources = ['import otter\ngrader = otter.Notebook("sales.ipynb")']
    sources.append('import numpy as np\nimport pandas as pd\nsales = pd.read_csv("sales.csv")\nsales.head()')
    with zipfile.ZipFile(folder / "tests/sales-autograder.zip", "w") as archive:
        archive.writestr("otter_config.json", "{}")
        archive.writestr("files/sales.csv", "shop,price,units\n" + rows)
        for number, (answer, visible, hidden) in enumerate(QUESTIONS, 1):
            cases = [{"code": f">>> bool({code})\nTrue", "hidden": code == hidden} for code in (visible, hidden)]
            test = {"name": f"q{number}", "suites": [{"cases": cases}]}
            archive.writestr(f"tests/q{number}.py", f"OK_FORMAT = True\ntest = {test!r}\n")
            sources += [answer, f'grader.check("q{number}")']
    for student in range(students):
        cell: dict[str, object] = {"cell_type": "code", "metadata": {}, "outputs": [], "execution_count": None}
        cells = [cell | {"source": source} for source in (f"student = {student}", *sources)]
        path = folder / f"submissions/s{student}/sales.ipynb"
        path.parent.mkdir(parents=True)
        path.write_text(json.dumps({"nbformat": 4, "nbformat_minor": 4, "metadata": {}, "cells": cells}))


def otter_run(folder: Path, student: str) -> None:
    """A time counts only if the student got full marks."""
    own = folder / "submissions" / student
    command = ["run", "sales.ipynb", "-a", str(folder / "tests/sales-autograder.zip"), "-o", str(folder)]
    subprocess.run([sys.executable, "-m", "otter", *command], cwd=own, capture_output=True, check=True)
    results = json.loads((folder / "results.json").read_text())
    if sum(test.get("score", 0) for test in results["tests"]) != len(QUESTIONS):
        sys.exit("otter did not give a correct notebook full marks")
