"""A local model's reply while it is being written."""

from collections.abc import Collection

import torch

from tablehand.agent.models.constraint import Constraint
from tablehand.agent.models.interface import Request


class Generation:
    """One reply's tokens so far. It has its own random generator, so that its batch does not change what it draws."""

    def __init__(self, request: Request, stops: Collection[int], constraint: Constraint | None) -> None:
        self.tokens: list[int] = []
        self.is_done = self.cut_off = False
        self._request, self._stops, self._constraint = request, stops, constraint
        self._generator = torch.Generator().manual_seed(request.seed)

    def extend(self, scores: torch.Tensor) -> list[int]:
        """Choose the next token by its score. Returns it with any that must follow it."""
        if temperature := self._request.temperature:
            if self._request.top_p is not None:
                scores = _nucleus(scores, temperature, self._request.top_p)
            # Gumbel noise makes the greedy choice a sample.
            gumbel = -torch.empty(len(scores)).exponential_(generator=self._generator).clamp_min(1e-20).log()
            scores = scores + temperature * gumbel.to(scores.device)
        if self._constraint:
            new = self._constraint.take(self._choose(scores, self._constraint))
            self.is_done = self._constraint.is_complete
        else:
            new = [int(scores.argmax())]
            self.is_done = new[0] in self._stops
        self.tokens += new
        if not self.is_done and len(self.tokens) >= self._request.max_tokens:
            self.is_done = self.cut_off = True
        return new

    def _choose(self, scores: torch.Tensor, constraint: Constraint) -> int:
        values = scores.nan_to_num().cpu().numpy()
        allowed = constraint.allowed()
        wanted, token = (
            int(among[values[among].argmax()])
            for mask in (allowed, constraint.in_time(allowed))
            for among in mask.nonzero()
        )
        self.cut_off |= token != wanted
        return token


def _nucleus(scores: torch.Tensor, temperature: float, top_p: float) -> torch.Tensor:
    """Tokens outside the likeliest `top_p` are lowered and not removed, as a constraint may allow no other."""
    shares, order = (scores.float() / temperature).softmax(0).sort(descending=True)
    is_outside = shares.cumsum(0) - shares > top_p
    return scores.float() - 1e4 * is_outside.scatter(0, order, is_outside)
