import csv
import shutil
from pathlib import Path

import pytest
from PIL import Image
from runs import contents
from tables import read_json

import tablehand
from tablehand.errors import InputError

QUICK = {"split": "dev", "n_shots": 0, "video": "none", "workers": 1, "resolution": 128}
GUESS = {"model": "guess", "episodes": 2, **QUICK}
IDS = ["0000", "0000r2", "0000r3", "0001", "0001r2", "0001r3"]


def typed(**settings):
    return [f"{key}={value}" for key, value in settings.items()]


@pytest.fixture(scope="module")
def thrice(tmp_path_factory):
    return tablehand.evaluate(**GUESS, repeats=3, label="By <lot>", out=tmp_path_factory.mktemp("runs") / "thrice")


class Seeds:
    def __init__(self):
        self.seen = []

    def generate(self, requests):
        self.seen += [each.seed for each in requests]
        return ['{"executable_plan": []}'] * len(requests)


def test_a_repeat_is_the_same_scene_with_other_lots(thrice):
    assert [(each.id, each.repeat) for each in thrice.episodes] == list(zip(IDS, [1, 2, 3] * 2, strict=True))
    assert [each.scene == thrice.episodes[0].scene for each in thrice.episodes] == [True] * 3 + [False] * 3
    assert len({each.turns[0].reply for each in thrice.episodes}) > 2
    summary = read_json(thrice.path / "summary.json")
    assert (summary["total_num_tasks"], summary["num_scenes"], summary["repeats"]["count"]) == (6, 2, 3)
    assert summary == thrice.summary.model_dump()


@pytest.mark.slow
def test_repeats_raised_later_and_played_in_shards_give_the_same_run(cli, thrice):
    assert cli("eval", *typed(**GUESS, out="run"))[0] == 0
    stored = Path("run/config.yaml").read_text() + Path("run/summary.json").read_text()
    stored += Path("run/episodes/0000/episode.json").read_text()
    assert not [key for key in ("repeat", "num_scenes", "cost", "price", "paid", "\nlabel") if key in stored]
    raised = typed(**GUESS, repeats=3, label="By <lot>", out="run")
    assert cli("eval", *raised, "shards=2", "shard=1")[0] == 0
    assert tablehand.load("run").episode_folders.keys() == {"0000", "0001", "0000r2", "0001r3"}
    status, printed, progress = cli("eval", *raised)
    assert status == 0 and "Playing 2 of 6" in progress
    assert "Run: By <lot>" in printed and "Scenes: 2, played 3 times each" in printed and "pass@3: " in printed
    assert contents("run") == contents(thrice.path)


def test_a_model_gets_other_seeds_in_each_repeat_and_run_can_play_one_again(cli, server, capsys):
    once, twice = Seeds(), Seeds()
    tablehand.evaluate(model=once, episodes=1, **QUICK)
    assert "temperature" not in capsys.readouterr().err
    tablehand.evaluate(model=twice, episodes=1, repeats=2, **QUICK)
    assert "model.temperature is 0" in capsys.readouterr().err
    assert twice.seen[0] == once.seen[0] != twice.seen[1]
    served = *server.settings, "prompt=sip", "model.seed=40", "model.temperature=1"
    status, printed, progress = cli("run", *served, *typed(**QUICK, episode=0, repeat=3, out="one"))
    assert (status, server.bodies[0]["seed"]) == (0, 42) and "Episode 0000r3" in printed and not progress
    assert tablehand.load("one").summary.num_pending == 0


def test_an_agents_samples_get_seeds_of_their_own_from_a_server(server):
    class Sampler:
        def act(self, observation, model):
            model.sample(observation.prompt, 3)
            return []

    model = dict(each.removeprefix("model.").split("=") for each in server.settings if each.startswith("model."))
    model |= {"_choice_": "openai", "seed": 40, "temperature": 1}
    tablehand.evaluate(agent=Sampler(), model=model, prompt="sip", episodes=1, repeats=2, **QUICK)
    assert sorted(body["seed"] for body in server.bodies) == [40, 41, 140, 141, 240, 241]


