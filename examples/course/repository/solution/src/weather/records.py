"""Daily temperatures."""

import csv
import statistics


def read(path):
    with open(path) as file:
        return {int(row["day"]): float(row["degrees"]) for row in csv.DictReader(file)}


def summary(degrees):
    return f"Warmest: day {max(degrees, key=degrees.get)}\nMean: {statistics.mean(degrees.values())}\n"
