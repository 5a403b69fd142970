import json
import pickle
import shutil
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from stored_files import chunk, model, packed, part, write_download
from tables import CLOSE, ROOT, go, read_json, table, thing

from tablehand.envs.scene.data import Goal
from tablehand.envs.scene.grid import to_cell
from tablehand.envs.suites.stored.folder import stored_episodes
from tablehand.envs.suites.stored.ttm import read_model
from tablehand.envs.suites.suite import Suite
from tablehand.errors import InputError

PLAY = "model=expert", "n_shots=0", "video=none", "workers=1"
FIRST = Path("data/spatial/eval/pick_cube_relative/variation2/episodes/episode9")
LAST = Path("data/spatial/eval/wipe_table_relative/variation0/episodes/episode0")
REAL = ROOT.parent / "shared" / "original"


@pytest.fixture(autouse=True)
def data():
    stored_episodes.cache_clear()
    return write_download()


def test_place_yaw_colour_goal_and_words_are_kept():
    suite = Suite(original="data")
    assert [each.scene.task for each in suite.stored] == ["pick", "pick", "stack", "sort", "wipe"]
    front, rear, stack, sort, wipe = map(suite.episode, range(5))
    cube = front.scene.objects[front.scene.goals[0].move]
    assert cube.xy == pytest.approx([0.053, -0.2], abs=1e-5)
    assert (cube.yaw, cube.rgb, cube.shade, len(front.scene.objects)) == (20.5, (255, 178, 178), (255, 178, 178), 4)
    assert front.scene.instruction == "Pick up the front object and place it into the left container."
    assert (front.relations, front.rules, rear.scene.goals) == (("front", "left"), "original", (Goal((1, 2)),))
    assert [item.scale for item in stack.scene.objects] == [1.5, 1.5]
    assert sort.scene.objects[0].color == "orange"
    assert sort.scene.objects[0].footprint.convex_hull.intersects(sort.scene.objects[1].footprint.convex_hull)
    sponge, area = (wipe.scene.objects[index] for index in (wipe.scene.goals[0].move, wipe.scene.goals[0].to))
    assert ([*sponge.xy, *area.xy], sponge.yaw) == (pytest.approx([0.15, -0.3, 0.25, 0.25], abs=1e-5), 30)


@pytest.mark.slow
def test_a_partial_folder_is_played_and_its_run_opens_without_it(cli):
    status, out, err = cli("eval", "original=data", "suite=all", *PLAY, "out=r")
    assert status == 0 and "no common_sense, complex, visual" in err
    assert "has 5 episodes of spatial, where EmbodiedBench has 48" in out
    summary = read_json("r/suite=spatial/summary.json")
    assert (summary["num_success"], summary["strict"]["num_success"], summary["num_pending"]) == (5, 5, 0)
    assert [summary[key] for key in ("source", "rules", "viewpoint")] == ["stored", "original", "original"]
    record = read_json("r/suite=spatial/episodes/0001/episode.json")
    assert record["stored_as"] == "pick_cube_relative/variation2/episodes/episode10"
    assert (
        "front is smaller X" in record["turns"][0]["prompt"] and "wrong placement" not in record["turns"][0]["prompt"]
    )
    shutil.rmtree("data")
    status, out, _ = cli("compare", "r", "out=c")
    assert status == 0 and "unfinished" not in out and "Under strict rules" in Path("c/comparison.md").read_text()
    assert cli("export", "r", "out=e")[0] == cli("video", "r/suite=base", "episode=0", "frames=2", "out=s.png")[0] == 0


def test_runs_of_partial_folders_pair_by_the_stored_episode_and_not_by_its_id(cli, monkeypatch):
    # Two episodes of one scene, with other words. Without the first, the second gets its ID.
    assert cli("eval", "original=data", "task=pick", *PLAY, "out=whole")[0] == 0
    shutil.copytree("data", "part", ignore=shutil.ignore_patterns(FIRST.name))
    assert cli("eval", "original=part", "task=pick", *PLAY, "out=partial")[0] == 0
    assert cli("compare", "whole", "partial", "out=c")[0] == 0
    (pair,) = read_json("c/comparison.json")["pairs"]
    assert [pair[key] for key in ("episodes", "unpaired_a", "other_goal", "other_instruction")] == [1, 1, 0, 0]
    shown = []
    monkeypatch.setattr("tablehand.cli.video.write_strip", lambda tiles, *rest: shown.extend(tiles))
    cli("video", "whole", "partial", "episode=1", "out=both.png")
    assert [tile.folder.name for tile in shown] == ["0001", "0000"]
    status, _, err = cli("video", "whole", "partial", "episode=0", "out=both.png")
    assert status == 2 and "has not played pick_cube_relative/variation2/episodes/episode9" in err


def test_a_missing_folder_names_the_data_set_that_the_original_names(cli):
    assert "huggingface.co/datasets/EmbodiedBench/EB-Manipulation" in cli("eval", "original=nowhere")[2]


def test_shards_resume_from_a_moved_folder_but_not_from_other_episodes(cli):
    settings = *PLAY, "task=pick", "shards=2", "out=r"
    assert cli("eval", "original=data", *settings, "shard=0")[0] == 0
    Path("data").rename("moved")
    assert cli("eval", "original=moved/spatial", *settings)[0] == 0
    assert read_json("r/summary.json")["by_task"].keys() == {"pick"} and read_json("r/summary.json")["num_success"] == 2
    shutil.rmtree("moved/spatial/eval/wipe_table_relative")
    assert "fingerprints.stored" in cli("eval", "original=moved", *settings)[2]


