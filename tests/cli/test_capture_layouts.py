import json
import shutil
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from captures import traced
from PIL import Image
from scipy.io import savemat
from tables import read_json

from tablehand.perception.gr3d.capture.folder import Folder
from tablehand.perception.gr3d.capture.thinning import well_spread
from tablehand.perception.gr3d.view import Photo

BALL = (0.12, 0.05, 0.04), 0.04


@cache
def shot(heading, size=120, fov=45):
    """A red ball on grey."""
    view = traced([BALL], size, heading=heading, fov=fov)
    colours = np.where(view.points[..., 2:] > 0.002, [200, 0, 0], 128).astype(np.uint8)
    return replace(view, image=Image.fromarray(colours))


def put(path, content):
    path = Path("c", path)
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, Image.Image):
        content.save(path)
    elif isinstance(content, str):
        path.write_text(content)
    else:
        writers = {".txt": np.savetxt, ".npy": np.save, ".mat": savemat}
        writers.get(path.suffix, lambda path, value: path.write_text(json.dumps(value)))(path, content)


def depth(view, per_metre=1000):
    return Image.fromarray((view.depth * per_metre).round().astype(np.uint16))


def frames():
    return enumerate([shot(90), shot(200)])


def graspnet_example(factor=4000.0):
    put("color.png", shot(90).image)
    put("depth.png", depth(shot(90), 4000))
    put("workspace_mask.png", Image.new("1", (120, 120), 1))
    put("meta.mat", {"intrinsic_matrix": shot(90).intrinsics, "factor_depth": factor, "poses": np.ones((3, 4, 9))})


def graspnet_scene():
    for n, view in frames():
        put(f"kinect/rgb/{n:04}.png", view.image)
        put(f"kinect/depth/{n:04}.png", depth(view))
        put(f"kinect/label/{n:04}.png", Image.new("L", (120, 120)))
    put("kinect/camK.npy", view.intrinsics)
    put("kinect/camera_poses.npy", [np.linalg.inv(shot(90).pose) @ view.pose for _, view in frames()])


def bop_image(scale=0.25):
    put("rgb.png", shot(90).image)
    put("depth.png", depth(shot(90), 4000))
    put("camera.json", {"cam_K": shot(90).intrinsics.ravel().tolist(), "depth_scale": scale})


def bop_scene(has_poses=True):
    cameras = {}
    for n, view in frames():
        put(f"rgb/{n:06}.png", view.image)
        put(f"depth/{n:06}.png", depth(view, 10_000))
        put(f"mask_visib/{n:06}_000000.png", Image.fromarray(view.points[..., 2] > 0.002))
        put(f"mask_visib/{n:06}_000001.png", Image.new("L", (120, 120)))
        to_camera = np.linalg.inv(view.pose)
        pose = {"cam_R_w2c": to_camera[:3, :3].ravel().tolist(), "cam_t_w2c": (1000 * to_camera[:3, 3]).tolist()}
        cameras[n] = {"cam_K": view.intrinsics.ravel().tolist(), "depth_scale": 0.1, **(pose if has_poses else {})}
    # As long as a real one, which is more than other text files may be.
    put("scene_camera.json", cameras | dict.fromkeys(range(2, 900), cameras[0]))


def three_d_match():
    for n, view in frames():
        put(f"seq-01/frame-{n:06}.color.jpg", view.image)
        put(f"seq-01/frame-{n:06}.depth.png", depth(view))
        put(f"seq-01/frame-{n:06}.pose.txt", view.pose)
    put("camera-intrinsics.txt", view.intrinsics)


def scannet(colour_size=250):
    for n, view in frames():
        put(f"color/{n}.jpg", shot((90, 200)[n], colour_size, 45 if colour_size == 120 else 50).image)
        put(f"depth/{n}.png", depth(view))
        put(f"pose/{n}.txt", view.pose)
    for name, camera in ("color", shot(90, 250, 50)), ("depth", view):
        put(f"intrinsic/intrinsic_{name}.txt", np.pad(camera.intrinsics, (0, 1)) + np.diag([0, 0, 0, 1]))
        put(f"intrinsic/extrinsic_{name}.txt", np.eye(4))


def described(cli, *settings):
    status, _, err = cli("scene", *settings, *["segmenter=builtin"] * ("segmenter=masks" not in settings), "out=s")
    assert status == 0, err
    (ball,) = read_json("s/objects.json")
    width, top = ball["lengths"][0], ball["center"][2] + ball["lengths"][2] / 2
    assert (width, top) == pytest.approx((8, 8), abs=0.9)
    return ball["pixels"], err


@pytest.mark.parametrize(
    ("write", "settings", "names"),
    [
        (graspnet_example, ["c"], ["color"]),
        (graspnet_scene, ["c"], ["0000", "0001"]),
        (bop_image, ["c/rgb.png"], ["rgb"]),
        (lambda: bop_image(0.00025), ["c"], ["rgb"]),
        (lambda: bop_image(7), ["c", "depth_unit=0.00025"], ["rgb"]),
        (bop_scene, ["c"], ["000000", "000001"]),
        (bop_scene, ["c", "segmenter=masks"], ["000000", "000001"]),
        (lambda: bop_scene(has_poses=False), ["c/rgb/000001.png"], ["000001"]),
        (three_d_match, ["c"], ["frame-000000", "frame-000001"]),
        (lambda: scannet(colour_size=120), ["c"], ["0", "1"]),
    ],
)
def test_a_public_layout_is_read_as_it_is(cli, write, settings, names):
    write()
    assert list(described(cli, *settings)[0]) == names


