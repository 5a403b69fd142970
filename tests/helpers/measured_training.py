"""`tablehand`, for `accelerate launch`: each process also writes to OUT-rank-N.json the most bytes that it held.

Commands with "then" between them share one start-up. With STOP_AT_STEP=N each breaks off in that step.
"""

import gc
import json
import os
import sys
from collections import Counter
from contextlib import suppress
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


def size(tensors):
    """Of the memory behind them, so that a view of a whole tensor counts as whole."""
    local = (each._local_tensor if isinstance(each, DTensor) else each for each in tensors if each is not None)
    return sum({each.untyped_storage().data_ptr(): each.untyped_storage().nbytes() for each in local}.values())


def all_tensors():
    return size(each for each in gc.get_objects() if type(each) in (torch.Tensor, torch.nn.Parameter, DTensor))


def in_pass(module, inputs, output):
    modules.add(module)
    if type(module).__name__.endswith("MLP") and len(steps) == 1:
        held["in a pass"] = max(held["in a pass"], size(w for each in modules for w in each.parameters()))


def after_step(optimizer, *_):
    steps.append(1)
    weights = [weight for module in modules for weight in module.parameters()]
    now = Counter(
        parameters=size(weights),
        gradients=size(weight.grad for weight in weights),
        optimizer=size(each for state in optimizer.state.values() for each in state.values()),
    )
    now["all tensors"] = all_tensors() if len(steps) == 2 else 0
    for key, count in now.items():
        held[key] = max(held[key], count)
    if str(len(steps)) == os.environ.get("STOP_AT_STEP"):
        torch.distributed.barrier()
        raise Stopped


if __name__ == "__main__":
    register_module_forward_hook(in_pass)
    register_optimizer_step_post_hook(after_step)
    gc.set_threshold(50_000)
    for command in [list(words) for is_word, words in groupby(sys.argv[1:], "then".__ne__) if is_word]:
        with suppress(Stopped):
            assert run_command(command) == 0
        Path(f"{command[-1].removeprefix('out=')}-rank-{os.environ.get('RANK', 0)}.json").write_text(json.dumps(held))
        for each in held, steps, modules:
            each.clear()
        gc.collect()
