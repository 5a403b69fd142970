# PyBullet takes minutes to compile. So the first choice is a Python that has it already, as from conda-forge,
# and the second is 3.11, for which PyPI has a wheel.
has = $(shell $(1) -c 'import $(2)' >/dev/null 2>&1 && echo $(1))
PYTHON ?= $(or $(call has,python3,pybullet),$(call has,python3.11,venv),python3)
BIN := .venv/bin
INSTALLED := .venv/installed

# The old zlib in PyBullet redefines fdopen unless it is a macro already, and Apple's clang 17 refuses the result.
ifeq ($(shell uname),Darwin)
export CFLAGS += -Dfdopen=fdopen
endif

.PHONY: install demo test quick lint test-vision test-lerobot checks benchmarks peers gpu-check model pictures
install: $(INSTALLED)

.venv/pyvenv.cfg:
	$(PYTHON) -m venv $(if $(call has,$(PYTHON),pybullet),--system-site-packages) .venv

$(INSTALLED): .venv/pyvenv.cfg pyproject.toml constraints.txt
	@echo "Installing into .venv. The first time takes a few minutes."
	$(BIN)/python -m pip install --quiet -c constraints.txt -e '.[dev]'
	@# It asks for NumPy 1, and works with NumPy 2. The openpi extra has what it needs.
	$(BIN)/python -m pip install --quiet -c constraints.txt --no-deps openpi-client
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

test-vision: .venv-vision/installed
	.venv-vision/bin/python -m pytest tests/agent/models/test_hf_families.py

# torchvision needs its own build of torch. Those two get an environment of their own, which borrows the rest from .venv.
site_packages = $$($(1)/bin/python -c 'import sysconfig; print(sysconfig.get_path("purelib"))')
.venv-vision/installed: $(INSTALLED)
	$(PYTHON) -m venv $(if $(call has,$(PYTHON),pybullet),--system-site-packages) .venv-vision
	echo "import site; site.addsitedir('$(call site_packages,.venv)')" > "$(call site_packages,.venv-vision)/borrowed.pth"
	.venv-vision/bin/python -m pip install --quiet torch==2.14.1 torchvision==0.29.1
	@touch $@

# lerobot needs Python 3.12, and so an environment of its own. LEROBOT_PYTHON may name one that has it already.
LEROBOT_PYTHON ?= $(CURDIR)/.venv-lerobot/bin/python
test-lerobot: install $(if $(filter file,$(origin LEROBOT_PYTHON)),.venv-lerobot/installed)
	LEROBOT_PYTHON="$(LEROBOT_PYTHON)" $(BIN)/pytest tests/eval/test_lerobot_loader.py tests/agent/test_lerobot_server.py

.venv-lerobot/installed:
	test -x .venv-lerobot/bin/python || python3.12 -m venv .venv-lerobot
	.venv-lerobot/bin/python -m pip install --quiet 'lerobot[dataset,smolvla,training]==0.7.1' msgpack websockets
	.venv-lerobot/bin/python -m pip install --quiet --no-deps openpi-client==0.1.2
	@touch $@

checks: install
	$(BIN)/python benchmarks/judge_check.py 2000
	$(BIN)/python benchmarks/round_trip.py 100
	$(BIN)/tablehand eval episodes=400 video=none prompt=sip out=runs/checks model._target_=benchmarks.solver.TextSolver \
		-m model.fault=none,wrong_twin,never_release,idle
	$(BIN)/tablehand eval -m model=random,copy episodes=96 video=none out=runs/checks/baselines
	$(BIN)/tablehand eval -m suite=spatial,base,visual,precise model=expert,exhaustive episodes=400 video=none \
		out=runs/checks/suites
	$(BIN)/tablehand eval -m suite=common_sense,complex,varied,household,push model=expert episodes=400 video=none \
		out=runs/checks/more-suites
	$(BIN)/tablehand eval -m model=guess,central episodes=400 video=none out=runs/checks/blind
	$(BIN)/tablehand eval -m suite=arrange model=expert,idle,guess,central,exhaustive,random,copy episodes=400 \
		video=none out=runs/checks/arrange
	$(BIN)/tablehand eval -m suite=spatial,arrange model=expert interface=points,tools tools=move,skills episodes=100 \
		video=none out=runs/checks/interfaces
	$(BIN)/tablehand eval -m suite=spatial,arrange model=expert interface=points vary=all episodes=100 video=none \
		out=runs/checks/varied-points
	$(BIN)/tablehand eval -m suite=spatial,arrange model=guess,random interface=points episodes=100 video=none \
		out=runs/checks/blind-points
	$(BIN)/tablehand eval model=exhaustive rules=original episodes=96 video=none out=runs/checks/undone
	$(BIN)/python benchmarks/blind.py
	$(BIN)/python benchmarks/faults.py
	$(BIN)/python benchmarks/perception_accuracy.py

benchmarks: install
	$(BIN)/python benchmarks/speed.py

peers: install .venv-peers/installed
	$(BIN)/python benchmarks/peers.py

# OpenVINO needs an older transformers. It runs without its telemetry, and without torchvision, which may not fit its torch.
.venv-peers/installed: benchmarks/peers.txt
	$(PYTHON) -m venv .venv-peers
	.venv-peers/bin/python -m pip install --quiet -r benchmarks/peers.txt
	.venv-peers/bin/python -m pip uninstall --quiet --yes openvino-telemetry torchvision
	@touch $@

# Without an install it takes the Python on the path, as a GPU machine has a PyTorch of its own.
gpu-check:
	PYTHONPATH=src:$$PYTHONPATH $(if $(wildcard $(INSTALLED)),$(BIN)/python,python3) benchmarks/gpu_check.py

# Run it again to resume. On a large GPU, add TRAINING="workers=8 compile=false" DATA=workers=16.
TRAINING ?= workers=1
model: install
	$(BIN)/python scripts/make_model.py recipe/model.yaml --training $(TRAINING) --data $(DATA)

pictures: install
	$(BIN)/python docs/pictures.py
	$(BIN)/tablehand eval suite=base video=none out=runs/rollouts
	$(BIN)/python docs/rollouts.py runs/rollouts
	$(BIN)/python docs/screenshots.py
