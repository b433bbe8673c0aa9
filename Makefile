# Each target first sets up what it needs in .venv, with only Python 3.11 or later.
PYTHON ?= python3
BIN := .venv/bin
PYTEST := $(BIN)/pytest --numprocesses=logical --maxprocesses=4 --dist=loadfile

.PHONY: demo test test-slow lint reproduce validate benchmark

demo: .venv/installed
	$(BIN)/python workflows/example_image.py output/example.tif
	$(BIN)/ucanny run output/example.tif -o output/example.zarr --overwrite
	$(BIN)/ucanny report output/example.zarr -o output/example.html

test: .venv/installed-test
	$(PYTEST) -m "not (gpu or slurm or slow)"

test-slow: .venv/installed-test .venv/installed-cuda13
	$(PYTEST) -m "gpu or slurm or slow"

lint: .venv/installed-lint .venv/installed-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

reproduce: .venv/installed
	$(BIN)/python workflows/reproduce.py output/npl

validate: .venv/installed-test
	$(BIN)/python workflows/validate.py instruments alone flat --objects 500 samples=200
	$(BIN)/python workflows/validate.py guided samples=200
	$(BIN)/python workflows/layouts.py

benchmark: .venv/installed-test
	$(BIN)/python benchmarks/speed.py

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/installed-%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[$*]'
	touch $@ .venv/installed
