name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  linux:
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
    runs-on: ${{ matrix.runner }}
    # `.ci/run` is written for root on Debian. The kernel, and so Landlock, is the runner's own.
    container:
      image: rust:bookworm
      # The probes' controls must work, and a container's own filter and capabilities would refuse some.
      options: --privileged --init
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - name: Install Python and the linters
        run: |
          apt-get update -qq
          apt-get install -y -qq --no-install-recommends python3-venv
          rustup component add clippy rustfmt
          git config --global --add safe.directory "$GITHUB_WORKSPACE"
      # The tests also grade with a second CPython, which they find on PATH.
      - name: Install a second Python
        run: |
          python3 -m venv /opt/uv
          /opt/uv/bin/pip install --quiet uv
          UV_PYTHON_INSTALL_DIR=/opt/python UV_PYTHON_BIN_DIR=/usr/local/bin /opt/uv/bin/uv python install 3.13
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: .ci/run

  macos:
    runs-on: macos-15
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.13"
      - run: make .venv/installed
      - run: cargo build --locked
      - run: target/debug/sealmark doctor --python .venv
      - run: cargo test --locked --workspace
      - run: .venv/bin/pytest --numprocesses auto tests -m everywhere

  wheels:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { runner: ubuntu-24.04, target: x86_64-unknown-linux-gnu }
          - { runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu }
          - { runner: macos-15, target: aarch64-apple-darwin }
          - { runner: macos-15, target: x86_64-apple-darwin }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - uses: PyO3/maturin-action@v1
        with:
          target: ${{ matrix.target }}
          manylinux: "2_28"
          args: --release --out dist
      - uses: actions/upload-artifact@v4
        with:
          name: wheel-${{ matrix.target }}
          path: dist/*.whl
          if-no-files-found: error