@pytest.mark.slow
def test_a_run_that_lacks_repeats_says_so_and_pairs_by_scene(thrice):
    partial = Path(shutil.copytree(thrice.path, "partial"))
    for name in "0000r2", "0000r3", "0001r3":
        shutil.rmtree(partial / "episodes" / name)
    comparison = tablehand.compare([thrice, partial], labels=["", "=Fewer, so far"], out="both")
    (pair,), notes = comparison.pairs, " ".join(comparison.notes)
    assert (pair.a, pair.b, pair.episodes, pair.repeats) == ("By <lot> (thrice)", "=Fewer, so far", 2, [3, 2])
    assert pair.difference == pytest.approx(comparison.runs[1].success_rate - comparison.runs[0].success_rate)
    assert "not yet played: 3" in notes and "the repeats differ, 3 and 2" in notes and "weighs the same" in notes
    assert "| pass@2 | pass@3 |" in Path("both/comparison.md").read_text()
    last = list(csv.DictReader(Path("both/episodes.csv").read_text().splitlines()))[-1]
    assert [last[key] for key in ("run", "episode", "scene", "repeat")] == ["'=Fewer, so far", "0001r2", "0001", "2"]
    assert "pass@3" in Path("both/rates.csv").read_text()


@pytest.mark.slow
def test_labels_rename_runs_in_their_order_or_by_name(cli, study):
    status, printed, progress = cli("compare", study, "tasks=wipe", 'labels=Holds on, ,"Twin, wrong"', "out=a")
    assert status == 0 and "Holds on is model.fault=never_release" in progress and "Twin, wrong" in printed
    assert [run["name"] for run in read_json("a/comparison.json")["runs"]] == [
        "Holds on",
        "model.fault=none",
        "Twin, wrong",
    ]
    renamed = tablehand.compare(study, tasks="wipe", labels={"model.fault=none": "Right"})
    assert renamed.pairs[0].b == "Right"


@pytest.mark.parametrize(
    ("labels", "cause"),
    [("a,b", "one name for each run"), ("a,b,a", "two runs 'a'"), ({"x": "y"}, "Unknown run"), (3, "for each run")],
)
def test_wrong_labels_are_refused(study, labels, cause):
    with pytest.raises(InputError, match=cause):
        tablehand.compare(study, labels=labels)


def test_each_repeat_is_exported_whole_and_a_label_names_no_folder(cli, thrice):
    other = Path(shutil.copytree(thrice.path, "other"))
    assert cli("eval", *typed(**GUESS, repeats=3, label="../away", out=other))[0] == 0
    assert cli("export", thrice.path, other, "out=out")[0] == 0
    places = {path.parent.as_posix() for path in Path().rglob("episode_2_res.json")}
    assert places == {
        f"out/{run}/{each}results" for run in ("thrice", "other") for each in ("", "repeat-2/", "repeat-3/")
    }
    assert read_json("out/other/repeat-3/results/summary.json")["total_num_tasks"] == 2
    assert cli("export", other, "out=out")[0] == 0 and not list(Path("out").glob("*/repeat-*"))


@pytest.mark.slow
def test_repeats_are_drawn_by_their_ids_under_the_label(cli, thrice, monkeypatch):
    drawn = []

    def write_strip(tiles, layout, style, out, advance):
        drawn.extend((tile.folder.name, tile.title) for tile in tiles)
        Image.new("RGB", (1, 1)).save(out)

    monkeypatch.setattr("tablehand.cli.video.write_strip", write_strip)
    assert cli("video", thrice.path, "episode=0r1-2+0001r3", "out=a.png")[0] == 0
    assert drawn == [(name, "By <lot>") for name in ("0000", "0000r2", "0001r3")]
    status, _, error = cli("video", thrice.path, "episode=0r4", "out=a.png")
    assert status == 2 and "has no episode 0000r4" in error
    monkeypatch.setattr("tablehand.eval.video.queue.write_video", lambda folder, title: drawn.append(title))
    tablehand.evaluate(**GUESS | {"video": "all"}, label="New", out=shutil.copytree(thrice.path, "copy"))
    assert drawn[3:] == ["New"] * 2
