"""Several examples in one unpadded sequence. What they start with in common is there once: they form a tree."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor

from tablehand.agent.models.local.hf_encoder import Encoder
from tablehand.recipe.training.examples import Example

_ROOT = -1
# A token, and the image that it stands for, if any.
_Step = tuple[int, Path | None]


class Target(NamedTuple):
    """A token to predict: the one that follows `node` in the pack's example number `example`."""

    node: int
    token: int
    example: int


class Branch(NamedTuple):
    """One example's nodes. The last `own` were added for it, right after those of the previous branch."""

    path: list[int]
    own: int


@dataclass
class Pack:
    """A prefix tree of examples' tokens, in which each sees only its ancestors. `images` are in the nodes' order."""

    examples: list[Example] = field(default_factory=list)
    tokens: list[int] = field(default_factory=list)
    images: list[Path] = field(default_factory=list)
    targets: list[Target] = field(default_factory=list)
    branches: list[Branch] = field(default_factory=list)
    _positions: list[Tensor] = field(default_factory=list)
    _children: dict[tuple[int, _Step], int] = field(default_factory=dict)

    @property
    def positions(self) -> Tensor:
        return torch.cat(self._positions, dim=-1)

    def __getstate__(self) -> dict[str, object]:
        """A pack that a worker hands over is complete, and each tensor in it costs a file descriptor."""
        return vars(self) | {"_positions": [self.positions], "_children": {}}

    def shared(self, steps: list[_Step]) -> list[int]:
        """The nodes that already hold the start of these steps."""
        nodes: list[int] = []
        for step in steps:
            if (node := self._children.get((nodes[-1] if nodes else _ROOT, step))) is None:
                break
            nodes.append(node)
        return nodes

    def add(self, example: Example, steps: list[_Step], image_starts: list[int], positions: Tensor) -> None:
        nodes = self.shared(steps)
        self.images += [
            path for path, start in zip(example.sample.images, image_starts, strict=True) if start >= len(nodes)
        ]
        self._positions.append(positions[..., len(nodes) : len(steps)])
        if own := len(steps) - len(nodes):
            self.branches.append(Branch(nodes, own))
        for step in steps[len(nodes) :]:
            self._children[nodes[-1] if nodes else _ROOT, step] = len(self.tokens)
            nodes.append(len(self.tokens))
            self.tokens.append(step[0])
        number = len(self.examples)
        self.targets += [Target(nodes[place - 1], example.tokens[place], number) for place in example.answer_positions]
        self.examples.append(example)


def pack(
    examples: Iterable[Example],
    most_tokens: int,
    encoder: Encoder,
    image_token: int,
    positions: Callable[[Example], Tensor],
) -> Iterator[Pack]:
    """Packs of up to `most_tokens`. An example that is longer is alone in its pack."""
    current = Pack()
    for example in examples:
        # The last token is only ever predicted.
        steps: list[_Step] = [(token, None) for token in example.tokens[:-1]]
        slots, starts = (place for place, token in enumerate(example.tokens) if token == image_token), []
        for path, size in zip(example.sample.images, example.sizes, strict=True):
            own = [next(slots) for _ in range(encoder.image_tokens(size).count(image_token))]
            starts.append(own[0])
            for place in own:
                steps[place] = image_token, path
        if current.examples and len(current.tokens) + len(steps) - len(current.shared(steps)) > most_tokens:
            yield current
            current = Pack()
        current.add(example, steps, starts, positions(example))
    if current.examples:
        yield current
