"""Replaces each file that it is given with its bytecode. It runs outside the sandbox, on sealmark's own code alone."""

import sys

# With `-c`, this is the working folder, which may hold anyone's modules.
del sys.path[0]

import marshal  # noqa: E402
import os  # noqa: E402

magic = sys.modules["_frozen_importlib_external"].MAGIC_NUMBER
# Two processes share the work.
helper = os.fork()
for source in sys.argv[1 + bool(helper) :: 2]:
    with open(source, "rb") as file:
        code = compile(file.read(), source, "exec", optimize=2)
    with open(source + "c", "wb") as compiled:
        compiled.write(magic + bytes(12) + marshal.dumps(code))
    os.unlink(source)
os._exit(helper and os.waitpid(helper, 0)[1] and 1)
