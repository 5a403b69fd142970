from itertools import combinations

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from tables import CLOSE, OPEN, carry, go, table, thing

from tablehand.envs.scene.camera import FRONT
from tablehand.perception.marks import RED, Box, box_round, place_numbers
from tablehand.perception.observation import observe

FRAME, NOWHERE = Box(0, 0, 500, 500), Box(0, 0, 0, 0)
_corner = st.integers(0, 470) | st.sampled_from([0, 200, 470])
_box = st.builds(
    lambda x, y, size: Box(x, y, min(x + size, 500), min(y + size, 500)), _corner, _corner, st.integers(9, 150)
)


@given(st.lists(_box | st.none(), max_size=32))
def test_numbers_never_overlap_or_leave_the_image(boxes):
    tags = place_numbers(boxes, FRAME, NOWHERE)
    assert list(tags) == [number for number, box in enumerate(boxes, start=1) if box]
    assert all(tag.overlap(FRAME) == tag.overlap(tag) for tag in tags.values())
    assert not any(first.overlap(second) for first, second in combinations(tags.values(), 2))


def test_a_number_goes_beside_its_own_box_and_off_its_neighbours():
    boxes = [Box(100, 100, 130, 130), Box(90, 60, 160, 98)]
    assert place_numbers(boxes, FRAME, NOWHERE)[1] == Box(100, 130, 115, 147)


def test_each_box_holds_the_object_of_its_number_even_after_they_change_places():
    with table(thing("cube", 50, 50, color="lime"), thing("star", 40, 20, color="blue"), goals=()) as tabletop:
        carry(tabletop, (40, 20, 17), (60, 80, 18))
        go(tabletop, 30, 50, 50, OPEN)
        observation = observe(tabletop)
    assert [(entry.label, entry.start[1], entry.cell[1]) for entry in observation.objects] == [
        ("star", 20, 80),
        ("cube", 50, 50),
    ]
    pixels = np.asarray(observation.image)
    for entry, channel in zip(observation.objects, (2, 1), strict=True):
        left, top, right, bottom = box_round(FRONT, entry.hull)
        assert (pixels[bottom - 1, left:right] == RED).all()
        assert pixels[(top + bottom) // 2, (left + right) // 2].argmax() == channel


def test_an_object_outside_the_image_keeps_its_entry_and_has_no_box():
    with table(thing("cube", 95, 10), thing("cube", 50, 50), goals=()) as tabletop:
        go(tabletop, 50, 50, 17, CLOSE)
        assert [box_round(FRONT, entry.hull) is None for entry in observe(tabletop).objects] == [True, False]
