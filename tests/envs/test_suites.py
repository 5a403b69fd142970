import re
from pathlib import Path

import pytest
from chat_server import completion
from tables import CLOSE, OPEN, ROOT, go, prompter_for, read_json, table, thing

from tablehand.agent.baselines import expert_policy
from tablehand.agent.loop import play
from tablehand.envs.scene_file import scene_from_dict
from tablehand.envs.suites.suite import Suite
from tablehand.envs.suites.wordings import wordings
from tablehand.envs.tabletop import Tabletop
from tablehand.eval.record import episode_record
from tablehand.perception.observation import observe
from tablehand.prompts.feedback import History
from tablehand.storage.files import fingerprint


def scenes(name, count, **options):
    return [Suite(name, "test", **options).episode(index).scene for index in range(count)]


@pytest.mark.slow
def test_the_spatial_episodes_and_their_prompts_never_change():
    """Published scores and the shipped model rest on these. Only the colours and the wiping example have changed."""
    for split, count, expected in (
        ("test", 192, "4b0a5550f5bbbb5b"),
        ("dev", 16, "02773b33b87d93de"),
        ("train", 16, "ed07e2d1a1e5805b"),
    ):
        suite = Suite(split=split, viewpoint="camera")
        assert fingerprint([suite.episode(index).scene.to_dict() for index in range(count)]) == expected
    released = Suite(viewpoint="camera", rules="original")
    prompters = {
        "68c95a32fdf316eb": prompter_for("op", suite=released),
        "bae93abb1356b9d8": prompter_for("sip", suite=released),
        "4e66cc890f2ae8c0": prompter_for("op_closeups", 0, suite=released),
        "08266a2048a1342b": prompter_for("op_closeups", 0, ask_first=True, suite=released),
    }
    texts = {expected: [] for expected in prompters}
    for index in range(4):
        with Tabletop(released.episode(index).scene) as tabletop:
            for is_later in False, True:
                history = History((go(tabletop, 50, 50, 50, CLOSE),), ("No plan.",)) if is_later else History()
                seen = observe(tabletop)
                for expected, prompter in prompters.items():
                    answers = ["a thing"] * len(seen.objects) if prompter.asks_first else None
                    text = prompter.build(tabletop.scene.instruction, seen, history, answers).text
                    texts[expected].append(text.replace("orange, ", ""))
    assert list(map(fingerprint, texts.values())) == list(prompters)


def test_three_suites_share_their_scenes_and_differ_in_their_words():
    for base, common_sense, buried in zip(
        *(scenes(name, 24) for name in ("base", "common_sense", "complex")), strict=True
    ):
        assert (
            (base.objects, base.goals) == (common_sense.objects, common_sense.goals) == (buried.objects, buried.goals)
        )
        assert base.instruction[1:] in buried.instruction and len(buried.instruction) > 3 * len(base.instruction)
        told = {
            word
            for item in base.objects
            for word in (item.color, item.shape * (base.task == "pick" and item.geometry.movable))
        }
        assert not (told | {"horizontal", "vertical"}) & set(re.findall(r"\w+", common_sense.instruction))


WORDS = wordings("test")


def fits(item, phrase):
    """Whether the phrase has a word for the object's shape, and no word for another colour."""

    def has(*words):
        return any(re.search(rf"\b{re.escape(word)}\b", phrase) for word in words)

    if item.geometry.kind == "area":
        lying = "horizontal" if abs(item.yaw % 180 - 90) < 15 else "vertical"
        return has(lying, *WORDS.lying_like[lying])
    by_shape = (each[item.shape] for each in (WORDS.shapes_like, WORDS.looks) if item.shape in each)
    colours = {colour for colour, likes in WORDS.colors_like.items() if has(f"the {colour}", *likes)}
    return has(item.shape, *(word for each in by_shape for word in each)) and colours <= {item.color}


@pytest.mark.parametrize("name", ["base", "common_sense", "complex", "visual"])
def test_an_instruction_fits_its_two_objects_and_no_other(name):
    drawn = scenes(name, 48)
    assert {each.task for each in drawn} == {"pick", "stack", "sort", "wipe"} - (
        {"wipe"} if name == "visual" else set()
    )
    for each in drawn:
        (goal,) = each.goals
        parts = re.split(" into | on top of | with(?= the sponge)", each.instruction)
        found = [[n for n, item in enumerate(each.objects) if fits(item, part)] for part in parts]
        assert found[:: -1 if each.task == "wipe" else 1] == [[goal.move], [goal.to]], each


@pytest.mark.slow
def test_precise_ranks_are_as_worded_from_either_side():
    ranked = 0
    for viewpoint, larger in ("camera", ("right", "front")), ("robot", ("left", "rear")):
        for each in scenes("precise", 32, viewpoint=viewpoint):
            assert scene_from_dict(each.to_dict()) == each
            if words := re.search(r"(second|third) from the (\w+)", each.instruction):
                target = each.goals[0].to if each.task == "wipe" else each.goals[0].move
                axis = words[2] in ("left", "right")
                alikes = sorted([target, *each.twins(target)], key=lambda n: each.objects[n].at[axis])
                assert alikes[:: -1 if words[2] in larger else 1][1 + (words[1] == "third")] == target
                ranked += 1
    assert ranked > 12


@pytest.mark.slow
@pytest.mark.parametrize(("name", "count"), [("base", 4), ("visual", 3), ("precise", 16)])
def test_the_expert_wins_each_kind_of_episode(name, count):
    suite = Suite(name, "dev")
    played = play(map(suite.episode, range(count)), expert_policy(prompter_for(n_shots=0, suite=suite)))
    assert [episode.outcome for episode in played] == ["success"] * count


