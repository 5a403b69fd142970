"""Telling when a run measures `model.max_tokens` and not its model: when every reply meets that limit."""

# So many replies with no answer in them, and none with one, end a run.
_ENOUGH_REPLIES = 12
# A lower limit is given only to try a command out.
_TRIAL_LIMIT = 16


class TokenLimitWatch:
    """Counts the replies that met `max_tokens` before they held an answer, until any other reply comes."""

    def __init__(self, max_tokens: int, has_other_replies: bool = False) -> None:
        self._max_tokens, self._cut_off, self._has_other_replies = max_tokens, 0, has_other_replies

    def add(self, met_limit: bool) -> None:
        self._cut_off += met_limit
        self._has_other_replies |= not met_limit

    @property
    def is_suspect(self) -> bool:
        """Whether there are replies, and all have met the limit."""
        return bool(self._cut_off) and not self._has_other_replies

    def stop(self, is_last: bool = False) -> str | None:
        """Why the run has no result, if that is clear. `is_last` says that no more replies will come."""
        is_enough = self._cut_off >= _ENOUGH_REPLIES or (is_last and self._max_tokens >= _TRIAL_LIMIT)
        if not (self.is_suspect and is_enough):
            return None
        return (
            f"Stopped, because every reply so far ({self._cut_off}) met the token limit before it had an answer. "
            f"They are not scored. Reasoning counts toward the limit: raise model.max_tokens, which is "
            f"{self._max_tokens:,}, or have the model reason less. A server's own context or limit may be lower still."
        )
