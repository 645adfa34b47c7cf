"""Non-negative matrix factorisation under the KL divergence (Brunet et al., PNAS 2004).

A step reads the matrix once. Each strip of features updates its rows of W and then, while it is
still in the cache, adds its share to the next update of H. No fitted matrix is ever formed.
"""

import math
from typing import Any

import numpy as np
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
def _ratio(values: Reals, w: Reals, h: Reals, patient: int) -> Any:
    fitted = times(load(w, 0), repeat(h[patient, 0]))
    for a in range(1, h.shape[1]):
        fitted = plus(fitted, times(load(w, a * STRIP), repeat(h[patient, a])))
    return over(load(values, patient * STRIP), fitted)


@kernel
def _sweep(strips: Reals, basis: Reals, h: Reals, gain: Reals, sums: Reals, update: bool) -> None:
    """Update W if asked, and leave in `sums` the numerators for H, and W's column totals last."""
    n, rank = h.shape
    scale = np.zeros(rank, h.dtype)
    for j in range(n):
        for a in range(rank):
            scale[a] += h[j, a]
    sums[:] = 0
    for s in range(len(strips)):
        values, w = strips[s], basis[s]
        if update:
            gain[:] = 0
            for j in range(n):
                ratio = _ratio(values, w, h, j)
                for a in range(rank):
                    part = times(ratio, repeat(h[j, a]))
                    store(gain, a * STRIP, plus(load(gain, a * STRIP), part))
            for a in range(rank):
                store(
                    w,
                    a * STRIP,
                    times(load(w, a * STRIP), over(load(gain, a * STRIP), repeat(scale[a]))),
                )
        for a in range(rank):
            store(w, a * STRIP, plus(load(w, a * STRIP), repeat(h.dtype.type(_FLOOR))))
            add_folded(sums, (n * rank + a) * FOLDED, load(w, a * STRIP), repeat(h.dtype.type(1)))
        for j in range(n):
            ratio = _ratio(values, w, h, j)
            for a in range(rank):
                add_folded(sums, (j * rank + a) * FOLDED, ratio, load(w, a * STRIP))


@kernel
def _advance(strips: Reals, basis: Reals, h: Reals, gain: Reals, sums: Reals, steps: int) -> None:
    n, rank = h.shape
    for _ in range(steps):
        for a in range(rank):
            total = 0.0
            for lane in range(FOLDED):
                total += sums[n, a, lane]
            for j in range(n):
                numerator = h.dtype.type(0)
                for lane in range(FOLDED):
                    numerator += sums[j, a, lane]
                h[j, a] = h[j, a] * numerator / total + _FLOOR
        _sweep(strips, basis, h, gain, sums, steps > 0)  # a literal would be compiled again


class Factorisation:
    """V = WH from the start `w`, `h`, in the precision of `strips`, which is `in_strips(V)`."""

    def __init__(self, strips: Reals, w: Reals, h: Reals) -> None:
        dtype, (rank, n) = strips.dtype, h.shape
        self._strips, self._features = strips, len(w)
        self._basis, self._h = in_strips(w.astype(dtype)), np.array(h.T, dtype, order="C")
        if strips.shape != (len(self._basis), n, STRIP) or w.shape[1] != rank:
            raise ValueError("W and H do not fit the matrix")
        self._work = (
            _aligned_zeros((rank, STRIP), dtype),
            _aligned_zeros((n + 1, rank, FOLDED), dtype),
        )
        _sweep(strips, self._basis, self._h, *self._work, False)

    def advance(self, steps: int) -> None:
        """Multiplicative updates, H first."""
        _advance(self._strips, self._basis, self._h, *self._work, steps)

    @property
    def w(self) -> Reals:
        return self._basis.swapaxes(1, 2).reshape(-1, self._h.shape[1])[: self._features]

    @property
    def h(self) -> Reals:
        return self._h.T

    def clusters(self) -> NDArray[np.intp]:
        """Each patient's largest component, with the columns of W scaled to the same total."""
        return np.asarray(np.argmax(self._h * self._work[1][-1].sum(axis=1), axis=1))
