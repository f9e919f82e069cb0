"""The program behind `sealmark handout` and `sealmark package`. Its argument is the folder that holds the request."""

import sys

from _sealmark.publish.main import main

sys.exit(main(sys.argv[1]))
