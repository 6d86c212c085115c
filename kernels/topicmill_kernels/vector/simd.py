"""Eight or sixteen float32 numbers as one value, for loops over topics.

Rows of about a hundred numbers are too short for the compiler's own vectoriser, whose set-up
and remainder code then take most of the time. So rows are padded to whole vectors, and LLVM maps
those onto whatever vectors the processor has. Nothing here reorders a sum.
"""

import operator
from collections.abc import Callable
from typing import Any

import numba
from numba import extending, types
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features
from numba.extending import models, overload, register_model

_config: Any = numba.config  # it has more than its type stubs say
_FEATURES = get_host_cpu_features() if _config.CPU_FEATURES is None else _config.CPU_FEATURES
# With narrower registers, the vectors that a kernel keeps in flight would spill to memory.
WIDTH = 16 if "+avx512f" in _FEATURES else 8

Vector = Any

ir = cgutils.ir
intrinsic: Callable[[Callable[..., Any]], Any] = extending.intrinsic  # callers omit an argument
_I32 = ir.IntType(32)
_FLOATS = ir.VectorType(ir.FloatType(), WIDTH)
_INTS = ir.VectorType(_I32, WIDTH)


class _VectorType(types.Type):
    def __init__(self, element: str) -> None:
        super().__init__(name=f"Vector({element})")


_floats, _wholes = _VectorType("float32"), _VectorType("int32")
_OF_ELEMENT = {types.float32: _floats, types.int32: _wholes}


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _FLOATS if numba_type == _floats else _INTS)


def _shuffle(builder: Any, vector: Any, order: list[int]) -> Any:
    mask = ir.Constant(ir.VectorType(_I32, len(order)), order)
    return builder.shuffle_vector(vector, vector, mask)


def _as_vector(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    if kind == _floats:
        return value
    number = context.cast(builder, value, kind, types.float32)
    return _shuffle(builder, builder.insert_element(_FLOATS(None), number, _I32(0)), [0] * WIDTH)


def _llvm(builder: Any, name: str, *arguments: Any) -> Any:
    signature = ir.FunctionType(_FLOATS, [_FLOATS] * len(arguments))
    function = cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}.v{WIDTH}f32")
    return builder.call(function, arguments)


def _lanewise(emit: Callable[..., Any]) -> Any:
    """Make an operation on vectors from what it emits. Plain numbers are spread over the lanes."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs = zip(values, signature.args, strict=True)
        return emit(builder, *(_as_vector(context, builder, *pair) for pair in pairs))

    typings = (
        lambda _, a: (_floats(a), generate),
        lambda _, a, b: (_floats(a, b), generate),
        lambda _, a, b, c: (_floats(a, b, c), generate),
        lambda _, a, b, c, d: (_floats(a, b, c, d), generate),
    )
    return intrinsic(typings[emit.__code__.co_argcount - 2])


spread = _lanewise(lambda _, a: a)
fma = _lanewise(lambda builder, a, b, c: _llvm(builder, "fmuladd", a, b, c))  # a * b + c
sqrt = _lanewise(lambda builder, a: _llvm(builder, "sqrt", a))
rounded = _lanewise(lambda builder, a: _llvm(builder, "rint", a))
larger = _lanewise(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
smaller = _lanewise(lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))
if_less = _lanewise(
    lambda builder, a, b, then, otherwise: builder.select(
        builder.fcmp_ordered("<", a, b), then, otherwise
    )
)


@_lanewise
def power_of_two(builder: Any, whole: Any) -> Any:
    biased = builder.add(builder.fptosi(whole, _INTS), _INTS([127] * WIDTH))
    return builder.bitcast(builder.shl(biased, _INTS([23] * WIDTH)), _FLOATS)


@_lanewise
def exponent(builder: Any, positive: Any) -> Any:
    biased = builder.lshr(builder.bitcast(positive, _INTS), _INTS([23] * WIDTH))
    return builder.sitofp(builder.sub(biased, _INTS([127] * WIDTH)), _FLOATS)


@_lanewise
def pack_bfloat16(builder: Any, vector: Any, low: Any) -> Any:
    """`vector` with their low 16 bits replaced by `low`, rounded to 16 bits (bfloat16)."""
    nearest = builder.add(builder.bitcast(low, _INTS), _INTS([0x8000] * WIDTH))
    return _join_halves(builder, vector, builder.lshr(nearest, _INTS([16] * WIDTH)))


@_lanewise
def pack_low_of(builder: Any, vector: Any, carrier: Any) -> Any:
    low = builder.and_(builder.bitcast(carrier, _INTS), _INTS([0xFFFF] * WIDTH))
    return _join_halves(builder, vector, low)


@_lanewise
def unpack_bfloat16(builder: Any, carrier: Any) -> Any:
    bits = builder.shl(builder.bitcast(carrier, _INTS), _INTS([16] * WIDTH))
    return builder.bitcast(bits, _FLOATS)


def _join_halves(builder: Any, vector: Any, low: Any) -> Any:
    high = builder.and_(builder.bitcast(vector, _INTS), _INTS([-0x10000] * WIDTH))
    return builder.bitcast(builder.or_(high, low), _FLOATS)


def _define(operators: tuple[Any, ...], instruction: str) -> None:
    operation = _lanewise(lambda builder, a, b: getattr(builder, instruction)(a, b))
    for symbol in operators:
        overload(symbol)(lambda a, b: (lambda a, b: operation(a, b)) if _floats in (a, b) else None)


_define((operator.add, operator.iadd), "fadd")
_define((operator.sub, operator.isub), "fsub")
_define((operator.mul, operator.imul), "fmul")
_define((operator.truediv,), "fdiv")


@intrinsic
def add_wholes(_: Any, a: Any, b: Any) -> Any:
    """The sum of two loads from int32 arrays."""
    return _wholes(_wholes, _wholes), lambda _, builder, __, values: builder.add(*values)


@intrinsic
def truncated(_: Any, vector: Any) -> Any:
    return _wholes(_floats), lambda _, builder, __, values: builder.fptosi(values[0], _INTS)


@intrinsic
def as_floats(_: Any, wholes: Any) -> Any:
    return _floats(_wholes), lambda _, builder, __, values: builder.sitofp(values[0], _FLOATS)


@intrinsic
def spread_whole(_: Any, number: Any) -> Any:
    """The low 32 bits of `number` in every lane."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        low = context.cast(builder, values[0], number, types.int32)
        return _shuffle(builder, builder.insert_element(_INTS(None), low, _I32(0)), [0] * WIDTH)

    return _wholes(number), generate


