from dataclasses import replace

import numpy as np
import pytest
import trimesh
from judge_check import SUITES, check, disagreement
from tables import CLOSE, OPEN, Replies, carry, go, play_with, prompter_for, table, thing, vlm_policy

from tablehand.agent.loop import play
from tablehand.envs.gym_env import TabletopEnv
from tablehand.envs.robot.kinematics import forward
from tablehand.envs.scene.shapes import ORIGINAL_PIECES
from tablehand.envs.scene_file import scene_from_dict
from tablehand.envs.sim.world import World
from tablehand.envs.suites.suite import Suite
from tablehand.envs.tabletop import Tabletop
from tablehand.errors import InputError
from tablehand.eval.record import episode_record
from tablehand.eval.video.remarks import evidence_for


@pytest.fixture
def pick():
    objects = thing("cube", 40, 30), thing("container", 55, 70), thing("cube", 60, 30), thing("container", 35, 50)
    with table(*objects) as tabletop:
        yield tabletop


def test_a_piece_counts_only_once_it_is_released(pick):
    carry(pick, (40, 30, 17), (55, 70, 18), CLOSE)
    assert not pick.is_won()
    go(pick, 55, 70, 18, OPEN)
    assert pick.is_won()


def test_the_other_container_does_not_count(pick):
    carry(pick, (40, 30, 17), (35, 50, 20))
    assert not pick.is_won()


def test_a_piece_beside_the_container_does_not_count(pick):
    carry(pick, (40, 30, 17), (68, 70, 19))
    assert not pick.is_won()


def test_moving_both_pieces_does_not_win_until_the_wrong_one_is_out(pick):
    carry(pick, (60, 30, 17), (50, 70, 19))
    go(pick, 50, 70, 30, OPEN)
    carry(pick, (40, 30, 17), (60, 70, 19))
    assert not pick.is_won()
    go(pick, 60, 70, 30, OPEN)
    carry(pick, (50, 70, 18), (60, 30, 18))
    assert pick.is_won()


def test_a_piece_that_starts_in_the_container_may_stay():
    with table(thing("cube", 40, 30), thing("container", 55, 70), thing("star", 50, 70, 17)) as tabletop:
        carry(tabletop, (40, 30, 17), (60, 70, 19))
        assert tabletop.is_won()


@pytest.mark.parametrize(("source", "target", "wins"), [((40, 30), (55, 60), True), ((55, 60), (40, 30), False)])
def test_stacking_has_an_order(source, target, wins):
    with table(thing("moon", 40, 30), thing("cylinder", 55, 60)) as tabletop:
        carry(tabletop, (*source, 17), (*target, 21), CLOSE)
        assert not tabletop.is_won()
        go(tabletop, *target, 21, OPEN)
        assert tabletop.is_won() == wins


def test_a_piece_that_falls_off_is_not_stacked():
    with table(thing("cube", 40, 30), thing("cube", 55, 60)) as tabletop:
        carry(tabletop, (40, 30, 17), (58, 60, 22))
        assert not tabletop.is_won()


@pytest.mark.slow
@pytest.mark.parametrize("shape", ORIGINAL_PIECES)
@pytest.mark.parametrize(("offset", "wins"), [((2, 0), True), ((0, -2), True), ((8, 0), False), ((-6, -5), False)])
def test_the_sorter_takes_a_piece_2_cm_off_and_not_8(shape, offset, wins):
    with table(thing(shape, 50, 25, yaw=45), thing("sorter", 50, 65, yaw=10)) as tabletop:
        carry(tabletop, (50, 25, 17), (50 + offset[0], 65 + offset[1], 40))
        assert tabletop.is_won() == wins
        assert (tabletop.listed_objects()[0].cell[2] == 39) != wins


def played(index, plan):
    """A `test` episode of `spatial`, after a plan whose steps are X, Y, Z, Yaw and Gripper."""
    tabletop = Suite().episode(index).tabletop()
    for x, y, z, yaw, gripper in plan:
        go(tabletop, x, y, z, gripper, yaw)
    return tabletop


def carrying(x, y, z, lift, *release):
    return [(x, y, z, 60, CLOSE), (x, y, lift, 60, CLOSE), (*release, OPEN)]


@pytest.mark.parametrize(
    ("index", "plan"),
    [
        (13, carrying(74, 54, 18, 29, 49, 37, 21, 60)),
        (33, carrying(57, 39, 17, 29, 28, 69, 22, 75)),
        (113, carrying(46, 71, 17, 29, 69, 55, 21, 60)),
        (117, carrying(49, 62, 17, 29, 69, 54, 15, 60)),
        (201, carrying(42, 85, 18, 29, 37, 36, 21, 75)),
        (205, carrying(75, 54, 18, 29, 60, 46, 21, 60)),
        (213, carrying(32, 56, 17, 29, 63, 78, 19, 60)),
    ],
)
def test_a_piece_that_a_finger_holds_up_is_not_stacked(index, plan):
    with played(index, plan) as tabletop:
        piece = tabletop.scene.goals[0].move
        assert not tabletop.is_won()
        # The episode goes on from the table as it is, and only a video that ends here shows the fall.
        assert tabletop.world.pose(piece)[2] > 0.8 > tabletop.closing_frames[-1].poses[piece][2]


@pytest.mark.parametrize("ending", ["gave_up", "out_of_steps"])
def test_the_last_frame_of_a_lost_episode_is_the_one_that_was_judged(ending):
    plan = [[x, y, z, 0, 60, yaw, gripper] for x, y, z, yaw, gripper in carrying(74, 54, 18, 29, 49, 37, 21, 60)]
    spec = Suite(max_steps=3 if ending == "out_of_steps" else 15).episode(13)
    (episode,) = play_with(Replies(plan, []), [spec])
    last = episode.frames[-1]
    assert (episode.outcome, last.step) == (ending, 3) and last.poses[spec.scene.goals[0].move][2] < 0.8
    assert forward(last.joints[:7])[0][2] > 0.9


