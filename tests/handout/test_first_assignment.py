"""Follows docs/first-assignment.md, command for command."""

import csv
import os
import re
import subprocess
from pathlib import Path

from support import BIN, PYTHON, ROOT, run

BLOCK = re.compile(r"(?:(Save this as|Add this to) `([^`]+)`:\n\n)?```(\w+)\n(.*?)```", re.DOTALL)


def test_a_class_is_run_from_init_to_export(tmp_path):
    environment = os.environ | {"PATH": os.pathsep.join([str(BIN), str(Path(PYTHON).parent), os.environ["PATH"]])}
    folder = tmp_path
    printed = ""
    for action, path, language, text in BLOCK.findall((ROOT / "docs/first-assignment.md").read_text()):
        if action:
            with open(folder / path, "w" if action == "Save this as" else "a") as file:
                file.write(text)
        elif language == "text":
            for line in text.splitlines():
                assert line in printed
        else:
            assert language == "sh"
            for command in text.splitlines():
                if command.startswith("cd "):
                    folder /= command.removeprefix("cd ")
                    continue
                done = subprocess.run(command, shell=True, cwd=folder, env=environment, capture_output=True, text=True)
                printed = done.stdout + done.stderr
                assert done.returncode == command.endswith("# exit status 1"), printed

    with open(folder / "final.csv", encoding="utf-8-sig") as file:
        grades = {row["id"]: float(row["grade"]) for row in csv.DictReader(file)}
    # Ada passes 5 of 6 cases of `mean` and 1 of 2 of `largest`, and is given 5 points.
    assert (grades["ada"], grades["right"]) == (71.67, 50)
    assert "Think about negative numbers" in (folder / "results/feedback/ada.html").read_text()
    assert (folder / "grades.xlsx").exists()


def test_the_readmes_example(tmp_path):
    (*_, command), (*_, table) = BLOCK.findall((ROOT / "README.md").read_text())[:2]
    done = run(*command.split(), "-o", tmp_path, "--python", PYTHON, cwd=ROOT, status=0)
    assert set(table.splitlines()) <= set(done.stdout.splitlines())
