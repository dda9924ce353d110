PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
# Few of the installed modules are ever imported, so each is compiled at its first use, and kept.
INSTALL := $(BIN)/python -m pip install --quiet --no-compile --editable
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-oldest lint docs bench simulations

# Writes the report of a simulated study, or of your own: make demo ARGS="marks.csv truth.csv"
demo: $(VENV)/.with-core
	$(BIN)/python examples/reader_study.py $(ARGS)

test: $(VENV)/.with-test
	OPENBLAS_NUM_THREADS=1 OMP_NUM_THREADS=1 $(BIN)/python -m pytest -n auto --maxprocesses 4 --dist worksteal $(ARGS)

# The same tests, with each dependency at its lower bound.
test-oldest:
	$(PYTHON) -m venv $(VENV)-oldest
	sed -n '/^dependencies/,/^]/s/ *"\(.*\)>=\(.*\)",/\1==\2/p' pyproject.toml > $(VENV)-oldest/bounds.txt
	$(VENV)-oldest/bin/python -m pip install --quiet --constraint $(VENV)-oldest/bounds.txt --editable ".[test]"
	$(VENV)-oldest/bin/python -m pytest $(ARGS)

lint: $(VENV)/.with-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

docs: $(VENV)/.with-docs
	NO_MKDOCS_2_WARNING=1 $(BIN)/mkdocs build --strict

# Compares the checkout's speed and answers with a commit's: make bench ARGS=against REF=<commit>
bench: $(VENV)/.with-bench
	NPY_DISABLE_CPU_FEATURES="X86_V4 AVX512_ICL AVX512_SPR" $(BIN)/python -m tests.benchmarks $(ARGS)

simulations: $(VENV)/.with-core
	$(BIN)/python -m tests.simulations $(ARGS)

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.with-core: pyproject.toml | $(BIN)/python
	$(INSTALL) .
	touch $@

$(VENV)/.with-%: pyproject.toml | $(BIN)/python
	$(INSTALL) ".[$*]"
	touch $@
