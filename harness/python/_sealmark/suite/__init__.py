"""Runs a teacher's unittest or pytest file on the teacher side, against code that stays on the student side.

`teacher_side` runs the test, and `student_side` runs the student's code for it. They work on each other's objects
through the `rpc` package, and keep their interpreters alike through `state_changes`.
"""
