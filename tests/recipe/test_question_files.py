# ruff: noqa: RUF001
import json
from pathlib import Path

import pytest
from chat_server import completion
from data_sets import read_lines, sample, write_lines
from PIL import Image

from tablehand.agent.models import Completion
from tablehand.errors import InputError
from tablehand.recipe.scoring.config import QaConfig
from tablehand.recipe.scoring.evaluation import QaEvaluation

CUPS = ["red cup", "blue cup"]


def question(text, reply="B", **fields):
    config = QaConfig(data=write_lines("q.jsonl", [sample(text, reply, **fields)]), out="scores")
    ((_, read),) = QaEvaluation(config).questions()
    return read


@pytest.mark.parametrize("options", [None, CUPS, ["A. red cup", "B. blue cup"], {"B": "blue cup", "A": "red cup"}])
@pytest.mark.parametrize(
    "layout",
    [
        "Which?\na) {}\nb) {}",
        "Which? (a) {} (b) {}",
        "Which?\nA - {}\nB - {}",
        "Which? A\xa0-\xa0{} B\xa0-\xa0{}",
        "Which?\nA．{}\nB．{}",
        "哪个？Ａ、{}，Ｂ、{}。请回答字母。",
        "哪个（A）{}（B）{}",
        "Which?\nA {}\nB {}",
        "Which?\n- **A.** {}\n- **B.** {}",
        "Which?\n[A] {}\n\n[B] {}\n",
        "Is it (A) {} or (B) {}?",
        "Which? A. {} B. {} Answer with the letter.",
        "Which? A: {}, B: {}. Think before you speak.",
        "Which?\nA. {}\nB. {} (give one letter)",
        "Which?\nA. {}\nB. {}. Please select the best option.",
        "Which is at point A. It is not B. Look:\nA. {}\nB. {}\nIgnore point C. Be brief.",
    ],
)
def test_options_are_found_and_rotated_where_they_stand(layout, options):
    read = question(layout.format(*CUPS), options=options)
    assert (read.options, read.truth, read.prompt) == (tuple(CUPS), 1, layout.format(*CUPS))
    assert read.rotated(1).prompt == layout.format(*CUPS[::-1])
    assert [read.grade(Completion(reply))[1] for reply in ("B", "b", "The blue cup.", "A")] == [1, 1, 1, 0]


@pytest.mark.parametrize(
    "options",
    [
        ("point A.", "point B."),
        ("Paris", "St. Louis County Town"),
        ("Wait. Then turn to the left.", "Go on. Then turn to the right."),
        ("Drop the cup", "Pick one cup"),
        ("C", "C++"),
    ],
)
@pytest.mark.parametrize("gap", [" ", "\n"])
def test_an_option_keeps_all_its_words(options, gap):
    assert question(f"Which?{gap}A. {options[0]}{gap}B. {options[1]}").options == options


@pytest.mark.parametrize(
    ("text", "fields", "prompt"),
    [
        ("Which?", {"options": ["A. red cup", "B. blue cup"]}, "Which?\nA. red cup\nB. blue cup"),
        ("Which?", {"choices": ["(a) red cup", "(b) blue cup"]}, "Which?\nA. red cup\nB. blue cup"),
        ("Who?", {"options": ["A. Smith", "J. Jones"]}, "Who?\nA. A. Smith\nB. J. Jones"),
        ("Which?\nA. Red  cup.\nB. Blue  cup.", {"options": CUPS}, "Which?\nA. Red  cup.\nB. Blue  cup."),
        ("Which?\nA. red cup\nB. blue cup", {"options": ["A", "B"]}, "Which?\nA. red cup\nB. blue cup"),
        ("Which?\n- red cup\n- blue cup\nBe brief.", {"options": CUPS}, "Which?\nA. red cup\nB. blue cup\nBe brief."),
        ("Which? Options: red cup, blue cup", {"options": CUPS}, "Which? Options:\nA. red cup\nB. blue cup"),
    ],
)
def test_options_are_shown_once_with_one_letter(text, fields, prompt):
    assert question(text, **fields).prompt == prompt


