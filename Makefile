PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
# The full install, which tests and lint need, extends the light one in the same environment.
LIGHT := $(VENV)/.light
FULL := $(VENV)/.installed
CLIENTS := .venv/clients
UV := $(VENV)/uv/bin/uv
LOCK := requirements-light.txt
LEFT_OUT := torch transformers faker speechmos
PLATFORMS := x86_64-manylinux_2_28 aarch64-manylinux_2_28 aarch64-apple-darwin x86_64-pc-windows-msvc
PYTHONS := 3.11 3.12 3.13 3.14

.PHONY: run install test lint clients lock

run: $(LIGHT)
	$(BIN)/halfbeat demo

install: $(LIGHT)

# Two files at a time, with a core each: many tests spend their time waiting for audio.
test: $(FULL)
	$(BIN)/python -m compileall -q src
	$(BIN)/python tests/fetch_models.py
	HALFBEAT_THREADS=1 OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder

lint: $(FULL)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Other people's clients, whose tests are skipped without them. Those in JavaScript need Node.js.
clients: $(CLIENTS)/.installed $(if $(shell command -v npm),tests/clients/node_modules/.installed)

tests/clients/node_modules/.installed: tests/clients/package-lock.json
	npm ci --prefix tests/clients --ignore-scripts --no-audit --no-fund
	touch $@

$(CLIENTS)/.installed: tests/clients/requirements.txt | $(FULL)
	$(PYTHON) -m venv $(CLIENTS)
	$(CLIENTS)/bin/pip install --no-compile --no-deps --requirement $<
	touch $@

# Writes the light install's lock, then checks that every supported platform has a wheel for each line.
lock: $(UV)
	printf '%s\n' $(LEFT_OUT) | $(UV) pip compile pyproject.toml --quiet --universal --python-version 3.11 \
		--constraints constraints.txt --excludes - --no-annotate --custom-compile-command 'make lock' -o $(LOCK)
	for platform in $(PLATFORMS); do for python in $(PYTHONS); do \
		MACOSX_DEPLOYMENT_TARGET=14.0 $(UV) pip compile $(LOCK) --quiet --no-deps --only-binary :all: \
			--python-platform $$platform --python-version $$python >/dev/null || exit; \
	done; done

$(UV): | $(BIN)/pip
	$(PYTHON) -m venv $(VENV)/uv
	$(VENV)/uv/bin/pip install uv==0.13.15

# The lock is complete, and --no-deps keeps out the torch that silero-vad asks for.
# Python compiles what it imports. Compiling the rest too would take about 100 MB.
$(LIGHT): pyproject.toml $(LOCK) | $(BIN)/pip
	$(BIN)/pip install --no-compile --no-deps --only-binary :all: --requirement $(LOCK) --editable .
	touch $@

$(FULL): pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --constraint constraints.txt --editable '.[dev]'
	touch $@

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("halfbeat needs Python 3.11 or later. Try: make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)
