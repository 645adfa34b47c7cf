PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint docs benchmark

demo: .venv/core
	$(BIN)/moltwin demo --out demo-output --overwrite

test: .venv/dev
	$(BIN)/pytest -n auto --maxprocesses 4 --dist loadfile

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/dev
	$(BIN)/mkdocs build --strict

benchmark: .venv/dev
	$(BIN)/pip install --quiet --editable ".[benchmark]"
	$(BIN)/python -m benchmarks.survival
	$(BIN)/python -m benchmarks.survival_speed
	$(BIN)/python -m benchmarks.speed
	$(BIN)/python -m benchmarks.reading
	$(BIN)/python -m benchmarks.interfaces
	$(BIN)/python -m benchmarks.accuracy
	$(BIN)/python -m benchmarks.honesty
	$(BIN)/python -m benchmarks.honesty --endpoint status
	$(BIN)/python -m benchmarks.panels
	$(BIN)/python -m benchmarks.transfer
	$(BIN)/python -m benchmarks.validation
	$(BIN)/python -m benchmarks.explanations
	$(BIN)/python -m benchmarks.subtypes
	$(BIN)/python -m benchmarks.groups
	$(BIN)/python -m benchmarks.enrichment
	$(BIN)/python -m benchmarks.reports
	$(BIN)/python -m benchmarks.pgmrc
	$(BIN)/python -m benchmarks.staging
	$(BIN)/python -m benchmarks.nuclei
	$(BIN)/python -m benchmarks.nuclear_features
	$(BIN)/python -m benchmarks.tumour
	$(BIN)/python -m benchmarks.slides

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/core: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable ".[dev]"
	touch $@ .venv/core