@pytest.mark.parametrize("options", [None, CUPS])
@pytest.mark.parametrize("key", ["answer", "GT"])
@pytest.mark.parametrize("answer", ["B", "(B)", "b.", "Ｂ", "Blue cup", "B. blue cup", "blue cup (B)"])
def test_an_answer_is_a_letter_or_an_options_text(options, key, answer):
    assert question("Which?\nA. red cup\nB. blue cup", "Hm.", options=options, **{key: answer}).truth == 1


@pytest.mark.parametrize("options", [None, [2, 0, 1]])
@pytest.mark.parametrize("answer", [0, 0.0, "0"])
def test_a_number_is_an_options_text_and_no_index(options, answer):
    assert question("How many?\nA. 2\nB. 0\nC. 1", "Hm.", options=options, answer=answer).truth == 1


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"answer": "E"}, "it has options A to B"),
        ({"answer": "A, B"}, "it has options A to B"),
        ({"answer": 1}, "it has options A to B"),
        ({"answer": 1, "options": CUPS}, "a letter from A to B, or the text of one option"),
        ({"options": CUPS[::-1]}, "in another order"),
    ],
)
def test_an_unclear_key_is_refused(fields, message):
    with pytest.raises(InputError, match=f"q.jsonl, line 1: .*{message}"):
        question("Which?\nA. red cup\nB. blue cup", **fields)


def test_options_that_the_text_spells_out_are_rotated_whole():
    read = question("Which?\nA. red cup\nB. blue ball", options=["red", "blue"])
    assert read.rotated(1).prompt == "Which?\nA. blue ball\nB. red cup"


def test_images_that_the_text_does_not_place_come_first():
    Image.new("RGB", (8, 8)).save("a.png")
    assert question("Which?", image=["a.png", "a.png"]).prompt == "<image>\n<image>\nWhich?"


def test_the_parts_of_an_open_question_are_no_options():
    assert question("Name a) its colour b) its shape", "a) red b) round").form == "text"


@pytest.mark.parametrize(
    "fields",
    [
        {"reply": "12.5 cm"},
        {"answer": "12.5cm"},
        {"answer": "12,5 cm"},
        {"answer": "0.125 metres"},
        {"answer": "12.5", "unit": "cm"},
        {"answer": 0.125, "unit": "m"},
        {"answer": "125 mm", "unit": "cm"},
    ],
)
def test_a_length_is_scored_as_a_number_in_any_unit(fields):
    read = question("How long?", **fields)
    assert [read.grade(Completion(reply))[1] for reply in ("125 mm", "About 11 cm.", "12.5 m")] == [1, 0.8, 0]


def test_a_text_answer_keeps_its_signs_and_marks():
    pairs = ("C++", "C"), ("कील", "काल"), ("caf\u00e9", "Cafe\u0301."), ("C++", "c++")
    assert [question("Which?", truth).grade(Completion(reply))[1] for truth, reply in pairs] == [0, 0, 1, 1]


def test_a_benchmarks_array_is_asked_and_scored(cli, server):
    Path("set/examples").mkdir(parents=True)
    Image.new("RGB", (8, 8)).save("set/examples/a.png")
    turns = [{"from": "human", "value": "<image>\nWhich?\nOptions: A: red cup, B: blue cup"}]
    entries = [{"image": ["./examples/a.png"], "conversations": turns, "GT": letter} for letter in "ABB"]
    Path("set/examples/questions.json").write_text(json.dumps(entries))
    server.script = [completion("A"), completion("B"), completion("Perhaps it is (B), unless", finish_reason="length")]
    assert cli("qa", "set/examples", *server.settings, "model.batch_size=1", "out=scores")[0] == 0
    answers = read_lines("scores/answers.jsonl")
    assert [(each["line"], each["read"], each["score"]) for each in answers] == [(1, "A", 1), (2, "B", 1), (3, None, 0)]