def test_the_marks_are_in_the_pixels_of_a_larger_colour_image(cli):
    scannet()
    pixels, _ = described(cli, "c")
    assert Image.open("s/1-annotated.png").size == (250, 250)
    assert pixels["1"] == pytest.approx(shot(200, 250, 50).project(BALL[0])[0][0], abs=2)
    column, row = pixels["0"]
    cli("scene", "c", "known_height=16", f"known_at={column},{row}", "segmenter=builtin", "out=s")
    assert max(each["lengths"][2] for each in read_json("s/objects.json")) == pytest.approx(16, abs=0.5)


def test_colours_are_brought_to_the_depth_camera():
    wide, narrow = shot(90, 250, 50), shot(90)
    image, is_covered = Photo(wide.image, wide.intrinsics).seen_by(narrow.intrinsics, (120, 120))
    assert is_covered.all() and np.abs(np.asarray(image, int) - narrow.image).max() < 100
    assert 0.7 < Photo(narrow.image, narrow.intrinsics).seen_by(wide.intrinsics, (250, 250))[1].mean() < 0.85


def test_seven_scenes_own_download_gets_its_published_cameras():
    put("TrainSplit.txt", "sequence1")
    put("seq-01/frame-000000.color.png", Image.new("RGB", (640, 480)))
    put("seq-01/frame-000000.depth.png", Image.fromarray(np.tile(np.array([6000, 65535], "u2"), (480, 320))))
    view = Folder(Path("c/seq-01")).view(Path("c/seq-01/frame-000000.color.png"), needs_pose=False)
    assert (view.intrinsics[0, 0], view.photo.intrinsics[0, 0], np.nanmax(view.depth)) == (585, 525, pytest.approx(6))


@pytest.mark.parametrize("lost", ["-inf", "-1.#INF"])
def test_a_long_sequence_is_thinned_before_its_images_are_read(cli, lost):
    scannet()
    Path("c/color/1.jpg").rename("c/color/2.jpg")
    Path("c/depth/1.png").rename("c/depth/2.png")
    # Frame 2 is the middle one of three that are nearly alike.
    for n, heading in (1, 190), (2, 200), (3, 210):
        put(f"pose/{n}.txt", shot(heading).pose)
    put("pose/10.txt", f"{lost} " * 16)
    for n in 1, 3, 10:
        put(f"color/{n}.jpg", "never read")
    pixels, err = described(cli, "c", "views=2")
    assert list(pixels) == ["0", "2"] and "not finite: 1 (10)" in err and "2 well-spread views of the 4" in err


def test_thinning_spreads_the_views_however_long_the_camera_rests():
    headings = np.concatenate([np.zeros(3000), np.arange(0, 360, 0.5)])
    poses = {heading: traced([], 2, heading=heading).pose for heading in set(headings)}
    chosen = headings[well_spread([poses[heading] for heading in headings], 12)]
    assert np.diff(chosen, append=chosen[0] + 360) == pytest.approx(30, abs=10)
    assert len(set(well_spread([np.eye(4)] * 20, 5))) == 5


@pytest.mark.parametrize(
    ("write", "change", "message"),
    [
        (graspnet_scene, lambda: shutil.copytree("c/kinect", "c/realsense"), "several captures: kinect, realsense"),
        (graspnet_scene, lambda: put("kinect/camera_poses.npy", np.eye(4)[None]), "none for the frame 0001"),
        (graspnet_example, lambda: put("meta.mat", "no MAT file, but long enough " * 9), "Cannot read c/meta.mat"),
        (graspnet_example, lambda: put("meta.mat", {"K": np.eye(3)}), "intrinsic_matrix in c/meta.mat must be 9"),
        (graspnet_example, lambda: put("rgb.png", shot(90).image), "color.png and rgb.png"),
        (graspnet_example, lambda: put("camera.json", {}), "camera.json and meta.mat"),
        (graspnet_example, lambda: Path("c/meta.mat").unlink(), "no camera_params.json, camera.json, meta.mat"),
        (bop_image, lambda: bop_image(7), "the scale 7 in c/camera.json does not fit its median"),
        (bop_image, lambda: bop_image("fine"), "depth_scale in c/camera.json must be a number"),
        (bop_image, lambda: (bop_image(10), put("depth.png", depth(shot(90), 100))), "could put its median at 0.69"),
        (bop_scene, lambda: bop_scene(has_poses=False), "or cam_R_w2c in c. Several views need one each"),
        (bop_scene, lambda: put("scene_camera.json", {"0": {}}), "frame 000000, needs a number"),
        (bop_scene, lambda: put("scene_camera.json", [1]), "no entry for the frame 000000"),
        (scannet, lambda: Path("c/intrinsic/intrinsic_color.txt").unlink(), "both intrinsic_color.txt and"),
        (scannet, lambda: Path("c/depth/1.png").unlink(), "there is no depth/1.png in c"),
        (scannet, lambda: shutil.copytree("c/color", "c/rgb"), "2 folders of colour images: color and rgb"),
        (scannet, lambda: [put(f"pose/{n}.txt", "-inf " * 16) for n in (0, 1)], "Tracking was lost in every frame"),
    ],
)
def test_what_is_missing_or_ambiguous_is_named(cli, write, change, message):
    write()
    change()
    status, _, err = cli("scene", "c", "segmenter=builtin", "out=s")
    assert (status, message in err, Path("s").exists()) == (2, True, False), err