@intrinsic
def mask_above(_: Any, vector: Any, bound: Any) -> Any:
    """A bit for each lane that is above `bound`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        above = builder.fcmp_ordered(">", values[0], _as_vector(context, builder, values[1], bound))
        return builder.zext(builder.bitcast(above, ir.IntType(WIDTH)), ir.IntType(16))

    return types.uint16(_floats, bound), generate


def _fold(combine: Callable[[Any, Any, Any], Any]) -> Any:
    """Make a reduction of the lanes to one number, by halves."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = values[0]
        while (half := vector.type.count // 2) >= 1:
            low, high = list(range(half)), list(range(half, 2 * half))
            vector = combine(
                builder, _shuffle(builder, vector, low), _shuffle(builder, vector, high)
            )
        return builder.extract_element(vector, _I32(0))

    return intrinsic(lambda _, vector: (types.float32(vector), generate))


total = _fold(lambda builder, a, b: builder.fadd(a, b))
largest = _fold(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """Where `array[index]` is, for the first two arguments. Only the first lane is checked."""
    array_type, index_type = signature.args[:2]
    if array_type.layout != "C":
        raise TypeError(f"A vector needs a contiguous array, not {array_type}")
    many = isinstance(index_type, types.BaseTuple)
    parts = cgutils.unpack_tuple(builder, values[1]) if many else [values[1]]
    kinds = index_type if many else [index_type]
    index = [context.cast(builder, *pair, types.intp) for pair in zip(parts, kinds, strict=True)]
    array = context.make_array(array_type)(context, builder, values[0])
    return cgutils.get_item_pointer(
        context, builder, array_type, array, index, boundscheck=context.enable_boundscheck
    )


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    """The lanes that start at `array[index]`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = _address(context, builder, signature, values)
        vector = context.get_value_type(signature.return_type)
        return builder.load(builder.bitcast(address, vector.as_pointer()), align=4)

    return _OF_ELEMENT[array.dtype](array, index), generate


@intrinsic
def store(_: Any, array: Any, index: Any, vector: Any) -> Any:
    """Write `vector` from `array[index]` on."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address = _address(context, builder, signature, values)
        builder.store(values[2], builder.bitcast(address, values[2].type.as_pointer()), align=4)

    return types.void(array, index, _OF_ELEMENT[array.dtype]), generate


@intrinsic
def store_some(_: Any, array: Any, index: Any, wholes: Any, wanted: Any) -> Any:
    """Store the lanes whose bit is `wanted`, and give their number. Junk may fill the rest."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        has_avx512 = "+avx512f" in context.codegen().magic_tuple()[2]
        address = _address(context, builder, signature, values)
        (_store_compressed if has_avx512 else _store_singly)(builder, address, *values[2:])
        return builder.zext(builder.ctpop(values[3]), ir.IntType(64))

    return types.int64(array, index, _wholes, types.uint16), generate


def _store_compressed(builder: Any, address: Any, wholes: Any, wanted: Any) -> None:
    """In a register, since AMD's instruction that packs straight to memory is far slower."""
    mask = builder.bitcast(wanted, ir.VectorType(ir.IntType(1), WIDTH))
    kind = ir.FunctionType(_INTS, [_INTS, mask.type, _INTS])
    name = f"llvm.experimental.vector.compress.v{WIDTH}i32"
    pack = cgutils.get_or_insert_function(builder.module, kind, name)
    packed = builder.call(pack, [wholes, mask, _INTS(None)])
    builder.store(packed, builder.bitcast(address, _INTS.as_pointer()), align=4)


def _store_singly(builder: Any, address: Any, wholes: Any, wanted: Any) -> None:
    """The next lane overwrites one that is not wanted.

    LLVM's own `compress` is no use for narrower vectors: on ARM's SVE, 22.1 drops lanes if the
    passthru is zero, and can swap two overlapping stores if it is undefined.
    """
    bits = builder.zext(wanted, cgutils.intp_t)
    for lane in range(WIDTH):
        builder.store(builder.extract_element(wholes, _I32(lane)), address)
        step = builder.and_(builder.lshr(bits, bits.type(lane)), bits.type(1))
        address = builder.gep(address, [step])


@intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Start to bring the cache line of `array[index]` from memory."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address = builder.bitcast(_address(context, builder, signature, values), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _I32, _I32, _I32])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, _I32(0), _I32(2), _I32(1)])  # read, to level 2, data

    return types.void(array, index), generate
