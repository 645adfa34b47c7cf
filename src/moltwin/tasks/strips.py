"""Working through a large matrix in strips, on the cores that a task has been lent.

Temporaries are then the size of a strip, and stay in the cache. Strips depend on the shape alone,
so the number of cores never changes a result.
"""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from moltwin.tasks import stop_if_cancelled

Item = TypeVar("Item")
Result = TypeVar("Result")
Array = TypeVar("Array", bound=NDArray[Any])

CELLS = 1 << 19
LARGE = 1 << 25  # cells, from which it is better to compute a matrix again than to keep a copy

_cores: ContextVar[int] = ContextVar("cores", default=1)


@contextmanager
def lent(cores: int) -> Iterator[None]:
    token = _cores.set(cores)
    try:
        yield
    finally:
        _cores.reset(token)


def spread(function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """The results in order."""
    stop_if_cancelled()
    if min(_cores.get(), len(items)) < 2:
        return [function(item) for item in items]
    with ThreadPoolExecutor(_cores.get()) as pool:
        return list(pool.map(function, items))


def by_strip(
    function: Callable[[slice], Result], shape: tuple[int, ...], least: int = 1
) -> list[Result]:
    """The result for each slice of at `least` so many rows. No rows give one empty slice."""
    size = max(least, CELLS // max(1, shape[1]))
    return spread(function, [slice(at, at + size) for at in range(0, max(1, shape[0]), size)])


def by_row(function: Callable[[Array], NDArray[Any]], matrix: Array) -> NDArray[Any]:
    """`function(matrix)`, for one whose last axis has an answer for each row alone."""
    return np.concatenate(by_strip(lambda part: function(matrix[part]), matrix.shape), axis=-1)  # type: ignore[arg-type]


def filled(out: Array, function: Callable[[slice], NDArray[Any]]) -> Array:
    """`out`, with each strip set to the function of its slice."""
    by_strip(lambda part: out.__setitem__(part, function(part)), out.shape)
    return out


def taken(matrix: Array, columns: NDArray[Any], *, in_place: bool = False) -> Array:
    """These columns, in a copy, or else in the contiguous matrix's own memory, which spoils it."""
    shape = len(matrix), len(columns)
    memory = matrix.reshape(-1) if in_place else np.empty(shape[0] * shape[1], matrix.dtype)
    out: Any = memory[: shape[0] * shape[1]].reshape(shape)

    def take(part: slice) -> None:
        out[part] = matrix[part].take(columns, axis=1)

    with lent(1 if in_place else _cores.get()):  # in order, no row is overwritten before it is read
        by_strip(take, matrix.shape)
    return cast(Array, out)


def kept_in_place(matrix: Array, rows: NDArray[Any]) -> Array:
    """These rising rows, moved up within the matrix."""
    out: Any = matrix[: len(rows)]
    if len(rows) < len(matrix):
        with lent(1):
            filled(out, lambda part: matrix[rows[part]])
    return cast(Array, out)
