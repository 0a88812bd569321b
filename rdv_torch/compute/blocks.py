"""Small vectors and matrices of lanes values, for kernels that hold one matrix in each lane.

A *block* is a vector, a square matrix or a pile of square matrices. ``block[i, j]`` reads and
writes a lanes value, and ``block[i]`` is a row of a matrix or a matrix of a pile. It is only a
pointer and a size: nothing is checked, and it compiles far sooner than an array.

Its lanes values are two vector registers wide. That halves the cost of the short loops, so one
compiled kernel serves every size of matrix.
"""

import operator
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.core.typing.templates import AbstractTemplate, infer_global, signature
from numba.extending import intrinsic, lower_builtin, models, register_model

from rdv_torch.compute.kernels import helper
from rdv_torch.compute.lanes import LANE_BYTES, Lanes, broadcast

# These are the features that Numba compiles for, and by which it files the compiled code.
_, _, _FEATURES = cpu_target.target_context.codegen().magic_tuple()
_REGISTERS = 2
BLOCK_BYTES = _REGISTERS * (64 if "+avx512f" in _FEATURES else 32)

#: Only Numba knows these types.
Value: TypeAlias = Any
Mask: TypeAlias = Any
Vector: TypeAlias = Any
Matrix: TypeAlias = Any
Pile: TypeAlias = Any

_INDEX = ir.IntType(32)
#: The cache lines that each ``read_ahead`` asks for, in step with what a block takes in.
_LINES_AHEAD = BLOCK_BYTES // 32


class Block(types.Type):
    """The Numba type of a block with ``ndim`` axes."""

    def __init__(self, lanes: Lanes, ndim: int) -> None:
        self.lanes = lanes
        self.ndim = ndim
        super().__init__(f"Block({lanes}, {ndim})")


@register_model(Block)
class _BlockModel(models.StructModel):
    def __init__(self, manager: Any, block: Block) -> None:
        # ``ahead`` points to the addresses that ``read_ahead`` asks for next.
        fields = [("data", types.voidptr), ("size", types.intp), ("ahead", types.voidptr)]
        super().__init__(manager, block, fields)


def _index_type(index: Any) -> Any:
    is_tuple = isinstance(index, types.BaseTuple)
    return types.UniTuple(types.intp, len(index)) if is_tuple else types.intp


@infer_global(operator.getitem)
class _GetItem(AbstractTemplate):
    def generic(self, args: Any, keywords: Any) -> Any:
        block, index = args
        if not isinstance(block, Block):
            return None
        left = block.ndim - (len(index) if isinstance(index, types.BaseTuple) else 1)
        return signature(
            Block(block.lanes, left) if left else block.lanes, block, _index_type(index)
        )


@infer_global(operator.setitem)
class _SetItem(AbstractTemplate):
    def generic(self, args: Any, keywords: Any) -> Any:
        block, index, value = args
        if not isinstance(block, Block):
            return None
        return signature(types.none, block, _index_type(index), value)


@infer_global(len)
class _Length(AbstractTemplate):
    def generic(self, args: Any, keywords: Any) -> Any:
        return signature(types.intp, *args) if isinstance(args[0], Block) else None


def _address(context: Any, builder: Any, block: Block, value: Any, indices: list[Any]) -> Any:
    data, size = (builder.extract_value(value, field) for field in range(2))
    offset = indices[0]
    for axis in range(1, block.ndim):
        offset = builder.mul(offset, size)
        if axis < len(indices):
            offset = builder.add(offset, indices[axis])
    pointer = builder.bitcast(data, context.get_value_type(block.lanes).as_pointer())
    return builder.gep(pointer, [offset])


def _indexed(context: Any, builder: Any, call: Any, args: Any) -> Any:
    is_tuple = isinstance(call.args[1], types.BaseTuple)
    indices = cgutils.unpack_tuple(builder, args[1]) if is_tuple else [args[1]]
    return _address(context, builder, call.args[0], args[0], indices)


def _moved(builder: Any, block: Any, pointer: Any) -> Any:
    return builder.insert_value(block, builder.bitcast(pointer, cgutils.voidptr_t), 0)


@lower_builtin(operator.getitem, Block, types.intp)
@lower_builtin(operator.getitem, Block, types.UniTuple)
def _get_item(context: Any, builder: Any, call: Any, args: Any) -> Any:
    pointer = _indexed(context, builder, call, args)
    if isinstance(call.return_type, Block):
        return _moved(builder, args[0], pointer)
    return builder.load(pointer, align=4)


