"""Vectors of float32 as Numba values, and other single instructions that Numba lacks.

The auto-vectoriser keeps running sums in memory and gives up on short loops. These operations
are generic LLVM vectors, so they compile for any processor. Offsets count elements of a
contiguous array and are not bounds-checked.
"""

import operator
import sys
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, overload, register_model

WIDTH, RUN = 16, 128  # of the lanes, and of a run, which takes several registers
_VECTOR, _LONG = ir.VectorType(ir.FloatType(), WIDTH), ir.VectorType(ir.FloatType(), RUN)
LINE = 64  # bytes of cache
_FUSED = ("contract",)
_INT32 = ir.IntType(32)
_HALVES = ir.VectorType(_INT32, WIDTH)


class _LanesType(types.Type):  # type: ignore[misc]
    pass


_LANES, _RUN = _LanesType(f"float32x{WIDTH}"), _LanesType(f"float32x{RUN}")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _LONG if numba_type == _RUN else _VECTOR)


def _instruction(signature: Any, emit: Callable[..., Any]) -> Any:
    """Make a kernel-callable function from `emit(builder, *llvm_values)`.

    Arrays reach `emit` as pointers to their first element.
    """

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        unpacked = [
            context.make_array(kind)(context, builder, value).data
            if isinstance(kind, types.Array)
            else value
            for kind, value in zip(signature.args, values, strict=True)
        ]
        result = emit(builder, *unpacked)
        return context.get_dummy_value() if signature.return_type == types.void else result

    # Numba reads the number of arguments from the typing function.
    typers = {
        0: lambda _: (signature, generate),
        1: lambda _, a: (signature, generate),
        2: lambda _, a, b: (signature, generate),
        3: lambda _, a, b, c: (signature, generate),
        4: lambda _, a, b, c, d: (signature, generate),
    }
    return intrinsic(typers[len(signature.args)])


def _address(builder: Any, data: Any, offset: Any, vector: Any) -> Any:
    return builder.bitcast(builder.gep(data, [offset]), vector.as_pointer())


def _shuffle(builder: Any, first: Any, second: Any, picks: list[int]) -> Any:
    mask = ir.Constant(ir.VectorType(_INT32, len(picks)), picks)
    return builder.shuffle_vector(first, second, mask)


def _splat(builder: Any, value: Any, vector: Any = _VECTOR) -> Any:
    one = builder.insert_element(ir.Constant(vector, None), value, _INT32(0))
    return _shuffle(builder, one, one, [0] * vector.count)


def _store(builder: Any, data: Any, offset: Any, vector: Any) -> None:
    builder.store(vector, _address(builder, data, offset, vector.type), align=4)


def _add_scaled(builder: Any, total: Any, weight: Any, run: Any) -> Any:
    product = builder.fmul(_splat(builder, weight, _LONG), run, flags=_FUSED)
    return builder.fadd(total, product, flags=_FUSED)


def _dot(builder: Any, first: Any, second: Any) -> Any:
    def part(vector: Any, start: int, size: int) -> Any:
        return _shuffle(builder, vector, vector, [*range(start, start + size)])

    total = None
    for at in range(0, RUN, WIDTH):
        term = builder.fmul(part(first, at, WIDTH), part(second, at, WIDTH), flags=_FUSED)
        total = builder.fadd(total, term, flags=_FUSED) if total else term
    for half in (8, 4, 2, 1):
        total = builder.fadd(part(total, 0, half), part(total, half, half))
    return builder.extract_element(total, _INT32(0))


def _half(builder: Any, data: Any, offset: Any, half: int) -> Any:
    start = _address(builder, data, offset, _HALVES)
    first, second = (builder.load(builder.gep(start, [_INT32(k)]), align=4) for k in (0, 1))
    place = half if sys.byteorder == "little" else 1 - half
    return builder.sitofp(_shuffle(builder, first, second, [*range(place, 2 * WIDTH, 2)]), _VECTOR)


_ARRAY, _MATRIX, _WORDS = types.float32[::1], types.float32[:, ::1], types.int64[::1]

splat = _instruction(_LANES(types.float32), _splat)
store = _instruction(types.void(_ARRAY, types.intp, _LANES), _store)
# The low and the high 32 bits of sixteen words, as signed numbers.
lows = _instruction(_LANES(_WORDS, types.intp), lambda b, data, at: _half(b, data, at, 0))
highs = _instruction(_LANES(_WORDS, types.intp), lambda b, data, at: _half(b, data, at, 1))
# if_greater(a, b, x, y) is x in the lanes where a > b, and y elsewhere.
if_greater = _instruction(
    _LANES(_LANES, _LANES, _LANES, _LANES),
    lambda builder, a, b, x, y: builder.select(builder.fcmp_ordered(">", a, b), x, y),
)
count_bits = _instruction(types.int64(types.uint64), lambda builder, word: builder.ctpop(word))

zero_run = _instruction(_RUN(), lambda _: ir.Constant(_LONG, None))
load_run = _instruction(
    _RUN(_MATRIX, types.intp), lambda b, data, at: b.load(_address(b, data, at, _LONG), align=4)
)
store_run = _instruction(types.void(_MATRIX, types.intp, _RUN), _store)
add_scaled = _instruction(_RUN(_RUN, types.float32, _RUN), _add_scaled)
run_dot = _instruction(types.float32(_RUN, _RUN), _dot)


def _define_operator(symbol: Any, opcode: str) -> None:
    apply = _instruction(
        _LANES(_LANES, _LANES), lambda builder, a, b: getattr(builder, opcode)(a, b)
    )
    overload(symbol)(lambda a, b: (lambda a, b: apply(a, b)) if a == b == _LANES else None)


_define_operator(operator.add, "fadd")
_define_operator(operator.sub, "fsub")
_define_operator(operator.mul, "fmul")
_define_operator(operator.truediv, "fdiv")
