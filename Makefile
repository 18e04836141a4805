PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
JS_TOOLS = node_modules/.package-lock.json

.PHONY: run test lint lint-js soak canary bench check-public screenshots vendor

run: $(VENV)/.run
	@exec $(BIN)/claudex serve $(if $(filter-out 0,$(LIVE)),--live) $(if $(wildcard .env),--env-file .env) $(ARGS)

test: $(VENV)/.test $(JS_TOOLS)
	@sh scripts/system-packages.sh
	@$(BIN)/python scripts/speech_model.py
	@$(BIN)/python tests/agents/install.py
	$(BIN)/pytest -n 4 --dist worksteal $(ARGS)

soak: $(VENV)/.test
	@sh scripts/system-packages.sh
	@$(BIN)/python tests/agents/install.py
	SOAK=1 $(BIN)/pytest -n 2 tests/soak tests/projects/test_random_repositories.py $(ARGS)

canary: $(VENV)/.test
	@sh scripts/system-packages.sh
	$(BIN)/python -m tests.canary $(ARGS)

lint: $(VENV)/.test lint-js
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict

lint-js: $(JS_TOOLS)
	node_modules/.bin/eslint --max-warnings 0
	node scripts/js/check-types.mjs

bench: $(VENV)/.test
	@sh scripts/system-packages.sh
	@$(BIN)/python scripts/speech_model.py
	$(BIN)/python -m bench $(ARGS)

check-public:
	@$(PYTHON) scripts/check_public.py

screenshots: $(VENV)/.test
	$(BIN)/python -m scripts.screenshots

vendor:
	$(PYTHON) scripts/vendor.py

$(JS_TOOLS): package.json package-lock.json
	@command -v npm >/dev/null || sh scripts/system-packages.sh
	@echo "Installing ESLint and TypeScript into node_modules" >&2
	@npm ci --include=dev --loglevel=error

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Claudex needs Python 3.11 or newer. Name one: make run PYTHON=python3.12")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.run: pyproject.toml | $(BIN)/pip
	@echo "Installing Claudex into $(VENV)" >&2
	@$(BIN)/pip install --quiet --disable-pip-version-check --editable .
	@touch $@

$(VENV)/.test: pyproject.toml | $(BIN)/pip
	@echo "Installing the test tools and both vendors' CLIs into $(VENV)" >&2
	@$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[test]'
	@touch $@ $(VENV)/.run
