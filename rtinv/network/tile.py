"""One pass over a layer's weights for a few rows: floats to 8-bit codes, the product, and back to floats.

Both ends are written out as vector code. At these widths a compiler's own loops spend much of their time in their
tails, and the sums would make a trip through memory.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from rtinv.compiled import fmax, kernel
from rtinv.network.products import GROUP, PATH, TILE_ROWS, emit_products
from rtinv.vectors import F32, I8, I32, I64, Vectors, call, data_of

ROW = np.dtype(
    [
        ("low", np.float32),  # an input is low + step * code
        ("step", np.float32),
        ("base", np.intp),  # the addresses of float32 for each of the layer's outputs
        ("out", np.intp),
        ("ahead", np.intp),  # what lies so many floats beyond them is needed soon, and is fetched meanwhile
    ]
)

LINE = 16  # floats in a cache line
_LEAST_CODE = PATH.least_code


def _emit_prefetch(builder: ir.IRBuilder, floats: ir.Value, index: ir.Value) -> None:
    call(builder, "llvm.prefetch.p0", ir.VoidType(), builder.gep(floats, [index]), I32(0), I32(3), I32(1))


@intrinsic
def prefetch(_: Any, values: Any) -> Any:
    """Start to fetch some float32 into the cache, which cannot hold a long window's records or many streams'."""

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> None:
        array = context.make_array(signature.args[0])(context, builder, arguments[0])
        with cgutils.for_range_slice(builder, I64(0), array.nitems, I64(LINE), intp=I64) as (i, _):
            _emit_prefetch(builder, array.data, i)

    return types.void(values), generate


@kernel
def quantise(values: np.ndarray, codes: np.ndarray) -> tuple[float, float]:
    """Code whole groups of values in 8 bits. Returns `low` and `step`."""
    extremes: Any = _extremes(values, len(values))  # type: ignore[call-arg]
    low, high = extremes
    step = fmax(high - low, 1e-12) / np.float32(255)
    per_step = np.float32(1) / step
    _round(values, len(values), low, per_step, codes)
    return low - np.float32(_LEAST_CODE) * step, step


@intrinsic
def _extremes(_: Any, values: Any, count: Any) -> Any:
    def generate(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> ir.Value:
        floats, vectors = data_of(context, builder, signature.args[0], arguments[0], F32), Vectors(builder, GROUP)
        first = vectors.load(floats, I64(0))
        found = {side: cgutils.alloca_once_value(builder, first) for side in (vectors.least, vectors.greatest)}
        with cgutils.for_range_slice(builder, I64(GROUP), arguments[1], I64(GROUP), intp=I64) as (i, _):
            for side, extreme in found.items():
                builder.store(side(builder.load(extreme), vectors.load(floats, i)), extreme)
        return cgutils.pack_array(builder, [vectors.across(side, builder.load(found[side])) for side in found])

    return types.UniTuple(types.float32, 2)(values, types.int64), generate


@intrinsic
def _round(_: Any, values: Any, count: Any, low: Any, per_step: Any, codes: Any) -> Any:
    """codes = (values - low) * per_step, to the nearest and from the path's least code."""

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> None:
        floats, vectors = data_of(context, builder, signature.args[0], arguments[0], F32), Vectors(builder, GROUP)
        bytes_, group = data_of(context, builder, signature.args[4], arguments[4], I8), ir.VectorType(I8, GROUP)
        low, per_step = map(vectors.all, arguments[2:4])
        rounder = vectors.all(F32(1.5 * 2**23 + _LEAST_CODE))  # adding it leaves the nearest integer in the low bits
        with cgutils.for_range_slice(builder, I64(0), arguments[1], I64(GROUP), intp=I64) as (i, _):
            rounded = vectors.multiply_add(builder.fsub(vectors.load(floats, i), low), per_step, rounder)
            code = builder.trunc(builder.bitcast(rounded, ir.VectorType(I32, GROUP)), group)
            builder.store(code, builder.bitcast(builder.gep(bytes_, [i]), group.as_pointer()), align=1)

    return types.void(values, types.int64, types.float32, types.float32, codes), generate


@intrinsic
def multiply(_: Any, packed: Any, codes: Any, tile: Any, rows: Any, inputs: Any, outputs: Any) -> Any:
    """out = base + weights @ input for the first `rows` of `tile` (TILE_ROWS,) ROW.

    In `packed`, each output's trailer is its scale, and its scale times the sum of its weights.
    """

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> None:
        fields = ir.LiteralStructType([F32, F32, F32.as_pointer(), F32.as_pointer(), I64])
        items = zip(signature.args, arguments, (I32, I32, fields), strict=False)
        weights, codes, tile = (data_of(context, builder, *item) for item in items)
        rows, inputs, outputs = arguments[3:]
        vectors, words = Vectors(builder, PATH.lanes), builder.udiv(inputs, I64(4))

        def finish(row: int, output: ir.Value, sums: ir.Value, trailer: list[ir.Value]) -> None:
            low, step, base, out, ahead = (builder.load(builder.gep(tile, [I32(row), I32(i)])) for i in range(5))
            scale, weight_sum = (builder.bitcast(floats, vectors.type) for floats in trailer)
            value = vectors.multiply_add(vectors.all(low), weight_sum, vectors.load(base, output))
            unit = builder.fmul(vectors.all(step), scale)
            value = vectors.multiply_add(unit, builder.sitofp(sums, vectors.type), value)
            builder.store(value, vectors.at(out, output), align=4)
            for floats in (base, out):
                _emit_prefetch(builder, floats, builder.add(output, ahead))

        for count in range(1, TILE_ROWS + 1):  # the registers are shared out anew for each
            with (
                builder.if_then(builder.icmp_signed("==", rows, I64(count))),
                emit_products(builder, PATH, count, weights, codes, words, outputs) as blocks,
            ):
                for block in blocks:
                    finish(*block)

    return types.void(packed, codes, tile, types.int64, types.int64, types.int64), generate