@pytest.mark.slow
@pytest.mark.parametrize(
    "options", ["perception=rgbd prompt=gr3d", "control=other_image+shuffled_list wrist_view=true"]
)
def test_the_shipped_model_is_told_the_originals_directions(cli, options):
    status, out, _ = cli("prompt", "original=data", *options.split(), "out=p")
    assert status == 0 and "Pick up the front object" in out and "front is smaller X" in out


def test_one_subsets_folder_names_its_suite(cli):
    assert "Wipe the vertical area." in cli("run", "original=data/base", *PLAY, "out=r")[1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("original=nowhere", "does not exist"),
        ("original=data/spatial/eval", "has no folder such as"),
        ("original=data suite=visual", "It has: base, spatial"),
        ("original=data suite=precise", "no suite=precise"),
        ("original=data indexes=3-5", "no episode 5"),
        ("original=data viewpoint=camera", "never reworded"),
        ("original=data control=opposite", "never reworded"),
        ("original=data control=other_image", "needs a second stack episode"),
    ],
)
def test_what_cannot_be_played_is_refused(cli, arguments, message):
    status, _, err = cli("eval", *arguments.split(), *PLAY, "out=r")
    assert status == 2 and message in err and not Path("r").exists()


@pytest.mark.parametrize("name", ["task_base.ttm", "waypoint_sets.ttm", "configs.pkl"])
@pytest.mark.parametrize("harm", ["missing", "empty", "cut", "text", "foreign"])
def test_a_bad_file_is_named_before_anything_is_played(cli, name, harm):
    path = LAST / name
    whole = path.read_bytes()
    foreign = pickle.dumps({"other": "thing"}) if name.endswith("pkl") else model(part("lamp", 0, 0))
    contents = {"empty": b"", "cut": whole[:-12], "text": b"version https://git-lfs\n", "foreign": foreign}
    path.unlink() if harm == "missing" else path.write_bytes(contents[harm])
    status, _, err = cli("eval", "original=data", *PLAY, "out=r")
    assert status == 2 and str(path) in err and not Path("r").exists()


def test_a_pickle_is_never_run():
    class Harmful:
        def __reduce__(self):
            return Path.touch, (Path("ran"),)

    (FIRST / "configs.pkl").write_bytes(pickle.dumps([Harmful(), "high_level_descriptions", "Go."]))
    assert Suite(original="data").episode(0).scene.instruction == "Go." and not Path("ran").exists()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (packed(b"ab", size=2**30), "more than the limit of 8 MB"),
        (packed(chunk(b"abc", b"") * 20_000 + b"EOF"), "damaged"),
        (packed(b"ab")[:1021] + bytes(100_000), "damaged"),
        (model(part("a", 0, 0, parent="b"), part("b", 0, 0, parent="a")), "damaged"),
        (model(part("a", float("nan"), 0)), "damaged"),
    ],
    ids=["size", "chunks", "tree", "cycle", "nan"],
)
def test_a_hostile_model_is_refused(content, message):
    Path("m.ttm").write_bytes(content)
    with pytest.raises(InputError, match=message):
        read_model(Path("m.ttm"))


WHOLE = model(part("cube_basic0", 0.1, 0.2), part("cube_visual0", 0, 0, parent="cube_basic0"))


@settings(max_examples=150)
@given(st.integers(1021, len(WHOLE) - 1), st.integers(0, 255))
def test_a_changed_byte_gives_objects_or_an_error_that_names_the_file(tmp_path_factory, at, byte):
    path = tmp_path_factory.getbasetemp() / "changed.ttm"
    path.write_bytes(WHOLE[:at] + bytes([byte]) + WHOLE[at + 1 :])
    try:
        assert len(read_model(path)) <= 2
    except InputError as error:
        assert str(path) in str(error)


@pytest.mark.slow
@pytest.mark.skipif(not REAL.exists(), reason="EmbodiedBench's episodes are not distributed with tablehand")
def test_real_episodes_agree_with_another_reader_and_the_expert_wins_them(cli):
    shutil.unpack_archive(REAL / "episodes.tar.xz", "real")
    expected = json.loads((REAL / "expected.json").read_text())
    assert cli("eval", "original=real", "suite=all", *PLAY, "out=r")[0] == 0
    records = [read_json(path) for path in Path("r").glob("*/episodes/*/episode.json")]
    assert [record["strict_success"] for record in records] == [1] * len(expected)
    for record in records:
        facts = expected[f"{record['suite']}/eval/{record['stored_as']}"]
        scene = Suite(record["suite"], original="real").episode(int(record["id"])).scene
        by_place = {(item.shape, *to_cell([*item.xy, 0])[:2]): n for n, item in enumerate(scene.objects)}
        found = {name: by_place.pop((each["shape"], *each["at"])) for name, each in facts["objects"].items()}
        assert (by_place, scene.instruction) == ({}, facts["instruction"])
        assert scene.goals == (Goal((found[facts["move"]], found[facts["to"]])),)
        for name, each in facts["objects"].items():
            item = scene.objects[found[name]]
            assert abs((item.yaw - each["yaw"] + 180) % 360 - 180) < 0.51
            assert [channel / 255 for channel in item.rgb] == pytest.approx(each["rgb"], abs=0.008)


def test_a_star_that_is_stacked_square_does_not_stick_to_the_one_below():
    stars = thing("star", 41, 76, yaw=99, original=True), thing("star", 41, 76, 20, yaw=99, original=True)
    with table(*stars, goals=()) as tabletop:
        go(tabletop, 41, 76, 21, CLOSE)
        assert go(tabletop, 41, 76, 30, CLOSE).holding == 1 and tabletop.listed_objects()[0].cell[2] == 16
