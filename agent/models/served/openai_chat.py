"""Any server that speaks OpenAI's chat-completions protocol."""

import json
import os
import re
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any
from urllib.parse import urlsplit

import openai
import tenacity

from tablehand.agent.models.config import SERVED_MAX_TOKENS, OpenAIConfig
from tablehand.agent.models.interface import BILL, Bill, Completion, Flagged, Limit, Outage, Parts, Refused, Request
from tablehand.agent.models.served.openai_errors import (
    TOO_SLOW,
    BadResponse,
    ServerError,
    TooSlow,
    back_off,
    describe,
    is_timeout,
    is_transient,
    may_be_billed,
    reason_to_stop,
)
from tablehand.agent.models.served.openai_images import REQUEST_BYTES, data_urls
from tablehand.agent.models.served.openai_truncation import TruncationCheck
from tablehand.errors import InputError
from tablehand.limits import MAX_REPEATS
from tablehand.text.escaping import one_line
from tablehand.text.redaction import scrub

_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_CUT_OFF = ("length", "model_length", "model_context_window_exceeded")
_FILTERED = ("content_filter", "safety", "prohibited_content", "sensitive")
# Among the refused parameters: the server has no room for the default limit, and applies its own.
_LARGE_LIMIT = f"max_tokens of {SERVED_MAX_TOKENS} or more"


