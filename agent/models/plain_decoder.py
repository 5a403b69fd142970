"""Writing a padded batch of replies with transformers' `generate`, which knows every architecture."""

from collections import deque
from collections.abc import Mapping, Sequence
from typing import Any

import torch
from transformers import LogitsProcessor, LogitsProcessorList

from tablehand.agent.models.generation import Generation


def write_plainly(
    model: Any, inputs: Mapping[str, Any], generations: Sequence[Generation], stop: int, limit: int
) -> None:
    """Finish each generation. `inputs` has their prompts, padded on the left."""
    model.generate(
        **inputs,
        max_new_tokens=limit,
        do_sample=False,
        num_beams=1,
        eos_token_id=stop,
        pad_token_id=stop,
        logits_processor=LogitsProcessorList([_FollowGenerations(generations, stop)]),
    )


class _FollowGenerations(LogitsProcessor):
    """Leaves `generate` no choice but each generation's own."""

    def __init__(self, generations: Sequence[Generation], stop: int) -> None:
        self._generations, self._stop = generations, stop
        self._unread: list[deque[int]] = [deque() for _ in generations]

    def __call__(self, input_ids: torch.LongTensor, scores: torch.FloatTensor) -> torch.FloatTensor:
        for generation, unread, row in zip(self._generations, self._unread, scores, strict=True):
            if not (unread or generation.is_done):
                unread.extend(generation.extend(row))
            row.fill_(-torch.inf)[self._stop if generation.is_done else unread.popleft()] = 0
        return scores
