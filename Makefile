PYTHON ?= python3
BIN := .venv/bin
# Without bytecode, each of a run's thousands of jobs may compile its libraries again.
INSTALL := $(BIN)/uv pip install --quiet --python $(BIN)/python --compile-bytecode
COMPILE := $(BIN)/uv pip compile --quiet pyproject.toml --python-version 3.11 --no-header --no-annotate
OLDEST_SNAKEMAKE := $(shell sed -n 's/.*"snakemake>=\([0-9.]*\).*/\1/p' pyproject.toml)
export PATH := $(CURDIR)/$(BIN):$(PATH)

.PHONY: install install-gpu demo test test-slow test-oldest test-slurm lint benchmark reference lock dag

install: .venv/installed

.venv/installed: requirements.txt pyproject.toml
	@$(PYTHON) -c 'import sys; (3, 11) <= sys.version_info < (3, 14) or sys.exit("breastcad needs Python 3.11 to 3.13: make install PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint requirements.txt uv
	$(INSTALL) --requirement requirements.txt --editable .
	$(BIN)/python -m compileall -q src
	touch $@

install-gpu: install
	$(INSTALL) --requirement requirements-gpu.txt

demo: install
	$(BIN)/breastcad demo demo

test: install
	$(BIN)/pytest --numprocesses auto --maxprocesses 8 --dist worksteal

# Both papers' whole studies on phantoms, and the demo from a wheel in a new environment.
test-slow: install
	$(BIN)/pytest -m slow --numprocesses 2 --dist loadfile

# The workflow's tests again, on the oldest Snakemake that pyproject.toml allows.
test-oldest: install
	$(INSTALL) --no-deps --target .venv/oldest snakemake==$(OLDEST_SNAKEMAKE)
	PYTHONPATH=$(CURDIR)/.venv/oldest $(BIN)/pytest -m 'not slurm' \
		tests/runtime $(addprefix tests/workflow/test_,options.py refusals.py reruns.py)

# As root: installs Debian's SLURM, and runs it where nothing else can see it. The tests often wait,
# so each file has a scheduler of its own and they run side by side. `sinfo` goes first, so that
# only one process installs SLURM.
test-slurm: install
	tests/slurm/with-slurm.sh sinfo
	ls tests/slurm/test_*.py | xargs -P 0 -n 1 tests/slurm/with-slurm.sh $(BIN)/pytest -m slurm

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/snakefmt --check Snakefile rules
	$(BIN)/lint-imports --no-cache
	$(BIN)/mypy

# One alone: make benchmark NAMES=workflow
benchmark: install
	$(INSTALL) --constraint requirements.txt --group bench
	$(BIN)/python -m benchmarks $(NAMES)

reference: install
	$(BIN)/python -m breastcad.settings.reference

# After a change to the dependencies in pyproject.toml. CUDA's wheels get the lowest versions that
# TensorFlow allows, which are those that it was built with.
lock:
	$(COMPILE) --group dev --output-file requirements.txt
	$(COMPILE) --constraint requirements.txt --extra gpu --resolution lowest --python-platform linux \
		| grep ^nvidia- > requirements-gpu.txt
	{ echo '# For --sdm conda. `make lock` writes this file from the requirements files.'; \
	  printf 'channels: [conda-forge]\ndependencies:\n  - python=3.11\n  - pip\n  - pip:\n'; \
	  $(COMPILE) --constraint requirements.txt | sed 's/^/      - /'; } > envs/breastcad.yaml
	sed 's/^/      - /' requirements-gpu.txt | cat envs/breastcad.yaml - > envs/gpu.yaml

dag: install
	$(BIN)/breastcad run --directory demo --rulegraph | tred | dot -Tsvg -Grankdir=LR > docs/images/dag.svg
