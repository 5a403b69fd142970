import json
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest
from blind import chance, rates
from tables import CLOSE, OPEN, carry, go, read_json, scene, thing

from tablehand.agent.models.training_record import TUNED, folder_of
from tablehand.envs.scene.colors import COLORS, are_alike
from tablehand.envs.scene.relations import choose
from tablehand.envs.suites.suite import Suite
from tablehand.envs.tabletop import Tabletop
from tablehand.envs.tasks.rules import WrongPlacement
from tablehand.eval.record_reader import motion_of, read_record
from tablehand.eval.video.remarks import directions_remark, evidence_for

RIGHT, WRONG = (40, 20, 17), (60, 20, 17)
CUBES = thing("cube", 40, 20), thing("cube", 60, 20, color="blue")
PICK = scene(*CUBES, thing("container", 50, 50), thing("container", 50, 75), goals=[(0, 2)])
STACK = scene(*CUBES, thing("cylinder", 50, 50), thing("cylinder", 50, 75), goals=[(0, 2)])
SORT = scene(*CUBES, thing("sorter", 50, 60), goals=[(0, 2)])
PLAY = "n_shots=0", "video=none", "workers=1", "split=dev"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("setting", "source", "target", "placed"),
    [
        (PICK, WRONG, (50, 50, 22), (1, 2)),
        (PICK, RIGHT, (50, 75, 22), (0, 3)),
        (STACK, WRONG, (50, 50, 22), (1, 2)),
        (STACK, RIGHT, (50, 75, 22), (0, 3)),
        (STACK, RIGHT, (60, 20, 22), (0, 1)),
        (SORT, WRONG, (50, 60, 41), (1, 2)),
        (SORT, WRONG, (58, 68, 41), (1, 2)),
    ],
)
def test_a_wrong_placement_loses_only_under_the_strict_rules(setting, source, target, placed):
    for rules in "strict", "original":
        with Tabletop(setting, rules=rules) as table:
            carry(table, source, target, CLOSE)
            assert table.wrong_placement is None
            go(table, *target, OPEN)
            assert (table.wrong_placement, table.is_over()) == (WrongPlacement(4, *placed), rules == "strict")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("setting", "source", "target"),
    [
        (PICK, (40, 28, 17), (50, 75, 22)),
        (PICK, WRONG, (70, 35, 22)),
        (PICK, RIGHT, (60, 20, 22)),
        (STACK, RIGHT, (56, 50, 20)),
        (SORT, RIGHT, (58, 68, 41)),
    ],
    ids=["missed grasp", "wrong one dropped", "on a piece that is no destination", "beside", "on the right lid"],
)
def test_a_miss_can_be_made_good(setting, source, target):
    with Tabletop(setting, rules="strict") as table:
        carry(table, source, target)
        assert not table.is_over()
        at = next(entry.cell for entry in table.listed_objects() if entry.index == 0)
        go(table, *at[:2], max(at[2] + 6, 30), OPEN)
        go(table, *at, CLOSE)
        go(table, *at[:2], 46, CLOSE)
        go(table, *setting.objects[2].at, 41 if setting is SORT else 22, OPEN)
        assert table.is_won()


def test_half_of_a_wrong_area_loses_and_less_does_not():
    areas = thing("rectangle area", 60, 40, yaw=90), thing("rectangle area", 40, 70)
    with Tabletop(scene(thing("sponge", 60, 15), *areas, goals=[(0, 2)]), rules="strict") as table:
        go(table, 60, 15, 17, CLOSE)
        go(table, 60, 37, 17, CLOSE)
        assert 0.2 < table.state.swept_share(1) < 0.5 and not table.is_over()
        go(table, 60, 45, 17, CLOSE)
        assert table.is_lost() and table.wrong_placement == WrongPlacement(3, 0, 1)


def test_what_stood_so_from_the_start_is_no_placement():
    with Tabletop(scene(*STACK.objects, thing("star", 60, 20, 21), goals=[(0, 2)]), rules="strict") as table:
        carry(table, RIGHT, (50, 50, 22))
        assert table.is_won()


@pytest.mark.slow
def test_trying_every_choice_wins_only_under_the_original_rules_and_all_reports_agree(cli):
    assert cli("eval", "-m", "rules=original,strict", "model=exhaustive", "indexes=0+1+4", *PLAY, "out=r")[0] == 0
    lenient, strict = (read_json(f"r/rules={rules}/summary.json") for rules in ("original", "strict"))
    assert lenient["num_success"] == 3 > strict["num_success"] and "strict" not in strict
    assert lenient["strict"] == strict["first_plan"]
    assert "The runs differ in their rules: original in rules=original; strict" in cli("compare", "r", "out=c")[1]
    causes = read_json("c/comparison.json")["runs"][1]["causes"]
    assert causes["wrong_relation"] + causes["wrong_destination"] == strict["outcomes"]["wrong_placement"]
    for folder in Path("r/rules=strict/episodes").iterdir():
        record = read_record(folder)
        evidence = evidence_for(record, motion_of(record, folder))
        assert "lost at the first wrong placement" in record.turns[0].prompt
        assert evidence.startswith("Wrong: ") == (not record.task_success)
        assert record.task_success or record.wrong_placement.step == record.num_steps


