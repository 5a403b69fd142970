"""Poses in other conventions, things that were moved between views, a guessed unit, and a camera overhead."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from captures import traced
from PIL import Image
from scipy.spatial.transform import Rotation
from tables import read_json

from tablehand.perception.gr3d.capture.folder import save_geometry
from tablehand.perception.gr3d.view import View
from tablehand.recipe.grounding import Gr3dGrounding

BALLS = [((0.12, 0.05, 0.04), 0.04), ((-0.1, -0.05, 0.025), 0.025)]
HEADINGS = 90, 200, 330


def as_opengl(pose):
    right, down, ahead, position = pose.T
    return np.column_stack([right, -down, -ahead, position])


def as_ros(pose):
    right, down, ahead, position = pose.T
    return np.column_stack([ahead, -right, -down, position])


def in_millimetres(pose):
    return np.column_stack([pose[:, :3], pose[:, 3] * [1000, 1000, 1000, 1]])


def round_the_table(balls=BALLS, headings=HEADINGS, **camera):
    return [traced(balls, 120, heading=heading, **camera) for heading in headings]


def save(views, write_pose=lambda pose: pose, depth_factor=1):
    Path("c").mkdir()
    for number, view in enumerate(views):
        view.image.save(path := Path(f"c/v{number}-color.png"))
        save_geometry(path, depth_factor * view.depth, view.intrinsics, write_pose(view.pose))


def describe(cli, *settings):
    """The objects' widths in whole centimetres, the views that were used, and stdout and stderr."""
    status, out, error = cli("scene", "c", "segmenter=builtin", "out=s", *settings)
    assert status == 0, error
    widths = sorted(round(thing["lengths"][0]) for thing in read_json("s/objects.json"))
    return widths, list(read_json("s/scene.json")["poses"]), out, error


def refusal(cli, *settings):
    status, _, error = cli("scene", "c", "segmenter=builtin", "out=s", *settings)
    assert (status, Path("s").exists()) == (2, False), error
    return error


@pytest.mark.parametrize(
    ("write_pose", "name"),
    [
        (as_opengl, "opengl"),
        (as_ros, "ros"),
        (np.linalg.inv, "opencv_inverse"),
        (lambda pose: np.linalg.inv(as_opengl(pose)), "opengl_inverse"),
    ],
)
@pytest.mark.parametrize("headings", [HEADINGS, (80, 100)], ids=["all round", "close together"])
def test_poses_of_another_convention_give_each_object_once(cli, write_pose, name, headings):
    save(round_the_table(headings=headings), write_pose)
    widths, views, _, error = describe(cli)
    assert (widths, len(views), f"poses={name}." in error) == ([5, 8], len(headings), True)
    assert describe(cli, f"poses={name}")[::3] == ([5, 8], "")


def test_questions_about_opengl_views_get_the_same_description():
    texts = []
    for name, write_pose in ("usual", lambda pose: pose), ("opengl", as_opengl):
        save(round_the_table(), write_pose)
        images = sorted(Path("c").rename(name).glob("*-color.png"))
        texts.append(Gr3dGrounding("ids", None).ground(images)[1])
    assert texts[0] and texts[0] == texts[1]


@pytest.mark.parametrize(
    ("settings", "factor"), [({"write_pose": in_millimetres}, "0.001"), ({"depth_factor": 5}, "5")], ids=["mm", "5000"]
)
def test_positions_and_depths_in_different_units_are_refused(cli, settings, factor):
    save(round_the_table(), **settings)
    assert f"positions are multiplied by about {factor}," in refusal(cli)


def test_views_of_a_table_that_share_nothing_are_refused(cli):
    near, far = round_the_table(headings=(90, 200))
    elsewhere = np.eye(4)
    elsewhere[:3, 3] = 3, 4, 0
    save([near, far.moved(elsewhere)])
    assert "nothing in common" in refusal(cli)


def test_one_view_with_a_wrong_pose_is_left_out(cli):
    views = round_the_table(headings=(*HEADINGS, 20))
    lifted = np.eye(4)
    lifted[2, 3] = 0.2
    save([*views[:2], views[2].moved(lifted), views[3]])
    widths, used, _, error = describe(cli)
    assert (widths, used, "v2" in error) == ([5, 8], ["v0", "v1", "v3"], True)


@pytest.mark.parametrize(("radius", "distance"), [(0.015, 0.7), (0.04, 0.7), (0.15, 2.5)])
def test_a_ball_that_was_moved_is_one_object(cli, radius, distance):
    places = [(-0.15, 0.1)] * 2 + [(0.15, 0.1)] * 3 + [(0, -0.2)] * 2
    balls = [((x * distance, y * distance, radius), radius) for x, y in places]
    save([traced([ball], 240, distance, heading=53 * number) for number, ball in enumerate(balls)])
    widths, used, _, error = describe(cli)
    assert (widths, used, "views disagree" in error) == ([round(200 * radius)], ["v2", "v3", "v4"], True)


def test_poses_that_are_a_little_off_lose_no_view(cli):
    random, views = np.random.default_rng(0), []
    for view in round_the_table(headings=range(0, 360, 60)):
        error = np.eye(4)
        error[:3, :3] = Rotation.from_rotvec(random.normal(0, 0.002, 3)).as_matrix()
        error[:3, 3] = random.normal(0, 0.003, 3)
        views.append(view.moved(error))
    save(views)
    widths, used, _, error = describe(cli)
    assert (len(widths), len(used), error) == (2, 6, "")


def test_a_guessed_unit_is_named_with_the_way_to_change_it(cli):
    save(round_the_table(headings=[90]), depth_factor=5)
    out = describe(cli)[2]
    assert "taken to be mm, which puts the scene 3.47 m" in out and "set depth_unit" in out
    widths, _, out, _ = describe(cli, "depth_unit=0.0002")
    assert (widths, "depth_unit" in out) == ([5, 8], False)


@pytest.mark.parametrize("tilt", [0, 17, -17, 35])
def test_a_camera_overhead_sees_a_table_and_a_box_that_stands_on_it(cli, tilt):
    pose = np.eye(4)
    pose[:3, :3] = Rotation.from_euler("x", 180 - tilt, degrees=True).as_matrix()
    pose[2, 3] = 0.5
    intrinsics = np.array([[140, 0, 80], [0, 140, 60], [0, 0, 1.0]])
    view = View("", Image.new("RGB", (160, 120), "gray"), np.ones((120, 160), "f4"), intrinsics, pose)
    rays = view.points - view.position
    to_table, to_top = -0.5 / rays[..., 2], -0.46 / rays[..., 2]
    # Only the box's top is in the depth map.
    is_top = (np.abs(rays[..., :2] * to_top[..., None] - [0, -0.006 * tilt]) < 0.04).all(axis=2)
    save([replace(view, depth=np.where(is_top, to_top, to_table).astype("f4"))])
    assert (describe(cli)[3], read_json("s/scene.json")["surface"]["kind"]) == ("", "table")
    (box,) = read_json("s/objects.json")
    assert (box["center"][2], box["lengths"][2]) == pytest.approx((2, 4), abs=0.2)
