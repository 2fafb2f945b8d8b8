PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed
PEERS := build/peers
REVIEW_DATA ?= ../shared/data
REVIEWS ?= $(REVIEW_DATA)/train/app_threads.jsonl.gz $(REVIEW_DATA)/train/tripadvisor_hotels.jsonl.gz

.PHONY: install demo test lint soak bench model generated lock

install: $(INSTALLED)

$(INSTALLED): pyproject.toml requirements.lock
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("tonewire needs Python 3.11 or later. Name one: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint requirements.lock --editable ".[dev]"
	@touch $@

demo: $(INSTALLED)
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
	$(BIN)/python bench/label_file.py $(firstword $(REVIEWS)) --peer-python $(PEERS)/bin/python --format csv
	test ! -d $(REVIEW_DATA) || PYTHONPATH=$(PEERS)/alone $(BIN)/python bench/predict_speed.py

model: $(INSTALLED)
	$(BIN)/python bench/build_model.py

generated: $(INSTALLED)
	$(BIN)/python docs/generate.py
	$(BIN)/python -m deploy.generate

# Needs uv. The lock holds names and versions only, so it works with any package index.
lock:
	uv pip compile --quiet --universal --python-version 3.11 --all-extras --no-header --no-annotate \
		pyproject.toml --output-file requirements.lock
