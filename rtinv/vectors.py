"""LLVM vector code, for the few loops that Numba would not vectorise well, or not in a fixed order."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.core import cgutils

F32 = ir.FloatType()
I8, I16, I32, I64 = (ir.IntType(bits) for bits in (8, 16, 32, 64))


def call(builder: ir.IRBuilder, name: str, result: ir.Type, *operands: ir.Value, **options: Any) -> ir.Value:
    signature = ir.FunctionType(result, [operand.type for operand in operands])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), operands, **options)


def data_of(context: Any, builder: ir.IRBuilder, kind: Any, array: ir.Value, item: ir.Type) -> ir.Value:
    """A pointer to the items of an array of this Numba type."""
    return builder.bitcast(context.make_array(kind)(context, builder, array).data, item.as_pointer())


def splat(builder: ir.IRBuilder, value: ir.Value, lanes: int) -> ir.Value:
    vector = builder.insert_element(ir.VectorType(value.type, lanes)(None), value, I32(0))
    return builder.shuffle_vector(vector, vector, ir.VectorType(I32, lanes)(None))


class Vectors:
    """Emits arithmetic on vectors of float32."""

    def __init__(self, builder: ir.IRBuilder, lanes: int) -> None:
        self.builder, self.lanes, self.type = builder, lanes, ir.VectorType(F32, lanes)

    def at(self, floats: ir.Value, index: ir.Value) -> ir.Value:
        return self.builder.bitcast(self.builder.gep(floats, [index]), self.type.as_pointer())

    def load(self, floats: ir.Value, index: ir.Value) -> ir.Value:
        return self.builder.load(self.at(floats, index), align=4)

    def all(self, value: ir.Value) -> ir.Value:
        return splat(self.builder, value, self.lanes)

    def multiply_add(self, *operands: ir.Value) -> ir.Value:
        return call(self.builder, f"llvm.fmuladd.v{self.lanes}f32", self.type, *operands)

    def least(self, a: ir.Value, b: ir.Value) -> ir.Value:
        return self.builder.select(self.builder.fcmp_ordered("<", a, b), a, b)

    def greatest(self, a: ir.Value, b: ir.Value) -> ir.Value:
        return self.builder.select(self.builder.fcmp_ordered(">", a, b), a, b)

    def across(self, combine: Callable[[ir.Value, ir.Value], ir.Value], vector: ir.Value) -> ir.Value:
        """Its lanes combined into one value, half with half."""
        for bit in reversed(range(self.lanes.bit_length() - 1)):
            partners = ir.VectorType(I32, self.lanes)([lane ^ 1 << bit for lane in range(self.lanes)])
            vector = combine(vector, self.builder.shuffle_vector(vector, vector, partners))
        return self.builder.extract_element(vector, I32(0))