@lower_builtin(operator.setitem, Block, types.intp, types.Any)
@lower_builtin(operator.setitem, Block, types.UniTuple, types.Any)
def _set_item(context: Any, builder: Any, call: Any, args: Any) -> Any:
    value = broadcast(context, builder, args[2], call.args[2], call.args[0].lanes)
    builder.store(value, _indexed(context, builder, call, args), align=4)
    return context.get_dummy_value()


@lower_builtin(len, Block)
def _length(context: Any, builder: Any, call: Any, args: Any) -> Any:
    return builder.extract_value(args[0], 1)


@intrinsic
def pile(typing: Any, memory: Any, size: Any) -> Any:
    """The array ``memory`` as matrices of ``size`` rows, until the calling kernel returns."""
    kind = Block(Lanes(memory.dtype, 8 * BLOCK_BYTES // memory.dtype.bitwidth), 3)

    def emit(context: Any, builder: Any, call: Any, args: Any) -> Any:
        data = context.make_array(memory)(context, builder, args[0]).data
        block = cgutils.create_struct_proxy(kind)(context, builder)
        block.data = builder.bitcast(data, cgutils.voidptr_t)
        block.size = args[1]
        ahead = cgutils.alloca_once_value(builder, ir.ArrayType(cgutils.voidptr_t, 2)(None))
        block.ahead = builder.bitcast(ahead, cgutils.voidptr_t)
        return block._getvalue()

    return kind(memory, types.intp), emit


@intrinsic
def after(typing: Any, block: Any, count: Any) -> Any:
    """``block[count:]``."""

    def emit(context: Any, builder: Any, call: Any, args: Any) -> Any:
        return _moved(builder, args[0], _indexed(context, builder, call, args))

    return block(block, types.intp), emit


@intrinsic
def constant(typing: Any, like: Any, value: Any) -> Any:
    """``value`` in every lane, in the precision of the block ``like``."""

    def emit(context: Any, builder: Any, call: Any, args: Any) -> Any:
        return broadcast(context, builder, args[1], value, like.lanes)

    return like.lanes(like, value), emit


@intrinsic
def lanes_in(typing: Any, block: Any) -> Any:
    """How many matrices or vectors ``block`` holds side by side."""

    def emit(context: Any, builder: Any, call: Any, args: Any) -> Any:
        return context.get_constant(types.intp, block.lanes.width)

    return types.intp(block), emit


def _converted(builder: Any, value: Any, kind: Any) -> Any:
    """Floats in the precision of ``kind``."""
    if value.type == kind:
        return value
    widens = kind.element == ir.DoubleType()
    return builder.fpext(value, kind) if widens else builder.fptrunc(value, kind)


def _transposed(builder: Any, rows: list[Any]) -> list[Any]:
    """Of a square tile: swap its off-diagonal parts, from single entries up to quarters."""
    side = len(rows)
    rows = list(rows)
    for step in (2**power for power in range(side.bit_length() - 1)):
        low = [side + k - step if k & step else k for k in range(side)]
        high = [side + k if k & step else k + step for k in range(side)]
        for first in (k for k in range(side) if not k & step):
            pair = rows[first], rows[first + step]
            for place, picks in ((first, low), (first + step, high)):
                rows[place] = builder.shuffle_vector(*pair, ir.VectorType(_INDEX, side)(picks))
    return rows


@intrinsic
def _copy_tile(
    typing: Any, array: Any, start: Any, step: Any, target: Any, at: Any, stride: Any
) -> Any:
    """Transpose a square from a flat array into a block, or back. A row fills one register."""

    def emit(context: Any, builder: Any, call: Any, args: Any) -> None:
        side = (array if isinstance(array, Block) else target).lanes.width // _REGISTERS

        def rows(kind: Any, value: Any, first: Any, apart: Any) -> list[Any]:
            if isinstance(kind, Block):
                element = context.get_value_type(kind.lanes.dtype)
                data = builder.bitcast(builder.extract_value(value, 0), element.as_pointer())
            else:
                element = context.get_value_type(kind.dtype)
                data = context.make_array(kind)(context, builder, value).data
            offsets = (builder.add(first, builder.mul(apart, apart.type(k))) for k in range(side))
            pointer = ir.VectorType(element, side).as_pointer()
            return [builder.bitcast(builder.gep(data, [each]), pointer) for each in offsets]

        tile = [builder.load(row, align=4) for row in rows(array, *args[:3])]
        for value, row in zip(_transposed(builder, tile), rows(target, *args[3:]), strict=True):
            builder.store(_converted(builder, value, row.type.pointee), row, align=4)

    return types.void(array, types.intp, types.intp, target, types.intp, types.intp), emit


@intrinsic
def _scalars(typing: Any, block: Any) -> Any:
    def emit(context: Any, builder: Any, call: Any, args: Any) -> Any:
        data = builder.extract_value(args[0], 0)
        return builder.bitcast(data, context.get_value_type(call.return_type))

    return types.CPointer(block.lanes.dtype)(block), emit


def _streams(builder: Any, block: Any) -> list[Any]:
    ahead = builder.bitcast(builder.extract_value(block, 2), cgutils.voidptr_t.as_pointer())
    return [builder.gep(ahead, [_INDEX(stream)]) for stream in range(2)]


@intrinsic
def expect(typing: Any, block: Any, first: Any, second: Any, row: Any) -> Any:
    """Tell ``read_ahead`` that two arrays will next be gathered from ``row`` on."""

    def emit(context: Any, builder: Any, call: Any, args: Any) -> None:
        for stream, kind, value in zip(
            _streams(builder, args[0]), (first, second), args[1:3], strict=True
        ):
            array = context.make_array(kind)(context, builder, value)
            offset = builder.mul(args[3], builder.extract_value(array.shape, 1))
            address = builder.gep(array.data, [offset])
            builder.store(builder.bitcast(address, cgutils.voidptr_t), stream)

    return types.void(block, first, second, types.intp), emit


@intrinsic
def read_ahead(typing: Any, block: Any) -> Any:
    """Prefetch a little more of what is expected; beyond an array's end that does nothing.

    Called all through the arithmetic, it hides the wait for memory. One long burst would stall.
    """

    def emit(context: Any, builder: Any, call: Any, args: Any) -> None:
        prototype = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _INDEX, _INDEX, _INDEX])
        prefetch = cgutils.get_or_insert_function(builder.module, prototype, "llvm.prefetch.p0")
        for stream in _streams(builder, args[0]):
            address = builder.load(stream, typ=cgutils.voidptr_t)
            for _ in range(_LINES_AHEAD):
                builder.call(prefetch, [address, _INDEX(0), _INDEX(2), _INDEX(1)])
                address = builder.gep(address, [_INDEX(LANE_BYTES)])
            builder.store(address, stream)

    return types.void(block), emit


