from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pytest
import shapely
import trimesh
from captures import traced
from PIL import Image, ImageFilter
from rooms import matches
from simulated_rooms import FURNITURE, Thing, block, placed, recorded, save_as_scannet
from tables import read_json

from tablehand.envs.scene.camera import Camera
from tablehand.errors import InputError
from tablehand.perception.gr3d.analysis import analyse, analyse_to_scale
from tablehand.perception.gr3d.arrangement import one_arrangement
from tablehand.perception.gr3d.capture.poses import fitting_views
from tablehand.perception.gr3d.capture.reading import Selection, read_views
from tablehand.perception.gr3d.masks import Detection
from tablehand.perception.gr3d.pretrained import DEFAULT, SEAT_DETECTOR, named_segmenter
from tablehand.perception.gr3d.sam import Sam
from tablehand.perception.gr3d.seat_detector import SeatDetector

pytestmark = pytest.mark.slow
FLOOR = shapely.box(-2, -1.6, 2, 1.6)


def furniture(kind, x, y, yaw=0):
    return Thing(kind, placed(trimesh.util.concatenate(FURNITURE[kind][0]), x, y, 0, yaw))


THINGS = [
    furniture("wardrobe", -1.2, 1.29),
    furniture("desk", 0.6, 1.29),
    Thing("box", block(0.5, 1.25, 0.72, 0.24, 0.2, 0.95), "desk"),
    furniture("chair", 1.2, -0.7, yaw=-1.8),
    furniture("shelves", -1.81, -0.6, yaw=np.pi / 2),
    Thing("box", block(-1.76, -0.6, 0.5, 0.16, 0.24, 0.72), "shelves"),
    # These two touch.
    furniture("carton", -0.2, -1),
    Thing("crate", block(0.225, -1, 0, 0.4, 0.35, 0.5)),
]


@cache
def room():
    """Six views across the room, the matrix from it to their world, and each pixel's thing."""
    places = ((heading, -0.7 * np.exp(1j * np.radians(heading))) for heading in range(0, 360, 60))
    cameras = [Camera((at.real, at.imag, 1.5), heading, 25, 60, 240, 180) for heading, at in places]
    return recorded(FLOOR, THINGS, cameras, noise=0.5, seed=0)


def heights(scene):
    """Of the things that were found, by their index. Nothing else may have been."""
    found, _ = matches(scene, THINGS, room()[1])
    assert len(found) == len(scene.solids)
    return {index: scene.solids[number].lengths[2] for number, index in found.items()}


TRUTH = {index: pytest.approx(thing.mesh.extents[2], abs=0.05) for index, thing in enumerate(THINGS)}


def test_the_floor_gives_the_frame_and_things_stand_on_any_surface():
    views, world, _ = room()
    scene = analyse(views, kind="auto")
    to_scene = scene.surface.from_world @ world
    assert to_scene[2] == pytest.approx([0, 0, 1, 0], abs=0.015) and np.abs(to_scene[0]).max() > 0.999
    assert scene.surface.outline.area == pytest.approx(FLOOR.area, rel=0.05)
    found = heights(scene)
    # The wardrobe's top is out of the pictures, and geometry cannot part the two that touch.
    assert found.pop(0) > 1.4 and found == {index: TRUTH[index] for index in (1, 2, 3, 4, 5, 7)}
    assert len(fitting_views(views, "auto")) == len(one_arrangement(scene)) == len(views)


@pytest.mark.parametrize("are_masks", [True, False])
def test_labels_part_what_touches_however_each_view_numbers_them(are_masks):
    views, _, owners = room()
    labels = {view.name: own * (n + 1) for n, (view, own) in enumerate(zip(views, owners, strict=True))}
    if are_masks:
        scene = analyse([replace(view, labels=labels[view.name]) for view in views], kind="floor")
    else:
        # Like a model, it takes the legs of the desk and the chair, and the chair's back, for things of their own.
        def segmenter(view, surface):
            own = owners[int(view.name)]
            return labels[view.name] + 100 * np.isin(own, (2, 4)) * np.digitize(view.points[..., 2], [0.4, 0.5, 0.67])

        scene = analyse(views, segmenter, "floor")
    assert sorted(heights(scene)) == list(range(len(THINGS)))


def test_a_room_of_unknown_scale_takes_it_from_a_known_height():
    views, _, owners = room()
    row, column = np.median(np.nonzero(owners[5] == 4), axis=1).astype(int)
    scene = analyse_to_scale([view.scaled(0.3) for view in views[::-1]], 0.9, (column, row), kind="auto")
    assert scene.surface.outline.area == pytest.approx(FLOOR.area, rel=0.1)


def test_a_view_with_a_wrong_pose_is_left_out():
    views = list(room()[0])
    views[2] = replace(views[2], pose=views[4].pose @ trimesh.transformations.translation_matrix([0, 0, -0.8]))
    assert [view.name for view in fitting_views(views, "auto")] == ["0", "1", "3", "4", "5"]


def test_a_room_is_described_as_one(cli):
    status, out, err = cli("scene", save_as_scannet(room()[0], Path("room")), "segmenter=builtin", "out=s")
    assert (status, err, "Objects: 7" in out, read_json("s/scene.json")["surface"]["kind"]) == (0, "", True, "floor")
    text = Path("s/prompt.txt").read_text()
    assert "one room" in text and "the floor is at Z = 0" in text and "table" not in text


