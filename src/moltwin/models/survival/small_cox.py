"""Cox fits of a few coefficients, under a normal prior and lower bounds. Times rise."""

import numpy as np

from moltwin.arrays import Floats
from moltwin.kernels.cox import EXPECTED, information_times, partial_likelihood

_MAX_STEPS = 100
_TOLERANCE = 1e-9


def _bounded_newton(information: Floats, slope: Floats, coef: Floats, lower: Floats) -> Floats:
    """The step to the quadratic model's optimum above `lower`, by the active-set method."""
    p = len(coef)
    step, free = np.zeros(p), (coef > lower) | (slope > 0.0)
    for _ in range(4 * p + 4):
        moving = np.flatnonzero(free)
        rest = slope - information @ step
        if len(moving):
            change = np.linalg.solve(information[moving][:, moving], rest[moving])
            length, blocked = 1.0, -1
            for k in range(len(moving)):
                j = int(moving[k])
                room = lower[j] - coef[j] - step[j]
                if change[k] < 0.0 and change[k] * length < room:
                    length, blocked = room / change[k], j
            step[moving] += length * change
            if blocked >= 0:
                step[blocked], free[blocked] = lower[blocked] - coef[blocked], False
                continue
            rest = slope - information @ step
        rest[moving] = 0.0
        if rest.max() <= _TOLERANCE:
            break
        free[rest.argmax()] = True
    return step


def fit_small_cox(
    features: Floats,
    time: Floats,
    event: Floats,
    offset: Floats,
    prior_mean: Floats,
    precision: Floats,
    lower: Floats,
) -> Floats:
    """The most probable coefficients of a few `features` (x patients), none below `lower`.

    The prior is normal, with a positive definite `precision` matrix, so the optimum is finite
    even where a feature separates deaths from survivors.
    """
    p, n = features.shape
    coef = np.maximum(prior_mean, lower)
    if p == 0:
        return coef
    terms, bent = np.empty((4, n)), np.empty((p, n))
    step, best = np.zeros(p), -np.inf
    for _ in range(_MAX_STEPS):
        pull = precision @ (prior_mean - coef)
        scores = offset + coef @ features
        prior = 0.5 * float(pull @ (coef - prior_mean))
        value = partial_likelihood(scores, time, event, terms) + prior
        if value < best - _TOLERANCE:
            step *= 0.5
            coef -= step
            continue
        best = value
        for j in range(p):
            information_times(terms, features[j], bent[j])
        slope = features @ (event - terms[EXPECTED]) + pull
        step = _bounded_newton(features @ bent.T + precision, slope, coef, lower)
        coef += step
        if step @ slope < 1e-6:
            break
    return np.maximum(coef, lower)
