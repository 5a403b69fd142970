# Python 3.11 is preferred where it is installed, because PyBullet has a wheel for it.
PYTHON ?= $(shell python3.11 -c '' 2>/dev/null && echo python3.11 || echo python3)
BIN := .venv/bin
INSTALLED := .venv/installed

.PHONY: install demo test quick lint test-vision checks benchmarks gpu-check model pictures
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

checks: install
	$(BIN)/tablehand eval episodes=400 video=none prompt=sip out=runs/checks model._target_=benchmarks.solver.TextSolver \
		-m model.fault=none,wrong_twin,never_release,idle
	$(BIN)/tablehand eval -m model=random,copy episodes=96 video=none out=runs/checks/baselines
	$(BIN)/tablehand eval -m suite=spatial,base,visual,precise model=expert,exhaustive episodes=400 video=none \
		out=runs/checks/suites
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

# Five trainings of one adapter: spatial questions; the skills of a reply; whole prompts; practice at naming the objects;
# whole prompts again. Run it again to resume.
DEMONSTRATIONS := data actions=1 viewpoint=camera rules=original replies=brief rewordings=0.5 prompt=op_closeups prompt.ask_first=true
TRAIN_ON := train cache=runs/features validation=0 tokens_per_pass=6000 model.max_image_size=256
model: install
	$(BIN)/tablehand data samples=4200 reasoning=brief selection.per_scene=24 selection.per_set=5 weights.layout=14 \
		weights.left_or_right=5 weights.nearer_to_camera=5 weights.outline_from_above=4 weights.count=2 out=runs/train
	$(BIN)/tablehand train data=runs/train samples=4000 cache=runs/features tokens_per_pass=2048 \
		out=runs/scaling/samples=4000
	$(BIN)/tablehand $(DEMONSTRATIONS) samples=3480 bare=true recoveries=0.2 lessons.op=41 lessons.sip=27 \
		lessons.op_closeups=30 lessons.close_up=60 lessons.naming=80 lessons.restating=110 lessons.comparing=78 \
		out=runs/skills-data
	$(BIN)/tablehand $(TRAIN_ON) data=runs/skills-data model.name=runs/scaling/samples=4000 batch_size=12 \
		learning_rate=1.5e-3 out=runs/skills
	$(BIN)/tablehand $(DEMONSTRATIONS) samples=336 seed=1 recoveries=0.25 lessons.op=5 lessons.sip=4 \
		lessons.op_closeups=4 lessons.close_up=3 lessons.naming=2 lessons.restating=4 out=runs/turns-data
	$(BIN)/tablehand $(TRAIN_ON) data=runs/turns-data model.name=runs/skills batch_size=12 learning_rate=5e-4 out=runs/turns
	$(BIN)/tablehand $(DEMONSTRATIONS) samples=4000 seed=2 bare=true recoveries=0.2 tasks.pick=3 tasks.stack=3 \
		lessons.op=35 lessons.op_closeups=33 lessons.sip=16 lessons.naming=150 lessons.close_up=50 lessons.listing=100 \
		lessons.heights=35 lessons.restating=60 lessons.comparing=30 out=runs/practice-data
	$(BIN)/tablehand $(TRAIN_ON) data=runs/practice-data model.name=runs/turns batch_size=16 learning_rate=1e-3 \
		out=runs/practice
	$(BIN)/tablehand $(DEMONSTRATIONS) samples=240 seed=3 recoveries=0.25 tasks.pick=2 tasks.stack=2 lessons.op=6 \
		lessons.sip=3 lessons.op_closeups=5 lessons.close_up=2 lessons.naming=4 lessons.restating=2 out=runs/polish-data
	$(BIN)/tablehand $(TRAIN_ON) data=runs/polish-data model.name=runs/practice batch_size=12 learning_rate=3e-4 \
		out=runs/polish
	$(BIN)/python scripts/ship.py runs/polish

pictures: install
	$(BIN)/python docs/pictures.py
	$(BIN)/tablehand eval -m prompt=op,op_closeups episodes=192 model.batch_size=64 video=none out=runs/study
	$(BIN)/python docs/rollouts.py runs/study/prompt=op_closeups
	$(BIN)/tablehand compare runs/study out=runs/report
	$(BIN)/python docs/screenshots.py runs/report 0001
