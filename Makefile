PYTHON ?= python3
BIN := .venv/bin
STATE := .llm_judge/dagster
export PATH := $(CURDIR)/$(BIN):$(PATH)
export VIRTUAL_ENV := $(CURDIR)/.venv
export DAGSTER_HOME := $(CURDIR)/$(STATE)
EVALUATE := $(BIN)/dg launch --job evaluate_file --config
CORE := analysis api cli datasets reports scorers store test_docs.py
CORE += engine/test_bought_once.py engine/test_resume.py judges/test_transports.py

.PHONY: demo test test-quick dev lint benchmark lock

# Judge two versions of a sample offline, and compare them.
demo: .venv/installed $(STATE)/dagster.yaml
	$(EVALUATE) docs/examples/v1.yaml
	$(EVALUATE) docs/examples/v2.yaml

test: .venv/installed
	$(BIN)/pytest -n auto

# The core, in under a minute: no processes, services, generated cases or slow tests.
test-quick: .venv/installed
	$(BIN)/pytest -n auto -q -rfE --no-processes -m "not slow and not hypothesis" $(addprefix judge_pipeline_tests/,$(CORE))

# The Dagster UI and daemon, with lasting state.
dev: .venv/installed $(STATE)/dagster.yaml
	$(BIN)/dg dev

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Beside Inspect AI and promptfoo, which it installs. Needs Node.js 22.22 or later, and about 20 minutes.
benchmark: .venv/installed
	$(BIN)/python -m judge_pipeline_tests.benchmarks.peers

# Needs uv.
lock:
	uv pip compile pyproject.toml --extra dev --universal --python-version 3.11 --no-header --no-annotate -q -o requirements.lock

.venv/installed: pyproject.toml requirements.lock
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q --no-deps -r requirements.lock
	$(BIN)/pip install -q --no-deps -e .
	touch $@

$(STATE)/dagster.yaml: dagster.yaml
	mkdir -p $(STATE)
	cp $< $@
