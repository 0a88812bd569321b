PYTHON ?= python3
VENV ?= .venv
WORKERS ?= 2
BIN := $(VENV)/bin
READY := $(VENV)/.ready

.PHONY: install demo test test-servers lint docs bench gpu-check

install: $(READY)

$(READY): pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --editable ".[dev]"
	touch $@

# `rdv verify` exits with 1, because the second cheque is a forgery.
demo: $(READY)
	rm -rf runs/samples
	$(BIN)/rdv samples runs/samples
	$(BIN)/rdv verify runs/samples/cheque.jpg runs/samples/forged_cheque.jpg \
		--references runs/samples/alice || test $$? = 1
	$(BIN)/python -m rdv_torch.train +experiment=demo

# Each worker takes whole files, which share their fixtures, and runs torch on one thread. The files
# stay in order, because xdist would otherwise leave those with few, slow tests to the end.
test: $(READY)
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest -n $(WORKERS) --dist loadfile --no-loadscope-reorder \
		-m "not servers"

# The page in Chromium, the gallery's tests again on PostgreSQL, a batch on Ray, and the manual's
# getting-started pages. Each starts a server of its own.
test-servers: $(READY)
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest -m servers

lint: $(READY)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(READY)
	$(BIN)/mkdocs build --strict

$(VENV)/.peers: $(READY)
	$(BIN)/python -m pip install --editable ".[dev,bench]"
	touch $@

bench: $(VENV)/.peers
	$(BIN)/python -m benchmarks $(ROWS)

gpu-check: $(READY)
	$(BIN)/python -c "import sys, torch; torch.cuda.is_available() or sys.exit('no CUDA device')"
	$(BIN)/python -m pytest -m cuda
	$(BIN)/python -m benchmarks cuda_verifier cuda
