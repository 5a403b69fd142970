import json

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from jsonschema import validate
from tiny_models import SMOLVLM
from transformers import AutoTokenizer

from tablehand.agent.models import Request
from tablehand.agent.models.local.constraint import Constraints
from tablehand.agent.models.local.generation import Generation
from tablehand.agent.reply import CONSTRAINED_SCHEMA, parse_reply
from tablehand.envs.suites.suite import Suite
from tablehand.envs.tabletop import Tabletop
from tablehand.prompts.demonstration import expert_reply
from tablehand.prompts.names import by_kind


@pytest.fixture(scope="module")
def tokenizer():
    return AutoTokenizer.from_pretrained(SMOLVLM)


@pytest.fixture(scope="module")
def write(tokenizer):
    constraints = Constraints(tokenizer, len(tokenizer), [tokenizer.eos_token_id])

    def write(max_tokens, scores_after):
        generation = Generation(Request((), max_tokens), [], constraints.new(CONSTRAINED_SCHEMA, max_tokens))
        while not generation.is_done:
            generation.extend(scores_after(generation.tokens))
        return generation, tokenizer.decode(generation.tokens).strip()

    return write


@pytest.mark.slow
@settings(max_examples=25)
@given(
    st.integers(0, 2**32),
    st.sampled_from([256, 257, 400, 1024]),
    st.lists(st.sampled_from([*'\\"-019.e ,\n]{', "],", " [", "<end_of_utterance>", "<image>", "\x00", "é", "🙂"])),
)
def test_whatever_a_model_prefers_its_reply_is_whole_and_in_range(tokenizer, write, seed, max_tokens, favourites):
    noise, bias = torch.Generator().manual_seed(seed), torch.zeros(len(tokenizer))
    for rank, text in enumerate(favourites, start=1):
        bias[tokenizer.encode(text, add_special_tokens=False)] = rank / 2
    generation, text = write(max_tokens, lambda _: bias + torch.rand(len(bias), generator=noise))
    validate(json.loads(text), CONSTRAINED_SCHEMA)
    assert (parse_reply(text).reading, len(generation.tokens) <= max_tokens) == ("strict", True)


def test_a_model_that_never_ends_anything_still_gets_room_for_a_plan(tokenizer, write):
    scores = torch.zeros(len(tokenizer))
    for score, text in enumerate(["],", " [[", "0", "1", "~"], start=1):
        scores[tokenizer.encode(text, add_special_tokens=False)] = score
    generation, text = write(256, lambda _: scores)
    assert (len(parse_reply(text).plan) >= 1, generation.cut_off, len(generation.tokens) <= 256) == (True, True, True)


def test_scores_that_are_no_numbers_break_no_rule(tokenizer, write):
    for value in torch.nan, -torch.inf:
        assert parse_reply(write(256, lambda _, value=value: torch.full([len(tokenizer)], value))[1]).plan is not None


@pytest.mark.parametrize("index", range(4))
def test_a_model_that_knows_the_form_keeps_its_own_tokens(tokenizer, write, index):
    with Tabletop(Suite(split="dev").episode(index).scene) as table:
        wanted = tokenizer.encode(" " + expert_reply(table, by_kind(table.listed_objects())), add_special_tokens=False)
    generation, _ = write(1024, lambda tokens: torch.arange(len(tokenizer)).eq(wanted[len(tokens)]).float())
    assert (generation.tokens, generation.cut_off) == (wanted, False)


def test_a_thinking_tag_inside_a_field_is_only_text():
    reply = json.dumps({"language_plan": "<think> so </think>", "executable_plan": [[1, 2, 3, 4, 5, 6, 1]]})
    assert parse_reply(reply).plan == ((1, 2, 3, 4, 5, 6, 1),)
