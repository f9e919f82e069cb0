"""Runs the tests that `graders` reads on the teacher side, against a student's code on the other.

`server` is the way in. `listing` fixes the tests before grading, and `session` runs them for one student. A test's
names come from `student_scope`, which leaves to `trusted_names` those that a student must not choose.
"""
