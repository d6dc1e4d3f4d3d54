"""A dot product that is vectorised, yet adds in a fixed order."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from rtinv.compiled import Int, kernel

_LANES = 8
_INDEX, _LANE, _VECTOR = ir.IntType(64), ir.IntType(32), ir.VectorType(ir.FloatType(), _LANES)


@kernel
def dot(a: np.ndarray, b: np.ndarray, count: Int) -> float:
    """Of the first `count` values of two contiguous float32 arrays."""
    whole = count & -_LANES
    total: Any = _dot_of_vectors(a, b, whole)  # type: ignore[call-arg]
    for i in range(count - whole):
        total += a[whole:][i] * b[whole:][i]
    return total


@intrinsic
def _dot_of_vectors(_: Any, a: Any, b: Any, count: Any) -> Any:
    def generate(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> ir.Value:
        arrays = [context.make_array(signature.args[i])(context, builder, arguments[i]).data for i in (0, 1)]
        sums = cgutils.alloca_once_value(builder, _VECTOR(None))
        with cgutils.for_range_slice(builder, _INDEX(0), arguments[2], _INDEX(_LANES), intp=_INDEX) as (i, _):
            vectors = (builder.bitcast(builder.gep(array, [i]), _VECTOR.as_pointer()) for array in arrays)
            products = builder.fmul(*(builder.load(vector, align=4) for vector in vectors))
            builder.store(builder.fadd(builder.load(sums), products), sums)
        total = builder.load(sums)
        for distance in (4, 2, 1):
            partners = ir.VectorType(_LANE, _LANES)([lane ^ distance for lane in range(_LANES)])
            total = builder.fadd(total, builder.shuffle_vector(total, total, partners))
        return builder.extract_element(total, _LANE(0))

    return types.float32(a, b, types.int64), generate
