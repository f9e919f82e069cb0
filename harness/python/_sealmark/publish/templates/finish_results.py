"""Puts sealmark's results where Gradescope reads them. Gradescope needs a score even where the grade is withheld."""

import json
import os
import sys

exported, destination = sys.argv[1:]
with open(exported, encoding="utf-8") as file:
    results = json.load(file)
if "score" not in results:
    results["score"] = 0
    results["output"] += "\nThis 0 only stands in for your grade. Tell your teacher."
with open(f"{destination}.new", "w", encoding="utf-8") as file:
    json.dump(results, file, indent=2)
os.replace(f"{destination}.new", destination)
