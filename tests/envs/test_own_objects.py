"""Playing with users' meshes."""

import json
import shutil
from pathlib import Path

import pytest
from mesh_files import bowl, box, mug, saved, scene_with, two_tone
from tables import CLOSE, carry, go, read_json

from tablehand.envs.expert import planner
from tablehand.envs.render import renderer, window
from tablehand.envs.scene.importing.settings import MAX_LIFTED_MASS
from tablehand.envs.tabletop import Tabletop
from tablehand.errors import InputError
from tablehand.perception.config import ObservationConfig
from tablehand.perception.observation import observe

CUBE = {"shape": "cube", "color": "red", "at": [45, 25]}


def expert_wins(scene):
    with Tabletop(scene, rules="strict") as table:
        for step in planner.plan(table, scene.goals[0]):
            table.execute(step.action)
        return table.is_won()


@pytest.mark.slow
def test_a_mug_goes_into_a_bowl_and_the_run_outlives_the_files(cli):
    saved(two_tone(mug()), "own/mug.obj"), saved(bowl().apply_scale(1000), "own/bowl.stl")
    objects = [{"mesh": "mug.obj", "at": [50, 30], "yaw": 40}, {"mesh": "bowl.stl", "color": "white", "at": [55, 65]}]
    scene = {"task": "pick", "instruction": "Mug in bowl.", "objects": objects, "goals": [{"move": 0, "to": 1}]}
    Path("own/s.json").write_text(json.dumps(scene))
    cli("run", "scene=own/s.json", "model=expert", "prompt=sip", "n_shots=0", "video=none", "workers=1", "out=a")
    record = read_json("a/episodes/0000/episode.json")
    assert (record["outcome"], record["planner_steps"]) == ("success", 1)
    assert '{"mug": [50, 30, 19], "bowl": [55, 65, 17]}' in record["turns"][0]["prompt"]

    shutil.rmtree("own")
    status, _, err = cli(
        "run",
        "--config-dir",
        "a",
        "--config-name",
        "config",
        "model=copy",
        "n_shots=1",
        "plans=1",
        "video=none",
        "out=b",
    )
    assert status == 0 and "the run's own copy" in err
    assert read_json("b/episodes/0000/episode.json")["scene"] == record["scene"]
    assert cli("compare", "a", "b", "out=report")[0] == 0
    assert any(b"white bowl" in path.read_bytes() for path in Path("report").rglob("*.js"))


@pytest.mark.slow
def test_a_bowl_holds_what_is_put_into_it_and_not_what_lies_beside_it():
    file = saved(bowl().apply_scale(1000), "bowl.stl")
    bowls = [{"mesh": file, "at": [55, 50]}, {"mesh": file, "at": [55, 80]}]
    scene = scene_with(CUBE, *bowls, goals=[(0, 1)])
    assert scene.indexes_of("container") == [1, 2]
    assert scene_with(CUBE, *bowls, goals=[(0, 1)], task="stack").indexes_of("container") == []
    with Tabletop(scene, rules="strict") as table:
        carry(table, (45, 25, 17), (40, 50, 18))
        assert not table.is_over()
        go(table, 40, 50, 17, CLOSE)
        carry(table, (40, 50, 17), (55, 80, 22))
        assert table.is_lost() and table.state.supports(0) == {2}


@pytest.mark.parametrize(
    ("upper", "lower"),
    [((14, 4, 3), CUBE), ((5, 9, 16), {"shape": "container", "color": "red", "at": [45, 25]})],
)
def test_the_expert_moves_a_long_mesh_and_a_tall_one(upper, lower):
    assert expert_wins(
        scene_with({"mesh": saved(box(*upper), "a.stl"), "at": [55, 65], "yaw": 50}, lower, goals=[(0, 1)])
    )


@pytest.mark.parametrize(("mass", "is_moved"), [(0.005, True), (MAX_LIFTED_MASS, True), (20, False)])
def test_a_urdfs_mass_decides_whether_it_is_lifted(mass, is_moved):
    link = f'<inertial><mass value="{mass}"/></inertial><visual><geometry><box size=".04 .04 .04"/></geometry></visual>'
    Path("a.urdf").write_text(f'<robot name="r"><link name="a">{link}</link></robot>')
    with Tabletop(scene_with({"mesh": "a.urdf", "at": [50, 30]})) as table:
        carry(table, (50, 30, 17), (50, 70, 18))
        assert table.listed_objects()[0].cell[1] == pytest.approx(70 if is_moved else 30, abs=5)


def test_a_mesh_is_stacked_on_and_may_start_under_another_object():
    block = {"mesh": saved(box(12, 10, 5), "a.stl"), "at": [50, 60]}
    assert expert_wins(scene_with(CUBE, block, goals=[(0, 1)]))
    with pytest.raises(InputError, match=r"overlaps .* give it Z 22"):
        scene_with(block, CUBE | {"at": [50, 60]})
    with Tabletop(scene_with(CUBE | {"at": [50, 60, 22]}, block)) as table:
        assert table.state.supports(0) == {1}


@pytest.mark.slow
def test_the_depth_cameras_find_a_tall_mesh_where_the_list_has_it():
    with Tabletop(scene_with({"mesh": saved(box(5, 9, 16), "carton.stl"), "at": [55, 65]})) as table:
        (seen,), (true,) = observe(table, ObservationConfig(perception="rgbd")).objects, table.listed_objects()
    assert (seen.label, true.cell) == ("carton", (55, 65, 31))
    assert seen.cell == pytest.approx(true.cell, abs=1)


def test_the_window_goes_on_after_it_has_freed_its_meshes(monkeypatch):
    monkeypatch.setattr(window, "_MAX_CORNERS", 40)
    world, file, counts = window.Window(on_screen=False), saved(box(), "a.stl"), []
    for scale in 1, 2, 1:
        scene = scene_with({"mesh": file, "at": [50, 50], "scale": scale})
        world.show(scene.objects, snapshot := renderer.at_rest(scene.objects))
        counts.append(world._call("getNumBodies"))
        assert world.pose(world.object_bodies[0][0]) == pytest.approx(snapshot.poses[0], abs=1e-6)
    assert world._corners == 36 and counts[0] == counts[2] == counts[1] - 1
