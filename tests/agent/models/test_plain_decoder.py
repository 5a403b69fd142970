"""The decoder that every device but the CPU takes, run here on the CPU."""

from dataclasses import replace
from types import SimpleNamespace
from unittest.mock import Mock, patch

import pytest
import torch
from baseline import MIXED, RED, START, expected_replies
from tables import hf_model
from tiny_models import save_smolvlm

from tablehand.agent.models import Request
from tablehand.agent.models.local import plain_decoder
from tablehand.agent.models.local.generation import Generation
from tablehand.agent.reply import CONSTRAINED_SCHEMA

SAMPLED = [
    replace(request, max_tokens=12, temperature=0.8, top_p=top_p, seed=seed)
    for seed, (request, top_p) in enumerate(zip(MIXED, (None, 0.9, 0.1, None, 0.5), strict=True))
]


@pytest.fixture(scope="module")
def checkpoint(tmp_path_factory):
    return save_smolvlm(tmp_path_factory.mktemp("model"))


def plain_model(name):
    with patch("tablehand.agent.models.local.hf.can_pack", return_value=False):
        return hf_model(name, dtype="float32", device="cpu")


class HostReads(torch.overrides.TorchFunctionMode):
    """Counts the calls that would wait for a GPU."""

    count = 0

    def __torch_function__(self, function, types, args=(), kwargs=None):
        waiting = "item", "tolist", "cpu", "numpy", "nonzero", "__bool__", "__int__", "__float__", "__index__"
        self.count += function.__name__ in waiting
        return function(*args, **kwargs or {})


@pytest.mark.slow
def test_greedy_sampled_and_constrained_rows_share_a_batch_and_answer_as_when_packed(checkpoint):
    constrained = replace(SAMPLED[1], max_tokens=256, schema=CONSTRAINED_SCHEMA)
    requests = [MIXED[0], *SAMPLED, constrained]
    assert plain_model(checkpoint).generate(requests) == hf_model(checkpoint, dtype="float32").generate(requests)


@pytest.mark.slow
def test_any_stop_token_ends_its_row_and_the_batch_ends_with_its_last_row(checkpoint):
    requests = [replace(MIXED[0], max_tokens=50), replace(MIXED[4], max_tokens=5)]
    tokenizer = plain_model(checkpoint)._processor.tokenizer
    first = tokenizer.encode(" " + expected_replies(checkpoint, [replace(MIXED[0], max_tokens=1)])[0])
    stops = [2, *first, *tokenizer.encode(tokenizer.decode(first).strip())]
    model, passes = plain_model(save_smolvlm("model", eos_token_id=stops)), []
    model._model.register_forward_hook(lambda *_: passes.append(1))
    assert [(reply.completion_tokens, reply.cut_off) for reply in model.generate(requests)] == [(1, False), (5, True)]
    assert len(passes) == 5


@pytest.mark.slow
@pytest.mark.parametrize("sampling", [{}, {"temperature": 1.0, "top_p": 0.9}])
def test_a_step_waits_for_the_device_once_however_many_rows_it_has(checkpoint, sampling):
    model = plain_model(checkpoint)

    def reads(tokens):
        with HostReads() as counter:
            model.generate([Request((START, RED, "Go."), tokens, seed=seed, **sampling) for seed in range(4)])
        return counter.count

    reads(1)
    assert reads(13) - reads(3) == 10


def test_a_seed_draws_the_same_tokens_on_a_cpu_in_every_release():
    def draws(**sampling):
        generation = Generation(Request((), seed=7, temperature=0.7, **sampling), (), None)
        return [generation.extend(torch.arange(50.0).sin() * 2)[0] for _ in range(8)]

    assert (draws(), draws(top_p=0.3)) == ([14, 34, 32, 21, 0, 46, 33, 14], [14, 39, 39, 33, 14, 39, 33, 14])


def test_noise_is_drawn_on_the_scores_device(monkeypatch):
    generator = Mock(**{"return_value.manual_seed.return_value": None})
    monkeypatch.setattr(torch, "Generator", generator)
    generation = Generation(Request((), temperature=1, top_p=0.5), (), None)
    # A meta tensor has no values, so reading one on the host would fail.
    assert generation.with_noise(torch.empty(9, device="meta")).is_meta
    generator.assert_called_once_with(torch.device("meta"))


@pytest.mark.parametrize(
    ("device", "dtype", "is_installed", "capability", "is_asked"),
    [
        ("cuda", torch.bfloat16, True, (9, 0), True),
        ("cuda", torch.bfloat16, False, (9, 0), False),
        ("cuda", torch.float32, True, (9, 0), False),
        ("cuda", torch.float16, True, (7, 5), False),
        ("cpu", torch.bfloat16, True, (9, 0), False),
    ],
)
def test_flash_attention_is_asked_for_where_it_runs_and_may_be_refused(
    monkeypatch, device, dtype, is_installed, capability, is_asked
):
    monkeypatch.setattr(plain_decoder, "is_flash_attn_2_available", lambda: is_installed)
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda device: capability)
    ask = Mock(side_effect=ValueError)
    plain_decoder.prefer_flash_attention(
        SimpleNamespace(device=torch.device(device), dtype=dtype, set_attn_implementation=ask)
    )
    assert ask.called is is_asked
