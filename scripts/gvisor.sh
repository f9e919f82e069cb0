#!/bin/bash
# Runs `doctor` and tests under gVisor, which has no Landlock. What they write there does not reach this machine.
#
# On Debian, as root, after `make test`:
#   apt-get install runsc python3-pandas python3-pytest
#   scripts/gvisor.sh [PYTEST ARGUMENT]...
set -euo pipefail
cd "$(dirname "$0")/.."
[ $# -gt 0 ] || set -- tests -k '(example and everywhere) or test_users or without_landlock or (test_systems and everywhere)'
export CI=true SEALMARK_MAX_ABI=0 SEALMARK_TEST_PYTHON=${SEALMARK_TEST_PYTHON:-/usr/bin/python3}

in_gvisor() {
    runsc --platform=ptrace --network=none "do" --cwd "$PWD" "$@" 2>&1 < /dev/null | cat
}
in_gvisor "${SEALMARK_BIN:-target/debug}/sealmark" doctor --python "$SEALMARK_TEST_PYTHON"
in_gvisor .venv/bin/pytest -q -p no:cacheprovider --tb=short "$@"
