def largest(numbers):
    if not numbers:
        raise ValueError("no numbers")
    return sorted(numbers)[-1]


class Counter:
    count = 0

    def bump(self):
        self.count += 1
        return self.count


def greet(name):
    return "Hello, " + name
