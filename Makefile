PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PIP := $(BIN)/python -m pip install -qq --disable-pip-version-check

.PHONY: demo install test systems lint bench screenshots schemas lock

demo: install
	@$(BIN)/memeval demo $(ARGS)

install: $(VENV)/installed

test: $(VENV)/installed-dev
	$(BIN)/python -m pytest --numprocesses auto --maxprocesses 4 $(ARGS)

systems: $(VENV)/installed-dev
	$(BIN)/python -m tests.systems $(ARGS)

lint: $(VENV)/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports
	MEMEVAL_HOME=$(VENV)/home $(BIN)/mypy

bench: $(VENV)/installed-dev
	$(BIN)/python -m benchmarks $(ARGS)

screenshots: $(VENV)/installed-dev
	$(BIN)/python -m benchmarks.screenshots

schemas: $(VENV)/installed
	MEMEVAL_HOME=$(VENV)/home $(BIN)/python manage.py spectacular --file docs/openapi.yaml
	$(BIN)/python -c "import json; from annotations.core.records import CaseRecord as record; \
		print(json.dumps(record.model_json_schema(), indent=2))" > docs/trace.schema.json

# Needs uv. The locks hold versions only, so they work with any package index.
COMPILE := uv pip compile --quiet --universal --python-version 3.11 --no-annotate --no-header
lock:
	$(COMPILE) pyproject.toml --group dev -o requirements-dev.lock
	$(COMPILE) pyproject.toml --constraint requirements-dev.lock -o requirements.lock

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed: name one, as in make demo PYTHON=python3.12")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/installed: pyproject.toml requirements.lock | $(BIN)/python
	@echo "Installing into $(VENV); the first time takes a minute or two."
	@$(PIP) --requirement requirements.lock
	@$(PIP) --no-deps --editable .
	@touch $@

$(VENV)/installed-dev: requirements-dev.lock $(VENV)/installed
	@echo "Installing the test tools."
	@$(PIP) --requirement requirements-dev.lock
	@touch $@
