def same_size(result, expected):
    """Full marks for the answer, and half for a number near it."""
    if result == expected:
        return True
    return 0.5 if abs(result - expected) <= 2 else False
