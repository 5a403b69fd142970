"""Guessing a reply's next tokens from text that has been seen, so that one pass can check several."""

from collections.abc import Sequence

# The contexts that are looked up, longest first, and how likely the token that last followed one is to follow again.
_CONTEXTS = {6: 0.8, 3: 0.6, 2: 0.4, 1: 0.25}
# A wrong guess costs a row of each matrix product, and a right one saves a share of a pass. By the replies in a pass:
# the least chance that is worth checking, and the most guesses.
_FEW_REPLIES, _AMONG_FEW, _AMONG_MANY = 4, (0.1, 8), (0.45, 4)
_MOST_CONTEXTS = 100_000


class NgramTable:
    """For each run of tokens, the token that last followed it, and whether others have too."""

    def __init__(self) -> None:
        self._next: dict[tuple[int, ...], tuple[int, float]] = {}

    def add(self, tokens: Sequence[int], new: int) -> None:
        """Only the last `new` tokens are added."""
        if len(self._next) > _MOST_CONTEXTS:
            self._next.clear()
        for end in range(len(tokens) - new, len(tokens)):
            for size, prior in _CONTEXTS.items():
                context = tuple(tokens[max(end - size, 0) : end])
                last, chance = self._next.get(context, (None, prior))
                self._next[context] = tokens[end], prior if last is None else (chance + (last == tokens[end])) / 2

    def predict(self, tokens: Sequence[int]) -> tuple[int, float]:
        """The next token and its chance, by the longest known run that these end with. With none, the chance is 0."""
        for size in _CONTEXTS:
            if match := self._next.get(tuple(tokens[-size:])):
                return match
        return 0, 0.0


def guess(tokens: Sequence[int], tables: Sequence[NgramTable], replies: int) -> list[int]:
    """The tokens that are likely to follow these. Each comes from the likeliest of the tables' longest matches."""
    recent, guesses, chance = list(tokens[-max(_CONTEXTS) :]), list[int](), 1.0
    least, most = _AMONG_FEW if replies <= _FEW_REPLIES else _AMONG_MANY
    while len(guesses) < most:
        token, token_chance = max((table.predict(recent) for table in tables), key=lambda match: match[1])
        chance *= token_chance
        if chance < least:
            break
        recent.append(token)
        guesses.append(token)
    return guesses
