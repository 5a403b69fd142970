import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tablehand.agent.lenient_json import read_value
from tablehand.agent.reply import REPLY_SCHEMA, parse_reply
from tablehand.envs.sim.action import ACTION_MAXIMA, Action

A, B = [50, 42, 17, 0, 60, 60, 0], [100, 0, 27, 120, 60, 90, 1]
PLAN = [A, B]


def reply(plan, **fields):
    return json.dumps({**fields, "executable_plan": plan})


def with_z(z):
    return f'{{"executable_plan": [{A}, [50, 42, {z}, 0, 60, 60, 0]]}}'


GOOD, DRAFT = reply(PLAN), reply([B])


@pytest.mark.parametrize(
    ("text", "plan"),
    [
        (GOOD, PLAN),
        (f"\n {GOOD}\n", PLAN),
        (reply(str(PLAN)), PLAN),
        (reply([{"action": A}, {"action": str(B), "why": "lift"}]), PLAN),
        (reply([str(A), str(B)]), PLAN),
        (reply(A), [A]),
        (reply(str(A)), [A]),
        (reply({"action": A}), [A]),
        (json.dumps({"type": "object", "properties": {"executable_plan": PLAN}}), PLAN),
        (reply(PLAN, language_plan=["1. {a}", DRAFT], reasoning_and_reflection="I <think> so"), PLAN),
        (reply([]), []),
        (reply("[]"), []),
    ],
)
def test_strict_forms(text, plan):
    parsed = parse_reply(text)
    assert (parsed.reading, [list(action) for action in parsed.plan]) == ("strict", plan)


