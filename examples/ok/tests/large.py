test = {
    "name": "large",
    "points": 2,
    "suites": [
        {
            "type": "doctest",
            "setup": ">>> from lab import *",
            "cases": [{"code": ">>> halve(10**30 + 2) == 5 * 10**29 + 1\nTrue"}],
        }
    ],
}
