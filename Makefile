SHELL := bash
.SHELLFLAGS := -euo pipefail -c

PYTHON ?= python3
VENV ?= .venv
WORKERS ?= 2
BIN := $(VENV)/bin
INSTALLED := $(VENV)/.installed
PLUGINS := $(patsubst %/pyproject.toml,%,$(wildcard plugins/*/pyproject.toml))

# Tests that need the public corpora are skipped without them.
MOSSFW_DATA ?= $(abspath $(wildcard ../shared/data))
export MOSSFW_DATA

# What `make demo` says when there is no terminal to type at.
SCRIPT := "I want italian food in the north" "what is their phone number?" \
	"book a table for two tomorrow at 7 pm" "yes please" "goodbye"

.PHONY: help install test lint demo demo-neural demo-bundle tagger

help:  ## List the targets
	@sed -n 's/^\([a-z-]*\):.*## /\1|/p' Makefile | awk -F'|' '{ printf "make %-12s %s\n", $$1, $$2 }'

install: $(INSTALLED)  ## Make the virtual environment, with every extra and plugin

$(INSTALLED): pyproject.toml constraints.txt $(PLUGINS:=/pyproject.toml)
	test -x $(BIN)/pip || $(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet -c constraints.txt -e ".[train,serve,dev]" $(PLUGINS:%=-e %)
	touch $@

# One file's tests share a worker, so that each trained model is trained once.
test: $(INSTALLED)  ## Run the tests; ARGS goes to pytest
	$(BIN)/pytest -n $(WORKERS) --dist loadfile --no-loadscope-reorder $(ARGS)

lint: $(INSTALLED)  ## Check style, types and the direction of imports
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy mossfw $(wildcard $(PLUGINS:=/mossfw_*/))
	$(BIN)/lint-imports

demo: $(INSTALLED)  ## Build the demo bot, export it and talk to it
demo-neural: $(INSTALLED)  ## The same with all four decoders, which takes minutes
demo-neural: MODULES := --plugins nlu,dst,dpl,nlg
demo demo-neural:
	$(BIN)/mossfw train $(MODULES) --out runs/$@
	$(BIN)/mossfw export onnx runs/$@ --out exports/$@
	@if [ -t 0 ] && [ -t 2 ]; then $(BIN)/mossfw chat exports/$@; else \
		replies=$$(printf '%s\n' $(SCRIPT) | $(BIN)/mossfw chat exports/$@ | sed 's/^/bot> /'); \
		paste -d '\n' <(printf 'you> %s\n' $(SCRIPT)) - <<< "$$replies"; \
	fi

demo-bundle: $(INSTALLED)  ## Rebuild the bundle that ships in the package
	scratch=$$(mktemp -d); trap 'rm -rf "$$scratch"' EXIT; \
	$(BIN)/mossfw train --out "$$scratch/demo"; \
	$(BIN)/mossfw export onnx "$$scratch/demo" --out mossfw/builtin/demo/bundle

tagger: $(INSTALLED)  ## Retrain the word tagger that ships in the package
	$(BIN)/python -m mossfw.export.tagger pretraining
