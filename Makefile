# make demo | submit | study | dashboard | kernel | test. Each sets up .venv the first time.

PYTHON_VERSION := $(shell cat .python-version)
PYTHON ?= python$(PYTHON_VERSION)
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --compile --constraint constraints.txt --editable
CUDA := $(shell test "$$(uname)" = Linux && nvidia-smi -L 2>/dev/null | grep -q '^GPU' && echo .venv/cuda.stamp)

# What the user typed, quoted for the shell, with any $ left as it is.
quoted = '$(subst ','\'',$(value $(1)))'
option = $(if $(value $(2)),$(1)=$(call quoted,$(2)))
unexport MESSAGE STORAGE
MAKEOVERRIDES :=

.PHONY: demo submit study dashboard kernel test lint bench setup setup-dev

demo: WORKSPACE ?= demo
demo: PRESET ?= fast
demo: setup
	@grep -qs 'local practice' $(call quoted,WORKSPACE)/workspace.json \
		|| $(BIN)/kaggle-digits practice create $(call option,--workspace,WORKSPACE) --json >/dev/null
	@$(BIN)/kaggle-digits go $(call option,--preset,PRESET) $(call option,--workspace,WORKSPACE)
	@$(BIN)/kaggle-digits report $(call option,--workspace,WORKSPACE)

submit: setup
	@$(BIN)/kaggle-digits go $(call option,--preset,PRESET) $(call option,--message,MESSAGE) \
		$(call option,--workspace,WORKSPACE)

study: setup
	@$(BIN)/kaggle-digits search $(if $(value STUDY),$(call quoted,STUDY)) $(call option,--trials,TRIALS) \
		$(call option,--minutes,MINUTES) $(call option,--workers,WORKERS) $(call option,--promote,PROMOTE) \
		$(call option,--storage,STORAGE) $(call option,--workspace,WORKSPACE)

dashboard: setup .venv/dashboard.stamp
	@$(BIN)/kaggle-digits dashboard $(if $(value STUDY),$(call quoted,STUDY)) $(call option,--port,PORT) \
		$(call option,--storage,STORAGE) $(call option,--workspace,WORKSPACE)

kernel: WORKSPACE ?= .
kernel: setup
	@$(BIN)/kaggle-digits kernel build $(call option,--preset,PRESET) $(call option,--study,STUDY) \
		$(call option,--minutes,MINUTES) --out $(call quoted,WORKSPACE)/kernel $(call option,--workspace,WORKSPACE)
	@$(BIN)/kaggle-digits kernel push $(call quoted,WORKSPACE)/kernel $(call option,--workspace,WORKSPACE)
	@$(BIN)/kaggle-digits kernel pull --wait $(call option,--workspace,WORKSPACE)

test: setup-dev
	$(BIN)/python -m pytest -q -n 2 --dist loadfile

lint: setup-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: setup .venv/bench.stamp
	$(BIN)/python -m benchmarks.run $(call option,--data,DATA) $(call option,--labels,LABELS) $(ARGS)

setup: .venv/base.stamp $(CUDA)
setup-dev: setup .venv/dev.stamp

# Succeeds if the interpreter $(1) has the version in .python-version.
has_version = $(1) -c 'import sys; sys.exit(not sys.version.startswith("$(PYTHON_VERSION)."))' 2>/dev/null

.venv/base.stamp: pyproject.toml constraints.txt .python-version
	@echo "Setting up .venv. This takes a few minutes, once." >&2
	@test -x $(BIN)/pip && $(call has_version,$(BIN)/python) || { \
		$(call has_version,$(PYTHON)) || { \
			echo "$(PYTHON) is missing or is not Python $(PYTHON_VERSION). Install it, or name it with PYTHON=." >&2; exit 1; }; \
		$(PYTHON) -m venv --clear .venv; }
	@$(INSTALL) .
	@touch $@

.venv/%.stamp: .venv/base.stamp
	@echo "Installing the $* extra." >&2
	@$(INSTALL) '.[$*]'
	@touch $@
