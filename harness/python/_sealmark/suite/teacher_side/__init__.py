"""The teacher side of a suite. No code of a student's may run here, since this process gives the verdict.

`server` is the way in. `preload` readies the fork server, `listing` fixes a file's tests before grading, and `session`
runs them against one student.

    the course's one folder     `course` over `places` and `owners`, reached through `file_hooks`
    reading a test file         `suite_file`, `source`, `scripts`
    running its tests           `file_run`, with a runner for each framework: `pytest_runner` (and `pytest_config`),
                                `unittest_runner`, `script_runner`. Also `outcome`, `gradescope`, `repeatable`
    its `import lab`            `importer` and `module_search`, with `remote_importer` while grading and
                                `listing_importers` before
    talking to the student      `connection` over `channel`, with `identity` and `subclassing`
    repeating its patches       `state_capture`, with `patches`, `streams` and `library_hooks`
    keeping the student out     `access_guard`, `operators` with `comparing`, `remote_code` with `own_text`
    otter, nbgrader, ok, doctest  `other_graders`, which has its own way in
    what a failure means        `verdicts`
"""
