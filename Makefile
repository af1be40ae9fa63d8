# Everything installs into .venv. For the public benchmark sets: make bench DATA=folder
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
DEMO := build/demo
BENCH = $(if $(DATA),--data $(DATA)) $(if $(ONLY),--only '$(ONLY)')

.PHONY: demo test lint bench scale threads quality estimators solvers maps clean
.PRECIOUS: $(VENV)/.with-%

demo: $(VENV)/.installed
	@mkdir -p $(DEMO)
	$(BIN)/spectral affinity sample_data/rings.csv --truth shape -o $(DEMO)/rings.graph.npz
	$(BIN)/spectral embed $(DEMO)/rings.graph.npz --max-k 8 -q -o $(DEMO)/rings.embed.npz
	$(BIN)/spectral estimate-k $(DEMO)/rings.embed.npz
	$(BIN)/spectral cluster $(DEMO)/rings.embed.npz -o $(DEMO)/rings.labels.csv
	$(BIN)/spectral compare $(DEMO)/rings.embed.npz -k 3 -q

test: $(VENV)/.with-test
	$(BIN)/python -m pytest

lint: $(VENV)/.with-lint $(VENV)/.with-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: $(VENV)/.with-peers
	$(BIN)/python -m benchmarks.speed $(BENCH) $(if $(GENERATORS),--generators $(GENERATORS))

quality: $(VENV)/.with-$(if $(DATA),peers,bench)
	$(BIN)/python -m benchmarks.quality $(BENCH)
	$(if $(DATA),$(BIN)/python -m benchmarks.battery $(BENCH) --peers)

maps: $(VENV)/.with-peers
	$(BIN)/python -m benchmarks.maps $(BENCH)

scale threads estimators solvers: $(VENV)/.with-bench
	$(BIN)/python -m benchmarks.$@ $(BENCH)

clean:
	rm -rf $(VENV) build

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	@touch $@

$(VENV)/.with-%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[$*]'
	@touch $@
