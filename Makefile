PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test lint bench check-wheel

demo: $(VENV)/base-installed
	$(BIN)/rtinv demo

test: $(VENV)/dev-installed
	$(BIN)/pytest

lint: $(VENV)/dev-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: $(VENV)/dev-installed
	$(BIN)/python -m bench

# The wheel must hold every file of the three packages. Its base install must run the demo, and name a missing extra.
check-wheel: | $(BIN)/python
	rm -rf build/wheel
	$(BIN)/python -m pip wheel --quiet --no-deps -w build/wheel .
	$(PYTHON) -m venv build/wheel/venv
	build/wheel/venv/bin/pip install --quiet --no-compile build/wheel/*.whl
	for package in rtinv trainer/rtinv_trainer synth/rtinv_synth; do \
		diff -rq -x __pycache__ $$package build/wheel/venv/lib/python*/site-packages/$${package#*/} || exit 1; \
	done
	! build/wheel/venv/bin/pip list | grep -iE '^(torch|librosa) '
	cd build/wheel && venv/bin/rtinv demo --no-repeat --no-browser --publish 'tcp://127.0.0.1:*'
	cd build/wheel && venv/bin/rtinv train 2>&1 | grep -F '[train]'
	cd build/wheel && venv/bin/rtinv synth 2>&1 | grep -F '[synth]'

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/base-installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet -e .
	touch $@

$(VENV)/dev-installed: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet -c constraints.txt -e ".[dev]"
	touch $@
