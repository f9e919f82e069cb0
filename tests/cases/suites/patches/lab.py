import datetime
import inspect
import logging
import os
import pathlib
import random
import statistics
import sys
import time
import warnings
from random import choice

RATE = 2
log = logging.getLogger("lab")


def fetch():
    raise ConnectionError


def price():
    return fetch() * RATE


def average(values):
    return statistics.mean(values)


def label_fetch():
    fetch.__signature__ = inspect.signature(price)


def greet():
    print("Hello,", input("Name: "))
    print("done", file=sys.stderr)


def add_lines():
    return sum(int(line) for line in sys.stdin)


def load(path):
    with open(path) as file:
        return [line.strip() for line in file]


def save(path, text):
    with open(path, "w") as file:
        file.write(text)


def copy(source, target):
    target.write_text(source.read_text())
    return target


def exists(path):
    return os.path.exists(path), pathlib.Path(path).is_file()


def roll():
    return random.randint(1, 1000)


def pick(items):
    return choice(items)


def wait():
    time.sleep(100)
    return time.monotonic()


def today():
    return datetime.date.today()


def setting():
    return os.environ.get("LAB_MODE"), sys.argv[1:]


def smallest(items):
    return min(items)


def old():
    warnings.warn("use new", DeprecationWarning)
    log.info("called %s", "old")


def leave():
    sys.exit(3)


if __name__ == "__main__":
    greet()