@helper
def gather(source: Any, start: int, block: Matrix) -> None:
    """Put rows of ``source`` from ``start`` on into the lanes. Spare lanes repeat the last row.

    Here and in ``scatter`` the array may have another precision than the block.
    """
    count, length = source.shape
    width = lanes_in(block)
    side = width // _REGISTERS
    if start + width > count or length < side:
        entries = _scalars(block)
        for lane in range(width):
            for k in range(length):
                entries[k * width + lane] = source[min(start + lane, count - 1), k]
        return
    for lane in range(0, width, side):
        row = (start + lane) * length
        for first in range(0, length, side):
            column = min(first, length - side)
            _copy_tile(source, row + column, length, block, column * width + lane, width)


@helper
def gather_rows(source: Any, rows: Any, start: int, block: Matrix) -> None:
    """As ``gather``, for the rows of ``source`` whose numbers are in ``rows`` from ``start`` on."""
    width, length = lanes_in(block), source.shape[1]
    in_order = start + width <= len(rows)
    for lane in range(1, width):
        in_order = in_order and rows[start + lane] == rows[start] + lane
    if in_order:
        gather(source, rows[start], block)
        return
    entries = _scalars(block)
    for lane in range(width):
        row = rows[min(start + lane, len(rows) - 1)]
        for k in range(length):
            entries[k * width + lane] = source[row, k]


@helper
def scatter(block: Matrix, target: Any, start: int) -> None:
    """Write the lanes into the rows of ``target`` from ``start`` on, as far as it has rows."""
    count, length = target.shape
    width = lanes_in(block)
    side = width // _REGISTERS
    if start + width > count or length < side:
        entries = _scalars(block)
        for lane in range(min(width, count - start)):
            for k in range(length):
                target[start + lane, k] = entries[k * width + lane]
        return
    for lane in range(0, width, side):
        row = (start + lane) * length
        for first in range(0, length, side):
            column = min(first, length - side)
            _copy_tile(block, column * width + lane, width, target, row + column, length)
