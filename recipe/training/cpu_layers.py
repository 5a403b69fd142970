"""Llama's norm and rotation, and the loss, each in one or two passes over memory. On a CPU, autograd's take ten."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numba
import numpy as np
import torch
from numba.extending import overload
from numpy.typing import NDArray
from torch import Tensor

from tablehand.agent.models.local.cpu_threads import use_torchs_threads
from tablehand.runtime.compiling import compiled

# Of float32, or of the bits of bfloat16, which NumPy lacks.
_Floats = NDArray[Any]
_kernel = partial(compiled, parallel=True, nogil=True, fastmath={"reassoc", "contract"})
# So many rows of scores stay in the cache.
_ROWS_OF_SCORES = 8


def use_fused_layers(model: Any) -> None:
    """For tree attention."""
    use_torchs_threads()
    for layer in model.modules():
        if type(layer).__name__ == "LlamaRMSNorm" and not layer.weight.requires_grad:
            layer.forward = partial(_normalize, layer.weight.float(), layer.variance_epsilon)
        elif type(layer).__name__ == "LlamaAttention":
            layer.forward = partial(_attend, layer)


def _attend(layer: Any, hidden_states: Tensor, position_embeddings: tuple[Tensor, Tensor], **options: Any) -> Any:
    shape = *hidden_states.shape[:-1], -1, layer.head_dim
    query, key, value = (each(hidden_states).view(shape) for each in (layer.q_proj, layer.k_proj, layer.v_proj))
    heads = _rotate(query, *position_embeddings), _rotate(key, *position_embeddings), value
    dropout = layer.attention_dropout * layer.training
    output = options["tree"].attend(*(each.transpose(1, 2) for each in heads), layer.scaling, dropout)
    return layer.o_proj(output.transpose(1, 2).flatten(2)), None


def _array(tensor: Tensor) -> _Floats:
    """Without the batch, which is one sequence."""
    own = tensor.detach()[0].contiguous()
    return (own.view(torch.uint16) if own.dtype == torch.bfloat16 else own).numpy()


class _Norm(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, weight: Tensor, epsilon: float, inputs: Tensor) -> Tensor:
        output, factors = inputs.new_empty(inputs.shape), weight.new_empty(inputs.shape[:2])
        _norm(_array(inputs), weight.numpy(), epsilon, _array(output), _array(factors))
        context.save_for_backward(inputs, weight, factors)
        return output

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> Any:
        inputs, weight, factors = context.saved_tensors
        output = inputs.new_empty(inputs.shape)
        _norm_gradient(_array(inputs), weight.numpy(), _array(factors), _array(gradients[0]), _array(output))
        return None, None, output


class _Rotation(torch.autograd.Function):
    """Heads are shaped (1, tokens, heads, head size). The gradient is the rotation back."""

    @staticmethod
    def forward(context: Any, heads: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
        context.save_for_backward(cos, sin)
        _rotation(_array(heads), _array(cos), _array(sin), _array(output := heads.new_empty(heads.shape)))
        return output

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> Any:
        cos, sin = context.saved_tensors
        return _rotate(gradients[0], cos, -sin), None, None


class _CrossEntropy(torch.autograd.Function):
    """Each row's loss, and whether its wanted score is the highest.

    It overwrites the scores with their gradient, so that the largest tensor of a pass exists once.
    """

    @staticmethod
    def forward(context: Any, scores: Tensor, wanted: Tensor) -> tuple[Tensor, Tensor]:
        context.errors, losses, are_highest = scores.detach(), [], []
        for rows, own in zip(*(each.split(_ROWS_OF_SCORES) for each in (context.errors, wanted[:, None])), strict=True):
            logs = rows.float().log_softmax(dim=1)
            losses.append(-logs.gather(1, own)[:, 0])
            are_highest.append(logs.amax(dim=1) == -losses[-1])
            rows.copy_(logs.exp_().scatter_add_(1, own, logs.new_full(own.shape, -1)))
        return torch.cat(losses), torch.cat(are_highest)

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> Any:
        errors, context.errors = context.errors, None
        return errors.mul_(gradients[0][:, None].to(errors.dtype)), None


_normalize: Any = _Norm.apply
_rotate: Any = _Rotation.apply
cross_entropy: Callable[[Tensor, Tensor], tuple[Tensor, Tensor]] = _CrossEntropy.apply


def _read(value: Any) -> Any:
    """In a kernel, an element as float32."""


def _like(array: _Floats, value: Any) -> Any:
    """In a kernel, a float32 as an element of the array."""


@overload(_read)
def _compile_read(value):  # type: ignore[no-untyped-def]
    if value == numba.uint16:
        return lambda value: np.uint32(value << 16).view(np.float32)
    return lambda value: value


@overload(_like)
def _compile_like(array, value):  # type: ignore[no-untyped-def]
    if array.dtype == numba.uint16:
        return lambda array, value: np.uint32(np.float32(value).view(np.uint32) + 0x8000) >> 16
    return lambda array, value: value


@_kernel
def _norm(inputs: _Floats, weight: _Floats, epsilon: float, output: _Floats, factors: _Floats) -> None:
    for number in numba.prange(len(inputs)):
        row, into, squares = inputs[number], output[number], np.float32(0)
        for place in range(len(row)):
            squares += _read(row[place]) * _read(row[place])
        factors[number] = factor = np.float32(1 / np.sqrt(squares / len(row) + epsilon))
        for place in range(len(row)):
            into[place] = _like(into, _read(row[place]) * factor * weight[place])


@_kernel
def _norm_gradient(inputs: _Floats, weight: _Floats, factors: _Floats, gradient: _Floats, output: _Floats) -> None:
    for number in numba.prange(len(inputs)):
        row, own, into, factor, along = inputs[number], gradient[number], output[number], factors[number], np.float32(0)
        for place in range(len(row)):
            along += _read(row[place]) * _read(own[place]) * weight[place]
        share = along * factor * factor / np.float32(len(row))
        for place in range(len(row)):
            into[place] = _like(into, (_read(own[place]) * weight[place] - _read(row[place]) * share) * factor)


@_kernel
def _rotation(heads: _Floats, cosines: _Floats, sines: _Floats, output: _Floats) -> None:
    half = heads.shape[2] // 2
    for token in numba.prange(len(heads)):
        cos, sin = cosines[token], sines[token]
        for head in range(heads.shape[1]):
            a, b = heads[token, head, :half], heads[token, head, half:]
            first, second = output[token, head, :half], output[token, head, half:]
            for n in range(half):
                first[n] = _like(first, _read(a[n]) * _read(cos[n]) - _read(b[n]) * _read(sin[n]))
            for n in range(half):
                second[n] = _like(second, _read(b[n]) * _read(cos[n]) + _read(a[n]) * _read(sin[n]))
