"""`tablehand`, for `accelerate launch`: each process also writes to OUT-rank-N.json the most bytes that it held.

Commands with "then" between them share one start-up. One that starts with "stop" breaks off in its third step.
"""

import gc
import json
import os
import sys
from collections import Counter
from contextlib import suppress
from importlib import import_module
from itertools import groupby
from pathlib import Path

import torch
from torch.distributed.tensor import DTensor
from torch.nn.modules.module import register_module_forward_hook
from torch.optim.optimizer import register_optimizer_step_post_hook

from tablehand.cli.main import run_command

held, steps, modules = Counter(), [], set()


class Stopped(BaseException):
    pass


@torch.no_grad()
def size(tensors):
    """Of the memory behind them, so that a view of a whole tensor counts as whole."""
    local = (tensor.to_local() if isinstance(tensor, DTensor) else tensor for tensor in tensors if tensor is not None)
    storages = (tensor.untyped_storage() for tensor in local)
    return sum({storage.data_ptr(): storage.nbytes() for storage in storages}.values())


def all_tensors():
    return size(value for value in gc.get_objects() if type(value) in (torch.Tensor, torch.nn.Parameter, DTensor))


def weights_seen():
    return [weight for module in modules for weight in module.parameters()]


def in_pass(module, inputs, output):
    modules.add(module)
    if type(module).__name__.endswith("MLP") and len(steps) == 1:
        held["in a pass"] = max(held["in a pass"], size(weights_seen()))


def after_step(optimizer, *_):
    steps.append(1)
    weights = weights_seen()
    now = Counter(
        parameters=size(weights),
        gradients=size(weight.grad for weight in weights),
        optimizer=size(tensor for state in optimizer.state.values() for tensor in state.values()),
    )
    now["all tensors"] = all_tensors() if len(steps) == 2 else 0
    for key, count in now.items():
        held[key] = max(held[key], count)
    if stops and len(steps) == 3:
        torch.distributed.barrier()
        raise Stopped


if __name__ == "__main__":
    gc.set_threshold(50_000)
    import_module("tablehand.recipe.training.train")
    register_module_forward_hook(in_pass)
    register_optimizer_step_post_hook(after_step)
    # Collections then pass over what the imports made, none of which is a model's.
    gc.freeze()
    for command in [list(words) for is_word, words in groupby(sys.argv[1:], "then".__ne__) if is_word]:
        stops = command[0] == "stop"
        with suppress(Stopped):
            assert run_command(command[1:] if stops else command) == 0
        Path(f"{command[-1].removeprefix('out=')}-rank-{os.environ.get('RANK', 0)}.json").write_text(json.dumps(held))
        for record in held, steps, modules:
            record.clear()
        gc.collect()
