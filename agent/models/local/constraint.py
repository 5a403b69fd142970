"""Holding a reply to a JSON schema, token by token."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

import llguidance.hf
import numpy as np
from llguidance import LLMatcher
from numpy.typing import NDArray

from tablehand.errors import InputError, TablehandError
from tablehand.text.escaping import one_line

# Enough for one more action and the closing brackets, at a token for each character.
_ROOM_FOR_AN_ITEM = 44
# The spacing of the prompt's examples. With it fixed, more tokens are forced, and no reply can fill up with blanks.
_SPACING = {"whitespace_flexible": False, "item_separator": ", ", "key_separator": ": "}


class Constraints:
    """Makes a constraint for each reply of one model."""

    def __init__(self, tokenizer: Any, vocabulary_size: int, stops: Sequence[int]) -> None:
        try:
            self._tokenizer = llguidance.hf.from_tokenizer(tokenizer, max(vocabulary_size, len(tokenizer)), list(stops))
        except ValueError as error:
            cause = one_line(str(error), 200)
            raise InputError(f"model.constrained does not work with this model's tokenizer: {cause}") from None
        self._size = vocabulary_size
        self._quotes, self._brackets = self._closing(rb'"(,( "?)?)?|"\}'), self._closing(rb"[\]}]+")

    def new(self, schema: Mapping[str, Any], max_tokens: int) -> "Constraint":
        # Many chat templates end in a colon, after which the model has learnt to write a space.
        grammar = f'start: " "? reply\nreply: %json {json.dumps({**schema, "x-guidance": _SPACING})}'
        return Constraint(LLMatcher(self._tokenizer, grammar, log_level=0), max_tokens, self._quotes, self._brackets)

    def _closing(self, pattern: bytes) -> NDArray[np.bool_]:
        """Which tokens spell `pattern`."""
        spellings = (self._tokenizer.decode_bytes([token]) for token in range(self._size))
        return np.array([re.fullmatch(pattern, spelling) is not None for spelling in spellings])


class Constraint:
    """One reply's token masks. To fit, it ends text at half of `max_tokens`, and a list at the last item with room."""

    def __init__(
        self, matcher: LLMatcher, max_tokens: int, quotes: NDArray[np.bool_], brackets: NDArray[np.bool_]
    ) -> None:
        self._matcher, self._quotes, self._brackets = matcher, quotes, brackets
        self._max_tokens = self._left = max_tokens
        self._check()

    @property
    def is_complete(self) -> bool:
        return self._matcher.is_stopped()

    def allowed(self) -> NDArray[np.bool_]:
        """For each token of the vocabulary, whether it may come next."""
        allowed = np.frombuffer(self._matcher.compute_logit_bias(), np.uint8)[: len(self._quotes)] > 0
        self._check()
        return allowed

    def in_time(self, allowed: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """Those of the allowed tokens that leave room to finish."""
        if self._left <= self._max_tokens // 2 and (closing := allowed & self._quotes).any():
            return closing
        if self._left <= _ROOM_FOR_AN_ITEM and (closing := allowed & self._brackets).any():
            return closing
        return allowed

    def take(self, token: int) -> list[int]:
        """Accept a token. Returns it with those that the schema then forces."""
        self._matcher.consume_token(token)
        forced = self._matcher.compute_ff_tokens()
        self._matcher.consume_tokens(forced)
        self._check()
        self._left -= 1 + len(forced)
        return [token, *forced]

    def _check(self) -> None:
        if self._matcher.is_error():
            raise TablehandError(f"Constrained decoding failed: {one_line(self._matcher.get_error(), 200)}")