def test_gymnasiums_last_observation_is_the_one_that_was_judged():
    env = TabletopEnv(images=False)
    env.reset(options={"episode": 13})
    plan = carrying(74, 54, 18, 29, 49, 37, 21, 60)
    # A pose that is out of reach moves nothing.
    steps = [env.step([x, y, z, 0, 60, yaw, gripper]) for x, y, z, yaw, gripper in plan + [(99, 99, 99, 60, OPEN)] * 12]
    env.close()
    assert [observation["objects"][:, 2].max() > 19 for observation, *_ in steps[-2:]] == [True, False]
    assert steps[-1][1:4] == (0, False, True)


def test_the_caption_says_that_a_piece_in_its_place_was_never_let_go():
    plan = [[x, y, z, 0, 60, yaw, CLOSE] for x, y, z, yaw, _ in carrying(74, 54, 18, 29, 49, 37, 23, 60)]
    policy = vlm_policy(Replies(plan, []), prompter_for(n_shots=0))
    (episode,) = play([Suite().episode(13)], policy)
    record = episode_record(episode, policy)
    assert evidence_for(record, episode.frames) == "The piece is still in the gripper"


def test_a_stack_that_stands_by_itself_is_won_though_a_finger_touches_it():
    with table(thing("cube", 40, 30), thing("cube", 55, 60, scale=1.5), thing("cube", 30, 70)) as tabletop:
        carry(tabletop, (40, 30, 17), (55, 60, 23), CLOSE)
        go(tabletop, 55, 60, 24, OPEN)
        go(tabletop, 55, 63, 24, OPEN)
        assert tabletop.world.state().touched == {0} and tabletop.is_won()


@pytest.mark.parametrize(
    ("index", "plan"), [(20, carrying(62, 40, 17, 29, 60, 88, 17, 75)), (86, carrying(31, 36, 16, 49, 47, 54, 40, 60))]
)
def test_a_cylinder_that_rolls_inside_is_judged_once_it_has_come_to_rest(index, plan):
    with played(index, plan) as tabletop:
        assert tabletop.is_won()
        assert np.abs(tabletop.world.frames[-1].poses - tabletop.world.frames[-6].poses).max() < 0.005


@pytest.mark.slow
@pytest.mark.parametrize(("radius", "depth", "wins"), [(0.04, 0.1, False), (0.09, 0.015, True)], ids=["glass", "plate"])
def test_a_cube_in_a_glass_is_not_stacked_and_one_on_a_plate_is(radius, depth, wins):
    profile = [(0, 0), (radius, 0), (radius, depth), (radius - 0.004, depth), (radius - 0.004, 0.005), (0, 0.005)]
    trimesh.creation.revolve(profile).export("vessel.stl")
    objects = [{"shape": "cube", "color": "red", "at": [50, 28]}, {"mesh": "vessel.stl", "at": [52, 65], "up": "z"}]
    document = {"task": "stack", "instruction": "Stack it.", "objects": objects, "goals": [{"move": 0, "to": 1}]}
    with Tabletop(scene_from_dict(document)) as tabletop:
        carry(tabletop, (50, 28, 17), (52, 65, 19 + round(100 * depth)))
        assert tabletop.state.supports(0) == {1} and tabletop.is_won() == wins


@pytest.mark.slow
@pytest.mark.parametrize("first", range(0, 42, 14))
def test_a_second_opinion_agrees_on_sloppy_plans(first):
    # Without the scanned objects, which take long to prepare.
    numbers = [number for number in range(first, first + 14) if SUITES[number % len(SUITES)] != "household"]
    results = list(map(check, numbers))
    assert [result.disagreement for result in results if result.disagreement] == []
    assert {result.is_won for result in results} == {True, False}


def test_the_second_opinion_catches_a_judge_that_leaves_the_arm_in_place(monkeypatch):
    monkeypatch.setattr(World, "without_arm", lambda world: (replace(world.state(), touched=set()), []))
    with played(13, carrying(74, 54, 18, 29, 49, 37, 21, 60)) as tabletop:
        assert disagreement(tabletop) == "won, but not in place"


def test_the_second_opinion_catches_dirt_that_goes_without_a_stroke(monkeypatch):
    monkeypatch.setattr("tablehand.envs.sim.wiping._RUB", 0)
    with played(3, [(35, 14, 17, 60, CLOSE), (35, 14, 30, 60, CLOSE), (34, 56, 18, 60, CLOSE)]) as tabletop:
        assert disagreement(tabletop) == "dirt went where the sponge did not slide"


def test_every_goal_must_hold():
    objects = thing("cube", 40, 30), thing("container", 55, 70), thing("star", 60, 30)
    with table(*objects, goals=((0, 1), (2, 1))) as tabletop:
        carry(tabletop, (40, 30, 17), (50, 70, 19))
        assert not tabletop.is_won()
        go(tabletop, 50, 70, 30, OPEN)
        carry(tabletop, (60, 30, 17), (60, 70, 19))
        assert tabletop.is_won()


def test_a_scene_that_is_won_from_the_start_is_refused():
    with pytest.raises(InputError, match="before the robot has moved"):
        table(thing("cube", 50, 50, 21), thing("cube", 50, 50))


def test_a_scene_that_topples_is_refused():
    with pytest.raises(InputError, match=r"objects\[0\].*topples"):
        table(thing("cube", 53, 50, 21), thing("cube", 50, 50), goals=())
