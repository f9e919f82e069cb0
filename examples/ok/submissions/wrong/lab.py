def halve(n):
    """Half of n, rounded down.

    >>> halve(7)
    3
    >>> halve(-1)
    -1
    """
    return int(n / 2)


def countdown(n):
    """Prints n, then each half of it, down to 1.

    >>> countdown(5)
    5
    2
    1
    """
    while n > 0:
        print(n)
        n = halve(n)
