from otter.test_files import test_case

OK_FORMAT = False

name = "q2"


@test_case(points=1)
def some_days(wet_days):
    assert wet_days([0, 3, 5], 1) == 2


@test_case(points=2, failure_message="A day with exactly `least` is not wet.")
def on_the_edge(wet_days):
    assert wet_days([1, 1, 2], 1) == 1
