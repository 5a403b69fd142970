import json
import random
import re
from pathlib import Path

import pytest
from chat_server import completion, failure, text_of
from data_sets import color_set, read_lines, sample, write_lines
from PIL import Image
from scipy.stats import binomtest
from tables import read_json

from tablehand.recipe.charts import radar_values
from tablehand.recipe.scoring.metrics import estimate, relative_accuracy


def test_relative_accuracy_counts_the_ten_tolerances():
    guesses = 100, 104, 106, 88, 149, 151, -100
    assert [relative_accuracy(guess, 100) for guess in guesses] == [1, 1, 0.9, 0.8, 0.1, 0, 0]
    assert (relative_accuracy(0, 0), relative_accuracy(1, 0)) == (1, 0)


def test_relative_accuracy_is_that_of_lmms_eval_at_every_boundary():
    assert relative_accuracy(3, 4) == 0.6
    # In its floats, an error of exactly 20% or 45% is outside that tolerance.
    scores = [relative_accuracy(guess, 20) for guess in range(19, 9, -1)]
    assert scores == [1, 0.9, 0.8, 0.6, 0.6, 0.5, 0.4, 0.3, 0.1, 0.1]


@pytest.mark.parametrize("right", [0, 7, 20])
def test_independent_questions_get_about_wilsons_interval(right):
    interval = binomtest(right, 20).proportion_ci(method="wilson")
    assert estimate((n, float(n < right)) for n in range(20)).ci95 == pytest.approx(list(interval), abs=0.006)


def test_intervals_cover_the_truth_when_scenes_differ_in_difficulty():
    rng, covered = random.Random(0), 0
    for _ in range(400):
        rates = [rng.choice((0.2, 0.8)) for _ in range(25)]
        low, high = estimate((n, float(rng.random() < rate)) for n, rate in enumerate(rates) for _ in range(20)).ci95
        covered += low <= 0.5 <= high
    assert 0.92 <= covered / 400 <= 0.98


def test_the_radar_puts_the_best_at_one_and_the_worst_at_a_fifth():
    assert radar_values([[10, -5, 3], [30, -15, 3], [20, 5, 3]]) == [
        pytest.approx(row) for row in ([0.2, 0.6, 1], [1, 0.2, 1], [0.6, 1, 1])
    ]


def mixed_questions():
    two, four = "\nA. yes\nB. no", "\nA. one\nB. two\nC. three\nD. four"
    Image.new("RGB", (8, 8)).save("a.png")
    entries = [
        sample(f"<image>\nq1{two}", "A", "a.png", capability="SR", options=["yes", "no"], answer="A"),
        sample("<image>q2", "no", "a.png", capability="sr", options=["yes", "no"], answer="b"),
        sample(f"q3{four}\nAnswer with a letter.", "C", capability="PT"),
        sample("q4 Options: A: one, B: two, C: three, D: four", "A. one", capability="CR"),
        sample("q5", "40", capability="MM"),
        sample("q6", "1999"),
        sample("plan", "{}", capability="action"),
    ]
    return write_lines("questions.jsonl", entries)


def scripted(body):
    """It knows q1 and q3, says A to q2 and q4, and is a little off with the numbers."""
    text = text_of(body)
    name = re.search(r"q\d", text)[0]
    if known := {"q1": "yes", "q3": "three"}.get(name):
        return completion(re.search(rf"(\w)\. {known}", text)[1])
    return completion({"q5": "45", "q6": "1998"}.get(name, "A"))


def test_the_measures_on_a_case_worked_by_hand(cli, server):
    server.answer = scripted
    status, shown, _ = cli("qa", mixed_questions(), *server.settings, "circular=true", "out=scores")
    assert status == 0
    scores = read_json(Path("scores/scores.json"))
    values = {
        key: scores["all"][key]["value"] for key in ("accuracy", "chance_adjusted", "circular", "relative_accuracy")
    }
    # 3 of 4 choices, where chance gives 1.5. The year is wrong, and an error of 12.5% is within 8 tolerances.
    assert values == pytest.approx({"accuracy": 0.6, "chance_adjusted": 0.6, "circular": 0.5, "relative_accuracy": 0.8})
    assert list(scores["by_capability"]) == ["MM", "SR", "PT", "CR", "general"]
    assert scores["by_capability"]["SR"]["chance_adjusted"]["value"] == 0
    assert "Not asked: 1 action demonstrations" in shown and Path("scores/radar.png").exists()
    asked = set(map(text_of, server.bodies))
    assert len(asked) == len(server.bodies) == 14
    assert {"<image>q2\nA. no\nB. yes", "q4 Options: A: two, B: three, C: four, D: one"} < asked


