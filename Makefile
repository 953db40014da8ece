PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
SOURCES := pyproject.toml CMakeLists.txt \
	$(shell find csrc src -type f -not -name '*.pyc' -not -name '*.so')
CXX_SOURCES := $(filter csrc/%,$(SOURCES))

PETSC_ENV ?= .venv-petsc
CONDA ?= $(firstword $(shell command -v micromamba || command -v mamba) conda)
# Shared memory only. There may be more ranks than cores, so a waiting rank gives up its core.
MPIEXEC := OMP_NUM_THREADS=1 timeout -k 10 600 $(PETSC_ENV)/bin/mpiexec --allow-run-as-root \
	--oversubscribe --bind-to none --mca pml ob1 --mca btl self,sm --mca mpi_yield_when_idle 1
PYTHON_VERSION = $(shell $(BIN)/python -c 'import sys; print("%d.%d" % sys.version_info[:2])')
SITE_PACKAGES = lib/python$(PYTHON_VERSION)/site-packages
MPI_PYTHON := $(PETSC_ENV)/bin/python -m mpi4py

.PHONY: demo test test-baseline test-oldest test-distributed sanitize campaign tables lint format \
	reference

demo: $(VENV)/installed
	$(BIN)/python examples/digits.py

# TESTS="FILES AND OPTIONS" narrows this target and the next three.
test: $(VENV)/installed
	$(BIN)/python -m pytest $(TESTS)

# The kernels for any processor, which this one would otherwise pass over.
test-baseline: $(VENV)/installed
	GRAPHREG_SIMD=baseline $(BIN)/python -m pytest $(TESTS)

# The same build beside the oldest dependencies that pyproject.toml allows. It needs Python 3.11.
# pandas 3 refuses to make sparse matrices with that SciPy.
test-oldest: $(VENV)/installed
	$(BIN)/python -m pip install --quiet --upgrade --target build/oldest \
		$$(sed -n 's/^dependencies = //p' pyproject.toml | tr -d '[]",' | sed 's/>=/==/g') \
		matplotlib 'pandas<3'
	PYTHONPATH=build/oldest $(BIN)/python -m pytest $(TESTS)

# Python itself is not instrumented, so the runtimes are preloaded and its leaks are not reported.
# Capturing only Python's own output lets a report through when it ends the process.
sanitize: $(VENV)/installed
	$(BIN)/python -m pip install --quiet --upgrade --no-deps --target build/sanitized . \
		-Ccmake.build-type=None -Cinstall.strip=false -Ccmake.define.GRAPHREG_SANITIZE=ON \
		-Ccmake.define.GRAPHREG_WERROR=OFF
	LD_PRELOAD="$$($(CXX) -print-file-name=libasan.so) $$($(CXX) -print-file-name=libstdc++.so)" \
		ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1 UBSAN_OPTIONS=print_stacktrace=1 \
		PYTHONPATH=build/sanitized $(BIN)/python -m pytest --capture=sys -m 'not caps_memory' $(TESTS)

campaign: $(VENV)/installed
	$(BIN)/python tests/campaign.py 0 99999

reference: $(VENV)/installed
	$(BIN)/python docs/make_reference.py

# DATA=FOLDER reads Ionosphere and MNIST from there, in place of OpenML.
tables: $(VENV)/installed
	$(BIN)/python -m pip install --quiet --group tables
	PYTHONPATH=benchmarks:tests $(BIN)/python -m tables $(if $(DATA),--data $(DATA))

# -x ends the job at the first failure, before the other ranks wait for the one that failed.
test-distributed: $(VENV)/installed $(PETSC_ENV)/installed
	for ranks in 1 2 4; do \
		$(MPIEXEC) -n $$ranks $(MPI_PYTHON) -m pytest -qx --color=no -p no:cacheprovider \
			tests/test_distributed.py || exit 1; \
	done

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

# It has the Python version of $(VENV), and links to the graphreg that was built there.
$(PETSC_ENV)/installed: | $(VENV)/installed
	rm -rf $(PETSC_ENV)
	$(CONDA) create --quiet --yes --prefix $(abspath $(PETSC_ENV)) --override-channels \
		--channel conda-forge python=$(PYTHON_VERSION) 'petsc=*=real*' petsc4py mpi4py \
		'openmpi>=5' pandas pytest scipy threadpoolctl tqdm
	ln -s $(abspath $(VENV))/$(SITE_PACKAGES)/graphreg $(PETSC_ENV)/$(SITE_PACKAGES)/
	touch $@
