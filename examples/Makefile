# Environments live in a cache outside the checkout. Each is named after its lock file's checksum, so a
# changed pin makes a new one.
CACHE ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/spanledger/examples
PYTHON ?= python3
BASELINE = main
RUN = candidate
UV_VERSION := 0.14.0

ROOT := $(abspath ..)
checksum = $(firstword $(shell cat $(1) | cksum))
UV := $(CACHE)/uv-$(UV_VERSION)/bin/uv
PYTHON_ENV := $(CACHE)/python-$(call checksum,python/requirements.txt)
INTEROP_ENV := $(CACHE)/interop-$(call checksum,$(ROOT)/test/interop/agents/requirements.txt)
PYTHON_LINT_ENV := $(CACHE)/python-lint-$(call checksum,lint/requirements.txt)
NODE_ENV_DIR := $(CACHE)/node-$(call checksum,typescript/package-lock.json)
NODE_LINT_ENV := $(CACHE)/node-lint-$(call checksum,lint/package-lock.json)

export PYTHONDONTWRITEBYTECODE := 1

.PHONY: help model-server python typescript eval envs lint lint-python lint-typescript lock

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z%-]+:.*## / { printf "%-14s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

model-server: ## Serve the scripted model on 127.0.0.1:8090
	go run ./model-server

python: $(PYTHON_ENV)/ready ## Run the Python agent
	$(PYTHON_ENV)/bin/python python/agent.py

eval: $(PYTHON_ENV)/ready ## Run the eval harness twice: as BASELINE, and with a planted regression as RUN
	$(PYTHON_ENV)/bin/python eval-harness/harness.py --run '$(BASELINE)'
	$(PYTHON_ENV)/bin/python eval-harness/harness.py --run '$(RUN)' --plant-regression

# Node finds packages only above a source file, so the source is copied to them.
typescript: $(NODE_ENV_DIR)/ready ## Run the TypeScript agent
	cp typescript/agent.ts $(NODE_ENV_DIR)
	cd $(NODE_ENV_DIR) && node --import tsx agent.ts

interop-%: $(INTEROP_ENV)/ready ## Run test/interop/agents/%_agent.py
	$(INTEROP_ENV)/bin/python $(ROOT)/test/interop/agents/$*_agent.py

envs: $(PYTHON_ENV)/ready $(INTEROP_ENV)/ready $(NODE_ENV_DIR)/ready ## Install what every agent needs

lint: lint-python lint-typescript ## Lint all Python and TypeScript in the repository, and check the examples' types

lint-python: $(PYTHON_LINT_ENV)/ready $(PYTHON_ENV)/ready
	cd $(ROOT) && $(PYTHON_LINT_ENV)/bin/ruff check --no-cache --config examples/lint/ruff.toml .
	cd $(ROOT) && $(PYTHON_LINT_ENV)/bin/ruff format --no-cache --config examples/lint/ruff.toml --check examples test
	$(PYTHON_LINT_ENV)/bin/mypy --strict --cache-dir $(PYTHON_LINT_ENV)/cache \
		--python-executable $(PYTHON_ENV)/bin/python $(wildcard */*.py)

lint-typescript: $(NODE_LINT_ENV)/ready $(NODE_ENV_DIR)/ready
	cp lint/eslint.config.mjs $(NODE_LINT_ENV)
	cd $(ROOT) && $(NODE_LINT_ENV)/node_modules/.bin/eslint --config $(NODE_LINT_ENV)/eslint.config.mjs .
	cp typescript/agent.ts typescript/tsconfig.json $(NODE_ENV_DIR)
	$(NODE_LINT_ENV)/node_modules/.bin/tsc --project $(NODE_ENV_DIR)

lock: $(UV) ## Write the lock files again, from requirements.in and package.json
	for dir in python lint $(ROOT)/test/interop/agents; do \
		$(UV) pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate \
			$$dir/requirements.in --output-file $$dir/requirements.txt || exit; \
	done
	for dir in typescript lint; do \
		npm install --prefix $$dir --package-lock-only --omit-lockfile-registry-resolved --loglevel error || exit; \
	done

$(UV):
	$(PYTHON) -m venv $(CACHE)/uv-$(UV_VERSION)
	$(CACHE)/uv-$(UV_VERSION)/bin/pip install --quiet --disable-pip-version-check uv==$(UV_VERSION)

define python-env
$(UV) venv --quiet --clear --no-project --python $(PYTHON) $(@D)
$(UV) pip sync --quiet --python $(@D) $(1)/requirements.txt
touch $@
endef

define node-env
mkdir -p $(@D)
cp $(1)/package.json $(1)/package-lock.json $(@D)
npm ci --prefix $(@D) --ignore-scripts --no-audit --no-fund --loglevel error
touch $@
endef

$(PYTHON_ENV)/ready: | $(UV)
	$(call python-env,python)

$(INTEROP_ENV)/ready: | $(UV)
	$(call python-env,$(ROOT)/test/interop/agents)

$(PYTHON_LINT_ENV)/ready: | $(UV)
	$(call python-env,lint)

$(NODE_ENV_DIR)/ready:
	$(call node-env,typescript)

$(NODE_LINT_ENV)/ready:
	$(call node-env,lint)
