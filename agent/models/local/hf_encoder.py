"""From a conversation to a model's inputs. Training and answering share it, so that a model meets what it learnt on."""

import hashlib
import math
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import torch
from PIL import Image
from torch import Tensor
from transformers.modeling_outputs import BaseModelOutputWithPooling

from tablehand.agent.models.interface import Request
from tablehand.agent.models.local import hf_device
from tablehand.agent.models.tools import Tool
from tablehand.errors import InputError

Size = tuple[int, int]
Pixels = dict[str, Tensor]
# A role and its parts. Where only tokens are wanted, an image's size can stand for it.
Message = tuple[str, Sequence[str | Size | Image.Image]]

SMOL_FAMILIES = ("idefics3", "smolvlm")
# Those that are tested against transformers' own processors and `generate`.
FAMILIES = (*SMOL_FAMILIES, "internvl", "qwen2_5_vl", "qwen3_vl")


def image_key(image: Image.Image) -> str:
    return hashlib.sha256(f"{image.mode}{image.size}".encode() + image.tobytes()).hexdigest()


def tool_options(tools: Sequence[Tool]) -> dict[str, Any]:
    """The arguments that offer these tools through a chat template."""
    return {"tools": [tool.definition for tool in tools]} if tools else {}


def _batched(model: Any, layers: Callable[[Tensor], Tensor], images: Sequence[Tensor], together: bool) -> list[Tensor]:
    """Each image's output. A GPU takes those of one size at once, and so does a CPU with `together`."""
    groups, outputs = defaultdict(list), dict[int, Tensor]()
    for number, image in enumerate(images):
        groups[image.shape[1:] if together or hf_device.wants_batches(model.device) else number].append(number)
    for numbers in groups.values():
        inputs = [images[number].to(model.device, model.dtype) for number in numbers]
        outputs.update(zip(numbers, layers(torch.cat(inputs)).split(list(map(len, inputs))), strict=True))
    return [outputs[number] for number in range(len(images))]


