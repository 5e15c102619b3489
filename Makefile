PYTHON ?= python3
VENV ?= .venv
PROJECTS ?= 20
EDITS ?= 20
SEED ?= 0
BIN := $(VENV)/bin
# A test that hangs, even in C code, fails with its traceback.
PYTEST := $(BIN)/python -m pytest -n auto --dist worksteal -o faulthandler_timeout=600 -o faulthandler_exit_on_timeout=true

.PHONY: audit test test-long test-python test-installs test-generated self-audit lint install

audit: install
	@$(BIN)/python -m harness audit

test: install
	$(PYTEST) -m "not long and not installs" $(PYTEST_ARGS)

test-long: install
	$(PYTEST) -m long $(PYTEST_ARGS)

# What depends on the version of Python: its syntax and bytecode, its private names, and how it forks.
OF_THE_PYTHON := tests/unit tests/test_noise.py tests/test_narrowing.py tests/test_mutmut_contract.py tests/test_isolation.py \
	tests/test_private_names.py tests/test_project_runners.py tests/test_project_python.py \
	tests/test_engine.py tests/test_verify.py tests/test_explaining*.py tests/test_working_on_a_mutant.py \
	tests/test_project_agreement.py tests/test_project_confinement.py tests/test_project_libraries.py \
	tests/test_project_ordinary_suites.py tests/test_project_shortcuts.py tests/test_project_verdicts.py

test-python: install
	$(PYTEST) -m "not long or each_python" $(OF_THE_PYTHON) $(PYTEST_ARGS)

test-installs: install
	$(PYTEST) -m installs tests/test_installs.py $(PYTEST_ARGS)

test-generated: install
	PROJECTS=$(PROJECTS) EDITS=$(EDITS) SEED=$(SEED) $(PYTEST) -o faulthandler_timeout=0 tests/test_generated_projects.py $(PYTEST_ARGS)

self-audit: install
	cd tests/unit && $(abspath $(BIN))/harness audit
	cd tests/unit/running && $(abspath $(BIN))/harness audit

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

install: $(VENV)/installed

$(VENV)/installed: pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or newer is needed: make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet "pip>=25.1"
	$(BIN)/python -m pip install --quiet --editable ".[full]" --group dev
	@touch $@
