"""Tiny, randomly initialised checkpoints of the paper's model families."""

import tokenizers
import torch
import transformers

_TEXT = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 2, "num_attention_heads": 4}
_TEXT |= {"num_key_value_heads": 2, "max_position_embeddings": 16384}
# With the usual small weights attention is nearly even, and a mistake in it would not show.
_TEXT |= {"initializer_range": 0.3}
SMOLVLM = "HuggingFaceTB/SmolVLM-256M-Instruct"
_FEW_WORDS = "User: Which colour? Which hue is it?\nA. red\nB. blue\nWhat follows one and two?\nAssistant: three word"


def _tokenizer(**roles):
    alphabet = sorted(tokenizers.pre_tokenizers.ByteLevel.alphabet())
    core = tokenizers.Tokenizer(tokenizers.models.BPE({char: index for index, char in enumerate(alphabet)}, []))
    core.pre_tokenizer = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False)
    core.decoder = tokenizers.decoders.ByteLevel()
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=core, eos_token="<|im_end|>", pad_token="<|endoftext|>", extra_special_tokens=roles
    )


def _chat_template(image):
    return (
        "{% for message in messages %}{{ message.role }}\n{% for part in message.content %}"
        "{% if part.type == 'image' %}" + image + "{% else %}{{ part.text }}{% endif %}"
        "{% endfor %}<|im_end|>\n{% endfor %}{% if add_generation_prompt %}assistant\n{% endif %}"
    )


def _save(folder, config, processor, dtype=torch.float32, **generation):
    torch.manual_seed(0)
    model = transformers.AutoModelForImageTextToText.from_config(config, dtype=dtype)
    model.generation_config.update(**generation)
    model.save_pretrained(folder)
    processor.save_pretrained(folder)
    return str(folder)


def save_smolvlm(
    folder,
    kind=transformers.Idefics3Config,
    text=None,
    tie_word_embeddings=False,
    depth=1,
    few_words=False,
    **generation,
):
    """With `few_words` it loads and trains faster, but spells most words letter by letter."""
    sizes = {"size": {"longest_edge": 64}, "max_image_size": {"longest_edge": 64}, "image_seq_len": 4}
    processor = transformers.AutoProcessor.from_pretrained(SMOLVLM, do_image_splitting=False, **sizes)
    if few_words:
        tokenizer = processor.tokenizer.train_new_from_iterator([_FEW_WORDS], 1000, show_progress=False)
        processor = type(processor)(
            processor.image_processor, tokenizer, image_seq_len=4, chat_template=processor.chat_template
        )
    vision = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": depth, "num_attention_heads": 2}
    # Like Qwen's, it has more scores than its tokenizer has tokens.
    config = kind(
        text_config={**_TEXT, "model_type": "llama", "vocab_size": len(processor.tokenizer) + 40, **(text or {})},
        vision_config={**vision, "image_size": 64, "patch_size": 16, "initializer_range": 0.3},
        image_token_id=processor.image_token_id,
        scale_factor=2,
        pad_token_id=2,
        tie_word_embeddings=tie_word_embeddings,
    )
    return _save(folder, config, processor, **generation)


def save_qwen2_5_vl(folder):
    tokenizer = _tokenizer(image_token="<|image_pad|>", video_token="<|video_pad|>")
    rope = {"rope_type": "default", "rope_theta": 10000.0, "mrope_section": [2, 1, 1]}
    vision = {"depth": 2, "hidden_size": 32, "intermediate_size": 64, "num_heads": 2, "out_hidden_size": 32}
    config = transformers.Qwen2_5_VLConfig(
        text_config={**_TEXT, "vocab_size": len(tokenizer), "rope_parameters": rope, "eos_token_id": None},
        vision_config={**vision, "fullatt_block_indexes": [1]},
        image_token_id=tokenizer.image_token_id,
        video_token_id=tokenizer.video_token_id,
    )
    processor = transformers.Qwen2_5_VLProcessor(
        image_processor=transformers.Qwen2VLImageProcessor(),
        tokenizer=tokenizer,
        video_processor=transformers.Qwen2VLVideoProcessor(),
        chat_template=_chat_template("<|image_pad|>"),
    )
    # As the published checkpoints have it.
    _save(folder, config, processor, repetition_penalty=1.05, do_sample=True, temperature=0.1)


def save_qwen3_vl(folder):
    tokenizer = _tokenizer(
        image_token="<|image_pad|>",
        video_token="<|video_pad|>",
        vision_start_token="<|vision_start|>",
        vision_end_token="<|vision_end|>",
    )
    rope = {"rope_type": "default", "rope_theta": 10000.0, "mrope_section": [4, 2, 2], "mrope_interleaved": True}
    config = transformers.Qwen3VLConfig(
        text_config={**_TEXT, "vocab_size": len(tokenizer), "head_dim": 16, "rope_parameters": rope},
        vision_config={
            "depth": 2,
            "hidden_size": 32,
            "intermediate_size": 64,
            "num_heads": 2,
            "out_hidden_size": 32,
            "deepstack_visual_indexes": [0],
        },
        image_token_id=tokenizer.image_token_id,
        video_token_id=tokenizer.video_token_id,
        vision_start_token_id=tokenizer.vision_start_token_id,
        vision_end_token_id=tokenizer.vision_end_token_id,
    )
    processor = transformers.Qwen3VLProcessor(
        image_processor=transformers.Qwen2VLImageProcessor(patch_size=16),
        tokenizer=tokenizer,
        video_processor=transformers.Qwen3VLVideoProcessor(),
        chat_template=_chat_template("<|vision_start|><|image_pad|><|vision_end|>"),
    )
    _save(folder, config, processor)


def save_internvl(folder):
    tokenizer = _tokenizer(
        start_image_token="<img>", end_image_token="</img>", context_image_token="<IMG_CONTEXT>", video_token="<video>"
    )
    config = transformers.InternVLConfig(
        text_config={**_TEXT, "model_type": "qwen2", "vocab_size": len(tokenizer)},
        vision_config={"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 2, "num_attention_heads": 2},
        image_token_id=tokenizer.context_image_token_id,
    )
    processor = transformers.InternVLProcessor(
        image_processor=transformers.GotOcr2ImageProcessor(size={"height": 448, "width": 448}),
        tokenizer=tokenizer,
        video_processor=transformers.InternVLVideoProcessor(),
        chat_template=_chat_template("<IMG_CONTEXT>"),
    )
    _save(folder, config, processor)
