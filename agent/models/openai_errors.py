"""What a server's errors mean: which clear by waiting, which a model brought on itself, and which end the run."""

import math
import re
import time
from collections.abc import Mapping
from email.utils import parsedate_to_datetime
from typing import Any

import openai
import tenacity

from tablehand.agent.models.interface import Limit
from tablehand.errors import InputError, TablehandError
from tablehand.redaction import scrub
from tablehand.text import one_line

MAX_WAIT_SECONDS = 300.0
TOO_SLOW = "The server did not answer in time. Raise model.timeout if it is only slow."
_EXPONENTIAL = tenacity.wait_exponential(max=60) + tenacity.wait_random(0, 0.5)
_NO_QUOTA = re.compile(r"insufficient_quota|billing|credit|(spend|spending|usage)_limit")
_NO_MODEL = re.compile(r"model_not_found|model\b.{0,200}\b(not found|does not exist)|(unknown|invalid) model")
_UNSUPPORTED = re.compile(r"unsupported|not support|no longer|deprecated|not allowed|only (the default|1\b)")
# Servers agree on no code for these, so their words count too.
_LIMITS: dict[Limit, re.Pattern[str]] = {
    "context_limit": re.compile(
        r"context.(length|size|window|limit)|(prompt|input) (is )?too long|input token count|max.model.len"
        r"|maximum (model|prompt) length|`inputs` tokens"
    ),
    "output_limit": re.compile(r"output limit was reached|max_tokens_exceeded"),
    "content_filter": re.compile(r"output (data may contain|(was )?(blocked|flagged))|\brefusal\b"),
    "moderation": re.compile(r"moderation|flagged|content.(filter|policy|management)|data_?inspection_?failed"),
}


class BadResponse(Exception):
    """The status was 200, but no completion came with it."""


class ServerError(Exception):
    """An error that the server reported, by its status or inside an answer whose status was 200."""

    def __init__(self, status: int | None, body: object, retry_after: str = "0") -> None:
        fields: Mapping[str, Any] = body if isinstance(body, Mapping) else {"message": body}
        # OpenRouter passes on its provider's own error here, and the reasons of its moderation.
        metadata = fields["metadata"] if isinstance(fields.get("metadata"), Mapping) else {}
        said = fields.get("message") or fields.get("detail") or body or "no details"
        self.detail = f"{said} ({metadata['raw']})" if metadata.get("raw") else str(said)
        codes = fields.get("type"), fields.get("code"), metadata.get("error_type"), "flagged" * ("reasons" in metadata)
        self.codes = " ".join(map(str, filter(None, codes))).lower()
        self.retry_after = _seconds(retry_after)
        if status is None and re.fullmatch(r"[45]\d\d", str(fields.get("code"))):
            status = int(fields["code"])
        self.status = status or (400 if self._named_limit() or "invalid_request" in self.codes else 502)

    def __str__(self) -> str:
        return f"HTTP {self.status}: {self.detail}"

    @property
    def limit(self) -> Limit | None:
        return self._named_limit() if self.status in (400, 403, 413, 422, 451) else None

    @property
    def refused_parameter(self) -> str:
        """The parameter that this model does not take, or ''."""
        message = self.detail.lower()
        if self.status not in (400, 422) or not _UNSUPPORTED.search(message):
            return ""
        if "max_tokens" in message and "max_completion_tokens" in message:
            return "max_tokens"
        return "temperature" if "temperature" in message else ""

    @property
    def can_clear(self) -> bool:
        return self.status in (408, 409, 425, 429) or self.status >= 500

    @property
    def is_out_of_quota(self) -> bool:
        return self.status == 402 or bool(_NO_QUOTA.search(self.codes))

    def _named_limit(self) -> Limit | None:
        text = f"{self.codes} {self.detail}".lower()
        return next((limit for limit, words in _LIMITS.items() if words.search(text)), None)


def describe(error: Exception) -> str:
    """The cause in one line, without any secret that the server has echoed."""
    text = str(error)
    if isinstance(error, openai.APITimeoutError):
        text = TOO_SLOW
    elif isinstance(error, openai.APIConnectionError):
        text = f"No connection to the server. Check that it runs at model.base_url. ({error.__cause__})"
    return one_line(scrub(text, is_echo=True), 300)


def is_transient(error: BaseException) -> bool:
    if isinstance(error, ServerError):
        return error.can_clear and not error.is_out_of_quota and error.retry_after <= MAX_WAIT_SECONDS
    return isinstance(error, openai.APIConnectionError | BadResponse)


def back_off(state: tenacity.RetryCallState) -> float:
    error = state.outcome.exception() if state.outcome else None
    return (error.retry_after if isinstance(error, ServerError) else 0) or _EXPONENTIAL(state)


def reason_to_stop(error: ServerError, has_answered: bool) -> TablehandError | None:
    """The error that ends the run, where every other request would fail in the same way."""
    if error.is_out_of_quota:
        return TablehandError("The account's quota is used up. Add credit or raise its limit.")
    if error.status in (401, 403):
        return InputError("The server refused the key. Set OPENAI_API_KEY to a key that may use this model.")
    if error.can_clear:
        return None
    if error.status in (404, 405) or _NO_MODEL.search(f"{error.codes} {error.detail}".lower()):
        return InputError("The server has no such model. Check model.name, and that model.base_url ends in /v1.")
    # Once other requests have been answered, the fault lies with this one, and costs only its episode.
    if has_answered:
        return None
    if error.limit == "context_limit":
        return InputError(
            "The prompt does not fit the server's context. Raise it, or lower n_shots or model.max_tokens."
        )
    return InputError("The server refused the request. Check the model's settings.")


def _seconds(retry_after: str) -> float:
    """The wait that this header asks for, or 0."""
    try:
        seconds = float(retry_after)
    except ValueError:
        try:
            seconds = parsedate_to_datetime(retry_after).timestamp() - time.time()
        except ValueError:
            return 0.0
    return max(seconds, 0.0) if math.isfinite(seconds) else 0.0
