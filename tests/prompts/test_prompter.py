import json
import re
from pathlib import Path

import pytest
from tables import CLOSE, OPEN, go, prompter_for, table, thing

from tablehand.agent.reply import parse_reply
from tablehand.envs.suites.suite import Suite
from tablehand.envs.tabletop import Tabletop
from tablehand.errors import InputError
from tablehand.perception.observation import observe
from tablehand.prompts.feedback import History
from tablehand.prompts.names import _ordinal

INSTRUCTION = "Put the rear star into the shape sorter."
FIRST_TURN = History()


@pytest.fixture
def sort():
    with table(thing("star", 38, 30), thing("sorter", 52, 70), thing("star", 61, 22)) as tabletop:
        yield tabletop


def with_template(source, name="op"):
    Path("mine.j2").write_bytes(source if isinstance(source, bytes) else source.encode())
    return prompter_for(name, 0, "mine.j2")


@pytest.mark.parametrize(
    ("name", "listed"),
    [
        ("op", '{"object 1": [61, 22, 17], "object 2": [38, 30, 17], "object 3": [52, 70, 37]}'),
        ("sip", '{"first star": [61, 22, 17], "second star": [38, 30, 17], "shape sorter": [52, 70, 37]}'),
    ],
)
def test_the_prompt_ends_with_the_episode(sort, name, listed):
    text = prompter_for(name).build(INSTRUCTION, observe(sort), FIRST_TURN).text
    assert text.endswith(f"\nHuman Instruction: {INSTRUCTION}\nInput: {listed}")
    assert text.count("\nOutput: ") == 4


def test_all_that_never_changes_comes_before_the_image(sort):
    prompter, later = prompter_for(), History((go(sort, 38, 30, 17, CLOSE),), ("No plan.",))
    with Tabletop(Suite().episode(3).scene) as other:
        first = prompter.build(other.scene.instruction, observe(other), FIRST_TURN)
    second = prompter.build(INSTRUCTION, observe(sort), later)
    assert first.parts[0] == second.parts[0]
    assert len(first.parts[2]) < 200


def test_a_later_turn_has_the_history_and_both_sets_of_coordinates(sort):
    moves = [(45, 45, 17, CLOSE), (38, 30, 27, OPEN), (38, 30, 17, CLOSE), (99, 99, 99, OPEN), (40, 15, 9, OPEN)]
    results = tuple(go(sort, *move) for move in moves)
    text = prompter_for("op", 0).build(INSTRUCTION, observe(sort), History(results, ("Too short.",))).parts[2]
    assert text.splitlines()[1:] == [
        'The instruction refers to the starting positions: {"object 1": [61, 22, 17], "object 2": [38, 30, 17], '
        '"object 3": [52, 70, 37]}',
        "Your actions so far:",
        "1. [45, 45, 17, 0, 60, 60, 0]: Arrived. The gripper is closed and empty.",
        "2. [38, 30, 27, 0, 60, 60, 1]: Arrived. The gripper is open.",
        "3. [38, 30, 17, 0, 60, 60, 0]: Arrived. Holding object 2.",
        "4. [99, 99, 99, 0, 60, 60, 1]: That pose is out of the arm's reach, so nothing moved.",
        "5. [40, 15, 9, 0, 60, 60, 1]: Stopped by contact at [40, 15, 17]. Released object 2.",
        "The task is not done yet. Actions left: 10. The image and the input show the table as it is now.",
        "Your last reply was refused, and nothing moved. Too short. Tries left: 2.",
        f"Human Instruction: {INSTRUCTION}",
        'Input: {"object 1": [61, 22, 17], "object 2": [40, 15, 17], "object 3": [52, 70, 37]}',
    ]


def test_the_goals_do_not_reach_the_prompt(sort):
    with table(*sort.scene.objects, goals=((2, 1),)) as other:
        prompts = [
            prompter_for("sip", 0).build(INSTRUCTION, observe(each), History((go(each, 38, 30, 17, CLOSE),)))
            for each in (sort, other)
        ]
    assert prompts[0] == prompts[1]


@pytest.mark.slow
def test_each_example_wins_its_own_scene(sort):
    text = prompter_for("op", 8).build(INSTRUCTION, observe(sort), FIRST_TURN).text
    outputs = re.findall("^Output: (.*)$", text, re.MULTILINE)
    assert len(outputs) == 8
    for index, output in enumerate(outputs):
        spec = Suite(split="train", seed=-1).episode(index)
        assert json.loads(output)["reasoning_and_reflection"].count(" has the ") == len(spec.relations)
        with Tabletop(spec.scene) as example:
            assert any(example.execute(action) and example.is_won() for action in parse_reply(output).plan)


def test_an_instruction_stays_text(sort):
    instruction = "{{ 7 * 7 }} <image> {% raw %}"
    prompt = prompter_for("op", 0).build(instruction, observe(sort), FIRST_TURN)
    assert len(prompt.images) == 1
    assert instruction in prompt.parts[2]


def test_ordinals_go_on_past_ten():
    assert [_ordinal(n) for n in (10, 11, 12, 21, 22, 23, 30)] == [
        "tenth",
        "11th",
        "12th",
        "21st",
        "22nd",
        "23rd",
        "30th",
    ]


def test_a_template_of_ones_own_reads_the_same_from_windows(sort):
    source = "Do: {{ instruction }}\r\n{% for o in objects %}\r\n{{ o.name }}\r\n{% endfor %}\r\n".encode("utf-8-sig")
    prompt = with_template(source, "sip").build("it", observe(sort), FIRST_TURN)
    assert prompt.text == "<image>Do: it\nfirst star\nsecond star\nshape sorter"


def test_a_template_can_replace_one_block(sort):
    text = (
        with_template('{% extends "op.j2" %}{% block role %}Be brief.{% endblock %}')
        .build(INSTRUCTION, observe(sort), FIRST_TURN)
        .text
    )
    assert text.startswith("Be brief.\n## Input")


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("{{ instruction }}\n\n{% if history %}", "mine.j2, line 3: Unexpected end of template"),
        ("{{ instruction }}\n{{ inputs }}", "mine.j2, line 2: 'inputs' is undefined. The variables are: instruction"),
        ("{{ instruction }}\n{{ input | shout }}", "mine.j2, line 2: No filter named 'shout'"),
        ("{{ instruction }}\n{% for s in history %}\n{{ s.reslt }}{% endfor %}", "mine.j2, line 3: .*reslt"),
        ("{{ instruction }}\n{% if actions_left == 3 %}\n{{ hurry }}{% endif %}", "line 3: Unknown variable 'hurry'"),
        ("{{ instruction }}\n{{ 1 / 0 }}", "mine.j2, line 2: division by zero"),
        ("{{ instruction }}\n{{ input.__class__.__mro__ }}", "mine.j2, line 2: .*unsafe"),
        ('\n{% extends "opp.j2" %}', "mine.j2, line 2: .*Did you mean 'op.j2'"),
        ('{% extends "op.j2" %}\n{% block rol %}{% endblock %}', "line 2: Unknown block 'rol'. Did you mean 'role'"),
        ("{{ image }}{{ instruction }}{{ image }}", "more than once"),
        ("Do {instruction}", "never shows the instruction"),
    ],
)
def test_a_mistake_in_a_template_is_reported_at_once_with_its_line(source, message):
    with pytest.raises(InputError, match=message):
        with_template(source)