class OpenAIModel:
    """A chat-completions client. Its key comes only from OPENAI_API_KEY, and so is in no settings or command line."""

    is_concurrent = True
    takes_chats = True

    def __init__(self, config: OpenAIConfig) -> None:
        check_base_url(config.base_url)
        self.config = config
        self._pace_lock, self._next_request = threading.Lock(), 0.0
        key = os.environ.get("OPENAI_API_KEY", "").strip()
        if not (key.isascii() and key.isprintable()):
            raise InputError("OPENAI_API_KEY holds characters that no key has. Set it again.")
        for name, value in config.headers.items():
            if not (_HEADER_NAME.fullmatch(name) and value.isascii() and value.isprintable()):
                raise InputError(f"model.headers.{one_line(name, 40)} holds characters that no header may have.")
        if taken := config.extra_body.keys() & {"messages", "stream", "n"}:
            raise InputError(f"model.extra_body.{min(taken)} would change what is asked or read. Leave it out.")
        # Azure would take a stand-in for the key as a wrong token, even beside its own header.
        headers: dict[str, Any] = {} if key or not config.headers else {"Authorization": openai.omit}
        self._options: dict[str, Any] = {
            "extra_headers": headers | {name.title(): value.strip() for name, value in config.headers.items()},
            "extra_query": config.query,
            "extra_body": config.extra_body,
        }
        self._client = openai.OpenAI(
            base_url=config.base_url, api_key=key or "none", timeout=config.timeout, max_retries=0
        )
        self._refused: set[str] = set()
        self._served_as: set[str] = set()
        self._server, self._last_answer = scrub(config.base_url.rstrip("/")), 0.0
        self._is_ollama = False
        # In each thread, the counts of all that the server has sent for its request: with retries and checks.
        self._billed = threading.local()
        self._truncation = TruncationCheck(self._prompt_tokens)

    @property
    def info(self) -> dict[str, object]:
        return {
            "weights": self.config.name,
            "server": [self._server],
            "served_as": sorted(self._served_as),
            "refused_parameters": sorted(self._refused),
        }

    def generate(self, requests: Sequence[Request]) -> list[Completion | Outage]:
        return [self._answer(request) for request in requests]

    def _answer(self, request: Request) -> Completion | Outage:
        self._billed.counts = counts = list[tuple[int | None, int | None]]()
        try:
            completion = self._retrying()(self._ask, request)
            self._retrying()(self._truncation.check, request, completion.prompt_tokens, self._is_ollama)
        except (ServerError, openai.OpenAIError, BadResponse, InputError) as error:
            if counts:
                _bill().add_discarded(request, *_total(counts))
            if isinstance(error, InputError):
                raise
            reply = self._refusal(error, request) if isinstance(error, ServerError) else Outage(describe(error))
            return replace(reply, server=self._server) if isinstance(reply, Completion) else reply
        asked, written = _total(counts)
        side = asked - (completion.prompt_tokens or 0), written - (completion.completion_tokens or 0)
        return replace(completion, side_tokens=side, server=self._server)

    def _retrying(self) -> tenacity.Retrying:
        """The retries of one request. Waiting for its turn under a rate limit uses up none of them."""
        failures, last_failure = 0, time.monotonic()

        def gives_up(state: tenacity.RetryCallState) -> bool:
            nonlocal failures, last_failure
            error = state.outcome.exception() if state.outcome else None
            is_queueing = isinstance(error, ServerError) and error.status == 429 and self._last_answer > last_failure
            if not (is_queueing and failures):
                failures += 1
            last_failure = time.monotonic()
            return failures > self.config.retries or not _bill().allows_retry()

        return tenacity.Retrying(
            retry=tenacity.retry_if_exception(is_transient), wait=back_off, stop=gives_up, reraise=True
        )

    def _refusal(self, error: ServerError, request: Request) -> Completion | Outage:
        if error.limit == "output_limit":
            # Other servers report the same thing as an empty reply that met the limit.
            return Completion("", cut_off=True)
        if error.limit == "content_filter" or (error.limit and request.follows_replies):
            return Completion("", stopped_by=error.limit)
        if error.limit == "moderation":
            return Flagged(f"The server's moderation refused the prompt. ({describe(error)})")
        if stop := reason_to_stop(error, has_answered=bool(self._served_as)):
            raise type(stop)(f"{stop}\n({describe(error)})") from None
        return Outage(describe(error)) if error.can_clear else Refused(describe(error))

    def _prompt_tokens(self, request: Request) -> int | None:
        try:
            return self._ask(request).prompt_tokens
        except ServerError as error:
            if is_transient(error):
                raise
            return None

    def _ask(self, request: Request) -> Completion:
        """Send a request, and send it again in another form where the server says that it cannot take this one."""
        image_bytes = iter(REQUEST_BYTES)
        messages = self._messages(request, next(image_bytes))
        can_shrink = bool(request.images) and not request.episode
        is_limit_large = request.max_tokens >= SERVED_MAX_TOKENS
        sends_limit = not (is_limit_large and _LARGE_LIMIT in self._refused)
        while True:
            options = self._parameters(request, sends_limit)
            try:
                completion = self._try(request, messages, options)
                break
            except ServerError as error:
                if refused := [name for name in error.refused_parameters if name in options]:
                    self._refused.add(refused[0])
                elif is_limit_large and sends_limit and error.may_refuse_token_limit:
                    sends_limit = False
                elif error.status == 413 and can_shrink and (fewer_bytes := next(image_bytes, None)):
                    messages = self._messages(request, fewer_bytes)
                else:
                    raise
        # Only now is it clear that the limit was the cause, and not the prompt.
        if not sends_limit:
            self._refused.add(_LARGE_LIMIT)
        return completion

    def _messages(self, request: Request, image_bytes: int) -> list[dict[str, Any]]:
        urls = iter(data_urls(request.images, image_bytes, is_episode=bool(request.episode)))
        return [
            # Not every server takes an assistant's text as a list of parts.
            {"role": role, "content": _content(parts, urls, self.config.image_detail) if role == "user" else parts[0]}
            for role, parts in request.messages
        ]

    def _parameters(self, request: Request, sends_limit: bool) -> dict[str, Any]:
        # One seed would give the same reply again.
        draw = request.repeat - 1 + MAX_REPEATS * request.sample
        # Reasoning models refuse the older name, and older servers do not know the newer.
        limit = "max_completion_tokens" if "max_tokens" in self._refused else "max_tokens"
        wanted: dict[str, Any] = {
            limit: request.max_tokens if sends_limit else None,
            "temperature": request.temperature,
            "top_p": request.top_p,
            "seed": None if (seed := self.config.seed) is None else (seed + draw) % 2**63,
            "reasoning_effort": self.config.reasoning_effort,
        }
        if request.schema:
            schema = {"name": "reply", "strict": True, "schema": strict_form(request.schema)}
            wanted["response_format"] = {"type": "json_schema", "json_schema": schema}
        return {name: value for name, value in wanted.items() if value is not None and name not in self._refused}

    def _try(self, request: Request, messages: Any, options: dict[str, Any]) -> Completion:
        """Send a request once."""
        counted = len(self._billed.counts)
        try:
            return self._read(self._post(messages, options))
        except Exception as error:
            if len(self._billed.counts) == counted and may_be_billed(error):
                _bill().add_unanswered(request, is_timeout(error))
            raise

    def _keep_pace(self) -> None:
        """Keep requests apart, whichever threads send them."""
        if per_minute := self.config.requests_per_minute:
            with self._pace_lock:
                time.sleep(max(0.0, self._next_request - time.monotonic()))
                self._next_request = time.monotonic() + 60 / per_minute

    def _post(self, messages: Any, options: dict[str, Any]) -> str:
        self._keep_pace()
        deadline, body = time.monotonic() + self.config.timeout, bytearray()
        create = self._client.chat.completions.with_streaming_response.create
        try:
            with create(model=self.config.name, messages=messages, **options, **self._options) as response:
                for chunk in response.iter_bytes():
                    body += chunk
                    # The client's own limit is on silence, and some servers send blanks to keep the line open.
                    if time.monotonic() > deadline:
                        raise TooSlow(TOO_SLOW)
        except openai.APIStatusError as error:
            raise ServerError(error.status_code, error.body, error.response.headers.get("retry-after", "0")) from None
        except Exception as error:
            # The client wraps its HTTP library's errors only up to the headers. That library's name varies.
            if not type(error).__module__.startswith("httpx"):
                raise
            if type(error).__name__ == "ReadTimeout":
                raise TooSlow(TOO_SLOW) from None
            raise BadResponse(f"The server's answer broke off: {str(error) or type(error).__name__}") from None
        return body.decode(errors="replace")

    def _read(self, body: str) -> Completion:
        try:
            response = json.loads(body)
            if isinstance(response, list) and "error" in response[0]:
                raise ServerError(None, response)
            # OpenRouter has sent its status by the time that a provider fails.
            if error := response.get("error") or response["choices"][0].get("error"):
                raise ServerError(None, error)
            choice, usage = response["choices"][0], response.get("usage") or {}
            ending = str(choice.get("finish_reason")).lower()
            is_filtered = ending.startswith(_FILTERED)
            message = (choice.get("message") or {}) if is_filtered else choice["message"]
            content = message.get("content") or message.get("refusal") or ""
            text = content if isinstance(content, str) else "".join(part.get("text", "") for part in content)
            thought = message.get("reasoning_content") or message.get("reasoning")
            asked, written = token_counts(usage)
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            raise BadResponse(f"The server's answer is no chat completion: {body}") from None
        self._billed.counts.append((asked, written))
        if ending in ("error", "abort"):
            raise BadResponse("The server broke off its reply.")
        self._served_as.add(name := scrub(one_line(str(response.get("model") or self.config.name), 200), is_echo=True))
        self._last_answer = time.monotonic()
        self._is_ollama = response.get("system_fingerprint") == "fp_ollama"
        reasoning = thought if isinstance(thought, str) else None
        limit: Limit | None = "content_filter" if is_filtered else None
        return Completion(text, asked, written, ending in _CUT_OFF, limit, reasoning, served_as=name)


