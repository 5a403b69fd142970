"""How well GR3D finds the simulator's objects, and what it costs.

python benchmarks/perception_accuracy.py [SCENES] [SPLIT]
"""

import sys
import time
import tracemalloc
from collections import Counter, defaultdict

import numpy as np
from scipy.optimize import linear_sum_assignment

from tablehand.envs.render import renderer
from tablehand.envs.scene.dirt import is_long
from tablehand.envs.suites.suite import Suite
from tablehand.envs.tabletop import Tabletop
from tablehand.perception import sensor
from tablehand.perception.gr3d.analysis import analyse
from tablehand.perception.gr3d.ids import id_pixels
from tablehand.perception.gr3d.view import transformed
from tablehand.perception.tracking import start_tracks

FOUND_WITHIN = 0.03
SETTINGS = {"clean": (4, 0), "noise=1": (4, 1), "views=2": (2, 0), "views=1": (1, 0)}


def measure(scenes, settings):
    """For each setting: counts, and lists of errors and seconds."""
    results = {name: (Counter(), defaultdict(list)) for name in settings}
    for number, scene in enumerate(scenes):
        with Tabletop(scene) as table:
            owners = [renderer.segmentation(scene.objects, table.snapshot, camera) for camera in sensor.CAMERAS]
            for name, (count, noise) in settings.items():
                views = sensor.capture(scene, table.snapshot, count, noise, number)
                _score(table, views, owners, *results[name])
    return results


def _score(table, views, owners, counts, lists):
    started = time.process_time()
    found = analyse(views)
    lists["seconds"].append(time.process_time() - started)
    to_world, cells = (
        np.linalg.inv(found.surface.from_world),
        {each.index: each.cell for each in table.listed_objects()},
    )
    centres = transformed(np.reshape([solid.center for solid in found.solids], (-1, 3)), to_world)
    distances = np.linalg.norm(centres[:, None] - table.snapshot.poses[:, :3], axis=2)
    pairs = [pair for pair in zip(*linear_sum_assignment(distances), strict=True) if distances[pair] < FOUND_WITHIN]
    counts.update(objects=len(cells), reported=len(centres), found=len(pairs))
    tracks, drawn = start_tracks(found), [id_pixels(view, found.solids) for view in found.views]
    for number, index in pairs:
        item, solid = table.scene.objects[index], found.solids[number]
        lists["centre_cm"].append(100 * distances[number, index])
        counts.update(same_cell=tracks[number].cell == cells[index])
        counts.update(right_type=solid.type == ("cylinder" if item.shape == "cylinder" else "box"))
        if item.shape == "sponge" or (item.geometry.kind == "area" and is_long(item.geometry)):
            yaw = solid.yaw + np.degrees(np.arctan2(to_world[1, 0], to_world[0, 0]))
            lists["yaw_degrees"].append(abs((yaw - item.yaw + 90) % 180 - 90))
        for view, pixels, owner in zip(found.views, drawn, owners, strict=False):
            ((column, row),), _, (is_framed,) = view.project(solid.center)
            # Where the centre is over bare table, as in the bay of a moon, nothing hides it.
            is_visible = bool(is_framed) and owner[row, column] in (index, -1)
            agrees = is_visible == (number + 1 in pixels)
            counts.update(decisions=1, agreed=agrees, hidden=not is_visible, left_out=agrees and not is_visible)


def main(count=200, split="test"):
    scenes = [Suite(split=split).episode(index).scene for index in range(int(count))]
    for name, (counts, lists) in measure(scenes, SETTINGS).items():
        medians = {key: round(float(np.median(values)), 2) for key, values in lists.items()}
        print(f"{name}: {dict(counts)}\n  medians: {medians}")
    with Tabletop(scenes[0]) as table:
        views = sensor.capture(table.scene, table.snapshot, 4, 0, 0)
    for chosen in views[:1], views:
        tracemalloc.start()
        analyse(chosen)
        print(f"{len(chosen)} views: {tracemalloc.get_traced_memory()[1] / 2**20:.0f} MB at the peak")
        tracemalloc.stop()


if __name__ == "__main__":
    main(*sys.argv[1:])
