"""Non-negative matrix factorisation under the KL divergence (Brunet et al., PNAS 2004).

A step reads the matrix once. Each strip of features updates its rows of W and then, while it is
still in the cache, adds its share to the next update of H. No fitted matrix is ever formed.
The loop is compiled for each rank, so that those rows of W stay in registers.
"""

import math
from typing import Any

import numpy as np
from numba.cpython.unsafe.tuple import tuple_setitem
from numpy.typing import NDArray

from moltwin.kernels.jit import kernel, step
from moltwin.kernels.nmf_strips import (
    FOLDED,
    STRIP,
    add_folded,
    load,
    over,
    plus,
    repeat,
    store,
    times,
    zeros,
)

Reals = NDArray[np.floating[Any]]

_FLOOR = float(np.finfo(float).eps)  # keeps every fitted value above zero
_CACHE_LINE = 64


def _aligned_zeros(shape: tuple[int, ...], dtype: np.dtype[Any]) -> Reals:
    size = math.prod(shape)
    spare = np.zeros(size + _CACHE_LINE, dtype)
    start = -spare.ctypes.data % _CACHE_LINE // dtype.itemsize
    return spare[start : start + size].reshape(shape)


def in_strips(matrix: Reals) -> Reals:
    """Features x columns as strips x columns x `STRIP`, padded with zeros."""
    whole, rest = divmod(len(matrix), STRIP)
    strips = _aligned_zeros((whole + (rest > 0), matrix.shape[1], STRIP), matrix.dtype)
    strips[:whole] = matrix[: whole * STRIP].reshape(whole, STRIP, matrix.shape[1]).swapaxes(1, 2)
    strips[whole:, :, :rest] = matrix[whole * STRIP :].T
    return strips


@step
def _ratio(values: Reals, w: Any, h: Reals, patient: int) -> Any:
    fitted = times(w[0], repeat(h[patient, 0]))
    for a in range(1, len(w)):
        fitted = plus(fitted, times(w[a], repeat(h[patient, a])))
    return over(load(values, patient * STRIP), fitted)


@kernel
def _advance(
    strips: Reals, basis: Reals, h: Reals, sums: Reals, components: tuple[int, ...], steps: int
) -> None:
    """`sums` carries the numerators for H, then W's column totals; zero `steps` only fills it."""
    n, rank, real = len(h), len(components), h.dtype.type
    totals = np.zeros(rank, h.dtype)
    for _ in range(max(steps, 1)):
        if steps:
            _update_h(h, sums, totals)
        sums[:] = 0
        for s in range(len(strips)):
            values, w, gain = strips[s], zeros(h, components), zeros(h, components)
            for a in range(rank):
                w = tuple_setitem(w, a, load(basis, (s * rank + a) * STRIP))
            if steps:
                for j in range(n):
                    ratio = _ratio(values, w, h, j)
                    for a in range(rank):
                        gain = tuple_setitem(gain, a, plus(gain[a], times(ratio, repeat(h[j, a]))))
                for a in range(rank):
                    w = tuple_setitem(w, a, times(w[a], over(gain[a], repeat(totals[a]))))
            for a in range(rank):
                w = tuple_setitem(w, a, plus(w[a], repeat(real(_FLOOR))))
                store(basis, (s * rank + a) * STRIP, w[a])
                add_folded(sums, (n * rank + a) * FOLDED, w[a], repeat(real(1)))
            for j in range(n):
                ratio = _ratio(values, w, h, j)
                for a in range(rank):
                    add_folded(sums, (j * rank + a) * FOLDED, ratio, w[a])


@kernel
def _update_h(h: Reals, sums: Reals, totals: Reals) -> None:
    n, rank = h.shape
    for a in range(rank):
        of_w = totals[a] = 0
        for lane in range(FOLDED):
            of_w += sums[n, a, lane]
        for j in range(n):
            numerator = h.dtype.type(0)
            for lane in range(FOLDED):
                numerator += sums[j, a, lane]
            h[j, a] = h[j, a] * numerator / of_w + _FLOOR
            totals[a] += h[j, a]


class Factorisation:
    """V = WH from the start `w`, `h`, in the precision of `strips`, which is `in_strips(V)`."""

    def __init__(self, strips: Reals, w: Reals, h: Reals) -> None:
        dtype, (rank, n) = strips.dtype, h.shape
        self._strips, self._features = strips, len(w)
        self._basis, self._h = in_strips(w.astype(dtype)), np.array(h.T, dtype, order="C")
        if strips.shape != (len(self._basis), n, STRIP) or w.shape[1] != rank:
            raise ValueError("W and H do not fit the matrix")
        self._sums = _aligned_zeros((n + 1, rank, FOLDED), dtype)
        self.advance(0)

    def advance(self, steps: int) -> None:
        """Multiplicative updates, H first."""
        _advance(self._strips, self._basis, self._h, self._sums, (0,) * self._h.shape[1], steps)

    @property
    def w(self) -> Reals:
        return self._basis.swapaxes(1, 2).reshape(-1, self._h.shape[1])[: self._features]

    @property
    def h(self) -> Reals:
        return self._h.T

    def clusters(self) -> NDArray[np.intp]:
        """Each patient's largest component, with the columns of W scaled to the same total."""
        return np.asarray(np.argmax(self._h * self._sums[-1].sum(axis=1), axis=1))
