def halve(n):
    """Half of n, rounded down.

    >>> halve(7)
    3
    >>> halve(-1)
    -1
    """
    raise NotImplementedError


def countdown(n):
    """Prints n, then each half of it, down to 1.

    >>> countdown(5)
    5
    2
    1
    """
    raise NotImplementedError
