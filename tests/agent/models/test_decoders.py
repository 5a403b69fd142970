"""Batches, on tiny random models of SmolVLM's architecture."""

from dataclasses import replace
from types import SimpleNamespace

import pytest
import torch
import transformers
from baseline import BLUE, MIXED, RED, START, expected_replies
from tables import hf_model
from tiny_models import save_smolvlm
from torch.nn.functional import scaled_dot_product_attention

from tablehand.agent.models import Request
from tablehand.agent.models.local.packed_attention import DecodeAttention, KeyValues, PrefillAttention, attention
from tablehand.agent.reply import CONSTRAINED_SCHEMA, parse_reply
from tablehand.errors import TablehandError

CONSTRAINED = [replace(request, max_tokens=300, schema=CONSTRAINED_SCHEMA) for request in MIXED[:3]]


@pytest.fixture(scope="module")
def checkpoint(tmp_path_factory):
    return save_smolvlm(tmp_path_factory.mktemp("model"))


@pytest.fixture
def model(checkpoint):
    return hf_model(checkpoint, dtype="float32")


def texts(model, requests):
    return [reply.text for reply in model.generate(requests)]


def watch(model, on_pass=lambda tokens: None):
    """The number of tokens in each pass through the language model, from now on."""
    passes = []

    def hook(module, arguments):
        passes.append(arguments[0].numel())
        on_pass(passes[-1])

    model._model.get_input_embeddings().register_forward_pre_hook(hook)
    return passes


@pytest.mark.slow
@pytest.mark.parametrize(
    ("options", "decoder"),
    [
        ({}, "packed"),
        ({"kind": transformers.SmolVLMConfig, "repetition_penalty": 1.5, "suppress_tokens": [5, 6]}, "packed"),
        ({"text": {"model_type": "qwen2", "rope_parameters": {"rope_type": "dynamic", "factor": 2.0}}}, "packed"),
        ({"no_repeat_ngram_size": 1}, "plain"),
        ({"text": {"model_type": "mistral", "sliding_window": 8}}, "plain"),
    ],
    ids=["idefics3", "smolvlm", "InternVL3's language model", "unknown setting", "sliding window"],
)
def test_a_batch_answers_as_generate_does_alone(options, decoder):
    name = save_smolvlm("model", **options)
    model = hf_model(name, dtype="float32")
    expected = expected_replies(name, MIXED)
    assert (model.info["decoder"], texts(model, MIXED)) == (decoder, expected)
    assert not expected[2].startswith(expected[0]), "The image must matter, or a mix-up of images would not show."


@pytest.mark.slow
def test_a_reply_does_not_depend_on_what_was_asked_before(checkpoint, model):
    starts = START, START + "and look well: ", "You control nothing. ", "", START
    requests = [Request((start, RED, "Go."), 6) for start in starts]
    assert [texts(model, [request])[0] for request in requests] == expected_replies(checkpoint, requests)


@pytest.fixture
def no_guesses(monkeypatch):
    monkeypatch.setattr("tablehand.agent.models.local.packed_decoder.guess", lambda *_: [])


@pytest.mark.slow
def test_guessed_tokens_save_passes_and_change_no_reply(checkpoint, model, monkeypatch):
    requests = [replace(each, max_tokens=40) for each in MIXED]
    sampled = [replace(each, temperature=1, seed=number) for number, each in enumerate(requests)] + CONSTRAINED[:1]
    expected, first, passes = expected_replies(checkpoint, requests), model.generate(sampled), watch(model)
    assert texts(model, requests) == expected
    passes.clear()
    # It has now seen these replies, and guesses most of their tokens.
    assert (texts(model, requests), len(passes) < 20) == (expected, True)
    assert model.generate(sampled) == first
    monkeypatch.setattr("tablehand.agent.models.local.packed_decoder.guess", lambda *_: [])
    assert model.generate(sampled) == first


