"""The product of int8 weights and uint8 activations: the only code that differs by processor.

Every path computes the same exact integers. One instruction adds, in each 32-bit lane, four products of neighbouring
inputs; a panel is the outputs of two such vectors, and `interleaved` stores its weights in the order they are read.
"""

from collections.abc import Callable
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import intrinsic

GROUP = 4  # inputs to a lane
TILE_ROWS = 5  # frames that share one pass over the weights; more would spill AVX2's 16 registers
_PANEL_VECTORS = 2
_PREFETCH_BYTES = 2048  # hardware prefetch stops at each page's end, and a paced step finds the cache cold
_I8, _I16, _I32, _I64 = (ir.IntType(bits) for bits in (8, 16, 32, 64))


def _call(builder: ir.IRBuilder, name: str, result: ir.Type, *operands: ir.Value) -> ir.Value:
    signature = ir.FunctionType(result, [operand.type for operand in operands])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), operands)


def _as(builder: ir.IRBuilder, vector: ir.Value, element: ir.IntType) -> ir.Value:
    return builder.bitcast(
        vector, ir.VectorType(element, vector.type.count * vector.type.element.width // element.width)
    )


def _vnni(builder: ir.IRBuilder, sums: ir.Value, codes: ir.Value, weights: ir.Value) -> ir.Value:
    return _call(builder, f"llvm.x86.avx512.vpdpbusd.{32 * sums.type.count}", sums.type, sums, codes, weights)


def _avx2(builder: ir.IRBuilder, sums: ir.Value, codes: ir.Value, weights: ir.Value) -> ir.Value:
    """The 16-bit sum of two products would saturate, but for the way `quantised` scales the weights."""
    words = ir.VectorType(_I16, 16)
    pairs = _call(builder, "llvm.x86.avx2.pmadd.ub.sw", words, _as(builder, codes, _I8), _as(builder, weights, _I8))
    return builder.add(sums, _call(builder, "llvm.x86.avx2.pmadd.wd", sums.type, pairs, words([1] * 16)))


def _plain(builder: ir.IRBuilder, sums: ir.Value, codes: ir.Value, weights: ir.Value) -> ir.Value:
    def bits(count: int) -> ir.Constant:
        return sums.type([count] * sums.type.count)

    for byte in range(GROUP):
        code = builder.and_(builder.lshr(codes, bits(8 * byte)), bits(0xFF))
        weight = builder.ashr(builder.shl(weights, bits(24 - 8 * byte)), bits(24))
        sums = builder.add(sums, builder.mul(code, weight))
    return sums


class KernelPath(NamedTuple):
    name: str
    needs: str | None  # an LLVM feature
    lanes: int
    accumulate: Callable[[ir.IRBuilder, ir.Value, ir.Value, ir.Value], ir.Value]


PATHS = (
    KernelPath("avx512-vnni", "+avx512vnni", 16, _vnni),
    KernelPath("avx-vnni", "+avxvnni", 8, _vnni),
    KernelPath("avx2", "+avx2", 8, _avx2),
    KernelPath("plain", None, 4, _plain),
)
# Going by what Numba compiles for lets NUMBA_CPU_NAME and NUMBA_CPU_FEATURES choose a lesser path.
_FEATURES = cpu_target.target_context.codegen().magic_tuple()[2].split(",")
PATH = next(path for path in PATHS if path.needs in (None, *_FEATURES))
PANEL = _PANEL_VECTORS * PATH.lanes


def quantised(weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """int8 weights (outputs, inputs), and each output's scale.

    No pair of neighbours sums past 128, so 255 times that fits AVX2's 16 bits and activations keep all 8 of theirs.
    That costs a third of a bit of the weights, and is done on every path so that all give the same contours.
    """
    widest = np.maximum(np.abs(weights).max(1), np.abs(weights[:, 0::2] + weights[:, 1::2]).max(1))
    scale = np.maximum(widest, np.float32(1e-20)) / 127
    return np.rint(weights / scale[:, None]).astype(np.int8), scale


def interleaved(weights: np.ndarray, panel: int = PANEL) -> np.ndarray:
    """int8 (outputs, inputs), in whole panels and groups, as flat words of one GROUP each."""
    return weights.view(np.int32).reshape(len(weights) // panel, panel, -1).transpose(0, 2, 1).ravel()


def emit_products(builder: ir.IRBuilder, path: KernelPath, rows: int, *arguments: ir.Value) -> None:
    """Emit `integer_products` for a fixed number of rows, so that all sums stay in registers."""
    weights, codes, sums, groups, outputs = arguments  # three int32 pointers and two counts
    vector, panel = ir.VectorType(_I32, path.lanes), _PANEL_VECTORS * path.lanes
    tile = list(product(range(rows), range(_PANEL_VECTORS)))
    totals = {place: cgutils.alloca_once(builder, vector) for place in tile}

    def at(pointer: ir.Value, row: ir.Value, width: ir.Value, column: ir.Value) -> ir.Value:
        return builder.gep(pointer, [builder.add(builder.mul(row, width), column)])

    def vector_at(pointer: ir.Value, index: int) -> ir.Value:
        return builder.gep(builder.bitcast(pointer, vector.as_pointer()), [_I64(index)])

    with cgutils.for_range_slice(builder, _I64(0), outputs, _I64(panel), intp=_I64) as (output, _):
        for total in totals.values():
            builder.store(vector(None), total)
        with cgutils.for_range(builder, groups) as loop:
            block = at(weights, output, groups, builder.mul(loop.index, _I64(panel)))
            for line in range(0, GROUP * panel, 64):
                ahead = builder.gep(builder.bitcast(block, _I8.as_pointer()), [_I64(_PREFETCH_BYTES + line)])
                _call(builder, "llvm.prefetch.p0", ir.VoidType(), ahead, _I32(0), _I32(3), _I32(1))
            for row, half in tile:
                word = builder.insert_element(
                    vector(None), builder.load(at(codes, _I64(row), groups, loop.index)), _I32(0)
                )
                repeated = builder.shuffle_vector(word, word, vector(None))
                total, packed = totals[row, half], builder.load(vector_at(block, half), align=4)
                builder.store(path.accumulate(builder, builder.load(total), repeated, packed), total)
        for row, half in tile:
            target = vector_at(at(sums, _I64(row), outputs, output), half)
            builder.store(builder.load(totals[row, half]), target, align=4)


@intrinsic
def integer_products(_: Any, weights: Any, codes: Any, sums: Any, inputs: Any, outputs: Any, rows: Any) -> Any:
    """sums (rows, outputs) int32 = codes (rows, inputs) uint8 @ weights.T, for up to TILE_ROWS rows. All are flat."""

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> None:
        arrays = (context.make_array(signature.args[i])(context, builder, values[i]) for i in range(3))
        pointers = [builder.bitcast(array.data, _I32.as_pointer()) for array in arrays]
        groups = builder.udiv(values[3], _I64(GROUP))
        for count in range(1, TILE_ROWS + 1):
            with builder.if_then(builder.icmp_signed("==", values[5], _I64(count))):
                emit_products(builder, PATH, count, *pointers, groups, values[4])

    return types.void(weights, codes, sums, types.int64, types.int64, types.int64), generate
