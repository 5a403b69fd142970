"""Local inference against transformers' `generate`, one request at a time."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import torch

from tablehand.agent.models import Request
from tablehand.agent.models.config import choose_model
from tablehand.agent.models.hf import HfModel
from tablehand.agent.models.hf_loading import load_checkpoint
from tablehand.agent.reply import CONSTRAINED_SCHEMA, parse_reply
from tablehand.envs.suites.suite import Suite
from tablehand.envs.tabletop import Tabletop
from tablehand.perception.observation import observe
from tablehand.prompts.config import PromptingConfig
from tablehand.prompts.feedback import History
from tablehand.prompts.prompter import Prompter

TOKENS = 256
HF = choose_model("hf")


def first_turns(count: int, n_shots: int) -> list[Request]:
    prompter, requests = Prompter(PromptingConfig(n_shots=n_shots)), []
    for index in range(count):
        with Tabletop(Suite(split="dev").episode(index).scene) as table:
            requests.append(Request(prompter.build(table.scene.instruction, observe(table), History()).parts, TOKENS))
    return requests


def one_at_a_time(processor: Any, model: Any, requests: Sequence[Request], **options: Any) -> list[str]:
    replies = []
    for request in requests:
        content = [
            {"type": "text", "text": part} if isinstance(part, str) else {"type": "image", "image": part}
            for part in request.parts
        ]
        inputs = processor.apply_chat_template(
            [{"role": "user", "content": content}],
            add_generation_prompt=True,
            tokenize=True,
            return_dict=True,
            return_tensors="pt",
        ).to(model.device, dtype=model.dtype)
        with torch.inference_mode():
            output = model.generate(**inputs, max_new_tokens=request.max_tokens, do_sample=False, **options)
        replies.append(processor.tokenizer.decode(output[0, inputs["input_ids"].shape[1] :]).strip())
    return replies


def in_batches(model: HfModel, requests: Sequence[Request]) -> list[Any]:
    size = HF.batch_size
    return [
        reply for start in range(0, len(requests), size) for reply in model.generate(requests[start : start + size])
    ]


def timed(function: Any, *arguments: Any, **options: Any) -> tuple[float, Any]:
    started = time.perf_counter()
    result = function(*arguments, **options)
    return time.perf_counter() - started, result


def batching(episodes: int) -> Iterator[str]:
    ours = HfModel(HF)
    device, dtype = torch.device(str(ours.info["device"])), getattr(torch, str(ours.info["dtype"]))
    processor, baseline, _ = load_checkpoint(HF.name, None, device, dtype, trust_remote_code=False)
    processor.image_processor.do_image_splitting = False
    # Neither side may stop early, so that both write a full reply's length.
    ours._model.generation_config.suppress_tokens = baseline.generation_config.suppress_tokens = ours._stops
    warm_up = [replace(first_turns(1, 0)[0], parts=("Hello.",), max_tokens=8)]
    in_batches(ours, warm_up), one_at_a_time(processor, baseline, warm_up)
    for n_shots in 0, 4:
        requests = first_turns(episodes, n_shots)
        fast, completions = timed(in_batches, ours, requests)
        assert {completion.completion_tokens for completion in completions} == {TOKENS}
        slow, expected = timed(one_at_a_time, processor, baseline, requests)
        same = sum(completion.text == text for completion, text in zip(completions, expected, strict=True))
        yield (
            f"{episodes} first turns, {n_shots} examples ({completions[0].prompt_tokens} prompt tokens), "
            f"{TOKENS} tokens each, {ours.info['dtype']} on {device}: {fast:.0f} s against {slow:.0f} s "
            f"one at a time, {slow / fast:.1f} times as fast. Identical replies: {same} of {episodes}."
        )


def constraints(episodes: int) -> Iterator[str]:
    model, passes = HfModel(HF), []
    model._model.get_output_embeddings().register_forward_hook(lambda _, __, scores: passes.append(scores.shape[1]))
    requests = [replace(each, max_tokens=1024, schema=CONSTRAINED_SCHEMA) for each in first_turns(episodes, 4)]
    seconds, completions = timed(in_batches, model, requests)
    tokens = sum(completion.completion_tokens for completion in completions)
    strict = sum(parse_reply(completion.text).reading == "strict" for completion in completions)
    yield (
        f"{episodes} constrained first turns, 4 examples: {seconds:.0f} s. Valid replies: {strict} of {episodes}. "
        f"{tokens} tokens took {sum(passes)} decoding steps, {tokens / sum(passes):.2f} tokens a step."
    )
