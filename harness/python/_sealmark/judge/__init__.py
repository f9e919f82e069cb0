"""The teacher side: the one definition of whether an answer is right, and the place where teacher code runs.

It only answers the host's requests, and keeps no clock. It reports what it finds as facts, and names no cause.

    taking requests             `server`, with `host`, `requests`, `spec` and `failure`
    before grading              `validate`, `reference`
    a case or a scenario        `scenario`, `compose`, then `answers` and `calls`
    what a case expects         `expectations`, `checkers`, `left_files`
    comparing and showing       `compare`, with `equality`, `ordering` and `introspect`; `show`
    the teacher's own things    `bundle`, `values`, `heard`
"""
