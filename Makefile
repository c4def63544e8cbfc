# Needs only Python 3.11 or newer. To choose one: make test PYTHON=python3.12
PYTHON ?= python3
BIN := .venv/bin
# Compiled once, since each test of the command starts Python anew.
COMPILE := $(BIN)/python -m compileall -q bt_exec trees reflexes benchmarks
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --editable

.PHONY: help demo notebooks test verify soak lint bench

help:
	@echo "make demo       run the refund desk on a sample day"
	@echo "make notebooks  open the notebooks in JupyterLab"
	@echo "make test       run the tests"
	@echo "make verify     verify each application exhaustively"
	@echo "make soak       check the kernel on random days, for DURATION=600"
	@echo "make lint       check style, types and the layers"
	@echo "make bench      measure speed beside DBOS and LangGraph (about 12 minutes)"

demo: .venv/installed
	@BANK_URL= REFUND_MODEL= $(BIN)/python -m trees.refund_desk.demo

notebooks: .venv/installed-notebooks
	$(BIN)/jupyter-lab --ServerApp.root_dir=. --LabApp.default_url=/lab/tree/notebooks/1_first_tree.ipynb $(LAB)

test: .venv/installed-dev
	@$(COMPILE)
	$(BIN)/python -m pytest -n auto

verify: .venv/installed
	BANK_URL= REFUND_MODEL= $(BIN)/bt-exec verify trees.refund_desk
	for app in rover incident_response airline_desk blank; do $(BIN)/bt-exec verify trees.$$app || exit; done

soak: .venv/installed
	$(BIN)/python -m tests.soak --seconds $(or $(DURATION),600)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/installed
	@$(BIN)/python -m benchmarks $(BENCH)

# Each of these files is made last, so a step that was cut short is done again.
.venv/created:
	@$(PYTHON) -c 'import sys; sys.exit(0 if sys.version_info >= (3, 11) else "bt-exec needs Python 3.11 or newer. Name one: make PYTHON=python3.11 ...")'
	$(PYTHON) -m venv .venv
	@touch $@

.venv/installed: pyproject.toml .venv/created
	$(INSTALL) .
	@touch $@

.venv/installed-notebooks: pyproject.toml .venv/created
	$(INSTALL) '.[draw,notebook]' 'jupyterlab>=4' 'pandas>=2.2'
	@touch .venv/installed $@

.venv/installed-dev: pyproject.toml .venv/created
	$(INSTALL) '.[dev]'
	@touch .venv/installed $@
