PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed

.PHONY: demo test lint lock train

demo: $(INSTALLED)
	@$(BIN)/cloison demo

# The models are fetched first, because the tests themselves may not reach the network.
# Bytecode is written first, or each process that a test starts might compile the package again.
test: $(INSTALLED)
	$(BIN)/python -m compileall -q src
	$(BIN)/python -m tests.fetch_models
	$(BIN)/pytest -n 2 $(ARGS)

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

train: $(INSTALLED)
	$(BIN)/python -m training.train $(ARGS)

lock:
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --all-extras \
		--no-header --no-annotate pyproject.toml --output-file requirements.lock

$(INSTALLED): pyproject.toml requirements.lock
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("cloison needs Python 3.11 or later: run make PYTHON=/path/to/python3.11")'
	@echo "Installing cloison into .venv (once)..."
	@$(PYTHON) -m venv .venv
	@$(BIN)/python -m pip install --quiet --constraint requirements.lock --editable '.[dev]'
	@touch $@
