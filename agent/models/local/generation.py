"""A local model's reply while it is being written."""

from collections.abc import Collection
from typing import TYPE_CHECKING

import numpy as np
import torch
from numpy.typing import NDArray

from tablehand.agent.models.interface import Request

if TYPE_CHECKING:
    from tablehand.agent.models.local.constraint import Constraint


class Generation:
    """One reply's tokens so far. It has its own random generator, so that its batch does not change what it draws."""

    def __init__(self, request: Request, stops: Collection[int], constraint: "Constraint | None") -> None:
        self.tokens: list[int] = []
        self.is_done = self.cut_off = False
        self.max_tokens, self.samples, self.constraint = request.max_tokens, bool(request.temperature), constraint
        self._request, self._stops = request, stops
        self._generator: torch.Generator | None = None

    def extend(self, scores: torch.Tensor) -> list[int]:
        """Choose the next token by its score. Returns it with any that must follow it."""
        scores = self.with_noise(scores)
        return self.add(self._choose(scores, self.constraint) if self.constraint else int(scores.argmax()))

    def with_noise(self, scores: torch.Tensor) -> torch.Tensor:
        """Gumbel noise makes the greedy choice a sample. It is drawn on the scores' device, without waiting for it."""
        if not (temperature := self._request.temperature):
            return scores
        if self._request.top_p is not None:
            scores = _nucleus(scores, temperature, self._request.top_p)
        self._generator = self._generator or torch.Generator(scores.device).manual_seed(self._request.seed)
        draws = torch.empty(len(scores), device=scores.device).exponential_(generator=self._generator)
        return scores - temperature * draws.clamp_min(1e-20).log()

    def add(self, token: int) -> list[int]:
        """Accept a token. Returns it with any that must follow it."""
        new = self.constraint.take(token) if self.constraint else [token]
        self.is_done = self.constraint.is_complete if self.constraint else token in self._stops
        self.tokens += new
        if not self.is_done and len(self.tokens) >= self.max_tokens:
            self.is_done = self.cut_off = True
        return new

    def _choose(self, scores: torch.Tensor, constraint: "Constraint") -> int:
        values = scores.nan_to_num().cpu().numpy()
        allowed = constraint.allowed()
        wanted, token = _best(values, allowed), _best(values, constraint.in_time(allowed))
        self.cut_off |= token != wanted
        return token


def _best(scores: NDArray[np.float32], allowed: NDArray[np.bool_]) -> int:
    tokens = np.flatnonzero(allowed)
    return int(tokens[scores[tokens].argmax()])


def _nucleus(scores: torch.Tensor, temperature: float, top_p: float) -> torch.Tensor:
    """Tokens outside the likeliest `top_p` are lowered and not removed, as a constraint may allow no other."""
    shares, order = (scores.float() / temperature).softmax(0).sort(descending=True)
    is_outside = shares.cumsum(0) - shares > top_p
    return scores.float() - 1e4 * is_outside.scatter(0, order, is_outside)
