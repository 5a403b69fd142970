"""Any server that speaks OpenAI's chat-completions protocol."""

import base64
import io
import json
import os
import threading
from collections.abc import Sequence
from queue import SimpleQueue
from typing import Any
from urllib.parse import urlsplit

import openai
import tenacity
from PIL import Image

from tablehand.agent.models.interface import Completion, Outage, Request
from tablehand.agent.models.openai_errors import (
    BadResponse,
    back_off,
    describe,
    is_transient,
    reason_to_stop,
    refused_parameter,
)
from tablehand.errors import InputError, check_range
from tablehand.text import one_line


class OpenAIModel:
    """The key comes from OPENAI_API_KEY alone, so that it is in no settings file or command line."""

    def __init__(self, base_url: str, name: str, timeout: float = 300.0, retries: int = 5) -> None:
        check_base_url(base_url)
        check_range("model.timeout", timeout, 0.01, 86_400)
        check_range("model.retries", retries, 0, 100)
        self._key = os.environ.get("OPENAI_API_KEY", "").strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise InputError("OPENAI_API_KEY holds characters that no key has. Set it again.")
        self._client = openai.OpenAI(base_url=base_url, api_key=self._key or "none", timeout=timeout, max_retries=0)
        self._name, self._retries = name, retries
        self._refused: set[str] = set()
        self._served_as: set[str] = set()

    @property
    def info(self) -> dict[str, object]:
        return {
            "weights": self._name,
            "served_as": sorted(self._served_as),
            "refused_parameters": sorted(self._refused),
        }

    def generate(self, requests: Sequence[Request]) -> list[Completion | Outage]:
        done: SimpleQueue[tuple[int, Completion | Outage | Exception]] = SimpleQueue()
        stopped = threading.Event()

        def work(index: int) -> None:
            try:
                done.put((index, self._answer(requests[index], stopped)))
            except Exception as error:
                done.put((index, error))

        # Daemon threads, not an executor, whose threads would hold up Ctrl-C until the server had answered.
        for index in range(len(requests)):
            threading.Thread(target=work, args=(index,), daemon=True).start()
        answers = {}
        try:
            for _ in requests:
                index, answer = done.get()
                if isinstance(answer, Exception):
                    raise answer
                answers[index] = answer
        finally:
            stopped.set()
        return [answers[index] for index in range(len(requests))]

    def _answer(self, request: Request, stopped: threading.Event) -> Completion | Outage:
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception(is_transient),
            wait=back_off,
            stop=tenacity.stop_after_attempt(self._retries + 1) | tenacity.stop_when_event_set(stopped),
            reraise=True,
        )
        try:
            return retrying(self._ask, request)
        except (openai.OpenAIError, BadResponse) as error:
            detail = one_line(self._without_key(describe(error)), 300)
            if stop := reason_to_stop(error, has_answered=bool(self._served_as)):
                kind, message = stop
                raise kind(f"{message}\n({detail})") from None
            return Outage(detail)

    def _ask(self, request: Request) -> Completion:
        messages: Any = [{"role": "user", "content": [_content(part) for part in request.parts]}]
        while True:
            # Reasoning models refuse these two, and older servers do not know the newer name.
            limit = "max_completion_tokens" if "max_tokens" in self._refused else "max_tokens"
            options: dict[str, Any] = {limit: request.max_tokens}
            if "temperature" not in self._refused:
                options["temperature"] = request.temperature
            try:
                create = self._client.chat.completions.with_raw_response.create
                return self._read(create(model=self._name, messages=messages, **options).text)
            except openai.BadRequestError as error:
                if (parameter := refused_parameter(error)) not in options:
                    raise
                self._refused.add(parameter)

    def _read(self, body: str) -> Completion:
        try:
            response = json.loads(body)
            choice, usage = response["choices"][0], response.get("usage") or {}
            content = choice["message"].get("content") or choice["message"].get("refusal") or ""
            text = content if isinstance(content, str) else "".join(part.get("text", "") for part in content)
            counts = [usage.get(key) for key in ("prompt_tokens", "completion_tokens")]
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            raise BadResponse(f"The server's answer is no chat completion: {body}") from None
        if choice.get("finish_reason") in ("error", "abort"):
            raise BadResponse("The server broke off its reply.")
        self._served_as.add(str(response.get("model") or self._name))
        asked, written = (count if isinstance(count, int) else None for count in counts)
        return Completion(self._without_key(text), asked, written, cut_off=choice.get("finish_reason") == "length")

    def _without_key(self, text: str) -> str:
        # A placeholder such as "0" or "EMPTY" is no secret, and removing it would damage replies.
        return text.replace(self._key, "[key]") if len(self._key) >= 8 else text


def check_base_url(url: str) -> None:
    """The messages leave the address out, since it may hold a secret."""
    try:
        parts = urlsplit(url)
        is_http = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and url.isprintable()
    except ValueError:
        is_http = False
    if not is_http:
        raise InputError("model.base_url must be an HTTP address, such as http://localhost:8000/v1.")
    if "@" in parts.netloc or parts.query:
        raise InputError("model.base_url must hold no password or query, as it is saved. Put a key in OPENAI_API_KEY.")


def _content(part: str | Image.Image) -> dict[str, Any]:
    if isinstance(part, str):
        return {"type": "text", "text": part}
    png = io.BytesIO()
    part.save(png, "PNG")
    return {
        "type": "image_url",
        "image_url": {"url": f"data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}"},
    }
