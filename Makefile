# `make demo`, `make test` and `make lint` each set up all that they need.
PYTHON ?= python3
PYTEST_FLAGS ?=
BIN := .venv/bin
DIGITS := examples/digits

.PHONY: demo test lint

demo: .venv/installed
	@sh scripts/install-tools demo
	$(BIN)/arenite run $(DIGITS)/digits.tflite $(DIGITS)/samples.npy --top 1 \
	  --labels $(DIGITS)/labels.txt --truth $(DIGITS)/truth.txt
	$(BIN)/arenite generate $(DIGITS)/digits.tflite -o build/demo
	$(BIN)/arenite verify $(DIGITS)/digits.tflite $(DIGITS)/samples.npy --target portable

test: .venv/installed-test
	@sh scripts/install-tools test
	$(BIN)/pytest --numprocesses auto --dist worksteal $(PYTEST_FLAGS)

lint: .venv/installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/pyright

docs/arena-map.svg: .venv/installed $(DIGITS)/digits.tflite
	$(BIN)/arenite inspect $(DIGITS)/digits.tflite --target cortex-m4 --html build/digits.html
	sed -n '/<svg/,/<\/svg>/p' build/digits.html > $@

$(BIN)/pip:
	@PYTHON=$(PYTHON) sh scripts/install-tools python
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable .
	@touch $@

.venv/installed-%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[$*]'
	@touch $@ .venv/installed
