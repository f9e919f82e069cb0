"""The teacher side: holds the tests, asks the student side one thing at a time, and makes the verdicts."""
