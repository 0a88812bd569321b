"""SIMD values for Numba, so that a kernel reads as scalar code and runs on many items at once.

A *lanes* value is 64 bytes of floats. It supports ``+ - * /``, ``<``, ``>`` and ``abs``, with
scalars broadcast, and its truth values support ``&``. In memory it is the last axis of a
C-contiguous array, which ``load`` and ``store`` index without that axis. LLVM maps it to whatever
vector registers the CPU has.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import intrinsic, lower_builtin, models, overload, register_model

from rdv_torch.compute.kernels import inlined, kernel

LANE_BYTES = 64

#: The series of 2 atanh(s) / s in s², highest power first; exact in float64 for |s| < 0.172.
_ATANH = tuple(2 / (2 * k + 1) for k in range(10, -1, -1))


class Lanes(types.Type):
    """The Numba type of ``width`` floats, or of the truth values that comparing them gives."""

    def __init__(self, dtype: Any, width: int) -> None:
        self.dtype = dtype
        self.width = width
        super().__init__(f"Lanes({dtype}, {width})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        element = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(element, lanes.width))


def _lanes_of(array: Any) -> Lanes:
    return Lanes(array.dtype, 8 * LANE_BYTES // array.dtype.bitwidth)


def broadcast(context: Any, builder: Any, value: Any, kind: Any, lanes: Lanes) -> Any:
    """For intrinsics: the LLVM ``value`` of Numba type ``kind`` as ``lanes``."""
    if isinstance(kind, Lanes):
        return value
    blank = ir.Constant(context.get_value_type(lanes), ir.Undefined)
    scalar = context.cast(builder, value, kind, lanes.dtype)
    first = builder.insert_element(blank, scalar, ir.IntType(32)(0))
    zeros = ir.Constant(ir.VectorType(ir.IntType(32), lanes.width), None)
    return builder.shuffle_vector(first, blank, zeros)


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    kind = signature.args[0]
    array = context.make_array(kind)(context, builder, args[0])
    indices = cgutils.unpack_tuple(builder, args[1]) if kind.ndim > 2 else [args[1]]
    offset = indices[0]
    extents = cgutils.unpack_tuple(builder, array.shape)[1:-1]
    for extent, index in zip(extents, indices[1:], strict=True):
        offset = builder.add(builder.mul(offset, extent), index)
    vector = context.get_value_type(_lanes_of(kind))
    return builder.gep(builder.bitcast(array.data, vector.as_pointer()), [offset])


def _index_type(array: Any) -> Any:
    return types.UniTuple(types.intp, array.ndim - 1) if array.ndim > 2 else types.intp


@intrinsic
def load(typing: Any, array: Any, index: Any) -> Any:
    """``array[index]`` as lanes."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, signature, args), align=4)

    return _lanes_of(array)(array, _index_type(array)), emit


@intrinsic
def store(typing: Any, array: Any, index: Any, value: Any) -> Any:
    """``array[index] = value``."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        vector = broadcast(context, builder, args[2], value, _lanes_of(array))
        builder.store(vector, _address(context, builder, signature, args), align=4)

    return types.void(array, _index_type(array), value), emit


@intrinsic
def splat(typing: Any, array: Any, value: Any) -> Any:
    """``value`` in every lane, in the precision of ``array``."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return broadcast(context, builder, args[1], value, signature.return_type)

    return _lanes_of(array)(array, value), emit


@intrinsic
def where(typing: Any, mask: Any, chosen: Any, other: Any) -> Any:
    """``chosen`` in the lanes where ``mask`` holds, else ``other``."""
    lanes = chosen if isinstance(chosen, Lanes) else other

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.select(
            args[0],
            broadcast(context, builder, args[1], chosen, lanes),
            broadcast(context, builder, args[2], other, lanes),
        )

    return lanes(mask, chosen, other), emit


@intrinsic
def any_lane(typing: Any, mask: Any) -> Any:
    """Whether ``mask`` holds in some lane."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        bits = builder.bitcast(args[0], ir.IntType(mask.width))
        return builder.icmp_unsigned("!=", bits, bits.type(0))

    return types.boolean(mask), emit


@intrinsic
def power_of_two(typing: Any, whole: Any) -> Any:
    """2 to the power of float32 lanes that hold whole numbers from −126 to 127."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        integers = ir.VectorType(ir.IntType(32), whole.width)
        biased = builder.add(builder.fptosi(args[0], integers), integers(127))
        return builder.bitcast(builder.shl(biased, integers(23)), args[0].type)

    return whole(whole), emit


