"""Matrix products in 16-bit integers, which an AVX2 core multiplies twice as fast as floats.

Each row of the input and of the weights is scaled to a length whose square fits an int32. By Cauchy-Schwarz no sum then
overflows, and a product's error is about a tenth of bfloat16's. No library that torch brings has such a kernel.
"""

from functools import partial
from itertools import product
from typing import Any, NamedTuple

import numba
import numpy as np
from llvmlite import binding, ir
from numba.core import types
from numba.extending import intrinsic
from numpy.typing import NDArray

from tablehand.compiling import compiled

# A tile of the output takes 12 of the 16 vector registers.
_ROWS, _COLUMNS, _LANES = 6, 16, 8
# Below the root of 2**31, by more than rounding can add to the length of a row of up to 400,000 values.
_LENGTH, _LARGEST = 46_000.0, 32_767.0
# The rows of a block stay in the second-level cache while the weights stream past.
_BLOCK_BYTES, _PANELS_A_TASK = 160_000, 12
_Floats = NDArray[np.float32]


class Weights(NamedTuple):
    """`panels` is shaped (outputs / 16, inputs / 2, 16, 2), in the order in which a tile reads it."""

    panels: NDArray[np.int16]
    scales: _Floats
    bias: _Floats


def pack(weight: _Floats, bias: _Floats | None) -> Weights:
    """`weight` is shaped (outputs, inputs): a multiple of 16, and an even number."""
    outputs, inputs = weight.shape
    whole, scales = _quantized(np.ascontiguousarray(weight))
    panels = whole[:outputs].reshape(-1, _COLUMNS, inputs // 2, 2).transpose(0, 2, 1, 3)
    return Weights(panels.copy(), scales, np.zeros(outputs, np.float32) if bias is None else bias.copy())


def matmul(inputs: _Floats, weights: Weights, output: _Floats) -> None:
    """`output` has `padded_rows` rows. The caller allocates it, so that torch can own it."""
    _matmul(inputs, *weights, output)


def use_threads(count: int) -> None:
    numba.set_num_threads(min(count, numba.config.NUMBA_NUM_THREADS))  # type: ignore[attr-defined]


def padded_rows(rows: int) -> int:
    return -(-rows // _ROWS) * _ROWS


@partial(compiled, parallel=True, nogil=True, fastmath={"reassoc", "contract"})
def _quantized(rows: _Floats) -> tuple[NDArray[np.int16], _Floats]:
    padded = -(-len(rows) // _ROWS) * _ROWS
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
def _matmul(inputs: _Floats, panels: NDArray[np.int16], scales: _Floats, bias: _Floats, output: _Floats) -> None:
    whole, row_scales = _quantized(inputs)
    block = max(_BLOCK_BYTES // (2 * whole.shape[1]) // _ROWS, 1) * _ROWS
    across = -(-len(panels) // _PANELS_A_TASK)
    for task in numba.prange(-(-len(whole) // block) * across):
        number = int(np.intp(task))  # The loop's own is unsigned.
        top, first = number // across * block, number % across * _PANELS_A_TASK
        for panel in range(first, min(first + _PANELS_A_TASK, len(panels))):
            left = panel * _COLUMNS
            for row in range(top, min(top + block, len(whole)), _ROWS):
                _tile(  # type: ignore[call-arg]
                    whole.ctypes.data + 2 * row * whole.shape[1],
                    panels.ctypes.data + 2 * left * whole.shape[1],
                    row_scales.ctypes.data + 4 * row,
                    scales.ctypes.data + 4 * left,
                    bias.ctypes.data + 4 * left,
                    output.ctypes.data + 4 * (row * output.shape[1] + left),
                    whole.shape[1] // 2,
                    output.shape[1],
                )


def _loop() -> str:
    """The assembly of a tile's sums, since LLVM's own spills registers. Sum (row, half) is in ymm(2 * row + half).

    rsi and rdi point at the first and the fourth row, r8 has a row's bytes, rdx the weights, and rcx counts the pairs.
    """
    rows = [f"{base}{offset}" for base in ("%rsi", "%rdi") for offset in ("", ",%r8", ",%r8,2")]
    lines = ["lea (%r8,%r8,2), %rdi", "add %rsi, %rdi", *(f"vpxor %ymm{n}, %ymm{n}, %ymm{n}" for n in range(12))]
    lines += [".p2align 6", "1:", "vmovdqu (%rdx), %ymm12", "vmovdqu 32(%rdx), %ymm13", "prefetcht0 1024(%rdx)"]
    for number, row in enumerate(rows):
        lines += [f"vpbroadcastd ({row}), %ymm14", "vpmaddwd %ymm12, %ymm14, %ymm15", "vpmaddwd %ymm13, %ymm14, %ymm14"]
        lines += [f"vpaddd %ymm{15 - half}, %ymm{2 * number + half}, %ymm{2 * number + half}" for half in (0, 1)]
    return "\n".join([*lines, "add $$4, %rsi", "add $$4, %rdi", "add $$64, %rdx", "dec %rcx", "jnz 1b"])


@intrinsic
def _tile(context: Any, a: Any, b: Any, a_scale: Any, b_scale: Any, bias: Any, out: Any, pairs: Any, width: Any) -> Any:
    """Six rows by sixteen columns of the output, from addresses."""
    word, ints, floats = ir.FloatType(), ir.VectorType(ir.IntType(32), _LANES), ir.VectorType(ir.FloatType(), _LANES)

    def generate(context: Any, code: Any, signature: Any, arguments: Any) -> None:
        a, b, a_scale, b_scale, bias, out, pairs, width = arguments
        number = pairs.type
        binding.initialize_native_asmparser()

        def at(address: Any, words: Any, kind: Any) -> Any:
            return code.bitcast(code.gep(code.inttoptr(address, word.as_pointer()), [words]), kind.as_pointer())

        results = [*(f"={{ymm{n}}}" for n in range(12)), "={rsi}", "={rdx}", "={rcx}"]
        changed = [f"~{{{name}}}" for name in ("rdi", "ymm12", "ymm13", "ymm14", "ymm15", "flags", "memory")]
        kind = ir.FunctionType(ir.LiteralStructType([ints] * 12 + [number] * 3), [number] * 4)
        constraints = ",".join([*results, "12", "13", "14", "{r8}", *changed])
        sums = code.asm(kind, _loop(), constraints, [a, b, pairs, code.mul(pairs, number(4))], side_effect=True)
        for row, half in product(range(_ROWS), (0, 1)):
            left = number(half * _LANES)
            scale, shift = (code.load(at(each, left, floats), align=4) for each in (b_scale, bias))
            own = code.insert_element(floats(None), code.load(at(a_scale, number(row), word)), number(0))
            scale = code.fmul(scale, code.shuffle_vector(own, own, ints(None)))
            value = code.fadd(code.fmul(code.sitofp(code.extract_value(sums, 2 * row + half), floats), scale), shift)
            code.store(value, at(out, code.add(code.mul(width, number(row)), left), floats), align=4)

    return types.void(*[types.intp] * 8), generate
