# Python 3.11 is preferred where it is installed, because PyBullet has a wheel for it.
PYTHON ?= $(shell python3.11 -c '' 2>/dev/null && echo python3.11 || echo python3)
BIN := .venv/bin
# The editable install is a tree of links under build/, so it is redone when a source file is added or removed.
SOURCES := $(shell find core envs perception prompts agent eval recipe cli -type f -not -path '*/__pycache__/*' | sort | cksum | cut -d' ' -f1)
INSTALLED := build/installed-$(SOURCES)

.PHONY: install demo test lint test-vision checks benchmarks pictures
install: $(INSTALLED)

.venv/pyvenv.cfg:
	$(PYTHON) -m venv .venv

$(INSTALLED): .venv/pyvenv.cfg pyproject.toml constraints.txt
	@echo "Installing into .venv. The first time takes a few minutes."
	$(BIN)/python -m pip install --quiet -c constraints.txt -e '.[dev]' --config-settings editable_mode=strict
	@rm -f build/installed-* && touch $@

demo: install
	$(BIN)/tablehand eval episodes=4 n_shots=1 model.max_tokens=128
	@echo
	@echo "The same episodes, won by a script that knows the answer:"
	$(BIN)/tablehand eval episodes=4 model=expert

test: install
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

# torchvision needs its own build of torch, and so an environment of its own.
test-vision:
	test -x .venv-vision/bin/python || $(PYTHON) -m venv .venv-vision
	grep -v '^torch==' constraints.txt > .venv-vision/constraints.txt
	.venv-vision/bin/python -m pip install --quiet -c .venv-vision/constraints.txt '.[vision]' pytest hypothesis torch==2.14.1 torchvision==0.29.1
	.venv-vision/bin/pytest tests/agent/models/test_hf_families.py

checks: install
	$(BIN)/tablehand eval episodes=400 video=none model=expert out=runs/checks/expert
	$(BIN)/tablehand eval episodes=400 video=none prompt=sip out=runs/checks model._target_=benchmarks.solver.TextSolver \
		-m model.fault=none,wrong_twin,never_release,idle,always_first

benchmarks: install
	$(BIN)/python benchmarks/speed.py

pictures: install
	$(BIN)/python docs/pictures.py