def test_the_common_start_is_read_once_and_finished_replies_leave_the_batch(model, no_guesses):
    requests = [Request((START, image, "Go."), limit) for image, limit in ((RED, 2), (BLUE, 6), (RED, 4))]
    passes = watch(model)
    length = model.generate(requests)[0].prompt_tokens
    start, rest = passes[0], passes[1] // 3
    assert (start + rest, start > 12) == (length, True)
    assert passes == [start, 3 * rest, 3, 2, 2, 1, 1]
    passes.clear()
    model.generate(requests[:1])
    assert passes == [rest, 1]


@pytest.mark.slow
def test_forced_tokens_go_in_together_and_change_nothing(checkpoint, model, monkeypatch):
    passes = watch(model)
    replies = model.generate(CONSTRAINED)
    assert [parse_reply(reply.text).reading for reply in replies] == ["strict"] * 3
    # The four field names alone are 20 tokens.
    assert len(passes) < max(reply.completion_tokens for reply in replies) - 15
    monkeypatch.setattr("tablehand.agent.models.local.hf.can_pack", lambda model: False)
    assert hf_model(checkpoint, dtype="float32").generate(CONSTRAINED) == replies


@pytest.mark.slow
def test_bfloat16_decodes(checkpoint):
    replies = hf_model(checkpoint, dtype="bfloat16").generate(CONSTRAINED[:2])
    assert [parse_reply(reply.text).reading for reply in replies] == ["strict"] * 2


def attend(reader, query, keys, values):
    layer = SimpleNamespace(layer_idx=0)
    output, _ = attention(layer, query[None], keys[None], values[None], None, reader=reader, scaling=1.0)
    return output[0].transpose(0, 1)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_attention_scores_in_the_hundreds_are_not_rounded(dtype):
    torch.manual_seed(0)
    query, (keys, values) = torch.randn(4, 2, 8).to(dtype) + 8, torch.randn(2, 2, 10, 8).to(dtype)
    keys = keys / 4 + 8

    memory = KeyValues(keys.float(), values)
    reader = DecodeAttention([memory.part(0, 5)], rows=1, tokens=3)
    reader.add([memory.part(5, 8)])
    reader.expect([2])
    output, seen = attend(reader, query, keys[:, 8:], values[:, 8:]), torch.ones(2, 10, dtype=torch.bool).tril(8)
    exact = scaled_dot_product_attention(query.double(), keys.double(), values.double(), seen, scale=1, enable_gqa=True)
    assert (output.dtype, (output - exact).abs().max() < 0.01) == (dtype, True)


def test_a_long_prompt_is_read_as_by_causal_attention():
    torch.manual_seed(0)
    query, (keys, values) = torch.randn(4, 300, 8), torch.randn(2, 2, 300, 8)
    reader = PrefillAttention([KeyValues(keys, values).part(0, 70)], [230])
    exact = scaled_dot_product_attention(query, keys, values, is_causal=True, scale=1, enable_gqa=True)
    torch.testing.assert_close(attend(reader, query[:, 70:], keys[:, 70:], values[:, 70:]), exact[:, 70:])


def test_running_out_of_memory_halves_the_batch_and_changes_no_reply(model, no_guesses):
    requests = [Request((START, RED, f"Go {number}."), 6, temperature=1, seed=number) for number in range(7)]
    expected = model.generate(requests)
    passes = watch(model, lambda tokens: torch.empty(2**50) if 2 < tokens <= 7 else None)
    assert model.generate(requests) == expected
    assert ([count for count in passes if 2 < count <= 7], model.info["halved_batch_to"]) == ([7, 4], 2)
    watch(model, lambda tokens: torch.empty(2**50))
    with pytest.raises(TablehandError, match="One request does not fit in memory"):
        model.generate(requests)


def test_another_error_is_not_taken_for_lack_of_memory(model):
    watch(model, lambda tokens: torch.ones(2) @ torch.ones(3))
    with pytest.raises(RuntimeError):
        model.generate(MIXED)
