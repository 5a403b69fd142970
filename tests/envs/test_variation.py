from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import gymnasium
import numpy as np
import pytest
from tables import read_json, scene, thing

from tablehand.envs.render.renderer import render, rgb, rgbd, segmentation
from tablehand.envs.scene.grid import to_cell
from tablehand.envs.scene.relations import axis_of
from tablehand.envs.scene.variation import FACTORS, Variation
from tablehand.envs.scene_file import scene_from_dict
from tablehand.envs.suites.suite import Suite
from tablehand.errors import InputError
from tablehand.recipe.data.config import DataConfig
from tablehand.recipe.data.demonstrations import demonstrate
from tablehand.recipe.data.simulated_scenes import SimulatedScenes

PLAIN = Suite(split="dev")
FIELDS = {"camera": "camera", "light": "light", "table": "room", "clutter": "objects", "start": "start"}


def varied(text, strength=1):
    return replace(PLAIN, variation=Variation.named(text, strength))


@pytest.mark.parametrize("factor", FACTORS)
def test_a_factor_changes_its_own_field_alone_and_draws_the_same_with_others(factor):
    plain, alone, together = (each.episode(1).scene for each in (PLAIN, varied(factor), varied("all")))
    own = getattr(alone, FIELDS[factor])
    assert plain != alone == replace(plain, **{FIELDS[factor]: own})
    assert (getattr(together, FIELDS[factor]), alone.listed) == (own, plain.objects)


def test_at_any_strength_a_scene_is_stored_whole_in_view_and_with_its_directions_true():
    for index in range(24):
        spec = varied("all", (0.3, 1, 2)[index % 3]).episode(index)
        own, (goal,) = spec.scene, spec.scene.goals
        assert scene_from_dict(own.to_dict()) == own
        pixels = own.camera.project([(*item.xy, 0.752 + item.height / 2) for item in own.listed])
        assert ((pixels > 0) & (pixels < 500)).all()
        named = [each for each in (goal.move, goal.to) if own.twins(each)]
        for each in named:
            (twin,) = own.twins(each)
            gaps = np.subtract(own.objects[each].at, own.objects[twin].at)
            axis = int(abs(gaps[1]) > abs(gaps[0]))
            assert axis in map(axis_of, spec.relations)
            assert np.sign(pixels[each, 1 - axis] - pixels[twin, 1 - axis]) == np.sign(gaps[axis])


@pytest.mark.slow
def test_the_image_the_depth_camera_and_the_video_show_the_same_varied_table():
    spec = varied("all").episode(0)
    with spec.tabletop() as table:
        own, now = table.scene, table.snapshot
        assert (to_cell(table.world.panda.position()), len(table.listed_objects())) == (own.start[:3], 4)
    shot = own.objects, now, own.camera, own.light, own.room
    pictures = [rgb(*shot), rgbd(*shot)[0]]
    image, usual = (
        np.asarray(render(each, now), int) for each in (own, replace(own, room=PLAIN.episode(0).scene.room))
    )
    assert max(np.abs(np.asarray(each) - image).mean() for each in pictures) < 4 < 15 < np.abs(usual - image).mean()
    assert set(own.indexes_of("clutter")) & set(segmentation(own.objects, now, own.camera).ravel())


@pytest.mark.slow
def test_a_sweep_is_won_with_the_plain_runs_prompts_and_its_drops_are_charted(cli):
    settings = "model=expert", "episodes=1", "split=dev", "video=none", "workers=1", "n_shots=0"
    assert cli("eval", "-m", "vary=none,clutter,all", *settings, "out=runs")[0] == 0
    turns = [read_json(f"runs/vary={name}/episodes/0000/episode.json")["turns"][0] for name in ("none", "all")]
    assert turns[0]["prompt"] == turns[1]["prompt"]
    assert cli("compare", "runs", "out=report")[0] == 0
    found = read_json("report/comparison.json")
    assert [run["num_success"] for run in found["runs"]] == [1, 1, 1]
    pairs = {(each["a"], each["b"], each["episodes"]) for each in found["variations"]}
    assert pairs == {("vary=none", "vary=clutter", 1), ("vary=none", "vary=all", 1)}
    assert "vary=clutter" in Path("report/figures/variations.svg").read_text()
    assert any("(vary all)" in run["policy"]["label"] for run in found["runs"])


@pytest.mark.slow
def test_data_has_the_same_words_and_other_pictures(cli):
    configs = [DataConfig(vary=name, actions=0.5, recoveries=0, image_size=64) for name in ("none", "light+table")]
    (plain,), (other,) = (demonstrate(each, 0) for each in configs)
    assert (plain.prompt.text, plain.reply) == (other.prompt.text, other.reply)
    assert plain.prompt.parts != other.prompt.parts
    assert len({SimulatedScenes(each).picture(SimpleNamespace(id="train-0-0"), 0).tobytes() for each in configs}) == 2
    assert "only light and table" in cli("data", "vary=camera")[2]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"start": [30, 50, 20, 0, 60, 60]}, "start's Z"),
        ({"start": [100, 100, 100, 0, 60, 60]}, "cannot reach its start"),
        ({"start": [30.5, 50, 50, 0, 60, 60]}, "an action's X, Y, Z"),
        ({"room": {"table": [0, 0, 300]}}, r"room.table\[2\]"),
        ({"room": {"planks": 0}}, "room.planks"),
    ],
)
def test_a_scene_file_with_a_wrong_start_or_room_is_refused(change, message):
    with pytest.raises(InputError, match=message):
        scene_from_dict(scene(thing("cube", 50, 30), thing("container", 50, 70)).to_dict() | change)


@pytest.mark.parametrize(("setting", "message"), [("vary=lihgt", "light"), ("vary_strength=0", "above 0")])
def test_a_wrong_setting_is_named(cli, setting, message):
    status, _, error = cli("eval", "model=expert", setting)
    assert (status, message in error) == (2, True)


def test_gymnasium_gives_the_plain_objects_and_another_start():
    plain, other = (gymnasium.make("Tablehand/Spatial-v0", images=False, vary=each) for each in ("none", "all"))
    first, second = (each.reset(options={"episode": 0})[0] for each in (plain, other))
    assert (first["instruction"], first["objects"].tolist()) == (second["instruction"], second["objects"].tolist())
    assert [each.unwrapped._table.scene.start is None for each in (plain, other)] == [True, False]
