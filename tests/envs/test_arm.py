import random
from contextlib import closing

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation
from tables import CLOSE, OPEN, go, table, thing

from tablehand.envs.robot.kinematics import LOWER, UPPER, forward, rotation_vector
from tablehand.envs.robot.panda import Panda
from tablehand.envs.scene.grid import TABLE_Z, to_point
from tablehand.envs.scene.placement import rotation_of
from tablehand.envs.sim.action import ACTION_MAXIMA, Action
from tablehand.envs.sim.physics import Physics


@pytest.fixture
def empty():
    with table(thing("round area", 50, 50), goals=()) as tabletop:
        yield tabletop


def path_of(tabletop, step):
    return np.array([forward(frame.joints[:7])[0] for frame in tabletop.world.frames if frame.step == step])


def test_forward_kinematics_agree_with_pybullet():
    physics = Physics()
    panda = physics.load_panda(visible=False)
    for joints in np.random.default_rng(0).uniform(LOWER, UPPER, (20, 7)):
        physics.set_joint_positions(panda, range(7), joints)
        pose, (position, rotation) = np.array(physics.pose(panda, 11)), forward(joints)
        assert position == pytest.approx(pose[:3], abs=1e-5)
        assert rotation == pytest.approx(rotation_of(pose), abs=1e-5)


def test_the_arm_that_loads_quickly_has_the_originals_shapes_and_masses():
    with closing(Physics()) as physics:
        quick, original = physics.load_panda(visible=False), physics.load_panda(visible=True)
        for link in -1, 0, 1, 2, 3, 4, 5, 6, 8, 9, 10:
            corners = [set(physics._call("getMeshData", body, link)[1]) for body in (quick, original)]
            assert corners[0] == corners[1] and len(corners[0]) > 10
            assert physics._call("getDynamicsInfo", quick, link) == physics._call("getDynamicsInfo", original, link)


@given(st.tuples(*[st.sampled_from(range(-180, 181, 30))] * 3))
def test_rotation_vectors_agree_with_scipy(angles):
    matrix = Rotation.from_euler("xyz", angles, degrees=True).as_matrix()
    assert Rotation.from_rotvec(rotation_vector(matrix)).as_matrix() == pytest.approx(matrix, abs=1e-6)


def test_the_arm_arrives_within_two_millimetres_at_any_yaw(empty):
    draw = random.Random(0)
    for _ in range(30):
        cell, yaw = (draw.randint(33, 66), draw.randint(20, 80), draw.randint(17, 45)), draw.randint(0, 120)
        result = go(empty, *cell, OPEN, yaw)
        position, rotation = forward(empty.snapshot.joints[:7])
        assert (result.status, result.gripper_at) == ("reached", cell)
        assert np.linalg.norm(position - to_point(cell)) < 0.002
        assert abs(rotation[:, 1] @ result.action.rotation[:, 1]) > 0.999


def test_the_arm_rises_first_and_descends_last(empty):
    go(empty, 40, 30, 20, OPEN)
    go(empty, 60, 70, 40, OPEN)
    go(empty, 40, 30, 20, OPEN)
    low, high = to_point((40, 30, 20)), to_point((60, 70, 40))
    for path in path_of(empty, 2), path_of(empty, 3):
        away = np.linalg.norm(path[:, :2] - low[:2], axis=1) > 0.005
        assert away.sum() > 10
        assert path[away, 2] == pytest.approx(high[2], abs=0.005)


@pytest.mark.parametrize("cell", [(100, 100, 100), (99, 50, 17), (3, 50, 20)])
def test_an_unreachable_pose_moves_nothing_and_costs_a_step(empty, cell):
    before = empty.snapshot.joints
    assert go(empty, *cell, CLOSE).status == "unreachable"
    assert empty.snapshot.joints == pytest.approx(before, abs=1e-3)
    assert empty.actions_left == 14


def test_a_pose_under_the_table_is_approached_until_contact(empty):
    result = go(empty, 50, 50, 5, OPEN)
    assert (result.status, result.gripper_at[:2]) == ("blocked", (50, 50))
    assert TABLE_Z < path_of(empty, 1)[:, 2].min() < TABLE_Z + 0.012
    assert go(empty, 60, 30, 30, OPEN).status == "reached"


def test_the_arm_stops_at_the_sorters_wall():
    with table(thing("sorter", 50, 60), goals=()) as tabletop:
        go(tabletop, 50, 25, 20, OPEN)
        result = go(tabletop, 50, 85, 20, OPEN)
        assert result.status == "blocked"
        assert 35 <= result.gripper_at[1] <= 45


