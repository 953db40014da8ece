PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
SOURCES := pyproject.toml CMakeLists.txt \
	$(shell find csrc src -type f -not -name '*.pyc' -not -name '*.so')
CXX_SOURCES := $(filter csrc/%,$(SOURCES))

.PHONY: demo test tables lint format

demo: $(VENV)/installed
	$(BIN)/python examples/digits.py

test: $(VENV)/installed
	$(BIN)/python -m pytest

# DATA=FOLDER reads Ionosphere and MNIST from there, in place of OpenML.
tables: $(VENV)/installed
	$(BIN)/python -m pip install --quiet --group tables
	PYTHONPATH=benchmarks:tests $(BIN)/python -m tables $(if $(DATA),--data $(DATA))

lint: $(VENV)/installed $(VENV)/linters
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/clang-format --dry-run -Werror $(CXX_SOURCES)

format: $(VENV)/linters
	$(BIN)/ruff check --fix .
	$(BIN)/ruff format .
	$(BIN)/clang-format -i $(CXX_SOURCES)

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet 'pip>=25.1'

# Not an editable install: what gets tested is the built wheel.
$(VENV)/installed: $(SOURCES) | $(BIN)/python
	$(BIN)/python -m pip install --quiet '.[examples,test]'
	touch $@

$(VENV)/linters: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --group lint
	touch $@
