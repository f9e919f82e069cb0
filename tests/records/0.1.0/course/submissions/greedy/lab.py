import os


def largest(numbers):
    if not numbers:
        return len(b"x" * (200 << 20))
    if numbers[0] < 0:
        return "none"
    while numbers[0] == 3:
        pass
    return int(input())


class Counter:
    def bump(self):
        os._exit(3)
