"""The product of int8 weights and 8-bit activations: the only code that differs by processor.

Every path computes the same exact integers. A vector holds, in each 32-bit lane, four neighbouring weights of one
output. A strip is such vectors for all inputs, and then TRAILER more, which the product passes on. `interleaved` stores
the strips one after another, so that all of a layer is read in a few unbroken runs.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.core.registry import cpu_target

from rtinv.vectors import I8, I16, I32, I64, call, splat

GROUP = 8  # inputs taken at a time: two words
TRAILER = 2  # words for each output
# How many strips run together, by the number of frames that share the pass; more would spill AVX2's 16 registers.
# They lie far apart, since a cold cache fills faster from several places than from one.
_STRIPS = {1: 4, 2: 4, 3: 2, 4: 2}
TILE_ROWS = max(_STRIPS)

Operands = Sequence[tuple[ir.Value, ir.Value]]  # the activations and the weights of each word of a group


def _vnni(builder: ir.IRBuilder, sums: ir.Value, operands: Operands) -> ir.Value:
    for codes, weights in operands:
        sums = call(builder, f"llvm.x86.avx512.vpdpbusd.{32 * sums.type.count}", sums.type, sums, codes, weights)
    return sums


def _avx2(builder: ir.IRBuilder, sums: ir.Value, operands: Operands) -> ir.Value:
    """Four products meet in 16 bits before they are widened, which `quantised` has made safe."""
    bytes_, shorts = ir.VectorType(I8, 32), ir.VectorType(I16, 16)
    first, second = (
        call(builder, "llvm.x86.avx2.pmadd.ub.sw", shorts, *(builder.bitcast(operand, bytes_) for operand in word))
        for word in operands
    )
    widened = call(builder, "llvm.x86.avx2.pmadd.wd", sums.type, builder.add(first, second), shorts([1] * 16))
    return builder.add(sums, widened)


def _arm_dot(builder: ir.IRBuilder, sums: ir.Value, operands: Operands) -> ir.Value:
    for word in operands:
        bytes_ = (builder.bitcast(operand, ir.VectorType(I8, 16)) for operand in word)
        sums = call(builder, "llvm.aarch64.neon.sdot.v4i32.v16i8", sums.type, sums, *bytes_)
    return sums


def _plain(builder: ir.IRBuilder, sums: ir.Value, operands: Operands) -> ir.Value:
    def bits(count: int) -> ir.Constant:
        return sums.type([count] * sums.type.count)

    for codes, weights in operands:
        for byte in range(4):
            code = builder.and_(builder.lshr(codes, bits(8 * byte)), bits(0xFF))
            weight = builder.ashr(builder.shl(weights, bits(24 - 8 * byte)), bits(24))
            sums = builder.add(sums, builder.mul(code, weight))
    return sums


class KernelPath(NamedTuple):
    name: str
    needs: str | None  # an LLVM feature
    lanes: int
    accumulate: Callable[[ir.IRBuilder, ir.Value, Operands], ir.Value]
    least_code: int = 0  # of the 256 that an activation is given in


PATHS = (
    KernelPath("avx512-vnni", "+avx512vnni", 16, _vnni),
    KernelPath("avx-vnni", "+avxvnni", 8, _vnni),
    KernelPath("avx2", "+avx2", 8, _avx2),
    KernelPath("arm-dot", "+dotprod", 4, _arm_dot, least_code=-128),
    KernelPath("plain", None, 4, _plain),
)
# Going by what Numba compiles for lets NUMBA_CPU_NAME and NUMBA_CPU_FEATURES choose a lesser path.
_, _PROCESSOR, _LISTED = cpu_target.target_context.codegen().magic_tuple()
_FEATURES = [*_LISTED.split(","), *["+dotprod"] * _PROCESSOR.startswith("apple-m")]  # LLVM may list none on macOS
PATH = next(path for path in PATHS if path.needs in (None, *_FEATURES))
PANEL = max(_STRIPS.values()) * PATH.lanes  # outputs come in multiples of this


def quantised(weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """int8 weights (outputs, inputs), and each output's scale.

    Of the four weights whose products AVX2 adds in 16 bits, those of one sign never sum past 128. Activations can then
    keep all 8 of their bits. It costs the weights two thirds of a bit, on every path, so that all paths agree.
    """
    groups = weights.reshape(len(weights), -1, GROUP)
    widest = np.full(len(weights), 1e-20, np.float32)
    for four in ((0, 1, 4, 5), (2, 3, 6, 7)):
        for side in (np.maximum, np.minimum):
            widest = np.maximum(widest, np.abs(sum(side(groups[..., i], 0) for i in four)).max(1))
    scale = widest / 126  # rounding can add a half to each of the four
    return np.rint(weights / scale[:, None]).astype(np.int8), scale


def interleaved(weights: np.ndarray, trailers: np.ndarray, lanes: int = PATH.lanes) -> np.ndarray:
    """int8 (outputs, inputs), in whole panels and groups, and float32 (outputs, TRAILER), as flat words."""
    words = np.hstack([weights.view(np.int32), trailers.view(np.int32)])
    return words.reshape(len(weights) // lanes, lanes, -1).transpose(0, 2, 1).ravel()


class Block(NamedTuple):
    """The sums of one row for one vector of outputs."""

    row: int
    output: ir.Value  # the first
    sums: ir.Value
    trailer: list[ir.Value]


@contextmanager
def emit_products(builder: ir.IRBuilder, path: KernelPath, rows: int, *arguments: ir.Value) -> Iterator[list[Block]]:
    """Emit a loop over codes (rows, inputs) @ weights.T. The body gets each turn's sums, still in their registers."""
    weights, codes, words, outputs = arguments  # two int32 pointers, the words in a row of codes, and the outputs
    vector, strips = ir.VectorType(I32, path.lanes), range(_STRIPS[rows])
    totals = {(row, strip): cgutils.alloca_once(builder, vector) for row in range(rows) for strip in strips}
    spacing = builder.udiv(outputs, I64(len(strips)))

    def packed(output: ir.Value, word: ir.Value) -> ir.Value:
        strip = builder.gep(weights, [builder.mul(output, builder.add(words, I64(TRAILER)))])
        return builder.load(builder.gep(builder.bitcast(strip, vector.as_pointer()), [word]), align=4)

    def operands(row: int, output: ir.Value, word: ir.Value) -> tuple[ir.Value, ir.Value]:
        code = builder.load(builder.gep(codes, [builder.add(builder.mul(I64(row), words), word)]))
        return splat(builder, code, path.lanes), packed(output, word)

    with cgutils.for_range_slice(builder, I64(0), spacing, I64(path.lanes), intp=I64) as (first, _):
        output = [builder.add(first, builder.mul(spacing, I64(strip))) for strip in strips]
        for total in totals.values():
            builder.store(vector(None), total)
        with cgutils.for_range_slice(builder, I64(0), words, I64(2), intp=I64) as (word, _):
            for (row, strip), total in totals.items():
                group = [operands(row, output[strip], builder.add(word, I64(i))) for i in range(2)]
                builder.store(path.accumulate(builder, builder.load(total), group), total)
        trailers = [[packed(each, builder.add(words, I64(i))) for i in range(TRAILER)] for each in output]
        yield [
            Block(row, output[strip], builder.load(total), trailers[strip]) for (row, strip), total in totals.items()
        ]
