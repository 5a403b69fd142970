"""OpenAI's chat-completions API, which most servers speak."""

from collections.abc import Iterator, Mapping
from typing import Any, ClassVar

from tablehand.agent.models.interface import Completion, Parts, Request
from tablehand.agent.models.served.errors import BrokenOff, ServerError
from tablehand.agent.models.served.model import ServedModel, strict_form, token_count

_CUT_OFF = ("length", "model_length", "model_context_window_exceeded")
_FILTERED = ("content_filter", "safety", "prohibited_content", "sensitive")


class OpenAIModel(ServedModel):
    """A model behind `/chat/completions`."""

    path = "chat/completions"
    # Reasoning models refuse the older name, and older servers do not know the newer.
    limit_fields = ("max_tokens", "max_completion_tokens")
    reserved_fields = frozenset({"messages", "stream", "n"})
    wrong_api_advice: ClassVar[Mapping[str, str]] = {
        "v1/responses|responses api|not a chat model": (
            "This model takes no chat completions, and tablehand does not speak the Responses API. "
            "Choose another model.name, or a gateway that translates between the two."
        ),
        "unexpected endpoint": (
            "The server has no chat completions at this address. Check that model.base_url ends in /v1."
        ),
    }

    def write_request(self, request: Request, image_urls: Iterator[str]) -> dict[str, Any]:
        messages = [
            # Not every server takes an assistant's text as a list of parts.
            {"role": role, "content": self._content(parts, image_urls) if role == "user" else parts[0]}
            for role, parts in request.messages
        ]
        body: dict[str, Any] = {
            "model": self.config.name,
            "messages": messages,
            "temperature": request.temperature,
            "top_p": request.top_p,
            "seed": self.seed_for(request),
            "reasoning_effort": self.config.reasoning_effort,
        }
        if request.schema:
            schema = {"name": "reply", "strict": True, "schema": strict_form(request.schema)}
            body["response_format"] = {"type": "json_schema", "json_schema": schema}
        return body

    def read_reply(self, response: Mapping[str, Any]) -> Completion:
        choice = response["choices"][0]
        if choice.get("error"):
            raise ServerError(None, choice["error"])
        ending = str(choice.get("finish_reason")).lower()
        is_filtered = ending.startswith(_FILTERED)
        message = (choice.get("message") or {}) if is_filtered else choice["message"]
        content = message.get("content") or message.get("refusal") or ""
        reasoning = message.get("reasoning_content") or message.get("reasoning")
        prompt_tokens, completion_tokens = _token_counts(response.get("usage") or {})
        reply = Completion(
            text=content if isinstance(content, str) else "".join(part.get("text", "") for part in content),
            prompt_tokens=prompt_tokens,
            completion_tokens=completion_tokens,
            cut_off=ending in _CUT_OFF,
            stopped_by="content_filter" if is_filtered else None,
            reasoning=reasoning if isinstance(reasoning, str) else None,
        )
        if ending in ("error", "abort"):
            raise BrokenOff(reply)
        return reply

    def _content(self, parts: Parts, image_urls: Iterator[str]) -> list[dict[str, Any]]:
        options = {"detail": self.config.image_detail} if self.config.image_detail else {}
        return [
            {"type": "text", "text": part}
            if isinstance(part, str)
            else {"type": "image_url", "image_url": {"url": next(image_urls), **options}}
            for part in parts
        ]


def _token_counts(usage: Mapping[str, Any]) -> tuple[int | None, int | None]:
    """The tokens read and written. OpenAI counts reasoning within the completion, and xAI and Gemini beside it."""
    read, written, total = (token_count(usage.get(f"{kind}_tokens")) for kind in ("prompt", "completion", "total"))
    details = usage.get("completion_tokens_details")
    reasoning = token_count((details if isinstance(details, Mapping) else usage).get("reasoning_tokens"))
    if read and total and total >= read + (written or 0):
        written = total - read
    # With no total to tell by, reasoning lies beside a completion that is too short to hold it.
    if reasoning and reasoning > (written or 0):
        written = reasoning + (written or 0)
    return read, written
