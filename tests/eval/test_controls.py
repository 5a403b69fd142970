import json
import re
from pathlib import Path

import pytest
from chat_server import completion
from PIL import Image
from solver import TextSolver
from tables import play_with, prompter_for, read_json

from tablehand.agent.baselines import expert_policy, guess_policy
from tablehand.agent.reply import parse_reply
from tablehand.envs.suites.suite import Suite
from tablehand.envs.tabletop import Tabletop
from tablehand.eval.run.controls import Controls

DEV = Suite(split="dev")
SETTINGS = "episodes=2", "split=dev", "prompt=op_closeups", "n_shots=0", "video=none", "workers=1"


@pytest.mark.slow
def test_each_control_changes_only_its_own_part_of_the_request_and_is_named(cli, server):
    server.answer = lambda body: completion('{"executable_plan": []}')
    assert cli("eval", "-m", "control=none,blank_images,reworded", *server.settings, *SETTINGS, "out=s")[0] == 0
    for episode in "0000", "0001":
        folders = [Path(f"s/control={name}/episodes", episode) for name in ("none", "blank_images", "reworded")]
        plain, blank, reworded = (read_json(folder / "episode.json") for folder in folders)
        prompts = [record["turns"][0]["prompt"] for record in (plain, blank, reworded)]
        images = [[Image.open(folder / name) for name in plain["turns"][0]["images"]] for folder in folders]
        assert (prompts[1], [each.size for each in images[1]]) == (prompts[0], [each.size for each in images[0]])
        assert [len(each.getcolors()) for each in images[1]] == [1] * 5
        assert reworded["instruction"] != plain["instruction"]
        assert prompts[2] == prompts[0].replace(plain["instruction"], reworded["instruction"])
        assert [each.tobytes() for each in images[2]] == [each.tobytes() for each in images[0]]
        labels = [record["policy"]["label"] for record in (plain, blank, reworded)]
        assert labels == ["scripted", "scripted (blank images)", "scripted (reworded)"]


def first_turn(cli, *settings, episode=0):
    status, text, err = cli(
        "prompt",
        f"episode={episode}",
        "split=dev",
        "prompt=op_closeups",
        "n_shots=0",
        "prompt.ask_first=false",
        *settings,
        "out=p",
    )
    assert status == 0, err
    names = ["turn-1.png", *(f"turn-1-image-{n}.png" for n in range(2, 6))]
    return text, [Image.open(Path("p", name)).tobytes() for name in names]


@pytest.mark.slow
def test_another_episodes_image_comes_with_this_episodes_text(cli):
    assert first_turn(cli, "control=other_image") == (first_turn(cli)[0], first_turn(cli, episode=4)[1])


def test_a_shuffled_list_keeps_each_number_with_its_object(cli):
    (text, images), (shuffled, reordered) = first_turn(cli), first_turn(cli, "control=shuffled_list")
    cells, mixed = (list(json.loads(each.rpartition("Input: ")[2]).values()) for each in (text, shuffled))
    assert cells != mixed and images[0] != reordered[0]
    assert reordered[1:] == [images[1 + cells.index(cell)] for cell in mixed]
    assert "by their starting Y" in text and "in no particular order" in shuffled


@pytest.mark.slow
def test_the_opposite_instruction_is_judged_by_its_own_words():
    specs = [Controls(opposite=True, shuffled_list=True).episode(DEV, index) for index in range(4)]
    for spec, usual in zip(specs, map(DEV.episode, range(4)), strict=True):
        assert spec.scene.objects == usual.scene.objects and spec.scene.goals != usual.scene.goals
        assert all(relation in spec.scene.instruction for relation in spec.relations)
    assert [episode.success for episode in play_with(TextSolver(), specs)] == [True] * 4


@pytest.mark.slow
def test_the_baselines_are_no_models_and_repeat_with_their_seed(cli):
    def played(model, *settings):
        out = f"{model}{len(settings)}"
        status, _, err = cli("run", f"model={model}", "split=dev", "video=none", "plans=1", *settings, f"out={out}")
        record = read_json(f"{out}/episodes/0000/episode.json")
        assert (status, record["policy"]["is_model"]) == (0, False) and "(no model)" in record["policy"]["label"], err
        return record["turns"][0]

    copied = played("copy")
    assert copied["reply"] == re.search("^Output: (.*)", copied["prompt"], re.MULTILINE)[1]
    assert played("random")["plan"] == played("random", "prompt=sip")["plan"]
    assert "Raise n_shots" in cli("run", "model=copy", "n_shots=0")[2]


@pytest.mark.slow
def test_a_guess_is_any_of_the_right_kinds_with_the_experts_moves():
    with Tabletop(DEV.episode(0).scene) as tabletop:
        replies = {guess_policy(prompter_for(n_shots=0), seed).oracle(tabletop) for seed in range(24)}
        expert = expert_policy(prompter_for(n_shots=0)).oracle(tabletop)
    plans = [parse_reply(reply).plan for reply in replies]
    assert len(plans) == 4 and parse_reply(expert).plan in plans
