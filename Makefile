PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed
LOWEST := build/lowest
PEERS := build/peers
REVIEW_DATA ?= ../shared/data
REVIEWS ?= $(REVIEW_DATA)/train/app_threads.jsonl.gz $(REVIEW_DATA)/train/tripadvisor_hotels.jsonl.gz

# pip takes minutes over PyTorch, and uv seconds. uv reads its own settings, such as UV_DEFAULT_INDEX, not pip's.
UV := $(BIN)/uv
INSTALL := $(UV) pip install --quiet

.PHONY: install demo test lint lowest soak bench model generated lock

install: $(INSTALLED)

$(UV):
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("tonewire needs Python 3.11 or later. Name one: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint requirements.lock uv

$(INSTALLED): pyproject.toml requirements.lock | $(UV)
	$(INSTALL) --python .venv --constraint requirements.lock --editable ".[dev]"
	@touch $@

# The demo needs none of the tools for testing or training.
.venv/.demo: pyproject.toml requirements.lock | $(UV)
	$(INSTALL) --python .venv --constraint requirements.lock --editable ".[broker,desk]"
	@touch $@

demo: .venv/.demo
	@$(BIN)/tonewire demo $(ARGS)

# Compiling first saves each test process from doing it. The tests mostly wait for Kafka, so three run at once.
test: $(INSTALLED)
	$(BIN)/python deploy/image/warm.py
	$(BIN)/pytest --numprocesses 3 --dist loadfile $(ARGS)

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-logo
	$(BIN)/mypy

# The tests, with every package that pyproject.toml gives a lower bound installed at that bound.
lowest: | $(UV)
	$(PYTHON) -m venv --clear --without-pip $(LOWEST)
	grep -v '^requires' pyproject.toml | grep -oE '[a-z0-9-]+>=[0-9.]+' | sed 's/>=/==/' > $(LOWEST)/bounds.txt
	$(INSTALL) --python $(LOWEST) --constraint $(LOWEST)/bounds.txt --editable ".[dev]"
	$(LOWEST)/bin/python deploy/image/warm.py
	$(LOWEST)/bin/pytest --numprocesses 3 --dist loadfile $(ARGS)

soak: $(INSTALLED)
	$(BIN)/pytest -m slow
	$(BIN)/python -m tests.faults.soak $(ARGS)

$(PEERS)/.installed: bench/peers/requirements.txt
	$(PYTHON) -m venv $(PEERS)
	$(PEERS)/bin/python -m pip install --quiet --requirement $<
	@# fastText alone, for the one benchmark that runs it in tonewire's own process.
	$(PEERS)/bin/python -m pip install --quiet --upgrade --no-deps --target $(PEERS)/alone --constraint $< fasttext-wheel
	@touch $@

bench: $(INSTALLED) $(PEERS)/.installed
	$(BIN)/python -m bench.stream $(REVIEWS) --peer-python $(PEERS)/bin/python --chart build/throughput.svg $(ARGS)
	$(BIN)/python bench/label_file.py $(firstword $(REVIEWS)) --peer-python $(PEERS)/bin/python
	test ! -d $(REVIEW_DATA) || PYTHONPATH=$(PEERS)/alone $(BIN)/python bench/predict_speed.py

model: $(INSTALLED)
	$(BIN)/python -m bench.model

generated: $(INSTALLED)
	$(BIN)/python docs/generate.py
	$(BIN)/python -m deploy.generate

# The lock holds names and versions only, so it works with any package index.
lock: | $(UV)
	$(UV) pip compile --quiet --universal --python-version 3.11 --all-extras --no-header --no-annotate \
		pyproject.toml --output-file requirements.lock
