"""Describes the interpreter that runs it, as NUL-separated `key=value` words.

It runs outside the sandbox, before any teacher or student file is touched. An interpreter that is too old has to get
as far as printing its version, so this file keeps to syntax that Python 2 accepts.
"""

import sys

sys.stdout.write("version=" + ".".join(map(str, sys.version_info[:3])) + "\0")
if sys.hexversion < 0x030A0000:
    sys.exit()

# With `-c`, this is the working folder, which may hold anyone's modules.
del sys.path[0]

import os  # noqa: E402
import site  # noqa: E402

words = [("executable", sys.executable), ("build", sys.version), ("prefix", sys.prefix)]
words += [("base", path) for path in (sys.exec_prefix, sys.base_prefix, sys.base_exec_prefix)]
packages = site.getsitepackages() + ([site.getusersitepackages()] if site.ENABLE_USER_SITE else [])
words += [("packages", path) for path in packages if os.path.isdir(path)]
words += [("possible", path) for path in packages]
words += [("path", path) for path in sys.path if os.path.isdir(path)]
words.append(("standard", os.path.dirname(os.__file__)))
sys.stdout.flush()
sys.stdout.buffer.write(b"".join(os.fsencode(key + "=" + value + "\0") for key, value in words))
sys.stdout.flush()
