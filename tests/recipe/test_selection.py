import math
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from data_sets import level_view, room, write_scenes
from hypothesis import given
from hypothesis import strategies as st

from tablehand.envs.scene.layout import Rng
from tablehand.recipe.data.own_scenes import OwnScenes
from tablehand.recipe.data.picking import Picker
from tablehand.recipe.data.rules import Rules
from tablehand.recipe.data.selection import Selection, select_frames
from tablehand.recipe.data.tally import Tally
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


@given(st.lists(st.frozensets(st.integers(0, 40)), min_size=1, max_size=30), st.integers(2, 16))
def test_algorithm_1_gives_enough_frames_in_order(points, least):
    chosen = select_frames(points, least)
    assert chosen[0] == 0
    assert all(first < second < len(points) for first, second in pairwise(chosen))
    assert len(chosen) == max(len(select_frames(points, 1)), min(least, len(points)))


def loaded(scene):
    write_scenes(scene)
    return next(OwnScenes(Path("scenes.jsonl"), "train").scenes(None))


def removed(tally):
    return {name: row["removed"] for name, row in tally.to_dict().items() if row["removed"]}


def test_weak_small_and_hidden_objects_are_removed():
    scene, tally = room(), Tally()
    chair, lamp, *_ = scene["views"][0]["visible"]
    left, top, *_ = chair["box"]
    chair["box"] = chair["full_box"] = [left + 20, top + 20, left + 40, top + 40]
    lamp["box"] = [*lamp["box"][:2], lamp["box"][0] + 30, lamp["box"][3]]
    (view,) = Selection(loaded(scene), Rules(), tally).views(Rng(""))
    assert view.subjects == [2]
    assert removed(tally) == {"weak or unclear label": 1, "too small": 1, "too much hidden": 1}


@pytest.mark.parametrize(
    ("axis", "degrees", "is_kept"), [(0, 60, 1), (0, 70, 0), (0, -70, 0), (2, 30, 0), (1, 100, 1), (1, 170, 0)]
)
def test_extreme_poses_are_removed(axis, degrees, is_kept):
    """About the camera's own X is pitch, about Y yaw and about Z roll."""
    scene, tally, turn = room(), Tally(), np.eye(4)
    first, second = (n for n in range(3) if n != axis)
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    turn[np.ix_([first, second], [first, second])] = [[cos, -sin], [sin, cos]]
    view = scene["views"][0]
    scene["views"] = [view] * 6 + [{**view, "pose": (view["pose"] @ turn).tolist(), "visible": []}]
    Selection(loaded(scene), Rules(), tally)
    assert removed(tally).get("extreme camera pose", 0) == 1 - is_kept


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
    scene, tally = room(), Tally()
    scene["views"][0]["points"] = list(range(100))
    scene["views"].append(level_view((0.2, 0, 1), heading, scene["objects"], points=list(points)))
    pairs = list(Selection(loaded(scene), Rules(), tally).pairs(Rng(""), 10))
    assert (len(pairs), removed(tally).keys() - {"weak or unclear label"}) == ((0, {cause}) if cause else (1, set()))


def test_a_name_is_not_used_if_even_a_corner_of_its_twin_shows():
    scene, tally = room(), Tally()
    scene["objects"].append({"label": "Lamp", "color": "red", "center": [0, 2, 0.5], "size": [0.3, 0.3, 1]})
    scene["views"][0]["visible"].append({"object": 4, "box": [318, 338, 322, 342]})
    questions = Picker(Rules(per_scene=1000, per_set=1000), {}, 0, tally).pick(loaded(scene))
    assert len(questions) > 8
    assert [each.text for each in questions if "lamp" in each.text + "".join(each.options)] == []
    assert removed(tally)["reference not unique"] > 0


def test_caps_and_weights_hold():
    def pick(weights, **caps):
        return Picker(Rules(**caps), weights, 0, Tally()).pick(loaded(room()))

    assert len(pick({}, per_scene=1000, per_set=5)) == 5
    only_metric = dict.fromkeys(("SR", "PT", "MR", "CR", "camera_distance"), 0)
    assert {each.kind.name for each in pick(only_metric)} == {"object_size", "object_distance"}


@pytest.mark.parametrize("bearing", [0, 11.9, -11.9, 78.1, 179, -170, 360])
def test_a_direction_near_an_edge_is_refused(bearing):
    with pytest.raises(Ambiguous):
        sector(bearing, "abcd", 12)
    assert [sector(clear, "abcd", 12) for clear in (12, 78, 135, -135, -12)] == list("aabcd")
