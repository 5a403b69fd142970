import json
import re
from dataclasses import replace
from pathlib import Path

import pytest
from data_sets import read_lines
from PIL import Image
from tables import scene, thing

from tablehand.agent.reply import parse_reply
from tablehand.envs.sim.action import Action
from tablehand.envs.suites.suite import Suite
from tablehand.envs.tabletop import Tabletop
from tablehand.perception.observation import observe
from tablehand.prompts.brief_reply import brief_reply
from tablehand.recipe.data.auxiliary_tasks import AUXILIARY_TASKS
from tablehand.recipe.data.config import DataConfig
from tablehand.recipe.data.demonstrations import demonstrate

TRAIN = Suite(split="train")


def shown(lesson, count=6, **settings):
    settings = {"recoveries": 0, "replies": "brief", "prompt": {"ask_first": True}, **settings}
    config = DataConfig(lessons={lesson: 1}, **settings)
    return [each for number in range(count) if (each := demonstrate(config, number))]


@pytest.mark.slow
@pytest.mark.parametrize("replies", ["full", "brief"])
def test_demonstrations_are_the_agents_own_prompts_and_win_when_played_again(cli, replies):
    settings = "samples=10", "actions=1", "recoveries=0.8", "prompt=sip", f"replies={replies}", "workers=1"
    assert cli("data", *settings, "out=data")[0] == 0
    entries = read_lines("data/data.jsonl")
    assert len(entries) == 10
    assert {"sip_plan", "sip_missed_grasp", "sip_drop"} <= {entry["kind"] for entry in entries}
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


def test_a_brief_reply_worked_by_hand():
    stars = scene(thing("star", 38, 30), thing("sorter", 52, 70), thing("star", 61, 22))
    with Tabletop(replace(stars, task="sort")) as tabletop:
        assert json.loads(brief_reply(tabletop, "original")) == {
            "visual_state_description": "first star 61,22; second star 38,30; shape sorter 52,70",
            "reasoning_and_reflection": (
                "Move front star to shape sorter. The front star has smaller X: 61 or 38, so 38, second."
            ),
            "language_plan": "Grasp second star 38,30; drop in shape sorter 52,70",
            "executable_plan": [[38, 30, 17, 0, 60, 60, 0], [52, 70, 41, 0, 60, 60, 1]],
        }


@pytest.mark.slow
@pytest.mark.parametrize(
    ("lesson", "start"), [("op", "<image>\nHuman"), ("sip", "\nHuman"), ("op_closeups", "\nClose-ups")]
)
def test_a_bare_prompt_is_the_end_of_the_whole_one(lesson, start):
    (whole,), (bare,) = (shown(lesson, 1, bare=bare, rewordings=1) for bare in (False, True))
    assert bare.prompt.text.startswith(start) and whole.prompt.text.endswith(bare.prompt.text)
    assert bare.reply == whole.reply and TRAIN.episode(bare.episode).scene.instruction not in bare.prompt.text


@pytest.mark.slow
@pytest.mark.parametrize("task", AUXILIARY_TASKS)
def test_an_auxiliary_tasks_answer_is_true_of_its_episode(task):
    samples = shown(task)
    assert len(samples) >= 3
    for each in samples:
        scene = TRAIN.episode(each.episode).scene
        with Tabletop(scene) as tabletop:
            reply, seen = json.loads(brief_reply(tabletop, "original")), observe(tabletop)
        if task == "close_up":
            color, kind = each.reply.split(" ", 1)
            item = scene.objects[seen.objects[seen.close_ups().index(each.prompt.images[0])].index]
            assert item.color == color and kind.split()[-1] in item.shape
        elif task == "comparing":
            xs, is_front = list(map(int, re.findall(r"(\d+),", each.prompt.text))), "front?" in each.prompt.text
            chosen = min(xs) if is_front else max(xs)
            assert each.reply.endswith(f"{xs[0]} or {xs[1]}, so {chosen}, {['first', 'second'][xs.index(chosen)]}.")
        elif task == "restating":
            assert each.reply.endswith(".") and reply["reasoning_and_reflection"].startswith(each.reply)
        else:
            assert each.reply == re.sub(r" \d+,\d+", "", reply["visual_state_description"])


def test_task_weights_choose_the_episodes_that_are_played():
    played = shown("sip", 4, tasks={"pick": 0, "sort": 0, "wipe": 0})
    assert [TRAIN.episode(each.episode).scene.task for each in played] == ["stack"] * 4


def test_a_task_file_with_goals_gives_demonstrations(cli):
    objects = [
        {"shape": "cube", "color": "red", "at": [45, 25]},
        {"shape": "container", "color": "blue", "at": [50, 70]},
    ]
    document = {"instruction": "Tidy up.", "objects": objects, "goals": [{"move": 0, "to": 1}]}
    Path("mytask.py").write_text(f"def scene(random):\n    return {document}\n")
    assert cli("data", "suite=mytask.py", "actions=1", "samples=2", "workers=1", "out=d")[0] == 0
    assert sum(path.read_text().count("Instruction: Tidy up.") for path in Path("d").glob("*.jsonl")) == 2
