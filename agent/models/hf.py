"""Any transformers image-text model, run in this process."""

import logging
import re
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import torch

from tablehand.agent.models.constraint import Constraints
from tablehand.agent.models.draft import Draft
from tablehand.agent.models.hf_device import choose_device, choose_dtype, is_out_of_memory, release_memory
from tablehand.agent.models.hf_loading import load_checkpoint
from tablehand.agent.models.interface import Completion, Request
from tablehand.agent.models.packed_decoder import PackedDecoder, can_pack
from tablehand.agent.models.plain_decoder import write_plainly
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
        self._packed = PackedDecoder(self._model) if can_pack(self._model) else None
        self.info: dict[str, object] = {
            "weights": weights,
            "device": str(place),
            "dtype": str(precision).removeprefix("torch."),
            "decoder": "packed" if self._packed else "plain",
        }
        self._largest_batch: int | None = None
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
        completions: list[Completion] = []
        while batch := requests[len(completions) :][: self._largest_batch]:
            try:
                completions += self._complete(batch)
                continue
            except (MemoryError, RuntimeError) as error:
                if not is_out_of_memory(error):
                    raise
            # Out here, where the error no longer keeps the batch's tensors alive.
            release_memory()
            if len(batch) == 1:
                raise TablehandError("One request does not fit in memory. Lower n_shots, or choose a smaller model.")
            self.info["halved_batch_to"] = self._largest_batch = (len(batch) + 1) // 2
            logging.getLogger(__name__).warning("Out of memory. Going on in batches of %d.", self._largest_batch)
        return completions

    @torch.inference_mode()
    def _complete(self, requests: Sequence[Request]) -> list[Completion]:
        drafts = [self._draft(request) for request in requests]
        if self._packed:
            prompts = [self._encode([request]) for request in requests]
            lengths = [prompt["input_ids"].shape[1] for prompt in prompts]
            self._packed.write(prompts, drafts)
        else:
            padded = self._encode(requests).to(self._model.device)
            lengths = padded["attention_mask"].sum(dim=1).tolist()
            write_plainly(self._model, padded, drafts, self._stops[0], max(each.max_tokens for each in requests))
        return [self._completion(draft, length) for draft, length in zip(drafts, lengths, strict=True)]

    def _draft(self, request: Request) -> Draft:
        return Draft(
            request, self._stops, self._constraints.new(request.schema, request.max_tokens) if request.schema else None
        )

    @cached_property
    def _constraints(self) -> Constraints:
        return Constraints(self._processor.tokenizer, self._model.get_output_embeddings().out_features, self._stops)

    def _encode(self, requests: Sequence[Request]) -> Any:
        inputs = self._processor.apply_chat_template(
            [[{"role": "user", "content": [self._content(part) for part in request.parts]}] for request in requests],
            add_generation_prompt=True,
            tokenize=True,
            return_dict=True,
            return_tensors="pt",
            processor_kwargs={"padding": True},
        )
        self._check_fits(inputs["input_ids"].shape[1], max(request.max_tokens for request in requests))
        return inputs.to(dtype=self._model.dtype)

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

    def _completion(self, draft: Draft, prompt_tokens: int) -> Completion:
        # "</think>" is a special token in some vocabularies, and the parser needs it.
        written = [token for token in draft.tokens if token not in self._stops]
        text = self._processor.tokenizer.decode(written, skip_special_tokens=False)
        return Completion(text.strip(), prompt_tokens, len(draft.tokens), draft.cut_off)
