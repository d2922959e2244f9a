# Each target needs only python3 (3.11 or later) and make; it installs the rest into .venv.
PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
export PATH := $(BIN):$(PATH)

.PHONY: demo test lint test-clients test-sandboxes bench docs

demo: .venv/.runs
	@sh examples/demo.sh

test: lint
	"$(BIN)/pytest" -n auto --maxprocesses 6 --dist worksteal $(PYTEST_FLAGS)

lint: .venv/.tests
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	"$(BIN)/mypy" --strict --no-incremental relight
	"$(BIN)/lint-imports"
	"$(BIN)/python" docs/generate_commands.py --check

test-clients: .venv/.tests
	"$(BIN)/pytest" tests/clients -m ""

test-sandboxes: .venv/.tests
	"$(BIN)/pytest" tests/proof -m ""
	"$(BIN)/pytest" tests/memory tests/panel tests/story -m slow

bench: .venv/.tests
	"$(BIN)/python" bench/speed.py
	"$(BIN)/python" bench/faults.py
	"$(BIN)/python" bench/mounts.py
	"$(BIN)/python" bench/continuity.py

docs: .venv/.tests
	"$(BIN)/python" docs/generate_commands.py

.venv/.runs: pyproject.toml
	$(PYTHON) -m venv .venv
	"$(BIN)/python" -m pip install --quiet --editable .
	@touch $@

.venv/.tests: .venv/.runs
	"$(BIN)/python" -m pip install --quiet --editable '.[dev,mcp,panel,semantic]'
	@touch $@
