"""Replies in many wordings. Those of the two text files are model-written and model-labelled.

There, a line with # gives a question and any options. Each line below it is a reading, or - for none, and a reply.
"""

import json
from pathlib import Path

import pytest
from benchmark_files import inline, write_table
from chat_server import completion, text_of
from data_sets import read_lines, sample, write_lines
from tables import ROOT

from tablehand.recipe.scoring.answers import read_choice, read_number

FAULTS = ROOT.parent / "shared" / "faults" / "questions" / "replies.jsonl"


def labelled(name):
    for line in Path(__file__).with_name(name).read_text(encoding="utf-8").splitlines():
        if line.startswith("#"):
            question, *options = (part.strip() for part in line[1:].split("|"))
        else:
            meant, reply = line.split(" | ", 1)
            yield question, options, reply.replace("\\n", "\n"), None if meant == "-" else meant


def test_a_number_is_told_from_those_beside_it():
    cases = list(labelled("number_replies.txt"))
    read = {(question, reply): read_number(reply, question=question) for question, _, reply, _ in cases}
    assert read == {(question, reply): meant and float(meant) for question, _, reply, meant in cases}
    assert len(read) > 300


def test_a_reply_that_says_more_than_an_option_is_not_that_option():
    cases = list(labelled("choice_replies.txt"))
    read = [(reply, read_choice(reply, options, question=question)) for question, options, reply, _ in cases]
    assert read == [(reply, meant and "ABCD".index(meant)) for _, _, reply, meant in cases]
    assert len(read) > 150


@pytest.mark.parametrize(
    ("reply", "number"),
    [
        ("Over all 16 frames I count three lamps.", 3),
        ("There are 5 lamps: 3 on the desk and 2 by the bed.", 5),
        ("12 square meters (3m x 4m)", 12),
        ("Roughly 90 cm (about 3 feet).", 90),
        ("I see 4 chairs and 1 table.", None),
    ],
)
def test_without_the_question_a_number_is_read_only_where_it_is_clear(reply, number):
    assert read_number(reply) == number


def test_the_reported_replies_are_read():
    if not FAULTS.exists():
        pytest.skip(f"Needs the replies in {FAULTS}.")
    for case in map(json.loads, FAULTS.read_text(encoding="utf-8").splitlines()):
        if "options" in case:
            assert read_choice(case["reply"], case["options"]) == (case["means"] and "ABCD".index(case["means"]))
        else:
            assert read_number(case["reply"], question=case["question"]) == case["means"]


def test_a_benchmarks_number_is_converted_to_the_unit_that_its_question_names(cli, server):
    cases = {
        "object_size_estimation": ("How long is the sofa, measured in centimeters?", 180, "1.8 m (6 feet)"),
        "object_abs_distance": ("How far is the sofa from the bed (in meters)?", 1.5, "In frame 3 it is 150 cm."),
        "object_counting": ("How many chair(s) are in this room?", 4, "Around 2 tables stand four chairs."),
    }
    rows = [
        {"index": n, "question": question, "answer": answer, "question_type": kind, "image": inline(n)}
        for n, (kind, (question, answer, _)) in enumerate(cases.items())
    ]
    server.answer = lambda body: completion(next(reply for asked, _, reply in cases.values() if asked in text_of(body)))
    assert cli("qa", write_table("VSI-Bench.tsv", rows), *server.settings, "out=scores")[0] == 0
    assert [(answer["read"], answer["score"]) for answer in read_lines("scores/answers.jsonl")] == [
        (180, 1),
        (1.5, 1),
        (4, 1),
    ]


def test_a_text_answer_that_is_a_number_or_yes_may_stand_in_a_sentence_and_must_be_exact(cli, server):
    cases = [
        ("How many chairs are there?", "2", "There are two chairs at 1 table.", 1),
        ("In which year was it built?", "1999", "It was built in 1998.", 0),
        ("What is on the door?", "007", "7", 0),
        ("What lies on the bed?", "cat", "It's a cat.", 1),
        ("What lies on the rug?", "cat", "It is a cat toy.", 0),
        ("Is the door open?", "yes", "Yes, it stands ajar.", 1),
        ("Is the window open?", "yes", "No, but the door is.", 0),
    ]
    write_lines("q.jsonl", [sample(question, answer) for question, answer, _, _ in cases])
    server.answer = lambda body: completion(next(reply for asked, _, reply, _ in cases if asked in text_of(body)))
    assert cli("qa", "q.jsonl", *server.settings, "out=scores")[0] == 0
    assert [answer["score"] for answer in read_lines("scores/answers.jsonl")] == [score for *_, score in cases]
