"""Runs a checker script as Python would, and tells by the exit status whether an error is the teacher's own.

The arguments are the bundle and the script. `harness/src/job/script.rs` reads the status.
"""

import os
import sys

_MISTAKE_STATUS = 78


def main() -> None:
    bundle, script = sys.argv[1:]
    runtime = os.path.dirname(__file__)
    sys.argv = [script]
    sys.path = [os.path.dirname(script), *(folder for folder in sys.path if folder != runtime)]
    program = sys.modules["__main__"] = type(sys)("__main__")
    program.__file__ = script
    try:
        with open(script, "rb") as file:
            code = compile(file.read(), script, "exec", dont_inherit=True)
        exec(code, vars(program))
    except Exception as error:
        sys.excepthook(type(error), error, error.__traceback__)
        sys.path.insert(0, runtime)
        from _sealmark.judge.failure import Territory, is_teachers_mistake

        sys.exit(_MISTAKE_STATUS if is_teachers_mistake(error, Territory(bundle)) else 1)


main()
