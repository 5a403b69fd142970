import tracemalloc
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from captures import simulated, traced
from hypothesis import given
from hypothesis import strategies as st
from perception_accuracy import measure
from scipy import ndimage
from scipy.spatial.transform import Rotation
from tables import scene, table, thing

from tablehand.envs.suites.suite import Suite
from tablehand.perception import sensor
from tablehand.perception.gr3d.analysis import analyse, analyse_to_scale
from tablehand.perception.gr3d.ids import id_pixels
from tablehand.perception.gr3d.solids import fit_box
from tablehand.perception.gr3d.voxels import components, majority

CELLS = st.lists(st.tuples(*[st.integers(-3, 3)] * 3), min_size=1, max_size=40).map(np.array)


@given(CELLS)
def test_components_are_those_of_a_dense_grid(cells):
    grid = np.zeros((7, 7, 7), bool)
    grid[*(cells + 3).T] = True
    dense, sparse = ndimage.label(grid, np.ones((3, 3, 3)))[0][*(cells + 3).T], components(cells)
    assert ((dense[:, None] == dense) == (sparse[:, None] == sparse)).all()


@given(CELLS, st.randoms(use_true_random=False))
def test_a_cell_takes_its_commonest_label(cells, random):
    cells, labels = cells // 3, np.array([random.randrange(3) for _ in cells])
    for cell, winner in zip(cells, majority(cells, labels), strict=True):
        votes = Counter(labels[(cells == cell).all(axis=1)])
        assert votes[winner] == max(votes.values())


@given(st.floats(-89, 89), st.sampled_from(["rectangle", "triangle"]))
def test_a_box_points_along_its_object(yaw, shape):
    tips = [(0.14, 0)] if shape == "triangle" else [(0.14, 0.05), (0.14, -0.05)]
    corners = np.array([(x, y, 0) for x, y in [(-0.14, -0.05), (-0.14, 0.05), *tips]])
    box = fit_box(Rotation.from_euler("z", yaw, degrees=True).apply(corners) + np.array([1, 2, 0]), 0, 0.04)
    assert (*box.center, *box.lengths, box.yaw) == pytest.approx((1, 2, 0.02, 0.28, 0.1, 0.04, yaw), abs=0.01)


@pytest.mark.slow
def test_the_suites_objects_are_found_with_and_without_noise():
    scenes = [Suite(split="dev").episode(index).scene for index in (0, 1, 2, 11)]
    for counts, lists in measure(scenes, {"clean": (4, 0), "noisy": (4, 1)}).values():
        assert counts["objects"] == counts["found"] == counts["reported"] == 14
        assert counts["agreed"] == counts["decisions"]
        assert np.median(lists["centre_cm"]) < 0.5
        assert max(lists["yaw_degrees"]) < 5


@pytest.mark.slow
@pytest.mark.parametrize("color", ["gray", "silver", "white", "black", "olive", "yellow"])
def test_a_flat_area_is_told_from_wood_and_from_shadow(color):
    things = thing("round area", 35, 62, color=color), thing("sorter", 55, 30, color="blue")
    with table(*things, goals=()) as tabletop:
        found = analyse(sensor.capture(tabletop.scene, tabletop.snapshot, 2, 0, 0))
    assert sorted(solid.lengths[::2] for solid in found.solids) == [
        pytest.approx((0.16, 0), abs=0.01),
        pytest.approx((0.22, 0.22), abs=0.01),
    ]


@pytest.mark.slow
def test_an_id_is_left_out_only_where_its_object_is_hidden():
    hidden_once = scene(thing("sorter", 55, 50), thing("cube", 40, 60), thing("container", 75, 80), goals=())
    ((counts, _),) = measure([hidden_once], {"clean": (4, 0)}).values()
    assert (counts["decisions"], counts["agreed"]) == (12, 12)
    assert counts["hidden"] == counts["left_out"] > 0


def test_a_ball_is_a_sphere_and_keeps_its_id_in_a_hole_of_the_depth():
    view = traced([((0.05, 0, 0.04), 0.04)])
    found = analyse([view])
    (ball,) = found.solids
    assert (ball.type, ball.radius, ball.center[2]) == ("sphere", *[pytest.approx(0.04, abs=0.001)] * 2)
    (pixel,) = id_pixels(found.views[0], [ball]).values()
    assert pixel == tuple(view.project((0.05, 0, 0.04))[0][0])
    holed = replace(found.views[0], depth=np.full_like(view.depth, np.nan))
    assert id_pixels(holed, [ball]) == {1: pixel}


@pytest.mark.slow
def test_the_description_depends_on_neither_the_worlds_axes_nor_its_scale():
    turn = np.eye(4)
    turn[:3] = np.column_stack([Rotation.from_rotvec([1, 2, -0.5]).as_matrix(), [3, -2, 7]])
    plain = analyse(simulated())
    other = analyse_to_scale([view.moved(turn).scaled(37) for view in simulated()], 0.08)
    assert [solid.type for solid in other.solids] == ["box", "cylinder", "box"]
    for a, b in zip(plain.solids, other.solids, strict=True):
        assert (*a.center, *a.lengths) == pytest.approx((*b.center, *b.lengths), abs=0.01)
    # The table is 1.12 by 1 m, and its edges give the axes.
    assert plain.surface.outline.area == pytest.approx(1.12, abs=0.08)
    assert [abs(solid.yaw) for solid in plain.solids[::2]] == pytest.approx([60, 70], abs=3)


def test_masks_part_objects_that_touch_however_each_view_numbers_them():
    view = traced([((-0.03, 0, 0.03), 0.03), ((0.03, 0, 0.03), 0.03)])
    assert len(analyse([view]).solids) == 1
    sides = np.where(view.points[..., 2] > 0.002, 1 + (view.points[..., 0] > 0), 0)
    # The second view has the numbers the other way round, and one for the table too.
    views = [replace(view, labels=sides), replace(view, labels=np.array([9, 2, 1])[sides])]
    assert [(solid.type, round(solid.radius, 3)) for solid in analyse(views).solids] == [("sphere", 0.03)] * 2


def test_a_far_away_point_needs_no_grid_to_reach_it():
    view = traced([((0, 0, 0.04), 0.04)])
    view.depth[:3] = 500
    tracemalloc.start()
    solids = analyse([replace(view, labels=(np.abs(view.points[..., 2]) > 0.002).astype(int))]).solids
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(solids) == 1
    assert peak < 100 * 2**20