def test_a_wall_is_not_taken_for_a_floor_or_silently_for_a_table(cli):
    views, _, _ = recorded(FLOOR, [], [Camera((-0.5, 0, 1.3), 0, -5, 30, 120, 90)], noise=0, seed=0)
    save_as_scannet(views, Path("wall"))
    assert "may be a wall" in cli("scene", "wall", "segmenter=builtin", "out=s")[2]
    assert "there is no floor" in cli("scene", "wall", "surface=floor", "segmenter=builtin", "out=s")[2]


def test_an_empty_floor_has_no_objects():
    view = traced([], 100, distance=2.5)
    assert analyse([view], lambda view, surface: np.ones(view.depth.shape, int), "auto").solids == ()


def test_chairs_at_a_table_are_apart_and_have_seats_though_only_their_backs_are_detected():
    things = [
        furniture("table", 0.5, 0, np.pi / 2),
        *(furniture("chair", 0.75, y, -np.pi / 2) for y in (-0.225, 0.225)),
    ]
    cameras = [Camera((-1.3, y, 1.4), -15 * y, 20, 50, 240, 180) for y in (-1, 0, 1)]
    views, world, owners = recorded(FLOOR, things, cameras, noise=0.5, seed=0)

    def detector(view, surface):
        own, is_high = owners[int(view.name)], view.points[..., 2] > 0.6
        chairs = [Detection((own == number) & is_high, 0.4, "seat") for number in (2, 3)]
        # Like a model, it also takes the whole group for a table, and once a wall for a bed.
        wall = [Detection((own == 0) & is_high & (view.depth > 3), 0.35, "furniture")] * (view.name == "1")
        return [Detection(own == 1, 0.5, "furniture"), *chairs, Detection(own > 0, 0.15, "furniture"), *wall]

    scene = analyse(views, detector, "floor")
    found, _ = matches(scene, things, world)
    assert len(scene.solids) == len(found) == 3
    for number, index in found.items():
        assert scene.solids[number].lengths == pytest.approx((0.44, 0.44, 0.9) if index else (1.3, 0.8, 0.75), rel=0.2)
        for view, own in zip(scene.views, owners, strict=True):
            column, row = scene.id_pixels[view.name][number + 1]
            assert own[row, column] == index + 1


def test_a_chair_that_gives_no_depth_is_placed_by_its_mask():
    things = [furniture("chair", 0.4, 0, np.pi / 2)]
    (view,), world, (own,) = recorded(FLOOR, things, [Camera((-1.5, 0, 1.5), 0, 25, 50, 240, 180)], noise=0.5, seed=0)
    view = replace(view, depth=np.where(own == 1, np.nan, view.depth).astype("f4"))
    scene = analyse([view], lambda *_: [Detection(own == 1, 0.5, "seat")], "floor")
    assert len(scene.solids) == len(matches(scene, things, world)[0]) == 1


def test_the_default_parts_a_chair_from_the_table_that_it_touches():
    things = [furniture("table", 0.5, 0, np.pi / 2), furniture("chair", 0.28, 0, np.pi / 2)]
    views, world, _ = recorded(FLOOR, things, [Camera((-1.3, -1, 1.4), 30, 25, 50, 320, 240)], noise=0.5, seed=0)
    assert len(matches(analyse(views, kind="floor"), things, world)[0]) < 2
    scene = analyse(views, named_segmenter("auto", has_masks=False), "floor")
    assert len(scene.solids) == len(matches(scene, things, world)[0]) == 2


def test_the_seat_detector_is_named_when_it_cannot_load():
    segmenter = named_segmenter("auto", has_masks=False, seat_detector=DEFAULT)
    with pytest.raises(InputError, match=f"Cannot load the seat detector {DEFAULT}: it lacks"):
        analyse(room()[0][:1], segmenter, "floor")


def test_the_seat_detector_masks_a_chair(monkeypatch):
    # It learnt from photographs, and gives a chair of plain blocks only about 0.1.
    monkeypatch.setattr("tablehand.perception.gr3d.seat_detector._SURE", 0.06)
    camera = Camera((-1.5, 0, 1.1), 0, 18, 55, 320, 240)
    (view,), _, (own,) = recorded(FLOOR, [furniture("chair", 0.6, 0, -1)], [camera], noise=0, seed=0)
    (found,) = SeatDetector(SEAT_DETECTOR).detections(view.image, Sam(DEFAULT).prompter(view.image))
    assert (found.mask & (own == 1)).sum() > 0.6 * (found.mask | (own == 1)).sum()


def test_thinning_takes_the_sharp_frame_of_each_place(tmp_path):
    grain = Image.fromarray(np.random.default_rng(0).integers(0, 255, (180, 240, 3), np.uint8))
    blurred = grain.filter(ImageFilter.BoxBlur((3, 0)))
    frames = [replace(room()[0][n // 3], name=str(n), image=grain if n in (1, 5) else blurred) for n in range(6)]
    views = read_views(save_as_scannet(frames, tmp_path / "room"), Selection(count=2), None, True, "builtin")
    assert [view.name for view in views] == ["1", "5"]
