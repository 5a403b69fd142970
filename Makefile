# Python 3.11 is preferred where it is installed, because PyBullet has a wheel for it.
PYTHON ?= $(shell python3.11 -c '' 2>/dev/null && echo python3.11 || echo python3)
BIN := .venv/bin
INSTALLED := .venv/installed

.PHONY: install demo test quick lint test-vision test-lerobot checks benchmarks gpu-check model pictures
install: $(INSTALLED)

.venv/pyvenv.cfg:
	$(PYTHON) -m venv .venv

$(INSTALLED): .venv/pyvenv.cfg pyproject.toml constraints.txt
	@echo "Installing into .venv. The first time takes a few minutes."
	$(BIN)/python -m pip install --quiet -c constraints.txt -e '.[dev]'
	@touch $@

demo: install
	$(BIN)/tablehand eval episodes=4

test: install
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal

quick: install
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal -m "not slow"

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

# lerobot needs Python 3.12, and so an environment of its own. LEROBOT_PYTHON may name one that has it already.
LEROBOT_PYTHON ?= $(CURDIR)/.venv-lerobot/bin/python
test-lerobot: install $(if $(filter file,$(origin LEROBOT_PYTHON)),.venv-lerobot/installed)
	LEROBOT_PYTHON="$(LEROBOT_PYTHON)" $(BIN)/pytest tests/eval/test_lerobot_loader.py

.venv-lerobot/installed:
	test -x .venv-lerobot/bin/python || python3.12 -m venv .venv-lerobot
	.venv-lerobot/bin/python -m pip install --quiet 'lerobot[dataset]==0.7.1'
	@touch $@

checks: install
	$(BIN)/python benchmarks/judge_check.py 2000
	$(BIN)/tablehand eval episodes=400 video=none prompt=sip out=runs/checks model._target_=benchmarks.solver.TextSolver \
		-m model.fault=none,wrong_twin,never_release,idle
	$(BIN)/tablehand eval -m model=random,copy episodes=96 video=none out=runs/checks/baselines
	$(BIN)/tablehand eval -m suite=spatial,base,visual,precise model=expert,exhaustive episodes=400 video=none \
		out=runs/checks/suites
	$(BIN)/tablehand eval -m suite=common_sense,complex,varied,household model=expert episodes=400 video=none \
		out=runs/checks/more-suites
	$(BIN)/tablehand eval -m model=guess,central episodes=400 video=none out=runs/checks/blind
	$(BIN)/tablehand eval model=exhaustive rules=original episodes=96 video=none out=runs/checks/undone
	$(BIN)/python benchmarks/blind.py
	$(BIN)/python benchmarks/faults.py
	$(BIN)/python benchmarks/perception_accuracy.py

benchmarks: install
	$(BIN)/python benchmarks/speed.py

# Without an install it takes the Python on the path, as a GPU machine has a PyTorch of its own.
gpu-check:
	PYTHONPATH=src:$$PYTHONPATH $(if $(wildcard $(INSTALLED)),$(BIN)/python,python3) benchmarks/gpu_check.py

# Run it again to resume.
model: install
	$(BIN)/python scripts/make_model.py recipe/model.yaml

pictures: install
	$(BIN)/python docs/pictures.py
	$(BIN)/tablehand eval suite=base video=none out=runs/rollouts
	$(BIN)/python docs/rollouts.py runs/rollouts
	$(BIN)/tablehand eval -m prompt=op,op_closeups episodes=192 video=none out=runs/study
	$(BIN)/tablehand compare runs/study out=runs/report
	$(BIN)/python docs/screenshots.py runs/report 0001