@pytest.mark.slow
def test_the_expert_wins_one_action_at_a_time():
    prompter = prompter_for(n_shots=0, actions_per_turn=1)
    for episode in play(map(Suite(split="dev").episode, (2, 3)), expert_policy(prompter)):
        assert (episode.outcome, {len(turn.results) for turn in episode.turns}) == ("success", {1})


@pytest.mark.parametrize(("sorter", "yaw", "is_won"), [("cube", 70, True), ("cube", 60, False), ("prism", 70, False)])
def test_a_keyed_hole_takes_only_its_piece_at_its_yaw(sorter, yaw, is_won):
    with table(thing("cube", 45, 20), thing(f"{sorter} sorter", 50, 60, yaw=30)) as tabletop:
        go(tabletop, 45, 20, 17, CLOSE)
        go(tabletop, 45, 20, 45, CLOSE)
        go(tabletop, 50, 60, 40, OPEN, yaw)
        assert tabletop.is_won() == is_won


@pytest.mark.slow
def test_all_suites_give_a_table_and_export_to_the_originals_layout(cli):
    status, out, _ = cli(
        "eval", "suite=all", "model=guess", "n_shots=0", "indexes=1-2", "video=none", "workers=1", "out=r"
    )
    (group,) = read_json("r/suites.json")["groups"]
    rates = {name: each["success_rate"] for name, each in group["suites"].items()}
    assert (status, list(rates)) == (0, ["base", "common_sense", "complex", "spatial", "visual", "precise"])
    assert group["average"]["success_rate"] == pytest.approx((sum(rates.values()) - rates["precise"]) / 5)
    assert 0 < group["average"]["success_rate"] < 1 and "average of the original's five" in out
    assert cli("export", "r", "out=e")[0] == 0
    results = Path("e/spatial/results")
    assert {path.name for path in results.glob("*.json")} == {
        "episode_2_res.json",
        "episode_3_res.json",
        "summary.json",
    }
    ours, theirs = read_json("r/suite=spatial/episodes/0002/episode.json"), read_json(results / "episode_3_res.json")
    assert all(ours[key] == theirs[key] for key in ("instruction", "task_success", "num_steps", "planner_steps"))
    assert (sum(theirs["reward"]), len(theirs["action_success"])) == (ours["task_success"], ours["num_steps"])
    assert read_json(results / "summary.json")["success_rate"] == rates["spatial"]
    assert "unfinished" not in cli("compare", "r/suite=base", "out=c")[1]


@pytest.mark.slow
def test_the_example_task_is_played_judged_and_compared(cli, server):
    def beside(body):
        listed = body["messages"][0]["content"][-1]["text"]
        if "so far" in listed:
            return '{"executable_plan": []}'
        x, y, _, to_x, to_y, _ = map(int, re.findall(r"(?<=[\[ ])\d+(?=[,\]])", listed.rpartition("Input:")[2]))
        gap = 8 if len(server.bodies) == 1 else 14
        moves = (x, y, 17, CLOSE), (x, y, 27, CLOSE), (to_x - gap, to_y, 18, OPEN)
        return str({"executable_plan": [[*move[:3], 0, 60, 60, move[3]] for move in moves]})

    server.answer = lambda body: completion(beside(body))
    task = f"suite={ROOT}/examples/beside.py"
    status, out, _ = cli(
        "eval", task, *server.settings, "model.batch_size=1", "episodes=2", "workers=2", "video=none", "out=r"
    )
    assert (status, read_json("r/summary.json")["by_task"]["beside"]["num_success"]) == (0, 1), out
    assert cli("compare", "r", "tasks=beside", "out=c")[0] == 0
    assert read_json("c/comparison.json")["runs"][0]["damaged"] == []
    assert "has its own" in cli("run", task, "model=expert")[2]


def test_a_task_with_goals_needs_no_rule_and_is_the_same_in_every_run(tmp_path):
    cube = "{'shape': 'cube', 'color': 'red', 'at': [50, random.randint(40, 70)]}"
    tray = "{'shape': 'container', 'color': 'blue', 'at': [50, 62]}"
    text = (
        f"def scene(random):\r\n return dict(instruction='In.', objects=[{cube}, {tray}], goals=[dict(move=0, to=1)])"
    )
    (tmp_path / "tray.py").write_text("\ufeff" + text, newline="")
    specs = [Suite("tray.py").episode(index) for index in (0, 1, 2, 0)]
    assert specs[0] == specs[3] and len({spec.scene for spec in specs}) > 1
    policy = expert_policy(prompter_for(n_shots=0))
    (episode,) = play(specs[:1], policy)
    assert [getattr(episode_record(episode, policy), key) for key in ("task", "task_success")] == ["tray", 1]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x = 1", "defines no function scene"),
        ("\ndef scene(:", "t.py, line 2: SyntaxError"),
        ("def scene(random):\n    return 1 / 0", "t.py, line 2: ZeroDivisionError"),
        ("def scene(random): pass", "must return a dict"),
        (
            "def scene(random): return dict(instruction='Go.', objects=[dict(shape='cube', color='red', at=[50, 50])])",
            "no rule",
        ),
    ],
)
def test_a_mistake_in_a_task_file_is_named(cli, tmp_path, text, message):
    (tmp_path / "t.py").write_text(text)
    status, _, err = cli("eval", "suite=t.py")
    assert (status, message in err) == (2, True), err
