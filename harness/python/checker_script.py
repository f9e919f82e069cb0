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

        sys.exit(_MISTAKE_STATUS if is_teachers_mistake(error, Territory(bundle, has_named=_is_in_result)) else 1)


def _is_in_result(name: str) -> bool:
    """Stdin is a file. Its position is left alone, since that tells the host whether the script has read it."""
    import json

    try:
        given = json.loads(os.pread(0, os.fstat(0).st_size, 0))
    except (OSError, AttributeError):  # The script has closed it, or this is check.pyz.
        return False
    return name in json.dumps([given["result"], given["context"]["stdout"]], ensure_ascii=False)


main()
