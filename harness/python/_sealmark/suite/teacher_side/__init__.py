"""The teacher side of a suite: `listing` fixes its tests before grading, and `unit` runs one of them."""
