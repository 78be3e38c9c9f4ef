PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin

.PHONY: run test combinations faults docs lint bench scores

run: $(VENV)/installed
	$(BIN)/rlrun train algo=dqn env=batched

test: $(VENV)/installed
	$(BIN)/python -m pytest -n auto

combinations: $(VENV)/installed
	$(BIN)/python -m pytest -n 2 tests/combinations/all_rows.py

faults: $(VENV)/installed
	$(BIN)/python -m pip install --quiet --editable '.[envpool,pettingzoo,tune,weiss]'
	FAULT_KILLS=$(or $(KILLS),200) FAULT_SEED=$(or $(SEED),0) $(BIN)/python -m pytest -n auto tests/faults

docs: $(VENV)/installed
	$(BIN)/python -m pytest -n auto tests/docs/every_page.py

lint: $(VENV)/linters
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

bench: $(VENV)/installed .venv-peers/installed
	$(BIN)/python -m pip install --quiet --editable '.[atari,envpool,mujoco,weiss]'
	$(BIN)/python -m benchmarks.speed --peers .venv-peers $(ONLY)

scores: $(VENV)/installed
	$(BIN)/python -m pip install --quiet --editable '.[box2d]'
	$(BIN)/python -m benchmarks.scores $(ONLY)

$(VENV)/installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --editable '.[test]'
	$(BIN)/python -m compileall -q rlrun
	touch $@

$(VENV)/linters: $(VENV)/installed
	$(BIN)/python -m pip install --quiet --editable '.[lint]'
	touch $@

.venv-peers/installed: benchmarks/peers.txt
	$(PYTHON) -m venv .venv-peers
	.venv-peers/bin/python -m pip install --quiet --requirement $<
	.venv-peers/bin/python -m pip install --quiet --no-deps mushroom-rl==1.10.2
	micromamba create --quiet --yes --prefix $(CURDIR)/.venv-peers/blas --channel conda-forge 'libopenblas>=0.3.30'
	ln -sf libopenblas.so.0 .venv-peers/blas/lib/libblas.so
	touch $@
