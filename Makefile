PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
LOCK = uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate

.PHONY: help demo test lint bench dashboards lock

help:  ## List these targets
	@sed -n 's/^\([a-z]*\):.*## /make \1: /p' Makefile

demo: $(VENV)/.product  ## Serve a simulated school; ARGS go to `trustcast demo`
	$(BIN)/trustcast demo $(ARGS)

test: $(VENV)/.tools  ## Run the tests on every core, skipping those whose server is missing; ARGS go to pytest
	$(BIN)/python -m pytest -n auto --dist loadfile --no-loadscope-reorder $(ARGS)

lint: $(VENV)/.tools  ## Check style, types and the direction of imports
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(VENV)/.tools  ## Run the benchmarks; ARGS go to them
	$(BIN)/python -m benchmarks $(ARGS)

dashboards: $(VENV)/.tools  ## Write Grafana's files from config/grafana/source
	$(BIN)/python -m config.grafana.source

lock:  ## Lock the requirements again, with uv; ARGS=--upgrade takes newer versions
	$(LOCK) $(ARGS) --extra dask pyproject.toml -o requirements.txt
	$(LOCK) $(ARGS) --all-extras -c requirements.txt pyproject.toml -o requirements-dev.txt

$(VENV)/.product: pyproject.toml requirements.txt
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Python 3.11 or later is needed: try make PYTHON=python3.11")'
	test -x $(BIN)/pip || $(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --disable-pip-version-check -c requirements.txt -e .
	$(BIN)/python -m compileall -q trustcast consumers jobs service  # pip does so only for a wheel
	@touch $@

$(VENV)/.tools: $(VENV)/.product requirements-dev.txt
	$(BIN)/pip install --quiet --disable-pip-version-check -r requirements-dev.txt
	@touch $@
