"""Any transformers image-text model, run in this process."""

import re
from collections.abc import Sequence
from typing import Any

import torch
from transformers import LogitsProcessor, LogitsProcessorList

from tablehand.agent.models.hf_loading import choose_device, choose_dtype, load_checkpoint
from tablehand.agent.models.interface import Completion, Request
from tablehand.errors import InputError, TablehandError


class HfModel:
    def __init__(
        self,
        name: str = "HuggingFaceTB/SmolVLM-256M-Instruct",
        revision: str | None = None,
        device: str = "auto",
        dtype: str = "auto",
        image_splitting: bool = False,
        trust_remote_code: bool = False,
    ) -> None:
        place = choose_device(device)
        precision = choose_dtype(dtype, place)
        self._processor, self._model, weights = load_checkpoint(name, revision, place, precision, trust_remote_code)
        self.info = {"weights": weights, "device": str(place), "dtype": str(precision).removeprefix("torch.")}
        # SmolVLM would otherwise enlarge a 500 px image and cut it into 17 tiles, at 17 times the cost.
        if hasattr(self._processor.image_processor, "do_image_splitting"):
            self._processor.image_processor.do_image_splitting = image_splitting
        tokenizer = self._processor.tokenizer
        tokenizer.padding_side = "left"
        tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
        stops = self._model.generation_config.eos_token_id
        self._stops = sorted({*(stops if isinstance(stops, list) else [stops]), tokenizer.eos_token_id} - {None})
        controls = {token.content for token in tokenizer.added_tokens_decoder.values() if token.special}
        self._control_token = re.compile("|".join(map(re.escape, sorted(controls | {"<image>"}))))

    def generate(self, requests: Sequence[Request]) -> list[Completion]:
        if not requests:
            return []
        inputs = self._processor.apply_chat_template(
            [[{"role": "user", "content": [self._content(part) for part in request.parts]}] for request in requests],
            add_generation_prompt=True,
            tokenize=True,
            return_dict=True,
            return_tensors="pt",
            processor_kwargs={"padding": True},
        ).to(self._model.device, dtype=self._model.dtype)
        width, limit = inputs["input_ids"].shape[1], max(request.max_tokens for request in requests)
        self._check_fits(width, limit)
        try:
            with torch.inference_mode():
                output = self._model.generate(
                    **inputs,
                    max_new_tokens=limit,
                    do_sample=False,
                    num_beams=1,
                    eos_token_id=self._stops,
                    pad_token_id=self._processor.tokenizer.pad_token_id,
                    logits_processor=LogitsProcessorList([_SeededSampling(requests)]),
                )
        except torch.OutOfMemoryError:
            raise TablehandError("The device is out of memory. Lower model.batch_size or n_shots.") from None
        rows = zip(requests, output[:, width:].tolist(), inputs["attention_mask"].sum(dim=1).tolist(), strict=True)
        return [self._completion(tokens[: request.max_tokens], asked) for request, tokens, asked in rows]

    def _content(self, part: Any) -> dict[str, Any]:
        if not isinstance(part, str):
            return {"type": "image", "image": part}
        # A zero-width space keeps text such as "<image>" from being read as a control token.
        return {"type": "text", "text": self._control_token.sub(lambda m: f"{m[0][0]}\u200b{m[0][1:]}", part)}

    def _check_fits(self, prompt_tokens: int, max_tokens: int) -> None:
        context = getattr(self._model.config.get_text_config(), "max_position_embeddings", None)
        if context and prompt_tokens + max_tokens > context:
            raise InputError(
                f"A prompt of {prompt_tokens} tokens and a reply of up to {max_tokens} do not fit the model's context "
                f"of {context}. Lower n_shots or model.max_tokens."
            )

    def _completion(self, tokens: list[int], prompt_tokens: int) -> Completion:
        stop = next((index for index, token in enumerate(tokens) if token in self._stops), None)
        # "</think>" is a special token in some vocabularies, and the parser needs it.
        text = self._processor.tokenizer.decode(tokens[:stop], skip_special_tokens=False)
        return Completion(text.strip(), prompt_tokens, len(tokens) if stop is None else stop + 1, cut_off=stop is None)


class _SeededSampling(LogitsProcessor):
    """Gumbel noise makes the greedy choice a sample. Each row has its own generator, so its batch does not matter."""

    def __init__(self, requests: Sequence[Request]) -> None:
        self._rows = [
            (row, request.temperature, torch.Generator().manual_seed(request.seed))
            for row, request in enumerate(requests)
            if request.temperature > 0
        ]

    def __call__(self, input_ids: torch.LongTensor, scores: torch.FloatTensor) -> torch.FloatTensor:
        for row, temperature, generator in self._rows:
            gumbel = -torch.empty(scores.shape[1]).exponential_(generator=generator).clamp_min(1e-20).log()
            scores[row] += temperature * gumbel.to(scores.device)
        return scores
