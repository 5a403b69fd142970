import hashlib
import json
import re
from collections import Counter

import pytest
from tables import ROOT, read_json

from tablehand.envs.expert import planner
from tablehand.envs.scene_file import load_scene, scene_from_dict
from tablehand.envs.sim.action import Action
from tablehand.envs.suites.suite import SPLITS, Suite
from tablehand.envs.tabletop import Tabletop

REFERENCE = ROOT.parent / "shared" / "reference-scenes"


@pytest.fixture(scope="module")
def episodes():
    return [Suite(split="dev").episode(index) for index in range(800)]


def named_objects(spec):
    """The objects that the instruction's relations name, in its order, each with its twin."""
    (goal,), objects = spec.scene.goals, spec.scene.objects
    order = {"pick": (goal.move, goal.to), "stack": (goal.to, goal.move), "sort": (goal.move,), "wipe": (goal.to,)}
    for relation, index in zip(spec.relations, order[spec.scene.task], strict=True):
        (twin,) = (i for i, other in enumerate(objects) if other.shape == objects[index].shape and i != index)
        yield relation, index, twin


def wins(scene, actions):
    with Tabletop(scene) as table:
        return any(table.execute(action) and table.is_won() for action in actions)


def test_the_default_suite_is_spread_evenly():
    specs = [Suite().episode(index) for index in range(48)]
    pairs = Counter((spec.scene.task, spec.relations[0]) for spec in specs)
    assert (len(pairs), set(pairs.values())) == (16, {3})


def test_the_published_episodes_do_not_change():
    scenes = json.dumps([Suite(viewpoint="camera").episode(index).scene.to_dict() for index in range(48)])
    assert hashlib.sha256(scenes.encode()).hexdigest()[:16] == "f77add9dc6ac0edb"


@pytest.mark.slow
def test_two_relations_are_drawn_independently(episodes):
    pairs = Counter(spec.relations for spec in episodes if len(spec.relations) == 2)
    assert len(pairs) == 16
    assert min(pairs.values()) > 12


def test_splits_and_seeds_share_no_layout():
    suites = [Suite(split=split, seed=seed) for split in SPLITS for seed in (0, 1)]
    layouts = [tuple(item.at for item in suite.episode(i).scene.objects) for suite in suites for i in range(60)]
    assert len(set(layouts)) == len(layouts)


@pytest.mark.slow
def test_each_relation_names_its_object_with_a_margin_once_the_scene_has_settled(episodes):
    signed_axes = {"left": (1, -1), "right": (1, 1), "front": (0, -1), "rear": (0, 1)}
    for spec in episodes[:96]:
        assert tuple(re.findall("left|right|front|rear", spec.scene.instruction)) == spec.relations
        with Tabletop(spec.scene) as table:
            listed = table.listed_objects()
        assert [entry.cell[:2] for entry in listed] == sorted((i.at for i in spec.scene.objects), key=lambda c: c[1])
        for entry in listed:
            assert entry.cell[2] == (15 if "area" in entry.label else 37 if "sorter" in entry.label else 17)
        cells = {entry.index: entry.cell for entry in listed}
        for relation, index, twin in named_objects(spec):
            axis, sign = signed_axes[relation]
            lead = sign * (cells[index][axis] - cells[twin][axis])
            assert lead >= max(8, 1.5 * abs(cells[index][1 - axis] - cells[twin][1 - axis]))


def test_nothing_else_tells_the_target_from_its_twin(episodes):
    hints = Counter()
    for spec in episodes:
        for relation, index, twin in named_objects(spec):
            target, other = spec.scene.objects[index], spec.scene.objects[twin]
            assert target.scale == other.scale
            hints.update(total=1, color=target.color < other.color, yaw=target.yaw < other.yaw)
            if relation in ("front", "rear"):
                hints.update(depthwise=1, order=index < twin)
    for hint, total in ("color", "total"), ("yaw", "total"), ("order", "depthwise"):
        assert hints[hint] / hints[total] == pytest.approx(0.5, abs=0.06)


def test_every_scene_is_a_valid_scene_file_in_the_stated_bounds(episodes):
    for spec in episodes[:200]:
        assert scene_from_dict(json.loads(json.dumps(spec.scene.to_dict()))) == spec.scene
        for item in spec.scene.objects:
            assert 27 <= item.at[0] <= 78 and 12 <= item.at[1] <= 86
            assert item.shape != "sponge" or abs(item.yaw) <= 15


@pytest.mark.slow
def test_the_expert_wins(episodes):
    for spec in episodes[:24]:
        with Tabletop(spec.scene) as table:
            steps = planner.plan(table, planner.next_goal(table))
        assert wins(spec.scene, [step.action for step in steps]), spec.id


@pytest.mark.slow
@pytest.mark.skipif(not REFERENCE.is_dir(), reason="the reference scenes are not distributed with the project")
def test_plans_from_the_original_simulator_win_here():
    paths = sorted(REFERENCE.glob("*.scene.json"))
    assert len(paths) == 10
    for path in paths:
        plan = read_json(path.with_name(path.name.replace(".scene.", ".plan.")))
        assert wins(load_scene(path), [Action(*action) for action in plan]), path.name
