"""Writing a padded batch of replies with transformers' `generate`, which knows every architecture."""

from collections import deque
from collections.abc import Mapping, Sequence
from typing import Any

import torch
from transformers import LogitsProcessor, LogitsProcessorList

from tablehand.agent.models.draft import Draft


def write_plainly(model: Any, inputs: Mapping[str, Any], drafts: Sequence[Draft], stop: int, limit: int) -> None:
    """Finish each draft. `inputs` has their prompts, padded on the left."""
    model.generate(
        **inputs,
        max_new_tokens=limit,
        do_sample=False,
        num_beams=1,
        eos_token_id=stop,
        pad_token_id=stop,
        logits_processor=LogitsProcessorList([_FollowDrafts(drafts, stop)]),
    )


class _FollowDrafts(LogitsProcessor):
    """Leaves `generate` no choice but each draft's own."""

    def __init__(self, drafts: Sequence[Draft], stop: int) -> None:
        self._drafts, self._stop = drafts, stop
        self._unread: list[deque[int]] = [deque() for _ in drafts]

    def __call__(self, input_ids: torch.LongTensor, scores: torch.FloatTensor) -> torch.FloatTensor:
        for draft, unread, row in zip(self._drafts, self._unread, scores, strict=True):
            if not (unread or draft.is_done):
                unread.extend(draft.extend(row))
            row.fill_(-torch.inf)[self._stop if draft.is_done else unread.popleft()] = 0
        return scores
