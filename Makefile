# Paths are relative, so that the clone may sit in a folder with a space in its name.
PYTHON ?= python3
CORES ?= all
BIN := .venv/bin
ENV := .venv/installed

.PHONY: all env test lint pins

all: $(ENV)
	$(BIN)/python -m snakemake --cores $(CORES)

env: $(ENV)

$(ENV): requirements.txt pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --no-deps --requirement requirements.txt
	$(BIN)/python -m pip install --quiet --no-deps --no-build-isolation --editable .
	touch $@

test: $(ENV)
	$(BIN)/python -m pytest

lint: $(ENV)
	$(BIN)/python -m ruff check .
	$(BIN)/python -m ruff format --check .
	$(BIN)/python -m snakefmt --check Snakefile workflow
	$(BIN)/python -m mypy

# For maintainers, after a change to the dependencies in pyproject.toml. Needs uv.
pins:
	uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate \
		--group dev pyproject.toml --output-file requirements.txt
