"""Choosing the objects, views and sets of images that are fit to ask about: sections B.2 and B.3 of SenseNova-SI."""

import math
from collections.abc import Iterator, Sequence, Set
from itertools import combinations, pairwise

import numpy as np

from tablehand.envs.scene.layout import Rng
from tablehand.recipe.annotation import AnnotatedScene, AnnotatedView
from tablehand.recipe.data.config import SelectionConfig
from tablehand.recipe.data.filter_counts import FilterCounts
from tablehand.recipe.questions.base import Form, ImageSet
from tablehand.recipe.questions.geometry import turn

WEAK_LABELS = frozenset(
    {"floor", "ceiling", "wall", "ground", "background", "room"}
    | {"", "unknown", "unlabeled", "unlabelled", "undefined", "other", "misc", "object", "objects", "clutter"}
)
MAX_FRAMES = 64
_MAX_ROLL = 20.0
# Algorithm 1's bounds on the share of a frame's points that earlier frames have covered.
_MIN_OVERLAP, _MAX_OVERLAP = 0.03, 0.20
# Views this far apart are no easy match, however much they share.
_DIFFERENT_DIRECTION = 45.0
# Views that agree less than this on a direction, as in a walk round a room, have no typical one.
_AGREEMENT = 0.5
_MOST_MARKS = 3


def select_frames(points: Sequence[Set[int]], min_frames: int) -> list[int]:
    """Algorithm 1: the frames that add the most of the scene while staying tied to what has been seen."""
    chosen, covered = [0], set(points[0])
    for frame, seen in enumerate(points[1:], start=1):
        if seen and _MIN_OVERLAP <= len(covered.intersection(seen)) / len(seen) <= _MAX_OVERLAP:
            chosen.append(frame)
            covered.update(seen)
    # Each added frame goes to the gap whose frames would otherwise lie furthest apart. The last runs to the end.
    gaps = dict.fromkeys(pairwise([*chosen, len(points)]), 1)
    for _ in range(min(min_frames, len(points)) - len(chosen)):
        gaps[max(gaps, key=lambda gap: (gap[1] - gap[0]) / gaps[gap])] += 1
    return [start + (end - start) * n // parts for (start, end), parts in gaps.items() for n in range(parts)]


class Selection:
    """What is left of one scene after the filters on objects and views."""

    def __init__(self, scene: AnnotatedScene, config: SelectionConfig, filters: FilterCounts) -> None:
        self._scene, self._config, self._filters = scene, config, filters
        self._named = {
            index
            for index, item in enumerate(scene.objects)
            if filters.passes("weak or unclear label", item.label not in WEAK_LABELS)
        }
        typical = _typical_heading(scene.views)
        self._clear = {
            index: self._clear_objects(view)
            for index, view in enumerate(scene.views)
            if filters.passes("extreme camera pose", self._is_well_posed(view, typical))
        }
        frames = {frame for video in scene.videos for frame in video}
        self._stills = [index for index in self._clear if index not in frames]

    def views(self, rng: Rng) -> list[ImageSet]:
        return [self._set("view", (index,)) for index in rng.shuffled(self._clear) if self._clear[index]]

    def pairs(self, rng: Rng, most: int) -> Iterator[ImageSet]:
        """Connected pairs of views. A video's frames differ too little, and are used only if there are no stills."""
        views = rng.shuffled(self._stills if len(self._stills) > 1 else self._clear)[: math.isqrt(2 * most) + 1]
        for pair in rng.shuffled(combinations(views, 2)):
            if self._is_connected(pair) and self._filters.passes("too easy", not self._is_easy(*pair)):
                yield self._set("pair", pair)

    def marked(self, pair: ImageSet, rng: Rng) -> ImageSet | None:
        """The pair with boxes on objects that both views show. Look-alikes come first: they are the hard case."""
        shared = rng.shuffled(sorted(pair.clear[0] & pair.clear[1]))
        shared = [index for index in shared if not self._scene.objects[index].is_landmark]
        names = [self._scene.objects[index].name for index in shared]
        chosen = sorted(shared, key=lambda index: -names.count(self._scene.objects[index].name))[:_MOST_MARKS]
        marks = tuple(rng.shuffled(chosen)), tuple(rng.shuffled(chosen))
        return self._set("marked", pair.views, marks) if len(chosen) > 1 else None

    def videos(self) -> Iterator[ImageSet]:
        for video in self._scene.videos:
            frames = [frame for frame in video if frame in self._clear]
            if len(frames) > 1:
                chosen = select_frames(self._points(frames), self._config.min_frames)[:MAX_FRAMES]
                self._filters.add("overlap control (Algorithm 1)", len(frames), len(frames) - len(chosen))
                if self._is_connected(views := tuple(frames[n] for n in chosen)):
                    yield self._set("video", views)

    def _set(self, form: Form, views: tuple[int, ...], marks: tuple[tuple[int, ...], ...] = ()) -> ImageSet:
        clear = tuple(self._clear[view] for view in views)
        return ImageSet(self._scene, form, views, clear, self._config.margin, marks)

    def _is_well_posed(self, view: AnnotatedView, typical_heading: float | None) -> bool:
        yaw = 0 if typical_heading is None else abs(turn(typical_heading, view.heading))
        return abs(view.pitch) <= self._config.max_pitch and abs(view.roll) <= _MAX_ROLL and yaw <= self._config.max_yaw

    def _clear_objects(self, view: AnnotatedView) -> frozenset[int]:
        return frozenset(
            index
            for index, (box, full_box) in view.visible.items()
            if index in self._named
            and self._filters.passes("too small", box.area >= self._config.min_size * math.prod(view.size))
            and self._filters.passes("too much hidden", box.area >= self._config.min_visibility * full_box.area)
        )

    def _points(self, views: Sequence[int]) -> list[frozenset[int]]:
        """What each view shows: surface points where all have them, and otherwise objects."""
        points = [seen for view in views if (seen := self._scene.views[view].points) is not None]
        return points if len(points) == len(views) else [self._clear[view] for view in views]

    def _association(self, first: int, second: int) -> float:
        one, other = self._points((first, second))
        return len(one & other) / max(len(one | other), 1)

    def _is_connected(self, views: Sequence[int]) -> bool:
        """Whether a chain of views that share enough leads from the first view to every other."""
        reached, rest = [views[0]], list(views[1:])
        # The loop also visits the views that it adds.
        for view in reached:
            linked = [other for other in rest if self._association(view, other) >= self._config.min_association]
            reached += linked
            rest = [other for other in rest if other not in linked]
        return self._filters.passes("not connected", not rest)

    def _is_easy(self, first: int, second: int) -> bool:
        apart = abs(turn(self._scene.views[first].heading, self._scene.views[second].heading))
        return self._association(first, second) > self._config.max_association and apart < _DIFFERENT_DIRECTION


def _typical_heading(views: Sequence[AnnotatedView]) -> float | None:
    mean = sum(np.exp(1j * math.radians(view.heading)) for view in views) / max(len(views), 1)
    return float(np.angle(mean, deg=True)) if abs(mean) > _AGREEMENT else None
