import json
import re
from dataclasses import replace
from pathlib import Path
from unittest.mock import Mock

import pytest
from data_sets import read_lines
from PIL import Image
from tables import scene, thing
from taught import taught_reply

from tablehand.agent.reply import parse_reply
from tablehand.envs.expert import planner
from tablehand.envs.mishaps import execute_plan
from tablehand.envs.scene.data import Goal
from tablehand.envs.scene.layout import Rng
from tablehand.envs.scene.naming import fits
from tablehand.envs.scene.reference import Reference
from tablehand.envs.sim.action import Action
from tablehand.envs.suites.suite import Suite
from tablehand.envs.tabletop import Tabletop
from tablehand.errors import InputError
from tablehand.perception.observation import observe
from tablehand.prompts.looks import true_looks
from tablehand.recipe.data.auxiliary_tasks import AUXILIARY_TASKS
from tablehand.recipe.data.config import DataConfig
from tablehand.recipe.data.crowding import crowded
from tablehand.recipe.data.demonstrations import demonstrate
from tablehand.recipe.data.entries import EntryWriter

TRAIN = Suite(split="train")


def shown(lesson, count=6, **settings):
    settings = {"recoveries": 0, "replies": "brief", "prompt": {"ask_first": True}, **settings}
    config = DataConfig(lessons={lesson: 1}, **settings)
    return [each for number in range(count) for each in demonstrate(config, number)]


@pytest.mark.slow
@pytest.mark.parametrize("replies", ["full", "brief"])
def test_demonstrations_are_the_agents_own_prompts_and_win_when_played_again(cli, replies):
    settings = "samples=6", "actions=1", "recoveries=0.8", "prompt=sip", f"replies={replies}", "workers=1"
    assert cli("data", *settings, "out=data")[0] == 0
    entries = read_lines("data/data.jsonl")
    assert len(entries) == 6
    kinds = {entry["kind"] for entry in entries}
    assert "sip_plan" in kinds and len(kinds) >= 3
    for entry in entries:
        prompt, reply = (turn["value"] for turn in entry["conversations"])
        index, history = int(entry["scene"].rpartition("-")[2]), re.findall(r"^\d+\. (\[.*?\])", prompt, re.MULTILINE)
        assert bool(history) == (entry["kind"] != "sip_plan")
        assert (len(json.loads(reply)), parse_reply(reply).reading) == (4, "strict")
        with Tabletop(TRAIN.episode(index).scene) as played:
            for action in history:
                played.execute(Action(*json.loads(action)))
            assert not played.is_won()
            assert any(played.execute(action) and played.is_won() for action in parse_reply(reply).plan)
        if not history:
            assert (
                cli(
                    "prompt",
                    f"episode={index}",
                    "split=train",
                    "viewpoint=original",
                    "prompt=sip",
                    "n_shots=0",
                    "out=p",
                )[1]
                == prompt + "\n"
            )
            assert Image.open("p/turn-1.png").tobytes() == Image.open(Path("data", entry["image"][0])).tobytes()


STARS = thing("star", 38, 30, color="navy"), thing("sorter", 52, 70), thing("star", 61, 22, color="lime")


def test_a_brief_reply_worked_by_hand():
    with Tabletop(replace(scene(*STARS), task="sort")) as tabletop:
        assert json.loads(taught_reply(tabletop)) == {
            "visual_state_description": "1 lime star 61,22; 2 navy star 38,30; 3 red shape sorter 52,70",
            "reasoning_and_reflection": "Move front star to shape sorter.",
            "language_plan": (
                "Grasp front star: 61,22 or 38,30, smaller X 38,30,17 #2 yaw 54; drop in shape sorter 52,70,37"
            ),
            "executable_plan": [[38, 30, 17, 0, 60, 54, 0], [52, 70, 40, 0, 60, 54, 1]],
        }
        seen = json.loads(taught_reply(tabletop, "camera", "op"))
    assert seen["visual_state_description"].startswith("1 at 61,22,17 lime star 61,22 yaw 54; 2 at 38,30,17 navy ")
    assert seen["language_plan"].startswith("Grasp rear star: 61,22 or 38,30, smaller X 38,30,17")


@pytest.mark.parametrize(("degrees", "yaw"), [(10, 65), (80, 85), (-44, 45)])
def test_a_brief_reply_says_how_the_sponge_lies_before_it_grasps(degrees, yaw):
    wipe = TRAIN.episode(3).scene
    objects = tuple(replace(item, yaw=degrees) if item.shape == "sponge" else item for item in wipe.objects)
    with Tabletop(replace(wipe, objects=objects)) as tabletop:
        *_, in_words, plan = json.loads(taught_reply(tabletop)).values()
    assert (f"yaw {yaw};" in in_words, plan[0][5:]) == (True, [yaw, 0])


