def largest(numbers):
    return max(0, numbers[0])


class Counter:
    def bump(self):
        return self.count


def greet(name):
    return "Hi, " + name
