"""Short vectors that Numba keeps in registers, and the decorator that compiles kernels.

Numba vectorises a simple loop, but it will not hold a sum in registers while it walks the non-zeros
of a sparse row. A `Lanes` value is one LLVM vector, which LLVM maps onto whatever the processor
has. It supports + - * / with another of its type or with a number. Nothing checks bounds.

Lanes of 16-bit integers are held in pairs, as 32-bit ones. One AVX2 instruction multiplies sixteen
such integers, where it would multiply eight floats. + adds two lanes of pairs half by half.
"""

import math
import operator
import pickle
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.core.caching import FunctionCache
from numba.core.datamodel.models import PrimitiveModel
from numpy.typing import DTypeLike, NDArray

Function = TypeVar("Function", bound=Callable[..., Any])
_FUSE = ("contract",)  # a * b + c may round once; sums keep their order
_SHORT, _INT = ir.IntType(16), ir.IntType(32)
_ELEMENTS = {
    types.float32: ir.FloatType(),
    types.float64: ir.DoubleType(),
    types.int32: ir.IntType(32),
}
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True}  # no C code calls in


class _Cache(FunctionCache):  # type: ignore[misc]
    """Numba's own cache fails for good once one of its files is cut. This one starts afresh."""

    def load_overload(self, *arguments: Any) -> Any:
        try:
            return super().load_overload(*arguments)
        except (EOFError, pickle.UnpicklingError):
            return self.flush()


@contextmanager
def _alone(kernel: Path) -> Iterator[None]:
    """Let jobs that start together wait for one to compile a kernel, if the folder has locks."""
    with ExitStack() as held:
        with suppress(ImportError, OSError):
            from fcntl import LOCK_EX, flock

            flock(held.enter_context(kernel.with_suffix(".lock").open("w")), LOCK_EX)
        yield


def compiled(function: Function) -> Function:
    """Compile on first use, and keep the machine code if some folder can be written."""
    kernel = numba.njit(function, **_OPTIONS)
    with suppress(RuntimeError):
        kernel._cache = _Cache(function)
        kernel.compile = _alone(Path(kernel.stats.cache_path, function.__name__))(kernel.compile)
    return cast(Function, kernel)


def inlined(function: Function) -> Function:
    """Compile a helper into the kernels that call it."""
    return cast(Function, numba.njit(function, forceinline=True, **_OPTIONS))