def test_without_verify_a_plan_that_fails_is_kept(monkeypatch):
    whole_plan = planner.plan
    monkeypatch.setattr(planner, "plan", lambda table, goal: whole_plan(table, goal)[:-2])  # It never lets go.
    settings = {"replies": "full", "tasks": {"pick": 0, "sort": 0, "wipe": 0}, "bare": True}
    tried, untried = (shown("op_closeups", 2, verify=verify, **settings) for verify in (True, False))
    assert (len(tried), len(untried)) == (0, 2)


def test_a_brief_reply_takes_the_nearest_colour_for_the_one_that_is_meant():
    goal = Goal((0, 1), (Reference("object", "navy"), Reference("shape sorter")))
    with Tabletop(replace(scene(*STARS), task="sort", goals=(goal,))) as tabletop:
        looks = true_looks(tabletop)
        looks[0] = replace(looks[0], color="blue")
        seen, reasoning, in_words, _ = json.loads(taught_reply(tabletop, "robot", looks=looks)).values()
    assert ("2 blue star 38,30" in seen, reasoning) == (True, "Move navy object to shape sorter.")
    assert in_words.startswith("Grasp blue object 38,30,17")


@pytest.mark.slow
@pytest.mark.parametrize(("suite", "viewpoint"), [("varied", "robot"), ("precise", "original"), ("spatial", "camera")])
def test_brief_replies_compare_rightly_and_win_in_other_suites(suite, viewpoint):
    samples = shown("op_closeups", 8, bare=True, suite=suite, viewpoint=viewpoint, tasks={"sort": 0})
    assert len(samples) >= 6
    pattern = r": ((?:\d+,\d+ or )+\d+,\d+), (first|last|smaller X|larger X)((?: \d+,\d+ then)*) (\d+,\d+)"
    comparisons = re.findall(pattern, " ".join(sample.reply for sample in samples))
    assert comparisons
    for listed, rule, passed, chosen in comparisons:
        axis, places = int("X" not in rule), listed.split(" or ")
        places.sort(key=lambda place: int(place.split(",")[axis]), reverse=rule in ("last", "larger X"))
        assert chosen == places[passed.count("then")], (listed, rule)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("lesson", "start"), [("op", "<image>\nHuman"), ("sip", "<image>\nHuman"), ("op_closeups", "\nClose-ups")]
)
def test_a_bare_prompt_is_the_directions_and_the_end_of_the_whole_one(lesson, start):
    (whole,), (bare,) = (shown(lesson, 1, bare=bare, rewordings=1, viewpoints={"robot": 1}) for bare in (False, True))
    directions, end = bare.prompt.parts[0], bare.prompt.text.removeprefix(bare.prompt.parts[0])
    assert "as the robot sees them" in directions and directions in whole.prompt.text
    assert end.startswith(start) and whole.prompt.text.endswith(end)
    assert bare.reply == whole.reply and TRAIN.episode(bare.episode).scene.instruction not in bare.prompt.text


@pytest.mark.slow
@pytest.mark.parametrize("task", AUXILIARY_TASKS)
def test_an_auxiliary_tasks_answer_is_true_of_its_episode(task):
    # Of this suite's plans, only a stroke along a long area takes arithmetic.
    samples = shown(task, 16 if task == "moving" else 2)
    assert len(samples) >= 2
    for sample in samples:
        scene = TRAIN.episode(sample.episode).scene
        with Tabletop(scene) as tabletop:
            reply = json.loads(taught_reply(tabletop, prompt="op" if task == "naming" else "op_closeups"))
            seen = observe(tabletop)
        if task == "close_up":
            item = scene.objects[seen.objects[seen.close_ups().index(sample.prompt.images[0])].index]
            assert item.color == sample.reply.split()[0] and sample.reply.split()[-1] in item.geometry.label
        elif task == "locating":
            place = tuple(map(int, re.findall(r"\d+", sample.prompt.text)))
            (item,) = (item for item in scene.objects if item.at == place[:2])
            assert sample.reply.startswith(item.color) and item.geometry.noun in sample.reply
        elif task == "heights":
            assert re.findall(r"[a-z]+", sample.reply) == [scene.objects[o.index].geometry.kind for o in seen.objects]
        elif task == "comparing":
            assert sample.reply in reply["language_plan"]
        elif task == "moving":
            moves = json.loads(sample.reply)
            assert moves["executable_plan"] == reply["executable_plan"]
            assert moves["language_plan"].startswith(sample.prompt.text.splitlines()[-1])
        elif task == "restating":
            # Under this viewpoint the far side is the front.
            assert sample.reply.replace("far ", "front ").replace("near ", "rear ") == reply["reasoning_and_reflection"]
        else:
            assert sample.reply == reply["visual_state_description"]


