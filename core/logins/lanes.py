"""Sixteen float32 numbers as one value in a kernel.

The sampler's rows are only a few vectors long, so the set-up and remainder code of an auto-vectorised
loop would cost more than its body. LLVM maps these operations to the vectors that the processor has.
"""

import math
import operator
from collections.abc import Callable
from typing import Any, Protocol

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from swaygraph.core.arrays import Floats32
from swaygraph.core.kernels import bare_helper

LANES = 16
EXP_LIMIT = 60.0
"""`exp` takes arguments up to this size."""

_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_INTEGERS = ir.VectorType(ir.IntType(32), LANES)
_MANTISSA_BITS = ir.Constant(_INTEGERS, [23] * LANES)
_ROOT_HALF_BITS = ir.Constant(_INTEGERS, [int(np.float32(0.5**0.5).view(np.int32))] * LANES)
_LN2 = math.log(2)


class Lanes(Protocol):
    """Arithmetic works lane by lane. A plain number stands in every lane."""

    def __add__(self, other: "Lanes | float") -> "Lanes": ...
    def __radd__(self, other: float) -> "Lanes": ...
    def __sub__(self, other: "Lanes | float") -> "Lanes": ...
    def __rsub__(self, other: float) -> "Lanes": ...
    def __mul__(self, other: "Lanes | float") -> "Lanes": ...
    def __rmul__(self, other: float) -> "Lanes": ...
    def __truediv__(self, other: "Lanes | float") -> "Lanes": ...
    def __rtruediv__(self, other: float) -> "Lanes": ...


def padded(length: int) -> int:
    """The length in whole vectors.

    >>> padded(84)
    96
    """
    return -(-length // LANES) * LANES


def aligned_zeros(*shape: int) -> Floats32:
    """Zeros that start on a cache line, so that no vector straddles two."""
    size = math.prod(shape)
    spare = np.zeros(size + LANES, np.float32)
    start = -spare.ctypes.data // spare.itemsize % LANES
    return spare[start : start + size].reshape(shape)


class _LanesType(types.Type):  # type: ignore[misc]
    pass


_lanes = _LanesType("Lanes")
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _FLOATS))


def _vectors(context: Any, builder: Any, signature: Any, arguments: Any) -> list[Any]:
    def vector(value: Any, kind: Any) -> Any:
        if kind == _lanes:
            return value
        number = context.cast(builder, value, kind, types.float32)
        first = builder.insert_element(_FLOATS(None), number, ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, _INTEGERS(None))

    return list(map(vector, arguments, signature.args))


def _define_operator(instruction: str, *operators: Callable[..., Any]) -> None:
    def typer(left: Any, right: Any) -> Any:
        return _lanes if _lanes in (left, right) else None

    def emit(context: Any, builder: Any, *call: Any) -> Any:
        return getattr(builder, instruction)(*_vectors(context, builder, *call), flags=["contract"])

    for symbol in operators:
        type_callable(symbol)(lambda _: typer)
        for operands in (_LanesType, _LanesType), (_LanesType, types.Number), (types.Number, _LanesType):
            lower_builtin(symbol, *operands)(emit)


_define_operator("fadd", operator.add, operator.iadd)
_define_operator("fsub", operator.sub, operator.isub)
_define_operator("fmul", operator.mul)
_define_operator("fdiv", operator.truediv)


def _on_vectors(result: Any, build: Callable[..., Any], *kinds: Any) -> Any:
    return result(*kinds), lambda context, builder, *call: build(builder, *_vectors(context, builder, *call))


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    row = context.make_array(signature.args[0])(context, builder, arguments[0])
    return builder.bitcast(builder.gep(row.data, [arguments[1]]), _FLOATS.as_pointer())


def _load(_: Any, row: Any, start: Any) -> Any:
    def emit(context: Any, builder: Any, *call: Any) -> Any:
        return builder.load(_address(context, builder, *call), align=4, typ=_FLOATS)

    return _lanes(row, types.intp), emit


def _store(_: Any, row: Any, start: Any, values: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=4)

    return types.none(row, types.intp, values), emit


def _repeat(_: Any, number: Any) -> Any:
    return _on_vectors(_lanes, lambda _, values: values, number)


