"""What only a process of its own can show."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from runs import TABLEHAND
from tables import read_json


def python(code):
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=False)
    return result.stdout + result.stderr


def loaded_after(code, *modules):
    return python(f"import sys; {code}; print([name for name in {modules} if name in sys.modules])").splitlines()[-1]


@pytest.mark.slow
def test_two_processes_give_the_same_scenes_images_and_verdicts():
    commands = {"a": ["eval", "episodes=4", "model.batch_size=3"], "b": ["run", "-m", "episode=3,2,1,0"]}
    processes = [
        subprocess.Popen(
            [TABLEHAND, *arguments, "model=expert", "video=none", f"out={out}"],
            env={**os.environ, "PYTHONHASHSEED": str(ord(out))},
        )
        for out, arguments in commands.items()
    ]
    assert [process.wait() for process in processes] == [0, 0]
    for index in range(4):
        folders = Path(f"a/episodes/000{index}"), Path(f"b/episode={index}/episodes/000{index}")
        records = [read_json(folder / "episode.json") for folder in folders]
        for record in records:
            del record["turns"][0]["seconds"]
        assert records[0] == records[1]
        assert len({(folder / "turn-1.png").read_bytes() for folder in folders}) == 1
        assert np.array_equal(*(np.load(folder / "motion.npz")["poses"] for folder in folders))


@pytest.mark.slow
def test_importing_prints_nothing_and_starts_nothing():
    code = """
import importlib, multiprocessing, pkgutil, tablehand
for module in pkgutil.walk_packages(tablehand.__path__, "tablehand."):
    importlib.import_module(module.name)
import pybullet
print(pybullet.isConnected(0), multiprocessing.active_children())
"""
    assert python(code) == "0 []\n"


@pytest.mark.slow
def test_heavy_libraries_load_only_where_they_are_needed():
    run = "from tablehand.cli.main import run_command; run_command"
    assert loaded_after(f"{run}(['eval', '--help'])", "numpy", "hydra", "rich") == "[]"
    assert (
        loaded_after(f"{run}(['run', 'model=expert', 'video=none'])", "torch", "openai", "pybullet", "scipy.stats")
        == "['pybullet']"
    )
    assert loaded_after("import tablehand.envs.sim.action", "pybullet") == "[]"
    model = "import tablehand.agent.models.local.hf; assert 'hydra' not in sys.modules"
    recipe = "import tablehand.cli.launch, tablehand.cli.train, tablehand.cli.qa, tablehand.recipe.training.train"
    assert loaded_after(f"{model}; {recipe}", "pybullet", "gymnasium") == "[]"
