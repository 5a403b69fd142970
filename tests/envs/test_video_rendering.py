import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from tables import scene, thing

from tablehand.envs.render.renderer import at_rest, render
from tablehand.envs.render.video.renderer import VideoRenderer
from tablehand.envs.scene.camera import FRONT, Camera, Light
from tablehand.envs.scene.grid import TABLE_Z
from tablehand.runtime.compiling import compiled

SCENE = scene(
    thing("cube", 60, 25, color="blue", yaw=20),
    thing("sorter", 40, 75, color="black"),
    thing("round area", 62, 50, color="white"),
)
PARKED = replace(at_rest(SCENE.objects), dirt=np.ones(50, bool))
REACHING = replace(
    PARKED,
    joints=np.array([-0.4, 0.5, 0.1, -1.7, 0.2, 2.2, 0.1, 0.01, 0.03]),
    poses=np.vstack([[0.3, -0.3, 0.9, 0.1, 0.5, 0.5, 0.7], PARKED.poses[1:]]),
    dirt=np.arange(50) % 2 == 0,
)
SIDE = Camera((0.3, -1.3, 1.6), 90, 35, 50, 400, 240, roll=10)


def differences(first, second):
    return np.abs(np.asarray(first, int) - np.asarray(second)).max(axis=2)


def agree(first, second):
    """But for a few pixels: in the model's image, a shadow's last row lies beyond the table's edge."""
    gaps = differences(first, second)
    return gaps.mean() < 0.3 and (gaps > 16).sum() < 100


@pytest.mark.slow
@pytest.mark.parametrize("snapshot", [PARKED, REACHING], ids=["parked", "reaching"])
@pytest.mark.parametrize("camera", [FRONT, SIDE, Camera((-0.9, 0.1, 1.5), 0, 30, 50, 240, 320)], ids=range(3))
def test_a_video_looks_like_the_models_image(snapshot, camera):
    assert agree(VideoRenderer(SCENE).draw(snapshot, camera), render(SCENE, snapshot, camera))


@pytest.mark.slow
@pytest.mark.parametrize("light", [Light((-0.6, 0.6, 0.5), 0.3, 0.6, 2.0), Light((0, 0, 1), 0.8, 0.7, 0.0)])
def test_a_video_has_the_scenes_own_light(light):
    lit = replace(SCENE, light=light)
    gaps = differences(VideoRenderer(lit).draw(REACHING, FRONT), render(lit, REACHING))
    assert gaps.mean() < 0.4 and (gaps > 16).sum() < 300


@pytest.mark.parametrize(
    "change",
    [
        {"poses": REACHING.poses + np.outer([1, 0, 0], [0, 0.01, 0, 0, 0, 0, 0])},
        {"poses": REACHING.poses + np.outer([0, 1, 0], [0.01, 0, 0, 0, 0, 0, 0])},
        {"joints": REACHING.joints + np.eye(9)[0] * 0.015},
        {"joints": REACHING.joints + np.eye(9)[7:].sum(axis=0) * 0.01},
        {"dirt": ~REACHING.dirt},
    ],
    ids=["cube", "sorter", "arm", "fingers", "dirt"],
)
def test_a_centimetre_is_enough_to_tell_them_apart(change):
    assert not agree(VideoRenderer(SCENE).draw(replace(REACHING, **change), FRONT), render(SCENE, REACHING))


def test_a_frame_does_not_depend_on_those_before_it():
    moved = replace(REACHING, poses=PARKED.poses)
    gone = replace(moved, poses=moved.poses + np.outer([1, 0, 0], [9, 0, 0, 0, 0, 0, 0]))
    swept = replace(gone, dirt=np.zeros(50, bool))
    renderer = VideoRenderer(SCENE)
    shots = [(each, FRONT) for each in (PARKED, REACHING, moved, gone, swept, swept, moved)]
    for shot in [*shots, (moved, SIDE), (PARKED, SIDE)]:
        assert renderer.draw(*shot).tobytes() == VideoRenderer(SCENE).draw(*shot).tobytes()


def test_faces_that_reach_behind_the_camera_are_cut_at_the_near_plane():
    # Above the table, with two of its corners behind the camera. All of the lower half is wood.
    camera = Camera((0.3, 0.0, 0.86), 180, 15, 60, 200, 200)
    away = replace(PARKED, poses=PARKED.poses + np.eye(7)[0] * 9, dirt=~PARKED.dirt)
    pixels = np.asarray(VideoRenderer(SCENE).draw(away, camera), int)
    assert (pixels[110:, :, 0] - pixels[110:, :, 2] > 30).all()

    def blue_pixels(distance):
        """Of the cube, with its face this far from the camera."""
        poses = np.vstack([[0.3 - distance - SCENE.objects[0].height / 2, 0, 0.86, 0, 0, 0, 1], away.poses[1:]])
        pixels = np.asarray(VideoRenderer(SCENE).draw(replace(away, poses=poses), replace(camera, pitch=0)), int)
        return (pixels[..., 2] - pixels[..., 0] > 80).sum()

    assert blue_pixels(0.051) > 5000 and blue_pixels(0.049) == 0


def test_the_table_hides_what_has_fallen_under_it():
    def picture(x):
        poses = np.vstack([[x, 0, TABLE_Z - 0.2, 0, 0, 0, 1], PARKED.poses[1:]])
        return VideoRenderer(SCENE).draw(replace(PARKED, poses=poses), FRONT).tobytes()

    assert picture(0.0) == picture(9.0)


def test_the_loops_are_compiled_even_where_no_cache_can_be_written():
    # Numba finds no folder for a function that has no file.
    assert compiled(eval("lambda x: x + 1"))(1) == 2


@pytest.mark.slow
def test_a_run_without_videos_does_not_import_numba(tmp_path):
    settings = ["eval", "model=expert", "episodes=1", "workers=1", "video=none", f"out={tmp_path / 'run'}"]
    code = f"import sys, tablehand.cli.main as m; sys.exit(m.run_command({settings}) or 'numba' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True, capture_output=True)
