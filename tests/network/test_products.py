"""Every path's product, including those that this processor lacks."""

import ctypes

import llvmlite.binding as llvm
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from llvmlite import ir

from rtinv.network.products import PATHS, TILE_ROWS, TRAILER, emit_products, interleaved, quantised

HOST = llvm.get_host_cpu_features().flatten()
PLAIN = PATHS[-1]


def product_module(path, rows):
    module, pointer, count = ir.Module(), ir.IntType(32).as_pointer(), ir.IntType(64)
    function = ir.Function(module, ir.FunctionType(ir.VoidType(), [pointer] * 3 + [count] * 2), "products")
    builder = ir.IRBuilder(function.append_basic_block())
    weights, codes, sums, words, outputs = function.args
    with emit_products(builder, path, rows, weights, codes, words, outputs) as blocks:
        for row, output, vector, _ in blocks:
            place = builder.gep(sums, [builder.add(builder.mul(count(row), outputs), output)])
            builder.store(vector, builder.bitcast(place, vector.type.as_pointer()), align=4)
    builder.ret_void()
    parsed = llvm.parse_assembly(str(module))
    parsed.verify()
    return parsed


@pytest.mark.parametrize("path", PATHS, ids=lambda path: path.name)
@pytest.mark.parametrize("rows", range(1, TILE_ROWS + 1))
def test_sums_are_exact_even_at_the_extremes(path, rows):
    if path.needs not in (None, *HOST.split(",")):  # its loops and layout run, with the instruction spelled out
        path = path._replace(accumulate=PLAIN.accumulate, least_code=0)
    machine = llvm.Target.from_default_triple().create_target_machine(features=HOST, jit=True)
    engine = llvm.create_mcjit_compiler(product_module(path, rows), machine)
    engine.finalize_object()
    products = ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * 3, *[ctypes.c_int64] * 2)(
        engine.get_function_address("products")
    )

    rng = np.random.default_rng(rows)
    weights, _ = quantised(np.r_[rng.normal(size=(62, 48)), np.ones((1, 48)), -np.ones((1, 48))].astype("f4"))
    codes = np.r_[np.full((1, 48), 255), rng.integers(256, size=(rows - 1, 48))] + path.least_code
    code_bytes = codes.astype(np.uint8)
    packed, sums = interleaved(weights, np.ones((64, TRAILER), np.float32), path.lanes), np.zeros((rows, 64), np.int32)
    products(packed.ctypes.data, code_bytes.ctypes.data, sums.ctypes.data, 12, 64)
    np.testing.assert_array_equal(sums, codes @ weights.T.astype(int))


@pytest.mark.skipif("+sse2" not in HOST, reason="needs LLVM's x86 back end")
@pytest.mark.parametrize(("path", "register"), [(PATHS[0], "zmm"), (PATHS[1], "ymm")], ids=["avx512", "avx"])
def test_vnni_compiles_to_its_instruction(path, register):
    machine = llvm.Target.from_default_triple().create_target_machine("x86-64", f"+avx2,{path.needs}")
    lines = machine.emit_assembly(product_module(path, 3)).splitlines()
    assert sum("vpdpbusd" in line and register in line for line in lines) == 12


@given(arrays(np.float32, (3, 8), elements=st.floats(-100, 100, width=32)))
def test_no_four_weights_can_saturate_sixteen_bits(weights):
    codes, scale = quantised(weights)
    fours = codes.astype(int).reshape(-1, 2, 2, 2)
    assert 255 * max(np.maximum(sign * fours, 0).sum((1, 3)).max() for sign in (1, -1)) < 2**15
    assert (np.abs(codes * scale[:, None] - weights) <= 0.501 * scale[:, None]).all()
