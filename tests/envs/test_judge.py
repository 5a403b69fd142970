import numpy as np
import pytest
from tables import CLOSE, OPEN, carry, go, table, thing

from tablehand.envs.scene import dirt
from tablehand.envs.scene.shapes import ORIGINAL_AREAS, ORIGINAL_PIECES
from tablehand.errors import InputError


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


@pytest.fixture
def wipe():
    with table(thing("sponge", 50, 20), thing("round area", 50, 45), thing("round area", 50, 70)) as tabletop:
        yield tabletop


@pytest.mark.parametrize(("z", "wins"), [(17, True), (18, True), (19, False), (12, True)])
def test_the_sponge_must_be_within_15_mm_of_the_table(wipe, z, wins):
    go(wipe, 50, 20, 17, CLOSE)
    assert go(wipe, 50, 55, z, CLOSE).swept == 50 * wins
    assert wipe.is_won() == wins


def test_wiping_both_areas_does_not_win(wipe):
    go(wipe, 50, 20, 17, CLOSE)
    assert go(wipe, 50, 80, 17, CLOSE).swept == 100
    assert not wipe.is_won()


def test_wiping_less_than_half_does_not_win(wipe):
    go(wipe, 50, 20, 17, CLOSE)
    assert 0 < go(wipe, 50, 40, 17, CLOSE).swept < 25
    assert not wipe.is_won()


def test_a_pushed_sponge_sweeps_nothing(wipe):
    go(wipe, 50, 12, 30, CLOSE)
    go(wipe, 50, 12, 17, CLOSE)
    assert go(wipe, 50, 50, 17, CLOSE).swept == 0
    assert wipe.listed_objects()[0].cell[1] > 45


@pytest.mark.parametrize("shape", ORIGINAL_AREAS)
def test_dirt_lies_on_its_area(shape):
    area = thing(shape, 50, 50, yaw=90)
    offsets = dirt.scatter([area])[0] - area.xy
    assert len(offsets) == 50
    if shape in ("round area", "star area"):
        assert np.linalg.norm(offsets, axis=1).max() <= 0.04
    else:
        assert offsets[:, 0].std() == pytest.approx(0.005, abs=0.0015)
        assert np.ptp(offsets[:, 1]) > 0.23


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
