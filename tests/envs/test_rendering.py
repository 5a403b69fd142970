import numpy as np
import pytest
from tables import CLOSE, go, table, thing

from tablehand.envs.render.renderer import _background, _compose, _draw_layer, _visuals, render
from tablehand.envs.scene.camera import DAYLIGHT, FRONT, Camera
from tablehand.envs.scene.data import USUAL_ROOM
from tablehand.envs.scene.grid import TABLE_Z, to_point
from tablehand.envs.suites.suite import Suite
from tablehand.envs.tabletop import Tabletop


def picture(tabletop, camera=FRONT):
    return np.asarray(render(tabletop.scene, tabletop.snapshot, camera)).astype(int)


@pytest.mark.parametrize("camera", [FRONT, Camera((0.3, 1.0, 1.5), -90, 40, 50, 320, 240)])
def test_an_object_is_drawn_where_the_camera_projects_it(camera):
    with table(thing("cube", 60, 25, color="blue", yaw=20), goals=()) as tabletop:
        pixels = picture(tabletop, camera)
        corners = camera.project(tabletop.listed_objects()[0].hull)
    rows, columns = np.nonzero(pixels[..., 2] - pixels[..., 0] > 55)
    assert [columns.min(), rows.min()] == pytest.approx(corners.min(axis=0), abs=1.3)
    assert [columns.max() + 1, rows.max() + 1] == pytest.approx(corners.max(axis=0), abs=1.3)


def test_an_object_casts_a_shadow_on_the_table_and_on_an_area():
    area = thing("round area", 44, 52, color="white")
    with table(area, thing("sorter", 50, 30), goals=()) as shaded, table(area, goals=()) as lit:
        ratio = picture(shaded).sum(axis=2) / picture(lit).sum(axis=2)
    for cell, expected in ((44, 46), 0.65), ((54, 43), 0.65), ((70, 70), 1.0):
        column, row = FRONT.project([*to_point(cell), TABLE_Z]).astype(int)
        # Not one pixel, which may show a speck of dirt.
        assert np.median(ratio[row - 1 : row + 2, column - 3 : column + 4]) == pytest.approx(expected, abs=0.08)


def test_swept_dirt_is_gone_from_the_picture():
    with table(thing("sponge", 50, 20), thing("round area", 50, 45, color="white")) as tabletop:
        column, row = FRONT.project([*to_point((50, 45)), TABLE_Z]).astype(int)
        patch = np.s_[row - 8 : row + 8, column - 12 : column + 12]
        assert picture(tabletop)[patch].min() < 100
        go(tabletop, 50, 20, 17, CLOSE)
        go(tabletop, 50, 85, 17, CLOSE)
        assert picture(tabletop)[patch].min() > 150


@pytest.mark.slow
def test_a_picture_does_not_depend_on_earlier_scenes():
    _visuals.cache_clear()
    pictures = {}
    for index in 3, 7, 19, 1, 3, 19:
        with Tabletop(Suite(split="dev").episode(index).scene) as tabletop:
            if index < 10:
                go(tabletop, 50, 40 + index, 45, CLOSE)
            assert ((drawn := picture(tabletop)) == pictures.setdefault(index, drawn)).all()
    assert (pictures[1] != pictures[3]).any()


def test_no_pixel_of_the_arm_changes_from_one_picture_to_the_next():
    # In this scene the renderer's rounding shows, unless its passes are paired.
    with Tabletop(Suite(split="dev").episode(1).scene) as tabletop:
        layers = [
            _draw_layer(_visuals(with_arm=True), tabletop.scene.objects, tabletop.snapshot, FRONT, DAYLIGHT)
            for _ in range(3)
        ]
    assert len({layer.image.tobytes() for layer in layers}) == 1


@pytest.mark.slow
@pytest.mark.parametrize("camera", [FRONT, Camera((-0.9, 0.1, 1.5), 0, 30, 50, 320, 240)], ids=["front", "behind"])
def test_the_parked_arm_is_drawn_as_a_moving_one_and_hides_what_is_behind_it(camera):
    objects = thing("sorter", 55, 55, color="blue"), thing("round area", 35, 25)
    with table(*objects, goals=()) as tabletop:
        layer = _draw_layer(_visuals(with_arm=True), tabletop.scene.objects, tabletop.snapshot, camera, DAYLIGHT)
        moving = _compose(_background(camera, DAYLIGHT, USUAL_ROOM), [layer], camera, DAYLIGHT)
        difference = np.abs(picture(tabletop, camera) - np.asarray(moving)).max(axis=2)
    # A few samples on an edge may fall to the other side.
    assert (difference > 8).sum() < 20


@pytest.mark.slow
def test_at_home_no_object_is_hidden_or_cut_off():
    visuals = _visuals(with_arm=True)

    def visible(objects, snapshot):
        visuals.show(objects, snapshot)
        bodies = visuals.draw(FRONT, DAYLIGHT).bodies
        return [np.isin(bodies, parts) for parts in visuals._parts]

    for index in range(8):
        with Tabletop(Suite(split="dev").episode(index).scene) as tabletop:
            objects, snapshot = tabletop.scene.objects, tabletop.snapshot
        for number, mask in enumerate(visible(objects, snapshot)):
            poses = snapshot.poses - [[0, 0, 9 * (n != number), 0, 0, 0, 0] for n in range(len(objects))]
            turned_away = snapshot.joints + np.eye(9)[0] * 2.8
            alone = visible(objects, type(snapshot)(0, turned_away, poses, snapshot.dirt))[number]
            assert mask.sum() == alone.sum() > 150
            assert not (mask[[0, -1]].any() or mask[:, [0, -1]].any())
