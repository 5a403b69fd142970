import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tablehand.envs.scene.camera import FRONT
from tablehand.envs.scene.grid import TABLE_Z, to_cell, to_point
from tablehand.envs.sim.action import Action


def test_a_point_maps_to_the_cell_that_holds_it():
    assert to_cell((-0.3, -0.5, 0.6)) == (0, 0, 0)
    assert to_cell((0.0, 0.0, TABLE_Z)) == (30, 50, 15)
    assert to_cell((0.0099, -0.0001, 0.77)) == (30, 49, 17)
    assert to_cell((5, -5, 1.6)) == (99, 0, 99)


@given(st.tuples(*[st.integers(0, 99)] * 3))
def test_a_cell_holds_its_own_centre(cell):
    assert to_cell(to_point(cell)) == cell


def test_an_action_goes_to_its_cells_centre():
    assert Action(0, 50, 100, 0, 60, 60, 1).position == pytest.approx([-0.295, 0.005, 1.605])


@pytest.mark.parametrize(("yaw", "closing"), [(60, (0, 1, 0)), (30, (1, 0, 0)), (90, (1, 0, 0))])
def test_the_default_orientation_points_down(yaw, closing):
    rotation = Action(0, 0, 0, 0, 60, yaw, 1).rotation
    assert rotation[:, 2] == pytest.approx([0, 0, -1])
    assert np.abs(rotation[:, 1]) == pytest.approx(closing)


def test_the_front_camera_has_y_to_the_right_and_x_toward_the_viewer():
    ahead = np.array([1.35 - np.cos(np.radians(25)), 0, 1.58 - np.sin(np.radians(25))])
    assert FRONT.project(ahead) == pytest.approx([250, 250])
    assert FRONT.project(ahead + np.array([0, np.tan(np.radians(20)), 0])) == pytest.approx([500, 250])
    assert FRONT.project((0.4, 0, TABLE_Z))[1] > FRONT.project((0.1, 0, TABLE_Z))[1]
