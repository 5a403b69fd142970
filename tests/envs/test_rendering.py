import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pybullet_data
import pytest
from golden_images import PARKED, REACHING, SCENE, SIDE, digests
from tables import CLOSE, go, table, thing

from tablehand.envs.render.arm import link_hulls
from tablehand.envs.render.canvas import Body, Canvas
from tablehand.envs.render.parts import Part
from tablehand.envs.render.renderer import arm_depth, render, rgb, rgbd, segmentation
from tablehand.envs.robot.kinematics import link_frames
from tablehand.envs.scene.camera import DAYLIGHT, FRONT, Camera
from tablehand.envs.scene.grid import ROBOT_BASE, TABLE_Z, to_point
from tablehand.envs.scene.meshes import Mesh
from tablehand.envs.scene.placement import rotation_of
from tablehand.envs.sim.connection import Connection
from tablehand.envs.suites.suite import Suite
from tablehand.envs.tabletop import Tabletop
from tablehand.runtime.compiling import compiled

# They change only with the look of the images, on which the shipped model was trained. `golden_images.py` prints them.
GOLDEN = {
    "parked": "4c59d3f9a32380f0",
    "side": "c4cd27c7293b820b",
    "wrist": "8a8af0fcf2b0a9e8",
    "varied": "a306b04bde05ff21",
    "colours": "c5f64da4b679f811",
    "depth": "6277297867a24895",
    "ids": "ec481b60efc14cdd",
}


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
    pictures = {}
    for index in 3, 7, 19, 1, 3, 19:
        with Tabletop(Suite(split="dev").episode(index).scene) as tabletop:
            if index < 10:
                go(tabletop, 50, 40 + index, 45, CLOSE)
            assert ((drawn := picture(tabletop)) == pictures.setdefault(index, drawn)).all()
    assert (pictures[1] != pictures[3]).any()


def test_the_images_are_the_golden_ones():
    assert digests() == GOLDEN


@pytest.mark.slow
def test_another_processor_draws_the_same_images(tmp_path):
    """Numba, NumPy, OpenBLAS and the C library are all told to use no vector or fused instruction that is optional."""
    plain = {
        "NUMBA_CPU_NAME": "generic",
        "NUMBA_CACHE_DIR": str(tmp_path),
        "TABLEHAND_CACHE": str(tmp_path),
        "NPY_DISABLE_CPU_FEATURES": " ".join(np.show_config("dicts")["SIMD Extensions"].get("found", [])),
        "OPENBLAS_CORETYPE": "Nehalem",
        "GLIBC_TUNABLES": "glibc.cpu.hwcaps=-AVX2,-FMA,-FMA4,-AVX512F",
    }
    script = Path(__file__).parents[1] / "helpers" / "golden_images.py"
    drawn = subprocess.run([sys.executable, script], env=os.environ | plain, check=True, capture_output=True, text=True)
    assert drawn.stdout.strip() == str(GOLDEN)


@pytest.mark.parametrize("damage", ["none", "emptied", "cut short", "a changed byte", "no folder"])
def test_the_arm_is_the_same_whatever_became_of_its_cache(damage, tmp_path, monkeypatch):
    monkeypatch.setenv("TABLEHAND_CACHE", str(tmp_path))
    hulls = link_hulls.__wrapped__()
    files = list(tmp_path.glob("arm/*"))
    assert len(files) == 10
    whole = files[0].read_bytes()
    if damage == "none":
        monkeypatch.delattr("trimesh.load_scene")
    elif damage == "no folder":
        monkeypatch.setenv("TABLEHAND_CACHE", str(files[0]))
    else:
        changed = whole[:999] + bytes([whole[999] ^ 1]) + whole[1000:]
        files[0].write_bytes({"emptied": b"", "cut short": whole[:999], "a changed byte": changed}[damage])
    assert all(map(np.array_equal, link_hulls.__wrapped__(), hulls))
    assert files[0].read_bytes() == whole


def test_the_last_bits_of_a_pose_change_no_pixel_and_no_depth():
    nudged = replace(REACHING, joints=np.nextafter(REACHING.joints, 9), poses=np.nextafter(REACHING.poses, -9))
    camera = replace(FRONT, heading=np.nextafter(FRONT.heading, 0), fov=np.nextafter(FRONT.fov, 0))
    assert render(SCENE, nudged, camera) == render(SCENE, REACHING)
    assert rgbd(SCENE.objects, nudged, camera)[1].tobytes() == rgbd(SCENE.objects, REACHING, FRONT)[1].tobytes()


def test_a_frame_depends_neither_on_those_before_it_nor_on_other_threads():
    gone = replace(REACHING, poses=PARKED.poses + np.outer([1, 0, 0], [9, 0, 0, 0, 0, 0, 0]))
    swept = replace(gone, dirt=np.zeros(50, bool))
    shots = [(snapshot, camera) for camera in (FRONT, SIDE) for snapshot in (PARKED, REACHING, gone, swept)]
    alone = [rgb(SCENE.objects, *shot).tobytes() for shot in shots]
    with ThreadPoolExecutor(4) as threads:
        together = list(threads.map(lambda shot: render(SCENE, *shot).tobytes(), shots * 3))
    assert together == alone * 3 and len(set(alone)) == len(shots)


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
def test_a_centimetre_shows(change):
    gaps = np.abs(np.asarray(render(SCENE, replace(REACHING, **change)), int) - np.asarray(render(SCENE, REACHING)))
    assert (gaps.max(axis=2) > 16).sum() > 100


