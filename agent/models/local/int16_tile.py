"""The innermost loop of a 16-bit integer product: one tile of the output, in this CPU's vector registers."""

from itertools import pairwise, product
from typing import Any

import numba
from llvmlite import binding, ir
from numba.core import types
from numba.extending import intrinsic

_FEATURES = numba.config.CPU_FEATURES or binding.get_host_cpu_features().flatten()  # type: ignore[attr-defined]
HAS_VNNI = "+avx512vnni" in _FEATURES
# A row's sums take two registers: 24 of AVX-512's 32 in all, or 12 of AVX2's 16.
ROWS, _LANES, _KIND = (12, 16, "zmm") if HAS_VNNI else (6, 8, "ymm")
COLUMNS = 2 * _LANES
# Of inputs, in one round of the loop.
PAIRS = 4
_SUMS = [f"{_KIND}{number}" for number in range(2 * ROWS)]
_SCRATCH = [f"{_KIND}{2 * ROWS + number}" for number in range(4)]
# Each points at three rows of the input.
_BASES = ("rsi", "rdi", "r9", "r10")[: ROWS // 3]


def _loop() -> str:
    """The assembly of a tile's sums, since LLVM's own spills registers.

    rsi points at the first row, r8 has a row's bytes, rdx the weights, and rcx counts the pairs of inputs. From r11 on,
    a quarter as many weights as are read are fetched into the cache for a later tile.
    """
    left, right, pair, spare = (f"%{each}" for each in _SCRATCH)
    lines = [f"lea (%r8,%r8,2), %{base}\nadd %{last}, %{base}" for last, base in pairwise(_BASES)]
    lines += [f"vxorps %{each}, %{each}, %{each}" for each in _SUMS]
    lines += [".p2align 6", "1:"]
    for step in range(PAIRS):
        start = 8 * _LANES * step
        lines += [f"vmovups {start}(%rdx), {left}", f"vmovups {start + 4 * _LANES}(%rdx), {right}"]
        lines += [f"prefetcht0 {start + 128 * _LANES + line}(%rdx)" for line in range(0, 8 * _LANES, 64)]
        for row, (base, offset) in enumerate(product(_BASES, ("", ",%r8", ",%r8,2"))):
            first, second = (f"%{each}" for each in _SUMS[2 * row : 2 * row + 2])
            lines.append(f"vpbroadcastd {4 * step}(%{base}{offset}), {pair}")
            if HAS_VNNI:
                lines += [f"vpdpwssd {left}, {pair}, {first}", f"vpdpwssd {right}, {pair}, {second}"]
            else:
                lines += [f"vpmaddwd {left}, {pair}, {spare}", f"vpmaddwd {right}, {pair}, {pair}"]
                lines += [f"vpaddd {spare}, {first}, {first}", f"vpaddd {pair}, {second}, {second}"]
    lines += [f"prefetcht1 {line}(%r11)" for line in range(0, 8 * _LANES, 64)] + [f"add $${8 * _LANES}, %r11"]
    lines += [f"add $${4 * PAIRS}, %{base}" for base in _BASES]
    return "\n".join([*lines, f"add $${8 * _LANES * PAIRS}, %rdx", f"sub $${PAIRS}, %rcx", "jnz 1b"])


@intrinsic
def tile(
    context: Any, a: Any, b: Any, later: Any, a_scale: Any, b_scale: Any, bias: Any, out: Any, pairs: Any, width: Any
) -> Any:
    """ROWS by COLUMNS of the output, from addresses."""
    word, ints, floats = ir.FloatType(), ir.VectorType(ir.IntType(32), _LANES), ir.VectorType(ir.FloatType(), _LANES)

    def generate(context: Any, code: Any, signature: Any, arguments: Any) -> None:
        a, b, later, a_scale, b_scale, bias, out, pairs, width = arguments
        number = pairs.type
        binding.initialize_native_asmparser()

        def at(address: Any, words: Any, kind: Any) -> Any:
            return code.bitcast(code.gep(code.inttoptr(address, word.as_pointer()), [words]), kind.as_pointer())

        results = [f"={{{name}}}" for name in (*_SUMS, "rsi", "rdx", "r11", "rcx")]
        given = [*(str(len(_SUMS) + place) for place in range(4)), "{r8}"]
        changed = [f"~{{{name}}}" for name in (*_BASES[1:], *_SCRATCH, "flags", "memory")]
        kind = ir.FunctionType(ir.LiteralStructType([ints] * len(_SUMS) + [number] * 4), [number] * 5)
        values = [a, b, later, pairs, code.mul(pairs, number(4))]
        fetch = ir.FunctionType(ir.VoidType(), [word.as_pointer()])
        for row, half in product(range(ROWS), (0, 1)):
            place = at(out, code.add(code.mul(width, number(row)), number(half * _LANES)), word)
            code.asm(fetch, "prefetcht1 ($0)", "r", [place], side_effect=True)
        sums = code.asm(kind, _loop(), ",".join([*results, *given, *changed]), values, side_effect=True)
        for row, half in product(range(ROWS), (0, 1)):
            left = number(half * _LANES)
            scale, shift = (code.load(at(each, left, floats), align=4) for each in (b_scale, bias))
            own = code.insert_element(floats(None), code.load(at(a_scale, number(row), word)), number(0))
            scale = code.fmul(scale, code.shuffle_vector(own, own, ints(None)))
            value = code.fadd(code.fmul(code.sitofp(code.extract_value(sums, 2 * row + half), floats), scale), shift)
            code.store(value, at(out, code.add(code.mul(width, number(row)), left), floats), align=4)

    return types.void(*[types.intp] * 9), generate
