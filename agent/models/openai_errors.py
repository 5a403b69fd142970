"""Which of a server's errors clear by waiting, and which end the run."""

import math
import re
import time
from email.utils import parsedate_to_datetime

import openai
import tenacity

from tablehand.errors import InputError, TablehandError

MAX_WAIT_SECONDS = 300.0
TOO_SLOW = "The server did not answer in time. Raise model.timeout if it is only slow."
_EXPONENTIAL = tenacity.wait_exponential(max=60) + tenacity.wait_random(0, 0.5)
_NO_QUOTA = re.compile(r"insufficient_quota|billing|credit|(spend|spending|usage)_limit")
_NO_MODEL = re.compile(r"model_not_found|model\b.{0,200}\b(not found|does not exist)|(unknown|invalid) model")
_UNSUPPORTED = re.compile(r"unsupported|not support|only the default")


class BadResponse(Exception):
    """The status was 200, but no completion came with it."""


def describe(error: Exception) -> str:
    if isinstance(error, openai.APITimeoutError):
        return TOO_SLOW
    if isinstance(error, openai.APIConnectionError):
        return f"No connection to the server. Check that it runs at model.base_url. ({error.__cause__})"
    if isinstance(error, openai.APIStatusError):
        body = error.body
        detail = (body.get("message") or body.get("detail") or body) if isinstance(body, dict) else body
        return f"HTTP {error.status_code}: {detail or 'no details'}"
    return str(error)


def is_transient(error: BaseException) -> bool:
    if isinstance(error, openai.APIStatusError):
        return _can_clear(error) and not _is_out_of_quota(error) and _retry_after(error) <= MAX_WAIT_SECONDS
    return isinstance(error, openai.APIConnectionError | BadResponse)


def back_off(state: tenacity.RetryCallState) -> float:
    error = state.outcome.exception() if state.outcome else None
    return _retry_after(error) or _EXPONENTIAL(state)


def reason_to_stop(error: Exception, has_answered: bool) -> tuple[type[TablehandError], str] | None:
    """The kind of error and its message, where every other request would fail in the same way."""
    if not isinstance(error, openai.APIStatusError):
        return None
    if _is_out_of_quota(error):
        return TablehandError, "The account's quota is used up. Add credit or raise its limit."
    if error.status_code in (401, 403):
        return InputError, "The server refused the key. Set OPENAI_API_KEY to a key that may use this model."
    if _can_clear(error):
        return None
    if error.status_code in (404, 405) or _NO_MODEL.search(f"{error.code} {describe(error)}".lower()):
        return InputError, "The server has no such model. Check model.name, and that model.base_url ends in /v1."
    # Once other requests have been answered, the fault lies with this one, and costs only its episode.
    return None if has_answered else (InputError, "The server refused the request. Check the model's settings.")


def refused_parameter(error: openai.BadRequestError) -> str:
    """The parameter that this model does not take, or ''."""
    message = describe(error).lower()
    if "max_tokens" in message and "max_completion_tokens" in message and _UNSUPPORTED.search(message):
        return "max_tokens"
    return "temperature" if "temperature" in message and _UNSUPPORTED.search(message) else ""


def _can_clear(error: openai.APIStatusError) -> bool:
    return error.status_code in (408, 409, 425, 429) or error.status_code >= 500


def _is_out_of_quota(error: openai.APIStatusError) -> bool:
    return error.status_code == 402 or bool(_NO_QUOTA.search(f"{error.type} {error.code}".lower()))


def _retry_after(error: BaseException | None) -> float:
    """The seconds that the server asks for, or 0."""
    header = error.response.headers.get("retry-after", "0") if isinstance(error, openai.APIStatusError) else "0"
    try:
        seconds = float(header)
    except ValueError:
        try:
            seconds = parsedate_to_datetime(header).timestamp() - time.time()
        except ValueError:
            return 0.0
    return max(seconds, 0.0) if math.isfinite(seconds) else 0.0