def test_the_arm_is_drawn_where_the_physics_has_it():
    with closing(Connection()) as world:
        panda = world._call("loadURDF", f"{pybullet_data.getDataPath()}/franka_panda/panda.urdf", ROBOT_BASE)
        world.set_joint_positions(panda, (*range(7), 9, 10), REACHING.joints)
        states = [world._call("getLinkState", panda, n, computeForwardKinematics=True) for n in (*range(7), 8, 9, 10)]
    poses, frames = np.array([state[4] + state[5] for state in states]), link_frames(REACHING.joints)[1:]
    # The second finger's mesh is the first one's, turned round.
    frames[-1, :3, :2] *= -1
    assert frames[:, :3, 3] == pytest.approx(poses[:, :3], abs=1e-6)
    assert frames[:, :3, :3] == pytest.approx(np.array([rotation_of(pose) for pose in poses]), abs=1e-6)


def test_depth_and_object_ids_are_those_of_the_geometry():
    camera = Camera((0.3, 0.0, 2.0), 180, 90, 45, 301, 301)
    depth, owners = rgbd(SCENE.objects, PARKED, camera)[1], segmentation(SCENE.objects, PARKED, camera)
    top = TABLE_Z + SCENE.objects[0].height
    for point, owner in ([*SCENE.objects[0].xy, top], 0), ([0.6, -0.3, TABLE_Z], -1):
        column, row = camera.project(point).astype(int)
        assert (depth[row, column], owners[row, column]) == (pytest.approx(2 - point[2], abs=1e-5), owner)
    arm = arm_depth(PARKED.joints, camera, DAYLIGHT)
    assert set(owners.ravel()) == {-1, 0, 1, 2, 3} and (np.isfinite(arm) == (owners == 3))[depth < 1.2].all()
    assert (arm == depth)[owners == 3].mean() > 0.99


def test_the_arm_hides_what_is_behind_it():
    behind = Camera((-0.9, 0.0, 0.9), 0, 5, 50, 320, 240)
    hidden = replace(PARKED, poses=np.vstack([[0.3, 0, TABLE_Z + 0.02, 0, 0, 0, 1], PARKED.poses[1:]]))
    assert (segmentation(SCENE.objects, PARKED, behind) == 0).any()
    assert not (segmentation(SCENE.objects, hidden, behind) == 0).any()


@pytest.mark.slow
def test_at_home_no_object_is_hidden_or_cut_off():
    for index in range(8):
        with Tabletop(Suite(split="dev").episode(index).scene) as tabletop:
            objects, snapshot = tabletop.scene.objects, tabletop.snapshot
        owners = segmentation(objects, snapshot, FRONT)
        for number in range(len(objects)):
            poses = snapshot.poses - [[0, 0, 9 * (n != number), 0, 0, 0, 0] for n in range(len(objects))]
            turned_away = snapshot.joints + np.eye(9)[0] * 2.8
            alone = segmentation(objects, replace(snapshot, joints=turned_away, poses=poses), FRONT) == number
            mask = owners == number
            assert mask.sum() == alone.sum() > 150
            assert not (mask[[0, -1]].any() or mask[:, [0, -1]].any())


def test_faces_that_reach_behind_the_camera_are_cut_at_the_near_plane():
    # Above the table, with two of its corners behind the camera. All of the lower half is wood.
    camera = Camera((0.3, 0.0, 0.86), 180, 15, 60, 200, 200)
    away = replace(PARKED, poses=PARKED.poses + np.eye(7)[0] * 9, dirt=~PARKED.dirt)
    pixels = np.asarray(render(SCENE, away, camera), int)
    assert (pixels[110:, :, 0] - pixels[110:, :, 2] > 30).all()

    def blue_pixels(distance):
        """Of the cube, with its face this far from the camera."""
        poses = np.vstack([[0.3 - distance - SCENE.objects[0].height / 2, 0, 0.86, 0, 0, 0, 1], away.poses[1:]])
        pixels = np.asarray(render(SCENE, replace(away, poses=poses), replace(camera, pitch=0)), int)
        return (pixels[..., 2] - pixels[..., 0] > 80).sum()

    assert blue_pixels(0.051) > 5000 and blue_pixels(0.049) == 0


def test_the_table_hides_what_has_fallen_under_it():
    def picture(x):
        poses = np.vstack([[x, 0, TABLE_Z - 0.2, 0, 0, 0, 1], PARKED.poses[1:]])
        return render(SCENE, replace(PARKED, poses=poses), FRONT).tobytes()

    assert picture(0.0) == picture(9.0)


@pytest.mark.parametrize("place", [np.nan, -1e30, 1e30])
def test_a_place_outside_a_texture_gets_one_of_its_colours(place):
    corners = np.array([[0, -1, TABLE_Z], [1, 0, TABLE_Z], [0, 1, TABLE_Z]])
    mesh = Mesh(corners, np.tile([0.0, 0, 1], (3, 1)), np.full((3, 2), place))
    canvas = Canvas(SIDE, replace(DAYLIGHT, ambient=1, diffuse=0))
    canvas.draw(Body.of(Part(mesh, np.full((4, 4, 3), 77, np.uint8))))
    assert set(canvas.picture().tobytes()) == {0, 77}


def test_the_loops_are_compiled_even_where_no_cache_can_be_written():
    # Numba finds no folder for a function that has no file.
    assert compiled(eval("lambda x: x + 1"))(1) == 2


def test_a_process_that_draws_nothing_imports_neither_numba_nor_trimesh():
    code = "import sys, tablehand.perception.observation; sys.exit('numba' in sys.modules or 'trimesh' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
