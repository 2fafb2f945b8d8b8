"""Sixteen numbers as one value, for compiled code whose inner loops must stay in registers.

The compiler maps them to the widest instructions that the processor has. Vectors of floats take `+`, `-`, `*`
and `/`. Those of whole numbers are for `add_products`.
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
_INT16, _INT32 = ir.IntType(16), ir.IntType(32)
_LLVM_VECTOR, _LLVM_WHOLE = ir.VectorType(ir.FloatType(), LANES), ir.VectorType(_INT32, LANES)


class _VectorType(types.Type):  # type: ignore[misc]
    """Numba's type for either kind of vector."""


_VECTOR, _WHOLE = _VectorType("float32x16"), _VectorType("int32x16")
register_model(_VectorType)(
    lambda manager, kind: models.PrimitiveModel(
        manager, kind, _LLVM_WHOLE if kind == _WHOLE else _LLVM_VECTOR
    )
)


def _in_every_lane(builder: Any, number: Any) -> Any:
    first = builder.insert_element(ir.VectorType(number.type, LANES)(ir.Undefined), number, _INT32(0))
    return builder.shuffle_vector(first, first, _LLVM_WHOLE(None))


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
    """Floats from a matrix of float32 or int8, and whole numbers from one of int32."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        loaded = builder.load(_address(context, builder, signature, arguments), align=1)
        return builder.sitofp(loaded, _LLVM_VECTOR) if matrix.dtype == types.int8 else loaded

    fits = matrix.layout == "C" and matrix.dtype in (types.float32, types.int8, types.int32)
    kind = _WHOLE if matrix.dtype == types.int32 else _VECTOR
    return (kind(matrix, row, column), generate) if fits else None


@intrinsic  # type: ignore[untyped-decorator]
def store(_context: Any, matrix: Any, row: Any, column: Any, vector: Any) -> Any:
    """In a matrix of float32, or as the nearest numbers that one of int16 can hold."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        numbers = arguments[3]
        if matrix.dtype == types.int16:
            for order, bound in (("<", 32767.0), (">", -32767.0)):
                bounds = _LLVM_VECTOR([bound] * LANES)
                numbers = builder.select(builder.fcmp_ordered(order, numbers, bounds), numbers, bounds)
            # A float of this size has no fraction, so the sum's last 16 bits are the rounded number.
            numbers = builder.bitcast(builder.fadd(numbers, _LLVM_VECTOR([3.0 * 2**22] * LANES)), _LLVM_WHOLE)
            numbers = builder.trunc(numbers, ir.VectorType(_INT16, LANES))
        builder.store(numbers, _address(context, builder, signature, arguments), align=1)

    fits = matrix.layout == "C" and matrix.dtype in (types.float32, types.int16)
    return (types.void(matrix, row, column, vector), generate) if fits else None


@intrinsic  # type: ignore[untyped-decorator]
def spread(_context: Any, number: Any) -> Any:
    """The number in every lane."""

    def generate(_target: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return _in_every_lane(builder, arguments[0])

    return _VECTOR(types.float32), generate


@intrinsic  # type: ignore[untyped-decorator]
def add_products(_context: Any, sums: Any, pairs: Any, pair: Any) -> Any:
    """Adds the dot product of `pair` and each of `pairs` to its sum. A pair is two int16 in one int32.

    On x86 that is one or two instructions, for twice as many products as floats would give.
    """

    def generate(_target: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        narrow, wide = (ir.VectorType(each, 2 * LANES) for each in (_INT16, _INT32))
        sides = arguments[1], _in_every_lane(builder, arguments[2])
        products = builder.mul(*(builder.sext(builder.bitcast(side, narrow), wide) for side in sides))
        places = (_LLVM_WHOLE([*range(first, 2 * LANES, 2)]) for first in (0, 1))
        halves = (builder.shuffle_vector(products, products, each) for each in places)
        return builder.add(arguments[0], builder.add(*halves))

    return _WHOLE(_WHOLE, _WHOLE, types.int32), generate


@intrinsic  # type: ignore[untyped-decorator]
def to_floats(_context: Any, vector: Any) -> Any:
    def generate(_target: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.sitofp(arguments[0], _LLVM_VECTOR)

    return _VECTOR(_WHOLE), generate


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
