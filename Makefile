# Needs only Python 3.11 or newer. To choose one: make test PYTHON=python3.12
PYTHON ?= python3
PYTHON_3_13 ?= python3.13
VENV := .venv
BIN := $(VENV)/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check
UV := $(BIN)/uv pip install --quiet --python $(BIN)/python
# uv is several times faster, but reads none of pip's settings, so pip stands behind it.
INSTALL_DEV := $(UV) --editable '.[dev]' || $(PIP) --editable '.[dev]'
PYTEST := $(BIN)/python -m pytest -n auto --dist worksteal
# uv compiles nothing. Without Python's cache, each child process would compile all that it imports.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: help demo notebooks test test-long test-install test-3.13 test-lowest verify soak lint bench

help:
	@echo "make demo          run the refund desk on a sample day"
	@echo "make notebooks     open the notebooks in JupyterLab"
	@echo "make test          run the tests"
	@echo "make test-long     run the slowest tests, and the largest at full size"
	@echo "make test-install  install from a wheel, an sdist and a git URL, and use each"
	@echo "make test-3.13     run test and test-long on Python 3.13"
	@echo "make test-lowest   run test and test-long with the oldest libraries allowed"
	@echo "make verify        verify each application exhaustively"
	@echo "make soak          check the kernel on random days, for DURATION=600"
	@echo "make lint          check style, types and the layers"
	@echo "make bench         measure speed beside DBOS and LangGraph (a quarter of an hour)"

demo: $(VENV)/installed
	@BANK_URL= REFUND_MODEL= $(BIN)/python -m trees.refund_desk.demo

notebooks: $(VENV)/installed-notebooks
	$(BIN)/jupyter-lab --ServerApp.root_dir=. --LabApp.default_url=/lab/tree/notebooks/1_first_tree.ipynb $(LAB)

test: $(VENV)/installed-dev
	$(PYTEST)

test-long: $(VENV)/installed-dev
	$(PYTEST) -m long

test-install: $(VENV)/installed-dev
	$(PYTEST) -m installs

test-3.13:
	$(MAKE) test test-long VENV=.venv-3.13 PYTHON=$(PYTHON_3_13)

test-lowest:
	$(MAKE) test test-long VENV=.venv-lowest \
		INSTALL_DEV='$$(UV) --upgrade --resolution lowest-direct --editable ".[dev]"'

verify: $(VENV)/installed
	BANK_URL= REFUND_MODEL= $(BIN)/bt-exec verify trees.refund_desk
	for app in rover incident_response airline_desk blank; do $(BIN)/bt-exec verify trees.$$app || exit; done

soak: $(VENV)/installed
	$(BIN)/python -m tests.soak --seconds $(or $(DURATION),600)

lint: $(VENV)/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(VENV)/installed-dev
	@$(BIN)/python -m benchmarks $(ARGS)

# Each of these files is made last, so a step that was cut short is done again.
$(VENV)/created:
	@$(PYTHON) -c 'import sys; sys.exit(0 if sys.version_info >= (3, 11) else "bt-exec needs Python 3.11 or newer. Name one: make PYTHON=python3.11 ...")'
	$(PYTHON) -m venv $(VENV)
	@touch $@

$(VENV)/installed: pyproject.toml $(VENV)/created
	$(PIP) --editable .
	@touch $@

$(VENV)/installed-notebooks: pyproject.toml $(VENV)/created
	$(PIP) --editable '.[draw,gymnasium,notebook]' 'jupyterlab>=4' 'pandas>=2.2'
	@touch $(VENV)/installed $@

$(VENV)/installed-dev: pyproject.toml $(VENV)/created
	-$(PIP) uv
	$(INSTALL_DEV)
	@touch $(VENV)/installed $@