@intrinsic
def binade(typing: Any, value: Any) -> Any:
    """Positive ``value`` rounded down to a power of two."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        integers = ir.VectorType(ir.IntType(value.dtype.bitwidth), value.width)
        exponent_bits = integers(-(2 ** (23 if value.dtype.bitwidth == 32 else 52)))
        masked = builder.and_(builder.bitcast(args[0], integers), exponent_bits)
        return builder.bitcast(masked, args[0].type)

    return value(value), emit


@intrinsic
def _exponent(typing: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        integers = ir.VectorType(ir.IntType(value.dtype.bitwidth), value.width)
        shift, bias = (23, 127) if value.dtype.bitwidth == 32 else (52, 1023)
        biased = builder.lshr(builder.bitcast(args[0], integers), integers(shift))
        return builder.sitofp(builder.sub(biased, integers(bias)), args[0].type)

    return value(value), emit


def _llvm_function(name: str) -> Any:
    @intrinsic
    def apply(typing: Any, lanes: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            prototype = ir.FunctionType(args[0].type, [args[0].type])
            symbol = f"llvm.{name}.v{lanes.width}f{lanes.dtype.bitwidth}"
            function = cgutils.get_or_insert_function(builder.module, prototype, symbol)
            return builder.call(function, args)

        return lanes(lanes), emit

    return apply


sqrt = _llvm_function("sqrt")
_fabs = _llvm_function("fabs")


@overload(abs, strict=False)
def _abs(value: Any) -> Any:
    return (lambda value: _fabs(value)) if isinstance(value, Lanes) else None


def _define(operators: tuple[Any, ...], build: Callable[..., Any], mask: bool = False) -> None:
    """Typed and lowered directly, as ``overload`` would compile a function for each use."""

    class Template(AbstractTemplate):
        def generic(self, args: Any, keywords: Any) -> Any:
            lanes = next((each for each in args if isinstance(each, Lanes)), None)
            if lanes is None:
                return None
            return (Lanes(types.boolean, lanes.width) if mask else lanes)(*args)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        lanes = next(each for each in signature.args if isinstance(each, Lanes))
        pairs = zip(args, signature.args, strict=True)
        return build(builder, *(broadcast(context, builder, *pair, lanes) for pair in pairs))

    for each in operators:
        infer_global(each)(Template)
        for kinds in ((Lanes, Lanes), (Lanes, types.Number), (types.Number, Lanes)):
            lower_builtin(each, *kinds)(emit)


_FUSED = ("contract",)  # allows a fused multiply-add, and no other liberty
_define((operator.add, operator.iadd), lambda builder, a, b: builder.fadd(a, b, flags=_FUSED))
_define((operator.sub, operator.isub), lambda builder, a, b: builder.fsub(a, b, flags=_FUSED))
_define((operator.mul, operator.imul), lambda builder, a, b: builder.fmul(a, b, flags=_FUSED))
_define((operator.truediv,), lambda builder, a, b: builder.fdiv(a, b))
_define((operator.lt,), lambda builder, a, b: builder.fcmp_ordered("<", a, b), mask=True)
_define((operator.gt,), lambda builder, a, b: builder.fcmp_ordered(">", a, b), mask=True)
_define((operator.and_, operator.iand), lambda builder, a, b: builder.and_(a, b))


@kernel
def work_array(like: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """``shape`` lanes values of zero, each within one cache line, unlike in Numba's arrays."""
    width = count = LANE_BYTES // like.itemsize
    for extent in shape:
        count *= extent
    room = np.zeros(count + width, like.dtype)
    skip = -np.intp(room.ctypes.data) % LANE_BYTES // like.itemsize
    return room[skip : skip + count].reshape((*shape, width))


@inlined
def log(value: Any) -> Any:
    """Of positive, normal values. LLVM would call the scalar function once for each lane."""
    power = binade(value * math.sqrt(2.0))
    ratio = (value - power) / (value + power)
    square = ratio * ratio
    series = square * _ATANH[0] + _ATANH[1]
    for k in range(2, len(_ATANH)):
        series = series * square + _ATANH[k]
    return ratio * series + _exponent(power) * math.log(2.0)


@inlined
def log1p(value: Any) -> Any:
    """ln(1 + value). The last term makes up for the rounding of the sum."""
    grown = value + 1.0
    return log(grown) + (value - (grown - 1.0)) / grown
