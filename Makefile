# The first Python on the path for which gensim has wheels.
PYTHON ?= $(shell for p in python3 python3.13 python3.12 python3.11; do \
	$$p -c 'import sys; sys.exit(not (3, 11) <= sys.version_info[:2] <= (3, 13))' 2>/dev/null \
	&& echo $$p && break; done)
# uv looks for this Python on the machine, and downloads it if there is none.
NEWEST_PYTHON ?= 3.13
VENV ?= .venv
BIN := $(VENV)/bin
# Most installed modules are never imported, so Python compiles the others on first use and keeps them.
unexport PYTHONDONTWRITEBYTECODE
INSTALL := $(BIN)/pip install --quiet --no-compile --editable

.PHONY: run test newest floors lint extras reference record

run: $(VENV)/.app
	$(BIN)/dr-core $(ARGS)

test: $(VENV)/.with-test
	$(BIN)/pytest --numprocesses 2 --dist loadgroup $(ARGS)

# The smoke tests without extras, on the newest libraries and on the oldest that requirements.txt allows.
newest: WARNINGS := $(addprefix -W error::,DeprecationWarning PendingDeprecationWarning FutureWarning \
	numpy.exceptions.VisibleDeprecationWarning)
newest floors: %: .venv-%/.ready
	.venv-$@/bin/pytest tests/smoke $(WARNINGS) $(ARGS)

lint: $(VENV)/.with-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

extras: $(VENV)/.with-umap,pacmap,minilm,dask,anndata

reference: $(VENV)/.app
	$(BIN)/python -m tools.reference docs/reference.md

record: $(VENV)/.app
	$(BIN)/python -m dr_core.examples.recordings $(ARGS)

$(BIN)/pip:
	@test -n "$(PYTHON)" || { echo "dr-core needs Python 3.11, 3.12 or 3.13. Name one: make PYTHON=..."; exit 1; }
	$(PYTHON) -m venv $(VENV)

$(VENV)/.app: pyproject.toml requirements.txt | $(BIN)/pip
	$(INSTALL) .
	@touch $@

$(VENV)/.with-%: pyproject.toml requirements.txt | $(BIN)/pip
	$(INSTALL) ".[$*]"
	@touch $@

.venv-newest/.ready: BASE_PYTHON = $(NEWEST_PYTHON)
.venv-newest/.ready: RESOLUTION = highest
.venv-floors/.ready: BASE_PYTHON = $(PYTHON)
.venv-floors/.ready: RESOLUTION = lowest-direct
.venv-newest/.ready .venv-floors/.ready: pyproject.toml requirements.txt | $(BIN)/uv
	$(BIN)/uv venv --quiet --clear --python $(BASE_PYTHON) $(@D)
	$(BIN)/uv pip install --quiet --python $(@D) --resolution $(RESOLUTION) --only-binary :all: --no-binary liac-arff -r requirements.txt
	$(BIN)/uv pip install --quiet --python $(@D) --editable . pytest hypothesis xlwt
	@touch $@

$(BIN)/uv: | $(BIN)/pip
	$(BIN)/pip install --quiet uv
