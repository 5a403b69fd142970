"""Matrix products in 16-bit integers, which a core with AVX2 or VNNI multiplies twice as fast as floats.

Each row of the input and of the weights is scaled to a length whose square fits an int32. By Cauchy-Schwarz no sum then
overflows, and a product's error is about a tenth of bfloat16's. No library that torch brings has such a kernel.
"""

from functools import partial
from typing import NamedTuple

import numba
import numpy as np
from numpy.typing import NDArray

from tablehand.agent.models.local.int16_tile import COLUMNS, HAS_VNNI, ROWS, tile
from tablehand.runtime.compiling import compiled

# Below the root of 2**31, by more than rounding can add to the length of a row of up to 400,000 values.
_LENGTH, _LARGEST = 46_000.0, 32_767.0
# The rows of a block stay in the second-level cache while the weights stream past.
_BLOCK_BYTES = 600_000 if HAS_VNNI else 160_000
_Floats = NDArray[np.float32]


class Weights(NamedTuple):
    """`panels` is shaped (outputs / COLUMNS, inputs / 2, COLUMNS): pairs of weights, as a tile reads them."""

    panels: NDArray[np.int32]
    scales: _Floats
    bias: _Floats


def pack(weight: _Floats, bias: _Floats | None) -> Weights:
    """`weight` is shaped (outputs, inputs), with inputs a multiple of 8. Outputs are added to fill the last panel."""
    outputs, inputs = weight.shape
    lacking = -outputs % COLUMNS
    whole, scales = _quantized(np.ascontiguousarray(np.pad(weight, ((0, lacking), (0, 0))) if lacking else weight))
    panels = whole[: outputs + lacking].view(np.int32).reshape(-1, COLUMNS, inputs // 2).transpose(0, 2, 1)
    shift = np.zeros(outputs + lacking, np.float32)
    shift[:outputs] = 0 if bias is None else bias
    # A load that straddles two cache lines costs two.
    room = np.empty(panels.size + 16, np.int32)
    aligned = room[-room.ctypes.data % 64 // 4 :][: panels.size].reshape(panels.shape)
    aligned[...] = panels
    return Weights(aligned, scales, shift)


def matmul(inputs: _Floats, weights: Weights, output: _Floats) -> None:
    """`output` has `padded_shape`. The caller allocates it, so that torch can own it."""
    _matmul(inputs, weights, output, numba.get_num_threads())


def padded_shape(rows: int, weights: Weights) -> tuple[int, int]:
    return -(-rows // ROWS) * ROWS, len(weights.bias)


@partial(compiled, parallel=True, nogil=True, fastmath={"reassoc", "contract"})
def _quantized(rows: _Floats) -> tuple[NDArray[np.int16], _Floats]:
    padded = -(-len(rows) // ROWS) * ROWS
    whole, scales = np.empty((padded, rows.shape[1]), np.int16), np.empty(padded, np.float32)
    for number in numba.prange(padded):
        row = rows[min(int(np.intp(number)), len(rows) - 1)]
        bits, squares, largest = row.view(np.int32), np.float32(0), np.int32(0)
        for place in range(len(row)):
            squares += row[place] * row[place]
            # The bits of floats without their sign have the floats' order, and this form is vectorised.
            largest = max(largest, np.int32(bits[place] & 0x7FFFFFFF))
        # A NaN or an infinity gets into the scale, and so into the output.
        scales[number] = max(np.sqrt(squares) / _LENGTH, np.int32(largest).view(np.float32) / _LARGEST, 1e-30)
        factor, into = np.float32(1) / scales[number], whole[number]
        for place in range(len(row)):
            into[place] = np.int32(np.rint(row[place] * factor))
    return whole, scales


@partial(compiled, parallel=True, nogil=True)
def _matmul(inputs: _Floats, weights: Weights, output: _Floats, threads: int) -> None:
    panels, scales, bias = weights
    whole, row_scales = _quantized(inputs)
    block = max(_BLOCK_BYTES // (2 * whole.shape[1]) // ROWS, 1) * ROWS
    size = panels.strides[0]
    blocks, shares = -(-len(whole) // block), min(threads, len(panels))
    # Each thread gets a run of tasks, and so its own share of the weights.
    for task in numba.prange(shares * blocks):
        share, number = divmod(int(np.intp(task)), blocks)  # The loop's own is unsigned.
        top = number * block
        for panel in range(share * len(panels) // shares, (share + 1) * len(panels) // shares):
            left, start = panel * COLUMNS, panels.ctypes.data + panel * size
            for row in range(top, min(top + block, len(whole)), ROWS):
                tile(  # type: ignore[call-arg]
                    whole.ctypes.data + 2 * row * whole.shape[1],
                    start,
                    start + size + (row - top) // ROWS % 4 * size // 4,
                    row_scales.ctypes.data + 4 * row,
                    scales.ctypes.data + 4 * left,
                    bias.ctypes.data + 4 * left,
                    output.ctypes.data + 4 * (row * output.shape[1] + left),
                    whole.shape[1] // 2,
                    output.shape[1],
                )
