"""Eight numbers that kernels treat as one, with + - * and /. The processor works on them side by side.

LLVM vectorises a long loop by itself. A person has only some dozen nodes, though, and loops so short cost
more to enter than to run. With lanes there is no such loop, and sums stay in registers.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable
from numba.np.arrayobj import populate_array

WIDTH = 8
Lanes = Any  # for annotations. A number beside lanes stands for itself in each

intrinsic: Callable[[Any], Any] = extending.intrinsic  # its callers leave out the first argument

_VECTOR = ir.VectorType(ir.DoubleType(), WIDTH)


class _Type(types.Type):
    pass


_LANES = _Type("lanes")
register_model(_Type)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _as_lanes(context: Any, builder: ir.IRBuilder, value: ir.Value, kind: types.Type) -> ir.Value:
    if kind == _LANES:
        return value
    number, zero = context.cast(builder, value, kind, types.float64), ir.IntType(32)(0)
    first = builder.insert_element(_VECTOR(ir.Undefined), number, zero)
    return builder.shuffle_vector(first, first, ir.VectorType(zero.type, WIDTH)([0] * WIDTH))


def _define(function: Callable, build: Callable[[ir.IRBuilder, ir.Value, ir.Value], ir.Value]) -> None:
    def lower(context: Any, builder: ir.IRBuilder, signature: Any, values: list[ir.Value]) -> ir.Value:
        return build(
            builder,
            *(_as_lanes(context, builder, *each) for each in zip(values, signature.args, strict=True)),
        )

    type_callable(function)(lambda _: lambda a, b: _LANES if _LANES in (a, b) else None)
    for kinds in (_LANES, _LANES), (_LANES, types.Number), (types.Number, _LANES):
        lower_builtin(function, *kinds)(lower)


for _name in "add", "sub", "mul", "truediv":
    for _form in _name, f"i{_name}":
        _define(getattr(operator, _form), getattr(ir.IRBuilder, "f" + _name.removeprefix("true")))
_define(max, lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
_define(min, lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))


@intrinsic
def everywhere(_: Any, number: types.Type) -> tuple:
    """The same number in every lane."""
    return _LANES(number), lambda context, builder, _, values: _as_lanes(context, builder, values[0], number)


@intrinsic
def in_lanes(_: Any, array: types.Array) -> tuple | None:
    """A view of a contiguous array of doubles, whose last axis has a multiple of WIDTH, as one of lanes."""
    if (array.dtype, array.layout) != (types.float64, "C"):
        return None
    kind = types.Array(_LANES, array.ndim, "C", aligned=False)

    def build(context: Any, builder: ir.IRBuilder, _: Any, values: list[ir.Value]) -> ir.Value:
        old, new = (
            context.make_array(array)(context, builder, *values),
            context.make_array(kind)(context, builder),
        )
        (*shape, last), (*strides, _) = (
            cgutils.unpack_tuple(builder, own) for own in (old.shape, old.strides)
        )
        builder.function.attributes.add("optsize")  # or LLVM unrolls the short loops, to their cost
        size, data = last.type(8 * WIDTH), builder.bitcast(old.data, new.data.type)
        populate_array(
            new, data, [*shape, builder.udiv(last, last.type(WIDTH))], [*strides, size], size, old.meminfo
        )
        if context.enable_nrt:
            context.nrt.incref(builder, kind, new._getvalue())
        return new._getvalue()

    return kind(array), build


def _reduction(name: str, *start: ir.Constant) -> Callable:
    def build(context: Any, builder: ir.IRBuilder, _: Any, values: list[ir.Value]) -> ir.Value:
        kind = ir.FunctionType(ir.DoubleType(), [each.type for each in (*start, *values)])
        function = cgutils.get_or_insert_function(
            builder.module, kind, f"llvm.vector.reduce.{name}.v{WIDTH}f64"
        )
        return builder.call(function, [*start, *values], fastmath=("reassoc", "nsz"))

    return intrinsic(lambda _, lanes: (types.float64(_LANES), build))


summed, largest = _reduction("fadd", ir.DoubleType()(0)), _reduction("fmax")


@intrinsic
def split_power(_: Any, x: types.Type) -> tuple:
    """Of a number or of lanes from -1022 to 1023: the whole part n of x, and 2 to the n."""

    def build(context: Any, builder: ir.IRBuilder, signature: Any, values: list[ir.Value]) -> ir.Value:
        real, name = values[0].type, f"llvm.floor.v{WIDTH}f64" if x == _LANES else "llvm.floor.f64"
        short, long = (
            ir.VectorType(ir.IntType(n), WIDTH) if x == _LANES else ir.IntType(n) for n in (32, 64)
        )
        whole = builder.call(
            cgutils.get_or_insert_function(builder.module, ir.FunctionType(real, [real]), name), values
        )
        bits = builder.shl(
            builder.zext(builder.add(builder.fptosi(whole, short), short(1023)), long), long(52)
        )
        return context.make_tuple(builder, signature.return_type, [whole, builder.bitcast(bits, real)])

    return types.UniTuple(x, 2)(x), build
