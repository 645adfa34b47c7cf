"""Thirty-two features as one Numba value, in single or double precision.

A strip spans several registers, which keeps the processor busy while a division completes.
Offsets count elements of a contiguous array and are not bounds-checked.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, register_model

STRIP, FOLDED = 32, 16
_INT32 = ir.IntType(32)
_FUSED = ("contract",)


class _Strip(types.Type):  # type: ignore[misc]
    def __init__(self, element: Any) -> None:
        self.element = element
        super().__init__(f"{element}x{STRIP}")


@register_model(_Strip)
class _StripModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, strip: Any) -> None:
        element = manager.lookup(strip.element).get_value_type()
        super().__init__(manager, strip, ir.VectorType(element, STRIP))


def _pointer(context: Any, builder: Any, signature: Any, values: Any, width: int) -> Any:
    """To `width` elements, where the first two arguments are an array and an offset."""
    data = context.make_array(signature.args[0])(context, builder, values[0]).data
    vector = ir.VectorType(context.get_value_type(signature.args[0].dtype), width)
    return builder.bitcast(builder.gep(data, [values[1]]), vector.as_pointer())


def _pick(builder: Any, vector: Any, lanes: list[int]) -> Any:
    mask = ir.Constant(ir.VectorType(_INT32, len(lanes)), lanes)
    return builder.shuffle_vector(vector, vector, mask)


def _load(_: Any, array: Any, at: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_pointer(context, builder, signature, values, STRIP), align=4)

    return _Strip(array.dtype)(array, types.intp), emit


def _store(_: Any, array: Any, at: Any, strip: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _pointer(context, builder, signature, values, STRIP), align=4)

    return types.void(array, types.intp, strip), emit


def _add_folded(_: Any, array: Any, at: Any, first: Any, second: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        target = _pointer(context, builder, signature, values, FOLDED)
        total = builder.load(target, align=4)
        for start in range(0, STRIP, FOLDED):
            a, b = (_pick(builder, v, list(range(start, start + FOLDED))) for v in values[2:])
            total = builder.fadd(total, builder.fmul(a, b, flags=_FUSED), flags=_FUSED)
        builder.store(total, target, align=4)

    return types.void(array, types.intp, first, second), emit


def _repeat(_: Any, number: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        empty = ir.Constant(context.get_value_type(signature.return_type), None)
        return _pick(builder, builder.insert_element(empty, values[0], _INT32(0)), [0] * STRIP)

    return _Strip(number)(number), emit


def _zeros(_: Any, array: Any, components: Any) -> Any:
    def emit(context: Any, _builder: Any, signature: Any, _values: Any) -> Any:
        return ir.Constant(context.get_value_type(signature.return_type), None)

    return types.UniTuple(_Strip(array.dtype), len(components))(array, components), emit


def _arithmetic(opcode: str) -> Any:
    def emit(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        return getattr(builder, opcode)(*values, flags=_FUSED)

    return intrinsic(lambda _, first, second: (first(first, second), emit))


load, store, repeat = intrinsic(_load), intrinsic(_store), intrinsic(_repeat)
plus, times, over = _arithmetic("fadd"), _arithmetic("fmul"), _arithmetic("fdiv")
# zeros(array, components) is a tuple with a strip of the array's precision for each component.
zeros = intrinsic(_zeros)
# add_folded(array, at, a, b) adds a * b to `FOLDED` partial sums.
add_folded = intrinsic(_add_folded)
