"""The `__main__.py` of check.pyz. It unpacks the archive, since the sides are processes that need real files.

Any Python 3 can read this file, so that an old one gets as far as the message.
"""

import os
import shutil
import sys
import tempfile
import zipfile

_OLDEST = (3, 10)


def main() -> int:
    if sys.version_info < _OLDEST:
        print("check.pyz needs Python 3.10 or later, and this is " + sys.version.split()[0], file=sys.stderr)
        return 2
    archive = os.path.abspath(sys.path[0])
    scratch = os.path.realpath(tempfile.mkdtemp(prefix="check-"))
    try:
        sys.path[0] = os.path.join(scratch, "check")
        with zipfile.ZipFile(archive) as contents:
            contents.extractall(sys.path[0])
        from _sealmark.selfcheck.main import main as check

        return check(sys.path[0], os.path.dirname(archive))
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


sys.exit(main())
