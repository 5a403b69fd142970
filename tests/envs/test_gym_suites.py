"""Gymnasium on every suite and on task files, without images, and in vectors."""

from contextlib import closing
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode
from tables import ROOT

from tablehand.envs.suites.suite import BENCHMARKS, Suite
from tablehand.errors import InputError

ID = "tablehand.envs:Tablehand/Spatial-v0"
BESIDE = ROOT / "examples/beside.py"
# Inside the robot, which takes no search to refuse.
UNREACHABLE = [3, 50, 20, 0, 60, 60, 1]
ANY_WORDS = """
def scene(random):
    cubes = [{"shape": "cube", "color": "red", "at": [50, 20 + 10 * n]} for n in range(random.randint(1, 6))]
    return {"instruction": f"等 {chr(0x4E00 + random.randrange(9000))} 🙂 {len(cubes)}", "objects": cubes}

def is_won(objects):
    return False
"""


def test_the_ids_are_the_documented_ones():
    names = "Base", "CommonSense", "Complex", "Spatial", "Visual", "Precise"
    suites = [gymnasium.spec(f"Tablehand/{name}-v0").kwargs["suite"] for name in names]
    assert suites == ["base", "common_sense", "complex", "spatial", "visual", "precise"]


@pytest.mark.slow
@pytest.mark.parametrize("name", [*BENCHMARKS, "household"])
def test_each_suite_gives_the_episodes_of_eval(name):
    (spec,) = (each for each in gymnasium.registry.values() if each.kwargs == {"suite": name})
    episode = Suite(name).episode(0)
    with gymnasium.make(spec.id, images=False) as env, episode.tabletop() as table:
        observation, info = env.reset(options={"episode": 0})
        cells = [list(each.cell) for each in table.listed_objects()]
    assert observation in env.observation_space and observation["instruction"] == episode.scene.instruction
    assert observation["objects"].tolist() == cells + [[-1] * 3] * ((4 if name == "spatial" else 32) - len(cells))
    assert info == {"task": episode.scene.task, "episode": 0}


def test_a_task_file_is_judged_by_its_own_rule_and_nothing_is_drawn(monkeypatch):
    monkeypatch.delattr("tablehand.envs.render.canvas.Canvas.draw")
    with gymnasium.make(ID, suite=BESIDE, images=False, max_objects=2) as env:
        observation, info = env.reset(seed=1)
        assert (list(observation), info["task"]) == (["instruction", "objects"], "beside")
        cube, (x, y, _) = observation["objects"]
        actions = [*cube, 0, 60, 60, 0], [x, y - 9, 30, 0, 60, 60, 0], [x, y - 9, 18, 0, 60, 60, 1]
        assert [env.step(np.array(action))[1:3] for action in actions] == [(0, False), (0, False), (1, True)]


@pytest.mark.slow
@pytest.mark.parametrize("autoreset", [AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP])
@pytest.mark.parametrize("mode", ["sync", "async"])
def test_a_vector_resets_itself_to_the_episodes_of_single_environments(mode, autoreset):
    Path("words.py").write_text(ANY_WORDS, encoding="utf-8")
    settings = {"suite": "words.py", "images": False}
    with gymnasium.make(ID, **settings) as env:
        alone = [[env.reset(seed=seed)[0], env.reset()[0]] for seed in (5, 6)]
    options = {"autoreset_mode": autoreset}
    with closing(gymnasium.make_vec(ID, 2, vectorization_mode=mode, vector_kwargs=options, **settings)) as vector:
        first = vector.reset(seed=5)[0]
        steps = [vector.step(np.array([UNREACHABLE] * 2)) for _ in range(15 + (autoreset == AutoresetMode.NEXT_STEP))]
    assert [step[3].tolist() for step in steps[13:15]] == [[False, False], [True, True]]
    for number, seen in enumerate([first, steps[-1][0]]):
        assert seen in vector.observation_space
        assert seen["instruction"] == tuple(each[number]["instruction"] for each in alone)
        assert (seen["objects"] == [each[number]["objects"] for each in alone]).all()
    assert len({*first["instruction"], *steps[-1][0]["instruction"]}) == 4


def test_flattening_makes_unforeseen_characters_question_marks():
    space = gymnasium.make(ID, images=False).observation_space["instruction"]
    assert gymnasium.spaces.unflatten(space, gymnasium.spaces.flatten(space, "Räum auf.")) == "R?um auf."


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"suite": "bass"}, "Did you mean 'base'"),
        ({"suite": "gone.py"}, "gone.py"),
        ({"suite": BESIDE, "rules": "strict"}, "has its own is_won"),
        ({"suite": BESIDE, "scene": "scene.json"}, "Leave out scene, or suite"),
        ({"images": "false"}, "True or False"),
        ({"max_objects": 0}, "max_objects must be a whole number from 1"),
    ],
)
def test_a_wrong_argument_is_named(settings, message):
    with pytest.raises(InputError, match=message):
        gymnasium.make(ID, **settings)


def test_a_refused_reset_leaves_the_episode_playable():
    with gymnasium.make(ID, images=False, max_objects=3) as env:
        env.reset(options={"episode": 2})
        for episode, message in (0, "has 4 objects.*Raise max_objects"), (-1, "whole number"), (1.5, "whole number"):
            with pytest.raises(InputError, match=message):
                env.reset(options={"episode": episode})
        assert env.step(np.array(UNREACHABLE))[4]["status"] == "unreachable"
