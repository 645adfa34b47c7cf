"""Choosing an additive model's penalties by GCV or UBRE, from its Gram matrix alone."""

import numpy as np

from moltwin.arrays import Floats, Indices
from moltwin.kernels.jit import kernel

_MOST_STEPS = 40
_CLOSE = 0.02  # degrees of freedom that a further step would move
_LOG_LIMIT = 16.0


@kernel
def _invert(square: Floats) -> None:
    """Gauss-Jordan elimination in place, which a positive definite matrix needs no pivots for."""
    size = len(square)
    row = np.empty(size)
    for k in range(size):
        pivot, square[k, k] = square[k, k], 1.0
        for j in range(size):
            row[j] = square[k, j] / pivot
        for i in range(size):
            factor, square[i, k] = square[i, k], 0.0
            for j in range(size):
                square[i, j] -= factor * row[j]
        for j in range(size):
            square[k, j] = row[j]


@kernel
def smooth(
    gram: Floats,
    products: Floats,
    squares: float,
    n: int,
    known_scale: bool,
    term: Indices,
    ridge: float,
    log_penalties: Floats,
    stride: float,
) -> Floats:
    """Penalised least squares' coefficients, moving `log_penalties` to the criterion's minimum.

    `products` and `squares` are the columns' and the response's weighted products with the
    response. A column has its `term`'s penalty, or `ridge` if that is -1. The criterion is UBRE
    if the scale is known to be 1, and otherwise GCV. Each penalty steps downhill by `stride`,
    which halves when it turns round; a stride of zero keeps the penalties.
    """
    size, terms = len(products), len(log_penalties)
    inverse, coef, penalty = np.empty((size, size)), np.empty(size), np.empty(size)
    strides, slopes, freedoms = np.empty(terms), np.empty(terms), np.empty(terms)
    for attempt in range(_MOST_STEPS):
        for i in range(size):
            penalty[i] = ridge if term[i] < 0 else np.exp(log_penalties[term[i]])
            for j in range(size):
                inverse[i, j] = gram[i, j]
            inverse[i, i] += penalty[i] + 1e-10 * gram[i, i]
        _invert(inverse)
        residual, spare = squares, float(n - size)
        for i in range(size):
            total = 0.0
            for j in range(size):
                total += inverse[i, j] * products[j]
            coef[i] = total
            residual -= total * (products[i] + penalty[i] * total)
            spare += inverse[i, i] * penalty[i]
        scale = 1.0 if known_scale else max(residual, 0.0) / max(spare, 1e-6)
        for k in range(terms):
            slopes[k] = freedoms[k] = 0.0
        for i in range(size):
            if term[i] >= 0:
                bias, freedom = 0.0, inverse[i, i]
                for j in range(size):
                    bias += inverse[i, j] * penalty[j] * coef[j]
                    freedom -= inverse[i, j] * inverse[i, j] * penalty[j]
                slopes[term[i]] += penalty[i] * (bias * coef[i] - scale * freedom)
                freedoms[term[i]] += penalty[i] * freedom
        largest = 0.0
        for k in range(terms):
            if attempt == 0:
                strides[k] = stride if slopes[k] < 0.0 else -stride
            elif slopes[k] * strides[k] > 0.0:
                strides[k] *= -0.5
            if abs(log_penalties[k] + strides[k]) < _LOG_LIMIT:
                largest = max(largest, abs(strides[k]) * freedoms[k])
        if largest < _CLOSE:
            break
        for k in range(terms):
            log_penalties[k] = min(max(log_penalties[k] + strides[k], -_LOG_LIMIT), _LOG_LIMIT)
    return coef
