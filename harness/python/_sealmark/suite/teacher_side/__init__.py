"""The teacher side of a suite. No code of a student's may run here, since this process gives the verdict.

`server` is the way in. `preload` readies the fork server, `listing` fixes a file's tests before grading, and `unit`
runs one test against one student.

    reading a test file         `source`
    running its tests           `pytest_runner` with `direct_call`, `unittest_runner`, `outcome`, `gradescope`
    its `import lab`            `importer`, with `remote_importer` while grading and `listing_importers` before
    talking to the student      `connection` over `channel`, with `identity` and `subclassing`
    repeating its patches       `state_capture`, with `patches` and `streams`
    keeping the student out     `access_guard`, `comparing` and `remote_code`
"""
