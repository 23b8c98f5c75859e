PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint benchmarks

demo: .venv/installed
	$(BIN)/benchwarden demo

test: .venv/installed-dev
	.ci/tools
	$(BIN)/pytest -n 2

lint: .venv/installed-dev
	.ci/tools
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	.tools/conda/bin/actionlint -shellcheck .tools/conda/bin/shellcheck
	$(BIN)/zizmor --offline --no-progress action.yml .github

benchmarks: .venv/installed-dev
	.ci/tools
	$(BIN)/python -m tests.benchmarks.overhead
	$(BIN)/python -m tests.benchmarks.scale
	$(BIN)/python -m tests.benchmarks.first_use
	$(BIN)/python -m tests.benchmarks.packing
	$(BIN)/python -m tests.benchmarks.dashboard
	$(BIN)/python -m tests.benchmarks.month
	$(BIN)/python -m tests.benchmarks.app_burst
	$(BIN)/python -m tests.benchmarks.app_faults

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[app,dev,models]'
	touch $@ .venv/installed
