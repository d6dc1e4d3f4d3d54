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
from rtinv.network.products import GROUP, PATH, TILE_ROWS, call, emit_products, splat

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
_F32, _I8, _I32, _I64 = ir.FloatType(), ir.IntType(8), ir.IntType(32), ir.IntType(64)


class _Vectors:
    """Emits arithmetic on vectors of float32."""

    def __init__(self, builder: ir.IRBuilder, lanes: int) -> None:
        self.builder, self.lanes, self.type = builder, lanes, ir.VectorType(_F32, lanes)

    def at(self, floats: ir.Value, index: ir.Value) -> ir.Value:
        return self.builder.bitcast(self.builder.gep(floats, [index]), self.type.as_pointer())

    def load(self, floats: ir.Value, index: ir.Value) -> ir.Value:
        return self.builder.load(self.at(floats, index), align=4)

    def all(self, value: ir.Value) -> ir.Value:
        return splat(self.builder, value, self.lanes)

    def multiply_add(self, *operands: ir.Value) -> ir.Value:
        return call(self.builder, f"llvm.fmuladd.v{self.lanes}f32", self.type, *operands)

    def extreme(self, comparison: str, a: ir.Value, b: ir.Value) -> ir.Value:
        return self.builder.select(self.builder.fcmp_ordered(comparison, a, b), a, b)

    def across(self, comparison: str, vector: ir.Value) -> ir.Value:
        """The extreme of its lanes."""
        for bit in range(self.lanes.bit_length() - 1):
            partners = ir.VectorType(_I32, self.lanes)([lane ^ 1 << bit for lane in range(self.lanes)])
            vector = self.extreme(comparison, vector, self.builder.shuffle_vector(vector, vector, partners))
        return self.builder.extract_element(vector, _I32(0))


def _emit_prefetch(builder: ir.IRBuilder, floats: ir.Value, index: ir.Value) -> None:
    call(builder, "llvm.prefetch.p0", ir.VoidType(), builder.gep(floats, [index]), _I32(0), _I32(3), _I32(1))


def _data(context: Any, builder: ir.IRBuilder, kind: Any, array: ir.Value, item: ir.Type) -> ir.Value:
    return builder.bitcast(context.make_array(kind)(context, builder, array).data, item.as_pointer())


@intrinsic
def prefetch(_: Any, values: Any) -> Any:
    """Start to fetch some float32 into the cache, which cannot hold a long window's records or many streams'."""

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> None:
        array = context.make_array(signature.args[0])(context, builder, arguments[0])
        with cgutils.for_range_slice(builder, _I64(0), array.nitems, _I64(LINE), intp=_I64) as (i, _):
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
        floats, vectors = _data(context, builder, signature.args[0], arguments[0], _F32), _Vectors(builder, GROUP)
        found = {side: cgutils.alloca_once_value(builder, vectors.load(floats, _I64(0))) for side in "<>"}
        with cgutils.for_range_slice(builder, _I64(GROUP), arguments[1], _I64(GROUP), intp=_I64) as (i, _):
            for side, extreme in found.items():
                builder.store(vectors.extreme(side, builder.load(extreme), vectors.load(floats, i)), extreme)
        return cgutils.pack_array(builder, [vectors.across(side, builder.load(found[side])) for side in found])

    return types.UniTuple(types.float32, 2)(values, types.int64), generate


@intrinsic
def _round(_: Any, values: Any, count: Any, low: Any, per_step: Any, codes: Any) -> Any:
    """codes = (values - low) * per_step, to the nearest and from the path's least code."""

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> None:
        floats, vectors = _data(context, builder, signature.args[0], arguments[0], _F32), _Vectors(builder, GROUP)
        bytes_, group = _data(context, builder, signature.args[4], arguments[4], _I8), ir.VectorType(_I8, GROUP)
        low, per_step = map(vectors.all, arguments[2:4])
        rounder = vectors.all(_F32(1.5 * 2**23 + _LEAST_CODE))  # adding it leaves the nearest integer in the low bits
        with cgutils.for_range_slice(builder, _I64(0), arguments[1], _I64(GROUP), intp=_I64) as (i, _):
            rounded = vectors.multiply_add(builder.fsub(vectors.load(floats, i), low), per_step, rounder)
            code = builder.trunc(builder.bitcast(rounded, ir.VectorType(_I32, GROUP)), group)
            builder.store(code, builder.bitcast(builder.gep(bytes_, [i]), group.as_pointer()), align=1)

    return types.void(values, types.int64, types.float32, types.float32, codes), generate


@intrinsic
def multiply(_: Any, packed: Any, codes: Any, tile: Any, rows: Any, inputs: Any, outputs: Any) -> Any:
    """out = base + weights @ input for the first `rows` of `tile` (TILE_ROWS,) ROW.

    In `packed`, each output's trailer is its scale, and its scale times the sum of its weights.
    """

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> None:
        fields = ir.LiteralStructType([_F32, _F32, _F32.as_pointer(), _F32.as_pointer(), _I64])
        items = zip(signature.args, arguments, (_I32, _I32, fields), strict=False)
        weights, codes, tile = (_data(context, builder, *item) for item in items)
        rows, inputs, outputs = arguments[3:]
        vectors, words = _Vectors(builder, PATH.lanes), builder.udiv(inputs, _I64(4))

        def finish(row: int, output: ir.Value, sums: ir.Value, trailer: list[ir.Value]) -> None:
            low, step, base, out, ahead = (builder.load(builder.gep(tile, [_I32(row), _I32(i)])) for i in range(5))
            scale, weight_sum = (builder.bitcast(floats, vectors.type) for floats in trailer)
            value = vectors.multiply_add(vectors.all(low), weight_sum, vectors.load(base, output))
            unit = builder.fmul(vectors.all(step), scale)
            value = vectors.multiply_add(unit, builder.sitofp(sums, vectors.type), value)
            builder.store(value, vectors.at(out, output), align=4)
            for floats in (base, out):
                _emit_prefetch(builder, floats, builder.add(output, ahead))

        for count in range(1, TILE_ROWS + 1):  # the registers are shared out anew for each
            with (
                builder.if_then(builder.icmp_signed("==", rows, _I64(count))),
                emit_products(builder, PATH, count, weights, codes, words, outputs) as blocks,
            ):
                for block in blocks:
                    finish(*block)

    return types.void(packed, codes, tile, types.int64, types.int64, types.int64), generate