def token_counts(usage: Mapping[str, Any]) -> tuple[int | None, int | None]:
    """The tokens read and written. OpenAI counts reasoning within the completion, and xAI and Gemini beside it."""
    details = usage.get("completion_tokens_details")
    given = [usage.get(f"{kind}_tokens") for kind in ("prompt", "completion", "total")]
    given.append((details if isinstance(details, Mapping) else usage).get("reasoning_tokens"))
    asked, written, total, thought = (each if type(each) is int and 0 <= each < 2**40 else None for each in given)
    if asked and total and total >= asked + (written or 0):
        written = total - asked
    # With no total to tell by, reasoning lies beside a completion that is too short to hold it.
    return asked, thought + (written or 0) if thought and thought > (written or 0) else written


def strict_form(schema: Mapping[str, Any]) -> dict[str, Any]:
    """A schema for strict mode, which refuses `prefixItems`: each place of such a list gets the widest range."""
    strict: dict[str, Any] = {
        key: strict_form(value) if isinstance(value, Mapping) else value for key, value in schema.items()
    }
    if places := strict.pop("prefixItems", None):
        low, high = min(place["minimum"] for place in places), max(place["maximum"] for place in places)
        strict["items"] = {"type": "integer", "minimum": low, "maximum": high}
    return strict


def check_base_url(url: str) -> None:
    """Refuse an address that is no plain HTTP one. The messages leave it out, since it may hold a secret."""
    try:
        parts = urlsplit(url)
        is_http = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and url.isprintable()
    except ValueError:
        is_http = False
    if not is_http:
        raise InputError("model.base_url must be an HTTP address, such as http://localhost:8000/v1.")
    if "@" in parts.netloc or parts.query:
        raise InputError("model.base_url must hold no password or query. Use OPENAI_API_KEY, or model.query.NAME.")


def _bill() -> Bill:
    return BILL.get() or Bill()


def _total(counts: Sequence[tuple[int | None, int | None]]) -> tuple[int, int]:
    return sum(asked or 0 for asked, _ in counts), sum(written or 0 for _, written in counts)


def _content(parts: Parts, urls: Iterator[str], detail: str | None) -> list[dict[str, Any]]:
    """A message's parts as the protocol has them. Each image takes the next of `urls`."""
    options = {"detail": detail} if detail else {}
    return [
        {"type": "text", "text": part}
        if isinstance(part, str)
        else {"type": "image_url", "image_url": {"url": next(urls), **options}}
        for part in parts
    ]
