import csv
import random
from pathlib import Path

import pytest
from benchmark_files import FILES, inline, write_benchmark, write_table
from chat_server import completion, failure, text_of
from data_sets import read_lines
from tables import read_json

from tablehand.recipe.scoring.answers import read_number
from tablehand.recipe.scoring.benchmarks.catalog import BENCHMARKS
from tablehand.recipe.scoring.benchmarks.files import BenchmarkFiles
from tablehand.recipe.scoring.config import BenchmarkName, QaConfig
from tablehand.recipe.scoring.metrics import estimate

GUESSER = "model._target_=benchmark_files.Guesser"
# What VLMEvalKit makes of the same replies, in percent: benchmarks/against_vlmevalkit.py.
THEIRS = {
    "VSI-Bench": {"mean_over_types": 33.687271},
    "MMSIBench_wo_circular": {"accuracy": 28.333333},
    "MindCubeBench_tiny_raw_qa": {"accuracy": 36.666667},
    "ViewSpatialBench": {"accuracy": 41.666667},
    "SiteBenchImage": {"chance_adjusted": 6.896552},
    "SiteBenchVideo": {"chance_adjusted": -18.762887},
    "BLINK": {"accuracy": 38.333333},
    "3DSRBench": {"circular": 9.0, "accuracy": 31.0, "flip": 19.166667, "flip_circular": 3.333333},
    "EmbSpatialBench": {"accuracy": 26.666667},
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    path = tmp_path_factory.mktemp("benchmarks")
    for stem in FILES:
        write_benchmark(path, stem)
    return path


def scored(cli, *arguments, out="scores"):
    status, shown, error = cli("qa", *arguments, f"out={out}")
    assert status == 0, error
    return read_json(Path(out, "scores.json"))["benchmark"], shown


def read(path, **settings):
    return BenchmarkFiles(QaConfig(data=path, **settings), lambda: None)


def choice(index, answer="A", **cells):
    return {"index": index, "question": "Which?", "A": "up", "B": "down", "answer": answer, "image": inline(0)} | cells


@pytest.mark.slow
@pytest.mark.parametrize("stem", FILES)
def test_the_scores_are_vlmevalkits(cli, folder, stem):
    scores, shown = scored(cli, folder / f"{stem}.tsv", GUESSER, "frames=2")
    assert scores["measure"] == next(iter(THEIRS[stem]))
    assert {key: 100 * scores["measures"][key]["value"] for key in THEIRS[stem]} == pytest.approx(THEIRS[stem])
    low, high = scores["headline"]["ci95"]
    assert low < scores["headline"]["value"] < high
    assert f"{100 * scores['headline']['value']:.1f} (" in shown
    assert bool(scores["notes"]) == stem.startswith("Site")


@pytest.mark.parametrize(
    ("stem", "number", "layout"),
    [
        (
            "VSI-Bench",
            1,
            "<image><image>The images are frames from one video.\nHow large is object 0?\nReply with only",
        ),
        ("VSI-Bench", 5, "<image><image>The images are frames from one video.\nWhere is object 4?\nA. {}\nB. {}\n"),
        ("MMSIBench_wo_circular", 2, "<image><image>Where is object 1?\nOptions: A: {}, B: {}"),
        ("MindCubeBench_tiny_raw_qa", 1, "<image><image>\nOf 'A. up B. down', write <answer>A. up</answer>.\nWhere"),
        ("ViewSpatialBench", 1, "<image>Question: Where is object 0?\nChoices: A. {}\nB. {}\n"),
        ("SiteBenchImage", 2, "Question: Where is object 1?\nOptions:\nA: <image>\nB: <image>\n"),
        ("SiteBenchVideo", 1, "<image><image>The question below is about this video. "),
        ("BLINK", 1, "<image>Question: Where is object 0?\nOptions:\nA. {}\nB. {}\n"),
        ("EmbSpatialBench", 2, "<image>Question: Where is object 1?\nOptions:\nA: {}\nB: {}\n"),
    ],
)
def test_each_has_its_own_prompt_which_the_control_keeps(folder, stem, number, layout):
    shown, blind = (
        dict(read(folder / f"{stem}.tsv", samples=number, frames=2, images=images).questions())[number]
        for images in (True, False)
    )
    assert shown.prompt.startswith(layout.format(*shown.options))
    assert (blind.prompt, blind.pictures) == (shown.prompt.replace("<image>", "").lstrip(), ())


def test_options_rotate_in_the_files_own_prompt_and_take_their_images_along(folder):
    ((_, cube),) = read(folder / "MindCubeBench_tiny_raw_qa.tsv", samples=1).questions()
    assert (
        f"'A. up B. down', write <answer>A. up</answer>.\nWhere is object 0? A. {cube.options[1]} "
        in cube.rotated(1).prompt
    )
    site = dict(read(folder / "SiteBenchImage.tsv", samples=2).questions())[2]
    shades, moved = ([load().getpixel((0, 0))[0] for load in each.pictures] for each in (site, site.rotated(1)))
    assert moved == [*shades[1:], shades[0]] != shades


@pytest.mark.slow
def test_site_pools_its_two_files_and_a_sweep_lists_the_headlines(cli, folder):
    status, shown, _ = cli("qa", folder, GUESSER, "images=false", "-m", "benchmark=site,blink", "out=study")
    answers = read_lines("study/benchmark=site/answers.jsonl")
    chance = sum(1 / len(each["options"]) for each in answers)
    pooled = (sum(each["score"] for each in answers) - chance) / (120 - chance)
    scores = read_json(Path("study/benchmark=site/scores.json"))["benchmark"]
    assert (status, len(answers), scores["headline"]["value"], scores["notes"]) == (0, 120, pytest.approx(pooled), [])
    assert "| benchmark=blink | BLINK | Accuracy | 38.3" in Path("study/study.md").read_text()
    assert "Chance-adjusted" in shown and Path("study/study.png").exists()
    assert "-m benchmark=vsi,mmsi," in cli("qa", folder, GUESSER)[2]


def test_a_few_samples_keep_their_variants_and_are_marked_as_a_part(cli, folder):
    scores, shown = scored(cli, folder / "3DSRBench.tsv", GUESSER, "samples=2")
    counts = {key: each["count"] for key, each in scores["measures"].items()}
    assert counts == {"circular": 3, "accuracy": 6, "flip": 4, "flip_circular": 2}
    assert "Only 6 of the 200 rows" in shown and "3DSRBench (in part)" in shown
    assert read_json(Path("scores/scores.json"))["scenes"] == 2


def test_a_file_without_rotations_is_not_called_circular(cli, server):
    server.answer = lambda body: completion("A")
    command = write_table("3dsrbench_v1.tsv", [choice("VIN6MS3J"), choice("VIN6MS3J-flip", "B")]), *server.settings
    scores, shown = scored(cli, *command)
    assert (scores["measure"], scores["headline"]["value"], scores["measures"]["flip"]["value"]) == ("accuracy", 0.5, 0)
    assert "add circular=true" in shown
    scores, _ = scored(cli, *command, "circular=true")
    assert (scores["measure"], scores["headline"]["value"], len(server.bodies)) == ("circular", 0, 4)


@pytest.mark.parametrize("has_column", [True, False])
def test_vlmevalkits_circular_files_are_scored_by_their_groups(cli, server, has_column):
    server.answer = lambda body: completion("A")
    rows = [choice(1), choice(2), choice(1_000_001), choice(1_000_002, "B")]
    rows = [row | {"g_index": row["index"] % 10**6} for row in rows] if has_column else rows
    scores, _ = scored(cli, write_table("BLINK_circular.tsv", rows), *server.settings)
    assert {key: each["value"] for key, each in scores["measures"].items()} == {"circular": 0.5, "accuracy": 0.75}


def test_the_mean_over_types_has_an_interval_that_covers():
    rng, covered, types = random.Random(0), 0, ((0.2, 1), (0.6, 8))
    for _ in range(400):
        scenes = [(n, rng.choice((-0.15, 0.15))) for n in range(30)]
        rows = [(n, rate + shift, 1 / size) for n, shift in scenes for rate, size in types for _ in range(size)]
        low, high = estimate([(n, float(rng.random() < p)) for n, p, _ in rows], [row[2] for row in rows]).ci95
        covered += low <= 0.4 <= high
    assert 0.92 <= covered / 400 <= 0.98


def test_vsis_directions_are_three_types_until_all_are_there(cli, server):
    server.answer = lambda body: completion("A")
    types = "route_planning", *(f"object_rel_direction_{level}" for level in ("easy", "medium", "hard"))
    rows = [choice(n, "B" if n else "A", question_type=name) for n, name in enumerate(types)]
    for count, mean in (3, 1 / 3), (4, 1 / 2):
        scores, shown = scored(cli, write_table("VSI-Bench.tsv", rows), *server.settings, f"samples={count}")
        assert (scores["headline"]["value"], "Not every type" in shown) == (pytest.approx(mean), True)


def test_a_count_may_be_a_word():
    replies = (
        "Three.",
        "There are two chairs.",
        "I cannot tell which one.",
        "twenty five",
        "two point five",
        "One is 3 m.",
    )
    assert list(map(read_number, replies)) == [3, 2, None, 25, 2.5, 3]


@pytest.mark.slow
def test_it_resumes_but_not_with_other_frames_or_as_another_benchmark(cli, server, folder):
    server.answer, server.script = lambda body: completion("2"), [completion("2"), failure(503)]
    command = "qa", folder / "VSI-Bench.tsv", *server.settings, "model.retries=0", "model.batch_size=1", "out=scores"
    assert cli(*command, "samples=4")[0] == 1
    assert (cli(*command, "samples=4", "benchmark=vsi", f"media={folder}")[0], len(server.bodies)) == (0, 5)
    assert {text_of(body).count("<image>") for body in server.bodies} == {32}
    # Those on one video follow each other.
    assert [each["id"] for each in read_lines("scores/answers.jsonl")] == ["0", "3", "1", "2"]
    assert "frames: was None, is now 8" in cli(*command, "samples=4", "frames=8")[2]
    scored(cli, write_table("BLINK.tsv", [choice(0)]), GUESSER, out="other")
    assert "fingerprints.data" in cli("qa", "BLINK.tsv", GUESSER, "benchmark=mmsi", "out=other")[2]


def test_the_predictions_keep_each_reply_as_text(cli, server):
    replies = ['=1+1\t"A"\nB', "A \ud83d"]
    server.script = list(map(completion, replies))
    scored(cli, write_table("BLINK.tsv", [choice(7), choice(8)]), *server.settings, "model.batch_size=1")
    with Path("scores/predictions-BLINK.tsv").open(newline="", encoding="utf-8") as file:
        first, second = csv.DictReader(file, delimiter="\t")
    assert first == {
        "index": "7",
        "question": "Which?",
        "A": "up",
        "B": "down",
        "answer": "A",
        "prediction": f" {replies[0]}",
    }
    assert second["prediction"].startswith("A ")


def test_a_renamed_file_is_known_by_its_rows(folder):
    assert tuple(BENCHMARKS) == BenchmarkName.__args__
    for name, benchmark in BENCHMARKS.items():
        for stem in benchmark.files:
            Path("renamed.tsv").write_bytes((folder / f"{stem}.tsv").read_bytes())
            assert read("renamed.tsv", images=False).name == name


@pytest.mark.parametrize(
    ("file", "category", "arguments", "message"),
    [
        ("mine.tsv", "depth", [], "Add benchmark=NAME"),
        ("MMSIVideoBench.tsv", "Planning", [], "Add benchmark=NAME"),
        ("BLINK.tsv", "MSR", [], "Add benchmark=blink or benchmark=mmsi"),
        ("BLINK.tsv", "Jigsaw", ["benchmark=blnk"], "Did you mean 'blink'"),
        ("BLINK.tsv", "Jigsaw", ["benchmark=vsi"], "Unknown question_type 'Jigsaw'"),
        ("BLINK.tsv", "Jigsaw", ["perception=rgbd"], "needs depth"),
        ("BLINK.tsv", "Jigsaw", ["media=nowhere"], "media must be a folder"),
        ("BLINK.tsv", "Jigsaw", ["frames=0"], "frames must be between"),
        ("q.jsonl", "Jigsaw", ["frames=8"], "frames is for a benchmark's .tsv file"),
    ],
)
def test_what_is_ambiguous_or_wrong_is_named(cli, file, category, arguments, message):
    status, _, error = cli("qa", write_table(file, [choice(0, category=category)]), GUESSER, *arguments, "out=scores")
    assert (status, message in error, Path("scores").exists()) == (2, True, False), error


def test_a_question_with_a_refused_rotation_is_left_out_of_the_circular_score(cli, folder, server):
    server.script, server.answer = [completion("A"), failure(400, "Bad image.")], lambda body: completion("A")
    command = "qa", folder / "3DSRBench.tsv", *server.settings, "samples=2", "model.batch_size=1", "out=run"
    assert cli(*command)[0] == 1
    partial = read_json("run/scores.json")["benchmark"]["headline"]["count"]
    assert cli(*command)[0] == 0
    assert 0 < partial < read_json("run/scores.json")["benchmark"]["headline"]["count"]
