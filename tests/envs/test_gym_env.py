import json
import warnings
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from tables import scene, thing

from tablehand.envs.suites.suite import Suite
from tablehand.errors import InputError

ID = "tablehand.envs:Tablehand/Spatial-v0"


@pytest.mark.slow
def test_check_env_passes(monkeypatch):
    monkeypatch.setattr("tablehand.envs.gym_env.has_display", lambda: False)
    with gymnasium.make(ID) as env, warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        check_env(env.unwrapped)
    assert all("no display" in str(warning.message) for warning in caught)
    assert env.action_space.nvec.tolist() == [101, 101, 101, 121, 121, 121, 2]


@pytest.mark.slow
def test_an_episode_is_the_suites_and_is_truncated_after_15_actions():
    with gymnasium.make(ID, render_mode="rgb_array", split="dev") as env:
        observation, info = env.reset(options={"episode": 2})
        assert (observation["instruction"], info["task"]) == (Suite(split="dev").episode(2).scene.instruction, "sort")
        assert observation["objects"][3].tolist() == [-1, -1, -1]
        assert (env.render() == observation["image"]).all()
        ends = [env.step([3, 50, 20, 0, 60, 60, 1])[1:4] for _ in range(15)]
        assert ends == [(0.0, False, False)] * 14 + [(0.0, False, True)]


def test_a_win_is_rewarded_and_ends_the_episode():
    document = scene(thing("cube", 40, 30), thing("container", 55, 70), instruction="Räum auf.").to_dict()
    Path("scene.json").write_text(json.dumps(document))
    with gymnasium.make(ID, scene="scene.json") as env:
        assert env.reset()[0] in env.observation_space
        for action in [40, 30, 17, 0, 60, 60, 0], [55, 70, 30, 0, 60, 60, 0]:
            assert env.step(np.array(action))[1:4] == (0.0, False, False)
        with pytest.raises(InputError, match="7 integers"):
            env.step([55, 70, 20.5, 0, 60, 60, 1])
        assert env.step([55, 70, 20, 0, 60, 60, 1])[1:4] == (1.0, True, False)


def test_seeds_draw_from_the_train_split_and_numbers_from_the_test_split():
    index = int(np.random.default_rng(3).integers(2**31))
    with gymnasium.make(ID) as env:
        seen = [
            env.reset(**given)[0]["objects"][0, :2].tolist() for given in ({"seed": 3}, {"options": {"episode": 5}})
        ]
    scenes = Suite(split="train").episode(index).scene, Suite(split="test").episode(5).scene
    assert seen == [list(each.objects[0].at) for each in scenes]


@pytest.mark.slow
def test_a_vector_of_processes_gives_each_instruction():
    vector = gymnasium.make_vec(ID, 2, vectorization_mode="async", vector_kwargs={"context": "spawn"})
    try:
        seen = [vector.reset(options={"episode": index})[0]["instruction"] for index in (2, 3)]
    finally:
        vector.close()
    assert seen == [(Suite().episode(index).scene.instruction,) * 2 for index in (2, 3)]


def test_a_wrong_placement_ends_the_episode_with_no_reward():
    document = scene(thing("cube", 40, 30), thing("container", 55, 80), thing("container", 55, 55)).to_dict()
    Path("scene.json").write_text(json.dumps(document))
    with gymnasium.make(ID, scene="scene.json", rules="strict") as env:
        env.reset()
        env.step([40, 30, 17, 0, 60, 60, 0])
        assert env.step([55, 55, 25, 0, 60, 60, 1])[1:4] == (0.0, True, False)