def _summer(precision: Any) -> Any:
    def build(builder: Any, vector: Any) -> Any:
        sums = builder.fpext(vector, ir.VectorType(precision, LANES))
        for half in (8, 4, 2, 1):
            positions = ir.VectorType(ir.IntType(32), half)
            halves = (positions(list(range(start, start + half))) for start in (0, half))
            sums = builder.fadd(*(builder.shuffle_vector(sums, sums, lanes) for lanes in halves))
        return builder.fpext(builder.extract_element(sums, ir.IntType(32)(0)), ir.DoubleType())

    return intrinsic(lambda _, values: _on_vectors(types.float64, build, values))


def _clip(_: Any, values: Any, lowest: Any, highest: Any) -> Any:
    def build(builder: Any, vector: Any, low: Any, high: Any) -> Any:
        vector = builder.select(builder.fcmp_ordered(">", vector, low), vector, low)
        return builder.select(builder.fcmp_ordered("<", vector, high), vector, high)

    return _on_vectors(_lanes, build, values, lowest, highest)


def _round(_: Any, values: Any) -> Any:
    def build(builder: Any, vector: Any) -> Any:
        kind = ir.FunctionType(_FLOATS, [_FLOATS])
        return builder.call(
            cgutils.get_or_insert_function(builder.module, kind, "llvm.rint.v16f32"), [vector]
        )

    return _on_vectors(_lanes, build, values)


def _exponent(_: Any, values: Any) -> Any:
    def build(builder: Any, vector: Any) -> Any:
        bits = builder.sub(builder.bitcast(vector, _INTEGERS), _ROOT_HALF_BITS)
        return builder.sitofp(builder.ashr(bits, _MANTISSA_BITS), _FLOATS)

    return _on_vectors(_lanes, build, values)


def _shifter(instruction: str) -> Any:
    def build(builder: Any, vector: Any, powers: Any) -> Any:
        shift = builder.shl(builder.fptosi(powers, _INTEGERS), _MANTISSA_BITS)
        return builder.bitcast(
            getattr(builder, instruction)(builder.bitcast(vector, _INTEGERS), shift), _FLOATS
        )

    return intrinsic(lambda _, values, powers: _on_vectors(_lanes, build, values, powers))


load: Callable[[Floats32, int], Lanes] = intrinsic(_load)
store: Callable[[Floats32, int, Lanes], None] = intrinsic(_store)
repeat: Callable[[float], Lanes] = intrinsic(_repeat)
total: Callable[[Lanes], float] = _summer(ir.DoubleType())
_rough_total: Callable[[Lanes], float] = _summer(ir.FloatType())
clip: Callable[[Lanes, float, float], Lanes] = intrinsic(_clip)
_nearest_integer: Callable[[Lanes], Lanes] = intrinsic(_round)
_nearest_power_of_two: Callable[[Lanes], Lanes] = intrinsic(_exponent)
_doubled: Callable[[Lanes, Lanes], Lanes] = _shifter("add")
_halved: Callable[[Lanes, Lanes], Lanes] = _shifter("sub")


@bare_helper
def exp(values: Lanes) -> Lanes:
    """Taylor's series around the nearest power of two. The relative error is below 1e-5."""
    power = _nearest_integer(values * (1 / _LN2))
    rest = values - power * _LN2
    square = rest * rest
    series = 1.0 + rest + square * (1 / 2 + rest * (1 / 6) + square * (1 / 24 + rest * (1 / 120)))
    return _doubled(series, power)


@bare_helper
def log(values: Lanes) -> Lanes:
    """The series of 2 artanh around the nearest power of two. The relative error is below 1e-5."""
    power = _nearest_power_of_two(values)
    near_one = _halved(values, power)
    ratio = (near_one - 1.0) / (near_one + 1.0)
    square = ratio * ratio
    return power * _LN2 + ratio * (2.0 + square * (2 / 3 + square * (2 / 5)))


@bare_helper
def clear(row: Floats32) -> None:
    for start in range(0, len(row), LANES):
        store(row, start, repeat(0.0))


@bare_helper
def add_scaled(row: Floats32, factor: float, other: Floats32) -> None:
    for start in range(0, len(row), LANES):
        store(row, start, load(row, start) + factor * load(other, start))


@bare_helper
def multiply(product: Floats32, row: Floats32, other: Floats32) -> None:
    for start in range(0, len(product), LANES):
        store(product, start, load(row, start) * load(other, start))


@bare_helper
def dot(row: Floats32, other: Floats32) -> float:
    sums = repeat(0.0)
    for start in range(0, len(row), LANES):
        sums += load(row, start) * load(other, start)
    return _rough_total(sums)