@pytest.mark.parametrize(
    "text",
    [
        f"```json\n{GOOD}\n```",
        f"\ufeff{GOOD}",
        f"Here's the plan {{as asked}}, isn't it \"good: {GOOD} I hope that's right {{",
        f'I saw {{"object 1": [1, 2, 3]}}. {GOOD} Then {{"done": true}}',
        f'{GOOD}\nThe "executable_plan": field is above.',
        f"<think>{DRAFT}</think>{GOOD}",
        f"{DRAFT} hmm {{'oops </think> {GOOD}",
        f"{GOOD} <think> or rather {DRAFT}",
        f"{DRAFT} No, better: {GOOD}",
        f'{{"executable_plan": [[1, 2 ... no. {GOOD}',
        f"[{GOOD}]",
        f'{GOOD} Output: {{"visual_state_description": "1: red',
        f"{{{GOOD}}}",
        str({"reasoning": "go", "sure": True, "executable_plan": PLAN}),
        f"{{'reasoning': 'the robot's arm', 'executable_plan': '{PLAN}'}}",
        f'{{"executable_plan": [{A}, {B},],}}',
        reply(f"[{A}, {B},]"),
        f'{{"reasoning": "one\ntwo", "executable_plan": "[{A},\n{B}]"}}',
        GOOD.replace("17", "17.0"),
        reply(str(PLAN).replace("17", "17.0")),
        f"◁think▷{DRAFT}◁/think▷{GOOD}<|im_end|>",
        f"{GOOD} [THINK]or rather {DRAFT}",
        f"<|channel|>analysis<|message|>{DRAFT}<|end|><|start|>assistant<|channel|>final<|message|>{GOOD}<|return|>",
        f'{{"executable_plan": <|begin_of_box|>{PLAN}<|end_of_box|>}}',
        f'{{ // it\'s "easy"\n"executable_plan": [{A}, # not {B},\n /* lift,\n [then] */ {B} // done\n]}}',
        f'{{"executable_plan": [{A}, {str(B)[:-1]} // open\n]], "see": "http://a/#b" /* c */}}',
        f'{DRAFT} Better: {{"a": "the "red" one", "executable_plan": {PLAN}}}',
        f'{{"a": "not "left", "rear" or 5" off", "b": ["take "it" up"], "executable_plan": {PLAN}}}',
        f'{{"a": "I had {reply([B], a="b")} at first", "executable_plan": {PLAN}}}',
        f"<|think_start|><|action_start|>{B}<|action_end|><|think_end|><|action_start|>{PLAN}<|action_end|>",
        f"<|action_start|>{A}<|action_end|>\n<|action_start|>{B}<|action_end|>",
        f"<|action_start|>{B}<|action_end|> No: <|action_start|>{PLAN}<|action_end|>",
    ],
)
def test_forms_that_need_help(text):
    parsed = parse_reply(text)
    assert (parsed.reading, [list(action) for action in parsed.plan]) == ("helped", PLAN)


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("", "no JSON object"),
        (str(PLAN), "no JSON object"),
        ('{"language_plan": "go"}', "no JSON object"),
        (json.dumps({"example": {"executable_plan": PLAN}}), "no JSON object"),
        (f"{GOOD}</think>I cannot.", "no JSON object"),
        (f"<think>{GOOD}", "still thinking"),
        (f"Well. <think>{GOOD}", "no JSON object"),
        (reply(None), "list of actions, not null"),
        (reply(""), "list of actions"),
        (reply("move left"), 'list of actions, not "move left"'),
        (GOOD[:-12], "cut off"),
        (f"{DRAFT} Better: {GOOD[:-12]}", "cut off"),
        (f"```json\n{GOOD[:-12]}\n```", "cut off"),
        (f'{DRAFT} Better: {{"a": "no comma" "executable_plan": {PLAN}, "b": "c"}}', "not valid JSON"),
        *(
            (f"{mark}Maybe {GOOD} will do.", "still thinking")
            for mark in ("◁think▷", "[THINK]", "<thinking>", "<|think_start|>", "<s><|channel|>analysis<|message|>")
        ),
        (f"<|action_start|>{A}", "cut off"),
        ("<|action_start|>up<|action_end|>", "must be a list of 7 integers"),
        (f"<|action_start|>{A[:6]}<|action_end|>", "Action 1 has 6 values"),
        (f'{{"executable_plan": [{A} /* and {B}]}}', "cut off"),
        ('{"a": "b" c ' * 40_000, "not valid JSON"),
        (reply(str(PLAN)[:-9]), "cut off"),
        (reply(PLAN, reasoning=f"not {DRAFT}".replace('"', "'"))[:-12], "cut off"),
        (f'{{"draft": {DRAFT}, "reasoning": "no, because', "cut off"),
        (reply(f"{A}, {B}"), "must be one list"),
        (reply([A, B[:6]]), "Action 2 has 6 values"),
        (reply([[*A, 1]]), "Action 1 has 8 values"),
        (reply([[]]), "Action 1 has 0 values"),
        (reply([A, 5]), "Action 2 must be a list"),
        (reply([[*A[:6], 2]]), "Action 1: Gripper must be an integer from 0 to 1, not 2"),
        (reply([[*A[:5], 121, 1]]), "Yaw must be an integer from 0 to 120, not 121"),
        (reply([A] * 501), "more than 500 actions"),
        *(
            (with_z(z), f"Action 2: Z must be an integer from 0 to 100, not {z}.")
            for z in (
                "101",
                "-1",
                "17.5",
                "17.000000000000000001",
                "true",
                "NaN",
                "Infinity",
                "17 + 10",
                "34 // 2",
                '"17"',
                "null",
            )
        ),
        (with_z("1e999999999"), "Z must be an integer"),
        (with_z("9" * 10_000), "Z must be an integer"),
        (with_z("\u0661\u0667"), "Z must be an integer"),
        (with_z("__import__('os').getpid()"), "not valid JSON"),
        (GOOD + " " * 5_000_000, "longer than 500000"),
        ('{"executable_plan": ' + "[" * 400_000, "nested more than 32"),
        (reply("[" * 400_000), "nested more than 32"),
        ('{"a":' * 90_000, "nested more than 32"),
        ("{'a " * 100_000, "not valid JSON"),
        ('{"' * 200_000, "cut off|not valid JSON"),
    ],
    ids=lambda value: ascii(value[:30]),
)
def test_refusals_give_the_reason(text, reason):
    parsed = parse_reply(text)
    assert (parsed.reading, parsed.plan) == ("refused", None)
    assert any(option in parsed.refusal for option in reason.split("|"))
    assert len(parsed.refusal) < 200