@pytest.mark.slow
def test_lessons_that_no_episode_can_give_are_refused(cli, monkeypatch):
    monkeypatch.setattr("tablehand.recipe.data.build._PATIENCE", 3)
    status, _, error = cli("data", "actions=1", "suite=visual", "lessons.comparing=1", "workers=1", "out=d")
    assert (status, "gave no sample" in error) == (2, True)


@pytest.mark.slow
def test_task_weights_choose_the_episodes_that_are_played():
    played = shown("sip", 4, tasks={"pick": 0, "sort": 0, "wipe": 0})
    assert [TRAIN.episode(each.episode).scene.task for each in played] == ["stack"] * 4


def test_a_lesson_can_be_kept_to_one_suite():
    def samples(suite, **settings):
        return shown("restating", 1, suites={suite: 1}, **settings)[0].prompt.text

    assert samples("base", taught_in={"restating": "spatial"}) == samples("spatial") != samples("base")


@pytest.mark.parametrize(
    ("setting", "message"), [("taught_in.sip=base", "not among the lessons"), ("taught_in.op=bas", "base")]
)
def test_a_lesson_is_kept_only_to_a_suite_that_exists(cli, setting, message):
    status, _, error = cli("data", "actions=1", "lessons.op=1", setting, "out=d")
    assert (status, message in error) == (2, True)


@pytest.mark.parametrize("name", ["base", "eb_base"])
def test_a_crowded_table_keeps_the_instructions_meaning(name):
    sizes, filled = [], 0
    for index in (0, 1, 4, 5, 8, 9, 12, 13):
        plain = Suite(name, "train").episode(index).scene
        full = crowded(plain, Rng(str(index)))
        assert [full.objects[n] for n in full.goals[0].objects] == [plain.objects[n] for n in plain.goals[0].objects]
        extra = [item for item in full.objects if item not in plain.objects]
        assert not any(fits(named, item) for named in plain.goals[0].references for item in extra)
        boxes = [item.footprint for item in full.objects if item.shape == "container"]
        filled += sum(box.contains(item.footprint) for box in boxes for item in extra)
        sizes.append(len(full.objects))
    assert 8 <= max(sizes) <= 10 and filled


@pytest.mark.slow
@pytest.mark.parametrize(("index", "remark"), [(46, "lean 67"), (50, "look from"), (1, ", so "), (3, "yaw")])
def test_brief_replies_win_under_the_originals_protocol(index, remark):
    """A star that the sorter shields, one in the open, a stack of narrow pieces, and a wipe."""
    earlier, replies = [], []
    with Suite("eb_base", "dev", rules="original").episode(index).tabletop() as table:
        while not table.is_over():
            replies.append(taught_reply(table, earlier=earlier))
            earlier += [result.action for result in execute_plan(table, parse_reply(replies[-1]).plan)[0]]
        assert table.is_won() and remark in replies[0]


def test_an_episode_that_raises_is_left_out_of_shared_episodes_alone(monkeypatch):
    monkeypatch.setattr("tablehand.recipe.data.entries.demonstrate", lambda config, number: 1 / 0)
    shared = DataConfig(share_episodes=True, replies="brief", verify=False)
    with pytest.warns(UserWarning, match="Episode 7 is left out: ZeroDivisionError"):
        assert EntryWriter(shared, None).write_demonstrations(7) == []
    with pytest.raises(ZeroDivisionError):
        EntryWriter(DataConfig(), None).write_demonstrations(7)


@pytest.mark.parametrize("error", [InputError("It needs the extra household."), OSError("No space left")])
def test_a_fault_of_the_input_or_the_machine_ends_a_build_of_shared_episodes(monkeypatch, error):
    monkeypatch.setattr("tablehand.recipe.data.entries.demonstrate", Mock(side_effect=error))
    with pytest.raises(type(error)):
        EntryWriter(DataConfig(share_episodes=True, replies="brief", verify=False), None).write_demonstrations(7)


def test_a_task_file_with_goals_gives_demonstrations(cli):
    objects = [
        {"shape": "cube", "color": "red", "at": [45, 25]},
        {"shape": "container", "color": "blue", "at": [50, 70]},
    ]
    document = {"instruction": "Tidy up.", "objects": objects, "goals": [{"move": 0, "to": 1}]}
    Path("mytask.py").write_text(f"def scene(random):\n    return {document}\n")
    assert cli("data", "suite=mytask.py", "actions=1", "samples=2", "workers=1", "out=d")[0] == 0
    assert sum(path.read_text().count("Instruction: Tidy up.") for path in Path("d").glob("*.jsonl")) == 2
