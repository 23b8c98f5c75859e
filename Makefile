PYTHON ?= python3
BIN := .venv/bin
BENCHMARKS := study acceptances calibration_study compare_speed reader_fuzz custom_measure lj_bisect overhead \
	timings many_tests workdir environments sandbox scale memory large_files first_use packed_jobs model_inspection app_burst app_faults app_idle month dashboard
# The runner's modules that run on Windows.
FOR_WINDOWS = $(shell find runner -name '*.py' | grep -Ev '/(examples|starters|models|cluster)/|/(posix|job|spawner|sandbox|container)\.py')

# Tests start Python a thousand times, which should neither compile anew nor spin idle threads.
quick test trial: export PYTHONDONTWRITEBYTECODE =
quick test trial: export OPENBLAS_NUM_THREADS = 1

.PHONY: demo quick test lint types tools trial benchmarks

demo: .venv/installed
	$(BIN)/benchwarden demo

quick: tools
	$(BIN)/pytest -n 2 --dist worksteal --quick

test: tools
	$(BIN)/pytest -n 3 --dist worksteal

lint: tools types
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/lint-imports
	.tools/conda/bin/actionlint -shellcheck .tools/conda/bin/shellcheck
	$(BIN)/zizmor --offline --no-progress action.yml .github

types: .venv/installed-dev
	$(BIN)/mypy
	@echo mypy --platform win32
	@$(BIN)/mypy --platform win32 --cache-dir .mypy_cache/windows --follow-imports silent $(FOR_WINDOWS)

tools: .venv/installed-dev
	.ci/tools

trial: .venv/installed-dev
	if [ "$$(id -u)" = 0 ] && type apt-get >/dev/null; then .ci/packages; fi
	.ci/tools
	$(BIN)/python -m tests.trial

benchmarks: tools
	for name in $(BENCHMARKS); do $(BIN)/python -m tests.benchmarks.$$name || exit; done

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[app,dev]'
	@# A new Python waits months for its wheel. The tests that need it then skip.
	-$(BIN)/python -m pip install --quiet --only-binary h5py --editable '.[models]'
	-$(BIN)/python -m pip install --quiet --only-binary h5py,netCDF4,pyarrow --editable '.[arrays]'
	-$(BIN)/python -m pip install --quiet --only-binary gemmi,rdkit --editable '.[structures]'
	touch $@ .venv/installed