def aligned_zeros(shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
    """Return zeros that start on a cache line, so that no load straddles two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    raw = np.zeros(size + 64, np.uint8)
    start = -raw.ctypes.data % 64
    return raw[start : start + size].view(dtype).reshape(shape)


@inlined
def scratch(size: int, like: NDArray[Any]) -> NDArray[Any]:
    """Do as `aligned_zeros` does within a kernel, in the precision of `like`."""
    raw = np.zeros(size + 16, like.dtype)
    return raw[-np.int64(raw.ctypes.data) % 64 // raw.itemsize :][:size]


class Lanes(types.Type):  # type: ignore[misc]
    """The Numba type of `count` numbers."""

    def __init__(self, dtype: Any, count: int) -> None:
        self.dtype, self.count = dtype, count
        self.llvm = ir.VectorType(_ELEMENTS[dtype], count)
        super().__init__(f"Lanes({dtype}, {count})")


extending.register_model(Lanes)(lambda manager, kind: PrimitiveModel(manager, kind, kind.llvm))


def intrinsic(typing: Callable[..., Any]) -> Callable[..., Any]:
    """Define an operation by a function that returns its signature and its code generator."""
    return cast(Callable[..., Any], extending.intrinsic(prefer_literal=True)(typing))


def _as_lanes(context: Any, builder: Any, value: Any, given: Any, wanted: Lanes) -> Any:
    """Repeat a number in every lane, or change the precision of lanes."""
    if given == wanted:
        return value
    if isinstance(given, Lanes):
        widen = given.dtype.bitwidth < wanted.dtype.bitwidth
        return (builder.fpext if widen else builder.fptrunc)(value, wanted.llvm)
    number = context.cast(builder, value, given, wanted.dtype)
    first = builder.insert_element(wanted.llvm(ir.Undefined), number, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), wanted.count)(None))


def _pointer(context: Any, builder: Any, kind: Any, array: Any, start: Any, lanes: Lanes) -> Any:
    data = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [start]), lanes.llvm.as_pointer())


def _call(builder: Any, name: str, result: Any, *values: Any, **options: Any) -> Any:
    vector = values[-1].type
    signature = ir.FunctionType(result, [value.type for value in values])
    name = f"llvm.{name}.v{vector.count}{vector.element.intrinsic_name}"
    function = cgutils.get_or_insert_function(builder.module, signature, name)
    return builder.call(function, values, **options)


def _operation(emit: Callable[..., Any], *given: Any, reduces: bool = False) -> Any:
    """Type an operation on lanes and numbers; `emit` receives them all as the widest lanes."""
    wanted = max((k for k in given if isinstance(k, Lanes)), key=lambda k: k.dtype.bitwidth)

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        pairs = zip(values, given, strict=True)
        return emit(builder, *(_as_lanes(context, builder, *pair, wanted) for pair in pairs))

    return (wanted.dtype if reduces else wanted)(*given), generate


@intrinsic
def load(_: Any, array: Any, start: Any, count: Any) -> Any:
    """Read `count` (a constant) numbers from flat position `start` of a C-ordered array."""
    if not isinstance(count, types.IntegerLiteral) or array.layout != "C":
        return None
    lanes = Lanes(array.dtype, count.literal_value)

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.load(_pointer(context, builder, array, values[0], values[1], lanes), align=4)

    return lanes(array, types.intp, count), generate


@intrinsic
def store(_: Any, array: Any, start: Any, value: Any) -> Any:
    """Write lanes at flat position `start`, in the precision of the array."""
    lanes = Lanes(array.dtype, value.count)

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        pointer = _pointer(context, builder, array, values[0], values[1], lanes)
        builder.store(_as_lanes(context, builder, values[2], value, lanes), pointer, align=4)

    return (types.void(array, types.intp, value), generate) if array.layout == "C" else None


@intrinsic
def prefetch(_: Any, array: Any, at: Any) -> Any:
    """Ask for flat position `at` to be brought into the second cache. It may lie out of bounds."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        place = _pointer(context, builder, array, values[0], values[1], Lanes(array.dtype, 1))
        given = [place, *map(ir.IntType(32), (0, 2, 1))]  # to be read, soon, as data
        signature = ir.FunctionType(ir.VoidType(), [value.type for value in given])
        function = cgutils.get_or_insert_function(builder.module, signature, "llvm.prefetch.p0")
        builder.call(function, given)

    return types.void(array, types.intp), generate


@intrinsic
def transpose(_: Any, source: Any, start: Any, target: Any, place: Any, stride: Any) -> Any:
    """Copy a block of 8 by 8 numbers, transposed. In both arrays its rows lie `stride` apart."""
    lanes, picks = Lanes(source.dtype, 8), ir.VectorType(ir.IntType(32), 8)

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        def row(array: Any, first: Any, k: int) -> Any:
            at = builder.add(first, builder.mul(values[4], first.type(k)))
            return _pointer(context, builder, source, array, at, lanes)

        rows = [builder.load(row(values[0], values[1], k), align=4) for k in range(8)]
        for size in 1, 2, 4:  # swap the blocks of this size that lie off the diagonal
            low = [j + 8 - size if j & size else j for j in range(8)]
            halves = picks(low), picks([j + size for j in low])
            rows = [
                builder.shuffle_vector(rows[k & ~size], rows[k | size], halves[bool(k & size)])
                for k in range(8)
            ]
        for k in range(8):
            builder.store(rows[k], row(values[2], values[3], k), align=4)

    return types.void(source, types.intp, source, types.intp, types.intp), generate


@intrinsic
def double(_: Any, x: Any) -> Any:
    """Convert to double precision."""
    wide = Lanes(types.float64, x.count)
    return wide(x), lambda context, builder, _, v: _as_lanes(context, builder, v[0], x, wide)


@intrinsic
def if_above(_: Any, x: Any, limit: Any, then: Any, otherwise: Any) -> Any:
    """Choose, lane by lane, `then if x > limit else otherwise`."""

    def emit(builder: Any, x: Any, limit: Any, then: Any, otherwise: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", x, limit), then, otherwise)

    return _operation(emit, x, limit, then, otherwise)


@intrinsic
def magnitude(_: Any, x: Any) -> Any:
    """Take absolute values."""
    return _operation(lambda builder, x: _call(builder, "fabs", x.type, x), x)


@intrinsic
def sqrt(_: Any, x: Any) -> Any:
    """Take square roots."""
    return _operation(lambda builder, x: _call(builder, "sqrt", x.type, x), x)


@intrinsic
def fused(_: Any, a: Any, b: Any, c: Any) -> Any:
    """Return a * b + c, rounded once if the processor can.

    Of two products that meet in a sum, LLVM fuses one or the other, depending on the processor.
    This names the one, so that all processors agree.
    """
    return _operation(lambda builder, *x: _call(builder, "fmuladd", x[0].type, *x), a, b, c)


@intrinsic
def positive_bits(_: Any, x: Any) -> Any:
    """Return an integer whose bit k says whether lane k, of 64, is above zero."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        above = builder.fcmp_ordered(">", values[0], x.llvm(None))
        return builder.bitcast(above, ir.IntType(64))

    return types.uint64(x), generate


@intrinsic
def where_set(_: Any, bits: Any, number: Any) -> Any:
    """Return 64 lanes: `number` where that bit of an integer is set, and zero elsewhere."""
    lanes = Lanes(number, 64)

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        chosen = builder.bitcast(values[0], ir.VectorType(ir.IntType(1), 64))
        repeated = _as_lanes(context, builder, values[1], number, lanes)
        return builder.select(chosen, repeated, lanes.llvm(None))

    return lanes(types.uint64, number), generate


@intrinsic
def total(_: Any, x: Any) -> Any:
    """Add up the lanes."""

    def emit(builder: Any, x: Any) -> Any:
        zero = x.type.element(-0.0)
        return _call(builder, "vector.reduce.fadd", zero.type, zero, x, fastmath=("reassoc",))

    return _operation(emit, x, reduces=True)


@intrinsic
def largest(_: Any, x: Any) -> Any:
    """Return the largest of lanes that hold no NaN."""

    def emit(builder: Any, x: Any) -> Any:
        return _call(builder, "vector.reduce.fmax", x.type.element, x, fastmath=("nnan", "nsz"))

    return _operation(emit, x, reduces=True)


@intrinsic
def _as_exponent(_: Any, x: Any) -> Any:
    """Move the lowest 12 bits of each double to the top, where they are its sign and exponent."""

    def emit(builder: Any, x: Any) -> Any:
        integers = ir.VectorType(ir.IntType(64), x.type.count)
        return builder.bitcast(builder.shl(builder.bitcast(x, integers), integers(52)), x.type)

    return _operation(emit, x)


_ROUND = 1.5 * 2.0**52 + 1023  # adding it rounds to an integer, and biases that as an exponent
_LN2_HIGH, _LN2_LOW = 0.6931471803691238, 1.9082149292705877e-10
_TAYLOR = tuple(1 / math.factorial(k) for k in range(13))


@inlined
def exp(x: Any) -> Any:
    """Return e^x for doubles up to 700, to a few units of rounding; below -700 it gives e^-700."""
    x = if_above(x, -700.0, x, -700.0)
    biased = x * (1 / math.log(2)) + _ROUND
    k = biased - _ROUND
    r = x - k * _LN2_HIGH - k * _LN2_LOW
    c = _TAYLOR
    tail = c[7] + r * (c[8] + r * (c[9] + r * (c[10] + r * (c[11] + r * c[12]))))
    series = c[0] + r * (
        c[1] + r * (c[2] + r * (c[3] + r * (c[4] + r * (c[5] + r * (c[6] + r * tail)))))
    )
    return series * _as_exponent(biased)


def _define(symbol: Callable[..., Any], instruction: str, *, pairs: bool = False) -> None:
    """Define an operator by its instruction. An overload would compile a function for each type."""

    def operation(a: Any, b: Any) -> Any:
        def emit(builder: Any, *x: Any) -> Any:
            if x[0].type.element != _INT:
                return getattr(builder, instruction)(*x, flags=_FUSE)
            shorts = (builder.bitcast(each, ir.VectorType(_SHORT, 2 * a.count)) for each in x)
            return builder.bitcast(builder.add(*shorts), a.llvm)

        return _operation(emit, a, b)

    @extending.type_callable(symbol)  # type: ignore[untyped-decorator]
    def typing(_: Any) -> Any:
        def result(a: Any, b: Any) -> Any:
            floats = any(isinstance(k, Lanes) and isinstance(k.dtype, types.Float) for k in (a, b))
            known = floats or (pairs and isinstance(a, Lanes) and a == b)
            return operation(a, b)[0] if known else None

        return result

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return operation(*signature.args)[1](context, builder, signature, values)

    for kinds in (Lanes, Lanes), (Lanes, types.Number), (types.Number, Lanes):
        extending.lower_builtin(symbol, *kinds)(lower)


_define(operator.add, "fadd", pairs=True)
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")

_ROUND_SINGLE = 1.5 * 2.0**23  # adding it to a float32 puts the nearest integer in its lowest bits


@intrinsic
def round_pairs(_: Any, low: Any, high: Any) -> Any:
    """Round two lanes of float32, none beyond 32,767, and join them pair by pair."""
    pairs = Lanes(types.int32, low.count)

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        first, second = (
            builder.bitcast(builder.fadd(x, x.type(_ROUND_SINGLE)), pairs.llvm) for x in values
        )
        return builder.or_(
            builder.and_(first, pairs.llvm(0xFFFF)), builder.shl(second, pairs.llvm(16))
        )

    return pairs(low, high), generate


@intrinsic
def no_sums(_: Any, count: Any) -> Any:
    """Return `count` (a constant) integer zeros."""
    if not isinstance(count, types.IntegerLiteral):
        return None
    sums = Lanes(types.int32, count.literal_value)
    return sums(count), lambda *_: sums.llvm(None)


@intrinsic
def add_products(_: Any, total: Any, pairs: Any, pair: Any) -> Any:
    """Add to each lane of `total` the dot product of that lane of `pairs` with `pair`, one lane."""
    count = total.count

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        def pick(x: Any, lanes: list[int]) -> Any:
            return builder.shuffle_vector(x, x, ir.VectorType(_INT, len(lanes))(lanes))

        repeated = pick(values[2], [0] * count)
        shorts, wide = (ir.VectorType(kind, 2 * count) for kind in (_SHORT, _INT))
        products = builder.mul(
            *(builder.sext(builder.bitcast(x, shorts), wide) for x in (values[1], repeated))
        )
        even, odd = (pick(products, list(range(first, 2 * count, 2))) for first in (0, 1))
        return builder.add(values[0], builder.add(even, odd))

    return total(total, pairs, pair), generate


@intrinsic
def single(_: Any, x: Any) -> Any:
    """Convert lanes of integers to float32."""
    floats = Lanes(types.float32, x.count)
    return floats(x), lambda context, builder, _, values: builder.sitofp(values[0], floats.llvm)
