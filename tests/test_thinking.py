import pytest

from tablehand.text.thinking import may_be_thinking, without_thinking


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        ("x < y | z > 1", "x < y | z > 1"),
        ("blue?</think>red", "red"),
        ("red<think>or blue", "red"),
        ("◁think▷blue?◁/think▷red", "red"),
        ("[THINK]blue?[/THINK]red</s>", "red"),
        ("<|channel|>analysis<|message|>blue?<|end|>", ""),
        ("<|channel|>analysis<|message|>blue?<|end|><|start|>assistant<|channel|>final<|message|>red<|return|>", "red"),
        ("analysisblue?assistantfinalred", "red"),
        ("<s><|begin_of_box|>red<|end_of_box|><end_of_utterance>", "red"),
        ("red<\uff5cend\u2581of\u2581sentence\uff5c>", "red"),
    ],
)
def test_only_the_answer_is_left(reply, answer):
    assert without_thinking(reply) == answer


def test_only_a_cut_off_reply_that_never_ended_its_thinking_may_be_all_thinking():
    cases = ("red, or", True), ("red, or", False), ("hm◁/think▷red, as", True)
    assert [may_be_thinking(*case) for case in cases] == [True, False, False]