@pytest.mark.parametrize(
    ("text", "is_played"),
    [
        (f"Let me try {GOOD} and see whether", False),
        (f"So <|action_start|>{PLAN}<|action_end|> unless", False),
        (f"Let me see.</think>Here: {GOOD} This works since", True),
        (f"```json\n{GOOD}\n```\nThis works since", True),
        (GOOD, True),
    ],
)
def test_a_cut_off_reply_is_played_only_if_it_is_past_its_thinking(text, is_played):
    assert [parse_reply(text, cut_off).plan is not None for cut_off in (False, True)] == [True, is_played]


_plans = st.lists(st.tuples(*(st.integers(0, maximum) for maximum in ACTION_MAXIMA)), min_size=1, max_size=6)
_prose = st.text(st.characters(exclude_characters="<"))


@given(_plans, _prose, st.data())
def test_a_whole_reply_is_read_and_no_part_of_one_is(plan, reasoning, data):
    text = reply(plan, reasoning_and_reflection=reasoning)
    assert list(parse_reply(text).plan) == plan
    assert parse_reply(text[: data.draw(st.integers(0, len(text) - 1))]).plan is None


_GAPS = ["", " ", "\n", "\t", " // a [1, 2] }\n", "/* ] */", " # 3,\n"]


@st.composite
def _written(draw, plan):
    """A plan as a model may write it: with comments, either quote, 17.0 for 17, trailing commas and wrapped actions."""

    def gap():
        return draw(st.sampled_from(_GAPS))

    def listed(items):
        return "[" + ",".join(gap() + item + gap() for item in items) + draw(st.sampled_from(["", ","])) + "]"

    def keyed(key, value):
        quote = draw(st.sampled_from("\"'"))
        return f"{{{gap()}{quote}{key}{quote}:{gap()}{value}{gap()}}}"

    actions = [
        listed([f"{value}{draw(st.sampled_from(['', '.0'])) * isinstance(value, int)}" for value in each])
        for each in plan
    ]
    return keyed(
        "executable_plan", listed([keyed("action", each) if draw(st.booleans()) else each for each in actions])
    )


_before = st.sampled_from(["", "Sure.\n```json\n", f"<think>{GOOD}</think>", f"First {GOOD}. No, rather: "])
_after = st.sampled_from(["", "\n```", " Done {really}.", f"<think>{GOOD}"])


@given(_plans, _before, _after, st.data())
def test_the_last_plan_is_read_however_it_is_written(plan, before, after, data):
    assert list(parse_reply(before + data.draw(_written(plan)) + after).plan) == plan


@given(_plans, _before, st.data())
def test_one_wrong_value_refuses_the_whole_reply_and_no_earlier_plan_stands_in(plan, before, data):
    plan, row, place = list(map(list, plan)), data.draw(st.integers(0, len(plan) - 1)), data.draw(st.integers(0, 6))
    wrong = [[-1], [ACTION_MAXIMA[place] + 1], [0.5], ["true"], ["null"], ["1 + 0"], ['"1"'], [], [0, 0]]
    plan[row][place : place + 1] = data.draw(st.sampled_from(wrong))
    parsed = parse_reply(before + data.draw(_written(plan)))
    assert (parsed.plan, f"Action {row + 1}" in parsed.refusal) == (None, True)


_leaves = st.none() | st.booleans() | st.integers(-(10**20), 10**20) | st.text(st.characters(max_codepoint=0xD7FF))
_values = st.recursive(_leaves, lambda inner: st.lists(inner) | st.dictionaries(st.just("key"), inner), max_leaves=8)


@given(_values)
def test_the_lenient_reader_agrees_with_json(value):
    assert read_value(json.dumps(value))[0] == value


def test_the_schema_matches_the_action_space():
    values = REPLY_SCHEMA["properties"]["executable_plan"]["items"]["prefixItems"]
    assert [(value["title"], value["maximum"]) for value in values] == list(
        zip(map(str.title, Action._fields), ACTION_MAXIMA, strict=True)
    )
