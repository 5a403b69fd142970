"""How many tokens a forward pass takes, where the user does not say."""

from typing import Any

import torch

from tablehand.recipe.training.config import TrainConfig, launched_processes

# A CPU is about as fast with passes this small, and they need little memory.
_LEAST_TOKENS = 288


def default_tokens_per_pass(model: Any, config: TrainConfig, device: torch.device, to_shard: bool) -> int:
    """On a GPU, as many as fill a third of the free memory, by a rough estimate.

    A small model's pass takes about as long there whatever its size, so two passes take twice as long as one.
    """
    if device.type != "cuda":
        return _LEAST_TOKENS
    # Each weight that learns is still to get a gradient, two moments and a copy in bfloat16.
    to_come = 14 * sum(weight.numel() for weight in model.parameters() if weight.requires_grad)
    if to_shard:
        to_come = (to_come + 4 * model.num_parameters()) // launched_processes()
    free = torch.cuda.mem_get_info(device)[0] - to_come

    text = model.config.get_text_config()
    layer = 16 * (text.hidden_size + text.intermediate_size)
    kept = 4 * text.hidden_size if config.gradient_checkpointing else layer
    bytes_per_token = layer + text.num_hidden_layers * kept + 8 * text.vocab_size
    if config.train_vision:
        # The tower keeps many patches for each token.
        bytes_per_token *= 4
    return max(int(free / 3 / bytes_per_token), _LEAST_TOKENS)