def test_an_outage_costs_no_reply_and_gives_no_score(cli, server):
    server.answer, server.script = scripted, [completion("A"), failure(503)]
    command = "qa", mixed_questions(), *server.settings, "model.retries=0", "model.batch_size=1", "out=scores"
    status, _, error = cli(*command)
    assert (status, "out=scores" in error, Path("scores/scores.json").exists()) == (1, True, False)
    assert (cli(*command)[0], len(server.bodies), len(read_lines("scores/answers.jsonl"))) == (0, 7, 6)
    assert "images: was True, is now False" in cli(*command, "images=false")[2]
    write_lines("questions.jsonl", [sample("q1", "A")])
    assert "fingerprints.data" in cli(*command)[2]


def test_the_control_sends_no_image_and_a_sweep_ends_in_a_table(cli, server):
    server.answer = lambda body: completion("A")
    data = color_set("a set=1", 4)
    status, shown, _ = cli("qa", f"./{data}", "-m", "images=true,false", *server.settings, "out=study")
    assert status == 0
    assert ["image_url" in json.dumps(body) for body in server.bodies] == [True] * 4 + [False] * 4
    assert "<image>" not in "".join(map(text_of, server.bodies[4:]))
    assert [line.split(" | ")[0] for line in Path("study/study.md").read_text().splitlines()[2:]] == [
        "| images=true",
        "| images=false",
    ]
    assert "without images" in shown and Path("study/study.png").exists()


def test_the_request_settings_reach_the_server_and_a_change_is_refused(cli, server):
    server.answer = lambda body: completion("A")
    command = "qa", color_set("data", 2), *server.settings, "model.temperature=0.5", "model.seed=3", "out=scores"
    assert cli(*command, "model.top_p=0.9")[0] == 0
    assert [(body["top_p"], body["temperature"], "seed" in body) for body in server.bodies] == [(0.9, 0.5, True)] * 2
    assert "model.top_p: was 0.9, is now 0.8" in cli(*command, "model.top_p=0.8")[2]


def test_half_of_a_surrogate_pair_in_a_reply_is_scored(cli, server):
    server.answer = lambda body: completion("A \ud83d")
    assert cli("qa", color_set("data", 2), "-m", "seed=0,1", *server.settings, "out=study")[0] == 0
    assert [each["score"] for each in read_lines("study/seed=0/answers.jsonl")] == [1, 1]


def test_markup_in_a_label_stays_text(cli, server):
    server.answer = lambda body: completion("A")
    labels = "[red]x[/blue]", "$\\bad{$", "a|<b>\x1b[2J"
    write_lines("q.jsonl", [sample("Which?\nA. this\nB. that", "A", capability=label) for label in labels])
    status, shown, _ = cli("qa", "q.jsonl", "-m", "seed=0,1", *server.settings, "out=study")
    assert (status, "[red]x[/blue]" in shown, "\x1b" in shown) == (0, True, False)
    assert "a\\|\\<b\\>" in Path("study/study.md").read_text()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "Name the data, as in"),
        (["a", "b"], "takes one path"),
        (["nowhere"], "Cannot read nowhere"),
        (["questions.jsonl", "model=expert"], "only play episodes"),
        (["questions.jsonl", "model.constrained=true"], "these are questions"),
        (["questions.jsonl", "marks=ids"], "Add perception=rgbd"),
        (["questions.jsonl", "perception=rgbd", "images=false"], "images=false has none"),
        (["questions.jsonl", "perception=rgbd", "views=0"], "views must be between"),
        (["questions.jsonl", "prompt=op"], "Unknown setting 'prompt'"),
    ],
)
def test_a_bad_command_is_named(cli, arguments, message):
    mixed_questions()
    status, _, error = cli("qa", *arguments, "out=scores")
    assert (status, message in error, Path("scores").exists()) == (2, True, False), error
