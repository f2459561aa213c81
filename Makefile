# Needs only Python 3.11 or later, and make. Everything is installed into .venv.

PYTHON ?= python3
VENV ?= .venv
PORT ?= 3000

BIN := $(VENV)/bin
INSTALLED := $(VENV)/.installed
DEMO_INSTALLED := $(VENV)/.installed-demo

export DO_NOT_TRACK := 1
export DBT_SEND_ANONYMOUS_USAGE_STATS := false
export DAGSTER_DISABLE_TELEMETRY := 1

.PHONY: demo test quick dev lint example

# Runs the Dagster jobs on the bundled example: one pull request is blocked, one passes, one is measured.
demo: $(DEMO_INSTALLED)
	@$(BIN)/python -m dbt_reach.dagster.example

test: $(INSTALLED)
	$(BIN)/pytest -n 2

# Leaves out the tests that start dbt, Dagster, a browser or a server.
quick: $(INSTALLED)
	$(BIN)/pytest -n 2 -m "not slow"

# Opens the Dagster UI on the example. Its sensor then assesses the pull requests.
dev: $(INSTALLED)
	@mkdir -p .dagster && cp dagster_defs/dagster.yaml .dagster/
	@$(BIN)/python -m dbt_reach.dagster.example .dagster > /dev/null
	@echo "The Dagster UI will be at http://127.0.0.1:$(PORT)"
	PATH="$$(cd $(BIN) && pwd):$$PATH" DAGSTER_HOME="$(CURDIR)/.dagster" \
		dagster dev --workspace workspace.yaml --host 127.0.0.1 --port $(PORT)

lint: $(INSTALLED)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

# Rebuilds the example's artifacts from examples/ with dbt.
example: $(INSTALLED)
	$(BIN)/python examples/build_artifacts.py

$(INSTALLED): EXTRA := dev
$(DEMO_INSTALLED): EXTRA := demo
$(INSTALLED) $(DEMO_INSTALLED): pyproject.toml
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Python 3.11 or later is needed: make PYTHON=python3.12")'
	@echo "Installing into $(VENV), which takes a few minutes the first time"
	@$(PYTHON) -m venv $(VENV)
	@$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable '.[$(EXTRA)]'
	@touch $@
