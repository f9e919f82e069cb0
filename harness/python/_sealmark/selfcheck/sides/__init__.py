"""What runs in the processes that check.pyz starts: a `student` side, or a `teacher` side. Each has a `clock`."""