def test_a_scene_file_has_the_original_rules_unless_told(cli):
    Path("s.json").write_text(json.dumps(PICK.to_dict()))
    for options, rules in ((), "original"), (("rules=strict",), "strict"):
        cli("run", "scene=s.json", "model=expert", *options, *PLAY, f"out={rules}")
        assert read_json(f"{rules}/summary.json")["rules"] == rules


def test_the_originals_front_is_the_smaller_x_and_its_left_is_ours():
    for index in range(2, 32, 4):
        spec, seen = Suite().episode(index), Suite(viewpoint="camera").episode(index)
        (word,), (goal,) = spec.relations, spec.scene.goals
        assert (spec.scene.objects, spec.scene.goals) == (seen.scene.objects, seen.scene.goals)
        named, twin = (spec.scene.objects[each].at for each in (goal.move, *spec.scene.twins(goal.move)))
        axis = word in ("left", "right")
        assert f"the {word} " in spec.scene.instruction and (named[axis] < twin[axis]) == (word in ("left", "front"))
        assert choose(seen.relations[0], named, twin) == 0
        remark = directions_remark(SimpleNamespace(viewpoint="original", instruction=spec.scene.instruction), "front")
        assert remark == ("" if axis else " (Front is nearer the robot.)")


@pytest.mark.slow
def test_a_checkpoint_is_asked_in_the_reading_that_it_was_taught(cli):
    record = shutil.copytree(folder_of(TUNED), Path("turned")) / "training.json"
    record.write_text(record.read_text().replace('"viewpoint": "original"', '"viewpoint": "camera"'))
    assert "front is smaller X" in cli("prompt", "out=a")[1]
    assert "front is larger X" in cli("prompt", "model.name=turned", "out=b")[1]
    assert "front is smaller X" in cli("prompt", "model.name=turned", "viewpoint=original", "out=c")[1]
    assert cli("data", "samples=2", "actions=1", "workers=1", "out=d")[0] == 0
    assert '"viewpoint": "original"' in Path("d/data.json").read_text()


def test_looks_use_every_colour_and_never_two_that_are_alike():
    scenes = [Suite(suite, "dev").episode(index).scene for suite in ("base", "visual") for index in range(48)]
    assert {item.color for each in scenes for item in each.objects} == set(COLORS) and len(COLORS) == 20
    for each in (each for each in scenes if each.task != "wipe"):
        colours = {item.color for item in each.objects}
        assert not any(are_alike(a, b) for a in colours for b in colours - {a})
        assert len({(item.shape, item.color) for item in each.objects}) == len(each.objects)
        assert len(each.objects) == 7 if each.task == "pick" else each.twins(each.goals[0].move)


@pytest.mark.slow
@pytest.mark.parametrize(("suite", "stated"), [("spatial", 0.375), ("base", 0.254), ("precise", 0.323)])
def test_no_rule_of_thumb_beats_the_stated_chance(suite, stated):
    scenes = [Suite(suite, "dev").episode(index).scene for index in range(96)]
    assert sum(chance(each, suite) for each in scenes) / 96 == pytest.approx(stated, abs=0.001)
    # Three standard errors, as it is the best of 22 rules.
    assert max(rates(scenes).values()) < stated + 0.14


@pytest.mark.slow
@pytest.mark.parametrize(("relation", "first"), [("nearest", 7), ("between", 11)])
def test_no_place_gives_away_the_target_of_precise(relation, first):
    specs = [Suite("precise", "dev").episode(first + 12 * turn) for turn in range(40)]
    assert {(each.scene.task, each.relations) for each in specs} == {("wipe", (relation,))}
    assert max(rates([each.scene for each in specs]).values()) < 0.75


@pytest.mark.slow
def test_one_task_is_played_with_its_own_limit_of_actions(cli):
    assert cli("eval", "task=stack", "episodes=2", "max_steps=3", "model=expert", *PLAY, "out=r")[0] == 0
    records = [read_json(path) for path in sorted(Path("r/episodes").glob("*/episode.json"))]
    assert [(each["id"], each["outcome"], each["num_steps"]) for each in records] == [
        (name, "out_of_steps", 3) for name in ("0001", "0005")
    ]
    assert "You have 3 actions in all" in records[0]["turns"][0]["prompt"]
    assert "unfinished" not in cli("compare", "r", "out=c")[1]
