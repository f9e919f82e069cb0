OK_FORMAT = True

test = {
    "name": "q1",
    "points": 2,
    "suites": [
        {
            "type": "doctest",
            "cases": [
                {"code": ">>> type(total)\n<class 'float'>", "hidden": False},
                {"code": ">>> total\n18.0", "hidden": True},
            ],
        }
    ],
}
