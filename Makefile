# Each target sets up what it needs. They take Rust, make and CPython 3.10 or later.
PYTHON ?= python3
TOOLS := .venv/bin

.PHONY: demo test lint bench

demo:
	cargo build --locked
	target/debug/sealmark grade examples/class/submissions -t examples/class/tests --python $(PYTHON)

test: .venv/installed
	cargo build --locked
	cargo test --locked --workspace
	$(TOOLS)/pytest --numprocesses auto --dist loadfile

lint: .venv/installed
	cargo fmt --all --check
	cargo clippy --locked --workspace --all-targets -- -D warnings
	$(TOOLS)/ruff check
	$(TOOLS)/ruff format --check
	$(TOOLS)/mypy
	$(TOOLS)/mypy --platform win32 --cache-dir .mypy_cache/win32 harness/python/check_main.py harness/python/_sealmark/selfcheck
	PYTHONPATH=harness/python $(TOOLS)/lint-imports --no-cache

bench: .venv/installed
	cargo build --locked --release
	$(TOOLS)/python scripts/bench/bench.py $(ONLY)

.venv/installed: requirements-dev.txt
	$(PYTHON) -m venv .venv
	$(TOOLS)/pip install --quiet --requirement requirements-dev.txt
	touch $@
