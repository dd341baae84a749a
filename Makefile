PYTHON ?= python3
BIN := .venv/bin

# Numba's cache misses an edit to a kernel in another file, so each state of core/ gets a cache of its own.
export NUMBA_CACHE_DIR := $(CURDIR)/.venv/kernels/$(firstword $(shell cat core/*.py core/*/*.py | cksum))

.PHONY: demo test lint

demo: .venv/installed
	$(BIN)/swaygraph demo

test: lint
	$(BIN)/pytest --numprocesses 2 --dist loadgroup

lint: .venv/installed-for-tests
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/installed-for-tests: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable ".[test]"
	touch $@ .venv/installed

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "swaygraph needs Python 3.11 or later: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv
