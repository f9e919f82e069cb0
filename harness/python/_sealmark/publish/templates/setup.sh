#!/usr/bin/env bash
# Gradescope runs this once, as root, to build the image. If it fails, its log says why before any student hands in.
set -euo pipefail
cd "${AUTOGRADER_ROOT:-/autograder}/source"
tests='' timeout='' packages=''
# shellcheck source=/dev/null
. ./settings.sh

python3 -c 'import sys; sys.exit(sys.version_info < (3, 10))' 2>/dev/null || packages+=' python3'
[ -s requirements.txt ] && packages+=' python3-venv'
if [ -n "$packages" ]; then
    apt-get update
    # shellcheck disable=SC2086
    DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends $packages
fi
python=python3
if [ -s requirements.txt ]; then
    # Students' code has to read this, so it lies outside source/.
    python3 -m venv ../python
    ../python/bin/pip install --requirement requirements.txt
    python=../python
fi

chmod +x bin/*
if ! bin/sealmark --version; then
    echo 'sealmark was built for a newer system than this one. Choose a newer base image.' >&2
    exit 1
fi
bin/sealmark check -t "$tests" --python "$python" --timeout "$timeout"
