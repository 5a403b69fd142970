"""The objects that the depth cameras found at an episode's start, and where each is now. No simulator state is read."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import scipy
import shapely
from numpy.typing import NDArray
from scipy import ndimage
from scipy.spatial import KDTree

from tablehand.envs.scene.grid import TABLE_Z, Cell, Floats, at_heights, to_cell
from tablehand.perception.gr3d import clusters
from tablehand.perception.gr3d.analysis import Description, extent
from tablehand.perception.gr3d.clusters import Cluster
from tablehand.perception.gr3d.view import outline_of, transformed

# An object at least this high is a tall box, and is listed by its top.
_TALL = 0.12
# An object has moved if a camera sees this far beyond this share of its points.
_SEEN_THROUGH, _VACATED = 0.007, 0.06
_SAME_POINT, _SAME_COLOUR = 0.004, 40.0
_COLOURS_PER_METRE, _SAMPLE = 5.0, 400


@dataclass(frozen=True)
class Track:
    """An object as last seen, in the world's axes. `height` and `palette` are from the start, when nothing hid it."""

    points: Floats
    top: float
    height: float
    palette: Floats
    start: Cell = (0, 0, 0)
    is_seen: bool = True

    @property
    def cell(self) -> Cell:
        # Unlike a box's centre, the enclosing circle's is the middle of a triangle or a star.
        x, y = shapely.get_coordinates(shapely.minimum_bounding_circle(outline_of(self.points)).centroid)[0]
        return to_cell([x, y, self.top if self.height >= _TALL else self.top - self.height / 2])

    @property
    def hull(self) -> Floats:
        return at_heights(shapely.get_coordinates(outline_of(self.points)), self.top - self.height, self.top)


def start_tracks(scene: Description) -> list[Track]:
    tracks = []
    for cluster in scene.clusters:
        bottom, top = extent(cluster, scene.surface)
        track = _placed(Track(cluster.points, top, top - bottom, _sample(cluster.colours)), cluster, scene)
        tracks.append(replace(track, start=track.cell))
    return tracks


def follow(tracks: Sequence[Track], scene: Description) -> list[Track]:
    """The tracks in a later scene. Those that have left their place are matched to the new points by colour.

    An object that is not found, as in the sorter, keeps the place where it was last seen.
    """
    # The nearest of each pixel's neighbours, since a point on an edge may fall on either side of it.
    depths = [ndimage.minimum_filter(np.nan_to_num(view.depth, nan=0), size=3) for view in scene.views]
    has_left = [not track.is_seen or _is_vacated(track, scene, depths) for track in tracks]
    still = [track.points for track, is_gone in zip(tracks, has_left, strict=True) if not is_gone]
    found = _unexplained(scene, transformed(np.vstack([np.empty((0, 3)), *still]), scene.surface.from_world))
    followed = [replace(track, is_seen=not is_gone) for track, is_gone in zip(tracks, has_left, strict=True)]
    sought = [n for n, is_gone in enumerate(has_left) if is_gone]
    costs = np.array([[_match_cost(tracks[n], candidate, scene) for candidate in found] for n in sought])
    for row, column in zip(*scipy.optimize.linear_sum_assignment(costs.reshape(len(sought), len(found))), strict=True):
        if costs[row, column] < _SAME_COLOUR:
            followed[sought[row]] = _placed(tracks[sought[row]], found[column], scene)
    return followed


def _placed(track: Track, cluster: Cluster, scene: Description) -> Track:
    to_world = np.linalg.inv(scene.surface.from_world)
    top = transformed(np.append(cluster.points[:, :2].mean(axis=0), extent(cluster, scene.surface)[1]), to_world)[2]
    # What has fallen over is lower than it was high.
    height = min(track.height, max(top - TABLE_Z, 0.0))
    return replace(track, points=transformed(cluster.points, to_world), top=top, height=height, is_seen=True)


def _is_vacated(track: Track, scene: Description, depths: Sequence[NDArray[np.float32]]) -> bool:
    points = transformed(_sample(track.points), scene.surface.from_world)
    is_gone = np.zeros(len(points), bool)
    for view, depth in zip(scene.views, depths, strict=True):
        pixels, expected, is_framed = view.project(points)
        columns, rows = pixels[is_framed].T
        is_gone[is_framed] |= depth[rows, columns] > expected[is_framed] + _SEEN_THROUGH
    return bool(is_gone.mean() > _VACATED)


def _unexplained(scene: Description, known: Floats) -> list[Cluster]:
    """The raised points that belong to nothing that stayed. This parts a piece from what it now stands on."""
    tree, parts = KDTree(known), []
    for cluster in scene.clusters:
        is_new = np.isinf(tree.query(cluster.points, distance_upper_bound=_SAME_POINT)[0])
        if not clusters.is_flat(cluster, scene.surface):
            parts += clusters.split(Cluster(cluster.points[is_new], cluster.colours[is_new]), scene.resolution)
    return parts


def _match_cost(track: Track, cluster: Cluster, scene: Description) -> float:
    """The cost of a match, by colour. Of two alike the larger wins, and then the nearer."""
    colour = np.median(KDTree(track.palette).query(_sample(cluster.colours))[0])
    last_seen = transformed(track.points.mean(axis=0), scene.surface.from_world)
    moved = np.linalg.norm(last_seen - cluster.points.mean(axis=0))
    missing = max(0.0, 1 - len(cluster.points) / len(track.points))
    return float(colour + _COLOURS_PER_METRE * (moved + 3 * missing))


def _sample(rows: Floats | NDArray[np.uint8]) -> Floats:
    return rows[:: max(1, len(rows) // _SAMPLE)].astype(float)