def test_a_grasp_is_by_contact_and_a_near_miss_takes_nothing():
    with table(thing("cube", 50, 50), goals=()) as tabletop:
        assert go(tabletop, 55, 50, 17, CLOSE).holding is None
        go(tabletop, 50, 50, 30, OPEN)
        assert tabletop.listed_objects()[0].cell == (50, 50, 17)
        assert go(tabletop, 50, 50, 17, CLOSE).holding == 0
        go(tabletop, 40, 20, 35, CLOSE)
        assert tabletop.listed_objects()[0].cell == (40, 20, 35)
        assert go(tabletop, 40, 20, 20, OPEN).released == 0
        track = np.array([frame.poses[0, :3] for frame in tabletop.world.frames])
        assert np.linalg.norm(np.diff(track, axis=0), axis=1).max() < 0.04


def test_a_piece_that_is_knocked_from_the_grip_is_reported_dropped():
    with table(thing("cube", 50, 30), goals=()) as tabletop:
        go(tabletop, 50, 30, 19, CLOSE, yaw=90)
        go(tabletop, 50, 30, 23, CLOSE, yaw=90)
        # The test takes it away, because the arm stops before a wall could.
        tabletop.world.physics.set_pose(tabletop.world.bodies.movable[0], (0.4, -0.3, 0.78, 0, 0, 0, 1))
        result = go(tabletop, 50, 30, 30, CLOSE, yaw=90)
        assert (result.dropped, result.holding, result.released) == (0, None, None)


def test_turning_a_tilted_grip_keeps_the_object_level():
    with table(thing("sponge", 50, 50, yaw=111), goals=()) as tabletop:
        tabletop.execute(Action(50, 50, 17, 116, 62, 97, CLOSE))
        for yaw in 97, 13, 50:
            assert tabletop.execute(Action(50, 40, 30, 116, 62, yaw, CLOSE)).holding == 0
            assert rotation_of(tabletop.world.pose(0))[2, 2] > 0.995


def test_skipping_physics_in_free_air_changes_no_outcome(monkeypatch):
    steps, step = [], Physics.step
    monkeypatch.setattr(Physics, "step", lambda physics: (steps.append(physics), step(physics)))

    def play():
        """Into a wall, a sideways push, a grasp and a drop, each from free air."""
        cells = [(50, 25, 20), (50, 85, 20), (35, 10, 45), (35, 10, 17), (35, 27, 17), (60, 25, 40)]
        with table(thing("sorter", 50, 60), thing("cube", 35, 20), thing("cube", 60, 25), goals=()) as tabletop:
            results = [go(tabletop, *cell, CLOSE) for cell in cells] + [go(tabletop, 60, 25, 40, OPEN)]
            results += [go(tabletop, 60, 25, 17, CLOSE), go(tabletop, 60, 15, 25, OPEN), go(tabletop, 40, 20, 50, OPEN)]
            return results, tabletop.snapshot.poses[:, :3], steps.count(tabletop.world.physics)

    results, places, count = play()
    monkeypatch.setattr(Panda, "jump_if_clear", lambda *arguments: False)
    simulated_results, simulated_places, simulated_count = play()
    assert results == simulated_results
    assert (results[1].status, results[-2].released) == ("blocked", 2)
    assert places[1, 1] > to_point((35, 27, 17))[1]
    # Where the pushed cube veers to is chaotic: a hundredth of a millimetre at the start becomes five.
    assert places[1, 1:] == pytest.approx(simulated_places[1, 1:], abs=0.002)
    assert places[2] == pytest.approx(simulated_places[2], abs=0.002)
    assert count < 0.8 * simulated_count


def test_an_object_goes_on_falling_while_the_arm_moves_in_free_air():
    with table(thing("cube", 50, 30), goals=()) as tabletop:
        world = tabletop.world
        world.physics.set_pose(world.bodies.movable[0], (0.3, -0.4, 0.9, 0, 0, 0, 1))
        world.bodies.note_frame(world.bodies.poses())
        go(tabletop, 50, 80, 50, OPEN)
        assert world.frames[8].poses[0, 2] < 0.8


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_random_actions_move_smoothly_and_fling_nothing(seed):
    draw = random.Random(seed)
    with table(thing("star", 45, 35), thing("sorter", 50, 72), thing("sponge", 62, 30), goals=()) as tabletop:
        for _ in range(15):
            angles = [draw.randint(0, maximum) for maximum in ACTION_MAXIMA[3:]]
            tabletop.execute(Action(draw.randint(20, 70), draw.randint(15, 85), draw.randint(5, 50), *angles))
        joints = np.array([frame.joints[:7] for frame in tabletop.world.frames])
        assert len(joints) > 200
        assert np.abs(np.diff(joints, axis=0)).max() < 0.15
        assert min(forward(row)[0][2] for row in joints) > TABLE_Z - 0.002
        assert max(frame.poses[:, 2].max() for frame in tabletop.world.frames) < 1.3
