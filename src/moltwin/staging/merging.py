"""Merging the T x N x Mor cells into stages that never fall as T, N or Mor rises.

Most cells of a usual cohort hold a few patients or none, so their own median survival is no guide.
Each cell's log hazard is instead a sum of steps for T, N and Mor, plus a small part of its own.
"""

from functools import cache
from itertools import combinations

import numpy as np
from scipy.optimize import minimize

from moltwin.arrays import Floats, Indices, Mask
from moltwin.stats.follow_up import baseline_hazard

SHAPE = (4, 3, 2)
MOST_STAGES = 7
LEAST_PATIENTS, LEAST_SHARE, LEAST_EXPECTED = 10, 0.04, 3

# Normal priors on log hazard ratios, as mean and SD. The mean decides where there are no patients.
_T_OR_N_STEP, _MOR_STEP, _OWN_PART = (0.25, 0.3), (0.0, 0.5), (0.0, 0.15)


def merge_cells(cells: Indices, time: Floats, event: Mask, most: int, *, mor: bool) -> Indices:
    """T x N x Mor stages from 0, given each patient's T, N and Mor from 0 as three rows."""
    shape = SHAPE if mor else (*SHAPE[:2], 1)
    place = np.ravel_multi_index(tuple(cells), shape, mode="clip")
    steps, hazard = baseline_hazard(time, event, np.zeros(len(time)))
    exposure = np.append(0.0, hazard)[np.searchsorted(steps, time, side="right")]
    parts = np.ones(len(time)), event, exposure  # patients, and events observed and expected
    counts = np.array([np.bincount(place, part, np.prod(shape)) for part in parts], dtype=float)
    risk = _log_hazards(counts[1], counts[2], shape).ravel()
    limits = _limits(risk, counts, most)
    return np.broadcast_to(np.searchsorted(limits, risk).reshape(shape), SHAPE).copy()


def _log_hazards(observed: Floats, expected: Floats, shape: tuple[int, int, int]) -> Floats:
    """A Poisson fit of each cell's events, made to rise along every axis."""
    levels = np.indices(shape).reshape(3, -1)
    steps = [levels[axis] >= level for axis in range(3) for level in range(1, shape[axis])]
    design = np.column_stack([np.ones(len(observed)), *steps, np.eye(len(observed))])
    priors = [(0.0, 10.0), *[_T_OR_N_STEP] * 5, *[_MOR_STEP] * (shape[2] - 1)]
    mean, sd = np.array([*priors, *[_OWN_PART] * len(observed)]).T
    scale = 1 / np.sqrt(expected @ design + sd**-2)  # evens out the curvature

    def loss(scaled: Floats) -> tuple[float, Floats]:
        coef = scaled * scale
        risk, z = design @ coef, (coef - mean) / sd
        fitted = expected * np.exp(risk)
        slope = (fitted - observed) @ design + z / sd
        return fitted.sum() - observed @ risk + z @ z / 2, slope * scale

    bounds = [(0 if 1 <= k <= len(steps) else None, None) for k in range(len(mean))]
    best = minimize(loss, np.zeros(len(mean)), jac=True, method="L-BFGS-B", bounds=bounds)
    above = below = (design @ (best.x * scale)).reshape(shape)
    for axis in range(3):
        above = np.maximum.accumulate(above, axis)
        below = np.flip(np.minimum.accumulate(np.flip(below, axis), axis), axis)
    risk: Floats = np.round((above + below) / 2, 6)
    return risk


@cache
def _divisions(levels: int, stages: int) -> Indices:
    """Every way to divide ordered levels into stages, as the edges of each."""
    return np.array([(0, *cuts, levels) for cuts in combinations(range(1, levels), stages - 1)])


def _limits(risk: Floats, counts: Floats, most: int) -> Floats:
    """Cuts of `risk` into as many stages as can be large enough, with the least variance within.

    The stages' own event rates need not rise: to insist on that fits their noise.
    """
    seen = counts[0] > 0
    levels, place = np.unique(risk[seen], return_inverse=True)
    parts = [np.bincount(place, part[seen]) for part in (*counts, counts[2] * risk)]
    totals = np.pad(np.cumsum(parts, axis=1), ((0, 0), (1, 0)))
    least = max(LEAST_PATIENTS, LEAST_SHARE * counts[0].sum())
    for stages in range(min(most, len(levels)), 1, -1):
        edges = _divisions(len(levels), stages)
        patients, observed, expected, moment = np.diff(totals[:, edges], axis=2)
        large = ((patients >= least) & (np.maximum(observed, expected) >= LEAST_EXPECTED)).all(1)
        if large.any():
            between = (moment**2 / np.maximum(expected, 1e-9)).sum(axis=1)
            cuts = edges[np.where(large, between, -1).argmax(), 1:-1]
            limits: Floats = (levels[cuts - 1] + levels[cuts]) / 2
            return limits
    return np.empty(0)
