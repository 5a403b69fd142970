"""RGB-D captures whose truth is known: the simulator's, and spheres and cylinders traced by hand."""

from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image
from tables import read_json, table, thing

from tablehand.envs.scene.camera import Camera
from tablehand.perception import sensor
from tablehand.perception.gr3d.capture.folder import save_geometry
from tablehand.perception.gr3d.view import View

THINGS = (
    thing("sponge", 40, 30, color="yellow", yaw=30),
    thing("cylinder", 60, 50, color="blue", scale=2),
    thing("rectangle area", 50, 75, color="gray", yaw=-20),
)
HEIGHTS = [4, 8, 0.1]


@cache
def simulated():
    """The two cameras that do not see much of the arm."""
    with table(*THINGS, goals=()) as tabletop:
        return sensor.capture(tabletop.scene, tabletop.snapshot, 4, 0, 0)[::2]


def write_capture(folder="capture"):
    folder = Path(folder)
    folder.mkdir()
    for name, view in zip("ab", simulated(), strict=True):
        view.image.save(folder / f"{name}-color.png")
        save_geometry(folder / f"{name}-color.png", np.where(view.ignored, 0, view.depth), view.intrinsics, view.pose)
    return folder


def heights(out):
    """In the order of THINGS."""
    return [each["lengths"][2] for each in read_json(Path(out) / "objects.json")]


def traced(balls, size=240, distance=0.7, heading=90, fov=45):
    """One view of balls, each a centre and a radius, on the endless plane Z = 0."""
    camera = Camera.looking_at((0, 0, 0), distance, heading, pitch=50, fov=fov, size=size)
    flat = View("", Image.new("RGB", (size, size), "gray"), np.ones((size, size), "f4"), camera.intrinsics, camera.pose)
    rays = flat.points.astype(float) - camera.position
    depth = -camera.position[2] / rays[..., 2]
    for centre, radius in balls:
        away = np.subtract(camera.position, centre)
        a, b = (rays**2).sum(axis=2), rays @ away
        with np.errstate(invalid="ignore"):
            depth = np.fmin(depth, (-b - np.sqrt(b**2 - a * (away @ away - radius**2))) / a)
    return View("traced", flat.image, depth.astype("f4"), camera.intrinsics, camera.pose)
