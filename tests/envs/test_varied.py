import re

import pytest

from tablehand.cli.overrides import compose_variants
from tablehand.envs.scene.colors import COLORS, are_alike, nearest_name
from tablehand.envs.suites.suite import Suite


@pytest.fixture(scope="module")
def scenes():
    return [Suite("varied", "test", viewpoint="camera").episode(index).scene for index in range(120)]


def meant(scene, named):
    """The objects that a person might take the reference for."""
    found = [n for n, each in enumerate(scene.objects) if named.noun in (each.shape, each.geometry.noun)]
    found = scene.indexes_of("piece") if named.noun == "object" else found
    found = [n for n in found if not named.color or are_alike(named.color, scene.objects[n].color)]
    if named.lying:
        return [n for n in found if (abs(scene.objects[n].yaw % 180 - 90) < 30) == (named.lying == "horizontal")]
    if not named.relation:
        return found
    axis, sign = {"left": (1, -1), "right": (1, 1), "front": (0, 1), "rear": (0, -1)}[named.relation]
    assert len(found) > 1
    return [
        n for n in found if sign * scene.objects[n].at[axis] >= max(sign * scene.objects[m].at[axis] for m in found) - 1
    ]


def test_each_reference_fits_its_object_alone_and_is_in_the_instruction(scenes):
    for scene in scenes:
        (goal,) = scene.goals
        assert [meant(scene, each) for each in goal.references] == [[goal.move], [goal.to]], scene
        for each in goal.references:
            assert not each.relation or re.search(rf"\b{each.relation} ", scene.instruction), scene


def test_it_is_as_varied_as_the_docs_say(scenes):
    objects = [each for scene in scenes for each in scene.objects]
    assert max(len(scene.objects) for scene in scenes) == 7
    assert {each.color for each in objects} == COLORS.keys()
    assert {each.original for each in objects} == {True, False}
    assert {0.7, 1.0, 1.5} <= {each.scale for each in objects}
    shades = [each for each in objects if each.rgb]
    assert len(shades) > 50 and all(nearest_name(each.rgb) == each.color for each in shades)


def test_it_is_no_part_of_all_suites():
    suites = [each.config.suite for each in compose_variants("eval", ["suite=all", "model=expert"])]
    assert suites == ["base", "common_sense", "complex", "spatial", "visual", "precise"]
