"""`sealmark handout` and `sealmark package`. This runs on the teacher's machine, after the planner.

    the command                     `main`, reading a `request`
    what students may see           `visible`, from `visible_calls`, `visible_tests` and `visible_graders`
    what they may not               `hidden`, with `mentions` to say which files a test names
    cutting Python down to that     `excerpt`, with `giveaways` to say what would tell too much
    what students get               `handout`, with `starters` and `strip`
    the packages                    `gradescope` and `github`, with `libraries` and the files in `templates`

It runs the teacher's expressions and solution outside any sandbox. No student's code is involved.
"""
