def largest(numbers):
    return 1
