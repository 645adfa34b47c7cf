"""Ridge Cox regression with one coefficient per patient, by Newton steps of conjugate gradients.

The scores are `K @ coef`, where K, their prior covariance, is `basis` if `dual` and otherwise
`basis.T @ basis`. At the optimum the coefficients are the martingale residuals.
"""

import numpy as np

from moltwin.arrays import Floats
from moltwin.kernels.cox import EXPECTED, information_times, partial_likelihood
from moltwin.kernels.jit import kernel
from moltwin.kernels.linear import add, combine_rows, dot

_MAX_STEPS = 60
_ROUGHNESS = 1e-3  # the share of its squared error that a step may leave


@kernel
def _covariance_times(basis: Floats, dual: bool, vector: Floats) -> Floats:
    products = np.empty(len(basis))
    for j in range(len(basis)):
        products[j] = dot(basis[j], vector)
    return products if dual else combine_rows(basis, products)


@kernel
def _newton_step(basis: Floats, dual: bool, terms: Floats, residual: Floats) -> Floats:
    """Rows of the change in the coefficients, and in the scores. Lengths are measured through K.

    `residual` starts as the slope, and is used up.
    """
    n = len(residual)
    changes, heading, effect, bent = np.zeros((2, n)), np.zeros(n), np.zeros(n), np.empty(n)
    first = previous = np.inf
    for count in range(2 * n):
        spread = _covariance_times(basis, dual, residual)
        size = dot(residual, spread)
        first = first if count else size
        if not size > _ROUGHNESS * first + 1e-20:
            break
        for i in range(n):
            heading[i] = residual[i] + size / previous * heading[i]
            effect[i] = spread[i] + size / previous * effect[i]
        information_times(terms, effect, bent)
        add(bent, 1.0, heading)
        length, previous = size / dot(effect, bent), size
        add(changes[0], length, heading)
        add(changes[1], length, effect)
        add(residual, -length, bent)
    return changes


@kernel
def fit_ridge_cox(
    basis: Floats, dual: bool, time: Floats, event: Floats, start: Floats, tolerance: float
) -> tuple[Floats, Floats]:
    """The coefficients and the scores, once a step has moved no score by `tolerance`."""
    n = len(time)
    terms, coef, slope = np.empty((4, n)), np.zeros(n), np.empty(n)
    add(coef, 1.0, start)
    scores = _covariance_times(basis, dual, coef)
    best = partial_likelihood(scores, time, event, terms) - 0.5 * dot(coef, scores)
    for _ in range(_MAX_STEPS):
        for i in range(n):
            slope[i] = event[i] - terms[EXPECTED, i] - coef[i]
        changes = _newton_step(basis, dual, terms, slope)
        length, largest = 1.0, 0.0
        for i in range(n):
            largest = max(largest, abs(changes[1, i]))
        while True:
            add(coef, length, changes[0])
            add(scores, length, changes[1])
            value = partial_likelihood(scores, time, event, terms) - 0.5 * dot(coef, scores)
            settled = not abs(length) * largest > tolerance
            if value >= best or settled:
                break
            length = -0.5 * abs(length)  # back by half of what is left of the step
        best = value
        if settled:
            break
    return coef, scores
