.DEFAULT_GOAL := help
.PHONY: help paper explore repair results docs test test-live test-repair lint bench lock clean

PYTHON ?= python3
TORCH ?= torch==2.13.0
VARIABLES := STUDY SET DRY_RUN PYTHON TORCH BENCH_PYTHON ROWS
UNKNOWN := $(filter-out $(VARIABLES) BRITTLEMAP_% OPENAI_% HF_% CI,\
	$(foreach name,$(.VARIABLES),$(if $(filter command line,$(origin $(name))),$(name))))
ifneq ($(UNKNOWN),)
$(error Unknown variable $(UNKNOWN). This Makefile takes: $(VARIABLES))
endif

# An active environment that has the package is used as it is, with this checkout's source.
ACTIVE := $(if $(VIRTUAL_ENV)$(CONDA_PREFIX),$(shell python -I -c \
	"import importlib.metadata as m; m.version('brittlemap'); print('yes')" 2>/dev/null))
ifeq ($(ACTIVE),yes)
PY := python
export PYTHONPATH := $(CURDIR)/src
else
PY := .venv/bin/python
READY := .venv/installed
DEV_READY := .venv/installed-dev
endif

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "make %-12s %s\n", $$1, $$2}' Makefile

paper: $(READY) ## Every table, figure and report [STUDY=name] [SET="key=value ..."] [DRY_RUN=1]
	@$(PY) -m brittlemap paper $(if $(STUDY),"$(STUDY)") --figures figures \
		$(addprefix --set ,$(SET)) $(if $(filter-out 0,$(DRY_RUN)),--dry-run)

explore: paper ## Open the results in JupyterLab [STUDY=name]
	$(if $(STUDY),BRITTLEMAP_RUN="$(or $(BRITTLEMAP_HOME),$(CURDIR)/data)/runs/$(basename $(notdir $(STUDY)))") \
		$(PY) -m jupyterlab $(if $(filter 0,$(shell id -u)),--allow-root) notebooks/07_explore.ipynb

repair: .venv-repair/installed ## Diagnose, fine-tune and check a small model [SET="key=value ..."]
	.venv-repair/bin/python -m brittlemap repair $(addprefix --set ,$(SET))

results: $(READY) ## Run every recorded study, and rewrite figures/ and the evidence page
	$(PY) benchmarks/run.py studies repair
	$(PY) benchmarks/evidence.py

docs: $(READY) ## Rewrite the reference and the evidence page, without measuring anything
	$(PY) scripts/reference.py
	$(PY) benchmarks/evidence.py

test: $(DEV_READY) ## Run the tests; they need no key and no mirror
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(PY) -m pytest -n 2 --dist loadfile

test-live: $(DEV_READY) ## Run the model roles against Ollama, on this computer
	scripts/with-ollama $(PY) -m pytest -m live

test-repair: .venv-repair/installed ## Fine-tune a real model for a few steps
	.venv-repair/bin/python -m pytest -m repair tests/test_repair_training.py

lint: $(DEV_READY) ## Run ruff on all code, and mypy on the source
	$(PY) -m ruff check .
	$(PY) -m ruff format --check .
	$(PY) -m mypy

bench: results $(if $(BENCH_PYTHON),,.venv-bench/installed) ## Measure the evidence page again, in about two hours [ROWS="name ..."]
	$(or $(BENCH_PYTHON),.venv-bench/bin/python) benchmarks/run.py $(ROWS)
	$(PY) benchmarks/evidence.py

lock: ## Pin the dependencies again (needs uv)
	uv pip compile --quiet --universal --python-version 3.11 --extra dev --no-annotate \
		--custom-compile-command "make lock" pyproject.toml -o requirements.lock

clean: ## Remove the run folders; downloads, vectors and paid replies stay
	rm -rf data/runs

.venv/installed: pyproject.toml requirements.lock
	@$(PYTHON) -c "import sys; sys.exit(sys.version_info < (3, 11) and 'brittlemap needs Python 3.11 or later: make PYTHON=python3.11 ...')"
	$(PYTHON) -m venv .venv
	@echo "Installing the dependencies into .venv; this takes a few minutes." >&2
	.venv/bin/python -m pip install --quiet -c requirements.lock -e .
	touch $@

.venv/installed-dev: .venv/installed
	.venv/bin/python -m pip install --quiet -c requirements.lock -e ".[dev]"
	touch $@

# transformers needs an older tokenizers than the lock has, so fine-tuning lives apart.
.venv-repair/installed: pyproject.toml
	$(PYTHON) -m venv .venv-repair
	@echo "Installing PyTorch and the rest into .venv-repair; this takes a few minutes." >&2
	.venv-repair/bin/python -m pip install --quiet $(TORCH) -e ".[repair]" hypothesis pytest
	touch $@

# The peers bring PyTorch and need older libraries than the lock has, so they live apart.
.venv-bench/installed: pyproject.toml
	$(PYTHON) -m venv .venv-bench
	.venv-bench/bin/python -m pip install --quiet $(TORCH) -e ".[bench]"
	touch $@
