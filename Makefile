PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
READY := $(VENV)/.ready

.PHONY: install demo test lint bench gpu-check

install: $(READY)

$(READY): pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --editable ".[dev]"
	touch $@

demo: $(READY)
	$(BIN)/python -m rdv_torch.train +experiment=demo

test: $(READY)
	$(BIN)/python -m pytest

lint: $(READY)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

$(VENV)/.peers: $(READY)
	$(BIN)/python -m pip install --editable ".[dev,bench]"
	touch $@

bench: $(VENV)/.peers
	$(BIN)/python -m benchmarks $(ROWS)

gpu-check: $(READY)
	$(BIN)/python -c "import sys, torch; torch.cuda.is_available() or sys.exit('no CUDA device')"
	$(BIN)/python -m pytest -m cuda
	$(BIN)/python -m benchmarks cuda
