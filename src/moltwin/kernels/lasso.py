"""Weighted lasso paths for squared, logistic, Poisson and Cox losses.

Each step minimises a quadratic model by coordinate descent. The model's Gram rows are computed
only for features that move, and are kept for as long as the steps converge quickly.
"""

import numpy as np

from moltwin.arrays import Floats, Mask
from moltwin.kernels.jit import kernel, step

SQUARED, LOGISTIC, POISSON, COX = range(4)

_MAX_STEPS = 200
_MAX_PASSES = 1000
_SLOW = 0.3  # a step that leaves this share of the error calls for fresh curvature
_FEWEST = 1e-6  # a smaller share of the held-out loss is no improvement
_TINY = 1e-300


@step
def _exp(value: float) -> float:
    """Good to 13 digits within 30 of zero, and unlike the library's it vectorises."""
    small, total = min(max(value, -30.0), 30.0) / 256, 1.0
    for inverse in (1 / 9, 1 / 8, 1 / 7, 1 / 6, 1 / 5, 1 / 4, 1 / 3, 1 / 2, 1.0):
        total = 1.0 + total * (small * inverse)
    for _ in range(8):
        total *= total
    return total


@kernel
def evaluate(family: int, link: Floats, y: Floats, time: Floats, w: Floats, mean: Floats) -> float:
    """The weighted loss, filling in each patient's expected `y`.

    For Cox's loss (Breslow's), `y` marks events and patients are in order of rising `time`.
    """
    n, loss = len(y), 0.0
    if family == SQUARED:
        for i in range(n):
            mean[i] = link[i]
            loss += 0.5 * w[i] * (y[i] - link[i]) ** 2
        return loss
    for i in range(n):
        mean[i] = _exp(link[i])
        loss -= w[i] * y[i] * min(max(link[i], -30.0), 30.0)
    if family == POISSON:
        for i in range(n):
            loss += w[i] * mean[i]
    elif family == LOGISTIC:
        for i in range(n):
            if w[i]:
                loss += w[i] * np.log(1.0 + mean[i])
            mean[i] /= 1.0 + mean[i]
    else:
        jumps, at_risk, deaths, hazard = np.zeros(n), 0.0, 0.0, 0.0
        for i in range(n - 1, -1, -1):
            at_risk += w[i] * mean[i]
            deaths += w[i] * y[i]
            if deaths > 0.0 and (i == 0 or time[i - 1] < time[i]):
                loss += deaths * np.log(at_risk)
                jumps[i], deaths = deaths / at_risk, 0.0
        for i in range(n):
            hazard += jumps[i]
            mean[i] *= hazard
    return loss


@kernel
def _products(features: Floats, vector: Floats, out: Floats) -> None:
    for j in range(len(out)):
        total = 0.0
        for i in range(len(vector)):
            total += features[j, i] * vector[i]
        out[j] = total


@kernel
def _descend(
    features: Floats,
    curvature: Floats,
    gram: Floats,
    known: Mask,
    costs: Floats,
    tolerance: float,
    goal: Floats,
    rest: Floats,
    scratch: Floats,
) -> None:
    """Move `goal` to the quadratic model's optimum; `rest` is the model's downhill slope."""
    for _ in range(_MAX_PASSES):
        largest = 0.0
        for j in range(len(goal)):
            if goal[j] == 0.0 and abs(rest[j]) <= costs[j]:
                continue
            if not known[j]:
                for i in range(len(scratch)):
                    scratch[i] = curvature[i] * features[j, i]
                _products(features, scratch, gram[j])
                known[j] = True
            pull = rest[j] + gram[j, j] * goal[j]
            new = (max(pull - costs[j], 0.0) + min(pull + costs[j], 0.0)) / (gram[j, j] + _TINY)
            move, goal[j] = new - goal[j], new
            largest = max(largest, abs(move) * gram[j, j])
            for k in range(len(goal)):
                rest[k] -= move * gram[j, k]
        if largest <= tolerance:
            break


