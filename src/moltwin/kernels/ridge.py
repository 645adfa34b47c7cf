"""Ridge-penalised logistic and hinge losses, by Newton's method with an exact line search.

Minimises |w|^2 / 2 + sum(cost * loss(sign * (w . x + b))). `basis` is the patients' Gram matrix
if `dual`, and the coefficients are then per patient; otherwise it is features x patients.
"""

import numpy as np

from moltwin.arrays import Floats
from moltwin.kernels.jit import kernel
from moltwin.kernels.linear import dot
from moltwin.kernels.newton import dual_direction, primal_direction, rough_direction

_LOGISTIC = 0.0  # as a rounding width
_HINGE_TOLERANCE = 1e-4
_MAX_STEPS = 200
_MAX_ROUGH_STEPS = 40


@kernel
def _pull(margin: float, width: float) -> tuple[float, float]:
    """Minus the slope of the loss, and its curvature. The hinge is rounded over `width`."""
    if width == _LOGISTIC:
        wrong = 1.0 / (1.0 + np.exp(margin))
        return wrong, wrong * (1.0 - wrong)
    depth = (1.0 - margin) / width
    if depth <= 0.0:
        return 0.0, 0.0
    return (1.0, 0.0) if depth > 1.0 else (depth, 1.0 / width)


@kernel
def _step_length(
    scores: Floats,
    change: Floats,
    sign: Floats,
    cost: Floats,
    width: float,
    start_slope: float,
    penalty_slope: float,
    penalty_curvature: float,
) -> float:
    """Where the objective is least along a direction, by Newton steps kept within a bracket."""
    low, high, length = 0.0, np.inf, 1.0
    tolerance = (0.02 if width == _LOGISTIC else 1e-8) * abs(start_slope)
    for _ in range(60):
        slope, curvature = penalty_slope + length * penalty_curvature, penalty_curvature
        for i in range(len(scores)):
            pull, bend = _pull(sign[i] * (scores[i] + length * change[i]), width)
            slope -= cost[i] * pull * sign[i] * change[i]
            curvature += cost[i] * bend * change[i] * change[i]
        if abs(slope) <= tolerance:
            break
        low, high = (length, high) if slope < 0.0 else (low, length)
        guess = length - slope / curvature
        length = (
            guess
            if low < guess < min(high, 4.0 * length)
            else min(0.5 * (low + high), 4.0 * length)
        )
    return length


@kernel
def fit_ridge(
    basis: Floats, dual: bool, sign: Floats, cost: Floats, hinge: bool
) -> tuple[Floats, float]:
    """Return the coefficients and the unpenalised intercept.

    The logistic fit ends with a step that moves no score by 1e-3, and leaves about a tenth of that.
    The hinge's corner is rounded, less and less, until no margin is off by more than 1e-4. Where
    the exact optimum has no weights at all, what is left of the rounding still ranks patients.
    """
    n = len(sign)
    coef, step = np.zeros(len(basis)), np.empty(len(basis))
    scores, change, pull, curvature = np.zeros(n), np.empty(n), np.empty(n), np.zeros(n)
    intercept = 0.0
    width = 1.0 if hinge else _LOGISTIC
    narrowed = False
    rough = dual and not hinge
    singles = basis[: n if rough else 0].astype(np.float32)
    for count in range(_MAX_STEPS):
        for i in range(n):
            margin = sign[i] * scores[i]
            force, bend = _pull(margin, width)
            if narrowed and curvature[i] > 0.0:
                # Patients on the corner mostly stay on it, so the first step assumes they do.
                force, bend = (1.0 - margin) / width, 1.0 / width
            pull[i], curvature[i] = cost[i] * force * sign[i], cost[i] * bend
        if dual:
            # Once iterating has failed or dragged on, the remaining steps are exact.
            rough, shift = rough and count < _MAX_ROUGH_STEPS, 0.0
            if rough:
                rough, shift = rough_direction(singles, coef, pull, curvature, step)
            if not rough:
                shift = dual_direction(basis, coef, pull, curvature, step)
            slope = bend = 0.0
            for i in range(n):
                change[i] = dot(basis[i], step) + shift
                slope += coef[i] * (change[i] - shift)
                bend += step[i] * (change[i] - shift)
        else:
            shift = primal_direction(basis, coef, pull, curvature, step, change)
            slope, bend = dot(coef, step), dot(step, step)
        largest = 0.0
        for i in range(n):
            largest = max(largest, abs(change[i]))
        close = largest < (1e-9 if hinge else 1e-3)
        length = 1.0
        if not (narrowed or close):
            start_slope = slope - dot(pull, change)
            length = _step_length(scores, change, sign, cost, width, start_slope, slope, bend)
        for j in range(len(coef)):
            coef[j] += length * step[j]
        for i in range(n):
            scores[i] += length * change[i]
        intercept += length * shift

        # A full step on a quadratic piece that needed no correction has reached the optimum.
        settled = close or (hinge and length == 1.0 and not narrowed)
        narrowed = False
        if settled:
            worst = 0.0
            for i in range(n):
                depth = 1.0 - sign[i] * scores[i]
                worst = max(worst, depth if depth <= width else 0.0)
            if worst <= _HINGE_TOLERANCE:
                break
            width *= 0.1
            narrowed = True
    return coef, intercept
