"""A dot product that is vectorised, yet adds in a fixed order."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from rtinv.compiled import Int, kernel
from rtinv.vectors import F32, I64, Vectors, data_of

LANES = 8


@kernel
def dot(a: np.ndarray, b: np.ndarray, count: Int) -> float:
    """Of the first `count` values of two contiguous float32 arrays."""
    whole = count & -LANES
    total: Any = _dot_of_vectors(a, b, whole)  # type: ignore[call-arg]
    for i in range(count - whole):
        total += a[whole:][i] * b[whole:][i]
    return total


@intrinsic
def _dot_of_vectors(_: Any, a: Any, b: Any, count: Any) -> Any:
    def generate(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> ir.Value:
        arrays = [data_of(context, builder, signature.args[i], arguments[i], F32) for i in (0, 1)]
        vectors = Vectors(builder, LANES)
        sums = cgutils.alloca_once_value(builder, vectors.type(None))
        with cgutils.for_range_slice(builder, I64(0), arguments[2], I64(LANES), intp=I64) as (i, _):
            products = builder.fmul(*(vectors.load(floats, i) for floats in arrays))
            builder.store(builder.fadd(builder.load(sums), products), sums)
        return vectors.across(builder.fadd, builder.load(sums))

    return types.float32(a, b, types.int64), generate
