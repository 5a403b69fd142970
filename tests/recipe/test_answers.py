# ruff: noqa: RUF001
import json
from collections import Counter

import pytest
from tables import ROOT

from tablehand.recipe.scoring.answers import read_choice, read_number
from tablehand.recipe.words import normalised

OPTIONS = "left", "front left", "right", "2"
SHARED = ROOT.parent / "shared" / "replies"


@pytest.mark.parametrize(
    "reply",
    [
        *("B", "b)", "(B)", "[B]", "B. front left", "front left (B)", "Answer: B", "**B**", "Front-left.", "B - yes"),
        *("Ｂ．", "答案：B", '{"answer": "B"}', "\\boxed{\\text{B}}", "I choose B.", "B is correct.", "<s>B</s>"),
        "<think>A or C?</think>\n<answer>B</answer>",
        "◁think▷Is it (C)?◁/think▷ front left",
        "Some would say (C). <|begin_of_box|>front left<|end_of_box|><|endoftext|>",
        "A is tempting, but the answer is B.",
        "B\nIt is not left or right.",
        "(B) front left. The lamp is on the right (C).",
        "B. The lamp on the right hides it.",
        "It lies to the front left. The lamp is what stands on the right.",
        "It lies to the front left, while the lamp is on the right.",
        "It is not on the right, but to the front left.",
        "The lamp is on the right. The cup is across from it, so it is front left.",
        "The lamp is on the right. That puts the cup at (B) front left.",
        "Let me see. The lamp is on the right. The cup lies front left.",
        "The left holds a lamp. The front left holds a cup. The right is empty. Front left fits best.",
        "The lamp on the right hides it. I'd go with B.",
        "(A) is wrong. (B) fits the picture.",
        "A. left: no.\nB. front left: yes.\nC. right: no.\nD. 2: no.\nB",
        "B\n\nWhy this is the answer: nothing else fits.",
    ],
)
def test_a_choice_is_read_wherever_it_is_made(reply):
    assert read_choice(reply, OPTIONS) == 1


@pytest.mark.parametrize(
    "reply",
    [
        *("", "E", "left or right", "left (C)", "(C) left", "C. left, as I see it", "(A) or (B)", "A or B", "12"),
        *("<think>B", "◁think▷B", "I cannot tell.", "It is not on the left.", "Left is likely. Answer: unknown"),
        "A. left\nB. front left\nC. right\nD. 2",
        "(A). Actually, it is (C).",
    ],
)
def test_a_choice_is_never_guessed(reply):
    assert read_choice(reply, OPTIONS) is None


@pytest.mark.parametrize(
    ("options", "reply", "choice"),
    [
        (OPTIONS, "A cube lies to the right.", 2),
        (OPTIONS, "There are 2.", 3),
        (OPTIONS, "右", 2),
        (("no", "yes"), "是的。", 1),
        (("no", "yes"), "I was given no picture.", None),
        (("no", "yes"), "Yes, there is no gap.", 1),
        (("no", "yes"), "no it is not", 0),
        (("the desk", "the sofa"), "Sofa.", 1),
        (("a few", "few"), "Few.", 1),
        (("左边", "右边"), "杯子在右边。", 1),
        (("B is higher", "A is higher"), "Dot A, on the roof, seems higher than dot B.", 1),
        (("B is higher", "A is higher"), "A", 0),
        (("Mask B", "Mask A"), "Mask A fits. Mask B spills over.", 1),
        (("not visible", "visible"), "It is not visible.", 0),
        (("C", "C++"), "C++", 1),
        (("C++", "C"), "C", 1),
        (("C#", "C++", "Go"), "It is in C++.", 1),
        (("+x", "-x"), "-x", 1),
        (("काल", "कील"), "कील", 1),
        (("tea", "caf\u00e9"), "cafe\u0301", 1),
        (("$5", "€5"), "€5", None),
    ],
)
def test_options_are_told_apart_in_any_script(options, reply, choice):
    assert read_choice(reply, options) == choice


@pytest.mark.parametrize(
    ("reply", "choice"),
    [
        ("At first sight it is (C) right, though if I turn", None),
        ("My draft answer is C. Checking again, the", None),
        ("B", 1),
        ("Answer: B. The lamp on the right is", 1),
        ("(B) front left, since the lamp", 1),
        ("It may be (C).</think>It lies front left, and the", 1),
    ],
)
def test_a_reply_that_was_cut_off_may_be_all_thinking(reply, choice):
    assert read_choice(reply, OPTIONS, cut_off=True) == choice


@pytest.mark.parametrize(
    ("reply", "number"),
    [
        *(
            (reply, 12.5)
            for reply in ("12.5", "About 12.5 cm.", "0.125 m", "125mm", "12,5 cm", "１２．５", "约12.5厘米")
        ),
        *((reply, 12.5) for reply in ("3 by 4.\nAnswer: 12.5", "1 and 2\n12.5", "12.5<|im_end|>")),
        ("12.5 cm. It spans 5 tiles.\nEach is 2.5 cm.", 12.5),
        ("It spans 5 tiles of 2.5 cm, so it is 12.5 cm long.", 12.5),
        ("1. Find the cube.\n2. It is 12.5 cm long.", 12.5),
        ("1,250 centimetres", 1250),
        *((reply, None) for reply in ("", "far", "10 to 20", "3,4", "<think>12", "9" * 400)),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_number_is_read_and_never_guessed(reply, number):
    assert read_number(reply, "cm") == number


def test_a_number_that_was_cut_off_counts_only_if_it_opens_the_reply():
    replies = "12. It spans", "12", "One tile is 12 cm. Then"
    assert [read_number(reply, cut_off=True) for reply in replies] == [12, None, None]


def test_texts_match_but_for_case_punctuation_and_spelling():
    for one, other in ("C", "C++"), ("C#", "C++"), ("काल", "कील"), ("x < y", "x > y"), ("-3", "3"), ("cafe", "café"):
        assert normalised(one) != normalised(other)
    for one, other in ("Caf\u00e9!", "cafe\u0301"), ("Ｔ-shirt", "t shirt"), ("−3", "-3"), ("STRASSE", "Straße"):
        assert normalised(one) == normalised(other)


def shared_rows(name):
    if not (SHARED / name).exists():
        pytest.skip(f"Needs the saved replies in {SHARED}.")
    for line in (SHARED / name).read_text(encoding="utf-8").splitlines():
        if "options" in (row := json.loads(line)):
            choice = read_choice(row["reply"], row["options"], row.get("finish_reason") == "length")
            yield row["means"], None if choice is None else "AB"[choice]


def test_real_models_replies_are_read_as_blink_reads_them():
    counts = Counter(read and read == means for means, read in shared_rows("blink.jsonl") if means in ("A", "B"))
    assert counts[True] >= 0.97 * counts.total() > 0
    assert counts[False] < 0.01 * counts.total()


def test_each_familys_form_is_read():
    means, read = zip(*shared_rows("cases.jsonl"), strict=True)
    assert read == means
