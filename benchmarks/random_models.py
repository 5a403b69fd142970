"""SmolVLM-256M and Qwen3-VL-8B with random weights and a made-up vocabulary, at their real size or a tiny one."""

import string
from copy import deepcopy
from typing import Any, NamedTuple

import tokenizers
import torch
import transformers

# The first tokens of the vocabulary.
SPECIAL = ["<pad>", "<end>", "<user>", "<assistant>", "<image>", "<video>", "<start_image>", "<end_image>"]
SPECIAL += ["<fake_token_around_image>", "<global-img>", "<end_of_utterance>"]
# Next come those that spell a plan. Each of the rest is one character from far up in Unicode.
_JSON = [*string.ascii_lowercase, *string.digits, *'_"{}[]', ", ", ": "]
_FIRST_CHARACTER = 0x20000
_TINY_TEXT = {"hidden_size": 64, "intermediate_size": 128, "num_hidden_layers": 2, "vocab_size": 512}
_TINY_TEXT |= {"num_attention_heads": 4, "num_key_value_heads": 2, "head_dim": 16, "initializer_range": 0.15}
_TINY_VISION = {"hidden_size": 32, "intermediate_size": 64, "initializer_range": 0.15}


class Architecture(NamedTuple):
    name: str
    config: Any
    processor: Any

    def build(self, device: torch.device, dtype: torch.dtype) -> Any:
        """The same weights each time. It writes no special token, so each reply runs to its limit."""
        torch.manual_seed(0)
        with device:
            model = transformers.AutoModelForImageTextToText.from_config(deepcopy(self.config), dtype=dtype)
        model.generation_config.update(eos_token_id=1, pad_token_id=0, suppress_tokens=list(range(len(SPECIAL))))
        return model.eval()

    def parameters(self) -> int:
        return self.build(torch.device("meta"), torch.float32).num_parameters()


def smolvlm(tiny: bool) -> Architecture:
    text = {"model_type": "llama", "hidden_size": 576, "intermediate_size": 1536, "num_hidden_layers": 30}
    text |= {"num_attention_heads": 9, "num_key_value_heads": 3, "head_dim": 64, "vocab_size": 49280}
    text |= {"max_position_embeddings": 8192, "rms_norm_eps": 1e-5, "initializer_range": 1 / 24}
    text |= {"rope_parameters": {"rope_type": "default", "rope_theta": 100000.0}}
    vision = {"hidden_size": 768, "intermediate_size": 3072, "num_hidden_layers": 12, "num_attention_heads": 12}
    vision |= {"image_size": 512, "patch_size": 16}
    if tiny:
        text |= _TINY_TEXT
        vision |= _TINY_VISION | {"num_hidden_layers": 1, "num_attention_heads": 2, "image_size": 128}
    config = transformers.Idefics3Config(
        text_config=text, vision_config=vision, scale_factor=4, image_token_id=SPECIAL.index("<image>"), pad_token_id=0
    )
    edge = {"longest_edge": vision["image_size"]}
    processor = transformers.Idefics3Processor(
        transformers.Idefics3ImageProcessorPil(size=edge, max_image_size=edge, do_image_splitting=False),
        _tokenizer(text["vocab_size"]),
        image_seq_len=(vision["image_size"] // 64) ** 2,
        chat_template=_chat_template("<image>"),
    )
    return Architecture("SmolVLM-256M", config, processor)


def qwen3_vl(tiny: bool) -> Architecture:
    rope = {"rope_type": "default", "rope_theta": 5e6, "mrope_section": [24, 20, 20], "mrope_interleaved": True}
    text = {"hidden_size": 4096, "intermediate_size": 12288, "num_hidden_layers": 36, "vocab_size": 151936}
    text |= {"num_attention_heads": 32, "num_key_value_heads": 8, "head_dim": 128, "max_position_embeddings": 262144}
    vision = {"hidden_size": 1152, "intermediate_size": 4304, "depth": 27, "num_heads": 16, "patch_size": 16}
    vision |= {"num_position_embeddings": 2304, "deepstack_visual_indexes": [8, 16, 24]}
    if tiny:
        rope |= {"mrope_section": [4, 2, 2]}
        text |= _TINY_TEXT
        vision |= _TINY_VISION | {"depth": 2, "num_heads": 2, "deepstack_visual_indexes": [0]}
    roles = {"image": "<image>", "video": "<video>", "vision_start": "<start_image>", "vision_end": "<end_image>"}
    config = transformers.Qwen3VLConfig(
        text_config=text | {"rope_parameters": rope},
        vision_config=vision | {"out_hidden_size": text["hidden_size"]},
        tie_word_embeddings=False,
        **{f"{role}_token_id": SPECIAL.index(token) for role, token in roles.items()},
    )
    processor = _Qwen3VLWithoutVideo(
        transformers.Qwen2VLImageProcessorPil(patch_size=16, image_mean=[0.5] * 3, image_std=[0.5] * 3),
        _tokenizer(text["vocab_size"], **{f"{role}_token": token for role, token in roles.items()}),
        _chat_template("<start_image><image><end_image>"),
    )
    return Architecture("Qwen3-VL-8B", config, processor)


class _Qwen3VLWithoutVideo(transformers.Qwen3VLProcessor):
    """Only the video processor needs torchvision. transformers finds a processor's parts in this signature."""

    def __init__(self, image_processor: Any, tokenizer: Any, chat_template: str) -> None:
        super().__init__(image_processor, tokenizer, chat_template=chat_template)


def _tokenizer(size: int, **roles: str) -> Any:
    """Any tokens make a text that gives those tokens back."""
    tokens = [*SPECIAL, *_JSON]
    tokens += [chr(_FIRST_CHARACTER + number) for number in range(size - len(tokens))]
    core = tokenizers.Tokenizer(tokenizers.models.WordLevel({token: n for n, token in enumerate(tokens)}, "<pad>"))
    core.pre_tokenizer = tokenizers.pre_tokenizers.Split(tokenizers.Regex("[,:] |."), "isolated")
    # llguidance reads from the decoder how tokens spell bytes.
    core.decoder = tokenizers.decoders.Sequence([tokenizers.decoders.ByteFallback(), tokenizers.decoders.Fuse()])
    core.add_special_tokens(SPECIAL)
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=core, eos_token="<end>", pad_token="<pad>", padding_side="left", **roles
    )


def _chat_template(image: str) -> str:
    return (
        "{% for message in messages %}<{{ message.role }}>{% for part in message.content %}"
        "{% if part.type == 'image' %}" + image + "{% else %}{{ part.text }}{% endif %}"
        "{% endfor %}<end>{% endfor %}{% if add_generation_prompt %}<assistant>{% endif %}"
    )
