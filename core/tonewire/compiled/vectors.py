"""Sixteen float32 numbers as one value, for compiled code whose inner loops must stay in registers.

The compiler maps them to the widest instructions that the processor has. Vectors take `+`, `-`, `*` and `/`.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import binding, ir
from numba import config, types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

LANES = 16
_FEATURES = binding.get_host_cpu_features().flatten() if config.CPU_FEATURES is None else config.CPU_FEATURES
FITS_ONE_REGISTER = "+avx512f" in _FEATURES
"""Whether a vector does, on the processor that the code is compiled for."""
_LLVM_VECTOR = ir.VectorType(ir.FloatType(), LANES)


class _VectorType(types.Type):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__(name="float32x16")


_VECTOR = _VectorType()
register_model(_VectorType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _LLVM_VECTOR))


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """Of `matrix[row, column : column + LANES]`. With Numba's bounds checks on, its end is checked."""
    kind = signature.args[0]
    matrix = context.make_array(kind)(context, builder, arguments[0])
    row, column = (context.cast(builder, arguments[at], signature.args[at], types.intp) for at in (1, 2))
    if context.enable_boundscheck:
        last = builder.add(column, column.type(LANES - 1))
        cgutils.get_item_pointer(context, builder, kind, matrix, [row, last], boundscheck=True)
    first = cgutils.get_item_pointer(context, builder, kind, matrix, [row, column])
    return builder.bitcast(first, ir.VectorType(context.get_data_type(kind.dtype), LANES).as_pointer())


@intrinsic  # type: ignore[untyped-decorator]
def load(_context: Any, matrix: Any, row: Any, column: Any) -> Any:
    """From a matrix of float32 or int8 whose rows are contiguous."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        loaded = builder.load(_address(context, builder, signature, arguments), align=1)
        return builder.sitofp(loaded, _LLVM_VECTOR) if matrix.dtype == types.int8 else loaded

    fits = matrix.layout == "C" and matrix.dtype in (types.float32, types.int8)
    return (_VECTOR(matrix, row, column), generate) if fits else None


@intrinsic  # type: ignore[untyped-decorator]
def store(_context: Any, matrix: Any, row: Any, column: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[3], _address(context, builder, signature, arguments), align=1)

    fits = matrix.layout == "C" and matrix.dtype == types.float32
    return (types.void(matrix, row, column, vector), generate) if fits else None


@intrinsic  # type: ignore[untyped-decorator]
def spread(_context: Any, number: Any) -> Any:
    """The number in every lane."""

    def generate(_target: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        first = builder.insert_element(_LLVM_VECTOR(ir.Undefined), arguments[0], ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))

    return _VECTOR(types.float32), generate


@intrinsic  # type: ignore[untyped-decorator]
def square_root(_context: Any, vector: Any) -> Any:
    def generate(_target: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        kind = ir.FunctionType(_LLVM_VECTOR, [_LLVM_VECTOR])
        return builder.call(
            cgutils.get_or_insert_function(builder.module, kind, "llvm.sqrt.v16f32"), arguments
        )

    return _VECTOR(_VECTOR), generate


@intrinsic  # type: ignore[untyped-decorator]
def positive_part(_context: Any, vector: Any) -> Any:
    """With 0 in the place of each negative number."""

    def generate(_target: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        zeros = _LLVM_VECTOR(None)
        return builder.select(builder.fcmp_ordered(">", arguments[0], zeros), arguments[0], zeros)

    return _VECTOR(_VECTOR), generate


def _define(operation: Callable[[Any, Any], Any], instruction: str) -> None:
    @intrinsic  # type: ignore[untyped-decorator]
    def apply(_context: Any, left: Any, right: Any) -> Any:
        def generate(_target: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
            # `contract` lets a product and a sum become one instruction.
            return getattr(builder, instruction)(*arguments, flags=("contract",))

        return _VECTOR(_VECTOR, _VECTOR), generate

    @overload(operation, jit_options={"forceinline": True})
    def choose(left, right):  # type: ignore[no-untyped-def]
        return (lambda left, right: apply(left, right)) if left == right == _VECTOR else None


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")
