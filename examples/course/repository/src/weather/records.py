"""Daily temperatures."""


def read(path):
    """The degrees on each day of a CSV file, by the day's number."""
    raise NotImplementedError


def summary(degrees):
    """Two lines: the warmest day, and the mean."""
    raise NotImplementedError
