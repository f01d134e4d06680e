PYTHON ?= python3
PORT ?= 8000
BIN := .venv/bin

.PHONY: run setup test lint test-install bench lock

run: setup
	@$(BIN)/python manage.py serve --port $(PORT)

setup: .venv/installed

.venv/installed: requirements.txt
	@$(PYTHON) -c 'import sys; sys.exit(None if sys.version_info >= (3, 11) else "Headrace needs Python 3.11 or newer: make run PYTHON=python3.11")'
	@test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	@echo "Installing dependencies into .venv ..."
	@$(BIN)/pip install --quiet --disable-pip-version-check --require-hashes -r requirements.txt
	@$(BIN)/python -m compileall -q config connectors notifications pipelines tdm
	@touch $@

# A third process fills the time in which the others wait for servers. Files keep the order that conftest.py gives them.
test: setup
	$(BIN)/pytest --numprocesses 3 --dist loadfile --no-loadscope-reorder

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	HEADRACE_DATA_DIR=.mypy_cache/data $(BIN)/mypy
	$(BIN)/lint-imports --no-logo

# FROM is anything that pip installs, such as a git URL. Without it, a wheel is built.
test-install: setup
	INSTALL_FROM="$(FROM)" $(BIN)/pytest tests/installed.py tests/browser/frameworks.py

bench: setup
	$(BIN)/python -m tests.benchmarks $(ONLY)

# Needs uv. This form of lock file records no registry address.
lock:
	uv pip compile --quiet pyproject.toml --all-extras --universal --generate-hashes --python-version 3.11 --custom-compile-command "make lock" -o requirements.txt