class Encoder:
    """Without `enlarge_images`, SmolVLM reads a small image at about its own size: 256 px take 16 tokens, not 64.

    All but the chats and `stops` need a model of one of the FAMILIES.
    """

    def __init__(
        self,
        processor: Any,
        config: Any,
        image_splitting: bool,
        enlarge_images: bool,
        max_image_size: int | None = None,
    ) -> None:
        self._processor, self._config, self._max_size = processor, config, max_image_size
        self.is_smol = config.model_type in SMOL_FAMILIES
        self._keeps_size = self.is_smol and not enlarge_images
        if self._keeps_size and image_splitting:
            raise InputError("model.image_splitting enlarges images. Set model.enlarge_images=true with it.")
        # SmolVLM would otherwise enlarge a 500 px image and cut it into 17 tiles, at 17 times the cost.
        if hasattr(processor.image_processor, "do_image_splitting"):
            processor.image_processor.do_image_splitting = image_splitting
        # InternVL's processor overrules its image processor.
        if config.model_type == "internvl":
            processor.images_kwargs = {**processor.images_kwargs, "crop_to_patches": image_splitting}
        controls = {token.content for token in processor.tokenizer.added_tokens_decoder.values() if token.special}
        self._control_token = re.compile("|".join(map(re.escape, sorted(controls | {"<image>"}))))
        self.image_tokens = lru_cache(maxsize=1024)(self._image_tokens)
        self._grid = lru_cache(maxsize=1024)(lambda size: self.pixels(Image.new("RGB", size))["image_grid_thw"])

    def limit_tiles(self, most: int) -> None:
        """Have InternVL cut each image into no more tiles than this, from now on."""
        if self._processor.image_processor.max_patches != most:
            self._processor.image_processor.max_patches = most
            self.image_tokens.cache_clear()

    def chat(self, messages: Sequence[Message]) -> list[dict[str, Any]]:
        """In the form that chat templates take."""
        return [{"role": role, "content": list(map(self._content, parts))} for role, parts in messages]

    def chat_of(self, request: Request) -> list[dict[str, Any]]:
        """A request's chat in that form, with its tool calls and their results."""
        chat = self.chat(request.messages)
        for written, message in zip(chat, request.chat, strict=True):
            if message.answers:
                written |= {"tool_call_id": message.answers.id, "name": message.answers.name}
            for call in message.tool_calls:
                function = {"name": call.name, "arguments": self._escaped(call.values)}
                written.setdefault("tool_calls", []).append({"id": call.id, "type": "function", "function": function})
            if message.carried:
                written |= self._escaped(message.carried[0])
        return chat

    def shows_tools(self) -> bool:
        """Whether the chat template tells the model of the tools that it is offered."""
        tool, chat = Tool("rehearsed_tool", "A rehearsal."), self.chat([("user", ["Hello."])])
        return tool.name in self._processor.apply_chat_template(chat, **tool_options([tool]))

    def tokens(self, messages: Sequence[Message]) -> list[int]:
        """Unless the assistant spoke last, they end with its cue."""
        is_open = messages[-1][0] != "assistant"
        text = self._processor.apply_chat_template(self.chat(messages), add_generation_prompt=is_open)
        return self._tokens_of(text, messages)

    def request_tokens(self, request: Request) -> list[int]:
        options = tool_options(request.tools)
        text = self._processor.apply_chat_template(self.chat_of(request), add_generation_prompt=True, **options)
        return self._tokens_of(text, request.messages)

    def _tokens_of(self, text: str, messages: Sequence[Message]) -> list[int]:
        """The tokens of these messages' text, in which each image has as many as it takes."""
        tokenizer = self._processor.tokenizer
        has_start = bool(tokenizer.bos_token) and text.startswith(tokenizer.bos_token)
        images = (part for _, parts in messages for part in parts if not isinstance(part, str))
        sizes = (image if isinstance(image, tuple) else image.size for image in images)
        tokens: list[int] = []
        for token in tokenizer(text, add_special_tokens=not has_start, verbose=False)["input_ids"]:
            tokens += self.image_tokens(next(sizes)) if token == self._config.image_token_id else [token]
        return tokens

    def stops(self, model: Any) -> list[int]:
        """The tokens that end a reply."""
        stops = model.generation_config.eos_token_id
        return sorted(
            {*(stops if isinstance(stops, list) else [stops]), self._processor.tokenizer.eos_token_id} - {None}
        )

    def pixels(self, image: Image.Image) -> Pixels:
        return {key: value for key, value in self._process(image).items() if key.startswith(("pixel_", "image_"))}

    def tower(self, model: Any, image: Image.Image | Pixels) -> Tensor:
        """What SmolVLM's vision tower makes of an image, before the connector."""
        return self.towers(model, [(image if isinstance(image, dict) else self.pixels(image))["pixel_values"][0]])[0]

    def towers(self, model: Any, images: Sequence[Tensor], together: bool = False) -> list[Tensor]:
        """The same for several images, from the pixel values of each one's tiles."""
        tower = model.model.vision_model
        return _batched(model, lambda tiles: tower(pixel_values=tiles).last_hidden_state, images, together)

    def joined(self, model: Any, images: Sequence[Any]) -> dict[str, Any]:
        """The model's arguments, from what `tower` gave for each image if it is SmolVLM, and `pixels` if not."""
        if not images:
            return {}
        if self.is_smol:
            connected = _batched(model, model.model.connector, images, together=False)
            pooled: Any = [tiles.flatten(0, 1) for tiles in connected]
            return {"mm_encoder_outputs": {"image": BaseModelOutputWithPooling(pooler_output=pooled)}}
        joined = {key: torch.cat([pixels[key] for pixels in images]).to(model.device) for key in images[0]}
        return {key: value.to(model.dtype) if value.is_floating_point() else value for key, value in joined.items()}

    def positions(self, model: Any, tokens: Sequence[int], sizes: Sequence[Size]) -> Tensor:
        """Shaped (1, tokens), or (3, 1, tokens) for Qwen, which numbers an image's tokens by row and column."""
        ids = torch.tensor([tokens])
        if not hasattr(model.model, "get_rope_index"):
            return torch.arange(len(tokens))[None]
        if not sizes:
            return torch.arange(len(tokens)).expand(3, 1, -1)
        grids = torch.cat([self._grid(size) for size in sizes])
        types = (ids == self._config.image_token_id).int()
        positions: Tensor = model.model.get_rope_index(ids, mm_token_type_ids=types, image_grid_thw=grids)[0]
        return positions

    def _content(self, part: str | Size | Image.Image) -> dict[str, Any]:
        if not isinstance(part, str):
            return {"type": "image", "image": part if isinstance(part, tuple) else self._shrunk(part)}
        return {"type": "text", "text": self._escaped(part)}

    def _escaped(self, value: Any) -> Any:
        """A zero-width space keeps text such as "<image>" from being read as a control token, at any depth."""
        if isinstance(value, dict):
            return {self._escaped(key): self._escaped(item) for key, item in value.items()}
        if isinstance(value, list):
            return list(map(self._escaped, value))
        if isinstance(value, str):
            return self._control_token.sub(lambda found: f"{found[0][0]}\u200b{found[0][1:]}", value)
        return value

    def _image_tokens(self, size: Size) -> list[int]:
        tokens: list[int] = self._process(Image.new("RGB", size))["input_ids"][0].tolist()
        return tokens

    def _shrunk(self, image: Image.Image) -> Image.Image:
        if self._max_size is None or max(image.size) <= self._max_size:
            return image
        width, height = (max(round(side * self._max_size / max(image.size)), 1) for side in image.size)
        return image.resize((width, height), Image.Resampling.LANCZOS)

    def _process(self, image: Image.Image) -> Any:
        image = self._shrunk(image)
        processor, options = self._processor, {"add_special_tokens": False, "return_tensors": "pt"}
        vision = self._config.vision_config
        # One token stands for a square of this many pixels each way.
        step = vision.patch_size * self._config.scale_factor if self._keeps_size else 0
        if not step or (side := math.ceil(max(image.size) / step) * step) >= vision.image_size:
            return processor(text=processor.image_token, images=[image], **options)
        whole, processor.image_seq_len = processor.image_seq_len, (side // step) ** 2
        try:
            edge = {"longest_edge": side}
            return processor(text=processor.image_token, images=[image], size=edge, max_image_size=edge, **options)
        finally:
            processor.image_seq_len = whole
