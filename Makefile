# Paths are relative, so that the clone may sit in a folder with a space in its name.
PYTHON ?= python3
CORES ?= all
CONFIG ?= config.yaml
BIN := .venv/bin
ENV := .venv/installed
RUN := $(BIN)/python -m itemsplit run $(addprefix --cores=,$(filter-out all,$(CORES)))

.PHONY: all env example verify reference validation benchmarks test test-wheel test-cluster lint pins

# The study in config.yaml, or another: make CONFIG=workflow/studies/smoke.yaml
all: $(ENV)
	$(RUN) "$(CONFIG)"

# Tables 3 to 6 and Figures 2 and 3, on simulated data of the paper's size.
example: $(ENV)
	$(RUN) workflow/studies/example.yaml

# Runs the paper's study from nothing, and compares its Table 2 with results/reference/.
verify: $(ENV)
	$(BIN)/python workflow/scripts/verify.py

env: $(ENV)

define install
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet --no-deps $(addprefix --requirement ,$(filter %.txt,$^))
	$(@D)/bin/python -m pip install --quiet --no-deps --no-build-isolation --editable .
	touch $@
endef

$(ENV): requirements.txt pyproject.toml
	$(install)

# Apart, because with the Slurm plugin every Snakemake call waits for a controller that may not be there.
.venv-slurm/installed: requirements.txt workflow/profiles/slurm/requirements.txt pyproject.toml
	$(install)

test: $(ENV)
	$(BIN)/python -m pytest --numprocesses auto --maxprocesses 4 --dist loadfile

# Builds the wheel, installs it elsewhere, and runs every command from there.
test-wheel: $(ENV)
	$(BIN)/python -m pytest tests/installed.py

# Needs root and Debian's Slurm packages: see docs/cluster.md.
test-cluster: .venv-slurm/installed
	bash workflow/scripts/with-slurm.sh .venv-slurm/bin/python -m pytest tests/study/cluster.py

lint: $(ENV)
	$(BIN)/python -m ruff check .
	$(BIN)/python -m ruff format --check .
	$(BIN)/python -m snakefmt --check Snakefile workflow
	$(BIN)/python -m mypy
	$(BIN)/lint-imports

# For maintainers, after a change that is meant to move Table 2 or the table of causes.
reference: all
	$(RUN) causes
	mkdir -p results/reference
	cp results/paper/table2.* results/paper/conclusions.md results/paper/figures/bias.png results/reference/
	for type in csv md tex; do cp results/causes/table2.$$type results/reference/causes.$$type; done
	cp results/causes/figures/bias.png results/reference/causes.png

# For maintainers: run the studies behind docs/validation.md, and put their tables into the manual.
QUOTED := robustness single_item oversplit trait_dependence item_recovery power trees $(wildcard validation/*.yaml)
validation: $(ENV)
	for study in $(QUOTED); do $(RUN) $$study || exit; done
	$(BIN)/python docs/paste.py

# The same for docs/benchmarks.md, which says how to install the peers.
benchmarks: $(ENV)
	for script in estimator tree study release features picture; do $(BIN)/python benchmarks/$$script.py || exit; done
	$(BIN)/python docs/paste.py

# For maintainers, after a change to the dependencies in pyproject.toml. Needs uv.
COMPILE := uv pip compile --quiet --universal --python-version 3.15 --no-header --no-annotate \
	--group dev pyproject.toml
pins:
	$(COMPILE) --upgrade --output-file requirements.txt
	$(COMPILE) --extra slurm --constraint requirements.txt \
		| grep --invert-match --line-regexp --fixed-strings --file requirements.txt \
		> workflow/profiles/slurm/requirements.txt
