import math
from itertools import accumulate, pairwise

import numpy as np
import pytest
from data_sets import level_view, room, write_scenes
from hypothesis import example, given
from hypothesis import strategies as st

from tablehand.envs.scene.layout import Rng
from tablehand.recipe.data.config import DataConfig, SelectionConfig
from tablehand.recipe.data.filter_counts import FilterCounts
from tablehand.recipe.data.own_scenes import OwnScenes
from tablehand.recipe.data.sampler import QuestionSampler
from tablehand.recipe.data.selection import Selection, select_frames
from tablehand.recipe.questions.base import Ambiguous
from tablehand.recipe.questions.geometry import sector

FRAMES = [
    set(range(100)),
    set(range(50, 150)),  # Half is covered: too much.
    set(range(80, 180)),  # 20 of 100, the upper bound: taken.
    set(range(159, 259)),  # 21 of 100: too much.
    set(range(178, 278)),  # 2 of 100: too little.
    set(),
    set(range(177, 277)),  # 3 of 100, the lower bound: taken.
    set(range(200, 300)),
    set(range(500, 600)),
    {*range(10), *range(600, 690)},  # 10 of 100, shared with the first frame and not the last: taken.
    set(range(650, 750)),
    set(range(660, 760)),
]


def test_algorithm_1_on_a_case_worked_by_hand():
    assert select_frames(FRAMES, 2) == [0, 2, 6, 9]
    # The gaps are 2, 4, 3 and 3 frames wide: the widest is halved first, and then the next two.
    assert select_frames(FRAMES, 5) == [0, 2, 4, 6, 9]
    assert select_frames(FRAMES, 7) == [0, 2, 4, 6, 7, 9, 10]
    assert select_frames(FRAMES, 16) == list(range(12))


# A camera that slides along: arbitrary sets of points would hardly ever overlap as little as the algorithm asks.
@given(st.lists(st.integers(0, 60), max_size=30), st.integers(2, 16))
@example([45, 45, 45], 2)
def test_algorithm_1_keeps_the_frames_that_add_most_and_fills_up_in_order(moves, least):
    starts = list(accumulate(moves, initial=0))
    needed = [0]
    for frame, start in enumerate(starts):
        # Of a frame's 50 points, 2 to 10 are 3% to 20%.
        if 2 <= starts[needed[-1]] + 50 - start <= 10:
            needed.append(frame)
    chosen = select_frames([set(range(start, start + 50)) for start in starts], least)
    assert set(needed) <= set(chosen)
    assert all(first < second < len(starts) for first, second in pairwise(chosen))
    assert len(chosen) == max(len(needed), min(least, len(starts)))


def loaded(scene):
    write_scenes(scene)
    return next(OwnScenes("scenes.jsonl", "train").scenes(None))


def removed(filters):
    return {name: row.removed for name, row in filters.rows().items() if row.removed}


def test_weak_small_and_hidden_objects_are_removed():
    scene, filters = room(), FilterCounts()
    chair, lamp, *_ = scene["views"][0]["visible"]
    left, top, *_ = chair["box"]
    chair["box"] = chair["full_box"] = [left + 20, top + 20, left + 40, top + 40]
    lamp["box"] = [*lamp["box"][:2], lamp["box"][0] + 30, lamp["box"][3]]
    (view,) = Selection(loaded(scene), SelectionConfig(), filters).views(Rng(""))
    assert view.subjects == [2]
    assert removed(filters) == {"weak or unclear label": 1, "too small": 1, "too much hidden": 1}


@pytest.mark.parametrize(
    ("axis", "degrees", "is_kept"), [(0, 60, 1), (0, 70, 0), (0, -70, 0), (2, 30, 0), (1, 100, 1), (1, 170, 0)]
)
def test_extreme_poses_are_removed(axis, degrees, is_kept):
    """About the camera's own X is pitch, about Y yaw and about Z roll."""
    scene, filters, turn = room(), FilterCounts(), np.eye(4)
    first, second = (n for n in range(3) if n != axis)
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    turn[np.ix_([first, second], [first, second])] = [[cos, -sin], [sin, cos]]
    view = scene["views"][0]
    scene["views"] = [view] * 6 + [{**view, "pose": (view["pose"] @ turn).tolist(), "visible": []}]
    Selection(loaded(scene), SelectionConfig(), filters)
    assert removed(filters).get("extreme camera pose", 0) == 1 - is_kept


@pytest.mark.parametrize(
    ("points", "heading", "cause"),
    [
        (range(50, 150), 90, None),
        (range(99, 199), 90, "not connected"),
        (range(5, 105), 90, "too easy"),
        (range(100), 150, None),
    ],
)
def test_a_pair_must_be_connected_and_not_easy(points, heading, cause):
    scene, filters = room(), FilterCounts()
    scene["views"][0]["points"] = list(range(100))
    scene["views"].append(level_view((0.2, 0, 1), heading, scene["objects"], points=list(points)))
    pairs = list(Selection(loaded(scene), SelectionConfig(), filters).pairs(Rng(""), 10))
    assert (len(pairs), removed(filters).keys() - {"weak or unclear label"}) == ((0, {cause}) if cause else (1, set()))


def test_a_name_is_not_used_if_even_a_corner_of_its_twin_shows():
    scene, filters = room(), FilterCounts()
    scene["objects"].append({"label": "Lamp", "color": "red", "center": [0, 2, 0.5], "size": [0.3, 0.3, 1]})
    scene["views"][0]["visible"].append({"object": 4, "box": [318, 338, 322, 342]})
    questions = QuestionSampler(DataConfig(selection={"per_scene": 1000, "per_set": 1000}), filters).sample(
        loaded(scene)
    )
    assert len(questions) > 8
    assert [each.text for each in questions if "lamp" in each.text + "".join(each.options)] == []
    assert removed(filters)["reference not unique"] > 0


def test_caps_and_weights_hold():
    def pick(weights, **caps):
        return QuestionSampler(DataConfig(selection=caps, weights=weights), FilterCounts()).sample(loaded(room()))

    assert len(pick({}, per_scene=1000, per_set=5)) == 5
    only_metric = dict.fromkeys(("SR", "PT", "MR", "CR", "camera_distance"), 0)
    assert {each.kind.name for each in pick(only_metric)} == {"object_size", "object_distance"}


@pytest.mark.parametrize("bearing", [0, 11.9, -11.9, 78.1, 179, -170, 360])
def test_a_direction_near_an_edge_is_refused(bearing):
    with pytest.raises(Ambiguous):
        sector(bearing, "abcd", 12)
    assert [sector(clear, "abcd", 12) for clear in (12, 78, 135, -135, -12)] == list("aabcd")
