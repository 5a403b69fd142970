"""The shipped model as llama.cpp's files: the language model, and the vision tower for images of one size."""

import json
from pathlib import Path

import gguf
import torch

# By stored precision: what the matrices of both files are.
PRECISIONS = {name: gguf.GGMLQuantizationType[name] for name in ("F32", "Q8_0")}


def write_language_model(model, tokenizer, path: Path, precision: str) -> None:
    text, writer = model.config.text_config, gguf.GGUFWriter(path, "llama")
    writer.add_context_length(text.max_position_embeddings)
    writer.add_embedding_length(text.hidden_size)
    writer.add_block_count(text.num_hidden_layers)
    writer.add_feed_forward_length(text.intermediate_size)
    writer.add_head_count(text.num_attention_heads)
    writer.add_head_count_kv(text.num_key_value_heads)
    writer.add_layer_norm_rms_eps(text.rms_norm_eps)
    writer.add_rope_freq_base(text.rope_parameters["rope_theta"])
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokenizer.convert_ids_to_tokens(range(text.vocab_size)))
    kinds = gguf.TokenType.NORMAL, gguf.TokenType.CONTROL
    writer.add_token_types([kinds[token in tokenizer.added_tokens_decoder] for token in range(text.vocab_size)])
    writer.add_token_merges(list(map(" ".join, json.loads(tokenizer.backend_tokenizer.to_str())["model"]["merges"])))
    writer.add_eos_token_id(tokenizer.convert_tokens_to_ids("<end_of_utterance>"))
    writer.add_add_bos_token(False)
    weights = {f"model.{name}": each for name, each in model.model.text_model.state_dict().items()}
    for name, weight in weights.items():
        if name.endswith(("q_proj.weight", "k_proj.weight")):
            # llama.cpp rotates neighbouring values, where transformers rotates a head's two halves.
            weights[name] = weight.unflatten(0, (-1, 2, text.head_dim // 2)).transpose(1, 2).flatten(0, 2)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, text.num_hidden_layers)
    _write(writer, weights | {"lm_head.weight": model.lm_head.weight}, names, precision)


def write_tower(model, size: int, path: Path, precision: str) -> None:
    """llama.cpp's tower takes one size, so a smaller one gets the position embeddings that transformers would pick."""
    vision, writer = model.config.vision_config, gguf.GGUFWriter(path, "clip")
    writer.add_clip_has_vision_encoder(True)
    writer.add_clip_projector_type(gguf.VisionProjectorType.IDEFICS3)
    writer.add_vision_projection_dim(model.config.text_config.hidden_size)
    # With no larger size to enlarge images to, it cuts no tiles.
    writer.add_vision_image_size(size)
    writer.add_vision_patch_size(vision.patch_size)
    writer.add_vision_embedding_length(vision.hidden_size)
    writer.add_vision_feed_forward_length(vision.intermediate_size)
    writer.add_vision_block_count(vision.num_hidden_layers)
    writer.add_vision_head_count(vision.num_attention_heads)
    writer.add_vision_attention_layernorm_eps(vision.layer_norm_eps)
    writer.add_vision_projector_scale_factor(model.config.scale_factor)
    writer.add_vision_use_gelu(True)
    writer.add_vision_image_mean([0.5] * 3)
    writer.add_vision_image_std([0.5] * 3)
    embeddings, side = model.model.vision_model.embeddings, size // vision.patch_size
    with torch.no_grad():
        blank = embeddings(torch.zeros(1, 3, size, size), torch.ones(1, side, side, dtype=torch.bool))[0]
    weights = {name: each for name, each in model.state_dict().items() if "vision_model" in name or "connector" in name}
    weights["model.vision_model.embeddings.position_embedding.weight"] = blank - embeddings.patch_embedding.bias
    _write(writer, weights, gguf.get_tensor_name_map(gguf.MODEL_ARCH.MMPROJ, vision.num_hidden_layers), precision)


def _write(writer, weights, names, precision: str) -> None:
    for name, weight in weights.items():
        kind = PRECISIONS[precision if weight.ndim == 2 and "position_embedding" not in name else "F32"]
        values = gguf.quantize(weight.detach().contiguous().numpy(), kind)
        writer.add_tensor(names.get_name(name, try_suffixes=(".weight", ".bias")), values, raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
