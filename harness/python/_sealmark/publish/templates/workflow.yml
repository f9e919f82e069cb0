# Runs the assignment's visible tests on each push. The results are in the run's summary, under Actions.
name: Check

on:
  push:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: check-${{ github.ref }}
  cancel-in-progress: true

jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "@PYTHON@"
      - name: Install the assignment's libraries
        run: |
          if [ -f requirements.txt ]; then
            python -m pip install --quiet --requirement requirements.txt
          fi
      - name: Run the tests
        run: python check.pyz --summary "$GITHUB_STEP_SUMMARY"