@kernel
def lasso_path(
    family: int,
    features: Floats,
    y: Floats,
    time: Floats,
    offset: Floats,
    weights: Floats,
    checks: Floats,
    factors: Floats,
    penalties: Floats,
    tolerances: Floats,
    patience: int,
) -> tuple[Floats, Floats]:
    """Follow the path for each row of `weights`, which adds up to one, in step.

    Stops once the loss weighted by `checks` has not fallen for `patience` penalties, if that is
    not zero. Gives the coefficients as penalties x fits x features, up to the best penalty, and the
    last downhill slopes.
    """
    (p, n), fits = features.shape, len(weights)
    path, coefs, slopes = (
        np.empty((len(penalties), fits, p)),
        np.zeros((fits, p)),
        np.empty((fits, p)),
    )
    links, means, curvatures = np.empty((fits, n)), np.empty((fits, n)), np.empty((fits, n))
    grams, known = np.empty((fits, p, p)), np.empty((fits, p), np.bool_)
    losses, scratch, costs, goal = np.empty(fits), np.empty(n), np.empty(p), np.empty(p)
    lowest, best = np.inf, 0
    for turn in range(len(penalties)):
        for j in range(p):
            costs[j] = penalties[turn] * factors[j]
        held_out = 0.0
        for fit in range(fits):
            w, coef, slope, link, mean = (
                weights[fit],
                coefs[fit],
                slopes[fit],
                links[fit],
                means[fit],
            )
            if turn == 0:
                for i in range(n):
                    link[i] = offset[i]
                losses[fit] = evaluate(family, link, y, time, w, mean)
            last = np.inf
            for attempt in range(_MAX_STEPS):
                fresh = turn == 0 and attempt == 0
                if fresh or attempt:
                    for i in range(n):
                        scratch[i] = w[i] * (y[i] - mean[i])
                    _products(features, scratch, slope)
                error, before = 0.0, losses[fit]
                for j in range(p):
                    pull = costs[j] if coef[j] > 0.0 else -costs[j]
                    error = max(
                        error, abs(slope[j] - pull) if coef[j] else abs(slope[j]) - costs[j]
                    )
                    goal[j] = coef[j]
                    before += costs[j] * abs(coef[j])
                if fresh or (family != SQUARED and error > max(_SLOW * last, tolerances[turn])):
                    for i in range(n):
                        spread = mean[i] * (1.0 - mean[i]) if family == LOGISTIC else mean[i]
                        curvatures[fit, i] = w[i] * (1.0 if family == SQUARED else spread + 1e-9)
                    for j in range(p):
                        known[fit, j] = False
                if error <= tolerances[turn] or attempt == _MAX_STEPS - 1:
                    break
                last, enough = error, max(0.01 * error, 0.1 * tolerances[turn])
                _descend(
                    features,
                    curvatures[fit],
                    grams[fit],
                    known[fit],
                    costs,
                    enough,
                    goal,
                    slope,
                    scratch,
                )
                length = 1.0
                for j in range(p):
                    goal[j] -= coef[j]
                while True:
                    after = 0.0
                    for j in range(p):
                        move = length * goal[j]
                        if move:
                            coef[j] += move
                            for i in range(n):
                                link[i] += move * features[j, i]
                        after += costs[j] * abs(coef[j])
                    losses[fit] = evaluate(family, link, y, time, w, mean)
                    if losses[fit] + after <= before + 1e-11 * abs(before) or abs(length) < 1e-6:
                        break
                    length = -0.5 * abs(length)
            for j in range(p):
                path[turn, fit, j] = coef[j]
            if patience:
                held_out += evaluate(family, link, y, time, checks[fit], scratch)
        if held_out < lowest - _FEWEST * abs(held_out) or not patience:
            lowest, best = held_out, turn
        elif turn - best >= patience:
            break
    return path[: best + 1], slopes
