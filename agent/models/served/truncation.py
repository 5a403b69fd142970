"""Noticing a server that cuts a long prompt to its context and says nothing, as Ollama does."""

from collections.abc import Callable
from dataclasses import replace

from tablehand.agent.models.interface import Completion, Request
from tablehand.errors import InputError

_PADDING = "\n" + "more " * 16
_FEWEST_TOKENS = 1000
# No tokenizer gets this far on our prompts.
_MOST_CHARS_A_TOKEN = 6


class TruncationCheck:
    """A test for silent truncation.

    A count alone proves nothing, so a suspect prompt is sent again with more words. If it was cut, it counts the same.
    """

    def __init__(self) -> None:
        self.is_ollama = False
        self._whole_counts: set[int] = set()

    def check(self, request: Request, reply: Completion, count: Callable[[Request], int | None]) -> None:
        """Raise InputError if the prompt was cut. `count` sends a request, and gives its reported prompt tokens."""
        tokens = reply.prompt_tokens
        if not tokens or not self._is_suspect(request, tokens):
            return
        if count(_padded(request)) == tokens:
            raise InputError(
                f"The server cut the prompt to {tokens:,} tokens, so its reply is not scored. Raise the server's "
                "context: for Ollama, start it with OLLAMA_CONTEXT_LENGTH=16384 or more. Or lower n_shots."
            )
        self._whole_counts.add(tokens)

    def _is_suspect(self, request: Request, tokens: int) -> bool:
        # Ollama drops a chat's first messages whole, which leaves any count.
        if self.is_ollama and request.earlier:
            return True
        if tokens in self._whole_counts:
            return False
        chars = sum(len(part) for part in request.parts if isinstance(part, str))
        # A cut leaves the context's size or half of it, give or take the few tokens that are always kept.
        sizes = [size for size in range(tokens - 4, tokens + 5) if size >= _FEWEST_TOKENS]
        if self.is_ollama:
            return chars > _MOST_CHARS_A_TOKEN * tokens or any(size % 250 == 0 or size % 256 == 0 for size in sizes)
        # A proxy hides what is behind it, but other servers charge for the check: only the usual sizes get one.
        return any(size.bit_count() == 1 for size in sizes)


def _padded(request: Request) -> Request:
    """The request with more words in its first message, and little to write."""
    request = replace(request, max_tokens=16, schema=None)
    if not request.earlier:
        return replace(request, parts=(*request.parts, _PADDING))
    (parts, reply), *later = request.earlier
    return replace(request, earlier=(((*parts, _PADDING), reply), *later))
